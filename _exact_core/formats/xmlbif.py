"""XMLBIF 0.3, and the older dialect with VALUE and PROBABILITY elements."""

from __future__ import annotations

from _exact_core.formats.bif import check_property, note_observation
from _exact_core.formats.detection import not_a_chance_node
from _exact_core.formats.drafts import Draft, DraftRow
from _exact_core.formats.model import DiscreteModel
from _exact_core.formats.sources import Source
from _exact_core.formats.spelling import decimal_rows
from _exact_core.formats.xml_tree import Element, escaped, parse_xml
from _exact_core.names import Name


def read_xmlbif(source: Source) -> Draft:
    """Read the one network of an XMLBIF file."""
    root = parse_xml(source, str.upper)
    if root.tag not in ("BIF", "NETWORK"):
        raise root.error(f"This XML file is not XMLBIF: it opens with <{root.tag}>, not <BIF>.")
    network = root.only("NETWORK") if root.tag == "BIF" else root
    draft = Draft(source, next(iter(network.texts("NAME")), ""))
    for element in (network, *network.children):
        for entry in element.all("PROPERTY"):
            check_property(source, entry.text(), entry.line)
    for element in network.all("VARIABLE"):
        name = element.only("NAME").text()
        for kind in (element.attributes.get("TYPE", "nature"), *element.texts("TYPE")):
            if kind.lower() not in ("nature", "chance", "discrete"):
                raise element.error(not_a_chance_node(name, kind))
        draft.declare(name, element.texts("OUTCOME", "VALUE"), element.line)
        note_observation(draft, name, element.texts("PROPERTY"))
    for element in network.all("DEFINITION", "PROBABILITY"):
        table = draft.add_table(element.only("FOR").text(), element.texts("GIVEN"), element.line)
        table.child_slowest = element.tag == "PROBABILITY"
        table.flat = [numbers.words() for numbers in element.all("TABLE")]
        table.default = _row(element.only("DEFAULT")) if element.all("DEFAULT") else None
        table.labelled = [(entry.texts("VALUE"), _row(entry)) for entry in element.all("ENTRY")]
    return draft


def _row(parent: Element) -> DraftRow:
    return tuple(parent.only("TABLE").words().texts), parent.line


def write_xmlbif(model: DiscreteModel) -> str:
    """Write XMLBIF 0.3."""
    lines = ['<?xml version="1.0" encoding="UTF-8"?>', '<BIF VERSION="0.3">', "<NETWORK>"]
    lines.append(_element("NAME", model.name or "unknown"))
    for node in model.nodes:
        lines += ['<VARIABLE TYPE="nature">', f"  {_element('NAME', node.name)}"]
        lines += [f"  {_element('OUTCOME', state)}" for state in node.states]
        lines.append("</VARIABLE>")
    for node in model.nodes:
        lines += ["<DEFINITION>", f"  {_element('FOR', node.name)}"]
        lines += [f"  {_element('GIVEN', parent)}" for parent in node.parents]
        lines += ["  <TABLE>", *(f"    {row}" for row in decimal_rows(node)), "  </TABLE>"]
        lines.append("</DEFINITION>")
    return "\n".join([*lines, "</NETWORK>", "</BIF>", ""])


def _element(tag: str, name: Name) -> str:
    keep = ' xml:space="preserve"' if str(name) != str(name).strip(" \t\r\n") else ""
    return f"<{tag}{keep}>{escaped(name)}</{tag}>"
