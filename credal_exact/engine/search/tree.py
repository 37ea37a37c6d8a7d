"""Branch and bound over the options of each row.

The search looks for a member that beats the best value so far. When it finds one, it starts again
from that value (Dinkelbach's iteration), and when there is none, the value is optimal.
"""

from __future__ import annotations

import math
from collections.abc import Generator, Iterator, Sequence
from fractions import Fraction
from functools import cached_property, partial

import numpy as np

from _exact_core.errors import BudgetExceededError
from credal_exact.engine.factors import FactorSet
from credal_exact.engine.problems import Problem, Solution
from credal_exact.engine.search.branches import split
from credal_exact.engine.search.goals import Goal, Verdict
from credal_exact.engine.search.lines import Line
from credal_exact.engine.search.ordering import Style
from credal_exact.engine.search.pairs import fits
from credal_exact.engine.search.sieve import Sieve
from credal_exact.engine.standings import Standing
from credal_exact.model.arrays import Array
from credal_exact.model.effort import attempt, spent

MAX_SEARCH_ENTRIES = 4_000_000
# Branches are bounded together until their arrays have about so many entries in all.
_BATCH_ENTRIES = 400_000
# A pass takes little longer for so many entries than for one, so small trees are split deeper.
_FREE_ENTRIES = 8_000
# A branch that has lost this share of its choices is bounded again before it is split.
_PROGRESS = 0.2
# A tree still open after so many batches gets more local search, and with loops a second line.
_EASY = 8
_RESTARTS = 32
# A tree that is still open after so many steps, and more on a large line, gives way to a sieve.
_PATIENCE = 400_000
# That pays only for narrow sets: those whose first excess is below this share of Σ p.
_NARROW = 0.3
# With so many branches in a batch the tree may still win, so it goes on beside the sieve.
_LARGE_BATCH = 200


class Search:
    """Optimises over the product of `factors`, which are all that remains of `problem`.

    The order of the sets decides which branches the bound can close, and no order is best
    everywhere. So with loops a hard tree is bounded along two lines, in different `styles`.
    """

    def __init__(
        self,
        problem: Problem,
        factors: Sequence[FactorSet],
        limit: int = MAX_SEARCH_ENTRIES,
        styles: Sequence[Style] | None = None,
    ) -> None:
        self._styles = list(styles or _styles(problem))
        while True:
            try:
                self.line = Line(problem, factors, self._styles.pop(0), limit)
                break
            except BudgetExceededError:
                if not self._styles:
                    raise
        batch = _BATCH_ENTRIES // self.line.work
        self.batch = min(batch, 1024) if batch >= 8 else 1

    @cached_property
    def lines(self) -> list[Line]:
        """The first line, and a second if there is another that is not much larger."""
        first, limit = self.line, min(5 * self.line.work, MAX_SEARCH_ENTRIES)
        for style in self._styles[:1]:
            with attempt(math.inf):
                second = Line(first.problem, first.factors, style, limit)
                return [first] if second.order == first.order else [first, second]
        return [first]

    def excludes(self, standing: Standing, level: Fraction) -> bool:
        """Whether a bound shows, with no branching, that no member beats `level`."""
        goals = (Goal(line, standing.objective, level) for line in self.lines)
        return any(goal.excess() < -goal.error for goal in goals)

    def prove(self, standing: Standing) -> Iterator[int]:
        """Settle a standing: by `explore` if that is quick, and else by a sieve if it suits."""
        line, tree = self.line, self.explore(standing)
        patience = _PATIENCE * (1 + line.work * int(line.choices(line.root)[0]) / 1e8)
        while (patience > 0 or not standing.best) and not standing.settled:
            start, count = spent(), next(tree, 0)
            patience -= spent() - start
            yield count
        if not standing.settled and line.problem.has_loops and fits(line.stages, line.tables):
            sieve = Sieve(line, standing, partial(self._exhaust, standing))
            if sieve.goal.excess() < _NARROW * line.least_mass:
                for count in sieve.run():
                    yield count + (next(tree, 0) if self.batch > _LARGE_BATCH else 0)
        yield from tree

    def explore(self, standing: Standing, level: Fraction | None = None) -> Iterator[int]:
        """Show that no member beats the standing's aim, and report those that do.

        With a `level` beyond the aim, show only that none beats that, or stop at one that does.
        Yield the number of branches that were bounded, after each batch of them.
        """
        if level is None or not standing.is_better(level, standing.aim):
            yield from self._exhaust(standing, self.line.root)
            standing.limit(standing.aim)
        elif (yield from _Tree(self, standing, level, self.line.root).run()):
            standing.limit(level)

    def _exhaust(self, standing: Standing, root: Array) -> Iterator[int]:
        """Go on until no member of the branch `root` beats the aim, or the standing is settled."""
        while not standing.settled:
            if (yield from _Tree(self, standing, standing.aim, root).run()):
                return


