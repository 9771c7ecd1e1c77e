"""`gaugecast plans`"""

from collections.abc import Mapping, Sequence

import pandas as pd
from pydantic import BaseModel

from gaugecast.cli.arguments import for_saved_run
from gaugecast.cli.console import say, show_table
from gaugecast.errors import InputError, settings_of
from gaugecast.files import replacing
from gaugecast.forecast.outlook import Outlook
from gaugecast.io.output import chance_text, number_format, write_table
from gaugecast.report.briefing import Briefing
from gaugecast.run.destination import checked_output, refuse_shared
from gaugecast.run.folder import training_files
from gaugecast.run.plans import compare_plans
from gaugecast.run.run import Run
from gaugecast.settings import Names

PICTURES = (".png", ".pdf", ".svg")


class PlansSettings(BaseModel):
    run: str
    plans: dict[str, str] | Names = ()
    output: str | None = None
    summary: str | None = None
    figure: str | None = None
    issue_time: str | None = None
    accept_latest: bool = False
    path: str | None = None
    predictors: Names = ()


def run(arguments: Sequence[str]) -> None:
    values, reading, named = for_saved_run("plans", arguments, PlansSettings)
    with settings_of(""):
        settings = PlansSettings(**values)
    if settings.figure and not settings.figure.lower().endswith(PICTURES):
        raise InputError(f"figure={settings.figure} must end in one of: {', '.join(PICTURES)}.")
    found, plans = Run(settings.run, named), settings.plans
    inputs = [settings.path, *settings.predictors, *training_files(found.folder)]
    inputs += plans.values() if isinstance(plans, dict) else plans
    files = {
        key: checked_output(getattr(settings, key), inputs, key=key)
        for key in ("output", "summary", "figure")
    }
    refuse_shared(files)
    compared = compare_plans(
        found.models,
        plans,
        settings.path,
        settings.predictors,
        reading,
        settings.issue_time,
        settings.accept_latest,
    )
    if files["output"]:
        write_table(compared.table, files["output"])
    if files["summary"]:
        write_table(compared.summary, files["summary"])
    if files["figure"]:
        with replacing(files["figure"]) as draft:
            compared.figure().savefig(draft, dpi=300)
    for target, outlooks in compared.outlooks.items():
        rows = compared.summary
        _show(rows[rows["target"] == target] if "target" in rows else rows, outlooks)
    for note in compared.notes:
        say(f"Note: {note}", "yellow")
    for path in filter(None, files.values()):
        say(f"Saved as {path}")


def _show(rows: pd.DataFrame, outlooks: Mapping[str, Outlook]) -> None:
    first, briefing = next((plan, Briefing(outlook)) for plan, outlook in outlooks.items())
    label, styles = briefing.record.step.label, briefing.band_widths[rows["station"]].map(number_format)

    def texts(column: str, sign: str = "") -> list[str]:
        return [format(value, sign + style) for value, style in zip(rows[column], styles, strict=True)]

    columns = {"Station": list(rows["station"])} if len(briefing.latest) > 1 else {}
    columns["Plan"] = list(rows["plan"])
    for flow in briefing.outlook.coming:
        means = rows[f"mean_{flow}"]
        columns[f"Mean {flow}"] = [format(mean, number_format(means.abs().max())) for mean in means]
    columns[briefing.ahead(briefing.horizon).capitalize()] = texts("forecast")
    columns["90% band"] = list(map("{} to {}".format, texts("q05"), texts("q95")))
    columns |= {f"Against {first}": texts("difference", "+"), "Lowest": texts("lowest")}
    for side in briefing.sides:
        if side.ever_column in rows:
            columns[briefing.heading(side)] = list(map(chance_text, rows[side.ever_column]))
    say(f"Forecast of {briefing.target.name} for each plan, issued {label(rows['issue_time'].max())}", "bold")
    show_table(list(columns), zip(*columns.values(), strict=True))
