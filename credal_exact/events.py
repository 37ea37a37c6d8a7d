"""Turning a conjunction over any number of variables into a problem."""

from __future__ import annotations

import math
from collections.abc import Mapping
from fractions import Fraction
from functools import reduce

import numpy as np

from _exact_core.names import Name
from credal_exact.engine.problems import Problem
from credal_exact.model.arrays import Array
from credal_exact.model.nodes import Node
from credal_exact.questions import Nodes, indicator, on_targets

_MAX_TABLE = 64
_YES, _NO = ((Fraction(1), Fraction(0)),), ((Fraction(0), Fraction(1)),)


def event_problem(
    nodes: Nodes, allowed: Mapping[Name, set[int]], observed: Mapping[Name, int]
) -> tuple[Problem, Array]:
    """Return a problem and a gamble whose expectation is the probability of the event."""
    over = [nodes[name] for name in allowed]
    if not observed and len(over) > 1 and all(len(states) == 1 for states in allowed.values()):
        problem = Problem(
            nodes, [], {name: min(s) for name, s in allowed.items()}, conditional=False
        )
        return problem, np.array(Fraction(1), object)
    if math.prod(len(node.states) for node in over) <= _MAX_TABLE or len(over) == 1:
        problem = Problem(nodes, list(allowed), observed)
        tests = (indicator(node, allowed[node.name]) for node in over)
        gamble = reduce(np.multiply.outer, tests, np.array(Fraction(1), object))
        return problem, on_targets(problem, over, gamble)
    # A chain of AND gates takes the place of a table that would be too large.
    gates: list[Node] = []
    for node in (node for name, node in nodes.items() if name in allowed):
        parents = (*gates[-1:], node)
        rows = [_YES if state in allowed[node.name] else _NO for state in range(len(node.states))]
        name = f"and {node.name!r}"
        while name in nodes:
            name += "'"
        names, states = zip(*((parent.name, parent.states) for parent in parents), strict=True)
        gates.append(
            Node(name, ("yes", "no"), names, states, (*rows, *[_NO] * len(rows) * bool(gates)))
        )
    problem = Problem({**nodes, **{gate.name: gate for gate in gates}}, [gates[-1].name], observed)
    problem.named_nodes = dict(nodes)  # the gates are no part of a witness
    return problem, indicator(gates[-1], [0])
