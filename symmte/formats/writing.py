"""Writing networks and evidence, in every format."""

from __future__ import annotations

from typing import TYPE_CHECKING

from _exact_core.aliases import EvidenceLike
from _exact_core.errors import FormatError
from _exact_core.files import File, file_name, write_text
from _exact_core.formats.detection import format_for, unwritable
from _exact_core.formats.discrete import render_discrete
from _exact_core.formats.model import DiscreteModel, DiscreteNode
from symmte.algebra.variables import Discrete
from symmte.formats import WRITTEN_FORMATS
from symmte.formats.elvira_evidence import render_evidence
from symmte.formats.elvira_writer import render_network
from symmte.formats.native_writer import render_native
from symmte.model.conditionals import ConditionalTable

if TYPE_CHECKING:
    from symmte.network import Network


def write(network: Network, file: File, format: str | None = None) -> None:
    """Write `network` in `format`, or in the one that the suffix of `file` stands for."""
    format = format.lower() if format else format_for(file)
    if format == "elvira":
        text = render_network(network)
    elif format == "json":
        text = render_native(network)
    elif format in WRITTEN_FORMATS:
        text = render_discrete(to_model(network, format), format)
    else:
        raise unwritable(format, WRITTEN_FORMATS, file_name(file))
    write_text(file, text)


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
        nodes.append(DiscreteNode(name, table.variable.states, network.parents[name], rows))
    return DiscreteModel(network.name, tuple(nodes))


def write_evidence(evidence: EvidenceLike, file: File, network: Network) -> None:
    """Save observed states and points of the variables of `network` as an Elvira evidence file.

    Other kinds of evidence raise FormatError. Elvira takes no quoted name of a variable in such a
    file, so a name that needs quotes gives a PortabilityWarning.

    >>> import sys, symmte
    >>> write_evidence({"Soil": 1.5}, sys.stdout, symmte.example("garden"))
    evidence findings {
      Soil = 1.5,
    }
    """
    write_text(file, render_evidence(network._findings(evidence)))
