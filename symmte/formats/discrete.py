"""Networks to and from the model that the readers and writers of discrete formats use."""

from __future__ import annotations

from _exact_core.errors import FormatError
from _exact_core.formats.model import DiscreteModel, DiscreteNode
from symmte.algebra.variables import Discrete
from symmte.model.conditionals import ConditionalTable
from symmte.network import Network


def from_model(model: DiscreteModel) -> Network:
    """Return the network of a checked discrete model."""
    variables = {node.name: Discrete(node.name, node.states) for node in model.nodes}
    tables = (
        ConditionalTable(variables[node.name], [variables[p] for p in node.parents], node.rows)
        for node in model.nodes
    )
    return Network._from_conditionals(tables, model.name, model.adjustment)


def to_model(network: Network, format: str) -> DiscreteModel:
    """Return a discrete network with rational tables as a model, and refuse any other."""
    nodes = []
    for name, table in network._conditionals.items():
        if not isinstance(table, ConditionalTable):
            raise FormatError(
                f"The format {format!r} holds only tables of numbers over discrete variables, and "
                f"the conditional of {name} is not one. Write JSON or Elvira."
            )
        assert isinstance(table.variable, Discrete)
        rows = tuple(map(tuple, table.rows))
        nodes.append(DiscreteNode(name, table.variable.states, network.parents(name), rows))
    return DiscreteModel(network.name, tuple(nodes))
