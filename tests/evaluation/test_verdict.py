import pandas as pd
import pytest

from gaugecast.evaluation.verdict import find_verdict
from gaugecast.targets.plain import Target

SIMPLE = ("persistence", "climatology", "usual_change", "damped_anomaly", "zero")
STATIONS = ("large", "small", "tiny")


def verdict(changes):
    """Of a model that is 10% better than everything everywhere, but for `changes`."""
    places = [
        ("all", "all"),
        *(("all", lead) for lead in range(1, 91)),
        *((name, "all") for name in STATIONS),
    ]
    values = {(f"skill_vs_{name}", *place): 0.1 for name in SIMPLE for place in places}
    values |= {(f"dm_p_vs_{name}", "all", "all"): 0.01 for name in SIMPLE}
    values |= {("coverage_90", "all", "all"): 0.9, ("skill_vs_damped_anomaly", "all", "all"): 0.05} | changes
    metrics = pd.Series(values).rename_axis(["metric", "station", "lead"]).reset_index(name="value")
    return find_verdict(metrics.assign(model="ridge"), "ridge", Target("level", "level"))


def losses(stations=(), leads=()):
    places = [*((name, "all") for name in stations), *(("all", lead) for lead in leads)]
    return {("skill_vs_persistence", *place): -0.01 * size for size, place in enumerate(places, 1)}


@pytest.mark.parametrize(
    ("changes", "headline"),
    [
        ({}, "Better than the simple forecasts"),
        (losses(leads=[3]), "Better than the simple forecasts, but not at every lead"),
        (losses(["tiny"]), "Better than the simple forecasts, but not at every station"),
        (losses(["small", "tiny"]), "Better than the simple forecasts overall, but not at most stations"),
        (losses(["all", "large"]), "Worse than persistence overall, but better at most stations"),
        (losses(["all", *STATIONS]), "Worse than persistence"),
        ({("dm_p_vs_damped_anomaly", "all", "all"): 0.2}, "Not clearly better than the damped anomaly"),
        ({("skill_vs_zero", "all", "all"): 0.0001}, "Not clearly better than the all-zero forecast"),
    ],
)
def test_the_sentences_bear_out_the_headline(changes, headline):
    found = verdict(changes)
    text = " ".join(found.sentences)
    assert found.headline == headline
    assert ("beats" in text, "loses" in text) == (headline.startswith("Better"), headline.startswith("Worse"))


def test_it_counts_the_stations_and_names_the_worst():
    assert (
        "It has a lower RMSE than every simple forecast at 1 of the 3 stations. It does worst at "
        "station tiny, where its RMSE is 2.0% above that of persistence."
    ) in verdict(losses(["small", "tiny"])).sentences


@pytest.mark.parametrize(
    ("leads", "where"), [([1, 2, 3, 90], "leads 1-3 and 90"), (range(1, 91, 2), "45 of the 90 leads")]
)
def test_it_stays_short_at_many_leads(leads, where):
    text = " ".join(verdict(losses(leads=leads)).sentences)
    assert f"worse than a simple forecast at {where}. It does worst at lead {leads[-1]}," in text
    assert len(text.split()) < 110


def test_a_narrow_band_is_told():
    assert verdict({("coverage_90", "all", "all"): 0.8}).sentences[-1].endswith("so it is too narrow.")
