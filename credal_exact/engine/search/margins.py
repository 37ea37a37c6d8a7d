"""How wrong the search's passes can be when they run on floats.

Every number in a pass is a sum of products of table entries. An entry is rounded once, a product
once, and a sum once for each term, while a maximum or a minimum adds no error. So the error is at
most a small share of the same sum with each factor at its greatest size. The u of the bound may be
anything, so its own error does not matter; it lies between the worths of the row's options.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from credal_exact.engine.search.branches import layers_of
from credal_exact.engine.search.relaxation import top_size
from credal_exact.engine.search.stages import Stage, terms, through
from credal_exact.model.arrays import ROUNDOFF, Array

# It is added to every size, so that the margins also cover underflow, which loses under 2^−1074.
FLOOR = 2.0**-900
# A gain is a difference of two worths, times a weight that is given by two ends.
_SAFETY = 16


class Margins(NamedTuple):
    """The most that a bound can be wrong, and by stage and row, a gain of one option over another.

    They hold in every branch, for every gamble within ±1. They are not finite if floats overflow.
    """

    bound: float
    gains: list[Array]
    # By stage, row and context, a size that no weight exceeds.
    weights: list[Array]
    # The most roundings of a sum over all the entries of a stage.
    roundings: int

    def rate(self, terms: int) -> float:
        """Return the error of a pass of `pairs` with so many terms, as a share of their size."""
        return _SAFETY * (self.roundings + terms) * ROUNDOFF


def margins(stages: Sequence[Stage], tables: Sequence[Array]) -> Margins:
    """Find the margins for the float `tables` of the whole sets, with a gamble of ones."""
    everything = np.ones((max(stage.slots.stop for stage in stages), 1), bool)
    layers = layers_of(stages, [table + FLOOR for table in tables], everything)
    # Starting from more than 1 makes these passes overflow before any other can.
    function, functions = np.full((1, 1), float(_SAFETY)), []
    for layer in layers:
        functions.append(through(layer.greatest, layer.stage.spread(function)) + FLOOR)
        function = functions[-1].reshape(-1, 1)
    weight = np.full((top_size(layers), 1), 4.0)
    weights: list[Array] = []
    for layer in reversed(layers):
        weights.insert(0, layer.by_row(weight))
        weight = layer.stage.gather(terms(layer.greatest, weight)) + FLOOR
    # Every number is rounded along the line, and in the sums over its own stage.
    along = sum(8 + s.positions.shape[2] + len(s.copies) for s in stages)
    roundings = [along + len(s.positions) + s.positions[0].size for s in stages]
    gains = [
        count * ROUNDOFF * ((weight * function).sum(axis=(1, 2)) / 4 + FLOOR)
        for count, weight, function in zip(roundings, weights, functions, strict=True)
    ]
    most = along + max(stage.positions.size for stage in stages)
    return Margins(float(sum(gain.sum() for gain in gains)), gains, weights, most)
