"""Convergence diagnostics for Markov chains. Draws come as an array with a row for each chain."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from _exact_core.errors import QueryError
from symmte.algebra.potentials import Array

MIN_DRAWS = 4


def _halves(chains: ArrayLike) -> Array:
    """Split each chain in two, so that a drift within one shows as a disagreement."""
    draws = np.atleast_2d(np.asarray(chains, dtype=float))
    if draws.ndim != 2 or draws.shape[1] < MIN_DRAWS:
        raise QueryError(f"Give a row for each chain, with at least {MIN_DRAWS} draws in each.")
    half = draws.shape[1] // 2
    return np.asarray(np.concatenate([draws[:, :half], draws[:, -half:]]) - draws[0, 0])


def _variances(draws: Array) -> tuple[float, float]:
    """Return the variance within chains, and the estimate that adds the variance between them."""
    length = draws.shape[1]
    within = draws.var(axis=1, ddof=1).mean()
    return within, within * (length - 1) / length + draws.mean(axis=1).var(ddof=1)


def r_hat(chains: ArrayLike) -> float:
    """Return the split R-hat. It is near 1 once the chains agree, and larger until then.

    >>> r_hat([[0, 0, 0, 0], [1, 1, 1, 1]])
    inf
    """
    within, overall = _variances(_halves(chains))
    if within == 0:
        return math.inf if overall else 1.0
    return math.sqrt(overall / within)


def effective_sample_size(chains: ArrayLike) -> float:
    """Return how many independent draws would estimate the mean as well.

    Autocorrelations are added in pairs while these stay positive and falling, as Geyer proposed.

    >>> effective_sample_size(np.repeat(np.random.default_rng(1).random(100), 10)) < 200
    True
    """
    draws = _halves(chains)
    within, overall = _variances(draws)
    if overall == 0:
        return float(draws.size)
    length = draws.shape[1]
    spectrum = np.fft.rfft(draws - draws.mean(axis=1, keepdims=True), 2 * length)
    covariances = np.fft.irfft(abs(spectrum) ** 2)[:, :length].mean(axis=0) / length
    correlations = 1 - (within - covariances) / overall
    correlations[0] = 1
    pairs = correlations[: length - length % 2].reshape(-1, 2).sum(axis=1)
    time = 2 * np.maximum(np.minimum.accumulate(pairs), 0).sum() - 1
    return float(draws.size / max(time, 1))
