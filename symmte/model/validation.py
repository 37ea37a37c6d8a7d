"""The checks that make a tree a probability distribution: it has mass 1, and is not negative.

Real models are rounded, so a small defect is repaired exactly and recorded, and a larger one is an
error. "Checks" in docs/symmte.md lists the rules.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

from flint import fmpq

from _exact_core.errors import ModelError, QueryError
from _exact_core.rows import TOLERANCE, Adjustment, wrong_mass
from symmte.algebra import trees
from symmte.algebra.leaves import ZERO_LEAF, Leaf
from symmte.algebra.potentials import SYMBOLIC, tree_complexity
from symmte.algebra.regions import EVERYWHERE, Place, Region
from symmte.algebra.trees import Split, Tree
from symmte.algebra.variables import Continuous, Variable
from symmte.model import varying_mass
from symmte.model.masses import mass_of
from symmte.model.negativity import (
    FLOAT_HINT,
    NegativeError,
    clipped_leaf,
    describe_place,
    find_negative,
    refuse_negative,
)
from symmte.numbers.constants import ONE, Exact, is_symbolic
from symmte.numbers.domains import EXACT, ball
from symmte.numbers.signs import decimal, is_surely_zero, sign, to_float

Slack: TypeAlias = Callable[[Tree], fmpq]  # how far a file's rounding can have moved a row's mass


class Dip(NamedTuple):
    """A small negative part of a density, which was set to 0: its share of the mass, and where."""

    mass: float
    description: str

    def __str__(self) -> str:
        return f"{self.description}. Its negative part, {self.mass:.2g} of its mass, was set to 0"


class Row:
    """A tree that should be a distribution of the `own` variables, on a `region` of the parents.

    `variables` are the parents and the own variables together. `name` names the row in messages.
    The methods repair `tree` in place, and record what they did in `dip` and `adjustment`.
    """

    dip: Dip | None = None
    adjustment: Adjustment | None = None

    def __init__(
        self,
        tree: Tree,
        own: Sequence[Variable],
        variables: Sequence[Variable],
        region: Region,
        name: str,
        slack: Slack | None = None,
    ) -> None:
        self.tree, self.own, self.variables = tree, own, variables
        self.region, self.name, self._slack = region, name, slack
        self._whole = Region(Region.of(variables) | region)
        self._is_density = any(isinstance(variable, Continuous) for variable in own)
        self._verb = "integrates" if self._is_density else "sums"
        try:
            self._written, self.mass = tree, mass_of(tree, own, region)
        except (ModelError, QueryError) as error:  # the sign of a symbolic rate may be unknown
            raise ModelError(f"{name} has no finite mass. {error}") from None
        # How far the mass is from 1, now and as written, unless it varies.
        self._gap = self._written_gap = None if isinstance(self.mass, Leaf) else self.mass - 1

    def _is_small(self, defect: Exact) -> bool:
        """Tell whether rounding explains a defect, which is a share of the mass."""
        if is_within(defect, TOLERANCE):
            return True
        return self._slack is not None and is_within(defect, self._slack(self._written))

    @property
    def is_rounded(self) -> bool:
        """Whether the mass, as written, is a number that only rounding keeps from being 1."""
        gap = self._written_gap
        return gap is not None and not is_symbolic(gap) and self._is_small(gap)

    @property
    def has_mass_one(self) -> bool:
        """Whether the mass is exactly 1. Ask this only after `clip`."""
        return self._gap is not None and is_surely_zero(self._gap)

    def clip(self) -> None:
        """Set the negative parts of a density to 0, or refuse them if their mass is not small."""
        description = find_negative(self.tree, self.variables, self.region, self.name)
        if description is None:
            return
        mass = self.mass
        refusal = NegativeError(f"{description}. It cannot be negative.")
        if not self._is_density or isinstance(mass, Leaf) or is_symbolic(mass) or sign(mass) <= 0:
            raise refusal
        clipped = trees.map_branches(self.tree, partial(clipped_leaf, self.own), self._whole)
        whole = mass_of(clipped, self.own, self.region)
        still_negative = find_negative(clipped, self.variables, self.region, self.name)
        if isinstance(whole, Leaf) or still_negative:
            raise refusal
        share = whole / mass - 1
        if not self._is_small(share):
            raise NegativeError(
                f"{description}. It cannot be negative, and its negative part, "
                f"{decimal(share, 3)} times its mass, is too large to be rounding."
            )
        self.tree, self.mass, self._gap = clipped, whole, whole - 1
        self.dip = Dip(to_float(share), description)

    def rescale(self, normalize: bool) -> None:
        """Give the row mass exactly 1. Unless `normalize` is true, it must be near 1 already."""
        mass = self.mass
        if isinstance(mass, Leaf):
            return self._even_out(mass, normalize)
        if self._gap is None or self.has_mass_one:
            return None
        if is_symbolic(mass):
            if not normalize:
                raise wrong_mass(self.name, str(Leaf.constant(mass).expr), self._verb)
        elif sign(mass) > 0 and (normalize or self.is_rounded):
            self.adjustment = Adjustment(abs(to_float(self._gap)), self.name)
        else:
            raise wrong_mass(self.name, decimal(mass, 6), self._verb)
        self.tree = trees.scale(self.tree, ONE / mass)
        return None

    def _even_out(self, mass: Leaf, normalize: bool) -> None:
        """Repair a mass that varies with continuous parents, or say why it cannot be done."""
        parents = Region({v: arc for v, arc in self._whole.items() if not v.involves(self.own[0])})
        is_numeric = tree_complexity(self.tree) < SYMBOLIC
        far = varying_mass.place_off_one(mass, parents, TOLERANCE) if is_numeric else {}
        quotient = varying_mass.quotient(self.tree, mass)
        if quotient is not None and (normalize or (far is None and self._is_density)):
            self.tree = quotient
        elif far is None and not self._is_density:
            self.tree = varying_mass.topped_up(self.tree, self.own[0], mass, parents)
            refuse_negative(self.tree, self.variables, self.region, self.name)
        else:
            remedy = (
                "Fix the row, or pass normalize=True to divide by its mass"
                if quotient is not None
                else "Its mass varies, and dividing by it would not give an MTE. Fix the row"
            )
            amount = _mass_at(mass, parents, far) if is_numeric else mass.expr
            raise ModelError(
                f"{self.name} {self._verb} to {amount}. {remedy}. For a product of potentials, "
                "pass weights=True."
            )
        if is_numeric:
            self.adjustment = Adjustment(varying_mass.widest_gap(mass, parents)[0], self.name)


def _mass_at(mass: Leaf, parents: Region, place: Place | None) -> str:
    """Describe the mass at a place, or else where it is furthest from 1, for a message."""
    place = varying_mass.widest_gap(mass, parents)[1] if place is None else place
    value = mass.evaluate(place, EXACT)
    digits, hint = (20, FLOAT_HINT) if abs(to_float(value - 1)) < 1e-6 else (6, "")
    return f"{decimal(value, digits)} at {describe_place(EVERYWHERE, place)}{hint}"


def map_rows(
    tree: Tree,
    child: Variable,
    function: Callable[[Tree, Region], Tree],
    region: Region = EVERYWHERE,
) -> Tree:
    """Apply `function` to each row: the tree over `child` alone for one region of the parents."""
    if region.is_empty:
        return ZERO_LEAF
    splits = (node for node in trees.nodes(tree) if isinstance(node, Split))
    top = next((node for node in splits if not node.variable.involves(child)), None)
    if top is None:
        return function(tree, region)
    parent = top.variable
    return top.with_children(
        map_rows(trees.restrict(tree, parent, arc), child, function, region.with_arc(parent, arc))
        for arc, _ in top.arcs()
    )


def is_within(number: Exact, gap: fmpq) -> bool:
    """Tell whether `number` is at most `gap` away from 0."""
    return abs(ball(number)) < gap or sign(number - gap) <= 0 <= sign(number + gap)
