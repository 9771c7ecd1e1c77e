"""The outlook in words and tables, on the page and in the console."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from gaugecast.cli.console import show_outlook
from gaugecast.io.output import chance_text
from gaugecast.io.variable import Variable
from gaugecast.report.briefing import Briefing
from gaugecast.report.fan import draw_fan
from gaugecast.report.maps import draw_chance_map
from gaugecast.report.outlook import overview_table
from gaugecast.report.panel import with_unit
from gaugecast.report.sentences import in_words
from gaugecast.report.table import joint_cells, round_leads
from gaugecast.targets.plain import JointTable


@pytest.fixture(scope="module")
def low_lake(run, make_lake):
    """Its threshold lies a little below the latest level, and below the median."""
    frame = make_lake()
    frame = frame[: frame["level"][600:].to_numpy().argmin() + 598]
    threshold = round(frame["level"].iloc[-1] - frame["level"].diff().std() * 4, 2)
    settings = {"data.target": "level", "data.horizon": 40, "thresholds": [float(threshold)], "report": False}
    return run(settings, frame).run_result.results[0].outlook


def test_the_words_give_the_chance_and_date_of_a_crossing(low_lake):
    (crossing,), text = low_lake.crossings.itertuples(), " ".join(in_words(Briefing(low_lake)))
    end = low_lake.table["valid_time"].max()
    assert (
        f"falls below {crossing.threshold:,g} at any time by {end:%F} is {chance_text(crossing.chance)}."
        in text
    )
    assert f"likely around {crossing.likely:%F} (80% range {crossing.early:%F} to {crossing.late:%F})" in text


def test_the_console_sums_up_a_long_horizon(low_lake, capsys):
    show_outlook(low_lake)
    printed = capsys.readouterr().out
    assert re.findall(r"^\d{4}-\S+ +(\d+)", printed, re.MULTILINE) == ["1", *map(str, range(5, 41, 5))]
    assert "Ever below" in printed and "above" not in printed.lower() and "9 of the 40 leads" in printed


def test_a_simple_forecast_that_won_stands_beside_the_model(low_lake, capsys):
    outlook = replace(low_lake, table=low_lake.table.assign(simple_forecast=2990.0))
    show_outlook(outlook)
    assert re.search(r"(?s)Simple forecast.* 2,990", capsys.readouterr().out)
    (line,) = (
        each for each in draw_fan(Briefing(outlook)).axes[0].lines if each.get_label() == "simple forecast"
    )
    assert line.get_ydata()[-1] == 2990


def test_the_console_sums_up_many_stations_and_is_never_certain(network, capsys):
    outlook = network.run_result.results[0].outlook
    show_outlook(replace(outlook, table=outlook.table.round({"p_ever_below_47": 0})))
    printed = capsys.readouterr().out
    assert "12 of the 100 stations" in printed and ">99%" in printed
    assert not re.search(r"\b(0|100)%", printed)


def test_the_overview_begins_with_the_highest_risk_and_sorts_by_value(network):
    outlook = network.run_result.results[0].outlook
    table, ever = overview_table(Briefing(outlook)), outlook.table.query("lead == 4").set_index("station")
    stations = [row[0].text for row in table.rows]
    assert ever.loc[stations, "p_ever_below_47"].round(2).is_monotonic_decreasing
    ranks = np.array(table.ranks)[:, table.header.index("In 4 days")]
    assert ever.loc[np.take(stations, ranks.argsort()), "forecast"].is_monotonic_increasing


def test_a_map_puts_each_chance_at_its_station_across_the_date_line(network):
    outlook = network.run_result.results[0].outlook
    (dots,) = draw_chance_map(Briefing(outlook)).axes[0].collections
    names = [f"gauge {10 * (lat - 40) + lon - 175:.0f}" for lon, lat in dots.get_offsets()]
    ever = outlook.table.query("lead == 4").set_index("station")["p_ever_below_47"]
    assert list(dots.get_array()) == pytest.approx(list(100 * ever[names]))
    assert draw_chance_map(Briefing(replace(outlook, locations=None))) is None


@pytest.mark.parametrize(
    ("name", "unit", "label"),
    [
        ("level_ft", "ft", "level (ft)"),
        ("Flow (m3/s)", "m3/s", "Flow (m³/s)"),
        ("TMP", "°F", "TMP (°F)"),
        ("flow_in", "in", "flow_in"),
        ("spi3", None, "spi3"),
    ],
)
def test_an_axis_has_the_name_and_the_unit_once(low_lake, name, unit, label):
    record = replace(low_lake.record, variables={name: Variable(unit=unit)})
    outlook = replace(low_lake, target=replace(low_lake.target, name=name), record=record)
    assert with_unit(Briefing(outlook)) == label


def test_a_joint_table_sorts_by_its_numbers():
    text = pd.DataFrame(
        {"station": list("dcba"), "chance": ["12%", "1%", "<1%", "–"], "rain": ["1,200", "90", "−3.5", "0"]}
    )
    table = joint_cells(JointTable("a.csv", text, "A", text, 1))
    assert np.transpose(table.ranks).tolist() == [[4, 3, 2, 1], [4, 3, 2, 1], [4, 3, 1, 2]]


@pytest.mark.parametrize("most", [2, 7, 12])
def test_round_leads_keep_both_ends_and_fit(most):
    for horizon in range(1, 400):
        leads = round_leads(horizon, most)
        assert (leads[0], leads[-1]) == (1, horizon) and len(leads) <= most
