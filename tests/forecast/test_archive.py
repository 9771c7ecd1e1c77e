import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy.signal import lfilter

import gaugecast
from gaugecast import InputError
from gaugecast.evaluation.hindcast import Hindcast
from gaugecast.evaluation.refit import advise
from gaugecast.forecast.archive import add_to_archive
from gaugecast.io.step import Step

pytestmark = pytest.mark.filterwarnings("ignore:.*stale")
FITTED = 650  # rows, up to 2016-10-11


@pytest.fixture(scope="module")
def run(train, make_lake):
    return train(make_lake()[:FITTED], target="level", thresholds=[3000])


@pytest.fixture(scope="module")
def issued(run, make_lake):
    """The predictions of six days in a row."""
    return [run.issue(make_lake()[: FITTED + day]) for day in range(6)]


@pytest.fixture
def archive(issued, tmp_path):
    path = tmp_path / "issued.csv"
    for each in issued[:5]:
        add(path, each)
    return path


def add(path, prediction):
    return add_to_archive(path, prediction.models, prediction.outlooks)


def overall(metrics):
    return metrics.query("station == lead == 'all'").set_index(["model", "metric"])["value"]


def test_the_daily_routine(run, lake, command):
    lake[: FITTED + 2].to_csv("today.csv")
    predict = f"predict run={run.folder} data.path=today.csv archive=issued.csv"
    verify = f"verify run={run.folder} data.path=today.csv archive=issued.csv output=scores.csv"
    assert "Added 1 forecast" in command(predict)
    assert "None of its 3 rows has been observed yet" in command(verify)
    first = Path("issued.csv").read_bytes()
    lake[: FITTED + 2].assign(rain=lambda rows: rows["rain"].mask(rows.index == rows.index[-1], 9)).to_csv(
        "today.csv"
    )
    assert "so nothing was added. This forecast differs" in command(predict)
    assert Path("issued.csv").read_bytes() == first
    lake[: FITTED + 4].to_csv("today.csv")
    command(predict)
    assert Path("issued.csv").read_bytes().startswith(first)
    printed = command(verify)
    assert "2 of 6 rows have been observed" in printed
    assert "in the hindcast" in printed
    assert "too early" in printed
    assert list(pd.read_csv("scores.csv")) == list(run.metrics)


def test_scores_are_those_of_the_archived_rows(run, archive, lake):
    rows, scores = pd.read_csv(archive), overall(run.verify(lake, archive=archive).metrics)
    observed, last = (lake["level"][rows[time]].to_numpy() for time in ("valid_time", "issue_time"))
    assert scores["ridge", "pairs"] == 15
    assert scores["ridge", "mae"] == pytest.approx(np.abs(rows["forecast"] - observed).mean())
    assert scores["persistence", "mae"] == pytest.approx(np.abs(last - observed).mean())
    assert scores["ridge", "brier_above_3000"] == pytest.approx(
        ((rows["p_above_3000"] - (observed > 3000)) ** 2).mean()
    )
    assert set(scores.index.levels[0]) == set(run.metrics["model"])


def test_a_forecast_that_the_model_was_fitted_past_is_neither_kept_nor_scored(run, archive, lake):
    before = archive.read_bytes()
    with pytest.warns(UserWarning, match="was not added"), pytest.warns(UserWarning, match="fitted up to"):
        early = run.predict(lake, issue_time="2016-09-01", archive=archive)
    assert archive.read_bytes() == before
    pd.concat([early, run.forecast]).to_csv(archive, index=False)
    with pytest.warns(UserWarning, match="3 rows of level are not scored, because their model was fitted"):
        assert overall(run.verify(lake, archive=archive).metrics)["ridge", "pairs"] == 3


