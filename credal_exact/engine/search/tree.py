"""Branch and bound over the options of each row.

A member beats the value λ exactly when Σ (gamble − λ) · p is positive, which is linear in each
row. So the search looks for such a member, raises λ to its value, and starts again (Dinkelbach's
iteration). Many branches are bounded at once, in floats. A branch is closed, or an option dropped,
only if floats say so by more than their rounding error, or by the same bound in integers.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property

import numpy as np

from credal_exact.engine.factors import FactorSet
from credal_exact.engine.problems import Problem, Solution
from credal_exact.engine.search.branches import Layer, layers_of, split
from credal_exact.engine.search.fixing import greatest_gains
from credal_exact.engine.search.margins import Margins, margins
from credal_exact.engine.search.members import climb, member_tables, round_off, solve_tight, totals
from credal_exact.engine.search.ordering import Style
from credal_exact.engine.search.relaxation import Range, relax, urgencies, weight_ranges
from credal_exact.engine.search.stages import Line
from credal_exact.engine.standings import Standing
from credal_exact.model.arrays import Array, quotients

MAX_SEARCH_ENTRIES = 4_000_000
# Branches are bounded together until their arrays have about so many entries in all.
_BATCH_ENTRIES = 400_000
# A pass takes little longer for so many entries than for one, so small trees are split deeper.
_FREE_ENTRIES = 8_000
# A branch that has lost this share of its choices is bounded again before it is split.
_PROGRESS = 0.2
_RESTARTS = 32


class Search:
    """Optimises over the product of `factors`, which are all that remains of `problem`."""

    def __init__(
        self,
        problem: Problem,
        factors: Sequence[FactorSet],
        style: Style = Style.CHILDREN_FIRST,
        limit: int = MAX_SEARCH_ENTRIES,
    ) -> None:
        self.problem = problem
        targets = {v: problem.sizes[v] for v in problem.targets}
        self.line = line = Line(factors, targets, problem.conditional, style, limit)
        self.denominator = math.prod(factor.denominator for factor in factors)
        self.peaks = [table.max() or 1 for table in line.tables]
        self.floats = list(map(quotients, line.tables, self.peaks))
        self.root = np.concatenate(list(map(_distinct_options, line.tables)))[:, None]
        self.rows = sum(map(len, line.tables))
        batch = _BATCH_ENTRIES // line.work
        self.batch = min(batch, 1024) if batch >= 8 else 1

    @cached_property
    def margins(self) -> Margins:
        """The bounds on the errors of floats."""
        with np.errstate(all="ignore"):
            return margins(self.line.stages, self.floats)

    def excludes(self, standing: Standing, level: Fraction) -> bool:
        """Whether the bound shows, in floats and with no branching, that none beats `level`."""
        with np.errstate(all="ignore"):
            return _Tree(self, standing, level).closes_at_once()

    def explore(
        self, standing: Standing, level: Fraction | None = None, until_better: bool = False
    ) -> Iterator[int]:
        """Show that no member beats the standing's aim, or `level`, and report those that do.

        Yield the number of branches that were bounded, after each batch of them.
        """

        def aim() -> Fraction:
            is_beyond = level is not None and standing.is_better(level, standing.aim)
            return level if level is not None and is_beyond else standing.aim

        while True:
            tree = _Tree(self, standing, aim())
            while tree.value == aim():
                with np.errstate(all="ignore"):
                    count = tree.grow()
                if is_closed := not tree.pending and tree.value == aim():
                    standing.limit(tree.value)
                yield count
                if is_closed:
                    return
            if until_better:
                return


def _distinct_options(table: Array) -> Array:
    """Mark the options of each row, but for the copies of its first that pad it."""
    differs = (table != table[:, :1]).any(axis=(2, 3))
    differs[:, 0] = True
    return np.asarray(differs.ravel())


class _Tree:
    """The search for a member that beats `value`, put as Σ gamble · p > threshold."""

    def __init__(self, search: Search, standing: Standing, value: Fraction) -> None:
        self.search, self.standing, self.value = search, standing, value
        self.line, self.pending, self.batches = search.line, [search.root], 0
        payoffs, scale, sense = standing.objective
        self.unit = Fraction(sense, scale * value.denominator)
        gamble = payoffs.reshape(-1, 1, 1, 1) * (sense * value.denominator)
        offset = sense * scale * value.numerator
        gamble, self.threshold = (
            (gamble - offset, 0)
            if search.problem.conditional
            else (gamble, offset * search.denominator)
        )
        peak, place = max(map(abs, gamble.flat)) or 1, self.line.gamble
        self.tables, self.floats = list(self.line.tables), list(search.floats)
        self.tables[place] = self.tables[place] * gamble
        self.floats[place] = quotients(self.tables[place], peak)
        try:
            self.float_threshold = self.threshold and self.threshold / (
                peak * math.prod(search.peaks)
            )
        except OverflowError:
            self.float_threshold = math.nan

    @property
    def error(self) -> float:
        """The most by which floats can be wrong about a bound's excess over the threshold."""
        return self.search.margins.bound + abs(self.float_threshold) * 2.0**-50

    def grow(self) -> int:
        """Bound the latest branches, and put their halves in their place. Return how many."""
        if self.line.is_tight:
            value, mask = solve_tight(self.line.stages, self.tables)
            self.pending.clear()
            self._offer(mask, value)
            return 1
        if not self.standing.best and not self.batches and self._climb(self._random_members(1)):
            return 0
        taken = [self.pending.pop()]
        while self.pending and sum(masks.shape[1] for masks in taken) < self.search.batch:
            taken.append(self.pending.pop())
        masks = np.concatenate(taken[::-1], axis=1)
        masks, rest = masks[:, -self.search.batch :], masks[:, : -self.search.batch]
        self.batches += 1
        left = [rest, *self._in_floats(masks.copy())]
        self.pending += [branches for branches in left if branches.size]
        return masks.shape[1]

    def closes_at_once(self) -> bool:
        """Whether the bound for the whole sets is certainly below the threshold."""
        return bool(relax(*self._whole)[0][0] - self.float_threshold < -self.error)

    def _in_floats(self, masks: Array) -> Iterator[Array]:
        """Yield the branches that are left of `masks`."""
        line, error, gain_errors = self.line, self.error, self.search.margins.gains
        layers = layers_of(line.stages, self.floats, masks)
        ranges = weight_ranges(layers, line.gamble, masks.shape[1])
        bounds, covers = relax(layers, ranges)
        excess = bounds - self.float_threshold
        is_open = ~(excess < -error)
        if not is_open.any():
            return
        members = round_off(layers, masks, [cover and cover.worths for cover in covers], ranges)
        starts = members.masks[:, np.argsort(-members.values)[:_RESTARTS]]
        # Local search often misses the optimum, so it also starts afresh now and then.
        if is_due := self.batches >= 8 and self.batches.bit_count() == 1:
            starts = np.hstack([starts, self._random_members(min(self.search.batch, _RESTARTS))])
        if (is_due or members.values.max() - self.float_threshold > error) and self._climb(starts):
            return
        before, gains = masks.sum(axis=0), greatest_gains(layers, ranges, line.gamble)
        for layer, cover, gain, gain_error in zip(layers, covers, gains, gain_errors, strict=True):
            if cover and gain is not None:
                hopeless = excess - cover.loss < -2 * error
                left = layer.alive & ~hopeless & ~(gain < -gain_error[layer.free, None, None])
                layer.part(masks)[layer.free] = left
                is_open &= left.any(axis=1).all(axis=0)
        choices = masks.sum(axis=0) - self.search.rows
        is_clear = is_open & (excess > 4 * error)
        again = is_clear & (choices < (1 - _PROGRESS) * (before - self.search.rows))
        to_split = is_clear & ~again & (choices > 0)
        for column in np.flatnonzero(is_open & ~again & ~to_split):
            yield from self._in_integers(masks[:, [column]])
        if to_split.any():
            urgent = urgencies(layers, ranges, covers, members.weights)[:, to_split]
            yield split(layers, masks[:, to_split], urgent, _FREE_ENTRIES // line.work)
        yield masks[:, again]

    def _in_integers(self, mask: Array) -> Iterator[Array]:
        """Do the same for one branch that floats cannot decide."""
        if self.standing.is_better(self.standing.aim, self.value):
            return  # the tree is out of date
        layers = layers_of(self.line.stages, self.tables, mask)
        ranges = weight_ranges(layers, self.line.gamble, 1)
        (bound,), covers = relax(layers, ranges)
        if bound <= self.threshold:
            return
        members = round_off(layers, mask, [cover and cover.worths for cover in covers], ranges)
        if members.values[0] > self.threshold:
            self._offer(members.masks[:, 0], members.values[0])
        else:
            urgent = urgencies(layers, ranges, covers, members.weights)
            yield split(layers, mask, urgent, 2)

    @cached_property
    def _whole(self) -> tuple[list[Layer], list[Range]]:
        layers = layers_of(self.line.stages, self.floats, self.search.root)
        return layers, weight_ranges(layers, self.line.gamble, 1)

    def _random_members(self, count: int) -> Array:
        rng, masks = np.random.default_rng(self.batches), self.search.root.repeat(count, axis=1)
        for layer in self._whole[0]:
            if len(layer.free):
                layer.part(masks)[layer.free] = layer.best(
                    rng.random((*layer.alive.shape[:2], count))
                )
        return masks

    def _climb(self, masks: Array) -> bool:
        """Look for a better member near those of `masks`. Return whether one was found."""
        tables = member_tables(self.line.stages, self.floats, masks)
        mask, value = climb(
            *self._whole, masks, tables, self.line.gamble, self.search.problem.is_ratio
        )
        return value - self.float_threshold > self.error and self._offer(mask)

    def _offer(self, mask: Array, total: int | None = None) -> bool:
        """Report a member if it beats the value. `total` is its Σ gamble · p, if that is known."""
        if total is not None and total <= self.threshold:
            return False
        stages, mass = self.line.stages, self.search.denominator
        tables = member_tables(stages, self.tables, mask[:, None])
        gain = (totals(stages, tables)[0] if total is None else total) - self.threshold
        if gain > 0:
            if self.search.problem.conditional:
                tables[self.line.gamble] = np.ones_like(tables[self.line.gamble])
                mass = totals(stages, tables)[0]
            value = self.value + Fraction(gain, mass) * self.unit
            self.standing.offer(Solution(value, self.line.choice(mask)))
        return bool(gain > 0)
