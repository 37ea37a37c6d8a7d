"""The steps of bucket elimination, on sets that are arrays of integers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction

import numpy as np

from _exact_core.budget import check_size
from credal_exact import slides
from credal_exact.engine.factors import (
    ADVICE,
    MAX_ENTRIES,
    FactorSet,
    Member,
    choice_of,
    expand,
    multiply,
    sum_across_rows,
    sum_within_rows,
)
from credal_exact.engine.problems import Objective, Solution
from credal_exact.engine.pruning import Pruning
from credal_exact.model.dominance import significant_bits
from credal_exact.model.effort import attempt, spend

# Groups cannot be pruned while their rows are separate. A set over one variable is therefore
# expanded once it has this many, provided that a group has few members.
_MANY_GROUPS = 3
_FEW_MEMBERS = 64
# Allowed on top of any patience, so that many small sets do not count as a large one.
STEPS_PER_SET = 10_000

# Told of each bucket: its variable, the sets in it, and the message that it sends.
Listener = Callable[[int | None, Sequence[FactorSet], FactorSet], None]


@dataclass
class Eliminator:
    """Multiplies and sums sets for the slides' algorithms, in arrays of at most `limit` entries."""

    pruning: Pruning
    listener: Listener | None = None
    limit: int = MAX_ENTRIES
    _held: int = field(default=0, init=False)

    def message(
        self, bucket: Sequence[FactorSet], variable: int | None, prune: slides.Prune[FactorSet]
    ) -> FactorSet:
        """Do what `slides.sum_product` does, but multiply the smallest sets first."""
        ascending = sorted(bucket, key=lambda f: (len(f.scope), f.options == 1, f.groups))
        result = ascending[0]
        for count, factor in enumerate(ascending[1:], 2):
            result = self.product(result, factor)
            if count < len(bucket) or variable is None:
                result = prune(result)
        if variable is not None:
            result = prune(self.sum_out(result, variable))
        held = self._held + result.footprint - sum(factor.footprint for factor in bucket)
        check_size(held, 2 * MAX_ENTRIES, "table entries in all", ADVICE)
        self._held = held
        if self.listener:
            self.listener(variable, bucket, result)
        return result

    def fptas(
        self,
        factors: Sequence[FactorSet],
        ordering: Sequence[int],
        epsilon: Fraction,
        is_ratio: bool,
    ) -> FactorSet:
        """Run the slides' FPTAS. A ratio can lose above and below the line, so each gets a part."""

        def prune(factor: FactorSet, share: Fraction) -> FactorSet:
            return self.prune(factor, replace(self.pruning, bits=significant_bits(share)))

        # (1 + ε / (2 + ε))² ≤ 1 + ε
        part = epsilon / (2 + epsilon) if is_ratio else epsilon
        return slides.fptas(factors, ordering, prune, part, self.message)

    def eliminate_cheaply(
        self,
        factors: Iterable[FactorSet],
        order: Sequence[int],
        patience: int,
        made: dict[FactorSet, Sequence[FactorSet]],
    ) -> list[FactorSet]:
        """Sum out what is cheap of `order`, first to last, and return the sets that remain.

        A bucket that is too large or takes more than `patience` steps stays as it is, and so do
        those that wait for its message. `made` is told the bucket that each message came from.
        """
        position = {variable: place for place, variable in enumerate(order)}
        buckets: list[list[FactorSet]] = [[] for _ in range(len(order) + 1)]
        remaining, waiting = buckets[-1], set[int]()

        def file(factor: FactorSet) -> None:
            places = (position[v] for v in factor.scope if v in position)
            buckets[min(places, default=-1)].append(factor)

        for factor in factors:
            file(factor)
        for variable, bucket in zip(order, buckets, strict=False):
            if bucket and variable not in waiting:
                with attempt(patience + STEPS_PER_SET * len(bucket)):
                    file(message := self.message(bucket, variable, self.prune))
                    made[message] = bucket.copy()
                    bucket.clear()
            remaining += bucket
            waiting.update(v for factor in bucket for v in factor.scope)
        return remaining

    def product(self, first: FactorSet, second: FactorSet) -> FactorSet:
        """Multiply two sets. If their rows do not line up, the smaller is expanded."""
        if first.options > 1 and second.options > 1 and first.separate != second.separate:
            smaller, first = sorted((first, second), key=lambda factor: factor.size)
            second = self.pruning.prune(expand(smaller, self.limit))
        elif first.options == 1:
            first, second = second, first
        return multiply(first, second, self.limit)

    def sum_out(self, factor: FactorSet, variable: int) -> FactorSet:
        """Sum `variable` out of every member."""
        if variable in factor.separate and factor.options > 1:
            select = self.pruning.select_options
            return sum_across_rows(factor, variable, select, self.limit)
        return sum_within_rows(factor, variable)

    def prune(self, factor: FactorSet, rough: Pruning | None = None) -> FactorSet:
        """Prune a set. At most one step uses the `rough` rule, and the others lose nothing."""
        if factor.options > 1 and len(factor.separate) == len(factor.scope) == 1:
            factor = self.pruning.prune(factor)
            if factor.groups >= _MANY_GROUPS and factor.size <= _FEW_MEMBERS * factor.groups:
                factor = expand(factor, self.limit)
        if not factor.separate or factor.options == 1:
            return (rough or self.pruning).prune(expand(factor, self.limit))
        factor = (rough or self.pruning).prune(factor)
        if factor.options == 1:  # the groups have become members
            return self.pruning.prune(expand(factor, self.limit))
        return factor


def best_member(factor: FactorSet, objective: Objective, conditional: bool) -> Solution | None:
    """Optimise over a single set on the targets, by Dinkelbach's iteration in integers.

    Return None if the evidence is impossible under every member.
    """
    payoffs, scale, sense = objective
    layout = [factor.scope.index(v) for v in factor.separate + factor.joint]
    rows, every_row = factor.by_rows(), np.arange(factor.rows)
    totals = (rows * payoffs.transpose(layout).reshape(factor.rows, -1)).sum(axis=-1)
    masses = rows.sum(axis=-1) * scale if conditional else np.zeros(totals.shape, object)
    total, mass, best = (1 - 3 * sense) // 2, 1, None
    while True:
        spend(300 + 4 * totals.size)
        gains = totals * (sense * mass) - masses * (sense * total)
        by_group = gains.max(axis=1).sum(axis=1)
        group = int(by_group.argmax())
        if by_group[group] <= 0 and conditional:
            break
        best = Member(group, gains[group].argmax(axis=0))
        total, mass = (a[group, best.options, every_row].sum() for a in (totals, masses))
        if not conditional:
            mass = factor.denominator * scale
            break
    return best and Solution(Fraction(total, mass), choice_of([(factor.origin, best)]))
