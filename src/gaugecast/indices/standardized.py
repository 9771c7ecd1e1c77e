"""SPI (McKee et al. 1993) and SPEI (Vicente-Serrano et al. 2010): fitted once, then applied."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from gaugecast.errors import InputError, find_name
from gaugecast.indices.calibration import ADVISED_YEARS, LEAST_SAMPLES, calibration_notes
from gaugecast.indices.distributions import DISTRIBUTIONS

LIMIT = 3.09
# Stations are scored in blocks of about this many values, so that a calendar month stays in the cache.
BLOCK = 400_000
LARGEST_TOTAL, BISECTIONS = 1e9, 64


def trailing_sum(monthly: np.ndarray, scale: int) -> np.ndarray:
    """Totals of the `scale` months that end at each time [station, time]; NaN where one is missing.

    Each window is added up by itself: differences of a running total would leave rounding in rainless ones.
    """
    sums = np.array(monthly, dtype=np.float64)
    for lag in range(1, min(scale, sums.shape[-1])):
        sums[..., lag:] += monthly[..., :-lag]
    sums[..., : scale - 1] = np.nan
    return sums


@dataclass(frozen=True, eq=False)
class StandardizedIndex:
    """A calibration for each station and calendar month.

    `parameters` [station, 12, k] holds the number of calibration years, the number of rainless ones, then
    the distribution's parameters, which are NaN for a month that could not be fitted. `zeros` is "classic",
    "stagge", or "none" for a water balance, where zero is a value like any other.
    """

    scale: int
    distribution: str
    zeros: str
    parameters: np.ndarray

    def apply(self, monthly: np.ndarray, months: np.ndarray) -> np.ndarray:
        """The index [station, time] of consecutive monthly totals, whose calendar months are 1 to 12."""
        if self.zeros != "none":
            _refuse_negative(monthly)
        return self.score(trailing_sum(monthly, self.scale), months)

    def score(self, sums: np.ndarray, months: ArrayLike) -> np.ndarray:
        """The index of window totals [station, ...] that end in `months` (broadcast to the other axes)."""
        months = np.broadcast_to(months, sums.shape[1:]).ravel()
        if len(sums) != len(self.parameters):
            raise ValueError(f"The index is calibrated for {len(self.parameters)} stations, not {len(sums)}.")
        flat = sums.reshape(len(sums), len(months))
        index = np.full(flat.shape, np.nan)
        by_month = {month - 1: np.flatnonzero(months == month) for month in range(1, 13) if month in months}
        height = 1 + BLOCK // (len(months) + 1)
        for start, (month, times) in product(range(0, len(flat), height), by_month.items()):
            rows = slice(start, start + height)
            fit = self.parameters[rows, month].T[..., None]
            probability = self._probability(flat[rows].take(times, axis=1), *fit)
            index[rows, times] = np.clip(ndtri(probability), -LIMIT, LIMIT)
        return index.reshape(sums.shape)

    def score_at(self, sums: np.ndarray, stations: np.ndarray, months: np.ndarray) -> np.ndarray:
        """The index of window totals, each of its own station and month. The three are broadcast."""
        fit = np.moveaxis(self.parameters[stations, months - 1], -1, 0)
        return np.clip(ndtri(self._probability(sums, *fit)), -LIMIT, LIMIT)

    def medians(self) -> np.ndarray:
        """[station, calendar month]: the window total above which the index is positive."""
        low, high = np.multiply.outer([-LARGEST_TOTAL, LARGEST_TOTAL], np.ones(self.parameters.shape[:2]))
        for _ in range(BISECTIONS):
            middle = (low + high) / 2
            positive = self._probability(middle, *np.moveaxis(self.parameters, -1, 0)) > 0.5
            low, high = np.where(positive, low, middle), np.where(positive, middle, high)
        return np.where(np.isnan(self.parameters[..., 2]), np.nan, high)

    def _probability(
        self, sums: np.ndarray, years: np.ndarray, dry: np.ndarray, *fit: np.ndarray
    ) -> np.ndarray:
        probability = DISTRIBUTIONS[self.distribution].cdf(sums, *fit)
        if self.zeros == "none":
            return probability
        if self.zeros == "classic":
            rainless = share = dry / np.maximum(years, 1)
        else:
            share = dry / (years + 1)
            # Without rainless calibration years, Stagge's formula would rank no rain above a drizzle.
            rainless = np.minimum((dry + 1) / (2 * (years + 1)), share)
        rainless = np.where(np.isnan(fit[0]), np.nan, rainless)
        return np.where(sums <= 0, rainless, share + (1 - share) * probability)

    def notes(self, stations: Sequence[str] = ()) -> list[str]:
        """What the user should know about this calibration. Several stations are named if names are given."""
        return calibration_notes(self.parameters, self.zeros, stations)


def fit_index(
    monthly: np.ndarray,
    months: np.ndarray,
    calibration: np.ndarray,
    *,
    scale: int,
    distribution: str = "gamma",
    zeros: str = "classic",
    signed: bool = False,
) -> StandardizedIndex:
    """Fit each calendar month to the windows of `monthly` [station, time] that end where `calibration` holds.

    `signed` marks a water balance, which may be negative and has no mass at zero; "loglogistic" implies it.
    """
    distribution = find_name(distribution, DISTRIBUTIONS, "data.distribution")
    zeros = find_name(zeros, ("classic", "stagge"), "data.zeros")
    signed = signed or distribution == "loglogistic"
    if scale < 1:
        raise InputError(f"data.scale is {scale}. Give the length of the window in months, 1 or more.")
    if signed and distribution == "gamma":
        raise InputError(
            "A gamma distribution cannot fit the negative water balances of SPEI. "
            "Use data.distribution=loglogistic or pearson3."
        )
    if not signed:
        _refuse_negative(monthly)
    sums = trailing_sum(monthly, scale)
    by_month = (np.flatnonzero((months == month) & calibration) for month in range(1, 13))
    parameters = np.stack([_fit_month(sums.take(t, axis=1), distribution, signed) for t in by_month], axis=1)
    if np.isnan(parameters[..., 2]).all():
        raise InputError(
            f"The index cannot be calibrated: no calendar month has {LEAST_SAMPLES} years of varying "
            f"{scale}-month totals in the calibration period, which holds {parameters[..., 0].max():.0f} "
            f"years of them. Give a longer record or data.calibration; {ADVISED_YEARS} years are advised."
        )
    return StandardizedIndex(scale, distribution, "none" if signed else zeros, parameters)


def _fit_month(sums: np.ndarray, distribution: str, signed: bool) -> np.ndarray:
    known = ~np.isnan(sums)
    used = known if signed else sums > 0
    years, count = np.count_nonzero(known, axis=1), np.count_nonzero(used, axis=1)
    samples = np.where(used, sums, np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        fit = np.column_stack(DISTRIBUTIONS[distribution].fit(samples))
    high = np.fmax.reduce(samples, axis=1, initial=-np.inf)
    low = np.fmin.reduce(samples, axis=1, initial=np.inf)
    # Equal totals added up in another order differ by rounding, which is no spread to fit.
    varied = high - low > 1e-6 * np.abs(high)
    fit[~((count >= LEAST_SAMPLES) & varied & np.isfinite(fit).all(axis=1))] = np.nan
    return np.column_stack([years, years - count, fit])


def _refuse_negative(monthly: np.ndarray) -> None:
    lowest = np.fmin.reduce(monthly, axis=None, initial=0)
    if lowest < 0:
        raise InputError(
            f"Rain cannot be negative, but a monthly total is {lowest:g}. If that marks a missing value, "
            "leave the cell empty; otherwise check that data.target is the rain column."
        )
