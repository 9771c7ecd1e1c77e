"""Named ranges of a value, such as drought classes and air-quality grades."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Classes:
    """Classes in rising order, with one edge between each two.

    An edge belongs to the class below it, unless it is also listed in `opening`.
    """

    names: tuple[str, ...]
    edges: tuple[float, ...]
    opening: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if len(self.names) != len(self.edges) + 1 or (np.diff(self.edges) < 0).any():
            raise ValueError("Classes need rising edges, one fewer than names.")

    @property
    def upper_bounds(self) -> np.ndarray:
        """The largest value of each class, ending in infinity: class k is (bounds[k - 1], bounds[k]]."""
        bounds = [np.nextafter(edge, -np.inf) if edge in self.opening else edge for edge in self.edges]
        return np.array([*bounds, np.inf])

    def classify(self, values: ArrayLike) -> np.ndarray:
        """Positions in `names`, and -1 for NaN."""
        numbers = np.asarray(values, dtype=np.float64)
        return np.where(np.isnan(numbers), -1, np.searchsorted(self.upper_bounds, numbers))


DROUGHT_CLASSES = Classes(
    names=(
        "extremely_dry",
        "severely_dry",
        "moderately_dry",
        "near_normal",
        "moderately_wet",
        "very_wet",
        "extremely_wet",
    ),
    edges=(-2.0, -1.5, -1.0, 1.0, 1.5, 2.0),
    opening=(1.0, 1.5, 2.0),
)
DRY_CLASSES = DROUGHT_CLASSES.names[:3]


def drought_events(spi: np.ndarray) -> list[tuple[int, int]]:
    """Slices (start, stop) that begin at -1 or less and last until the index is positive or unknown."""
    dry_runs = np.flatnonzero(np.diff(spi <= 0, prepend=False, append=False)).reshape(-1, 2)
    return [
        (int(start + np.argmax(spi[start:stop] <= -1)), int(stop))
        for start, stop in dry_runs
        if spi[start:stop].min() <= -1
    ]


def in_drought(spi: np.ndarray) -> np.ndarray:
    """Whether each step of `spi` [station, time] lies in one of the `drought_events`."""
    found = np.zeros(spi.shape, bool)
    for station, values in enumerate(spi):
        for start, stop in drought_events(values):
            found[station, start:stop] = True
    return found


def drought_changes(under_way: np.ndarray, coming: np.ndarray) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """For each change, where it can happen [...] and whether it does in the `coming` index [..., lead].

    A drought starts or ends at any step up to the lead. The rain to end it has come if the index is
    positive at that lead.
    """
    return {
        "drought_starts": (~under_way, np.logical_or.accumulate(coming <= -1, axis=-1)),
        "drought_ends": (under_way, np.logical_or.accumulate(coming > 0, axis=-1)),
        "rain_to_end": (under_way, coming > 0),
    }
