"""The overall air-quality index, read from paths of all the pollutants together."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from gaugecast.forecast.columns import QUANTILES, class_column
from gaugecast.forecast.outlook import Outlook
from gaugecast.forecast.same_day import HOURS_SEEN
from gaugecast.indices import aqi
from gaugecast.targets.air import AirTarget

KEYS = ["station", "valid_time"]
NO_PRIMARY = "none"


def primary_column(pollutant: str) -> str:
    return f"p_primary_{pollutant}"


def index_columns(target: AirTarget, paths: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """From concentrations [row, path] by column, which are NaN where a pollutant has no forecast.

    The index is the median of the paths' indices. A single path, such as an observation, has no chances.
    """
    found, rules = target.air_quality(paths), aqi.find_scheme(target.scheme)
    index = np.quantile(found.value, 0.5, axis=1, method="inverted_cdf")
    leading = pd.DataFrame({name: share.mean(axis=1) for name, share in found.shares.items()})
    is_single = found.value.shape[1] == 1
    likeliest = found.primary[:, 0] if is_single else leading.idxmax(axis=1)
    columns = {
        "index": index,
        "grade": np.array([*rules.grades.names, ""])[rules.grades.classify(index)],
        "primary_pollutant": np.where(index > rules.no_primary_up_to, likeliest, ""),
        "partial": found.incomplete.any(axis=1),
        "capped": found.capped.mean(axis=1) >= 0.5,
    }
    if not is_single:
        quantiles = np.quantile(found.value, list(QUANTILES.values()), axis=1, method="inverted_cdf")
        columns |= dict(zip(QUANTILES, quantiles, strict=True))
        columns |= {
            class_column(name): (found.grade == k).mean(axis=1) for k, name in enumerate(rules.grades.names)
        }
        leading[NO_PRIMARY] = (1 - leading.sum(axis=1)).clip(lower=0)
        columns |= {primary_column(str(name)): share.round(6).to_numpy() for name, share in leading.items()}
    return pd.DataFrame(columns)


def index_outlook(target: AirTarget, outlooks: Mapping[str, Outlook]) -> pd.DataFrame:
    """air_quality.csv. A model without paths, as release 0.1.0 saved, is graded by its point forecasts."""
    tables = {name: each.table.astype({"station": str}) for name, each in outlooks.items()}
    rows = pd.concat(tables.values(), ignore_index=True)
    # A pollutant whose record ends early also forecasts days that are over.
    rows = rows[rows["issue_time"] == rows.groupby("station")["issue_time"].transform("max")]
    seen = rows.reindex(columns=[*KEYS, HOURS_SEEN]).fillna({HOURS_SEEN: 0}).groupby(KEYS)[HOURS_SEEN].max()
    paths = {}
    for name, outlook in outlooks.items():
        each = outlook.distribution
        values = each.paths().swapaxes(1, 2) if each.has_paths else each.points[..., None]
        own = pd.DataFrame(
            values.reshape(len(outlook.table), -1), pd.MultiIndex.from_frame(tables[name][KEYS])
        )
        paths[name] = own.round(outlook.digits).reindex(seen.index).to_numpy()
    lacking = pd.DataFrame({name: np.isnan(values[:, 0]) for name, values in paths.items()})
    table = pd.concat([seen.index.to_frame(index=False), index_columns(target, paths)], axis=1)
    return table.assign(
        hours_seen=seen.to_numpy(int), lacking=[" ".join(row.index[row]) for _, row in lacking.iterrows()]
    )
