"""A credal network in plain floats."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from _exact_core.graphs import topological_order
from _exact_core.names import ByName, Name
from _exact_core.testing.truths import Floats
from credal_exact.network import CredalNetwork


class FloatNode(NamedTuple):
    """A variable. Each of `rows` has a line for each vertex, and the last parent runs fastest.

    If the set is `extensive`, all rows must pick the same line.
    """

    name: Name
    states: tuple[Name, ...]
    parents: tuple[Name, ...]
    rows: list[Floats]
    extensive: bool


def as_floats(net: CredalNetwork) -> dict[Name, FloatNode]:
    """Return each variable's credal set in floats, with parents before their children.

    >>> import credal_exact
    >>> as_floats(credal_exact.example("sprinkler"))["Wet"].parents
    ('Sprinkler', 'Rain')
    """
    nodes = ByName[FloatNode]()
    for node in map(net.nodes.__getitem__, topological_order(net.parents)):
        rows = [np.array(tuple(row), dtype=float) for row in node.rows]
        nodes[node.name] = FloatNode(node.name, node.states, node.parents, rows, node.extensive)
    return nodes
