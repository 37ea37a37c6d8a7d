"""The Bayesian Interchange Format, as JavaBayes, bnlearn, pgmpy and aGrUM write it."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator

from _exact_core.formats.drafts import Draft, DraftRow, DraftTable
from _exact_core.formats.model import DiscreteModel, DiscreteNode
from _exact_core.formats.sources import Source
from _exact_core.formats.spelling import decimal_rows
from _exact_core.formats.tokens import (
    C_COMMENT,
    END,
    Tokens,
    quote,
    split_tokens,
    split_words,
    unquote,
)
from _exact_core.names import Name

# A whole statement is one token. To make a token of each number would take several times as long.
_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_NAMES = rf'((?:{_STRING}|[^{{}};"|]++)*+)'
_NUMBERS = r'([^{};"()]*+);?'
_HEADING = re.compile(rf'((?i:network|variable))\b\s*+((?:{_STRING}|[^{{}};"\n]++)*+)')
_FAMILY = re.compile(rf"(?i:probability)\s*+\({_NAMES}(?:\|{_NAMES})?")
_TYPE = re.compile(
    rf'(?i:type)\s+(\w+)\s*(?:\[\s*(\d{{1,9}})\s*\]\s*)?(?:\{{((?:{_STRING}|[^{{}};"]++)*+)\}})?'
)
_ROW = re.compile(rf'\(((?:[^{{}};")]++|{_STRING}|\)(?=[^{{}};()\n]*+[()"]))*+)\){_NUMBERS}')
_LIST = re.compile(rf"((?i:table|default))\b{_NUMBERS}")
# Free text. Where its semicolon is missing, it ends before a line that starts something else.
_PROPERTY = re.compile(
    rf"(?i:property\b((?:{_STRING}?|[^;\n]|\n(?![^\S\n]*+(?:[(}}]|(?:property|type|table|default"
    r"|variable|probability)\b)))*+))"
)
_TOKEN = "[{};]|" + "|".join(p.pattern for p in (_ROW, _LIST, _TYPE, _FAMILY, _HEADING, _PROPERTY))
_OBSERVED = re.compile(r"\s*observed[\s=]++(.+)", re.S)
_NAME = re.compile(rf'{_STRING}|[^\s,"]+')
_NAME_WITH_SPACES = re.compile(rf'{_STRING}|[^\s,"][^,"]*')
_BARE = re.compile(r"(?:(?!//|/\*)[\w.+\-<>=/])+")


def read_bif(source: Source) -> Draft:
    """Read the blocks of a BIF file, in any order, and inside `network` or after it."""
    tokens = Tokens(source, split_tokens(source, _TOKEN, f"{_STRING}?", C_COMMENT))
    draft, blocks, spaced, in_network = Draft(source), [], set(), False
    _take_properties(tokens)
    while in_network or tokens.next != END:
        if in_network and tokens.accept("}"):
            in_network = False
        elif family := tokens.match(_FAMILY):
            table = draft.add_table("", (), tokens.line)
            blocks.append((table, _family(tokens, *family.groups()), list(_rows(tokens, table))))
        else:
            heading = tokens.need(_HEADING, "'network', 'variable' or 'probability'")
            title = heading[2].strip()
            if heading[1].lower() == "network":
                draft.name, in_network = unquote(title), True
                tokens.expect("{")
            else:
                _read_variable(tokens, draft, title)
                if len(title.split()) > 1 and '"' not in title:
                    spaced.add(title)
        _take_properties(tokens)
    # A family can be split only once it is known which variables have bare names with spaces.
    for table, names, rows in blocks:
        is_spaced = spaced and spaced.intersection(_spaced_names(names))
        child, *parents = _spaced_names(names) if is_spaced else _names(names)
        table.child, table.parents, table.child_slowest = child, tuple(parents), True
        table.labelled = [(_names(label, len(parents)), row) for label, row in rows]
    return draft


def _read_variable(tokens: Tokens, draft: Draft, title: str) -> None:
    name, line, states = unquote(title), tokens.line, None
    if not title:
        raise tokens.error("The variable has no name.")
    if not _TYPE.match(tokens.next):  # aGrUM lets a variable do without the brace
        tokens.expect("{")
    properties = _take_properties(tokens)
    while not tokens.accept("}"):
        kind, count, listed = tokens.need(_TYPE, "'type', 'property' or '}'").groups()
        if kind.lower() != "discrete":
            raise tokens.error(f"The variable {name!r} is {kind}; only discrete ones are read.")
        if states is not None:
            raise tokens.error(f"The variable {name!r} has two types.")
        if listed is None:
            raise tokens.error(f"The states of {name!r} must stand between '{{' and '}}'.")
        states = _names(listed, int(count or 0))
        if count and len(states) != int(count):
            message = f"The variable {name!r} declares {count} states, but lists {len(states)}."
            draft.report(message, line)
        properties += _take_properties(tokens)
    draft.declare(name, states or (), line)
    note_observation(draft, name, properties)


def _take_properties(tokens: Tokens) -> list[str]:
    """Take any properties and stray semicolons."""
    texts = []
    while (match := tokens.match(_PROPERTY)) or tokens.accept(";"):
        if match:
            text = match[1].strip()
            texts.append(unquote(text) if re.fullmatch(_STRING, text) else text.replace('"', ""))
            check_property(tokens.source, texts[-1], tokens.line)
    return texts


def check_property(source: Source, text: str, line: int) -> None:
    """Refuse a property of BIF or XMLBIF under which the tables do not mean what they seem to."""
    if re.match(r"\s*credal-set\b", text):
        raise source.error(
            f"JavaBayes's property {text!r:.80} makes a neighbourhood of the whole joint "
            "distribution, which is no credal network. Delete the property to read the network at "
            "its centre. credal_exact can then contaminate each row, which is another model.",
            line,
        )
    if gate := re.fullmatch(r"\s*function[\s=]+(max|min|or|and|plus)\s*", text):
        raise source.error(
            f"This table is a noisy-{gate[1]} gate, which is not read from this format. "
            "Save the network with full tables.",
            line,
        )


def note_observation(draft: Draft, variable: Name, properties: Iterable[str]) -> None:
    """Keep the evidence in JavaBayes's `observed STATE`, which ignores an unknown state."""
    for match in filter(None, map(_OBSERVED.match, properties)):
        if match[1].strip() in draft.states[variable]:
            draft.evidence.setdefault(variable, match[1].strip())


