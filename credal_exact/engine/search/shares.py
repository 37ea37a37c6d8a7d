"""Sharing the charge for each pair of options between the two, so that neither comes to gain.

Every option has a *power*, and a pair is shared in proportion to the powers. Any positive powers
give a true bound. They start from what each option loses on its own, and after a pass they are
adjusted, by a factor called the *boost*, so that no option would be charged more than it loses.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from credal_exact.engine.search.relaxation import TINY
from credal_exact.model.arrays import Array
from credal_exact.model.effort import spend

_LEAST_POWER = 1e-150
# As shares of what two options lose: the least pair that is weighed when powers are adjusted, and
# the least waste for which a pair becomes a term.
_SLIGHT = 0.002
_WASTEFUL = 0.07
# So many pairs are weighed at most, for each option.
_MOST_WEIGHED = 100
_ADJUSTMENTS = 6


class Accounts:
    """The constant, loss and power of each term in one pass of `pairs`.

    Terms are numbered: first the options by their slots, then the pairs, and last the reference.
    Terms that exclude each other have the same number in `rows`: the options of one row, and the
    pairs of the same two rows.
    """

    def __init__(self, rows: Array, boosts: Array, pairs_per_option: float) -> None:
        self.boosts, self.pairs_per_option, self.slots = boosts, pairs_per_option, len(rows)
        self.reference = self.slots + int(pairs_per_option * self.slots)
        self.rows = np.concatenate([rows, np.full(self.reference + 1 - self.slots, -1)])
        self.totals, self._losses, self._powers = np.zeros((3, self.reference + 1))
        self._parents = np.zeros((2, self.reference), int)
        self._next = self.slots
        # The two options of each charged pair, and its size.
        self._charges: list[tuple[Array, Array, Array]] = []

    def open(self, slots: Array, losses: Array, doubts: Array) -> None:
        """Record what some options lose on their own, and gain in those contexts where they do."""
        self._losses[slots] = losses = np.maximum(losses, 0)
        sureness = losses / (losses + 2 * abs(doubts) + TINY)
        self._powers[slots] = losses * sureness * self.boosts[slots] + _LEAST_POWER

    def share(self, own: Array, other: Array) -> Array:
        """Return the part of a pair that is charged to its term `own`."""
        powers = self._powers[own]
        return np.asarray(powers / (powers + self._powers[other]))

    def note(
        self, slots: Array, is_real: Array, terms: Array, raised: Array, true: Array
    ) -> tuple[tuple[Array, ...], Array]:
        """Record the pairs of some options with `terms`, by their values at the reference.

        Return the places of those that are to be terms of their own, and their numbers.
        """
        losses = self._losses[slots][..., None] + self._losses[terms]
        is_large = (raised > _SLIGHT * losses) & is_real[..., None] & (terms < self.slots)
        large = _greatest(np.flatnonzero(is_large), raised.ravel(), _MOST_WEIGHED * slots.size)
        row, option, term = places = np.unravel_index(large, raised.shape)
        first, second, sizes, losses = (
            slots[row, option],
            terms[term],
            raised[places],
            losses[places],
        )
        wastes = sizes - np.maximum(true[places], 0)
        room = int(is_real.sum() * self.pairs_per_option)
        kept = _greatest(np.flatnonzero(wastes > _WASTEFUL * losses), wastes, room)
        pairs = np.arange(self._next, self._next + len(kept))
        self._next += len(kept)
        self._parents[:, pairs] = parents = np.array([first[kept], second[kept]])
        self._losses[pairs], self._powers[pairs] = losses[kept], self._powers[parents].sum(axis=0)
        self.rows[pairs] = (1 + self.rows[parents[0]]) * self.slots + self.rows[parents[1]]
        sizes[kept] = 0
        self._charges.append((first, second, sizes))
        return (row[kept], option[kept], term[kept]), pairs

    def settle(self) -> Array:
        """Charge the pairs that were terms, and return the most that each option can gain."""
        first, second = self._parents[:, self.slots : self._next]
        self._charges.append((first, second, self.totals[self.slots : self._next].clip(0)))
        loads = _Charges(self._charges[-1:], self.rows).loads(self._powers[: self.slots])
        return np.asarray(self.totals[: self.slots] + loads)

    def review(self, gains: Array) -> tuple[Array, Array]:
        """Return how far each option is to blame for the positive `gains`, and better boosts."""
        charges = _Charges(self._charges, self.rows)
        powers, losses = self._powers[: self.slots], self._losses[: self.slots]
        factors, excess, actual = np.ones(self.slots), np.maximum(gains, 0), gains + losses
        parts = (excess / (actual + TINY))[charges.own] * charges.shares(powers)
        blame = excess + np.bincount(charges.other, parts, self.slots)
        # The more an option loses, the sooner the branch that has it closes.
        blame *= np.sqrt(losses + excess.sum() / 100)
        unrecorded = np.maximum(actual - charges.loads(powers), 0)
        for _ in range(_ADJUSTMENTS):
            loads = charges.loads(powers * factors) + unrecorded * np.minimum(factors, 1)
            factors *= np.clip(losses / (loads + TINY), 0.3, 3) ** 0.7
        return blame, np.where(losses > 0, (self.boosts * factors).clip(1e-6, 1e6), self.boosts)


def _greatest(places: Array, values: Array, count: int) -> Array:
    """Return at most `count` of the `places`: those that have the greatest values."""
    if len(places) <= count:
        return places
    return np.asarray(places[np.argpartition(-values[places], count)[:count]])


class _Charges:
    """Some pairs, each listed twice: once with each of its options as its `own`."""

    def __init__(self, pairs: Sequence[tuple[Array, Array, Array]], rows: Array) -> None:
        first, second, sizes = map(np.concatenate, zip(*pairs, strict=True))
        spend(2000 + 8 * len(sizes))
        own, other = np.concatenate([first, second]), np.concatenate([second, first])
        order = np.argsort(keys := own * len(rows) + rows[other])
        self.own, self.other, self.sizes = own[order], other[order], np.tile(sizes, 2)[order]
        self.starts = np.flatnonzero(np.diff(keys[order], prepend=-1))

    def shares(self, powers: Array) -> Array:
        mine = powers[self.own]
        return np.asarray(self.sizes * (mine / (mine + powers[self.other])))

    def loads(self, powers: Array) -> Array:
        """Sum the shares of each option. Of its pairs with one row, only the greatest counts."""
        greatest = np.maximum.reduceat(self.shares(powers), self.starts)
        return np.bincount(self.own[self.starts], greatest, len(powers))
