"""The scores in plain words, bad news first."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pandas as pd

from gaugecast.evaluation.scores import ALL
from gaugecast.forecast.saved import Defeat
from gaugecast.targets.plain import Target

SIGNIFICANT, TIE = 0.05, 0.0005
SKILL = "skill_vs_"
MOST_SPANS = 3
# A 90% band is too narrow if what it held rounds to less than 85%.
NARROW = 0.845


@dataclass(frozen=True)
class Verdict:
    """`reference` is the simple forecast with the lowest RMSE over all leads and stations."""

    reference: str
    skill: float  # the share by which the RMSE is below the reference's
    mark: str  # loss, doubt or gain
    headline: str
    sentences: tuple[str, ...]


def overall(metrics: pd.DataFrame, metric: str) -> pd.DataFrame:
    """One metric over all stations: a row for each model, and a column for "all" and each lead."""
    rows = metrics[(metrics["station"] == ALL) & (metrics["metric"] == metric)]
    table = rows.pivot_table(index="model", columns="lead", values="value", sort=False, dropna=False)
    return table.reindex(index=rows["model"].unique(), columns=rows["lead"].unique())


def find_defeat(metrics: pd.DataFrame, model: str, baselines: Collection[str]) -> Defeat | None:
    """By the best of the simple forecasts, if the model lost to it."""
    rmse = overall(metrics, "rmse")[ALL]
    best = rmse[rmse.index.isin(list(baselines))].idxmin()
    return (
        Defeat(str(best), float(rmse[model]), float(rmse[best]))
        if rmse[model] > (1 + TIE) * rmse[best]
        else None
    )


def against_best(metrics: pd.DataFrame, model: str, by: str) -> pd.DataFrame:
    """For each `station` or each `lead`: its own best simple forecast as `reference`, and the `skill`."""
    pooled = "lead" if by == "station" else "station"
    rows = metrics[(metrics[pooled] == ALL) & (metrics[by] != ALL) & (metrics["model"] == model)]
    rows = rows[rows["metric"].str.startswith(SKILL)].dropna(subset="value")
    rows = rows.loc[rows.groupby(by, sort=False)["value"].idxmin()].set_index(by)
    return pd.DataFrame({"skill": rows["value"], "reference": rows["metric"].str.removeprefix(SKILL)})


def find_verdict(metrics: pd.DataFrame, model: str, target: Target) -> Verdict:
    rows = metrics[(metrics["station"] == ALL) & (metrics["lead"] == ALL) & (metrics["model"] == model)]
    scores = rows.set_index("metric")["value"]
    skills = scores.filter(regex=f"^{SKILL}").rename(lambda name: name.removeprefix(SKILL))
    reference = str(skills.idxmin())
    skill, title = float(skills[reference]), target.baseline_title(reference)
    significant = bool(scores.get(f"dm_p_vs_{reference}", np.nan) < SIGNIFICANT)
    beats = significant and skill >= TIE
    leads, stations = (against_best(metrics, model, by) for by in ("lead", "station"))
    sentences = [_on_the_best(model, title, skill, significant)]
    sentences += _on_the_others(model, skills.drop(reference).rename(target.baseline_title), beats)
    if len(stations) > 1:
        sentences.append(_on_stations(stations, target))
    if len(leads) > 1:
        sentences.append(_on_leads(leads, target))
    sentences.append(_on_the_band(float(scores["coverage_90"])))
    mark, headline = _headline(title, skill, beats, leads["skill"], stations["skill"])
    return Verdict(reference, skill, mark, headline, tuple(sentences))


def _headline(
    title: str, skill: float, beats: bool, leads: pd.Series, stations: pd.Series
) -> tuple[str, str]:
    """The largest stations rule the pooled RMSE, so a count of stations must bear it out."""
    wins_most = (stations >= TIE).mean() > 0.5
    if skill <= -TIE and wins_most:
        return "doubt", f"Worse than {title} overall, but better at most stations"
    if skill <= -TIE:
        return "loss", f"Worse than {title}"
    if not beats:
        return "doubt", f"Not clearly better than {title}"
    if not wins_most:
        return "doubt", "Better than the simple forecasts overall, but not at most stations"
    if lost := [name for name, each in {"station": stations, "lead": leads}.items() if each.min() <= -TIE]:
        return "doubt", f"Better than the simple forecasts, but not at every {' or '.join(lost)}"
    return "gain", "Better than the simple forecasts"


def _on_the_best(model: str, title: str, skill: float, significant: bool) -> str:
    best = f"{title}, the best simple forecast"
    if np.isinf(skill):
        return f"{model} loses to {title}, which made no error at all in the test period."
    if abs(skill) < TIE:
        return f"{model} matches {best}: their test RMSEs are within {TIE:.2%}."
    if skill < 0:
        return f"{model} loses to {best}: its test RMSE is {-skill:.1%} higher."
    if significant:
        return f"{model} beats {best}: its test RMSE is {skill:.1%} lower, which is significant."
    return f"The test RMSE of {model} is {skill:.1%} below that of {best}, but this may be chance."


def _on_the_others(model: str, skills: pd.Series, beats: bool) -> list[str]:
    """Only a clear win over the best is called a win over these."""
    if beats:
        return [f"{model} beats {_joined(list(skills.index))} too."]
    lost = list(skills.index[skills <= -TIE])
    return [f"It also loses to {_joined(lost)}."] if lost else []


def _on_the_band(held: float) -> str:
    return f"The 90% band held {held:.0%} of the observations{', so it is too narrow' * (held < NARROW)}."


def _on_stations(stations: pd.DataFrame, target: Target) -> str:
    wins, count = int((stations["skill"] >= TIE).sum()), len(stations)
    where = "all" if wins == count else f"{wins:,} of the" if wins else "none of the"
    return (
        f"It has a lower RMSE than every simple forecast at {where} {count:,} stations. "
        f"It does worst at station {_worst(stations, target)}."
    )


def _on_leads(leads: pd.DataFrame, target: Target) -> str:
    lost = list(leads.index[leads["skill"] <= -TIE])
    if not lost:
        return f"No simple forecast is better at any of the {len(leads)} leads."
    runs = [[lead for _, lead in run] for _, run in groupby(enumerate(lost), lambda pair: pair[1] - pair[0])]
    if len(lost) == 1:
        return f"It is worse than a simple forecast at lead {_worst(leads, target)}."
    if len(lost) == len(leads):
        where = "every lead"
    elif len(runs) > MOST_SPANS:
        where = f"{len(lost)} of the {len(leads)} leads"
    else:
        where = "leads " + _joined([f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs])
    return f"It is worse than a simple forecast at {where}. It does worst at lead {_worst(leads, target)}."


def _worst(rows: pd.DataFrame, target: Target) -> str:
    place = rows["skill"].idxmin()
    skill, title = rows["skill"][place], target.baseline_title(rows["reference"][place])
    if np.isinf(skill):
        return f"{place}, where {title} made no error"
    if abs(skill) < TIE:
        return f"{place}, where it matches {title}"
    return f"{place}, where its RMSE is {abs(skill):.1%} {'above' if skill < 0 else 'below'} that of {title}"


def _joined(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
