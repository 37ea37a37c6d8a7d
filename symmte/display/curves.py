"""Points along densities, for plots and diagrams."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from _exact_core.errors import QueryError
from symmte.algebra import trees
from symmte.algebra.intervals import AFTER, BEFORE, Cut
from symmte.algebra.leaves import Leaf
from symmte.algebra.regions import Region
from symmte.algebra.trees import Split, Tree
from symmte.algebra.variables import Continuous
from symmte.engine.distribution import Distribution
from symmte.engine.float_trees import FloatBranches
from symmte.numbers.signs import to_float

Window = tuple[float, float]

_DECAYS = 6  # an infinite tail is drawn until it has fallen by e to this power


class Piece(NamedTuple):
    """Points along one piece of a function, and whether each end belongs to the piece."""

    xs: list[float]
    ys: list[float]
    has_low: bool
    has_high: bool


def plot_range(ends: Sequence[float], name: object) -> Window:
    """Check the range of a horizontal axis."""
    low, high = map(float, ends)
    if not -math.inf < low < high < math.inf:
        raise QueryError(f"Give a finite range for {name}, as over=(low, high).")
    return low, high


def grid(low: float, high: float, window: Window, points: int) -> list[float]:
    """Spread over a piece its share of the `points` of the whole window."""
    low, high = max(low, window[0]), min(high, window[1])
    if low >= high:
        return [low] * (low == high)
    count = 2 + int(points * (high - low) / (window[1] - window[0]))
    return [float(x) for x in np.linspace(low, high, count)]


def cuts_of(tree: Tree, variable: Continuous) -> list[Cut]:
    """List the ends of a variable's range and all its cuts in a tree, from left to right."""
    splits = (n for n in trees.nodes(tree) if isinstance(n, Split) and n.variable == variable)
    return sorted({*variable.span, *(cut for split in splits for cut in split.cuts)})


def window_of(tree: Tree, variable: Continuous) -> Window:
    """Return the range of a variable, with each infinite end moved in to where little is left."""
    ends: list[float] = []
    for region, leaf in trees.branches(tree, Region.of([variable])):
        if region.is_empty:
            continue
        span = region.span(variable)
        finite = [end.rank for end in span if end.is_finite]
        finite = finite or [float(region.inner_point()[variable.name])]
        factors = [monomial.separate(variable.name)[:2] for monomial in leaf.terms]
        reach = max(((_DECAYS + 2 * k) / abs(to_float(b)) for k, b in factors if b != 0), default=1)
        ends += [max(span.low.rank, finite[0] - reach * (not span.low.is_finite))]
        ends += [min(span.high.rank, finite[-1] + reach * (not span.high.is_finite))]
    return min(ends), max(ends)


def trimmed(variable: Continuous, points: Sequence[tuple[float, float]]) -> Window:
    """Return the range of some points, less the unbounded tails in which nothing can be seen."""
    xs, least = [x for x, _ in points], max(abs(y) for _, y in points) * math.exp(-_DECAYS)
    seen = [x for x, y in points if abs(y) >= least]
    first, last = min(seen), max(seen)
    before = [x for x in xs if x < first and not variable.span.low.is_finite]
    after = [x for x in xs if x > last and not variable.span.high.is_finite]
    return max(before, default=min(xs)), min(after, default=max(xs))


def visible_window(curves: Iterable[Tree], variable: Continuous) -> Window:
    """Return a range that shows some functions of one variable as far as they can be seen."""
    pieces = [p for tree in curves for p in trace(tree, variable, window_of(tree, variable), 60)]
    return trimmed(variable, [point for p in pieces for point in zip(p.xs, p.ys, strict=True)])


def density_window(distribution: Distribution) -> Window:
    """Return a range that shows the density and every atom."""
    ends = [to_float(x) for x, _ in distribution.atoms]
    ends += visible_window([distribution.tree], distribution.variable)
    return min(ends), max(ends)


def trace(tree: Tree, variable: Continuous, window: Window, points: int = 240) -> list[Piece]:
    """Follow a function of one variable from left to right."""
    found = []
    for region, leaf in trees.branches(tree, Region.of([variable])):
        span = region.span(variable)
        if xs := grid(span.low.rank, span.high.rank, window, points):
            xs = (
                _with_steep_ends(xs, leaf, variable.name) if leaf.names else sorted({xs[0], xs[-1]})
            )
            numbers = np.zeros(len(xs), int)
            ys = (
                FloatBranches([(region, leaf)])
                .values(numbers, {variable.name: np.array(xs)})
                .tolist()
            )
            found.append(Piece(xs, ys, span.low.side == BEFORE, span.high.side == AFTER))
    return found


def _with_steep_ends(xs: list[float], leaf: Leaf, name: str) -> list[float]:
    """Add points near the ends of a piece, if an exponential would rise and fall between two."""
    rate = max(abs(to_float(monomial.separate(name)[1])) for monomial in leaf.terms)
    if len(xs) < 2 or rate * (xs[1] - xs[0]) < 1:
        return xs
    steps = [float(step) for step in np.geomspace(0.1 / rate, (xs[-1] - xs[0]) / 2, 40)]
    return sorted({*xs, *(xs[0] + step for step in steps), *(xs[-1] - step for step in steps)})
