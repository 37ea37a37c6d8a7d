"""The order in which the search's passes take the sets in.

A pass holds a function of the variables that some sets already taken in share with some that are
still to come. The order decides how large that function gets, often by a factor of a hundred.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from _exact_core.budget import check_size
from credal_exact.engine.factors import ADVICE
from credal_exact.model.effort import spend

# So many partial orders are kept at each step, and fewer if there are hundreds of sets.
_BEAM = 30
_CANDIDATES = 16
# A choice that has several contexts loosens the bound. This is what that costs, in entries.
_LOOSENESS = 300


class Style(Enum):
    """What an order must respect. The first set is the gamble."""

    # Each set comes after its children, so that no row has its own state among its contexts.
    CHILDREN_FIRST = auto()
    # The gamble also comes before all. Then no weight is negative, which makes the first bounds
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
    """Order the sets by a beam search for the least cost. A pass may take `limit` entries."""
    if style is Style.OUTWARDS:
        links = [link._replace(heads=frozenset()) for link in links]
    holders = dict.fromkeys(sizes, 0)
    for place, link in enumerate(links):
        for variable in link.scope:
            holders[variable] |= 1 << place
    children = [_union(holders, link.heads) & ~(1 << place) for place, link in enumerate(links)]
    owners = {variable: place for place, link in enumerate(links) for variable in link.heads}
    childless = sum(1 << place for place, own in enumerate(children) if not own)

    def extend(start: _Start, place: int) -> _Start:
        link, pending = links[place], start.pending & ~(1 << place)
        ready = start.ready & pending
        for parent in (owners[v] for v in link.scope if v in owners):
            ready |= (not children[parent] & pending) << parent & pending
        scope = frozenset(v for v in start.scope | link.scope if holders[v] & pending)
        work = start.work + link.options * math.prod(sizes[v] for v in start.scope | link.scope)
        entries = math.prod(sizes[v] for v in scope)
        looseness = link.rows * math.log(link.options) * math.log(max(entries / link.rows, 1))
        cost = start.cost + work - start.work + _LOOSENESS * looseness
        return _Start(cost, work, entries, (*start.order, place), scope, pending, ready)

    beam = [_Start(0, 0, 1, (), frozenset(), (1 << len(links)) - 1, childless)]
    if style is not Style.CHILDREN_FIRST:
        beam = [extend(beam[0], 0)]
    while beam[0].pending:
        best: dict[int, _Start] = {}
        for start in beam:
            # Elimination can make two sets each other's children, and then neither is ready.
            ready = start.ready or start.pending
            for place in {*_lowest(ready), *_lowest(ready & _union(holders, start.scope))}:
                longer = extend(start, place)
                best[longer.pending] = min(longer, best.get(longer.pending, longer))
        spend(500 * len(best))
        width = min(_BEAM, 1 + 100 * _BEAM // len(links))
        beam = heapq.nsmallest(width, best.values(), key=lambda s: s.cost + 10 * s.entries)
        check_size(min(start.work for start in beam), limit, "or more entries to search", ADVICE)
    return beam[0].order


def _union(holders: Mapping[int, int], variables: frozenset[int]) -> int:
    sets = 0
    for variable in variables:
        sets |= holders[variable]
    return sets


def _lowest(sets: int) -> Iterator[int]:
    for _ in range(min(sets.bit_count(), _CANDIDATES)):
        yield (sets & -sets).bit_length() - 1
        sets &= sets - 1
