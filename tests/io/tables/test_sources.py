import gzip
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from gaugecast.errors import InputError
from gaugecast.io.tables import Reading, read_table

DAYS = pd.date_range("2020-01-01", periods=40, name="time", unit="us")
FRAME = pd.DataFrame({"level": np.arange(40) + 0.125, "flow": np.arange(40.0) * 1000}, DAYS)


def zipped(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("Metadaten_Geographie.txt", "id;height\n1;40\n")
        archive.writestr("data/early.csv", FRAME[:25].to_csv())
        archive.writestr("data/late.csv.gz", gzip.compress(FRAME[20:].to_csv().encode()))


def workbook(path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["Readings at the dam"]}).to_excel(book, sheet_name="cover")
        FRAME.to_excel(book, sheet_name="data", startrow=2, startcol=1)
        (FRAME * 2).to_excel(book, sheet_name="doubled")


WRITERS = {
    "a.csv.gz": FRAME.to_csv,
    "a.csv.bz2": FRAME.to_csv,
    "a.csv.xz": FRAME.to_csv,
    "a.zip": zipped,
    "a.xlsx": workbook,
    "a.parquet": FRAME.astype("float32").to_parquet,
    "a.nc": FRAME.to_xarray().to_netcdf,
    "point.nc": FRAME.to_xarray().expand_dims(lat=[52.0], lon=[5.0]).to_netcdf,
}


@pytest.mark.parametrize("name", WRITERS)
def test_formats(tmp_path, name):
    WRITERS[name](tmp_path / name)
    before = (tmp_path / name).read_bytes()
    pd.testing.assert_frame_equal(read_table(tmp_path / name, Reading()).frame, FRAME.reset_index())
    assert (tmp_path / name).read_bytes() == before


def test_sheet_by_name(tmp_path):
    workbook(tmp_path / "a.xlsx")
    assert read_table(tmp_path / "a.xlsx", Reading(sheet="Doubled")).frame["flow"][1] == 2000


def test_netcdf_stations(tmp_path):
    names = ("site", ["b", "a"], {"cf_role": "timeseries_id"})
    rain = (("site", "time"), [np.zeros(40), np.ones(40)])
    xr.Dataset({"rain": rain, "name": names}, {"time": DAYS}).to_netcdf(tmp_path / "a.nc")
    frame = read_table(tmp_path / "a.nc", Reading(station="site")).frame
    assert frame.groupby("station")["rain"].sum().to_dict() == {"a": 40, "b": 0}
    with pytest.raises(InputError, match=r"data\.station=site"):
        read_table(tmp_path / "a.nc", Reading())


def test_netcdf_stations_keep_their_locations(tmp_path):
    places = {"time": DAYS, "site": ["b", "a"], "lat": ("site", [52.5, np.nan]), "lon": ("site", [5.0, 6.0])}
    xr.Dataset({"rain": (("site", "time"), np.ones((2, 40)))}, places).to_netcdf(tmp_path / "a.nc")
    table = read_table(tmp_path / "a.nc", Reading(station="site"))
    assert table.locations == {"b": (52.5, 5.0)} and table.all_columns == ("rain",)


@pytest.mark.parametrize(
    "names", [("lat", "lon"), ("LATITUDE", "Longitude (deg)"), ("dec_lat_va", "dec_long_va")]
)
def test_columns_of_degrees_locate_the_stations(names):
    places = {"a": (35.5, -111.25), "in metres": (4_100_000.0, 450_000.0)}
    frame = pd.concat(
        FRAME.assign(site=site, **dict(zip(names, place, strict=True))) for site, place in places.items()
    )
    assert read_table(frame, Reading(station="site")).locations == {"a": (35.5, -111.25)}


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME[::-1],
        FRAME.rename_axis(None),
        FRAME.to_period(),
        FRAME.tz_localize("Asia/Seoul"),
        FRAME.reset_index(),
        FRAME.reset_index().astype(str),
        FRAME.reset_index().convert_dtypes(),
        FRAME.set_axis(DAYS.date),
        FRAME.assign(time=DAYS),
        FRAME.reset_index(drop=True).assign(date=DAYS.strftime("%Y%m%d").astype(int)),
        FRAME.reset_index(drop=True).assign(year=DAYS.year, month=DAYS.month, day=DAYS.day),
    ],
)
def test_frames(frame):
    before = frame.copy()
    table = read_table(frame, Reading())
    pd.testing.assert_frame_equal(table.frame, FRAME.reset_index())
    table.frame.iloc[0, 1] = -1
    pd.testing.assert_frame_equal(frame, before)


def test_series_with_a_zone_and_a_marker():
    values = pd.Series(
        np.float32([1.1, -99.99]), pd.date_range("2020-01-01", periods=2, freq="h", tz="Asia/Seoul")
    )
    table = read_table(values, Reading())
    assert (table.frame["time"][0], table.timezone) == (pd.Timestamp("2020-01-01"), "UTC+09:00")
    np.testing.assert_equal(table.frame["value"].to_numpy(), [1.1, np.nan])
    assert (
        table.checksum
        == read_table(values.copy(), Reading()).checksum
        != read_table(values * 2, Reading()).checksum
    )


def test_files_of_a_pattern_join_and_share_their_date_order(tmp_path):
    folder = tmp_path / "dam [2020]"
    folder.mkdir()
    FRAME[:10].to_csv(folder / "a.csv", date_format="%d/%m/%Y")
    FRAME[10:].rename(columns=str.upper).to_csv(folder / "b.csv", date_format="%d/%m/%Y", sep=";")
    frame = read_table(folder / "*.csv", Reading()).frame
    pd.testing.assert_frame_equal(frame, FRAME.reset_index())


def test_a_file_for_each_column_or_station(tmp_path):
    for name in FRAME:
        FRAME[name].to_csv(tmp_path / f"{name}.txt")
        FRAME[name].rename("x").to_csv(tmp_path / f"{name}.csv")
    assert read_table(tmp_path / "*.txt", Reading()).frame.set_index("time")[list(FRAME)].equals(FRAME)
    with pytest.raises(InputError, match=r"data\.station=file"):
        read_table(tmp_path / "*.csv", Reading())
    assert list(read_table(tmp_path / "*.csv", Reading(station="file")).frame["station"][:2]) == [
        "flow",
        "level",
    ]


def test_station_names_stay_as_written(read):
    text = "date,site,x\n2020-01-01,007,1\n2020-01-01,Ab,2\n2020-01-02, AB,3\n"
    assert list(read(text, station="site").frame["station"]) == ["007", "Ab", "Ab"]


def test_import_is_light():
    heavy = "{'torch', 'xarray', 'jdatetime', 'python_calamine', 'clevercsv', 'scipy'}"
    code = f"import sys, gaugecast.cli.inspect; sys.exit(len({heavy} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
