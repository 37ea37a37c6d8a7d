"""The parts of the checks on a conditional that sloped cuts need: its sign and its mass."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress

from flint import fmpq_mat

from _exact_core.errors import ModelError
from symmte.algebra import trees
from symmte.algebra.enclosures import halves
from symmte.algebra.leaves import Leaf
from symmte.algebra.positivity import UnprovedError, negative_place
from symmte.algebra.regions import Place, Plane, Region
from symmte.algebra.trees import Tree
from symmte.algebra.variables import Continuous, Form, Variable
from symmte.model.proved import is_proved_density
from symmte.numbers.constants import ONE, ZERO
from symmte.numbers.domains import EXACT
from symmte.numbers.signs import is_surely_zero, sign
from symmte.paper import operations

_MAX_PARTS, _MAX_FRAMES = 300, 12


def negative_place_in(leaf: Leaf, region: Region) -> Place | None:
    """Return a point of a region where a leaf is negative, or None if it is proved that none is.

    The region must give an interval to each variable of the leaf. If it has sloped sides, it is
    enclosed in boxes whose axes follow some of its sides, and is halved until one of those settles
    the question. Raises `UnprovedError` if none does.
    """
    if not region.is_sloped:
        return negative_place(leaf, region.box(leaf.names))
    pending = deque([(region, 0)])
    for _ in range(_MAX_PARTS):
        if not pending:
            return None
        half, depth = pending.popleft()
        if (part := half.simplified()) is None:
            continue
        centre = part.inner_point()
        if sign(leaf.evaluate(centre, EXACT)) < 0:
            return centre
        for axes in itertools.islice(_frames(part), _MAX_FRAMES):
            with suppress(UnprovedError):
                place = _negative_place_along(leaf, part, axes)
                if place is None or part.contains(centre | place):
                    break
        else:
            variables = [v for v in part.sides if v.name in leaf.names]
            variable = variables[depth % len(variables)]
            parts = halves(part.extent(variable))
            pending += [(part.with_arc(variable, span), depth + 1) for span in parts]
            continue
        if place is not None:
            return centre | place
    near = ", ".join(f"{name}={float(value):.3g}" for name, value in centre.items())
    raise UnprovedError(f"It is zero, or very close to zero, near {near}.")


def _frames(region: Region) -> Iterator[Sequence[Continuous]]:
    """Yield sets of the region's forms that may serve as axes, the most sloped first."""
    forms = sorted(region.sides, key=lambda form: not isinstance(form, Form))
    return itertools.combinations(forms, sum(not isinstance(form, Form) for form in forms))


def _negative_place_along(leaf: Leaf, region: Region, axes: Sequence[Continuous]) -> Place | None:
    """Search the least box around a region, in the coordinates that `axes` give."""
    variables = [v for v in region.sides if not isinstance(v, Form)]
    matrix = fmpq_mat([[axis.coefficients.get(v, 0) for v in variables] for axis in axes])
    if not matrix.det():
        raise UnprovedError("These forms are not independent.")
    names = [f"({axis.name})" for axis in axes]
    rows = {
        v.name: dict(zip(names, row, strict=True))
        for v, row in zip(variables, matrix.inv().tolist(), strict=True)
    }
    for name, slopes in rows.items():
        leaf = leaf.compose(name, slopes, ZERO)
    leaf = without_zeros(leaf)
    box = {name: region.extent(axis) for name, axis in zip(names, axes, strict=True)}
    if (place := negative_place(leaf, box)) is None:
        return None
    return {name: sum(c * place[z] for z, c in slopes.items()) for name, slopes in rows.items()}


def without_zeros(leaf: Leaf) -> Leaf:
    """Drop the terms whose coefficients are zero in disguise."""
    return Leaf({m: c for m, c in leaf.terms.items() if not is_surely_zero(c)})


def along(leaf: Leaf, form: Continuous, own: Continuous) -> Leaf:
    """Write a leaf with the value of `form`, under the form's name, in place of variable `own`."""
    slopes, _ = Plane(form, ZERO).solved(own)
    slopes[form.name] = ONE / form.coefficients[own]
    return leaf if form == own else without_zeros(leaf.compose(own.name, slopes, ZERO))


def masses(row: Tree, own: Sequence[Variable], region: Region) -> tuple[Tree, list[Leaf]]:
    """Return the mass of a row as a tree over its parents, and its leaves within `region`."""
    mass = operations.marginalize_out(row, own, EXACT)
    found = []
    for path, leaf in trees.branches(mass):
        if (inside := region.intersection(path)) is not None:
            found.append(without_zeros(inside.put_into(leaf)))
    return mass, found


def split_by_mass(row: Tree, child: Variable, region: Region) -> Tree:
    """Split a row on its parents, wherever the formula of its mass changes.

    That can happen only where a sloped cut of the child meets another cut.
    """
    if not trees.is_sloped(row) or is_proved_density(row, [child]):
        return row
    try:
        mass, (first, *others) = masses(row, [child], region)
    except ModelError:  # the mass is infinite, which the check of the row will say
        return row
    if all(trees.is_zero_everywhere(first + other * -1) for other in others):
        return row
    return trees.map_leaves(trees.restrict_to(mass, region), lambda leaf: row)
