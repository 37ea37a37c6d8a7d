"""Writing networks and evidence, in every format."""

from __future__ import annotations

from _exact_core.aliases import EvidenceLike
from _exact_core.files import File, write_text
from _exact_core.formats.detection import format_for, known_format
from _exact_core.formats.discrete import render_discrete
from symmte.formats import WRITTEN_FORMATS
from symmte.formats.elvira_evidence import render_evidence
from symmte.formats.elvira_writer import render_network
from symmte.formats.native import render_native
from symmte.formats.tables import to_model
from symmte.network import Network


def write(network: Network, file: File, format: str | None = None) -> None:
    """Write `network` in `format`, or in the one that the suffix of `file` stands for."""
    if (format := known_format(format or format_for(file), WRITTEN_FORMATS, file)) == "elvira":
        write_text(file, render_network(network))
    elif format == "json":
        write_text(file, render_native(network))
    else:
        write_text(file, render_discrete(to_model(network, format), format))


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
