"""Hugin's NET language, for networks of discrete and Gaussian chance nodes."""

from __future__ import annotations

import itertools
import re

from flint import fmpq

from _exact_core.errors import ModelError
from _exact_core.formats.decimals import decimal_rows
from _exact_core.formats.detection import dynamic_network, not_a_chance_node
from _exact_core.formats.drafts import Draft, DraftTable, DraftVariable
from _exact_core.formats.identifiers import as_identifier, identifiers_for
from _exact_core.formats.model import DiscreteModel, DiscreteNode, Normal
from _exact_core.formats.tokens import STRING, Entry, Scanner, quote, unquote, without_comments
from _exact_core.names import Name
from _exact_core.rationals import parse_rational

_WORD = re.compile(rf'{STRING}|[^\s(){{}};=|,"]+')
_KEYWORD = re.compile(
    r"(net|class|potential|(?:(?:discrete|continuous)\s+)?(?:node|decision|utility|function)"
    r"|instance|temporal)\b",
    re.I,
)
_VALUE = re.compile(rf'(?:{STRING}|[^{{}};"])*+')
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


def read_net(text: str, name: str) -> Draft:
    """Read the nodes and potentials of a NET file, or of the one class that it defines."""
    scanner = Scanner(without_comments(text, f"{STRING}?", "%.*"), name)
    draft = Draft(name)
    full_names: dict[Name, Name] = {}
    in_class = False
    while in_class or not scanner.at_end():
        line = scanner.line
        if in_class and scanner.accept("}"):
            in_class = False
        elif not (keyword := scanner.take(_KEYWORD)):
            if not in_class:
                raise scanner.unexpected("'net', 'node' or 'potential'")
            _read_attribute(scanner)
        elif (kind := " ".join(keyword[0].lower().split())) == "net":
            draft.name = _text(_read_attributes(scanner), "name")
        elif kind == "class":
            draft.name, in_class = _read_word(scanner), True
            scanner.expect("{")
        elif kind == "potential":
            draft.tables.append(_read_potential(scanner, line))
        elif kind in ("node", "discrete node", "continuous node"):
            node, attributes = _read_word(scanner), _read_attributes(scanner)
            states = () if (continuous := "continuous" in kind) else _states(attributes)
            draft.variables.append(DraftVariable(node, states, line, continuous))
            full_name = _text(attributes, _FULL_NAME)
            # If the node has been renamed in an editor since, the attribute is stale.
            if _FULL_NAME in attributes and node.startswith(
                as_identifier(full_name, _NOT_IDENTIFIER)
            ):
                full_names[node] = full_name
        elif kind == "temporal":
            raise scanner.error(dynamic_network("it has a temporal node"), line)
        else:
            raise scanner.error(not_a_chance_node(_read_word(scanner), kind.split()[-1]), line)
    _note_agrum_order(draft, text.split("\n"))
    draft.rename(full_names)
    return draft


def _read_word(scanner: Scanner) -> str:
    return unquote(scanner.need(_WORD, "a name")[0])


def _read_attribute(scanner: Scanner) -> tuple[str, Entry]:
    key = scanner.need(_WORD, "an attribute or '}'")[0].lower()
    scanner.expect("=")
    line = scanner.line
    value = scanner.need(_VALUE, "a value")[0]
    scanner.expect(";")
    return key, Entry(value.rstrip(), line)


def _read_attributes(scanner: Scanner) -> dict[str, Entry]:
    attributes: dict[str, Entry] = {}
    scanner.expect("{")
    while not scanner.accept("}"):
        key, value = _read_attribute(scanner)
        if key in attributes and key in ("states", "data"):
            raise scanner.error(f"'{key}' is given twice.", value.line)
        attributes[key] = value
    return attributes


def _text(attributes: dict[str, Entry], key: str) -> str:
    return unquote(attributes[key].text) if key in attributes else ""


def _states(attributes: dict[str, Entry]) -> tuple[str, ...]:
    """Return the labels, which Hugin leaves empty where the states are numbers or intervals."""
    labels, values = (
        attributes[key].items() if key in attributes else [] for key in ("states", "state_values")
    )
    subtype = _text(attributes, "subtype")
    if any(labels):
        return tuple(labels)
    if subtype == "boolean":
        return ("false", "true")
    if subtype == "interval":
        values = [f"{low} - {high}" for low, high in itertools.pairwise(values)]
    return tuple(values or labels)


def _read_potential(scanner: Scanner, line: int) -> DraftTable:
    scanner.expect("(")
    child, parents = _read_word(scanner), []
    if scanner.accept("|"):
        while not scanner.accept(")"):
            parents.append(_read_word(scanner))
            scanner.accept(",")
    elif not scanner.accept(")"):
        raise scanner.unexpected("'|' or ')' after the potential's one child")
    attributes = _read_attributes(scanner)
    if "data" not in attributes:
        reason = "is an expression (model_data)" if "model_data" in attributes else "has no data"
        raise scanner.error(f"The potential of {child!r} {reason}. Save it with its table.", line)
    data = attributes["data"]
    if data.text.count("(") != data.text.count(")"):
        raise scanner.error(f"The parentheses in the data of {child!r} do not match.", data.line)
    table = DraftTable(child, tuple(parents), line)
    try:
        table.normals = [_normal(*parts) for parts in _NORMAL.findall(data.text)]
    except ModelError as error:
        raise scanner.error(f"In the potential of {child!r}: {error}", data.line) from None
    table.flat = [words := Entry(_NORMAL.sub("", data.text), data.line).words()]
    if table.normals and words.texts:
        message = f"The data of {child!r} has {words.texts[0][:40]!r} among its normals."
        raise scanner.error(message, data.line)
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


def _note_agrum_order(draft: Draft, lines: list[str]) -> None:
    """Mark the tables whose row comments run first parent fastest, as in aGrUM 0.17's files."""
    sizes = {variable.name: len(variable.states) for variable in draft.variables}
    for table in draft.tables:
        varying = [parent for parent in table.parents if sizes.get(parent, 0) > 1]
        width, numbered = sizes.get(table.child, 0), table.flat[0].lines
        if len(varying) > 1 and 0 < 2 * width <= len(numbered):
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
