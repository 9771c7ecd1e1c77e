"""The overall air-quality index and its record in the test period, for the console and the report."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gaugecast.forecast.air_index import index_outlook, primary_column
from gaugecast.forecast.columns import class_column
from gaugecast.forecast.outlook import Outlook
from gaugecast.indices import aqi
from gaugecast.io.cells import listed
from gaugecast.io.output import chance_text
from gaugecast.io.record import Record
from gaugecast.report.table import spoken
from gaugecast.targets.air import GRADES_FILE, INDEX_FILE, SCORES_FILE, AirTarget
from gaugecast.targets.plain import JointTable

if TYPE_CHECKING:
    from gaugecast.evaluation.hindcast import Hindcast

MOST_SENTENCES = 3


def air_tables(
    outlooks: Mapping[str, Outlook], hindcasts: Mapping[str, "Hindcast"] | None = None
) -> list[JointTable]:
    """None unless some target is a graded pollutant. `predict` has no `hindcasts`."""
    targets = [each.target for each in outlooks.values()]
    if not (graded := [each for each in targets if isinstance(each, AirTarget) and each.classes]):
        return []
    target, names = graded[0], [each.name for each in graded]
    rows = index_outlook(target, {name: outlooks[name] for name in names})
    tables = [_index_table(target, rows, outlooks[target.name].record)]
    if hindcasts:
        from gaugecast.evaluation.air_scores import hindcast_index  # `predict` needs none of its imports

        seen = int(rows["hours_seen"].max())
        if found := hindcast_index(target, {name: hindcasts[name] for name in names}, seen):
            tables += [_grade_table(target, found.table), _score_table(found.scores, seen)]
    return tables


def _index_table(target: AirTarget, rows: pd.DataFrame, record: Record) -> JointTable:
    text = pd.DataFrame(
        {
            **({"Station": rows["station"]} if len(record.stations) > 1 else {}),
            "Valid": rows["valid_time"].map(record.step.label),
            "Grade": rows["grade"].map(spoken) + np.where(rows["partial"], " (partial)", ""),
            "Primary pollutant": rows["primary_pollutant"].replace("", "none"),
            "Index": rows["index"].map("{:.0f}".format) + np.where(rows["capped"], "+", ""),
        }
    )
    labels, notes = text.shape[1] - 1, []
    if has_chances := "q05" in rows:
        text["90% band"] = list(map("{:.0f} to {:.0f}".format, rows["q05"], rows["q95"]))
        for name in aqi.find_scheme(target.scheme).grades.names:
            text[spoken(name).capitalize()] = rows[class_column(name)].map(chance_text)
    if rows["partial"].any():
        notes.append("A partial index lacks some of the scheme's pollutants, so the true one may be higher.")
    if lacking := dict.fromkeys(filter(None, rows["lacking"])):
        notes.append(f"Some days have no forecast of {listed(lacking)}, whose record ends too early.")
    sentences = tuple(_sentences(rows, text)) if has_chances else ()
    title = f"Air-quality index ({target.scheme})"
    return JointTable(INDEX_FILE, rows, title, text, labels, " ".join(notes), sentences)


def _sentences(rows: pd.DataFrame, text: pd.DataFrame) -> Iterator[str]:
    """The first day that has not begun, at the stations with the highest index."""
    has_begun = (rows["hours_seen"] > 0) & ~rows["station"].duplicated()
    coming = rows[~has_begun].drop_duplicates("station")
    for place in coming.nlargest(MOST_SENTENCES, "index").index:
        row, cells = rows.loc[place], text.loc[place]
        where = f" at {cells['Station']}" if "Station" in cells else ""
        kind = "partial air-quality index" if row["partial"] else "air-quality index"
        sentence = (
            f"The {kind}{where} on {cells['Valid']} is forecast at "
            f"{cells['Index']}, which is {spoken(row['grade'])}. The chance of that grade is "
            f"{chance_text(row[class_column(row['grade'])])}."
        )
        if primary := row["primary_pollutant"]:
            chance = chance_text(row[primary_column(primary)])
            sentence += f" The likeliest primary pollutant is {primary} ({chance})."
        yield sentence


def _grade_table(target: AirTarget, hindcast: pd.DataFrame) -> JointTable:
    """Counts by observed and forecast grade, of the forecasts that were issued at midnight."""
    rows = hindcast[hindcast["hours_seen"] == 0]
    observed, forecast = rows["observed_grade"].rename("observed"), rows["grade"].rename("forecast")
    seen = [name for name in aqi.find_scheme(target.scheme).grades.names if name in {*observed, *forecast}]
    counts = pd.crosstab(observed, forecast).reindex(index=seen, columns=seen, fill_value=0)
    words, cases = list(map(spoken, seen)), counts.to_numpy()
    text = pd.DataFrame(cases, pd.Index(words, name="Observed"), [f"Forecast {word}" for word in words])
    note = (
        f"Of {cases.sum():,} forecasts in the test period, {np.trace(cases):,} had the right grade and "
        f"{np.tril(cases, -1).sum():,} too low a grade. Both grades rest on the same pollutants."
    )
    title, cells = "Forecast against observed grades", text.map("{:,}".format).reset_index()
    return JointTable(GRADES_FILE, counts.reset_index(), title, cells, 1, note, is_evidence=True)


def _score_table(scores: pd.DataFrame, seen: int) -> JointTable:
    """The file has every hour, and people see midnight and the hour of the latest forecast."""
    rows = scores[scores["hours_seen"].isin([0, seen])]
    shares = {
        "Right grade": "right_grade",
        "Right pollutant": "right_primary",
        "90% band held": "coverage_90",
    }
    text = pd.DataFrame(
        {
            "Issued at": rows["hours_seen"].map("{:02}:00".format),
            "Lead": rows["lead"].astype(str),
            "Days": rows["pairs"].map("{:,}".format),
            "Index MAE": rows["mae"].map("{:.0f}".format),
            **{heading: rows[name].map("{:.0%}".format) for heading, name in shares.items()},
            "Skill of the chances": (1 - rows["rps"] / rows["rps_climatology"]).map("{:+.0%}".format),
        }
    )
    note = (
        "Lead 1 is the day of issue. The skill compares the ranked probability score of the grades' chances "
        "with that of their usual frequencies."
    )
    return JointTable(SCORES_FILE, scores, "The index in the test period", text, 1, note, is_evidence=True)
