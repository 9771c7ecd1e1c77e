import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import gaugecast
from gaugecast import InputError
from gaugecast.forecast.named_windows import parse_windows, step_times
from gaugecast.io.record import Record
from gaugecast.io.step import Step

pytestmark = pytest.mark.filterwarnings("ignore:.*stale", "ignore:The model was fitted")
ACRE_FEET = 86400 / 43560


@pytest.fixture(scope="module")
def river(make_lake):
    return make_lake(1580).rename(columns={"inflow": "inflow_cfs"})  # it ends on 2019-04-29


@pytest.fixture(scope="module")
def run(train, river):
    return train(river, target="inflow_cfs", horizon=10, windows={"spring": "mar-may5", "week": 7})


def row(table, window, statistic):
    return table.set_index(["window", "statistic"]).loc[window, statistic]


@pytest.mark.parametrize(
    ("text", "step", "issued", "first", "last"),
    [
        ("apr-jul", Step("D"), "2021-02-01", "2021-04-01", "2021-07-31"),
        ("April to July", Step("D"), "2021-07-30", "2021-04-01", "2021-07-31"),
        ("apr-jul", Step("D"), "2021-07-31", "2022-04-01", "2022-07-31"),
        ("oct-sep", Step("D"), "2021-09-30", "2021-10-01", "2022-09-30"),
        ("dec-feb", Step("D"), "2020-01-10", "2019-12-01", "2020-02-29"),
        ("15 apr - jun15", Step("D"), "2021-01-01", "2021-04-15", "2021-06-15"),
        ("jul", Step("MS"), "2021-06-01", "2021-07-01", "2021-07-01"),
        ("farvardin", Step("D"), "2021-01-01", "2021-03-21", "2021-04-20"),
        ("jan2", Step("h"), "2021-01-01", "2021-01-02", "2021-01-02 23:00"),
        ("2days", Step("h"), "2021-01-01", "2021-01-01 01:00", "2021-01-03"),
        ("8-14", Step("D"), "2021-01-01", "2021-01-09", "2021-01-15"),
        ("3 months", Step("MS"), "2021-01-01", "2021-02-01", "2021-04-01"),
    ],
)
def test_a_window_covers_the_steps_that_it_names(text, step, issued, first, last):
    record = Record(step, step.range(pd.Timestamp("2020-01-01"), int(800 / step.days)), (), {})
    span = parse_windows({"w": text}, record, 50)["w"].steps(record, record.times.get_indexer([issued]))
    assert list(step_times(record, np.r_[span.first, span.stop - 1])) == [
        pd.Timestamp(first),
        pd.Timestamp(last),
    ]


@pytest.mark.parametrize(
    ("text", "step", "message"),
    [
        ("spring", Step("D"), "cannot be read. Write months as apr-jul"),
        ("0", Step("D"), "cannot be read"),
        ("apr40", Step("D"), "cannot be read"),
        ("60", Step("D"), "ends 60 days ahead, and the horizon is 50 days.*data.horizon=60"),
        ("7days", Step("MS"), "not a whole number"),
        ("apr15-jul", Step("MS"), "not made of whole steps"),
        ("apr-jul", Step("MS", "jalali"), "Jalali calendar"),
    ],
)
def test_a_window_that_does_not_fit_is_refused(text, step, message):
    record = Record(step, step.range(pd.Timestamp("2020-01-01"), 100), (), {})
    with pytest.raises(InputError, match=message):
        parse_windows({"w": text}, record, 50)


def test_a_running_window_is_what_was_observed_plus_each_path(run, river):
    flow, volume = river["inflow_cfs"], row(run.windows, "spring", "volume")
    so_far = flow["2019-03-01":].sum() * ACRE_FEET
    rest = run.paths.query("lead <= 6").groupby("path")["value"].sum() * ACRE_FEET
    assert (volume["unit"], volume["observed_steps"]) == ("acre-feet", 60)
    assert volume["so_far"] == pytest.approx(so_far)
    assert volume[["q05", "q95"]].tolist() == pytest.approx(
        so_far + np.quantile(rest, [0.05, 0.95], method="hazen")
    )
    earlier = [flow[f"{year}-03-01" : f"{year}-05-05"].sum() for year in range(2015, 2019)]
    assert volume["usual"] == pytest.approx(np.mean(earlier) * ACRE_FEET)
    assert row(run.windows, "week", "mean")["forecast"] == pytest.approx(run.forecast["forecast"][:7].mean())


def test_predict_repeats_the_windows_and_takes_more(run, command):
    printed = command(f"predict run={run.folder} windows.summer=jun-aug windows_file=windows.csv")
    assert "ends on 2019-08-31, which is 124 days ahead, and the horizon is 10 days" in printed
    saved, again = pd.read_csv(run.folder / "windows.csv"), pd.read_csv("windows.csv")
    assert_frame_equal(again[:4], saved)
    assert again["forecast"][4:].isna().all()


def test_a_window_with_many_gaps_has_no_forecast(run, river):
    few, many = (river.drop(river.index[-40:][:days]) for days in (3, 20))
    whole = row(run.windows, "spring", "volume")["so_far"]
    assert row(run.issue(few).windows, "spring", "volume")["so_far"] == pytest.approx(whole, rel=0.05)
    with pytest.warns(UserWarning, match="spring has no forecast, because too many"):
        assert np.isnan(row(run.issue(many).windows, "spring", "volume")["q50"])


def test_each_window_is_hindcast_and_scored_beside_the_simple_forecasts(run, river):
    rows = pd.read_csv(run.folder / "window_hindcast.csv").query("window == 'week'")
    came = [
        river["inflow_cfs"][start:end].sum() * ACRE_FEET for start, end in rows[["start", "end"]].to_numpy()
    ]
    assert rows["observed"].tolist() == pytest.approx(came)
    metrics = pd.read_csv(run.folder / "window_metrics.csv").query(
        "window == 'week' and station == lead == 'all'"
    )
    scores = metrics.set_index(["model", "metric"])["value"]
    held = river["inflow_cfs"][rows["issue_time"]].to_numpy() * 7 * ACRE_FEET
    assert scores["persistence", "mae"] == pytest.approx(np.abs(held - came).mean())
    assert scores["ridge", "rmse"] < scores["climatology", "rmse"]
    assert 0.8 < scores["ridge", "coverage_90"] < 0.97


@pytest.mark.slow
def test_rain_is_added_up_and_months_count_by_their_length(command, climate):
    climate[:-7].rename(columns={"tmean": "flow_m3s"}).abs().to_csv("months.csv")  # it ends in May
    line = "train data.path=months.csv data.target=[rain,flow_m3s] model=ridge search=none report=false"
    assert "Named windows" in command(f"{line} windows={{بهار:feb-jul}} output=run")
    table = gaugecast.load("run").windows.set_index(["target", "statistic"])
    past = climate["2010-02":"2010-05"].abs()
    assert table["so_far"].to_dict() == pytest.approx(
        {
            ("rain", "total"): past["rain"].sum(),
            ("flow_m3s", "volume"): past["tmean"] @ [28, 31, 30, 31] * 0.0864,
            ("flow_m3s", "mean"): past["tmean"] @ [28, 31, 30, 31] / 120,
        }
    )
    assert "horizon is 3 months" in command(f"{line} windows=4 output=refused", fails=True)
