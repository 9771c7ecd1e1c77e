"""The verdict in one line, and the forecast in tables."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from gaugecast.evaluation.verdict import TIE
from gaugecast.forecast.columns import Side, class_column, group_chances
from gaugecast.report.table import MOST_ROWS, Cell, Columns, PageTable, amounts, chances, skills, texts
from gaugecast.report.view import ResultView, spoken


class Headline(NamedTuple):
    mark: str  # loss, doubt or gain
    text: str


def headline(view: ResultView) -> Headline:
    verdict, names, title = view.result.verdict, view.baselines, view.result.target.baseline_title
    if better := [title(name) for name in names if view.score(f"skill_vs_{name}") <= -TIE]:
        return Headline("loss", f"Worse than {' and '.join(better)}")
    if not (verdict.significant and verdict.skill >= TIE):
        return Headline("doubt", f"Not clearly better than {title(verdict.reference)}")
    if any((view.by_lead(f"skill_vs_{name}") < 0).any() for name in names):
        return Headline("doubt", "Better than the simple forecasts, but not at every lead")
    return Headline("gain", "Better than the simple forecasts")


def forecast_table(view: ResultView) -> PageTable:
    target, whole = view.result.target, view.result.forecast
    # Every station's first leads, before any station's last.
    rows = whole.nsmallest(MOST_ROWS, "lead").sort_index()
    columns: Columns = _places(rows, view)
    if classes := target.classes:
        columns["Class"] = [
            Cell(spoken(classes.names[place]), "whole") for place in classes.classify(rows["forecast"])
        ]
    labels, width = len(columns), _band_width(whole)
    columns["Lead"] = texts(rows["lead"], "d")
    columns["Forecast"] = [Cell(text, "best") for text in amounts(rows["forecast"], width)]
    columns["90% band"] = _bands(rows, width)
    for level in target.thresholds:
        columns[f"Above {level:.12g}"] = chances(rows[Side("above", level).column])
    if classes:
        shares = rows[[class_column(name) for name in classes.names]].to_numpy()
        columns |= {name.capitalize(): chances(each) for name, each in group_chances(target, rows).items()}
        columns |= {
            spoken(name).capitalize(): chances(each)
            for name, each in zip(classes.names, shares.T, strict=True)
        }
    return PageTable.of(columns, labels, len(whole))


def summary_table(views: Sequence[ResultView]) -> PageTable:
    results = [view.result for view in views]
    columns: Columns = {
        "Target": [result.target.name for result in results],
        "Verdict": [Cell(text, mark) for mark, text in map(headline, views)],
        "Judged against": [view.label(view.result.verdict.reference) for view in views],
        "Skill": skills([result.verdict.skill for result in results]),
        "RMSE": [amounts([rmse], rmse)[0] for rmse in (view.score("rmse") for view in views)],
        "90% band held": texts((view.score("coverage_90") for view in views), ".0%"),
    }
    return PageTable.of(columns, 3)


def _places(rows: pd.DataFrame, view: ResultView) -> Columns:
    record = view.result.record
    times = {"Valid": [Cell(record.step.label(time), "whole") for time in rows["valid_time"]]}
    return {"Station": list(rows["station"]), **times} if len(record.stations) > 1 else {**times}


def _band_width(rows: pd.DataFrame) -> float:
    return (rows["q95"] - rows["q05"]).mean()


def _bands(rows: pd.DataFrame, width: float) -> list[str]:
    return list(map("{} to {}".format, amounts(rows["q05"], width), amounts(rows["q95"], width)))
