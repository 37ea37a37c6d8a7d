"""The most probable explanation: the joint state with the greatest lower or upper probability.

A joint state of all variables uses one entry of each table, so its lower probability is the
product of their least values, and its upper probability that of their greatest. The Viterbi
algorithm, on any graph, then finds the best state (Mauá, Antonucci and de Campos, 2016).
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from _exact_core.aliases import Name
from _exact_core.budget import check_size
from _exact_core.display.text import listed
from _exact_core.graphs import connected_scopes
from credal_exact.answers import decimal
from credal_exact.bounds import Options, bound_gambles, make_job
from credal_exact.decisions import choosing, find_criterion
from credal_exact.engine.problems import Problem
from credal_exact.engine.unlisted import in_one_pass
from credal_exact.model.arrays import Array, integer_array
from credal_exact.model.nodes import Node
from credal_exact.queries.products import most_probable_states
from credal_exact.queries.questions import Findings

MAX_SUMS = 20_000
_CRITERIA = ("gamma-maximin", "gamma-maximax")


class Explanation(NamedTuple):
    """The best joint state, and the bounds on its probability together with the evidence.

    >>> from credal_exact import example
    >>> example("slides").most_probable_explanation({"C": "c"}).states
    {'A': '~a', 'B': '~b'}
    """

    states: dict[Name, Name]
    lower: Fraction
    upper: Fraction

    def __repr__(self) -> str:
        return format(self)

    def __format__(self, spec: str) -> str:
        lower, upper = (decimal(end, spec=spec) for end in (self.lower, self.upper))
        states = listed((f"{name}={state}" for name, state in self.states.items()), 12)
        return f"{states}, with joint probability {lower} to {upper}"


class _Factor(NamedTuple):
    """The lower and upper value, along the first axis, of one factor of the joint probability."""

    scope: tuple[int, ...]
    table: Array
    denominator: int


def most_probable(
    findings: Findings, targets: Sequence[Node], criterion: str, options: Options
) -> Explanation:
    """Return the joint state of `targets` that is best by `criterion`, summing out the rest."""
    first = _CRITERIA.index(find_criterion(criterion, _CRITERIA))
    with choosing("An explanation", options):
        problem = findings.problem(targets)
        make_job(problem, options)  # checks the options
        factors = list(_factors(problem, options))
    # If every lower probability is 0, then all states tie, and the upper ones choose among them.
    for side in range(first, 2):
        best = most_probable_states([(f.scope, f.table[side, ...]) for f in factors], problem.sizes)
        entries = [f.table.T[tuple(best[v] for v in reversed(f.scope))] for f in factors]
        if all(entry[side] for entry in entries):
            break
    else:
        raise problem.impossible()
    best |= problem.known
    states = {node.name: node.states[best[problem.numbers[node.name]]] for node in targets}
    scale = Fraction(math.prod(map(max, findings.likelihoods.values())))
    scale /= math.prod(factor.denominator for factor in factors)
    return Explanation(states, *(scale * math.prod(e[end] for e in entries) for end in (0, 1)))


def _factors(problem: Problem, options: Options) -> Iterator[_Factor]:
    """Split the joint probability of the targets and the evidence into independent factors.

    Tables that are linked by variables to be summed out form one factor together.
    """
    targets, hidden = set(problem.targets), {}
    for variable, scope in problem.scopes.items():
        if targets.issuperset(scope):
            table, denominator = problem.nodes[variable].envelope
            yield _Factor(scope, problem.restrict(table, problem.family(variable)), denominator)
        else:
            hidden[variable] = set(scope) - targets
    while hidden:
        owners, scopes = list(hidden), list(hidden.values())
        group = [owners[place] for place in sorted(connected_scopes(scopes, scopes[0]))]
        yield _summed(problem, group, options)
        for variable in group:
            del hidden[variable]


def _summed(problem: Problem, group: Sequence[int], options: Options) -> _Factor:
    """Bound the sum of the product of the tables of `group`, for each state of its targets."""
    members = sorted({v for variable in group for v in problem.family(variable)})
    scope = tuple(v for v in members if v in problem.targets)
    shape = [problem.sizes[v] for v in scope]
    check_size(math.prod(shape), MAX_SUMS, "queries", "Choose fewer targets, or all variables.")
    bounds = []
    for states in itertools.product(*map(range, shape)):
        given = problem.known | dict(zip(scope, states, strict=True))
        nodes = [
            problem.nodes[v] if v in group else problem.nodes[v].fixed(given[v]) for v in members
        ]
        observed = {problem.nodes[v].name: given[v] for v in members if v in given}
        part = Problem({node.name: node for node in nodes}, [], observed, conditional=False)
        if options.get("method", "auto") == "auto" and (ends := in_one_pass(part)):
            bounds.append(ends)
        else:
            one = np.array(Fraction(1), object)
            # With a gap of 0 the bounds are exact, and no error advises the user to give a gap.
            (found,) = bound_gambles(part, [one], options | {"order": None, "gap": 0}, list)
            bounds.append([found.lower, found.upper])
    return _Factor(scope, *integer_array(np.array(bounds, object).T.reshape(2, *shape)))
