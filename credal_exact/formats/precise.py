"""Between precise credal networks and the Bayesian networks of the discrete formats."""

from __future__ import annotations

from _exact_core.errors import FormatError
from _exact_core.formats.model import DiscreteModel, DiscreteNode
from _exact_core.rationals import to_fraction, to_rational
from credal_exact.model.nodes import Node
from credal_exact.network import CredalNetwork


def from_model(model: DiscreteModel) -> CredalNetwork:
    """Return the credal network whose only member is `model`."""
    states = {node.name: node.states for node in model.nodes}
    # The readers give a repeated row as one object, so it is converted once.
    distinct = {id(row): row for node in model.nodes for row in node.rows}
    sets = {key: (tuple(map(to_fraction, row)),) for key, row in distinct.items()}
    nodes = (
        Node(
            node.name,
            node.states,
            node.parents,
            tuple(states[parent] for parent in node.parents),
            tuple(sets[id(row)] for row in node.rows),
        )
        for node in model.nodes
    )
    return CredalNetwork.from_nodes(nodes, model.name, model.adjustment)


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
