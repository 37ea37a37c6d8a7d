"""Writes the native JSON format, which holds any network exactly. See docs/formats.md."""

from __future__ import annotations

from typing import TYPE_CHECKING

from _exact_core.formats.native import render_document
from credal_exact.model.polytopes import Unlisted, Vertices

if TYPE_CHECKING:
    from credal_exact.network import CredalNetwork

FORMAT, VERSION = "credal-exact", 2


def write_json(net: CredalNetwork) -> str:
    """Write a network, in the earliest version of the format that holds it."""
    return render_document(FORMAT, earliest_version(net), network_to_json(net))


def earliest_version(net: CredalNetwork) -> int:
    """Return the earliest version of the format that holds a network."""
    is_new = any(
        not node.listed or bool in map(type, (node.name, *node.states))
        for node in net.nodes.values()
    )
    return 2 if is_new else 1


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
                else {"rows": list(map(_row, node.rows))}
            ),
        }
        for node in net.nodes.values()
    ]
    return {"name": net.name, "variables": variables}


def _row(row: Vertices) -> object:
    if not isinstance(row, Unlisted):
        return row
    return {"intervals": row.ranges, "constraints": row.constraints, "contamination": row.level}
