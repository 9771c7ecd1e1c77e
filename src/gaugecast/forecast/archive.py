"""The archive of issued forecasts: one CSV file that only grows."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout

from gaugecast.errors import InputError
from gaugecast.files import replacing
from gaugecast.forecast.archive_reader import ISSUE, has_rows, read_archive
from gaugecast.forecast.outlook import Outlook
from gaugecast.forecast.saved import SavedModel
from gaugecast.io.output import write_table

WAIT_SECONDS = 120


class Archived(NamedTuple):
    added: int  # forecasts, each of one target and station
    notes: list[str]


def fitted_to(model: SavedModel) -> pd.Series:
    """By station, the last observation that the model has seen."""
    record = model.dataset.record
    seen = ~np.isnan(record.columns[model.forecaster.target.column])
    return pd.Series(record.times[-1 - seen[:, ::-1].argmax(axis=1)], record.stations)


def add_to_archive(path: Path, models: Sequence[SavedModel], outlooks: Mapping[str, Outlook]) -> Archived:
    """The first forecast of a target and station from an issue time is the one that is kept."""
    now, notes = pd.Timestamp.now(tz="UTC"), []
    rows = pd.concat([_rows(model, outlooks[model.forecaster.target.name]) for model in models])
    rows = rows.assign(archived_at=f"{now:%Y-%m-%dT%H:%M:%SZ}").reset_index(drop=True)
    label = models[0].dataset.record.step.label
    if (has_seen := rows["issue_time"] < rows["fitted_to"]).any():
        notes.append(
            f"The forecast from {label(rows['issue_time'][has_seen].max())} was not added to {path}. The "
            "model was fitted to what followed, so its scores would be too good."
        )
    if (rows := rows[~has_seen]).empty:
        return Archived(0, notes)
    real = path.resolve()  # a link stays a link
    with _locked(real):
        before = real.read_bytes() if real.exists() else b""
        records = {name: outlook.record for name, outlook in outlooks.items()}
        old = read_archive(path, before, records) if has_rows(before) else rows[:0]
        is_held = pd.MultiIndex.from_frame(rows[ISSUE]).isin(pd.MultiIndex.from_frame(old[ISSUE]))
        if is_held.any():
            held = rows[is_held]
            notes.append(
                f"{path} already holds the forecast issued {label(held['issue_time'].max())}"
                + (
                    ", so nothing was added."
                    if is_held.all()
                    else f" for {_whose(held)}, which is not added again."
                )
                + " This forecast differs from it, and the first one is kept." * _differs(held, old)
            )
        if not is_held.all():
            notes += _replace(real, before, pd.concat([old, rows[~is_held]]), now)
    return Archived(len(rows[~is_held].drop_duplicates(ISSUE)), notes)


def _rows(model: SavedModel, outlook: Outlook) -> pd.DataFrame:
    rows = outlook.table.astype({"station": str})
    rows.insert(0, "target", outlook.target.name)
    latest = outlook.last.round(outlook.digits).repeat(len(rows) // len(outlook.last)) + 0.0
    return rows.assign(latest=latest, model=model.name, fitted_to=rows["station"].map(fitted_to(model)))


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(path.with_name(f".{path.name}.lock"), timeout=WAIT_SECONDS):
            yield
    except Timeout:
        raise InputError(
            f"Another process has been writing to {path} for {WAIT_SECONDS} seconds, so this forecast was "
            "not added. Run the command again when it has ended."
        ) from None


def _whose(rows: pd.DataFrame) -> str:
    count = rows["station"].nunique()
    return ", ".join(rows["target"].unique()) + f" at {count} station{'s' * (count > 1)}"


def _differs(rows: pd.DataFrame, old: pd.DataFrame) -> bool:
    both = rows.merge(old, on=[*ISSUE, "lead"])
    return not np.allclose(both["forecast_x"], both["forecast_y"], rtol=1e-9)


def _replace(path: Path, before: bytes, table: pd.DataFrame, now: pd.Timestamp) -> list[str]:
    """Earlier rows keep their values. If even their text has to change, a copy of the old file is kept."""
    with replacing(path) as draft:
        write_table(table, draft)
        if path.exists():
            shutil.copymode(path, draft)
        if not has_rows(before) or draft.read_bytes().startswith(before):
            return []
        copy = path.with_name(f"{path.name}.{now:%Y%m%d-%H%M%S-%f}.bak")
        with replacing(copy) as draft_of_copy:
            shutil.copy(path, draft_of_copy)
    return [
        f"{path.name} needed new columns or had been saved by another program, so it was written anew with "
        f"the same values. The file as it was is kept as {copy.name}."
    ]