@pytest.mark.slow
def test_a_refitted_run_with_other_thresholds_and_targets_shares_the_archive(train, run, archive, lake):
    newer = train(lake[: FITTED + 4], refit=run.folder, thresholds=[3001])
    before, text = pd.read_csv(archive), archive.read_bytes()
    with pytest.warns(UserWarning, match="already holds"):
        newer.predict(archive=archive)
    with pytest.warns(UserWarning, match="needed new columns"):
        newer.predict(lake[: FITTED + 5], archive=archive)
    assert_frame_equal(pd.read_csv(archive)[:15][list(before)], before, check_dtype=False)
    assert [each.read_bytes() for each in archive.parent.glob("*.bak")] == [text]
    both = train(lake[:FITTED], target=["level", "inflow"])
    with pytest.warns(UserWarning, match="for level at 1 station, which is not added again"):
        both.predict(archive=archive)
    with pytest.warns(UserWarning, match="15 of the 18 scored rows of level came from other runs"):
        found = newer.verify(lake, archive=archive)
    assert {"brier_above_3000", "brier_above_3001"} <= set(found.metrics["metric"])
    with pytest.warns(UserWarning, match="other runs"):
        assert set(both.verify(lake, archive=archive).metrics["target"]) == {"level", "inflow"}


def test_two_writers_lose_nothing_and_repeat_nothing(issued, tmp_path):
    path = tmp_path / "issued.csv"
    with ThreadPoolExecutor(4) as pool:
        added = list(pool.map(lambda each: add(path, each).added, issued * 2))
    assert sum(added) == 6
    assert pd.read_csv(path).groupby("issue_time").size().tolist() == [3] * 6


def test_a_failed_write_leaves_the_archive_as_it_was(issued, archive, monkeypatch):
    def full(_):
        raise OSError("No space left on device")

    before = archive.read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        with pytest.raises(OSError, match="No space"):
            add(archive, issued[5])
    assert archive.read_bytes() == before
    assert add(archive, issued[5]).added == 1


@pytest.mark.parametrize(
    "style",
    [
        {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y", "encoding": "utf-8-sig"},
        {"date_format": "%m/%d/%y", "lineterminator": "\r\n"},
        {"sep": "\t", "encoding": "utf-16"},
    ],
)
def test_an_archive_that_a_spreadsheet_has_saved_goes_on(run, issued, archive, lake, style):
    expected, before = run.verify(lake, archive=archive).metrics, pd.read_csv(archive)
    rows = pd.read_csv(archive, parse_dates=["issue_time", "valid_time", "fitted_to"])
    rows.assign(remark="checked").sort_values("forecast").to_csv(archive, index=False, **style)
    assert_frame_equal(run.verify(lake, archive=archive).metrics, expected)
    assert [add(archive, each).added for each in issued[4:]] == [0, 1]
    after = pd.read_csv(archive).sort_values(["issue_time", "lead"], ignore_index=True)[:15]
    assert_frame_equal(after, before.assign(remark="checked"), check_dtype=False)


def test_a_station_keeps_the_zeros_that_a_spreadsheet_took(train, lake, tmp_path):
    lakes = pd.concat([lake.assign(site="00123"), lake.assign(site="=b")])
    run, path = train(lakes, target="level", station="site"), tmp_path / "issued.csv"
    run.predict(archive=path)
    path.write_text(path.read_text().replace(",00123,", ",123,"))
    with pytest.warns(UserWarning, match="nothing was added"):
        run.predict(archive=path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.drop(columns="q05"), "not an archive of forecasts: it has no column q05"),
        (lambda rows: rows.assign(lead=rows["lead"][::-1].to_numpy()), "line 2: .* is not a lead of 3 days"),
        (lambda rows: rows.assign(q90=rows["q90"].mask(rows.index == 4)), "line 6, column 'q90'"),
        (lambda rows: rows.assign(latest=rows["latest"] - 50), "belongs to another record"),
    ],
)
def test_a_damaged_or_foreign_archive_is_named_and_left_alone(issued, archive, change, message):
    change(pd.read_csv(archive)).to_csv(archive, index=False)
    before = archive.read_bytes()
    with pytest.raises(InputError, match=message):
        add(archive, issued[5])
    assert archive.read_bytes() == before


