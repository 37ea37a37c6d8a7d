"""Networks to and from the tables and drafts of the formats that both packages share."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from _exact_core.errors import FormatError
from _exact_core.formats.discrete import parse_discrete
from _exact_core.formats.drafts import Draft
from _exact_core.formats.model import DiscreteModel, DiscreteNode
from _exact_core.formats.sources import Source
from _exact_core.rationals import to_fraction, to_rational
from _exact_core.rows import largest
from credal_exact.model.nodes import Node
from credal_exact.model.rows import RowReader
from credal_exact.network import CredalNetwork


def read_network(source: Source) -> CredalNetwork:
    """Read and check a precise network, or one with JavaBayes's several tables."""
    return from_model(parse_discrete(source, credal=True))


def from_model(model: DiscreteModel) -> CredalNetwork:
    """Return the credal network of a model. A variable with several tables has an extensive set."""
    states = {node.name: node.states for node in model.nodes}
    # The readers give a repeated row as one object, so it is converted once.
    tables = [table for node in model.nodes for table in (node.rows, *node.other_tables)]
    distinct = {id(row): row for table in tables for row in table}
    exact = {key: tuple(map(to_fraction, row)) for key, row in distinct.items()}
    nodes = []
    for node in model.nodes:
        members = ([exact[id(row)] for row in table] for table in (node.rows, *node.other_tables))
        rows, given = tuple(zip(*members, strict=True)), tuple(states[p] for p in node.parents)
        nodes.append(Node(node.name, node.states, node.parents, given, rows, len(rows[0]) > 1))
    net = CredalNetwork.from_nodes(nodes, model.name, model.adjustment)
    net.notes = model.notes
    model.check_impossible_rows(lambda case: not case or net.probability(case).upper > 0)
    return net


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


def blank_nodes(draft: Draft, may_be_empty: bool = False) -> Iterator[tuple[Node, int]]:
    """Check the graph. Yield each variable as a node without rows, with the line of its table."""
    for table in draft.checked_tables(may_be_empty):
        given = tuple(draft.states[parent] for parent in table.parents)
        yield Node(table.child, draft.states[table.child], table.parents, given, ()), table.line


def row_readers(draft: Draft, node: Node) -> list[RowReader]:
    """Return a reader for each row of `node`, which records its adjustments in `draft`."""
    normalize = draft.source.normalize
    return [RowReader(name, node.states, normalize, draft.adjustments) for name in node.row_names()]


def finished(draft: Draft, nodes: Iterable[Node]) -> CredalNetwork:
    """Raise the problems of `draft`, or else return the network of its `nodes`."""
    draft.problems.raise_if_any()
    net = CredalNetwork.from_nodes(nodes, draft.name, largest(draft.adjustments))
    net.notes = tuple(draft.notes)
    return net
