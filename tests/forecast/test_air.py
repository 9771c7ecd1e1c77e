"""Tomorrow's air-quality index from an hourly file that ends this afternoon."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy.signal import lfilter

from gaugecast.indices import aqi
from gaugecast.indices.daily import UnfinishedDay

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
AFTERNOON = "2021-02-10 15:00"


@pytest.fixture(scope="module")
def air():
    """Episodes of haze that last a day or two, and ozone that peaks in the afternoon."""
    random, times = np.random.default_rng(0), pd.date_range("2020-01-01", "2021-02-12 23:00", freq="h")
    haze, sun = lfilter([0.14], [1, -0.98], random.normal(size=(2, len(times))))
    columns = {
        "pm25_ugm3": 45 * np.exp(haze),
        "pm10_ugm3": 90 * np.exp(haze + 0.3 * sun),
        "o3_ugm3": 70 * np.exp(0.5 * sun) * (1 + 0.6 * np.sin((times.hour - 8) * np.pi / 12)),
    }
    return (pd.DataFrame(columns, times) * random.lognormal(0, 0.05, (len(times), 3))).round(1)


@pytest.fixture(scope="module")
def run(train, air):
    return train(air[:AFTERNOON], data="air")


@pytest.mark.slow
def test_the_index_is_read_from_the_joint_paths(run):
    table = pd.read_csv(run.folder / "air_quality.csv", index_col="valid_time")
    assert list(table.index) == ["2021-02-10", "2021-02-11"] and (table["hours_seen"] == 16).all()
    paths = run.paths.query("lead == 2").pivot(index="path", columns="target", values="value")
    found, tomorrow = aqi.air_quality("hj633", dict(paths.items())), table.iloc[1]
    assert tomorrow["p_good"] == pytest.approx(np.mean(found.grade == 1))
    assert tomorrow["q05"] < tomorrow["index"] == np.sort(found.value)[99] < tomorrow["q95"]
    assert table.filter(like="p_primary_").sum(axis=1).to_numpy() == pytest.approx(1)
    assert paths.corr("spearman")["pm25_ugm3"]["pm10_ugm3"] > 0.8


@pytest.mark.slow
def test_the_hours_of_today_improve_the_verified_chances(run):
    scores = pd.read_csv(run.folder / "air_quality_scores.csv", index_col=["hours_seen", "lead"])
    assert scores["rps"][16, 1] < 0.6 * scores["rps"][0, 1]
    assert scores["rps"][16, 2] < min(scores["rps"][0, 2], scores["rps_climatology"][16, 2])
    assert scores["coverage_90"].mean() == pytest.approx(0.9, abs=0.06)


@pytest.mark.slow
def test_a_peak_that_was_measured_is_never_contradicted(run, air):
    later = air["2021-02-10 16:00":"2021-02-11 13:00"].copy()
    later.loc["2021-02-11 02:00":"2021-02-11 09:00"] *= 2.5
    today, issued = later.loc["2021-02-11"], run.issue(later, accept_latest=True)
    lowest = issued.paths.query("lead == 1").groupby("target")["value"].min()
    assert lowest["o3_ugm3"] >= today["o3_ugm3"].rolling(8).mean().max() - 1e-3
    assert lowest["pm25_ugm3"] >= today["pm25_ugm3"].sum() / 24
    assert list(issued.air_quality["valid_time"].dt.day) == [11, 12]


@pytest.mark.slow
def test_predict_repeats_the_run_and_a_whole_day_needs_no_hours(run, air):
    assert_frame_equal(run.predict(air[:AFTERNOON]), run.forecast)
    assert (run.predict(air)["hours_seen"] == 0).all()


@pytest.mark.slow
def test_a_pollutant_that_lacks_yesterday_still_counts_tomorrow(run, air):
    later = air[:"2021-02-12 15:00"].copy()
    later.loc["2021-02-11 05:00":"2021-02-11 20:00", "pm25_ugm3"] = np.nan
    assert list(run.issue(later).air_quality["lacking"]) == ["", ""]
    later.loc["2021-02-12", "pm25_ugm3"] = np.nan
    with pytest.warns(UserWarning, match="issued from 2021-02-10"):
        assert list(run.issue(later).air_quality["lacking"]) == ["", "pm25_ugm3"]


@pytest.mark.slow
def test_a_short_record_says_that_it_does_not_use_the_hours(train, air):
    run = train(air["2020-12-10":AFTERNOON], data="air", target="pm25_ugm3")
    assert any("does not use the hours of 2021-02-10" in note for note in run.info["notes"])


@pytest.mark.parametrize("statistic", ["mean", "max", "max8h"])
@pytest.mark.parametrize("seen", [1, 7, 16, 23])
def test_the_two_parts_of_a_day_make_its_figure(air, statistic, seen):
    hours = air["o3_ugm3"].to_numpy().reshape(-1, 24).copy()
    hours[::3, 0] = np.nan
    rest = UnfinishedDay(hours, seen, statistic).rest
    so_far = UnfinishedDay(np.where(np.arange(24) < seen, hours, np.nan), seen, statistic)
    np.testing.assert_allclose(
        so_far.whole(rest[:, None]).T, aqi.daily_statistic(hours.reshape(1, -1), statistic)
    )
