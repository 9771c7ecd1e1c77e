"""Totals, means and volumes over named windows: what has been observed of one, plus each path's rest."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from gaugecast.data.series import Issues, Series
from gaugecast.forecast.columns import QUANTILES
from gaugecast.forecast.distribution import ForecastDistribution
from gaugecast.forecast.named_windows import NamedWindow, StepRange, step_times
from gaugecast.io.variable import Variable

# With a larger share of its steps missing, a window has no value.
MOST_MISSING = 0.1
FEWEST_YEARS, USUAL_YEARS = 3, 30
SIGNIFICANT_DIGITS = 8
# For each way to write a flow's unit: the unit of its volume, and the volume that a flow of 1 gives in a day.
VOLUMES = {
    r"cfs|ft3/?s(ec)?|ft3s-1|cusecs?": ("acre-feet", 86400 / 43560),
    r"kcfs": ("acre-feet", 1000 * 86400 / 43560),
    r"cms|m3/?s(ec)?|m3s-1|cumecs?": ("million m3", 86400 / 1e6),
    r"l/s|ls-1|lps": ("m3", 86400 / 1e3),
    r"ml/d(ay)?": ("ML", 1.0),
}


class Statistic(NamedTuple):
    name: str  # total, mean or volume
    unit: str
    factor: float = 1.0


def statistics(variable: Variable) -> list[Statistic]:
    """Those that make sense for a variable, with the main one first."""
    unit = variable.unit or ""
    if variable.aggregate == "sum":
        return [Statistic("total", unit)]
    spelled = re.sub(r"[\s^*]", "", unit.casefold().replace("³", "3"))
    volumes = [Statistic("volume", *each) for form, each in VOLUMES.items() if re.fullmatch(form, spelled)]
    return [*volumes, Statistic("mean", unit)]


@dataclass(frozen=True)
class WindowSum:
    """One statistic of one window, for each issue. It is a weighted sum of the window's steps."""

    window: NamedWindow
    statistic: Statistic
    series: Series
    issues: Issues

    @cached_property
    def span(self) -> StepRange:
        return self.window.steps(self.series.record, self.issues.steps)

    @property
    def lead(self) -> np.ndarray:
        """[issue]: the lead at which the window ends."""
        return self.span.stop - 1 - self.issues.steps

    @property
    def past(self) -> StepRange:
        """The part up to the issue time."""
        return StepRange(self.span.first, np.maximum(self.issues.steps + 1, self.span.first))

    @cached_property
    def weights(self) -> np.ndarray:
        """[issue, lead]"""
        valid = self.issues.steps[:, None] + np.arange(1, self.series.layout.horizon + 1)
        inside = (valid >= self.span.first[:, None]) & (valid < self.span.stop[:, None])
        return inside * self._size(StepRange(valid, valid + 1)) * self._scale(self.span)[:, None]

    @cached_property
    def known(self) -> np.ndarray:
        """[issue]: what the past adds. NaN if too much of it is missing, or if the window is out of reach."""
        total, gaps = self._observed(self.past)
        is_usable = (gaps <= self._most_gaps) & (self.lead <= self.series.layout.horizon)
        return np.where(is_usable, total * self._scale(self.span), np.nan)

    def of(self, forecast: np.ndarray) -> np.ndarray:
        """[issue], from a forecast [issue, lead]. Leads outside the window may be NaN."""
        return self.known + np.sum(self.weights * forecast, axis=1, where=self.weights > 0)

    def outcome(self, observed: np.ndarray) -> np.ndarray:
        """[issue], from what followed [issue, lead]. A few gaps take the mean of the other steps."""
        weights = self.weights * ~np.isnan(observed)
        gaps = self._observed(self.past)[1] + np.count_nonzero(weights != self.weights, axis=1)
        mean = _ratio(np.sum(weights * np.nan_to_num(observed), axis=1), weights.sum(axis=1))
        return np.where(gaps <= self._most_gaps, self.of(mean[:, None]), np.nan)

    def over(self, span: StepRange) -> np.ndarray:
        """[issue]: the statistic of other steps, which have been observed."""
        total, gaps = self._observed(span)
        return np.where(gaps <= self._most_gaps, total * self._scale(span), np.nan)

    def usual(self) -> np.ndarray:
        """[issue]: its mean in earlier years."""
        spans = (self.window.steps(self.series.record, self.issues.steps, n + 1) for n in range(USUAL_YEARS))
        years = pd.DataFrame([self.over(span) for span in spans])
        return years.mean().where(years.count() >= FEWEST_YEARS).to_numpy()

    @property
    def _most_gaps(self) -> np.ndarray:
        return MOST_MISSING * (self.span.stop - self.span.first)

    def _size(self, span: StepRange) -> np.ndarray:
        """In steps for a total. Otherwise it is in days, because months differ in length."""
        record = self.series.record
        if self.statistic.name == "total":
            return span.stop - span.first
        start, end = (step_times(record, each.ravel()).to_numpy().reshape(each.shape) for each in span)
        return (end - start) / np.timedelta64(1, "D")

    def _scale(self, span: StepRange) -> np.ndarray:
        ones = np.ones(len(span.first))
        return (
            _ratio(ones, self._size(span)) if self.statistic.name == "mean" else ones * self.statistic.factor
        )

    @cached_property
    def _running(self) -> np.ndarray:
        """[3, station, time + 1]: the running sums of the values, and of the size and count of those seen."""
        values, steps = self.series.values, np.arange(len(self.series.record.times))
        sizes, seen = self._size(StepRange(steps, steps + 1)), ~np.isnan(values)
        terms = np.stack([np.nan_to_num(values) * sizes, seen * sizes, seen])
        return np.pad(terms.cumsum(axis=2), ((0, 0), (0, 0), (1, 0)))

    def _observed(self, span: StepRange) -> tuple[np.ndarray, np.ndarray]:
        """The sum over the steps, in which a gap takes the mean of the others, and the number of gaps."""
        before, after = (
            self._running[:, self.issues.stations, each.clip(0, len(self.series.record.times))]
            for each in span
        )
        (total, size, count), steps = after - before, span.stop - span.first
        return np.where(steps > 0, _ratio(total, size) * self._size(span), 0), steps - count


