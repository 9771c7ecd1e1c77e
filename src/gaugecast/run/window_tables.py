"""The named windows of all the targets, as the console and the report show them."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gaugecast.forecast.outlook import Outlook
from gaugecast.io.output import number_format
from gaugecast.io.step import Step
from gaugecast.run.output import stacked
from gaugecast.targets.plain import JointTable

if TYPE_CHECKING:
    from gaugecast.evaluation.window_scores import WindowScores


def window_outlook(outlooks: Mapping[str, Outlook], step: Step) -> list[JointTable]:
    """Its one table, or none for a run without windows."""
    tables = {name: each.windows for name, each in outlooks.items() if each.windows is not None}
    if not tables:
        return []
    values = stacked(tables)
    names = [name for name in ("target", "station") if name in values and values[name].nunique() > 1]
    text = pd.DataFrame(
        {name: row[name] for name in names} | _outlook_cells(row, step) for row in values.to_dict("records")
    )
    note = "Usual is the mean of up to 30 earlier years. The forecast includes what has been observed so far."
    main = text[text["forecast"] != "-"].drop_duplicates([*names, "window"]).to_dict("records")
    sentences = tuple(map(_sentence, main)) if not names else ()
    return [JointTable("windows.csv", values, "Named windows", text, len(names) + 3, note, sentences)]


def _sentence(cells: dict) -> str:
    share = f", which is {cells['of usual']} of the usual" * (cells["of usual"] != "-")
    return (
        f"For {cells['window']}, {cells['period']}, the expected {cells['statistic']} is "
        f"{cells['forecast']}{share}. The 90% band is {cells['90% band']}."
    )


def _outlook_cells(row: dict, step: Step) -> dict[str, str]:
    size = row["q95"] - row["q05"] if row["q95"] > row["q05"] else abs(row["usual"])
    style = number_format(size).replace(".", ",.")
    shown = {key: format(row[key], style).replace("nan", "-") for key in ("forecast", "so_far", "usual")}
    # A share of a level would depend on its datum.
    has_share = row["statistic"] != "mean" and row["usual"] > 0 and row["forecast"] >= 0
    return {
        "window": row["window"],
        "period": f"{step.label(row['start'])} to {step.label(row['end'])}",
        "statistic": row["statistic"] + f" ({row['unit']})" * bool(row["unit"]),
        "forecast": shown["forecast"],
        "90% band": "-" if np.isnan(row["q05"]) else f"{row['q05']:{style}} to {row['q95']:{style}}",
        "so far": shown["so_far"] if row["observed_steps"] else "-",
        "usual": shown["usual"],
        "of usual": f"{row['forecast'] / row['usual']:.0%}" if has_share else "-",
    }


def window_skill(scores: Mapping[str, "WindowScores | None"], model: str) -> list[JointTable]:
    """Its one table, or none if no window was scored."""
    scored = {name: each for name, each in scores.items() if each}
    if not scored:
        return []
    text = pd.DataFrame(
        ({"target": name} if len(scores) > 1 else {}) | cells
        for name, each in scored.items()
        for cells in _skill_cells(each, model)
    )
    note = (
        "Forecasts of one season share its outcome, so the separate periods show how much evidence there is. "
        "A simple forecast is also given the observed part of a window."
    )
    values = pd.concat([each.metrics for each in scored.values()])
    title = "Named windows in the test period"
    return [
        JointTable("window_metrics.csv", values, title, text, 2 + (len(scores) > 1), note, is_evidence=True)
    ]


def _skill_cells(scores: "WindowScores", model: str) -> Iterator[dict[str, str]]:
    for name, rows in scores.hindcast.groupby("window", sort=False):
        own = scores.metrics.query("window == @name and station == 'all' and lead == 'all'")
        found = own.pivot(index="model", columns="metric", values="value")
        simple = found["rmse"][[each for each in found.index if f"skill_vs_{each}" in found]]
        style = number_format(found.loc[model, "rmse"]).replace(".", ",.")
        yield {
            "window": str(name),
            "best simple forecast": simple.idxmin(),
            "its RMSE": format(simple.min(), style),
            f"RMSE of {model}": format(found.loc[model, "rmse"], style),
            "90% band held": f"{found.loc[model, 'coverage_90']:.0%}",
            "separate periods": f"{_separate(rows):,}",
        }


def _separate(rows: pd.DataFrame) -> int:
    """How many of the scored periods fit side by side without overlap."""
    count, reached = 0, pd.Timestamp.min
    for start, end in rows[["start", "end"]].drop_duplicates().sort_values("end").itertuples(index=False):
        if start > reached:
            count, reached = count + 1, end
    return count
