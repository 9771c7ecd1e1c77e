"""The steps for one target, in order: tune, blend, hindcast, fit to the whole record, forecast, evaluate."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from gaugecast.data.balance.volume import in_volume, task_in_volume
from gaugecast.data.screening import FAULT_COLUMNS
from gaugecast.data.task import RunData, Task
from gaugecast.evaluation.diagnostics import errors_by_period, how_often_kept, permutation_importance
from gaugecast.evaluation.events import find_events
from gaugecast.evaluation.hindcast import Hindcast, hindcast
from gaugecast.evaluation.results import TargetResult
from gaugecast.evaluation.scores import score
from gaugecast.evaluation.verdict import find_defeat, find_verdict
from gaugecast.evaluation.window_scores import score_windows
from gaugecast.forecast.blend import Blend, cross_validate_blend
from gaugecast.forecast.issue import issue_without_suspects
from gaugecast.forecast.named_windows import parse_windows
from gaugecast.forecast.saved import SavedModel, to_save
from gaugecast.models.simple import REGRESSION, SimpleForecast, simple_forecasts
from gaugecast.settings import ModelSettings, RunSettings
from gaugecast.tuning.ensemble import SeedEnsemble
from gaugecast.tuning.executor import Executor
from gaugecast.tuning.tuner import TRIAL_COLUMNS, BestTrial, Tuner

# What an earlier run chose, by model and then by family.
Earlier = Mapping[str, Mapping[str, BestTrial]]


def run_target(
    tasks: Sequence[Task], files: RunData, settings: RunSettings, executor: Executor, earlier: Earlier
) -> tuple[TargetResult, SavedModel]:
    """`tasks` are a backtest's origins, or just one. Whatever describes the model is of the last."""
    name, hindcasts, trials = settings.model.name, [], []
    for origin, task in enumerate(tasks, 1):
        blends, choices, searches = {}, {}, {}
        for model in settings.models:
            tuned = _tune(task_in_volume(task), model, settings, executor, earlier.get(model.name, {}))
            blends[model.name], choices[model.name], searches[model.name] = tuned
        executor.notify("on_stage_start", f"{task.target.name}: forecasting the test period")
        with executor.timing("refit"):
            tested = {key: blend.fit(task, task.periods.test_start) for key, blend in blends.items()}
        with executor.timing("hindcast"):
            hindcasts.append(
                hindcast(task, tested[name], {key: tested[key] for key in tested if key != name})
            )
        rows = pd.concat(searches.values())
        trials.append(rows.assign(origin=origin) if len(tasks) > 1 else rows)

    executor.notify("on_stage_start", f"{task.target.name}: refitting on the whole record")
    with executor.timing("refit"):
        final = replace(blends[name].fit(task, task.periods.stop), adaptation=hindcasts[-1].adaptation)
        saved = to_save(name, final, task, files)

    with executor.timing("verification"):
        series, first = task.series(task.periods.stop), tasks[0].periods
        whole, (member, *others) = Hindcast.joined(hindcasts), saved.forecaster.members
        events = find_events(whole, task.target, series.values[:, : first.test_start])
        metrics = score(whole, task.target, name, events)
        saved = replace(saved, windows=settings.windows, defeat=find_defeat(metrics, name, saved.baselines))
        saved, issued = issue_without_suspects(saved)
        windows = parse_windows(settings.windows, task.dataset.record, task.layout.horizon)
        bounds = {
            "training": (int(first.observed[0]), first.val_start),
            "validation": (first.val_start, first.test_start),
            "test": (first.test_start, task.periods.stop),
        }
        times = series.record.times
        return TargetResult(
            target=task.target,
            model=name,
            record=series.record,
            variables=task.layout.variables,
            periods={period: (times[start], times[stop - 1]) for period, (start, stop) in bounds.items()},
            outlook=issued.outlook,
            hindcast=whole,
            metrics=metrics,
            verdict=find_verdict(metrics, name, task.target),
            events=events,
            trials=pd.concat(trials, ignore_index=True).assign(trial=lambda rows: rows.index),
            choices=choices,
            weights=blends[name].shares,
            formula=[] if others else member.formula(task.target),
            importance=permutation_importance(tested[name], in_volume(series), task.periods.test_start),
            kept=how_often_kept(searches[name], task.layout.variables),
            period_errors=errors_by_period(task, tested),
            faults=task.faults[FAULT_COLUMNS],
            notes=list(task.notes),
            warnings=issued.notes,
            window_scores=score_windows(whole, windows, task.target, name) if windows else None,
        ), saved


def _tune(
    task: Task,
    model: ModelSettings,
    settings: RunSettings,
    executor: Executor,
    earlier: Mapping[str, BestTrial],
) -> tuple[Blend, dict[str, dict[str, Any]], pd.DataFrame]:
    """The blend of a model's families, what was chosen for each, and the trials.

    A family that has an `earlier` choice is not searched again.
    """
    ensembles, trials = [], []
    for family in model.families:
        tuner = Tuner(task, family, settings.search_of(model, family), executor)
        if not (best := earlier.get(family.name)):
            best, rows = tuner.tune(settings.framing.over(family.framing))
            trials.append(rows)
        ensembles.append(SeedEnsemble(tuner, best))
    executor.notify("on_stage_start", f"{task.target.name}/{model.name}: fitting the chosen settings")
    with executor.timing("calibration"):
        simple = [*simple_forecasts(task), SimpleForecast(REGRESSION)] if model.blend else []
        blend = cross_validate_blend(task, ensembles, task.folds(settings.search.folds), simple)
    choices = {
        each.name: {
            "weight": blend.shares.get(each.name, 0.0),
            "trust": each.shrinkage,
            **each.best.model_dump(mode="json"),
        }
        for each in ensembles
    }
    return (
        blend,
        choices,
        pd.concat(trials, ignore_index=True) if trials else pd.DataFrame(columns=TRIAL_COLUMNS),
    )
