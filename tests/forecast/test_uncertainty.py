import numpy as np
import pandas as pd
import pytest


def overall(run, model="ridge"):
    rows = run.metrics
    return rows[(rows["model"] == model) & (rows["station"] == "all") & (rows["lead"] == "all")].set_index(
        "metric"
    )["value"]


def test_the_band_is_calibrated_and_wider_in_the_volatile_season(train):
    times = pd.date_range("2000-01-01", periods=5000)
    noise = np.random.default_rng(0).normal(size=5000) * np.exp(np.cos(2 * np.pi * times.day_of_year / 365))
    run = train(pd.Series(noise, times, name="x").ewm(alpha=0.3).mean(), horizon=2, thresholds=[0.3])
    scores, width = (
        overall(run),
        (run.hindcast["q95"] - run.hindcast["q05"]).groupby(run.hindcast["valid_time"].dt.month).mean(),
    )
    assert scores["coverage_90"] == pytest.approx(0.9, abs=0.025)
    assert scores["coverage_50"] == pytest.approx(0.5, abs=0.04)
    assert scores["pinball"] < 0.97 * scores["pinball_constant_band"]
    assert width[1] > 4 * width[7]
    assert scores["brier_above_0.3"] < 0.8 * overall(run, "climatology")["brier_above_0.3"]
    assert run.hindcast["p_above_0.3"].mean() == pytest.approx(
        (run.hindcast["observed"] > 0.3).mean(), abs=0.05
    )


def test_dry_hours_get_a_band_that_holds_zero(train):
    run = train(data="rainfall", thresholds=[0])
    assert run.hindcast["q05"].median() == run.hindcast["q50"].median() == 0
    assert overall(run)["coverage_90"] > 0.9
    assert run.hindcast["p_above_0"].mean() == pytest.approx((run.hindcast["observed"] > 0).mean(), abs=0.03)


@pytest.mark.slow
def test_a_search_of_pure_noise_stays_close_to_the_fallen_rain_forecast(train, climate):
    random = np.random.default_rng(1)
    noise = climate.assign(rain=random.gamma(3, 20, 720), index=random.normal(size=720))
    run = train(noise, data="spi", model="mlr", search={"name": "ga", "population": 20, "generations": 5})
    assert run.info["choices"]["mlr"]["mlr"]["trust"] < 0.5
    assert abs(overall(run, "mlr")["skill_vs_fallen_rain"]) < 0.02


def test_a_blend_gives_no_weight_to_a_family_that_adds_nothing(train, lake):
    blind = {"model": "mlr", "framing": {"lags": 1, "anchor": "level", "cycles": []}, "ridge": 1e6}
    run = train(lake, target="level", model={"name": "auto", "blend": ["ridge", blind]})
    assert {name: each["weight"] for name, each in run.info["choices"]["auto"].items()} == {
        "ridge": pytest.approx(1, abs=0.2),
        "mlr": 0,
    }


def test_a_loss_is_said_first_and_importance_finds_the_cause(train, lake):
    poor = train(lake, target="level", model={"name": "mlr", "ridge": 1e6}, framing={"anchor": "level"})
    assert poor.info["verdict"][0].startswith("mlr loses to")
    lake["noise"] = np.random.default_rng(0).normal(size=len(lake))
    importance = pd.read_csv(train(lake, target="level").folder / "importance.csv").set_index("name")[
        "increase"
    ]
    assert importance["rain"] > 0.05 > abs(importance["noise"])
