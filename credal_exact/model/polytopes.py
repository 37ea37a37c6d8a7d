"""Convex sets of distributions: the credal set of one row of a table."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from operator import mul, sub
from typing import NamedTuple

from _exact_core.budget import check_time
from _exact_core.display import Plotted
from _exact_core.display.text import listed
from _exact_core.errors import BudgetExceededError
from credal_exact.model.arrays import Row, over_common_denominator
from credal_exact.model.conversions import (
    MAX_VERTICES,
    double_description,
    vertices_of_intervals,
    vertices_of_normals,
)
from credal_exact.model.simplex import Programme, Vector

# A set with more vertices than about this is kept as its description.
MAX_LISTED = 1_000

# The least and the greatest probability of one state.
Range = tuple[Fraction, Fraction]
ANY: Range = (Fraction(0), Fraction(1))


class Constraint(NamedTuple):
    """The statement Σ coefficients[i] · p[i] ≤ bound, or ≥, or =, as `relation` says.

    >>> Constraint((1, 0), ">=", Fraction(1, 2)).half_spaces()
    [Constraint(coefficients=(-1, 0), relation='<=', bound=Fraction(-1, 2))]
    """

    coefficients: Row
    relation: str
    bound: Fraction

    def half_spaces(self) -> list[Constraint]:
        """Return the same statement with `<=` alone. An equality takes two."""
        signs = {"<=": (1,), ">=": (-1,), "==": (1, -1)}[self.relation]
        return [
            Constraint(tuple(sign * c for c in self.coefficients), "<=", sign * self.bound)
            for sign in signs
        ]


@dataclass(frozen=True, repr=False)
class Unlisted(Sequence[Row]):
    """A set that is kept as its description, because it may have very many vertices.

    It holds the distributions that lie within `ranges` and meet `constraints`, contaminated at
    `level`. Queries call `maximize`. To iterate over it lists the vertices after all, which raises
    BudgetExceededError if there are too many.
    """

    ranges: tuple[Range, ...]
    constraints: tuple[Constraint, ...] = ()
    level: Fraction = Fraction(0)

    def __repr__(self) -> str:
        return f"<a set of distributions on {len(self.ranges)} states, with unlisted vertices>"

    def __reduce__(self) -> tuple[type[Unlisted], tuple[object, ...]]:
        return Unlisted, (self.ranges, self.constraints, self.level)

    def __iter__(self) -> Iterator[Row]:
        return iter(self._vertices)

    def __len__(self) -> int:
        return len(self._vertices)

    def __getitem__(self, position: int) -> Row:  # type: ignore[override]
        return self._vertices[position]

    @cached_property
    def _vertices(self) -> tuple[Row, ...]:
        return self.vertices(MAX_VERTICES)

    def vertices(self, limit: int) -> tuple[Row, ...]:
        """List the vertices, or raise BudgetExceededError if they are more than about `limit`."""
        size = len(self.ranges)
        if self.level:
            pure = replace(self, level=Fraction(0)).vertices(limit // size)
            return tuple(contaminate(pure, self.level))
        if not self.constraints:
            return tuple(vertices_of_intervals(self.ranges, limit))
        halves = (half for each in self.statements() for half in each.half_spaces())
        normals = [_integers(half.bound - c for c in half.coefficients) for half in halves]
        return tuple(vertices_of_normals(normals, size, limit))

    def listed_if_small(self) -> Vertices:
        """Return the vertices if they are few or there are none, and otherwise this description."""
        try:
            return self.vertices(MAX_LISTED)
        except BudgetExceededError:
            check_time()
        is_empty = self.constraints and not self._programme.maximize([0] * len(self.ranges))
        return () if is_empty else self

    def statements(self) -> list[Constraint]:
        """Return the constraints, and one more for each end of a range that says something."""
        found = list(self.constraints)
        for state, (low, high) in enumerate(self.ranges):
            unit = tuple(Fraction(i == state) for i in range(len(self.ranges)))
            found += [Constraint(unit, ">=", low)] * (low > 0)
            found += [Constraint(unit, "<=", high)] * (high < 1)
        return found

    @cached_property
    def _programme(self) -> Programme:
        equalities, inequalities = [(1,) * (len(self.ranges) + 1)], list[Vector]()
        for statement in self.statements():
            half, *other = statement.half_spaces()
            vector = _integers([half.bound, *half.coefficients])
            (equalities if other else inequalities).append(vector)
        return Programme(equalities, inequalities)

    @cached_property
    def _room(self) -> tuple[list[int], int, int]:
        """The widths of the ranges, the mass left by their lower ends, and the denominator."""
        ends, one = over_common_denominator(end for pair in self.ranges for end in pair)
        return list(map(sub, ends[1::2], ends[::2])), one - sum(ends[::2]), one

    @cached_property
    def cover(self) -> tuple[Row, ...]:
        """A few vertices that allow between them every state that some vertex allows."""
        found, wanted = list[Row](), [1] * len(self.ranges)
        while any(wanted) and any(map(mul, vertex := self.maximize(wanted), wanted)):
            found.append(vertex)
            wanted = [0 if p else want for p, want in zip(vertex, wanted, strict=True)]
        return tuple(found)

    def maximize(self, gains: Sequence[int]) -> Row:
        """Return a vertex p at which Σ gains[i] · p[i] is greatest.

        With intervals alone, every state starts at its least probability, and the rest of the mass
        goes to the states with the greatest gains (de Campos, Huete and Moral, 1994).
        """
        best_first = sorted(range(len(gains)), key=gains.__getitem__, reverse=True)
        if self.constraints:
            vertex = self._programme.maximize(gains)
            assert vertex  # an empty set is refused when it is built
        else:
            masses, (widths, spare, one) = [low for low, _ in self.ranges], self._room
            for state in best_first:
                if widths[state] >= spare:
                    masses[state] += Fraction(spare, one)
                    break
                masses[state], spare = self.ranges[state][1], spare - widths[state]
            vertex = tuple(masses)
        if not self.level:
            return vertex
        keep, lucky = 1 - self.level, best_first[0]
        return tuple(keep * p + self.level * (state == lucky) for state, p in enumerate(vertex))


# The credal set of a row.
Vertices = tuple[Row, ...] | Unlisted


def extremes(row: Vertices, state: int) -> tuple[Row, Row]:
    """Return the vertices that give a state its least and its greatest probability."""
    if not isinstance(row, Unlisted):
        return min(row, key=lambda p: p[state]), max(row, key=lambda p: p[state])
    unit = [int(i == state) for i in range(len(row.ranges))]
    return row.maximize([-gain for gain in unit]), row.maximize(unit)


def contaminate(row: Vertices, level: Fraction) -> Vertices:
    """Return the set (1 − level) · row + level · any distribution."""
    if isinstance(row, Unlisted):
        return replace(row, level=1 - (1 - row.level) * (1 - level))
    mixtures = []
    for vertex in row:
        kept = tuple((1 - level) * p for p in vertex)
        mixtures += [(*kept[:i], p + level, *kept[i + 1 :]) for i, p in enumerate(kept)]
    return tuple(dict.fromkeys(mixtures))


@dataclass(frozen=True, repr=False, eq=False)
class Polytope(Plotted):
    """The convex hull of some distributions: the credal set of one row of a table.

    Two polytopes are equal if they hold the same distributions, however their vertices are listed.

    >>> half = Fraction(1, 2)
    >>> Polytope(((half, half), (Fraction(1), Fraction(0)))).intervals()
    [(Fraction(1, 2), Fraction(1, 1)), (Fraction(0, 1), Fraction(1, 2))]
    """

    vertices: Vertices

    def __repr__(self) -> str:
        if isinstance(self.vertices, Unlisted):
            return f"<Polytope: {repr(self.vertices)[1:]}"
        return f"<Polytope: {listed((f'({listed(vertex)})' for vertex in self.vertices), 4)}>"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Polytope):
            return NotImplemented
        if self.vertices == other.vertices:
            return True
        return self.intervals() == other.intervals() and (
            set(self.vertices) == set(other.vertices) or self._corners() == other._corners()
        )

    def __hash__(self) -> int:
        return hash(tuple(self.intervals()))

    @property
    def _size(self) -> int:
        row = self.vertices
        return len(row.ranges if isinstance(row, Unlisted) else row[0])

    def _corners(self) -> set[Row]:
        return set(Unlisted((ANY,) * self._size, tuple(self.constraints())))

    def intervals(self) -> list[Range]:
        """Return the least and the greatest probability of each state. Both are reached."""
        ends = (extremes(self.vertices, state) for state in range(self._size))
        return [(least[state], most[state]) for state, (least, most) in enumerate(ends)]

    def constraints(self) -> list[Constraint]:
        """Return equalities and inequalities that, with Σ p = 1, describe the set exactly."""
        if isinstance(self.vertices, Unlisted) and not self.vertices.level:
            return self.vertices.statements()
        lines, rays = double_description([_integers(v) for v in self.vertices], self._size)
        found = [_constraint(line, "==") for line in lines]
        # The cone over a single point has a facet too, but it says nothing.
        return found + [_constraint(ray, "<=") for ray in rays if len(rays) > 1]


def _constraint(normal: Vector, relation: str) -> Constraint:
    """Write normal · p ≥ 0 with the most zero coefficients that Σ p = 1 allows."""
    common = max(normal, key=normal.count)
    scale = max(abs(common - n) for n in normal)
    coefficients = tuple(Fraction(common - n, scale) for n in normal)
    return Constraint(coefficients, relation, Fraction(common, scale))


def _integers(values: Iterable[Fraction]) -> Vector:
    return tuple(over_common_denominator(values)[0])
