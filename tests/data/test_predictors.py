"""Files joined by time, each as it was known."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from gaugecast import InputError
from gaugecast.data.dataset import Dataset
from gaugecast.io.record import Record
from gaugecast.io.step import Step

pytestmark = pytest.mark.filterwarnings("ignore:.*stale")
PERIODS = {"data": "spi", "val_start": "1990-01-01", "test_start": "2000-01-01"}


def counting(step, start, length):
    return Record(
        step,
        step.range(pd.Timestamp(start), length),
        ("station",),
        {"x": np.arange(length, dtype=float)[None]},
    )


def joined(main, predictor, delay=0, known=()):
    return Dataset(main, {"p": predictor}, {"p": delay}, known).joined(len(main.times)).columns["p"][0]


def test_a_month_is_known_to_days_only_once_it_has_ended():
    days, months = counting(Step("day"), "2001-02-27", 4), counting(Step("month"), "2001-01-01", 12)
    assert joined(days, months).tolist() == [0, 1, 1, 1]
    assert joined(days, months, known=("p",)).tolist() == [1, 1, 2, 2]
    np.testing.assert_array_equal(joined(days, months, delay=1), [np.nan, 0, 0, 0])


def test_a_gregorian_month_does_not_leak_into_the_jalali_month_that_ends_before_it():
    farvardin = counting(Step("month", "jalali"), "2001-03-21", 2)
    assert joined(farvardin, counting(Step("month"), "2001-01-01", 12)).tolist() == [2, 3]


@pytest.mark.slow
def test_a_predictor_gives_what_the_same_column_in_the_file_does(train, climate):
    together = train(climate[["rain", "index"]], **PERIODS)
    apart = train(climate[["rain"]], predictors=climate[["index"]], **PERIODS)
    assert_frame_equal(together.hindcast, apart.hindcast)


@pytest.mark.slow
def test_one_that_ends_a_little_early_is_delayed_in_training_too(train, climate):
    early = train(climate[["rain"]], predictors=climate[["index"]][:-2], **PERIODS)
    delayed = train(climate[["rain"]], predictors=climate[["index"]], delay=2, **PERIODS)
    assert early.forecast["issue_time"].max() == climate.index[-1]
    assert_frame_equal(early.hindcast, delayed.hindcast)


@pytest.mark.slow
def test_one_that_ended_long_ago_is_left_out_in_training_and_refused_in_predict(train, climate):
    stale = train(climate[["rain"]], predictors=climate[["index"]][:-40], **PERIODS)
    assert any(note.startswith("index is left out") for note in stale.info["notes"])
    assert_frame_equal(stale.hindcast, train(climate[["rain"]], **PERIODS).hindcast)
    run = train(climate[["rain"]][:-20], predictors=climate[["index"]][:-20], **PERIODS)
    with pytest.raises(InputError, match="index ends 20 months before"):
        run.predict(climate[["rain"]])


def test_one_that_starts_late_costs_no_years(train, climate):
    run = train(climate[["rain"]], predictors=climate[["index"]]["1975":], **PERIODS)
    assert run.info["periods"]["training"][0].startswith("1951")
    assert "gap of index" in run.model.forecaster.members[0].encoder.labels


def test_a_centred_index_does_not_leak_its_future_month(train, climate):
    oni = climate["index"].rolling(3, center=True, min_periods=1).mean().rename("oni")
    edited = oni.where(oni.index < "2005-01-01", oni + 0.5)
    runs = [train(climate[["rain"]], predictors=each, **PERIODS).hindcast for each in (oni, edited)]
    assert_frame_equal(*(each[each["issue_time"] <= "2005-01-01"] for each in runs))


def test_namesakes_are_told_apart_after_renaming_and_reordering(train, climate, tmp_path):
    def save(end, **columns):
        for name, column in columns.items():
            climate[column][:end].rename("value").to_csv(tmp_path / f"{name}.csv")
        return [tmp_path / f"{name}.csv" for name in columns]

    run = train(climate[["rain"]][:-3], predictors=save(-3, a="index", b="tmean"), **PERIODS)
    expected = run.predict(climate[["rain"]], predictors=save(None, a="index", b="tmean"))
    assert_frame_equal(
        run.predict(climate[["rain"]], predictors=save(None, a="tmean", new="index")), expected
    )
    with pytest.warns(UserWarning, match="a:value ends 3 month"):
        run.predict(climate[["rain"]], predictors=save(None, a="tmean"))
