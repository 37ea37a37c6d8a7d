"""Writes the native JSON format, which holds any network exactly. See docs/formats.md."""

from __future__ import annotations

from typing import TYPE_CHECKING

from _exact_core.formats.native import render_document

if TYPE_CHECKING:
    from credal_exact.network import CredalNetwork

FORMAT, VERSION = "credal-exact", 1


def write_json(net: CredalNetwork) -> str:
    """Write a network."""
    return render_document(FORMAT, VERSION, network_to_json(net))


def network_to_json(net: CredalNetwork) -> dict[str, object]:
    """Write each variable with the vertices of its `rows`, or with its extensive `tables`."""
    variables = [
        {
            "name": node.name,
            "states": node.states,
            "parents": node.parents,
            **(
                {"tables": list(zip(*node.rows, strict=True))}
                if node.extensive
                else {"rows": node.rows}
            ),
        }
        for node in net.nodes.values()
    ]
    return {"name": net.name, "variables": variables}
