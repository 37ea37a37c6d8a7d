"""Reads the native JSON format, which docs/formats.md specifies."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from _exact_core.errors import ModelError, Problems
from _exact_core.formats.native import Field, parse_document
from _exact_core.graphs import topological_order
from _exact_core.names import Name, checked_names, suggest
from _exact_core.rationals import to_fraction
from _exact_core.rows import Adjustment, largest
from credal_exact.formats.native_writer import FORMAT, VERSION
from credal_exact.model.nodes import Node
from credal_exact.model.polytopes import Constraint, Unlisted, Vertices, contaminate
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
            listed = _row_fields(fields[variable], blank)
            for row_name, vertices in zip(blank.row_names(), listed, strict=True):
                reader = RowReader(row_name, blank.states, normalize, adjustments)
                rows.append(_read_row(reader, vertices, problems))
            nodes.append(replace(blank, rows=tuple(rows)))
    parents = {variable: blank.parents for variable, blank in blanks.items()}
    with problems.at(None):
        topological_order(parents, lambda variable: fields[variable].place)
    problems.raise_if_any()
    title = document["name"].text() if "name" in document else ""
    return CredalNetwork.from_nodes(nodes, title, largest(adjustments))


def _declared(field: Field) -> Node:
    field.allow_only("name", "states", "parents", "rows", "tables")
    if ("rows" in field) == ("tables" in field):
        raise field.error('must have either "rows" or "tables".')
    name = field["name"].name()
    listed = [state.name() for state in field["states"].some_elements()]
    states = checked_names(listed, f"states of {name}")
    parents = checked_names(
        field["parents"].names() if "parents" in field else (), f"parents of {name}"
    )
    return Node(name, states, parents, (), (), "tables" in field)


def _row_fields(field: Field, node: Node) -> Sequence[Field | Sequence[Field]]:
    """Return the vertices of each row, or the object that describes it, still unread."""
    count = math.prod(map(len, node.parent_states))
    if not node.extensive:
        rows = field["rows"].elements(count)
        return [row if row.kind == "object" else row.some_elements() for row in rows]
    tables = [table.elements(count) for table in field["tables"].some_elements()]
    return list(zip(*tables, strict=True))


def _read_row(reader: RowReader, row: Field | Sequence[Field], problems: Problems) -> Vertices:
    if isinstance(row, Field):
        return _described_row(reader, row)
    found = []
    for vertex in row:
        with vertex.checking(problems):
            found.append(reader.distribution(vertex.rationals()))
    return tuple(found)


def _described_row(reader: RowReader, field: Field) -> Vertices:
    """Read a set that has too many vertices to list."""
    field.allow_only("intervals", "constraints", "contamination")
    size = len(reader.states)
    ranges = [
        (_unit(low), _unit(high))
        for low, high in (pair.elements(2) for pair in field["intervals"].elements(size))
    ]
    statements = []
    for statement in field["constraints"].elements() if "constraints" in field else ():
        coefficients, relation, bound = statement.elements(3)
        if relation.text() not in ("<=", ">=", "=="):
            raise relation.error("must be '<=', '>=' or '=='.")
        row = tuple(map(to_fraction, coefficients.rationals(size)))
        statements.append(Constraint(row, relation.text(), to_fraction(bound.rational())))
    if not isinstance(found := reader.within(ranges, statements), Unlisted) and not found:
        raise field.error("describes an empty set.")
    level = _unit(field["contamination"]) if "contamination" in field else Fraction(0)
    return contaminate(found, level) if level else found


def _unit(field: Field) -> Fraction:
    if not 0 <= (value := field.rational()) <= 1:
        raise field.error("must be from 0 to 1.")
    return to_fraction(value)
