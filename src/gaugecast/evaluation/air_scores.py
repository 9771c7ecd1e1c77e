"""Hindcasts of the overall air-quality index, as they would have been issued at several hours of the day."""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
import pandas as pd

from gaugecast.data.series import Issues
from gaugecast.data.windows import sample
from gaugecast.evaluation.hindcast import Hindcast, Origin
from gaugecast.evaluation.probabilistic import brier, coverage
from gaugecast.forecast.air_index import NO_PRIMARY, index_columns, primary_column
from gaugecast.forecast.columns import class_column
from gaugecast.forecast.distribution import PATHS, HeldPaths, runs_of_issues
from gaugecast.forecast.same_day import HOURS_SEEN, first_day
from gaugecast.indices import aqi
from gaugecast.indices.daily import HOURS
from gaugecast.targets.air import AirTarget

SCORED_HOURS = range(0, HOURS, 3)
# Beyond this many, the issue times are sampled, except those at midnight.
MOST_ISSUES = 2000


class IndexHindcast(NamedTuple):
    table: pd.DataFrame  # air_quality_hindcast.csv: the days on which every pollutant was observed
    scores: pd.DataFrame  # air_quality_scores.csv


def hindcast_index(
    target: AirTarget, hindcasts: Mapping[str, Hindcast], seen_now: int
) -> IndexHindcast | None:
    """`seen_now` are the hours of today that the latest forecast has used. Those are scored too."""
    origins = {name: each.origins for name, each in hindcasts.items()}
    keys = reduce(np.intersect1d, (np.concatenate(list(map(_keys, each))) for each in origins.values()))
    has_hours = any(each[0].forecaster.same_day for each in origins.values())
    parts: list[pd.DataFrame] = []
    for seen in sorted({*SCORED_HOURS, seen_now}) if has_hours else [0]:
        chosen = keys[sample(len(keys), MOST_ISSUES)] if seen else keys
        parts += _rows(target, origins, chosen, seen)
    if not parts or (table := pd.concat(parts, ignore_index=True)).empty:
        return None
    return IndexHindcast(table, _scores(table, _usual_grades(target, origins)))


def _keys(origin: Origin) -> np.ndarray:
    """A number for each issue, which rises with them and is the same for every pollutant."""
    return origin.issues.steps * len(origin.series.record.stations) + origin.issues.stations


def _rows(
    target: AirTarget, origins: Mapping[str, Sequence[Origin]], keys: np.ndarray, seen: int
) -> Iterator[pd.DataFrame]:
    series = next(iter(origins.values()))[-1].series
    for run in runs_of_issues(len(keys), series.layout.horizon):
        found = {name: _paths(each, keys[run], seen) for name, each in origins.items()}
        complete = ~np.isnan(sum(observed for _, observed in found.values()))
        if not complete.any():
            continue
        steps, stations = np.divmod(keys[run], len(series.record.stations))
        rows = series.table(Issues(stations, steps), {}, complete.ravel()).assign(hours_seen=seen)
        forecast = index_columns(target, {name: paths[complete] for name, (paths, _) in found.items()})
        actual = index_columns(target, {name: each[complete, None] for name, (_, each) in found.items()})
        actual = actual[["index", "grade", "primary_pollutant"]].add_prefix("observed_")
        yield pd.concat([rows, forecast, actual], axis=1)


def _paths(origins: Sequence[Origin], keys: np.ndarray, seen: int) -> tuple[np.ndarray, np.ndarray]:
    """One pollutant's paths [issue, lead, path] after `seen` hours of lead 1, and what was observed."""
    shape = len(keys), origins[0].observed.shape[1]
    paths, observed = np.empty((*shape, PATHS)), np.empty(shape)
    for origin in origins:
        _, places, own = np.intersect1d(keys, _keys(origin), return_indices=True)
        if not len(own):
            continue
        issues, model = origin.issues.take(own), origin.forecaster
        found = HeldPaths(origin.distribution.points[own], origin.distribution.paths(own))
        if seen and model.same_day and origin.hours:
            hours = np.where(np.arange(HOURS) < seen, first_day(origin.hours, issues), np.nan)
            found = model.same_day.update(origin.series, issues, found, hours, model.digits)
        paths[places], observed[places] = model.rounded(found.paths().swapaxes(1, 2)), origin.observed[own]
    return paths, observed


def _usual_grades(target: AirTarget, origins: Mapping[str, Sequence[Origin]]) -> pd.DataFrame:
    """[station, grade]: the share of the days before the test period."""
    firsts = {name: each[0] for name, each in origins.items()}
    stop = min(origin.issues.steps[0] for origin in firsts.values()) + 1
    past = {name: origin.series.values[:, :stop] for name, origin in firsts.items()}
    grades = np.where(np.isnan(sum(past.values())), -1, target.air_quality(past).grade)
    names = aqi.find_scheme(target.scheme).grades.names
    counts = {name: (grades == place).sum(axis=1) for place, name in enumerate(names)}
    table = pd.DataFrame(counts, next(iter(firsts.values())).series.record.stations)
    return table.div(table.sum(axis=1), axis=0)


def _scores(table: pd.DataFrame, usual: pd.DataFrame) -> pd.DataFrame:
    happened = table["observed_grade"].to_numpy()[:, None] == usual.columns.to_numpy()
    forecasts = {"": table[list(map(class_column, usual))], "_climatology": usual.loc[table["station"]]}
    primary = table["observed_primary_pollutant"].replace("", NO_PRIMARY).str.get_dummies("+")
    primary = primary.div(primary.sum(axis=1), axis=0).rename(columns=primary_column)
    pairs = zip(table["primary_pollutant"], table["observed_primary_pollutant"], strict=True)
    cases = {
        "mae": (table["index"] - table["observed_index"]).abs(),
        "coverage_90": coverage(table["q05"], table["q95"], table["observed_index"]),
        "right_grade": table["grade"] == table["observed_grade"],
        "right_primary": [forecast in observed.split("+") for forecast, observed in pairs],
        "brier_primary": (table.filter(like=primary_column("")).sub(primary, fill_value=0) ** 2).sum(axis=1),
    }
    for suffix, each in forecasts.items():
        chances = each.to_numpy()
        cases[f"rps{suffix}"] = brier(chances.cumsum(axis=1), happened.cumsum(axis=1)).sum(axis=1)
        cases |= {
            f"brier_{name}{suffix}": each
            for name, each in zip(usual, brier(chances, happened).T, strict=True)
        }
    groups = pd.DataFrame(cases).groupby([table[HOURS_SEEN], table["lead"]])
    return pd.concat([groups.size().rename("pairs"), groups.mean()], axis=1).reset_index()
