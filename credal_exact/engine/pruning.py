"""The rules for which members of a set are worth keeping."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from credal_exact.engine.factors import FactorSet, Scope, keep_groups, keep_options
from credal_exact.engine.hulls import FEW_POINTS, extreme_points, extreme_rays
from credal_exact.model.arrays import Array, distinct, length_cost
from credal_exact.model.dominance import rounded_down, undominated
from credal_exact.model.effort import spend

# With evidence, Pareto elimination carries pairs (p(q, e), p(¬q, e)) along this extra variable.
SIDE = -1


@dataclass(frozen=True)
class Pruning:
    """Keeps every distinct member. Subclasses keep fewer.

    The FPTAS sets `bits`, and then only so many leading bits of each entry are compared.
    """

    bits: int | None = field(default=None, kw_only=True)

    def select(self, points: Array, variables: Scope) -> Array:
        """Return the positions to keep among `points`, which are potentials over `variables`."""
        return distinct(points)

    def select_members(self, factor: FactorSet) -> Array:
        """Return the groups to keep in an extensive set."""
        return self.select(factor.table.reshape(factor.groups, -1), factor.scope)

    def select_options(self, factor: FactorSet) -> Array:
        """Return the options to keep, by group, new option and row. Short rows are padded."""
        rows, joint = factor.by_rows(), factor.joint
        kept = [
            self.select(rows[group, :, row], joint)
            for group, row in np.ndindex(factor.groups, factor.rows)
        ]
        picks = np.empty((len(kept), max(map(len, kept))), int)
        for line, positions in zip(picks, kept, strict=True):
            line[:] = positions[0]
            line[: len(positions)] = positions
        return picks.reshape(factor.groups, factor.rows, -1).transpose(0, 2, 1)

    def prune(self, factor: FactorSet) -> FactorSet:
        """Drop the options of each row, or else the members, that are not worth keeping."""
        if factor.options > 1:
            return keep_options(factor, self.select_options(factor))
        if factor.groups > 1:
            return keep_groups(factor, self.select_members(factor))
        return factor


def _least_and_greatest(factor: FactorSet) -> Array:
    """Select both ends of rows whose options are single numbers."""
    spend(200 + 2 * factor.table.size)
    numbers = factor.by_rows()[..., 0]
    return np.stack([numbers.argmin(axis=1), numbers.argmax(axis=1)], axis=1)


@dataclass(frozen=True)
class HullPruning(Pruning):
    """Keeps the extreme points. An objective is linear in each set, so one of them is optimal.

    A posterior is a ratio, in which the scale of a whole potential cancels. With `up_to_scale`,
    only the extreme rays of a set are kept. With `bits`, members that agree in so many leading bits
    of every entry count as one: each ε-dominates the others, for upper and lower bounds at once.
    """

    up_to_scale: bool

    def select(self, points: Array, variables: Scope) -> Array:
        return extreme_points(points)

    def select_members(self, factor: FactorSet) -> Array:
        points = factor.table.reshape(factor.groups, -1)
        extreme = extreme_rays if self.up_to_scale else extreme_points
        if not self.bits:
            return extreme(points)
        kept = self._one_for_each_cell(points, self.bits)
        return np.asarray(kept[extreme(points[kept])])

    def _one_for_each_cell(self, points: Array, bits: int) -> Array:
        spend(500 + points.size * (20 + 3 * length_cost(points)))
        if self.up_to_scale:
            # A quotient that is not 0 has over `bits` bits, so the floor keeps it in its cell.
            peaks = np.maximum(points.max(axis=1, keepdims=True), 1)
            spread = peaks.max() // np.where(points != 0, points, peaks).min()
            points = (points << (bits + spread.bit_length())) // peaks
        return distinct(rounded_down(points, bits))

    def select_options(self, factor: FactorSet) -> Array:
        if not factor.joint:
            return _least_and_greatest(factor)
        on_a_line = factor.groups == 1 and factor.table.size == 2 * factor.options * factor.rows
        if factor.options <= (2 if on_a_line else FEW_POINTS):
            everything = np.arange(factor.options)[:, None]
            return np.broadcast_to(everything, (factor.groups, factor.options, factor.rows))
        return super().select_options(factor)

    def prune(self, factor: FactorSet) -> FactorSet:
        if factor.outline is not None:
            return factor
        factor = super().prune(factor)
        if factor.options == 1:
            return factor
        if factor.groups == 1:
            return replace(factor, outline=factor.table)
        if not factor.joint:
            # Every row is a (least, greatest) pair, so the same sums of options are extreme.
            ends = np.zeros((1, *factor.table.shape[1:]), object)
            ends[:, 1] = 1
            return replace(factor, outline=ends)
        return factor


@dataclass(frozen=True)
class ParetoPruning(Pruning):
    """Keeps the Pareto set, or with `bits` an ε-Pareto set that compares only so many bits.

    `sense` is 1 for an upper bound and −1 for a lower. If `paired`, it applies to p(q, e), and its
    reverse to p(¬q, e). A set that feeds both alike has no dominated members.
    """

    sense: int
    paired: bool

    def gains(self, points: Array, variables: Scope) -> Array:
        """Return the points such that more is better in every entry."""
        spend(3000 + 30 * points.size * length_cost(points))
        if self.bits:
            points = rounded_down(points, self.bits)
        if not self.paired:
            return points * self.sense
        signs = np.array([[self.sense], [-self.sense]], object)
        halves = points.reshape(len(points), 2 if SIDE in variables else 1, -1)
        return np.asarray(halves * signs).reshape(len(points), -1)

    def select(self, points: Array, variables: Scope) -> Array:
        gains = self.gains(points, variables)
        return distinct(gains) if self.paired and SIDE not in variables else undominated(gains)

    def select_options(self, factor: FactorSet) -> Array:
        if factor.joint:
            return super().select_options(factor)
        ends = _least_and_greatest(factor)
        return ends if self.paired else ends[:, [int(self.sense > 0)]]
