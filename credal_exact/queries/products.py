"""Variable elimination on single tables of integers, for the questions that need no sets."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np

from _exact_core.budget import check_size, check_time
from _exact_core.orders import clique_size, eliminate_greedily
from credal_exact.engine.factors import Scope
from credal_exact.model.arrays import Array

MAX_ENTRIES = 4_000_000
# A sum can also be taken for one row of evidence at a time, which is better past this size.
_MAX_SUMMED = 500_000

# Some variables in ascending order, and an array with an axis for each.
Table = tuple[Scope, Array]


def sum_product(tables: Sequence[Table], kept: Scope, sizes: Mapping[int, int]) -> Array:
    """Multiply the tables, and sum out every variable that is not `kept`."""
    rest = _eliminate(
        tables, kept, sizes, lambda _, product: product.sum(0, keepdims=True), _MAX_SUMMED
    )
    return _product(rest, kept, sizes)


def most_probable_states(tables: Sequence[Table], sizes: Mapping[int, int]) -> dict[int, int]:
    """Return the states at which the product of the tables is greatest."""
    choices = []

    def maximize(axes: Scope, product: Array) -> Array:
        choices.append((axes, product.argmax(0)))
        return np.asarray(product.max(0, keepdims=True))

    _eliminate(tables, (), sizes, maximize, MAX_ENTRIES)
    best: dict[int, int] = {}
    for (variable, *rest), choice in reversed(choices):
        best[variable] = int(choice[tuple(best[v] for v in rest)])
    return best


def _eliminate(
    tables: Sequence[Table],
    kept: Collection[int],
    sizes: Mapping[int, int],
    remove: Callable[[Scope, Array], Array],
    limit: int,
) -> list[Table]:
    """Return the tables that are left over the `kept` variables.

    `remove` gets the variables and the product of a bucket, and eliminates the first variable.
    """
    scopes = [scope for scope, _ in tables]
    variables = sorted({v for scope in scopes for v in scope if v not in kept})
    steps = [
        (variable, *sorted(neighbours))
        for variable, neighbours in eliminate_greedily(scopes, variables, clique_size(sizes))
    ]
    largest = max((math.prod(sizes[v] for v in axes) for axes in steps), default=1)
    check_size(largest, limit, "table entries", "The network is too densely connected.")
    turn = {axes[0]: place for place, axes in enumerate(steps)}
    buckets: list[list[Table]] = [[] for _ in range(len(steps) + 1)]

    def put(scope: Scope, table: Array) -> None:
        buckets[min((turn[v] for v in scope if v in turn), default=-1)].append((scope, table))

    for scope, table in tables:
        put(scope, table)
    for axes, bucket in zip(steps, buckets, strict=False):
        ascending = tuple(sorted(axes))
        product = np.moveaxis(_product(bucket, ascending, sizes), ascending.index(axes[0]), 0)
        put(axes[1:], remove(axes, product))
        bucket.clear()
    return buckets[-1]


def _product(tables: Sequence[Table], axes: Scope, sizes: Mapping[int, int]) -> Array:
    product = np.ones([1] * len(axes), object)
    for scope, table in sorted(tables, key=lambda each: each[1].size):
        check_time()
        product = product * table.reshape([sizes[v] if v in scope else 1 for v in axes])
    return np.broadcast_to(product, [sizes[v] for v in axes])
