"""Proofs that a leaf is nowhere negative on a box.

Every answer here is certain. A search that neither proves the claim nor refutes it raises
`UnprovedError`. Ball arithmetic settles a leaf that stays clear of zero. One that touches zero, as
x·(1 − x) or (x − y)² does, needs the exact arguments below.
"""

from __future__ import annotations

import itertools
import math
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

from flint import fmpq, fmpq_mpoly_ctx, fmpq_poly

from _exact_core.budget import check_time
from _exact_core.errors import BudgetExceededError, ModelError
from symmte.algebra.calculus import derivative
from symmte.algebra.enclosures import Bounds, adequate_bounds, bernstein, halves, landmarks
from symmte.algebra.intervals import AFTER, BEFORE, Cut, Span, cut
from symmte.algebra.leaves import ONE_LEAF, UNIT, ZERO_LEAF, Leaf, Monomial
from symmte.algebra.regions import Box, Place
from symmte.algebra.roots import roots
from symmte.numbers.constants import ONE, ZERO, Constant, Exact, is_symbolic
from symmte.numbers.domains import EXACT
from symmte.numbers.signs import (
    accurate_ball,
    as_rational,
    endpoints,
    sign,
    simplest_between,
    to_float,
)

MAX_WORK = 30_000  # terms enclosed over a box, in one search
_MAX_DEGREE = 200  # of a polynomial that is worth factoring
_MAX_HULL = 24  # the highest degree that is worth writing in Bernstein's form
_MARGIN = fmpq(1, 10**9)  # by which an interval may pass an irrational root, relative to its width
_ORIGIN = cut(ZERO, BEFORE)


class UnprovedError(ModelError):
    """No point was found where a leaf is negative, and no proof that there is none."""


def negative_place(leaf: Leaf, box: Box) -> Place | None:
    """Return a point of `box` where `leaf` is negative, or None if it is proved that none is.

    >>> x, y = Leaf.variable("x"), Leaf.variable("y")
    >>> square = dict.fromkeys("xy", Span.closed(fmpq(0), fmpq(1)))
    >>> print(negative_place(x * y * -1 + 1, square))
    None
    >>> negative_place(x * y * -2 + 1, square)
    {'x': 1, 'y': 1}
    """
    place = _Search().negative_place(leaf, box)
    return None if place is None else {z: place.get(z, box[z].inner_point()) for z in box}


def negative_spans(leaf: Leaf, name: str, span: Span) -> list[Span]:
    """Return intervals with rational ends, outside which a leaf in one variable is not negative.

    Each is an interval on which the leaf is negative, widened a little where a root is irrational.
    """
    if is_plainly_positive(leaf, {name: span}):
        return []
    if span.is_point or not leaf.names:
        return [span] if sign(leaf.evaluate({name: span.inner_point()}, EXACT)) < 0 else []
    box = {name: span}
    if _is_clear_of_zero(leaf, name, span) or _Search().is_quadratic_without_roots(leaf, box):
        return []
    leaf = math.prod(_odd_factors(leaf), start=ONE_LEAF)  # a square does not change the sign
    try:
        found = list(roots(leaf, name, span))
    except BudgetExceededError as error:
        check_time()
        raise UnprovedError(error.args[0]) from None
    return list(_negative_between(leaf, name, span, found))


def is_plainly_positive(leaf: Leaf, box: Box) -> bool:
    """Tell whether no term is negative anywhere in the box."""
    return all(
        not is_symbolic(coefficient)
        and sign(coefficient) >= 0
        and all(k % 2 == 0 or box[name].low >= _ORIGIN for name, k, _ in monomial.factors)
        for monomial, coefficient in leaf.terms.items()
    )


def _is_clear_of_zero(leaf: Leaf, name: str, span: Span) -> bool:
    """Try to show with a few enclosures that a leaf in one variable is nowhere negative."""
    bounds, pending = _bounds(leaf, {name: span}), [span]
    with bounds.domain:
        for _ in range(8):
            if not bounds.over({name: (part := pending.pop())}) >= 0:
                pending += halves(part)
            if not pending:
                return True
    return False


