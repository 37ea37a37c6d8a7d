"""Pictures on matplotlib axes."""

from __future__ import annotations

from matplotlib import patches, path, text
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase

from _exact_core.display.shapes import Box, Path, Picture, Text

_ALIGNMENT = {"start": "left", "middle": "center", "end": "right"}


class _ScaledText(text.Text):
    """Text whose size is in the units of the data, so that it fits its card on any axes."""

    def __init__(self, shape: Text) -> None:
        super().__init__(shape.x, shape.y, shape.text, color=shape.colour, parse_math=False)
        weight = "bold" if shape.bold else "normal"
        self.set(horizontalalignment=_ALIGNMENT[shape.anchor], fontweight=weight, in_layout=False)
        self._size = shape.size

    def draw(self, renderer: RendererBase) -> None:
        (start, _), (end, _) = self.get_transform().transform([(0, 0), (self._size, 0)])
        self.set_fontsize((end - start) / renderer.points_to_pixels(1))
        super().draw(renderer)


def paint(picture: Picture, ax: Axes) -> None:
    """Fill `ax` with a picture."""
    for shape in picture.shapes:
        ax.add_artist(_ScaledText(shape) if isinstance(shape, Text) else _patch(shape))
    ax.set(xlim=(0, picture.width), ylim=(picture.height, 0), aspect="equal")
    ax.set_axis_off()


def _patch(shape: Box | Path) -> patches.Patch:
    patch: patches.Patch
    if isinstance(shape, Box):
        corners = f"round,pad=0,rounding_size={shape.radius}"
        patch = patches.FancyBboxPatch((shape.x, shape.y), shape.width, shape.height, corners)
    else:
        step = path.Path.CURVE4 if shape.curved else path.Path.LINETO
        codes = [path.Path.MOVETO] + [step] * (len(shape.points) - 1)
        patch = patches.PathPatch(path.Path(shape.placed(), codes))
    patch.set(facecolor=shape.fill, edgecolor=shape.outline, linewidth=0.9)
    return patch
