"""Reading what a user asks: evidence, events and gambles."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from _exact_core.budget import check_size
from _exact_core.errors import QueryError
from _exact_core.names import Name, resolve
from credal_exact.engine.problems import Problem
from credal_exact.model.arrays import Array, exact
from credal_exact.model.nodes import Node
from credal_exact.model.rows import RowReader

Nodes = Mapping[Name, Node]
Evidence = Mapping[Any, Any] | None
# A function of the variables' states, a mapping from states, or values nested by variable.
Gamble = Callable[..., Any] | Mapping[Any, Any] | Iterable[Any]

MAX_GAMBLE_ENTRIES = 200_000


def state_number(node: Node, state: object) -> int:
    """Return the position of a state."""
    return node.states.index(resolve(state, node.states, f"state of {node.name}"))


def read_observed(nodes: Nodes, evidence: Evidence) -> dict[Name, int]:
    """Return the position of the observed state of each observed variable."""
    if evidence is not None and not hasattr(evidence, "items"):
        raise QueryError(f"Evidence maps variables to their states, and {evidence!r} does not.")
    return read_observations(nodes, () if evidence is None else evidence.items())


def read_observations(nodes: Nodes, pairs: Iterable[tuple[Any, Any]]) -> dict[Name, int]:
    """Do the same for pairs of a variable and its state, which may repeat but not conflict."""
    observed: dict[Name, int] = {}
    for variable, state in pairs:
        node = nodes[resolve(variable, nodes, "variable")]
        number = state_number(node, state)
        if observed.setdefault(node.name, number) != number:
            raise QueryError(f"The evidence gives {node.name!r} two states.")
    return observed


def read_variables(nodes: Nodes, variables: object) -> list[Node]:
    """Return the nodes for one name, or for a list of them."""
    listed = variables if isinstance(variables, list | tuple) else [variables]
    names = [resolve(name, nodes, "variable") for name in listed]
    if len(set(names)) < len(names):
        raise QueryError(f"A variable occurs twice in {variables!r}.")
    return [nodes[name] for name in names]


def read_event(nodes: Nodes, event: Mapping[Any, Any]) -> dict[Name, set[int]]:
    """Return the states that a conjunction allows for each of its variables."""
    if not isinstance(event, Mapping):
        raise QueryError(
            f"An event maps variables to a state or a list of states, and {event!r} does not."
        )
    allowed = {}
    for node, states in zip(read_variables(nodes, list(event)), event.values(), strict=True):
        several = isinstance(states, Iterable) and not isinstance(states, str)
        allowed[node.name] = {
            state_number(node, state) for state in (states if several else [states])
        }
    return allowed


def read_gamble(over: Sequence[Node], gamble: Gamble) -> Array:
    """Return a gamble as an array of Fractions, with an axis for each variable."""
    shape = tuple(len(node.states) for node in over)
    check_size(math.prod(shape), MAX_GAMBLE_ENTRIES, "payoffs", "Use fewer variables.")
    if callable(gamble):
        values = list(itertools.starmap(gamble, itertools.product(*(node.states for node in over))))
    elif len(over) == 1:
        values = RowReader(f"the gamble on {over[0].name}", over[0].states).per_state(gamble)
    elif isinstance(gamble, Mapping):
        values = _by_configuration(over, gamble)
    elif (nested := np.array(gamble, object)).shape == shape:
        values = list(nested.flat)
    else:
        raise QueryError(f"The gamble has the shape {nested.shape}, and its variables {shape}.")
    return np.array(list(map(exact, values)), object).reshape(shape)


def _by_configuration(over: Sequence[Node], gamble: Mapping[Any, Any]) -> list[Any]:
    given = {}
    for states, payoff in gamble.items():
        if not isinstance(states, tuple) or len(states) != len(over):
            raise QueryError(
                f"The gamble needs {len(over)} states for each payoff, not {states!r}."
            )
        named = tuple(n.states[state_number(n, s)] for n, s in zip(over, states, strict=True))
        given[named] = payoff
    try:
        return [given[states] for states in itertools.product(*(node.states for node in over))]
    except KeyError as error:
        raise QueryError(f"The gamble has no payoff for {error}.") from None


def on_targets(problem: Problem, over: Sequence[Node], gamble: Array) -> Array:
    """Restrict a gamble to the observed states, and sort its axes as the problem's targets are."""
    return problem.restrict(gamble, [problem.numbers[node.name] for node in over])


def indicator(node: Node, states: Iterable[int]) -> Array:
    """Return the gamble that pays 1 at `states`, and otherwise 0."""
    payoffs = np.full(len(node.states), Fraction(0), object)
    payoffs[list(states)] = Fraction(1)
    return payoffs
