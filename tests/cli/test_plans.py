"""Several plans for a release, side by side."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gaugecast import InputError

pytestmark = pytest.mark.filterwarnings("ignore:.*stale", "ignore:.*lost to")
DAY, HORIZON = 0.0864, 10
PLANNED = {"target": "storage", "known": "release", "horizon": HORIZON}


@pytest.fixture(scope="module")
def run(train, dam):
    return train(dam[:-HORIZON], thresholds=[round(dam["storage"].iloc[-HORIZON - 1]) - 20], **PLANNED)


@pytest.fixture
def coming(dam):
    return dam.index[-HORIZON:]


def test_numbers_files_and_columns_give_one_table_and_one_figure(command, run, coming):
    pd.DataFrame({"Release": 20.0}, coming).to_csv("low.csv")
    pd.DataFrame({"=rising": np.linspace(20, 40, HORIZON), "high": 90.0}, coming).to_csv("more.csv")
    printed = command(
        f"plans run={run.folder} plans=[low.csv,more.csv,25] "
        "output=leads.csv summary=plans.csv figure=plans.svg"
    )
    summary, leads = pd.read_csv("plans.csv"), pd.read_csv("leads.csv")
    assert summary["plan"].tolist() == ["low", "'=rising", "high", "25"]
    assert summary["mean_release"].tolist() == pytest.approx([20, 30, 90, 25])
    assert summary["difference"].to_numpy() == pytest.approx(
        -DAY * HORIZON * np.array([0, 10, 70, 5]), abs=1e-3
    )
    assert summary.filter(like="p_ever_below").iloc[[0, 2], 0].round().tolist() == [0, 1]
    assert leads.query("lead == @HORIZON")["q05"].tolist() == summary["q05"].tolist()
    assert "Against low" in printed
    assert "plan =rising" in Path("plans.svg").read_text(encoding="utf-8")


def test_a_plan_gives_what_predict_gives_and_leaves_the_past_alone(run, dam, coming):
    expected = run.predict(pd.concat([dam[:-HORIZON], dam.loc[coming, ["release"]]]))
    plan = dam["release"].where(dam.index >= coming[0], 0)
    table = run.compare_plans({"real": plan}).table
    pd.testing.assert_frame_equal(table[expected.columns], expected)
    with pytest.warns(UserWarning, match="has seen what followed"):
        earlier = run.compare_plans([7], dam, issue_time="2014-06-01").table
    assert earlier["valid_time"].min() == pd.Timestamp("2014-06-02")
    assert set(earlier["planned_release"]) == {7}


def test_a_monthly_value_holds_through_its_month(run):
    plan = pd.Series([10.0, 30.0, 50.0], pd.date_range("2014-11-01", periods=3, freq="MS"))
    table = run.compare_plans(plan).table
    assert table["planned_release"].tolist() == [
        10 if time.month == 11 else 30 for time in table["valid_time"]
    ]


def test_cautions_name_their_plan(run, coming):
    with pytest.warns(UserWarning) as caught:
        run.compare_plans({"short": pd.Series(20.0, coming[:4]), "cfs": 900, "pumped": -900})
    notes = "\n".join(str(each.message) for each in caught)
    assert "Plan short: release has no value at 6 of the 10 leads" in notes
    assert "Plan cfs: release is planned at 900, outside its record" in notes
    assert "Plan cfs: storage may reach its lower limit" in notes
    assert "Plan pumped: With this plan, storage may rise above its highest value" in notes


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "Name the plans"),
        ("plans=[20,20]", "Two plans are called 20"),
        ("plans=[old.csv]", "The plan old has no value of release in the 10 days from 2014-11-26"),
        ("plans=[record.csv]", "needs the column release"),
        ("plans=[old.csv] summary=old.csv", "is an input"),
        ("plans=[20] figure=plans.csv", "must end in"),
    ],
)
def test_bad_plans_are_refused(command, run, dam, arguments, message):
    dam[["release"]][:30].to_csv("old.csv")
    dam[["storage", "inflow"]].to_csv("record.csv")
    assert message in command(f"plans run={run.folder} {arguments}", fails=True)


@pytest.mark.slow
def test_each_station_follows_its_own_plan(train, dam, coming):
    past = pd.concat([dam[:-HORIZON].assign(site=name) for name in ("a", "b")])
    run = train(past, station="site", **PLANNED)
    plans = pd.concat(
        [
            pd.DataFrame({"site": "a", "x": 20, "y": 30}, coming),
            pd.DataFrame({"site": "b", "x": 20, "y": 15}, coming),
        ]
    )
    compared = run.compare_plans(plans)
    assert compared.summary["difference"].to_numpy() == pytest.approx(
        DAY * HORIZON * np.array([0, -10, 0, 5]), abs=1e-3
    )
    assert len(compared.figure().axes) == 4
    with pytest.raises(InputError, match="needs a column that names them"):
        run.compare_plans([20, 30])


@pytest.mark.slow
def test_a_run_without_a_balance_or_a_plan_says_so(train, dam):
    with pytest.warns(UserWarning, match="release is not tied to a water balance"):
        train(dam.drop(columns="inflow"), **PLANNED).compare_plans([20, 30])
    with pytest.raises(InputError, match="reads no plan"):
        train(dam, target="storage").compare_plans([20, 30])


def test_the_help_shows_how_to_name_plans(command):
    assert "{dry:low.csv,steady:25}" in command("plans --help")
