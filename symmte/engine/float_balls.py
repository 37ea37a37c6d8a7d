"""Balls of floats, one for each row of a batch: the coefficients of leaves that differ by row.

Unlike the entries of a table, the terms of a leaf can cancel, so these carry an absolute error.
The bounds assume that no operation leaves the range of floats, which callers make numpy check,
and that numpy's exp is within four units in the last place.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from flint import arb, fmpq

from symmte.algebra.leaves import Leaf
from symmte.algebra.potentials import Array
from symmte.engine.float_tables import FloatType, binary_parts
from symmte.numbers.constants import Value
from symmte.numbers.domains import ball


class FloatBalls:
    """Numbers that each lie within `radius` of `middle`. They combine with Arb's numbers too."""

    __slots__ = ("middle", "radius")

    def __init__(self, middle: Array, radius: Array) -> None:
        self.middle, self.radius = middle, radius

    @classmethod
    def of(cls, value: Value | FloatBalls, kind: FloatType) -> FloatBalls:
        """Enclose a whole number, a rational or one of Arb's balls."""
        if isinstance(value, FloatBalls):
            return value
        ball = arb(value)
        middle, radius = (_rounded(part, kind) for part in (ball.mid(), ball.rad()))
        return cls(middle, 2 * radius + _rounding(middle) * 6)

    def __add__(self, other: Value | FloatBalls) -> FloatBalls:
        if isinstance(other, Leaf):
            return NotImplemented
        other = FloatBalls.of(other, self.middle.dtype.type)
        middle = self.middle + other.middle
        return FloatBalls(middle, self.radius + other.radius + _rounding(middle))

    def __mul__(self, other: Value | FloatBalls) -> FloatBalls:
        if isinstance(other, Leaf):
            return NotImplemented
        other = FloatBalls.of(other, self.middle.dtype.type)
        middle = self.middle * other.middle
        spread = (abs(self.middle) + self.radius) * other.radius + abs(other.middle) * self.radius
        return FloatBalls(middle, spread + _rounding(middle))

    def __eq__(self, other: object) -> bool:
        """Only an exact zero in all rows is known to equal a number, so leaves can drop it."""
        return type(other) is int and not (other or self.middle.any() or self.radius.any())

    __radd__ = __add__
    __rmul__ = __mul__

    def reciprocal(self) -> FloatBalls:
        """Return 1 / self, for numbers that are known to be positive."""
        middle = 1 / self.middle
        return FloatBalls(middle, middle * self.relative_error() + _rounding(middle))

    def relative_error(self) -> Array:
        """Bound the error next to the true size. An exact zero has none."""
        with np.errstate(all="ignore"):
            error = self.radius / np.maximum(abs(self.middle) - self.radius, 0)
        return np.where(self.radius == 0, 0, error).astype(float)


def _rounded(value: arb, kind: FloatType) -> Array:
    mantissa, exponent, _ = binary_parts(value)
    return np.asarray(np.ldexp(kind(np.int64(mantissa)), max(-(2**30), min(exponent, 2**30))))


def _rounding(values: Array) -> Array:
    return np.asarray(abs(values) * (np.finfo(values.dtype).eps / 2))


class LeafAtPoints:
    """A leaf with balls for coefficients, in the distances of its variables from `origins`."""

    def __init__(self, leaf: Leaf, origins: Mapping[str, fmpq], kind: FloatType) -> None:
        self.kind, self.origins = kind, origins  # each origin is exactly a float
        coefficients = [FloatBalls.of(value, kind) for value in leaf.terms.values()]
        self.middles = np.array([each.middle for each in coefficients], kind)[:, None]
        self.radii = np.array([each.radius for each in coefficients], kind)[:, None]
        self.factors: dict[str, tuple[Array, Array]] = {}  # each term's power and rate
        for name in leaf.names:
            powers, rates, _ = zip(*[term.separate(name) for term in leaf.terms], strict=True)
            slopes = [FloatBalls.of(ball(rate), kind) for rate in rates]
            if any(slope.relative_error() > 4 * np.finfo(kind).eps for slope in slopes):
                raise FloatingPointError
            self.factors[name] = np.array(powers), np.array([b.middle for b in slopes])[:, None]

    def at(self, points: Mapping[str, Array]) -> FloatBalls:
        """Enclose the values at some points, each of which has been rounded once."""
        unit = np.finfo(self.kind).eps / 2
        signed: Array = np.ones((1, 1), self.kind)
        size = signed
        relative: Value = (len(self.middles) + 2) * unit
        for name, (powers, rates) in self.factors.items():
            t: Array = points[name] - float(self.origins.get(name, 0))
            doubt = unit * (np.abs(points[name]) + np.abs(t))
            if powers.any():
                bound = abs(t) + doubt
                signed, size = signed * _raised(t, powers), size * _raised(bound, powers)
                share = doubt / np.where(bound > 0, bound, 1)
                relative = relative + powers[:, None] * (share + unit) + unit
            if rates.any():
                growth = np.exp(rates * t)
                slip = np.abs(rates) * (doubt + 10 * unit * np.abs(t))  # of the exponent
                signed, size = signed * growth, size * growth
                relative = relative + np.where(slip < 1e-4, slip, np.inf) + 9 * unit
        radius = (size * (np.abs(self.middles) * relative + self.radii)).sum(axis=0)
        return FloatBalls((self.middles * signed).sum(axis=0), radius * 1.001)


def _raised(base: Array, powers: Array) -> Array:
    """Return a row of base^k for each power k, by repeated multiplication."""
    table = [np.ones_like(base)]
    for _ in range(powers.max()):
        table.append(table[-1] * base)
    return np.array(table)[powers]
