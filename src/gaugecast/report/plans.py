"""The forecasts of several plans in one figure."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gaugecast.forecast.outlook import Outlook
from gaugecast.report.briefing import MOST_STATIONS, Briefing
from gaugecast.report.panel import draw_line, label_panel, label_time_axis
from gaugecast.report.style import FULL, GREY, Look, add_legend, looks, panels, short, styled
from gaugecast.report.timeline import label_times

LEAST_PAST, MARKS = 14, 5


def draw_plans(outlooks: Mapping[str, Mapping[str, Outlook]], releases: Sequence[str]) -> Figure:
    """`outlooks` are by target and plan. Targets and releases are rows, and stations are columns."""
    briefings = [{plan: Briefing(each) for plan, each in plans.items()} for plans in outlooks.values()]
    stations, plans = _stations(briefings[0]), looks(briefings[0])
    rows = [(each, None) for each in briefings] + [(briefings[0], name) for name in releases]
    with styled():
        figure, axes = panels(
            FULL, 1.0 + 2.2 * len(briefings) + 1.1 * len(releases), len(rows), len(stations)
        )
        if grid := axes[0].get_gridspec():
            grid.set_height_ratios([1 if flow else 2 for _, flow in rows])
        for place, panel in enumerate(axes):
            (own, flow), station = rows[place // len(stations)], stations[place % len(stations)]
            if all(station in each.latest for each in own.values()):
                _draw_panel(panel, own, plans, station, flow)
        for panel in axes[-len(stations) :]:
            label_time_axis(panel, next(iter(briefings[0].values())))
        add_legend(axes[0], 6)
    return figure


def _stations(briefings: Mapping[str, Briefing]) -> list[str]:
    """Those at which the plans differ most."""
    first = next(iter(briefings.values()))
    apart = np.ptp([each.change for each in briefings.values()], axis=0) / first.band_widths
    differing = apart[apart > 0] if (apart > 0).any() else apart.fillna(0)
    return list(differing.nlargest(MOST_STATIONS).index)


def _draw_panel(
    panel: Axes, briefings: Mapping[str, Briefing], plans: Mapping[str, Look], name: str, flow: str | None
) -> None:
    first = next(iter(briefings.values()))
    station, horizon = first.record.stations.index(name), first.horizon
    issue = int(first.times.searchsorted(first.rows_of(name)["issue_time"].iloc[0]))
    past, steps = (
        np.arange(max(issue - max(LEAST_PAST, horizon), 0), issue + 1),
        issue + np.arange(horizon + 1),
    )
    observed = first.record.columns[flow or first.target.name][station]
    draw_line(panel, past, observed[past], "observed")
    marks: Look = {"markevery": slice(horizon, 0, -(horizon // MARKS + 1)), "clip_on": False}
    for plan, briefing in briefings.items():
        rows, look = briefing.rows_of(name), plans[plan] | marks
        if flow:
            panel.plot(steps, [observed[issue], *briefing.outlook.coming[flow][rows.index]], **look)
            continue
        forecast, low, high = ([observed[issue], *rows[column]] for column in ("forecast", "q05", "q95"))
        panel.plot(steps, forecast, label=f"plan {short(plan, 16)}", **look)
        panel.fill_between(steps, low, high, color=look["color"], alpha=0.13)
    panel.axvline(issue, color=GREY, linewidth=0.6, linestyle=":")
    if flow:
        panel.set_ylabel(short(flow, 16))
        label_times(panel, first.record.step, first.times, past[0], steps[-1] + 1)
    else:
        panel.fill_between([], [], color=GREY, alpha=0.25, label="90% band")
        label_panel(panel, first, station, past[0], steps[-1] + 1)
