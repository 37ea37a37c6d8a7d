"""Sets of potentials as arrays of integers, in a form that never expands separate rows.

A `FactorSet` is a union of groups. Within a group, each row (a configuration of the `separate`
variables) picks one of its options, whatever the other rows pick. A separately specified set is
one group. An extensive set is one group for each table, with one option. Products and sums stay in
this form, so the message of a node with 16 rows of 2 options takes 32 rows, not 65,536 tables.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from _exact_core.budget import check_size
from credal_exact.model.arrays import Array
from credal_exact.model.effort import spend

Scope = tuple[int, ...]
# For each variable, the vertex that each of its rows picks. It stands for a Bayesian network.
Choice = dict[int, Array]

MAX_ENTRIES = 8_000_000
ADVICE = "Try another method or order."
_STEPS_BETWEEN_CHECKS = 1_000_000


class Member(NamedTuple):
    """One potential of a set: a group, and an option for each row."""

    group: int
    options: Array


class Origin:
    """How a set was made: `trace` maps one of its members to a member of each of `sources`.

    For the set of a network's `variable`, it gives instead the vertex that each row picks.
    """

    __slots__ = ("imprecise", "sources", "trace", "variable")

    def __init__(
        self,
        trace: Callable[[Member], Any],
        sources: tuple[Origin, ...] = (),
        variable: int | None = None,
        imprecise: bool = False,
    ) -> None:
        self.trace, self.sources, self.variable = trace, sources, variable
        self.imprecise: bool = imprecise or any(source.imprecise for source in sources)


def choice_of(members: Iterable[tuple[Origin, Member]]) -> Choice:
    """Follow members back to the vertices that they came from."""
    choice, pending = {}, list(members)
    while pending:
        origin, member = pending.pop()
        if not origin.imprecise:
            continue
        if origin.variable is None:
            pending += zip(origin.sources, origin.trace(member), strict=True)
        else:
            choice[origin.variable] = origin.trace(member)
    return choice


@dataclass(frozen=True, eq=False)
class FactorSet:
    """A set of potentials. `table` has the axes group, option, and `scope` in ascending order.

    `heads` are the variables of the scope whose own tables are in this set. `outline`, if any, is
    a table of one group in which the same sums of options are extreme as in every group of `table`,
    so that they are found once. Weighing each row by a number preserves that.
    """

    table: Array
    denominator: int
    scope: Scope
    origin: Origin
    separate: Scope = ()
    heads: frozenset[int] = frozenset()
    outline: Array | None = None

    @property
    def variables(self) -> Scope:
        return self.scope

    @property
    def groups(self) -> int:
        return int(self.table.shape[0])

    @property
    def options(self) -> int:
        return int(self.table.shape[1])

    @property
    def sizes(self) -> dict[int, int]:
        return dict(zip(self.scope, self.table.shape[2:], strict=True))

    @property
    def joint(self) -> Scope:
        """The variables that a row ranges over."""
        return tuple(v for v in self.scope if v not in self.separate)

    @property
    def rows(self) -> int:
        return math.prod(self.table.shape[2 + self.scope.index(v)] for v in self.separate)

    @property
    def footprint(self) -> int:
        return footprint(self.table.size, self.denominator)

    def by_rows(self) -> Array:
        """Return the table with the axes group, option, row and entry."""
        axes = [2 + self.scope.index(v) for v in self.separate + self.joint]
        return self.table.transpose(0, 1, *axes).reshape(self.groups, self.options, self.rows, -1)

    def from_rows(self, rows: Array) -> Array:
        """Undo `by_rows`, for any number of groups and options."""
        layout, sizes = self.separate + self.joint, self.sizes
        table = rows.reshape(*rows.shape[:2], *(sizes[v] for v in layout))
        return table.transpose(0, 1, *(2 + layout.index(v) for v in self.scope))

    def option_counts(self) -> list[int]:
        """Count each row's options, without the repeats of its first that pad it."""
        rows = self.by_rows() if self.options > 1 else np.zeros((1, 1, self.rows, 1))
        differs = (rows != rows[:, :1]).any(axis=(0, 3))
        return list(map(int, (differs * np.arange(self.options)[:, None]).max(axis=0) + 1))

    @property
    def size(self) -> int:
        """The number of potentials that the set stands for."""
        return self.groups * math.prod(self.option_counts()) if self.options > 1 else self.groups


