"""Branch and bound over the options of each row.

A member beats the value λ exactly when Σ (gamble − λ) · p is positive, which is linear in each
set. So the search looks for such a member, raises λ to its value, and goes on (Dinkelbach's
iteration). Floats choose where to look. A branch is closed only by a float bound that is negative
beyond its rounding error, or by the same bound in integers.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property

import numpy as np

from credal_exact.engine.factors import FactorSet, Member, choice_of
from credal_exact.engine.problems import Objective, Problem, Solution
from credal_exact.engine.search.domains import Domain, branch, originals
from credal_exact.engine.search.fixing import fix_options
from credal_exact.engine.search.relaxation import (
    Relaxed,
    Rounding,
    member_table,
    relax,
    round_to_member,
    rounding,
    solve_tight,
)
from credal_exact.engine.search.stages import schedule
from credal_exact.engine.standings import Standing
from credal_exact.model.arrays import Array, quotients
from credal_exact.model.effort import spend

MAX_SEARCH_ENTRIES = 4_000_000
_MAX_CLIMBS = 20


class Search:
    """Optimises over the product of `factors`, which are all that remains of `problem`."""

    def __init__(
        self,
        problem: Problem,
        factors: Sequence[FactorSet],
        limit: int = MAX_SEARCH_ENTRIES,
    ) -> None:
        self.problem = problem
        self.stages = schedule(factors, problem.targets, limit)
        self.tables = [stage.table() for stage in self.stages]
        if problem.conditional:
            self.tables = list(map(_balanced, self.tables))
        self.peaks = [table.max() or 1 for table in self.tables]
        self.denominator = math.prod(factor.denominator for factor in factors)
        self.shape = tuple(problem.sizes[v] for v in problem.targets)

    @cached_property
    def root(self) -> list[Domain]:
        """The whole sets, with floats scaled to at most 1."""
        domains = []
        for stage, table, peak in zip(self.stages, self.tables, self.peaks, strict=True):
            shape = (table.shape[1], stage.summed_rows, stage.kept_rows)
            options = np.broadcast_to(np.arange(shape[0])[:, None, None], shape)
            domains.append(Domain(np.arange(len(table)), options, quotients(table, peak)))
        return domains

    @cached_property
    def rounding(self) -> Rounding:
        """The bounds on the errors of floats."""
        return rounding(self.stages, [domain.floats for domain in self.root], self.shape)

    def explore(
        self, standing: Standing, level: Fraction | None = None, until_better: bool = False
    ) -> Iterator[int]:
        """Show that no member beats the standing's aim, or `level`, and report those that do."""
        is_tight = all(stage.is_tight for stage in self.stages)
        goal, pending = None, [self.root]
        while pending:
            aim = (
                level
                if level is not None and standing.is_better(level, standing.aim)
                else standing.aim
            )
            if not goal or goal.value != aim:
                if goal and until_better:
                    return
                goal, pending = _Goal(self, standing.objective, aim), [self.root]
            if is_tight:
                gain, members = solve_tight(self.stages, self.tables, goal.gamble)
                outcome = self._if_better(members, goal, gain) or []
                pending.pop()
            else:
                with np.errstate(all="ignore"):
                    outcome = self._explore(pending.pop(), goal)
            if isinstance(outcome, Solution):
                standing.offer(outcome)
                pending = [self.root]
            else:
                pending += outcome
            if not pending:
                standing.limit(aim)
            yield 1

    def _verdict(self, relaxed: Relaxed, goal: _Goal) -> int:
        """Return −1 or 1 if a float bound is certainly below or above the goal, and otherwise 0."""
        gap = relaxed.bound - goal.float_threshold
        margin = self.rounding.error + abs(goal.float_threshold) * 2.0**-51
        return -1 if gap < -margin else 1 if gap > margin else 0

    def _explore(self, domains: list[Domain], goal: _Goal) -> Solution | list[list[Domain]]:
        """Return a better member if one turns up, and otherwise the branches left to explore."""
        tables = [domain.floats for domain in domains]
        relaxed = relax(self.stages, tables, goal.floats)
        verdict = self._verdict(relaxed, goal)
        if verdict < 0:
            return []
        if verdict > 0:
            rounded = round_to_member(self.stages, tables, goal.floats, relaxed)
            if domains is self.root or rounded.value > goal.float_threshold:
                members = self._climb(originals(domains, rounded), goal)
                if found := self._if_better(members, goal):
                    return found
            if fixed := fix_options(self.stages, domains, relaxed, rounded.members, self.rounding):
                return [fixed]
            if branches := branch(self.stages, domains, relaxed, rounded, self.rounding.error):
                return branches
        return self._explore_exactly(domains, goal)

    def _explore_exactly(self, domains: list[Domain], goal: _Goal) -> Solution | list[list[Domain]]:
        """Do the same in integers, where the bound is the rounded value plus the regrets."""
        tables = list(map(Domain.restrict, domains, self.tables))
        relaxed = relax(self.stages, tables, goal.gamble)
        if relaxed.bound <= goal.threshold:
            return []
        rounded = round_to_member(self.stages, tables, goal.gamble, relaxed)
        found = self._if_better(originals(domains, rounded), goal, rounded.value)
        outcome = found or branch(self.stages, domains, relaxed, rounded, 0)
        assert outcome
        return outcome

    def _climb(self, members: list[Member], goal: _Goal) -> list[Member]:
        """Local search: let each set in turn pick its best member, given all the others."""
        tables, gamble, value = [domain.floats for domain in self.root], goal.floats, -math.inf
        for _ in range(_MAX_CLIMBS):
            given_others = relax(self.stages, tables, gamble, members)
            rounded = round_to_member(self.stages, tables, gamble, given_others)
            members = rounded.members
            if not rounded.value > max(value, given_others.bound) + self.rounding.error:
                break
            value = rounded.value
        return members

    def _if_better(
        self, members: list[Member], goal: _Goal, gain: int | None = None
    ) -> Solution | None:
        """Evaluate a member exactly, unless its `gain` is known. Return it if it beats the goal."""
        if gain is None:
            gain = self._total(members, goal.gamble)
        if gain <= goal.threshold:
            return None
        mass = self.denominator
        if self.problem.conditional:
            mass = self._total(members, np.ones(self.shape, object))
        choice = choice_of(
            (stage.factor.origin, stage.member(*member))
            for stage, member in zip(self.stages, members, strict=True)
        )
        return Solution(goal.value + Fraction(gain - goal.threshold, mass) * goal.unit, choice)

    def _total(self, members: list[Member], gamble: Array) -> int:
        return int(
            solve_tight(self.stages, list(map(member_table, self.tables, members)), gamble)[0]
        )


