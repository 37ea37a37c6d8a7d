"""Rigorous bounds on a leaf over a box, and the search for its lowest point.

Leaves here have ball coefficients, and the functions run inside ``with domain:``.
"""

from __future__ import annotations

import heapq
import itertools
import math

from flint import arb, fmpq

from _exact_core.budget import check_time
from symmte.algebra.calculus import derivative
from symmte.algebra.intervals import AFTER, BEFORE, Span, cut
from symmte.algebra.leaves import Leaf, factor_at
from symmte.numbers.constants import Exact
from symmte.numbers.domains import Balls

Box = dict[str, Span]

MAX_BOXES = 2000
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

    def at(self, point: dict[str, fmpq], names: tuple[str, ...] = ()) -> arb:
        """Enclose the value of a derivative at a rational point."""
        return self.derivative(names).evaluate({z: arb(x) for z, x in point.items()}, self.domain)

    def over(self, box: Box, names: tuple[str, ...] = (), level: arb | int = 0) -> arb:
        """Enclose a derivative over `box`, trying harder while the ball still meets `level`."""
        value = self._term_by_term(box, names)
        if all(span.low.is_finite and span.high.is_finite for span in box.values()):
            for order in (2, 8) if len(box) == 1 else (2, 4) if len(box) == 2 else (2,):
                if value.overlaps(arb(level)):
                    value = value.intersection(self._taylor(box, names, order))
        return value

    def _term_by_term(self, box: Box, names: tuple[str, ...]) -> arb:
        total = arb(0)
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
        result = values.pop()
        for value in values:
            result = result.union(value)
        return result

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


def halves(span: Span) -> tuple[Span, Span]:
    """Split an interval at its inner point, which both halves keep."""
    middle = span.inner_point()
    return Span(span.low, cut(middle, AFTER)), Span(cut(middle, BEFORE), span.high)


def landmarks(box: Box) -> list[dict[str, fmpq]]:
    """Return the centre of a box and some of its corners."""
    ends = [[end.value for end in s if end.is_finite] or [s.inner_point()] for s in box.values()]
    corners = itertools.islice(itertools.product(*ends), 32)
    centre = [span.inner_point() for span in box.values()]
    return [dict(zip(box, point, strict=True)) for point in (centre, *corners)]


def lowest_below_zero(
    leaf: Leaf, box: Box, tolerance: arb, domain: Balls
) -> tuple[arb, dict[str, fmpq]] | None:
    """Find by branch and bound the lowest value, to `tolerance`, and its point, if it is negative.

    The search ends after `MAX_BOXES` boxes, so a returned value is certainly negative, while None
    is a proof only if the search ended sooner.
    """
    bounds = Bounds(leaf, domain)
    best, lowest = None, arb(0)
    tie_breaker = itertools.count()
    pending = [(0.0, 0, 0, box)]
    for _ in range(MAX_BOXES):
        if not pending:
            break
        check_time()
        _, _, depth, box = heapq.heappop(pending)
        for point in landmarks(box):
            if (value := bounds.at(point)) < lowest:
                best, lowest = (value, point), value
        level = lowest - tolerance
        values = bounds.over(box, level=level)
        if box and not values >= level:
            name = list(box)[depth % len(box)]
            priority = float(values.lower()) if values.is_finite() else 0.0
            for half in halves(box[name]):
                heapq.heappush(
                    pending, (priority, next(tie_breaker), depth + 1, {**box, name: half})
                )
    return best