def _styles(problem: Problem) -> list[Style]:
    if not problem.is_ratio:
        return [Style.CHILDREN_FIRST, Style.OUTWARDS]
    if problem.has_loops:
        return [Style.CHILDREN_FIRST, Style.GAMBLE_FIRST, Style.OUTWARDS]
    return [Style.OUTWARDS, Style.CHILDREN_FIRST]


class _Tree:
    """The branches that may still hold a member that beats `value`, the latest last."""

    def __init__(self, search: Search, standing: Standing, value: Fraction, root: Array) -> None:
        self.search, self.standing, self.is_whole = search, standing, root is search.line.root
        self.goal = Goal(search.line, standing.objective, value)
        self.goals, self.pending, self.batches = [self.goal], [root], 0

    def run(self) -> Generator[int, None, bool]:
        """Grow until the aim has passed the value. Return whether all branches closed before."""
        while not self.standing.is_better(self.standing.aim, self.goal.value):
            if not self.pending:
                return True
            yield self.grow()
        return False

    @np.errstate(all="ignore")
    def grow(self) -> int:
        """Bound the latest branches, and report what comes of it. Return how many there were."""
        batch, taken = self.search.batch, [self.pending.pop()]
        while self.pending and sum(masks.shape[1] for masks in taken) < batch:
            taken.append(self.pending.pop())
        masks = np.concatenate(taken[::-1], axis=1)
        masks, rest = masks[:, -batch:], masks[:, :-batch]
        self.batches += 1
        if self.batches == _EASY and self.search.line.problem.has_loops:
            objective, value = self.standing.objective, self.goal.value
            self.goals += [Goal(line, objective, value) for line in self.search.lines[1:]]
        self.pending += [rest] if rest.size else []
        for outcome in self._outcomes(masks):
            if isinstance(outcome, Solution):
                self.standing.offer(outcome)
                return len(masks.T)
            if outcome.size:
                self.pending.append(outcome)
        return len(masks.T)

    def _outcomes(self, masks: Array) -> Iterator[Solution | Array]:
        """Yield a better member if one turns up, and otherwise what is left of the branches."""
        goal, line = self.goal, self.search.line
        if line.is_tight:
            yield from self._exactly(masks)
            return
        if not self.standing.best and (found := goal.climb(goal.random_members(1, 0))):
            yield found
        if not (verdict := self._judge(masks)):
            return
        if self.batches == 1 and self.is_whole and line.problem.has_loops:
            self.standing.limit_roughly(goal.value, goal.lead(verdict.excess[0]))
        starts = verdict.members[:, np.argsort(-verdict.values)[:_RESTARTS]]
        # Local search often misses the optimum, so it also starts afresh now and then.
        if is_due := self.batches >= _EASY and self.batches.bit_count() == 1:
            fresh = goal.random_members(min(self.search.batch, _RESTARTS), self.batches)
            starts = np.hstack([starts, fresh])
        if (is_due or verdict.values.max() > goal.error) and (found := goal.climb(starts)):
            yield found
        before, choices = line.choices(masks), line.choices(verdict.masks)
        is_clear = (verdict.excess > 4 * goal.error) & (choices > 0)
        again = (choices > 0) & (choices < (1 - _PROGRESS) * before[verdict.places])
        for column in np.flatnonzero(~is_clear & ~again):
            yield from self._exactly(verdict.masks[:, [column]])
        if (rest := is_clear & ~again).any():
            enough = _FREE_ENTRIES // line.work
            yield split(line.rows, verdict.masks[:, rest], verdict.urgencies[:, rest], enough)
        yield verdict.masks[:, again]

    def _judge(self, masks: Array) -> Verdict | None:
        """Let each line judge what the one before has left."""
        verdict = self.goal.judge(masks)
        for goal in self.goals[1:]:
            if not verdict or not (second := goal.judge(verdict.masks)):
                return None
            first = Verdict(*(array.take(second.places, axis=-1) for array in verdict))
            verdict = second._replace(
                places=first.places,
                excess=np.fmin(first.excess, second.excess),
                urgencies=np.fmin(first.urgencies, second.urgencies),
            )
        return verdict

    def _exactly(self, mask: Array) -> Iterator[Solution | Array]:
        outcome = self.goal.judge_exactly(mask)
        if isinstance(outcome, Solution):
            yield outcome
        elif outcome is not None:
            yield split(self.search.line.rows, mask, outcome, 2)
