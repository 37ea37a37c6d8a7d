"""The order in which the search's passes take the sets in.

A pass holds a function of the variables that some sets already taken in share with some that are
still to come. The order decides how large that function gets, often by a factor of a hundred.
"""

from __future__ import annotations

import graphlib
import heapq
import math
import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from enum import Enum, auto
from functools import cached_property, reduce
from itertools import islice
from typing import NamedTuple

from _exact_core.budget import check_size
from credal_exact.engine.factors import ADVICE
from credal_exact.model.effort import spend

# So many partial orders are kept at each step, and fewer in a network of over `_LONG` sets.
_BEAM = 30
_LONG = 60
_CANDIDATES = 16
# A choice that has several contexts loosens the bound. This is what that costs, in entries.
_LOOSENESS = 300


class Style(Enum):
    """What an order must respect. The first set is the gamble."""

    # Each set comes after its children, so that no row has its own state among its contexts. The
    # gamble comes after the target's children too, so that the target is a context no longer than
    # it must be.
    CHILDREN_FIRST = auto()
    # The gamble comes before all instead. Then no weight is negative, which makes the first bounds
    # tighter, but the targets are contexts for longer, which makes later ones looser.
    GAMBLE_FIRST = auto()
    # Only the gamble comes first. This suits evidence in a network without loops.
    OUTWARDS = auto()


class Link(NamedTuple):
    """The variables of a set, those whose own tables it holds, and the shape of its table."""

    scope: frozenset[int]
    heads: frozenset[int]
    rows: int
    options: int


class _Start(NamedTuple):
    """The beginning of an order. Sets are bits: those not taken in, and those that may be next."""

    cost: float
    work: int
    entries: int
    order: tuple[int, ...]
    scope: frozenset[int]
    pending: int
    ready: int


def choose_order(
    links: Sequence[Link], sizes: Mapping[int, int], style: Style, limit: int
) -> tuple[int, ...]:
    """Order the sets for the least cost. A pass may take `limit` entries."""
    graph = _Graph(links, sizes, style)
    # A beam can lose its way in a long network, so there an order from the bottom up competes.
    found = [
        graph.search(limit, is_strict) for is_strict in (False, True)[: 1 + (len(links) > _LONG)]
    ]
    best = min(found, key=lambda start: (start.work > limit, start.cost))
    check_size(best.work, limit, "or more entries to search", ADVICE)
    return best.order


class _Graph:
    """Which sets hold each variable, and which must come before each set."""

    def __init__(self, links: Sequence[Link], sizes: Mapping[int, int], style: Style) -> None:
        self.links, self.sizes, self.style = links, sizes, style
        self.holders = dict.fromkeys(sizes, 0)
        for place, link in enumerate(links):
            for variable in link.scope:
                self.holders[variable] |= 1 << place
        self.owners = {v: place for place, link in enumerate(links) for v in link.heads}
        self.children = [
            0 if style is Style.OUTWARDS else self._holding(link.heads) & ~(1 << place)
            for place, link in enumerate(links)
        ]
        if style is Style.CHILDREN_FIRST and len(links[0].scope) == 1:
            (target,) = links[0].scope
            self.children[0] = self.holders[target] & ~(1 | 1 << self.owners.get(target, 0))

    def search(self, limit: int, is_strict: bool) -> _Start:
        """Run a beam search, until the order is whole or its work is over `limit`.

        If `is_strict`, a set that shares no variable with those before must be the deepest.
        """
        childless = sum(1 << place for place, own in enumerate(self.children) if not own)
        beam = [_Start(0, 0, 1, (), frozenset(), (1 << len(self.links)) - 1, childless)]
        if self.style is not Style.CHILDREN_FIRST:
            beam = [self._extend(beam[0], 0)]
        while beam[0].pending and beam[0].work <= limit:
            best: dict[int, _Start] = {}
            for start in beam:
                # Elimination can make two sets each other's children, and then neither is ready.
                ready = start.ready or start.pending
                far = (
                    [max(_bits(ready), key=self._depths.__getitem__)] if is_strict else _bits(ready)
                )
                near = _bits(ready & self._holding(start.scope))
                for place in {*islice(far, _CANDIDATES), *islice(near, _CANDIDATES)}:
                    longer = self._extend(start, place)
                    best[longer.pending] = min(longer, best.get(longer.pending, longer))
            spend(500 * len(best))
            width = min(_BEAM, 1 + _LONG * _BEAM // len(self.links))
            beam = heapq.nsmallest(width, best.values(), key=lambda s: s.cost + 10 * s.entries)
        return beam[0]

    def _extend(self, start: _Start, place: int) -> _Start:
        link, pending, sizes = self.links[place], start.pending & ~(1 << place), self.sizes
        ready = start.ready & pending
        for parent in 0, *(self.owners[v] for v in link.scope if v in self.owners):
            if not self.children[parent] & pending:
                ready |= 1 << parent & pending
        scope = frozenset(v for v in start.scope | link.scope if self.holders[v] & pending)
        work = link.options * math.prod(sizes[v] for v in start.scope | link.scope)
        entries = math.prod(sizes[v] for v in scope)
        looseness = link.rows * math.log(link.options) * math.log(max(entries / link.rows, 1))
        cost, order = start.cost + work + _LOOSENESS * looseness, (*start.order, place)
        return _Start(cost, start.work + work, entries, order, scope, pending, ready)

    @cached_property
    def _depths(self) -> list[int]:
        """For each set, the length of its longest line of ancestors."""
        parents = {
            place: {self.owners[v] for v in link.scope - link.heads if v in self.owners}
            for place, link in enumerate(self.links)
        }
        depths = [0] * len(self.links)
        with suppress(graphlib.CycleError):
            for place in graphlib.TopologicalSorter(parents).static_order():
                depths[place] = max((depths[parent] + 1 for parent in parents[place]), default=0)
        return depths

    def _holding(self, variables: Iterable[int]) -> int:
        return reduce(operator.or_, map(self.holders.__getitem__, variables), 0)


def _bits(sets: int) -> Iterator[int]:
    while sets:
        yield (sets & -sets).bit_length() - 1
        sets &= sets - 1
