"""The water balance and the level-storage curve, as they are found in a record."""

import numpy as np
import pandas as pd
import pytest

from gaugecast.data.balance.reservoirs import find_balance
from gaugecast.io.record import Record
from gaugecast.io.step import Step

DAY = 0.0864  # hm3 from one m3/s


def found(frames, target="storage", known=("release",), others=(), step="day"):
    frames = frames if isinstance(frames, list) else [frames]
    columns = {name: np.stack([each[name].to_numpy() for each in frames]) for name in frames[0]}
    record = Record(Step(step), frames[0].index, tuple("abc"[: len(frames)]), columns)
    balance, notes = find_balance(record, target, known, others, is_lake=False)
    return balance, " ".join(notes)


@pytest.mark.parametrize(
    ("storage", "flow"),
    [(1, 1), (810.714, 35.3147), (1e6, 86.4), (100, 0.0353147), (1, DAY)],
    ids=["hm3 and m3/s", "acre-feet and cfs", "m3 and ML a day", "1e4 m3 and kcfs", "hm3 and hm3 a day"],
)
def test_a_release_has_its_own_volume_in_any_units(dam, storage, flow):
    balance, notes = found(dam * {"level": 1, "storage": storage, "inflow": flow, "release": flow})
    assert balance.gains[0, 0] == pytest.approx([0, -DAY * storage / flow, 0], rel=1e-4)
    assert "* inflow - " in notes


def test_names_are_not_needed(dam):
    balance, _ = found(dam.set_axis(list("wxyz"), axis=1), "x", ["z"])
    assert balance.gains.sum() == pytest.approx(-DAY, rel=0.02)


@pytest.mark.parametrize(("shift", "shares"), [(-1, [1, 0, 0]), (1, [0, 0, 1])])
def test_a_flow_may_be_stamped_a_step_early_or_late(dam, shift, shares):
    balance, _ = found(dam.assign(release=dam["release"].shift(shift)))
    assert balance.gains[0, 0] == pytest.approx(-DAY * np.array(shares))


def test_of_a_total_and_its_parts_the_planned_ones_are_kept(dam):
    canal = np.random.default_rng(1).uniform(0, 0.5, len(dam)) * dam["release"]
    parts = dam.assign(canal=canal, turbines=dam["release"] - canal)
    for known in (("release",), ("turbines",), ("canal", "turbines")):
        balance, _ = found(parts, known=known)
        assert balance.planned == known
        assert balance.gains.sum(axis=2)[0] == pytest.approx(-DAY)


@pytest.mark.parametrize("columns", [["level", "storage"], ["level"]])
def test_the_curve_gives_the_fall_at_each_level_and_below_all_that_were_seen(dam, columns):
    balance, notes = found(dam[[*columns, "inflow", "release"]], "level")
    (curve,), low, high = balance.curves, dam["level"].min(), dam["level"].max()
    levels = np.linspace(low - (high - low) / 4, high, 6)
    falls = levels - curve.level(curve.volume(levels) + balance.gains.sum())
    assert falls == pytest.approx(DAY / (levels - 100), rel=0.05)
    assert "level-storage curve" in notes


def test_a_noisy_gauge_and_a_few_faults_do_not_hide_it(dam):
    storage = dam["storage"] + np.random.default_rng(1).normal(0, 1, len(dam))
    storage.iloc[100::400] += 40
    balance, _ = found(dam.drop(columns="level").assign(storage=storage))
    assert balance.gains.sum() == pytest.approx(-DAY)


def test_a_known_inflow_is_planned_only_beside_a_planned_release(dam):
    assert found(dam, known=("inflow", "release"))[0].planned == ("inflow", "release")
    assert found(dam, known=("inflow",))[0] is None


def test_a_release_in_no_balance_is_said_to_be_an_ordinary_input(dam):
    unrelated = dam.assign(release=dam["release"].to_numpy()[::-1])
    for frame in (unrelated, dam.drop(columns="inflow")):
        balance, notes = found(frame)
        assert balance is None
        assert "release could not be tied to a water balance of storage" in notes
    balance, notes = found([dam, unrelated, dam])
    assert balance.gains.sum(axis=(1, 2)) == pytest.approx([-DAY, 0, -DAY])
    assert "could not be tied to a water balance at b." in notes


def test_two_gauges_of_the_same_thing_are_no_balance():
    random = np.random.default_rng(0)
    heat = 20 + pd.Series(random.normal(size=1000), pd.date_range("2000", periods=1000)).ewm(3).mean()
    frame = pd.DataFrame({name: heat + random.normal(0, 0.02, 1000) for name in ("t", "east", "west")})
    assert found(frame, "t", ["east", "west"]) == (None, "")


@pytest.mark.parametrize("lake", ["shasta", "oroville", "powell"])
@pytest.mark.parametrize("target", ["storage_af", "level_ft"])
def test_real_lakes(records, lake, target):
    frame = pd.read_csv(records / "reservoir" / f"{lake}_daily.csv", index_col=0, parse_dates=True)[:4000]
    balance, _ = found(frame, target, ["outflow_cfs"])
    assert balance.gains[0, 0] * balance.curves[0].area == pytest.approx([0, -86400 / 43560, 0])
