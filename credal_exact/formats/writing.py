"""Writing networks, in every format."""

from __future__ import annotations

from _exact_core.errors import FormatError
from _exact_core.files import File, write_text
from _exact_core.formats.detection import format_for, known_format
from _exact_core.formats.discrete import render_discrete
from credal_exact.formats import CREMA_FORMATS, WRITTEN_FORMATS
from credal_exact.formats.crema import write_credal
from credal_exact.formats.native import write_json
from credal_exact.formats.tables import to_model
from credal_exact.network import CredalNetwork


def write(net: CredalNetwork, file: File, format: str | None, row_order: str | None) -> None:
    """Do as `CredalNetwork.write` says."""
    format = known_format(format or format_for(file), WRITTEN_FORMATS, file)
    if format == "numbered-uai":
        net, format = net.numbered(), "uai"
    if format == "uai" and not net.precise:
        format = "v-credal"
    if format in CREMA_FORMATS:
        text = write_credal(net, format.upper(), row_order)
    elif row_order not in (None, "standard"):
        raise FormatError(f"{format} is written in the standard row order, not {row_order!r}.")
    elif format == "json":
        text = write_json(net)
    else:
        text = render_discrete(to_model(net, format), format)
    write_text(file, text)
