"""A named window of time, such as April to July or the next 7 days, and the steps that it covers."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from gaugecast.errors import InputError
from gaugecast.io.record import Record
from gaugecast.io.step import Step
from gaugecast.io.tables.calendars import month_numbers, month_starts
from gaugecast.io.vocabulary import JALALI_MONTHS, MONTHS, plain

DAY = np.timedelta64(1, "D")
FORMS = "Write months as apr-jul, days as apr15-jul31, the coming steps as 7 or 7days, or leads as 8-14."


class StepRange(NamedTuple):
    """Positions in a record, each [issue]. They may lie before its start or after its end."""

    first: np.ndarray
    stop: np.ndarray


@dataclass(frozen=True)
class LeadWindow:
    """The same leads of every forecast."""

    first: int
    last: int

    def steps(self, record: Record, issued: np.ndarray, years_back: int = 0) -> StepRange:
        issued = issued - round(round(365.25 * years_back) / record.step.days)
        return StepRange(issued + self.first, issued + self.last + 1)


@dataclass(frozen=True)
class SeasonWindow:
    """The same days of every year, from one (month, day) to another."""

    first: tuple[int, int]
    last: tuple[int, int]
    calendar: str
    stamped_at_end: bool = False  # whether the step stamped at midnight belongs to the day before

    def steps(self, record: Record, issued: np.ndarray, years_back: int = 0) -> StepRange:
        """The season that is running after the step `issued`, or else the next one."""
        first, last = month_numbers(record.times[[0, -1]], self.calendar) // 12
        years = np.arange(first - 2 - years_back, last + 3)
        starts, stops = (_positions(record, times) + self.stamped_at_end for times in self.bounds(years))
        season = np.searchsorted(stops, issued + 1, "right") - years_back
        return StepRange(starts[season], stops[season])

    def bounds(self, years: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The moments at which the season of each year begins and ends."""

        def after(years: np.ndarray, month: int, days: int) -> np.ndarray:
            start, end = (month_starts(12 * years + month - back, self.calendar) for back in (1, 0))
            return np.minimum(start + days * DAY, end)

        month, day = self.first
        return after(years, month, day - 1), after(years + (self.last < self.first), *self.last)


NamedWindow = LeadWindow | SeasonWindow


def _positions(record: Record, times: np.ndarray) -> np.ndarray:
    """The first step that lies mostly after each time."""
    step = record.step
    if step.counts_months:
        return (step.ticks(times) - step.ticks(record.times[:1])) // step.stride
    elapsed = (times - record.times[0].to_datetime64()) / DAY / step.days
    return np.floor(elapsed + 0.5).astype(int)


def parse_windows(texts: Mapping[str, str], record: Record, horizon: int) -> dict[str, NamedWindow]:
    """The setting `windows`, checked against the record's step and the horizon."""
    windows: dict[str, NamedWindow] = {}
    for name, text in texts.items():
        subject = f"The window {name}" + f" ({text})" * (text != name)
        if season := _season(plain(text)):
            _check_season(season, record, subject)
            windows[name] = replace(season, stamped_at_end=record.stamped_at_end and record.step.days < 1)
        elif leads := _leads(plain(text), record.step, subject):
            if leads.last > horizon:
                raise InputError(
                    f"{subject} ends {record.step.count(leads.last)} ahead, and the horizon is "
                    f"{record.step.count(horizon)}. Shorten it, or train with data.horizon={leads.last}."
                )
            windows[name] = leads
        else:
            raise InputError(f"{subject} cannot be read. {FORMS}")
    return windows


def _leads(text: str, step: Step, subject: str) -> LeadWindow | None:
    if match := re.fullmatch(r"(?:(\d{1,6}) ?- ?)?(\d{1,6})", text):
        first, last = int(match[1] or 1), int(match[2])
        return LeadWindow(first, last) if 1 <= first <= last else None
    length = None
    with suppress(InputError):
        length = Step(text)
    if not length:
        return None
    count = length.days / step.days
    if length.counts_months != step.counts_months or not np.isclose(count, round(count)):
        raise InputError(
            f"{subject} is not a whole number of the record's steps, which are {step.name} long. "
            "Give the number of steps."
        )
    return LeadWindow(1, round(count))


def _season(text: str) -> SeasonWindow | None:
    ends = [re.fullmatch(r"(\d*) ?([^\d ]+) ?(\d*)", end.strip()) for end in re.split(r"-| to ", text)]
    days = [(end[2], end[1] + end[3]) for end in ends if end and end[2] in MONTHS and not (end[1] and end[3])]
    calendars = {"jalali" if month in JALALI_MONTHS else "gregorian" for month, _ in days}
    if not len(days) == len(ends) <= 2 or len(calendars) > 1:
        return None
    if not all(1 <= int(day) <= 31 for _, day in days if day):
        return None
    first, last = (
        (MONTHS[month], int(day or whole)) for (month, day), whole in ((days[0], 1), (days[-1], 31))
    )
    return SeasonWindow(first, last, calendars.pop())


def _check_season(season: SeasonWindow, record: Record, subject: str) -> None:
    step = record.step
    starts, stops = season.bounds(month_numbers(record.times[:1], season.calendar) // 12 + np.arange(8))
    edges = np.concatenate([starts, stops])
    fits = not step.counts_months or np.array_equal(step_times(record, _positions(record, edges)), edges)
    if not fits or (_positions(record, stops) <= _positions(record, starts)).any():
        raise InputError(
            f"{subject} is not made of whole steps of the record, which has one value a {step.name} in the "
            f"{step.calendar.title()} calendar. Choose other days or months."
        )


def step_times(record: Record, positions: np.ndarray) -> pd.DatetimeIndex:
    """The times of steps, also outside the record."""
    first, step = int(positions.min()), record.step
    return step.range(step.shift(record.times[0], first), int(positions.max()) - first + 1)[positions - first]
