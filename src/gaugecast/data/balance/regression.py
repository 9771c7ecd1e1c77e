"""A linear fit that the faults in a record do not carry away."""

import numpy as np

ROUNDS = 8


def least_deviations(terms: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights of `terms` [row, term] and the absolute errors, by iteratively reweighted least squares."""
    sizes = np.abs(terms).mean(axis=0) + 1e-300
    terms, trust = terms / sizes, np.ones(len(values))
    for _ in range(ROUNDS):
        weighted = terms.T * trust
        weights = np.linalg.lstsq(weighted @ terms, weighted @ values, rcond=1e-12)[0]
        errors = np.abs(values - terms @ weights)
        trust = 1 / np.maximum(errors, np.median(errors) + 1e-9 * np.abs(values).mean() + 1e-300)
    return weights / sizes, errors
