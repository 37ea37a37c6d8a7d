"""The reader of Elvira's .elv networks."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from flint import fmpq

from _exact_core.errors import FormatError
from _exact_core.formats.detection import not_a_chance_node
from _exact_core.formats.drafts import Draft, DraftTable
from _exact_core.formats.sources import Source
from _exact_core.names import Name
from symmte.algebra.variables import Continuous, Discrete, Variable
from symmte.formats.elvira_potentials import PotentialParser, is_saved_as, rounding_slack
from symmte.formats.elvira_tokens import ElviraTokens
from symmte.model.builder import make_conditional
from symmte.model.conditionals import Conditional
from symmte.network import Network
from symmte.numbers.constants import ONE, ZERO

_MISSPELT = {"state": "states", "minimum": "min", "maximum": "max"}
_MISSPELT |= {key: key for key in _MISSPELT.values()}  # in another case
_NETWORK_CLASSES = ("bnet", "idiagram", "id-with-svnodes", "uid")
# Under these properties a link or a relation is no part of a Bayesian network.
_REFUSED = {
    "directed": ("false",),
    "active": ("false",),
    "kind-of-relation": ("utility", "utility-combination", "constraint"),
}


def read_network(source: Source) -> Network:
    """Parse and check a network. An error's `others` are the further problems."""
    parser, conditionals = _NetworkParser(source), {}
    draft = parser.draft
    parser.unround_ranges()
    for table in sorted(draft.checked_tables(), key=lambda table: table.line):
        with draft.checking(table.line):
            conditionals[table.child] = parser.conditional(table)
    parents = {table.child: table.parents for table in draft.tables}
    for parent, child, line in parser.links:
        draft.check_declared((parent, child), line)
        if parent in draft.lines and parent not in parents.get(child, [parent]):
            draft.report(f"A link joins {parent} to {child}, whose relation lacks it.", line)
    draft.problems.raise_if_any()
    network = Network._from_conditionals((conditionals[v] for v in draft.lines), draft.name)
    network.notes = tuple(draft.notes)
    return network


def read_saved_evidence(source: Source) -> dict[Name, Name]:
    """Return the evidence in a network's file, which is none: Elvira saves it in .evi files."""
    if notes := _NetworkParser(source).draft.notes:
        raise source.error(notes[0])
    return {}


@dataclass
class _NodeProperties:
    """The properties of a node that mean something. They start as Elvira's defaults."""

    states: tuple[str, ...] = ("absent", "present")
    min: fmpq = ZERO
    max: fmpq = ONE
    role: str = "chance"
    type: str = "finite-states"


