"""Leaves whose checks were done when they were made, so that a network need not do them again."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from symmte.algebra import trees
from symmte.algebra.leaves import Leaf, Monomial
from symmte.algebra.trees import Tree
from symmte.algebra.variables import Variable
from symmte.numbers.constants import Value


class Density(NamedTuple):
    """Stands for one density of the variable called `name`, which has `pieces` leaves."""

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


def proved_density(leaves: Sequence[Leaf], name: str) -> list[Leaf]:
    """Mark the pieces of a density that is known not to be negative, and to have mass 1."""
    density = Density(name, sum(bool(leaf.terms) for leaf in leaves))
    return [ProvedLeaf(leaf.terms, density) for leaf in leaves]


def is_proved_density(tree: Tree, variables: Sequence[Variable]) -> bool:
    """Tell whether a tree is made of all the pieces of one proved density of `variables`."""
    found = [getattr(leaf, "density", None) for leaf in trees.leaves(tree) if leaf.terms]
    wanted = Density(variables[0].name, len(found)) if len(variables) == 1 else None
    return bool(found and wanted) and found[0] == wanted and all(d is found[0] for d in found)
