"""Beating a value, as a question of sign, and what one line of stages can say about it.

A member beats the value λ exactly when Σ (gamble − λ) · p is positive, which is linear in each row.
A branch is closed, or an option dropped, only if floats say so by more than their rounding error,
or by the same bound in integers.
"""

from __future__ import annotations

import math
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from _exact_core.budget import check_size
from credal_exact.engine.factors import ADVICE, footprint
from credal_exact.engine.problems import Objective, Solution
from credal_exact.engine.search.branches import Layer, layers_of
from credal_exact.engine.search.fixing import greatest_gains
from credal_exact.engine.search.lines import Line
from credal_exact.engine.search.margins import FLOOR
from credal_exact.engine.search.members import climb, member_tables, round_off, solve_tight, totals
from credal_exact.engine.search.relaxation import Cover, Range, relax, urgencies, weight_ranges
from credal_exact.model.arrays import Array, quotients

_MAX_EXACT_ENTRIES = 4_000_000


class Narrowed(NamedTuple):
    """Which branches a bound leaves open, what is left of them, and how it was found."""

    is_open: Array
    masks: Array
    excess: Array
    layers: list[Layer]
    ranges: list[Range]
    covers: list[Cover | None]


class Verdict(NamedTuple):
    """The branches that a bound leaves open, without the options that cannot help.

    Each has its place among those judged, its bound's `excess` over the goal, a good member with
    that member's own excess, and for each row the urgency of splitting it.
    """

    places: Array
    masks: Array
    excess: Array
    members: Array
    values: Array
    urgencies: Array


