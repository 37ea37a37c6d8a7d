"""Rationals that are moved by an infinitesimal amount, for use as the values of cuts.

To observe a deterministic variable at t is to condition on an interval around t that shrinks. Its
ends are t − ε and t + ε, and they tell which pieces count where t is exactly at a kink or a cut.

>>> end = Nudged.of(fmpq(1), order=1)
>>> 1 < end < fmpq(1000001, 1000000), end - end, standard(2 * end)
(True, 0, 2)
"""

from __future__ import annotations

from functools import total_ordering
from typing import cast

from flint import fmpq, fmpq_poly


@total_ordering
class Nudged:
    """A polynomial in a positive infinitesimal ε. It adds, scales and compares as an `fmpq` does.

    Its constant term is its standard part, whose numerator and denominator are `p` and `q`.
    """

    __slots__ = ("p", "q", "series")

    def __init__(self, series: fmpq_poly) -> None:
        self.series, self.p, self.q = series, series[0].p, series[0].q

    @staticmethod
    def of(value: fmpq, order: int, direction: int = 1) -> fmpq:
        """Return value + direction · ε^order, typed as the rational that it stands in for."""
        return _number(fmpq_poly([value, *[0] * (order - 1), direction]))

    def __float__(self) -> float:
        return float(self.series[0])

    def __add__(self, other: Nudged | fmpq | int) -> fmpq:
        return _number(self.series + _series(other))

    def __sub__(self, other: Nudged | fmpq | int) -> fmpq:
        return _number(self.series - _series(other))

    def __mul__(self, factor: fmpq | int) -> fmpq:
        return _number(self.series * factor)

    def __truediv__(self, divisor: fmpq | int) -> fmpq:
        return _number(self.series / divisor)

    __radd__ = __add__
    __rmul__ = __mul__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Nudged) and self.series == other.series

    def __lt__(self, other: Nudged | fmpq | int) -> bool:
        return next(filter(None, (self.series - _series(other)).numer().coeffs()), 0) < 0


def standard(value: Nudged | fmpq) -> fmpq:
    """Return a number without its infinitesimal part."""
    return value.series[0] if isinstance(value, Nudged) else value


def leading(value: Nudged | fmpq) -> fmpq:
    """Return a number with only the largest term of its infinitesimal part."""
    if not isinstance(value, Nudged):
        return value
    order = next(k for k in range(1, value.series.length()) if value.series[k])
    return _number(value.series.truncate(order + 1))


def _series(value: Nudged | fmpq | int) -> fmpq_poly | fmpq | int:
    return value.series if isinstance(value, Nudged) else value


def _number(series: fmpq_poly) -> fmpq:
    return cast(fmpq, Nudged(series)) if series.degree() > 0 else series[0]
