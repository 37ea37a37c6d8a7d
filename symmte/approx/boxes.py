"""Boxes: the regions of leaves, with the mean and the bounds of each term over them.

Pruning asks for these again and again, so each interval remembers its answers. Coefficients may
belong to any domain.
"""

from __future__ import annotations

import bisect
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from flint import arb

from symmte.algebra import trees
from symmte.algebra.calculus import integrate
from symmte.algebra.intervals import Cut, Span, spans
from symmte.algebra.leaves import UNIT, ZERO_LEAF, Factor, Leaf, Monomial, factor_at
from symmte.algebra.trees import Split, Tree
from symmte.algebra.variables import Continuous, Discrete, Variable
from symmte.numbers.constants import ZERO, Value
from symmte.numbers.domains import Domain
from symmte.numbers.signs import accurate_ball
from symmte.paper import operations


def estimate(value: Value) -> Any:
    """Return a number that compares as `value` does, up to rounding."""
    if isinstance(value, float):
        return value
    return (value if isinstance(value, arb) else accurate_ball(value, 64)).mid()


class Side(dict[Factor, tuple[Value, Value, Value]]):
    """An interval of one variable. It maps a factor to its mean, least and greatest value there.

    Those and the `width` make sense only on a `regular` side: bounded, and more than a point.
    """

    def __init__(self, name: str, span: Span, domain: Domain) -> None:
        self.name, self.span, self.domain = name, span, domain
        self.low: Any = span.low.limit(domain)
        self.high: Any = span.high.limit(domain)
        self.regular = span.low.is_finite and span.high.is_finite and not span.is_point
        self.width: Any = domain.rational(span.high.value - span.low.value)

    def __missing__(self, factor: Factor) -> tuple[Value, Value, Value]:
        _, power, rate = factor
        if type(rate) is float:  # the difference of two primitives would cancel at a small rate
            least, most = sorted([self.domain.exp(rate * end) for end in (self.low, self.high)])
            rise = abs(rate) * self.width
            mean = most * -math.expm1(-rise) / rise
        else:
            values = [factor_at(power, rate, at, self.domain) for at in self._extremes(power, rate)]
            least, most = min(values, key=estimate), max(values, key=estimate)
            term = Leaf({Monomial((factor,)): 1 / self.width})
            area = integrate(term, self.name, self.low, self.high, self.domain)
            mean = trees.scalar(area, self.domain)
        self[factor] = mean, least, most
        return mean, least, most

    def _extremes(self, power: int, rate: Any) -> list[Value]:
        """List where z^power · exp(rate · z) can be extreme: the ends, 0 and −power / rate."""
        turns = [] if not power else [ZERO] if rate == 0 else [ZERO, -power / rate]
        inside = (self.domain.convert(turn) for turn in turns)
        low, high = estimate(self.low), estimate(self.high)
        return [self.low, self.high, *(turn for turn in inside if low < estimate(turn) < high)]


Box = dict[str, Side]


def term_mean(monomial: Monomial, value: Value, box: Box) -> Value:
    """Return the mean of a term over a box."""
    for factor in monomial.factors:
        value = value * box[factor[0]][factor][0]
    return value


def leaf_mean(leaf: Leaf, box: Box) -> Value:
    """Return the mean of a leaf over a box: its weight, divided by the box's volume."""
    return sum([term_mean(monomial, value, box) for monomial, value in leaf.terms.items()])


def term_range(monomial: Monomial, value: Value, box: Box) -> tuple[Value, Value]:
    """Return the least and the greatest value of a term over a box."""
    least = most = value
    for factor in monomial.factors:
        _, low, high = box[factor[0]][factor]
        corners = [least * low, least * high, most * low, most * high]
        least, most = min(corners, key=estimate), max(corners, key=estimate)
    return least, most


def term_profiles(leaf: Leaf, box: Box) -> list[tuple[Any, Value, Value, Monomial]]:
    """List for each term but the constant: its size, its mean, its maximum and its monomial."""
    profiles = []
    for monomial, value in leaf.terms.items():
        if not monomial.factors:
            continue
        if isinstance(value, float):  # then the term and all its factors are positive
            mean = most = value
            for factor in monomial.factors:
                own = box[factor[0]][factor]
                mean, most = mean * own[0], most * own[2]
            profiles.append((mean, mean, most, monomial))
        else:
            mean, most = term_mean(monomial, value, box), term_range(monomial, value, box)[1]
            profiles.append((abs(estimate(mean)), mean, most, monomial))
    return profiles


