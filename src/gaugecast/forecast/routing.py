"""A reservoir's forecast: paths of its volume, each routed through the plan and the level-storage curve."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gaugecast.data.balance.routing import Routing
from gaugecast.forecast.columns import QUANTILES
from gaugecast.forecast.distribution import ForecastDistribution, HeldPaths


@dataclass(frozen=True)
class Routed(ForecastDistribution):
    """What a lake has spilled depends on the whole path, so quantiles and chances are read from the paths."""

    points: np.ndarray
    volumes: ForecastDistribution
    routing: Routing

    def paths(self, issues: slice | np.ndarray = slice(None)) -> np.ndarray:
        return self.routing.paths(self.volumes.paths(issues), issues)

    def _held(self) -> Iterator[HeldPaths]:
        """A run of issues at a time, since a hindcast's paths would not fit in memory."""
        return (HeldPaths(self.points[run], paths) for run, paths in self.chunks())

    def _quantiles(self, levels: Collection[float]) -> dict[float, np.ndarray]:
        parts = [[each.quantile(level) for level in levels] for each in self._held()]
        return dict(zip(levels, np.concatenate(parts, axis=1), strict=True))

    @cached_property
    def _usual_quantiles(self) -> dict[float, np.ndarray]:
        return self._quantiles(QUANTILES.values())

    def quantile(self, level: float) -> np.ndarray:
        return (self._usual_quantiles if level in QUANTILES.values() else self._quantiles([level]))[level]

    def at_most(self, value: float) -> np.ndarray:
        return np.concatenate([each.at_most(value) for each in self._held()])
