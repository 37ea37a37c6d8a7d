"""Sets as points: on the probability simplex, and as Pareto fronts."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Mapping, Sequence
from fractions import Fraction
from typing import Literal

from matplotlib.axes import Axes

from _exact_core.display.plotting import Style, axes, finish, next_colour
from _exact_core.display.text import decimal_text, listed, plot_text, shortened
from credal_exact.model.arrays import Row
from credal_exact.model.potentials import CredalSet, Potential

_HEIGHT = math.sqrt(3) / 2
_GREY = "#8a8f98"
_MAX_TICKS = 16


def _on_simplex(p: Sequence[Fraction | float]) -> tuple[float, float]:
    return float(p[1] + p[2] / 2), float(p[2]) * _HEIGHT


def _outline(points: list[tuple[float, float]]) -> list[tuple[float, float]]:
    """List the corners of a convex hull in order. Qhull's joggle lets the points lie on a line."""
    from scipy.spatial import ConvexHull

    return (
        [points[i] for i in ConvexHull(points, qhull_options="QJ").vertices]
        if points[3:]
        else points
    )


def draw_simplex(
    ax: Axes | None,
    states: Sequence[object],
    sets: Sequence[Collection[Row]],
    labels: Sequence[str],
) -> Axes:
    """Draw sets of distributions on three states, with a grid line at every tenth."""
    ax = axes(ax, (7.5, 3.8) if any(labels) else (4.4, 3.8))
    if not any(line.get_gid() == "simplex" for line in ax.lines):
        _draw_triangle(ax, states)
    for members, label in zip(sets, labels, strict=True):
        colour, points = next_colour(ax), list(map(_on_simplex, members))
        corners = zip(*_outline(points), strict=True)
        ax.fill(*corners, facecolor=(colour, 0.3), edgecolor=colour, label=label)
        size = 4 if len(members) < 100 else 1.5
        ax.plot(*zip(*points, strict=True), "o", markersize=size, color=colour)
    return finish(ax, legend_outside=True)


def _draw_triangle(ax: Axes, states: Sequence[object]) -> None:
    for turn, tenth in itertools.product(range(3), range(10)):
        ends = [(tenth / 10, 1 - tenth / 10, 0), (tenth / 10, 0, 1 - tenth / 10)]
        line = zip(*(_on_simplex(end[turn:] + end[:turn]) for end in ends), strict=True)
        width, alpha = (0.5, 0.35) if tenth else (1, 1)
        ax.plot(*line, color=_GREY, linewidth=width, alpha=alpha, zorder=0, gid="simplex")
    places = (0, -0.03, "top"), (1, -0.03, "top"), (0.5, _HEIGHT + 0.02, "bottom")
    for state, (x, y, side) in zip(states, places, strict=True):
        ax.text(x, y, plot_text(shortened(state, 24)), ha="center", va=side)
    ax.set(xlim=(-0.12, 1.12), ylim=(-0.1, _HEIGHT + 0.1), aspect="equal", anchor="W")
    ax.set_axis_off()


def draw_front(
    ax: Axes | None,
    potentials: Sequence[Potential],
    kept: Collection[int],
    dominated_by: Mapping[int, int | None],
    label: str,
) -> Axes:
    """Mark the potentials kept among the rest. Those of two entries are points, others lines."""
    states = potentials[0].states
    points = [tuple(map(float, potential.spread(states).flat)) for potential in potentials]
    entries = [listed(each) or "value" for each in itertools.product(*states.values())]
    ax = axes(ax, (6.4, 3.8))
    dropped = [point for number, point in enumerate(points) if number not in kept]
    groups: list[tuple[list[tuple[float, ...]], Style, str]] = [
        (dropped, {"color": _GREY, "markersize": 3.5, "alpha": 0.7}, f"pruned ({len(dropped):,})"),
        ([points[k] for k in kept], {"color": next_colour(ax)}, f"{label} ({len(kept):,})"),
    ]
    is_plane = len(entries) == 2
    for loser, winner in dominated_by.items():
        if is_plane and winner is not None:
            ax.plot(*zip(points[loser], points[winner], strict=True), ":", color=_GREY, lw=0.8)
    for members, style, name in groups:
        if members and is_plane:
            ax.plot(*zip(*members, strict=True), "o", label=name, **style)
        elif members:
            xs = [*range(len(entries)), math.nan] * len(members)
            ys = [y for point in members for y in (*point, math.nan)]
            ax.plot(xs, ys, "o-", lw=1, label=name, **style)
    if is_plane:
        across, up = (f"value at {listed(states)} = {entry}" for entry in entries)
        return finish(ax, across, up, legend_outside=True)
    ticks = range(0, len(entries), math.ceil(len(entries) / _MAX_TICKS))
    turned: Style = {"rotation": 40, "ha": "right"} if len(entries) > 4 else {}
    ax.set_xticks(ticks, [plot_text(entries[tick]) for tick in ticks], **turned)
    return finish(ax, listed(states), "value", legend_outside=True)


def draw_staircase(ax: Axes, front: CredalSet, lower: bool, factor: Fraction) -> None:
    """Draw the edge of what potentials of two entries dominate, once `factor` has helped them."""
    scale = 1 / factor if lower else factor
    corners = sorted(tuple(float(scale * value) for value in p.values.flat) for p in front)
    line, label = (
        ("-", "Pareto front") if factor == 1 else ("--", f"within {decimal_text(factor)}×")
    )
    where: Literal["pre", "post"] = "post" if lower else "pre"
    ax.step(*zip(*corners, strict=True), line, where=where, lw=1, color="grey", label=label)
