"""XMLBIF 0.3, and the older dialect with VALUE and PROBABILITY elements."""

from __future__ import annotations

from _exact_core.formats.decimals import decimal_rows
from _exact_core.formats.detection import not_a_chance_node
from _exact_core.formats.drafts import Draft, DraftRow, DraftTable, DraftVariable
from _exact_core.formats.model import DiscreteModel
from _exact_core.formats.properties import check_property, observation
from _exact_core.formats.xml_tree import Element, escaped, parse_xml
from _exact_core.names import Name


def read_xmlbif(text: str, name: str) -> Draft:
    """Read the one network of an XMLBIF file."""
    root = parse_xml(text, name, str.upper)
    if root.tag not in ("BIF", "NETWORK"):
        raise root.error(f"This XML file is not XMLBIF: it opens with <{root.tag}>, not <BIF>.")
    network = root.only("NETWORK") if root.tag == "BIF" else root
    draft = Draft(name, next((title.text() for title in network.all("NAME")), ""))
    for element in (network, *network.children):
        for entry in element.all("PROPERTY"):
            check_property(entry.text(), draft.place(entry.line))
    for element in network.all("VARIABLE"):
        draft.variables.append(variable := _variable(element))
        draft.evidence |= observation(variable, map(Element.text, element.all("PROPERTY")))
    draft.tables = [_table(element) for element in network.all("DEFINITION", "PROBABILITY")]
    return draft


def _variable(element: Element) -> DraftVariable:
    name = element.only("NAME").text()
    for kind in (element.attributes.get("TYPE", "nature"), *map(Element.text, element.all("TYPE"))):
        if kind.lower() not in ("nature", "chance", "discrete"):
            raise element.error(not_a_chance_node(name, kind))
    states = tuple(state.text() for state in element.all("OUTCOME", "VALUE"))
    return DraftVariable(name, states, element.line)


def _table(element: Element) -> DraftTable:
    child = element.only("FOR").text()
    parents = tuple(parent.text() for parent in element.all("GIVEN"))
    table = DraftTable(child, parents, element.line, child_slowest=element.tag == "PROBABILITY")
    table.flat = [numbers.words() for numbers in element.all("TABLE")]
    if element.all("DEFAULT"):
        table.default = _row(element.only("DEFAULT"))
    for entry in element.all("ENTRY"):
        table.labelled.append(([state.text() for state in entry.all("VALUE")], _row(entry)))
    return table


def _row(parent: Element) -> DraftRow:
    return DraftRow(tuple(parent.only("TABLE").words().texts), parent.line)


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
