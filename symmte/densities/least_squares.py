"""Fitting one piece: an exponential times a short polynomial, with a small relative error."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from flint import fmpq, fmpq_poly
from numpy.polynomial import legendre

from symmte.algebra.enclosures import bernstein
from symmte.densities.originals import Original
from symmte.model.fitted_pieces import (
    STEP,
    FittedPiece,
    Floats,
    Promise,
    log_of_zeros,
    short_decimal,
)
from symmte.numbers.constants import ONE, ZERO

MAX_DEGREE = 8

_GAUSS = legendre.leggauss(64)
NODES, WEIGHTS = np.r_[-1, _GAUSS[0], 1], np.r_[0, _GAUSS[1], 0]
BETWEEN_NODES = 1.03  # the most by which a polynomial of these degrees exceeds its values there
_POLYNOMIAL_FROM = -65  # the logarithm of the least probability that is fitted without a rate
_TOO_ROUGH = 0.1  # a relative error at which a fit of a set size does better to aim at small gaps
_LN_10 = math.log(10)


def nodes(low: float, high: float) -> Floats:
    """Return the points at which a piece is fitted and checked. Its ends are just inside it."""
    points: Floats = (low + high) / 2 + (high - low) / 2 * NODES
    points[0], points[-1] = np.nextafter(low, high), np.nextafter(high, low)
    return points


def fit_piece(
    original: Original, low: fmpq, high: fmpq, goal: float, terms: int | None, extra: Floats
) -> FittedPiece:
    """Fit one piece by least squares of the relative error, which is also checked at `extra`.

    The polynomial has the least degree whose error is within `goal`, or else `MAX_DEGREE`. With
    `terms`, the piece is a sum of so many exponentials. The result is never negative, and its
    `error` may be far above the goal.
    """
    blank = FittedPiece(low, high, (low + high) / 2, (high - low) / 2, (), exponential=bool(terms))
    points = np.concatenate([nodes(*blank.ends), extra, blank.ends])
    logs, noise = original.log(points), 0.0
    if original.log_complement:
        others = original.log_complement(points)
        if (others < logs).mean() > 0.5:  # the smaller of the two needs the digits
            logs, noise, blank = others, original.noise / goal, replace(blank, complement=True)
    if np.isnan(logs[1 : len(NODES) - 1]).any():
        raise original.bad_value(points[1 + np.isnan(logs[1:]).argmax()])
    if not (logs[:-2] > -np.inf).any():
        return blank
    t = (points[:-2] - float(blank.centre)) / float(blank.half)
    orders = (_order(logs[-2], *logs[1:3]), _order(logs[-1], *logs[len(NODES) - 2 :: -1][:2]))
    logs, usable = logs[:-2], ~np.isnan(logs[:-2])
    if not terms:
        for order, side in zip(orders, (-1, 1), strict=True):  # floats are poor next to a zero
            usable &= (side * t < 0.9999) | (order == 0)
        blank = replace(blank, orders=orders)
    elif any(orders) or not np.isfinite(logs).all():
        usable &= abs(t) < 0.999
        blank = replace(blank, promise=Promise.ROUGH)
    if noise and logs[usable].min() < math.log(noise):
        blank = replace(blank, promise=Promise.ROUGH)
    t, logs, is_probability = t[usable], logs[usable], bool(original.log_complement)
    piece = _fitted(blank, t, logs, noise, goal, terms, is_probability)
    if terms and piece.error > _TOO_ROUGH and np.isfinite(logs.max()):
        return replace(_absolute(blank, t, logs, terms, is_probability), error=piece.error)
    return piece


def _order(at_end: float, first: float, second: float) -> int:
    """Return k if the logarithms at an end and at the next two nodes show a zero of order k."""
    order = (second - first) / math.log((1 + NODES[2]) / (1 + NODES[1]))
    is_zero = not at_end > first - 25 and 0.9 < order < 20 and abs(order - round(order)) < 0.1
    return round(order) if is_zero else 0


def _fitted(
    blank: FittedPiece,
    t: Floats,
    logs: Floats,
    noise: float,
    goal: float,
    terms: int | None,
    is_probability: bool,
) -> FittedPiece:
    """Choose the exponential, and then the polynomial for what is left of the original."""
    zeros = log_of_zeros(blank.orders, t)
    sizes = (np.logaddexp(logs, math.log(noise)) if noise else logs) - zeros
    if not np.isfinite(sizes).all():  # the piece holds a pole, or a stretch of zeros
        finite = sizes[np.isfinite(sizes)] if np.isfinite(sizes).any() else np.zeros(1)
        sizes = np.clip(sizes, finite.min(), finite.max())
        logs, blank = np.minimum(logs, sizes + zeros), replace(blank, error=math.inf)
    slope = float((t - t.mean()) @ sizes / ((t - t.mean()) @ t))
    bend = float(np.ptp(sizes - slope * t))
    # Polynomials multiply without making more rates, which matters with many children.
    if abs(slope) < min(0.25, 100 * bend) or (
        is_probability and not terms and sizes.min() > _POLYNOMIAL_FROM
    ):
        rate = ZERO
    else:
        slack, half = max(min(bend, 1) / 10, goal / 100), float(blank.half)
        rate = short_decimal((slope - slack) / half, (slope + slack) / half) * blank.half
    count = terms or MAX_DEGREE + 1
    if terms:
        count -= blank.complement and rate != 0 and terms > 1  # the 1 of 1 − q is a term too
        rate -= (count - 1) // 2 * STEP
    sizes = sizes - float(rate) * t
    if rate == 0 and abs(sizes.max()) < 600:  # the coefficients can be rational
        level, tens = 0, math.floor(sizes.max() / _LN_10)
    else:
        level, tens = math.floor(sizes.max()), 0
    scale = level + tens * _LN_10
    wanted = np.exp(logs - zeros - float(rate) * t - scale)
    sizes = np.exp(np.maximum(sizes - scale, -200))
    piece = replace(blank, level=fmpq(level), rate=rate)
    for integers, places, error in _polynomials(t, wanted, sizes, count, goal, bool(terms)):
        unit = fmpq(10) ** (tens - places)
        piece = replace(piece, polynomial=tuple(unit * n for n in integers))
        if is_probability:  # the larger of p and 1 − p must be right too
            found = piece.log(float(piece.centre) + float(piece.half) * t)
            error = max(error, BETWEEN_NODES * _error_of_complement(found, logs))
        if _is_positive(piece) and not (is_probability and not _is_below_one(piece)):
            return replace(piece, error=max(error, blank.error))
    return replace(piece, polynomial=(fmpq(1, 2),), level=ZERO, rate=ZERO, error=math.inf)


def _absolute(
    blank: FittedPiece, t: Floats, logs: Floats, terms: int, is_probability: bool
) -> FittedPiece:
    """Fit plain exponentials by ordinary least squares, and lift them clear of zero."""
    level, middle = math.ceil(logs.max()), (terms - 1) // 2
    rates = float(STEP) * (np.arange(terms) - middle)
    solution = np.linalg.lstsq(np.exp(np.outer(t, rates)), np.exp(logs - level))[0]
    values = np.exp(np.outer(np.linspace(-1, 1, 10_000), rates)) @ solution
    lift = max(-values.min(), 0) + 1e-4 * values.max()  # more than it can dip between the points
    solution[middle] += lift
    if is_probability:
        solution /= max(1, 1.001 * math.exp(level) * (values.max() + lift))
    coefficients = tuple(fmpq(round(c * 10**12), 10**12) for c in solution.tolist())
    return replace(blank, polynomial=coefficients, level=fmpq(level), rate=-middle * STEP)


def _error_of_complement(found: Floats, logs: Floats) -> float:
    return float(np.nan_to_num(abs(np.expm1(found) / np.expm1(logs) - 1), nan=np.inf).max())


def _polynomials(
    t: Floats, wanted: Floats, sizes: Floats, count: int, goal: float, exponential: bool
) -> Iterator[tuple[list[int], int, float]]:
    """Yield polynomials, the best first: their decimal digits, their places, and their errors."""
    basis = np.vander(np.exp(float(STEP) * t) if exponential else t, count, increasing=True)
    relative = basis / sizes[:, None]
    q, r = np.linalg.qr(relative)
    parts = q.T @ (wanted / sizes)
    errors = abs(np.cumsum(q * parts, axis=1) - (wanted / sizes)[:, None]).max(axis=0)
    if not exponential and (good := errors * BETWEEN_NODES < 0.99 * goal).any():
        count = int(good.argmax()) + 1
    places = min(17, math.ceil(-math.log10(goal * sizes.min())) + 3 + exponential * count // 3)
    for size in (size for size in range(count, 0, -1) if errors[size - 1] < 0.9):
        solution = np.linalg.solve(r[:size, :size], parts[:size])
        digits = np.round(np.nan_to_num(solution) * 10.0**places)
        error = abs(relative[:, :size] @ digits / 10.0**places - wanted / sizes).max()
        yield [int(n) for n in digits], places, BETWEEN_NODES * float(error)


def _is_positive(piece: FittedPiece) -> bool:
    """Prove that the polynomial is not negative on the piece."""
    ends = (fmpq(606, 1000), fmpq(1649, 1000)) if piece.exponential else (-ONE, ONE)  # exp(±STEP)
    return _has_positive_hull(fmpq_poly(list(piece.polynomial)), *ends, depth=3)


def _is_below_one(piece: FittedPiece) -> bool:
    """Prove that the function is at most 1 on the piece, with a polynomial below exp(−a − b·t)."""
    if piece.exponential:  # the network proves this one when it is added
        return bool(piece.log(np.linspace(*piece.ends, 1000)).max() < -1e-6)
    t = fmpq_poly([0, 1])
    shape = fmpq_poly(list(piece.polynomial)) * (1 + t) ** piece.orders[0]
    shape *= (1 - t) ** piece.orders[1]
    exponent = -piece.level - piece.rate * t
    below = 1 + exponent + exponent**2 / 2 + exponent**3 / 6  # exp is above this everywhere
    return _has_positive_hull(below - shape, -ONE, ONE, depth=3)


def _has_positive_hull(shape: fmpq_poly, low: fmpq, high: fmpq, depth: int) -> bool:
    """Tell whether no Bernstein coefficient is negative, on an interval or else on its halves."""
    if all(c >= 0 for c in bernstein(shape, low, high, shape.degree())):
        return True
    halves = (low, (low + high) / 2), ((low + high) / 2, high)
    return depth > 0 and all(_has_positive_hull(shape, *half, depth - 1) for half in halves)
