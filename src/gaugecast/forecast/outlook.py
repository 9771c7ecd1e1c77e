"""The tables that go with a forecast: its paths, and when it may first cross each threshold."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from gaugecast.forecast.columns import Side, sides
from gaugecast.forecast.distribution import PATHS, ForecastDistribution
from gaugecast.io.grids.grid import Grid
from gaugecast.io.record import Record
from gaugecast.targets.plain import Target

# If the threshold is crossed at all, the chance that it has been by each of these dates.
CROSSING_DATES = {"early": 0.1, "likely": 0.5, "late": 0.9}
CROSSING_COLUMNS = ["station", "issue_time", "threshold", "side", "chance", *CROSSING_DATES]


def first_leads(ever: np.ndarray, share: float) -> np.ndarray:
    """[issue]: the place of the first lead at which `ever` [issue, lead] has that share of its last value."""
    return np.argmax(ever >= share * ever[:, -1:], axis=1)


@dataclass(frozen=True)
class Outlook:
    """The forecast from one issue time for each station."""

    target: Target
    table: pd.DataFrame  # forecast.csv: for each station, a row for every lead
    distribution: ForecastDistribution
    last: np.ndarray  # [issue]: the latest observation
    digits: int
    record: Record  # the target, under its name, and its inputs, up to the issue time
    locations: Grid | np.ndarray | None  # of the record's stations: a grid, or as in `Source`
    windows: pd.DataFrame | None = None  # windows.csv, if any window is named
    coming: dict[str, np.ndarray] = field(default_factory=dict)  # each known column, for each row of `table`

    def _by_issue(self, column: str) -> np.ndarray:
        return self.table[column].to_numpy().reshape(self.distribution.points.shape)

    @property
    def paths(self) -> pd.DataFrame:
        """paths.csv"""
        values = self.distribution.paths()
        rows = np.broadcast_to(np.arange(len(self.table)).reshape(len(values), 1, -1), values.shape)
        table = self.table[["station", "issue_time", "lead", "valid_time"]].take(rows.ravel())
        table.insert(2, "path", np.broadcast_to(np.arange(1, PATHS + 1)[:, None], values.shape).ravel())
        return table.assign(value=values.round(self.digits).ravel() + 0.0).reset_index(drop=True)

    @property
    def crossings(self) -> pd.DataFrame:
        """crossings.csv: for each threshold, the side on which the latest observation is not."""
        parts = [self._crossing(side) for side in sides(self.target) if side.ever_column in self.table]
        if not parts:
            return pd.DataFrame(columns=CROSSING_COLUMNS)
        return pd.concat(parts).sort_values(["station", "threshold"], ignore_index=True)

    def _crossing(self, side: Side) -> pd.DataFrame:
        ever, valid = self._by_issue(side.ever_column), pd.DatetimeIndex(self.table["valid_time"])
        starts = np.arange(len(ever)) * ever.shape[1]
        dates = {
            name: valid[starts + first_leads(ever, share)].where(ever[:, -1] > 0)
            for name, share in CROSSING_DATES.items()
        }
        rows = self.table[["station", "issue_time"]].take(starts)
        rows = rows.assign(threshold=side.threshold, side=side.name, chance=ever[:, -1], **dates)
        return rows[~side.holds(self.last)]
