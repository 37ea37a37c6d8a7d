"""Piecewise linear expressions and conditions, to and from sympy.

A condition compares two piecewise linear expressions, as in ``x < 0.5`` or ``Abs(x - y) < 1``, or a
discrete variable with a state, as in ``Eq(Rain, Symbol("yes"))``. And, Or and Not join conditions.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import reduce

import sympy
from sympy.logic.boolalg import Boolean, BooleanFunction

from _exact_core.aliases import Name
from _exact_core.errors import ModelError
from symmte.algebra import trees
from symmte.algebra.conditions import Scope, truth_tree
from symmte.algebra.expressions import (
    ALWAYS,
    NEVER,
    RELATIONS,
    AllOf,
    AnyOf,
    Choice,
    Comparison,
    Condition,
    InState,
    Linear,
    Maximum,
    Not,
    Part,
    absolute,
    maximum,
    minimum,
    names_in,
    unknown,
    walk,
)
from symmte.algebra.variables import Continuous, Discrete, Variable
from symmte.symbolic.assumptions import check_assumptions
from symmte.symbolic.atoms import exactly, rational_from_sympy, rational_to_sympy

_FEW = 4  # variables, whose joint posterior is cheap


class _NotLinearError(ModelError):
    """An expression is not piecewise linear as it is written."""


def find_symbol(symbol: sympy.Basic, scope: Scope) -> Variable | None:
    """Return the variable that an expression is the symbol of, if there is one."""
    if not symbol.is_Symbol:
        return None
    name = symbol.name
    return scope.get(name) or (scope.get(int(name)) if name.isdecimal() else None)


def numeric_states(variable: Discrete) -> list[int]:
    """Return the states of a discrete variable that a formula uses as a number."""
    states = [state for state in variable.states if type(state) is int]
    if len(states) < len(variable.states):
        raise ModelError(
            f"{variable.name} is discrete, and its states are not integers, so it can only be "
            "compared with a state, by Eq."
        )
    return states


def expression_from_sympy(expr: sympy.Basic, scope: Scope) -> Linear:
    """Convert a piecewise linear expression in the variables of `scope`."""
    try:
        return _linear(expr, scope)
    except _NotLinearError:
        expanded = sympy.expand(exactly(expr))
    try:
        return _linear(expanded, scope)
    except _NotLinearError as error:
        raise ModelError(str(error)) from None


def _linear(expr: sympy.Basic, scope: Scope) -> Linear:
    if expr.is_Symbol:
        if (variable := find_symbol(expr, scope)) is None:
            raise unknown(expr.name, scope)
        if isinstance(variable, Discrete):
            states = numeric_states(variable)
            return Linear.of(
                Choice(tuple((Linear.of(s), InState(variable.name, s)) for s in states))
            )
        assert isinstance(variable, Continuous)
        check_assumptions(expr, variable)
        return Linear.of(expr.name)
    if expr.is_Rational or expr.is_Float:
        return Linear.of(rational_from_sympy(expr))
    if isinstance(expr, sympy.Piecewise):
        return _choice(expr, scope)
    if isinstance(expr, sympy.Heaviside | sympy.sign):
        at_zero, below = (0, -1) if isinstance(expr, sympy.sign) else (expr.args[1], 0)
        x = expr.args[0]
        return _linear(sympy.Piecewise((below, x < 0), (1, x > 0), (at_zero, True)), scope)
    if expr.is_Add or expr.is_Mul or isinstance(expr, sympy.Max | sympy.Min | sympy.Abs):
        parts = [_linear(argument, scope) for argument in expr.args]
        if expr.is_Add:
            return Linear.sum(parts)
        if not expr.is_Mul:
            if isinstance(expr, sympy.Abs):
                return absolute(parts[0])
            return maximum(*parts) if isinstance(expr, sympy.Max) else minimum(*parts)
        if sum(not _is_stepwise(part) for part in parts) < 2:
            return reduce(_times, sorted(parts, key=_is_stepwise))
    if expr.is_number:
        raise _NotLinearError(f"{expr} is not rational, as cuts and slopes must be.")
    raise _NotLinearError(
        f"{expr} is not piecewise linear. Use sums, rational multiples, Abs, Min, Max or Piecewise."
    )


def _is_stepwise(expression: Linear) -> bool:
    """Tell whether an expression is constant on each of its pieces."""
    return all(
        isinstance(part, Choice) and all(_is_stepwise(value) for value, _ in part.pieces)
        for part in expression.terms
    )


def _times(expression: Linear, steps: Linear) -> Linear:
    """Multiply by an expression that is constant on each of its pieces."""

    def scaled(part: Part) -> Linear:
        assert isinstance(part, Choice)
        return Linear.of(Choice(tuple((_times(expression, v), when) for v, when in part.pieces)))

    return Linear.sum([Linear(steps.terms).replaced(scaled), expression * steps.constant])


def _choice(expr: sympy.Piecewise, scope: Scope) -> Linear:
    pieces = [
        (_linear(value, scope), condition_from_sympy(when, scope)) for value, when in expr.args
    ]
    if pieces[-1][1] != ALWAYS:
        covered = truth_tree(AnyOf(tuple(when for _, when in pieces)), scope)
        for region, leaf in trees.branches(covered):
            if not leaf.terms:
                raise gap_error(region)
    return Linear.of(Choice(tuple(pieces)))


def gap_error(region: trees.Region) -> ModelError:
    """Return the error for a Piecewise that has no value on a region."""
    return ModelError(f"The pieces leave a gap at {region or 'all points'}.")


def condition_from_sympy(condition: sympy.Basic, scope: Scope) -> Condition:
    """Convert a condition on the variables of `scope`."""
    if condition.is_Relational:
        return _comparison(condition, scope)
    if isinstance(condition, sympy.And | sympy.Or):
        parts = tuple([condition_from_sympy(part, scope) for part in condition.args])
        return AllOf(parts) if isinstance(condition, sympy.And) else AnyOf(parts)
    if isinstance(condition, sympy.Not):
        return Not(condition_from_sympy(condition.args[0], scope))
    if condition in (sympy.true, sympy.false):
        return ALWAYS if condition else NEVER
    if isinstance(variable := find_symbol(condition, scope), Discrete):  # as in Rain | Sprinkler
        return InState(variable.name, variable.states[variable.index(True)])
    if isinstance(condition, BooleanFunction):
        return condition_from_sympy(condition.to_nnf(simplify=False), scope)
    raise ModelError(f"{condition} is not a condition such as x < 0.5.")


def _comparison(relation: sympy.Rel, scope: Scope) -> Condition:
    left, right = relation.args
    if relation.rel_op in ("==", "!="):
        for own, other in ((left, right), (right, left)):
            if isinstance(variable := find_symbol(own, scope), Discrete):
                if other.free_symbols and all(type(s) is int for s in variable.states):
                    continue  # an equation of numbers
                state = variable.states[variable.index(_state_from_sympy(other, variable))]
                equal = InState(variable.name, state)
                return equal if relation.rel_op == "==" else Not(equal)
    try:
        return Comparison(_linear(left, scope) - _linear(right, scope), relation.rel_op)
    except _NotLinearError:
        difference = sympy.expand(exactly(left) - exactly(right))
    constant, rest = difference.as_independent(*difference.free_symbols, as_Add=True)
    if constant.is_infinite:
        return ALWAYS if RELATIONS[relation.rel_op](constant, 0) else NEVER
    # A common irrational factor, as in pi * x < pi, changes nothing.
    factor = sympy.Add.make_args(rest)[0].as_independent(*rest.free_symbols, as_Add=False)[0]
    try:
        return Comparison(_linear(sympy.expand(difference / abs(factor)), scope), relation.rel_op)
    except _NotLinearError as error:
        raise ModelError(f"In the condition {relation}, {error}") from None


def with_parts_named(function: sympy.Basic, scope: Scope) -> tuple[sympy.Basic, dict[str, Linear]]:
    """Replace the maxima, long sums and conditions on several variables in a function by names.

    Return the new function and what each name stands for. The posterior of such a part is far
    cheaper than the joint posterior of its variables.
    """
    parts: dict[str, Linear] = {}

    def named(expr: sympy.Basic, is_term: bool) -> sympy.Basic:
        count = sum(
            isinstance(find_symbol(symbol, scope), Continuous) for symbol in expr.free_symbols
        )
        is_condition = isinstance(expr, Boolean)
        if count < 2:
            return expr
        is_worth_it = count > _FEW and not is_term if expr.is_Add else not expr.is_Mul
        if is_worth_it:
            with suppress(ModelError):
                piecewise = (
                    sympy.Piecewise((1, expr), (0, True), evaluate=False) if is_condition else expr
                )
                part, symbol = _linear(piecewise, scope), sympy.Symbol(f"(term {len(parts)})")
                if count > _FEW or any(
                    isinstance(each, Comparison | Maximum) and len(names_in(each)) > 1
                    for each in walk(part)
                ):
                    parts[symbol.name] = part
                    return symbol > 0 if is_condition else symbol
        arguments = [named(argument, is_term and expr.is_Add) for argument in expr.args]
        return expr if arguments == list(expr.args) else expr.func(*arguments)

    return named(function, True), parts


def _state_from_sympy(state: sympy.Basic, variable: Discrete) -> object:
    if state.is_Number and (state % 1).is_zero:
        return int(state)
    name = getattr(state, "name", str(state))
    return name if name in variable.states else name.removeprefix("'").removesuffix("'")


def state_to_sympy(state: Name, taken: Collection[Name]) -> sympy.Expr:
    """Return a state as a number or a symbol, in quotes if it is among the `taken` names."""
    if type(state) is int:
        return sympy.Integer(state)
    return sympy.Symbol(f"'{state}'" if str(state) in taken else str(state))


def expression_to_sympy(
    node: Linear | Part | Condition, scope: Mapping[Name, Variable]
) -> sympy.Basic:
    """Convert an expression or a condition, with the symbols of the variables in `scope`."""

    def term(part: Part, coefficient: sympy.Rational) -> sympy.Expr:
        if isinstance(part, Maximum) and part.is_minimum(coefficient):
            return -coefficient * sympy.Min(*[convert(-a) for a in part.arguments], evaluate=False)
        return coefficient * convert(part)

    def convert(node: Linear | Part | Condition) -> sympy.Basic:
        match node:
            case str():
                return scope[node].symbol
            case Linear():
                terms = [term(part, rational_to_sympy(c)) for part, c in node.terms.items()]
                return sympy.Add(*terms, rational_to_sympy(node.constant))
            case Maximum() if node.is_absolute:
                return sympy.Abs(convert(node.arguments[0]))
            case Maximum():
                return sympy.Max(*map(convert, node.arguments), evaluate=False)
            case Choice():
                pieces = [*node.pieces[:-1], (node.pieces[-1][0], ALWAYS)]
                return sympy.Piecewise(*[tuple(map(convert, p)) for p in pieces], evaluate=False)
            case Comparison():
                constant = rational_to_sympy(node.difference.constant)
                return sympy.Rel(convert(Linear(node.difference.terms)), -constant, node.relation)
            case InState():
                return sympy.Eq(scope[node.name].symbol, state_to_sympy(node.state, scope))
            case Not():
                return sympy.Not(convert(node.part))
        return (sympy.And if isinstance(node, AllOf) else sympy.Or)(*map(convert, node.parts))

    return convert(node)
