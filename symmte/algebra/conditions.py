"""From piecewise linear conditions and expressions to mixed trees."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from _exact_core.aliases import Name
from symmte.algebra import trees
from symmte.algebra.expressions import (
    RELATIONS,
    AllOf,
    AnyOf,
    Comparison,
    Condition,
    InState,
    Linear,
    Maximum,
    Not,
)
from symmte.algebra.intervals import AFTER, BEFORE, HIGHEST, LOWEST, Span, cut, spans
from symmte.algebra.leaves import ONE_LEAF, ZERO_LEAF, Leaf
from symmte.algebra.regions import EVERYWHERE, Region
from symmte.algebra.trees import Tree
from symmte.algebra.variables import Continuous, Discrete, Variable, linear_form

Scope = Mapping[Name, Variable]


def truth_tree(condition: Condition, scope: Scope) -> Tree:
    """Return the tree that is 1 where a condition holds, and 0 elsewhere.

    >>> scope = {name: Continuous(name, 0, 1) for name in "xy"}
    >>> tree = truth_tree(Comparison(Linear.of("y") - Linear.of("x"), ">"), scope)
    >>> [(str(region), leaf) for region, leaf in trees.branches(tree)]
    [('x - y in (-oo, 0)', Leaf(1)), ('x - y in [0, oo)', Leaf(0))]
    """
    match condition:
        case Not():
            return where(truth_tree(condition.part, scope), ZERO_LEAF, ONE_LEAF)
        case InState():
            variable = scope[condition.name]
            assert isinstance(variable, Discrete)
            return trees.indicator(variable, variable.index(condition.state))
        case Comparison():
            return _by_pieces(
                condition.difference, partial(_side, condition.relation, scope), scope
            )
    result: Tree = ONE_LEAF if isinstance(condition, AllOf) else ZERO_LEAF
    for part in condition.parts:
        other = truth_tree(part, scope)
        outcomes = (ONE_LEAF, other) if isinstance(condition, AnyOf) else (other, ZERO_LEAF)
        result = tidied(where(result, *outcomes))
    return result


def interval_condition(tree: Tree, variable: Variable) -> Condition | None:
    """Return the condition of which a tree is the indicator, if it is an interval of `variable`."""
    inside = [(region, leaf) for region, leaf in trees.branches(tree) if leaf.terms]
    if len(inside) != 1 or inside[0][1].terms != ONE_LEAF.terms or [*inside[0][0]] != [variable]:
        return None
    assert isinstance(variable, Continuous)
    span, own = inside[0][0].span(variable), Linear.of(variable.name)
    relations = (">=", ">")[span.low.side], ("<", "<=")[span.high.side]
    ends = zip(span, variable.span, relations, strict=True)
    return AllOf(tuple([Comparison(own - end.value, r) for end, last, r in ends if end != last]))


def value_tree(expression: Linear, scope: Scope) -> Tree:
    """Return the tree whose leaves are the linear pieces of an expression."""

    def leaf(line: Linear) -> Leaf:
        return Leaf.sum([line.constant, *(Leaf.variable(z) * c for z, c in line.slopes.items())])

    return _by_pieces(expression, leaf, scope)


def _by_pieces(expression: Linear, build: Callable[[Linear], Tree], scope: Scope) -> Tree:
    """Split on an expression's maxima and choices, and `build` a tree for each linear piece."""
    part = next((part for part in expression.terms if not isinstance(part, str)), None)
    if part is None:
        return build(expression)
    if isinstance(part, Maximum):
        # A constant comes first and so wins a tie, which keeps the whole of an atom in one piece.
        values = sorted(part.arguments, key=lambda value: bool(value.terms))
        pieces: Sequence[tuple[Linear, Condition]] = [
            (value, AllOf(tuple([Comparison(value - other, ">=") for other in values[i + 1 :]])))
            for i, value in enumerate(values)
        ]
    else:
        pieces = part.pieces
    rest = Linear({**expression.terms, part: 0}, expression.constant)
    *chosen, result = [
        _by_pieces(rest + value * expression.terms[part], build, scope) for value, _ in pieces
    ]
    for tree, (_, condition) in zip(chosen[::-1], pieces[-2::-1], strict=True):
        result = tidied(where(truth_tree(condition, scope), tree, result))
    return result


def _side(relation: str, scope: Scope, line: Linear) -> Tree:
    """Return the indicator of a linear comparison."""
    form, scale = linear_form({scope[name]: c for name, c in line.slopes.items()})  # type: ignore[misc]
    if form is None:
        return ONE_LEAF if RELATIONS[relation](line.constant, 0) else ZERO_LEAF
    before, after = (cut(-line.constant / scale, side) for side in (BEFORE, AFTER))
    if relation in ("==", "!="):
        equal = trees.indicator(form, Span(before, after))
        return equal if relation == "==" else where(equal, ZERO_LEAF, ONE_LEAF)
    below = relation.startswith("<") == (scale > 0)
    edge = after if below == relation.endswith("=") else before
    return trees.indicator(form, Span(LOWEST, edge) if below else Span(edge, HIGHEST))


def where(condition: Tree, chosen: Tree, otherwise: Tree) -> Tree:
    """Return the tree that is `chosen` where an indicator is 1, and `otherwise` where it is 0."""
    if isinstance(condition, Leaf):
        return chosen if condition.terms else otherwise
    variable = condition.variable
    return condition.with_children(
        where(child, trees.restrict(chosen, variable, a), trees.restrict(otherwise, variable, a))
        for a, child in condition.arcs()
    )


def tidied(tree: Tree, path: Region = EVERYWHERE, filler: Leaf | None = None) -> Tree:
    """Flatten nested splits of one variable, and join neighbouring pieces that are the same.

    A piece that has no point, given the `path` to it, joins a neighbour too. So does an end of a
    variable's range, such as 1 in 0 <= x < 1, if it has only the leaf `filler`.
    """
    if isinstance(tree, Leaf):
        return tree
    variable = tree.variable
    if not isinstance(variable, Continuous):
        children = [tidied(child, path, filler) for child in tree.children]
        same = all(trees.is_same(child, children[0]) for child in children)
        return children[0] if same else tree.with_children(children)
    pieces: list[tuple[Span, Tree]] = []
    for span, child in zip(spans(tree.cuts), tree.children, strict=True):
        if (below := path.with_arc(variable, span)).simplified() is not None:
            pieces += trees.pieces(tidied(child, below, filler), variable, span)

    def is_filler(span: Span, child: Tree) -> bool:
        at_end = span.low == variable.span.low or span.high == variable.span.high
        return at_end and span.is_point and all(leaf is filler for leaf in trees.leaves(child))

    if kept := [piece for piece in pieces if not is_filler(*piece)]:
        return trees.joined(variable, kept, Span(tree.cuts[0], tree.cuts[-1]))
    return tree.children[0] if pieces else ZERO_LEAF
