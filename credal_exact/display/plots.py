"""Plots of answers and of credal sets."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from types import UnionType

from matplotlib.axes import Axes

from _exact_core.display import plotting
from _exact_core.display.kinds import plot
from _exact_core.display.plotting import Labels, axes, finish, next_colour
from _exact_core.display.text import assignments, plot_text
from _exact_core.errors import QueryError
from _exact_core.names import resolve
from credal_exact.answers import Answer, Bracket, Interval
from credal_exact.display.geometry import draw_front, draw_simplex, draw_staircase
from credal_exact.model.arrays import exact
from credal_exact.model.nodes import Node
from credal_exact.model.polytopes import Polytope
from credal_exact.model.potentials import CredalSet
from credal_exact.queries.traces import Pruned
from credal_exact.slides import epsilon_pareto_set, pareto_set

MAX_SETS = 10
_MAX_LINKS = 60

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
        return draw_simplex(ax, states, [each.vertices for each in sets], labels)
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
        draw_staircase(ax, pareto, lower, Fraction(1))
        if epsilon is not None:
            draw_staircase(ax, kept, lower, 1 + exact(epsilon))
    chosen = set(kept)
    numbers = {number for number, potential in enumerate(potentials) if potential in chosen}
    name = plot_text(label) or ("Pareto set" if epsilon is None else "ε-Pareto set")
    return draw_front(ax, potentials, numbers, {}, name)


@plot.register
def _(pruning: Pruned, *, ax: Axes | None = None) -> Axes:
    links = pruning.dominated_by if len(pruning.dominated_by) <= _MAX_LINKS else {}
    return draw_front(ax, pruning.candidates, set(pruning.kept), links, "kept")
