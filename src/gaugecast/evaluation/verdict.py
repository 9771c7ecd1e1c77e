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


@dataclass(frozen=True)
class Verdict:
    """`reference` is the simple forecast to be judged by: the target's own, or else the best one."""

    reference: str
    skill: float  # the share by which the RMSE is below the reference's, over all leads
    significant: bool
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


def find_verdict(metrics: pd.DataFrame, model: str, target: Target) -> Verdict:
    names = [name for name in metrics["model"].unique() if (metrics["metric"] == f"skill_vs_{name}").any()]
    skills, chances = (
        {name: overall(metrics, f"{kind}_vs_{name}").loc[model] for name in names}
        for kind in ("skill", "dm_p")
    )
    hardest = sorted(names, key=lambda name: skills[name][ALL])
    reference = target.reference or hardest[0]
    order = sorted(hardest, key=lambda name: (skills[name][ALL] >= 0, name != reference))
    sentences = tuple(
        _sentence(model, target.baseline_title(name), skills[name], chances[name]) for name in order
    )
    return Verdict(
        reference, float(skills[reference][ALL]), bool(chances[reference][ALL] < SIGNIFICANT), sentences
    )


def _sentence(model: str, rival: str, skill: pd.Series, chance: pd.Series) -> str:
    if np.isinf(skill[ALL]):
        return f"{model} loses to {rival}, which made no error at all in the test period."
    if abs(skill[ALL]) < TIE:
        return f"{model} matches {rival}: their test RMSEs are within {TIE:.2%}."
    verb = "beats" if skill[ALL] > 0 else "loses to"
    size = f"{abs(skill[ALL]):.1%} {'higher' if skill[ALL] < 0 else 'lower'}"
    certainty = "significant" if chance[ALL] < SIGNIFICANT else "not significant"
    sentence = f"{model} {verb} {rival}: its test RMSE is {size} ({certainty})."
    by_lead, sure = skill.drop(ALL), chance.drop(ALL) < SIGNIFICANT
    if len(by_lead) == 1:
        return sentence
    kinds = {
        "significantly worse": (by_lead < 0) & sure,
        "worse": (by_lead < 0) & ~sure,
        "significantly better": (by_lead > 0) & sure,
        "better": (by_lead > 0) & ~sure,
    }
    parts = [
        f"{kind} at {_leads(list(by_lead.index[where]))}" for kind, where in kinds.items() if where.any()
    ]
    return f"{sentence} It is {'; '.join(parts)}." if parts else sentence


def _leads(leads: list[int]) -> str:
    runs = [[lead for _, lead in run] for _, run in groupby(enumerate(leads), lambda pair: pair[1] - pair[0])]
    spans = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return f"lead{'s' * (len(leads) > 1)} {spans}"
