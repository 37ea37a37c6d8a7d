"""The standard shapes. Each is fitted once, and then shifted and scaled exactly."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from flint import fmpq
from scipy.special import betaln, gammaln, log_expit, xlog1py, xlogy

from _exact_core.errors import ModelError
from _exact_core.rationals import to_rational
from symmte.densities.least_squares import fit_piece
from symmte.densities.originals import Original
from symmte.densities.partition import Options, density_pieces, partition
from symmte.densities.scan import USUAL_REACH, WHOLE_REACH, Scan
from symmte.model.fitted_pieces import FittedPiece, Floats, Promise, clipped
from symmte.numbers.constants import ONE, ZERO

_LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2
_LONGEST_POLYNOMIAL = 60  # how far from its midpoint a logistic is fitted by polynomials


def log_normal(z: Floats) -> Floats:
    """Return the logarithm of the standard normal density."""
    return -(z**2) / 2 - _LOG_ROOT_TWO_PI


def log_lognormal(sigma: float, z: Floats) -> Floats:
    """Return the logarithm of the lognormal density with median 1."""
    logs = np.log(np.maximum(z, 0))
    return np.where(z > 0, log_normal(logs / sigma) - logs - math.log(sigma), -np.inf)


def log_gamma(shape: float, z: Floats) -> Floats:
    """Return the logarithm of the gamma density with scale 1."""
    return np.where(z < 0, -np.inf, xlogy(shape - 1, z) - z - gammaln(shape))


def log_beta(a: float, b: float, z: Floats) -> Floats:
    """Return the logarithm of the beta density."""
    logs = xlogy(a - 1, z) + xlog1py(b - 1, -z) - betaln(a, b)
    return np.where((z < 0) | (z > 1), -np.inf, logs)


def normal_pieces(
    low: fmpq | None, high: fmpq | None, options: Options
) -> tuple[list[FittedPiece], float]:
    """Return pieces for exp(−z²/2) from `low` to `high`, and their reach.

    Around any centre c this is exp(−c²/2 − c·u) · exp(−u²/2), with u = z − c. So one polynomial
    for the last factor serves every piece, with the same relative error however far out it is.
    """
    bell = _bell(options.goal)
    top = high if high is not None and high < 0 else low if low is not None and low > 0 else ZERO
    reach = to_rational(options.reach or USUAL_REACH)
    pieces, edges = [], []
    for end, side in ((low, -1), (high, 1)):
        if end is not None and abs(end - top) <= (options.reach or WHOLE_REACH):
            edges.append(end)
            continue
        edge = top + side * reach
        if not options.reach:  # end with a whole piece
            edge = (
                side * ((side * edge / bell.half + 1) / 2).ceil() * 2 * bell.half - side * bell.half
            )
        # The logarithm is concave, so its tangent lies above it.
        pieces.append(FittedPiece.tail(edge, end, side, fmpq(1, 100) - edge**2 / 2, -edge))
        edges.append(edge)
    first, last = (int((edge / bell.half + 1).floor()) // 2 for edge in edges)
    whole = [
        replace(bell.moved(c, ONE), level=-(c**2) / 2, rate=-c * bell.half)
        for c in (2 * bell.half * k for k in range(first, last + 1))
    ]
    return sorted(pieces + clipped(whole, *edges), key=lambda piece: piece.ends), float(reach)


@functools.cache
def _bell(goal: float) -> FittedPiece:
    """Fit exp(−u²/2) on the widest of [−1, 1], [−1/2, 1/2], ... that a piece can cover."""
    original, half = Original("u", lambda u: -(u**2) / 2), ONE
    while (piece := fit_piece(original, -half, half, goal, None, np.zeros(0))).error > goal:
        half /= 2
    return piece


class Shape(NamedTuple):
    """A standard density: its logarithm with its parameters, its support, and a central point."""

    function: Callable[..., Floats]
    parameters: tuple[float, ...]
    support: tuple[fmpq | None, fmpq | None]
    centre: float

    def original(self, name: str) -> Original:
        """Return the density as an original. `name` is for messages."""
        log = functools.partial(self.function, *self.parameters)
        return Original(name, log, landmarks=(self.centre,))


def shape_pieces(
    shape: Shape, low: fmpq | None, high: fmpq | None, options: Options
) -> tuple[list[FittedPiece], float]:
    """Return pieces for a standard density from `low` to `high`, and their reach.

    They are cut from the fit to the whole density if that serves: the range must hold some of its
    bulk, and must not end where a fit of its own would still be accurate.
    """
    if not options.is_sized:
        if shape.function is log_normal:
            return normal_pieces(low, high, options)
        whole, reach = _fitted(shape, None, None, options)
        pieces = clipped(whole, low, high)
        log = shape.original("z").log
        centres = np.array(
            [float(p.centre) for p in whole if p.promise is Promise.CLOSE and p.polynomial]
        )
        heights = log(centres)
        inside = (centres > pieces[0].ends[0]) & (centres < pieces[-1].ends[1])
        depths = heights.max() - log(np.array([pieces[0].ends[0], pieces[-1].ends[1]]))
        ends_early = any(
            piece.promise is Promise.LEFT_OUT and depth < WHOLE_REACH**2 / 2 and not options.reach
            for piece, depth in zip((pieces[0], pieces[-1]), depths, strict=True)
        )
        splits_sliver = any(p.promise is Promise.SLIVER and p not in whole for p in pieces)
        if (heights[inside] > heights.max() - 20).any() and not (ends_early or splits_sliver):
            return pieces, reach
    return _fitted(shape, low, high, options)


@functools.lru_cache(maxsize=256)
def _fitted(
    shape: Shape, low: fmpq | None, high: fmpq | None, options: Options
) -> tuple[list[FittedPiece], float]:
    pieces = clipped([FittedPiece(*shape.support)], low, high)
    if not pieces:
        raise ModelError("The density has no mass within the range.")
    fitted, reach = density_pieces(shape.original("z"), pieces[0].low, pieces[0].high, options)
    return clipped(with_zeros(fitted), low, high), reach


def with_zeros(pieces: list[FittedPiece]) -> list[FittedPiece]:
    """Extend pieces by zero to the whole line."""
    low, high = pieces[0].low, pieces[-1].high
    before = [] if low is None else [FittedPiece(None, low, polynomial=())]
    return [*before, *pieces, *([] if high is None else [FittedPiece(high, None, polynomial=())])]


def logistic_original(name: str, midpoint: float, slope: float) -> Original:
    """Return 1 / (1 + exp(−slope · (x − midpoint))) as an original."""
    return Original(
        name,
        lambda x: log_expit(slope * (x - midpoint)),
        lambda x: log_expit(slope * (midpoint - x)),
    )


def logistic_pieces(
    original: Original,
    low: fmpq | None,
    high: fmpq | None,
    midpoint: fmpq,
    slope: fmpq,
    options: Options,
) -> list[FittedPiece]:
    """Return polynomials for a logistic and, far out, its exact asymptotes exp(z) and 1 − exp(−z).

    The cuts are multiples of a power of two, whatever the midpoint. So the many children of one
    parent share their cuts, and their product has few pieces.
    """
    if slope == 0:
        return [FittedPiece(low, high, polynomial=(ONE / 2,))]
    width = fmpq(2) ** math.floor(math.log2(4 / abs(float(slope))))
    near = fmpq(math.ceil(-math.log(options.goal))) / abs(slope)
    pieces, edges = [], []
    for end, side in ((low, -1), (high, 1)):
        if end is not None and side * (end - midpoint) * abs(slope) <= _LONGEST_POLYNOMIAL:
            edges.append(end)
            continue
        edge = side * ((side * midpoint + near) / width).ceil() * width
        start, stop = (edge, None) if side > 0 else (None, edge)
        rate, rises = -side * abs(slope), side * slope > 0
        pieces.append(FittedPiece(start, stop, midpoint, rate=rate, complement=rises))
        edges.append(edge)
    start = edges[0] if low is None else max(low, edges[0])
    stop = edges[1] if high is None else min(high, edges[1])
    if start < stop:
        steps = range(int((start / width).floor()) + 1, int((stop / width).ceil()))
        cuts = [start, stop] if options.is_sized else [start, *(width * k for k in steps), stop]
        scan = Scan(np.zeros(0), np.zeros(0), -math.inf, math.inf, float(width))
        pieces += partition(original, scan, pairwise(cuts), options)
    return sorted(clipped(pieces, low, high), key=lambda piece: piece.ends)
