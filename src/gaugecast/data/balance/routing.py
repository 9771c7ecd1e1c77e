"""From a forecast of the volume without the planned flows, to the target with them."""

import numpy as np

from gaugecast.data.balance.volume import PlannedSeries
from gaugecast.data.series import Issues, Series


class Routing:
    """For the `issues` of `series`, whose view for the models is `volume`."""

    def __init__(self, series: Series, volume: Series, issues: Issues) -> None:
        assert series.layout.balance
        self.balance, self.stations, last = series.layout.balance, issues.stations, series.last(issues)
        start, self.bounds = self.balance.volumes(last, self.stations), series.target.bounds(last)
        floor, self.ceiling = (self.balance.volumes(bound, self.stations) for bound in self.bounds)
        self.floor = np.where(start < 0, floor, np.maximum(floor, 0))
        # The forecast goes on from the last observation, even if that is a little off the curve.
        self.shifts, self.spills = start - volume.last(issues), isinstance(volume, PlannedSeries)
        if isinstance(volume, PlannedSeries):
            self.shifts = self.shifts + volume.planned(issues)

    def points(self, volumes: np.ndarray) -> np.ndarray:
        """[issue, lead]"""
        return self.paths(volumes[:, None])[:, 0]

    def paths(self, volumes: np.ndarray, issues: slice | np.ndarray = slice(None)) -> np.ndarray:
        """[issue, path, lead], for some of the issues."""
        volumes = volumes + self.shifts[issues, None]
        floor, ceiling = self.floor[issues], self.ceiling[issues]
        if self.spills:
            # What a full lake spills is gone, and what an empty one cannot release is not owed.
            lost = np.zeros(volumes.shape[:2])
            for lead in np.moveaxis(volumes, -1, 0):
                held = (lead - lost).clip(floor, ceiling)
                lost, lead[:] = lead - held, held
        levels = self.balance.levels(volumes.clip(floor[:, None], ceiling[:, None]), self.stations[issues])
        return levels.clip(*(bound[issues, None] for bound in self.bounds), out=levels)
