"""The balances of all the stations of a run: what its forecasts honour, and what the user is told."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gaugecast.data.balance.curve import Curve
from gaugecast.data.balance.equation import STORAGE_NAME, TIMINGS, Equation, curves_of, find_equation
from gaugecast.io.cells import listed
from gaugecast.io.record import Record
from gaugecast.io.vocabulary import RAIN

LEVEL_NAME = re.compile(r"level|elev|stage|pool|forebay|pegel|nivel|niveau|cota|水位|تراز", re.IGNORECASE)
RELEASE_NAME = re.compile(r"release|outflow|spill|turbin|abgabe|出库|放流|خروجی", re.IGNORECASE)
WEATHER_NAME = re.compile(rf"{RAIN.pattern}|temp|wind|pressure|tide", re.IGNORECASE)
# A smaller share of the inflow, such as the rain on the lake, says more as a sign of the inflow to come.
LEAST_INFLOW = 0.2


@dataclass(frozen=True)
class Balance:
    """Volumes are those of each station's curve."""

    curves: tuple[Curve, ...]
    planned: tuple[str, ...]  # the flows that are known ahead, and that models do not see ahead
    gains: np.ndarray  # [station, planned flow, the row before, at and after a step]: volume for one unit
    storage: str | None  # another target, which is forecast in place of this level so that they agree
    follows_storage: np.ndarray  # bool [station]: where it is

    def volumes(self, levels: np.ndarray, stations: np.ndarray) -> np.ndarray:
        """`stations` are those of the first axis."""
        return self._through(levels, stations, "volume")

    def levels(self, volumes: np.ndarray, stations: np.ndarray) -> np.ndarray:
        return self._through(volumes, stations, "level")

    def _through(self, values: np.ndarray, stations: np.ndarray, to: str) -> np.ndarray:
        result = np.empty(values.shape)
        for station in np.unique(stations):
            result[stations == station] = getattr(self.curves[station], to)(values[stations == station])
        return result


def find_balance(
    training: Record, target: str, known: Sequence[str], other_targets: Collection[str], is_lake: bool
) -> tuple[Balance | None, list[str]]:
    """None if there is neither a planned release nor a storage among the `other_targets` to honour.

    `is_lake` says that the user has called it one.
    """
    is_lake = is_lake or bool(STORAGE_NAME.search(target) or LEVEL_NAME.search(target))
    if not (is_lake or known):
        return None, []
    values, equations, curves = training.columns[target], {}, {}
    stations = [station for station, own in enumerate(values) if not np.isnan(own).all()]
    for station in stations:
        columns = {name: each[station] for name, each in training.columns.items()}
        curves[station] = curves_of(columns, target)
        if equation := find_equation(columns, target, curves[station], known, training.step):
            equations[station] = equation
    plans = {station: _planned(equation, known) for station, equation in equations.items()}
    # At a few stations of many, a balance may be a coincidence.
    planned = tuple(
        name for name in known if 2 * sum(name in each for each in plans.values()) >= len(stations)
    )
    storage = _storage(target, other_targets, equations, curves)

    chosen, follows = list[Curve](), np.zeros(len(values), bool)
    gains = np.zeros((len(values), len(planned), 3))
    for station, own in enumerate(values):
        equation, table = equations.get(station), curves.get(station, {}).get(storage or "")
        follows[station] = bool(table and (not equation or equation.storage == storage))
        curve = equation.curve if equation else table
        chosen.append(curve or Curve.straight(own, bool(STORAGE_NAME.search(target))))
        for place, name in enumerate(planned):
            if name in plans.get(station, ()):
                factor, timing, _ = equations[station].flows[name]
                gains[station, place] = factor / chosen[-1].area * np.array(TIMINGS[timing])

    notes = [_describe(training, target, equations, len(stations))] if equations else []
    if storage:
        notes.append(f"{target} is read from the forecast of {storage}, through their level-storage curve.")
    for name in known:
        if name in planned:
            without = [training.stations[each] for each in stations if name not in plans.get(each, ())]
            notes += _describe_plan(name, target, without)
        elif RELEASE_NAME.search(name) or ((is_lake or equations) and not WEATHER_NAME.search(name)):
            notes.append(
                f"{name} could not be tied to a water balance of {target}, so it is an input like any other: "
                "a change in it may not move the forecast by its own volume. A balance needs the inflow and "
                "the outflow beside the level or storage, with an outflow in data.known."
            )
    return (Balance(tuple(chosen), planned, gains, storage, follows) if planned or storage else None), notes


def _planned(equation: Equation, known: Collection[str]) -> set[str]:
    """Without a planned outflow there is none: the operator would answer a known inflow with a release."""
    volumes = {name: flow.volume for name, flow in equation.flows.items()}
    least = LEAST_INFLOW * sum(volume for volume in volumes.values() if volume > 0)
    planned = {name for name in known if name in volumes and not 0 <= volumes[name] < least}
    return planned if any(volumes[name] < 0 for name in planned) else set()


def _storage(
    target: str,
    others: Collection[str],
    equations: Mapping[int, Equation],
    curves: Mapping[int, Mapping[str, Curve]],
) -> str | None:
    """The other target that is this level's storage. Without flows to show that, the names must."""
    shown = {equation.storage for equation in equations.values()}
    for name in others:
        is_named = STORAGE_NAME.search(name) and not STORAGE_NAME.search(target)
        if name in shown or (is_named and not equations and any(name in each for each in curves.values())):
            return name
    return None


def _describe(training: Record, target: str, equations: Mapping[int, Equation], count: int) -> str:
    station, equation = next(iter(equations.items()))
    terms = " ".join(
        f"{'-' if factor < 0 else '+'} {abs(factor):.4g} * {name}{timing}"
        for name, (factor, timing, _) in sorted(equation.flows.items(), key=lambda item: -item[1].volume)
    ).removeprefix("+ ")
    where = f" at {len(equations)} of {count} stations. At {training.stations[station]}" * (count > 1)
    text = (
        f"Found a water balance{where}: {equation.storage or target} changes by {terms}, which explains "
        f"{min(1 - equation.unexplained, 0.99):.0%} of its changes."
    )
    if equation.storage not in (None, target):
        return f"{text} {target} follows from a level-storage curve."
    if len(equation.curve.levels) > 2:
        return f"{text} That is at a middle level. The flows also give its level-storage curve."
    return text


def _describe_plan(name: str, target: str, without: Sequence[str]) -> list[str]:
    notes = [
        f"The coming values of {name} move {target} by their own volume. The hindcast takes the values that "
        "really came as the plan."
    ]
    if without:
        notes.append(
            f"{name} could not be tied to a water balance at {listed(without, 10)}. Its coming values have "
            "no effect there."
        )
    return notes
