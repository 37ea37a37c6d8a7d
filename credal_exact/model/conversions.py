"""Exact conversion between the vertices of a convex set and the inequalities that describe it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from operator import mul

from _exact_core.budget import check_size, check_time
from credal_exact.model.arrays import Row, over_common_denominator
from credal_exact.model.simplex import Vector

MAX_VERTICES = 100_000
_STEPS_PER_VERTEX = 300
_ADVICE = (
    "Queries and JSON files can do without the list. For this, use fewer states or constraints."
)


def vertices_of_normals(normals: Sequence[Vector], size: int, limit: int) -> list[Row]:
    """Return the vertices of the set of distributions p with normal · p ≥ 0 for every normal.

    The work allowed is about that for `limit` vertices.
    """
    _, rays = double_description(normals, size, limit, non_negative=True)
    share, masses = cache(Fraction), zip(rays, map(sum, rays), strict=True)  # most entries repeat
    return sorted(tuple(share(entry, mass) for entry in ray) for ray, mass in masses)


def vertices_of_intervals(bounds: Sequence[tuple[Fraction, Fraction]], limit: int) -> list[Row]:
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
        check_size(len(starts), limit, "or more vertices for one row", _ADVICE)
    return sorted(
        tuple(Fraction(entry + mass * (state == free), one) for state, entry in enumerate(entries))
        for entries, mass, free in starts
    )


def double_description(
    normals: Sequence[Vector], size: int, limit: int = MAX_VERTICES, non_negative: bool = False
) -> tuple[list[Vector], list[Vector]]:
    """Return the lines and extreme rays of the cone {x : normal · x ≥ 0 for every normal}.

    This is Motzkin's method: start from the whole space, or from its `non_negative` part, and cut
    it by one half-space at a time. Each ray carries, as the bits of an integer, the half-spaces on
    whose boundary it lies.
    """
    lines = [tuple(int(i == j) for j in range(size)) for i in range(size)]
    rays, steps = dict[Vector, int](), 0
    if non_negative:
        lines, rays = [], {axis: (1 << size) - 1 - (1 << i) for i, axis in enumerate(lines)}
    for position, normal in enumerate(normals, len(rays)):
        _check_steps(steps := steps + size * (len(lines) + len(rays)), limit)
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
            _check_steps(steps, limit)
            steps += len(inside)
            for inner in inside:
                common = rays[outer] & rays[inner]
                if common.bit_count() >= size - len(lines) - 2:
                    steps += len(rays)
                    if sum(tight & common == common for tight in rays.values()) == 2:  # an edge
                        kept[_meet(outer, inner, normal)] = common | bit
        rays = kept
    return lines, list(rays)


def _check_steps(steps: int, limit: int) -> None:
    check_time()
    check_size(steps, limit * _STEPS_PER_VERTEX, "or more steps to convert one row", _ADVICE)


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