def _family(tokens: Tokens, before: str, after: str | None) -> str:
    """Return the text of a block's names, from what stands `before` and `after` any bar."""
    family = (before if after is None else f"{before},{after}").rstrip()
    if not family.endswith(")"):
        raise tokens.unexpected("')'")
    if not _names(family[:-1]) or (after is not None and len(_names(before, 1)) != 1):
        raise tokens.error("A probability block needs exactly one variable before '|'.")
    return family[:-1]


def _rows(tokens: Tokens, table: DraftTable) -> Iterator[tuple[str, DraftRow]]:
    """Yield each labelled row of a block, and put its other lists in `table`."""
    tokens.expect("{")
    while True:
        if match := tokens.match(_ROW):
            yield match[1], (tuple(match[2].replace(",", " ").split()), tokens.line)
        elif match := tokens.match(_LIST):
            words = split_words(match[2].replace(",", " "), tokens.line)
            if match[1].lower() == "table":
                table.flat.append(words)
            elif table.default:
                raise tokens.error("The table has two 'default' lists.")
            else:
                table.default = tuple(words.texts), tokens.line
        elif tokens.accept("}"):
            return
        elif tokens.accept(";") or _take_properties(tokens):
            continue
        else:
            raise tokens.unexpected("a row, 'table', 'default' or '}'")
        if not match[0].endswith(";"):
            raise tokens.unexpected("';'")


def _names(text: str, count: int = 0) -> list[str]:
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
