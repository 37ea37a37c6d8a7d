"""Bounds on networks with rows whose vertices are too many to list.

The variables are summed out children first, and each row picks its best vertex for each state of
the variables that are still left, greedily or by a linear programme. That gives an outer bound.
If one vertex is best for all those states, as for a single large root or along a chain, a member
attains the bound. Otherwise the search splits a row on which the states disagree.
"""

from __future__ import annotations

import heapq
import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from _exact_core.budget import check_size
from _exact_core.errors import BudgetExceededError
from credal_exact.engine.problems import Objective, Problem, Solution
from credal_exact.engine.standings import Ledger, Standing
from credal_exact.model.arrays import Array
from credal_exact.model.effort import spend
from credal_exact.model.nodes import Node
from credal_exact.model.polytopes import Unlisted

MAX_ENTRIES = 2_000_000
# Where rows may disagree, the other methods do better, if they need only this many vertices.
_WORTH_LISTING = 20_000

# The set of each relevant variable, in one branch of the search.
_Sets = Mapping[int, Node]


class _Pass(NamedTuple):
    """The outcome of one pass from the children to the roots.

    `value` is None if the choices made the evidence impossible. `member` has one vertex for each
    row, and `disputes` lists the variable and the row wherever no one vertex was always best.
    """

    value: Fraction | None
    member: dict[int, Node]
    disputes: list[tuple[int, int]]


def listed_if_better(problem: Problem) -> Problem:
    """Return the problem with its large rows listed, if that is cheap and may spare a search."""
    if not _Relaxation(problem).is_tight:
        with suppress(BudgetExceededError):
            return problem.listed(_WORTH_LISTING)
    return problem


def in_one_pass(problem: Problem) -> list[Fraction | None] | None:
    """Return the lower and upper probability of the evidence, if no row is disputed.

    That is so along a hidden chain, whether or not its rows are large.
    """
    with suppress(BudgetExceededError):
        if (relaxation := _Relaxation(problem)).is_tight:
            sure = (Objective(np.ones((), object), 1, sense) for sense in (-1, 1))
            passes = [relaxation.run(each, relaxation.whole, Fraction(0)) for each in sure]
            if not any(each.disputes for each in passes):
                return [each.value for each in passes]
    return None


def solve_unlisted(problem: Problem, ledger: Ledger) -> None:
    """Settle every objective, working on each in turn so that all have brackets early."""
    ledger.activity = "searching"
    relaxation = _Relaxation(problem)
    searches = {standing: _search(relaxation, standing) for standing in ledger.open}
    while ledger.open:
        for standing in ledger.open:
            next(searches[standing], None)
            ledger.search_nodes += 1


def _search(relaxation: _Relaxation, standing: Standing) -> Iterator[None]:
    """Branch and bound, taking the branch with the best bound first. Yield after each."""
    whole, objective, ticket = relaxation.whole, standing.objective, itertools.count()
    branches = [(-objective.sense * standing.outer, next(ticket), whole)]
    while branches:
        sets = heapq.heappop(branches)[2]
        if (bound := relaxation.beyond(standing, sets)) and bound.value is not None:
            value: Fraction | None = bound.value
            if bound.disputes:
                value = relaxation.run(objective, bound.member, Fraction(0)).value
            if value is not None:
                standing.offer(Solution(value, {v: _picks(n) for v, n in bound.member.items()}))
            if standing.is_better(bound.value, standing.aim):
                if sets is whole:  # a split may be refused, so bound every objective first
                    standing.limit(bound.value)
                    yield
                for half in _halves(sets, bound.disputes):
                    heapq.heappush(branches, (-objective.sense * bound.value, next(ticket), half))
        left = -objective.sense * branches[0][0] if branches else standing.aim
        standing.limit(left if standing.is_better(left, standing.aim) else standing.aim)
        yield


def _picks(member: Node) -> Array:
    return np.fromiter((row[0] for row in member.rows), object)


def _halves(sets: _Sets, disputes: list[tuple[int, int]]) -> Iterator[dict[int, Node]]:
    """Split the disputed row that is nearest to the roots. A large row is the last resort."""
    variable, row = min(
        reversed(disputes), key=lambda d: isinstance(sets[d[0]].rows[d[1]], Unlisted)
    )
    node = sets[variable]
    middle = len(node.rows[row]) // 2
    for half in (slice(middle), slice(middle, None)):
        rows = (
            tuple(r)[half] if node.extensive or i == row else r for i, r in enumerate(node.rows)
        )
        yield {**sets, variable: replace(node, rows=tuple(rows))}


