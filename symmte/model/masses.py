"""The mass of a row of a conditional, which may vary with the continuous parents."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from _exact_core.errors import ModelError
from symmte.algebra import trees
from symmte.algebra.leaves import UNIT, Leaf
from symmte.algebra.potentials import SYMBOLIC, tree_complexity
from symmte.algebra.regions import EVERYWHERE, Region
from symmte.algebra.trees import Tree
from symmte.algebra.variables import Variable
from symmte.model.proved import is_proved_density
from symmte.numbers.constants import ONE, ZERO, Constant, Deferred, Exact, Value
from symmte.numbers.domains import EXACT, Domain, ball
from symmte.paper import operations


def mass_of(row: Tree, variables: Sequence[Variable], region: Region = EVERYWHERE) -> Exact | Leaf:
    """Return the mass of a row over `variables`: a leaf if it varies with another variable.

    With sloped cuts, it must have one formula on the `region` of the parents. See `split_by_mass`.
    """
    if is_proved_density(row, variables):
        return ONE
    own = {variable.name for variable in variables}
    complexity = tree_complexity(row)
    is_alone = not trees.is_sloped(row) and all(leaf.names <= own for leaf in trees.leaves(row))
    if 0 < complexity < SYMBOLIC and is_alone:
        mass: Exact = Deferred(partial(_total, row, variables), int(complexity) // trees.size(row))
        ball(mass)  # a divergent integral is found now
        return mass
    remainder = _masses(row, variables, region)[1][0]
    if remainder.names:
        return remainder
    mass = remainder.terms.get(UNIT, ZERO)
    if isinstance(mass, Constant) and mass.symbolic:
        from symmte.symbolic.numbers import constant_value

        return mass if (value := constant_value(mass)) is None else value
    return mass


def _total(row: Tree, variables: Sequence[Variable], domain: Domain) -> Value:
    return operations.total(trees.convert(row, domain), variables, domain)


def _masses(row: Tree, own: Sequence[Variable], region: Region) -> tuple[Tree, list[Leaf]]:
    """Return the mass of a row as a tree over its parents, and its leaves within `region`."""
    mass = operations.marginalize_out(row, own, EXACT)
    found = []
    for path, leaf in trees.branches(mass):
        if (inside := region.intersection(path)) is not None:
            found.append(inside.put_into(leaf).without_zeros())
    return mass, found


def split_by_mass(row: Tree, child: Variable, region: Region) -> Tree:
    """Split a row on its parents, wherever the formula of its mass changes.

    That can happen only where a sloped cut of the child meets another cut.
    """
    if not trees.is_sloped(row) or is_proved_density(row, [child]):
        return row
    try:
        mass, (first, *others) = _masses(row, [child], region)
    except ModelError:  # the mass is infinite, which the check of the row will say
        return row
    if all(trees.is_zero_everywhere(first + other * -1) for other in others):
        return row
    return trees.map_leaves(trees.restrict_to(mass, region), lambda leaf: row)
