"""Branches of the search. A branch is a mask that tells which options of each row are left."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from credal_exact.engine.search.stages import Stage, charge
from credal_exact.model.arrays import Array
from credal_exact.model.effort import spend


class Layer(NamedTuple):
    """What some branches have left of a stage's table.

    `least` and `greatest` bound each entry. The rows that still have a choice in some branch are
    `free`, with their `options` and, by row, option and branch, which of those are `alive`.
    """

    stage: Stage
    least: Array
    greatest: Array
    free: Array
    options: Array
    alive: Array

    def worths(self, spread: Array) -> Array:
        """Multiply every option of the free rows into a function: by row, option and context."""
        own = spread[self.free]
        charge(own, 3 * self.options.shape[1])
        worths = self.options.swapaxes(1, 2) @ own.reshape(*own.shape[:3], -1)
        return worths.swapaxes(1, 2).reshape(*self.options.shape[:2], -1, spread.shape[-1])

    def by_row(self, weights: Array) -> Array:
        """Lay out the weights that come from above by row, context and branch."""
        return weights.reshape(len(self.least), -1, weights.shape[-1])

    def best(self, scores: Array) -> Array:
        """Mark, in each free row, the option with the greatest score of those alive."""
        places = np.where(self.alive, scores, -np.inf).argmax(axis=1)
        return np.asarray(places[:, None] == np.arange(scores.shape[1])[:, None])

    def part(self, masks: Array) -> Array:
        """Return a view of this stage's part of some masks, by row, option and branch."""
        return masks[self.stage.slots].reshape(len(self.least), -1, masks.shape[-1])


def layers_of(stages: Sequence[Stage], tables: Sequence[Array], masks: Array) -> list[Layer]:
    """Return what the branches in the columns of `masks` have left of each stage."""
    layers = []
    for stage, table in zip(stages, tables, strict=True):
        alive = masks[stage.slots].reshape(*table.shape[:2], -1)
        least = greatest = table[:, 0, :, :, None]
        free = np.zeros(0, int)
        if table.shape[1] > 1:
            spend(1000 + table.size * masks.shape[1] // 8)
            greatest = (left := table[..., None] * alive[:, :, None, None]).max(axis=1)
            least = np.where(alive[:, :, None, None], left, greatest[:, None]).min(axis=1)
            free = np.flatnonzero((alive.sum(axis=1) > 1).any(axis=1))
        layers.append(Layer(stage, least, greatest, free, table[free], alive[free]))
    return layers


class Row(NamedTuple):
    """Where a row's options start in a mask, and their entries in floats."""

    start: int
    options: Array


def split(rows: Sequence[Row], masks: Array, urgencies: Array, enough: int) -> Array:
    """Halve the most urgent row of each branch, and go on until there are `enough` branches."""
    starts = np.array([row.start for row in rows])
    stops = np.append(starts[1:], len(masks))
    while True:
        has_choice = np.add.reduceat(masks, starts, axis=0, dtype=int) > 1
        chosen = np.where(has_choice, urgencies, -np.inf).argmax(axis=0)
        wanted = has_choice.any(axis=0)
        # A branch with no choice left stays whole. The others lie beside their other halves.
        parents = np.arange(len(chosen)).repeat(1 + wanted)
        firsts = np.searchsorted(parents, np.arange(len(chosen)))
        masks, urgencies = masks.take(parents, axis=1), urgencies.take(parents, axis=1)
        for row in np.unique(chosen[wanted]):
            own, columns = slice(starts[row], stops[row]), firsts[wanted & (chosen == row)]
            half = _half(rows[row].options, masks[own, columns])
            masks[own, columns] = half
            masks[own, columns + 1] &= ~half
        if len(parents) >= enough or not wanted.any():
            return masks


def _half(options: Array, alive: Array) -> Array:
    """Mark some but not all of the options alive: those that are high where they differ most."""
    entries = options[:, :, None]
    spend(3000 + entries.size * alive.shape[1] // 4)
    high = (entries * alive[:, None]).max(axis=0)
    low = np.where(alive[:, None], entries, high).min(axis=0)
    widest, every = (high - low).argmax(axis=0), np.arange(alive.shape[1])
    low, high = low[widest, every], high[widest, every]
    half = alive & (entries[:, widest, 0] - low > high - entries[:, widest, 0])
    # Floats may not tell the options apart.
    return np.asarray(np.where(half.any(axis=0), half, alive & (alive.cumsum(axis=0) == 1)))
