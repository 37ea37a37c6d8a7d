"""GeNIe's XDSL format: tables, deterministic nodes and noisy-max gates."""

from __future__ import annotations

import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from urllib.parse import quote, unquote

from _exact_core.errors import PortabilityWarning
from _exact_core.formats.detection import dynamic_network, not_a_chance_node
from _exact_core.formats.drafts import Draft
from _exact_core.formats.model import DiscreteModel, DiscreteNode
from _exact_core.formats.sources import Source
from _exact_core.formats.spelling import as_identifier, decimal_rows, identifiers_for
from _exact_core.formats.xml_tree import Element, escaped, parse_xml
from _exact_core.graphs import topological_order
from _exact_core.names import Name

_KINDS = {"mau": "multi-attribute utility", "noisyadder": "noisy-adder"}
_NOT_IDENTIFIER = re.compile(r"[\d_].*|")
# GeNIe keeps a user's properties. This one has the name and the states, if one is no identifier.
_FULL_NAMES = "symmte_names"
_ICON_WIDTH, _ICON_HEIGHT, _GAP = 120, 50, 40


def read_xdsl(source: Source) -> Draft:
    """Read the nodes of an XDSL file. Of its `<extensions>`, only the network's name is used."""
    root = parse_xml(source, str.lower)
    if root.tag != "smile":
        raise root.error(f"This XML file is not XDSL: it opens with <{root.tag}>, not <smile>.")
    nodes = root.only("nodes").children
    for element in (*nodes, *(arc for block in root.all("dynamic") for arc in block.children)):
        if {"dynamic", "order"} & element.attributes.keys():
            sign = f"{_identifier(element)!r} is on GeNIe's temporal plate"
            raise element.error(dynamic_network(sign))
    titles = [g.attributes.get("name") for e in root.all("extensions") for g in e.all("genie")]
    draft = Draft(source, next(filter(None, titles), root.attributes.get("id", "")))
    named = [(element, *_names(element)) for element in nodes]
    full_names = {_identifier(element): name for element, name, _ in named}
    for element, name, states in named:
        draft.declare(name, states, element.line)
        parents = element.only("parents").text().split() if element.all("parents") else []
        table = draft.add_table(name, map(full_names.get, parents, parents), element.line)
        if element.tag == "cpt":
            table.flat = [element.only("probabilities").words()]
        elif element.tag == "deterministic":
            table.outcomes = element.only("resultingstates").words()
        elif element.tag == "noisymax":
            table.parameters = element.only("parameters").words()
            if element.all("strengths"):
                table.strengths = element.only("strengths").words()
        else:
            raise element.error(not_a_chance_node(name, _KINDS.get(element.tag, element.tag)))
    return draft


def _identifier(element: Element) -> str:
    if not (identifier := element.attributes.get("id", "").strip()):
        raise element.error(f"<{element.tag}> needs an id.")
    return identifier


def _names(element: Element) -> tuple[str, list[str]]:
    """Return the name and states of a node, in full if we wrote it and nobody has renamed them."""
    # A node with numeric intervals may leave its states unnamed.
    states = [
        state.attributes.get("id", "").strip() or f"State{position}"
        for position, state in enumerate(element.all("state"))
    ]
    for entry in element.all("property"):
        if entry.attributes.get("id") == _FULL_NAMES and element.tag != "deterministic":
            name, *full = map(unquote, entry.text().split(","))
            is_same = _identifier(element).startswith(as_identifier(name, _NOT_IDENTIFIER))
            if is_same and list(identifiers_for(full, _NOT_IDENTIFIER).values()) == states:
                return name, full
    return _identifier(element), states


def write_xdsl(model: DiscreteModel) -> str:
    """Write XDSL with parents first, as GeNIe requires, and with a layout in layers."""
    nodes = _parents_first(model.nodes)
    identifiers = identifiers_for([node.name for node in nodes], _NOT_IDENTIFIER)
    title = model.name or "unknown"
    lines = ['<?xml version="1.0" encoding="UTF-8"?>']
    lines += [f'<smile version="1.0" id="{as_identifier(title, _NOT_IDENTIFIER)}">', "  <nodes>"]
    lines += [f"    {line}" for node in nodes for line in _table_lines(node, identifiers)]
    lines += ["  </nodes>", "  <extensions>"]
    lines.append(f'    <genie version="1.0" app="symmte" name="{escaped(title, True)}">')
    lines += [f"      {line}" for line in _layout_lines(nodes, identifiers)]
    return "\n".join([*lines, "    </genie>", "  </extensions>", "</smile>", ""])


def _parents_first(nodes: Sequence[DiscreteNode]) -> Sequence[DiscreteNode]:
    position = {node.name: index for index, node in enumerate(nodes)}
    if all(position[parent] < position[node.name] for node in nodes for parent in node.parents):
        return nodes
    return [nodes[position[name]] for name in topological_order({n.name: n.parents for n in nodes})]


def _table_lines(node: DiscreteNode, identifiers: dict[Name, str]) -> Iterator[str]:
    if len(node.states) == 1:
        message = f"GeNIe will not open this file, because {node.name!r} has only one state."
        warnings.warn(message, PortabilityWarning, stacklevel=2)
    states = identifiers_for(node.states, _NOT_IDENTIFIER).values()
    yield f'<cpt id="{identifiers[node.name]}">'
    yield from (f'  <state id="{state}" />' for state in states)
    if node.parents:
        yield f"  <parents>{' '.join(identifiers[parent] for parent in node.parents)}</parents>"
    yield f"  <probabilities>{' '.join(decimal_rows(node))}</probabilities>"
    if (names := [str(node.name), *map(str, node.states)]) != [identifiers[node.name], *states]:
        listed = ",".join(quote(name, safe="") for name in names)
        yield f'  <property id="{_FULL_NAMES}">{listed}</property>'
    yield "</cpt>"


def _layout_lines(nodes: Sequence[DiscreteNode], identifiers: dict[Name, str]) -> Iterator[str]:
    depths, filled = dict[Name, int](), Counter[int]()
    for node in nodes:
        depths[node.name] = depth = max((depths[parent] + 1 for parent in node.parents), default=0)
        left = _GAP + filled[depth] * (_ICON_WIDTH + _GAP)
        top = _GAP + depth * (_ICON_HEIGHT + _GAP)
        filled[depth] += 1
        yield f'<node id="{identifiers[node.name]}">'
        yield f"  <name>{escaped(node.name)}</name>"
        yield '  <interior color="e5f6f7" />'
        yield '  <outline color="000080" />'
        yield '  <font color="000000" name="Arial" size="8" />'
        yield f"  <position>{left} {top} {left + _ICON_WIDTH} {top + _ICON_HEIGHT}</position>"
        yield "</node>"
