"""The roots of a leaf in one variable, as certified numbers. Quantiles and modes are such roots."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cmp_to_key

from flint import arb, fmpq, fmpq_poly

from _exact_core.budget import check_time
from _exact_core.errors import BudgetExceededError
from symmte.algebra.calculus import derivative
from symmte.algebra.enclosures import MAX_PRECISION, Bounds, adequate_bounds, halves
from symmte.algebra.intervals import HIGHEST, LOWEST, Span, piece_of
from symmte.algebra.leaves import UNIT, Leaf, Monomial
from symmte.numbers.constants import ONE, Atom, Exact
from symmte.numbers.domains import EXACT, START_PRECISION, Balls, Domain, ball, balls
from symmte.numbers.signs import endpoints, is_zero, rational_candidate, sign, simplest_between

_MAX_BOXES = 20_000
_MAX_MULTIPLICITY = 64
_MAX_FACTORED_DEGREE = 24
_NEAR = 64  # an end within this many steps is not worth bringing in


class Root(Atom):
    """The only root of `leaf` in `span`, over which the leaf is strictly monotone."""

    __slots__ = ("leaf", "name", "span")

    def __init__(self, leaf: Leaf, name: str, span: Span) -> None:
        super().__init__()
        self.leaf, self.name, self.span = leaf, name, span

    def enclose(self, domain: Domain) -> arb:
        """Narrow the interval by Newton's interval method, until rounding stops it."""
        assert isinstance(domain, Balls)
        name, low, high = self.name, arb(self.span.low.value), arb(self.span.high.value)
        bounds = Bounds(self.leaf.map(domain.convert), domain)
        slopes = bounds.over({name: self.span}, (name,))
        root = low.union(high)
        while True:
            centre = root.mid().max(low).min(high)  # `slopes` holds only between the ends
            near = bounds.derivative((name,)).evaluate({name: root.union(centre)}, domain)
            value: arb = bounds.derivative(()).evaluate({name: centre}, domain)
            narrower = root.intersection(centre - value / slopes.intersection(near))
            if not (value.contains(0) or slopes.contains(0)):
                # Dividing by a ball near zero gains little, but the sign still halves the interval.
                end = root.lower() if (value > 0) == (slopes > 0) else root.upper()
                narrower = narrower.intersection(centre.union(end))
            if not narrower.rad() < root.rad() * 0.75:
                return narrower
            root = narrower

    @property
    def is_quadratic(self) -> bool:
        return all(k <= 2 and b == 0 for m in self.leaf.terms for _, k, b in m.factors)

    def __reduce__(self) -> tuple[object, ...]:
        return Root, (self.leaf, self.name, self.span)


def roots(leaf: Leaf, name: str, span: Span) -> Iterator[Exact]:
    """Yield in order the roots in `span` with its ends. A leaf that is all zero yields none."""
    leaf = Leaf({m: c for m, c in leaf.terms.items() if not is_zero(c)})
    rates = [monomial.rate(name) for monomial in leaf.terms]
    if rates and all(rate != 0 for rate in rates):  # a common exponential has no roots
        leaf *= Leaf({Monomial.of(name, 0, -rates[0]): ONE})
    if not leaf.names:
        return
    if all(type(c) is fmpq and m.rate(name) == 0 for m, c in leaf.terms.items()):
        yield from _polynomial_roots(leaf, name, span)
        return
    last = None
    for root in _isolate(leaf, name, _bounded(leaf, name, span)):
        if root != last:  # neighbouring intervals share an end
            yield root
        last = root


def _polynomial_roots(leaf: Leaf, name: str, span: Span) -> list[Exact]:
    """The fast path for rational polynomials, whose multiple roots FLINT can find."""
    terms = (fmpq_poly([c]).left_shift(m.separate(name)[0]) for m, c in leaf.terms.items())
    found: list[Exact] = []
    polynomial = sum(terms, fmpq_poly())
    is_long = polynomial.degree() > _MAX_FACTORED_DEGREE
    for factor, _ in (polynomial.factor_squarefree() if is_long else polynomial.factor())[1]:
        check_time()
        part = Leaf.collect((Monomial.of(name, k), c) for k, c in enumerate(factor.coeffs()))
        if factor.degree() == 1:
            found.append(-factor[0] / factor[1])
            continue
        if factor.degree() > _MAX_FACTORED_DEGREE:  # finding all its complex roots would take long
            found += dict.fromkeys(_isolate(part, name, _bounded(part, name, span)))
            continue
        with balls(START_PRECISION + 8 * factor.degree()):
            real = [root.real for root, _ in factor.complex_roots() if root.imag == 0]
        found += [Root(part, name, Span.closed(*endpoints(root))) for root in real]
    inside = [root for root in found if piece_of(Span.closed(*span.ends), root) is not None]
    return sorted(inside, key=cmp_to_key(_order))


