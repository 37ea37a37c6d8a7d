"""Netica's DNET files (.dne and .dnet), for networks whose nature nodes have tables."""

from __future__ import annotations

import bisect
import itertools
import math
import re
from fractions import Fraction

from flint import fmpq

from _exact_core.formats.blocks import Block, parse_blocks
from _exact_core.formats.detection import dynamic_network, not_a_chance_node
from _exact_core.formats.drafts import Draft, DraftTable
from _exact_core.formats.model import ImpossibleRow
from _exact_core.formats.sources import Source
from _exact_core.formats.table_builder import row_states
from _exact_core.formats.tokens import C_COMMENT, Words
from _exact_core.names import counted
from _exact_core.rationals import to_fraction

_INNERMOST_LIST = re.compile(r"\(([^()]*+)\)")
_CONSTANTS = ("CONSTANT", "ASSUME")  # notes, and parameters of equations
_IMPOSSIBLE = "@imposs"
# A bare count of states costs a file no bytes, so its size does not limit them.
MAX_UNNAMED_STATES = 1000


def read_netica(source: Source) -> Draft:
    """Read the one network of a DNET file, with the findings that are saved in it."""
    nets = parse_blocks(source, C_COMMENT, "'bnet'")
    if len(nets) != 1 or nets[0].kind != "bnet":
        raise source.error("A Netica file must hold one 'bnet'.", nets[-1].line if nets else 1)
    draft = Draft(source, " ".join(nets[0].heading[1:]))
    for node in [_Node(block, draft) for block in _nature_nodes(nets[0])]:
        node.read_table()
        node.read_finding()
    if draft.impossible_rows:
        draft.notes.append(
            f"Filled in {counted(len(draft.impossible_rows), 'row')} marked {_IMPOSSIBLE}, which "
            "no answer uses unless the network is changed, as by an intervention or contamination."
        )
    return draft


def _nature_nodes(net: Block) -> list[Block]:
    """List the nodes of the network proper, and refuse what a Bayesian network cannot hold."""
    nodes = [block for block in net.blocks if block.kind == "node"]
    parents = {parent for block in nodes for parent in block.items("parents")}
    for block in net.blocks:
        if "node" in block.heading[1:-1] and block.kind != "define":  # a class of nodes
            raise block.error(f"Expected 'node', but found {block.heading[0]!r:.40} before it.")
        if block.kind == "param" and (name := block.heading[-1]) in parents:
            raise block.error(
                f"{name!r} is a disconnected link, so this is a fragment of a network. Connect "
                "the link to a node in Netica, and save the file again."
            )
    nature = []
    for block in nodes:
        if len(block.heading) != 2:
            raise block.error(
                "A node has no name, or inherits its fields from a class, which is not read. "
                "Give the node its own fields."
            )
        name, kind = block.heading[1], block.word("kind", "NATURE").upper()
        if set(block.items("delays")) - {"0"}:
            raise block.error(dynamic_network(f"a link to {name!r} has a delay"))
        if kind == "NATURE":
            nature.append(block)
        elif kind not in _CONSTANTS or name in parents:
            raise block.error(not_a_chance_node(name, kind.lower()))
    return nature


