"""The Bayesian Interchange Format, as JavaBayes, bnlearn, pgmpy and aGrUM write it."""

from __future__ import annotations

import itertools
import re
from typing import NamedTuple

from _exact_core.errors import ModelError
from _exact_core.formats.decimals import decimal_rows
from _exact_core.formats.drafts import Draft, DraftRow, DraftTable, DraftVariable
from _exact_core.formats.model import DiscreteModel, DiscreteNode
from _exact_core.formats.properties import check_property, observation
from _exact_core.formats.tokens import (
    C_COMMENT,
    Scanner,
    quote,
    split_words,
    unquote,
    without_comments,
)
from _exact_core.names import Name

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_BLOCK = re.compile(r"(network|variable|probability)\b", re.I)
_TITLE = re.compile(rf'(?:{_STRING}|[^{{}};"\n])*+')
_FAMILY = re.compile(rf'\(((?:{_STRING}|[^{{}};"|])*+)(?:\|((?:{_STRING}|[^{{}};"|])*+))?')
_TYPE = re.compile(r"type\s+(\w+)\s*(?:\[\s*(\d{1,9})\s*\])?", re.I)
_STATES = re.compile(rf'(?:{_STRING}|[^{{}};"])*+')
_LABEL = re.compile(rf'\(((?:{_STRING}|[^{{}};")]|\)(?=[^{{}};()\n]*+[()"]))*+)\)')
_PLAIN_ROW = re.compile(r'\(([^{};"()]*+)\)([^{};"()]*+);')
_LIST = re.compile(r"(table|default)\b", re.I)
_NUMBERS = re.compile(r'[^{};"()]*+')
# Free text. Where its semicolon is missing, it ends before a line that starts something else.
_PROPERTY = re.compile(
    rf"property\b((?:{_STRING}?|[^;\n]|\n(?![^\S\n]*+(?:[(}}]|(?:property|type|table|default"
    r"|variable|probability)\b)))*+);?",
    re.I,
)
_NAME = re.compile(rf'{_STRING}|[^\s,"]+')
_NAME_WITH_SPACES = re.compile(rf'{_STRING}|[^\s,"][^,"]*')
_BARE = re.compile(r"(?:(?!//|/\*)[\w.+\-<>=/])+")


class _Probability(NamedTuple):
    """A probability block, with its family and the labels of its rows still as text."""

    table: DraftTable
    family: str
    rows: list[tuple[str, DraftRow]]


def read_bif(text: str, name: str) -> Draft:
    """Read the blocks of a BIF file, in any order, and inside `network` or after it."""
    scanner = Scanner(without_comments(text, f"{_STRING}?", C_COMMENT), name)
    draft = Draft(name)
    spaced: set[str] = set()
    blocks: list[_Probability] = []
    in_network = False
    while in_network or not scanner.at_end():
        if in_network and scanner.accept("}"):
            in_network = False
        elif not (scanner.accept(";") or _take_property(scanner) is not None):
            line = scanner.line
            block = scanner.need(_BLOCK, "'network', 'variable' or 'probability'")[1].lower()
            if block == "probability":
                blocks.append(_read_probability(scanner, line))
                continue
            title = scanner.need(_TITLE, "a name")[0].strip()
            if block == "network" or not _TYPE.match(scanner.text, scanner.position):
                scanner.expect("{")  # aGrUM lets a variable do without
            if block == "network":
                draft.name, in_network = unquote(title), True
                continue
            if not title:
                raise scanner.error("The variable has no name.", line)
            if len(title.split()) > 1 and '"' not in title:
                spaced.add(title)
            draft.variables.append(_read_variable(scanner, draft, unquote(title), line))
    draft.tables = [_split_names(block, spaced) for block in blocks]
    return draft


def _read_variable(scanner: Scanner, draft: Draft, name: str, line: int) -> DraftVariable:
    states: list[str] | None = None
    properties = []
    while not scanner.accept("}"):
        if scanner.accept(";"):
            continue
        if (text := _take_property(scanner)) is not None:
            properties.append(text)
            continue
        kind, count = scanner.need(_TYPE, "'type', 'property' or '}'").groups()
        if kind.lower() != "discrete":
            raise scanner.error(f"The variable {name!r} is {kind}; only discrete ones are read.")
        if states is not None:
            raise scanner.error(f"The variable {name!r} has two types.")
        scanner.expect("{")
        listed = scanner.need(_STATES, "states")[0]
        scanner.expect("}")
        states = _names(listed, int(count) if count else None)
        if count and len(states) != int(count):
            message = f"The variable {name!r} declares {count} states, but lists {len(states)}."
            draft.report(ModelError(message), line)
    variable = DraftVariable(name, tuple(states or ()), line)
    draft.evidence |= observation(variable, properties)
    return variable


