"""Reading and writing networks and evidence, in every supported format."""

from __future__ import annotations

from typing import Any

from _exact_core.errors import FormatError
from _exact_core.files import File, decode, file_name, read_content, write_text
from _exact_core.formats.discrete import (
    DISCRETE_FORMATS,
    NUMBERED_UAI,
    detect_format,
    format_for,
    parse_discrete,
    render_discrete,
)
from _exact_core.names import Name
from symmte.formats import discrete
from symmte.network import Network

FORMATS = ("elvira", "json", *DISCRETE_FORMATS)


def read(
    file: File,
    *,
    format: str | None = None,
    encoding: str | None = None,
    normalize: bool = False,
    row_order: str | None = None,
) -> Network:
    """Read a network from a path or an open file, which may be gzipped.

    The `format` is found from the content: "elvira", "json", "bif", "xmlbif", "net" or "uai".
    `normalize` accepts rows of any positive mass. `row_order`, "standard" or "agrum", says which
    parent changes fastest in a UAI file.
    """
    name, content = file_name(file), read_content(file)
    format = format or detect_format(content, name)
    if format == "elvira":
        from symmte.formats.elvira_reader import read_network

        return read_network(decode(content, name, encoding), name, normalize)
    if format == "json":
        from symmte.formats.native import read_native

        return read_native(content, name, encoding, normalize)
    if format in DISCRETE_FORMATS:
        model = parse_discrete(
            content, name, format, encoding=encoding, normalize=normalize, row_order=row_order
        )
        return discrete.from_model(model)
    if format in ("v-credal", "h-credal"):
        raise FormatError("This is a credal network. Read it with credal_exact.", name)
    raise _unknown_format(format, name)


def write(network: Network, file: File, format: str | None = None) -> None:
    """Write `network` in `format`, or in the one that the suffix of `file` stands for."""
    format = format or format_for(file)
    if format == "elvira":
        from symmte.formats.elvira_writer import render_network

        text = render_network(network)
    elif format == "json":
        from symmte.formats.native import render_native

        text = render_native(network)
    elif format in (*DISCRETE_FORMATS, NUMBERED_UAI):
        text = render_discrete(discrete.to_model(network, format), format)
    else:
        raise _unknown_format(format, file_name(file))
    write_text(file, text)


def _unknown_format(format: str | None, name: str) -> FormatError:
    cause = f"{format!r} is not a format" if format else "The format is not clear"
    return FormatError(f"{cause}. Choose with format= from {', '.join(FORMATS)}.", name)


def read_evidence(file: File, *, encoding: str | None = None) -> dict[Name, Any]:
    """Read an Elvira or a UAI evidence file. Numbers come as Fractions, and states as they are."""
    name = file_name(file)
    text = decode(read_content(file), name, encoding)
    if text.lstrip()[:1].isdigit() or text.lstrip().startswith("#"):
        from _exact_core.formats.discrete import parse_uai_evidence

        return dict(parse_uai_evidence(text, name).items())
    from symmte.formats.elvira_evidence import parse_evidence

    return parse_evidence(text, name)


def write_evidence(evidence: dict[Name, Any], file: File, network: Network) -> None:
    """Write states and points of `network`'s variables as an Elvira evidence file."""
    from symmte.formats.elvira_evidence import render_evidence

    write_text(file, render_evidence(network._findings(evidence)))
