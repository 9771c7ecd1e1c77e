"""A planned release moves a reservoir's forecast by its own volume."""

import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.filterwarnings("ignore:.*stale", "ignore:The band is up to", "ignore:.*lost to")
DAY, HORIZON = 0.0864, 10
PLANNED = {"known": "release", "horizon": HORIZON}
VALUES = ["forecast", "q05", "q50", "q95"]


def planning(dam, release, **coming):
    """The record with the rows of a plan after it."""
    times = pd.date_range(dam.index[-1], periods=HORIZON + 1, name="date")[1:]
    return pd.concat([dam, pd.DataFrame({"release": release, **coming}, times)])


def storage_at(level):
    return (level - 100) ** 2 / 2


@pytest.fixture(scope="module")
def both(train, dam):
    return train(dam, target=["storage", "level"], **PLANNED)


def test_the_forecast_its_quantiles_and_its_paths_move_by_the_volume(both, dam):
    extra = np.array([5, 5, 0, 0, 20, 0, 0, 10, 10, 10])
    usual, more = (both.issue(planning(dam, 20 + each)) for each in (0 * extra, extra))
    for name, volume, rel in (("storage", np.asarray, 1e-3), ("level", storage_at, 0.02)):
        before, after = (each.outlooks[name] for each in (usual, more))
        for values in (
            lambda each: each.table[VALUES].to_numpy().T,
            lambda each: each.distribution.paths()[0],
        ):
            moved = volume(values(before)) - volume(values(after))
            assert moved == pytest.approx(np.broadcast_to(DAY * extra.cumsum(), moved.shape), rel=rel)


@pytest.mark.parametrize("model", ["mlp", "boosting", "auto"])
@pytest.mark.slow
def test_with_any_model(train, dam, model):
    run = train(dam, target="storage", model=model, **PLANNED)
    moved = run.predict(planning(dam, 20))[VALUES] - run.predict(planning(dam, 30))[VALUES]
    assert moved.div(np.arange(1, HORIZON + 1), axis=0).to_numpy() == pytest.approx(10 * DAY, rel=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("shift", [-1, 1])
def test_a_release_that_is_stamped_early_or_late_counts_on_its_real_day(train, dam, shift):
    stamped = dam.assign(release=dam["release"].shift(shift))[1:-1]
    run, leads = train(stamped, target="storage", **PLANNED), np.arange(1, HORIZON + 1)
    usual, more = (run.predict(planning(stamped, 20 + each * (leads == 5)))["forecast"] for each in (0, 50))
    assert (usual - more).to_numpy() == pytest.approx(50 * DAY * (leads >= 5 - shift), abs=1e-3)


@pytest.mark.slow
def test_the_balance_can_be_turned_off(train, dam):
    run = train(dam, target="storage", balance=False, **PLANNED)
    assert "balance" not in set(run.metrics["model"])
    assert not any("balance" in note for note in run.info["notes"])


def test_level_and_storage_agree_with_the_curve(both):
    level, storage = (both.parts[name].hindcast[VALUES].to_numpy() for name in ("level", "storage"))
    assert storage_at(level) == pytest.approx(storage, abs=0.1)


@pytest.mark.slow
def test_they_agree_without_a_plan_too(train, dam):
    run = train(dam, target=["level", "storage"], horizon=HORIZON)
    level, storage = (run.parts[name].paths["value"].to_numpy() for name in ("level", "storage"))
    assert storage_at(level) == pytest.approx(storage, abs=0.1)


def test_the_simple_forecast_that_honours_the_plan_is_the_one_to_beat(both):
    scores = both.metrics.query("target == 'storage' and lead == 'all' and metric == 'rmse'")
    rmse = scores.groupby("model")["value"].first().drop("ridge")
    assert rmse.idxmin() == "balance"


def test_a_gap_in_the_plan_is_held_at_the_last_value_and_named(both, dam):
    whole = both.predict(planning(dam, 25.0))
    with pytest.warns(UserWarning, match="release has no value at 6 of the 10 leads"):
        short = both.predict(planning(dam, [25, 25, np.nan, 25, 25, *[np.nan] * 5]))
    assert short["forecast"].tolist() == whole["forecast"].tolist()


def test_a_short_large_release_in_a_plan_is_no_spike(both, dam):
    usual, flood = (both.predict(planning(dam, [20, 20, each, *[20] * 7])) for each in (20, 200))
    moved = (usual["forecast"] - flood["forecast"])[usual["target"] == "storage"]
    assert moved.iloc[-1] == pytest.approx(180 * DAY, rel=1e-3)


@pytest.mark.slow
def test_with_a_known_inflow_the_balance_is_the_forecast(train, dam):
    run = train(dam, target="storage", known=["release", "inflow"], horizon=HORIZON)
    forecast = run.predict(planning(dam, 20, inflow=50))["forecast"]
    assert forecast.iloc[-1] == pytest.approx(dam["storage"].iloc[-1] + 30 * HORIZON * DAY, abs=0.5)


@pytest.mark.slow
def test_what_a_full_lake_spills_is_gone(train, dam):
    full = dam[: dam["storage"].idxmax()]
    top = full["storage"].iloc[-1] + 1
    run = train(full, target="storage", known=["release", "inflow"], horizon=HORIZON, bounds=[0, top])
    found = run.issue(planning(full, [5] * 5 + [50] * 5, inflow=30))
    assert found.paths["value"].max() == pytest.approx(top)
    assert found.table["forecast"].iloc[-1] == pytest.approx(top - 20 * 5 * DAY, abs=0.5)


@pytest.mark.slow
def test_later_data_does_not_change_an_earlier_hindcast(train, dam):
    periods = {"target": "level", "val_start": "2013-01-01", "test_start": "2013-10-01"} | PLANNED
    short, whole = (train(each, **periods).hindcast for each in (dam[:"2014-03-01"], dam))
    short = short[short["issue_time"] < "2014-02-15"]
    pd.testing.assert_frame_equal(short, whole[: len(short)], check_exact=True)