def _take_property(scanner: Scanner) -> str | None:
    line = scanner.line
    if not (match := scanner.take(_PROPERTY)):
        return None
    text = match[1].strip()
    text = unquote(text) if re.fullmatch(_STRING, text) else text.replace('"', "")
    check_property(text, f"{scanner.name}:{line}")
    return text


def _read_probability(scanner: Scanner, line: int) -> _Probability:
    before, after = scanner.need(_FAMILY, "'('").groups()
    family = (before if after is None else f"{before},{after}").rstrip()
    if not family.endswith(")"):
        raise scanner.unexpected("')'")
    scanner.expect("{")
    family = family.removesuffix(")")
    names = _names(family)
    if not names or (after is not None and len(_names(before, 1)) != 1):
        raise scanner.error("A probability block needs exactly one variable before '|'.", line)
    block = _Probability(
        DraftTable(names[0], tuple(names[1:]), line, child_slowest=True), family, []
    )
    while True:
        line = scanner.line
        if match := scanner.take(_PLAIN_ROW):
            label, numbers = match.groups()
        elif scanner.accept("}"):
            return block
        elif match := scanner.take(_LABEL):
            label, numbers = match[1], _read_numbers(scanner)
        else:
            _read_other_statement(scanner, block.table)
            continue
        block.rows.append((label, DraftRow(tuple(numbers.replace(",", " ").split()), line)))


def _split_names(block: _Probability, spaced: set[str]) -> DraftTable:
    """Finish a table, once it is known which variables have bare names with spaces."""
    table = block.table
    if spaced and spaced.intersection(names := _spaced_names(block.family)):
        table.child, table.parents = names[0], tuple(names[1:])
    table.labelled = [(_names(label, len(table.parents)), row) for label, row in block.rows]
    return table


def _read_other_statement(scanner: Scanner, table: DraftTable) -> None:
    if scanner.accept(";") or _take_property(scanner) is not None:
        return
    keyword = scanner.need(_LIST, "a row, 'table', 'default' or '}'")[1].lower()
    line = scanner.line
    words = split_words(_read_numbers(scanner).replace(",", " "), line)
    if keyword == "table":
        table.flat.append(words)
    elif table.default:
        raise scanner.error(f"{table.child!r} has two 'default' lists.", line)
    else:
        table.default = DraftRow(tuple(words.texts), line)


def _read_numbers(scanner: Scanner) -> str:
    numbers = scanner.need(_NUMBERS, "numbers")[0]
    scanner.expect(";")
    return numbers


def _names(text: str, count: int | None = None) -> list[str]:
    """Split at commas and spaces, or at commas alone if only that gives `count` names."""
    if '"' in text:
        names = [unquote(name) for name in _NAME.findall(text)]
    else:
        names = text.replace(",", " ").split()
    if count and len(names) != count and len(spaced := _spaced_names(text)) == count:
        return spaced
    return names


def _spaced_names(text: str) -> list[str]:
    return [unquote(name.rstrip()) for name in _NAME_WITH_SPACES.findall(text)]


def write_bif(model: DiscreteModel) -> str:
    """Write bnlearn's layout, which most programs read. Only names that need quotes get them."""
    states = {node.name: [_spell(state) for state in node.states] for node in model.nodes}
    lines = [f"network {_spell(model.name or 'unknown')} {{", "}"]
    for name, listed in states.items():
        lines.append(f"variable {_spell(name)} {{")
        lines += [f"  type discrete [ {len(listed)} ] {{ {', '.join(listed)} }};", "}"]
    for node in model.nodes:
        given = f" | {', '.join(map(_spell, node.parents))}" if node.parents else ""
        lines.append(f"probability ( {_spell(node.name)}{given} ) {{")
        lines += [*_write_rows(node, [states[parent] for parent in node.parents]), "}"]
    return "\n".join(lines) + "\n"


def _write_rows(node: DiscreteNode, axes: list[list[str]]) -> list[str]:
    rows = decimal_rows(node)
    # pgmpy silently drops a row whose label holds a closing parenthesis.
    if not axes or any(")" in state for axis in axes for state in axis):
        by_state = zip(*map(str.split, rows), strict=True)
        return [f"  table {', '.join(itertools.chain(*by_state))};"]
    labelled = zip(itertools.product(*axes), rows, strict=True)
    return [f"  ({', '.join(label)}) {row.replace(' ', ', ')};" for label, row in labelled]


def _spell(name: Name) -> str:
    return str(name) if _BARE.fullmatch(str(name)) else quote(name)
