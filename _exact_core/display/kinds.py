"""The ways to show an object. Each package registers its own types with these functions."""

from __future__ import annotations

from functools import singledispatch
from typing import TYPE_CHECKING

from _exact_core.display.diagram import Diagram
from _exact_core.display.markup import Bundle, page

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@singledispatch
def diagram(thing: object) -> Diagram:
    """Return the diagram of `thing`."""
    raise TypeError(f"A {type(thing).__name__} has no diagram.")


@singledispatch
def structure(thing: object) -> Diagram:
    """Return the diagram that takes no query, and so shows a network without its posteriors."""
    return diagram(thing)


@singledispatch
def view(thing: object) -> Bundle:
    """Return the forms in which a notebook can show `thing`. By default that is its structure."""
    return page(structure(thing).html())


@singledispatch
def plot(thing: object, *, ax: Axes | None = None) -> Axes:
    """Draw `thing` on `ax`. By default that is its structure."""
    return structure(thing).plot(ax)
