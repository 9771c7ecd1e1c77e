"""Time zones, and the one clock without jumps on which a record's times lie."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

OFFSET = re.compile(r"(?:utc|gmt)? ?([-+]?)(1[0-4]|0?\d)(?::?([0-5]\d))?", re.IGNORECASE)
HOUR, DAY = np.timedelta64(60, "m"), np.timedelta64(1440, "m")
# Zones change their rules. With the year fixed, every file of a station lands on the same clock.
RULES_YEAR = 2025


def find_zone(name: str) -> tzinfo:
    """The zone of an IANA name, or of an offset such as +10 or UTC-03:30."""
    if name.upper() in ("UTC", "GMT", "Z"):
        return UTC
    if match := OFFSET.fullmatch(name):
        offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
        return timezone(-offset if match[1] == "-" else offset)
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError("use a name such as Europe/Berlin or UTC, or an offset such as UTC+05:30") from None


def offset_name(offset: np.timedelta64) -> str:
    return str(timezone(offset.astype("timedelta64[m]").item()))


def standard_offset(zone: str) -> np.timedelta64:
    """How far the zone is ahead of UTC, without daylight saving time."""
    offsets = (find_zone(zone).utcoffset(datetime(RULES_YEAR, month, 1)) for month in (1, 7))
    return np.timedelta64(min(offset or timedelta() for offset in offsets), "m")


def time_of_day(times: np.ndarray) -> np.ndarray:
    return times - times.astype("datetime64[D]")


def are_days(times: np.ndarray) -> bool:
    """Whether the times stand for whole days, whose dates a shift of hours must not change."""
    gaps = np.diff(np.sort(times))
    return bool(gaps.any() and np.mean(gaps[gaps > np.timedelta64(0, "us")] > DAY * 4 // 5) > 0.9)


def own_zone(written: np.ndarray, offsets: np.ndarray) -> str:
    """The clock that times with offsets were kept by: their standard time."""
    if not offsets.any():
        return offset_name(_midnight_offset(written))
    if are_days(written):
        return offset_name(offsets.max())  # on which no later midnight falls into the day before
    counts = pd.Series(offsets).value_counts()
    return offset_name(offsets[offsets >= counts.index[0].to_timedelta64() - HOUR].min())


def _midnight_offset(utc: np.ndarray) -> np.timedelta64:
    """Local midnights, written in UTC, move by an hour in summer and lie near the end of the day before."""
    hours = np.sort(pd.unique(time_of_day(utc + DAY // 5))) - DAY // 5
    is_midnight = len(hours) == 2 and hours[1] - hours[0] == HOUR and hours[0] < np.timedelta64(0, "us")
    if is_midnight and not hours[0] % (HOUR // 2) and np.diff(np.unique(utc)).min() > HOUR:
        return -hours[0]
    return np.timedelta64(0, "m")


def from_offsets(written: np.ndarray, offsets: np.ndarray, zone: str) -> np.ndarray:
    """Times with offsets, on the zone's standard time. Whole days keep their dates."""
    times = written + (standard_offset(zone) - offsets)
    if not offsets.any() and (time_of_day(times[:100] + HOUR) <= 2 * HOUR).all():
        local = pd.DatetimeIndex(written, tz=UTC).tz_convert(find_zone(zone)).tz_localize(None).to_numpy()
        if (time_of_day(local) <= HOUR).all():  # the zone's midnights, written in UTC
            return local
    if zone == "UTC" and np.ptp(time_of_day(written)):  # readings at varying hours are instants in UTC
        return times
    return written if are_days(written) else times


def from_local(written: np.ndarray, stations: np.ndarray, zone: str) -> tuple[np.ndarray, np.ndarray]:
    """The zone's clock times on its standard time, and which of them its clocks skipped."""
    if are_days(written):
        return written, np.zeros(len(written), bool)
    # When clocks go back, an hour comes twice, and the first time it is summer time.
    is_first = ~pd.DataFrame({"time": written, "station": stations}).duplicated(
        keep="first" if written[0] <= written[-1] else "last"
    )
    times = pd.DatetimeIndex(written)
    local = times.tz_localize(find_zone(zone), ambiguous=is_first.to_numpy(), nonexistent="NaT")
    skipped = local.isna()
    utc = local.tz_convert(None).to_numpy().copy()
    utc[skipped] = (
        (times[skipped] + HOUR).tz_localize(find_zone(zone), nonexistent="shift_forward").tz_convert(None)
    )
    return utc + standard_offset(zone), skipped
