"""Reading what a user asks, and turning it into a problem for the engine.

The engine knows only observed states. Any other finding becomes a sensor: an auxiliary child that
is observed, and whose table is the likelihood (Pearl, 1988, section 2.2.2).
"""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import reduce
from typing import TypeAlias, TypeVar

import numpy as np

from _exact_core.aliases import Name, NumberLike, PerState
from _exact_core.budget import check_size
from _exact_core.errors import QueryError, asking
from _exact_core.evidence import discrete_finding, observed_items
from _exact_core.labels import Axes, entries, is_pandas
from _exact_core.names import in_order, matches, resolve
from credal_exact.answers import Answer
from credal_exact.bounds import Bounds, Options, bound_gambles
from credal_exact.decisions import decide
from credal_exact.engine.problems import Problem
from credal_exact.model.arrays import Array, Row, exact
from credal_exact.model.nodes import Auxiliary, Node, Nodes, find, find_all
from credal_exact.model.polytopes import Vertices

Act = TypeVar("Act")
# A function of the variables' states, or payoffs in lists, in mappings or in a DataFrame.
GambleLike: TypeAlias = "Callable[..., NumberLike] | PerState[NumberLike | GambleLike]"

MAX_GAMBLE_ENTRIES = 200_000
# An event with more configurations than this is tested one variable at a time.
_MAX_EVENT_TABLE = 64


@dataclass
class Findings:
    """The evidence about a network.

    `observed` has the position of each observed state. `likelihoods` has a number for each state
    of a variable, which is 0 or 1 for a set of states. `withheld` lists the variables whose values
    may be missing for a reason. `stated` is all of this in the network's names, to show to users.
    """

    nodes: Nodes
    observed: dict[Name, int] = field(default_factory=dict)
    likelihoods: dict[Name, Row] = field(default_factory=dict)
    withheld: list[Name] = field(default_factory=list)
    stated: dict[Name, object] = field(default_factory=dict)

    def with_sensors(self) -> tuple[dict[Name, Node], dict[Name, int]]:
        """Return the nodes and the observed states, with a sensor for each other finding."""
        nodes, observed = dict(self.nodes), dict(self.observed)
        for name in (*self.likelihoods, *self.withheld):
            states = range(len(nodes[name].states))
            if name in self.likelihoods:
                rows = _chances([self.likelihoods[name]])
            else:  # it is not known which state gets withheld, so each has a table
                rows = _chances([tuple(indicator(nodes[name], [state])) for state in states])
            observed[_add_auxiliary(nodes, f"evidence on {name}", [nodes[name]], rows).name] = 0
        return nodes, observed

    def problem(self, over: Sequence[Node], extra: Nodes | None = None) -> Problem:
        """Return the problem of expectations over some variables, which may be `extra` ones."""
        nodes, observed = self.with_sensors()
        problem = Problem(nodes | dict(extra or {}), [node.name for node in over], observed)
        problem.named_evidence = self.stated
        return problem

    def targets(self, variables: object) -> list[Node]:
        """Return the nodes of some variables or, given None, of all that were not observed."""
        if variables is None:
            return [node for name, node in self.nodes.items() if name not in self.observed]
        return find_all(self.nodes, variables)

    def answer(self, target: Node, options: Options) -> Answer:
        """Bound the probability of each state of `target`."""
        problem = self.problem([target])

        def present(bounds: list[Bounds]) -> Answer:
            return Answer(target.name, dict(zip(target.states, bounds, strict=True)), self.stated)

        return bound_gambles(problem, list(guesses(problem, target).values()), options, present)

    def classify(self, target: Node, criterion: str, options: Options) -> list[Name]:
        """Return the states of `target` that are optimal guesses by `criterion`."""
        problem = self.problem([target])
        return decide(problem, guesses(problem, target), criterion, options)

    def event_problem(self, event: Findings, options: Options) -> tuple[Problem, Array]:
        """Return a problem and a gamble whose expectation is the probability of `event`."""
        if not self.stated and not event.likelihoods and len(event.observed) > 1:
            problem = Problem(self.nodes, [], event.observed, conditional=False)
            return problem, np.array(Fraction(1), object)
        tests = {name: indicator(self.nodes[name], [s]) for name, s in event.observed.items()}
        tests |= {name: np.array(row, object) for name, row in event.likelihoods.items()}
        over = [node for name, node in self.nodes.items() if name in tests]
        size = math.prod(map(len, tests.values()))
        # An order names only the user's variables, so it leaves no place for gates.
        if len(over) == 1 or size <= _MAX_EVENT_TABLE or options.get("order") is not None:
            check_size(size, MAX_GAMBLE_ENTRIES, "configurations", "Leave out the order.")
            problem, one = self.problem(over), np.array(Fraction(1), object)
            gamble = reduce(np.multiply.outer, (tests[node.name] for node in over), one)
            return problem, on_targets(problem, over, gamble)
        # Each gate of a chain says "yes" if its own test passes and the gate before it said so.
        nodes, gates = dict(self.nodes), list[Node]()
        for node in over:
            own = tuple(tests[node.name])
            rows = _chances([own + (Fraction(0),) * len(own) if gates else own])
            gates = [_add_auxiliary(nodes, f"and {node.name!r}", [*gates, node], rows)]
        scale = math.prod(max(test) for test in tests.values())
        return self.problem(gates, nodes), indicator(gates[0], [0]) * scale


