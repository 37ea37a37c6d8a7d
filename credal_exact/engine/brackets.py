"""Certified outer bounds for a run that is not exact: one with an ε, or one that was cut short."""

from __future__ import annotations

from contextlib import suppress
from fractions import Fraction

from _exact_core.budget import time_limit
from _exact_core.errors import BudgetExceededError
from credal_exact.engine.methods import Run
from credal_exact.engine.search.tree import Search

# After a timeout, this many seconds go to finding attained values and outer bounds, and at most as
# many again to evaluating one member if that has failed.
_GRACE = 0.25
_BISECTIONS = 14


def guarantees(run: Run) -> list[Fraction]:
    """Return the FPTAS's outer bounds: each optimum is within a factor 1 + ε of what it found."""
    return [_guarantee(run, index) for index in range(len(run.objectives))]


def _guarantee(run: Run, index: int) -> Fraction:
    """Return the outer bound that is known for an objective without further work."""
    sense, solution = run.objectives[index].sense, run.best[index]
    if solution is None or index in run.unproved:
        return Fraction(1 + sense, 2)
    return min(solution.value * (1 + (run.epsilon or Fraction(0))) ** sense, Fraction(1))


def salvage(run: Run) -> list[Fraction]:
    """Find a member for every objective of an unfinished run, and return certified outer bounds.

    Raise BudgetExceededError if there is not even time for the members.
    """
    outer = guarantees(run)
    with time_limit(2 * _GRACE):
        run.problem.check_evidence()
        with suppress(BudgetExceededError), time_limit(_GRACE):
            _narrow(run, outer)
        if None in run.best:
            _evaluate_any_member(run)
        run.plan()
    return outer


def _narrow(run: Run, outer: list[Fraction]) -> None:
    """Find local optima, and move `outer` towards them by bisection on the search's bound."""
    # Sets that were pruned with an ε would not give certain bounds.
    search = run.first_search
    if search is None or run.epsilon:
        search = Search(run.problem, list(run.problem.factors()))
    inner = {}
    for index in run.unproved:
        run.best[index] = best = run.best[index] or search.first_member(run.objectives[index])
        inner[index] = best.value if best else outer[index]
    for _ in range(_BISECTIONS):
        for index in run.unproved:
            middle = (inner[index] + outer[index]) / 2
            if search.excludes(run.objectives[index], middle):
                outer[index] = middle
            else:
                inner[index] = middle


def _evaluate_any_member(run: Run) -> None:
    """Give each objective that has no member yet the value of one that allows the evidence."""
    problem = run.problem
    start = problem.start or {}
    nodes = {
        n.name: n.pick(start[v].tolist() if v in start else None)
        for v, n in enumerate(problem.nodes)
    }
    precise = Run(problem.with_nodes(nodes), run.objectives, "hull", run.order)
    precise.execute()
    for index, found in enumerate(precise.best):
        run.best[index] = run.best[index] or found
