"""Potentials of two continuous variables as heat maps."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from _exact_core.display.plotting import Style, finish
from symmte.algebra.trees import Tree
from symmte.algebra.variables import Continuous
from symmte.display.curves import Window, cuts_of, trimmed, window_of
from symmte.engine.float_trees import FloatTree

Floats = NDArray[np.float64]

_ROUGH_LINES, _FINE_LINES = 30, 90


def draw_surface(tree: Tree, first: Continuous, second: Continuous, ax: Axes, style: Style) -> Axes:
    """Colour the plane by the value of a potential. A rough pass finds the part worth showing."""
    lines = {v: _grid_lines(tree, v, window_of(tree, v), _ROUGH_LINES) for v in (first, second)}
    centres, values = _sample(in_floats := FloatTree(tree, [first, second]), lines)
    for variable, places in centres.items():
        low, high = trimmed(variable, list(zip(places.flat, values.flat, strict=True)))
        rough = lines[variable]
        window = rough[rough <= low].max(), rough[rough >= high].min()
        lines[variable] = _grid_lines(tree, variable, window, _FINE_LINES)
    _, values = _sample(in_floats, lines)
    defaults: Style = {"rasterized": True, "vmin": min(0, values.min())}
    mesh = ax.pcolormesh(lines[first], lines[second], values, **defaults | style)
    ax.figure.colorbar(mesh, ax=ax)
    return finish(ax, first.name, second.name)


def _grid_lines(tree: Tree, variable: Continuous, window: Window, count: int) -> Floats:
    """Return evenly spaced grid lines, and one more at each cut of the variable."""
    cuts = np.clip([cut.rank for cut in cuts_of(tree, variable)], *window)
    return np.union1d(np.linspace(*window, count), cuts)


def _sample(
    tree: FloatTree, lines: dict[Continuous, Floats]
) -> tuple[dict[Continuous, Floats], Floats]:
    """Return the centres of the cells of a grid, and the value of the tree at each."""
    across, up = np.meshgrid(*((xs[1:] + xs[:-1]) / 2 for xs in lines.values()))
    centres = dict(zip(lines, (across, up), strict=True))
    values = tree.values({v.name: x.ravel() for v, x in centres.items()}, across.size)
    return centres, values.reshape(across.shape)