def footprint(entries: int, denominator: int) -> int:
    """Measure the memory for some entries, counting a long integer as several."""
    return entries * (1 + denominator.bit_length() // 400)


def reserve(entries: int, denominator: int, limit: int) -> None:
    """Refuse an array whose footprint is over `limit`."""
    check_size(footprint(entries, denominator), limit, "table entries", ADVICE)


def product_cost(first_bits: int, second_bits: int) -> int:
    """Return the steps that it takes to multiply integers of these lengths."""
    return 1 + (first_bits + 100) * (second_bits + 100) // 40_000


def multiply(first: FactorSet, second: FactorSet, limit: int) -> FactorSet:
    """Multiply every member of `first` by every member of `second`.

    Either they have the same separate variables, or `second` has no separate choices.
    """
    sizes = first.sizes | second.sizes
    scope = tuple(sorted(sizes))
    groups, options = second.groups, second.options
    shape = (first.groups * groups, first.options * options, *map(sizes.__getitem__, scope))
    denominator = first.denominator * second.denominator
    reserve(math.prod(shape), denominator, limit)
    left, right = _spread(first, scope)[:, None, :, None], _spread(second, scope)[None, :, None, :]
    cost = product_cost(first.denominator.bit_length(), second.denominator.bit_length())
    table = _times(left, right, cost).reshape(shape)
    second_rows = second.rows

    def trace(member: Member) -> tuple[Member, Member]:
        theirs = member.options % options if options > 1 else np.zeros(second_rows, int)
        return (
            Member(member.group // groups, member.options // options),
            Member(member.group % groups, theirs),
        )

    only_weighs_rows = options == 1 and set(second.scope) <= set(first.separate)
    outline = first.outline if only_weighs_rows else None
    origin = Origin(trace, (first.origin, second.origin))
    heads = first.heads | second.heads
    return FactorSet(table, denominator, scope, origin, first.separate, heads, outline)


def _spread(factor: FactorSet, scope: Scope) -> Array:
    sizes = factor.sizes
    return factor.table.reshape(factor.groups, factor.options, *(sizes.get(v, 1) for v in scope))


def _times(left: Array, right: Array, cost: int) -> Array:
    """Multiply with broadcasting, in pieces so that a timeout is noticed."""
    count = np.broadcast(left, right).size
    if count * cost <= _STEPS_BETWEEN_CHECKS or count == 1:
        spend(400 + count * cost)
        return np.asarray(left * right)
    left, right = np.broadcast_arrays(left, right)
    axis = int(np.argmax(left.shape))
    pieces = min(left.shape[axis], count * cost // _STEPS_BETWEEN_CHECKS + 1)
    pairs = zip(
        np.array_split(left, pieces, axis), np.array_split(right, pieces, axis), strict=True
    )
    return np.concatenate([_times(a, b, cost) for a, b in pairs], axis)


def with_table(factor: FactorSet, variable: int, table: Array) -> FactorSet:
    """Return `factor` with a table that no longer has `variable`."""
    scope = tuple(v for v in factor.scope if v != variable)
    separate = tuple(v for v in factor.separate if v != variable)
    heads = factor.heads - {variable}
    return FactorSet(table, factor.denominator, scope, factor.origin, separate, heads)


def sum_within_rows(factor: FactorSet, variable: int) -> FactorSet:
    """Sum out a variable that is not separate: each option of each row sums on its own."""
    spend(200 + factor.table.size)
    return with_table(factor, variable, factor.table.sum(2 + factor.scope.index(variable)))


def sum_across_rows(
    factor: FactorSet, variable: int, select: Callable[[FactorSet], Array], limit: int
) -> FactorSet:
    """Sum out a separate variable. The rows that merge add their options in every combination.

    This Minkowski sum is built one state at a time, and `select` prunes each partial sum.
    """
    guide = factor if factor.outline is None else replace(factor, table=factor.outline)
    first, *others = _slices(guide, variable)
    total = first.by_rows()
    # For each state so far: by group, option and row of the sum, the option that it added.
    picks = [np.broadcast_to(np.arange(factor.options)[:, None], total.shape[:3])]
    for other in others:
        reserve(total.size * other.options, factor.denominator, limit)
        spend(600 + total.size * other.options)
        sums = total[:, :, None] + other.by_rows()[:, None]
        sums = sums.reshape(len(sums), -1, *sums.shape[3:])
        kept = select(replace(first, table=first.from_rows(sums)))
        total = np.take_along_axis(sums, kept[..., None], axis=1)
        picks = [np.take_along_axis(pick, kept // other.options, axis=1) for pick in picks]
        picks.append(kept % other.options)
    outline = None
    if factor.outline is not None:
        outline = first.from_rows(total)
        reserve(factor.groups * total.size, factor.denominator, limit)
        spend(len(picks) * factor.groups * total.size)
        total = np.asarray(sum(map(_take_options, _slices(factor, variable), picks)))
    trace = _trace_sum(
        picks, [factor.sizes[v] for v in factor.separate], factor.separate.index(variable)
    )
    origin = Origin(trace, (factor.origin,))
    return replace(first, table=first.from_rows(total), origin=origin, outline=outline)


def _slices(factor: FactorSet, variable: int) -> list[FactorSet]:
    parts = np.moveaxis(factor.table, 2 + factor.scope.index(variable), 0)
    return [with_table(factor, variable, part) for part in parts]


def _trace_sum(picks: Sequence[Array], shape: list[int], axis: int) -> Callable[[Member], Any]:
    def trace(member: Member) -> tuple[Member]:
        options = np.array([_picked(pick, member) for pick in picks])
        options = options.reshape(shape[axis], *shape[:axis], *shape[axis + 1 :])
        return (Member(member.group, np.moveaxis(options, 0, axis).ravel()),)

    return trace


def _take_options(factor: FactorSet, picks: Array) -> Array:
    return np.take_along_axis(factor.by_rows(), picks[..., None], axis=1)


def _picked(picks: Array, member: Member) -> Array:
    """Look a member's options up in `picks`, which may be shared by all groups."""
    return np.asarray(picks[member.group % len(picks), member.options, np.arange(picks.shape[2])])


def keep_options(factor: FactorSet, picks: Array) -> FactorSet:
    """Keep the options that `picks` lists by group, new option and row."""
    origin = Origin(lambda m: (Member(m.group, _picked(picks, m)),), (factor.origin,))
    table = factor.from_rows(_take_options(factor, picks))
    return replace(factor, table=table, origin=origin, outline=None)


def keep_groups(factor: FactorSet, kept: Array) -> FactorSet:
    """Keep the groups at the positions `kept`."""
    origin = Origin(lambda m: (Member(kept[m.group], m.options),), (factor.origin,))
    return replace(factor, table=factor.table[kept], origin=origin)


def expand(factor: FactorSet, limit: int) -> FactorSet:
    """List every member as a group of its own, which makes the set extensive."""
    if not factor.separate and factor.options == 1:
        return factor
    counts = factor.option_counts()
    count, rows = math.prod(counts), factor.by_rows()
    reserve(factor.groups * count * rows[0, 0].size, factor.denominator, limit)
    spend(400 + factor.groups * count * rows[0, 0].size)
    strides = count // np.cumprod(counts)
    combinations = np.arange(count)[:, None] // strides % counts
    members = rows[:, combinations, np.arange(len(counts))]
    table = factor.from_rows(members.reshape(-1, 1, *rows.shape[2:]))
    origin = Origin(
        lambda m: (Member(m.group // count, m.group % count // strides % counts),), (factor.origin,)
    )
    return FactorSet(table, factor.denominator, factor.scope, origin, (), factor.heads)
