"""Paths, and the chances that are read from them."""

import numpy as np
import pandas as pd
import pytest

from gaugecast.forecast.distribution import PATHS

LOW, HIGH = 2995, 3003


@pytest.fixture(scope="module")
def run(train, make_lake):
    lake = make_lake(1500)
    twin = lake.assign(level=2 * lake["level"] - 3000 + np.random.default_rng(0).normal(0, 0.01, len(lake)))
    frame = pd.concat([lake.assign(site="a"), twin.assign(site="b")])
    return train(frame, target="level", station="site", horizon=20, thresholds=[LOW, HIGH])


def as_array(run):
    return run.paths["value"].to_numpy().reshape(2, PATHS, 20)


def test_the_forecast_is_read_from_the_paths(run):
    assert list(run.paths) == ["station", "issue_time", "path", "lead", "valid_time", "value"]
    paths, forecast = as_array(run), run.forecast
    band = (forecast["q95"] - forecast["q05"]).to_numpy()
    for name, level in {"q05": 0.05, "q50": 0.5, "q90": 0.9}.items():
        assert (
            np.abs(np.quantile(paths, level, axis=1, method="hazen").ravel() - forecast[name]) < 0.05 * band
        ).all()
    expected = {
        f"p_below_{LOW}": paths < LOW,
        f"p_ever_below_{LOW}": np.minimum.accumulate(paths, axis=2) < LOW,
        f"p_ever_above_{HIGH}": np.maximum.accumulate(paths, axis=2) > HIGH,
    }
    for name, happens in expected.items():
        np.testing.assert_allclose(forecast[name], happens.mean(axis=1).ravel(), atol=1.01 / PATHS)


def test_paths_move_as_the_lake_does_and_stations_move_together(run):
    paths = as_array(run)
    assert np.corrcoef(paths[0, :, 10], paths[0, :, 11])[0, 1] > 0.9
    assert np.corrcoef(paths[0, :, 0], paths[0, :, 19])[0, 1] < 0.6
    assert np.corrcoef(paths[0, :, 19], paths[1, :, 19])[0, 1] > 0.95


def test_the_chance_of_ever_crossing_grows_and_beats_the_largest_days_chance(run):
    table = run.hindcast[run.hindcast.groupby(["station", "issue_time"])["lead"].transform("max") == 20]
    ever, daily, observed = (
        table[name].to_numpy().reshape(-1, 20)
        for name in (f"p_ever_below_{LOW}", f"p_below_{LOW}", "observed")
    )
    assert (np.diff(ever) >= 0).all()
    assert (ever >= daily).all()
    np.testing.assert_array_equal(ever[:, 0], daily[:, 0])
    happened = (observed < LOW).any(axis=1)
    brier = np.mean((ever[:, -1] - happened) ** 2)
    assert brier < np.mean((daily.max(axis=1) - happened) ** 2)
    scores = run.metrics.query("station == 'all' and lead == '20' and model == 'ridge'").set_index("metric")[
        "value"
    ]
    assert scores[f"brier_ever_below_{LOW}"] == pytest.approx(brier)
    assert 0 < scores[f"crossing_error_below_{LOW}"] < 10


def test_a_low_threshold_makes_low_water_the_event(run):
    warned, happened = run.hindcast["forecast"] <= LOW, run.hindcast["observed"] <= LOW
    scores = run.metrics.query("station == lead == 'all' and model == 'ridge'").set_index("metric")["value"]
    assert scores["pod"] == pytest.approx((warned & happened).sum() / happened.sum())
