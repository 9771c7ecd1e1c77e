"""Months of the Gregorian and Solar Hijri calendars, counted from year 0 so that they add like integers."""

from functools import cache

import numpy as np
import pandas as pd

TIME_UNIT = "us"
TIME_TYPE = f"datetime64[{TIME_UNIT}]"
# No station record is dated this early in the Gregorian calendar or this late in the Solar Hijri one.
JALALI_YEARS = range(1000, 1600)


@cache
def _jalali_month_starts() -> np.ndarray:
    import jdatetime

    new_years = np.array([jdatetime.date(year, 1, 1).togregorian() for year in JALALI_YEARS], "datetime64[D]")
    days_before_month = np.cumsum([0] + [31] * 6 + [30] * 5)
    return (new_years[:, None] + days_before_month).ravel()


def month_numbers(times: pd.DatetimeIndex | np.ndarray, calendar: str) -> np.ndarray:
    """12 * year + (month - 1) of each time."""
    stamps = np.asarray(times, TIME_TYPE)
    if calendar == "jalali":
        passed = np.searchsorted(_jalali_month_starts(), stamps.astype("datetime64[D]"), side="right")
        return passed - 1 + 12 * JALALI_YEARS.start
    return stamps.astype("datetime64[M]").astype(np.int64) + 12 * 1970


def month_starts(numbers: np.ndarray, calendar: str) -> np.ndarray:
    """The Gregorian timestamp of each numbered month's first day."""
    if calendar == "jalali":
        return _jalali_month_starts().take(numbers - 12 * JALALI_YEARS.start, mode="clip").astype(TIME_TYPE)
    return (numbers - 12 * 1970).astype("datetime64[M]").astype(TIME_TYPE)


def date_text(time: pd.Timestamp, calendar: str) -> str:
    """The date as year-month-day in the given calendar."""
    number = month_numbers(np.array([time.to_datetime64()]), calendar)
    year, month = divmod(int(number[0]), 12)
    day = (time - pd.Timestamp(month_starts(number, calendar)[0])).days + 1
    return f"{year:04}-{month + 1:02}-{day:02}"


def compose(year: np.ndarray, month: np.ndarray, day: np.ndarray, calendar: str) -> np.ndarray:
    """Timestamps from the parts of dates; NaT where a part is NaN or there is no such day.

    Gregorian dates are read as such under either calendar, so that any index can join a Solar Hijri record.
    """
    known = (year >= 1) & (year <= 9999) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    if not known.any() or int(np.median(year[known])) not in JALALI_YEARS:
        calendar = "gregorian"
    numbers = np.where(known, 12 * year + month - 1, 0).astype(np.int64)
    times = month_starts(numbers, calendar) + np.where(known, day - 1, 0).astype("timedelta64[D]")
    return np.where(known & (times < month_starts(numbers + 1, calendar)), times, np.datetime64("NaT", "D"))
