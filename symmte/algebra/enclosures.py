"""Rigorous bounds on a leaf over a box.

Leaves here have ball coefficients, and the functions run inside ``with domain:``.
"""

from __future__ import annotations

import functools
import itertools
import math

from flint import arb, arb_poly, fmpq, fmpq_poly

from symmte.algebra.calculus import derivative
from symmte.algebra.intervals import AFTER, BEFORE, Span, cut
from symmte.algebra.leaves import Leaf
from symmte.algebra.regions import Box, Place
from symmte.numbers.constants import Exact
from symmte.numbers.domains import BALLS, Balls, balls
from symmte.numbers.sums import factor_at

MAX_PRECISION = 2**13
_PROBES = (fmpq(97, 10007), fmpq(9901, 10007))  # near both ends, and too odd to be roots
_ANYTHING = arb("nan")


class Bounds:
    """Encloses the values of `leaf`, and of its derivatives, over boxes."""

    def __init__(self, leaf: Leaf, domain: Balls) -> None:
        self.domain = domain
        self._derivatives: dict[tuple[str, ...], Leaf] = {(): leaf}

    def derivative(self, names: tuple[str, ...]) -> Leaf:
        """Return the leaf differentiated once for each of `names`."""
        if names not in self._derivatives:
            lower = self.derivative(names[:-1])
            self._derivatives[names] = derivative(lower, names[-1], self.domain)
        return self._derivatives[names]

    def at(self, point: Place, names: tuple[str, ...] = ()) -> arb:
        """Enclose the value of a derivative at a rational point."""
        return self.derivative(names).evaluate({z: arb(x) for z, x in point.items()}, self.domain)

    def over(self, box: Box, names: tuple[str, ...] = (), level: arb | int = 0) -> arb:
        """Enclose a derivative over `box`, trying harder while the ball still meets `level`."""
        value = self._term_by_term(box, names)
        if (found := self.derivative(names).long_polynomials()) and len(found[1]) == 1:
            return value  # there are no exponentials that could cancel each other
        if all(span.is_bounded for span in box.values()):
            for order in (2, 8) if len(box) == 1 else (2, 4) if len(box) == 2 else (2,):
                if value.overlaps(arb(level)):
                    value = value.intersection(self._taylor(box, names, order))
        return value

    def _term_by_term(self, box: Box, names: tuple[str, ...]) -> arb:
        total = arb(0)
        found = self.derivative(names).long_polynomials()
        if found and (span := box[found[0]]).is_bounded:
            parts = (
                _polynomial_over(p, span) * self._factor(0, b, span) for b, p in found[1].items()
            )
            return sum(parts, total)
        for monomial, value in self.derivative(names).terms.items():
            for name, power, rate in monomial.factors:
                value *= self._factor(power, rate, box[name])
            total += value
        return total

    def _factor(self, power: int, rate: Exact, span: Span) -> arb:
        """Enclose z^power · exp(rate · z), which turns only at 0 and at -power / rate."""
        slope = self.domain.convert(rate)
        values = []
        for end, outwards in ((span.low, -1), (span.high, 1)):
            if end.is_finite:
                values.append(factor_at(power, rate, arb(end.value), self.domain))
            elif slope * outwards < 0 or (rate == 0 and power < 0):
                values.append(arb(0))
            else:
                return _ANYTHING
        turns = [] if not power else [arb(0)] if rate == 0 else [arb(0), -power / slope]
        for turn in turns:
            before = span.low.is_finite and turn < span.low.value
            if not (before or (span.high.is_finite and turn > span.high.value)):
                values.append(factor_at(power, rate, turn, self.domain))
        return functools.reduce(arb.union, values)

    def _taylor(self, box: Box, names: tuple[str, ...], order: int) -> arb:
        """Taylor's theorem about the centre. Terms that cancel each other do so in its values."""
        centre = {name: span.inner_point() for name, span in box.items()}
        steps = {name: arb(0, span.high.value - centre[name]) for name, span in box.items()}
        total = self.at(centre, names)
        for degree in range(1, order + 1):
            for more in itertools.combinations_with_replacement(box, degree):
                key = tuple(sorted(names + more))
                value = self.at(centre, key) if degree < order else self._term_by_term(box, key)
                repeats = math.prod(math.factorial(more.count(name)) for name in box)
                total += value * math.prod(steps[name] for name in more) / repeats
        return total


def adequate_bounds(leaf: Leaf, box: Box) -> Bounds:
    """Prepare to enclose an exact leaf, at a precision that outlasts cancellation."""
    probes = [{z: _within(span, share) for z, span in box.items()} for share in _PROBES]
    domain = BALLS
    while True:
        with domain:
            bounds = Bounds(leaf.map(domain.convert), domain)
            is_accurate = all(bounds.at(probe).rel_accuracy_bits() >= 80 for probe in probes)
        if is_accurate or domain.precision >= MAX_PRECISION:
            return bounds
        domain = balls(4 * domain.precision)


def _within(span: Span, share: fmpq) -> fmpq:
    low, high = (end.value if end.is_finite else span.inner_point() for end in span)
    return low + share * (high - low or 1)


def _polynomial_over(coefficients: list[arb], span: Span) -> arb:
    hull = bernstein(arb_poly(coefficients), span.low.value, span.high.value, len(coefficients) - 1)
    return functools.reduce(arb.union, hull)


def bernstein(
    polynomial: arb_poly | fmpq_poly, low: fmpq, high: fmpq, degree: int
) -> list[arb | fmpq]:
    """Return the Bernstein coefficients of a polynomial on an interval.

    Each value of the polynomial there is a weighted mean of them, so it lies between them.
    """
    kind = type(polynomial)
    on_unit = polynomial(kind([low, high - low]))
    scaled = kind([on_unit[k] for k in range(degree, -1, -1)])(kind([1, 1]))
    return [scaled[k] / math.comb(degree, k) for k in range(degree + 1)]


def halves(span: Span) -> tuple[Span, Span]:
    """Split an interval at its inner point, which both halves keep."""
    middle = span.inner_point()
    return Span(span.low, cut(middle, AFTER)), Span(cut(middle, BEFORE), span.high)


def landmarks(box: Box) -> list[Place]:
    """Return the centre of a box and some of its corners."""
    ends = [[end.value for end in s if end.is_finite] or [s.inner_point()] for s in box.values()]
    corners = itertools.islice(itertools.product(*ends), 32)
    centre = [span.inner_point() for span in box.values()]
    return [dict(zip(box, point, strict=True)) for point in (centre, *corners)]
