"""The water balance of one station, found in its values: change of storage = inflows - outflows.

The change is regressed on every other column, at the same step and at the steps on either side. Columns that
add nothing are dropped, and each of the others gets one factor and one timing. Nothing is assumed of units.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from gaugecast.data.balance.curve import Curve, curve_from_flows, curve_from_storage
from gaugecast.data.balance.regression import least_deviations
from gaugecast.data.windows import sample
from gaugecast.io.step import Step

STORAGE_NAME = re.compile(
    r"stor(?!m)|vol(?!t)|content|(?<![a-z])(k?af|mcm|[hk]m3)(?![a-z])|inhalt|almacen|库容|庫容|蓄水|貯水量|حجم",
    re.IGNORECASE,
)
RATE_NAME = re.compile(r"cfs|cms|m[3³][ _/]?s|cumec|cusec", re.IGNORECASE)
# The shares of the rows before, at and after a step in the change of storage up to that step.
TIMINGS = {
    "": (0, 1, 0),
    " of the step before": (1, 0, 0),
    " of the step after": (0, 0, 1),
    " averaged with the step before": (0.5, 0.5, 0),
    " averaged with the step after": (0, 0.5, 0.5),
}
# A gauge's noise may hide the change in one step, so changes over more steps are tried next.
SPANS = (1, 6, 24)
MOST_ROWS, LEAST_SPANS = 3000, 24
# The share of the changes that a balance may leave unexplained, and the share that is only rounding.
MOST_UNEXPLAINED, ROUNDING = 0.4, 0.002
# A column or a timing must lower the error by this factor. A curve or an unlikely name must by its square.
CLEARLY = 1.1
# An inflow that follows the storage this closely is a second gauge of the same thing.
ALIKE = 0.9
CUBIC_FOOT, ACRE_FOOT = 0.3048**3, 43560 * 0.3048**3
# A factor this near to a conversion of units is that conversion. The rest is seepage or a gauge's error.
NEAR = 0.1


class Flow(NamedTuple):
    factor: float  # the storage gained for one unit of it
    timing: str
    volume: float  # its mean gain in a step, which is negative for an outflow


@dataclass(frozen=True)
class Equation:
    storage: str | None  # the column whose changes the flows explain; None if there is only a level
    curve: Curve
    flows: dict[str, Flow]
    unexplained: float


def curves_of(columns: Mapping[str, np.ndarray], target: str) -> dict[str, Curve]:
    """The other columns that rise and fall with the target, each as if it were its storage."""
    frame = pd.DataFrame(columns)
    alike = frame.iloc[sample(len(frame), MOST_ROWS)].rank().corr()[target].drop(target) > ALIKE
    found = {name: curve_from_storage(columns[target], columns[name]) for name in alike.index[alike]}
    return {name: curve for name, curve in found.items() if curve}


def find_equation(
    columns: Mapping[str, np.ndarray],
    target: str,
    curves: Mapping[str, Curve],
    known: Collection[str],
    step: Step,
) -> Equation | None:
    """`columns` are one station's, and `curves` are from `curves_of`."""
    own, is_storage = columns[target], bool(STORAGE_NAME.search(target))
    seen, straight = ~np.isnan(own), Curve.straight(own, is_storage)
    flows = {
        name: values
        for name, values in columns.items()
        if name not in (target, *curves) and 2 * np.isfinite(values[seen]).sum() > seen.sum()
    }
    for span in SPANS if len(flows) > 1 else ():
        tried = [(target if is_storage else None, straight, own)]
        tried += [(name, curve, columns[name]) for name, curve in curves.items() if not is_storage]
        if not is_storage and (curve := _Changes(own, flows, span).curve()):
            tried.append((None, curve, curve.volume(own)))
        found = [
            Equation(name, curve, *fit)
            for name, curve, volumes in tried
            if (fit := _Changes(volumes, flows, span).balance(known))
        ]
        if found:
            best = min(found, key=lambda each: _doubt(each, straight))
            if best.storage is None:
                return best if best.curve is straight else replace(best, curve=replace(best.curve, area=1.0))
            return replace(
                best, flows={name: _converted(name, flow, step) for name, flow in best.flows.items()}
            )
    return None


def _doubt(equation: Equation, straight: Curve) -> float:
    """A column that is named as a storage is preferred, and then the target as it stands."""
    doubts = (not STORAGE_NAME.search(equation.storage or "")) + (equation.curve is not straight) / 2
    return (equation.unexplained + ROUNDING) * CLEARLY ** (2 * doubts)


