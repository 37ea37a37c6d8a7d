"""Reading networks and evidence, in every format. Only the reader that a file needs is loaded."""

from __future__ import annotations

from typing import TYPE_CHECKING

from _exact_core.errors import FormatError
from _exact_core.files import File, decode, file_name, read_content
from _exact_core.formats.detection import (
    ELVIRA_CREDAL,
    detect_format,
    elvira_credal_potential,
    unreadable,
)
from _exact_core.rationals import to_fraction
from credal_exact.formats import CREMA_FORMATS, READ_FORMATS
from credal_exact.model.nodes import Node
from credal_exact.network import CredalNetwork

if TYPE_CHECKING:
    from _exact_core.formats.drafts import SavedEvidence
    from _exact_core.formats.model import DiscreteModel


def read(
    file: File,
    format: str | None = None,
    *,
    upper: File | None = None,
    encoding: str | None = None,
    normalize: bool = False,
    row_order: str | None = None,
) -> CredalNetwork:
    """Read a network from a path or an open file, which may be gzipped.

    The `format` is found from the content unless it is given. "json", "v-credal" and "h-credal"
    hold credal networks. "bif", "xmlbif", "net", "uai", "xdsl" and "netica" give a precise network,
    ready to be contaminated, unless JavaBayes has saved several tables for a variable. With `upper`
    the two files are an aGrUM pair, which hold the minimum and the maximum of each entry.

    The `encoding` is UTF-8 by default. `normalize` accepts distributions of any positive mass.
    `row_order` is "crema" (the default) or "standard" for Crema's formats, and "standard" or
    "agrum" for UAI. The network's `notes` say what was passed over, such as saved evidence.

    A fault raises FormatError or ModelError, with the file and line in its `place` and the further
    faults in its `others`.

    >>> import io
    >>> coin = "variable Coin { type discrete[2] {h, t}; } probability (Coin) { default %s; }"
    >>> net = read(io.StringIO(coin % "0.4 0.5"), upper=io.StringIO(coin % "0.5 0.6"))
    >>> net.query("Coin")["h"]
    [2/5, 1/2]
    """
    format = format.lower() if format else None
    if upper is not None:
        from credal_exact.formats.agrum import read_pair

        return read_pair(file, upper, format, encoding, row_order)
    content, name = read_content(file), file_name(file)
    format = format or detect_format(content, name)
    if format == "json":
        from credal_exact.formats.native_reader import read_json

        return read_json(content, name, encoding, normalize)
    if format in CREMA_FORMATS:
        from credal_exact.formats.crema_reader import read_credal

        return read_credal(decode(content, name, encoding), name, normalize, row_order)
    if format == "elvira" and (kind := ELVIRA_CREDAL.search(decode(content, name, encoding))):
        line = kind.string.count("\n", 0, kind.start()) + 1
        raise FormatError(elvira_credal_potential(kind[0]), f"{name}:{line}")
    if format not in READ_FORMATS:
        raise unreadable(format, READ_FORMATS, name)
    from _exact_core.formats.discrete import parse_discrete

    model = parse_discrete(
        content,
        name,
        format,
        encoding=encoding,
        normalize=normalize,
        row_order=row_order,
        credal=True,
    )
    return from_model(model)


def read_evidence(
    file: File, *, encoding: str | None = None, sample: int | None = None
) -> SavedEvidence:
    """Read a UAI evidence file, or the evidence that is saved in a network's file.

    Each variable has a state or a likelihood. If a UAI file holds several samples of evidence,
    `sample` chooses one, counting from 0. A fault raises FormatError.

    >>> import io
    >>> read_evidence(io.StringIO("2  0 1  3 0"))
    {0: 1, 3: 0}
    """
    from _exact_core.formats.discrete import parse_discrete_evidence

    return parse_discrete_evidence(read_content(file), file_name(file), encoding, sample)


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