def _ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return numerator / np.where(denominator > 0, denominator, np.nan)


def window_sums(
    windows: Mapping[str, NamedWindow], series: Series, issues: Issues
) -> dict[str, list[WindowSum]]:
    """By window, each statistic of the target."""
    wanted = statistics(series.record.variables.get(series.target.name, Variable()))
    return {
        name: [WindowSum(each, kind, series, issues) for kind in wanted] for name, each in windows.items()
    }


def window_rows(
    sums: Sequence[tuple[str, WindowSum]], distribution: ForecastDistribution
) -> list[pd.DataFrame]:
    """For each sum and its window's name, a row for each issue with the forecast and its quantiles."""
    quantiles = np.empty((len(sums), len(QUANTILES), len(distribution.points)))
    for issues, paths in distribution.chunks():
        for found, (_, each) in zip(quantiles, sums, strict=True):
            rest = np.matvec(paths, each.weights[issues])
            # Paths stand at Hazen's plotting positions.
            found[:, issues] = np.quantile(rest, list(QUANTILES.values()), axis=1, method="hazen")
    return [
        _keys(name, each).assign(
            forecast=each.of(distribution.points), **dict(zip(QUANTILES, found + each.known, strict=True))
        )
        for found, (name, each) in zip(quantiles, sums, strict=True)
    ]


def _keys(name: str, each: WindowSum) -> pd.DataFrame:
    record = each.series.record
    return pd.DataFrame(
        {
            "station": pd.Categorical.from_codes(each.issues.stations, pd.Index(record.stations)),
            "issue_time": record.times[each.issues.steps],
            "window": name,
            "start": step_times(record, each.span.first),
            "end": step_times(record, each.span.stop - 1),
            "lead": each.lead,
            "statistic": each.statistic.name,
            "unit": each.statistic.unit,
        }
    )


def rounded(rows: pd.DataFrame) -> pd.DataFrame:
    """Without the digits that adding up has made."""
    numbers = rows.select_dtypes(float).map(lambda value: float(f"{value:z.{SIGNIFICANT_DIGITS}g}"))
    return rows.assign(**numbers)


def forecast_windows(
    windows: Mapping[str, NamedWindow], series: Series, issues: Issues, distribution: ForecastDistribution
) -> tuple[pd.DataFrame, list[str]]:
    """windows.csv, and a note on each window that has no forecast."""
    by_name = window_sums(windows, series, issues)
    sums = [(name, each) for name, own in by_name.items() for each in own]
    parts = [
        rows.assign(
            observed_steps=each.past.stop - each.past.first, so_far=each.over(each.past), usual=each.usual()
        )
        for rows, (_, each) in zip(window_rows(sums, distribution), sums, strict=True)
    ]
    notes = [_why_unknown(name, own[0]) for name, own in by_name.items() if np.isnan(own[0].known).any()]
    return rounded(pd.concat(parts).sort_values("station", kind="stable", ignore_index=True)), notes


def _why_unknown(name: str, each: WindowSum) -> str:
    record, horizon, place = each.series.record, each.series.layout.horizon, np.isnan(each.known).argmax()
    step, lead, stop = record.step, int(each.lead[place]), each.span.stop[place]
    end, first_issue = map(step.label, step_times(record, stop - 1 - np.array([0, horizon])))
    where = f" at {record.stations[each.issues.stations[place]]}" * (not np.isnan(each.known).all())
    if lead <= horizon:
        return (
            f"The window {name} has no forecast{where}, because too many of its values of "
            f"{each.series.target.name} are missing so far. Add them to the file."
        )
    return (
        f"The window {name} has no forecast yet{where}. It ends on {end}, which is {step.count(lead)} ahead, "
        f"and the horizon is {step.count(horizon)}. Forecasts issued from {first_issue} on will give it. "
        f"To have it now, train with data.horizon={lead}."
    )
