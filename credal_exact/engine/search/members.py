"""Finding good members: by rounding a bound, and by local search."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from credal_exact.engine.search.branches import Layer
from credal_exact.engine.search.relaxation import Range, top_size, weigh
from credal_exact.engine.search.stages import Stage, charge, terms, through
from credal_exact.model.arrays import Array

_MAX_CLIMBS = 12


class Members(NamedTuple):
    """A member of each branch: as a mask, with its tables, its weights and its Σ gamble · p."""

    masks: Array
    tables: list[Array]
    weights: list[Array]
    values: Array


def round_off(
    layers: Sequence[Layer], masks: Array, worths: Sequence[Array | None], ranges: Sequence[Range]
) -> Members:
    """Go down the stages, and give each free row the option that is best at the true weights.

    A row that has no weight gets the option that is best in the middle of its `ranges`.
    """
    count, masks = masks.shape[1], masks.copy()
    weight, tables, weights = np.ones((top_size(layers), count), layers[0].least.dtype), [], []
    for layer, worth, (low, high) in zip(layers[::-1], worths[::-1], ranges[::-1], strict=True):
        table, weight, free = layer.least, layer.by_row(weight), layer.free
        if worth is not None:
            own = np.where(
                (weight[free] != 0).any(axis=1)[:, None], weight[free], (low + high)[free]
            )
            layer.part(masks)[free] = picks = layer.best(weigh(worth, own))
            table = table.repeat(count // table.shape[-1], axis=-1)
            table[free] = np.einsum("roky,rob->rkyb", layer.options, picks.astype(table.dtype))
        tables.append(table)
        weights.append(weight)
        weight = layer.stage.gather(terms(table, weight))
    return Members(masks, tables[::-1], weights[::-1], weight[0])


def member_tables(stages: Sequence[Stage], tables: Sequence[Array], masks: Array) -> list[Array]:
    """Return the tables of the members in the columns of `masks`, which have one option a row."""
    picked = []
    for stage, table in zip(stages, tables, strict=True):
        picks = masks[stage.slots].reshape(*table.shape[:2], -1).argmax(axis=1)
        picked.append(table[np.arange(len(table))[:, None], picks].transpose(0, 2, 3, 1).copy())
    return picked


def totals(stages: Sequence[Stage], tables: Sequence[Array]) -> Array:
    """Return Σ gamble · p for the members that have these tables."""
    count = max(table.shape[-1] for table in tables)
    function = np.ones((1, count), tables[0].dtype)
    for stage, table in zip(stages, tables, strict=True):
        function = through(table, stage.spread(function)).reshape(-1, count)
    return np.asarray(function.sum(axis=0))


def solve_tight(stages: Sequence[Stage], tables: Sequence[Array]) -> tuple[Array, int]:
    """Return the best member and its Σ gamble · p, if every choice has just one context."""
    function, mask = np.ones(1, object), np.zeros(max(s.slots.stop for s in stages), bool)
    for stage, table in zip(stages, tables, strict=True):
        charge(spread := stage.spread(function), table.shape[1])
        worths = np.einsum("roky,rkyc->rokc", table, spread)
        picks = np.arange(table.shape[1]) == worths[:, :, 0, 0].argmax(axis=1)[:, None]
        function, mask[stage.slots] = worths[picks].ravel(), picks.ravel()
    return mask, function.sum()


def improve(
    layers: Sequence[Layer], ranges: Sequence[Range], masks: Array, tables: Sequence[Array]
) -> Members:
    """Let each stage in turn pick its best options, given the `tables` of the stages below."""
    function, worths = np.ones((1, masks.shape[1])), []
    for layer, table in zip(layers, tables, strict=True):
        spread = layer.stage.spread(function)
        worths.append(layer.worths(spread) if len(layer.free) else None)
        function = through(table, spread).reshape(-1, masks.shape[1])
    return round_off(layers, masks, worths, ranges)


def climb(
    whole: Sequence[Layer],
    ranges: Sequence[Range],
    masks: Array,
    tables: list[Array],
    gamble: int,
    is_ratio: bool,
) -> tuple[Array, float]:
    """Improve some members within the `whole` sets. Return the best, and its Σ gamble · p.

    A ratio is climbed by first taking its present value off the gamble.
    """
    layers, stages = list(whole), [layer.stage for layer in whole]
    payoffs, count = whole[gamble].least, masks.shape[1]
    values, ratios, previous = totals(stages, tables), np.zeros(count), np.full(count, -np.inf)
    for climbs in itertools.count():
        scores = values
        if is_ratio:
            tables[gamble] = np.ones(payoffs.shape)
            masses = totals(stages, tables)
            values = values + ratios * masses
            scores = ratios = np.nan_to_num(values / masses, nan=-1, posinf=-1, neginf=-1)
            tables[gamble] = payoffs - ratios
            layers[gamble] = layers[gamble]._replace(least=tables[gamble])
        if climbs == _MAX_CLIMBS or not (scores > previous).any():
            break
        better, previous = improve(layers, ranges, masks, tables), scores + 1e-14 * abs(scores)
        if (better.masks == masks).all():
            break
        masks, tables, _, values = better
    return masks[:, scores.argmax()], float(values[scores.argmax()])
