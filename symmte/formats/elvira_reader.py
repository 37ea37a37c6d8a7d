"""The reader of Elvira's .elv networks."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from flint import fmpq

from _exact_core.errors import ExactError, FormatError, ModelError, Problems
from _exact_core.graphs import topological_order
from _exact_core.names import suggest
from symmte.algebra.variables import Continuous, Discrete, Variable
from symmte.formats.elvira_potentials import PotentialParser, is_saved_as, rounding_slack
from symmte.formats.elvira_tokens import END, Tokens
from symmte.model.builder import make_conditional
from symmte.model.conditionals import Conditional
from symmte.network import Network
from symmte.numbers.constants import ONE, ZERO

_MISSPELT = {
    spelling: key
    for key, other in (("states", "state"), ("min", "minimum"), ("max", "maximum"))
    for spelling in (key, other)
}


def read_network(text: str, name: str, normalize: bool, weights: bool = False) -> Network:
    """Parse and check a network. An error's `others` are the further problems."""
    return _NetworkParser(Tokens(text, name), normalize, weights).network()


class _NetworkParser:
    def __init__(self, tokens: Tokens, normalize: bool, weights: bool) -> None:
        self.tokens, self.normalize, self.weights = tokens, normalize, weights
        self.problems = Problems()
        self.default_states = ["absent", "present"]
        self.variables: dict[str, Variable] = {}
        self.conditionals: dict[str, Conditional] = {}
        self.parents: dict[str, list[str]] = {}
        # Where each thing starts, as a position among the tokens.
        self.nodes: dict[str, int] = {}
        self.relations: dict[str, int] = {}
        self.links: dict[tuple[str, str], int] = {}

    @contextmanager
    def _checking(self, position: int) -> Iterator[None]:
        try:
            yield
        except (FormatError, ModelError) as error:
            self.problems.add(error, self.tokens.place(position))

    def network(self) -> Network:
        tokens = self.tokens
        if not tokens.accept("bnet"):
            raise tokens.unexpected("the word 'bnet'")
        title = "network" if tokens.next == "{" else tokens.label()
        tokens.expect("{")
        # Relations come last, so that the items may stand in any order.
        relations: list[int] = []
        with self._checking(0):
            while not tokens.accept("}"):
                self._item(relations)
            if tokens.next != END:
                raise tokens.unexpected("the end of the file")
        self.problems.raise_if_any()
        self._unround_ranges()
        for start in relations:
            tokens.move_to(start)
            with self._checking(start):
                self._relation()
        self._check_graph()
        self.problems.raise_if_any()
        return Network._from_conditionals((self.conditionals[name] for name in self.nodes), title)

    def _item(self, relations: list[int]) -> None:
        tokens, start = self.tokens, self.tokens.position
        if tokens.accept("node"):
            self._node(start)
        elif tokens.accept("link"):
            self.links[tokens.label(), tokens.label()] = start
            for _ in self._properties():
                tokens.skip_value()
        elif tokens.accept("relation"):
            relations.append(tokens.position)
            tokens.skip_block()
        elif tokens.accept("default") or tokens.accept("every"):
            is_states = (tokens.label(), tokens.keyword("a property")) == ("node", "states")
            tokens.expect("=")
            if is_states:
                self.default_states = self._states()
            else:
                tokens.skip_value()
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

    def _states(self) -> list[str]:
        tokens, states = self.tokens, []
        tokens.expect("(")
        while not tokens.accept(")"):
            states.append(tokens.label("a state or ')'"))
            tokens.accept(",")
        tokens.expect(";")
        return states

    def _node(self, start: int) -> None:
        tokens = self.tokens
        name, kind = tokens.label(), "finite-states"
        if tokens.accept("("):
            kind = tokens.keyword("finite-states or continuous")
            tokens.expect(")")
        states, ends, role = self.default_states, {"min": ZERO, "max": ONE}, "chance"
        for key in self._properties():
            if key == "states":
                states = self._states()
            elif key in ends:
                ends[key] = tokens.number()
                tokens.expect(";")
            elif key.lower() in _MISSPELT:  # to pass over it would leave the default in force
                raise tokens.error(f"{key!r} is not a property. Write {_MISSPELT[key.lower()]!r}.")
            else:
                if key == "kind-of-node":
                    role = tokens.label()
                elif key == "type-of-variable":
                    kind = tokens.keyword("finite-states or continuous")
                tokens.skip_value()
        with self._checking(start):
            if name in self.nodes:
                raise ModelError(f"There are two variables called {name!r}.")
            self.nodes[name] = start
            if role != "chance" or kind not in ("finite-states", "continuous"):
                raise FormatError(
                    f"{name} is a {role} node of type {kind}, which is not supported."
                )
            is_discrete = kind == "finite-states"
            self.variables[name] = (
                Discrete(name, states) if is_discrete else Continuous(name, *ends.values())
            )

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
                tokens.skip_value()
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
        try:
            topological_order(self.parents)
        except ExactError:
            with self._checking(0):
                places = {name: self.tokens.place(start) for name, start in self.relations.items()}
                topological_order(self.parents, places)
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
