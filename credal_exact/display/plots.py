"""Plots of answers and of credal sets."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Mapping, Sequence
from fractions import Fraction
from types import UnionType
from typing import Literal

from matplotlib.axes import Axes

from _exact_core.display import plotting
from _exact_core.display.kinds import plot
from _exact_core.display.plotting import Labels, Style, axes, finish, next_colour
from _exact_core.display.text import assignments, decimal_text, listed, plot_text, shortened
from _exact_core.errors import QueryError
from _exact_core.names import resolve
from credal_exact.answers import Answer, Bracket, Interval
from credal_exact.model.arrays import Row, exact
from credal_exact.model.nodes import Node
from credal_exact.model.polytopes import Polytope
from credal_exact.model.potentials import CredalSet, Potential
from credal_exact.queries.traces import Pruned
from credal_exact.slides import epsilon_pareto_set, pareto_set

MAX_SETS = 10
_MAX_LINKS = 60
_HEIGHT = math.sqrt(3) / 2  # of the simplex
_GREY = "#8a8f98"
_MAX_TICKS = 16

Bounds = Answer | Interval | Bracket
Ends = Interval | Bracket | tuple[Fraction, Fraction]


def _interval_bars(
    ax: Axes | None,
    states: Sequence[object],
    series: Sequence[Sequence[Ends]],
    labels: Sequence[str],
) -> Axes:
    """Draw a bar between each pair of bounds, with whiskers out to a bracket's outer ones."""
    ax, rows, height = plotting.state_rows(ax, states, len(series))
    for places, intervals, label in zip(rows, series, labels, strict=True):
        colour = next_colour(ax)
        pairs = [x if isinstance(x, tuple) else (x.lower, x.upper) for x in intervals]
        starts, widths = [float(low) for low, _ in pairs], [float(b - a) for a, b in pairs]
        # The outline keeps a precise probability visible.
        bars = ax.barh(places, widths, height, starts, color=colour, edgecolor=colour, label=label)
        for bar, place, each in zip(bars, places, intervals, strict=True):
            bar.sticky_edges.x.clear()
            if isinstance(each, Bracket):
                outer = [float(each.outer_lower), float(each.outer_upper)]
                ax.plot(outer, [place] * 2, "|-", color=colour, linewidth=1)
    return ax


def _probability_axis(ax: Axes, name: object) -> Axes:
    ax.set_xlim(-0.01, 1.01)
    ax.grid(axis="x", alpha=0.3)
    ax.set_axisbelow(True)
    return finish(ax, "probability", name, legend_outside=True)


def _labels(compared: Sequence[Bounds], kind: type | UnionType, labels: Labels) -> list[str]:
    for other in compared:
        if not isinstance(other, kind):
            raise QueryError(f"Bounds are compared with others of their kind, not {other!r:.60}.")
    names = [assignments(getattr(each, "evidence", {})) or "no evidence" for each in compared]
    if len(set(names)) == 1:
        names = ["exact" if each.exact else "not exact" for each in compared]
    if len(set(names)) < len(names):
        names = [f"#{number + 1}" for number in range(len(compared))]
    return plotting.series_labels(labels, names)


@plot.register
def _(answer: Answer, *others: Answer, ax: Axes | None = None, labels: Labels = None) -> Axes:
    names = _labels([answer, *others], Answer, labels)
    series = [[each[state] for state in answer] for each in (answer, *others)]
    return _probability_axis(_interval_bars(ax, list(answer), series, names), answer.target)


@plot.register
def _(
    bounds: Interval | Bracket,
    *others: Interval | Bracket,
    ax: Axes | None = None,
    labels: Labels = None,
) -> Axes:
    names = _labels([bounds, *others], Interval | Bracket, labels)
    rows = names if labels is None else labels
    return finish(_interval_bars(ax, rows, [[bounds, *others]], [""]))


def _rows(
    ax: Axes | None,
    name: object,
    states: Sequence[object],
    sets: Sequence[Polytope],
    labels: Sequence[str],
) -> Axes:
    """Draw sets of three states on the simplex, and others as the bounds of each state."""
    if len(sets) > MAX_SETS:
        raise QueryError(
            f"This plot would have {len(sets):,} sets; the limit is {MAX_SETS}. "
            "Choose some, as in node.row(...).plot()."
        )
    if any(len(each.intervals()) != len(states) for each in sets):
        raise QueryError(f"Each set of this plot must have {len(states)} states.")
    if len(states) == 3:
        return _draw_simplex(ax, states, [each.vertices for each in sets], labels)
    series = [each.intervals() for each in sets]
    return _probability_axis(_interval_bars(ax, states, series, labels), name)


@plot.register
def _(node: Node, *, ax: Axes | None = None) -> Axes:
    givens = (dict(zip(node.parents, each, strict=True)) for each in node.configurations())
    labels = [plot_text(assignments(given)) for given in givens]
    return _rows(ax, node.name, node.states, list(map(Polytope, node.rows)), labels)


@plot.register
def _(
    polytope: Polytope,
    *others: Polytope,
    ax: Axes | None = None,
    labels: Labels = None,
    states: Sequence[object] | None = None,
) -> Axes:
    sets = [polytope, *others]
    names = plotting.series_labels(labels, [f"#{number + 1}" for number in range(len(sets))])
    return _rows(ax, "", states or range(len(polytope.intervals())), sets, names)


@plot.register
def _(
    members: CredalSet,
    *,
    ax: Axes | None = None,
    front: str | None = None,
    epsilon: float | Fraction | str | None = None,
    label: object = "",
) -> Axes:
    potentials = members.potentials
    rows = [tuple(potential.spread(members.states).flat) for potential in potentials]
    is_marginal = len(members.states) == 1 and all(sum(row) == 1 for row in rows)
    if is_marginal and front is None and epsilon is None:
        [(name, states)] = members.states.items()
        return _rows(ax, name, states, [Polytope(tuple(rows))], [plot_text(label)])
    lower = resolve(front or "upper", ("lower", "upper"), "front") == "lower"
    kept = pareto = pareto_set(potentials, lower)
    if epsilon is not None:
        kept = epsilon_pareto_set(potentials, epsilon, lower)
    ax = axes(ax, (6.4, 3.8))
    if len(rows[0]) == 2:
        _draw_staircase(ax, pareto, lower, Fraction(1))
        if epsilon is not None:
            _draw_staircase(ax, kept, lower, 1 + exact(epsilon))
    chosen = set(kept)
    numbers = {number for number, potential in enumerate(potentials) if potential in chosen}
    name = plot_text(label) or ("Pareto set" if epsilon is None else "ε-Pareto set")
    return _draw_front(ax, potentials, numbers, {}, name)


@plot.register
def _(pruning: Pruned, *, ax: Axes | None = None) -> Axes:
    links = pruning.dominated_by if len(pruning.dominated_by) <= _MAX_LINKS else {}
    return _draw_front(ax, pruning.candidates, set(pruning.kept), links, "kept")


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


def _draw_simplex(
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


def _draw_front(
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


def _draw_staircase(ax: Axes, front: CredalSet, lower: bool, factor: Fraction) -> None:
    """Draw the edge of what potentials of two entries dominate, once `factor` has helped them."""
    scale = 1 / factor if lower else factor
    corners = sorted(tuple(float(scale * value) for value in p.values.flat) for p in front)
    line, label = (
        ("-", "Pareto front") if factor == 1 else ("--", f"within {decimal_text(factor)}×")
    )
    where: Literal["pre", "post"] = "post" if lower else "pre"
    ax.step(*zip(*corners, strict=True), line, where=where, lw=1, color="grey", label=label)
