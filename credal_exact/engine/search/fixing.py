"""Dropping the options that lose to another whatever the rest of the network picks.

The objective is linear in one row. Its gradient there is a weight, from the later stages, times the
function from the earlier ones, and passes over the domains bound both. Where imprecision is small,
this settles most rows, which narrows the bounds, which settles more.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from credal_exact.engine.factors import Member
from credal_exact.engine.search.domains import Domain
from credal_exact.engine.search.relaxation import (
    FLOOR,
    Relaxed,
    Rounding,
    relax,
    relax_stage,
    weight_bounds,
    worth_of_options,
)
from credal_exact.engine.search.stages import Stage
from credal_exact.model.arrays import Array
from credal_exact.model.effort import spend

# The gain of an option involves two rows, both ends of the function, and the weights.
_SAFETY = 16
# In any one stage. Larger probes cost more than the branches that they save.
_MAX_PROBE_PRODUCTS = 2_000_000


class _Rivals(NamedTuple):
    """The most that each alternative to a stage's chosen member gains, in each context.

    The alternatives are the groups of an extensive set, and otherwise the options of each row.
    `gains` has the axes group, option, the two of the rows, and context. `margin` is by row.
    """

    gains: Array
    margin: Array

    @property
    def are_groups(self) -> bool:
        return bool(self.gains.shape[1] == 1)

    def losers_in_box(self, least_weight: Array, greatest_weight: Array) -> Array:
        """Tell which alternatives lose, even if each context has the weight that suits them."""
        spend(800 + self.gains.size // 2)
        weighed = np.maximum(self.gains * least_weight, self.gains * greatest_weight)
        totals = weighed.sum(axis=-1) + self.margin
        return np.asarray((totals.sum(axis=(1, 2, 3)) if self.are_groups else totals.max(0)) < 0)

    def undecided(self) -> Array:
        """Tell which alternatives differ from the chosen member."""
        return np.asarray(self.gains.any(axis=(1, 2, 3, 4) if self.are_groups else (0, 4)))

    def functions(self, wanted: Array) -> Array:
        """Return the gain of each `wanted` alternative, by kept row, context and alternative."""
        if self.are_groups:
            return np.asarray(self.gains[wanted].sum(axis=(1, 2)).transpose(1, 2, 0))
        rows = np.nonzero(wanted)[2]
        functions = np.zeros((*self.gains.shape[3:], len(rows)))
        functions[rows, :, np.arange(len(rows))] = self.gains.max(axis=0)[wanted]
        return functions

    def losers_among(self, wanted: Array, bounds: Array) -> Array:
        """Tell which alternatives lose, given `bounds` on the total gains of those `wanted`."""
        totals = np.zeros(wanted.shape)
        totals[wanted] = bounds
        return np.asarray(totals + (self.margin.sum() if self.are_groups else self.margin) < 0)


def fix_options(
    stages: Sequence[Stage],
    domains: list[Domain],
    relaxed: Relaxed,
    members: Sequence[Member],
    rounding: Rounding,
) -> list[Domain] | None:
    """Drop what certainly loses to `members`, for the gamble of `relaxed`. None if nothing does."""
    tables = [domain.floats for domain in domains]
    negated = relax(stages, tables, -relaxed.functions[0]).functions
    least, greatest = weight_bounds(stages, tables, False), weight_bounds(stages, tables, True)
    rivals = {}
    for place, (stage, table) in enumerate(zip(stages, tables, strict=True)):
        if table.shape[0] * table.shape[1] > 1:
            change = table - _chosen(domains[place], members[place])
            gains = _greatest_gains(stage, change, -negated[place], relaxed.functions[place])
            size = (rounding.magnitudes[place] * greatest[place]).sum(axis=-1)
            rivals[place] = _Rivals(gains, _SAFETY * rounding.relative * size + FLOOR)
    in_box = ((at, own.losers_in_box(least[at], greatest[at])) for at, own in rivals.items())
    return _without(domains, members, in_box) or _without(
        domains, members, _probe(stages, tables, rivals)
    )


def _chosen(domain: Domain, member: Member) -> Array:
    """Return the table of `member`, in the place of each alternative to it."""
    if len(domain.options) == 1:
        return np.asarray(domain.floats[member.group])
    return domain.with_options(np.broadcast_to(member.options, domain.options.shape)).floats


def _greatest_gains(stage: Stage, change: Array, low: Array, high: Array) -> Array:
    """Bound what a change of table gains, for any function between `low` and `high`."""
    middle, radius = (high + low) / 2, (high - low) / 2
    at_the_middle = worth_of_options(stage, change, middle)
    return np.asarray(at_the_middle + worth_of_options(stage, abs(change), radius))


def _probe(
    stages: Sequence[Stage], tables: Sequence[Array], rivals: dict[int, _Rivals]
) -> Iterator[tuple[int, Array]]:
    """Find losers by running each gain through the later stages, all side by side.

    That costs more than a box of weights, but gains and losses that share a row cancel in it.
    """
    wanted = {place: own.undecided() for place, own in rivals.items()}
    counts = [int(mask.sum()) for mask in wanted.values()]
    if not 0 < sum(counts) * max(map(Stage.products, stages, tables)) <= _MAX_PROBE_PRODUCTS:
        return
    functions = np.zeros(0)
    for place, (stage, table) in enumerate(zip(stages, tables, strict=True)):
        # The floor makes up for any underflow.
        parts = [relax_stage(stage, table, functions) + FLOOR] if functions.size else []
        if place in rivals and wanted[place].any():
            spend(600 + rivals[place].gains.size // 4)
            parts.append(rivals[place].functions(wanted[place]).reshape(*stage.shape_after, -1))
        functions = np.concatenate(parts, axis=-1) if parts else functions
    for place, bounds in zip(rivals, np.split(functions, np.cumsum(counts)[:-1]), strict=True):
        yield place, rivals[place].losers_among(wanted[place], bounds)


def _without(
    domains: list[Domain], members: Sequence[Member], losers: Iterable[tuple[int, Array]]
) -> list[Domain] | None:
    """Take the losers out of the domain at each place. None if there are none."""
    smaller = {}
    for place, loses in losers:
        if not loses.any():
            continue
        if loses.ndim == 1:
            smaller[place] = domains[place].with_groups(np.flatnonzero(~loses))
        else:
            picks = np.where(loses, members[place].options, np.indices(loses.shape)[0])
            smaller[place] = domains[place].with_options(picks)
    return [smaller.get(place, old) for place, old in enumerate(domains)] if smaller else None
