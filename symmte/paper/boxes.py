"""The hypercube Ω_Z of a node, and the integrals and bounds over it that section 5.1 needs.

The prunings ask for the same ones again and again, so each side remembers its answers.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import cast

import numpy as np
from flint import arb, fmpq

from _exact_core.rationals import to_rational
from symmte.algebra.calculus import integrate
from symmte.algebra.intervals import Span, spans
from symmte.algebra.leaves import UNIT, Leaf, Monomial
from symmte.algebra.positivity import UnprovedError, negative_place
from symmte.algebra.trees import Split
from symmte.algebra.variables import Continuous, Discrete, Variable
from symmte.numbers.constants import ONE, ZERO, Value
from symmte.numbers.domains import EXACT, Domain
from symmte.numbers.signs import accurate_ball, endpoints
from symmte.numbers.sums import Factor, factor_at
from symmte.paper.operations import combine

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(6)
_GENTLE = 4  # the most that an exponent may change across a side, for so few nodes to do


def as_exact(leaf: Leaf) -> Leaf:
    """Read each floating-point number of a leaf as a rational. Exact numbers stay as they are."""
    terms = []
    for monomial, value in leaf.terms.items():
        if isinstance(value, float):
            factors = tuple([(z, k, _decimal(b)) for z, k, b in monomial.factors])
            monomial, value = Monomial(factors), fmpq(*value.as_integer_ratio())
        terms.append((monomial, endpoints(value.mid())[0] if isinstance(value, arb) else value))
    return Leaf.collect(terms)


_decimal = lru_cache(maxsize=4096)(to_rational)


def comparable(value: Value) -> float | arb:
    """Return a number that compares as `value` does, up to rounding."""
    if isinstance(value, float):
        return value
    return (value if isinstance(value, arb) else accurate_ball(value, 64)).mid()


class Side(dict[Factor, tuple[Value, Value, Value]]):
    """An interval of one variable. It maps a factor to its mean, least and greatest value there.

    Those make sense only on a `regular` side, which is bounded and more than a point. Any other
    counts as having the `width` 1.
    """

    def __init__(self, name: str, span: Span, domain: Domain) -> None:
        self.name, self.span, self.domain = name, span, domain
        self.low: float | arb = span.low.limit(domain)
        self.high: float | arb = span.high.limit(domain)
        self.regular = span.is_bounded and not span.is_point
        self.width: float | arb = domain.rational(
            span.high.value - span.low.value if self.regular else ONE
        )

    def __missing__(self, factor: Factor) -> tuple[Value, Value, Value]:
        _, power, rate = factor
        places = [self.low, self.high]
        if power:  # z^power · exp(rate · z) can also turn at 0 and at −power / rate
            turns = map(self.domain.convert, [ZERO] if rate == 0 else [ZERO, -power / rate])
            places += [
                z for z in turns if comparable(self.low) < comparable(z) < comparable(self.high)
            ]
        values = sorted([factor_at(power, rate, z, self.domain) for z in places], key=comparable)
        term = Leaf({Monomial((factor,)): 1 / self.width})
        [mean] = integrate(term, self.name, self.low, self.high, self.domain).terms.values() or [0]
        self[factor] = mean, values[0], values[-1]
        return self[factor]


class Geometry(dict[tuple[str, Span], Side]):
    """What one propagation remembers: the sides that it has met, in one `domain`."""

    def __init__(self, domain: Domain = EXACT) -> None:
        self.domain = domain
        # A clique combines the same trees again for each of its neighbours.
        self.combine = lru_cache(maxsize=2048)(combine)
        self.pieces = cache(lambda name, cuts: [self[name, span] for span in spans(cuts)])

    def __missing__(self, key: tuple[str, Span]) -> Side:
        side = self[key] = Side(*key, self.domain)
        return side

    def box(self, variables: Iterable[Variable]) -> Box:
        """Return the box of all the values of `variables`."""
        sides, copies = {}, 1
        for variable in variables:
            if isinstance(variable, Continuous):
                sides[variable.name] = self[variable.name, variable.span]
            elif isinstance(variable, Discrete):
                copies *= len(variable.states)
        return Box(sides, copies, self)


@dataclass(slots=True)
class Term:
    """A term `a` · `monomial` of a leaf, with its integral and its extremes over a box."""

    monomial: Monomial
    a: Value
    integral: Value
    minimum: Value
    maximum: Value


@dataclass(slots=True)
class Box:
    """The hypercube on which a node of a tree applies: a side for each continuous variable.

    `copies` counts the configurations of the discrete variables that share the node.
    """

    sides: dict[str, Side]
    copies: int
    geometry: Geometry

    def of_children(self, node: Split) -> list[Box]:
        """Return the box of each child of a node."""
        name, count, geometry = str(node.variable.name), len(node.children), self.geometry
        if not node.cuts:
            return [Box(self.sides, self.copies // count, geometry)] * count
        sides = geometry.pieces(name, node.cuts)
        return [Box({**self.sides, name: side}, self.copies, geometry) for side in sides]

    def joined(self, other: Box, name: str) -> Box:
        """Return the union with the box that follows this one along a variable."""
        span = Span(self.sides[name].span.low, other.sides[name].span.high)
        return Box({**self.sides, name: self.geometry[name, span]}, self.copies, self.geometry)

    def unbounded_or_flat(self) -> list[str]:
        """List the variables along which the box is unbounded, or is only a point."""
        return [name for name, side in self.sides.items() if not side.regular]

    @property
    def volume(self) -> Value:
        """The product of the widths."""
        return math.prod([side.width for side in self.sides.values()])

    def terms_of(self, leaf: Leaf) -> list[Term]:
        """Describe each term of a leaf but the constant."""
        terms, sides, volume = [], self.sides, self.volume
        for monomial, a in leaf.terms.items():
            integral, least, greatest = a * volume, a, a
            for factor in monomial.factors:
                mean, low, high = sides[factor[0]][factor]
                integral = integral * mean
                if isinstance(a, float):  # floats are used only while all terms are positive
                    least, greatest = 0, greatest * high
                else:
                    ends = [least * low, least * high, greatest * low, greatest * high]
                    least, *_, greatest = sorted(ends, key=comparable)
            if monomial.factors:
                terms.append(Term(monomial, a, integral, least, greatest))
        return terms

    def integral(self, leaf: Leaf) -> Value:
        """Return the integral of a leaf, which the paper calls its weight."""
        mean: Value = 0
        sides = self.sides
        for monomial, value in leaf.terms.items():
            for factor in monomial.factors:
                value = value * sides[factor[0]][factor][0]
            mean = mean + value
        return mean * self.volume

    def expected_square(self, gap: Leaf, leaf: Leaf) -> Value:
        """Return the integral of leaf · gap², summed over the `copies`.

        That product has a cube of terms, so gentle leaves in floats go by Gauss' rule instead,
        which is good to about four digits.
        """
        monomials, names = list(leaf.terms | gap.terms), sorted(leaf.names | gap.names)
        if not 0 < len(names) <= 5 or not isinstance(self.sides[names[0]].width, float):
            return self.integral(gap * gap * leaf) * self.copies
        rates = np.zeros((len(names), len(monomials)))
        for column, monomial in enumerate(monomials):
            for name, _, rate in monomial.factors:
                rates[names.index(name), column] = cast(float, rate)
        values, weights = np.ones((1, len(monomials))), np.ones(1)
        for side, own in zip(map(self.sides.__getitem__, names), rates, strict=True):
            if abs(own).max() * side.width > _GENTLE:
                return self.integral(gap * gap * leaf) * self.copies
            along = np.exp(np.outer(side.low + side.width * (_NODES + 1) / 2, own))
            values = (values[:, None] * along).reshape(-1, len(monomials))
            weights = np.outer(weights, _WEIGHTS / 2).ravel()
        height, distance = (values @ [f.terms.get(m, 0) for m in monomials] for f in (leaf, gap))
        return weights @ (height * distance**2) * self.volume * self.copies

    def is_nonnegative(self, leaf: Leaf) -> bool:
        """Tell whether a leaf is nowhere negative, up to rounding."""
        least = sum([term.minimum for term in self.terms_of(leaf)], leaf.terms.get(UNIT, 0))
        if comparable(least) >= 0:
            return True
        with suppress(UnprovedError):
            sides = {name: self.sides[name].span for name in leaf.names}
            return negative_place(as_exact(leaf), sides) is None
        return False
