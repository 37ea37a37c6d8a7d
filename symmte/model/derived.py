"""What is done with whole conditionals: interventions, values for parameters, and comparisons."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from flint import fmpq

from _exact_core.errors import QueryError
from symmte.algebra import trees
from symmte.algebra.expressions import Linear
from symmte.algebra.potentials import SYMBOLIC
from symmte.algebra.trees import Point
from symmte.algebra.variables import Continuous, Discrete, Variable
from symmte.model.builder import make_conditional
from symmte.model.conditionals import Conditional, ConditionalTable
from symmte.model.deterministic import Deterministic
from symmte.model.mixed_tree import MixedTree
from symmte.model.ranges import keeping_tails
from symmte.numbers.constants import ONE, ZERO, Exact


def forced(variable: Variable, value: int | Point) -> Conditional:
    """Return the conditional of a variable that has no parents, and surely takes `value`."""
    if isinstance(variable, Discrete):
        row = [ONE if state == value else ZERO for state in range(len(variable.states))]
        return ConditionalTable(variable, [], [row])
    assert isinstance(variable, Continuous) and isinstance(value, Point)
    if not isinstance(value.value, fmpq):
        raise QueryError(f"{variable.name} can be set only to a rational number.")
    if not trees.in_range(variable, value):
        raise QueryError(f"{variable.name} cannot be set outside its range, {variable.span}.")
    return Deterministic(variable, [], Linear.of(value.value))


def with_constants_put_in(conditionals: Sequence[Conditional]) -> Iterator[Conditional]:
    """Put each variable that is fixed at a point into its children. Parents must come first."""
    points: dict[Variable, Point] = {}
    for each in conditionals:
        if isinstance(each, Deterministic):
            if not each.expression.terms:
                points[each.variable] = Point(each.expression.constant, each.expression.constant)
        elif points and (fixed := {v: points[v] for v in each.variables if v in points}):
            each = each.at(fixed)
        yield each


def with_parameters(conditional: Conditional, values: Mapping[str, Exact]) -> Conditional:
    """Give parameters their `values`, and check the result as any new conditional is checked."""
    if conditional.complexity < SYMBOLIC:
        return conditional
    from symmte.symbolic.leaves import substituted

    put_in = partial(substituted, values=values)
    tree = keeping_tails(conditional.written, lambda part: trees.map_leaves(part, put_in))
    is_weights = conditional.head is None and not conditional.fault
    normalize = conditional.rules.normalize and not is_weights
    variable, parents = conditional.variable, conditional.parents
    return make_conditional(variable, parents, tree, normalize, weights=is_weights)


def as_mixed_tree(conditional: Conditional) -> MixedTree:
    """Return a conditional as the function of its family that users see."""
    return MixedTree(conditional.tree, (*conditional.parents, conditional.variable))


def are_equal(first: Conditional, second: Conditional) -> bool:
    """Decide whether two conditionals of one variable are the same function."""
    match first, second:
        case ConditionalTable(), ConditionalTable() if first.parents == second.parents:
            return list(map(tuple, first.rows)) == list(map(tuple, second.rows))
        case Deterministic(), Deterministic():
            return first.expression == second.expression
        case (Deterministic(), _) | (_, Deterministic()):
            return False
    return as_mixed_tree(first) == as_mixed_tree(second)
