"""A daily forecast of a pollutant, brought up to date with the hours of its first day that have been seen.

For each hour of the day, a regression in logarithms gives the rest of that day and the days after it.
It reads the daily forecast and the hours so far, and its paths are made of its own errors.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gaugecast.data.dataset import observed_steps
from gaugecast.data.series import Issues, Series
from gaugecast.data.task import Task
from gaugecast.forecast.distribution import PATHS, ForecastDistribution, HeldPaths
from gaugecast.forecast.error_model import HeldOut
from gaugecast.forecast.templates import error_ranks
from gaugecast.indices.daily import HOURS, UnfinishedDay
from gaugecast.indices.schemes import Statistic
from gaugecast.io.record import Record
from gaugecast.targets.air import AirTarget

HOURS_SEEN = "hours_seen"
FEWEST_DAYS = 30
RECENT_HOURS = 3
# This share of a station's mean is added before logarithms are taken, since clean air can read zero.
OFFSET = 0.25
# It draws the regression towards the daily forecast.
RIDGE = 1.0
UNUSED_HOURS = (
    "The forecast of {} does not use the hours of {}, and may contradict them. That needs a run of this "
    f"release, with hourly values on at least {FEWEST_DAYS} validation days."
)


class Today(NamedTuple):
    """The day on which a file of hours ends, if that is before midnight."""

    step: int
    hours: np.ndarray  # [station, hour]

    def eve_of(self, issues: Issues) -> Issues:
        """Where the day has begun, they start from the day before, even if that lacks too many hours."""
        has_begun = hours_seen(self.hours)[issues.stations] > 0
        return Issues(issues.stations, np.where(has_begun, self.step - 1, issues.steps))

    def note(self, days: Record, horizon: int) -> str:
        return (
            f"Lead 1 is {days.step.label(days.times[self.step])}, and the forecast uses that day's hours "
            f"before {hours_seen(self.hours).max():02}:00."
        ) + " For the day after it, train with data.horizon=2." * (horizon == 1)


def find_today(hours: Record | None, days: Record) -> Today | None:
    if hours is None:
        return None
    (values,) = hours.columns.values()
    if not len(observed := observed_steps(values)) or observed[-1] % HOURS == HOURS - 1:
        return None
    first = observed[-1] // HOURS * HOURS
    return Today(int(days.times.searchsorted(hours.times[first])), values[:, first : first + HOURS])


def first_day(hours: Record, issues: Issues) -> np.ndarray:
    """[issue, hour]: the day after each issue time. `hours` begin on the first day of the series."""
    (values,) = hours.columns.values()
    return values.reshape(len(values), -1, HOURS)[issues.stations, issues.steps + 1]


def hours_seen(hours: np.ndarray) -> np.ndarray:
    """From [issue, hour]: the hours up to the last one that has a value."""
    return np.where(np.isnan(hours), 0, np.arange(1, hours.shape[1] + 1)).max(axis=1, initial=0)


@dataclass(frozen=True)
class SameDayModel:
    """Its arrays begin with the hours seen, from 1 to 23."""

    statistic: Statistic
    means: np.ndarray  # [station]
    weights: np.ndarray  # [hours, lead, term]
    errors: np.ndarray  # [hours, lead, rank]
    ranks: np.ndarray  # [hours, station, path, lead]

    def update(
        self,
        series: Series,
        issues: Issues,
        daily: ForecastDistribution,
        hours: np.ndarray,
        digits: int,
        wider: np.ndarray | float = 1.0,
    ) -> HeldPaths:
        """With `hours` [issue, hour] of lead 1. An issue without any keeps its `daily` forecast."""
        paths, points, seen = daily.paths(), daily.points.copy(), hours_seen(hours)
        leads, wider = np.arange(points.shape[1]), np.broadcast_to(wider, points.shape)
        floor, ceiling = series.target.bounds(series.last(issues))
        for count in np.unique(seen[seen > 0]):
            rows, day = seen == count, UnfinishedDay(hours[seen == count], count, self.statistic)
            stations, means = issues.stations[rows], self.means[issues.stations[rows], None]
            terms = _terms(day, points[rows], means)
            centres = _logs(points[rows], means) + np.sum(terms * self.weights[count - 1], axis=2)
            errors = self.errors[count - 1, leads, self.ranks[count - 1, stations]] * wider[rows, None]
            values = means[..., None] * (np.exp(centres[:, None] + errors) - OFFSET)
            values = values.clip(np.maximum(floor[rows, None], 0), ceiling[rows, None])
            values[..., 0] = day.whole(values[..., 0])
            paths[rows], points[rows] = values, values.mean(axis=1).round(digits)
        return HeldPaths(points, paths, {HOURS_SEEN: np.broadcast_to(seen[:, None], points.shape)})


def _logs(values: np.ndarray, means: np.ndarray) -> np.ndarray:
    return np.log(values.clip(0) / means + OFFSET)


def _terms(day: UnfinishedDay, points: np.ndarray, means: np.ndarray) -> np.ndarray:
    """[issue, lead, term]. The day's latest hour must have a value."""
    seen = day.hours[:, : day.seen]
    recent = [np.nanmean(seen[:, -count:], axis=1) for count in (1, RECENT_HOURS, HOURS)]
    shared = _logs(np.column_stack([points[:, 0], *recent]), means)[:, None].repeat(points.shape[1], axis=1)
    return np.dstack([np.ones_like(points), _logs(points, means), shared])