def _chances(likelihoods: Sequence[Row]) -> tuple[Vertices, ...]:
    """Return the rows of a yes-or-no variable, with one table in proportion to each likelihood."""
    scaled = [[w / (max(likelihood) or 1) for w in likelihood] for likelihood in likelihoods]
    return tuple(tuple((p, 1 - p) for p in row) for row in zip(*scaled, strict=True))


def _add_auxiliary(
    nodes: dict[Name, Node], name: str, parents: Sequence[Node], rows: tuple[Vertices, ...]
) -> Node:
    while name in nodes:
        name += "'"
    names, states = zip(*((parent.name, parent.states) for parent in parents), strict=True)
    node = Node(Auxiliary(name), ("yes", "no"), names, states, rows, extensive=len(rows[0]) > 1)
    nodes[node.name] = node
    return node


def read_findings(nodes: Nodes, evidence: object, missing: str = "ignore") -> Findings:
    """Read evidence. If `missing` is "conservative", its missing values count as withheld."""
    findings, items = Findings(nodes), observed_items(evidence, nodes)
    for name, value in items.items():
        node = nodes[name]
        match read_finding(node, value):
            case int(state):
                findings.observed[name], findings.stated[name] = state, node.states[state]
            case likelihood:
                findings.likelihoods[name] = likelihood
                findings.stated[name] = _stated(node, likelihood)
    if is_conservative(missing) and hasattr(evidence, "items"):
        named = dict.fromkeys(find(nodes, key).name for key, _ in evidence.items())
        findings.withheld = [name for name in named if name not in items]
        findings.stated |= dict.fromkeys(findings.withheld)
    return findings


def _stated(node: Node, likelihood: Row) -> list[Name] | dict[Name, str]:
    pairs = zip(node.states, likelihood, strict=True)
    if set(likelihood) <= {0, 1}:
        return [state for state, allowed in pairs if allowed]
    return {state: str(value) for state, value in pairs}


def is_conservative(missing: str) -> bool:
    """Check the option `missing`, and tell whether it asks for conservative updating."""
    return resolve(missing, ("ignore", "conservative"), "treatment of missing values") != "ignore"


def read_finding(node: Node, value: object) -> int | Row:
    """Return the position of the observed state, or else the likelihood of each state."""
    finding = discrete_finding(value, node.name, node.states)
    if isinstance(finding, int):
        return finding
    if isinstance(finding, set):
        return finding.pop() if len(finding) == 1 else tuple(indicator(node, finding))
    with asking():
        likelihood = tuple(map(exact, finding))
    if min(likelihood) < 0:
        raise QueryError(f"The likelihood of {node.name} has the negative value {min(likelihood)}.")
    return likelihood


def read_acts(utilities: Mapping[Act, GambleLike], nodes: Nodes) -> dict[Act, GambleLike]:
    """Return the gamble of each act, from a mapping or a DataFrame."""
    table: object = utilities
    if is_pandas(table) and table.ndim == 2:
        by_index, by_columns = (any(matches(n, nodes) for n in axis.names) for axis in table.axes)
        table = table.T if by_columns and not by_index else table
    if not hasattr(table, "items"):
        raise QueryError(f"The utilities map acts to gambles, and {table!r:.60} does not.")
    acts = Counter(act for act, _ in table.items())
    if twice := [act for act, count in acts.items() if count > 1]:
        raise QueryError(f"The utilities give the act {twice[0]!r} twice.")
    return dict(table.items())


@asking()
def read_gambles(
    findings: Findings, variables: object, gambles: Iterable[GambleLike]
) -> tuple[Problem, list[Array]]:
    """Return the problem of some gambles on `variables`, and their payoffs as it needs them."""
    if isinstance(variables, Iterable) and not isinstance(variables, str):
        variables = in_order(variables, "variables of a gamble")
    over = find_all(findings.nodes, variables)
    if isinstance(variables, list) and len(over) < len(variables):
        raise QueryError(f"A variable occurs twice in {variables!r}.")
    problem, axes = findings.problem(over), [(node.name, node.states) for node in over]
    shape = [len(node.states) for node in over]
    check_size(math.prod(shape), MAX_GAMBLE_ENTRIES, "payoffs", "Use fewer variables.")
    tables = (np.array(list(map(exact, _payoffs(gamble, axes))), object) for gamble in gambles)
    return problem, [on_targets(problem, over, table.reshape(shape)) for table in tables]


def _payoffs(gamble: object, axes: Axes) -> Iterable[object]:
    if callable(gamble):
        return itertools.starmap(gamble, itertools.product(*(states for _, states in axes)))
    return entries(gamble, axes, "The gamble")


def guesses(problem: Problem, target: Node) -> dict[Name, Array]:
    """Return for each state of `target` the gamble that pays 1 if it is the true state."""
    return {
        state: on_targets(problem, [target], indicator(target, [number]))
        for number, state in enumerate(target.states)
    }


def on_targets(problem: Problem, over: Sequence[Node], gamble: Array) -> Array:
    """Restrict a gamble to the observed states, and sort its axes as the problem's targets are."""
    return problem.restrict(gamble, [problem.numbers[node.name] for node in over])


def indicator(node: Node, states: Iterable[int]) -> Array:
    """Return the gamble that pays 1 at `states`, and otherwise 0."""
    payoffs = np.full(len(node.states), Fraction(0), object)
    payoffs[list(states)] = Fraction(1)
    return payoffs
