"""The nodes of diagrams: text, bars and curves on a filled card."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from _exact_core.display import shapes
from _exact_core.display.shapes import Box, Path, Picture, Point, Text
from _exact_core.display.text import shortened

MAX_BARS = 6
_BAR_WIDTH, _CURVE_WIDTH, _CURVE_HEIGHT = 44, 124, 36


def line(text: object, size: float = 11, colour: str = shapes.INK, bold: bool = False) -> Picture:
    """Return one line of text."""
    shape = Text(0, size, shortened(text, 72), size, "middle", colour, bold)
    return Picture(width := shape.width, 1.35 * size, [replace(shape, x=width / 2)])


def title(name: object) -> Picture:
    """Return a name in bold."""
    return line(shortened(name), 12, bold=True)


def remark(text: object) -> Picture:
    """Return a line of small print."""
    return line(text, 10, shapes.FAINT_INK)


def stacked(parts: Iterable[Picture], gap: float = 0) -> Picture:
    """Centre pictures one under another."""
    parts, whole = list(parts), Picture()
    width = max((part.width for part in parts), default=0)
    for number, part in enumerate(parts):
        whole.put(part, (width - part.width) / 2, whole.height + gap * bool(number))
    return whole


def card(parts: Iterable[Picture], fill: str = shapes.PAPER, radius: float = 4) -> Picture:
    """Put pictures on a card with an outline."""
    return _framed(stacked(parts, 1), 7 + radius / 4, 5, fill, shapes.LINE, radius)


def label(*texts: object) -> Picture:
    """Return the small lines that label an arc, or explain a diagram."""
    return _framed(stacked(line(text, 10) for text in texts), 4, 1, shapes.PAPER, "none", 3)


def _framed(
    content: Picture, across: float, down: float, fill: str, outline: str, radius: float
) -> Picture:
    width, height = content.width + 2 * across, content.height + 2 * down
    picture = Picture(width, height, [Box(0, 0, width, height, fill, outline, radius)])
    picture.put(content, across, down)
    return picture


class Bar(NamedTuple):
    """A state whose probability is from `lower` to `upper`, as `text` says in figures."""

    state: object
    lower: float
    upper: float
    text: str


def bars(rows: Sequence[Bar]) -> Picture:
    """Return a bar for each state, solid up to its lower end. Of many, the likeliest are shown."""
    ranked = sorted(range(len(rows)), key=lambda number: -rows[number].upper)
    shown = [rows[number] for number in sorted(ranked[:MAX_BARS])]
    names = [Text(0, 0, shortened(row.state, 20), 10) for row in shown]
    left = max(name.width for name in names) + 4
    right = left + _BAR_WIDTH + 4
    picture = Picture(right + max(Text(0, 0, row.text, 10).width for row in shown), 14 * len(shown))
    for number, (row, name) in enumerate(zip(shown, names, strict=True)):
        y = 14 * number + 2
        ends = (1, "#ffffff"), (row.upper, shapes.PALE_ACCENT), (row.lower, shapes.ACCENT)
        picture.shapes += [Box(left, y, _BAR_WIDTH * max(end, 0), 9, fill) for end, fill in ends]
        picture.shapes.append(Text(left - 4, y + 8, name.text, 10, "end"))
        picture.shapes.append(Text(right, y + 8, row.text, 10))
    hidden = len(rows) - len(shown)
    return stacked([picture, remark(f"{hidden:,} more")]) if hidden else picture


def curve(points: Sequence[Point], scale: float = 1, atoms: Sequence[Point] = ()) -> Picture:
    """Return the area under a density, with the ends of its axis and a spike for each atom.

    An atom is a value with its probability. A spike of the full height has probability 1.
    """
    width, height = scale * _CURVE_WIDTH, scale * _CURVE_HEIGHT
    (low, _), (high, _), top = points[0], points[-1], max(y for _, y in points) or 1
    floor, unit = 2 + height, width / (high - low or 1)
    outline = [(unit * (x - low), floor - height * y / top) for x, y in points]
    drawn: list[shapes.Shape] = [
        Path([(0, floor), *outline, (width, floor)], "none", shapes.PALE_ACCENT),
        Path(outline, shapes.ACCENT),
        *(
            Box(unit * (x - low) - 1, floor - height * p, 2, height * p, shapes.INK)
            for x, p in atoms
        ),
        Text(0, floor + 11, f"{low:.5g}", 10, "start", shapes.FAINT_INK),
        Text(width, floor + 11, f"{high:.5g}", 10, "end", shapes.FAINT_INK),
    ]
    return Picture(width, floor + 12, drawn)
