"""Dates and clock times as people write them."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import date
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gaugecast.errors import InputError
from gaugecast.io.cells import as_text, distinct, quoted, to_mask
from gaugecast.io.tables.calendars import compose
from gaugecast.io.vocabulary import MONTH_NUMBERS, MONTHS, plain

Fields = dict[str, np.ndarray]

# Hours ahead of UTC. CST is left out of text dates, where it may as well be China's.
ZONES = {
    "z": 0,
    "utc": 0,
    "gmt": 0,
    "cet": 1,
    "cest": 2,
    "est": -5,
    "edt": -4,
    "cdt": -5,
    "mst": -7,
    "mdt": -6,
}
ZONES |= {"pst": -8, "pdt": -7, "akst": -9, "akdt": -8, "hst": -10}
DELIMITER = r"[-/., ]+"
NAME = "|".join(sorted(MONTHS, key=len, reverse=True))
YEAR, ANY_YEAR, DAY = r"(?P<year>\d{4})", r"(?P<year>\d{4}|\d\d)", r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
OFFSET = r"(?P<sign>[-+])(?P<offset_hours>\d\d?):?(?P<offset_minutes>\d\d)?"
CLOCK = (
    r"(?P<hour>\d\d?)(?:[:.h时時点]?(?P<minute>\d\d)(?:[:.分]?(?P<second>\d\d(?:\.\d+)?))?)?[h时時点分秒]?"
    rf" ?(?P<half>[ap]m)? ?(?P<zone>{'|'.join(ZONES)})?"
    rf" ?(?:{OFFSET})?"
)
WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
THEN_CLOCK = rf"(?:[ t_,]+{CLOCK})?"
FULL_DATES = (
    rf"{YEAR}{DELIMITER}(?P<month>\d\d?|{NAME}){DELIMITER}{DAY}{THEN_CLOCK}",
    rf"(?P<year>1[2-9]\d\d|2[01]\d\d)(?P<month>[01]\d)(?P<day>[0-3]\d)(?:[ t_-]?{CLOCK})?(?:\.0)?",
    rf"(?P<first>\d\d?)[-/.] ?(?P<next>\d\d?)[-/.] ?{ANY_YEAR}{THEN_CLOCK}",
    rf"{WEEKDAY}{DAY}[-/. ]*(?P<month>{NAME})[-/., ]*{ANY_YEAR}{THEN_CLOCK}",
    rf"{WEEKDAY}(?P<month>{NAME}){DELIMITER}{DAY}{DELIMITER}{ANY_YEAR}{THEN_CLOCK}",
    rf"{YEAR} ?年 ?(?P<month>\d\d?) ?月(?: ?{DAY} ?[日号] ?(?:{CLOCK})?)?",
    rf"{YEAR}[-/ m](?P<month>\d\d?|{NAME})",
    rf"(?P<month>{NAME})[-/., ]*{ANY_YEAR}",
    rf"(?P<month>\d\d?)[-/]{YEAR}",
)
# These could as well be measurements, so only a column's name or place makes them dates.
NUMERIC_DATES = (r"(?P<year>[12]\d{3})(?:\.?(?P<month>0[1-9]|1[0-2])|\.0|年)?",)
WORD_VALUES = {"month": MONTH_NUMBERS, "half": {"am": 0, "pm": 12}, "sign": {"+": 1, "-": -1}, "zone": ZONES}


def is_date(text: str, patterns: Sequence[str] = FULL_DATES) -> bool:
    """Whether the text has the form of a date, be it a possible one or not."""
    return len(text) < 60 and bool(_any_of(tuple(patterns)).fullmatch(plain(text)))


@cache
def _any_of(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile(re.sub(r"\?P<\w+>", "?:", "|".join(patterns)))


def plain_texts(texts: pa.Array) -> pa.Array:
    if pc.all(pc.string_is_ascii(texts)).as_py():
        return pc.ascii_lower(texts)
    return pa.array([plain(text) for text in texts.to_pylist()], pa.string())


def split_fields(cells: pa.Array, patterns: Sequence[str]) -> Fields:
    """The numbers in the named groups of the first pattern that each cell fits; NaN where there is none."""
    texts, codes = distinct(cells)
    texts, left = plain_texts(texts), np.arange(len(texts))
    fields: Fields = defaultdict(lambda: np.full(len(texts), np.nan))
    for pattern in patterns:
        if not len(left):
            break
        found = pc.extract_regex(texts.take(left), f"^(?:{pattern})$")
        fits = to_mask(found.is_valid())
        if fits.any():
            for group, values in zip(found.type, found.filter(fits).flatten(), strict=True):
                fields[group.name][left[fits]] = _numbers(group.name, values)
        left = left[~fits]
    by_cell = {name: values[codes] for name, values in fields.items()}
    return defaultdict(lambda: np.full(len(codes), np.nan), by_cell)


def _numbers(group: str, cells: pa.Array) -> np.ndarray:
    texts, codes = distinct(cells)
    known = WORD_VALUES.get(group, {})
    values = [float(text) if text[:1].isdigit() else known.get(text, np.nan) for text in texts.to_pylist()]
    if group == "year":
        latest = date.today().year + 1
        short = to_mask(pc.equal(pc.utf8_length(texts), 2))
        values = list(np.where(short, latest - (latest - np.array(values)) % 100, values))
    return np.array(values, float)[codes]


def resolve_date_order(
    fields: Fields, cells: pa.Array, dayfirst: bool | None, where: Callable[[int], str]
) -> bool | None:
    """Give the day and the month their places in dates like 01/02/2024, and say whether the day is first."""
    first, after = fields["first"], fields["next"]
    rows = np.flatnonzero(~np.isnan(first))
    if not len(rows):
        return None
    example = f"{where(rows[0])}: {quoted(as_text(cells.slice(rows[0], 1))[0])}"
    changes = [np.count_nonzero(np.diff(values[rows])) for values in (first, after, fields["year"])]
    if changes[2] > max(changes[:2]) and not re.search(r"\d{4}", cells[rows[0]].as_py()):
        raise InputError(f"{example} may have its year first or last. Write the years with four digits.")
    if dayfirst is None:
        votes = np.count_nonzero(first > 12), np.count_nonzero(after > 12)
        if not any(votes) and (first[rows] != after[rows]).any():
            raise AmbiguousDateOrder(
                f"{example} may be day first or month first, and no other date settles it. "
                "Set data.dayfirst=true or data.dayfirst=false."
            )
        dayfirst = bool(votes[0] >= votes[1])
    day, month = (first, after) if dayfirst else (after, first)
    fields["day"][rows], fields["month"][rows] = day[rows], month[rows]
    return dayfirst


class AmbiguousDateOrder(InputError):
    """The day or the month may be first. Another file of the same set may show which."""


def to_times(fields: Fields, calendar: str) -> tuple[np.ndarray, np.ndarray]:
    """Clock times, NaT where impossible, and their minutes ahead of UTC, NaN where not stated."""
    hour, minute, second = (np.nan_to_num(fields[name]) for name in ("hour", "minute", "second"))
    hour = np.where(np.isnan(fields["half"]) | (hour > 12), hour, hour % 12 + fields["half"])
    seconds = 3600 * hour + 60 * minute + second
    month, day = (np.nan_to_num(fields[part], nan=1) for part in ("month", "day"))
    days = compose(fields["year"], month, day, calendar)
    possible = (seconds <= 86400) & (minute < 60) & (second < 61)
    times = np.where(
        possible, days + (seconds * 1e6).round().astype("timedelta64[us]"), np.datetime64("NaT", "us")
    )
    return times, offset_minutes(fields)


def offset_minutes(fields: Fields) -> np.ndarray:
    offsets = fields["sign"] * (60 * fields["offset_hours"] + np.nan_to_num(fields["offset_minutes"]))
    return np.where(np.isnan(offsets), 60 * fields["zone"], offsets)


def parse_date(text: str, calendar: str) -> pd.Timestamp | None:
    """One date that can be read in only one way, in UTC if it has an offset; else None."""
    fields = split_fields(pa.array([text]), FULL_DATES + NUMERIC_DATES)
    times, offsets = to_times(fields, calendar)
    if np.isnat(times[0]) or not np.isnan(fields["first"][0]):
        return None
    return pd.Timestamp(times[0] - np.timedelta64(int(np.nan_to_num(offsets[0])), "m"))
