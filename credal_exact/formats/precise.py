"""Precise credal networks as the Bayesian networks that the discrete formats hold."""

from __future__ import annotations

from typing import TYPE_CHECKING

from _exact_core.errors import FormatError
from _exact_core.formats.model import DiscreteModel, DiscreteNode
from _exact_core.rationals import to_rational
from credal_exact.model.nodes import Node

if TYPE_CHECKING:
    from credal_exact.network import CredalNetwork


def to_model(net: CredalNetwork, format: str) -> DiscreteModel:
    """Return the only member of a precise network, which is to be written as `format`."""
    for node in net.nodes.values():
        if not node.precise:
            raise FormatError(
                f"The format {format} holds one table for a variable, and {node.name!r} has a set "
                "of them. Write JSON or V-CREDAL."
            )
    return DiscreteModel(net.name, tuple(map(vertex_table, net.nodes.values())))


def vertex_table(node: Node) -> DiscreteNode:
    """List every vertex of every row as the rows of one table."""
    rows = tuple(tuple(map(to_rational, vertex)) for row in node.rows for vertex in row)
    return DiscreteNode(node.name, node.states, node.parents, rows)
