"""Potentials of two continuous variables as heat maps."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from _exact_core.display.plotting import Style, finish
from _exact_core.rationals import to_rational
from symmte.algebra import trees
from symmte.algebra.intervals import Span
from symmte.algebra.trees import Tree
from symmte.algebra.variables import Continuous
from symmte.display.curves import Window, cuts_of, heights, trimmed, window_of

Floats = NDArray[np.float64]

_ROUGH_LINES, _FINE_LINES = 30, 90


def draw_surface(tree: Tree, first: Continuous, second: Continuous, ax: Axes, style: Style) -> Axes:
    """Colour the plane by the value of a potential. A rough pass finds the part worth showing."""
    lines = {v: _grid_lines(tree, v, window_of(tree, v), _ROUGH_LINES) for v in (first, second)}
    centres, values = _sample(tree, lines)
    for variable, places in centres.items():
        low, high = trimmed(variable, list(zip(places.flat, values.flat, strict=True)))
        rough = lines[variable]
        window = rough[rough <= low].max(), rough[rough >= high].min()
        lines[variable] = _grid_lines(tree, variable, window, _FINE_LINES)
    _, values = _sample(tree, lines)
    defaults: Style = {"rasterized": True, "vmin": min(0, values.min())}
    mesh = ax.pcolormesh(lines[first], lines[second], values, **defaults | style)
    ax.figure.colorbar(mesh, ax=ax)
    return finish(ax, first.name, second.name)


def _grid_lines(tree: Tree, variable: Continuous, window: Window, count: int) -> Floats:
    """Return evenly spaced grid lines, and one more at each cut of the variable."""
    cuts = np.clip([cut.rank for cut in cuts_of(tree, variable)], *window)
    return np.union1d(np.linspace(*window, count), cuts)


def _sample(tree: Tree, lines: dict[Continuous, Floats]) -> tuple[dict[Continuous, Floats], Floats]:
    """Return the centres of the cells of a grid, and the value of the tree at each."""
    (first, xs), (second, ys) = lines.items()
    across, up = np.meshgrid((xs[1:] + xs[:-1]) / 2, (ys[1:] + ys[:-1]) / 2)
    centres, values = {first: across, second: up}, np.zeros(across.shape)
    for region, leaf in trees.branches(tree):
        inside = np.full(across.shape, True)
        for form, span in region.items():
            assert isinstance(form, Continuous) and isinstance(span, Span)
            value = sum(coefficient * centres[each] for each, coefficient in form.terms)
            inside &= (span.low.rank <= value) & (value <= span.high.rank)
        points = zip(map(to_rational, across[inside]), map(to_rational, up[inside]), strict=True)
        values[inside] = heights(leaf, [{first.name: x, second.name: y} for x, y in points])
    return centres, values