def _negative_between(leaf: Leaf, name: str, span: Span, found: list[Exact]) -> Iterator[Span]:
    """Test the sign between each root and the next."""
    inner = [r for r in found if all(not end.is_finite or sign(r - end.value) for end in span)]
    for bits in (64 * 4**k for k in itertools.count()):
        around = [
            endpoints(accurate_ball(root, bits)) if isinstance(root, Constant) else (root, root)
            for root in inner
        ]
        marks = [(span.low, span.low), *((cut(a, AFTER), cut(b, AFTER)) for a, b in around)]
        neighbours = list(itertools.pairwise([*marks, (span.high, span.high)]))
        if all(left[1] < right[0] for left, right in neighbours):
            break
    for (low, inner_low), (inner_high, high) in neighbours:
        middle = Span(inner_low, inner_high).inner_point()
        if sign(leaf.evaluate({name: middle}, EXACT)) < 0:
            if low != inner_low:
                margin = (middle - low.value) * _MARGIN
                low = cut(simplest_between(low.value - margin, low.value), AFTER)
            if high != inner_high:
                margin = (high.value - middle) * _MARGIN
                high = cut(simplest_between(high.value, high.value + margin), AFTER)
            yield span.intersect(Span(low, high))


class _Search:
    """Branch and bound in several variables. Its recursive calls share one allowance of work."""

    def __init__(self) -> None:
        self.work_left = MAX_WORK

    def negative_place(self, leaf: Leaf, box: Box) -> Place | None:
        """Try the exact arguments, the cheapest first, and last of all halve the box."""
        for name, span in box.items():
            if span.is_point:
                leaf = leaf.substitute(name, span.low.value, EXACT)
        leaf = _without_common_exponentials(leaf)
        names = leaf.names
        box = {name: span for name, span in box.items() if name in names}
        if is_plainly_positive(leaf, box):
            return None
        if not box:
            return {}
        if len(box) == 1:
            [(name, span)] = box.items()
            spans = negative_spans(leaf, name, span)
            return {name: spans[0].inner_point()} if spans else None
        # Only a long leaf is worth the hulls, whose number is exponential in that of the variables.
        if len(leaf.terms) >= 4 ** len(box) and self._has_positive_hull(leaf, box):
            return None
        factors = _odd_factors(leaf)
        if factors != [leaf] and math.prod(self._sign(factor, box) for factor in factors) == 1:
            return None
        return None if self.is_quadratic_without_roots(leaf, box) else self._bisect(leaf, box)

    def _has_positive_hull(self, leaf: Leaf, box: Box) -> bool:
        """Tell whether a leaf lies between others, in one variable fewer, that are not negative."""
        hulls = filter(None, (_hull(leaf, name, span) for name, span in box.items()))
        with suppress(UnprovedError):
            hull = min(hulls, key=len, default=[])
            return bool(hull) and all(self.negative_place(each, box) is None for each in hull)
        return False

    def _sign(self, leaf: Leaf, box: Box) -> int:
        """Return 1 if a leaf is nowhere negative, -1 if it is nowhere positive, and else 0."""
        return next((s for s in (1, -1) if self.negative_place(leaf * s, box) is None), 0)

    def is_quadratic_without_roots(self, leaf: Leaf, box: Box) -> bool:
        """Tell whether a leaf is a·s² + b·s·t + c·t², with a, c and 4ac − b² nowhere negative.

        Such a leaf is never negative. Here s and t are terms in one variable, and a, b and c are
        free of that variable.
        """
        for name in box:
            parts: dict[tuple[int, Exact], dict[Monomial, Exact]] = {}
            for monomial, value in leaf.terms.items():
                power, rate, rest = monomial.separate(name)
                parts.setdefault((power, rate), {})[rest] = value
            for first, middle, last in itertools.permutations(parts) if len(parts) == 3 else ():
                is_halfway = Monomial.of(name, *first) * Monomial.of(name, *last) == (
                    Monomial.of(name, *middle) * Monomial.of(name, *middle)
                )
                if is_halfway and first[0] % 2 == 0:
                    a, b, c = (Leaf(parts[shape]) for shape in (first, middle, last))
                    tests = (a, c, a * c * 4 + b * b * -1)
                    if all(self.negative_place(test, box) is None for test in tests):
                        return True
                    break
        return False

    def _bisect(self, leaf: Leaf, whole: Box) -> Place | None:
        bounds, pending = _bounds(leaf, whole), deque([(whole, 0)])
        while pending:
            check_time()
            box, depth = pending.popleft()
            self.work_left -= len(leaf.terms)
            if self.work_left < 0:
                near = ", ".join(f"{z}={float(s.inner_point()):.3g}" for z, s in box.items())
                raise UnprovedError(f"It is zero, or very close to zero, near {near}.")
            bounded = all(span.is_bounded for span in box.values())
            enclosure = bounds if bounded else _bounds(leaf, box)
            with enclosure.domain:
                if enclosure.over(box) >= 0:
                    continue
            with bounds.domain:
                for place in landmarks(box):
                    if bounds.at(place) < 0:
                        return place
            name, end = self._lowest_end(leaf, box, bounds)
            if end is not None and end.is_finite:
                face = leaf.substitute(name, end.value, EXACT)
                if (found := self.negative_place(face, box)) is not None:
                    return {z: s.inner_point() for z, s in box.items()} | found | {name: end.value}
            elif end is None or not self._has_positive_limit(leaf, name, end, box):
                name = list(box)[depth % len(box)]
                pending += [({**box, name: half}, depth + 1) for half in _parts(box[name])]
        return None

    def _lowest_end(self, leaf: Leaf, box: Box, bounds: Bounds) -> tuple[str, Cut | None]:
        """Find a variable in which the leaf is monotone, and the end towards which it falls."""
        for name, span in box.items():
            with bounds.domain:
                slopes = bounds.over(box, (name,))
                direction = int(slopes >= 0) or -int(slopes <= 0)
            if not direction:
                slope = _without_common_exponentials(derivative(leaf, name, EXACT))
                direction = self._sign(slope, box) if len(slope.names) < len(box) else 0
            if direction:
                return name, span.low if direction > 0 else span.high
        return "", None

    def _has_positive_limit(self, leaf: Leaf, name: str, end: Cut, box: Box) -> bool:
        """Tell whether a leaf has a limit at an infinite end, and one that is nowhere negative."""
        limit = {}
        for monomial, value in leaf.terms.items():
            power, rate, _ = monomial.separate(name)
            if (power, rate) == (0, 0):
                limit[monomial] = value
            elif sign(rate) != (-1 if end.rank > 0 else 1):
                return False
        return self.negative_place(Leaf(limit), box) is None


