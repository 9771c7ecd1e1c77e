"""What `inspect` and `spi` share: data settings in, a tidy table out."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from gaugecast.cli.arguments import as_typed, to_overrides
from gaugecast.errors import InputError, settings_of
from gaugecast.io.record import Record
from gaugecast.run.compose import compose_overrides
from gaugecast.run.destination import checked_output
from gaugecast.settings import DataSettings


def data_and_output(arguments: Sequence[str], preset: str) -> tuple[DataSettings, Path | None]:
    if others := [key for key in as_typed(arguments) if key.split(".")[0] not in ("data", "output")]:
        raise InputError(f"{others[0]} is a setting of train. This command takes data.* and output.")
    config = compose_overrides(to_overrides([f"data={preset}", "model=mlr", *arguments]))
    with settings_of("data.", DataSettings.model_fields):
        data = DataSettings.model_validate(config["data"])
    return data, checked_output(config["output"], [data.path])


def long_table(record: Record, columns: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """`time`, `station` if there are several, and then `columns`, which are [station, time]."""
    keys = {"time": record.times.repeat(len(record.stations))}
    if len(record.stations) > 1:
        keys["station"] = pd.CategoricalIndex(np.tile(record.stations, len(record.times)))
    return pd.DataFrame(keys | {name: values.T.ravel() for name, values in columns.items()})