class _Goal:
    """Beating `value`, put as Σ gamble · p > threshold, in integers and in floats."""

    def __init__(self, search: Search, objective: Objective, value: Fraction | None) -> None:
        payoffs, scale, sense = objective
        # With no member yet, any under which the evidence is possible will do.
        self.value = value = Fraction(1 - 3 * sense, 2) if value is None else value
        self.unit = Fraction(sense, scale * value.denominator)
        gamble, offset = payoffs * (sense * value.denominator), sense * scale * value.numerator
        self.threshold = 0 if search.problem.conditional else offset * search.denominator
        self.gamble = np.array(gamble - offset if search.problem.conditional else gamble, object)
        peak = max(map(abs, self.gamble.flat)) or 1
        self.floats = np.array(self.gamble / peak, float)
        try:
            self.float_threshold = self.threshold and self.threshold / (
                peak * math.prod(search.peaks)
            )
        except OverflowError:
            self.float_threshold = math.nan


def _balanced(table: Array) -> Array:
    """Scale the groups to about the same mass. No ratio changes, and the bound is tighter."""
    if len(table) == 1:
        return table
    spend(3 * table.size)
    masses = np.maximum(table.reshape(len(table), -1).sum(axis=1), 1)
    if (masses == masses[0]).all():
        return table
    return np.asarray(table * (64 * masses.max() // masses).reshape(-1, *[1] * (table.ndim - 1)))