class _NetworkParser:
    """Reads at once all but the bodies of the relations, so that items may stand in any order."""

    def __init__(self, source: Source) -> None:
        self.tokens = tokens = ElviraTokens(source)
        if (word := tokens.keyword("the word 'bnet'")) not in _NETWORK_CLASSES:
            raise tokens.error(f"Expected the word 'bnet', but found {word!r:.40}.")
        self.draft = Draft(source, "network" if tokens.next == "{" else tokens.label(), "relation")
        self.defaults = _NodeProperties()
        self.observed: list[str] = []
        self.variables: dict[Name, Variable] = {}
        self.links: list[tuple[str, str, int]] = []  # each with its line
        self.bodies: dict[Name, int] = {}  # the token at which each relation's body starts
        with self.draft.checking(tokens.line):
            tokens.expect("{")
            while not tokens.accept("}"):
                self._item()
            tokens.finish()
        self.draft.problems.raise_if_any()
        if self.observed:
            self.draft.notes.append(
                f"The file marks {', '.join(self.observed)} as observed, but holds no value. "
                "Give the values as evidence, or read them from the network's .evi file."
            )

    def _item(self) -> None:
        tokens = self.tokens
        if tokens.accept("node"):
            self._node(tokens.line)
        elif tokens.accept("link"):
            self.links.append((tokens.label(), tokens.label(), tokens.line))
            for key in self._properties():
                self._skip(key)
        elif tokens.accept("relation"):
            child, line, parents = tokens.label(), tokens.line, []
            while tokens.next != "{":
                tokens.accept(",")
                parents.append(tokens.label("a parent or '{'"))
            self.draft.add_table(child, parents, line)
            self.bodies.setdefault(child, tokens.position)
            tokens.skip_block()
        elif tokens.accept("default") or tokens.accept("every"):
            is_node = tokens.label() == "node"
            self._stated_type()
            if is_node:
                self._node_property(self.defaults, self._key("a property"))
            else:
                self._skip(self._key("a property"))
        else:
            self._key("a node, a link, a relation or a property")
            tokens.skip_value()

    def _key(self, what: str) -> str:
        key = self.tokens.keyword(what)
        self.tokens.expect("=")
        return key

    def _properties(self) -> Iterator[str]:
        """Yield each key of a block, or none for a lone semicolon. The caller takes the value."""
        if not self.tokens.accept(";"):
            self.tokens.expect("{")
            while not self.tokens.accept("}"):
                yield self._key("a property or '}'")
            self.tokens.accept(";")

    def _skip(self, key: str) -> None:
        """Pass over a property of a link or a relation, unless it changes their meaning."""
        if key in _REFUSED and (value := self.tokens.keyword("a value")) in _REFUSED[key]:
            raise self.tokens.error(f"A Bayesian network cannot have {key} = {value}.")
        self.tokens.skip_value()

    def _stated_type(self) -> str | None:
        if not self.tokens.accept("("):
            return None
        stated = self.tokens.keyword("finite-states or continuous")
        self.tokens.expect(")")
        return stated

    def _node_property(self, node: _NodeProperties, key: str) -> None:
        tokens = self.tokens
        if key == "states":
            node.states = tuple(tokens.listed(partial(tokens.label, "a state or ')'")))
            tokens.expect(";")
        elif key in ("min", "max"):
            setattr(node, key, tokens.number())
            tokens.expect(";")
        elif key.lower() in _MISSPELT:  # to pass over it would leave the default in force
            raise tokens.error(f"{key!r} is not a property. Write {_MISSPELT[key.lower()]!r}.")
        else:
            if key == "kind-of-node":
                node.role = tokens.keyword("a kind of node")
            elif key == "type-of-variable":
                node.type = tokens.keyword("finite-states or continuous")
            tokens.skip_value()

    def _node(self, line: int) -> None:
        name = self.tokens.label()
        node = replace(self.defaults, type=self._stated_type() or self.defaults.type)
        for key in self._properties():
            self._node_property(node, key)
        with self.draft.checking(line):
            if node.role == "observed":
                self.observed.append(name)
            elif node.role != "chance":
                raise FormatError(not_a_chance_node(name, node.role))
            if node.type not in ("finite-states", "continuous"):
                raise FormatError(f"{name} is of the type {node.type}, which is not supported.")
            if node.type == "continuous":
                self.draft.declare(name, None, line)
                self.variables[name] = Continuous(name, node.min, node.max)
            elif self.draft.declare(name, node.states, line):
                self.variables[name] = Discrete(name, node.states)

    def unround_ranges(self) -> None:
        """Take the ends of a range from its cuts, where `min` and `max` are those cuts rounded."""
        tokens, found = self.tokens, dict[str, list[fmpq]]()
        for position, token in enumerate(tokens.texts[:-3]):
            if token == "case" and tokens.texts[position + 2] == "(":
                tokens.move_to(position + 1)
                with suppress(FormatError):  # the relation will report it
                    found.setdefault(tokens.label(), []).extend(tokens.listed(tokens.number))
        for name, cuts in found.items():
            if cuts and isinstance(variable := self.variables.get(name), Continuous):
                ends = (min(cuts), variable.span.low.value), (max(cuts), variable.span.high.value)
                low, high = (cut if is_saved_as(cut, end) else end for cut, end in ends)
                self.variables[name] = Continuous(name, low, high) if low < high else variable

    def conditional(self, relation: DraftTable) -> Conditional:
        """Read and check the body of a relation."""
        child, *parents = family = [self.variables[v] for v in (relation.child, *relation.parents)]
        tokens, source, potentials = self.tokens, self.tokens.source, []
        tokens.move_to(self.bodies[child.name])
        for key in self._properties():
            if key == "values":
                potentials.append(PotentialParser(tokens, family).potential())
                tokens.accept(";")
            else:
                self._skip(key)
        if len(potentials) != 1:
            raise FormatError(f"The relation of {child.name} needs one 'values'.")
        slack = partial(rounding_slack, child)
        return make_conditional(
            child, parents, potentials[0], source.normalize, slack, weights=source.weights
        )