class _Node:
    """A nature node. Its `levels` are its states' values, or if it is continuous their bounds."""

    def __init__(self, block: Block, draft: Draft) -> None:
        self.block, self.draft, self.name, self.error = block, draft, block.heading[1], block.error
        self.continuous = block.word("discrete").upper() == "FALSE"
        self.levels = [self._level(text, block.line) for text in block.items("levels")]
        self.rising = sorted(self.levels)
        self.positions = {level: position for position, level in enumerate(self.levels)}
        self.states = self._states()
        self.known = {f"#{position}": state for position, state in enumerate(self.states)}
        self.known |= {state: state for state in self.states}
        draft.declare(self.name, self.states, block.line)

    def _states(self) -> list[str]:
        numbered = self.block.items("levels")
        if self.continuous:
            numbered = [f"{low} to {high}" for low, high in itertools.pairwise(numbered)]
        states, titles = self.block.items("states"), self.block.items("statetitles")
        if not (states or numbered):
            stated = self.block.word("numstates")
            count = int(stated[:9]) if stated.isdecimal() else len(titles)
            if count > max(MAX_UNNAMED_STATES, len(titles)):
                limit = f"{MAX_UNNAMED_STATES:,} unnamed states, the limit"
                raise self.error(f"{self.name!r} has over {limit}.")
            numbered = [f"#{position}" for position in range(count)]
        # Some states may lack a title, and then the titles cannot name them.
        is_titled = "" not in titles and len({*titles}) == len(numbered)
        states = states or (titles if is_titled else numbered)
        if "" in states:
            raise self.error(f"A state of {self.name!r} has no name.")
        if not states and self.continuous:
            advice = "Discretize it in Netica"
            raise self.error(f"{self.name!r} is continuous and has no levels. {advice}.")
        if numbered and len(numbered) != len(states):
            fault = f"do not fit its {counted(len(states), 'state')}"
            raise self.error(f"The levels of {self.name!r} {fault}.")
        return states

    def _number(self, text: str, line: int) -> fmpq:
        return self.draft.source.number(text, line, f"the node {self.name!r}")

    def _level(self, text: str, line: int) -> Fraction | float:
        if text.upper().lstrip("+-") == "INFINITY":
            return -math.inf if text[0] == "-" else math.inf
        return to_fraction(self._number(text, line))

    def state(self, text: str, line: int) -> str:
        """Return the state that a name, a position such as `#2`, or a value stands for."""
        if text not in self.known:
            is_value = self.levels and (text[0] in "+-.0123456789" or text.upper() == "INFINITY")
            position = self._position_of(self._level(text, line)) if is_value else -1
            if not 0 <= position < len(self.states):
                raise self.error(f"{text!r:.40} is not a state of {self.name!r}.", line)
            self.known[text] = self.states[position]
        return self.known[text]

    def _position_of(self, value: Fraction | float) -> int:
        """Find the state of a value. An interval holds its lower end, and the highest both ends."""
        if not self.continuous:
            return self.positions.get(value, -1)
        first, last = bisect.bisect_left(self.rising, value), bisect.bisect(self.rising, value)
        if last - first > 1:  # two equal bounds make a state of this one value
            position = first
        else:
            position = len(self.states) - 1 if value == self.rising[-1] else last - 1
        return position if self.levels[0] <= self.levels[-1] else len(self.states) - 1 - position

    def read_table(self) -> None:
        """Add the node's table to the draft, which must have the states of every node."""
        block = self.block
        table = self.draft.add_table(self.name, block.items("parents"), block.line)
        is_function = "functable" in block.fields and (
            "probs" not in block.fields or block.word("chance").upper() == "DETERMIN"
        )
        if not (entry := block.get("functable" if is_function else "probs")):
            if "equation" in block.fields:
                cause = "is an equation node without a table. Use Equation To Table in Netica"
            else:
                cause = "has no table. Give it one in Netica"
            raise self.error(f"{self.name!r} {cause}, and save the file.")
        widths = {len(row.replace(",", " ").split()) for row in _INNERMOST_LIST.findall(entry.text)}
        if len(widths) > 1 or entry.text.count("(") != entry.text.count(")"):
            message = f"The table of {self.name!r} has uneven rows or unmatched parentheses."
            raise self.error(message, entry.line)
        words = entry.words()
        height = math.prod(len(self.draft.states.get(parent, ())) for parent in table.parents)
        if _IMPOSSIBLE in words.texts and self.states and height and len(words.texts) % height == 0:
            filler = "#0" if is_function else f"1/{len(self.states)}"
            self._fill_impossible(table, words, [filler] * (len(words.texts) // height))
        if is_function:
            table.outcomes = Words(list(map(self.state, *words)), words.lines)
        elif len(words.texts) == height * (len(self.states) - 1) > 0:
            table.flat = [self._with_last_numbers(words)]
        else:
            table.flat = [words]

    def _fill_impossible(self, table: DraftTable, words: Words, filler: list[str]) -> None:
        """Put any distribution in the rows marked impossible, and list them to be verified."""
        draft, width = self.draft, len(filler)
        for index, start in enumerate(range(0, len(words.texts), width)):
            if {*words.texts[start : start + width]} == {_IMPOSSIBLE}:
                words.texts[start : start + width] = filler
                place = draft.source.place(words.lines[start])
                case = row_states(draft, table, index)
                draft.impossible_rows.append(ImpossibleRow(self.name, case, place))

    def _with_last_numbers(self, words: Words) -> Words:
        """Complete the rows of an old file, which leave out their last number."""
        width, complete = len(self.states) - 1, Words([], [])
        for start in range(0, len(words.texts), width):
            row, line = words.texts[start : start + width], words.lines[start]
            rest = 1 - sum(self._number(text, line) for text in row)
            complete.texts.extend([*row, str(max(rest, 0))])  # rounding may have passed 1
            complete.lines.extend([line] * (width + 1))
        return complete

    def read_finding(self) -> None:
        """Add the saved state or likelihood to the draft, if there is one."""
        if entry := self.block.get("evidence") or self.block.get("value"):
            if text := next(filter(None, entry.items()), None):
                self.draft.evidence[self.name] = self.state(text, entry.line)
        elif entry := self.block.get("likelihood"):
            values = [to_fraction(self._number(text, entry.line)) for text in entry.items()]
            if len(values) != len(self.states):
                message = f"The likelihood of {self.name!r} needs a number for each state."
                raise self.error(message, entry.line)
            self.draft.evidence[self.name] = dict(zip(self.states, values, strict=True))
