"""Fitting an MTE density to a weighted sample, on pieces that are set in advance."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from _exact_core.errors import QueryError
from _exact_core.rationals import parse_rational, to_rational
from symmte.algebra import trees
from symmte.algebra.intervals import AFTER, Cut, Span, cut, spans
from symmte.algebra.leaves import ZERO_LEAF
from symmte.algebra.potentials import Array
from symmte.algebra.trees import Tree
from symmte.algebra.variables import Continuous
from symmte.engine.sampling import check_count
from symmte.model.fitted_pieces import FittedPiece
from symmte.model.mixed_tree import MixedTree

MAX_PIECES = 10_000
_FEWEST_FOR_A_SLOPE = 8  # effective values in a piece


def fit_density(
    sample: ArrayLike, variable: Continuous, pieces: int = 3, weights: ArrayLike | None = None
) -> MixedTree:
    """Fit a density of `pieces` pieces a · exp(b x) by maximum likelihood. Its mass is exactly 1.

    The pieces have equal widths or, on an unbounded range, equal shares of the sample. Each gets
    the share and the mean of the values in it. `weights` gives each value a weight. A sample that
    is empty, not finite or outside the range of `variable` raises QueryError.

    >>> density = fit_density([0.1, 0.2, 0.3, 0.9], Continuous("x", 0, 1), pieces=2)
    >>> density({"x": 0.25}), density.mass()
    (3/2, 1)
    """
    if not isinstance(variable, Continuous):
        raise QueryError(f"A density needs a Continuous variable, not {variable!r:.60}.")
    check_pieces(pieces)
    values = _numbers(sample, "sample")
    shares = np.ones(len(values)) if weights is None else _numbers(weights, "weights")
    if len(shares) != len(values) or shares.min() < 0 or not shares.any():
        raise QueryError("There must be a weight for each value, none negative and not all zero.")
    low, high = variable.span
    if len(outside := values[(values < low.rank) | (values > high.rank)]):
        raise QueryError(f"{outside[0]} is outside the range of {variable.name}, {variable.span}.")
    shares = shares / shares.max()
    cuts = equal_cuts(variable, pieces, values, shares)
    return MixedTree(fit_pieces(variable, cuts, values, shares), [variable])


def check_pieces(pieces: int) -> None:
    """Refuse a number of pieces that is not from 1 to `MAX_PIECES`."""
    check_count(pieces, "The number of pieces", 1)
    if pieces > MAX_PIECES:
        raise QueryError(f"The number of pieces can be at most {MAX_PIECES:,}, not {pieces:,}.")


def _numbers(given: ArrayLike, what: str) -> Array:
    try:
        values = np.asarray(given, dtype=float)
    except (TypeError, ValueError):
        values = np.zeros(0)
    if values.ndim != 1 or not len(values) or not np.isfinite(values).all():
        raise QueryError(f"The {what} must be a list of finite numbers, not {given!r:.60}.")
    return values


def evenly(span: Span, pieces: int) -> tuple[Cut, ...]:
    """Cut a bounded interval into pieces of equal width."""
    low, width = span.low.value, span.high.value - span.low.value
    inner = [cut(low + width * step / pieces, AFTER) for step in range(1, pieces)]
    return (span.low, *inner, span.high)


def equal_cuts(variable: Continuous, pieces: int, values: Array, weights: Array) -> tuple[Cut, ...]:
    """Cut a range into equal widths or, if it is unbounded, into equal shares of a sample."""
    low, high = variable.span
    if variable.span.is_bounded:
        return evenly(variable.span, int(pieces))
    if not (low.is_finite or high.is_finite or pieces > 1):
        raise QueryError(f"{variable.name} is unbounded on both sides, so it needs two pieces.")
    return (low, *_quantiles(variable.span, pieces, values, weights), high)


def growing_cuts(grid: Sequence[Cut], values: Array, weights: Array) -> tuple[Cut, ...]:
    """Cut each cell of `grid` into more pieces as it holds more values, so that fits converge."""
    cuts = set(grid)
    for span, rows in zip(spans(grid), _rows_by_piece(grid, values), strict=True):
        if (pieces := round(effective_size(weights[rows]) ** 0.2 / 2)) > 1:
            cuts.update(_quantiles(span, pieces, values[rows], weights[rows]))
    return tuple(sorted(cuts))


def _quantiles(span: Span, pieces: int, values: Array, weights: Array) -> list[Cut]:
    levels = np.arange(1, pieces) / pieces
    points = np.quantile(values, levels, weights=weights, method="inverted_cdf")
    inside = [point for point in np.unique(points) if span.low.rank < point < span.high.rank]
    return [cut(to_rational(float(point)), AFTER) for point in inside]


def effective_size(weights: Array) -> float:
    """Return (Σw)² / Σw²: how many values of equal weight would be as informative."""
    if not weights.any():
        return 0
    weights = weights / weights.max()
    return float(weights.sum() ** 2 / (weights**2).sum())


def _rows_by_piece(cuts: Sequence[Cut], values: Array) -> list[Array]:
    piece = np.searchsorted([cut.rank for cut in cuts[1:-1]], values)
    order = np.argsort(piece, kind="stable")
    ends = np.searchsorted(piece[order], np.arange(len(cuts)))
    return [order[start:end] for start, end in itertools.pairwise(ends)]


def fit_pieces(variable: Continuous, cuts: Sequence[Cut], values: Array, weights: Array) -> Tree:
    """Fit one exponential to each piece between `cuts`."""
    pieces = list(zip(spans(cuts), _rows_by_piece(cuts, values), strict=True))
    shares = [to_rational(0 if s.is_point else float(weights[rows].sum())) for s, rows in pieces]
    leaves, total = [], sum(shares)
    for (span, rows), share in zip(pieces, shares, strict=True):
        if share == 0:
            leaves.append(ZERO_LEAF)
            continue
        rate = parse_rational(f"{_best_rate(span, values[rows], weights[rows]):.12g}")
        shape = FittedPiece(*span.ends, rate=rate)
        leaves.append(shape.leaf(variable.name, share / total / shape.mass()))
    return trees.split(variable, leaves, cuts)


def _best_rate(span: Span, values: Array, weights: Array) -> float:
    """Return the b at which exp(b x) has the mean of the values, which is the likeliest b."""
    low, high = span.low.rank, span.high.rank
    mean = float(np.average(values, weights=weights / weights.max()))
    if math.isinf(high - low):
        gap = max(min(mean - low, high - mean), 1e-12 * (1 + abs(mean)))
        return -1 / gap if math.isinf(high) else 1 / gap
    if effective_size(weights) < _FEWEST_FOR_A_SLOPE:
        return 0
    place = (mean - low) / (high - low)
    return math.copysign(_decay(min(place, 1 - place)), place - 0.5) / (high - low)


def _decay(mean: float) -> float:
    """Solve 1/u − 1/(eᵘ − 1) = mean, the mean of exp(−u x) on [0, 1], by Newton's method."""
    if mean < 0.02:
        return 1 / max(mean, 1e-9)
    u = 12 * (0.5 - mean)  # from the tangent at 0; the curve is convex, so the steps only rise
    for _ in range(20 if u > 1e-3 else 0):
        growth = math.expm1(u)
        u -= (1 / u - 1 / growth - mean) / ((growth + 1) / growth**2 - 1 / u**2)
    return u if u > 1e-9 else 0
