"""Where the stations of a table lie."""

import re
from collections.abc import Collection

import pandas as pd

from gaugecast.io.vocabulary import words

# By station, its latitude and longitude in degrees.
Locations = dict[str, tuple[float, float]]

AFFIXES = r"((station|site|gauge|gage|dec) )?({})( (deg\w*|dd|va|n|e))?"
LATITUDE = re.compile(AFFIXES.format("lat|latitude|latitud|breite|geobreite|纬度|緯度"))
LONGITUDE = re.compile(AFFIXES.format("lon|long|lng|longitude|longitud|länge|geolaenge|经度|經度"))


def coordinate_names(names: Collection[str]) -> list[str]:
    """Those of the latitude and the longitude, or none."""
    found = [[name for name in names if each.fullmatch(words(name))] for each in (LATITUDE, LONGITUDE)]
    return [each[0] for each in found] if all(found) else []


def find_locations(rows: pd.DataFrame) -> Locations:
    """Each station's latest place. Numbers that cannot be degrees give none."""
    if "station" not in rows or not (names := coordinate_names(rows.select_dtypes("number").columns)):
        return {}
    latest = rows.groupby("station")[names].last()
    return {
        str(station): (float(lat), float(lon))
        for station, lat, lon in latest.itertuples()
        if abs(lat) <= 90 and -180 <= lon <= 360
    }