def _order(one: Exact, other: Exact) -> int:
    return sign(one - other)


def _bounded(leaf: Leaf, name: str, span: Span) -> Span:
    """Bring a far end in to a number beyond which one term outweighs all the others."""
    ends = [span.low.value, span.high.value]
    for side, outwards in enumerate((-1, 1)):
        reach = max(ends[1 - side] * outwards, 0) + ONE
        limit = ends[side] * outwards if span[side].is_finite else None
        if limit is not None and limit <= _NEAR * reach:
            continue
        leader = next(iter(leaf.terms))
        for monomial in leaf.terms:
            power, rate, _ = (monomial * leader.reciprocal()).separate(name)
            if (sign(rate) * outwards, power) > (0, 0):
                leader = monomial
        relative = leaf * Leaf({leader.reciprocal(): ONE / leaf.terms[leader]})
        with (bounds := adequate_bounds(relative, {name: span})).domain:
            while limit is None or reach < limit:
                check_time()
                edge = Span.closed(reach * outwards, reach * outwards)
                tail = Span(edge.low, HIGHEST) if side else Span(LOWEST, edge.high)
                if bounds.over({name: tail}) > 0:
                    ends[side] = reach * outwards
                    break
                reach *= 2
    return Span.closed(*ends)


def _isolate(leaf: Leaf, name: str, span: Span) -> Iterator[Exact]:
    """Halve intervals until each has no root, a simple one, or a multiple rational one."""
    bounds = adequate_bounds(leaf, {name: span})
    domain, pending = bounds.domain, [span]
    for _ in range(_MAX_BOXES):
        if not pending:
            return
        check_time()
        span = pending.pop()
        with domain:
            if not bounds.over({name: span}).contains(0):
                continue
            monotone = not bounds.over({name: span}, (name,)).contains(0)
            multiple = None if monotone else _multiple_root(leaf, name, span, bounds)
            probes = (span.low.value, span.inner_point(), span.high.value)
            blurred = not monotone and all(bounds.at({name: x}).contains(0) for x in probes)
        if monotone:
            yield from _simple_root(leaf, name, span)
        elif multiple is not None:
            yield multiple
        elif blurred and domain.precision >= MAX_PRECISION // 4:
            break
        else:
            if blurred:  # rounding hides the sign, and halving alone would never end
                with (domain := balls(4 * domain.precision)):
                    bounds = Bounds(leaf.map(domain.convert), domain)
            pending += reversed(halves(span))
    raise BudgetExceededError(
        f"The roots near {name} = {float(span.low.value):.6g} are too close to tell apart."
    )


def _multiple_root(leaf: Leaf, name: str, span: Span, bounds: Bounds) -> fmpq | None:
    """Return a rational root of order m, if by Rolle's theorem there is room for no other."""
    guess = simplest_between(span.low.value, span.high.value)
    order = 0
    while order < _MAX_MULTIPLICITY and bounds.at({name: guess}, (name,) * order).contains(0):
        order += 1
    if not order or bounds.over({name: span}, (name,) * order).contains(0):
        return None
    for _ in range(order):
        if not is_zero(leaf.evaluate({name: guess}, EXACT)):
            return None
        leaf = derivative(leaf, name, EXACT)
    return guess


def _simple_root(leaf: Leaf, name: str, span: Span) -> Iterator[Exact]:
    """Yield the root of a monotone leaf, if it has one, in closed form where that is easy."""
    signs = [sign(leaf.evaluate({name: end.value}, EXACT)) for end in span]
    if 0 in signs:
        yield span[signs.index(0)].value
    elif signs[0] != signs[1]:
        root = _solved(leaf, name) or Root(leaf, name, span)
        guess = rational_candidate(ball(root)) if isinstance(root, Root) else None
        if guess is not None and span.low.value <= guess <= span.high.value:
            root = guess if is_zero(leaf.evaluate({name: guess}, EXACT)) else root
        yield root


def _solved(leaf: Leaf, name: str) -> Exact | None:
    """Solve a + b·z = 0 or a + b·exp(r·z) = 0."""
    if len(leaf.terms) != 2 or UNIT not in leaf.terms:
        return None
    [monomial] = leaf.terms.keys() - {UNIT}
    power, rate, _ = monomial.separate(name)
    value = -leaf.terms[UNIT] / leaf.terms[monomial]
    if not power:
        return EXACT.log(value) / rate
    return value if (power, rate) == (1, 0) else None
