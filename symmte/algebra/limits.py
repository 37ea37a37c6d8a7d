"""Regions whose sides are nudged by observations, and their limits as the nudges shrink."""

from __future__ import annotations

from collections.abc import Callable

from symmte.algebra.intervals import AFTER, BEFORE, Cut, Span
from symmte.algebra.nudges import Nudged, leading, standard
from symmte.algebra.regions import Region, involves, simplified
from symmte.algebra.variables import Continuous


def _moved(region: Region, move: Callable[[Continuous, Cut, int], Cut]) -> Region | None:
    """Move each finite end. `move` also gets its form, and the side that would make it closed."""
    result = dict(region)
    for form, arc in region.items():
        if isinstance(form, Continuous) and isinstance(arc, Span):
            ends = zip(arc, (BEFORE, AFTER), strict=True)
            span = Span(*[move(form, end, side) if end.is_finite else end for end, side in ends])
            span = result[form] = form.span.intersect(span)
            if span.is_empty:
                return None
    return region if result == region else simplified(result)


def blunted(region: Region) -> Region | None:
    """Move each side by ε, outwards if it is closed and inwards if it is open.

    The region then holds a point with a smaller nudge just if it held the point without one.
    """
    return _moved(
        region, lambda _, end, __: end._replace(value=Nudged.of(end.value, 1, end.side or -1))
    )


def shortened(region: Region) -> Region | None:
    """Keep the largest nudge of each side. It alone decides about points with other nudges."""
    return _moved(region, lambda _, end, __: end._replace(value=leading(end.value)))


def settled_along(region: Region, variable: Continuous) -> Region | None:
    """Take the nudges off the sides of a variable that is to be integrated against a density.

    That changes the integral only infinitesimally, and so does opening or closing a side.
    """

    def move(form: Continuous, end: Cut, _: int) -> Cut:
        return Cut(end.rank, standard(end.value), BEFORE) if involves(form, variable) else end

    return _moved(region, move) if _has_nudges(region) else region


def settled(region: Region, closed: bool) -> Region | None:
    """Take every nudge off a region. Keep the rational points that it had, or make it `closed`."""

    def move(_: Continuous, end: Cut, closing: int) -> Cut:
        value = standard(end.value)
        side = end.side if end.value == value else AFTER if end.value > value else BEFORE
        return Cut(end.rank, value, closing if closed else side)

    return _moved(region, move) if _has_nudges(region) else region


def _has_nudges(region: Region) -> bool:
    spans = [arc for arc in region.values() if isinstance(arc, Span)]
    return any(isinstance(end.value, Nudged) for span in spans for end in span)
