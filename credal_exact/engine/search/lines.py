"""Laying the sets of a problem out as a line of stages."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from _exact_core.budget import check_size
from credal_exact.engine.factors import ADVICE, Choice, FactorSet, Member, Scope, choice_of
from credal_exact.engine.problems import Problem
from credal_exact.engine.search.branches import Row, layers_of
from credal_exact.engine.search.margins import Margins, margins
from credal_exact.engine.search.ordering import Link, Style, choose_order
from credal_exact.engine.search.relaxation import relax, weight_ranges
from credal_exact.engine.search.stages import Stage
from credal_exact.model.arrays import Array, quotients
from credal_exact.model.effort import spend


class _Part(NamedTuple):
    """A table by row, option and entry, in which each row picks an option on its own."""

    table: Array
    separate: Scope
    joint: Scope
    heads: frozenset[int]


class Line:
    """The `stages` of some sets and of a gamble, with their `tables` in integers.

    The gamble is a stage of its own, at the position `gamble`, and its table here is all ones.
    Rows and options are numbered alike in every line of the same sets, so lines share branches.
    """

    def __init__(
        self, problem: Problem, factors: Sequence[FactorSet], style: Style, limit: int
    ) -> None:
        self.problem, self.factors = problem, factors
        sizes = {v: problem.sizes[v] for v in problem.targets}
        ones = np.ones((math.prod(sizes.values()), 1, 1), object)
        self._parts = parts = [_Part(ones, problem.targets, (), frozenset())]
        for place, factor in enumerate(factors):
            parts += _parts(factor, problem.conditional, selector=~place, limit=limit)
            sizes |= factor.sizes | {~place: factor.groups}
        links = [Link(frozenset(p.separate + p.joint), p.heads, *p.table.shape[:2]) for p in parts]
        self.order = choose_order(links, sizes, style, limit)
        self.gamble = self.order.index(0)
        laid_out = list(_lay_out(parts, self.order, sizes))
        self.stages, self.tables = [s for s, _ in laid_out], [table for _, table in laid_out]
        self.work = sum(stage.positions.size * table.shape[1] for stage, table in laid_out)
        self.denominator = math.prod(factor.denominator for factor in factors)
        self.peaks = [table.max() or 1 for table in self.tables]

    @cached_property
    def floats(self) -> list[Array]:
        """The tables, each scaled to at most 1."""
        return list(map(quotients, self.tables, self.peaks))

    @cached_property
    def margins(self) -> Margins:
        """The bounds on the errors of floats."""
        with np.errstate(all="ignore"):
            return margins(self.stages, self.floats)

    @cached_property
    def root(self) -> Array:
        """The branch that has every option, but for the copies of the first that pad a row."""
        differs = [(part.table != part.table[:, :1]).any(axis=2) for part in self._parts]
        for rows in differs:
            rows[:, 0] = True
        return np.concatenate(differs, axis=None)[:, None]

    @cached_property
    def rows(self) -> list[Row]:
        """Every row, in the order in which they are numbered."""
        placed = sorted(zip(self.order, self.stages, self.floats, strict=True))
        return [
            Row(stage.slots.start + place * len(options), options.reshape(len(options), -1))
            for _, stage, table in placed
            for place, options in enumerate(table)
        ]

    @cached_property
    def row_of(self) -> Array:
        """For each option, the number of its row."""
        return np.arange(len(self.rows)).repeat([len(row.options) for row in self.rows])

    def choices(self, masks: Array) -> Array:
        """Count the options of each branch, beyond one in each row."""
        return np.asarray(masks.sum(axis=0) - len(self.rows))

    @cached_property
    @np.errstate(all="ignore")
    def least_mass(self) -> float:
        """A number that is not above Σ p for any member, on the scale of the floats."""
        tables = list(self.floats)
        tables[self.gamble] = -tables[self.gamble]
        layers = layers_of(self.stages, tables, self.root)
        (bound,), _ = relax(layers, weight_ranges(layers, self.gamble, 1))
        return float(-bound - 2 * self.margins.bound)

    @cached_property
    def is_tight(self) -> bool:
        """Whether each row that has a choice has just one context, whose weight is not negative."""
        return all(
            table.shape[1] == 1 or (place > self.gamble and stage.positions[0, :, 0].size == 1)
            for place, (stage, table) in enumerate(zip(self.stages, self.tables, strict=True))
        )

    def choice(self, member: Array) -> Choice:
        """Follow a member, which is a mask with one option in each row, back to its vertices."""
        by_part = {
            part: member[stage.slots].reshape(table.shape[:2]).argmax(axis=1)
            for part, stage, table in zip(self.order, self.stages, self.tables, strict=True)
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


def _lay_out(
    parts: Sequence[_Part], order: Sequence[int], sizes: Mapping[int, int]
) -> Iterator[tuple[Stage, Array]]:
    last_use = {v: step for step, p in enumerate(order) for v in parts[p].separate + parts[p].joint}
    rows = [0, *itertools.accumulate(len(part.table) for part in parts)]
    slots = [0, *itertools.accumulate(math.prod(part.table.shape[:2]) for part in parts)]
    before: Scope = ()

    def arranged(array: Array, own: Scope, *groups: Scope) -> Array:
        """Give an array whose last axis runs over `own` one axis for each group of variables."""
        lead, layout = array.shape[:-1], [v for group in groups for v in group]
        array = array.reshape(-1, *(sizes[v] for v in own))
        array = array.transpose(0, *(1 + own.index(v) for v in layout if v in own))
        array = array.reshape(-1, *(sizes[v] if v in own else 1 for v in layout))
        array = np.broadcast_to(array, (len(array), *(sizes[v] for v in layout)))
        return array.reshape(*lead, *(math.prod(sizes[v] for v in group) for group in groups))

    for step, place in enumerate(order):
        table, separate, joint, _ = parts[place]
        others = tuple(v for v in before if v not in separate + joint)
        summed = tuple(v for v in joint + others if last_use[v] <= step)
        kept, others = (tuple(v for v in group if v not in summed) for group in (joint, others))
        size = math.prod(sizes[v] for v in before)
        index = arranged(np.arange(size), before, separate, kept, summed, others)
        spend(3000 + 4 * index.size)
        copies = np.argsort(index.ravel(), kind="stable").reshape(size, -1).T.copy()
        own = slice(*rows[place : place + 2]), slice(*slots[place : place + 2])
        yield Stage(index.copy(), copies, *own), arranged(table, joint, kept, summed)
        before = separate + kept + others
