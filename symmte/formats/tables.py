"""Networks to and from the formats of discrete networks, which both packages share."""

from __future__ import annotations

from _exact_core.errors import FormatError
from _exact_core.formats.discrete import parse_discrete
from _exact_core.formats.model import DiscreteModel, DiscreteNode
from _exact_core.formats.sources import Source
from symmte.algebra.variables import Discrete
from symmte.model.builder import from_rows
from symmte.model.conditionals import ConditionalTable
from symmte.network import Network


def read_network(source: Source) -> Network:
    """Read and check a network that has only tables."""
    return from_model(parse_discrete(source), source.weights)


def from_model(model: DiscreteModel, weights: bool = False) -> Network:
    """Return the network of a checked discrete model."""
    variables = {node.name: Discrete(node.name, node.states) for node in model.nodes}
    tables = (
        from_rows(variables[node.name], [variables[p] for p in node.parents], node.rows, weights)
        for node in model.nodes
    )
    network = Network._from_conditionals(tables, model.name, model.adjustment)
    network.notes = model.notes
    model.check_impossible_rows(lambda states: network.probability(states) != 0)
    return network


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
        nodes.append(DiscreteNode(name, table.variable.states, network.parents[name], rows))
    return DiscreteModel(network.name, tuple(nodes))
