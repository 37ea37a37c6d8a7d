"""Finding where a density, a probability or a likelihood is negative, or proving it never is."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress

from flint import fmpq_mat

from _exact_core.errors import ModelError
from _exact_core.rationals import rounded_decimal
from symmte.algebra import trees
from symmte.algebra.enclosures import halves
from symmte.algebra.intervals import spans
from symmte.algebra.leaves import ZERO_LEAF, Leaf
from symmte.algebra.positivity import (
    UnprovedError,
    is_plainly_positive,
    negative_place,
    negative_spans,
)
from symmte.algebra.potentials import SYMBOLIC, tree_complexity
from symmte.algebra.regions import Place, Plane, Region
from symmte.algebra.trees import Tree
from symmte.algebra.variables import Continuous, Form, Variable
from symmte.model.proved import ProvedLeaf
from symmte.numbers.constants import ONE, ZERO
from symmte.numbers.domains import EXACT
from symmte.numbers.signs import sign, to_float

_MAX_PARTS, _MAX_FRAMES = 300, 12
FLOAT_HINT = " (arithmetic on floats rounds, so use sympy's Rational('0.1'), exp and sqrt)"


class NegativeError(ModelError):
    """A density, a probability or a likelihood is negative, or cannot be proved not to be."""


def refuse_negative(tree: Tree, variables: Sequence[Variable], region: Region, name: str) -> None:
    """Raise NegativeError, with a point, if a tree is negative anywhere in `region`."""
    if description := find_negative(tree, variables, region, name):
        raise NegativeError(f"{description}. It cannot be negative.")


def find_negative(
    tree: Tree, variables: Sequence[Variable], region: Region, name: str
) -> str | None:
    """Describe a point of `region` where a tree is negative, or prove that there is none.

    Leaves with parameters are passed over. They are checked when the parameters get values.
    """
    for where, leaf in trees.branches(tree, Region(Region.of(variables) | region)):
        if isinstance(leaf, ProvedLeaf):
            continue
        box = where.box(leaf.names)
        if is_plainly_positive(leaf, box) or tree_complexity(leaf) == SYMBOLIC:
            continue
        try:
            place = negative_place_in(leaf, where)
        except UnprovedError as error:
            raise NegativeError(
                f"{name} cannot be proved to be nowhere negative. {error} "
                "If it only touches zero there, add a small positive constant."
            ) from None
        if place is not None:
            at = describe_place(
                Region({v: arc for v, arc in where.items() if v not in region}), place
            )
            value = to_float(leaf.evaluate(place, EXACT))
            hint = FLOAT_HINT if abs(value) < 1e-14 else ""
            return f"{name} is {value:.6g}{at and ' at '}{at}{hint}"
    return None


def clipped_leaf(own: Sequence[Variable], region: Region, leaf: Leaf) -> Tree:
    """Set a leaf in one variable or form to 0, on rational pieces around its negative parts."""
    for variable, (form, span) in itertools.product(own, region.sides.items()):
        if not (isinstance(variable, Continuous) and form.involves(variable)):
            continue
        if (curve := _along(leaf, form, variable)).names <= {form.name}:
            negative = negative_spans(curve, form.name, span)
            cuts = sorted({*span, *(end for part in negative for end in part)})
            is_kept = [all(s.intersect(part).is_empty for part in negative) for s in spans(cuts)]
            return trees.split(form, [leaf if kept else ZERO_LEAF for kept in is_kept], cuts)
    return leaf


def describe_place(region: Region, place: Place) -> str:
    """Describe a point of `region` that has the coordinates in `place`, for a message."""
    inner = {v.name: s.inner_point() for v, s in region.sides.items() if not isinstance(v, Form)}
    values = [f"{name}={rounded_decimal(value, 8)}" for name, value in (inner | place).items()]
    return ", ".join([*values, str(region.states)] if region.states else values)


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
    matrix = fmpq_mat([[axis.coefficient(v) for v in variables] for axis in axes])
    if not matrix.det():
        raise UnprovedError("These forms are not independent.")
    names = [f"({axis.name})" for axis in axes]
    rows = {
        v.name: dict(zip(names, row, strict=True))
        for v, row in zip(variables, matrix.inv().tolist(), strict=True)
    }
    for name, slopes in rows.items():
        leaf = leaf.compose(name, slopes, ZERO)
    leaf = leaf.without_zeros()
    box = {name: region.extent(axis) for name, axis in zip(names, axes, strict=True)}
    if (place := negative_place(leaf, box)) is None:
        return None
    return {name: sum(c * place[z] for z, c in slopes.items()) for name, slopes in rows.items()}


def _along(leaf: Leaf, form: Continuous, own: Continuous) -> Leaf:
    """Write a leaf with the value of `form`, under the form's name, in place of variable `own`."""
    slopes, _ = Plane(form, ZERO).solved(own)
    slopes[form.name] = ONE / form.coefficient(own)
    return leaf if form == own else leaf.compose(own.name, slopes, ZERO).without_zeros()
