"""What the user should know about a forecast that follows a plan."""

import numpy as np

from gaugecast.data.series import Issues, Series, filled
from gaugecast.forecast.distribution import ForecastDistribution
from gaugecast.forecast.routing import Routed
from gaugecast.io.cells import listed

# The chance of passing a limit from which it is mentioned.
NOTABLE = 0.05


def _at_leads(values: np.ndarray, series: Series, issues: Issues) -> np.ndarray:
    return values[issues.stations[:, None], issues.steps[:, None] + np.arange(1, series.layout.horizon + 1)]


def coming_values(series: Series, issues: Issues) -> dict[str, np.ndarray]:
    """Of each known column, by issue and then by lead. A planned flow is held through its gaps."""
    planned = series.layout.balance.planned if series.layout.balance else ()
    return {
        name: _at_leads(filled(values) if name in planned else values, series, issues).ravel()
        for name, values in series.ahead.items()
    }


def plan_notes(
    series: Series, issues: Issues, distribution: ForecastDistribution, highest: np.ndarray
) -> list[str]:
    """`highest` is each station's record."""
    balance, horizon, name = series.layout.balance, series.layout.horizon, series.target.name
    if not (balance and balance.planned and isinstance(distribution, Routed)):
        return []

    def at(chosen: np.ndarray) -> str:
        names = [series.record.stations[station] for station in issues.stations[chosen]]
        return f" at {listed(names, 10)}" * (len(series.record.stations) > 1)

    notes = []
    for flow in balance.planned:
        if (gaps := np.isnan(_at_leads(series.ahead[flow], series, issues)).sum(axis=1)).any():
            notes.append(
                f"{flow} has no value at {gaps.max()} of the {horizon} leads{at(gaps > 0)}. There the "
                "forecast assumes that it stays at its last value."
            )
    routing = distribution.routing
    above = (distribution.quantile(1 - NOTABLE).max(axis=1) > highest[issues.stations]) & np.isinf(
        routing.bounds[1][:, 0]
    )
    if above.any():
        notes.append(
            f"With this plan, {name} may rise above its highest value on record{at(above)}. If the lake "
            "would spill first, train with that limit: data.bounds=[null,FULL]."
        )
    lowest = np.maximum(balance.levels(routing.floor, issues.stations), routing.bounds[0])
    if (empty := (distribution.quantile(NOTABLE) <= lowest).any(axis=1)).any():
        notes.append(f"{name} may reach its lower limit{at(empty)}, and then this plan cannot be kept.")
    return notes
