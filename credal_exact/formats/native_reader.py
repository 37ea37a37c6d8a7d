"""Reads the native JSON format, which docs/formats.md specifies."""

from __future__ import annotations

import math
from dataclasses import replace

from _exact_core.errors import ModelError, Problems
from _exact_core.formats.native import Field, parse_document
from _exact_core.graphs import topological_order
from _exact_core.names import Name, suggest
from _exact_core.rows import Adjustment, largest
from credal_exact.formats.native_writer import FORMAT, VERSION
from credal_exact.model.arrays import Row
from credal_exact.model.nodes import Node, checked_names
from credal_exact.model.rows import RowReader
from credal_exact.network import CredalNetwork


def read_json(
    content: bytes | str, name: str, encoding: str | None, normalize: bool
) -> CredalNetwork:
    """Read a network. The error holds every problem that was found."""
    document = parse_document(content, name, FORMAT, VERSION, encoding=encoding)
    return network_from_json(document, normalize)


def network_from_json(document: Field, normalize: bool = False) -> CredalNetwork:
    """Read the body of a network's document."""
    document.allow_only("name", "variables")
    problems, fields, blanks = Problems(), dict[Name, Field](), dict[Name, Node]()
    for field in document["variables"].elements():
        with field.checking(problems):
            blank = _declared(field)
            if blank.name in blanks:
                raise ModelError(f"The variable {blank.name!r} is declared twice.")
            fields[blank.name], blanks[blank.name] = field, blank
    nodes, adjustments = [], list[Adjustment | None]()
    for variable, blank in blanks.items():
        with fields[variable].checking(problems):
            if unknown := [parent for parent in blank.parents if parent not in blanks]:
                raise ModelError(f"{unknown[0]!r} is not a variable. {suggest(unknown[0], blanks)}")
            blank = replace(blank, parent_states=tuple(blanks[p].states for p in blank.parents))
            rows = []
            listed = _vertex_fields(fields[variable], blank)
            for row_name, vertices in zip(blank.row_names(), listed, strict=True):
                reader = RowReader(row_name, blank.states, normalize, adjustments)
                rows.append(_read_row(reader, vertices, problems))
            nodes.append(replace(blank, rows=tuple(rows)))
    parents = {variable: blank.parents for variable, blank in blanks.items()}
    try:
        topological_order(parents)
    except ModelError:  # only now are the lines worth finding
        with problems.at(None):
            topological_order(
                parents, {variable: field.place for variable, field in fields.items()}
            )
    problems.raise_if_any()
    title = document["name"].text() if "name" in document else ""
    return CredalNetwork.from_nodes(nodes, title, largest(adjustments))


def _declared(field: Field) -> Node:
    field.allow_only("name", "states", "parents", "rows", "tables")
    if ("rows" in field) == ("tables" in field):
        raise field.error('must have either "rows" or "tables".')
    name = field["name"].name()
    states = checked_names(_not_empty(field["states"]).names(), f"states of {name}")
    parents = checked_names(
        field["parents"].names() if "parents" in field else (), f"parents of {name}"
    )
    return Node(name, states, parents, (), (), "tables" in field)


def _vertex_fields(field: Field, node: Node) -> list[list[Field]]:
    """Return the vertices of each row, still unread."""
    count = math.prod(map(len, node.parent_states))
    if not node.extensive:
        return [_not_empty(row).elements() for row in field["rows"].elements(count)]
    tables = [table.elements(count) for table in _not_empty(field["tables"]).elements()]
    return list(map(list, zip(*tables, strict=True)))


def _read_row(reader: RowReader, vertices: list[Field], problems: Problems) -> tuple[Row, ...]:
    found = []
    for vertex in vertices:
        with vertex.checking(problems):
            found.append(reader.distribution(vertex.rationals()))
    return tuple(found)


def _not_empty(field: Field) -> Field:
    if not field.elements():
        raise field.error("must not be empty.")
    return field
