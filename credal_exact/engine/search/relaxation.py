"""An upper bound on Σ gamble · p over a branch. The same code runs on floats and on integers.

A row must pick one option for all its contexts, and which is best depends on their weights w,
which the rows above decide. So a pass down first encloses each weight in a range. Then, going up,
each row is replaced by a linear function of w that is nowhere below its best option:

    max over options of worth · w  ≤  u · w + max over options, and w in range, of (worth − u) · w

That holds for every u. The u becomes the function that goes up, and the maximum is a constant that
is added to the bound. Where one option wins throughout the range, u is its worth and nothing is
lost. Where little is known of w, u is the best worth in each context on its own.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from credal_exact.engine.search.branches import Layer
from credal_exact.engine.search.stages import terms, through
from credal_exact.model.arrays import Array

TINY = 2.0**-1000


class Range(NamedTuple):
    """The least and the greatest that each of some numbers can be."""

    low: Array
    high: Array


class Cover(NamedTuple):
    """How the free rows of a stage were bounded: by `lift` · w + `constant` over one option.

    Forcing a row to pick an option lowers the whole bound by at least that option's `loss`.
    """

    worths: Array
    lift: Array
    constant: Array
    loss: Array
    function: Array


def weight_ranges(layers: Sequence[Layer], gamble: int, count: int) -> list[Range]:
    """Enclose the weights at each stage, by row, context and each of `count` branches."""
    low = high = np.ones((top_size(layers), count), layers[0].least.dtype)
    ranges = []
    for place, layer in reversed(list(enumerate(layers))):
        ranges.append(Range(layer.by_row(low), layer.by_row(high)))
        lows, highs = terms(layer.least, low), terms(layer.greatest, high)
        if place == gamble:
            lows = np.minimum(lows, terms(layer.least, high))
            highs = np.maximum(highs, terms(layer.greatest, low))
        elif place < gamble and len(layer.free):  # below the gamble, a weight can be negative
            lows = np.minimum(lows, terms(layer.greatest, low))
            highs = np.maximum(highs, terms(layer.least, high))
        low, high = layer.stage.gather(lows), layer.stage.gather(highs)
    return ranges[::-1]


def top_size(layers: Sequence[Layer]) -> int:
    """Count the entries of the function that the last stage leaves. Each has the weight 1."""
    index = layers[-1].stage.positions
    return int(index.size // index.shape[2])


def relax(layers: Sequence[Layer], ranges: Sequence[Range]) -> tuple[Array, list[Cover | None]]:
    """Return the bound for each branch, and how each stage with free rows was bounded."""
    count = ranges[0].low.shape[-1]
    function, bound = np.ones((1, count), layers[0].least.dtype), 0
    covers: list[Cover | None] = []
    for layer, (low, high) in zip(layers, ranges, strict=True):
        spread = layer.stage.spread(function)
        function, cover = through(layer.least, spread), None
        if len(layer.free):
            cover = _cover(layer, layer.worths(spread), low[layer.free], high[layer.free])
            function[layer.free] = cover.function
            bound = bound + cover.constant.sum(axis=0)
        covers.append(cover)
        function = function.reshape(-1, count)
    return bound + function.sum(axis=0), covers


def weigh(worths: Array, weights: Array) -> Array:
    """Sum weight times worth over the contexts of each option."""
    return np.asarray(np.einsum("roxb,rxb->rob", worths, weights))


def picked(worths: Array, picks: Array) -> Array:
    """Return the worths of the one option in each row that `picks` marks."""
    return np.asarray(np.einsum("roxb,rob->rxb", worths, picks.astype(worths.dtype)))


def _cover(layer: Layer, worths: Array, low: Array, high: Array) -> Cover:
    width = high - low

    def most(gains: Array) -> Array:
        return np.asarray(weigh(gains, low) + weigh(np.maximum(gains, 0), width))

    # Start from the option that is best in the middle of the range, and go a `share` of the way to
    # the best in each context. A `positive` weight wants the greatest worth, and others the least.
    favourite = picked(worths, layer.best(weigh(worths, low + high)))
    gains = (worths - favourite[:, None]) * layer.alive[:, :, None]
    threat = most(gains).max(axis=1)
    if worths.dtype == object:
        lift = np.where(low + high > 0, gains.max(axis=1), gains.min(axis=1))
        share = threat > 0
    else:
        positive = np.minimum(np.maximum(high / (width + TINY), 0), 1)
        lift = positive * gains.max(axis=1) + (1 - positive) * gains.min(axis=1)
        share = np.clip(threat / ((abs(lift) * width).sum(axis=1) + TINY), 0, 1)
    lift *= share[:, None]
    constants = most(gains - lift[:, None])
    constant = constants.max(axis=1)
    return Cover(worths, lift, constant, constant[:, None] - constants, favourite + lift)


def urgencies(
    layers: Sequence[Layer],
    ranges: Sequence[Range],
    covers: Sequence[Cover | None],
    weights: Sequence[Array],
) -> Array:
    """Estimate, for each row, how much of the bound's excess would go if it were fixed.

    A row has an excess of its own, at the `weights` of a good member. It also widens the ranges of
    the rows below, and so takes some of the blame for theirs.
    """
    count = weights[0].shape[-1]
    blame = np.zeros((1, count))
    found = np.zeros((max(layer.stage.rows.stop for layer in layers), count), weights[0].dtype)
    for layer, (low, high), cover, weight in zip(layers, ranges, covers, weights, strict=True):
        free, urgency = layer.free, found[layer.stage.rows]
        if cover:
            urgency[free] = cover.constant + (cover.lift * weight[free]).sum(axis=1)
        if weight.dtype != object:
            spread = layer.stage.spread(blame)
            blame = through(abs(layer.least + layer.greatest) / 2, spread)
            if cover:
                size, width = abs(cover.lift), (high - low)[free]
                blame[free] += size * (urgency[free] / ((size * width).sum(axis=1) + TINY))[:, None]
                widened = through((layer.greatest - layer.least)[free], spread[free])
                urgency[free] += (widened * abs(low + high)[free]).sum(axis=1)
            blame = blame.reshape(-1, count)
    return found
