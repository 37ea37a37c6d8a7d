"""An upper bound on Σ gamble · Π sets, and a member that comes close to it.

The sets are multiplied into the gamble one by one, children first. Each row picks its best option
afresh in every context, that is, for all states of the other variables still in play. A true
member must pick one option for all contexts, so it can do no better. The same code runs on floats
and on integers.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from credal_exact.engine.factors import Member, product_cost
from credal_exact.engine.search.stages import Stage
from credal_exact.model.arrays import ROUNDOFF, Array
from credal_exact.model.effort import spend

# Far above the smallest double, and far below any number that matters to the filter.
FLOOR = 2.0**-900


class Relaxed(NamedTuple):
    """The bound, and for each stage the worth of each option: by group, option, row and context.

    The rows take two axes, for those that the stage sums and those that it keeps.
    """

    bound: Any
    worths: list[Array]
    # The function that each stage starts from.
    functions: list[Array]


def relax(
    stages: Sequence[Stage],
    tables: Sequence[Array],
    gamble: Array,
    fixed: Sequence[Member] | None = None,
    floor: float = 0,
) -> Relaxed:
    """Run the stages. With `fixed`, each picks that member, and the bound is the member's value."""
    function, worths, functions = gamble, [], []
    for place, (stage, table) in enumerate(zip(stages, tables, strict=True)):
        functions.append(function)
        worths.append(worth := worth_of_options(stage, table, function))
        if fixed is not None:
            worth = _pick(worth, fixed[place])[None, None]
        function = _best_in_each_context(worth).reshape(stage.shape_after)
        if floor:
            function = np.asarray(function + floor)
    return Relaxed(function.item(), worths, functions)


