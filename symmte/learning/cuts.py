"""Cutting the ranges of continuous parents, as far as BIC finds that the child depends on them."""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from symmte.algebra import trees
from symmte.algebra.intervals import AFTER, Span, cut
from symmte.algebra.trees import Split, Tree
from symmte.learning.columns import ContinuousColumn, Rows
from symmte.model.fitted_pieces import Floats

MAX_LEAVES = 24  # for one configuration of the discrete parents; more would slow every query
_FEWEST_RECORDS = 10
_LEAST_VARIANCE = 1e-4  # of normal scores


class Child(NamedTuple):
    """How the records of a child are scored, in a model with so many `parameters` for each leaf.

    `tally(rows, bins, count)` gives a row of sums for each of `count` bins. The first sum is the
    number of records. `log_likelihood` takes such rows.
    """

    tally: Callable[[Rows, Rows, int], Floats]
    log_likelihood: Callable[[Floats], Floats]
    parameters: int


def discrete_child(codes: Rows, states: int) -> Child:
    """Score a discrete child by its counts."""

    def tally(rows: Rows, bins: Rows, count: int) -> Floats:
        cells = bins * states + codes[rows]
        table = np.bincount(cells, minlength=count * states).reshape(count, -1)
        return np.column_stack([table.sum(axis=1), table]).astype(float)

    def log_likelihood(sums: Floats) -> Floats:
        terms = xlogy(sums, sums)
        return np.asarray(terms[:, 1:].sum(axis=1) - terms[:, 0])

    return Child(tally, log_likelihood, states - 1)


def continuous_child(column: ContinuousColumn) -> Child:
    """Score a continuous child by the mean and the variance of its normal scores."""

    def tally(rows: Rows, bins: Rows, count: int) -> Floats:
        scores = column.scores[rows]
        return np.column_stack([np.bincount(bins, w, count) for w in (None, scores, scores**2)])

    def log_likelihood(sums: Floats) -> Floats:
        size, total, squares = sums.T
        variance = squares / size - (total / size) ** 2
        return np.asarray(-size / 2 * np.log(variance + _LEAST_VARIANCE))

    return Child(tally, log_likelihood, 2)


@dataclass
class _Group:
    """Some records, and the two groups that a cut parts them into, if one is made."""

    rows: Rows
    parent: ContinuousColumn | None = None
    position: int = 0
    halves: tuple[_Group, ...] = ()


def cut_tree(
    rows: Rows, parents: Sequence[ContinuousColumn], child: Child, fit: Callable[[Rows], Tree]
) -> Tree:
    """Make the best cut first, for as long as one improves BIC. `fit` makes each leaf's tree."""
    penalty = (child.parameters + 1) / 2 * math.log(len(rows))
    pending: list[tuple[float, int, _Group, ContinuousColumn, int]] = []
    order = itertools.count()

    def consider(group: _Group) -> None:
        options = [(*_best_cut(group.rows, parent, child), parent) for parent in parents]
        gain, position, parent = max(options, key=lambda option: option[0])
        if gain > penalty:
            heapq.heappush(pending, (-gain, next(order), group, parent, position))

    root = _Group(rows)
    if parents:
        consider(root)
    for _ in range(MAX_LEAVES - 1):
        if not pending:
            break
        *_, group, parent, position = heapq.heappop(pending)
        is_below = parent.bins[group.rows] <= position
        group.parent, group.position = parent, position
        group.halves = _Group(group.rows[is_below]), _Group(group.rows[~is_below])
        for half in group.halves:
            consider(half)
    return _tree(root, {parent: parent.variable.span for parent in parents}, fit)


def _best_cut(rows: Rows, parent: ContinuousColumn, child: Child) -> tuple[float, int]:
    """Return the greatest gain in log likelihood, and the position of the cut that gives it."""
    sums = np.cumsum(child.tally(rows, parent.bins[rows], len(parent.cuts) + 1), axis=0)
    sizes = sums[:, 0]
    allowed = np.flatnonzero((sizes >= _FEWEST_RECORDS) & (sizes <= len(rows) - _FEWEST_RECORDS))
    if not len(allowed):
        return -math.inf, 0
    below, whole = sums[allowed], sums[-1:]
    gains = child.log_likelihood(below) + child.log_likelihood(whole - below)
    best = allowed[gains == gains.max()]  # of cuts with no record between them, take the middle
    return float(gains.max() - child.log_likelihood(whole)[0]), int(best[len(best) // 2])


def _tree(group: _Group, spans: dict[ContinuousColumn, Span], fit: Callable[[Rows], Tree]) -> Tree:
    """Build the tree of a group. Successive cuts in one parent become one split."""
    if (parent := group.parent) is None:
        return fit(group.rows)
    (low, high), middle = spans[parent], cut(parent.cuts[group.position], AFTER)
    children, cuts = list[Tree](), [low]
    for half, span in zip(group.halves, (Span(low, middle), Span(middle, high)), strict=True):
        tree = _tree(half, spans | {parent: span}, fit)
        same = tree if isinstance(tree, Split) and half.parent is parent else None
        children += same.children if same else [tree]
        cuts += same.cuts[1:] if same else [span.high]
    return trees.split(parent.variable, children, cuts)
