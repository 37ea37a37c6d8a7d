"""Leaves whose checks were done when they were made, so that a network need not do them again."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from flint import fmpq

from _exact_core.aliases import Name
from symmte.algebra import trees
from symmte.algebra.leaves import UNIT, Leaf, Monomial
from symmte.algebra.trees import Arc, Tree
from symmte.algebra.variables import Variable
from symmte.numbers.constants import ZERO, Value

CUT_SHORT = (
    "The range of {name}, {span}, would cut its density short for some values of its parents. "
    "Leave the range unbounded, as (None, None), in both the fit and the network."
)


class Density(NamedTuple):
    """Stands for one density of the variable called `name`, whose mass is in `pieces` leaves."""

    name: Name
    pieces: int


class ProvedLeaf(Leaf):
    """A leaf that is not negative on its own piece. Arithmetic on it gives a plain leaf.

    The leaves that share one `density` object have mass exactly 1 together. A leaf with no
    `density` is a probability, so it is also at most 1.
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


def is_known_positive(tree: Tree, at_most_one: bool = False) -> bool:
    """Tell, with no search, whether a tree is nowhere negative and, if asked, `at_most_one`."""

    def is_known(leaf: Leaf) -> bool:
        if isinstance(leaf, ProvedLeaf):
            return leaf.density is None or not at_most_one
        value = None if leaf.names else leaf.terms.get(UNIT, ZERO)
        return isinstance(value, fmpq) and value >= 0 and (value <= 1 or not at_most_one)

    return all(map(is_known, trees.leaves(tree)))


def has_proofs(tree: Tree) -> bool:
    """Tell whether a tree has a leaf that comes from a fit."""
    return any(isinstance(leaf, ProvedLeaf) for leaf in trees.leaves(tree))


def marked(tree: Tree, at_most_one: bool = False) -> Tree:
    """Record that a tree is nowhere negative, and perhaps `at_most_one`. Its mass is not known."""
    density = None if at_most_one else Density("", 0)
    return trees.map_leaves(tree, lambda leaf: ProvedLeaf(leaf.terms, density))


def is_density_of(tree: Tree, name: object) -> bool:
    """Tell whether a tree has a piece of a proved density of the variable called `name`."""
    densities = (getattr(leaf, "density", None) for leaf in trees.leaves(tree))
    return any(density and density.name == name for density in densities)


def cut_off(tree: Tree, variable: Variable, arc: Arc) -> Tree:
    """Restrict a tree to an arc. What was proved of its mass in that variable no longer holds."""
    tree = trees.restrict(tree, variable, arc)
    if not is_density_of(tree, variable.name):
        return tree
    return trees.map_leaves(
        tree, lambda leaf: marked(leaf) if isinstance(leaf, ProvedLeaf) else leaf
    )
