"""The part of each set that a branch of the search has left, and how a branch is split."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from credal_exact.engine.factors import Member
from credal_exact.engine.search.relaxation import Relaxed, Rounded
from credal_exact.engine.search.stages import Stage
from credal_exact.model.arrays import Array, length_cost
from credal_exact.model.effort import spend


class Domain(NamedTuple):
    """What a branch has left of a set: some groups, and by option and row some options."""

    groups: Array
    options: Array
    floats: Array

    def original(self, member: Member) -> Member:
        """Translate a member of `floats` to one of the whole set."""
        options = np.take_along_axis(self.options, member.options[None], axis=0)[0]
        return Member(int(self.groups[member.group]), options)

    def with_groups(self, kept: Array) -> Domain:
        """Keep the groups at these positions."""
        return Domain(self.groups[kept], self.options, self.floats[kept])

    def with_options(self, picks: Array) -> Domain:
        """Replace each option of each row by the one at the position in `picks`."""
        return Domain(
            self.groups, np.take_along_axis(self.options, picks, 0), self._take(self.floats, picks)
        )

    def with_row(self, row: tuple[Any, ...], kept: Array) -> Domain:
        """Keep some options of one row, repeating them to fill its place."""
        picks = np.indices(self.options.shape)[0]
        picks[:, *row] = np.resize(kept, len(picks))
        return self.with_options(picks)

    def restrict(self, table: Array) -> Array:
        """Return the part of the set's exact table that `floats` stands for."""
        return self._take(table[self.groups], self.options)

    def _take(self, table: Array, picks: Array) -> Array:
        rows = table.reshape(len(table), *picks.shape, -1)
        return np.take_along_axis(rows, picks[None, ..., None], 1).reshape(table.shape)


def originals(domains: Sequence[Domain], rounded: Rounded) -> list[Member]:
    """Translate a rounded member to members of the whole sets."""
    return list(map(Domain.original, domains, rounded.members))


def branch(
    stages: Sequence[Stage], domains: list[Domain], relaxed: Relaxed, rounded: Rounded, least: float
) -> list[list[Domain]]:
    """Split the choice that gains most from varying with its context, if it gains over `least`.

    The half with the rounded member comes last, so that it is explored first.
    """
    regret, place, row = max(
        _regrets(stages, relaxed, rounded), key=lambda r: r[0], default=(0, 0, None)
    )
    if not regret > least:
        return []
    domain, member = domains[place], rounded.members[place]
    worth = relaxed.worths[place] * rounded.weights[place]
    if row is None:
        by_group = worth.max(axis=1).sum(axis=1).reshape(len(worth), -1)
        halves = [domain.with_groups(half) for half in _bisect(by_group, member.group)]
    else:
        _, positions, inverse = np.unique(domain.options[(slice(None), *row)], True, True)
        by_option = worth[(member.group, positions, *row)]
        parts = _bisect(by_option, inverse[member.options[row]])
        halves = [domain.with_row(row, positions[part]) for part in parts]
    return [[*domains[:place], half, *domains[place + 1 :]] for half in halves]


def _regrets(
    stages: Sequence[Stage], relaxed: Relaxed, rounded: Rounded
) -> Iterator[tuple[Any, int, tuple[Any, ...] | None]]:
    """Yield what rounding lost at each stage: in its choice of group, or else in its worst row."""
    for place, (worth, member, weight) in enumerate(
        zip(relaxed.worths, rounded.members, rounded.weights, strict=True)
    ):
        if stages[place].is_tight or worth.shape[0] * worth.shape[1] == 1:
            continue
        spend(
            500
            + worth.size
            * (4 * length_cost(worth) * length_cost(weight) if worth.dtype == object else 1)
        )
        own = worth[member.group]
        lost = (own.max(axis=0) * weight).sum(axis=-1) - (own * weight).sum(axis=-1).max(axis=0)
        if len(worth) > 1:
            by_group = worth.max(axis=1).sum(axis=1)
            yield ((by_group.max(axis=0) - by_group[member.group]) * weight).sum(), place, None
        if len(own) > 1:
            yield lost.max(), place, np.unravel_index(lost.argmax(), lost.shape)


def _bisect(worth: Array, chosen: int) -> tuple[Array, Array]:
    """Halve some alternatives, given their worth in each context. `chosen` is in the second half.

    They are sorted by how much they favour the contexts where the chosen one's chief rival is best.
    """
    gains = worth - worth[chosen]
    rival = np.maximum(gains, 0).sum(axis=1).argmax()
    order = np.argsort(np.where(gains[rival] > 0, gains, -gains).sum(axis=1), kind="stable")
    near, far = order[: len(order) // 2], order[len(order) // 2 :]
    return (far, near) if chosen in near else (near, far)
