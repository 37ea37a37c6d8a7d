"""Elimination orders, chosen greedily by looking one step ahead."""

from __future__ import annotations

import functools
import heapq
import math
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from typing import TypeVar

from _exact_core.budget import check_time

V = TypeVar("V", bound=Hashable)
Graph = dict[V, set[V]]
Cost = Callable[[V, Graph[V]], float | tuple[float, ...]]

# A clique of more variables than this fits in no memory, so its exact cost is not worth finding.
HOPELESS_DEGREE = 64


def eliminate_greedily(
    scopes: Iterable[Collection[V]], variables: Iterable[V], cost: Cost[V]
) -> Iterator[tuple[V, set[V]]]:
    """Yield each of `variables`, cheapest first, with its neighbours when it is eliminated.

    Two variables are neighbours if a scope holds both, or an eliminated variable linked them.
    `cost(variable, graph)` is asked again for the neighbours after each yield, so it may depend on
    state that the caller updates. Ties go to the earlier of `variables`.

    >>> sizes = dict.fromkeys("abc", 2)
    >>> [v for v, _ in eliminate_greedily(["ab", "bc"], "bac", clique_size(sizes))]
    ['a', 'b', 'c']
    """
    rank = {variable: position for position, variable in enumerate(variables)}
    graph: Graph[V] = {variable: set() for variable in rank}
    for scope in scopes:
        for variable in scope:
            graph.setdefault(variable, set()).update(scope)
    for variable, neighbours in graph.items():
        neighbours.discard(variable)
    entries = {variable: (cost(variable, graph), rank[variable], variable) for variable in rank}
    heap = sorted(entries.values())
    while entries:
        entry = heapq.heappop(heap)
        variable = entry[2]
        if entries.get(variable) is not entry:
            continue
        check_time()
        del entries[variable]
        neighbours = graph.pop(variable)
        for other in neighbours:
            links = graph[other]
            links |= neighbours
            links.remove(other)
            links.remove(variable)
        yield variable, neighbours
        for other in neighbours:
            if other in entries:
                entries[other] = (cost(other, graph), rank[other], other)
                heapq.heappush(heap, entries[other])


def clique_size(sizes: Mapping[V, int]) -> Cost[V]:
    """Cost a variable by the entries in the table that its elimination needs."""
    return functools.partial(_table_size, sizes)


def _table_size(sizes: Mapping[V, int], variable: V, graph: Graph[V]) -> float:
    if len(graph[variable]) > HOPELESS_DEGREE:
        return math.inf
    return math.prod(map(sizes.__getitem__, graph[variable]), start=sizes[variable])


def fill_in(sizes: Mapping[V, int]) -> Cost[V]:
    """Cost a variable by the links that its elimination adds, and then by its table."""

    def cost(variable: V, graph: Graph[V]) -> tuple[float, float]:
        neighbours = graph[variable]
        if len(neighbours) > HOPELESS_DEGREE:
            return math.inf, math.inf
        unlinked = map(neighbours.difference, map(graph.__getitem__, neighbours))
        return sum(map(len, unlinked)) - len(neighbours), _table_size(sizes, variable, graph)

    return cost