class Goal:
    """Beating `value`, put as Σ gamble · p > threshold, in integers and in floats."""

    def __init__(self, line: Line, objective: Objective, value: Fraction) -> None:
        self.line, self.value, (payoffs, scale, sense) = line, value, objective
        self.unit = Fraction(sense, scale * value.denominator)
        gamble = payoffs.reshape(-1, 1, 1, 1) * (sense * value.denominator)
        offset = sense * scale * value.numerator
        self.threshold = 0 if line.problem.conditional else offset * line.denominator
        self.tables = list(line.tables)
        self.tables[line.gamble] = line.tables[line.gamble] * (
            gamble - offset if line.problem.conditional else gamble
        )
        self.peak = abs(self.tables[line.gamble]).max() or 1

    @cached_property
    def floats(self) -> list[Array]:
        """The tables, each scaled to at most 1."""
        floats = list(self.line.floats)
        floats[self.line.gamble] = quotients(self.tables[self.line.gamble], self.peak)
        return floats

    @cached_property
    def float_threshold(self) -> float:
        """The threshold, on the scale of the floats."""
        try:
            return self.threshold and float(
                self.threshold / (self.peak * math.prod(self.line.peaks))
            )
        except OverflowError:
            return math.nan

    @property
    def error(self) -> float:
        """The most by which floats can be wrong about an excess."""
        return self.line.margins.bound + abs(self.float_threshold) * 2.0**-50

    @cached_property
    def _whole(self) -> tuple[list[Layer], list[Range]]:
        layers = layers_of(self.line.stages, self.floats, self.line.root)
        return layers, weight_ranges(layers, self.line.gamble, 1)

    @np.errstate(all="ignore")
    def excess(self) -> float:
        """Return the excess of the bound for the whole sets, in floats."""
        return float(relax(*self._whole)[0][0] - self.float_threshold)

    def lead(self, excess: float) -> float:
        """Return the most by which a member can beat the value, if it has at most this excess."""
        if not (self.line.problem.conditional and self.line.least_mass > 0 and excess < math.inf):
            return math.inf
        scale = float(self.peak * abs(self.unit)) * (1 + 2.0**-40)
        return max(excess + self.error, 0) / self.line.least_mass * scale + FLOOR

    def narrow(self, masks: Array, drift: Fraction = Fraction(0)) -> Narrowed:
        """Bound some branches in floats, and drop the options that cannot help.

        An option that loses to another is dropped only if it also does for every value up to
        `drift` beyond the goal's. The drift must be small, or the margins would not hold.
        """
        line, masks = self.line, masks.copy()
        layers = layers_of(line.stages, self.floats, masks)
        drifting, gamble = list(layers), layers[line.gamble]
        if drift and line.problem.conditional:
            fall = float(2 * drift / abs(self.unit) / self.peak)
            drifting[line.gamble] = gamble._replace(least=gamble.least - fall)
        ranges = weight_ranges(drifting, line.gamble, masks.shape[1])
        bounds, covers = relax(layers, ranges)
        excess = bounds - self.float_threshold
        if (is_open := ~(excess < -self.error)).any():
            gains = greatest_gains(drifting, ranges, line.gamble)
            for layer, cover, gain, error in zip(
                layers, covers, gains, line.margins.gains, strict=True
            ):
                if cover and gain is not None:
                    is_hopeless = excess - cover.loss < -2 * self.error
                    is_dominated = gain < -error[layer.free, None, None]
                    left = layer.alive & ~is_hopeless & ~is_dominated
                    layer.part(masks)[layer.free] = left
                    is_open &= left.any(axis=1).all(axis=0)
        return Narrowed(is_open, masks, excess, layers, ranges, covers)

    def judge(self, masks: Array) -> Verdict | None:
        """Narrow some branches, and find a good member of each. Return None if all are closed."""
        is_open, masks, excess, layers, ranges, covers = self.narrow(masks)
        if not len(places := np.flatnonzero(is_open)):
            return None
        members = round_off(layers, masks, [cover and cover.worths for cover in covers], ranges)
        urgent = urgencies(layers, ranges, covers, members.weights)
        found = masks, excess, members.masks, members.values - self.float_threshold, urgent
        return Verdict(places, *(array.take(places, axis=-1) for array in found))

    def judge_exactly(self, mask: Array) -> Solution | Array | None:
        """Bound a branch in integers. Return a better member, the urgencies, or None if closed."""
        line = self.line
        if line.is_tight:
            return self.better(*solve_tight(line.stages, self.tables))
        if not line.choices(mask):
            return self.better(mask[:, 0])
        size = footprint(sum(stage.copies.shape[1] for stage in line.stages), line.denominator)
        check_size(size, _MAX_EXACT_ENTRIES, "entries to settle a tie", ADVICE)
        layers = layers_of(line.stages, self.tables, mask)
        ranges = weight_ranges(layers, line.gamble, 1)
        (bound,), covers = relax(layers, ranges)
        if bound <= self.threshold:
            return None
        members = round_off(layers, mask, [cover and cover.worths for cover in covers], ranges)
        found = self.better(members.masks[:, 0], members.values[0])
        return found or urgencies(layers, ranges, covers, members.weights)

    def random_members(self, count: int, seed: int) -> Array:
        """Return some members, as masks."""
        rng, masks = np.random.default_rng(seed), self.line.root.repeat(count, axis=1)
        for layer in self._whole[0]:
            layer.part(masks)[layer.free] = layer.best(rng.random((*layer.alive.shape[:2], count)))
        return masks

    def climb(self, masks: Array) -> Solution | None:
        """Look for a member that beats the value, by local search from those of `masks`."""
        line = self.line
        tables = member_tables(line.stages, self.floats, masks)
        mask, total = climb(*self._whole, masks, tables, line.gamble, line.problem.is_ratio)
        return self.better(mask) if total - self.float_threshold > self.error else None

    def better(self, mask: Array, total: int | None = None) -> Solution | None:
        """Evaluate a member in integers, unless its `total` is known. Return it if it is better."""
        if total is not None and total <= self.threshold:
            return None
        line, mass = self.line, self.line.denominator
        tables = member_tables(line.stages, self.tables, mask[:, None])
        gain = (totals(line.stages, tables)[0] if total is None else total) - self.threshold
        if gain <= 0:
            return None
        if line.problem.conditional:
            tables[line.gamble] = np.ones_like(tables[line.gamble])
            mass = totals(line.stages, tables)[0]
        return Solution(self.value + Fraction(gain, mass) * self.unit, line.choice(mask))
