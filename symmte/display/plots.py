"""Plots of posteriors and of mixed trees."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cbook import normalize_kwargs
from matplotlib.lines import Line2D
from matplotlib.typing import ColorType

from _exact_core.display import plotting
from _exact_core.display.kinds import plot
from _exact_core.display.plotting import Labels, Style, axes, finish, next_colour
from _exact_core.display.text import plot_text
from _exact_core.errors import QueryError
from _exact_core.rationals import to_rational
from symmte.algebra import trees
from symmte.algebra.intervals import spans
from symmte.algebra.leaves import Leaf
from symmte.algebra.potentials import Array
from symmte.algebra.regions import describe_arc
from symmte.algebra.trees import Point, Tree
from symmte.algebra.variables import Continuous, Discrete, Variable
from symmte.display import curves
from symmte.display.curves import Piece, Window
from symmte.display.formulas import number_text
from symmte.engine import univariate
from symmte.engine.distribution import Distribution
from symmte.engine.float_trees import FloatTree
from symmte.model.mixed_tree import MixedTree
from symmte.model.values import find
from symmte.numbers.domains import EXACT
from symmte.numbers.signs import to_float
from symmte.posteriors import ContinuousPosterior, DiscretePosterior, Posterior

Over = Window | None  # the range to draw, or None for all that can be seen

MAX_CURVES = 10
_MAX_MARKED_PIECES = 12
_ROUGH_LINES, _FINE_LINES = 30, 90  # of the grid of a heat map
_HEADROOM = 1.05  # the top of an axis of probabilities


def _styled(defaults: Style, style: Style) -> Style:
    """Let the caller's style of a line win, also under matplotlib's short names."""
    return defaults | normalize_kwargs(style, Line2D)


def _draw_pieces(ax: Axes, pieces: Sequence[Piece], marked: bool = True, **style: Any) -> None:
    """Draw one function. A tick marks a cut; at a jump, the full dot is the value taken there."""
    colour = style.get("color") or next_colour(ax)
    style["color"] = colour
    marked = marked and len(pieces) <= _MAX_MARKED_PIECES
    gap = [math.nan] * marked
    xs = [x for piece in pieces for x in piece.xs + gap]
    ax.plot(xs, [y for piece in pieces for y in piece.ys + gap], **style)
    top = max((abs(y) for piece in pieces for y in piece.ys if math.isfinite(y)), default=0)
    for left, right in itertools.pairwise(pieces if marked else ()):
        ends = (left.xs[-1], left.ys[-1], left.has_high), (right.xs[0], right.ys[0], right.has_low)
        if abs(left.ys[-1] - right.ys[0]) <= 0.002 * top and left.xs[-1] == right.xs[0]:
            ax.plot(*ends[0][:2], marker="|", markersize=7, color=colour)
            continue
        if left.xs[-1] == right.xs[0]:
            ax.plot([left.xs[-1]] * 2, [left.ys[-1], right.ys[0]], ":", linewidth=1, color=colour)
        for x, y, taken in ends:
            face = colour if taken else ax.get_facecolor()
            ax.plot(x, y, "o", markersize=4.5, color=colour, markerfacecolor=face, zorder=3 + taken)


def _from_zero(ax: Axes) -> None:
    """Make the vertical axis reach zero, while later plots on it may still stretch it."""
    if ax.lines:
        ax.update_datalim([(ax.dataLim.x0, 0)])
        ax.lines[0].sticky_edges.y.append(0)
        ax.autoscale_view()


@plot.register
def _(
    posterior: DiscretePosterior | ContinuousPosterior,
    *others: DiscretePosterior | ContinuousPosterior,
    ax: Axes | None = None,
    labels: Labels = None,
    over: Over = None,
    cdf: bool = False,
    **style: object,
) -> Axes:
    if posterior.is_symbolic and not others:
        return _response(posterior, ax, over, style)
    compared, variable = [posterior, *others], posterior.variable
    for other in others:
        alike = isinstance(other, Posterior) and type(other.variables[0]) is type(variable)
        if not alike or len(other.variables) != 1:
            raise QueryError(f"A posterior is compared with others of its kind, not {other!r:.60}.")
    names = plotting.series_labels(labels, [each.approximation or "exact" for each in compared])
    if isinstance(variable, Continuous):
        return _curves(axes(ax), [each.distribution for each in compared], names, over, cdf, style)
    series = []
    for each in compared:
        assert isinstance(each, DiscretePosterior)
        values = each.to_numpy()[list(map(each.variable.index, variable.states))]
        series.append((values.cumsum() if cdf else values).tolist())
    ax = _bars(ax, variable.states, series, names, style)
    return finish(ax, "cdf" if cdf else "probability", variable.name)


def _curves(
    ax: Axes, cases: list[Distribution], labels: list[str], over: Over, cdf: bool, style: Style
) -> Axes:
    """Draw the densities or the cdfs of one continuous variable."""
    name = cases[0].variable.name
    for case, label in zip(cases, labels, strict=True):
        own = _styled({"label": label, "linewidth": 1.2 if case.approximation else 2}, style)
        own["color"] = own.get("color") or next_colour(ax)
        if case.point_mass:
            ax.plot([to_float(case.point_mass.value)] * 2, [0, 1], "-^", markevery=[1], **own)
            continue
        window = curves.plot_range(over or curves.density_window(case), name)
        pieces = curves.trace(_cumulative(case) if cdf else case.tree, case.variable, window)
        _draw_pieces(ax, pieces, marked=not case.approximation, **own)
        if not cdf:
            _draw_atoms(ax, case, own["color"])
    _from_zero(ax)
    if only_atoms := all(case.point_mass or trees.is_zero_everywhere(case.tree) for case in cases):
        ax.set_ylim(0, _HEADROOM)
    return finish(ax, name, "cdf" if cdf else "probability" if only_atoms else "density")


def _draw_atoms(ax: Axes, case: Distribution, colour: ColorType) -> None:
    """Draw an arrow at each atom. One that fills the height of the axes has probability 1."""
    style: Style = {"transform": ax.get_xaxis_transform(), "color": colour}
    for value, mass in case.atoms:
        x, y = to_float(value), to_float(mass) / _HEADROOM
        ax.plot([x, x], [0, y], "-^", scaley=False, markevery=[1], clip_on=False, **style)
        if len(case.atoms) <= _MAX_MARKED_PIECES:
            ax.text(x, y, f"  P = {to_float(mass):.3g}", va="center", **style)


def _cumulative(case: Distribution) -> Tree:
    """Return the cdf as a tree. It jumps at each atom."""
    variable, leaves = case.variable, []
    cells = spans(ends := sorted({*variable.span, *univariate.cuts_of_cdf(case)}))
    pieces = [(s, trees.leaves(trees.restrict(case.tree, variable, s))[0]) for s in cells]
    for span, area in zip(cells, univariate.areas_below(pieces, variable.name), strict=False):
        leaves.append(Leaf.sum([area, *(p for x, p in case.atoms if x <= span.inner_point())]))
    return trees.split(variable, leaves, ends)


def _bars(
    ax: Axes | None,
    states: Sequence[object],
    series: Sequence[Sequence[float]],
    labels: Sequence[str],
    style: Style,
) -> Axes:
    ax, rows, height = plotting.state_rows(ax, states, len(series))
    for places, values, label in zip(rows, series, labels, strict=True):
        defaults: Style = {"label": label, "color": next_colour(ax)}
        bars = ax.barh(places, values, height, **defaults | style)
        if len(states) * len(series) <= 12:
            ax.bar_label(bars, fmt="%.3g", padding=2, fontsize="small")
    ax.margins(x=0.2)
    return ax


def _response(posterior: Posterior, ax: Axes | None, over: Over, style: Style) -> Axes:
    """Plot a posterior against the symbol that it depends on."""
    from symmte.display.symbolic_posteriors import response_curves

    symbol, responses = response_curves(posterior, over, MAX_CURVES)
    ax, name = axes(ax), posterior.variables[0].name
    for state, pieces in responses.items():
        label = "" if state is None else plot_text(state)
        _draw_pieces(ax, pieces, **_styled({"label": label, "linewidth": 2}, style))
    if None in responses:
        return finish(ax, symbol, f"mean of {name}")
    _from_zero(ax)
    return finish(ax, symbol, f"probability of {name}", legend_outside=True)


@plot.register
def _(posterior: Posterior, *, ax: Axes | None = None, **options: object) -> Axes:
    return plot(posterior.tree, ax=ax, **options)


@plot.register
def _(
    tree: MixedTree,
    *,
    ax: Axes | None = None,
    along: object = None,
    over: Over = None,
    **style: object,
) -> Axes:
    if not tree.variables:
        raise QueryError("This tree is a single number, so it has no plot.")
    continuous = [variable for variable in tree.variables if isinstance(variable, Continuous)]
    if along is None and len(tree.variables) == len(continuous) == 2:
        return _heat_map(tree.root, continuous, axes(ax, (5.2, 3.8)), style)
    variable = (continuous or tree.variables)[-1]
    if along is not None:
        variable = find(along, {v.name: v for v in tree.variables}, "variable of this tree")
    slices = _slices(tree, variable)
    if isinstance(variable, Discrete):
        states = range(len(variable.states))
        series = [
            [to_float(trees.value_at({variable: state}, part, EXACT)) for state in states]
            for part in slices.values()
        ]
        ax = _bars(ax, variable.states, series, list(slices), style)
        return finish(ax, "", variable.name, legend_outside=True)
    assert isinstance(variable, Continuous)
    ax = axes(ax, (8, 3.2) if len(slices) > 4 else (6, 3.2))
    window = curves.plot_range(
        over or curves.visible_window(slices.values(), variable), variable.name
    )
    # Dashes let a curve show through an equal one.
    dashes = itertools.cycle(["-", "--"] if len(slices) > 3 else ["-"])
    for (label, part), dash in zip(slices.items(), dashes, strict=False):
        own = _styled({"label": label, "linewidth": 2, "linestyle": dash}, style)
        _draw_pieces(ax, curves.trace(part, variable, window), **own)
    _from_zero(ax)
    return finish(ax, variable.name)


def _slices(tree: MixedTree, free: Variable) -> dict[str, Tree]:
    """Fix the other variables in every way that matters, and name each way."""
    others = [variable for variable in tree.variables if variable is not free]
    choices = [_values_to_show(tree.root, variable) for variable in others]
    if (count := math.prod(map(len, choices))) > MAX_CURVES:
        raise QueryError(
            f"This plot would have {count:,} series; the limit is {MAX_CURVES}. "
            f"Fix a variable first, as in restrict({others[0].name!r}, value)."
        )
    return {
        plot_text(", ".join(label for label, _ in choice)): trees.observe(
            tree.root, {v: value for v, (_, value) in zip(others, choice, strict=True)}, EXACT
        )
        for choice in itertools.product(*choices)
    }


def _values_to_show(tree: Tree, variable: Variable) -> list[tuple[str, int | Point]]:
    """List the states, the pieces, or three values of a variable that is in the leaves."""
    if isinstance(variable, Discrete):
        return [(f"{variable.name} = {state}", n) for n, state in enumerate(variable.states)]
    assert isinstance(variable, Continuous)
    in_leaves = any(variable.name in leaf.names for leaf in trees.leaves(tree))
    if in_leaves or trees.is_sloped(tree, variable):
        low, high = map(to_rational, curves.window_of(tree, variable))
        values = [low, (low + high) / 2, high]
        return [(f"{variable.name} = {number_text(x)}", Point(x, x)) for x in values]
    cells = spans(curves.cuts_of(tree, variable))
    return [(describe_arc(variable, s), Point(*[s.inner_point()] * 2)) for s in cells]


def _heat_map(tree: Tree, variables: Sequence[Continuous], ax: Axes, style: Style) -> Axes:
    """Colour the plane by the value of a potential. A rough pass finds the part worth showing."""
    in_floats, (first, second) = FloatTree(tree, variables), variables

    def grid(variable: Continuous, window: Window, count: int) -> Array:
        cuts = np.clip([cut.rank for cut in curves.cuts_of(tree, variable)], *window)
        return np.union1d(np.linspace(*window, count), cuts)

    def at_centres(lines: Sequence[Array]) -> tuple[list[Array], Array]:
        x, y = (mesh.ravel() for mesh in np.meshgrid(*((at[1:] + at[:-1]) / 2 for at in lines)))
        return [x, y], in_floats.values({first.name: x, second.name: y}, len(x))

    rough = [grid(v, curves.window_of(tree, v), _ROUGH_LINES) for v in variables]
    (centres, values), fine = at_centres(rough), []
    for variable, lines, places in zip(variables, rough, centres, strict=True):
        low, high = curves.trimmed(variable, list(zip(places, values, strict=True)))
        window = lines[lines <= low].max(), lines[lines >= high].min()
        fine.append(grid(variable, window, _FINE_LINES))
    values = at_centres(fine)[1].reshape(len(fine[1]) - 1, -1)
    defaults: Style = {"rasterized": True, "vmin": min(0, values.min())}
    ax.figure.colorbar(ax.pcolormesh(*fine, values, **defaults | style), ax=ax)
    return finish(ax, first.name, second.name)
