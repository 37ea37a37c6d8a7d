"""Repairs of a row whose mass m(u) varies with its continuous parents u."""

from __future__ import annotations

import itertools
from contextlib import suppress

from flint import fmpq

from symmte.algebra import trees
from symmte.algebra.enclosures import halves, landmarks
from symmte.algebra.intervals import AFTER, Span, cut
from symmte.algebra.leaves import ONE_LEAF, ZERO_LEAF, Leaf, Monomial
from symmte.algebra.positivity import UnprovedError, negative_place
from symmte.algebra.regions import Box, Place, Region
from symmte.algebra.trees import Split, Tree
from symmte.algebra.variables import Discrete, Variable
from symmte.model.negativity import negative_place_in
from symmte.numbers.constants import is_symbolic
from symmte.numbers.domains import EXACT
from symmte.numbers.signs import possibly_largest, to_float

_MAX_QUOTIENT_TERMS = 200
_MAX_DEPTH = 40
_FLOAT_NOISE = fmpq(1, 10**12)


def place_off_one(mass: Leaf, region: Region, gap: fmpq) -> Place | None:
    """Return a point where `mass` is further than `gap` from 1, or None if there is none."""
    above = negative_place_in(mass * -1 + (1 + gap), region)
    return negative_place_in(mass + (gap - 1), region) if above is None else above


def widest_gap(mass: Leaf, region: Region) -> tuple[float, Place]:
    """Return about the furthest that `mass` is from 1, and where. This is only for messages."""
    boxes = [region.box(mass.names)]
    for name in itertools.islice(itertools.cycle(boxes[0]), 5):
        boxes = [{**box, name: half} for box in boxes for half in halves(box[name])]
    places = {tuple(place.items()): place for box in boxes for place in landmarks(box)}
    if region.is_sloped:
        centre = region.inner_point()
        places = {k: p for k, p in places.items() if region.contains(centre | p)}
        places[()] = centre
    gaps = [(abs(to_float(mass.evaluate(place, EXACT) - 1)), place) for place in places.values()]
    return max(gaps, key=lambda gap: gap[0])


def quotient(row: Tree, mass: Leaf) -> Tree | None:
    """Divide a row by its mass, or return None if the result would be no sum of terms."""
    with suppress(_NotDivisibleError):
        return trees.map_leaves(row, lambda leaf: _divided(leaf, mass))
    return None


class _NotDivisibleError(Exception):
    pass


def _divided(leaf: Leaf, divisor: Leaf) -> Leaf:
    """Long division, with terms ordered by their rates and then by their powers."""
    names = sorted(leaf.names | divisor.names)

    def rank(monomial: Monomial) -> list[tuple[float, int]]:
        shapes = (monomial.separate(name) for name in names)
        return [(0 if is_symbolic(rate) else to_float(rate), power) for power, rate, _ in shapes]

    lead, result = max(divisor.terms, key=rank), ZERO_LEAF
    for _ in range(_MAX_QUOTIENT_TERMS):
        if not (leaf := leaf.without_zeros()).terms:
            return result
        top = max(leaf.terms, key=rank)
        step = top * lead.reciprocal()
        # The last term of a true quotient takes the divisor's last term to that of the rest.
        too_low = rank(step * min(divisor.terms, key=rank)) < min(map(rank, leaf.terms))
        if too_low or any(power < 0 for _, power, _ in step.factors):
            break
        term = Leaf({step: leaf.terms[top] / divisor.terms[lead]})
        rest = leaf + divisor * term * -1
        result, leaf = result + term, Leaf({m: c for m, c in rest.terms.items() if m != top})
    raise _NotDivisibleError


def topped_up(row: Tree, child: Variable, mass: Leaf, parents: Region) -> Tree:
    """Give 1 − m(u) to the entry of a row of probabilities that is largest at u.

    Small entries, and so zeros and tails, stay as they are. Two entries rarely cross at a rational
    point, so near a crossing the chosen one may be a little smaller than the other.
    """
    assert isinstance(child, Discrete)
    entries = trees.leaves(row) if isinstance(row, Split) else [row] * len(child.states)
    missing = ONE_LEAF + mass * -1
    names = set().union(*(entry.names for entry in entries))
    variables = [variable for variable in parents.sides if variable.name in names]
    # In several variables the entries cross along a surface, which boxes can follow only roughly.
    least_share = fmpq(99, 100) if len(variables) == 1 else fmpq(1, 2)
    rows = [
        trees.split(
            child, [entry + missing if i == j else entry for j, entry in enumerate(entries)]
        )
        for i in range(len(entries))
    ]

    def over(box: Box, depth: int) -> Tree:
        centre = {name: span.inner_point() for name, span in box.items()}
        best = possibly_largest([entry.evaluate(centre, EXACT) for entry in entries])[0]
        others = [entry * least_share for entry in entries]
        noise = [missing * (sign / _FLOAT_NOISE) for sign in (1, -1)]
        if depth == _MAX_DEPTH or any(_exceeds(entries[best], r, box) for r in (noise, others)):
            return rows[best]
        variable = variables[depth % len(variables)]
        span = box[variable.name]
        if span.is_point:
            return over(box, depth + 1)
        middle = cut(span.inner_point(), AFTER)
        pieces = []
        for part in (Span(span.low, middle), Span(middle, span.high)):
            pieces += trees.pieces(over({**box, variable.name: part}, depth + 1), variable, part)
        return trees.joined(variable, pieces, span)

    return over(parents.box(names), 0)


def _exceeds(entry: Leaf, rivals: list[Leaf], box: Box) -> bool:
    with suppress(UnprovedError):
        return all(negative_place(entry + rival * -1, box) is None for rival in rivals)
    return False
