"""Writing networks and evidence, in every format."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from _exact_core.errors import FormatError
from _exact_core.files import File, file_name, write_text
from _exact_core.formats.discrete import (
    DISCRETE_FORMATS,
    NUMBERED_UAI,
    format_for,
    render_discrete,
)
from _exact_core.formats.model import DiscreteModel, DiscreteNode
from _exact_core.names import Name
from symmte.algebra.variables import Discrete
from symmte.formats.elvira_evidence import render_evidence
from symmte.formats.elvira_writer import render_network
from symmte.formats.native_writer import render_native
from symmte.model.conditionals import ConditionalTable

if TYPE_CHECKING:
    from symmte.network import Network

FORMATS = ("elvira", "json", *DISCRETE_FORMATS)


def write(network: Network, file: File, format: str | None = None) -> None:
    """Write `network` in `format`, or in the one that the suffix of `file` stands for."""
    format = format or format_for(file)
    if format == "elvira":
        text = render_network(network)
    elif format == "json":
        text = render_native(network)
    elif format in (*DISCRETE_FORMATS, NUMBERED_UAI):
        text = render_discrete(to_model(network, format), format)
    else:
        raise unknown_format(format, file_name(file))
    write_text(file, text)


def unknown_format(format: str | None, name: str) -> FormatError:
    cause = f"{format!r} is not a format" if format else "The format is not clear"
    return FormatError(f"{cause}. Choose with format= from {', '.join(FORMATS)}.", name)


def to_model(network: Network, format: str) -> DiscreteModel:
    """Return a discrete network with rational tables as a model, and refuse any other."""
    nodes = []
    for name, table in network._conditionals.items():
        if not isinstance(table, ConditionalTable):
            raise FormatError(
                f"The format {format!r} holds only tables of numbers over discrete variables, and "
                f"the conditional of {name} is not one. Write JSON or Elvira."
            )
        assert isinstance(table.variable, Discrete)
        rows = tuple(map(tuple, table.rows))
        nodes.append(DiscreteNode(name, table.variable.states, network.parents(name), rows))
    return DiscreteModel(network.name, tuple(nodes))


def write_evidence(evidence: dict[Name, Any], file: File, network: Network) -> None:
    """Write states and points of `network`'s variables as an Elvira evidence file."""
    write_text(file, render_evidence(network._findings(evidence)))
