"""What all plots share. They take their colours from matplotlib's style, so dark styles work."""

from __future__ import annotations

import argparse
import math
import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, Protocol, cast

from _exact_core.display.text import plot_text, shortened
from _exact_core.errors import FormatError, QueryError
from _exact_core.extras import require

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.typing import ColorType

Size = tuple[float, float]
Labels = Sequence[object] | None  # for a legend, or None for those that suit
Layout = Literal["constrained"] | None
Style = dict[str, Any]  # keywords for matplotlib, which checks them

FORMATS = ("png", "svg", "pdf")
MAX_PANELS = 48
_MAX_TICKS = 30


class Plottable(Protocol):
    """Anything that can draw itself on given axes."""

    def plot(self, *others: object, ax: Axes | None = None, **options: object) -> Axes: ...


def require_matplotlib() -> None:
    """Say how to get matplotlib, if it is absent."""
    require("matplotlib", "plot", "A plot")


def new_figure(size: Size, shown: bool = True, layout: Layout = "constrained") -> Figure:
    """Return a figure of `size` inches. One that is not `shown` is for saving, with no screen."""
    require_matplotlib()
    if shown:
        from matplotlib.pyplot import figure

        return figure(figsize=size, layout=layout)
    from matplotlib.figure import Figure

    return Figure(figsize=size, layout=layout)


def axes(ax: Axes | None, size: Size = (6, 3.2)) -> Axes:
    """Return `ax`, or new axes if it is None."""
    return new_figure(size).add_subplot() if ax is None else ax


def panels(count: int, ax: Axes | Iterable[Axes] | None = None, shown: bool = True) -> list[Axes]:
    """Return axes for `count` plots: those in `ax`, or a grid on a new figure."""
    if not 0 < count <= MAX_PANELS:
        raise QueryError(f"One figure holds 1 to {MAX_PANELS} variables, not {count}. Name some.")
    if ax is not None:
        given = list(getattr(ax, "flat", ax if isinstance(ax, Iterable) else [ax]))
        if len(given) < count:
            raise QueryError(f"This plot needs {count} axes, and ax= has {len(given)}.")
        return given[:count]
    rows = math.ceil(count / (3 if count < 10 else 4))
    columns = math.ceil(count / rows)
    size = (6, 3.2) if count == 1 else (3.3 * columns, 2.3 * rows)
    made = new_figure(size, shown)
    return [made.add_subplot(rows, columns, number + 1) for number in range(count)]


def series_labels(labels: Labels, defaults: Sequence[str]) -> list[str]:
    """Return the legend's entry for each thing compared. A single thing gets an empty one."""
    if labels is None:
        labels = defaults if len(defaults) > 1 else [""]
    if isinstance(labels, str) or len(labels) != len(defaults):
        raise QueryError(f"labels= is a list of {len(defaults)}, one for each thing plotted.")
    return list(map(plot_text, labels))


def next_colour(ax: Axes) -> ColorType:
    """Take the next colour of the axes, so that later plots on them get other colours."""
    [probe] = ax.plot([], [])
    probe.remove()
    return probe.get_color()


def state_rows(
    ax: Axes | None, states: Sequence[object], series: int
) -> tuple[Axes, list[list[float]], float]:
    """Give each state a row. Return the axes, where each series' bars go, and their height."""
    ax = axes(ax, (6, min(1.3 + 0.25 * len(states) * series, 8)))
    ticks = range(0, len(states), math.ceil(len(states) / _MAX_TICKS))
    ax.set_yticks(ticks, [plot_text(shortened(states[tick], 28)) for tick in ticks])
    ax.set_ylim(len(states) - 0.4, -0.6)
    height = 0.7 / series
    shifts = [(number - (series - 1) / 2) * height for number in range(series)]
    return ax, [[row + shift for row in range(len(states))] for shift in shifts], 0.9 * height


def finish(ax: Axes, across: object = "", up: object = "", legend_outside: bool = False) -> Axes:
    """Name the axes, and add a legend if anything has a label."""
    ax.set(xlabel=plot_text(across), ylabel=plot_text(up))
    ax.spines[["top", "right"]].set_visible(False)
    if entries := len(ax.get_legend_handles_labels()[0]):
        legend = ax.legend(fontsize="small", frameon=False)
        if legend_outside or entries > 4:
            legend.set(loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def picture_format(file: str | os.PathLike[str]) -> str:
    """Return the format that the suffix of `file` names."""
    suffix = os.path.splitext(file)[1][1:].lower()
    if suffix not in FORMATS:
        raise FormatError(f"The name of a picture ends in .png, .svg or .pdf, unlike {file}.")
    return suffix


def add_plot_option(parser: argparse.ArgumentParser, what: str) -> None:
    """Add --plot to a subcommand. A wrong suffix is refused before any work is done."""

    def checked(file: str) -> str:
        try:
            picture_format(file)
        except FormatError as error:
            raise argparse.ArgumentTypeError(str(error)) from None
        return file

    explanation = f"also draw {what}, in a .png, .svg or .pdf file"
    parser.add_argument("--plot", type=checked, metavar="FILE", help=explanation)


def save_plots(results: Sequence[Plottable], file: str) -> None:
    """Write a file with a panel for each result."""
    found = panels(len(results), shown=False)
    for result, panel in zip(results, found, strict=True):
        result.plot(ax=panel)
    cast("Figure", found[0].figure).savefig(file, dpi=150)