def relax_stage(stage: Stage, table: Array, functions: Array) -> Array:
    """Run one stage on several functions, which lie along the last axis."""
    worth = worth_of_options(stage, table, functions)
    spend(worth.size // 4)
    return _best_in_each_context(worth).reshape(*stage.shape_after, -1)


def _best_in_each_context(worth: Array) -> Array:
    return _best(_total(_best(worth, 1), 1), 0)


def solve_tight(
    stages: Sequence[Stage], tables: Sequence[Array], gamble: Array
) -> tuple[Any, list[Member]]:
    """Return the optimum and its member, when each choice has one context. Nothing else is kept."""
    function, members = gamble, []
    for stage, table in zip(stages, tables, strict=True):
        worth = worth_of_options(stage, table, function)
        members.append(_best_choice(worth[..., 0]))
        function = _total(_pick(worth, members[-1]), 0).reshape(stage.shape_after)
    return function.item(), members


def _best_choice(totals: Array) -> Member:
    group = int(totals.max(axis=1).sum(axis=(1, 2)).argmax()) if len(totals) > 1 else 0
    return Member(group, totals[group].argmax(axis=0))


def worth_of_options(stage: Stage, table: Array, function: Array) -> Array:
    """Multiply a table into the function, and sum within rows what no later set needs.

    A further last axis of `function` holds several functions, and counts among the contexts.
    """
    several = np.ndim(function) > len(stage.before)
    spend(_cost(stage, table, function.shape[-1] if several else 1))
    given: list[Any] = [*stage.before, ...]
    wanted: list[Any] = [0, 1, *stage.summed, *stage.after, ...]
    worth = np.einsum(table, [0, 1, *stage.own], function, given, wanted)
    return np.asarray(worth.reshape(*table.shape[:2], stage.summed_rows, stage.kept_rows, -1))


def _best(array: Array, axis: int) -> Array:
    return array.squeeze(axis) if array.shape[axis] == 1 else np.maximum.reduce(array, axis)


def _total(array: Array, axis: int) -> Array:
    return array.squeeze(axis) if array.shape[axis] == 1 else np.add.reduce(array, axis)


def _cost(stage: Stage, table: Array, copies: int = 1) -> int:
    products = stage.products(table) * copies
    if table.dtype != object:
        return 250 + products // 8
    return 300 + products * (
        2 + product_cost(stage.bits_before, stage.factor.denominator.bit_length())
    )


def _pick(by_option: Array, member: Member) -> Array:
    """Index an array whose axes are group, option and the two of the rows."""
    summed, kept = member.options.shape
    return np.asarray(
        by_option[member.group][member.options, np.arange(summed)[:, None], np.arange(kept)]
    )


def member_table(table: Array, member: Member) -> Array:
    """Return a stage's table with only `member` in it."""
    rows = table.reshape(*table.shape[:2], *member.options.shape, -1)
    return _pick(rows, member).reshape(1, 1, *table.shape[2:])


class Rounded(NamedTuple):
    """A true member, its value, and the weight that it gives to each context of each stage."""

    members: list[Member]
    value: Any
    weights: list[Array]


def round_to_member(
    stages: Sequence[Stage], tables: Sequence[Array], gamble: Array, relaxed: Relaxed
) -> Rounded:
    """Go back through the stages, giving each row the option that is best over all contexts."""
    weight, members, weights = np.ones((), gamble.dtype), [], []
    for stage, table, worth in zip(stages[::-1], tables[::-1], relaxed.worths[::-1], strict=True):
        spend(400 + _cost(stage, table))
        weights.append(weight.reshape(stage.kept_rows, -1))
        members.append(_best_choice(_over_contexts(stage, worth, weights[-1])))
        weight = _weigh(stage, member_table(table, members[-1]), weight)
    return Rounded(members[::-1], weight.ravel() @ gamble.ravel(), weights[::-1])


def _over_contexts(stage: Stage, worth: Array, weight: Array) -> Array:
    if stage.is_tight:  # a weight is the same for all that a choice compares
        return worth[..., 0]
    bits = max(weight.flat).bit_length() if weight.dtype == object else 0
    spend(worth.size * product_cost(bits, stage.bits_before) if bits else 0)
    return np.asarray(np.einsum("gosrc,rc->gosr", worth, weight))


def _weigh(stage: Stage, table: Array, weight: Array) -> Array:
    # The leading axis keeps the result an array when it has no variables.
    result = np.einsum(table, [0, 1, *stage.own], weight, stage.after, [0, *stage.before])
    return np.asarray(result.reshape(result.shape[1:]))


def weight_bounds(stages: Sequence[Stage], tables: Sequence[Array], upper: bool) -> list[Array]:
    """Bound, over all members, the weight that the later stages give to each context of a stage."""
    weight, weights = np.ones(()), []
    for stage, table in zip(stages[::-1], tables[::-1], strict=True):
        spend(_cost(stage, table))
        weights.append(weight.reshape(stage.kept_rows, -1))
        if upper:
            weight = _weigh(stage, table.max(axis=(0, 1), keepdims=True) + FLOOR, weight) + FLOOR
        else:
            weight = _weigh(stage, table.min(axis=(0, 1), keepdims=True), weight)
    return weights[::-1]


class Rounding(NamedTuple):
    """What bounds the error of a pass in floats, for any gamble within ±1 and any subsets.

    An entry of a table is rounded once, a product once and a sum once for each term, and a maximum
    adds no error. By induction, the error in any number is at most `relative` times the same number
    for the gamble 1. Those are the `magnitudes`, by stage, row and context, and `total` for the
    bound. A floor is added to every number on their way, so that they cover underflow as well.
    """

    relative: float
    magnitudes: list[Array]
    total: float

    @property
    def error(self) -> float:
        """The most by which a bound can be wrong. It is not finite if floats overflow."""
        return self.relative * self.total


def rounding(stages: Sequence[Stage], tables: Sequence[Array], shape: tuple[int, ...]) -> Rounding:
    """Find the bounds on rounding errors for the float `tables` of whole sets."""
    roundings = sum(
        stage.terms + stage.summed_rows * math.prod(stage.shape_after) + 8 for stage in stages
    )
    # With the gamble 4, this pass overflows before a difference of two others can.
    fours = relax(stages, [table + FLOOR for table in tables], np.full(shape, 4.0), floor=FLOOR)
    magnitudes = [worth.max(axis=(0, 1)) / 4 + FLOOR for worth in fours.worths]
    return Rounding(2 * roundings * ROUNDOFF, magnitudes, fours.bound / 4)
