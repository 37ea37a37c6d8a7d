"""The native JSON format, which holds any network exactly. docs/formats.md specifies it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from _exact_core.formats.drafts import Draft
from _exact_core.formats.native import Field, parse_document, render_document
from _exact_core.formats.sources import Source
from _exact_core.names import Name
from _exact_core.rationals import to_fraction
from credal_exact.formats.tables import blank_nodes, finished, row_readers
from credal_exact.model.nodes import Node
from credal_exact.model.polytopes import Constraint, Unlisted, Vertices, contaminate
from credal_exact.model.rows import RowReader
from credal_exact.network import CredalNetwork

FORMAT, VERSION = "credal-exact", 2


def read_network(source: Source) -> CredalNetwork:
    """Read a network. The error holds every problem that was found."""
    return network_from_json(parse_document(source, FORMAT, VERSION))


def network_from_json(document: Field) -> CredalNetwork:
    """Read the body of a network's document."""
    document.allow_only("name", "variables")
    draft = Draft(document.source, document["name"].text() if "name" in document else "")
    fields, nodes = dict[Name, Field](), []
    for field in document["variables"].elements():
        with draft.checking(field.line):
            field.allow_only("name", "states", "parents", "rows", "tables")
            if ("rows" in field) == ("tables" in field):
                raise field.error('must have either "rows" or "tables".')
            name, states = field["name"].name(), field["states"].names()
            parents = field["parents"].names() if "parents" in field else ()
            draft.declare(name, states, field.line)
            if fields.setdefault(name, field) is field:
                draft.add_table(name, parents, field.line)
    for node, line in blank_nodes(draft, may_be_empty=True):
        with draft.checking(line):
            nodes.append(_with_rows(node, fields[node.name], draft))
    return finished(draft, nodes)


def _with_rows(node: Node, field: Field, draft: Draft) -> Node:
    count = math.prod(map(len, node.parent_states))
    given: Sequence[Field | Sequence[Field]]  # the vertices of each row, or its description
    if "tables" in field:
        tables = [table.elements(count) for table in field["tables"].some_elements()]
        given = list(zip(*tables, strict=True))
    else:
        listed = field["rows"].elements(count)
        given = [row if row.kind == "object" else row.some_elements() for row in listed]

    def read_row(reader: RowReader, row: Field | Sequence[Field]) -> Vertices:
        if isinstance(row, Field):
            return _described_row(reader, row)
        found = []
        for vertex in row:
            with draft.checking(vertex.line):
                found.append(reader.distribution(vertex.rationals()))
        return tuple(found)

    rows = tuple(map(read_row, row_readers(draft, node), given))
    return replace(node, rows=rows, extensive="tables" in field)


def _described_row(reader: RowReader, field: Field) -> Vertices:
    """Read a set that has too many vertices to list."""
    field.allow_only("intervals", "constraints", "contamination")
    size = len(reader.states)
    pairs = (pair.elements(2) for pair in field["intervals"].elements(size))
    ranges = [(_unit(low), _unit(high)) for low, high in pairs]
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


def write_json(net: CredalNetwork) -> str:
    """Write a network, in the earliest version of the format that holds it."""
    return render_document(FORMAT, earliest_version(net), network_to_json(net))


def earliest_version(net: CredalNetwork) -> int:
    """Return the earliest version of the format that holds a network."""
    names = (name for node in net.nodes.values() for name in (node.name, *node.states))
    return 2 if bool in map(type, names) or not all(n.listed for n in net.nodes.values()) else 1


def network_to_json(net: CredalNetwork) -> dict[str, object]:
    """Write each variable with the vertices of its `rows`, or with its extensive `tables`."""
    variables: list[object] = []
    for node in net.nodes.values():
        family = {"name": node.name, "states": node.states, "parents": node.parents}
        if node.extensive:
            variables.append({**family, "tables": list(zip(*node.rows, strict=True))})
        else:
            variables.append({**family, "rows": list(map(_row, node.rows))})
    return {"name": net.name, "variables": variables}


def _row(row: Vertices) -> object:
    if not isinstance(row, Unlisted):
        return row
    return {"intervals": row.ranges, "constraints": row.constraints, "contamination": row.level}
