"""Reading networks and evidence, in every format."""

from __future__ import annotations

from _exact_core.files import File, decode, file_name, read_content, read_text
from _exact_core.formats.discrete import (
    DISCRETE_FORMATS,
    detect_format,
    parse_discrete,
    parse_uai_evidence,
)
from _exact_core.formats.model import DiscreteModel
from _exact_core.rationals import to_fraction
from credal_exact.formats.crema_reader import read_credal
from credal_exact.formats.native_reader import read_json
from credal_exact.formats.writing import CREMA_FORMATS, unknown_format
from credal_exact.model.nodes import Node
from credal_exact.network import CredalNetwork


def read(
    file: File,
    format: str | None = None,
    *,
    encoding: str | None = None,
    normalize: bool = False,
    row_order: str | None = None,
) -> CredalNetwork:
    """Read a network from a path or an open file. The format is found from the content.

    V-CREDAL, H-CREDAL and our JSON hold credal networks. BIF, XMLBIF, Hugin NET and UAI give a
    precise one, ready to be contaminated. `normalize` accepts distributions of any positive mass.
    `row_order` is "crema" (the default) or "standard" for the two credal formats, and "standard"
    or "agrum" for UAI. An error lists the further problems of the file in its `others`.
    """
    content, name = read_content(file), file_name(file)
    format = format.lower() if format else detect_format(content, name)
    if format == "json":
        return read_json(content, name, encoding, normalize)
    if format in CREMA_FORMATS:
        return read_credal(decode(content, name, encoding), name, normalize, row_order)
    if format not in DISCRETE_FORMATS:
        raise unknown_format(format, name)
    return from_model(
        parse_discrete(
            content, name, format, encoding=encoding, normalize=normalize, row_order=row_order
        )
    )


def read_evidence(file: File, *, encoding: str | None = None) -> dict[int, int]:
    """Read a UAI evidence file: a count, and then each observed variable with its state."""
    return parse_uai_evidence(read_text(file, encoding), file_name(file))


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
