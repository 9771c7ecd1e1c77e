"""A forecast uses only what was known at its issue time."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from gaugecast import InputError

LAKE = {"target": "level", "val_start": "2016-03-01", "test_start": "2016-07-01"}
DROUGHT = {"target": "rain", "scale": 3, "val_start": "1990-01-01", "test_start": "2000-01-01"}
SMALL = {
    "model": {"name": "clstm", "epochs": 4, "ensemble": 2},
    "search": {"name": "ga", "population": 4, "generations": 1},
}


def before(run, date):
    return run.hindcast[run.hindcast["issue_time"] < date].drop(columns="observed")


@pytest.mark.parametrize("date", ["2016-07-01", "2016-09-10"])
@pytest.mark.parametrize(
    "settings",
    [
        SMALL,
        {"model": "gmdh"},
        pytest.param(
            {"model": {"name": "boosting", "epochs": 3}, "backtest": {"folds": 2}}, marks=pytest.mark.slow
        ),
    ],
    ids=str,
)
def test_editing_later_data_changes_no_earlier_hindcast(train, lake, date, settings):
    lake.iloc[np.random.default_rng(0).choice(690, 40), :2] = np.nan
    edited = lake.copy()
    edited[date:] = edited[date:] * 1.5 + 7
    original, changed = (train(frame, **LAKE, **settings) for frame in (lake, edited))
    assert len(before(original, date))
    assert_frame_equal(before(original, date), before(changed, date), check_exact=True)
    assert not original.hindcast["forecast"].equals(changed.hindcast["forecast"])


@pytest.mark.slow
def test_later_rain_changes_neither_the_search_nor_an_earlier_drought_hindcast(train, climate):
    edited = climate.copy()
    edited.loc["2004":, "rain"] = 0.0
    original, changed, shorter = (
        train(frame, **DROUGHT, **SMALL) for frame in (climate, edited, climate[:"2004-06"])
    )
    for other in (changed, shorter):
        assert_frame_equal(original.trials, other.trials, check_exact=True)
        assert_frame_equal(before(original, "2004"), before(other, "2004"), atol=2e-5)


def test_a_spike_is_not_known_for_one_until_the_next_value_is_in(train, lake):
    spiked, stepped = lake.copy(), lake.copy()
    spiked.loc["2016-09-09", "level"] -= 90
    stepped.loc["2016-09-09":, "level"] -= 90
    runs = [train(frame, **LAKE) for frame in (spiked, stepped)]
    assert_frame_equal(*(before(run, "2016-09-09") for run in runs), atol=2e-5)
    assert pd.Timestamp("2016-09-09") not in set(runs[0].hindcast["issue_time"])
    assert "2016-09-09" in " ".join(runs[0].info["notes"])
    after = runs[0].hindcast.set_index("issue_time").loc["2016-09-10"]
    assert (after["forecast"] - after["observed"]).abs().max() < 3


def test_no_forecast_is_issued_while_a_fault_in_an_input_is_not_yet_known(train, lake):
    lake.loc["2016-09-09", "inflow"] = 900
    issued = set(train(lake, **LAKE).hindcast["issue_time"].dt.strftime("%m-%d"))
    assert [day in issued for day in ("09-08", "09-09", "09-10")] == [True, False, True]


@pytest.mark.slow
def test_the_same_seed_gives_the_same_run_on_any_number_of_threads(train, lake):
    first, second = (train(lake, **LAKE, **SMALL, trainer={"threads": threads}) for threads in (1, 2))
    assert_frame_equal(first.trials, second.trials, check_exact=True)
    assert_frame_equal(first.forecast, second.forecast, atol=2e-5)
    assert not train(lake, **LAKE, **SMALL, seed=1).trials["score"].equals(first.trials["score"])


def test_a_hindcast_is_issued_wherever_the_target_was_observed_and_gaps_are_never_scored(train, lake):
    lake.loc["2016-08-01":"2016-08-20", "inflow"] = np.nan
    lake = lake.drop(pd.date_range("2016-10-01", "2016-10-05"))
    run = train(lake, **LAKE, horizon=2)
    assert list(run.hindcast["issue_time"].unique()) == list(lake["2016-06-30":].index[:-1])
    assert run.hindcast["forecast"].notna().all()
    truth = lake["level"].reindex(run.hindcast["valid_time"]).to_numpy()
    np.testing.assert_array_equal(run.hindcast["observed"], truth)
    rmse = run.metrics.query("station == 'all' and lead == 'all' and metric == 'rmse'").set_index("model")[
        "value"
    ]
    last = lake["level"].reindex(run.hindcast["issue_time"]).to_numpy()
    assert rmse["persistence"] == pytest.approx(np.sqrt(np.nanmean((last - truth) ** 2)))
    assert rmse["ridge"] == pytest.approx(np.sqrt(np.nanmean((run.hindcast["forecast"] - truth) ** 2)))
    assert rmse["ridge"] < 0.8 * rmse["persistence"]


def test_an_input_that_gives_away_the_future_is_refused_unless_trusted(train, lake):
    lake["storage"] = (lake["level"] - 2980) ** 2.5
    assert train(lake, **LAKE).forecast["forecast"].notna().all()
    with pytest.raises(InputError, match=r"storage gives away the future.*data\.known"):
        train(lake, **LAKE, known="storage")
    lake["tomorrow"] = lake["level"].shift(-1)
    with pytest.raises(InputError, match=r"tomorrow gives away.*data\.exclude=\[tomorrow\].*data\.trusted"):
        train(lake, **LAKE)
    assert train(lake, **LAKE, trusted="tomorrow").forecast["forecast"].notna().all()


def test_the_coming_rain_is_refused_in_a_drought_run(train, climate):
    with pytest.raises(InputError, match=r"inches gives away the future.*change in rain"):
        train(climate.assign(inches=climate["rain"] / 25.4), **DROUGHT, known="inches")


@pytest.mark.parametrize("target", ["tmax_c", "tmin_c"])
def test_both_of_seouls_next_day_columns_are_refused_and_no_other(train, records, target):
    path = records / "temperature" / "seoul_ldaps_summer_daily.csv"
    with pytest.raises(InputError, match=r"data\.exclude=\[next_tmax_c,next_tmin_c\]"):
        train(path, station="station", target=target, horizon=1)


def test_the_calibration_may_not_reach_into_the_test_period(train, climate):
    with pytest.raises(InputError, match="test period starts in 2000"):
        train(climate, **DROUGHT, calibration=[1971, 2000])
    assert train(climate, **DROUGHT).info["calibration"] == [1951, 1989]


def test_a_record_low_is_not_clamped(train, lake):
    lake.loc["2016-07-01":, "level"] -= np.linspace(0, 35, len(lake["2016-07-01":]))
    run = train(lake, **LAKE, model={"name": "lstm", "epochs": 4})
    assert run.hindcast["forecast"].min() < lake["level"][:"2016-06"].min() - 25
