"""The sets laid out as a line of stages, which every pass of the search runs along.

Going up, from children to parents, a stage multiplies its table into a *function* and sums out the
variables that no later stage has. Going down, it does the same to the *weights* of the function's
entries. At every stage, the sum of weight times function is the same number: Σ gamble · p.

A table has the axes row, option, kept entry and summed entry. A row's *contexts* are the entries
of the function that belong to it. Arrays end in an axis that runs over several branches at once.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from _exact_core.budget import check_size
from credal_exact.engine.factors import ADVICE, Choice, FactorSet, Member, Scope, choice_of
from credal_exact.engine.search.ordering import Link, Style, choose_order
from credal_exact.model.arrays import Array, length_cost
from credal_exact.model.effort import spend


class _Part(NamedTuple):
    """A table by row, option and entry, in which each row picks an option on its own."""

    table: Array
    separate: Scope
    joint: Scope
    heads: frozenset[int]


class Stage(NamedTuple):
    """One step of a pass."""

    # By row, kept entry, summed entry and the other variables: a position in the function before.
    index: Array
    # For each position in the function before, the places in `index` that have it.
    copies: Array
    # Where the options of its rows lie among those of all stages.
    slots: slice

    def spread(self, function: Array) -> Array:
        """Lay out the function that comes from below, to be multiplied by a table."""
        return function.take(self.index, axis=0)

    def gather(self, products: Array) -> Array:
        """Sum products that are laid out as `spread` does, which gives the weights to pass down."""
        products = products.reshape(self.index.size, -1)
        if len(self.copies) == 1:
            return products.take(self.copies[0], axis=0)
        return np.asarray(products.take(self.copies, axis=0).sum(axis=0))


def through(table: Array, spread: Array) -> Array:
    """Multiply one option for each row into a function, and return it by row and context."""
    charge(spread)
    product = np.einsum("rkyb,rkycb->rkcb", table, spread)
    return np.asarray(product.reshape(len(table), -1, spread.shape[-1]))


def terms(table: Array, weights: Array) -> Array:
    """Multiply one option for each row into the weights, for a stage to gather."""
    product = table[:, :, :, None] * weights.reshape(*table.shape[:2], 1, -1, weights.shape[-1])
    charge(product)
    return np.asarray(product)


def charge(array: Array, passes: int = 1) -> None:
    """Account for some passes over an array."""
    size = passes * array.size
    spend(700 + (size * 4 * length_cost(array) if array.dtype == object else size // 8))


class Line:
    """The `stages` of some sets and of a gamble, with their `tables` in integers.

    The gamble is a stage of its own, at the position `gamble`, and its table here is all ones.
    """

    def __init__(
        self,
        factors: Sequence[FactorSet],
        targets: Mapping[int, int],
        up_to_scale: bool,
        style: Style,
        limit: int,
    ) -> None:
        self.factors, sizes = factors, dict(targets)
        ones = np.ones((math.prod(targets.values()), 1, 1), object)
        parts = [_Part(ones, tuple(targets), (), frozenset())]
        for place, factor in enumerate(factors):
            parts += _parts(factor, up_to_scale, selector=~place, limit=limit)
            sizes |= factor.sizes | {~place: factor.groups}
        links = [Link(frozenset(p.separate + p.joint), p.heads, *p.table.shape[:2]) for p in parts]
        self._order = choose_order(links, sizes, style, limit)
        self.gamble = self._order.index(0)
        self.stages, self.tables = zip(
            *_lay_out([parts[p] for p in self._order], sizes), strict=True
        )
        self.work = sum(
            s.index.size * t.shape[1] for s, t in zip(self.stages, self.tables, strict=True)
        )

    @cached_property
    def is_tight(self) -> bool:
        """Whether each row that has a choice has just one context, whose weight is not negative."""
        return all(
            table.shape[1] == 1 or (place > self.gamble and stage.index[0, :, 0].size == 1)
            for place, (stage, table) in enumerate(zip(self.stages, self.tables, strict=True))
        )

    def choice(self, member: Array) -> Choice:
        """Follow a member, which is a mask with one option in each row, back to its vertices."""
        by_part = {
            part: member[stage.slots].reshape(table.shape[:2]).argmax(axis=1)
            for part, stage, table in zip(self._order, self.stages, self.tables, strict=True)
        }
        picks, members = (by_part[part] for part in range(1, len(by_part))), []
        for factor in self.factors:
            group = int(next(picks)[0]) if factor.groups > 1 else 0
            if factor.groups > 1 and factor.options == 1:
                options = np.zeros(factor.rows, int)
            else:
                options = next(picks).reshape(factor.groups, -1)[group]
            members.append((factor.origin, Member(group, options)))
        return choice_of(members)


def _parts(factor: FactorSet, up_to_scale: bool, selector: int, limit: int) -> list[_Part]:
    """Turn the choice of a group into the choice of one more row.

    If the groups have options too, that row picks the state of a new variable, `selector`.
    """
    groups, rows = factor.groups, factor.by_rows()
    if groups == 1:
        return [_Part(rows[0].swapaxes(0, 1), factor.separate, factor.joint, factor.heads)]
    if up_to_scale:  # groups of about the same mass give the same ratios, and tighter bounds
        spend(3 * rows.size)
        masses = np.maximum(rows.sum(axis=(1, 2, 3), keepdims=True), 1)
        rows = rows * (64 * masses.max() // masses if (masses != masses.max()).any() else 1)
    if factor.options == 1:
        return [
            _Part(rows.reshape(1, groups, -1), (), factor.separate + factor.joint, factor.heads)
        ]
    check_size(groups**2, limit, "entries to search", ADVICE)
    table = rows.swapaxes(1, 2).reshape(groups * factor.rows, factor.options, -1)
    return [
        _Part(np.eye(groups, dtype=object)[None], (), (selector,), frozenset({selector})),
        _Part(table, (selector, *factor.separate), factor.joint, factor.heads),
    ]


def _lay_out(parts: Sequence[_Part], sizes: Mapping[int, int]) -> Iterator[tuple[Stage, Array]]:
    last_use = {v: place for place, part in enumerate(parts) for v in part.separate + part.joint}
    before: Scope = ()
    slot = 0

    def arranged(array: Array, own: Scope, *groups: Scope) -> Array:
        """Give an array whose last axis runs over `own` one axis for each group of variables."""
        lead, layout = array.shape[:-1], [v for group in groups for v in group]
        array = array.reshape(-1, *(sizes[v] for v in own))
        array = array.transpose(0, *(1 + own.index(v) for v in layout if v in own))
        array = array.reshape(-1, *(sizes[v] if v in own else 1 for v in layout))
        array = np.broadcast_to(array, (len(array), *(sizes[v] for v in layout)))
        return array.reshape(*lead, *(math.prod(sizes[v] for v in group) for group in groups))

    for place, (table, separate, joint, _) in enumerate(parts):
        others = tuple(v for v in before if v not in separate + joint)
        summed = tuple(v for v in joint + others if last_use[v] <= place)
        kept, others = (tuple(v for v in group if v not in summed) for group in (joint, others))
        size = math.prod(sizes[v] for v in before)
        index = arranged(np.arange(size), before, separate, kept, summed, others)
        spend(3000 + 4 * index.size)
        copies = np.argsort(index.ravel(), kind="stable").reshape(size, -1).T.copy()
        slots = slice(slot, slot := slot + table.shape[0] * table.shape[1])
        yield Stage(index.copy(), copies, slots), arranged(table, joint, kept, summed)
        before = separate + kept + others
