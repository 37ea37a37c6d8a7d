"""Pictures as lists of shapes, in pixels from the top left. SVG and matplotlib both draw them."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

Point = tuple[float, float]

# Text always lies on a light fill, and lines are a grey that shows on white and on black.
INK, FAINT_INK, LINE, ACCENT, PALE_ACCENT = "#1c2430", "#525c6b", "#848d9a", "#3478bd", "#b5d0ec"
PAPER, BLUE, GREEN, AMBER = "#f6f7f9", "#e3eefa", "#e2f3e6", "#fde9bd"


@dataclass(frozen=True)
class Box:
    """A rectangle whose top left corner is at `x`, `y`."""

    x: float
    y: float
    width: float
    height: float
    fill: str
    outline: str = "none"
    radius: float = 0


@dataclass(frozen=True)
class Text:
    """A line of text on the baseline `y`. Its start, middle or end is at `x`, as `anchor` says."""

    x: float
    y: float
    text: str
    size: float = 12
    anchor: str = "start"
    colour: str = INK
    bold: bool = False

    @property
    def width(self) -> float:
        """An estimate for DejaVu Sans and Verdana, which are wider than most other fonts."""
        return sum(map(_advance, self.text)) * self.size * (1.14 if self.bold else 1)


def _advance(character: str) -> float:
    if character in "iljtfrI.,:;|!'()[]/ ":
        return 0.36
    if character in "mwMW@%…" or unicodedata.east_asian_width(character) in "WF":
        return 1
    return 0.84 if character in "+−=<>~#≈×↑↓←→∈" else 0.73 if character.isupper() else 0.63


@dataclass(frozen=True)
class Path:
    """A line through `points`, shifted by `x`, `y`. If `curved`, they make cubic Bézier curves."""

    points: Sequence[Point]
    outline: str = LINE
    fill: str = "none"
    curved: bool = False
    x: float = 0
    y: float = 0

    def placed(self) -> list[Point]:
        """Return the points after the shift."""
        return [(x + self.x, y + self.y) for x, y in self.points]


Shape = Box | Text | Path


@dataclass
class Picture:
    """Some shapes, the later over the earlier, within `width` and `height`."""

    width: float = 0
    height: float = 0
    shapes: list[Shape] = field(default_factory=list)

    def put(self, other: Picture, x: float, y: float) -> None:
        """Copy another picture in, with its top left corner at `x`, `y`, and grow to hold it."""
        self.shapes += [replace(shape, x=shape.x + x, y=shape.y + y) for shape in other.shapes]
        self.width = max(self.width, x + other.width)
        self.height = max(self.height, y + other.height)


def arrowhead(tip: Point, direction: Point) -> Path:
    """Return a triangle that points along the unit vector `direction`."""
    (x, y), (dx, dy) = tip, direction
    corners = [(x - 7 * dx + side * dy, y - 7 * dy - side * dx) for side in (3.2, -3.2)]
    return Path([tip, *corners], "none", LINE)
