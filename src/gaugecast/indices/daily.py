"""Hourly concentrations reduced to the daily figure that an air-quality index grades."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gaugecast.indices.pollutants import Pollutant
from gaugecast.indices.schemes import US_EPA_2024, Statistic, find_scheme

HOURS = 24


def statistic(scheme: str, pollutant: Pollutant) -> Statistic:
    """The daily figure that the scheme grades; the mean for a pollutant that it leaves out."""
    table = find_scheme(scheme).tables.get(pollutant.name)
    return table.statistic if table else "mean"


def daily_statistic(hourly: np.ndarray, statistic: Statistic, scheme: str = US_EPA_2024.name) -> np.ndarray:
    """Days [station, day] from hours [station, time] that start at midnight.

    A day is NaN if it is unfinished or has fewer values than the scheme asks for. An 8-hour mean needs six
    hours and lies within one day. The EPA's ozone day runs on to 07:00, which would use the next day's data.
    """
    rules = find_scheme(scheme)
    stations, hours = hourly.shape
    days = np.full((stations, -(-hours // 24), 24), np.nan)
    days[:, : hours // 24] = hourly[:, : hours // 24 * 24].reshape(stations, hours // 24, 24)
    if statistic == "mean":
        return _mean(days, rules.least_hours)
    return _max(_running(days, statistic), rules.least_hours if statistic == "max" else rules.least_windows)


@dataclass(frozen=True)
class UnfinishedDay:
    """A daily figure as the part that its first `seen` hours have settled, and the rest."""

    hours: np.ndarray  # [day, hour]
    seen: int
    statistic: Statistic

    @property
    def rest(self) -> np.ndarray:
        """The figure of the later hours, for days that are over. An 8-hour mean counts where it ends."""
        if self.statistic == "mean":
            return _mean(self.hours[:, self.seen :], 1)
        return _max(_running(self.hours, self.statistic)[:, self.seen - HOURS :], 1)

    def whole(self, rest: np.ndarray) -> np.ndarray:
        """The figure [day, path]. It is at least what clean air from now on would give."""
        clean = np.where(np.arange(HOURS) < self.seen, self.hours, 0)
        if self.statistic != "mean":
            return np.fmax(_max(_running(clean, self.statistic), 1)[:, None], rest)
        share = (HOURS - self.seen) / np.count_nonzero(~np.isnan(clean), axis=1, keepdims=True)
        return _mean(clean, 1)[:, None] + share * rest


def stand_in_note(scheme: str, pollutant: Pollutant) -> str | None:
    """What to tell a user whose record is daily, if the scheme grades a maximum of this pollutant."""
    hours = {"max": 1, "max8h": 8}.get(statistic(scheme, pollutant))
    if hours is None:
        return None
    return (
        f"{find_scheme(scheme).name} grades {pollutant.name} by each day's highest {hours}-hour mean. Daily "
        "means stand in for it here, so its grade can be too low; an hourly record gives the legal figure."
    )


def _running(hours: np.ndarray, statistic: Statistic) -> np.ndarray:
    """The values of which a day's highest is taken."""
    return _mean(sliding_window_view(hours, 8, axis=-1), 6) if statistic == "max8h" else hours


def _mean(values: np.ndarray, least: int) -> np.ndarray:
    count = np.count_nonzero(~np.isnan(values), axis=-1)
    return np.nansum(values, axis=-1) / np.where(count >= least, count, np.nan)


def _max(values: np.ndarray, least: int) -> np.ndarray:
    count = np.count_nonzero(~np.isnan(values), axis=-1)
    return np.where(count >= least, np.fmax.reduce(values, axis=-1), np.nan)
