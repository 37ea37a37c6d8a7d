"""The methods of inference, which all give the same fractions."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property

from _exact_core.budget import check_size
from _exact_core.errors import BudgetExceededError
from credal_exact.engine.elimination import STEPS_PER_SET, Eliminator, best_member
from credal_exact.engine.enumeration import enumerate_members
from credal_exact.engine.factors import MAX_ENTRIES, FactorSet
from credal_exact.engine.pareto import pareto_bound, pareto_factors
from credal_exact.engine.plans import Forecast, Plan, forecast, make_plan
from credal_exact.engine.problems import Objective, Problem, Solution
from credal_exact.engine.progress import Progress
from credal_exact.engine.pruning import HullPruning, ParetoPruning
from credal_exact.engine.search.tree import MAX_SEARCH_ENTRIES, Search
from credal_exact.model.dominance import significant_bits
from credal_exact.model.effort import attempt, spend, spent

METHODS = ("auto", "hull", "search", "pareto", "enumerate")

# In each round of `auto`, the largest array for elimination. The work allowed is in proportion.
_ROUNDS = (4_000, 30_000, 250_000, 2_000_000, MAX_ENTRIES)
_STEPS_PER_ENTRY = 20
_LONGEST_TURN = 80_000_000
# About what a search needs, for each set, to close a tree of a few nodes.
_SHORTEST_TURN = 30_000


class Run:
    """The optimisation of some objectives. What it has found so far outlives a timeout."""

    def __init__(
        self,
        problem: Problem,
        objectives: Sequence[Objective],
        method: str,
        order: Sequence[int] | None = None,
        epsilon: Fraction | None = None,
        progress: bool | None = None,
    ) -> None:
        self.problem, self.objectives = problem, objectives
        self.method, self.order, self.epsilon = method, order, epsilon
        self.progress = Progress(len(objectives), progress)
        self.best: list[Solution | None] = [None] * len(objectives)
        self.unproved = list(range(len(objectives)))
        self.sizes_met: dict[int, int] = {}
        self.search_nodes = 0
        self.first_search: Search | None = None
        # For the latest search and the first, the tree of each objective.
        self._trees: list[dict[int, Iterator[Solution | None]]] = []
        self._searched: set[FactorSet] = set()
        self._refusal = ""

    @cached_property
    def forecast(self) -> Forecast:
        """The elimination order, with its predictions."""
        if self.method in ("enumerate", "search"):
            return Forecast(0, [], [])
        return forecast(self.problem, self.method == "pareto", self.order)

    def plan(self) -> Plan:
        """Describe the run, so far as it has got."""
        return make_plan(
            self.problem, self.method, self.forecast, self.sizes_met, self.search_nodes
        )

    def execute(self) -> None:
        """Find the optimum of every objective."""
        self.problem.check_evidence()
        if self.unproved:
            advice = "The part of the network that matters is too densely connected."
            check_size(
                self.forecast.largest_table(self.problem), MAX_ENTRIES, "table entries", advice
            )
            getattr(self, f"by_{self.method}")()

    def by_enumerate(self) -> None:
        """Try every member of the strong extension."""
        self.progress.activity = "enumerating"
        for index, solution in enumerate(enumerate_members(self.problem, self.objectives)):
            self._proved(index, solution)

    def by_pareto(self) -> None:
        """Run the slides' bucket elimination on Pareto sets, once for each objective."""
        for index, objective in enumerate(self.objectives):
            pruning = ParetoPruning(objective.sense, self.problem.is_ratio, self.bits)
            eliminator = Eliminator(pruning, self._note)
            factors = pareto_factors(self.problem, objective, eliminator)
            self._proved(index, pareto_bound(factors, self.forecast.order, eliminator, pruning))

    @cached_property
    def bits(self) -> int | None:
        """Share ε out among the prunings: one for each set, each product and each sum at most."""
        if not self.epsilon:
            return None
        prunings = 2 * (len(self.problem.relevant) + 1) + len(self.forecast.order)
        # A ratio can lose both above and below the line.
        one_sided = self.method == "pareto" and not self.problem.is_ratio
        return significant_bits(self.epsilon, prunings * (1 if one_sided else 2))

    def by_hull(self) -> None:
        """Run bucket elimination on extreme points, once for all objectives."""
        eliminator = self._hull_eliminator()
        self._read_off(eliminator.message(eliminator.eliminate(self._hulls(), self.forecast.order)))

    def by_search(self) -> None:
        """Branch and bound on the network's own sets."""
        self._start_search(self._hulls(), MAX_SEARCH_ENTRIES)
        self._finish_searching()

    def by_auto(self) -> None:
        """Eliminate while the sets stay small, and search what remains. Allow more, and repeat.

        Elimination tightens the search's bound in one way and loosens it in another. It is hard to
        foresee which wins, so the latest search takes turns with one on the network's own sets.
        """
        if all(self.problem.nodes[v].precise for v in self.problem.relevant):
            return self.by_hull()
        factors = original = self._hulls()
        for limit in _ROUNDS:
            eliminator, steps = self._hull_eliminator(limit), _STEPS_PER_ENTRY * limit
            factors = eliminator.eliminate(factors, self.forecast.order, patience=steps)
            if self._is_nearly_done(factors, limit):
                with attempt(steps + STEPS_PER_SET * len(factors)):
                    self._read_off(eliminator.message(factors))
                    return
            room = min(50 * limit, MAX_SEARCH_ENTRIES)
            if not self._trees:
                self._start_search(original, room)
            self._start_search(factors, room)
            self._take_turns(min(4 * steps, _LONGEST_TURN))
            if not self.unproved:
                return
        self._finish_searching()

    def _is_nearly_done(self, factors: Sequence[FactorSet], limit: int) -> bool:
        """Whether only the targets remain, in sets that are cheap to multiply."""
        if any(v not in self.problem.targets for factor in factors for v in factor.scope):
            return False
        entries = math.prod(self.problem.sizes[v] for v in self.problem.targets)
        groups = math.prod(factor.groups for factor in factors)
        members = math.prod(factor.size for factor in factors if factor.groups > 1)
        return len(factors) == 1 or entries <= 2 or groups == 1 or members * entries <= limit

    def _hull_eliminator(self, limit: int = MAX_ENTRIES) -> Eliminator:
        return Eliminator(HullPruning(self.problem.conditional, self.bits), self._note, limit)

    def _hulls(self) -> list[FactorSet]:
        return list(map(self._hull_eliminator().prune, self.problem.factors()))

    def _read_off(self, factor: FactorSet) -> None:
        for index in list(self.unproved):
            self._proved(
                index, best_member(factor, self.objectives[index], self.problem.conditional)
            )

    def _start_search(self, factors: list[FactorSet], limit: int) -> None:
        """Start a tree for each objective, unless `factors` are too large or have been tried."""
        if set(factors) == self._searched:
            return
        try:
            search = Search(self.problem, factors, limit)
        except BudgetExceededError as error:
            spend(0)  # raises again if it was time or work that ran out
            self._refusal = str(error)
            return
        self._searched, self.first_search = set(factors), self.first_search or search
        trees = {i: search.nodes(self.objectives[i], self.best[i]) for i in self.unproved}
        self._trees = [trees, *self._trees[-1:]]

    def _finish_searching(self) -> None:
        if not self._trees:
            raise BudgetExceededError(self._refusal)
        while self.unproved:
            self._take_turns(_LONGEST_TURN)

    def _take_turns(self, steps: float) -> None:
        """Share `steps` out among the trees of the objectives that are left."""
        self.progress.activity = "searching"
        turns = len(self.unproved) * len(self._trees)
        for trees in self._trees:
            turn = max(steps / turns, _SHORTEST_TURN * len(self._searched))
            for index in list(self.unproved):
                if self._grow(index, trees[index], spent() + turn):
                    self._proved(index, self.best[index])

    def _grow(self, index: int, tree: Iterator[Solution | None], until: float) -> bool:
        """Return whether the tree is exhausted before `until` steps are spent."""
        sense = self.objectives[index].sense
        for found in tree:
            self.search_nodes += 1
            best = self.best[index]  # the other tree may have found a better one
            is_new = found is not best
            if found and is_new and (not best or sense * found.value > sense * best.value):
                self.best[index] = found
            if spent() > until:
                return False
        return True

    def _proved(self, index: int, solution: Solution | None) -> None:
        assert solution is not None  # the evidence is possible
        self.best[index] = solution
        self.unproved.remove(index)
        self.progress.done += 1

    def _note(self, variable: int | None, _: Sequence[FactorSet], message: FactorSet) -> None:
        if variable is not None:
            self.sizes_met[variable] = max(message.size, self.sizes_met.get(variable, 0))
            self.progress.activity = f"{len(self.sizes_met)}/{len(self.forecast.order)} buckets"
