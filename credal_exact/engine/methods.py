"""The methods of inference, which all give the same fractions. Each reports to a ledger."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from _exact_core.budget import check_size
from credal_exact import slides
from credal_exact.engine.elimination import STEPS_PER_SET, Eliminator, best_member
from credal_exact.engine.enumeration import enumerate_members
from credal_exact.engine.factors import MAX_ENTRIES, FactorSet
from credal_exact.engine.pareto import pareto_bound, pareto_factors
from credal_exact.engine.plans import Forecast, Plan, forecast, make_plan
from credal_exact.engine.problems import Problem
from credal_exact.engine.pruning import HullPruning, ParetoPruning, Pruning
from credal_exact.engine.search.tree import MAX_SEARCH_ENTRIES
from credal_exact.engine.standings import Ledger
from credal_exact.engine.turns import LONGEST_TURN, Turns
from credal_exact.engine.unlisted import solve_unlisted
from credal_exact.model.effort import attempt, spent

# In each round of `auto`, the largest array for elimination. The work allowed is in proportion.
_ROUNDS = (4_000, 30_000, 250_000, 2_000_000, MAX_ENTRIES)
_STEPS_PER_ENTRY = 20
_FEW_MEMBERS = 4
# So few sets are eliminated sooner than a search is laid out.
_FEW_SETS = 4
# With loops, a second search starts only if elimination has left this share of the first's sets.
_FEWER = 0.75


@dataclass(frozen=True)
class Job:
    """A problem, and the options that say how to solve it."""

    problem: Problem
    method: str
    order: Sequence[int] | None = None
    epsilon: Fraction | None = None

    @cached_property
    def forecast(self) -> Forecast:
        """The elimination order, with its predictions."""
        if self.method in ("enumerate", "search") or self.problem.unlisted:
            return Forecast(0, [], [])
        return forecast(self.problem, self.method == "pareto", self.order)

    def plan(self, ledger: Ledger | None = None) -> Plan:
        """Describe the job, and the work that `ledger` has recorded for it."""
        met, nodes = (ledger.sizes_met, ledger.search_nodes) if ledger else ({}, 0)
        return make_plan(self.problem, self.method, self.forecast, met, nodes)

    @property
    def factor(self) -> Fraction:
        """The most by which an elimination may miss an optimum."""
        return 1 + (self.epsilon or Fraction(0))


def solve(job: Job, ledger: Ledger) -> None:
    """Settle every objective of the ledger."""
    job.problem.check_evidence()
    if job.problem.unlisted:
        solve_unlisted(job.problem, ledger)
    elif ledger.open:
        advice = "The part of the network that matters is too densely connected."
        check_size(job.forecast.largest_table(job.problem), MAX_ENTRIES, "table entries", advice)
        _METHODS[job.method](job, ledger)


def by_enumeration(job: Job, ledger: Ledger) -> None:
    """Try every member of the strong extension."""
    ledger.activity = "enumerating"
    solutions = enumerate_members(job.problem, [each.objective for each in ledger.standings])
    for standing, solution in zip(ledger.standings, solutions, strict=True):
        standing.prove(solution)


def by_pareto(job: Job, ledger: Ledger) -> None:
    """Run the slides' bucket elimination on Pareto sets, or their FPTAS, for each objective."""
    for standing in ledger.standings:
        pruning = ParetoPruning(standing.objective.sense, job.problem.is_ratio)
        eliminator = _eliminator(pruning, job, ledger)
        factors = pareto_factors(job.problem, standing.objective, eliminator)
        found = pareto_bound(factors, job.forecast.order, eliminator, pruning, job.epsilon)
        standing.prove(found, job.factor)


def by_hull(job: Job, ledger: Ledger, limit: int = MAX_ENTRIES) -> None:
    """Run bucket elimination on extreme points, once for all objectives."""
    eliminator = _eliminator(HullPruning(job.problem.conditional), job, ledger, limit)
    factors, ordering = list(job.problem.factors()), job.forecast.order[::-1]
    if job.epsilon:
        result = eliminator.fptas(factors, ordering, job.epsilon, is_ratio=True)
    else:
        result = slides.bucket_elimination(factors, ordering, eliminator.prune, eliminator.message)
    _read_off(result, job.problem, ledger, job.factor)


def by_search(job: Job, ledger: Ledger) -> None:
    """Branch and bound on the network's own sets."""
    turns = Turns(job.problem, ledger)
    turns.add(own_sets(job.problem), MAX_SEARCH_ENTRIES)
    turns.finish()


