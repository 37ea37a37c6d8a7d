"""Convex sets of distributions, and exact conversion between their vertices and constraints."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from operator import mul
from typing import NamedTuple

from _exact_core.budget import check_size, check_time
from _exact_core.display import Plotted
from _exact_core.display.text import listed
from credal_exact.model.arrays import Row, over_common_denominator

MAX_VERTICES = 100_000
_MAX_CONVERSION_STEPS = 30_000_000
_ADVICE = "Use fewer states or constraints, or give the vertices."

Vector = tuple[int, ...]


class Constraint(NamedTuple):
    """The statement Σ coefficients[i] · p[i] ≤ bound, or ≥, or =, as `relation` says."""

    coefficients: Row
    relation: str
    bound: Fraction

    def half_spaces(self) -> list[Constraint]:
        """Return the same statement with ``<=`` alone. An equality takes two."""
        signs = {"<=": (1,), ">=": (-1,), "==": (1, -1)}[self.relation]
        return [
            Constraint(tuple(sign * c for c in self.coefficients), "<=", sign * self.bound)
            for sign in signs
        ]


@dataclass(frozen=True, repr=False, eq=False)
class Polytope(Plotted):
    """The convex hull of some distributions: the credal set of one row of a table.

    >>> half = Fraction(1, 2)
    >>> Polytope(((half, half), (Fraction(1), Fraction(0)))).intervals()
    [(Fraction(1, 2), Fraction(1, 1)), (Fraction(0, 1), Fraction(1, 2))]
    """

    vertices: tuple[Row, ...]

    def __repr__(self) -> str:
        return f"<Polytope: {listed((f'({listed(vertex)})' for vertex in self.vertices), 4)}>"

    def __eq__(self, other: object) -> bool:
        """Compare as sets of distributions, whatever the order and whatever points lie inside."""
        if not isinstance(other, Polytope):
            return NotImplemented
        if set(self.vertices) == set(other.vertices):
            return True
        return self.intervals() == other.intervals() and self._corners() == other._corners()

    def __hash__(self) -> int:
        return hash(tuple(self.intervals()))

    def _corners(self) -> list[Row]:
        return vertices_of_constraints(self.constraints(), len(self.vertices[0]))

    def intervals(self) -> list[tuple[Fraction, Fraction]]:
        """Return the least and the greatest probability of each state. Both are reached."""
        return [(min(column), max(column)) for column in zip(*self.vertices, strict=True)]

    def constraints(self) -> list[Constraint]:
        """Return the equalities and facets that, with Σ p = 1, describe the set exactly."""
        size = len(self.vertices[0])
        lines, rays = double_description([_integers(v) for v in self.vertices], size)
        found = [_constraint(line, "==") for line in lines]
        # The cone over a single point has a facet too, but it says nothing.
        return found + [_constraint(ray, "<=") for ray in rays if len(rays) > 1]


def _constraint(normal: Vector, relation: str) -> Constraint:
    """Write normal · p ≥ 0 with the most zero coefficients that Σ p = 1 allows."""
    common = max(normal, key=normal.count)
    scale = max(abs(common - n) for n in normal)
    coefficients = tuple(Fraction(common - n, scale) for n in normal)
    return Constraint(coefficients, relation, Fraction(common, scale))


def vertices_of_constraints(constraints: Iterable[Constraint], size: int) -> list[Row]:
    """Return the vertices of the set of distributions that meet `constraints`, if any do."""
    normals = [
        _integers([half.bound - c for c in half.coefficients])
        for constraint in constraints
        for half in constraint.half_spaces()
    ]
    _, rays = double_description(normals, size, non_negative=True)
    return sorted(map(_distribution, rays))


def _distribution(ray: Vector) -> Row:
    mass = sum(ray)
    shares = {entry: Fraction(entry, mass) for entry in set(ray)}
    return tuple(map(shares.__getitem__, ray))


def vertices_of_intervals(bounds: Sequence[tuple[Fraction, Fraction]]) -> list[Row]:
    """Return the vertices of the set of distributions within `bounds`, if there are any.

    At a vertex, every state but at most one has its least or its greatest probability.
    """
    numbers, one = over_common_denominator(end for ends in bounds for end in ends)
    lows, highs = numbers[::2], numbers[1::2]
    room = sum(highs) - sum(lows)
    # A start of a vertex: its entries, the mass left to hand out, and its state between bounds.
    starts: list[tuple[Vector, int, int | None]] = [((), one - sum(lows), None)]
    for state, (low, high) in enumerate(zip(lows, highs, strict=True)):
        check_time()
        room -= high - low
        longer = [((*entries, low), mass, free) for entries, mass, free in starts]
        if high > low:
            longer += [
                ((*entries, high), mass - high + low, free) for entries, mass, free in starts
            ]
            longer += [((*entries, low), mass, state) for entries, mass, f in starts if f is None]
        starts = [
            (entries, mass, free)
            for entries, mass, free in longer
            if (0 <= mass <= room if free is None else 0 < mass < room + highs[free] - lows[free])
        ]
        check_size(len(starts), MAX_VERTICES, "or more vertices for one row", _ADVICE)
    return sorted(
        tuple(Fraction(entry + mass * (state == free), one) for state, entry in enumerate(entries))
        for entries, mass, free in starts
    )


def double_description(
    normals: Sequence[Vector], size: int, non_negative: bool = False
) -> tuple[list[Vector], list[Vector]]:
    """Return the lines and extreme rays of the cone {x : normal · x ≥ 0 for every normal}.

    This is Motzkin's method: start from the whole space, or from its `non_negative` part, and cut
    it by one half-space at a time. Each ray carries, as the bits of an integer, the half-spaces on
    whose boundary it lies.
    """
    lines, rays, steps = _unit_vectors(size), dict[Vector, int](), 0
    if non_negative:
        lines, rays = [], {axis: (1 << size) - 1 - (1 << i) for i, axis in enumerate(lines)}
    for position, normal in enumerate(normals, len(rays)):
        _check_steps(steps := steps + size * (len(lines) + len(rays)))
        bit = 1 << position
        crossing = next((line for line in lines if _dot(normal, line)), None)
        if crossing is not None:
            lines = [_meet(line, crossing, normal) for line in lines if line is not crossing]
            rays = {_meet(ray, crossing, normal): tight | bit for ray, tight in rays.items()}
            sign = 1 if _dot(normal, crossing) > 0 else -1
            rays[tuple(sign * entry for entry in crossing)] = bit - 1
            continue
        sides = {ray: _dot(normal, ray) for ray in rays}
        kept = {ray: rays[ray] | (0 if side else bit) for ray, side in sides.items() if side >= 0}
        inside = [ray for ray, side in sides.items() if side > 0]
        for outer in (ray for ray, side in sides.items() if side < 0):
            _check_steps(steps)
            steps += len(inside)
            for inner in inside:
                common = rays[outer] & rays[inner]
                if common.bit_count() >= size - len(lines) - 2:
                    steps += len(rays)
                    if sum(tight & common == common for tight in rays.values()) == 2:  # an edge
                        kept[_meet(outer, inner, normal)] = common | bit
        rays = kept
    return lines, list(rays)


def _check_steps(steps: int) -> None:
    check_time()
    check_size(steps, _MAX_CONVERSION_STEPS, "or more steps to convert one row", _ADVICE)


def _meet(start: Vector, direction: Vector, normal: Vector) -> Vector:
    """Move from `start` along the line of `direction` to the plane of `normal`."""
    height, slope = _dot(normal, start), _dot(normal, direction)
    if not height:
        return start
    point = [s * slope - d * height for s, d in zip(start, direction, strict=True)]
    divisor = math.gcd(*point) * (1 if slope > 0 else -1)
    return tuple(entry // divisor for entry in point)


def _dot(first: Vector, second: Vector) -> int:
    return int(sum(map(mul, first, second)))


def _integers(values: Iterable[Fraction]) -> Vector:
    return tuple(over_common_denominator(values)[0])


def _unit_vectors(size: int) -> list[Vector]:
    return [tuple(int(i == j) for j in range(size)) for i in range(size)]