def _hull(leaf: Leaf, name: str, span: Span) -> list[Leaf]:
    """List leaves without a variable z, of which `leaf` is a positive combination for each z.

    For a polynomial these are its Bernstein coefficients. A leaf a + b·exp(r z) is monotone, so
    they are its values at the two ends. For any other leaf the list is empty.
    """
    shapes = {monomial.separate(name)[:2] for monomial in leaf.terms}
    if not span.is_bounded:
        return []
    if len(shapes) == 2 and not any(power for power, _ in shapes):
        return [leaf.substitute(name, end.value, EXACT) for end in span]
    if any(rate for _, rate in shapes) or (degree := max(shapes)[0]) > _MAX_HULL:
        return []
    low, high = span.low.value, span.high.value
    shares = [bernstein(fmpq_poly([0] * k + [1]), low, high, degree) for k in range(degree + 1)]
    terms = [(*monomial.separate(name), value) for monomial, value in leaf.terms.items()]
    return [
        Leaf.collect((rest, value * shares[k][j]) for k, _, rest, value in terms)
        for j in range(degree + 1)
    ]


def _without_common_exponentials(leaf: Leaf) -> Leaf:
    """Divide by each exp(b z) that all terms share. That keeps the sign, and may remove z."""
    for name in leaf.names:
        rate, *others = (monomial.rate(name) for monomial in leaf.terms)
        if rate != 0 and all(other == rate for other in others):
            leaf *= Leaf({Monomial.of(name, 0, -rate): ONE})
    return leaf


