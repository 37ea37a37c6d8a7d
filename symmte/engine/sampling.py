"""Seeded samples from a posterior: pick a branch by its mass, then invert each cdf in turn."""

from __future__ import annotations

from typing import Any

import numpy as np
from flint import arb, fmpq

from _exact_core.budget import check_size, check_time
from _exact_core.errors import QueryError
from _exact_core.names import Name
from symmte.algebra import trees
from symmte.algebra.calculus import antiderivative, integrate
from symmte.algebra.intervals import Span
from symmte.algebra.leaves import Leaf
from symmte.algebra.potentials import Array
from symmte.algebra.trees import Point, Region
from symmte.algebra.variables import Continuous, Discrete
from symmte.engine.distribution import Distribution
from symmte.numbers.constants import Exact, Value
from symmte.numbers.domains import BALLS, EXACT, FLOATS, Balls, Domain, ball, balls
from symmte.numbers.signs import to_float

MAX_SAMPLES = 50_000_000
_FLOAT_ERROR = 2.0**-36  # of a branch's mass, above which its cdf is computed in balls


class _BallArrays(Domain):
    """Arrays of balls, for leaves that overflow or cancel in floats."""

    def __init__(self, domain: Balls) -> None:
        self.domain = domain

    def convert(self, number: Exact) -> Value:
        # A coefficient's radius would be counted again in each term that cancels.
        return self.domain.convert(number).mid()

    def rational(self, number: fmpq) -> Value:
        return arb(number)

    def exp(self, value: Value) -> Value:
        return np.exp(value)

    def is_zero(self, value: Value) -> bool:
        return bool(value.contains(0))


def sample(
    distribution: Distribution, size: int, generator: np.random.Generator
) -> dict[Name, Array]:
    """Draw `size` joint values. Continuous ones are floats."""
    if not isinstance(size, int | np.integer) or size < 0:
        raise QueryError(f"The size of a sample is a whole number, not {size!r}.")
    check_size(size, MAX_SAMPLES, "samples", "Draw several smaller samples.")
    columns = {
        v: np.zeros(size, int if isinstance(v, Discrete) else float) for v in distribution.variables
    }
    for variable, value in distribution.observed.items():
        columns[variable][:] = to_float(value.value) if isinstance(value, Point) else value
    ranges: Region = {v: v.span for v in distribution.free if isinstance(v, Continuous)}
    branches = list(trees.branches(distribution.tree, ranges))
    masses = [_mass(leaf, _spans(region), EXACT) for region, leaf in branches]
    # A branch that does not split on a discrete variable stands for each of its states.
    spread = [
        [v for v in distribution.free if isinstance(v, Discrete) and v not in r]
        for r, _ in branches
    ]
    weights = np.array(
        [
            max(to_float(m), 0) * np.prod([len(v.states) for v in vs])
            for m, vs in zip(masses, spread, strict=True)
        ]
    )
    chosen = generator.choice(len(branches), size, p=weights / weights.sum())
    for number in np.unique(chosen):
        rows, (region, leaf) = np.flatnonzero(chosen == number), branches[number]
        values = _sample_box(leaf, _spans(region), masses[number], len(rows), generator)
        for variable, arc in region.items():
            columns[variable][rows] = values[variable.name] if isinstance(arc, Span) else arc
        for variable in spread[number]:
            columns[variable][rows] = generator.integers(len(variable.states), size=len(rows))
    return {
        v.name: np.array(v.states, dtype=object)[column] if isinstance(v, Discrete) else column
        for v, column in columns.items()
    }


def _spans(region: Region) -> dict[str, Span]:
    return {variable.name: arc for variable, arc in region.items() if isinstance(arc, Span)}


def _integrated(leaf: Leaf, box: dict[str, Span], domain: Domain) -> Leaf:
    for name, span in box.items():
        leaf = integrate(leaf, name, span.low.limit(domain), span.high.limit(domain), domain)
    return leaf


def _mass(leaf: Leaf, box: dict[str, Span], domain: Domain) -> Value:
    return trees.scalar(_integrated(leaf, box, domain), domain)


def _sample_box(
    leaf: Leaf, box: dict[str, Span], mass: Exact, size: int, generator: np.random.Generator
) -> dict[str, Array]:
    precise = BALLS
    while ball(mass, precise).rel_accuracy_bits() < 64:
        precise = balls(2 * precise.precision)
    with np.errstate(all="ignore"), precise:
        error = abs(_mass(leaf.map(FLOATS.convert), box, FLOATS) / to_float(mass) - 1)
        domain = FLOATS if error < _FLOAT_ERROR else _BallArrays(precise)
        lift: Any = np.asarray if domain is FLOATS else np.frompyfunc(arb, 1, 1)
        leaf = leaf.map(domain.convert)
        drawn: dict[str, Array] = {}
        for name, span in box.items():
            later = {other: s for other, s in box.items() if other != name and other not in drawn}
            primitive = antiderivative(_integrated(leaf, later, domain), name, domain)
            given = {other: lift(values) for other, values in drawn.items()}

            def area(x: Array, f: Leaf = primitive, given: Any = given, name: str = name) -> Any:
                check_time()
                return f.evaluate({**given, name: lift(x)}, domain)

            # A density that converges has a primitive that vanishes at infinity.
            ends = [_area_at_end(primitive, given, name, end, domain) for end in span]
            levels = ends[0] + generator.random(size) * (ends[1] - ends[0])
            drawn[name] = _invert(area, levels, span)
    return drawn


def _area_at_end(primitive: Leaf, given: Any, name: str, end: Any, domain: Domain) -> Any:
    return primitive.evaluate({**given, name: end.limit(domain)}, domain) if end.is_finite else 0


def _invert(area: Any, levels: Array, span: Span) -> Array:
    """Solve area(x) = level for each level, by bisection."""
    centre = float(span.inner_point())
    low, high = (np.full(len(levels), end.rank if end.is_finite else centre) for end in span)
    for end, edge, outwards in ((span.low, low, -1.0), (span.high, high, 1.0)):
        while not end.is_finite and (short := (area(edge) - levels) * outwards < 0).any():
            edge[short] += outwards * (abs(edge[short] - centre) + 1)
    # Halve until no float lies between the ends, since the range may be far wider than the mass.
    while ((low < (middle := low / 2 + high / 2)) & (middle < high)).any():
        below = area(middle) < levels
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    return np.asarray(middle)
