"""Tables as text, and CSV files that a spreadsheet opens safely."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from gaugecast.files import replacing
from gaugecast.io.tables.calendars import TIME_TYPE

ROWS_AT_ONCE = 1 << 18
FORMULA = r"^(?=[=+\-@\t\r])(?![+-]?[\d.]+$)"


def number_format(size: float, digits: int = 3) -> str:
    """Enough decimals to show `digits` digits of a number of that size."""
    return f"z.{max(digits - 1 - int(np.floor(np.log10(size))), 0) if 0 < size < np.inf else digits}f"


def chance_text(chance: float) -> str:
    """No forecast is a certainty, so none is shown as one."""
    return (
        "–" if np.isnan(chance) else "<1%" if chance < 0.01 else ">99%" if chance > 0.99 else f"{chance:.0%}"
    )


def _escape_formulas(values: Any) -> pd.Series:
    """A leading apostrophe keeps a spreadsheet from running a cell as a formula."""
    return pd.Series(values, dtype=object).replace(FORMULA, "'", regex=True)


def unescaped(texts: pd.Series) -> pd.Series:
    return texts.str.replace(r"^'([=+\-@\t\r])", r"\1", regex=True)


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Times are ISO, without the hour if all are at midnight."""
    header = pd.DataFrame(columns=_escape_formulas(table.columns.astype(str))).to_csv(
        index=False, lineterminator="\n"
    )
    dated = table.select_dtypes("datetime")
    by_day = all(times.dt.normalize().equals(times) for _, times in dated.items())
    with replacing(path) as draft, draft.open("wb") as file:
        file.write(header.encode("utf-8"))
        for first in range(0, len(table), ROWS_AT_ONCE):
            columns = [_cells(column, by_day) for _, column in table[first : first + ROWS_AT_ONCE].items()]
            # Arrow quotes either every text or none.
            texts = [
                column.dictionary.to_pandas() for column in columns if isinstance(column, pa.DictionaryArray)
            ]
            quoting = "needed" if any(text.str.contains('[",\r\n]').any() for text in texts) else "none"
            options = csv.WriteOptions(include_header=False, quoting_style=quoting)
            csv.write_csv(pa.table(columns, names=[""] * len(columns)), file, options)


def _cells(column: pd.Series, by_day: bool) -> pa.Array:
    if pd.api.types.is_datetime64_dtype(column):
        return pa.array(
            column.to_numpy().astype("datetime64[D]" if by_day else "datetime64[s]"), from_pandas=True
        )
    if pd.api.types.is_numeric_dtype(column):
        return pa.array(column, from_pandas=True)
    codes, values = pd.factorize(column)
    return pa.DictionaryArray.from_arrays(
        pa.array(codes, mask=codes < 0), pa.array(_escape_formulas(list(map(str, values))), pa.string())
    )


def read_own_table(path: Path, text: tuple[str, ...] = (), dates: tuple[str, ...] = ()) -> pd.DataFrame:
    """A file of `write_table`, with names as text and times as times."""
    names = ("target", "station", "inputs", *text)
    table = pd.read_csv(path, dtype=dict.fromkeys(names, str), keep_default_na=False, na_values=[""])
    # A column of zeros would otherwise come back as integers.
    numbers = r"^(forecast|simple_forecast|observed|value|q\d+|p_.*|chance_.*|rain_to_end)$"
    table = table.astype(dict.fromkeys(table.filter(regex=numbers), float))
    times = {
        name: pd.to_datetime(table[name]).astype(TIME_TYPE)
        for name in ("issue_time", "valid_time", *dates)
        if name in table
    }
    plain = {name: unescaped(table[name]) for name in names if name in table}
    return table.assign(**times, **plain)
