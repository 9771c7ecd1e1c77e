"""The quantiles and chances of forecast.csv, as they are read from a distribution."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from gaugecast.forecast.distribution import ForecastDistribution
from gaugecast.targets.plain import Target

QUANTILES = {"q05": 0.05, "q10": 0.1, "q25": 0.25, "q50": 0.5, "q75": 0.75, "q90": 0.9, "q95": 0.95}
CHANCE_DIGITS = 6
# The column of the best simple forecast, beside a model that lost to it.
SIMPLE = "simple_forecast"


class Side(NamedTuple):
    """The values beyond a threshold, on one side of it."""

    name: str  # above or below
    threshold: float

    @property
    def column(self) -> str:
        return f"p_{self.name}_{self.threshold:.12g}"

    @property
    def ever_column(self) -> str:
        """The chance at any step up to the lead."""
        return f"p_ever_{self.name}_{self.threshold:.12g}"

    def holds(self, values: np.ndarray) -> np.ndarray:
        return values > self.threshold if self.name == "above" else values < self.threshold

    def chance(self, distribution: ForecastDistribution) -> np.ndarray:
        if self.name == "above":
            return 1 - distribution.at_most(self.threshold)
        return distribution.at_most(np.nextafter(self.threshold, -np.inf))


def sides(target: Target) -> list[Side]:
    return [Side(name, threshold) for name in ("above", "below") for threshold in target.thresholds]


def class_column(name: str) -> str:
    return f"p_{name}"


def chance_columns(target: Target, distribution: ForecastDistribution) -> dict[str, np.ndarray]:
    """Each [issue, lead]."""
    columns = {}
    if classes := target.classes:
        below = [
            np.zeros(()),
            *(distribution.at_most(bound).round(CHANCE_DIGITS) for bound in classes.upper_bounds),
        ]
        for name, (lower, upper) in zip(classes.names, pairwise(below), strict=True):
            columns[class_column(name)] = upper - lower
    chances = {side: side.chance(distribution).round(CHANCE_DIGITS) for side in sides(target)}
    columns |= {side.column: chance for side, chance in chances.items()}
    if chances and distribution.has_paths:
        columns |= _ever(chances, distribution)
    return {name: chance.round(CHANCE_DIGITS) for name, chance in columns.items()}


def _ever(chances: dict[Side, np.ndarray], distribution: ForecastDistribution) -> dict[str, np.ndarray]:
    shares = {side: np.empty_like(distribution.points) for side in chances}
    for issues, paths in distribution.chunks():
        for side, share in shares.items():
            share[issues] = np.logical_or.accumulate(side.holds(paths), axis=2).mean(axis=1)
    # A count of paths is coarser than each lead's own chance, and must not contradict it.
    return {
        side.ever_column: shares[side].clip(np.maximum.accumulate(chance, axis=1), chance.cumsum(axis=1))
        for side, chance in chances.items()
    }


def group_chances(target: Target, rows: pd.DataFrame) -> dict[str, pd.Series]:
    """The chance of each of the target's groups of classes."""
    return {
        name: rows[list(map(class_column, group))].sum(axis=1) for name, group in target.class_groups.items()
    }
