"""aGrUM's pairs of files, which give the minimum and the maximum of each entry of each table."""

from __future__ import annotations

from dataclasses import replace

from flint import fmpq

from _exact_core.errors import ModelError
from _exact_core.formats import READERS
from _exact_core.formats.discrete import parse_draft
from _exact_core.formats.drafts import Draft
from _exact_core.formats.model import DiscreteNode
from _exact_core.formats.sources import Source
from _exact_core.formats.table_builder import build_model
from _exact_core.names import Name
from _exact_core.rationals import rounded_decimal
from credal_exact.formats.tables import blank_nodes, finished, row_readers
from credal_exact.model.polytopes import Vertices
from credal_exact.model.rows import RowReader, intervals
from credal_exact.network import CredalNetwork


def read_pair(lower: Source, upper: Source) -> CredalNetwork:
    """Return the network in which each row may be any distribution between its bounds."""
    (draft, minima), (other, maxima) = _read_bounds(lower), _read_bounds(upper)
    for own, twins in ((draft, maxima), (other, minima)):
        for table in own.tables:
            twin, states = twins.get(table.child), own.states[table.child]
            if not twin or (twin.states, twin.parents) != (states, table.parents):
                raise ModelError(
                    f"The other file of the pair does not have {table.child!r} with the same "
                    "states and parents, in the same order.",
                    own.source.place(table.line),
                )
    nodes = []
    for node, line in blank_nodes(draft):
        with draft.checking(line):
            lows, highs = minima[node.name].rows, maxima[node.name].rows
            rows = tuple(map(_between, row_readers(draft, node), lows, highs))
            nodes.append(replace(node, rows=rows))
    draft.notes += other.notes
    return finished(draft, nodes)


def _read_bounds(source: Source) -> tuple[Draft, dict[Name, DiscreteNode]]:
    if source.format not in READERS:
        raise source.error("Each file of an aGrUM pair must hold tables, as a BIF file does.")
    model = build_model(draft := parse_draft(source), holds_bounds=True)
    if model.normal_nodes or model.impossible_rows or any(n.other_tables for n in model.nodes):
        raise source.error("Each variable of an aGrUM pair must have one full table.")
    return draft, {node.name: node for node in model.nodes}


def _between(reader: RowReader, lows: tuple[fmpq, ...], highs: tuple[fmpq, ...]) -> Vertices:
    for state, low, high in zip(reader.states, lows, highs, strict=True):
        if low > high:
            raise ModelError(
                f"In {reader.name}, the minimum {rounded_decimal(low, 15)} of {state!r} is above "
                f"its maximum {rounded_decimal(high, 15)}. The file of minima must come first."
            )
    return reader.vertices(intervals(*zip(lows, highs, strict=True)))
