"""Building the discrete or hybrid network that a recipe describes."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from flint import fmpq

from _exact_core.names import Name
from _exact_core.rationals import to_rational
from _exact_core.testing.recipes import Limits, Recipe, Sketch, sketches
from symmte.algebra import trees
from symmte.algebra.intervals import AFTER, Cut, Span, cut, piece_of, spans
from symmte.algebra.leaves import UNIT, Leaf, Monomial
from symmte.algebra.trees import Tree
from symmte.algebra.variables import Continuous, Discrete, Variable
from symmte.model.conditionals import Conditional, ConditionalTable, Rules
from symmte.network import Network
from symmte.numbers.constants import ONE

_RANGES = ((0, 1), (0, 2), (-1, 1), (1, 3))
_RATES = tuple(fmpq(n, 2) for n in (2, -2, 1, -1, 4, -4))
# Cuts lie at quarters of the range, and values at eighths, so floats hold both exactly.
_EIGHTHS, _ODD_EIGHTHS = (4, 2, 6, 1, 3, 5, 7, 0, 8), (3, 5, 1, 7)


class _Axis(NamedTuple):
    """How one conditional divides a variable, and the arc `at` which the joint configuration is."""

    variable: Variable
    cuts: tuple[Cut, ...]
    size: int
    at: int


def build(recipe: Recipe, hybrid: bool, limits: Limits) -> tuple[Network, Name, dict[Name, Any]]:
    """Return the network, the target and the evidence."""
    found, target = sketches(recipe, limits)
    variables = {sketch.name: _variable(sketch, hybrid) for sketch in found}
    conditionals, evidence = [], dict[Name, Any]()
    for sketch in found:
        axes = [_axis(s, variables[s.name], sketch, limits) for s in (*sketch.parents, sketch)]
        conditionals.append(_conditional(sketch, axes, limits))
        if isinstance(variable := variables[sketch.name], Continuous):
            if sketch.observed and sketch is not target:
                evidence[sketch.name] = float(_point(sketch, variable, limits))
        elif sketch.observed:
            evidence[sketch.name] = sketch.states[sketch.state]
    return Network._from_conditionals(conditionals), target.name, evidence


def _variable(sketch: Sketch, hybrid: bool) -> Variable:
    if hybrid and sketch.gene.continuous:
        return Continuous(sketch.name, *_RANGES[sketch.gene.seed % len(_RANGES)])
    return Discrete(sketch.name, sketch.states)


def _along(span: Span, share: fmpq) -> fmpq:
    return span.low.value + share * (span.high.value - span.low.value)


def _point(sketch: Sketch, variable: Continuous, limits: Limits) -> fmpq:
    eighths = _EIGHTHS if limits.allows("on-cut") else _ODD_EIGHTHS
    return _along(variable.span, fmpq(eighths[sketch.gene.value % len(eighths)], 8))


def _axis(member: Sketch, variable: Variable, child: Sketch, limits: Limits) -> _Axis:
    if not isinstance(variable, Continuous):
        return _Axis(variable, (), member.size, member.state)
    count = child.random.choice([0, 1, 1, 2] if member is child else [1, 1, 2])
    quarters = sorted(child.random.sample([1, 2, 3], count))
    inner = (cut(_along(variable.span, fmpq(quarter, 4)), AFTER) for quarter in quarters)
    cuts = (variable.span.low, *inner, variable.span.high)
    return _Axis(variable, cuts, count + 1, piece_of(cuts, _point(member, variable, limits)) or 0)


def _conditional(sketch: Sketch, axes: Sequence[_Axis], limits: Limits) -> Conditional:
    *given, own = axes
    drawn = sketch.rows(
        own.size, own.at, [axis.size for axis in given], [axis.at for axis in given]
    )
    rows = [tuple(map(to_rational, row)) for row in drawn]
    parents: list[Any] = [axis.variable for axis in given]
    if isinstance(own.variable, Discrete) and not any(axis.cuts for axis in given):
        return ConditionalTable(own.variable, parents, rows)
    movers = [p for p in parents if isinstance(p, Continuous) and limits.allows("parent-terms")]
    row_trees = (_row(sketch, own, row, movers, limits) for row in rows)
    return Conditional(own.variable, parents, _nested(given, row_trees), Rules(normalize=True))


def _nested(axes: Sequence[_Axis], rows: Iterator[Tree]) -> Tree:
    if not axes:
        return next(rows)
    first, *rest = axes
    return trees.split(first.variable, [_nested(rest, rows) for _ in range(first.size)], first.cuts)


def _row(
    sketch: Sketch,
    own: _Axis,
    weights: Sequence[fmpq],
    movers: Sequence[Continuous],
    limits: Limits,
) -> Tree:
    """Return one distribution. Terms in a parent only move mass, and so keep its total."""
    share = _share(sketch, sketch.random.choice(movers)) if movers else None
    if own.cuts:
        name, pieces = own.variable.name, spans(own.cuts)
        shapes = [_shape(sketch, name, span, share, limits) for span in pieces]
        leaves = [shape * weight for shape, weight in zip(shapes, weights, strict=True)]
    else:
        leaves = list(map(Leaf.constant, weights))
        if share and len(positive := [i for i, weight in enumerate(weights) if weight > 0]) > 1:
            giver, taker = sketch.random.sample(positive, 2)
            moved = share * min(weights[giver], weights[taker])
            leaves[giver], leaves[taker] = leaves[giver] + moved * -1, leaves[taker] + moved
    return trees.split(own.variable, leaves, own.cuts)


def _peak(rate: fmpq, span: Span) -> float:
    return max(math.exp(float(rate) * end.rank) for end in span)


def _share(sketch: Sketch, parent: Continuous) -> Leaf:
    """Return an exponential in a parent that stays between 0 and 1."""
    rate = sketch.random.choice(_RATES)
    halvings = math.floor(math.log2(_peak(rate, parent.span))) + 1
    return Leaf({Monomial.of(parent.name, 0, rate): fmpq(1, 2) ** max(halvings, 1)})


def _shape(sketch: Sketch, name: str, span: Span, share: Leaf | None, limits: Limits) -> Leaf:
    """Return a function that is positive on a span."""
    draw, (rate, other) = sketch.random, sketch.random.sample(_RATES, 2)
    growth = Monomial.of(name, 0, rate)
    shapes = [
        {UNIT: 1},
        {growth: 1},
        {UNIT: 1, growth: 2},
        {growth: 1, Monomial.of(name, 0, other): 1},
    ]
    if limits.allows("negative-coefficients"):
        shapes += 2 * [{UNIT: math.floor(_peak(rate, span)) + 1, growth: -1}]
    if limits.allows("powers"):
        shapes += [{UNIT: 2, Monomial.of(name, 1): 1}, {UNIT: 1, Monomial.of(name, 2, rate): 1}]
    if share and limits.allows("powers") and draw.random() < 0.5:
        return Leaf.sum([share * (Leaf.variable(name) + -span.inner_point()), ONE])
    return Leaf({monomial: fmpq(c) for monomial, c in draw.choice(shapes).items()})
