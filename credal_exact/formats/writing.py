"""Writing networks, in every format."""

from __future__ import annotations

from typing import TYPE_CHECKING

from _exact_core.errors import FormatError
from _exact_core.files import File, file_name, write_text
from _exact_core.formats.detection import format_for, unwritable
from _exact_core.formats.discrete import render_discrete
from credal_exact.formats import CREMA_FORMATS, WRITTEN_FORMATS
from credal_exact.formats.crema_writer import write_credal
from credal_exact.formats.native_writer import write_json
from credal_exact.formats.precise import to_model

if TYPE_CHECKING:
    from credal_exact.network import CredalNetwork


def write(net: CredalNetwork, file: File, format: str | None, row_order: str | None) -> None:
    """Do as `CredalNetwork.write` says."""
    format = format.lower() if format else format_for(file)
    if format == "numbered-uai":
        net, format = net.numbered(), "uai"
    if format == "uai" and not net.precise:
        format = "v-credal"
    if format not in WRITTEN_FORMATS:
        raise unwritable(format, WRITTEN_FORMATS, file_name(file))
    if format in CREMA_FORMATS:
        text = write_credal(net, format.upper(), row_order)
    elif row_order not in (None, "standard"):
        raise FormatError(f"{format} is written in the standard row order, not {row_order!r}.")
    else:
        text = (
            write_json(net) if format == "json" else render_discrete(to_model(net, format), format)
        )
    write_text(file, text)
