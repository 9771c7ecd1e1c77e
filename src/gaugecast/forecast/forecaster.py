"""A fitted model of one target, from a series to the rows of forecast.csv."""

from dataclasses import dataclass

import numpy as np

from gaugecast.data.series import Issues, Layout, Series
from gaugecast.forecast.columns import QUANTILES, chance_columns
from gaugecast.forecast.distribution import ForecastDistribution
from gaugecast.forecast.error_model import ErrorModel
from gaugecast.models.member import FittedMember
from gaugecast.targets.plain import Target

# Forecasts are rounded to this many digits of their typical error.
DIGITS = 5


@dataclass(frozen=True)
class Forecaster:
    target: Target
    layout: Layout
    members: tuple[FittedMember, ...]
    weights: tuple[float, ...]
    error_model: ErrorModel

    @property
    def digits(self) -> int:
        """The decimals of its numbers."""
        return DIGITS - int(np.floor(np.log10(self.error_model.scale.min())))

    def rounded(self, values: np.ndarray) -> np.ndarray:
        return values.round(self.digits) + 0.0

    def points(self, series: Series, issues: Issues) -> np.ndarray:
        """[issue, lead], inside the target's physical bounds."""
        blend = sum(
            weight * each.predict(series, issues)
            for each, weight in zip(self.members, self.weights, strict=True)
        )
        return self.rounded(self.target.bounded(np.asarray(blend), series.last(issues)))

    def forecast(
        self, series: Series, issues: Issues, wider: np.ndarray | float = 1.0
    ) -> ForecastDistribution:
        """With errors `wider` than usual."""
        return self.error_model.at(series, issues, self.points(series, issues), wider)

    def columns(self, distribution: ForecastDistribution) -> dict[str, np.ndarray]:
        """The forecast, quantiles and chances, each [issue, lead]."""
        quantiles = {name: self.rounded(distribution.quantile(level)) for name, level in QUANTILES.items()}
        return {"forecast": distribution.points} | quantiles | chance_columns(self.target, distribution)
