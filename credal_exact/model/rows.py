"""The ways in which people specify the credal set of one row of a table."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from typing import Any

from _exact_core.errors import ModelError
from _exact_core.names import Name, resolve
from _exact_core.rationals import to_fraction, to_rational
from _exact_core.rows import Adjustment, normalize_row
from credal_exact.model.arrays import Row, exact
from credal_exact.model.polytopes import (
    Constraint,
    Polytope,
    vertices_of_constraints,
    vertices_of_intervals,
)

# One value for each state: a sequence in the order of the states, or a mapping from their names.
PerState = Iterable[Any] | Mapping[Any, Any]

_RELATIONS = {"<=": "<=", "≤": "<=", ">=": ">=", "≥": ">=", "==": "==", "=": "=="}


@dataclass
class RowReader:
    """Reads the numbers of the row called `name`, and notes those that it had to rescale."""

    name: str
    states: Sequence[Name]
    normalize: bool = False
    adjustments: list[Adjustment | None] = field(default_factory=list)

    def per_state(self, values: PerState, default: object = None) -> list[Any]:
        """List `values` in the order of the states. A mapping may omit those at `default`."""
        if hasattr(values, "items"):
            given = {resolve(s, self.states, f"state in {self.name}"): v for s, v in values.items()}
            if default is None and (missing := [s for s in self.states if s not in given]):
                raise ModelError(f"{self.name} has no value for the state {missing[0]!r}.")
            return [given.get(state, default) for state in self.states]
        if isinstance(values, str | set | frozenset) or not isinstance(values, Iterable):
            raise ModelError(f"{self.name} needs a value for each state, not {values!r}.")
        listed = list(values)
        if len(listed) != len(self.states):
            raise ModelError(f"{self.name} has {len(listed)} values for {len(self.states)} states.")
        return listed

    def number(self, value: object) -> Fraction:
        """Read one number exactly."""
        try:
            return exact(value)
        except ModelError as error:
            raise ModelError(f"{self.name}: {error}") from None

    def distribution(self, values: PerState) -> Row:
        """Read a distribution, rescaling it if it was rounded."""
        numbers = tuple(map(self.number, self.per_state(values)))
        row, adjustment = normalize_row(list(map(to_rational, numbers)), self.name, self.normalize)
        self.adjustments.append(adjustment)
        return tuple(map(to_fraction, row)) if adjustment else numbers

    def vertices(self, row: RowSet | Polytope | PerState) -> tuple[Row, ...]:
        """Return the distinct vertices of a set, or of a single distribution."""
        if isinstance(row, Polytope):
            row = vertices(*row.vertices)
        found = row.build(self) if isinstance(row, RowSet) else [self.distribution(row)]
        if not found:
            raise ModelError(f"The set for {self.name} is empty: no distribution fits it.")
        return tuple(dict.fromkeys(found) if len(found) > 1 else found)


@dataclass(frozen=True)
class RowSet:
    """The credal set of a row, as `vertices`, `intervals` and the like describe it."""

    build: Callable[[RowReader], list[Row]]

    def polytope(self, states: Sequence[Name] | int) -> Polytope:
        """Return the set for a variable with these states, or with this many."""
        names = range(states) if isinstance(states, int) else states
        return Polytope(RowReader("the row", names).vertices(self))


def vertices(*distributions: PerState) -> RowSet:
    """Specify a row as the convex hull of some distributions.

    >>> len(vertices([0.1, 0.9], ["1/3", "2/3"]).polytope(2).vertices)
    2
    """
    return RowSet(partial(_listed, distributions))


def _listed(distributions: Sequence[PerState], reader: RowReader) -> list[Row]:
    return list(map(reader.distribution, distributions))


def intervals(*bounds: Any) -> RowSet:
    """Specify a row by a (lower, upper) pair, or one number, for each state.

    A single mapping from states to pairs works too, and leaves the states that it omits free.
    Bounds that no distribution reaches are tightened.

    >>> print(*intervals((0.2, 0.3), (0, 1)).polytope(2).intervals()[1])
    7/10 4/5
    """
    by_name = len(bounds) == 1 and isinstance(bounds[0], Mapping)
    return RowSet(partial(_within, bounds[0] if by_name else bounds))


def _within(bounds: PerState, reader: RowReader) -> list[Row]:
    pairs = []
    for state, bound in zip(reader.states, reader.per_state(bounds, (0, 1)), strict=True):
        single = isinstance(bound, str) or not isinstance(bound, Iterable)
        ends = list(map(reader.number, (bound, bound) if single else bound))
        if len(ends) != 2 or not 0 <= ends[0] <= ends[1] <= 1:
            raise ModelError(
                f"{reader.name} gives {state!r} the interval {bound!r}. "
                "It must be a pair with 0 <= lower <= upper <= 1."
            )
        pairs.append((ends[0], ends[1]))
    return vertices_of_intervals(pairs)


def constraints(*statements: tuple[PerState, str, Any]) -> RowSet:
    """Specify a row by statements (coefficients, relation, bound), with ``<=``, ``>=`` or ``==``.

    "The first state is at least twice as likely as the second" is:

    >>> print(*constraints(([1, -2], ">=", 0)).polytope(2).intervals()[0])
    2/3 1
    """
    return RowSet(partial(_satisfying, statements))


def _satisfying(statements: Sequence[tuple[PerState, str, Any]], reader: RowReader) -> list[Row]:
    parsed = []
    for statement in statements:
        match statement:
            case (weights, str(relation), bound) if relation in _RELATIONS:
                row = tuple(map(reader.number, reader.per_state(weights, 0)))
                parsed.append(Constraint(row, _RELATIONS[relation], reader.number(bound)))
            case _:
                raise ModelError(
                    f"{reader.name} has the constraint {statement!r}. "
                    "Write (coefficients, relation, bound), with '<=', '>=' or '=='."
                )
    return vertices_of_constraints(parsed, len(reader.states))


def contaminated(distribution: PerState, epsilon: Any) -> RowSet:
    """Specify a row as (1 − ε) · `distribution` + ε · any distribution.

    >>> print(*contaminated([0.5, 0.5], 0.1).polytope(2).intervals()[0])
    9/20 11/20
    """
    return RowSet(partial(_around, distribution, contamination(epsilon)))


def _around(distribution: PerState, epsilon: Fraction, reader: RowReader) -> list[Row]:
    return contaminate(reader.distribution(distribution), epsilon)


def contamination(epsilon: object) -> Fraction:
    """Read the weight of a contamination."""
    weight = exact(epsilon)
    if not 0 <= weight <= 1:
        raise ModelError(f"A contamination must be between 0 and 1, not {epsilon}.")
    return weight


def contaminate(row: Row, epsilon: Fraction) -> list[Row]:
    """Return the vertices of the ε-contamination of `row`: each gives ε to one state."""
    kept = tuple((1 - epsilon) * p for p in row)
    return [(*kept[:i], p + epsilon, *kept[i + 1 :]) for i, p in enumerate(kept)]


def dirichlet(counts: PerState, s: Any = 2) -> RowSet:
    """Specify a row by the imprecise Dirichlet model: `counts` seen, and `s` cases hidden.

    >>> print(*dirichlet([6, 2], s=2).polytope(2).intervals()[0])
    3/5 4/5
    """
    return RowSet(partial(_learned, counts, s))


def _learned(counts: PerState, s: object, reader: RowReader) -> list[Row]:
    seen, hidden = list(map(reader.number, reader.per_state(counts, 0))), reader.number(s)
    total = sum(seen)
    if min(*seen, hidden) < 0 or total + hidden == 0:
        raise ModelError(f"{reader.name} needs counts and s that are >= 0 and not all 0.")
    return contaminate(tuple(n / (total or 1) for n in seen), hidden / (total + hidden))


def vacuous() -> RowSet:
    """Specify a row about which nothing is known: it may be any distribution.

    >>> print(*vacuous().polytope(3).intervals()[0])
    0 1
    """
    return dirichlet({}, s=1)
