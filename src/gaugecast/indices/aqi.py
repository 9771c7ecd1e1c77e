"""Air-quality sub-indices, grades and the overall index.

Concentrations are daily figures in the column's own unit, and a negative forecast counts as 0. They are the
scheme's own statistic unless `daily_means` says that they are means, which matters for the EPA's highest
bands of SO2 alone.
"""

from collections.abc import Mapping
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gaugecast.errors import InputError
from gaugecast.indices.classes import Classes
from gaugecast.indices.daily import daily_statistic, stand_in_note, statistic
from gaugecast.indices.pollutants import Pollutant, Units, check_observed, pollutant_name, recognise
from gaugecast.indices.schemes import Breakpoints, find_scheme

__all__ = [
    "AirQuality",
    "Pollutant",
    "air_quality",
    "check_observed",
    "covers",
    "daily_statistic",
    "find_scheme",
    "grade_classes",
    "recognise",
    "stand_in_note",
    "statistic",
    "sub_index",
]


class AirQuality(NamedTuple):
    """Arrays have the shape of the concentrations."""

    value: np.ndarray  # the largest sub-index; NaN where no pollutant is known
    grade: np.ndarray  # a position in the scheme's grades, or -1
    primary: np.ndarray  # the pollutant that sets the index, ties joined by "+"; "" for none
    partial: bool  # whether any of the scheme's pollutants has no column
    lacking: tuple[str, ...]  # those pollutants
    capped: np.ndarray  # a concentration is past its table, so the index is a lower bound
    incomplete: np.ndarray  # partial, or a column has a gap here
    shares: dict[str, np.ndarray]  # by pollutant: 1 where it is the primary one, and equal parts in a tie


def covers(scheme: str, column: str) -> bool:
    """Whether the scheme grades the pollutant that a column is named for."""
    return pollutant_name(column) in find_scheme(scheme).tables


def sub_index(scheme: str, pollutant: Pollutant, values: ArrayLike, daily_means: bool = False) -> np.ndarray:
    """China rounds the index up; the EPA truncates the concentration and rounds the index to nearest."""
    table = _table(scheme, pollutant, daily_means)
    tops, indices = np.array(table.concentrations), np.array(table.indices)
    concentration = _concentration(table, pollutant, values)
    if not table.step:
        return np.ceil(np.interp(concentration, np.r_[0, tops], np.r_[0, indices]).round(9))
    knots = np.sort(np.r_[0, tops, tops[:-1] + table.step])
    heights = np.sort(np.r_[0, indices, np.minimum(indices[:-1] + 1, indices[1:])])
    index = np.interp(concentration, knots, heights)
    if _goes_on(scheme, table):
        slope = (heights[-1] - heights[-2]) / (knots[-1] - knots[-2])
        index = index + slope * np.maximum(concentration - knots[-1], 0)
    return np.floor(index.round(9) + 0.5)


def grade_classes(scheme: str, pollutant: Pollutant, daily_means: bool = False) -> Classes:
    """The grades that a pollutant can reach, as ranges of its concentration."""
    grades, table = find_scheme(scheme).grades, _table(scheme, pollutant, daily_means)
    limits = np.array([limit for limit in grades.edges if limit < table.indices[-1]])
    # Bisecting down to neighbouring floats agrees with the sub-index whatever its rounding and the unit.
    inside = np.zeros(len(limits))
    outside = inside + table.concentrations[-1] / pollutant.factor(table.unit)
    while (np.nextafter(inside, np.inf) < outside).any():
        middle = (inside + outside) / 2
        within = sub_index(scheme, pollutant, middle, daily_means) <= limits
        inside, outside = np.where(within, middle, inside), np.where(within, outside, middle)
    return Classes(grades.names[: len(limits) + 1], tuple(inside.tolist()))


def air_quality(
    scheme: str, columns: Mapping[str, ArrayLike], units: Units = None, daily_means: bool = False
) -> AirQuality:
    """The overall index of the columns that the scheme covers; it ignores the others."""
    rules = find_scheme(scheme)
    indices: dict[str, np.ndarray] = {}
    capped = np.array(False)
    for column, values in columns.items():
        if not covers(scheme, column) or not (pollutant := recognise(column, units)):
            continue
        if pollutant.name in indices:
            raise InputError(f"Column {column!r} is a second one of {pollutant.name}. Grade one at a time.")
        indices[pollutant.name] = sub_index(scheme, pollutant, values, daily_means)
        table = _table(scheme, pollutant, daily_means)
        top = min(table.last_own, np.inf if _goes_on(scheme, table) else table.concentrations[-1])
        capped = capped | (_concentration(table, pollutant, values) > top)
    if not indices:
        raise InputError(
            f"None of the columns {', '.join(columns)} is named for a pollutant of {rules.name}: "
            f"{', '.join(rules.tables)}. Rename them, as in pm10_ugm3 or so2_ppb."
        )
    stacked = np.stack(np.broadcast_arrays(*indices.values()), axis=-1)
    value = np.fmax.reduce(stacked, axis=-1)
    leading = (stacked == value[..., None]) & (stacked > rules.no_primary_up_to)
    bits = 1 << np.arange(len(indices))
    labels = np.array(["+".join(compress(indices, ties & bits)) for ties in range(2 ** len(bits))], object)
    lacking = tuple(name for name in rules.tables if name not in indices)
    incomplete = np.isnan(stacked).any(axis=-1) | bool(lacking)
    grade = rules.grades.classify(value)
    parts = leading / np.maximum(leading.sum(axis=-1, keepdims=True), 1)
    shares = dict(zip(indices, np.moveaxis(parts, -1, 0), strict=True))
    return AirQuality(
        value, grade, labels[leading @ bits], bool(lacking), lacking, capped, incomplete, shares
    )


def _table(scheme: str, pollutant: Pollutant, daily_means: bool) -> Breakpoints:
    rules = find_scheme(scheme)
    if pollutant.name not in rules.tables:
        raise InputError(
            f"{rules.name} grades {', '.join(rules.tables)}, but not {pollutant.name}. "
            "Use data.aqi=china_hj633_2026 or us_epa_2024."
        )
    table = rules.tables[pollutant.name]
    if table.statistic != "max":
        return table
    # Bands past those of a 1-hour maximum are for the 24-hour mean.
    if daily_means:
        return replace(table, last_own=np.inf)
    own = sum(top <= table.last_own for top in table.concentrations)
    return replace(table, concentrations=table.concentrations[:own], indices=table.indices[:own])


def _goes_on(scheme: str, table: Breakpoints) -> bool:
    return find_scheme(scheme).open_ended and table.indices[-1] == 500


def _concentration(table: Breakpoints, pollutant: Pollutant, values: ArrayLike) -> np.ndarray:
    """In the table's unit and to its precision. Rounding keeps a value on a breakpoint in its band."""
    converted = np.asarray(values, dtype=np.float64) * pollutant.factor(table.unit)
    if table.step:
        converted = np.floor((converted / table.step).round(9)) * table.step
    if table.decimals is not None:
        # A half goes to the even neighbour, as in China's rule for rounding, GB/T 8170.
        converted = np.rint((converted * 10**table.decimals).round(9)) / 10**table.decimals
    return converted.round(9)