class _Relaxation:
    """The problem in which a row may pick a vertex anew for each state of the variables left."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.whole = {v: problem.unlisted.get(v, problem.nodes[v]) for v in problem.relevant}
        #: Each variable in the order of elimination, with the variables of its table of values.
        self.steps: list[tuple[int, list[int]]] = []
        #: Whether the graph rules out that any row is asked for two different vertices.
        self.is_tight = True
        waiting = Counter(
            parent for v in problem.relevant for parent in problem.scopes[v] if parent != v
        )
        ready, live = [v for v in problem.relevant if not waiting[v]], set(problem.targets)

        def cost(v: int) -> tuple[bool, bool, int, int]:
            disputable = not (
                live <= set(problem.scopes[v])
                or (problem.nodes[v].precise and v not in problem.unlisted)
            )
            size = math.prod(problem.sizes[u] for u in live.union(problem.scopes[v]) - {v})
            return disputable and v in problem.unlisted, disputable, size, -v  # a chain's end first

        while ready:
            ready.remove(variable := min(ready, key=cost))
            self.is_tight &= not cost(variable)[1]
            live.update(problem.scopes[variable])
            self.steps.append((variable, sorted(live)))
            live.discard(variable)
            waiting.subtract(parents := set(problem.scopes[variable]) - {variable})
            ready += [parent for parent in sorted(parents) if not waiting[parent]]

    def beyond(self, standing: Standing, sets: _Sets) -> _Pass | None:
        """Return the best pass if it is beyond the standing's aim, by Dinkelbach's method."""
        best, level = None, standing.aim
        while not best or self.problem.is_ratio:
            found = self.run(standing.objective, sets, level)
            if found.value is None or not standing.is_better(found.value, level):
                break
            best, level = found, found.value
        return best

    def run(self, objective: Objective, sets: _Sets, level: Fraction) -> _Pass:
        """Optimise E[(gamble − level) · evidence], carrying E[gamble · evidence] and P(e)."""
        problem, member, disputes = self.problem, {}, []
        level = level if problem.is_ratio else Fraction(0)
        weights = objective.sense * np.array([level.denominator, -level.numerator], object)
        payoffs = np.asarray(objective.payoffs, object)
        sums = np.stack([payoffs, np.full(payoffs.shape, objective.scale, object)])
        live, denominator = list(problem.targets), objective.scale
        for variable, scope in self.steps:
            node, own = sets[variable], problem.scopes[variable]
            sums = sums.reshape(2, *(problem.sizes[v] if v in live else 1 for v in scope))
            if not node.listed:
                node = self._candidates(variable, node, scope, np.tensordot(weights, sums, 1))
            table = problem.restrict(node.integers[0], problem.family(variable))
            size = len(table) * math.prod(problem.sizes[v] for v in scope)
            check_size(size, MAX_ENTRIES, "table entries", "Give the large rows fewer states.")
            spend(5_000 + 8 * size)
            table = table.reshape(-1, *(problem.sizes[v] if v in own else 1 for v in scope))
            sums, live = sums[:, None] * table, [v for v in scope if v != variable]
            if variable in scope:
                sums = sums.sum(2 + scope.index(variable))
            gains = np.tensordot(weights, sums, 1)  # by vertex, and by the variables left
            sums = np.take_along_axis(sums, gains.argmax(0, keepdims=True)[None], 1)[:, 0]
            denominator *= node.integers[1]
            shared = tuple(i for i, v in enumerate(live, 1) if node.extensive or v not in own)
            totals = gains.sum(shared).reshape(len(gains), -1)
            regrets = gains.max(0, keepdims=True).sum(shared).ravel() - totals.max(0)
            rows, picks = problem.row_numbers(variable).ravel(), np.zeros(len(node.rows), int)
            picks[slice(None) if node.extensive else rows] = totals.argmax(0)
            member[variable] = node.pick(picks.tolist())
            disputes += [(variable, rows[regrets.argmax()])] * bool(regrets.any())
        above, below = sums.tolist()
        below = below if problem.conditional else denominator
        return _Pass(Fraction(above, below) if below else None, member, disputes)

    def _candidates(self, variable: int, node: Node, scope: list[int], gains: Array) -> Node:
        """List the best vertex of each large row for each state of the others, and for all."""
        problem = self.problem
        own = [*(v for v in problem.scopes[variable] if v != variable), variable]
        gains = np.broadcast_to(gains, [problem.sizes[v] for v in scope])
        places = [*range(len(own) - 1), -1]
        numbers = problem.row_numbers(variable).ravel()
        gains = np.moveaxis(gains, [scope.index(v) for v in own], places)
        rows = list(problem.nodes[variable].rows)  # the evidence rules out the other rows
        for number, lists in zip(
            numbers, gains.reshape(len(numbers), -1, gains.shape[-1]), strict=True
        ):
            rows[number] = row = node.rows[number]
            if isinstance(row, Unlisted):
                wishes = dict.fromkeys(map(tuple, [lists.sum(0), *lists]))
                spend(len(wishes) * len(node.states) * (100 + 300 * len(row.constraints)))
                rows[number] = tuple(dict.fromkeys(map(row.maximize, wishes)))
        return replace(node, rows=tuple(rows))