class Geometry:
    """Walks trees with the box of each node in hand. One serves a whole propagation."""

    def __init__(self, domain: Domain) -> None:
        self.domain = domain
        self._sides: dict[tuple[str, Span], Side] = {}
        self._pieces: dict[tuple[str, tuple[Cut, ...]], list[Side]] = {}

    def side(self, name: str, span: Span) -> Side:
        if (side := self._sides.get((name, span))) is None:
            side = self._sides[name, span] = Side(name, span, self.domain)
        return side

    def pieces(self, name: str, cuts: tuple[Cut, ...]) -> list[Side]:
        """Return the sides between consecutive cuts."""
        if (sides := self._pieces.get((name, cuts))) is None:
            sides = self._pieces[name, cuts] = [self.side(name, span) for span in spans(cuts)]
        return sides

    def whole(self, variables: Iterable[Variable]) -> Box:
        """Return the box of the full ranges."""
        return {v.name: self.side(v.name, v.span) for v in variables if isinstance(v, Continuous)}

    def below(self, node: Split, box: Box) -> Iterable[tuple[Tree, Box]]:
        """Pair each child of a node with its box."""
        if not node.cuts or (name := node.variable.name) not in box:
            return [(child, box) for child in node.children]
        boxes = [{**box, name: side} for side in self.pieces(name, node.cuts)]
        return zip(node.children, boxes, strict=True)

    def marginalize_out(self, tree: Tree, variables: Collection[Variable]) -> Tree:
        """MARGINALISE OUT, for all of `variables` in one pass."""
        names = {variable.name for variable in variables}
        states = math.prod(len(v.states) for v in variables if isinstance(v, Discrete))

        def visit(node: Tree, box: Box, copies: int) -> Tree:
            if isinstance(node, Leaf):
                return _integrated(node, box, copies)
            gone = node.variable.name in names
            if gone and not node.cuts:
                copies //= len(node.children)
            children = [visit(child, inner, copies) for child, inner in self.below(node, box)]
            return operations.add_all(children) if gone else node.with_children(children)

        return visit(tree, self.whole(sorted(variables, key=str)), states) if names else tree

    def weight(self, tree: Tree, variables: Collection[Variable]) -> Value:
        """Return the sum and integral of a tree over `variables`, which include all its own."""
        return trees.scalar(self.marginalize_out(tree, variables), self.domain)

    def flatten(self, tree: Tree, grids: Mapping[Continuous, Sequence[Cut]]) -> Tree:
        """Replace each leaf by its mean over the variables of `grids`, cell by cell.

        A leaf keeps a variable where its interval is unbounded, for there is no mean.
        """

        def visit(node: Tree, box: Box, pending: list[Continuous]) -> Tree:
            if isinstance(node, Split):
                return node.with_children([visit(*b, pending) for b in self.below(node, box)])
            while pending and pending[0].name not in node.names:
                pending = pending[1:]
            if not pending:
                return node
            first, *rest = pending
            cuts = _within(grids[first], box[first.name].span)
            cells = [_averaged(node, side) for side in self.pieces(first.name, cuts)]
            return trees.split(first, [visit(cell, box, rest) for cell in cells], cuts)

        return visit(tree, self.whole(grids), list(grids))


def _within(grid: Sequence[Cut], span: Span) -> tuple[Cut, ...]:
    inner = grid[bisect.bisect_right(grid, span.low) : bisect.bisect_left(grid, span.high)]
    return (span.low, *inner, span.high)


def _averaged(leaf: Leaf, side: Side) -> Leaf:
    if not side.regular:
        return leaf.substitute(side.name, side.low, side.domain) if side.span.is_point else leaf
    return _integrated(leaf, {side.name: side}, 1 / side.width)


def _integrated(leaf: Leaf, box: Box, scale: Value) -> Leaf:
    """Integrate over all the sides of a box, and multiply by `scale`."""
    for side in box.values():
        if side.regular:
            scale = scale * side.width
        elif side.span.is_point:
            return ZERO_LEAF
        else:
            leaf = integrate(leaf, side.name, side.low, side.high, side.domain)
    terms = []
    for monomial, value in leaf.terms.items():
        kept = []
        for factor in monomial.factors:
            if factor[0] in box:
                value = value * box[factor[0]][factor][0]
            else:
                kept.append(factor)
        if len(kept) < len(monomial.factors):
            monomial = Monomial(tuple(kept)) if kept else UNIT
        terms.append((monomial, value * scale))
    return Leaf.collect(terms)