def fit_same_day(task: Task, folds: Sequence[HeldOut]) -> SameDayModel | None:
    """From daily forecasts of days that the members were not fitted to, if there are enough of them."""
    target, record = task.target, task.dataset.hours
    if record is None or not isinstance(target, AirTarget):
        return None
    issues = Issues(*np.hstack([fold.issues for fold in folds]))
    points, observed = (
        np.vstack(each) for each in zip(*((f.forecast, f.observed) for f in folds), strict=True)
    )
    hours, times = first_day(record, issues), task.record.times[issues.steps].as_unit("s").to_numpy()
    past = task.series(task.periods.test_start).values
    totals = np.nansum(past, axis=1)
    means = np.where(totals > 0, totals / np.maximum((~np.isnan(past)).sum(axis=1), 1), np.nanmean(past))
    fits = []
    for count in range(1, HOURS):
        coming = np.column_stack([UnfinishedDay(hours, count, target.statistic).rest, observed[:, 1:]])
        rows = ~np.isnan(hours[:, count - 1] + observed[:, 0] + coming[:, 0])
        if (~np.isnan(coming[rows])).sum(axis=0).min() < FEWEST_DAYS:
            return None
        own = means[issues.stations[rows], None]
        terms = _terms(UnfinishedDay(hours[rows], count, target.statistic), points[rows], own)
        misses = _logs(coming[rows], own) - _logs(points[rows], own)
        weights, errors = (
            np.stack(each) for each in zip(*map(_regress, terms.swapaxes(0, 1), misses.T), strict=True)
        )
        table = np.nanquantile(errors, (np.arange(PATHS) + 0.5) / PATHS, axis=1, method="weibull").T
        fits.append((weights, table, error_ranks(errors.T, issues.stations[rows], times[rows], len(means))))
    return SameDayModel(target.statistic, means, *map(np.stack, zip(*fits, strict=True)))


def _regress(terms: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights, and each case's error when it is left out."""
    seen = ~np.isnan(values)
    inverse = np.linalg.inv(terms[seen].T @ terms[seen] + RIDGE * np.eye(terms.shape[1]))
    weights = inverse @ terms[seen].T @ values[seen]
    return weights, (values - terms @ weights) / (1 - np.sum(terms @ inverse * terms, axis=1))
