"""Pareto dominance between the rows of an array of integers. No float is involved."""

from __future__ import annotations

from fractions import Fraction

import numpy as np

from _exact_core.budget import check_time
from credal_exact.model.arrays import Array
from credal_exact.model.effort import spend

_BATCH = 256


def undominated(points: Array) -> Array:
    """Return the positions of the points that no other dominates, and of equal ones the first.

    >>> undominated(np.array([[1, 1], [2, 1], [0, 3], [2, 1]], object))
    array([1, 2])
    """
    ranks = _ranks(points)
    if len(ranks) == 2:
        return _staircase(*ranks)
    # In this order a point can only be dominated by an earlier one, so the first is safe.
    pending = np.argsort(-ranks.sum(axis=0), kind="stable")
    ranks, front = ranks.take(pending, axis=1), []
    while len(pending):
        count = min(_BATCH, len(pending), 1 + 2**22 // len(pending))
        spend(100 * len(ranks) + (count + 20) * ranks.size // 50)
        covered = np.ones((count, len(pending)), bool)
        covered[:, :count] = np.triu(covered[:, :count], 1)
        for entry in ranks:
            covered &= entry[:count, None] >= entry
        alive = np.flatnonzero(~covered.any(axis=0))
        front.append(pending[alive[alive < count]])
        pending, ranks = pending[alive[alive >= count]], ranks.take(alive[alive >= count], axis=1)
    return np.sort(np.concatenate(front))


def _staircase(across: Array, up: Array) -> Array:
    """In a plane, sweep from the right and keep each point that is higher than all before it."""
    order = np.lexsort((-up, -across))
    return np.sort(order[np.diff(np.maximum.accumulate(up[order]), prepend=-1) > 0])


def _ranks(points: Array) -> Array:
    """Replace each entry by its rank in its column, which fits a machine integer. Transposed."""
    ranks = np.empty(points.shape[::-1], np.int32)
    for position, column in enumerate(points.T.tolist()):
        check_time()
        rank = {value: place for place, value in enumerate(sorted(set(column)))}
        ranks[position] = list(map(rank.__getitem__, column))
    return ranks


def significant_bits(epsilon: Fraction) -> int:
    """Return how many leading bits to compare, so that a rounding loses a factor under 1 + ε.

    Rounding to b bits loses a factor under 1 + 2^(1−b).

    >>> significant_bits(Fraction(1, 10))
    5
    """
    return 1 + max(int(1 / epsilon), 1).bit_length()


def rounded_down(points: Array, bits: int) -> Array:
    """Keep the leading `bits` of each entry, which puts it on a nearly geometric grid."""

    def leading(entry: int) -> int:
        dropped = max(entry.bit_length() - bits, 0)
        return entry >> dropped << dropped

    return np.asarray(np.frompyfunc(leading, 1, 1)(points))
