"""Test RMSE of `model=auto` on six real tasks, beside the best of five peers.

    python scripts/skill.py RECORDS [TASK ...] [--seeds N]

docs/skill.md says what the folder RECORDS holds and how the peers' scores were made.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd
from benchmarks.processes import header, row

import gaugecast


class Task(NamedTuple):
    file: str
    target: str
    horizon: int
    val_start: str
    test_start: str
    best_peer: float
    more: dict = {}  # noqa: RUF012


TASKS = {
    "spi3": Task(
        "drought/precip_texas_trans_pecos_monthly.csv",
        "precip_in",
        3,
        "1996-01-01",
        "2008-01-01",
        0.8089,
        {"scale": 3, "calibration": [1895, 1995]},
    ),
    "level_daily": Task("reservoir/shasta_daily.csv", "level_ft", 7, "2011-10-01", "2014-10-01", 2.0039),
    "level_hourly": Task(
        "reservoir/bonneville_hourly.csv",
        "level_ft",
        6,
        "2023-09-01",
        "2024-02-01",
        0.2605,
        {"exclude": "inflow_forecast_kcfs"},
    ),
    "temperature": Task(
        "temperature/de_bilt_daily.csv", "temp_mean_c", 3, "2017-07-01", "2019-01-01", 2.4600
    ),
    "pm10": Task(
        "air/beijing_dongsi_hourly.csv", "pm10_ugm3", 1, "2015-09-01", "2016-03-01", 70.84, {"freq": "day"}
    ),
    "rain": Task(
        "rainfall/amsterdam_19_points_hourly.csv", "site00_mm", 1, "2017-09-01", "2018-01-01", 0.3426
    ),
}


def record_of(name, records):
    frame = pd.read_csv(records / TASKS[name].file, index_col=0, parse_dates=True)
    if name != "spi3":
        return frame
    indices = pd.read_csv(records / "drought/climate_indices_monthly.csv", index_col=0, parse_dates=True)
    # The rain before 1951 is needed for the index's calibration.
    return frame.join(indices.drop(columns=["oni_c", "mei_v2"])["1951":])[:"2022-06"]


def scores(name, records, folder, seed):
    task, frame = TASKS[name], record_of(name, records)
    settings = {key: getattr(task, key) for key in ("target", "horizon", "val_start", "test_start")}
    run = gaugecast.train(frame, **settings, **task.more, seed=seed, output=folder / f"{name}_{seed}")
    # The peers were scored on issue times with a full horizon.
    rows = run.hindcast[run.hindcast.groupby("issue_time")["lead"].transform("max") == task.horizon]
    rmse = np.sqrt(((rows["forecast"] - rows["observed"]) ** 2).mean())
    overall = run.metrics.query("station == lead == 'all'").set_index(["model", "metric"])["value"]
    own = overall["auto"]
    band = f"{own['coverage_90']:.1%}", f"{own['pinball'] / own['pinball_constant_band']:.3f}"
    figures = (f"{value:.5g}" for value in (overall["persistence", "rmse"], task.best_peer, rmse))
    row(name, seed, *figures, f"{rmse / task.best_peer:.3f}", *band, round(run.info["seconds"]["total"]))
    return rmse / task.best_peer


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("records", type=Path)
    parser.add_argument("tasks", nargs="*", default=list(TASKS))
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    header(
        "Task",
        "Seed",
        "Persistence",
        "Best peer",
        "auto",
        "Ratio",
        "In the 90% band",
        "Pinball to a constant band's",
        "Seconds",
    )
    with TemporaryDirectory() as folder:
        ratios = [
            scores(name, options.records, Path(folder), seed)
            for name in options.tasks
            for seed in range(options.seeds)
        ]
    print(f"\nGeometric mean of the ratios: {np.exp(np.mean(np.log(ratios))):.3f}")
