"""Plans for the columns that are known ahead: how they are read, and put in place of the coming values."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from pathlib import Path

import numpy as np
import pandas as pd

from gaugecast.data.dataset import Dataset
from gaugecast.data.source import Data, as_sources
from gaugecast.errors import InputError, find_name, name_key
from gaugecast.forecast.saved import SavedModel
from gaugecast.io.cells import listed
from gaugecast.io.record import SINGLE_STATION, Record
from gaugecast.io.regular import to_record
from gaugecast.io.resample import resample
from gaugecast.io.tables import Reading, read_table

# A number is a constant release.
PlanSource = Data | float
PlanSources = PlanSource | Sequence[PlanSource] | Mapping[str, PlanSource]


@dataclass(frozen=True)
class Plan:
    """By column, its coming values: a constant, or a record of that column alone."""

    name: str
    columns: Mapping[str, float | Record]

    def applied(self, model: SavedModel, dataset: Dataset, issue_time: str | None) -> Dataset:
        """Past values stay as they were, and so do the columns and stations that the plan does not name."""
        horizon, step = model.forecaster.layout.horizon, dataset.record.step
        record = dataset.joined(len(dataset.record.times) + horizon)
        seen = ~np.isnan(record.columns[model.forecaster.target.column])
        if issue_time:
            seen &= record.times <= step.parse(issue_time, "issue_time")
        leads = np.arange(seen.shape[1]) - np.where(seen, np.arange(seen.shape[1]), 0).max(axis=1)[:, None]
        predictors = dict(dataset.predictors)
        for name, given in self.columns.items():
            values = np.full(leads.shape, given if isinstance(given, float) else np.nan)
            is_named = np.ones((len(values), 1), bool)
            if isinstance(given, Record):
                values = (
                    Dataset(dataset.record, {name: given}, {}, (name,))
                    .joined(len(record.times))
                    .columns[name]
                )
                is_named = np.isin(record.stations, given.stations)[:, None]
            if np.isnan(values[(leads > 0) & (leads <= horizon)]).all():
                first = step.label(record.times[(leads > 0).all(axis=0).argmax()])
                raise InputError(
                    f"The plan {self.name} has no value of {name} in the {step.count(horizon)} from {first}. "
                    "Give a plan for those dates, or a newer record as data.path."
                )
            columns = {name: np.where((leads > 0) & is_named, values, record.columns[name])}
            predictors[name] = replace(record, columns=columns, variables={name: record.variables[name]})
        return replace(dataset, predictors=predictors)


def releases_of(model: SavedModel) -> tuple[str, ...]:
    """The planned outflows of its water balance or, without one, all its columns that are known ahead."""
    layout = model.forecaster.layout
    if not (layout.balance and layout.balance.planned):
        return layout.known
    gains = layout.balance.gains.sum(axis=(0, 2))
    signs = [np.nanmean(model.ranges[name]) for name in layout.balance.planned]
    return tuple(name for name, gain in zip(layout.balance.planned, gains * signs, strict=True) if gain < 0)


def read_plans(model: SavedModel, sources: PlanSources) -> list[Plan]:
    if not model.forecaster.layout.known:
        raise InputError("This run reads no plan. Train it with the release as data.known=[COLUMN].")
    if isinstance(sources, Mapping):
        named = [(str(name), source) for name, source in sources.items()]
    else:
        named = [("", each) for each in (sources if isinstance(sources, list | tuple) else [sources])]
    data, has_stations = model.data, len(model.dataset.record.stations) > 1
    clock = {key: getattr(data, key) for key in ("calendar", "dayfirst", "stamp", "timezone")}
    reading = Reading(station=data.station if has_stations else None, **clock)
    plans = [plan for name, source in named for plan in _read(model, name, source, reading)]
    if not (names := [plan.name for plan in plans]):
        raise InputError("Name the plans to compare, such as plans=[low.csv,high.csv] or plans=[20,40].")
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two plans are called {twice[0]}. Name them: plans={{low:FILE,high:FILE}}.")
    return plans


def _read(model: SavedModel, name: str, source: PlanSource, reading: Reading) -> Iterator[Plan]:
    """A file with the run's known columns is one plan. In any other, each column is a plan of the release."""
    if (constant := _number(source)) is not None:
        name = name or f"{constant:.12g}"
        _stations(model, name, (SINGLE_STATION,))
        yield Plan(name, {_release(model, name): constant})
        return
    (data,) = as_sources([source])
    table = read_table(data, reading)
    record, known = (
        to_record(table, reading),
        {name_key(each): each for each in model.forecaster.layout.known},
    )
    title = name or (Path(data).stem if isinstance(data, str) else getattr(data, "name", None) or "plan")
    record = replace(record, stations=_stations(model, title, record.stations))
    if own := {known[name_key(each)]: each for each in record.columns if name_key(each) in known}:
        yield Plan(title, {flow: _column(model, record, each, flow) for flow, each in own.items()})
        return
    flow = _release(model, title)
    if not record.columns or set(map(name_key, record.columns)) & set(map(name_key, model.ranges)):
        raise InputError(f"The plan {title} needs the column {flow}, or a column of numbers for each plan.")
    for each in record.columns:
        label = title if len(record.columns) == 1 else f"{name} {each}".strip()
        yield Plan(label, {flow: _column(model, record, each, flow)})


def _number(source: PlanSource) -> float | None:
    if not isinstance(source, Real | str):
        return None
    number = float(pd.to_numeric(source, errors="coerce"))
    if isinstance(source, Real) and not np.isfinite(number):
        raise InputError(f"A constant release must be a finite number, not {source}.")
    return number if np.isfinite(number) else None


def _release(model: SavedModel, plan: str) -> str:
    if len(releases := releases_of(model)) != 1:
        columns = listed(model.forecaster.layout.known)
        raise InputError(f"The plan {plan} does not say which flow it is for. Give it the columns {columns}.")
    return releases[0]


def _stations(model: SavedModel, plan: str, names: tuple[str, ...]) -> tuple[str, ...]:
    saved = model.dataset.record.stations
    if names != (SINGLE_STATION,):
        return tuple(find_name(name, saved, "station of this run") for name in names)
    if len(saved) > 1:
        raise InputError(f"The run has several stations, so the plan {plan} needs a column that names them.")
    return saved


def _column(model: SavedModel, record: Record, column: str, flow: str) -> Record:
    """At a step no shorter than the model's. A value of a longer step holds all through it."""
    saved = model.dataset.record
    variable = next(
        each for each in (saved, *model.dataset.predictors.values()) if flow in each.columns
    ).variables[flow]
    record = replace(record, columns={flow: record.columns[column]}, variables={flow: variable})
    if record.step.days > saved.step.days and variable.kind == "amount":
        raise InputError(f"{flow} is an amount for each {saved.step.name}, so its plan needs a row for each.")
    return resample(record, saved.step) if record.step.days < saved.step.days else record
