"""Leaves whose checks were done when they were made, so that a network need not do them again."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from symmte.algebra import trees
from symmte.algebra.leaves import Leaf, Monomial
from symmte.algebra.trees import Tree
from symmte.algebra.variables import Variable
from symmte.numbers.constants import Value

CUT_SHORT = (
    "The range of {name}, {span}, would cut its density short for some values of its parents. "
    "Leave the range unbounded, as (None, None), in both the fit and the network."
)


class Density(NamedTuple):
    """Stands for one density of the variable called `name`, whose mass is in `pieces` leaves."""

    name: str
    pieces: int


class ProvedLeaf(Leaf):
    """A leaf that is not negative on its own piece. Any arithmetic on it gives a plain leaf.

    The leaves that share one `density` object have mass exactly 1 together.
    """

    __slots__ = ("density",)

    def __init__(self, terms: dict[Monomial, Value], density: Density | None = None) -> None:
        super().__init__(terms)
        self.density = density


def proved_density(leaves: Sequence[Leaf], has_mass: Sequence[bool], name: str) -> list[Leaf]:
    """Mark the pieces of a density that is known not to be negative, and to have mass 1."""
    density, massless = Density(name, sum(has_mass)), Density(name, 0)
    pairs = zip(leaves, has_mass, strict=True)
    return [ProvedLeaf(leaf.terms, density if counts else massless) for leaf, counts in pairs]


def is_proved_density(tree: Tree, variables: Sequence[Variable]) -> bool:
    """Tell whether a tree is made of all the pieces of one proved density of `variables`."""
    marks = [getattr(leaf, "density", None) for leaf in trees.leaves(tree) if leaf.terms]
    found = [density for density in marks if density is None or density.pieces]
    is_one = len(set(map(id, found))) == len(variables) == 1
    return is_one and found[0] == Density(variables[0].name, len(found))
