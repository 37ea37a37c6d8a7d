"""Learning a credal network from a table of records, by the imprecise Dirichlet model."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from functools import cache

import numpy as np

from _exact_core.aliases import NumberLike
from _exact_core.budget import check_size
from _exact_core.errors import ModelError
from _exact_core.learning import (
    Coded,
    DiscreteLike,
    GraphLike,
    count_records,
    discrete_columns,
    read_graph,
)
from _exact_core.records import RecordsLike, read_records
from credal_exact.model.arrays import exact
from credal_exact.model.nodes import MAX_ROWS, Node
from credal_exact.model.polytopes import ANY, Unlisted, Vertices, contaminate
from credal_exact.network import CredalNetwork

# Up to this many states, the set that counts give is kept as its vertices, one for each state.
_FEW_STATES = 100


def learn(
    data: RecordsLike, edges: GraphLike, s: NumberLike = 2, *, discrete: DiscreteLike = None
) -> CredalNetwork:
    """Learn the credal sets of a given graph by the imprecise Dirichlet model (Walley, 1996).

    `data` is a DataFrame or a mapping of columns. `edges` lists (parent, child) pairs, or is a
    graph of networkx, pgmpy or pyAgrum. Each row of each table holds every frequency that `s`
    further records could bring about, so a larger `s` is more cautious.

    No record is dropped. A missing value could have been any state, so it widens the set. A record
    with a missing parent widens every row that it could belong to, which gives an outer bound.

    Text, categories, truth values and whole numbers with at most ten values are discrete. Any
    other column raises ModelError, unless `discrete` lists it. `discrete` may also map a column to
    the list of its states, which can include states that the data do not show.

    >>> tosses = {"Coin": ["heads"] * 3 + ["tails"] * 5 + [None] * 2}
    >>> learn(tosses, edges=[], s=2).query("Coin")["heads"]
    [1/4, 7/12]
    """
    if (hidden := exact(s)) < 0:
        raise ModelError(f"s counts unseen records, so it cannot be {s}.")
    records = read_records(data)
    graph = read_graph(edges, records.columns)
    columns = discrete_columns(records, graph, discrete)
    if continuous := [name for name in graph if name not in columns]:
        raise ModelError(
            f"The column {continuous[0]} is continuous, and a credal network is discrete. Cut it "
            "into ranges, as pandas.qcut does, or list it in discrete= to make each value a state."
        )
    nodes = []
    for name, parents in graph.items():
        rows = _rows([columns[member] for member in (*parents, name)], hidden)
        parent_states = tuple(columns[parent].states for parent in parents)
        nodes.append(Node(name, columns[name].states, parents, parent_states, rows))
    return CredalNetwork.from_nodes(nodes)


def _rows(family: Sequence[Coded], s: Fraction) -> tuple[Vertices, ...]:
    """Learn each row of the last column of `family`, given the columns before it."""
    certain = possible = count_records(family, with_missing=True)
    for axis in range(len(family) - 1):
        states = range(len(family[axis].states))
        certain = certain.take(states, axis)
        possible = possible.take(states, axis) + possible.take([-1], axis)
    counts = np.stack([certain, possible - certain], -2).reshape(-1, 2, certain.shape[-1])
    check_size(len(counts), MAX_ROWS, "rows for one variable", "Give it fewer parents.")
    row = cache(_row)  # with few data, most rows have the same counts
    return tuple(
        row(tuple(seen), tuple(doubtful), s + blank + doubtful_blank)
        for (*seen, blank), (*doubtful, doubtful_blank) in counts.tolist()
    )


def _row(seen: Sequence[int], doubtful: Sequence[int], free: Fraction) -> Vertices:
    """Return the frequencies that the records of one row could have.

    `seen` counts the records that belong to the row, by state, and `doubtful` those that may belong
    to it. A further `free` records could have any state.
    """
    total, all_doubtful = sum(seen) + free, sum(doubtful)
    if not total:
        return Unlisted((ANY,) * len(seen)).listed_if_small()
    if not all_doubtful and len(seen) <= _FEW_STATES:
        return contaminate((tuple(n / (total - free or total) for n in seen),), free / total)
    ranges = tuple(
        (n / (total + all_doubtful - maybe), (n + maybe + free) / (total + maybe))
        for n, maybe in zip(seen, doubtful, strict=True)
    )
    return Unlisted(ranges).listed_if_small() if len(seen) <= _FEW_STATES else Unlisted(ranges)
