"""What each column is: from the settings and the file, then from its training values, then from its name."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from gaugecast.data.totals import find_restart
from gaugecast.errors import InputError, find_name, name_key
from gaugecast.io.record import Record
from gaugecast.io.variable import Kind, Rule, Variable
from gaugecast.io.vocabulary import RAIN
from gaugecast.settings import DataSettings
from gaugecast.targets.plain import is_skewed, persistence_of

RULES: dict[Kind | None, Rule] = {
    "level": "mean",
    "amount": "sum",
    "running_total": "sum",
    "direction": "direction",
    "flag": "max",
}

# Names are hints. Patterns are searched in a name's words, in lower case.
RAIN_NAME = re.compile(
    rf"{RAIN.pattern}|\b(prec\w*|tp|rd|rre\d\w*|pr)\b|nederb|ned[bø]|opad|pioggia|강수|осадк"
)
PLAIN_RAIN = re.compile(r"\b(rain|rainfall|precip\w*|prcp)\b")
# These amounts change slowly, so their values look like a level's.
SLOW_AMOUNT = re.compile(r"\b(pet|et0|eto)\b|evapo|sunshine h|duration|蒸[发發]")
RATE = re.compile(r"\b(rate|intensity|k?cfs|cms|m3 ?s|pct|percent|prob\w*|anom\w*|index|mm h\w*|m ?s)\b")
LEVEL = re.compile(
    r"\b(level|stage|elev\w*|height|storage|equivalent|swe|temp\w*|speed|wind|q|\w*flow|discharge|cloud\w*"
    r"|radiation|solar|[uµ]g\w*|pp[mb])\b|snow ?depth|水位|流量"
)
DEPTH = re.compile(r"\b(mm|in|inch|inches)$")
TOTAL = re.compile(r"\b(accum\w*|cumul\w*|cum|total|ytd)\b|累[计計積]")
DIRECTION = re.compile(r"wind ?dir|\b(wd|wdir|dd|ddvec|wdf\d|dir|direction)\b|风向|風向")
FLAG = re.compile(r"\b(\w*flags?|qc|qa|qn|qual|quality(?! index)|qualifiers?|status|cd)\b|质控")
PERCENT = re.compile(r"%|pct|percent|humid|\brh\b", re.IGNORECASE)
EXTREMES: dict[Rule, re.Pattern[str]] = {
    "max": re.compile(r"\b(t?max|maxt|maximum|tx|gust)\b|最高|最大"),
    "min": re.compile(r"(?<!\d )\b(t?min|mint|minimum|tn)\b|最低|最小"),
}
UNIT = re.compile(
    r"[(\[]([^(\[]{1,20})[)\]]$|_(mm|cm|m|ft|in|af|mcm|k?cfs|m3s|c|f|degc|hpa|pct|deg|[um]g_?m3|pp[mb]|ms)$"
)

# Rain is far less alike from one step to the next than this correlation.
SMOOTH, VERY_SMOOTH = 0.9, 0.98
FEW_VALUES = 150
DRY_SHARE = 0.2
MOST_FLAG_VALUES = 12
# A bound is taken as real when ordinary changes would cross it at this share of steps, and none did.
CROSSINGS = 0.025
# A few faults must not change what a column is taken for.
FAULTS = 0.02


def describe(
    readings: Record,
    data: DataSettings,
    stop: int,
    targets: Collection[str],
    given: Mapping[str, Variable],
) -> Record:
    """The record with a complete `Variable` for each column, judged on the steps before `stop`.

    `given` comes after the settings and before the file. One that has a role is complete already.
    """
    rules = (
        dict.fromkeys(readings.columns, data.aggregate) if isinstance(data.aggregate, str) else data.aggregate
    )
    rules, kinds, given = _by_key(rules or {}), _by_key(data.kinds), _by_key(given)
    known = set(map(name_key, data.known))
    training, variables = readings.between(0, stop), {}
    for name in readings.columns:
        asked = Variable(kinds.get(name_key(name)), aggregate=rules.get(name_key(name)))
        if name in targets and data.bounds:
            asked = replace(asked, low=data.bounds[0], high=data.bounds[1])
        stated = given.get(name_key(name), Variable()).over(readings.variables.get(name, Variable()))
        if asked.kind and asked.kind != stated.kind:
            stated = Variable(unit=stated.unit)
        variable = asked.over(stated)
        if not variable.role:
            variable = _complete(variable, name, training)
            role: Any = "target" if name in targets else "known" if name_key(name) in known else "input"
            variable = replace(
                variable, role="unused" if (role, variable.kind) == ("input", "flag") else role
            )
        variables[name] = variable
    return replace(readings, variables=variables)


def check_names(data: DataSettings, names: Collection[str]) -> None:
    """`names` are the columns of all the files."""
    for setting, keys in {"kinds": data.kinds, "aggregate": data.aggregate}.items():
        for key in keys if isinstance(keys, dict) else ():
            find_name(key, names, f"column for data.{setting}")


def settled(readings: Record, is_resampled: bool) -> Record:
    """A column whose kind is still open is a level, except where that guess would change the target."""
    variables = dict(readings.variables)
    for name, variable in readings.variables.items():
        if not (variable.kind or variable.aggregate) and is_resampled and variable.role == "target":
            raise InputError(
                f"{name} is often zero, as rain is and as a dry river is, and its name does not tell which. "
                f"To add it up over each step, set data.kinds={{{name}:amount}}. To take its mean, set "
                f"data.kinds={{{name}:level}}."
            )
        variables[name] = variable.over(Variable("level", aggregate=RULES.get(variable.kind, "mean")))
    return replace(readings, variables=variables)


def _by_key(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name_key(name): value for name, value in values.items()}


def _complete(variable: Variable, name: str, training: Record) -> Variable:
    words = re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).casefold()
    values, kind = training.columns[name], variable.kind
    # A rule that the user has set is meant for the values as they stand.
    if kind == "running_total" or (kind in (None, "amount") and not variable.aggregate):
        hinted = bool(kind or TOTAL.search(words) or (RAIN_NAME.search(words) and not LEVEL.search(words)))
        restart = find_restart(values, training.times, hinted)
        if restart or kind == "running_total":
            return replace(variable, kind="running_total", restart=restart).over(Variable(aggregate="sum"))
    kind = kind or _kind(values, words)
    extreme = next((rule for rule, pattern in EXTREMES.items() if pattern.search(words)), None)
    rule = extreme if kind != "direction" and variable.kind != "amount" else None
    unit = UNIT.search(name)
    found = Variable(kind, unit and (unit[1] or unit[2]), aggregate=rule or RULES.get(kind))
    return variable.over(found)


def _kind(values: np.ndarray, words: str) -> Kind | None:
    """None where neither the values nor the name tell an amount from a level."""
    seen = values[~np.isnan(values)]
    is_whole = np.array_equal(seen[:5000], seen[:5000].round())
    if FLAG.search(words) and is_whole and len(np.unique(seen)) <= MOST_FLAG_VALUES:
        return "flag"
    if _is_direction(values, seen, bool(DIRECTION.search(words))):
        return "direction"
    size = np.abs(seen).max(initial=0)
    # One negative value that comes again and again is a missing code.
    negatives = seen[seen < -1e-4 * size]
    if RATE.search(words) or (len(negatives) > FAULTS * len(seen) + 1 and np.ptp(negatives) > 0):
        return "level"
    if SLOW_AMOUNT.search(words):
        return (
            "level" if LEVEL.search(words) or (len(seen) and seen.min() > 10 * np.ptp(seen) > 0) else "amount"
        )
    alike = persistence_of(np.where(values < 0, np.nan, values))
    if np.isnan(alike):  # it never changes
        return "amount" if RAIN_NAME.search(words) and not LEVEL.search(words) else "level"
    is_often_dry = np.mean(seen <= 0) > DRY_SHARE
    if RAIN_NAME.search(words):
        if LEVEL.search(words):
            return "amount" if alike < SMOOTH and is_often_dry else "level"
        is_smooth = alike > (VERY_SMOOTH if PLAIN_RAIN.search(words) else SMOOTH)
        return "level" if is_smooth and (len(seen) > FEW_VALUES or not PLAIN_RAIN.search(words)) else "amount"
    if is_often_dry and alike < SMOOTH and not LEVEL.search(words):
        return "amount" if DEPTH.search(words) else None
    return "level"


def _is_direction(values: np.ndarray, seen: np.ndarray, hinted: bool) -> bool:
    """Whether the values pass through north. Degrees that never do are as good as a level."""
    if not len(seen) or np.mean((seen < 0) | (seen > 360)) > FAULTS * (1 + 4 * hinted):
        return False
    changes = np.abs(np.diff(np.where(values > 360, np.nan, values)))
    across = np.count_nonzero(changes > 270)
    ends = min(np.mean(seen <= 45), np.mean((seen >= 315) & (seen <= 360)))
    # A level that spans the same range makes fewer of these jumps than of somewhat smaller ones.
    wraps = across >= 0.6 * np.count_nonzero((changes > 180) & (changes <= 270))
    if hinted:
        return bool((across and wraps) or (ends > 0.01 and not np.any((seen > 360) & (seen < 888))))
    return bool(wraps and across >= 10 and ends > 0.01 and np.mean(seen == 0) < DRY_SHARE)


def with_bounds(record: Record, stop: int) -> Record:
    """Each variable with the physical bounds that its steps before `stop` bear out.

    They are never the range seen, so a record can be broken.
    """
    variables = {}
    for name, values in record.between(0, stop).columns.items():
        variable, seen = record.variables[name], values[~np.isnan(values)]
        low, high = variable.low, variable.high
        if len(seen) and variable.kind in ("level", "amount", "running_total"):
            lowest, highest = float(seen.min()), float(seen.max())
            if low is None and lowest >= 0:
                is_amount = variable.kind != "level" or np.mean(seen == 0) > 0.01 or is_skewed(seen)
                low = 0.0 if is_amount or _presses_on(values, 0) else None
            if high is None and lowest >= 0 and highest <= 100:
                is_percent = PERCENT.search(f"{name} {variable.unit}") and _presses_on(-values, -100)
                high = 100.0 if is_percent or np.count_nonzero(seen == 100) > 0.01 * len(seen) + 2 else None
            low, high = low if low is None else min(low, lowest), high if high is None else max(high, highest)
        variables[name] = replace(variable, low=low, high=high)
    return replace(record, variables=variables)


def _presses_on(values: np.ndarray, floor: float) -> bool:
    """Whether `values` [station, time] would often have fallen below `floor`, if nothing had held them."""
    stride = max(values.size // 20_000, 1)
    changes, heights = np.diff(values).ravel()[::stride], (values - floor).ravel()[::stride]
    changes, heights = np.sort(changes[~np.isnan(changes)]), heights[~np.isnan(heights)]
    return len(changes) > 0 and np.searchsorted(changes, -heights).mean() > CROSSINGS * len(changes)
