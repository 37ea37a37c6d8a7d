"""Deterministic variables as sums of pieces, and what it means to observe one at a point.

An observation is an interval around the point that shrinks. Its ends are nudged rationals (see
`algebra.nudges`), and the functions here take the limit as the nudges go to zero.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from flint import fmpq

from symmte.algebra.intervals import AFTER, BEFORE, Cut, Span, cut
from symmte.algebra.leaves import ONE_LEAF, UNIT
from symmte.algebra.nudges import Nudged, leading, standard
from symmte.algebra.packed import Packed
from symmte.algebra.pieces import Piece, PieceSum, simplified_branches
from symmte.algebra.regions import Region
from symmte.algebra.trees import Tree
from symmte.algebra.variables import Continuous, Variable, linear_form
from symmte.numbers.constants import ONE, ZERO


class Observation(NamedTuple):
    """The interval from `value` − ε^`order` to `value` + ε^`order`, for an infinitesimal ε."""

    value: fmpq
    order: int


def equation(
    function: Tree, variables: Iterable[Variable], own: Continuous, at: Observation | None = None
) -> PieceSum:
    """Return δ(own − function) for a tree with linear leaves over `variables`.

    These include `own`, unless it is observed `at` a point. The density of an observation is the
    mean of those at the two ends of its interval. Whatever has a probability between them gets a
    spike.
    """
    by_name = {v.name: v for v in variables if isinstance(v, Continuous)}
    names, pieces = tuple(sorted(by_name)), []
    one = Packed.of(ONE_LEAF, names)
    ends = [ZERO] if at is None else [Nudged.of(at.value, at.order, side) for side in (-1, 1)]
    share = ONE if at is None else ONE / max(1, sum(map(own.span.holds, ends)))
    for region, leaf in simplified_branches(function, with_zeros=True):
        slopes = {by_name[m.factors[0][0]]: c for m, c in leaf.terms.items() if m.factors}
        form, scale = linear_form(slopes if at else slopes | {own: -ONE})
        offset, spike = leaf.terms.get(UNIT, ZERO), Piece(region, one, spikes=(own.name,))
        if form is None:
            pieces += [spike] * (ends[0] < offset < ends[1])
            continue
        levels = sorted((end - offset) / scale for end in ends)
        on_plane = Piece(region, one.scaled(share / abs(scale)), frozenset([form]))
        parts = [(Span.closed(level, level), on_plane) for level in levels]
        if at:
            parts.append((Span(cut(levels[0], AFTER), cut(levels[1], BEFORE)), spike))
        within_range = region.with_arc(form, region.span(form))
        for span, piece in parts:
            if inside := within_range.intersection(Region({form: span})):
                pieces.append(piece._replace(region=inside))
    return PieceSum(names, pieces)


def blunted(total: PieceSum) -> PieceSum:
    """Move each side by ε, outwards if it is closed and inwards if it is open.

    A region then holds a point with a smaller nudge just if it held the point without one.
    """

    def move(piece: Piece, form: Continuous, end: Cut, closing: int) -> Cut:
        return end._replace(value=Nudged.of(end.value, 1, end.side or -1))

    return _moved(total, move, lambda piece: True)


def shortened(total: PieceSum) -> PieceSum:
    """Keep only the largest nudge of each side, which alone decides about other nudged points.

    Fewer distinct nudges keep the work on a chain polynomial.
    """

    def move(piece: Piece, form: Continuous, end: Cut, closing: int) -> Cut:
        return end._replace(value=leading(end.value))

    return _moved(total, move, lambda piece: not piece.deltas)


def settled_along(total: PieceSum, variable: Variable) -> PieceSum:
    """Take the nudges off the sides of a variable, wherever it is integrated against a density.

    That changes the integral only infinitesimally, and so does opening or closing a side.
    """

    def move(piece: Piece, form: Continuous, end: Cut, closing: int) -> Cut:
        return Cut(end.rank, standard(end.value), BEFORE) if form.involves(variable) else end

    return _moved(total, move, lambda piece: _is_nudged(piece) and not piece.pivots(variable))


def settled(total: PieceSum) -> PieceSum:
    """Take off every nudge. A region keeps its rational points, or is closed if it has a delta."""

    def move(piece: Piece, form: Continuous, end: Cut, closing: int) -> Cut:
        value = standard(end.value)
        side = end.side if end.value == value else AFTER if end.value > value else BEFORE
        return Cut(end.rank, value, closing if piece.deltas else side)

    return _moved(total, move, _is_nudged)


def _is_nudged(piece: Piece) -> bool:
    return any(type(end.value) is Nudged for span in piece.region.sides.values() for end in span)


def _moved(
    total: PieceSum,
    move: Callable[[Piece, Continuous, Cut, int], Cut],
    is_chosen: Callable[[Piece], bool],
) -> PieceSum:
    """Move the finite ends of the chosen pieces. `move` also gets the side that closes an end."""

    def move_ends(piece: Piece, form: Continuous, span: Span) -> Span:
        ends = zip(span, (BEFORE, AFTER), strict=True)
        return Span(*[move(piece, form, end, side) if end.is_finite else end for end, side in ends])

    pairs = [
        (piece.region.moved(partial(move_ends, piece)) if is_chosen(piece) else piece.region, piece)
        for piece in total.pieces
    ]
    if all(region is piece.region for region, piece in pairs):
        return total
    return PieceSum(total.names, [Piece(r, *piece[1:]) for r, piece in pairs if r is not None])
