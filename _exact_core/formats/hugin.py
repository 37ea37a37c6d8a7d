"""Hugin's NET language, for networks of discrete and Gaussian chance nodes."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Mapping

from flint import fmpq

from _exact_core.errors import ModelError
from _exact_core.formats.blocks import Block, Entry, parse_blocks
from _exact_core.formats.detection import dynamic_network, not_a_chance_node
from _exact_core.formats.drafts import Draft, DraftTable
from _exact_core.formats.model import DiscreteModel, DiscreteNode, Normal, NormalNode
from _exact_core.formats.sources import Source
from _exact_core.formats.spelling import as_identifier, decimal_rows, identifiers_for
from _exact_core.formats.tokens import quote, unquote
from _exact_core.names import Name, counted
from _exact_core.rationals import parse_rational

_NOT_IDENTIFIER = re.compile(
    r"\d.*||net|class|node|potential|discrete|continuous|decision|utility|function|instance"
    r"|temporal|data|states|label|position"
)
_NUMBER = r"(?:\d++\.?\d*+|\.\d++)(?:[eE][+-]?\d++)?"
_NORMAL = re.compile(r"normal\s*\(([^(),]*+),([^(),]*+)\)", re.I)
# A term of a mean: its signs, and then a number, a name, or their product in either order.
_TERM = re.compile(
    rf"([-+\s]*+)(?:({_NUMBER})(?:\s*+\*\s*+(\w+))?|([^\W\d]\w*+)(?:\s*+\*\s*+({_NUMBER}))?)"
    r"\s*+(?=[-+]|\Z)"
)
# NET lets a program add attributes. This one keeps a name that is not an identifier.
_FULL_NAME = "symmte_name"


def read_net(source: Source) -> Draft:
    """Read the nodes and potentials of a NET file, or of the one class that it defines."""
    draft, blocks = Draft(source), []
    for block in parse_blocks(source, "%.*", "'net', 'node' or 'potential'"):
        blocks += [block, *block.blocks] if block.kind == "class" else [block]
    full_names: dict[str, str] = {}
    for block in blocks:
        if block.kind in ("net", "class"):
            draft.name = unquote(block.heading[-1] if block.heading[1:] else block.word("name"))
        elif block.kind != "potential":
            full_names |= _declare(draft, block)
    lines = source.text.split("\n")
    for block in blocks:
        if block.kind == "potential":
            _note_agrum_order(draft, _read_potential(draft, block, full_names), lines)
    return draft


def _declare(draft: Draft, block: Block) -> dict[str, str]:
    """Declare a node, and map its identifier to its name."""
    start = int(block.kind in ("discrete", "continuous") and len(block.heading) > 1)
    kind, names = block.heading[start].lower(), list(map(unquote, block.heading[start + 1 :]))
    if kind == "temporal":
        raise block.error(dynamic_network("it has a temporal node"))
    if kind in ("decision", "utility", "function", "instance") and names:
        raise block.error(not_a_chance_node(names[0].rstrip(":"), kind))
    if kind != "node" or len(names) != 1:
        found = " ".join(block.heading)
        raise block.error(f"Expected 'net', 'node NAME' or 'potential', but found {found!r:.60}.")
    name = unquote(block.word(_FULL_NAME))
    # If the node has been renamed in an editor since, the attribute is stale.
    if not (block.get(_FULL_NAME) and names[0].startswith(as_identifier(name, _NOT_IDENTIFIER))):
        name = names[0]
    draft.declare(name, None if block.kind == "continuous" else _states(block), block.line)
    return {names[0]: name}


def _states(block: Block) -> list[str]:
    """Return the labels, which Hugin leaves empty where the states are numbers or intervals."""
    if any(labels := block.items("states")):
        return labels
    values, subtype = block.items("state_values"), unquote(block.word("subtype"))
    if subtype == "interval":
        values = [f"{low} - {high}" for low, high in itertools.pairwise(values)]
    return ["false", "true"] if subtype == "boolean" else values or labels


def _read_potential(draft: Draft, block: Block, full_names: Mapping[str, str]) -> DraftTable:
    match block.heading[1:]:
        case ["(", first, *others, ")"] if others[:1] in ([], ["|"]):
            child, *parents = (full_names.get(v, v) for v in map(unquote, [first, *others[1:]]))
        case _:
            raise block.error("Expected '|' or ')' after the potential's one child.")
    if not (data := block.get("data")):
        reason = "is an expression (model_data)" if block.get("model_data") else "has no data"
        raise block.error(f"The potential of {child!r} {reason}. Save it with its table.")
    if data.text.count("(") != data.text.count(")"):
        raise block.error(f"The parentheses in the data of {child!r} do not match.", data.line)
    table = draft.add_table(child, parents, block.line)
    if child in draft.states or child not in draft.lines:
        table.flat = [data.words()]
        return table
    try:
        normals = tuple(_normal(*parts) for parts in _NORMAL.findall(data.text))
    except ModelError as error:
        raise block.error(f"In the potential of {child!r}: {error}", data.line) from None
    if normals and (stray := Entry(_NORMAL.sub("", data.text), 0).items()):
        raise block.error(f"The data of {child!r} has {stray[0]!r:.40} among its normals.")
    draft.normal_nodes.append(NormalNode(child, table.parents, normals))
    with draft.checking(block.line):
        _check_normals(draft.normal_nodes[-1], draft.states)
    return table


def _normal(mean: str, variance: str) -> Normal:
    """Read the two arguments of `normal`. The mean is linear in the continuous parents."""
    constant, slopes, position = fmpq(0), dict[Name, fmpq](), 0
    while position < len(mean) or not position:
        if not (term := _TERM.match(mean, position)):
            raise ModelError(f"the mean {mean.strip()[:60]!r} is not linear, as 0.7 + 0.3 * C is.")
        value = (-1) ** term[1].count("-") * parse_rational(term[2] or term[5] or "1")
        if parent := term[3] or term[4]:
            slopes[parent] = slopes.get(parent, 0) + value
        else:
            constant += value
        position = term.end()
    return Normal(constant, slopes, parse_rational(variance))


def _check_normals(node: NormalNode, states: Mapping[Name, tuple[Name, ...]]) -> None:
    height = math.prod(len(states[parent]) for parent in node.parents if parent in states)
    if len(node.rows) != height:
        count = counted(len(node.rows), "normal")
        raise ModelError(f"The table of {node.name!r} has {count}, but needs {height:,}.")
    for normal in node.rows:
        if stray := [name for name in normal.slopes if name in states or name not in node.parents]:
            message = f"names {stray[0]!r}, which is not a continuous parent"
            raise ModelError(f"The mean of {node.name!r} {message}.")
        if normal.variance < 0:
            raise ModelError(f"{node.name!r} has a negative variance.")


def _note_agrum_order(draft: Draft, table: DraftTable, lines: list[str]) -> None:
    """Mark a table whose row comments run first parent fastest, as in aGrUM 0.17's files."""
    varying = [parent for parent in table.parents if len(draft.states.get(parent, ())) > 1]
    width = len(draft.states.get(table.child, ()))
    if len(varying) > 1 and width and 2 * width <= len(numbered := table.flat[0].lines):
        first, second = (lines[numbered[end - 1] - 1] for end in (width, 2 * width))
        changed = _assignments(second) - _assignments(first)
        if {parent for parent, _ in changed} == {varying[0]}:
            table.agrum_sign = "The row comments have the first parent changing fastest"


