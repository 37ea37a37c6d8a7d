"""Making the most of a query that was cut short, so that every bound has a bracket."""

from __future__ import annotations

import math
from contextlib import suppress

from _exact_core.budget import time_limit
from _exact_core.errors import BudgetExceededError
from credal_exact.engine.methods import Job, own_sets, solve
from credal_exact.engine.search.tree import MAX_SEARCH_ENTRIES
from credal_exact.engine.standings import Ledger, Standing
from credal_exact.engine.turns import Turns
from credal_exact.model.effort import work_limit

# The seconds that go to outer bounds, if some are still missing, and at most as many again to
# evaluating one member if that has failed.
_GRACE = 0.25


def salvage(job: Job, ledger: Ledger) -> None:
    """Find a member for every objective. Raise BudgetExceededError if there is no time for that."""
    with time_limit(2 * _GRACE), work_limit(math.inf):
        job.problem.check_evidence()
        if not all(standing.best and standing.is_limited for standing in ledger.open):
            with suppress(BudgetExceededError), time_limit(_GRACE):
                turns = Turns(job.problem, ledger)
                turns.add(own_sets(job.problem), MAX_SEARCH_ENTRIES)
                turns.narrow(math.inf)
        if not all(standing.best for standing in ledger.standings):
            offer_any_member(job, ledger)
        job.plan(ledger)


def offer_any_member(job: Job, ledger: Ledger) -> None:
    """Offer each objective its value under one member that allows the evidence."""
    problem = job.problem
    start = problem.start or {}
    nodes = {
        node.name: node.pick(start[v].tolist() if v in start else None)
        for v, node in enumerate(problem.nodes)
    }
    precise = Ledger([Standing(standing.objective) for standing in ledger.standings])
    solve(Job(problem.with_nodes(nodes), "hull", job.order), precise)
    for standing, found in zip(ledger.standings, precise.standings, strict=True):
        assert found.best
        standing.offer(found.best)
