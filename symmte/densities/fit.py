"""From pieces to an exact mixed tree, with the measures of its error."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from itertools import groupby

import numpy as np
import sympy
from flint import fmpq
from scipy.special import logsumexp

from _exact_core.errors import ModelError
from _exact_core.rationals import parse_rational, to_rational
from symmte.algebra import trees
from symmte.algebra.intervals import AFTER, BEFORE, cut
from symmte.algebra.leaves import Leaf
from symmte.algebra.trees import Tree
from symmte.algebra.variables import Continuous, Variable
from symmte.densities.least_squares import BETWEEN_NODES, NODES, WEIGHTS, nodes
from symmte.densities.originals import Original
from symmte.densities.partition import TOLERANCE, Options
from symmte.model.fitted_pieces import FittedPiece, Floats, Masses, Promise
from symmte.model.mixed_tree import MixedTree
from symmte.model.proved import ProvedLeaf, is_proved_density
from symmte.model.ranges import FitRange
from symmte.numbers.constants import ONE, ZERO
from symmte.numbers.reach import LeftOut


class Fit(MixedTree):
    """An exact MTE that approximates another function, with the size of its error.

    `relative_error` is the largest of `|fit / original − 1|`, and for a probability p also of the
    same for 1 − p. It holds on the intervals in `accurate_on`. `max_error` is the largest gap, and
    `integrated_error` is the integral of the gap. All three are measured in floats, at 66 points
    of each piece.

    A density is compared with the original cut to the range and rescaled. `original_mass` is what
    the original has within the range, and `left_out` bounds the share of it beyond the reach.

    >>> from symmte import densities
    >>> fit = densities.normal("x", (None, None), 0, 1, reach=7)
    >>> fit.accurate_on, fit.relative_error < 1e-4, fit.left_out < 1e-11
    ([(-7.0, 7.0)], True, True)
    """

    __slots__ = (
        "accurate_on",
        "integrated_error",
        "left_out",
        "max_error",
        "original_mass",
        "relative_error",
    )

    relative_error: float
    accurate_on: list[tuple[float, float]]
    max_error: float
    integrated_error: float
    original_mass: float
    left_out: float

    def with_tree(self, root: Tree, variables: Sequence[Variable]) -> Fit:
        """Return a fit with the same errors, in other variables."""
        fit = copy.copy(self)
        MixedTree.__init__(fit, root, variables)
        return fit

    def mass(self) -> sympy.Expr:
        """Return the integral over all the variables, which for a density is exactly 1."""
        return sympy.S.One if is_proved_density(self.root, self.variables) else super().mass()

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, with a relative error of {self.relative_error:.2g}>"


def density_fit(
    x: Continuous,
    pieces: Sequence[FittedPiece],
    original: Original,
    options: Options,
    reach: float,
    shift: fmpq = ZERO,
    scale: fmpq = ONE,
) -> Fit:
    """Rescale pieces to mass exactly 1, and measure their error.

    The pieces and their original are functions of z, where x = shift + scale · z.
    """
    masses = Masses(moved := [piece.moved(shift, scale) for piece in pieces])
    log_shares = masses.logs - masses.log_total
    left_out, mark = float(np.exp(log_shares[~masses.is_kept]).sum()), ZERO
    if options.reach is None and left_out > max(options.goal, options.is_sized):
        raise original.too_heavy()
    if not masses.is_kept.all():
        allowance = ((options.tolerance or TOLERANCE) - left_out) / 2
        mark = LeftOut(x.name, to_rational(reach), parse_rational(f"{allowance:.2e}"))
    fit = _joined(x, masses.density(x.name, mark), moved, _sides(pieces, original))
    _measure(fit, pieces, original, options, log_shares, masses.log_total - math.log(float(scale)))
    fit.left_out = left_out
    fit.relative_error += left_out
    fit.max_error /= float(scale)
    return fit


def probability_fit(
    x: Continuous, pieces: Sequence[FittedPiece], original: Original, options: Options
) -> Fit:
    """Join pieces that cover the range of `x`, and measure their error."""
    leaves = [piece.leaf(x.name) for piece in pieces]
    if not options.is_sized:
        leaves = [ProvedLeaf(leaf.terms) for leaf in leaves]
    fit = _joined(x, leaves, pieces, _sides(pieces, original))
    fit.variables = (FitRange(x.symbol, *x.span.ends),)
    _measure(fit, pieces, original, options, None, 0)
    return fit


def _joined(
    x: Continuous, leaves: list[Leaf], pieces: Sequence[FittedPiece], sides: list[int]
) -> Fit:
    cuts = [x.span.low, *map(cut, (piece.high for piece in pieces[:-1]), sides), x.span.high]
    fit = Fit(trees.split(x, leaves, cuts), [x])
    runs = [
        list(run) for close, run in groupby(pieces, lambda p: p.promise is Promise.CLOSE) if close
    ]
    fit.accurate_on, fit.left_out = [(run[0].ends[0], run[-1].ends[1]) for run in runs], 0.0
    return fit


def _sides(pieces: Sequence[FittedPiece], original: Original) -> list[int]:
    """Give each cut to the piece on its left, unless the original jumps just before it."""
    inner = np.array([piece.ends[1] for piece in pieces[:-1]])
    before, at, after = (original.log(np.nextafter(inner, to)) for to in (-np.inf, inner, np.inf))
    jump = abs(at - before)
    is_right = (jump > 1e-6) & (
        (abs(at - after) < jump / 1000) | (at == after) | (before == -np.inf)
    )
    return [BEFORE if right else AFTER for right in is_right]


def _measure(
    fit: Fit,
    pieces: Sequence[FittedPiece],
    original: Original,
    options: Options,
    log_shares: Floats | None,
    log_mass: float,
) -> None:
    """Record the errors of a fit, and refuse one that misses its tolerance.

    A density has `log_shares`, for the share of each piece in its mass, which is exp(`log_mass`).
    """
    rows = [i for i, piece in enumerate(pieces) if piece.promise in (Promise.CLOSE, Promise.ROUGH)]
    measured = [pieces[i] for i in rows]
    points = np.array([nodes(*_finite_part(piece)) for piece in measured]).reshape(-1, len(NODES))
    found = np.array([piece.log(at) for piece, at in zip(measured, points, strict=True)])
    wanted = original.log(points.ravel()).reshape(points.shape)
    if complements := [i for i, piece in enumerate(measured) if piece.complement]:
        assert original.log_complement
        wanted[complements] = original.log_complement(points[complements].ravel()).reshape(
            -1, len(NODES)
        )
    for row, piece in enumerate(measured):  # floats cannot resolve the ends at a zero
        wanted[row, [0, -1]] += np.where(
            np.equal(piece.orders, 0) & bool(piece.polynomial), 0, np.nan
        )
    widths = np.outer(points[:, -1] - points[:, 0], WEIGHTS / 2)
    log_original = 0.0
    if log_shares is not None:
        inside = np.s_[:, 1:-1]
        ratios = [logsumexp(f[inside], axis=1, b=widths[inside]) for f in (wanted, found)]
        true_shares = np.where([p.promise is Promise.LEFT_OUT for p in pieces], -np.inf, log_shares)
        true_shares[rows] += np.nan_to_num(ratios[0] - ratios[1], nan=0)
        log_original = log_mass + logsumexp(true_shares)
    found, wanted = found - log_mass, wanted - log_original
    errors = abs(np.expm1(found - wanted))
    if log_shares is None:
        errors = np.fmax(errors, abs(np.expm1(found) / np.expm1(wanted) - 1))
    gaps = np.nan_to_num(abs(np.exp(found) - np.exp(wanted)), posinf=0)
    is_close = [piece.promise is Promise.CLOSE for piece in measured]
    errors = np.nan_to_num(errors, posinf=np.inf)[is_close]
    error = BETWEEN_NODES * errors.max() if errors.size else math.inf
    if error > options.binding_tolerance:
        advice = "Allow more pieces or terms" if options.is_sized else "Narrow the range"
        raise ModelError(
            f"The fit for {original.name} has a relative error of {error:.2g}, and the "
            f"tolerance is {options.binding_tolerance:g}. {advice}, or raise tolerance=."
        )
    fit.relative_error = float(error)
    fit.max_error, fit.integrated_error = float(gaps.max(initial=0)), float((gaps * widths).sum())
    fit.original_mass = float(np.exp(log_original))


def _finite_part(piece: FittedPiece) -> tuple[float, float]:
    """Return the ends of a piece. An unbounded one is measured until it has faded."""
    low, high = piece.ends
    length = (40 + 2 * sum(piece.orders)) * abs(float(piece.half) / (float(piece.rate) or 1))
    if math.isinf(low) and math.isinf(high):
        return -length, length
    return (high - length if math.isinf(low) else low), (low + length if math.isinf(high) else high)
