"""Mixed trees to and from sympy's Piecewise.

A condition compares a continuous variable with a rational, as in ``x < 0.5``, or a discrete one
with a state, as in ``Eq(Rain, Symbol("yes"))``. And, Or and Not join conditions.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from functools import reduce
from typing import Any

import sympy

from _exact_core.errors import ModelError
from _exact_core.names import Name
from symmte.algebra import trees
from symmte.algebra.intervals import AFTER, BEFORE, HIGHEST, LOWEST, Span, cut, spans
from symmte.algebra.leaves import ONE_LEAF, ZERO_LEAF, Leaf
from symmte.algebra.trees import Region, Split, Tree
from symmte.algebra.variables import Continuous, Discrete, Variable, closed_span
from symmte.paper import operations
from symmte.symbolic.atoms import exactly, rational_from_sympy, rational_to_sympy
from symmte.symbolic.leaves import MAX_POWER, leaf_from_sympy, leaf_to_sympy

Scope = Mapping[str, Variable]

_UNDEFINED = Leaf({})  # marks where no condition of a Piecewise holds


def tree_from_sympy(expr: Any, variables: Iterable[Variable]) -> Tree:
    """Convert an expression, a Piecewise, or a condition, which becomes its indicator."""
    return _convert(exactly(expr), {str(variable.name): variable for variable in variables}, {})


def _convert(expr: Any, scope: Scope, region: Region) -> Tree:
    if isinstance(expr, sympy.logic.boolalg.Boolean) and not expr.is_Symbol:
        return _select([(sympy.S.One, expr), (sympy.S.Zero, sympy.true)], scope, region)
    if isinstance(expr, sympy.Piecewise):
        return _select([pair.args for pair in expr.args], scope, region)
    if (rewritten := _as_pieces(expr, scope)) != expr:
        return _convert(rewritten, scope, region)
    if not expr.has(sympy.Piecewise):
        for symbol in expr.free_symbols:
            if isinstance(scope.get(symbol.name), Discrete):
                raise ModelError(f"{symbol} is discrete, so it cannot be in the formula {expr}.")
        return leaf_from_sympy(expr, scope)
    if expr.is_Add or expr.is_Mul:
        parts = [_convert(argument, scope, region) for argument in expr.args]
        return reduce(operations.add if expr.is_Add else operations.combine, parts)
    if expr.is_Pow and expr.exp.is_Integer and 0 < expr.exp <= MAX_POWER:
        return reduce(operations.combine, [_convert(expr.base, scope, region)] * int(expr.exp))
    folded = sympy.piecewise_fold(expr)
    if not isinstance(folded, sympy.Piecewise):
        raise ModelError(f"{expr} cannot be written as a mixed tree.")
    return _convert(folded, scope, region)


def _as_pieces(expr: Any, scope: Scope) -> Any:
    """Write Abs, Min, Max and Heaviside as Piecewise, which sympy does for real symbols only."""
    if not expr.has(sympy.Abs, sympy.Min, sympy.Max, sympy.Heaviside):
        return expr
    real = {s: sympy.Symbol(s.name, real=True) for s in expr.free_symbols if s.name in scope}
    return expr.xreplace(real).rewrite(sympy.Piecewise)


def _select(pieces: list[tuple[Any, Any]], scope: Scope, region: Region) -> Tree:
    """Give each point the expression of the first condition that holds there."""
    markers = [Leaf({}) for _ in pieces]
    choice: Tree = _UNDEFINED
    for marker, (_, condition) in zip(markers[::-1], pieces[::-1], strict=True):
        holds = _truth(condition, scope)
        for variable, arc in region.items():
            holds = trees.restrict(holds, variable, arc)
        choice = _tidied(_where(holds, marker, choice))
    formulas = {id(marker): expr for marker, (expr, _) in zip(markers, pieces, strict=True)}

    def fill(node: Tree, region: Region) -> Tree:
        if isinstance(node, Split):
            return node.with_children(fill(c, {**region, node.variable: a}) for a, c in node.arcs())
        if node is _UNDEFINED:
            raise ModelError(f"The pieces leave a gap at {trees.describe(region) or 'all points'}.")
        return _convert(formulas[id(node)], scope, region)

    return fill(_tidied(choice, close_ends=True), region)


def _where(condition: Tree, chosen: Tree, otherwise: Tree) -> Tree:
    if isinstance(condition, Leaf):
        return chosen if condition.terms else otherwise
    variable = condition.variable
    return condition.with_children(
        _where(child, trees.restrict(chosen, variable, a), trees.restrict(otherwise, variable, a))
        for a, child in condition.arcs()
    )


def _tidied(tree: Tree, close_ends: bool = False) -> Tree:
    """Flatten nested splits of one variable, and join neighbouring pieces that are the same."""
    if isinstance(tree, Leaf):
        return tree
    children = [_tidied(child, close_ends) for child in tree.children]
    if not tree.cuts:
        same = all(_same(child, children[0]) for child in children)
        return children[0] if same else tree.with_children(children)
    assert isinstance(tree.variable, Continuous)
    pieces: list[tuple[Any, Tree]] = []
    for span, child in zip(spans(tree.cuts), children, strict=True):
        nested = isinstance(child, Split) and child.variable is tree.variable
        pieces += child.arcs() if isinstance(child, Split) and nested else [(span, child)]
    cuts, kept = [tree.cuts[0]], list[Tree]()
    for span, child in pieces:
        # An end of the range that no condition names, as 1 in 0 <= x < 1, joins its neighbour.
        if close_ends and _is_open_end(tree.variable, span, child):
            continue
        if kept and _same(child, kept[-1]):
            cuts[-1] = span.high
        else:
            cuts.append(span.high)
            kept.append(child)
    return trees.split(tree.variable, kept, [*cuts[:-1], tree.cuts[-1]])


def _is_open_end(variable: Continuous, span: Span, child: Tree) -> bool:
    at_end = span.low == variable.span.low or span.high == variable.span.high
    return span.is_point and at_end and all(leaf is _UNDEFINED for leaf in trees.leaves(child))


def _same(first: Tree, second: Tree) -> bool:
    if isinstance(first, Leaf) or isinstance(second, Leaf):
        return first is second
    same_root = first.variable is second.variable and first.cuts == second.cuts
    return same_root and all(map(_same, first.children, second.children))


def _truth(condition: Any, scope: Scope) -> Tree:
    """Return the indicator of a condition."""
    if condition in (sympy.true, sympy.false):
        return ONE_LEAF if condition else ZERO_LEAF
    if isinstance(condition, sympy.Not):
        return _where(_truth(condition.args[0], scope), ZERO_LEAF, ONE_LEAF)
    if isinstance(condition, sympy.And | sympy.Or):
        result, *others = (_truth(part, scope) for part in condition.args)
        for other in others:
            both = isinstance(condition, sympy.And)
            result = _where(result, other, ZERO_LEAF) if both else _where(result, ONE_LEAF, other)
        return _tidied(result)
    if isinstance(condition, sympy.Ne):
        return _where(_truth(condition.negated, scope), ZERO_LEAF, ONE_LEAF)
    if condition.is_Relational:
        return _comparison(condition, scope)
    if isinstance(condition, sympy.logic.boolalg.BooleanFunction):
        return _truth(condition.to_nnf(simplify=False), scope)
    raise ModelError(f"{condition} is not a condition such as x < 0.5.")


def _comparison(relation: Any, scope: Scope) -> Tree:
    for own, other in (relation.args, relation.args[::-1]):
        variable = scope.get(own.name) if own.is_Symbol else None
        if isinstance(variable, Discrete) and isinstance(relation, sympy.Eq):
            return trees.indicator(variable, variable.index(_state_from_sympy(other, variable)))
    difference = sympy.expand(relation.lhs - relation.rhs)
    symbols = list(difference.free_symbols)
    variable = scope.get(symbols[0].name) if len(symbols) == 1 else None
    if isinstance(pieces := sympy.piecewise_fold(_as_pieces(difference, scope)), sympy.Piecewise):
        result: Tree = ZERO_LEAF
        for part, condition in reversed(pieces.args):
            result = _where(_truth(condition, scope), _truth(relation.func(part, 0), scope), result)
        return result
    if not isinstance(variable, Continuous) or not (slope := difference.diff(*symbols)).is_number:
        raise ModelError(
            f"{relation} does not compare one of {', '.join(scope)} with a number or a state."
        )
    bound = -difference.subs(symbols[0], 0) / slope
    below = (relation.rel_op in ("<", "<=")) == bool(slope > 0)
    if bound.is_infinite:
        return ONE_LEAF if relation.rel_op != "==" and below == bool(bound > 0) else ZERO_LEAF
    if not bound.is_Rational:
        raise ModelError(f"The cut in {relation} is not rational, as cuts must be.")
    before, after = (cut(rational_from_sympy(bound), side) for side in (BEFORE, AFTER))
    if relation.rel_op == "==":
        return trees.indicator(variable, Span(before, after))
    edge = after if below == relation.rel_op.endswith("=") else before
    return trees.indicator(variable, Span(LOWEST, edge) if below else Span(edge, HIGHEST))


def _state_from_sympy(state: Any, variable: Discrete) -> object:
    if state.is_Integer:
        return int(state)
    name = getattr(state, "name", str(state))
    return name if name in variable.states else name.removeprefix("'").removesuffix("'")


def tree_from_set(values: Any, variable: Continuous) -> Tree:
    """Return the indicator of a sympy Interval, or of a union of them."""
    if isinstance(values, sympy.Union):
        return tree_from_sympy(values.as_relational(variable.symbol), [variable])
    if values is sympy.S.EmptySet:
        return ZERO_LEAF
    if not isinstance(values, sympy.Interval):
        raise ModelError(f"{values} is not an interval of {variable.name}, or a union of them.")
    low, high = closed_span(values.start, values.end, f"the interval for {variable.name}")
    if values.left_open and low.is_finite:
        low = cut(low.value, AFTER)
    if values.right_open and high.is_finite:
        high = cut(high.value, BEFORE)
    return trees.indicator(variable, Span(low, high))


def condition_to_sympy(symbol: Any, span: Span) -> Any:
    """Return the condition that `symbol` lies in `span`."""
    low, high = (rational_to_sympy(end.value) for end in span)
    if span.is_point:
        return sympy.Eq(symbol, low)
    above = (symbol > low if span.low.side else symbol >= low) if span.low.is_finite else True
    below = (symbol <= high if span.high.side else symbol < high) if span.high.is_finite else True
    return sympy.And(above, below)


def _state_to_sympy(state: Name, taken: Collection[str]) -> Any:
    if isinstance(state, int):
        return sympy.Integer(state)
    return sympy.Symbol(f"'{state}'" if state in taken else state)


def tree_to_sympy(tree: Tree, variables: Collection[Variable]) -> Any:
    """Return a Piecewise with a piece for each leaf, and zero outside the variables' ranges."""
    symbols = {str(variable.name): variable.symbol for variable in variables}
    ranges: Region = {v: v.span for v in variables if isinstance(v, Continuous)}
    pieces = []
    for region, leaf in trees.branches(tree, ranges):
        conditions = [
            sympy.Eq(variable.symbol, _state_to_sympy(variable.states[arc], symbols))
            if isinstance(variable, Discrete) and isinstance(arc, int)
            else condition_to_sympy(variable.symbol, arc)  # type: ignore[arg-type]
            for variable, arc in region.items()
        ]
        pieces.append((leaf_to_sympy(leaf, symbols), sympy.And(*conditions)))
    if pieces[0][1] is sympy.true:
        return pieces[0][0]
    return sympy.Piecewise(*pieces, (0, True), evaluate=False)


def conditions_by_variable(condition: Any, variables: Collection[Name]) -> dict[str, Any]:
    """Part a conjunction such as ``(x > 0) & (y < 1)`` into the condition on each variable."""
    parts: dict[str, Any] = {}
    for part in sympy.And.make_args(condition):
        relations = part.atoms(sympy.core.relational.Relational)
        names = {s.name for r in relations for s in _without_state(r, variables).free_symbols}
        if len(names) != 1:
            raise ModelError(f"{part} is not a condition on one variable.")
        name = names.pop()
        parts[name] = sympy.And(parts.get(name, True), part)
    return parts


def _without_state(relation: Any, variables: Collection[Name]) -> Any:
    """Of an equation between a variable and a state, keep the variable. sympy may swap the two."""
    if relation.rel_op in ("==", "!="):
        for side in relation.args:
            if side.is_Symbol and side.name in variables:
                return side
    return relation