def _parts(span: Span) -> tuple[Span, Span]:
    """Split an interval at a simple number, since that is where formulas tend to touch zero."""
    low, high = span.low.value, span.high.value
    if not span.is_bounded:
        return halves(span)
    middle = simplest_between((3 * low + high) / 4, (low + 3 * high) / 4)
    return Span.closed(low, middle), Span.closed(middle, high)


def _bounds(leaf: Leaf, box: Box) -> Bounds:
    """Prepare to enclose a positive multiple of a leaf.

    The leaf is divided by the term that dominates towards infinity, so that its tail is bounded.
    """
    for name, span in box.items():
        outwards = -1 if span.high.is_finite and not span.low.is_finite else 1
        shapes = [monomial.separate(name)[:2] for monomial in leaf.terms]
        power, rate = max(shapes, key=lambda shape: (to_float(shape[1]) * outwards, shape[0]))
        is_tail = not span.is_bounded
        power *= is_tail and (span.low.rank > 0 or span.high.rank < 0)
        if is_tail or all(other == rate for _, other in shapes):
            leaf *= Leaf({Monomial.of(name, -power, -rate): fmpq(outwards) ** power})
    return adequate_bounds(leaf, box)


def _odd_factors(leaf: Leaf) -> list[Leaf]:
    """Factor a leaf, and return a constant and the factors of odd multiplicity.

    A leaf is a polynomial in each variable z and in exp(z / n), for a suitable n. If that does not
    split, or its coefficients are not in rational proportion, the leaf alone is returned.
    """
    names = sorted(leaf.names)
    lead = next((value for value in leaf.terms.values() if sign(value)), None)
    if lead is None:
        return [ZERO_LEAF]
    ratios = [value / lead for value in leaf.terms.values()]
    values = [as_rational(ratio) if isinstance(ratio, Constant) else ratio for ratio in ratios]
    columns, steps = [], []
    for name in names:
        powers, rates = zip(*(m.separate(name)[:2] for m in leaf.terms), strict=True)
        if None in values or any(isinstance(rate, Constant) for rate in rates):
            return [leaf]
        shifted = [rate - min(rates) for rate in rates]
        step = fmpq(
            math.gcd(*(int(r.p) for r in shifted)) or 1, math.lcm(*(int(r.q) for r in shifted))
        )
        columns += [powers, [int(rate / step) for rate in shifted]]
        steps.append(step)
    if max(map(max, columns), default=0) > _MAX_DEGREE:
        return [leaf]
    ring = fmpq_mpoly_ctx.get(("v", len(columns)))
    content, factors = ring.from_dict(
        dict(zip(zip(*columns, strict=True), values, strict=True))
    ).factor()
    if [multiplicity for _, multiplicity in factors] == [1]:
        return [leaf]

    def monomial(exponents: tuple[int, ...]) -> Monomial:
        shapes = zip(names, exponents[::2], exponents[1::2], steps, strict=True)
        return math.prod((Monomial.of(z, int(k), j * step) for z, k, j, step in shapes), start=UNIT)

    odd = [factor for factor, multiplicity in factors if multiplicity % 2]
    parts = [Leaf({monomial(exponents): c for exponents, c in f.terms()}) for f in odd]
    return [Leaf.constant(content * sign(lead)), *parts]
