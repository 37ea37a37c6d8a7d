"""Regions: the sets of points that paths through mixed trees describe.

A region gives a state to some discrete variables, and an interval to some continuous variables and
linear forms. It is thus a convex polyhedron, of which each side is open or closed. A continuous
variable that it does not mention has its whole range. Only this module knows that shape.
"""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias, cast

from flint import fmpq

from _exact_core.budget import check_size, check_time
from symmte.algebra.intervals import (
    BEFORE,
    HIGHEST,
    LOWEST,
    WHOLE_LINE,
    Cut,
    Span,
    span_of_sum,
)
from symmte.algebra.leaves import Leaf
from symmte.algebra.nudges import standard
from symmte.algebra.variables import Continuous, Form, Variable, linear_form
from symmte.numbers.constants import ONE, ZERO

Arc: TypeAlias = int | Span  # the position of a state, or an interval
Region: TypeAlias = dict[Variable, Arc]
Sides: TypeAlias = dict[Continuous, Span]

MAX_SIDES = 3000


class Plane(NamedTuple):
    """The points where `form`, which may be a single variable, equals `value`."""

    form: Continuous
    value: fmpq

    def solved(self, variable: Continuous) -> tuple[dict[str, fmpq], fmpq]:
        """Return the slopes and the offset of `variable` as a function of the others."""
        slopes = {each.name: coefficient for each, coefficient in self.form.terms}
        own = slopes.pop(variable.name)
        return {name: fmpq(-c, own) for name, c in slopes.items()}, standard(self.value) / own


def span_of(region: Region, form: Continuous) -> Span:
    """Return the interval that a region gives to a variable or a form."""
    return cast(Span, region.get(form, form.span))


def involves(form: Variable, variable: Variable) -> bool:
    """Tell whether `form` is `variable`, or a linear form that has it."""
    return variable.name in form.names if type(form) is Form else form.name == variable.name


def intersection(first: Region, second: Region) -> Region | None:
    """Intersect two regions, or return None if they leave some variable or form no value."""
    result = dict(first)
    for key, arc in second.items():
        known = result.setdefault(key, arc)
        if known is arc:
            continue
        if type(arc) is int:
            if known != arc:
                return None
        elif not _narrow(result, cast(Continuous, key), cast(Span, arc)):
            return None
    return result


def _narrow(region: Region, form: Continuous, span: Span) -> bool:
    """Confine a form to `span`, in place. Return False if that leaves it no value."""
    known = span_of(region, form)
    low, high = max(known.low, span.low), min(known.high, span.high)
    if low >= high:
        return False
    if low is not known.low or high is not known.high:
        region[form] = Span(low, high)
    return True


def simplified(region: Region) -> Region | None:
    """Drop the sloped sides that the intervals of the variables imply. Return None if it is empty.

    Two regions that are then equal as dicts are equal as sets, which lets their terms be merged.
    """
    forms = [form for form in region if type(form) is Form]
    if not forms:
        return region
    region, left = dict(region), 0
    for form in forms:
        span = span_of(region, form)
        reach = span_of_sum([(span_of(region, variable), c) for variable, c in form.terms])
        if span.low >= reach.high or span.high <= reach.low:
            return None
        if not span.is_point:
            low = span.low if span.low > reach.low else LOWEST
            span = region[form] = Span(low, span.high if span.high < reach.high else HIGHEST)
        if span == WHOLE_LINE:
            del region[form]
        else:
            left += 1
    return None if left > 1 and is_empty(region) else region


def is_empty(region: Region) -> bool:
    """Decide exactly whether a region has no point."""
    return _shadows(region) is None


def is_sloped(region: Region) -> bool:
    """Tell whether a region has a sloped side."""
    return any(type(key) is Form for key in region)


def extent(region: Region, form: Continuous) -> Span:
    """Return the values that a variable or a form takes on a region that is not empty."""
    value = Continuous("(value)", None, None)
    equation, _ = linear_form({value: -ONE} | {each: fmpq(c) for each, c in form.terms})
    assert equation is not None
    shadows = _shadows({**region, equation: Span.closed(ZERO, ZERO)}, keep=value)
    assert shadows is not None
    return span_of(shadows[-1][1], value)


def inner_point(region: Region) -> dict[str, fmpq]:
    """Return a rational point of a region that is not empty, well inside it if it has an inside."""
    shadows = _shadows(region)
    assert shadows is not None
    variables = [variable for form in _sides(region) for variable, _ in form.terms]
    last = shadows[-1][1]
    done = {variable for variable, _ in shadows}
    point = {v.name: span_of(last, v).inner_point() for v in variables if v not in done}
    for variable, shadow in shadows[-2::-1]:
        assert variable is not None
        span = variable.span
        for form, side in _parted(shadow, variable)[0].items():
            slopes, _ = Plane(form, ZERO).solved(variable)
            offset = sum((slope * point[name] for name, slope in slopes.items()), ZERO)
            span = span.intersect(side.mapped(ONE / form.coefficients[variable], offset))
        point[variable.name] = span.inner_point()
    return point


