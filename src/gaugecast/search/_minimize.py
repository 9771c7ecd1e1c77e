"""Running a search to its end on any Python function."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gaugecast.errors import InputError

from ._base import Search, failures_last
from ._create import create_search
from ._dimensions import Real
from ._space import Settings, Space


@dataclass(frozen=True)
class Minimum[Best]:
    """What a search found. `history` is the best score so far at the end of each generation, from 0 on."""

    best: Best
    score: float
    history: list[float]
    trials: int


def minimize(
    function: Callable[[Settings], float],
    space: Space,
    *,
    search: str = "ga",
    population: int,
    generations: int,
    seed: int = 0,
    **options: Any,
) -> Minimum[Settings]:
    """The settings that score lowest. NaN or an infinity is a failed trial; an exception ends the search."""
    optimiser = create_search(
        search, space, seed=seed, population=population, generations=generations, **options
    )
    # The function gets copies, so that it may pop from them.
    return _run(optimiser, optimiser.ask, lambda batch: [function(dict(settings)) for settings in batch])


def minimize_array(
    function: Callable[[np.ndarray], ArrayLike],
    low: ArrayLike,
    high: ArrayLike,
    *,
    search: str = "strider",
    population: int,
    generations: int,
    seed: int = 0,
    start: ArrayLike | None = None,
    **options: Any,
) -> Minimum[np.ndarray]:
    """Like `minimize`, for a function that scores a whole batch [candidate, dimension] of float64 at once.

    `low` and `high` are [dimension], and one of them may be a single number. `start` is clipped to the box.
    """
    shapes = {np.shape(given) for given in (low, high, start) if given is not None} - {()}
    if [len(shape) for shape in shapes] != [1]:
        raise InputError("low, high and start must hold one number for each dimension, as in low=[-2, -2].")
    (shape,) = shapes
    lows, highs = np.full(shape, low, float), np.full(shape, high, float)
    space = {str(axis): Real(*ends) for axis, ends in enumerate(zip(lows, highs, strict=True))}
    first = None if start is None else dict(zip(space, np.full(shape, start, float), strict=True))
    optimiser = create_search(
        search, space, seed=seed, population=population, generations=generations, start=first, **options
    )
    return _run(
        optimiser,
        lambda: (lows + (highs - lows) * optimiser.ask_points()).clip(lows, highs),
        lambda batch: function(batch.copy()),
    )


def _run(search: Search, ask: Callable[[], Any], score: Callable[[Any], ArrayLike]) -> Minimum[Any]:
    best, lowest = None, np.inf
    history = np.full(search.generations + 1, np.inf)
    while len(batch := ask()):
        scores = failures_last(score(batch))
        search.tell(scores)
        if scores.min() < lowest:
            best, lowest = batch[scores.argmin()], float(scores.min())
        history[search.generation] = lowest
    if best is None:
        raise InputError(
            f"All {search.trials} trials scored NaN or infinity. Check the function and its ranges."
        )
    return Minimum(best, lowest, np.minimum.accumulate(history).tolist(), search.trials)
