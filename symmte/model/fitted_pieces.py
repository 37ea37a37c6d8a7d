"""Pieces of a function of one variable, and the exact density that they make together."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import TypeAlias

import numpy as np
from flint import fmpq, fmpq_poly
from numpy.typing import NDArray

from _exact_core.errors import ModelError
from _exact_core.rationals import parse_rational, to_rational
from symmte.algebra.leaves import Leaf, Monomial
from symmte.model.proved import proved_density
from symmte.numbers.constants import ONE, ZERO, Exact
from symmte.numbers.domains import BALLS, EXACT
from symmte.numbers.signs import accurate_ball

Floats: TypeAlias = NDArray[np.float64]

STEP = fmpq(1, 2)  # between the rates of a piece made of plain exponentials, in the variable t


class Promise(Enum):
    """What a piece promises."""

    CLOSE = auto()  # the bound on the relative error holds
    ROUGH = auto()  # it does not: the original is zero at an end, or is known to too few digits
    SLIVER = auto()  # a tiny interval next to a zero, a pole or a jump, with the right mass
    LEFT_OUT = auto()  # the fit is 0, and the piece is an envelope of the original


@dataclass(frozen=True)
class FittedPiece:
    """The function exp(level + rate·t) · (1 + t)^j · (1 − t)^k · P(t) from `low` to `high`.

    Here t = (z − centre) / half, `orders` is (j, k), and P is `polynomial`. An end of None is
    infinite. If the piece is `exponential`, P takes exp(STEP · t) in place of t. If it is a
    `complement`, the piece is 1 minus that function.
    """

    low: fmpq | None
    high: fmpq | None
    centre: fmpq = ZERO
    half: fmpq = ONE
    polynomial: tuple[fmpq, ...] = (ONE,)
    level: fmpq = ZERO
    rate: fmpq = ZERO
    orders: tuple[int, int] = (0, 0)
    exponential: bool = False
    complement: bool = False
    promise: Promise = Promise.CLOSE
    error: float = 0

    @classmethod
    def tail(cls, start: fmpq, end: fmpq | None, side: int, level: fmpq, rate: fmpq) -> FittedPiece:
        """Return the envelope exp(level + rate · (z − start)) of a tail that is left out.

        It runs from `start` to `end`: to the right if `side` is 1, and to the left if it is −1.
        """
        low, high = (start, end) if side > 0 else (end, start)
        return cls(low, high, start, level=level, rate=rate, promise=Promise.LEFT_OUT)

    @cached_property
    def ends(self) -> tuple[float, float]:
        """The ends as floats."""
        return (
            -math.inf if self.low is None else float(self.low),
            math.inf if self.high is None else float(self.high),
        )

    @cached_property
    def _floats(self) -> Floats:
        return np.array([*map(float, self.polynomial[::-1])] or [0.0])

    def log(self, points: Floats) -> Floats:
        """Return the logarithm of the function, before any complement is taken."""
        t = (np.clip(points, *self.ends) - float(self.centre)) / float(self.half)
        found = np.polyval(self._floats, np.exp(float(STEP) * t) if self.exponential else t)
        logs = float(self.level) + float(self.rate) * t + np.log(found)
        return np.asarray(logs + log_of_zeros(self.orders, t))

    @cached_property
    def _terms(self) -> list[tuple[fmpq, fmpq, fmpq_poly]]:
        """Each a, b and P in Σ exp(a + b·z) · P(z), which is the same function exactly."""
        start, slope = -self.centre / self.half, 1 / self.half  # t = start + slope · z
        if self.exponential:
            parts = [(self.rate + k * STEP, fmpq_poly([c])) for k, c in enumerate(self.polynomial)]
        else:
            t = fmpq_poly([start, slope])
            zeros = (1 + t) ** self.orders[0] * (1 - t) ** self.orders[1]
            parts = [(self.rate, zeros * fmpq_poly(list(self.polynomial))(t))]
        return [(self.level + rate * start, rate * slope, shape) for rate, shape in parts if shape]

    def leaf(self, name: str, scale: Exact = ONE, factor: fmpq = ONE, shift: int = 0) -> Leaf:
        """Return the piece times scale · factor · exp(shift), as a leaf in the variable `name`."""
        terms = {}
        for level, rate, polynomial in self._terms:
            common = EXACT.exp(level + shift) * scale
            for power, coefficient in enumerate((polynomial * factor).coeffs()):
                if coefficient:
                    terms[Monomial.of(name, power, rate)] = common * coefficient
        return Leaf(terms) * -ONE + ONE if self.complement else Leaf(terms)

    def mass(self) -> Exact:
        """Integrate the piece. The result has one exponential for each end, whatever the degree."""
        mass: Exact = ZERO
        for level, rate, polynomial in self._terms:
            primitive = fmpq_poly() if rate else polynomial.integral()
            while rate and polynomial:  # by parts
                primitive += polynomial / rate
                polynomial = -polynomial.derivative() / rate
            for end, side in ((self.high, 1), (self.low, -1)):
                if end is not None:
                    mass += EXACT.exp(level + rate * end) * (side * primitive(end))
        return mass

    def moved(self, shift: fmpq, scale: fmpq) -> FittedPiece:
        """Return the same piece in the variable shift + scale · z, for a positive scale."""
        low, high = (None if end is None else shift + scale * end for end in (self.low, self.high))
        centre, half = shift + scale * self.centre, scale * self.half
        return replace(self, low=low, high=high, centre=centre, half=half)


def clipped(pieces: list[FittedPiece], low: fmpq | None, high: fmpq | None) -> list[FittedPiece]:
    """Return the parts of the pieces that lie between `low` and `high`."""
    kept = []
    for piece in pieces:
        if low is not None and (piece.low is None or piece.low < low):
            piece = replace(piece, low=low)
        if high is not None and (piece.high is None or piece.high > high):
            piece = replace(piece, high=high)
        if piece.low is None or piece.high is None or piece.low < piece.high:
            kept.append(piece)
    return kept


def short_decimal(low: float | fmpq, high: float | fmpq) -> fmpq:
    """Return the decimal in [low, high] with the fewest digits, or the most central of several.

    >>> short_decimal(0.26, 0.38), short_decimal(120, 470)
    (3/10, 300)
    """
    low, high = to_rational(low), to_rational(high)
    if low <= 0 <= high or low == high:
        return min(max(low, ZERO), high)
    step = fmpq(10) ** math.ceil(math.log10(float(high - low)) + 0.01)
    while not low <= (found := ((low + high) / (2 * step)).round() * step) <= high:
        step /= 10
    return found


class Masses:
    """The masses of the pieces of a density: `exact`, and as `logs` for any size of number."""

    def __init__(self, pieces: Sequence[FittedPiece]) -> None:
        self.pieces, self.exact = pieces, [piece.mass() for piece in pieces]
        balls = [accurate_ball(mass, 50) for mass in self.exact]
        with BALLS:
            self.logs = np.array([float(b.log()) if b > 0 else -math.inf for b in balls])
        self.is_kept = np.array([piece.promise is not Promise.LEFT_OUT for piece in pieces])
        self.log_total = float(np.logaddexp.reduce(self.logs[self.is_kept], initial=-np.inf))
        if self.log_total == -math.inf:
            raise ModelError("The density has no mass within its range.")

    def density(self, name: str, left_out: Exact = ZERO) -> list[Leaf]:
        """Return leaves of mass exactly 1. Those beyond the reach get the factor `left_out`.

        A rounded factor keeps the numbers short, and the heaviest piece makes up the difference.
        """
        counts = self.is_kept & (self.logs > -np.inf)
        heaviest = int(np.where(counts, self.logs, -np.inf).argmax())
        shift = -round(self.log_total) if abs(self.log_total) > 600 else 0
        factor = parse_rational(f"{math.exp(-shift - self.log_total):.13e}")
        others = (self.exact[i] for i in np.flatnonzero(counts) if i != heaviest)
        rest = EXACT.exp(fmpq(shift)) * factor * sum(others, ZERO)
        leaves = [
            piece.leaf(name, (1 - rest) / self.exact[i])
            if i == heaviest
            else piece.leaf(name, ONE if self.is_kept[i] else left_out, factor, shift)
            for i, piece in enumerate(self.pieces)
        ]
        return proved_density(leaves, counts.tolist(), name)


def log_of_zeros(orders: tuple[int, int], t: Floats) -> Floats | float:
    """Return the logarithm of (1 + t)^j · (1 − t)^k, where `orders` is (j, k)."""
    return sum(k * np.log1p(side * t) for k, side in zip(orders, (1, -1), strict=True) if k)
