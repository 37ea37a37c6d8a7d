"""A continuous column of a table, and the MTE densities of groups of its values."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from flint import fmpq
from numpy.typing import NDArray
from scipy.special import ndtri

from _exact_core.errors import ModelError
from _exact_core.rationals import to_rational
from symmte.algebra import trees
from symmte.algebra.intervals import AFTER, cut
from symmte.algebra.trees import Tree
from symmte.algebra.variables import Continuous
from symmte.densities.least_squares import fit_piece
from symmte.densities.originals import Original
from symmte.learning.splines import Spline, fit_spline
from symmte.model.fitted_pieces import FittedPiece, Floats, Masses, clipped, short_decimal

Rows = NDArray[np.intp]  # the positions of some records

MAX_BINS = 32
_CURVE_ERROR = 0.003  # of a piece against its part of a normal curve: far below the sampling error
_CURVE_WIDTH = 3  # of such a piece, in deviations
_LARGEST = 1e100
_FENCE = 3  # an outlier lies this many times the width of the middle 90% beyond it
_FEWEST_WITH_OUTLIERS = 8


class ContinuousColumn:
    """The `values` of one continuous variable, whose range is the whole line."""

    def __init__(self, name: str, values: Floats) -> None:
        if len(wrong := values[~(abs(values) < _LARGEST)]):
            raise ModelError(f"The column {name} holds {wrong[0]}, which is too large to fit.")
        self.variable, self.values = Continuous(name, None, None), values
        self._distinct, self._codes, self._counts = np.unique(
            values, return_inverse=True, return_counts=True
        )
        self.is_constant = len(self._distinct) == 1
        size = float(abs(values).max()) or 1.0
        # A value stands for an interval this wide, so that ties make no infinite peak.
        gap = size / 1000 if self.is_constant else float(np.median(np.diff(self._distinct)))
        trim = math.ceil(0.15 * (len(self._distinct) - 1))
        self._spread = max(float(self._distinct[-1 - trim] - self._distinct[trim]) / 2, 0) or gap
        self._resolution = max(gap, self._spread / 1000)

    @cached_property
    def scores(self) -> Floats:
        """The values moved to a normal distribution by their ranks, which tames outliers."""
        ranks = np.cumsum(self._counts) - self._counts / 2
        return np.asarray(ndtri(ranks / len(self.values))[self._codes])

    @cached_property
    def cuts(self) -> list[fmpq]:
        """Short decimals that part the values into groups of about equal size."""
        levels = np.arange(1, MAX_BINS) / MAX_BINS * len(self.values)
        below = np.cumsum(self._counts).searchsorted(levels)
        below = np.unique(np.clip(np.r_[below, below[self._counts[below] > 1] - 1], 0, None))
        reach = len(self._distinct) // (8 * MAX_BINS)
        last = len(self._distinct) - 1
        around = [
            self._distinct[[max(i - reach, 0), min(i + 1 + reach, last)]] for i in below if i < last
        ]
        return sorted({short_decimal(a + (b - a) / 10, b - (b - a) / 10) for a, b in around})

    @cached_property
    def bins(self) -> Rows:
        """For each record, how many of the `cuts` lie below its value."""
        return np.searchsorted([float(each) for each in self.cuts], self.values)

    def density(self, rows: Rows) -> Tree:
        """Fit a density to some records. It is positive everywhere, and has mass exactly 1."""
        distinct, counts = np.unique(self.values[rows], return_counts=True)
        places = np.arange(len(rows)) - np.repeat(np.cumsum(counts) - (counts + 1) / 2, counts)
        steps = np.maximum(self._resolution, abs(distinct) * 1e-12) / counts
        untied = np.repeat(distinct, counts) + places * np.repeat(steps, counts)
        # A small group says little about its own spread, so it borrows that of the column.
        pieces = _joined(_clusters(np.sort(untied), self._spread / len(rows)))
        low, high = self.variable.span
        cuts = [low, *(cut(piece.high, AFTER) for piece in pieces[:-1]), high]
        return trees.split(self.variable, Masses(pieces).density(self.variable.name), cuts)


def _clusters(values: Floats, margin: float) -> list[tuple[Floats, float]]:
    """Part far outliers from the rest, whose fit they would distort. Each part has its margin."""
    trim = 1 + len(values) // 20
    if len(values) < _FEWEST_WITH_OUTLIERS:
        return [(values, margin)]
    low, high = values[trim], values[-1 - trim]
    fence = _FENCE * (high - low) + margin
    below, bulk, above = np.split(values, values.searchsorted([low - fence, high + fence]))
    if len(bulk) == len(values):
        return [(values, margin)]
    return [
        *(_clusters(below, (low - below[-1]) / len(below) ** 2) if len(below) else []),
        *_clusters(bulk, margin),
        *(_clusters(above, (above[0] - high) / len(above) ** 2) if len(above) else []),
    ]


def _joined(clusters: list[tuple[Floats, float]]) -> list[FittedPiece]:
    """Fit each cluster, scale it to its number of records, and cut where neighbours cross."""
    splines = [fit_spline(*cluster) for cluster in clusters]
    if len(parts := [*map(_pieces, splines)]) == 1:
        return parts[0]
    levels = [
        round(math.log(len(values)) - Masses(part).log_total, 2)
        for (values, _), part in zip(clusters, parts, strict=True)
    ]
    cuts: list[fmpq | None] = [None]
    for i, j in pairwise(range(len(clusters))):
        low, high = clusters[i][0][-1], clusters[j][0][0]
        least = min(splines[i].spread, splines[j].spread, high - low) / 100
        steps = np.geomspace(least, (high - low) / 2, 1000)
        points = np.unique(np.r_[low, low + steps, high - steps, high])
        left, right = (
            splines[k]((points - splines[k].centre) / splines[k].spread) + levels[k] for k in (i, j)
        )
        at = max(1, int((left[:-1] > right[:-1]).sum()))
        cuts.append(short_decimal(*points[at - 1 : at + 1]))
    return [
        replace(piece, level=piece.level + to_rational(level))
        for part, level, ends in zip(parts, levels, pairwise([*cuts, None]), strict=True)
        for piece in clipped(part, *ends)
    ]


def _pieces(spline: Spline) -> list[FittedPiece]:
    """Write the exponential of a spline as pieces with short decimals for their cuts and rates."""
    joints = np.unique(np.r_[spline.knots, spline.ends if spline.curvature else []].round(12))
    bend = math.sqrt(2 * abs(spline.curvature))
    parts = [
        np.linspace(a, b, 1 + max(1, math.ceil((b - a) * bend / _CURVE_WIDTH)))[1:]
        for a, b in pairwise(joints)
    ]
    places = np.concatenate([joints[:1], *parts])
    # A cut may move as far as changes the density next to it by a few percent.
    steps = np.diff(np.r_[places[0] - 1, places, places[-1] + 1])
    slopes = abs(np.diff(spline(np.r_[places[0] - 1, places, places[-1] + 1]))) / steps
    room = np.minimum(steps / 4, 0.05 / (slopes + bend + 1e-9))
    slack = spline.spread * np.minimum(room[:-1], room[1:])
    points = spline.centre + spline.spread * places
    cuts = [None, *map(short_decimal, points - slack, points + slack), None]
    stretches = pairwise([places[0] - 1, *places, places[-1] + 1])
    return [
        _piece(spline, low, high, *stretch)
        for (low, high), stretch in zip(pairwise(cuts), stretches, strict=True)
        if low != high
    ]


def _piece(spline: Spline, low: fmpq | None, high: fmpq | None, a: float, b: float) -> FittedPiece:
    """Return the piece for the formula that the spline has from z = a to z = b."""
    left, right = spline(np.array([a, b]))
    slope = (right - left) / (b - a)
    curvature = 0 if low is None or high is None else spline.curvature

    def log(x: Floats) -> Floats:
        z = (x - spline.centre) / spline.spread
        return np.asarray(left + (z - a) * (slope + curvature * (z - b)))

    if curvature and low is not None and high is not None:
        return fit_piece(Original("x", log), low, high, _CURVE_ERROR, None, np.zeros(0))
    # The line is pinned at its higher end, where its mass is.
    anchor = [end for end in (low, high) if end is not None][-1 if slope > 0 else 0]
    level, rate = float(log(np.array(float(anchor)))), slope / spline.spread
    slack = min(abs(slope), 1 / (b - a)) / spline.spread / 500
    return FittedPiece(
        low,
        high,
        anchor,
        level=short_decimal(level - 0.002, level + 0.002),
        rate=short_decimal(rate - slack, rate + slack),
    )
