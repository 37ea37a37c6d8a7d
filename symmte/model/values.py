"""Numbers, points and functions as users give them. sympy is loaded only if they come from it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from _exact_core.errors import ModelError, QueryError
from _exact_core.names import Name, resolve
from _exact_core.rationals import to_rational
from symmte.algebra import trees
from symmte.algebra.intervals import Span
from symmte.algebra.leaves import Leaf
from symmte.algebra.potentials import SYMBOLIC, tree_complexity
from symmte.algebra.trees import Point, Tree
from symmte.algebra.variables import (
    Continuous,
    Discrete,
    Variable,
    closed_span,
    is_sympy,
    name_of,
    to_exact,
)
from symmte.paper import operations


def find(variable: Any, variables: Mapping[Name, Variable], what: str = "variable") -> Variable:
    """Return the member of `variables` that a name, a symbol or a variable means."""
    return variables[resolve(name_of(variable), variables, what)]


def to_value(variable: Variable, value: Any) -> int | Point:
    """Convert a state to its position, and a number to a point."""
    if isinstance(variable, Discrete):
        return variable.index(value)
    try:
        number = to_exact(value)
    except ModelError as error:
        raise QueryError(f"The value of {variable.name} is wrong: {error}") from None
    return Point(number, number)


def to_tree(function: Any, variables: Iterable[Variable]) -> Tree:
    """Convert a number, a sympy expression or condition, a leaf, or a mixed tree."""
    from symmte.model.mixed_tree import MixedTree

    if isinstance(function, MixedTree | Leaf):
        by_name = {variable.name: variable for variable in variables}
        own = function.variables if isinstance(function, MixedTree) else ()
        if strangers := [str(v.name) for v in own if v.name not in by_name]:
            raise ModelError(f"The tree depends on {', '.join(strangers)}, which it may not here.")
        if (
            isinstance(function, MixedTree)
            and all(by_name[v.name] == v for v in own)
            and (len(own) == len(by_name) or parameters_of(function.root).isdisjoint(by_name))
        ):
            return function.root
        # Its ranges differ, or what was a parameter to it is a variable here.
        return to_tree(function.expr, by_name.values())
    if not is_sympy(function):
        return Leaf.constant(to_rational(function))
    from symmte.symbolic.piecewise import tree_from_sympy

    return tree_from_sympy(function, variables)


def parameters_of(tree: Tree) -> set[str]:
    """Return the names of the free symbols in the coefficients and rates of a tree."""
    if tree_complexity(tree) < SYMBOLIC:
        return set()
    from symmte.symbolic.leaves import parameter_names

    return parameter_names(tree)


def is_event(value: Any) -> bool:
    """Tell whether `value` is a set of values rather than one."""
    if isinstance(value, tuple | list | set | frozenset):
        return True
    if not is_sympy(value):
        return False
    import sympy

    return isinstance(value, sympy.Set | sympy.logic.boolalg.Boolean) and not value.is_Symbol


def to_indicator(variable: Variable, event: Any) -> Tree:
    """Convert a set of states, an interval or a condition to the tree that is 1 on it."""
    if is_sympy(event) and not hasattr(event, "is_FiniteSet"):
        return to_tree(event, [variable])
    if isinstance(variable, Discrete):
        if is_sympy(event) and not event.is_FiniteSet:
            raise QueryError(f"{variable.name} is discrete, so it has states and no intervals.")
        chosen = {variable.index(state) for state in event}
        return operations.add_all([trees.indicator(variable, state) for state in chosen])
    assert isinstance(variable, Continuous)
    if is_sympy(event):
        from symmte.symbolic.piecewise import tree_from_set

        return tree_from_set(event, variable)
    if not isinstance(event, Span):
        if isinstance(event, set | frozenset) or len(event) != 2:
            raise QueryError(f"An interval of {variable.name} is (low, high), not {event!r}.")
        event = closed_span(event[0], event[1], f"the interval for {variable.name}")
        if event.is_empty:
            raise QueryError(f"The ends of the interval {event} for {variable.name} are swapped.")
    return trees.indicator(variable, event)
