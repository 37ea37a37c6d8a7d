"""Regions: the sets of points that paths through mixed trees describe.

The methods of `Region` are all the geometry that mixed trees and sums of pieces need.
"""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator
from typing import NamedTuple, TypeAlias, cast

from flint import fmpq

from _exact_core.budget import check_size, check_time
from symmte.algebra.intervals import HIGHEST, LOWEST, WHOLE_LINE, Span, span_of_sum
from symmte.algebra.leaves import Leaf
from symmte.algebra.nudges import standard
from symmte.algebra.variables import Continuous, Discrete, Form, Variable, linear_form
from symmte.numbers.constants import ONE, ZERO

Arc: TypeAlias = int | Span  # the position of a state, or an interval
Sides: TypeAlias = dict[Continuous, Span]
Box: TypeAlias = dict[str, Span]  # an interval for each of some variables
Place: TypeAlias = dict[str, fmpq]  # a rational value for each of some variables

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


class Region(dict[Variable, Arc]):
    """A state for some discrete variables, and an interval for some continuous variables and forms.

    It is thus a convex polyhedron, of which each side is open or closed. A variable that it does
    not mention has its whole range. No public method changes a region.

    >>> x, y = Continuous("x", 0, 1), Continuous("y", 0, 3)
    >>> below = Region({linear_form({x: ONE, y: -ONE})[0]: Span.closed(ZERO, None)})
    >>> print(below, "has y in", below.extent(y))
    x - y in [0, oo) has y in [0, 1]
    """

    __slots__ = ()

    @classmethod
    def of(cls, variables: Iterable[Variable]) -> Region:
        """Return the region that gives each of the continuous `variables` its whole range."""
        return cls({v: v.span for v in variables if isinstance(v, Continuous)})

    def __str__(self) -> str:
        return ", ".join(describe_arc(variable, arc) for variable, arc in self.items())

    def with_arc(self, variable: Variable, arc: Arc) -> Region:
        """Return the region one step further down a tree, along an `arc` of `variable`."""
        region = Region(self)
        region[variable] = arc
        return region

    def span(self, form: Continuous) -> Span:
        """Return the interval that the region gives to a variable or a form."""
        return self.get(form, form.span)  # type: ignore[return-value]

    def plane(self, form: Continuous) -> Plane:
        """Return the plane of a form to which the region gives a single value."""
        return Plane(form, self.span(form).low.value)

    def box(self, names: Container[str]) -> Box:
        """Return the intervals that the region gives to the variables called `names`."""
        return {v.name: span for v, span in self.sides.items() if v.name in names}

    @property
    def sides(self) -> Sides:
        """The intervals of the continuous variables and the forms."""
        return cast(Sides, {key: arc for key, arc in self.items() if type(arc) is Span})

    @property
    def states(self) -> Region:
        """The part of the region that is about discrete variables."""
        return Region({key: arc for key, arc in self.items() if type(arc) is not Span})

    @property
    def is_sloped(self) -> bool:
        """Whether some side is not parallel to the axes."""
        return Form in map(type, self)

    @property
    def is_empty(self) -> bool:
        """Whether the sloped sides leave no point. This is decided exactly."""
        return self.is_sloped and not self._shadows()

    def contains(self, place: Place) -> bool:
        """Tell whether a point, which has every variable of the sides, lies within them."""
        return all(
            span.holds(sum((c * place[variable.name] for variable, c in form.terms), ZERO))
            for form, span in self.sides.items()
        )

    def intersection(self, other: Region) -> Region | None:
        """Return the points that both regions have, `simplified`, or None if there are none."""
        both = Region(self)
        for key, arc in other.items():
            known = both.setdefault(key, arc)
            if known is arc:
                continue
            if not (
                both._narrow(cast(Continuous, key), arc) if type(arc) is Span else known == arc
            ):
                return None
        return both.simplified()

    def _narrow(self, form: Continuous, span: Span) -> bool:
        """Confine a form to `span`, in place. Return False if that leaves it no value."""
        known = self.span(form)
        low, high = max(known.low, span.low), min(known.high, span.high)
        if low is not known.low or high is not known.high:
            self[form] = Span(low, high)
        return low < high

    def simplified(self) -> Region | None:
        """Drop the sloped sides that the intervals of the variables imply, or return None if empty.

        Equal sets then tend to be equal as dicts, which lets the leaves on them be added up.
        """
        forms = [form for form in self if type(form) is Form]
        if not forms:
            return self
        region, left = Region(self), 0
        for form in forms:
            span = self.span(form)
            reach = span_of_sum([(self.span(variable), c) for variable, c in form.terms])
            if span.low >= reach.high or span.high <= reach.low:
                return None
            if not span.is_point:
                low = span.low if span.low > reach.low else LOWEST
                span = region[form] = Span(low, span.high if span.high < reach.high else HIGHEST)
            if span == WHOLE_LINE:
                del region[form]
            else:
                left += 1
        return None if left > 1 and region.is_empty else region

    def moved(self, move: Callable[[Continuous, Span], Span]) -> Region | None:
        """Give each side the interval `move(form, span)`. Return None if no point is left."""
        sides = {form: form.span.intersect(move(form, span)) for form, span in self.sides.items()}
        if any(span.is_empty for span in sides.values()):
            return None
        region = Region(self | sides)
        return self if region == self else region.simplified()

    def extent(self, form: Continuous) -> Span:
        """Return the values that a variable or a form takes. The region must not be empty."""
        value = Continuous("(value)", None, None)
        equation, _ = linear_form({value: -ONE} | {each: fmpq(c) for each, c in form.terms})
        assert equation is not None
        *_, (_, box) = self.with_arc(equation, Span.closed(ZERO, ZERO))._shadows(keep=value)
        return box.span(value)

    def inner_point(self) -> Place:
        """Return a rational point, well inside the region if it has an inside."""
        *steps, (_, box) = self._shadows()
        variables = [variable for form in self.sides for variable, _ in form.terms]
        gone = {variable for variable, _ in steps}
        place = {v.name: box.span(v).inner_point() for v in variables if v not in gone}
        for variable, shadow in reversed(steps):
            assert variable is not None
            span = variable.span
            for form, side in shadow._parted(variable)[0].items():
                slopes, _ = Plane(form, ZERO).solved(variable)
                offset = sum((slope * place[name] for name, slope in slopes.items()), ZERO)
                span = span.intersect(side.mapped(ONE / form.coefficient(variable), offset))
            place[variable.name] = span.inner_point()
        return place

    def _shadows(self, keep: Continuous | None = None) -> list[tuple[Continuous | None, Region]]:
        """Project variables away until no sloped side is left (Fourier–Motzkin elimination).

        List each variable with the region that it was taken from, and last of all a box. The list
        is empty if the region is. The variable `keep` is never projected away.
        """
        region, steps = self, []
        while uses := Counter([v for form in region if type(form) is Form for v, _ in form.terms]):
            check_time()
            variable = min([each for each in uses if each != keep], key=uses.__getitem__)
            steps.append((variable, region))
            sides, region = region._parted(variable)
            advice = "Use conditions that share fewer variables."
            check_size(len(region) + len(sides) ** 2 // 2, MAX_SIDES, "sides in one region", advice)
            pairs = list(sides.items())
            for position, (first, first_span) in enumerate(pairs):
                for second, second_span in pairs[:position]:
                    form, scale, ratio = rewritten(first, second, variable)
                    assert form is not None
                    span = span_of_sum([(first_span, scale), (second_span, ratio)])
                    if not region._narrow(form, span):
                        return []
        return [*steps, (None, region)]

    def _parted(self, variable: Continuous) -> tuple[Sides, Region]:
        """Return the sides that involve a variable, its own interval among them, and the rest."""
        sides, rest = Region({variable: variable.span}), Region()
        for key, arc in self.items():
            (sides if key.involves(variable) else rest)[key] = arc
        return cast(Sides, sides), rest

    def section(self, variable: Continuous, plane: Plane) -> Region | None:
        """Return the part that lies in one of the region's planes, with `variable` solved for."""
        sides, rest = self._parted(variable)
        return rest._with_sides_on(plane, sides, variable, keep_ends=True)

    def _with_sides_on(
        self, plane: Plane, sides: Sides, variable: Continuous, keep_ends: bool
    ) -> Region | None:
        """Add `sides` to the region, with the value that `variable` has on `plane` put in."""
        region = Region(self)
        for form, span in sides.items():
            if form is plane.form:
                continue
            moved, scale, ratio = rewritten(form, plane.form, variable)
            if moved is not None:
                span = span.mapped(scale, ratio * plane.value)
                if not region._narrow(moved, span if keep_ends else span.half_open()):
                    return None
        return region.simplified()

    def faces(self, variable: Continuous) -> Iterator[tuple[int, Plane | None, Region]]:
        """Yield the faces that bound a variable from above (1) and from below (-1).

        Each comes with its plane and its shadow: the values of the other variables at which it is
        the tightest bound. So the integral of f over the variable is the sum of ±F on the faces,
        where F is an antiderivative. The plane is None where the variable has no bound.

        Where two bounds tie, every shadow takes the side that holds a little further along the
        axes. The shadows from above, like those from below, thus cover each point exactly once, and
        the integral is right even on a plane, where an atom of the other variables may lie.
        """
        sides, rest = self._parted(variable)
        if any(span.is_point for span in sides.values()):
            return
        unbounded = {1, -1}
        for form, span in sides.items():
            rises = 1 if form.coefficient(variable) > 0 else -1
            for direction, end in ((-rises, span.low), (rises, span.high)):
                if end.is_finite:
                    unbounded.discard(direction)
                    plane = Plane(form, end.value)
                    if (shadow := rest._with_sides_on(plane, sides, variable, False)) is not None:
                        yield direction, plane, shadow
        for direction in unbounded:
            yield direction, None, self

    def put_into(self, leaf: Leaf) -> Leaf:
        """Solve in turn the equations that hold on the region, and put the solutions in a leaf."""
        for form, span in self.sides.items():
            if span.is_point:
                plane, variable = self.plane(form), form.terms[0][0]
                leaf = leaf.compose(variable.name, *plane.solved(variable))
                return (self.section(variable, plane) or EVERYWHERE).put_into(leaf)
        return leaf


EVERYWHERE = Region()


@functools.lru_cache(maxsize=2**12)
def rewritten(
    form: Continuous, pivot: Continuous, variable: Continuous
) -> tuple[Continuous | None, fmpq, fmpq]:
    """Return h, s and r such that h = s · form + r · pivot is a form that lacks `variable`."""
    coefficients = {each: fmpq(c) for each, c in form.terms}
    ratio = fmpq(form.coefficient(variable)) / pivot.coefficient(variable)
    for each, c in pivot.terms:
        coefficients[each] = coefficients.get(each, ZERO) - ratio * c
    result, scale = linear_form(coefficients)
    return (None, ZERO, ZERO) if result is None else (result, 1 / scale, -ratio / scale)


def describe_arc(variable: Variable, arc: Arc) -> str:
    """Describe the label of an arc, for a message."""
    if isinstance(arc, Span):
        return f"{variable.name}={arc.low}" if arc.is_point else f"{variable.name} in {arc}"
    assert isinstance(variable, Discrete)
    return f"{variable.name}={variable.states[arc]}"
