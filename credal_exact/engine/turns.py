"""Sharing the work of searching among objectives, and between proving optima and narrowing gaps."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction

from _exact_core.errors import BudgetExceededError
from credal_exact.engine.factors import FactorSet
from credal_exact.engine.problems import Problem
from credal_exact.engine.search.tree import Search
from credal_exact.engine.standings import Ledger, Standing
from credal_exact.model.effort import spend, spent

LONGEST_TURN = 40_000_000
# About what a search needs, for each set, to close a tree of a few nodes.
_SHORTEST_TURN = 50_000
_SMALL_SEARCH = 100_000
# Outer bounds get this much work, for each step of the rest and each unit of the widest gap. Only
# an unfinished query needs them, but it needs them the more, the less is known.
_NARROWING = 10
# Most queries are answered in fewer steps than this, and never need them.
_PATIENCE = 30_000_000
# An outer bound is first placed by so many bisections. Then each tree leaves this share of the gap.
_BISECTIONS = 5
_STRIDE = 0.6
_NEGLIGIBLE = 1e-5

# A search in progress. It yields the number of nodes that it has explored since it last did.
Tree = Iterator[int]


class Turns:
    """Grows a tree for each objective, on the first sets that were added and on the latest."""

    def __init__(self, problem: Problem, ledger: Ledger) -> None:
        self.problem, self.ledger = problem, ledger
        self.searches: list[Search] = []
        self._trees: dict[tuple[Search, Standing], Tree] = {}
        self._credits: dict[tuple[Search, Standing], float] = defaultdict(float)
        self._narrowings: dict[Standing, Tree] = {}
        self._sets: set[FactorSet] = set()
        self._refusal, self._spent = "", 0

    def add(self, factors: Sequence[FactorSet], limit: int) -> None:
        """Search the product of `factors` from now on, unless it is too large or nothing new."""
        if set(factors) == self._sets:
            return
        if self.searches:  # a much larger one would get through too few branches
            limit = min(limit, max(4 * self.searches[-1].line.work, _SMALL_SEARCH))
        try:
            self.searches = [Search(self.problem, factors, limit), *self.searches[-1:]]
        except BudgetExceededError as error:
            spend(0)  # raises again if it was time or work that ran out
            self._refusal = str(error)
            return
        self._sets = set(factors)
        self._trees = {key: tree for key, tree in self._trees.items() if key[0] in self.searches}

    def take(self, steps: float) -> None:
        """Spend about `steps` on the objectives that are open, in turns that grow longer."""
        until = spent() + steps
        while self.searches and self.ledger.open and spent() < until:
            self._round(min(max(self._spent / 3, _SHORTEST_TURN), LONGEST_TURN))

    def _round(self, steps: float) -> None:
        self.ledger.activity, start = "searching", spent()
        turn = max(steps / len(self.ledger.open), _SHORTEST_TURN * len(self._sets))
        # The first search is the one that wins more often.
        for search, share in zip(self.searches[::-1], (1, 1 / 2), strict=False):
            for standing in self.ledger.open:
                # A turn that overran, as a large pass does, is taken off the next ones.
                credit, before = self._credits[search, standing] + share * turn, spent()
                if credit > 0:
                    self._grow(standing, self._tree(search, standing), credit)
                self._credits[search, standing] = credit - (spent() - before)
        steps = spent() - start
        if self._spent >= _PATIENCE:
            self.narrow(steps)
        self._spent += spent() - start

    def narrow(self, steps: float) -> None:
        """Work on the outer bound that has the widest gap, for a share of `steps`."""
        start = spent()
        while self.searches and self.ledger.open:
            standing = max(self.ledger.open, key=lambda standing: standing.gap)
            if spent() - start > steps * min(max(_NARROWING * float(standing.gap), 0.05), 1):
                return
            self._grow(standing, self._narrowings.setdefault(standing, self._approach(standing)), 0)

    def finish(self) -> None:
        """Go on until every objective is settled."""
        if not self.searches:
            raise BudgetExceededError(self._refusal)
        self.take(math.inf)

    def _approach(self, standing: Standing) -> Tree:
        """Move the outer bound towards the best value: first with no branching, and then with."""
        search = self.searches[-1]
        while not standing.best:
            yield next(self._tree(search, standing))
        too_close = standing.gap / 1000
        for _ in range(_BISECTIONS):
            level = _level(standing, math.sqrt(min(float(too_close / standing.gap), 1 / 2)))
            if search.excludes(standing, level):
                standing.limit(level)
            else:
                too_close = abs(level - standing.best.value)
            yield 1
        while standing.gap > _NEGLIGIBLE:
            yield from search.explore(standing, _level(standing, _STRIDE))
        yield from self._tree(search, standing)

    def _tree(self, search: Search, standing: Standing) -> Tree:
        return self._trees.setdefault((search, standing), search.prove(standing))

    def _grow(self, standing: Standing, tree: Tree, steps: float) -> None:
        until = spent() + steps
        for nodes in tree:
            self.ledger.search_nodes += nodes
            if standing.settled or spent() >= until:
                return


def _level(standing: Standing, share: float) -> Fraction:
    """Return a short fraction that lies about `share` of the way from the best to the outer."""
    assert standing.best
    grid = 1 << int(1000 / standing.gap).bit_length()
    level = standing.outer + (standing.best.value - standing.outer) * Fraction(1 - share)
    return Fraction(round(level * grid), grid)
