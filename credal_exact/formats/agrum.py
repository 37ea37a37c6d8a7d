"""aGrUM's pairs of files, which give the minimum and the maximum of each entry of each table."""

from __future__ import annotations

from typing import NamedTuple

from _exact_core.errors import FormatError, ModelError, Problems
from _exact_core.files import File, file_name, read_content
from _exact_core.formats import READERS
from _exact_core.formats.detection import detect_format
from _exact_core.formats.discrete import parse_draft
from _exact_core.formats.model import DiscreteNode
from _exact_core.formats.table_builder import build_model, row_states
from _exact_core.graphs import topological_order
from _exact_core.names import Name
from _exact_core.rationals import rounded_decimal, to_fraction
from _exact_core.rows import describe_row
from credal_exact.model.rows import RowSet, intervals
from credal_exact.network import CredalNetwork


class _Bounds(NamedTuple):
    """One file of a pair, with the place of each table in it."""

    title: str
    nodes: dict[Name, DiscreteNode]
    places: dict[Name, str]
    notes: tuple[str, ...]


def read_pair(
    lower: File, upper: File, format: str | None, encoding: str | None, row_order: str | None
) -> CredalNetwork:
    """Return the network in which each row may be any distribution between its bounds."""
    low, high = (_read_bounds(file, format, encoding, row_order) for file in (lower, upper))
    _check_alike(low, high)
    net, problems = CredalNetwork(), Problems()
    for name in topological_order({name: node.parents for name, node in low.nodes.items()}):
        node = low.nodes[name]
        with problems.at(low.places[name]):
            net.add(name, node.states, _row_sets(node, high.nodes[name], low), node.parents)
        if name not in net.nodes:  # stand in for it, so that its children are checked too
            net.add(name, node.states, intervals({}), node.parents)
    problems.raise_if_any()
    net = CredalNetwork.from_nodes((net[name] for name in low.nodes), low.title, net.adjustment)
    net.notes = low.notes + high.notes
    return net


def _read_bounds(
    file: File, format: str | None, encoding: str | None, row_order: str | None
) -> _Bounds:
    content, name = read_content(file), file_name(file)
    if (format := format or detect_format(content, name)) not in READERS:
        raise FormatError("Each file of an aGrUM pair must hold tables, as a BIF file does.", name)
    draft = parse_draft(content, name, format, encoding, row_order)
    draft.holds_bounds = True
    model = build_model(draft, as_written=True)
    if model.normal_nodes or model.impossible_rows or any(n.other_tables for n in model.nodes):
        raise FormatError("Each variable of an aGrUM pair must have one full table.", name)
    places = {table.child: draft.place(table.line) for table in draft.tables}
    return _Bounds(model.name, {node.name: node for node in model.nodes}, places, model.notes)


def _check_alike(low: _Bounds, high: _Bounds) -> None:
    for one, other in ((low, high), (high, low)):
        for name, node in one.nodes.items():
            twin = other.nodes.get(name)
            if not twin or (twin.states, twin.parents) != (node.states, node.parents):
                raise ModelError(
                    f"The other file of the pair does not have {name!r} with the same states and "
                    "parents, in the same order.",
                    one.places[name],
                )


def _row_sets(minima: DiscreteNode, maxima: DiscreteNode, file: _Bounds) -> list[RowSet]:
    sets = []
    for index, (lows, highs) in enumerate(zip(minima.rows, maxima.rows, strict=True)):
        for state, low, high in zip(minima.states, lows, highs, strict=True):
            if low > high:
                given = row_states(index, [file.nodes[parent].states for parent in minima.parents])
                row = describe_row(minima.name, zip(minima.parents, given, strict=True))
                raise ModelError(
                    f"In {row}, the minimum {rounded_decimal(low, 15)} of {state!r} is above its "
                    f"maximum {rounded_decimal(high, 15)}. The file of minima must come first."
                )
        sets.append(intervals(*zip(map(to_fraction, lows), map(to_fraction, highs), strict=True)))
    return sets
