from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from gaugecast.evaluation.verdict import overall
from gaugecast.indices.classes import drought_events
from gaugecast.io.step import Step
from gaugecast.report.comparison import regression, taylor_point
from gaugecast.report.fan import draw_fan
from gaugecast.report.skill import draw_skill
from gaugecast.report.style import FULL, panels, short
from gaugecast.report.timeline import label_times
from gaugecast.report.timeseries import draw_record, hindcast_figure
from gaugecast.report.view import ResultView


def drawn(axes, label):
    return next(each for each in axes.get_children() if each.get_label() == label)


def test_the_fan_follows_the_last_observation(drought):
    (result,) = drought.run_result.results
    (axes,) = draw_fan(ResultView(result).briefing).axes
    steps, values = drawn(axes, "forecast").get_data()
    assert list(steps) == [len(result.record.times) - 1 + lead for lead in range(4)]
    assert list(values) == [result.observed[0, -1], *result.forecast["forecast"]]
    assert drawn(axes, "90% band").get_paths()[0].get_extents().ymax == result.forecast["q95"].max()


def test_a_hindcast_is_drawn_at_its_valid_time(drought):
    (result,) = drought.run_result.results
    steps, values = drawn(hindcast_figure(result).axes[1], "forecast").get_data()
    line = pd.Series(values, result.record.times[steps]).dropna()
    rows = result.hindcast.table.query("lead == 3")
    assert line.to_dict() == dict(zip(rows["valid_time"], rows["forecast"], strict=True))


@pytest.mark.filterwarnings("error")
def test_others_can_draw_the_hindcast_whatever_its_names(named):
    canvas = FigureCanvasAgg(hindcast_figure(named.run_result.results[0]))
    canvas.draw()
    assert np.ptp(canvas.buffer_rgba()) == 255


def test_a_station_without_scores_has_no_hindcast(named):
    result = named.run_result.results[0]
    closed = result.record.stations[0]
    figure = hindcast_figure(replace(result, metrics=result.metrics[result.metrics["station"] != closed]))
    assert [closed in axes.get_title("left") for axes in figure.axes] == [False] * 3


def test_droughts_are_shaded(drought):
    (result,) = drought.run_result.results
    shades = [
        each.get_extents() for each in drawn(draw_record(ResultView(result)).axes[0], "drought").get_paths()
    ]
    assert [(box.xmin + 0.5, box.xmax + 0.5) for box in shades] == drought_events(result.observed[0])


def test_a_thinned_record_keeps_its_extremes(hourly):
    (result,) = hourly.run_result.results
    values = np.concatenate([line.get_ydata() for line in draw_record(ResultView(result)).axes[0].lines])
    assert len(values) < 2100
    assert (values.min(), values.max()) == (result.observed.min(), result.observed.max())


def test_only_significant_leads_are_filled(hourly):
    (result,) = hourly.run_result.results
    chances = overall(result.metrics, "dm_p_vs_climatology").loc["ridge"].drop("all")
    filled = drawn(draw_skill(ResultView(result)).axes[0], "climatology").get_xdata()
    assert 0 < len(filled) < 12 and list(filled) == list(chances.index[chances < 0.05])


@pytest.mark.parametrize("slope", [0.7, -0.4])
def test_regression_and_taylor_agree_with_their_definitions(slope):
    observed, noise = np.random.default_rng(0).normal(size=(2, 500))
    observed, forecast = 3500 + observed, 3400 + slope * observed + noise
    expected = *np.polyfit(observed, forecast, 1), np.corrcoef(observed, forecast)[0, 1] ** 2
    assert regression(observed, forecast) == pytest.approx(expected)
    x, y = taylor_point(forecast, observed)
    assert np.hypot(x, y) == pytest.approx(forecast.std() / observed.std())
    assert np.hypot(x - 1, y) == pytest.approx((forecast - observed).std() / observed.std())


@pytest.mark.parametrize(
    ("step", "count", "first"),
    [
        (Step("month", "jalali"), 120, "1400"),
        (Step("day", "jalali"), 150, "1399-02"),
        (Step("hour"), 87_600, "2021"),
        (Step("hour"), 20, "2020-03-20 06:00"),
        (Step("year"), 100, "2030"),
    ],
)
def test_ticks_are_round_dates_of_the_records_calendar(step, count, first):
    _, (axes,) = panels(FULL)
    label_times(axes, step, step.range(pd.Timestamp("2020-03-20"), count), 0, count)
    labels = [label.get_text() for label in axes.get_xticklabels()]
    assert first in labels[:2] and 3 <= len(labels) <= 13


def test_long_names_keep_both_ends_on_one_line():
    assert short("precipitation\x0b\nat the upper gauge 17", 26) == "precipitation at …gauge 17"
    assert short("北京市东城区东四环境监测站第二号", 20) == "北京市东城区…第二号"
