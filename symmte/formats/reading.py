"""Reading networks and evidence, in every format."""

from __future__ import annotations

from typing import Any

from _exact_core.errors import FormatError
from _exact_core.files import File, decode, file_name, read_content
from _exact_core.formats.discrete import (
    DISCRETE_FORMATS,
    detect_format,
    parse_discrete,
    parse_uai_evidence,
)
from _exact_core.formats.model import DiscreteModel
from _exact_core.names import Name
from symmte.algebra.variables import Discrete
from symmte.formats.elvira_evidence import parse_evidence
from symmte.formats.elvira_reader import read_network
from symmte.formats.native_reader import read_native
from symmte.formats.writing import unknown_format
from symmte.model.builder import from_rows
from symmte.network import Network


def read(
    file: File,
    *,
    format: str | None = None,
    encoding: str | None = None,
    normalize: bool = False,
    weights: bool = False,
    row_order: str | None = None,
) -> Network:
    """Read a network from a path or an open file, which may be gzipped.

    The `format` is found from the content: "elvira", "json", "bif", "xmlbif", "net" or "uai".
    `normalize` accepts rows of any positive mass, and divides by it. `weights` keeps them as they
    are written, for a product of potentials. `row_order`, "standard" or "agrum", says which parent
    changes fastest in a UAI file.
    """
    name, content = file_name(file), read_content(file)
    format = format or detect_format(content, name)
    if format == "elvira":
        return read_network(decode(content, name, encoding), name, normalize, weights)
    if format == "json":
        return read_native(content, name, encoding, normalize, weights)
    if format in DISCRETE_FORMATS:
        model = parse_discrete(
            content,
            name,
            format,
            encoding=encoding,
            normalize=normalize,
            weights=weights,
            row_order=row_order,
        )
        return from_model(model, weights)
    if format in ("v-credal", "h-credal"):
        raise FormatError("This is a credal network. Read it with credal_exact.", name)
    raise unknown_format(format, name)


def from_model(model: DiscreteModel, weights: bool = False) -> Network:
    """Return the network of a checked discrete model."""
    variables = {node.name: Discrete(node.name, node.states) for node in model.nodes}
    tables = (
        from_rows(variables[node.name], [variables[p] for p in node.parents], node.rows, weights)
        for node in model.nodes
    )
    return Network._from_conditionals(tables, model.name, model.adjustment)


def read_evidence(file: File, *, encoding: str | None = None) -> dict[Name, Any]:
    """Read an Elvira or a UAI evidence file. Numbers come as Fractions, and states as they are."""
    name = file_name(file)
    text = decode(read_content(file), name, encoding)
    if text.lstrip()[:1].isdigit() or text.lstrip().startswith("#"):
        return dict(parse_uai_evidence(text, name).items())
    return parse_evidence(text, name)
