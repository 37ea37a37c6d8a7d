"""Intervals with rational ends, each end open or closed.

A `Cut` lies just before or just after a number, never on it. So every point belongs to exactly one
piece of a partition, whichever side of a cut its author gave it to.
"""

from __future__ import annotations

import bisect
import math
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from flint import fmpq

from _exact_core.rationals import exact_decimal
from symmte.numbers.constants import ZERO, Constant, Exact, Value
from symmte.numbers.domains import Domain, Floats
from symmte.numbers.signs import sign

BEFORE, AFTER = 0, 1


class Cut(NamedTuple):
    """The place just on one `side` of `value`. Cuts compare in their order along the line.

    `rank` is the value as a float. Rounding keeps order, so unequal ranks settle a comparison
    quickly, and equal ones leave it to the exact value.
    """

    rank: float
    value: fmpq
    side: int

    def __hash__(self) -> int:
        return hash(self.rank)

    @property
    def is_finite(self) -> bool:
        return math.isfinite(self.rank)

    def limit(self, domain: Domain) -> Value | None:
        """Return the cut as a limit of integration: a value of `domain`, or None if infinite."""
        if not math.isfinite(self.rank):
            return None
        return self.rank if isinstance(domain, Floats) else domain.rational(self.value)

    def __str__(self) -> str:
        if not self.is_finite:
            return "oo" if self.rank > 0 else "-oo"
        return (exact_decimal(self.value) or str(self.value)).removesuffix(".0")


LOWEST, HIGHEST = Cut(-math.inf, ZERO, AFTER), Cut(math.inf, ZERO, BEFORE)


def cut(value: fmpq, side: int) -> Cut:
    """Return the cut `BEFORE` or `AFTER` a rational."""
    try:
        rank = float(value)  # which is rounded correctly
    except OverflowError:
        rank = math.inf if value > 0 else -math.inf
    return _as_cut((rank if -1e308 < rank < 1e308 else math.copysign(1e308, rank), value, side))


class Span(NamedTuple):
    """The numbers between two cuts: an interval, or a single point."""

    low: Cut
    high: Cut

    @classmethod
    def closed(cls, low: fmpq | None, high: fmpq | None) -> Span:
        """Return [low, high], where None is an infinite end."""
        return cls(
            LOWEST if low is None else cut(low, BEFORE),
            HIGHEST if high is None else cut(high, AFTER),
        )

    @property
    def is_empty(self) -> bool:
        return self.low >= self.high

    @property
    def is_point(self) -> bool:
        return self.low[:2] == self.high[:2] and not self.is_empty

    @property
    def is_bounded(self) -> bool:
        return self.low.is_finite and self.high.is_finite

    @property
    def ends(self) -> tuple[fmpq | None, fmpq | None]:
        """The values of the two ends, with None for one that is infinite."""
        low, high = self
        return low.value if low.is_finite else None, high.value if high.is_finite else None

    def holds(self, value: fmpq) -> bool:
        return self.low <= cut(value, BEFORE) < self.high

    def intersect(self, other: Span) -> Span:
        return Span(max(self.low, other.low), min(self.high, other.high))

    def mapped(self, scale: fmpq | int, offset: fmpq = ZERO) -> Span:
        """Return the values of scale · z + offset for z in the span. The scale is not zero."""
        low, high = self
        if flips := scale < 0:
            low, high = high, low
        return Span(
            cut(low.value * scale + offset, low.side ^ flips) if low.is_finite else LOWEST,
            cut(high.value * scale + offset, high.side ^ flips) if high.is_finite else HIGHEST,
        )

    def half_open(self) -> Span:
        """Return the interval [low, high) with the same ends."""
        low, high = self
        if low.side and low.is_finite:
            low = _as_cut((low.rank, low.value, BEFORE))
        return _as_span((low, _as_cut((high.rank, high.value, BEFORE))))

    def inner_point(self) -> fmpq:
        """Return a rational inside: the middle, or a step in from the only finite end."""
        low, high = self
        if self.is_bounded:
            return (low.value + high.value) / 2
        if low.is_finite:
            return low.value + abs(low.value) + 1
        return high.value - abs(high.value) - 1 if high.is_finite else ZERO

    def __str__(self) -> str:
        return f"{'[('[self.low.side]}{self.low}, {self.high}{')]'[self.high.side]}"


WHOLE_LINE = Span(LOWEST, HIGHEST)


def span_of_sum(terms: Iterable[tuple[Span, fmpq | int]], offset: fmpq = ZERO) -> Span:
    """Return the values of offset + Σ c · z, where each z is in a span and each c is not zero."""
    low = high = offset
    low_side, high_side, has_low, has_high = BEFORE, AFTER, True, True
    for (start, end), coefficient in terms:
        if flips := coefficient < 0:
            start, end = end, start
        low, high = low + start.value * coefficient, high + end.value * coefficient
        low_side, high_side = low_side | (start.side ^ flips), high_side & (end.side ^ flips)
        has_low, has_high = has_low and start.is_finite, has_high and end.is_finite
    return Span(
        cut(low, low_side) if has_low else LOWEST, cut(high, high_side) if has_high else HIGHEST
    )


def spans(cuts: Sequence[Cut]) -> list[Span]:
    """Return the pieces between consecutive cuts."""
    return list(map(_as_span, pairwise(cuts)))


# These are several times as fast as calling the classes.
_as_cut, _as_span = partial(tuple.__new__, Cut), partial(tuple.__new__, Span)


def piece_of(cuts: Sequence[Cut], point: Exact) -> int | None:
    """Return the position of the piece between `cuts` that holds `point`, or None if none does."""
    if isinstance(point, Constant):
        passed = bisect.bisect_left(cuts, True, key=lambda cut: _lies_after(cut, point))
    else:
        passed = bisect.bisect_right(cuts, cut(point, BEFORE))
    return passed - 1 if 0 < passed < len(cuts) else None


def _lies_after(cut: Cut, point: Constant) -> bool:
    if not cut.is_finite:
        return cut.rank > 0
    return (sign(cut.value - point), cut.side) > (0, BEFORE)
