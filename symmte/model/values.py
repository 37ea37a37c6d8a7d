"""Numbers, points and functions as users give them. sympy is loaded only if they come from it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING, TypeAlias, cast

from _exact_core.aliases import NumberLike, StateLike
from _exact_core.errors import ModelError, QueryError
from _exact_core.evidence import discrete_finding
from _exact_core.names import Name, is_truth_value, resolve
from _exact_core.rationals import to_rational
from symmte.algebra import trees
from symmte.algebra.intervals import Span
from symmte.algebra.leaves import Leaf
from symmte.algebra.potentials import SYMBOLIC, tree_complexity
from symmte.algebra.trees import Point, Tree
from symmte.algebra.variables import (
    Continuous,
    Discrete,
    RangeLike,
    Variable,
    closed_span,
    is_sympy,
    to_exact,
)
from symmte.model.ranges import keeping_tails, refuse_wider, with_ranges
from symmte.paper import operations

if TYPE_CHECKING:
    from sympy import Basic

# A number, a sympy expression or Piecewise, a leaf or a mixed tree.
FunctionLike: TypeAlias = "NumberLike | Basic | Leaf | ScopedTree"


class ScopedTree:
    """A tree with the variables that it is a function of. `MixedTree` adds the operations."""

    __slots__ = ("root", "variables")

    root: Tree
    variables: tuple[Variable, ...]

    @property
    def expr(self) -> Basic:
        """The potential as a sympy Piecewise, which is zero outside the variables' ranges."""
        from symmte.symbolic.piecewise import tree_to_sympy

        return tree_to_sympy(self.root, self.variables)


def find(variable: object, variables: Mapping[Name, Variable], what: str = "variable") -> Variable:
    """Return the member of `variables` that a name, a symbol or a variable means."""
    return variables[resolve(getattr(variable, "name", variable), variables, what)]


def to_value(variable: Variable, value: object) -> int | Point:
    """Convert a state to its position, and a number to a point."""
    if isinstance(variable, Discrete):
        return variable.index(value)
    if is_truth_value(value):
        raise _truth_value_error(variable.name, value)
    try:
        number = to_exact(value)
    except ModelError as error:
        raise QueryError(f"The value of {variable.name} is wrong: {error}") from None
    return Point(number, number)


def _truth_value_error(name: Name, value: object) -> QueryError:
    cause = (
        f"sympy settles a comparison by itself if the symbol {name} carries assumptions."
        if is_sympy(value)
        else f"Python's == and != give that at once. Write the number itself, or Eq({name}, 1.5)."
    )
    return QueryError(f"{name} is continuous, so it cannot be {value}. {cause}")


def to_tree(function: object, variables: Iterable[Variable]) -> Tree:
    """Convert a number, a sympy expression or condition, a leaf, or a mixed tree."""
    if isinstance(function, Leaf):
        function = function.expr
    if isinstance(function, ScopedTree):
        own, by_name = function.variables, {variable.name: variable for variable in variables}
        if strangers := [str(v.name) for v in own if v.name not in by_name]:
            raise ModelError(f"The tree depends on {', '.join(strangers)}, which it may not here.")
        pairs = [(v, by_name[v.name]) for v in own]
        for old, new in pairs:
            refuse_wider(old, new)
        if len(own) == len(by_name) or parameters_of(function.root).isdisjoint(by_name):
            changed = [variable for old, new in pairs if old != new for variable in (old, new)]
            if all(isinstance(variable, Continuous) for variable in changed):
                return with_ranges(function.root, dict(pairs)) if changed else function.root
        # Its states differ, or what was a parameter to it is a variable here.
        from symmte.symbolic.piecewise import tree_to_sympy

        scope = by_name.values()
        return keeping_tails(function.root, lambda part: to_tree(tree_to_sympy(part, own), scope))
    if not is_sympy(function):
        return Leaf.constant(to_rational(function))
    from symmte.symbolic.assumptions import with_checked_symbols
    from symmte.symbolic.piecewise import tree_from_sympy

    variables = list(variables)
    return tree_from_sympy(with_checked_symbols(function, variables), variables)


def parameters_of(tree: Tree) -> set[str]:
    """Return the names of the free symbols in the coefficients and rates of a tree."""
    if tree_complexity(tree) < SYMBOLIC:
        return set()
    from symmte.symbolic.leaves import parameter_names

    return parameter_names(tree)


def is_condition(value: object) -> bool:
    """Tell whether `value` is a sympy condition, such as ``x < 1``."""
    kinds = ("is_Relational", "is_Boolean")
    return is_sympy(value) and any(getattr(value, kind, False) for kind in kinds)


def is_event(value: object) -> bool:
    """Tell whether `value` is a set of values rather than one."""
    is_sympy_set = is_sympy(value) and hasattr(value, "is_FiniteSet")
    is_collection = isinstance(value, tuple | list | set | frozenset)
    return is_collection or is_sympy_set or (is_condition(value) and not is_truth_value(value))


def to_indicator(variable: Variable, event: Basic | Collection[StateLike | None]) -> Tree:
    """Convert a set of states, an interval or a condition to the tree that is 1 on it."""
    if is_condition(event):
        return to_tree(event, [variable])
    if isinstance(variable, Discrete):
        if is_sympy(event) and not getattr(event, "is_FiniteSet", False):
            raise QueryError(f"{variable.name} is discrete, so it has states and no intervals.")
        chosen = discrete_finding(list(event), variable.name, variable.states)
        assert isinstance(chosen, set)
        return trees.states_indicator(variable, chosen)
    assert isinstance(variable, Continuous)
    if getattr(event, "is_FiniteSet", False):  # sympy turns Interval(1, 1) into this
        return operations.add_all([to_indicator(variable, (each, each)) for each in event])
    if is_sympy(event):
        from symmte.symbolic.piecewise import tree_from_set

        return tree_from_set(event, variable)
    if isinstance(event, Span):
        return trees.indicator(variable, event)
    if isinstance(event, set | frozenset) or len(event) != 2:
        raise QueryError(f"An interval of {variable.name} is (low, high), not {event!r}.")
    low, high = cast(RangeLike, event)
    span = closed_span(low, high, f"the interval for {variable.name}")
    if span.is_empty:
        raise QueryError(f"The ends of the interval {span} for {variable.name} are swapped.")
    return trees.indicator(variable, span)
