"""The checks that make a tree a conditional density: its mass is 1, and it is not negative."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from flint import arb, fmpq

from _exact_core.errors import ModelError
from _exact_core.rationals import rounded_decimal
from _exact_core.rows import TOLERANCE, wrong_mass
from symmte.algebra import trees
from symmte.algebra.enclosures import Bounds, Box, landmarks, lowest_below_zero
from symmte.algebra.intervals import BEFORE, Span, cut, piece_of
from symmte.algebra.leaves import UNIT, Leaf
from symmte.algebra.potentials import SYMBOLIC, tree_complexity
from symmte.algebra.trees import Region, Split, Tree
from symmte.algebra.variables import Continuous, Discrete, Variable
from symmte.numbers.constants import ONE, ZERO, Deferred, Exact, Value, is_symbolic
from symmte.numbers.domains import BALLS, EXACT, Balls, Domain, ball, balls
from symmte.numbers.signs import decimal, is_surely_zero, sign
from symmte.paper import operations

_MAX_PRECISION = 2**15
_ORIGIN = cut(ZERO, BEFORE)


class Dip(NamedTuple):
    """A shallow negative part of a density: its depth as a share of the peak, and where it is."""

    depth: float
    description: str

    def __str__(self) -> str:
        return f"{self.description}, {self.depth:.2g} of its peak, and was kept as written"


def map_rows(
    tree: Tree, child: Variable, region: Region, function: Callable[[Tree, Region], Tree]
) -> Tree:
    """Apply `function` to each row: the tree over `child` alone for one region of the parents."""
    if isinstance(tree, Leaf) or tree.split_names == {child.name}:
        return function(tree, region)
    top = next(n for n in trees.nodes(tree) if isinstance(n, Split) and n.variable != child)
    parent = top.variable
    return top.with_children(
        map_rows(trees.restrict(tree, parent, arc), child, {**region, parent: arc}, function)
        for arc, _ in top.arcs()
    )


def _total(row: Tree, variables: Sequence[Variable], domain: Domain) -> Value:
    return operations.total(trees.convert(row, domain), variables, domain)


def mass_of(row: Tree, variables: Sequence[Variable]) -> Exact | None:
    """Return the mass of a row over `variables`, or None if it varies with another variable."""
    own = {variable.name for variable in variables}
    complexity = tree_complexity(row)
    if 0 < complexity < SYMBOLIC and all(leaf.names <= own for leaf in trees.leaves(row)):
        mass = Deferred(partial(_total, row, variables), int(complexity) // trees.size(row))
        ball(mass)  # a divergent integral is found now
        return mass
    remainder = operations.marginalize_out(row, variables, EXACT)
    assert isinstance(remainder, Leaf)
    if all(monomial == UNIT or is_surely_zero(c) for monomial, c in remainder.terms.items()):
        return remainder.terms.get(UNIT, ZERO)
    return None


def checked_mass(
    mass: Exact, row: str, verb: str, normalize: bool, slack: Callable[[], fmpq] | None = None
) -> Exact:
    """Return `mass` if a row may be divided by it, which is `ONE` if there is no need.

    `slack` gives the gap that the rounding in a file explains, which may be above the usual 2%.
    """
    if is_surely_zero(mass - 1):
        return ONE
    if is_symbolic(mass):
        from symmte.symbolic.numbers import constant_value, to_sympy

        if (value := constant_value(mass)) is None:
            if normalize:
                return mass
            raise wrong_mass(row, str(to_sympy(mass)), verb)
        mass = value
    if sign(mass) > 0 and (
        normalize or is_near_one(mass, TOLERANCE) or (slack and is_near_one(mass, slack()))
    ):
        return mass
    raise wrong_mass(row, decimal(mass, 6), verb)


def is_near_one(mass: Exact, gap: fmpq) -> bool:
    """Tell whether `mass` is within `gap` of 1."""
    return sign(mass - 1 - gap) <= 0 <= sign(mass - 1 + gap)


def find_dip(tree: Tree, variables: Sequence[Variable], region: Region, name: str) -> Dip | None:
    """Return the deepest negative part of a tree, and refuse one past 2% of its peak.

    Leaves with symbols are not checked, and a negative entry of a table is always refused.
    """
    ranges: Region = {v: v.span for v in variables if isinstance(v, Continuous)}
    pieces = [
        (where, leaf, _box(where, leaf))
        for where, leaf in trees.branches(tree, {**ranges, **region})
        if leaf.terms
    ]
    doubtful = [piece for piece in pieces if not _plainly_positive(*piece[1:])]
    if not (doubtful := [piece for piece in doubtful if tree_complexity(piece[1]) < SYMBOLIC]):
        return None
    pieces = [piece for piece in pieces if tree_complexity(piece[1]) < SYMBOLIC]
    domain, scale = _working_precision([piece[1:] for piece in pieces])
    with domain:
        tolerance = scale / 10**5
        lows = [
            (*found, where, leaf)
            for where, leaf, box in doubtful
            if (found := lowest_below_zero(leaf.map(domain.convert), box, tolerance, domain))
        ]
        if not lows:
            return None
        value, point, where, leaf = min(lows, key=lambda low: low[0].mid())
        peak = arb(0)
        for _, other, box in pieces:
            if found := lowest_below_zero(other.map(domain.convert) * -1, box, tolerance, domain):
                peak = peak.max(-found[0])
        is_entry = not leaf.names and isinstance(variables[-1], Discrete)
        place = _describe_point(where, point, region)
        description = f"{name} is {float(value):.6g}{place and ' at '}{place}"
        if is_entry or not -value < peak * TOLERANCE:
            raise ModelError(f"{description}. It cannot be negative.")
        return Dip(float(-value / peak), description)


def _box(region: Region, leaf: Leaf) -> Box:
    names = leaf.names
    return {v.name: arc for v, arc in region.items() if v.name in names and isinstance(arc, Span)}


def _plainly_positive(leaf: Leaf, box: Box) -> bool:
    for monomial, coefficient in leaf.terms.items():
        if is_symbolic(coefficient) or sign(coefficient) < 0:
            return False
        if any(power % 2 and box[name].low < _ORIGIN for name, power, _ in monomial.factors):
            return False
    return True


def _working_precision(pieces: Sequence[tuple[Leaf, Box]]) -> tuple[Balls, arb]:
    """Find a precision that outlasts the cancellation in some leaves, and their typical size."""
    domain = BALLS
    while True:
        with domain:
            scale = arb(0)
            for leaf, box in pieces:
                bounds = Bounds(leaf.map(domain.convert), domain)
                for point in (*landmarks(box), *_just_inside(leaf, box)):
                    scale = scale.max(abs(bounds.at(point)))
        if scale.rel_accuracy_bits() > 60 or domain.precision >= _MAX_PRECISION:
            return domain, scale
        domain = balls(4 * domain.precision)


def _just_inside(leaf: Leaf, box: Box) -> Iterator[dict[str, fmpq]]:
    """Yield points a step from the ends. A steep leaf that starts at 0 has all its mass there."""
    steps = dict.fromkeys(box, ONE)
    for monomial in leaf.terms:
        for name, _, rate in monomial.factors:
            if isinstance(rate, fmpq) and abs(rate) * steps[name] > 1:
                steps[name] = 1 / abs(rate)
    for side, inwards in enumerate((1, -1)):
        point = {name: span[side].value + inwards * steps[name] for name, span in box.items()}
        if all(piece_of(box[name], at) is not None for name, at in point.items()):
            yield point


def _describe_point(where: Region, point: dict[str, fmpq], known: Region) -> str:
    parts = []
    for variable, arc in where.items():
        if variable.name in point:
            parts.append(f"{variable.name}={rounded_decimal(point[variable.name], 8)}")
        elif variable not in known and isinstance(arc, Span):
            parts.append(f"{variable.name}={rounded_decimal(arc.inner_point(), 8)}")
        elif variable not in known:
            parts.append(trees.describe_arc(variable, arc))
    return ", ".join(parts)
