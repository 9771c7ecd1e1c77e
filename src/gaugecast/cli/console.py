"""Tables and forecasts as the terminal shows them."""

from collections.abc import Iterable, Sequence

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from gaugecast.forecast.columns import Side, class_column, group_chances
from gaugecast.io.output import number_format
from gaugecast.io.step import Step
from gaugecast.targets.plain import JointTable, Target

MOST_ROWS = 36


def say(text: str = "", style: str = "") -> None:
    Console(highlight=False, soft_wrap=True).print(Text(text, style))


def show_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for place, name in enumerate(header):
        table.add_column(Text(name), justify="right" if place else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(Text, row))
    console = Console(highlight=False)
    # A log file has no width to fit.
    console.width = console.width if console.is_terminal else 200
    console.print(table)
    say()


def show_forecast(forecast: pd.DataFrame, target: Target, step: Step) -> None:
    say(f"Forecast of {target.name}, issued {step.label(forecast['issue_time'].max())}", "bold")
    style, shown = number_format((forecast["q95"] - forecast["q05"]).mean()), forecast[:MOST_ROWS]
    columns = {"station": list(shown["station"])} if forecast["station"].nunique() > 1 else {}
    columns["valid"] = [step.label(time) for time in shown["valid_time"]]
    columns["forecast"] = [format(value, style) for value in shown["forecast"]]
    columns["90% band"] = [
        f"{low:{style}} to {high:{style}}" for low, high in shown[["q05", "q95"]].to_numpy()
    ]
    if classes := target.classes:
        names = [classes.names[place] for place in classes.classify(shown["forecast"])]
        columns["class"] = [name.replace("_", " ") for name in names]
        for name, chances in group_chances(target, shown).items():
            columns[f"chance of {name}"] = [f"{chance:.0%}" for chance in chances]
        if not target.class_groups:
            columns["its chance"] = [
                f"{shown[class_column(name)].iloc[row]:.0%}" for row, name in enumerate(names)
            ]
    for level in target.thresholds:
        columns[f"chance above {level:.12g}"] = [
            f"{chance:.0%}" for chance in shown[Side("above", level).column]
        ]
    show_table(list(columns), zip(*columns.values(), strict=True))
    if len(forecast) > MOST_ROWS:
        say(f"These are the first {MOST_ROWS} of {len(forecast):,} rows.\n")


def show_joint_table(table: JointTable) -> None:
    say(table.title, "bold")
    show_table(list(table.text), table.text[:MOST_ROWS].itertuples(index=False))
    if table.note:
        say(f"{table.note}\n")