def contains(region: Region, point: dict[str, fmpq]) -> bool:
    """Tell whether a point, which has every variable of the region's intervals, lies in them."""
    values = (
        (sum((c * point[variable.name] for variable, c in form.terms), ZERO), span)
        for form, span in _sides(region).items()
    )
    return all(span.holds(x) for x, span in values)


def _sides(region: Region) -> Sides:
    return {cast(Continuous, key): arc for key, arc in region.items() if isinstance(arc, Span)}


def _shadows(
    region: Region, keep: Continuous | None = None
) -> list[tuple[Continuous | None, Region]] | None:
    """Project variables away until no sloped side is left (Fourier–Motzkin elimination).

    Return each variable with the region that it was taken from, and last of all a box. Return None
    if the region is empty. The variable `keep` is never projected away.
    """
    steps: list[tuple[Continuous | None, Region]] = []
    while uses := Counter([v for form in region if type(form) is Form for v, _ in form.terms]):
        check_time()
        variable = min([each for each in uses if each != keep], key=uses.__getitem__)
        steps.append((variable, region))
        sides, region = _parted(region, variable)
        advice = "Use conditions that share fewer variables."
        check_size(len(region) + len(sides) ** 2 // 2, MAX_SIDES, "sides in one region", advice)
        pairs = list(sides.items())
        for position, (first, first_span) in enumerate(pairs):
            for second, second_span in pairs[:position]:
                form, scale, ratio = rewritten(first, second, variable)
                assert form is not None
                span = span_of_sum([(first_span, 1 / scale), (second_span, -ratio / scale)])
                if not _narrow(region, form, span):
                    return None
    return [*steps, (None, region)]


def _parted(region: Region, variable: Continuous) -> tuple[Sides, Region]:
    """Return the sides that involve a variable, its own interval among them, and the rest."""
    sides: Sides = {variable: variable.span}
    rest: Region = {}
    for form, arc in region.items():
        if involves(form, variable):
            sides[form] = arc  # type: ignore[index, assignment]
        else:
            rest[form] = arc
    return sides, rest


@functools.lru_cache(maxsize=2**12)
def rewritten(
    form: Continuous, pivot: Continuous, variable: Continuous
) -> tuple[Continuous | None, fmpq, fmpq]:
    """Return h, s and r such that form = s · h + r · pivot, where the form h lacks `variable`."""
    coefficients = {each: fmpq(c) for each, c in form.terms}
    ratio = coefficients.get(variable, ZERO) / pivot.coefficients[variable]
    for each, c in pivot.terms:
        coefficients[each] = coefficients.get(each, ZERO) - ratio * c
    return *linear_form(coefficients), ratio


def section(region: Region, variable: Continuous, plane: Plane) -> Region | None:
    """Return the part of a region that lies in one of its planes, with `variable` solved for."""
    return _on_plane(*_parted(region, variable), variable, plane, keep_ends=True)


def _on_plane(
    sides: Sides, rest: Region, variable: Continuous, plane: Plane, keep_ends: bool
) -> Region | None:
    region = dict(rest)
    for form, span in sides.items():
        if form is plane.form:
            continue
        moved, scale, ratio = rewritten(form, plane.form, variable)
        if moved is not None:
            span = span.mapped(1 / scale, -ratio * plane.value / scale)
            if not _narrow(region, moved, span if keep_ends else Span(*map(_before, span))):
                return None
    return simplified(region)


def _before(end: Cut) -> Cut:
    return Cut(end.rank, end.value, BEFORE) if end.side and end.is_finite else end


def faces(region: Region, variable: Continuous) -> Iterator[tuple[int, Plane | None, Region]]:
    """Yield the faces of a region that bound a variable from above (1) and from below (-1).

    Each comes with its plane and its shadow: the values of the other variables at which it is the
    tightest bound. So the integral of f over the variable is the sum of ±F on the faces, where F is
    an antiderivative. The plane is None where the variable has no bound.

    Where two bounds tie, every shadow takes the side that holds a little further along the axes.
    The shadows from above, like those from below, thus cover each point exactly once, and the
    integral is right even on a plane, where an atom of the other variables may lie.
    """
    sides, rest = _parted(region, variable)
    if any(span.is_point for span in sides.values()):
        return
    unbounded = {1, -1}
    for form, span in sides.items():
        rises = 1 if form.coefficients[variable] > 0 else -1
        for direction, end in ((-rises, span.low), (rises, span.high)):
            if end.is_finite:
                unbounded.discard(direction)
                plane = Plane(form, end.value)
                if (shadow := _on_plane(sides, rest, variable, plane, False)) is not None:
                    yield direction, plane, shadow
    for direction in unbounded:
        yield direction, None, region


def on_its_planes(leaf: Leaf, region: Region) -> Leaf:
    """Solve the equations of a region in turn, and put the solutions into a leaf."""
    for form, span in _sides(region).items():
        if span.is_point:
            plane, variable = Plane(form, span.low.value), form.terms[0][0]
            leaf = leaf.compose(variable.name, *plane.solved(variable))
            return on_its_planes(leaf, section(region, variable, plane) or {})
    return leaf
