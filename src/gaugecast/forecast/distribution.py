"""A forecast as a set of equally likely futures, called paths."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

PATHS = 200
# Paths are made about this many values at a time, since a hindcast's would not fit in memory.
CHUNK_VALUES = 1 << 21


class Bounds(NamedTuple):
    """Each is [issue, 1] or [issue, lead]."""

    floor: np.ndarray
    ceiling: np.ndarray


class ForecastDistribution(ABC):
    """Arrays are [issue, lead], in the target's units and inside its bounds.

    Paths with the same number belong together: across stations, and across the targets of a run.
    """

    points: np.ndarray

    @property
    def has_paths(self) -> bool:
        return True

    @abstractmethod
    def paths(self, issues: slice | np.ndarray = slice(None)) -> np.ndarray:
        """[issue, path, lead]"""

    @abstractmethod
    def quantile(self, level: float) -> np.ndarray: ...

    @abstractmethod
    def at_most(self, value: float) -> np.ndarray:
        """The probability of `value` or less."""

    def chunks(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Runs of issues, each with its paths."""
        issues, leads = self.points.shape
        size = 1 + CHUNK_VALUES // (PATHS * leads)
        for first in range(0, issues, size):
            yield (run := slice(first, first + size)), self.paths(run)


@dataclass(frozen=True)
class Margins(ForecastDistribution):
    """A distribution for each lead, joined into paths by the ranks of whole earlier errors (Schaake shuffle).

    A value is `centres + widths * error`, with errors from the table of its regime.
    """

    points: np.ndarray
    centres: np.ndarray
    widths: np.ndarray
    regimes: np.ndarray
    levels: np.ndarray
    tables: np.ndarray  # [lead, regime, level]
    bounds: Bounds
    stations: np.ndarray  # [issue]
    ranks: np.ndarray | None  # [station, path, lead]

    @property
    def has_paths(self) -> bool:
        return self.ranks is not None

    def paths(self, issues: slice | np.ndarray = slice(None)) -> np.ndarray:
        assert self.ranks is not None
        leads, regimes, _ = self.tables.shape
        tables = PATHS * (regimes * np.arange(leads) + self.regimes[issues])
        values = self._path_errors.take(tables[:, None] + self.ranks[self.stations[issues]])
        values *= self.widths[issues, None]
        values += self.centres[issues, None]
        return values.clip(*(bound[issues, None] for bound in self.bounds), out=values)

    @cached_property
    def _path_errors(self) -> np.ndarray:
        """[lead, regime, rank]"""
        chances = (np.arange(PATHS) + 0.5) / PATHS
        return np.apply_along_axis(lambda table: np.interp(chances, self.levels, table), -1, self.tables)

    def quantile(self, level: float) -> np.ndarray:
        table = self.tables[..., np.abs(self.levels - level).argmin()]
        return (self.centres + self.widths * table[np.arange(len(table)), self.regimes]).clip(*self.bounds)

    def at_most(self, value: float) -> np.ndarray:
        errors, chances = (value - self.centres) / self.widths, np.empty_like(self.centres)
        for lead, regime in np.ndindex(self.tables.shape[:2]):
            rows = self.regimes[:, lead] == regime
            chances[rows, lead] = np.interp(errors[rows, lead], self.tables[lead, regime], self.levels)
        return np.where(value < self.bounds.floor, 0, np.where(value >= self.bounds.ceiling, 1, chances))
