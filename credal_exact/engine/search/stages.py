"""One stage of the line that every pass of the search runs along.

Going up, from children to parents, a stage multiplies its table into a *function* and sums out the
variables that no later stage has. Going down, it does the same to the *weights* of the function's
entries. At every stage, the sum of weight times function is the same number: Σ gamble · p.

A table has the axes row, option, kept entry and summed entry. A row's *contexts* are the entries
of the function that belong to it. Arrays end in an axis that runs over several branches at once.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from credal_exact.model.arrays import Array, length_cost
from credal_exact.model.effort import spend


class Stage(NamedTuple):
    """One step of a pass."""

    # By row, kept entry, summed entry and the other variables: a position in the function before.
    positions: Array
    # For each position in the function before, the places in `positions` that have it.
    copies: Array
    # Where its rows lie among those of all stages, and where their options do.
    rows: slice
    slots: slice

    def spread(self, function: Array) -> Array:
        """Lay out the function that comes from below, to be multiplied by a table."""
        return np.asarray(function.take(self.positions, axis=0))

    def gather(self, products: Array) -> Array:
        """Sum products that are laid out as `spread` does, which gives the weights to pass down."""
        products = products.reshape(self.positions.size, -1)
        if len(self.copies) == 1:
            return np.asarray(products.take(self.copies[0], axis=0))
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
