"""Deterministic variables: piecewise linear functions of their parents."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from _exact_core.aliases import Name, VariableLike
from _exact_core.errors import ModelError, QueryError
from _exact_core.labels import split_table
from _exact_core.rationals import to_rational
from symmte.algebra.conditions import Scope
from symmte.algebra.expressions import (
    Choice,
    InState,
    Linear,
    check_names,
    names_in,
    span_of_values,
)
from symmte.algebra.intervals import Span
from symmte.algebra.trees import Tree
from symmte.algebra.variables import Continuous, Discrete, Variable, is_sympy
from symmte.model.conditionals import Conditional


def variable_for(name: VariableLike, expression: Linear, scope: Scope) -> Continuous:
    """Return a variable whose range holds every value of an expression."""
    spans = {each.name: each.span for each in scope.values() if isinstance(each, Continuous)}
    return variable_on(name, span_of_values(expression, spans.__getitem__))


def variable_on(name: VariableLike, span: Span) -> Continuous:
    """Return a variable whose range holds an interval."""
    low, high = span.ends
    if low is not None and low == high:  # a range must have a width
        low, high = low - 1, low + 1
    return Continuous(name, low, high)


def expression_from_definition(
    name: Name, parents: Sequence[Variable], definition: object, scope: Scope
) -> Linear:
    """Convert a function, or functions nested by the states of the discrete `parents`."""
    switches = [parent for parent in parents if isinstance(parent, Discrete)]

    def build(part: object, switches: list[Discrete]) -> Linear:
        if switches and (isinstance(part, list | tuple | np.ndarray) or hasattr(part, "items")):
            first, *rest = switches
            parts = split_table(part, [(each.name, each.states) for each in switches], str(name))
            pairs = zip(parts, first.states, strict=True)
            return Linear.of(
                Choice(tuple((build(p, rest), InState(first.name, s)) for p, s in pairs))
            )
        if isinstance(part, Linear):
            return part
        if isinstance(part, Continuous):
            return Linear.of(part.name)
        if isinstance(part, Mapping | list | tuple):
            raise ModelError(f"{name} has functions by state, so it needs their discrete parents.")
        if not is_sympy(part):
            return Linear.of(to_rational(part))
        from symmte.symbolic.expressions import expression_from_sympy

        return expression_from_sympy(part, scope)

    return build(definition, switches)


class Deterministic(Conditional):
    """The conditional of a `variable` that equals `expression`. It has no density.

    Given only a name, the variable gets a range that holds every value of the expression. It
    `is_asked` if it stands for an expression in a question, and is no part of the network.
    """

    is_asked = False

    def __init__(
        self, variable: VariableLike, parents: Sequence[Variable], expression: Linear
    ) -> None:
        scope = {parent.name: parent for parent in parents}
        check_names(expression, scope)
        if not isinstance(variable, Continuous):
            variable = variable_for(variable, expression, scope)
        if variable.name in scope:
            raise ModelError(f"{variable.name} cannot be a function of itself.")
        self.variable, self.parents, self.expression = variable, tuple(parents), expression
        self.variables = (*(scope[name] for name in names_in(expression)), variable)
        self.head, self.sloped = variable, frozenset([variable.name])

    @property
    def tree(self) -> Tree:  # type: ignore[override]
        raise QueryError(
            f"{self.variable.name} is deterministic: it equals {self.expression}. It has no "
            "conditional density."
        )
