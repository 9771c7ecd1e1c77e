"""A fitted model of one target, from a series to the rows of forecast.csv."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gaugecast.data.balance.routing import Routing
from gaugecast.data.balance.volume import in_volume
from gaugecast.data.series import Issues, Layout, Series
from gaugecast.data.task import Task
from gaugecast.forecast.adaptation import Adaptation
from gaugecast.forecast.columns import QUANTILES, chance_columns
from gaugecast.forecast.distribution import ForecastDistribution
from gaugecast.forecast.error_model import ErrorModel
from gaugecast.forecast.rain import RainModel, constant_band
from gaugecast.forecast.routing import Routed
from gaugecast.forecast.same_day import HOURS_SEEN, SameDayModel
from gaugecast.models.member import FittedMember
from gaugecast.targets.plain import Target

# Forecasts are rounded to this many digits of their typical error.
DIGITS = 5


@dataclass(frozen=True)
class Forecaster:
    target: Target
    layout: Layout
    members: tuple[FittedMember, ...]
    weights: np.ndarray  # [lead, member], before `adaptation`; in format 1, one row for all leads
    error_model: ErrorModel
    adaptation: Adaptation | None  # a model of format 1 has none
    rain: RainModel | None = None  # a drought index is read from its paths, which the members only move
    same_day: SameDayModel | None = None  # for a pollutant with hourly values

    @property
    def without_rain(self) -> Self:
        """The members alone, for the target that they were fitted to."""
        rain = self.rain
        return replace(self, target=rain.target, layout=rain.layout, rain=None) if rain else self

    def at_scale(self, task: Task) -> Self:
        """For the scale of a drought index that `task` has. Every scale is read from the same rain."""
        if task.target.name == self.target.name:
            return self
        constant = constant_band(task, self.error_model.scale)
        error_model = replace(self.error_model, constant=constant)
        return replace(self, target=task.target, layout=task.layout, error_model=error_model)

    @property
    def digits(self) -> int:
        """The decimals of its numbers."""
        return DIGITS - int(np.floor(np.log10(self.error_model.scale.min())))

    def rounded(self, values: np.ndarray) -> np.ndarray:
        return values.round(self.digits) + 0.0

    def member_weights(self, issues: Issues) -> np.ndarray:
        """[member, issue, lead], or what broadcasts to that, as they stand now."""
        first = np.atleast_2d(self.weights)
        return self.adaptation.weights(first)[:, issues.stations] if self.adaptation else first.T[:, None]

    def points(self, series: Series, issues: Issues) -> np.ndarray:
        """[issue, lead], inside the target's physical bounds, with the weights as they stand now."""
        if self.rain:
            blend = self.without_rain.points(self.rain.tuned(series), issues)
            return self.rain.at(series, issues, blend, 1.0, self.digits).points
        if (volume := in_volume(series)) is not series:
            return self.rounded(Routing(series, volume, issues).points(self.points(volume, issues)))
        weighted = zip(self.members, self.member_weights(issues), strict=True)
        blend = np.asarray(sum(weight * each.predict(series, issues) for each, weight in weighted))
        return self.rounded(series.target.bounded(blend, series.last(issues)))

    def replay(
        self, series: Series, issues: Issues, wider: np.ndarray | float = 1.0
    ) -> tuple[ForecastDistribution, Adaptation | None]:
        """Forecasts that follow each other's errors, `wider` than usual, and the state that they leave."""
        if self.rain:
            blended, state = self.without_rain.replay(self.rain.tuned(series), issues)
            return self.rain.at(series, issues, blended.points, wider, self.digits), state
        if (volume := in_volume(series)) is not series:
            (volumes, state), routing = self.replay(volume, issues, wider), Routing(series, volume, issues)
            return Routed(self.rounded(routing.points(volumes.points)), volumes, routing), state
        if not (state := self.adaptation):
            return self.error_model.at(series, issues, self.points(series, issues)).widened(wider), None
        forecasts = [each.predict(series, issues) for each in self.members]
        blend, state = state.blend(self.weights, series, issues, forecasts)
        points = self.rounded(series.target.bounded(blend, series.last(issues)))
        margins, state = state.calibrate(series, issues, self.error_model.at(series, issues, points))
        return margins.widened(wider), state

    def caught_up(self, series: Series) -> Self:
        """With the errors of the forecasts that it would have made since it was saved."""
        if self.rain:
            return replace(self, adaptation=self.without_rain.caught_up(self.rain.tuned(series)).adaptation)
        if not self.adaptation or not len((issues := self.adaptation.unverified(series)).steps):
            return self
        return replace(self, adaptation=self.replay(series, issues)[1])

    def columns(self, distribution: ForecastDistribution) -> dict[str, np.ndarray]:
        """The forecast, quantiles and chances, each [issue, lead]."""
        quantiles = {name: self.rounded(distribution.quantile(level)) for name, level in QUANTILES.items()}
        seen = {HOURS_SEEN: np.zeros(distribution.points.shape, int)} if self.same_day else {}
        others = chance_columns(self.target, distribution) | seen | distribution.own_columns()
        return {"forecast": distribution.points} | quantiles | others
