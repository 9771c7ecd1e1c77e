"""Reading the archive of issued forecasts, also after a spreadsheet has saved it in its own way."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from gaugecast.errors import InputError, name_key
from gaugecast.forecast.columns import QUANTILES
from gaugecast.forecast.update import REVISION
from gaugecast.io.cells import Sheet, listed, matches, quoted
from gaugecast.io.output import unescaped
from gaugecast.io.record import Record
from gaugecast.io.step import Step
from gaugecast.io.tables import Reading
from gaugecast.io.tables.calendars import TIME_TYPE
from gaugecast.io.tables.dates import FULL_DATES, resolve_date_order, split_fields, to_times
from gaugecast.io.tables.numbers import NumberParser
from gaugecast.io.tables.sheet import read_sheet

# These tell one forecast from another.
ISSUE = ["target", "station", "issue_time"]
NUMBERS = ["lead", "forecast", *QUANTILES]
NEEDED = ["issue_time", "valid_time", *NUMBERS]
CHANCES = ("p_", "chance_")
# `latest` is the observation at the issue time, and `fitted_to` is the last one that the model was fitted to.
ORIGIN = ["latest", "model", "fitted_to", "archived_at"]
TIMES = ("issue_time", "valid_time", "fitted_to")
FEWEST_STRANGE = 3
RESTORE = "Correct it, or restore the archive from a copy."


def has_rows(content: bytes) -> bool:
    """Whoever empties an archive may leave its header."""
    return not re.fullmatch(rb"\s*([^\r\n]*issue_time[^\r\n]*)?\s*", content)


def read_archive(path: Path, content: bytes, records: Mapping[str, Record]) -> pd.DataFrame:
    """All its rows. `records` hold each target of the run under its name, and the archive must fit them."""
    record = next(iter(records.values()))
    known = {"target": tuple(records), "station": record.stations}
    sheet = _forecast_rows(path, content, [*(key for key in known if len(known[key]) > 1), *NEEDED])
    parser = NumberParser(sheet, Reading())
    table = pd.DataFrame({name: _column(parser, name) for name in sheet.columns})
    table = table.assign(**_times(sheet, table["lead"].to_numpy(), record.step)).astype({"lead": int})
    _refuse(sheet, (np.diff(table[list(QUANTILES)]) < 0).any(axis=1), "", "its quantiles do not rise")
    for place, (key, names) in enumerate(known.items()):
        if key not in table:
            table.insert(place, key, names[0])
        _refuse(sheet, (table[key] == "").to_numpy(), key, "it is empty")
        table[key] = _as_named(table[key], names)
    for target, own in records.items():
        _check_record(path, table[table["target"] == target], target, own)
    return table


def _forecast_rows(path: Path, content: bytes, needed: list[str]) -> Sheet:
    try:
        sheet = read_sheet(path.name, content, Reading())
    except InputError as error:
        raise InputError(f"The archive cannot be read. {error}") from None
    own = {name: name for name in (*ISSUE, *NEEDED, *ORIGIN)}
    keys = {name: name_key(name).replace(" ", "_") for name in sheet.columns}
    names = {name: key if key.startswith(CHANCES) else own.get(key, name) for name, key in keys.items()}
    sheet = replace(sheet, columns={names[name]: cells for name, cells in sheet.columns.items()})
    if absent := [name for name in needed if name not in sheet.columns]:
        raise InputError(
            f"{path} is not an archive of forecasts: it has no column {listed(absent)}. Name a new file as "
            "archive=, or the one that predict wrote."
        )
    # Empty rows, totals, remarks and a repeated header have no more than one of these.
    marks = sum(matches(sheet.text(name), r".*\d.*") for name in ("issue_time", "valid_time", "q50"))
    return sheet.take(np.flatnonzero(marks > 1))


def _refuse(sheet: Sheet, wrong: np.ndarray, column: str, problem: str) -> None:
    if wrong.any():
        raise InputError(f"{sheet.where(int(wrong.argmax()), column)}: {problem}. {RESTORE}")


def _column(parser: NumberParser, name: str) -> np.ndarray | pd.Series:
    """A column that is not known here may be a target's own numbers, or a user's remarks."""
    if name in ("latest", *NUMBERS) or name.startswith(CHANCES):
        return _numbers(parser, name)
    if name not in (*ISSUE, *TIMES, *ORIGIN):
        with suppress(InputError):
            return _numbers(parser, name)
    return unescaped(parser.sheet.text(name).to_pandas())


def _numbers(parser: NumberParser, name: str) -> np.ndarray:
    sheet = parser.sheet
    try:
        values = parser.read(name)
    except InputError as error:
        # The advice that follows is about settings for data files.
        raise InputError(f"{re.split(r'\. (?=Set|Correct)', str(error))[0]}. {RESTORE}") from None
    if not isinstance(values, np.ndarray):
        raise InputError(f"{sheet.name}: the column {name} holds text in place of numbers. {RESTORE}")
    if name.startswith(CHANCES):
        values = np.where(matches(sheet.text(name), ".*%"), values / 100, values)
        _refuse(sheet, (values < 0) | (values > 1), name, "a chance must lie between 0 and 1")
    elif name in NEEDED:
        _refuse(sheet, ~np.isfinite(values), name, "it has no number")
    return values


def _times(sheet: Sheet, leads: np.ndarray, step: Step) -> dict[str, np.ndarray]:
    """In dates like 01/02/2024, the leads show whether the day or the month is first."""
    fields = {name: split_fields(sheet.text(name), FULL_DATES) for name in TIMES if name in sheet.columns}
    readings = []
    for dayfirst in (True, False):
        for name, each in fields.items():
            resolve_date_order(each, sheet.text(name), dayfirst, sheet.where)
        times = {name: to_times(each, "gregorian")[0].astype(TIME_TYPE) for name, each in fields.items()}
        known = ~(np.isnat(times["issue_time"]) | np.isnat(times["valid_time"]))
        issued, valid = (step.ticks(times[name][known]) for name in TIMES[:2])
        wrong = ~known | (leads < 1)
        wrong[known] |= valid - issued != leads[known] * step.stride
        readings.append((wrong, times))
    (wrong, times), (also_wrong, other) = sorted(readings, key=lambda each: each[0].sum())
    if wrong.any():
        row = int(wrong.argmax())
        start, end = (quoted(sheet.text(name)[row].as_py()) for name in TIMES[:2])
        raise InputError(
            f"{sheet.where(row)}: from {start} to {end} is not a lead of {step.count(int(leads[row]))}. "
            "Write the dates as 2024-03-31. If they are right, give this run its own archive, since an "
            "archive holds forecasts of one time step."
        )
    if not also_wrong.any():
        unsure = times["issue_time"] != other["issue_time"]
        _refuse(
            sheet, unsure, "issue_time", "the day or the month may be first, so it must read like 2024-03-31"
        )
    return times


def _as_named(texts: pd.Series, names: tuple[str, ...]) -> pd.Series:
    """A spreadsheet takes the leading zeros from a name like 09380000."""
    known = {name_key(name).lstrip("0"): name for name in names}
    found = {text: known.get(name_key(text).lstrip("0"), text) for text in set(texts.unique()) - set(names)}
    return texts.replace(found)


def _check_record(path: Path, rows: pd.DataFrame, target: str, record: Record) -> None:
    """Two lakes can both have a column `level`, and their forecasts must not be mixed."""
    if "latest" not in rows:
        return
    rows = rows.drop_duplicates(ISSUE)
    stations = pd.Index(record.stations).get_indexer(rows["station"])
    steps = record.times.get_indexer(rows["issue_time"])
    inside, values = (stations >= 0) & (steps >= 0), record.columns[target]
    spread = pd.DataFrame(values.T).std().to_numpy()[stations]
    apart = np.where(inside, np.abs(rows["latest"].to_numpy() - values[stations, steps]), np.nan)
    strange = apart > REVISION * spread
    if strange.sum() >= max(FEWEST_STRANGE, np.isfinite(apart).sum() / 2):
        place = int(strange.argmax())
        raise InputError(
            f"{path} belongs to another record: it has {target} at {rows['latest'].iloc[place]:.6g} on "
            f"{record.step.label(record.times[steps[place]])}, where this one has "
            f"{values[stations[place], steps[place]]:.6g}. Give each record its own archive."
        )
