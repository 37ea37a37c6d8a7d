"""Mixed trees to and from sympy's Piecewise."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from functools import reduce

import sympy

from _exact_core.errors import ModelError
from symmte.algebra import trees
from symmte.algebra.conditions import Scope, tidied, truth_tree, where
from symmte.algebra.intervals import AFTER, BEFORE, Span, cut
from symmte.algebra.leaves import ZERO_LEAF, Leaf
from symmte.algebra.trees import Region, Tree
from symmte.algebra.variables import Continuous, Discrete, Variable, closed_span
from symmte.paper import operations
from symmte.symbolic.atoms import exactly, rational_to_sympy
from symmte.symbolic.expressions import (
    condition_from_sympy,
    find_symbol,
    gap_error,
    numeric_states,
    state_to_sympy,
)
from symmte.symbolic.leaves import MAX_POWER, leaf_from_sympy, leaf_to_sympy

_UNDEFINED = Leaf({})  # marks where no condition of a Piecewise holds


def tree_from_sympy(expr: sympy.Basic, variables: Iterable[Variable]) -> Tree:
    """Convert an expression, a Piecewise, or a condition, which becomes its indicator."""
    return _convert(exactly(expr), {variable.name: variable for variable in variables}, Region())


def _convert(expr: sympy.Basic, scope: Scope, region: Region) -> Tree:
    if isinstance(expr, sympy.logic.boolalg.Boolean) and not expr.is_Symbol:
        return _select([(sympy.S.One, expr), (sympy.S.Zero, sympy.true)], scope, region)
    if isinstance(expr, sympy.Piecewise):
        return _select([pair.args for pair in expr.args], scope, region)
    if (rewritten := _as_pieces(expr, scope)) != expr:
        return _convert(rewritten, scope, region)
    if not expr.has(sympy.Piecewise):
        for symbol in sorted(expr.free_symbols, key=str):
            if isinstance(variable := find_symbol(symbol, scope), Discrete):
                cases = [expr.subs(symbol, state) for state in numeric_states(variable)]
                if isinstance(known := region.get(variable), int):
                    return _convert(cases[known], scope, region)
                parts = [
                    _convert(c, scope, region.with_arc(variable, i)) for i, c in enumerate(cases)
                ]
                return trees.split(variable, parts)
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


def _as_pieces(expr: sympy.Basic, scope: Scope) -> sympy.Basic:
    """Write Abs, Min, Max and steps as Piecewise, which sympy does for real symbols only."""
    if not expr.has(sympy.Abs, sympy.Min, sympy.Max, sympy.Heaviside, sympy.sign):
        return expr
    real = {s: sympy.Symbol(s.name, real=True) for s in expr.free_symbols if s.name in scope}
    return expr.xreplace(real).rewrite(sympy.Piecewise) if real or expr.is_number else expr


def _select(pieces: list[tuple[sympy.Basic, sympy.Basic]], scope: Scope, region: Region) -> Tree:
    """Give each point the expression of the first condition that holds there."""
    markers = [Leaf({}) for _ in pieces]
    choice: Tree = _UNDEFINED
    for marker, (_, condition) in zip(markers[::-1], pieces[::-1], strict=True):
        holds = trees.restrict_to(truth_tree(condition_from_sympy(condition, scope), scope), region)
        choice = tidied(where(holds, marker, choice), region)
    formulas = {id(marker): expr for marker, (expr, _) in zip(markers, pieces, strict=True)}

    def fill(region: Region, marker: Leaf) -> Tree:
        if marker is _UNDEFINED:
            raise gap_error(region)
        if marker is ZERO_LEAF:  # on a region that has no point
            return marker
        return _convert(formulas[id(marker)], scope, region)

    return trees.map_branches(tidied(choice, region, _UNDEFINED), fill, region)


def tree_from_set(values: sympy.Basic, variable: Continuous) -> Tree:
    """Return the indicator of a sympy Interval, or of a union of them."""
    if isinstance(values, sympy.Union) or values is sympy.S.EmptySet:
        return tree_from_sympy(values.as_relational(variable.symbol), [variable])
    if not isinstance(values, sympy.Interval):
        raise ModelError(f"{values} is not an interval of {variable.name}, or a union of them.")
    low, high = closed_span(values.start, values.end, f"the interval for {variable.name}")
    if values.left_open and low.is_finite:
        low = cut(low.value, AFTER)
    if values.right_open and high.is_finite:
        high = cut(high.value, BEFORE)
    return trees.indicator(variable, Span(low, high))


def condition_to_sympy(symbol: sympy.Basic, span: Span) -> sympy.Basic:
    """Return the condition that `symbol` lies in `span`."""
    low, high = (rational_to_sympy(end.value) for end in span)
    if span.is_point:
        return sympy.Eq(symbol, low)
    above = (symbol > low if span.low.side else symbol >= low) if span.low.is_finite else True
    below = (symbol <= high if span.high.side else symbol < high) if span.high.is_finite else True
    return sympy.And(above, below)


def tree_to_sympy(tree: Tree, variables: Collection[Variable]) -> sympy.Basic:
    """Return a Piecewise with a piece for each leaf, and zero outside the variables' ranges."""
    symbols = {str(variable.name): variable.symbol for variable in variables}
    pieces = []
    for region, leaf in trees.branches(tree, Region.of(variables)):
        if region.is_empty:
            continue
        conditions = [
            sympy.Eq(variable.symbol, state_to_sympy(variable.states[arc], symbols))
            if isinstance(variable, Discrete) and isinstance(arc, int)
            else condition_to_sympy(variable.symbol, arc)  # type: ignore[arg-type]
            for variable, arc in region.items()
        ]
        pieces.append((leaf_to_sympy(leaf, symbols), sympy.And(*conditions)))
    if pieces[0][1] is sympy.true:
        return pieces[0][0]
    return sympy.Piecewise(*pieces, (0, True), evaluate=False)