def by_turns(job: Job, ledger: Ledger) -> None:
    """Eliminate while the sets stay small, and search what remains. Allow more, and repeat.

    Elimination tightens the search's bound in one way and loosens it in another. It is hard to
    foresee which wins, so the latest search takes turns with one on the network's own sets.
    """
    problem = job.problem
    if all(problem.nodes[v].precise for v in problem.relevant):
        return by_hull(job, ledger)
    turns, factors = Turns(problem, ledger), (original := own_sets(problem))
    if not problem.is_ratio and not problem.has_loops and len(original) > _FEW_SETS:
        turns.add(original, MAX_SEARCH_ENTRIES)
        if any(search.line.is_tight for search in turns.searches):
            return turns.finish()
    buckets: dict[FactorSet, Sequence[FactorSet]] = {}
    for limit in _ROUNDS:
        steps = _STEPS_PER_ENTRY * limit
        if job.epsilon:
            with attempt(4 * steps + 10 * STEPS_PER_SET * len(original)):
                return by_hull(job, ledger, limit)
        eliminator = _eliminator(HullPruning(problem.conditional), job, ledger, limit)
        start = spent()
        factors = eliminator.eliminate_cheaply(factors, job.forecast.order, steps, buckets)
        if _is_nearly_done(problem, factors, limit):
            with attempt(steps + STEPS_PER_SET * len(factors)):
                return _read_off(
                    eliminator.message(factors, None, eliminator.prune), problem, ledger
                )
        room = min(100 * limit, MAX_SEARCH_ENTRIES)
        if problem.has_loops:
            share, kept = 40 * max(steps, spent() - start), _only_small_messages(factors, buckets)
            if not turns.searches or len(kept) < _FEWER * len(turns.searches[0].line.factors):
                turns.add(kept, MAX_SEARCH_ENTRIES)
            turns.take(share)
        else:
            if not turns.searches:
                turns.add(original, room)
            turns.add(factors, room)
            turns.take(min(3 * steps, 2 * LONGEST_TURN))
        if not ledger.open:
            return
    turns.finish()


_METHODS: dict[str, Callable[[Job, Ledger], None]] = {
    "auto": by_turns,
    "hull": by_hull,
    "search": by_search,
    "pareto": by_pareto,
    "enumerate": by_enumeration,
}
METHODS = tuple(_METHODS)


def own_sets(problem: Problem) -> list[FactorSet]:
    """Return the set of each relevant variable, without the members that are mixtures of others."""
    return list(map(Eliminator(HullPruning(problem.conditional)).prune, problem.factors()))


def _eliminator(pruning: Pruning, job: Job, ledger: Ledger, limit: int = MAX_ENTRIES) -> Eliminator:
    def note(variable: int | None, _: Sequence[FactorSet], message: FactorSet) -> None:
        if variable is not None:
            ledger.sizes_met[variable] = max(message.size, ledger.sizes_met.get(variable, 0))
            ledger.activity = f"{len(ledger.sizes_met)}/{len(job.forecast.order)} buckets"

    return Eliminator(pruning, note, limit)


def _only_small_messages(
    factors: Sequence[FactorSet], buckets: Mapping[FactorSet, Sequence[FactorSet]]
) -> list[FactorSet]:
    """Put back, in the place of each message with many members, the bucket that it came from."""
    kept, pending = [], list(factors)
    while pending:
        if (factor := pending.pop()) in buckets and factor.size > _FEW_MEMBERS:
            pending += buckets[factor]
        else:
            kept.append(factor)
    return kept


def _is_nearly_done(problem: Problem, factors: Sequence[FactorSet], limit: int) -> bool:
    """Whether only the targets remain, in sets that are cheap to multiply."""
    if any(v not in problem.targets for factor in factors for v in factor.scope):
        return False
    entries = math.prod(problem.sizes[v] for v in problem.targets)
    groups = math.prod(factor.groups for factor in factors)
    members = math.prod(factor.size for factor in factors if factor.groups > 1)
    return len(factors) == 1 or entries <= 2 or groups == 1 or members * entries <= limit


def _read_off(
    result: FactorSet, problem: Problem, ledger: Ledger, factor: Fraction = Fraction(1)
) -> None:
    for standing in ledger.open:
        solution = best_member(result, standing.objective, problem.conditional)
        assert solution  # the evidence is possible
        standing.prove(solution, factor)
