"""Building the discrete or hybrid network that a recipe describes."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

from flint import fmpq

from _exact_core.aliases import EvidenceLike, Name
from _exact_core.testing.recipes import Limits, Recipe, Sketch, sketches
from symmte.algebra import trees
from symmte.algebra.conditions import truth_tree, where
from symmte.algebra.expressions import (
    AllOf,
    Choice,
    Comparison,
    InState,
    Linear,
    absolute,
    maximum,
    minimum,
)
from symmte.algebra.intervals import AFTER, Cut, Span, cut, piece_of, spans
from symmte.algebra.leaves import ONE_LEAF, UNIT, ZERO_LEAF, Leaf, Monomial
from symmte.algebra.trees import Tree
from symmte.algebra.variables import Continuous, Discrete, Variable
from symmte.model.conditionals import Conditional, ConditionalTable, Rules
from symmte.model.deterministic import Deterministic
from symmte.network import Network
from symmte.numbers.constants import ONE
from symmte.paper import operations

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


def build(recipe: Recipe, kind: str, limits: Limits) -> tuple[Network, Name, EvidenceLike]:
    """Return the network, the target and the evidence."""
    found, target = sketches(recipe, limits)
    conditionals, evidence = dict[Name, Conditional](), dict[Name, Name | float]()
    for sketch in found:
        variable: Variable = Discrete(sketch.name, sketch.states)
        if kind == "hybrid" and sketch.gene.continuous:
            variable = Continuous(sketch.name, *_RANGES[sketch.gene.seed % len(_RANGES)])
        parents = [conditionals[p.name].variable for p in sketch.parents]
        node: Conditional | None = _deterministic(sketch, variable, parents, limits)
        if node is None:
            # A deterministic parent need not take the value at which zeros are kept away.
            is_unsafe = any(isinstance(conditionals[p.name], Deterministic) for p in parents)
            if is_unsafe and sketch.theme == "zeros" and not limits.allows("impossible"):
                sketch.theme = None
            family = zip((*sketch.parents, sketch), (*parents, variable), strict=True)
            node = _conditional(sketch, [_axis(s, v, sketch, limits) for s, v in family], limits)
            if sketch.observed and isinstance(variable, Discrete):
                evidence[sketch.name] = sketch.states[sketch.state]
            elif sketch.observed and isinstance(variable, Continuous) and sketch is not target:
                evidence[sketch.name] = float(_point(sketch, variable, limits))
        conditionals[sketch.name] = node
    return Network._from_conditionals(conditionals.values()), target.name, evidence


def _deterministic(
    sketch: Sketch, variable: Variable, parents: Sequence[Variable], limits: Limits
) -> Deterministic | None:
    """Sometimes make a continuous variable a sum, a maximum or a clipped value of its parents."""
    movers = [parent for parent in parents if isinstance(parent, Continuous)]
    is_wanted = limits.allows("deterministic") and movers and isinstance(variable, Continuous)
    if not is_wanted or (draw := sketch.random).random() < 0.3:
        return None

    def function() -> Linear:
        first, second = draw.choice(movers), draw.choice(movers)
        a, b, knee = map(Linear.of, (first.name, second.name, first.span.inner_point()))
        clipped = [maximum(a - knee, Linear.of(0)), minimum(a, knee)]
        return draw.choice([*clipped, a + b, 2 * a - b, absolute(a - knee), maximum(a, b)])

    switches = [parent for parent in parents if isinstance(parent, Discrete)][:1]
    pieces = tuple((function(), InState(v.name, state)) for v in switches for state in v.states)
    return Deterministic(sketch.name, parents, Linear.of(Choice(pieces)) if pieces else function())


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
    parents = [axis.variable for axis in given]
    continuous = [parent for parent in parents if isinstance(parent, Continuous)]
    movers = continuous * limits.allows("parent-terms")

    def rows() -> list[tuple[fmpq, ...]]:
        return sketch.rows(own.size, own.at, [a.size for a in given], [a.at for a in given])

    def draw_tree() -> Tree:
        return _nested(given, (_row(sketch, own, row, movers, limits) for row in rows()))

    if isinstance(own.variable, Discrete) and not continuous:
        return ConditionalTable(own.variable, cast(list[Discrete], parents), rows())
    tree = draw_tree()
    if limits.allows("sloped") and len(continuous) > 1:
        u, v = continuous[:2]
        slope = fmpq(sketch.random.choice([-2, -1, 1]))
        middle = u.span.inner_point() + slope * v.span.inner_point()
        tree = _where({u: ONE, v: slope}, None, middle, tree, draw_tree())
    elif limits.allows("sloped") and continuous and isinstance(x := own.variable, Continuous):
        # Add a window half as wide as the range, which slides across it as the parent rises.
        (low, high), (start, end) = ((e.value for e in z.span) for z in (x, continuous[0]))
        half = (high - low) / 2
        slope = half / (end - start)
        low -= slope * start
        window = _where({x: ONE, continuous[0]: -slope}, low, low + half, ONE_LEAF, ZERO_LEAF)
        tree = operations.add(tree, window)
    return Conditional(own.variable, parents, tree, Rules(normalize=True))


def _where(
    slopes: dict[Continuous, fmpq], low: fmpq | None, high: fmpq, inside: Tree, outside: Tree
) -> Tree:
    """Return the tree that is `inside` where a linear form is above `low` and at most `high`."""
    form = Linear({variable.name: slope for variable, slope in slopes.items()})
    tests = [Comparison(form - high, "<="), *([] if low is None else [Comparison(form - low, ">")])]
    return where(truth_tree(AllOf(tuple(tests)), {v.name: v for v in slopes}), inside, outside)


def _nested(axes: Sequence[_Axis], rows: Iterator[Tree]) -> Tree:
    if not axes:
        return next(rows)
    first, *rest = axes
    return trees.split(first.variable, [_nested(rest, rows) for _ in range(first.size)], first.cuts)


def _row(
    sketch: Sketch,
    own: _Axis,
    masses: Sequence[fmpq],
    movers: Sequence[Continuous],
    limits: Limits,
) -> Tree:
    """Return one distribution. Terms in a parent only move mass, and so keep its total."""
    share = _share(sketch, sketch.random.choice(movers)) if movers else None
    if own.cuts:
        name, pieces = str(own.variable.name), spans(own.cuts)
        shapes = [_shape(sketch, name, span, share, limits) for span in pieces]
        leaves = [shape * mass for shape, mass in zip(shapes, masses, strict=True)]
    else:
        leaves = list(map(Leaf.constant, masses))
        if share and len(positive := [i for i, mass in enumerate(masses) if mass > 0]) > 1:
            giver, taker = sketch.random.sample(positive, 2)
            moved = share * min(masses[giver], masses[taker])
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
