"""Whether the bands and the probabilities mean what they say."""

import numpy as np
from matplotlib.figure import Figure

from gaugecast.evaluation.probabilistic import reliability
from gaugecast.report.skill import MOST_MARKERS, label_leads
from gaugecast.report.style import GREY, add_legend, looks, panels, percent
from gaugecast.report.table import spoken
from gaugecast.report.view import ResultView

BANDS = {"90% band": ("coverage_90", 0.9), "50% band": ("coverage_50", 0.5)}
FEWEST_CASES = 5


def draw_coverage(view: ResultView) -> Figure:
    figure, (axes,) = panels()
    every = len(view.leads) // MOST_MARKERS + 1
    for name, look in looks(BANDS).items():
        metric, promised = BANDS[name]
        axes.axhline(promised, color=look["color"], linewidth=0.7, linestyle="--")
        axes.plot(view.leads, view.by_lead(metric), label=name, markevery=every, clip_on=False, **look)
    axes.set(ylim=(0, 1), ylabel="Observations inside the band")
    axes.yaxis.set_major_formatter(percent)
    label_leads(axes, view)
    add_legend(axes)
    return figure


def draw_reliability(view: ResultView) -> Figure | None:
    if not (curves := _curves(view)):
        return None
    figure, (axes,) = panels()
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.7, linestyle="--")
    for name, look in looks(curves).items():
        bins = reliability(*curves[name])
        full = bins.cases >= FEWEST_CASES
        points = bins.mean_probability[full], bins.observed_frequency[full]
        axes.plot(*points, label=name, clip_on=False, **look)
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="Forecast probability", ylabel="How often it happened")
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter(percent)
    add_legend(axes, 2)
    return figure


def _curves(view: ResultView) -> dict[str, np.ndarray]:
    """Probabilities and outcomes [2, ...]. One class has too few cases for a curve, so classes are pooled."""
    target = view.result.target
    cases = {
        name: np.array([event.probability[view.rows], event.happened[view.rows]])
        for name, event in view.events.items()
    }
    curves = {}
    if target.classes:
        classes = {name: cases.pop(spoken(name)) for name in target.classes.names}
        curves["all classes"] = np.stack(list(classes.values()), axis=1)
        for name, group in target.class_groups.items():
            curves[name] = np.sum([classes[each] for each in group], axis=0)
    return curves | cases
