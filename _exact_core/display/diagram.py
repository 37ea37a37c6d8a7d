"""A finished diagram, and its SVG."""

from __future__ import annotations

import base64
import html
import os
import pathlib
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, TypeVar, cast

from _exact_core.display import cards, plotting
from _exact_core.display.layers import draw_graph
from _exact_core.display.markup import Bundle, Html, page
from _exact_core.display.shapes import Box, Picture, Shape, Text
from _exact_core.display.text import visible

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

V = TypeVar("V")

MAX_NODES = 120
_MAX_ARCS = 300
_MARGIN = 4


class Diagram:
    """A picture of a network or a tree, as the `diagram` methods return it.

    It shows itself in a notebook, on a light or a dark theme, and can be saved or plotted.

    >>> import symmte
    >>> symmte.example("garden").diagram().svg()[:4]
    '<svg'
    """

    def __init__(self, picture: Picture, description: str, caption: str = "") -> None:
        self.description = visible(description)
        if caption:
            picture = cards.stacked([picture, cards.label(caption)], 12)
        self.picture = Picture(picture.width + 2 * _MARGIN, picture.height + 2 * _MARGIN)
        self.picture.put(picture, _MARGIN, _MARGIN)

    def svg(self) -> str:
        """Return the text of an SVG file."""
        width, height = round(self.picture.width), round(self.picture.height)
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" font-family="DejaVu Sans,Verdana,sans-serif" '
            f'stroke-width="1.2">{"".join(map(_svg, self.picture.shapes))}</svg>'
        )

    def html(self) -> Html:
        """Return an image that scrolls sideways, where shrinking would make it illegible."""
        data = base64.b64encode(self.svg().encode()).decode()
        return Html(
            f'<div style="overflow-x:auto"><img src="data:image/svg+xml;base64,{data}" '
            f'alt="{html.escape(self.description)}" style="max-width:none"></div>'
        )

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw on the matplotlib axes `ax`, or on new ones, and return them."""
        ax = self._axes(shown=True) if ax is None else ax
        from _exact_core.display.painting import paint

        paint(self.picture, ax)
        return ax

    def save(self, file: str | os.PathLike[str]) -> None:
        """Write a .svg, .png or .pdf file. The last two need matplotlib."""
        if plotting.picture_format(file) == "svg":
            pathlib.Path(file).write_text(self.svg(), encoding="utf-8")
        else:
            figure = cast("Figure", self.plot(self._axes(shown=False)).figure)
            figure.savefig(file, dpi=192, transparent=True)

    def _axes(self, shown: bool) -> Axes:
        inches = self.picture.width / 96, self.picture.height / 96
        return plotting.new_figure(inches, shown, layout=None).add_axes((0, 0, 1, 1))

    def _repr_mimebundle_(self, **selection: object) -> Bundle:
        return page(self.html())

    def __repr__(self) -> str:
        return f"<Diagram of {self.description}>"


def graph_diagram(
    parents: Mapping[V, Sequence[V]], node: Callable[[V], Picture], description: str
) -> Diagram:
    """Draw a graph. Of a graph that is too large to read, draw the nodes nearest the roots."""
    shown = _top(parents)
    picture = draw_graph({name: node(name) for name in parents if name in shown}, parents)
    caption = f"the first {len(shown)} of {len(parents):,} nodes" * (len(shown) < len(parents))
    return Diagram(picture, description, caption if parents else "empty")


def _top(parents: Mapping[V, Sequence[V]]) -> set[V]:
    """Choose the earliest nodes that fit, each with all its parents."""
    shown: set[V] = set()
    arcs, before = 0, -1
    while before < len(shown):
        before = len(shown)
        for name, own in parents.items():
            fits = len(shown) < MAX_NODES and arcs + len(own) <= _MAX_ARCS
            if fits and name not in shown and shown.issuperset(own):
                shown.add(name)
                arcs += len(own)
    return shown


def _svg(shape: Shape) -> str:
    if isinstance(shape, Text):
        bold = ' font-weight="bold"' * shape.bold
        return (
            f'<text x="{shape.x:.1f}" y="{shape.y:.1f}" font-size="{shape.size}"{bold} '
            f'fill="{shape.colour}" text-anchor="{shape.anchor}">{html.escape(shape.text)}</text>'
        )
    paint = f'fill="{shape.fill}" stroke="{shape.outline}"'
    if isinstance(shape, Box):
        return (
            f'<rect x="{shape.x:.1f}" y="{shape.y:.1f}" width="{shape.width:.1f}" '
            f'height="{shape.height:.1f}" rx="{shape.radius}" {paint}/>'
        )
    first, *rest = (f"{x:.1f},{y:.1f}" for x, y in shape.placed())
    return f'<path d="M{first}{"C" if shape.curved else "L"}{" ".join(rest)}" {paint}/>'