def test_no_path_destroys_an_archive_an_input_or_a_run(run, archive, lake, command):
    lake.to_csv("lake.csv")
    for line, message in {
        "predict archive=lake.csv": "is an input",
        f"predict archive={run.folder}/forecast.csv": "part of a run",
        "predict archive=new.csv output=new.csv": "both name",
        "predict output=issued.csv": "is an archive",
        "verify archive=issued.csv output=issued.csv": "is an input",
        "verify archive=absent.csv": "absent or empty",
    }.items():
        assert message in command(f"{line} run={run.folder} data.path=lake.csv", fails=True)
    with pytest.raises(InputError, match="part of a run"):
        run.predict(archive=run.folder / "hindcast.csv")


@pytest.mark.slow
def test_the_chances_of_a_drought_outlook_are_scored(train, climate, tmp_path):
    run, path = train(climate[:-12], data="spi", target="rain"), tmp_path / "issued.csv"
    for months in range(12, 3, -1):
        run.predict(climate[:-months], archive=path)
    assert not list(tmp_path.glob("*.bak"))
    found = set(run.verify(climate, archive=path).metrics["metric"])
    assert {"class_accuracy", "brier_near_normal", "skill_vs_fallen_rain"} <= found
    assert {name for name in found if "drought" in name} <= set(run.metrics["metric"])
    assert any("drought" in name for name in found)


def advice(seed, days, growth=1.0, simple_growth=1.0, band=1.645, horizon=9):
    """For forecasts of a random walk, whose errors overlap from one day to the next."""
    noise = np.random.default_rng(seed).normal(size=(2, days + horizon))
    leads = np.arange(1, horizon + 1)
    errors = [
        np.stack([lfilter(np.ones(lead), 1, each)[lead : lead + days] for lead in leads], 1) for each in noise
    ]
    times = pd.date_range("2020-01-01", periods=days).repeat(horizon)
    table = pd.DataFrame({"station": "a", "issue_time": times, "lead": np.tile(leads, days), "observed": 0.0})
    point, width = growth * errors[0].ravel(), growth * band * np.sqrt(table["lead"])
    table = table.assign(forecast=point, q05=point - width, q95=point + width)
    issued = Hindcast(table, {}, {"persistence": simple_growth * errors[1].ravel()}, np.zeros(0), [])
    usual = pd.DataFrame(
        {"station": "a", "lead": leads.astype(str), "metric": "mae", "value": 0.8 * leads**0.5}
    )
    tested = pd.concat([usual.assign(model=name) for name in ("ridge", "persistence")])
    return advise(issued, tested, "ridge", Step("D"))


def test_a_refit_is_advised_for_a_real_loss_and_not_for_chance_or_a_hard_season():
    assert not any(advice(seed, 120).refit for seed in range(10))
    assert not advice(0, 120, growth=3, simple_growth=3).refit
    assert sum("may still be chance" in advice(seed, 20, growth=2).text for seed in range(10)) > 5
    assert "too early" in advice(0, 15, growth=10).text
    assert "times those of the hindcast" in advice(0, 120, growth=3).text
    assert "90% band held only" in advice(0, 120, band=0.5).text


@pytest.mark.filterwarnings("ignore")
def test_a_run_of_the_first_release_can_be_archived_and_verified(tmp_path):
    run, path = gaugecast.load(Path(__file__).parents[1] / "release/saved/format_1/ridge"), tmp_path / "a.csv"
    forecast, record = run.predict(archive=path), run.model.dataset.record
    frame = pd.DataFrame({name: values[0] for name, values in record.columns.items()}, record.times)
    later = frame.reindex(frame.index.union(forecast["valid_time"])).ffill()
    scores = overall(run.verify(later, archive=path).metrics)
    assert scores["persistence", "mae"] == 0
    assert scores["ridge", "pairs"] == len(forecast)
    with pytest.raises(InputError, match="has no paths"):
        run.issue(windows=1)