def _converted(name: str, flow: Flow, step: Step) -> Flow:
    """With the factor between two units that its own is near to, if there is one."""
    rates = 86400 * step.days * np.array([1, CUBIC_FOOT, CUBIC_FOOT / ACRE_FOOT, 1 / ACRE_FOOT])
    apart = np.log10(abs(flow.factor) / (rates if RATE_NAME.search(name) else np.r_[1, step.days, rates]))
    ratio = 10 ** min(apart - apart.round(), key=abs)
    return flow._replace(factor=flow.factor / ratio) if abs(ratio - 1) <= NEAR else flow


class _Changes:
    """The changes of a volume over `span` steps, beside each flow's sums [row, before/at/after]."""

    def __init__(self, volumes: np.ndarray, flows: Mapping[str, np.ndarray], span: int) -> None:
        volume, sums = pd.Series(volumes), pd.DataFrame(flows).rolling(span).mean()
        change, middle = volume.diff(span) / span, (volume + volume.shift(span)) / 2
        lagged = np.stack([sums.shift(lag).to_numpy() for lag in (1, 0, -1)], axis=-1)
        rows = np.flatnonzero(np.isfinite(lagged).all(axis=(1, 2)) & change.notna().to_numpy())
        self.is_enough = len(rows) >= max(LEAST_SPANS * span, 8 * len(flows)) and np.ptp(change[rows]) > 0
        rows = rows[sample(len(rows), MOST_ROWS)]
        self.changes, self.volumes = change.to_numpy()[rows], middle.to_numpy()[rows]
        self.flows = {name: lagged[rows, place] for place, name in enumerate(flows)}

    def _fit(self, terms: list[np.ndarray]) -> tuple[np.ndarray, float]:
        """The weights, with a constant last, and the share of the changes that is left."""
        weights, errors = least_deviations(
            np.column_stack([*terms, np.ones_like(self.changes)]), self.changes
        )
        return weights, errors.mean() / np.abs(self.changes - np.median(self.changes)).mean()

    def _left(self, names: Collection[str]) -> float:
        return self._fit([self.flows[name] for name in names])[1] + ROUNDING

    def _timed(self, timings: Mapping[str, str]) -> tuple[np.ndarray, float]:
        return self._fit([self.flows[name] @ TIMINGS[timing] for name, timing in timings.items()])

    def curve(self) -> Curve | None:
        """If the volumes are in truth levels, the curve that the flows show."""
        if not self.is_enough:
            return None
        terms, areas, curve = np.column_stack([*self.flows.values(), np.ones_like(self.changes)]), 1.0, None
        for _ in range(3):
            gains = terms @ least_deviations(terms, self.changes * areas)[0]
            if not (curve := curve_from_flows(self.volumes, self.changes, gains)):
                break
            areas = np.interp(self.volumes, curve.levels, np.gradient(curve.volumes, curve.levels))
        return curve

    def balance(self, known: Collection[str]) -> tuple[dict[str, Flow], float] | None:
        if not self.is_enough or (left := self._left(self.flows)) > MOST_UNEXPLAINED:
            return None
        timings = dict.fromkeys(self.flows, "")
        # Of a total and its parts, what is planned stays, and otherwise the parts.
        for name in sorted(timings, key=lambda name: (name in known, -np.abs(self.flows[name]).mean())):
            if self._left([each for each in timings if each != name]) < CLEARLY * left:
                del timings[name]
        weights = self._fit([self.flows[name] for name in timings])[0][:-1].reshape(-1, 3)
        for name, own in zip(list(timings), weights, strict=True):
            timings[name] = min(
                TIMINGS, key=lambda each: np.abs(own - own.sum() * np.r_[TIMINGS[each]]).sum()
            )
        for name in timings:
            if self._timed(timings | {name: ""})[1] < CLEARLY * self._timed(timings)[1] + ROUNDING:
                timings[name] = ""
        factors, left = self._timed(timings)
        flows = {
            name: Flow(float(factor), timing, float(factor * self.flows[name].mean()))
            for (name, timing), factor in zip(timings.items(), factors, strict=False)
        }
        return (flows, left) if left <= MOST_UNEXPLAINED and self._is_water(flows) else None

    def _is_water(self, flows: Mapping[str, Flow]) -> bool:
        """Whether something comes in and something goes out."""
        volumes = {name: flow.volume for name, flow in flows.items()}
        if not min(volumes.values(), default=0) < 0 < max(volumes.values(), default=0):
            return False
        inflow = self.flows[max(volumes, key=volumes.__getitem__)]
        pairs = (inflow[:, 1], self.volumes), (inflow[:, 1] - inflow[:, 0], self.changes)
        return all(abs(np.corrcoef(*pair)[0, 1]) < ALIKE for pair in pairs)
