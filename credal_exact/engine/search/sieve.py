"""Branch and bound with the bound of `pairs`, which is costly but needs few branches.

Its branches stay valid when a slightly better member turns up, so it need not start again then.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from credal_exact.engine.problems import Solution
from credal_exact.engine.search.branches import layers_of
from credal_exact.engine.search.goals import Goal
from credal_exact.engine.search.lines import Line
from credal_exact.engine.search.members import Members, improve, member_tables
from credal_exact.engine.search.pairs import Step, Terms, signed_weights
from credal_exact.engine.search.relaxation import weight_ranges
from credal_exact.engine.search.shares import Accounts
from credal_exact.engine.standings import Standing
from credal_exact.model.arrays import Array

# The best value may rise by this share of its distance from 0 and 1 before the sieve starts again.
_DRIFT = Fraction(1, 1000)
# The cheaper passes take several branches together, with about so many entries in all.
_BATCH_ENTRIES = 100_000
_LARGEST_BATCH = 8
# A branch that has lost this share of its choices is bounded again before it is split.
_PROGRESS = 0.15
_CLIMBS = 6
# For each option, some pairs may be terms of their own: as many as keep a pass within this work.
_AFFORDABLE = 1e7
_FEWEST_PAIRS, _MOST_PAIRS = 0.25, 3
# The first pass keeps only as many terms as this work allows, so that a bracket comes early.
_FIRST_WORK = 1e8
# The branch with the highest bound is next, unless so many wait that memory matters more.
_MANY_BRANCHES = 500


class Branch(NamedTuple):
    """A mask, the most by which its members beat the goal, and what its parent found.

    That is a good member, the `reference`, and the `boosts` that `shares` gives each option.
    """

    lead: float
    mask: Array
    reference: Array
    boosts: Array


class Bound(NamedTuple):
    """By option, the `excess` of the members that pick it, with the `error` that it may have."""

    excess: Array
    error: float
    blame: Array
    boosts: Array


class Sieve:
    """The branches that may still hold a member that beats the standing's aim.

    Those that floats cannot judge are handed to `exhaust` as masks.
    """

    def __init__(
        self, line: Line, standing: Standing, exhaust: Callable[[Array], Iterator[int]]
    ) -> None:
        self.line, self.standing, self._exhaust = line, standing, exhaust
        self.goal = Goal(line, standing.objective, standing.aim)
        self._start()
        self._most_terms = _FIRST_WORK / line.work

    def _start(self) -> None:
        root, self._first_aim = self.line.root[:, 0], self.standing.aim
        self._drift = _DRIFT * abs(min(self._first_aim, 1 - self._first_aim))
        self.pending = [Branch(np.inf, root, root, np.ones(len(root)))]

    def run(self) -> Iterator[int]:
        """Settle the standing. Yield the number of branches that were bounded, now and then."""
        line, standing = self.line, self.standing
        count = min(max(_BATCH_ENTRIES // line.work, 1), _LARGEST_BATCH)
        while not standing.settled:
            if abs(standing.aim - self._first_aim) > self._drift:
                self._start()
            if standing.aim != self.goal.value:
                self.goal = Goal(line, standing.objective, standing.aim)
            if not self.pending:
                standing.limit(standing.aim)
                return
            if len(self.pending) < _MANY_BRANCHES:
                self.pending.sort(key=lambda branch: branch.lead)
            standing.limit_roughly(standing.aim, max(branch.lead for branch in self.pending))
            taken, self.pending = self.pending[-count:], self.pending[:-count]
            with np.errstate(all="ignore"):
                outcomes = list(self._outcomes(taken))
            self.pending += [outcome for outcome in outcomes if isinstance(outcome, Branch)]
            for outcome in outcomes:
                if isinstance(outcome, Solution):
                    standing.offer(outcome)
                elif not isinstance(outcome, Branch):
                    yield from self._exhaust(outcome[:, None])
            yield len(taken)

    def _outcomes(self, taken: list[Branch]) -> Iterator[Solution | Branch | Array]:
        """Yield any better member, what is left of the branches, and the masks to hand on."""
        goal, line = self.goal, self.line
        first = goal.narrow(np.stack([branch.mask for branch in taken], axis=1), self._drift)
        ready = []
        for place in np.flatnonzero(first.is_open):
            old, excess = taken[place], first.excess[place]
            new = old._replace(mask=first.masks[:, place], lead=min(old.lead, goal.lead(excess)))
            choices = line.choices(new.mask)
            if not (choices and excess > 4 * goal.error):
                yield new.mask
            elif line.work * choices > _AFFORDABLE / 3 and self._has_shrunk(old.mask, new.mask):
                yield new
            else:
                ready.append(new)
        if not ready:
            return
        members, steps = references(goal, ready)
        ready = [b._replace(reference=m) for b, m in zip(ready, members.masks.T, strict=True)]
        is_promising = members.values.max() - goal.float_threshold > goal.error
        if is_promising and (found := goal.climb(members.masks[:, [members.values.argmax()]])):
            yield found
            yield from ready
            return
        for branch, own in zip(ready, steps, strict=True):
            bound = pair_bound(goal, branch, own, self._most_terms)
            self._most_terms *= 8
            yield from self._divide(branch, bound)

    def _divide(self, old: Branch, bound: Bound) -> Iterator[Solution | Branch | Array]:
        """Drop the options that cannot help, and unless that is progress enough, split on one."""
        line, excess = self.line, bound.excess.max()
        if excess < -bound.error:
            return
        mask = old.mask & ~(bound.excess < -bound.error)
        lead = min(old.lead, self.goal.lead(excess + bound.error))
        new = Branch(lead, mask, old.reference, bound.boosts)
        if self._has_shrunk(old.mask, mask):
            yield new
        elif not excess > bound.error:
            yield mask
        else:
            is_free = np.bincount(line.row_of, mask)[line.row_of] > 1
            option = np.where(mask & is_free & ~old.reference, bound.blame, -1).argmax()
            only = np.arange(len(mask)) == option
            yield new._replace(mask=mask & ~only)
            yield new._replace(mask=mask & (only | (line.row_of != line.row_of[option])))

    def _has_shrunk(self, before: Array, after: Array) -> bool:
        return bool(self.line.choices(after) < (1 - _PROGRESS) * self.line.choices(before))


def references(goal: Goal, branches: list[Branch]) -> tuple[Members, Iterator[list[Step]]]:
    """Find a good member in each branch, and lay the stages out around it."""
    line, floats = goal.line, goal.floats
    masks = np.stack([branch.mask for branch in branches], axis=1)
    before = np.stack([branch.reference for branch in branches], axis=1)
    layers = layers_of(line.stages, floats, masks)
    ranges = weight_ranges(layers, line.gamble, len(branches))
    tables = member_tables(line.stages, floats, before)
    for _ in range(_CLIMBS):
        members = improve(layers, ranges, masks, tables)
        if (members.masks == before).all():
            break
        before, tables = members.masks, members.tables
    others, parts = masks & ~members.masks, []
    for layer, ends, own, size in zip(
        layers, ranges, members.weights, line.margins.weights, strict=True
    ):
        picks = layer.part(members.masks).argmax(axis=1)
        parts.append((picks, layer.part(others), *signed_weights(*ends, own, size)))
    return members, (
        [
            Step(stage, table, *(array[..., column] for array in part))
            for stage, table, part in zip(line.stages, floats, parts, strict=True)
        ]
        for column in range(len(branches))
    )


def pair_bound(goal: Goal, branch: Branch, steps: list[Step], most: float) -> Bound:
    """Bound the members of a branch that pick each option."""
    line, mask = goal.line, branch.mask
    room = _AFFORDABLE / (line.work * (line.choices(mask) + 1)) - 1
    accounts = Accounts(line.row_of, branch.boosts, min(max(room, _FEWEST_PAIRS), _MOST_PAIRS))
    terms = Terms(accounts)
    terms.climb(steps, most)
    gains = accounts.settle()
    possible = np.where(mask, gains, -np.inf)
    best = np.maximum.reduceat(possible, [row.start for row in line.rows])
    excess = accounts.totals[-1] - goal.float_threshold + best.sum()
    error = 2 * goal.error + line.margins.rate(len(accounts.totals)) * terms.size
    return Bound(excess + (possible - best[line.row_of]), error, *accounts.review(gains))
