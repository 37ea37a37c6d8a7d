"""The reader of Elvira's .elv networks."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from functools import partial

from flint import fmpq

from _exact_core.errors import FormatError, ModelError, Problems
from _exact_core.formats.detection import not_a_chance_node
from _exact_core.graphs import topological_order
from _exact_core.names import Name, suggest
from symmte.algebra.variables import Continuous, Discrete, Variable
from symmte.formats.elvira_potentials import PotentialParser, is_saved_as, rounding_slack
from symmte.formats.elvira_tokens import END, Tokens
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


def read_network(text: str, name: str, normalize: bool, weights: bool = False) -> Network:
    """Parse and check a network. An error's `others` are the further problems."""
    return _NetworkParser(Tokens(text, name), normalize, weights).network()


def saved_evidence(text: str, name: str) -> dict[Name, Name]:
    """Return the evidence in a network's file, which is none: Elvira saves it in .evi files."""
    parser = _NetworkParser(Tokens(text, name), normalize=False, weights=False)
    parser.declarations()
    if parser.observed:
        raise FormatError(parser.observed_note(), name)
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
    def __init__(self, tokens: Tokens, normalize: bool, weights: bool) -> None:
        self.tokens, self.normalize, self.weights = tokens, normalize, weights
        self.problems = Problems()
        self.defaults = _NodeProperties()
        self.observed: list[str] = []
        self.variables: dict[str, Variable] = {}
        self.conditionals: dict[str, Conditional] = {}
        self.parents: dict[str, list[str]] = {}
        # Where each thing starts, as a position among the tokens.
        self.nodes: dict[str, int] = {}
        self.relations: dict[str, int] = {}
        self.links: dict[tuple[str, str], int] = {}

    def _checking(self, position: int) -> AbstractContextManager[None]:
        return self.problems.at(lambda: self.tokens.place(position))

    def declarations(self) -> tuple[str, list[int]]:
        """Read all but the relations. Return the title, and where each relation starts."""
        tokens = self.tokens
        if (word := tokens.keyword("the word 'bnet'")) not in _NETWORK_CLASSES:
            raise tokens.error(f"Expected the word 'bnet', but found {word!r:.40}.", 0)
        title = "network" if tokens.next == "{" else tokens.label()
        tokens.check_decoded([title], 0)
        tokens.expect("{")
        relations: list[int] = []
        with self._checking(0):
            while not tokens.accept("}"):
                self._item(relations)
            if tokens.next != END:
                raise tokens.unexpected("the end of the file")
        self.problems.raise_if_any()
        return title, relations

    def observed_note(self) -> str:
        """Say that some nodes are of the kind `observed`, which carries no value."""
        return (
            f"The file marks {', '.join(self.observed)} as observed, but holds no value. "
            "Give the values as evidence, or read them from the network's .evi file."
        )

    def network(self) -> Network:
        tokens = self.tokens
        # Relations come last, so that the items may stand in any order.
        title, relations = self.declarations()
        self._unround_ranges()
        for start in relations:
            tokens.move_to(start)
            with self._checking(start):
                self._relation()
        self._check_graph()
        self.problems.raise_if_any()
        network = Network._from_conditionals(
            (self.conditionals[name] for name in self.nodes), title
        )
        network.notes = (self.observed_note(),) if self.observed else ()
        return network

    def _item(self, relations: list[int]) -> None:
        tokens, start = self.tokens, self.tokens.position
        if tokens.accept("node"):
            self._node(start)
        elif tokens.accept("link"):
            self.links[tokens.label(), tokens.label()] = start
            for key in self._properties():
                self._skip(key)
        elif tokens.accept("relation"):
            relations.append(tokens.position)
            tokens.skip_block()
        elif tokens.accept("default") or tokens.accept("every"):
            self._default()
        else:
            tokens.keyword("a node, a link, a relation or a property")
            tokens.expect("=")
            tokens.skip_value()

    def _properties(self) -> Iterator[str]:
        """Yield each key of a block, or none for a lone semicolon. The caller takes the value."""
        tokens = self.tokens
        if not tokens.accept(";"):
            tokens.expect("{")
            while not tokens.accept("}"):
                key = tokens.keyword("a property or '}'")
                tokens.expect("=")
                yield key
            tokens.accept(";")

    def _states(self) -> tuple[str, ...]:
        tokens, states = self.tokens, []
        tokens.expect("(")
        while not tokens.accept(")"):
            states.append(tokens.label("a state or ')'"))
            tokens.accept(",")
        tokens.expect(";")
        return tuple(states)

    def _skip(self, key: str) -> None:
        """Pass over a property of a link or a relation, unless it changes their meaning."""
        tokens, start = self.tokens, self.tokens.position
        if key in _REFUSED and (value := tokens.keyword("a value")) in _REFUSED[key]:
            raise tokens.error(f"A Bayesian network cannot have {key} = {value}.", start)
        tokens.skip_value()

    def _default(self) -> None:
        tokens = self.tokens
        is_node = tokens.label() == "node"
        self._stated_type()
        key = tokens.keyword("a property")
        tokens.expect("=")
        if is_node:
            self._node_property(self.defaults, key)
        else:
            self._skip(key)

    def _stated_type(self) -> str | None:
        if not self.tokens.accept("("):
            return None
        stated = self.tokens.keyword("finite-states or continuous")
        self.tokens.expect(")")
        return stated

    def _node_property(self, node: _NodeProperties, key: str) -> None:
        tokens = self.tokens
        if key == "states":
            node.states = self._states()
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

    def _node(self, start: int) -> None:
        name = self.tokens.label()
        node = replace(self.defaults, type=self._stated_type() or self.defaults.type)
        for key in self._properties():
            self._node_property(node, key)
        self.tokens.check_decoded([name, *node.states], start)
        with self._checking(start):
            if name in self.nodes:
                raise ModelError(f"There are two variables called {name!r}.")
            self.nodes[name] = start
            if node.role == "observed":
                self.observed.append(name)
            elif node.role != "chance":
                raise FormatError(not_a_chance_node(name, node.role))
            if node.type == "finite-states":
                self.variables[name] = Discrete(name, node.states)
            elif node.type == "continuous":
                self.variables[name] = Continuous(name, node.min, node.max)
            else:
                raise FormatError(f"{name} is of the type {node.type}, which is not supported.")

    def _unround_ranges(self) -> None:
        """Take the ends of a range from its cuts, where `min` and `max` are those cuts rounded."""
        for name, (lowest, highest) in _outer_cuts(self.tokens).items():
            if isinstance(variable := self.variables.get(name), Continuous):
                low, high = (end.value for end in variable.span)
                low, high = _unrounded(low, lowest), _unrounded(high, highest)
                self.variables[name] = Continuous(name, low, high) if low < high else variable

    def _variable(self, name: str, position: int) -> Variable:
        if name not in self.variables:
            message = f"{name!r} is not a declared node. {suggest(name, self.variables)}"
            raise self.tokens.error(message, position)
        return self.variables[name]

    def _relation(self) -> None:
        tokens, start = self.tokens, self.tokens.position
        names = [tokens.label()]
        while tokens.next != "{":
            tokens.accept(",")
            names.append(tokens.label("a parent or '{'"))
        if names[0] in self.relations:
            raise ModelError(f"{names[0]} has two relations.")
        self.relations[names[0]] = start
        child, *parents = family = [self._variable(name, start) for name in names]
        if len(set(names)) < len(names):
            raise ModelError(f"The relation of {child.name} names a variable twice.")
        self.parents[child.name] = names[1:]
        potentials = []
        for key in self._properties():
            if key == "values":
                potentials.append(PotentialParser(tokens, family).potential())
                tokens.accept(";")
            else:
                self._skip(key)
        if len(potentials) != 1:
            raise FormatError(f"The relation of {child.name} needs one 'values'.")
        slack = partial(rounding_slack, child)
        self.conditionals[child.name] = make_conditional(
            child, parents, potentials[0], self.normalize, slack, weights=self.weights
        )

    def _check_graph(self) -> None:
        for name, start in self.nodes.items():
            if name not in self.relations:
                self.problems.add(ModelError(f"{name} has no relation.", self.tokens.place(start)))
        for (parent, child), start in self.links.items():
            with self._checking(start):
                self._variable(parent, start), self._variable(child, start)
                if parent not in self.parents.get(child, [parent]):
                    raise ModelError(f"A link joins {parent} to {child}, whose relation lacks it.")
        with self._checking(0):
            topological_order(self.parents, lambda name: self.tokens.place(self.relations[name]))
        if not self.nodes:
            self.problems.add(ModelError("The network has no variables.", self.tokens.place(0)))


def _outer_cuts(tokens: Tokens) -> dict[str, tuple[fmpq, fmpq]]:
    """Find the lowest and the highest cut that any case gives to each variable."""
    found: dict[str, list[fmpq]] = {}
    for position, token in enumerate(tokens.tokens[:-3]):
        if token == "case" and tokens.tokens[position + 2] == "(":
            tokens.move_to(position + 1)
            with suppress(FormatError):  # the relation will report it
                found.setdefault(tokens.label(), []).extend(tokens.numbers())
    return {name: (min(cuts), max(cuts)) for name, cuts in found.items() if cuts}


def _unrounded(end: fmpq, cut: fmpq) -> fmpq:
    return cut if is_saved_as(cut, end) else end