def _assignments(line: str) -> set[tuple[str, str]]:
    # A longer line is not one row with its comment.
    comment = line.partition("%")[2] if len(line) < 10_000 else ""
    return {(word.partition("=")[0], word) for word in comment.split() if "=" in word}


def write_net(model: DiscreteModel) -> str:
    """Write NET. A name that is no identifier gets one, and is kept in an attribute."""
    identifiers = identifiers_for([node.name for node in model.nodes], _NOT_IDENTIFIER)
    sizes = {node.name: len(node.states) for node in model.nodes}
    lines = ["net", "{", f"  name = {quote(model.name or 'unknown')};", "}"]
    for node in model.nodes:
        lines += [f"node {identifiers[node.name]}", "{", f"  label = {quote(node.name)};"]
        if identifiers[node.name] != node.name:
            lines.append(f"  {_FULL_NAME} = {quote(node.name)};")
        lines += [f"  states = ({' '.join(map(quote, node.states))});", "}"]
    for node in model.nodes:
        given = f" | {' '.join(identifiers[p] for p in node.parents)}" if node.parents else ""
        lines += [f"potential ({identifiers[node.name]}{given})", "{"]
        lines += [f"  data = {_nested_rows(node, sizes)};", "}"]
    return "\n".join(lines) + "\n"


def _nested_rows(node: DiscreteNode, sizes: dict[Name, int]) -> str:
    groups = [f"({row})" for row in decimal_rows(node)]
    for parent in reversed(node.parents):
        size = sizes[parent]
        rows = ("\n    ".join(groups[at : at + size]) for at in range(0, len(groups), size))
        groups = [f"({group})" for group in rows]
    return groups[0]
