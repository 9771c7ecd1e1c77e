"""Every search tunes every model, and every model works on every kind of data."""

import warnings
from itertools import product

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from gaugecast.run.compose import compose
from gaugecast.run.overrides import choices

MODELS = choices("model")
SHORT = {"epochs": 2, "iterations": 3, "ensemble": 1, "centres": 10}
PLAIN = {"lags": 2, "anchor": "damped", "transform": False, "cycles": [], "linear_path": False}


def shortened(model):
    return {"name": model} | {
        key: value for key, value in SHORT.items() if key in compose({"model": model})["model"]
    }


def assert_sound(run):
    assert np.isfinite(run.hindcast.filter(regex="^(forecast|q|p_)").fillna(0)).all().all()
    assert run.hindcast["forecast"].notna().all()
    with warnings.catch_warnings(action="ignore"):
        pd.testing.assert_frame_equal(run.predict(), run.forecast)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "search"), [*product(sorted(set(MODELS) - {"auto"}), choices("search")), ("auto", "ga")]
)
def test_every_search_tunes_every_model(train, make_lake, model, search):
    search = {"name": search, "population": 6, "generations": 1, "folds": 1}
    run = train(make_lake(200), target="level", model=shortened(model), search=search, framing=PLAIN)
    assert set(run.trials["status"]) <= {"ok", "stopped", "cached"}
    assert_sound(run)


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    path = tmp_path_factory.mktemp("grid") / "rain.nc"
    axes = {
        "time": pd.date_range("2020-01-01", periods=120, freq="h"),
        "lat": [50.0, 50.1, 50.2],
        "lon": [4.0, 4.1, 4.2, 4.3],
    }
    rain = np.maximum(np.random.default_rng(0).normal(size=(120, 3, 4)), 0)
    xr.DataArray(rain, axes, name="rain_mm").to_netcdf(path)
    return path


@pytest.mark.slow
@pytest.mark.parametrize("data", sorted(set(choices("data")) - {"csv"}))
@pytest.mark.parametrize("model", sorted(set(MODELS) - {"auto"}))
def test_every_model_works_on_every_kind_of_data(train, grid, model, data):
    source = [grid] if data == "wrf" else []
    assert_sound(
        train(
            *source,
            data=data,
            model=shortened(model),
            search={"name": "none", "folds": 1},
            framing=PLAIN,
            lookback=3,
        )
    )


@pytest.mark.slow
@pytest.mark.parametrize("experiment", choices("experiment"))
def test_every_experiment_scores_its_rivals(train, experiment):
    run = train(experiment=experiment, search={"population": 2, "generations": 0, "folds": 1}, report=True)
    rivals = {rival["name"] for rival in compose({"experiment": experiment})["compare"]}
    assert rivals
    assert rivals <= set(run.metrics["model"])
    assert (run.folder / "report.html").exists()


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.slow
def test_every_model_beats_persistence_where_there_is_something_to_learn(train, lake, model):
    run = train(
        lake,
        target="level",
        model={"name": model} | ({"iterations": 50} if "strider" in model else {}),
        search={"name": "none", "folds": 1},
        framing=PLAIN | {"anchor": "change"},
    )
    assert (
        run.metrics.query("metric == 'skill_vs_persistence' and station == lead == 'all'")["value"].item()
        > 0.1
    )
    assert_sound(run)


def test_a_gridded_forecast_is_never_negative_and_is_written_as_netcdf(train, grid):
    run = train(grid, data="wrf")
    assert run.hindcast[["forecast", "q05"]].min().min() == 0
    assert {"zero", "persistence"} <= set(run.metrics.query("metric == 'csi'")["model"])
    with xr.open_dataset(run.folder / "forecast.nc") as written:
        np.testing.assert_allclose(written["rain_mm"].to_numpy().ravel(), run.forecast["forecast"], atol=1e-6)


def test_pollutants_are_graded_together_and_a_partial_index_says_so(train):
    run = train(data="air", target=["pm10_ug_m3", "so2_ppb", "no2_ppb"])
    index = pd.read_csv(run.folder / "air_quality.csv")
    assert index["partial"].all()
    assert index["index"].between(1, 500).all()
    grades = pd.read_csv(run.folder / "grades.csv", index_col="observed")
    assert np.trace(grades) > grades.to_numpy().sum() / 2


def test_a_trial_that_diverges_fails_and_the_search_goes_on(train, lake):
    model = {"name": "mlp", "epochs": 3, "space": {"learning_rate": {"low": 1e-3, "high": 1e30}}}
    run = train(
        lake, target="level", model=model, search={"name": "random", "population": 6, "generations": 0}
    )
    assert {"ok", "failed"} <= set(run.trials["status"])
    assert_sound(run)
