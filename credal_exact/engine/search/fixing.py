"""Dropping the options that lose to another option, whatever the other rows pick.

The objective is linear in one row: it is the weights from above, times the row, times the function
from below. Ranges for both of those bound what an option can gain over the row's favourite.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from credal_exact.engine.search.branches import Layer
from credal_exact.engine.search.relaxation import Range, picked, weigh
from credal_exact.engine.search.stages import through
from credal_exact.model.arrays import Array


def greatest_gains(
    layers: Sequence[Layer], ranges: Sequence[Range], gamble: int
) -> Iterator[Array | None]:
    """Yield, by stage and free row, the most that each option gains over the favourite."""
    count = ranges[0].low.shape[-1]
    least = greatest = np.ones((1, count))
    for place, (layer, (low, high)) in enumerate(zip(layers, ranges, strict=True)):
        below = Range(layer.stage.spread(least), layer.stage.spread(greatest))
        least, greatest = (through(layer.least, end) for end in below)
        gains = None
        if place == gamble:
            least = np.minimum(least, greatest)
            greatest = np.maximum(*(through(layer.greatest, end) for end in below))
        elif len(free := layer.free):
            lows, highs = map(layer.worths, below)
            least[free] = np.where(layer.alive[:, :, None], lows, np.inf).min(axis=1)
            greatest[free] = np.where(layer.alive[:, :, None], highs, -np.inf).max(axis=1)
            radius = (below.high[free] - below.low[free]) / 2
            gains = _gains(layer, (lows + highs) / 2, radius, low[free], high[free])
        least, greatest = least.reshape(-1, count), greatest.reshape(-1, count)
        yield gains


def _gains(layer: Layer, worths: Array, radius: Array, low: Array, high: Array) -> Array:
    """Bound the gains, given the `worths` for a function that may be off by `radius`."""
    picks = layer.best(weigh(worths, low + high))
    favourite = np.einsum("roky,rob->rkyb", layer.options, picks.astype(float))
    change = abs(layer.options[..., None] - favourite[:, None])
    doubt = np.einsum("rokyb,rkycb->rokcb", change, radius).reshape(worths.shape)
    gains = worths - picked(worths, picks)[:, None]
    at_low, at_high = (gains * w[:, None] + doubt * abs(w)[:, None] for w in (low, high))
    return np.where(picks, np.inf, np.maximum(at_low, at_high).sum(axis=2))
