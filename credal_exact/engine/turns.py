"""Sharing the work of searching among objectives, and between proving optima and narrowing gaps."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from _exact_core.errors import BudgetExceededError
from credal_exact.engine.factors import FactorSet
from credal_exact.engine.problems import Problem
from credal_exact.engine.search.tree import Search
from credal_exact.engine.standings import Ledger, Standing
from credal_exact.model.effort import spend, spent

LONGEST_TURN = 40_000_000
# About what a search needs, for each set, to close a tree of a few nodes.
_SHORTEST_TURN = 30_000
# The share of the work that goes to outer bounds, which only an unfinished query needs.
_NARROWING = 1 / 4

# A search in progress. It yields the number of nodes that it has explored since it last did.
Tree = Iterator[int]


class Turns:
    """Grows a tree for each objective, on the first sets that were added and on the latest."""

    def __init__(self, problem: Problem, ledger: Ledger) -> None:
        self.problem, self.ledger = problem, ledger
        self.searches: list[Search] = []
        self._trees: dict[tuple[Search, Standing], Tree] = {}
        self._narrowings: dict[Standing, Tree] = {}
        self._sets: set[FactorSet] = set()
        self._refusal = ""

    def add(self, factors: Sequence[FactorSet], limit: int) -> None:
        """Search the product of `factors` from now on, unless it is too large or nothing new."""
        if set(factors) == self._sets:
            return
        try:
            self.searches = [Search(self.problem, factors, limit), *self.searches[-1:]]
        except BudgetExceededError as error:
            spend(0)  # raises again if it was time or work that ran out
            self._refusal = str(error)
            return
        self._sets = set(factors)
        self._trees = {key: tree for key, tree in self._trees.items() if key[0] in self.searches}

    def take(self, steps: float) -> None:
        """Spend about `steps` on the objectives that are open."""
        self.ledger.activity, start = "searching", spent()
        turn = steps / (len(self.ledger.open) * len(self.searches) or 1)
        for search in self.searches:
            for standing in self.ledger.open:
                tree = self._trees.setdefault((search, standing), search.explore(standing))
                self._grow(standing, tree, max(turn, _SHORTEST_TURN * len(self._sets)))
        self.narrow(_NARROWING * (spent() - start))

    def narrow(self, steps: float) -> None:
        """Spend about `steps` on halving the widest gap, again and again."""
        until = spent() + steps
        while self.searches and self.ledger.open and spent() < until:
            standing = max(self.ledger.open, key=lambda standing: standing.gap)
            self._grow(standing, self._narrowings.setdefault(standing, self._halve(standing)), 0)

    def finish(self) -> None:
        """Take turns of growing length until every objective is settled."""
        if not self.searches:
            raise BudgetExceededError(self._refusal)
        steps = _SHORTEST_TURN
        while self.ledger.open:
            self.take(steps := min(2 * steps, LONGEST_TURN))

    def _halve(self, standing: Standing) -> Tree:
        while True:
            middle = standing.best and (standing.best.value + standing.outer) / 2
            yield from self.searches[-1].explore(standing, middle, until_better=True)

    def _grow(self, standing: Standing, tree: Tree, steps: float) -> None:
        until = spent() + steps
        for nodes in tree:
            self.ledger.search_nodes += nodes
            if standing.settled or spent() >= until:
                return
