"""The ways in which people specify the credal set of one row of a table."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from typing import TypeAlias

from _exact_core.aliases import Labelled, Name, NumberLike, RowLike, StateLike
from _exact_core.errors import ModelError, building
from _exact_core.labels import from_pandas, per_state
from _exact_core.names import checked_states, in_order
from _exact_core.rationals import to_fraction, to_rational
from _exact_core.rows import TOLERANCE, Adjustment, normalize_row
from credal_exact.model.arrays import Row, exact
from credal_exact.model.polytopes import (
    ANY,
    Constraint,
    Polytope,
    Range,
    Unlisted,
    Vertices,
    contaminate,
)

# A pair (lower, upper), or one number for both.
RangeLike: TypeAlias = NumberLike | Iterable[NumberLike]

_END = "its end"
_RELATIONS = {"<=": "<=", "≤": "<=", ">=": ">=", "≥": ">=", "==": "==", "=": "=="}


@dataclass
class RowReader:
    """Reads the numbers of the row called `name`, and notes those that it had to rescale."""

    name: str
    states: Sequence[Name]
    normalize: bool = False
    adjustments: list[Adjustment | None] = field(default_factory=list)
    variable: Name = "the variable"

    def number(self, value: object) -> Fraction:
        """Read one number exactly."""
        try:
            return exact(value)
        except ModelError as error:
            raise ModelError(f"{self.name}: {error}") from None

    def numbers(self, values: object, default: int | None = None) -> Row:
        """Read a number for each state. With a `default`, labelled values may omit states."""
        listed = per_state(values, self.variable, self.states, self.name, default)
        return tuple(map(self.number, listed))

    def distribution(self, values: object) -> Row:
        """Read a distribution, rescaling it if it was rounded."""
        numbers = self.numbers(values)
        row, adjustment = normalize_row(list(map(to_rational, numbers)), self.name, self.normalize)
        self.adjustments.append(adjustment)
        return tuple(map(to_fraction, row)) if adjustment else numbers

    def vertices(self, row: object) -> Vertices:
        """Read the credal set of the row, which may be a single distribution."""
        if isinstance(row, Polytope):
            if isinstance(row.vertices, Unlisted):
                self.numbers([0] * len(row.vertices.ranges))  # checks the number of states
                return row.vertices
            row = vertices(*row.vertices)
        found = row.build(self) if isinstance(row, RowSet) else (self.distribution(row),)
        if found == ():
            raise ModelError(f"The set for {self.name} is empty: no distribution fits it.")
        return found

    def within(self, ranges: Sequence[Range], others: Sequence[Constraint] = ()) -> Vertices:
        """Return the set of distributions that lie within `ranges` and meet the `others`.

        If the lower ends sum to a little over 1, or the upper ends to a little under, they were
        rounded, and are rescaled like any other row.
        """
        lows, highs = zip(*ranges, strict=True)
        if any(low > high for low, high in ranges):
            return ()
        if excess := max(0, sum(lows) - 1, 1 - sum(highs)):
            if others or not (self.normalize or to_rational(excess) <= TOLERANCE):
                return ()
            return (self.distribution(lows if sum(lows) > 1 else highs),)
        return Unlisted(tuple(ranges), tuple(others)).listed_if_small()


@dataclass(frozen=True)
class RowSet:
    """The credal set of a row, as `vertices`, `intervals` and the like describe it.

    It is checked once the states are known, in `CredalNetwork.add` or in `polytope`.

    >>> vacuous().polytope(["yes", "no"])
    <Polytope: (1, 0), (0, 1)>
    """

    build: Callable[[RowReader], Vertices]

    @building()
    def polytope(self, states: Iterable[StateLike] | int) -> Polytope:
        """Return the set for a variable with these states, or with this many states."""
        names = checked_states(list(states) if isinstance(states, str) else states, "the row")
        return Polytope(RowReader("the row", names).vertices(self))


def vertices(*distributions: RowLike) -> RowSet:
    """Specify a row as the convex hull of some distributions.

    >>> vertices([0.1, 0.9], ["1/3", "2/3"]).polytope(2)
    <Polytope: (1/10, 9/10), (1/3, 2/3)>
    """
    return RowSet(partial(_listed, distributions))


def _listed(distributions: Sequence[RowLike], reader: RowReader) -> Vertices:
    return tuple(dict.fromkeys(map(reader.distribution, distributions)))


def intervals(*bounds: RangeLike | Labelled[RangeLike]) -> RowSet:
    """Specify a row by a (lower, upper) pair, or by one number, for each state.

    You can also give one mapping or Series from states to pairs, or a DataFrame with the columns
    "lower" and "upper". The states that it omits are free. Bounds that no distribution reaches are
    tightened, and bounds that miss mass 1 by at most 2% are rescaled like a rounded row.

    >>> print(*intervals((0.2, 0.3), (0, 1)).polytope(2).intervals()[1])
    7/10 4/5
    """
    labelled = len(bounds) == 1 and hasattr(bounds[0], "items")
    return RowSet(partial(_bounded, bounds[0] if labelled else bounds))


def _bounded(bounds: object, reader: RowReader) -> Vertices:
    ranges = []
    bounds = from_pandas(bounds, [reader.variable, _END])
    listed = per_state(bounds, reader.variable, reader.states, reader.name, ANY)
    for state, bound in zip(reader.states, listed, strict=True):
        what = f"interval for {state!r} in {reader.name}"
        if hasattr(bound, "items"):
            given = per_state(bound, _END, ["lower", "upper"], f"The {what}")
        elif isinstance(bound, str) or not isinstance(bound, Iterable):
            given = [bound, bound]
        else:
            given = in_order(bound, f"ends of the {what}")
        ends = list(map(reader.number, given))
        if len(ends) != 2 or not 0 <= ends[0] <= ends[1] <= 1:
            raise ModelError(
                f"{reader.name} gives {state!r} the interval {bound!r}. "
                "It must be a pair with 0 <= lower <= upper <= 1."
            )
        ranges.append((ends[0], ends[1]))
    return reader.within(ranges)


def constraints(*statements: tuple[RowLike, str, NumberLike]) -> RowSet:
    """Specify a row by statements (coefficients, relation, bound), with `<=`, `>=` or `==`.

    Labelled coefficients may omit the states whose coefficient is 0. This says that the first
    state is at least twice as likely as the second:

    >>> print(*constraints(([1, -2], ">=", 0)).polytope(2).intervals()[0])
    2/3 1
    """
    return RowSet(partial(_satisfying, statements))


def _satisfying(statements: Sequence[object], reader: RowReader) -> Vertices:
    ranges, others = [ANY] * len(reader.states), []
    for statement in statements:
        constraint = _constraint(statement, reader)
        states = [state for state, c in enumerate(constraint.coefficients) if c]
        if len(states) != 1:
            others.append(constraint)
            continue
        for half in constraint.half_spaces():  # it speaks of one state, so it narrows a range
            (low, high), coefficient = ranges[states[0]], half.coefficients[states[0]]
            end = half.bound / coefficient
            ranges[states[0]] = (low, min(high, end)) if coefficient > 0 else (max(low, end), high)
    return reader.within(ranges, others)


def _constraint(statement: object, reader: RowReader) -> Constraint:
    match statement:
        case (coefficients, str(relation), bound) if relation in _RELATIONS:
            row = reader.numbers(coefficients, default=0)
            return Constraint(row, _RELATIONS[relation], reader.number(bound))
    raise ModelError(
        f"{reader.name} has the constraint {statement!r}. "
        "Write (coefficients, relation, bound), with '<=', '>=' or '=='."
    )


def contaminated(distribution: RowLike, level: NumberLike) -> RowSet:
    """Specify a row as (1 − `level`) · `distribution` + `level` · any distribution.

    >>> print(*contaminated([0.5, 0.5], 0.1).polytope(2).intervals()[0])
    9/20 11/20
    """
    return RowSet(partial(_around, distribution, checked_level(level)))


def _around(distribution: RowLike, level: Fraction, reader: RowReader) -> Vertices:
    return contaminate((reader.distribution(distribution),), level)


def checked_level(level: NumberLike) -> Fraction:
    """Read the level of a contamination."""
    number = exact(level)
    if not 0 <= number <= 1:
        raise ModelError(f"A contamination must be between 0 and 1, not {level}.")
    return number


def dirichlet(counts: RowLike, s: NumberLike = 2) -> RowSet:
    """Specify a row by the imprecise Dirichlet model (Walley, 1996).

    `counts` says how often each state was seen, and labelled counts may omit unseen states. The
    set holds every frequency that `s` further cases could bring about.

    >>> print(*dirichlet([6, 2], s=2).polytope(2).intervals()[0])
    3/5 4/5
    """
    return RowSet(partial(_learned, counts, s))


def _learned(counts: RowLike, s: NumberLike, reader: RowReader) -> Vertices:
    seen, hidden = reader.numbers(counts, default=0), reader.number(s)
    total = sum(seen)
    if min(*seen, hidden) < 0 or total + hidden == 0:
        raise ModelError(f"{reader.name} needs counts and s that are >= 0 and not all 0.")
    return contaminate((tuple(n / (total or 1) for n in seen),), hidden / (total + hidden))


def vacuous() -> RowSet:
    """Specify a row about which nothing is known, so that it may be any distribution.

    >>> print(*vacuous().polytope(3).intervals()[0])
    0 1
    """
    return dirichlet({}, s=1)
