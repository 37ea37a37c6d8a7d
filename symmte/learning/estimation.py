"""From a table and a graph to a network: one conditional for each variable."""

from __future__ import annotations

import functools
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Literal

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from _exact_core.aliases import Name, NumberLike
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
from _exact_core.rationals import to_rational
from _exact_core.records import MISSING, Records, RecordsLike, read_records
from _exact_core.rows import describe_row
from symmte.algebra import trees
from symmte.algebra.trees import Tree
from symmte.algebra.variables import Discrete, Variable
from symmte.learning.columns import ContinuousColumn, Rows
from symmte.learning.cuts import continuous_child, cut_tree, discrete_child
from symmte.model.conditionals import Conditional, ConditionalTable
from symmte.network import Network

MAX_CONFIGURATIONS = 20_000  # of the discrete parents, in a family with a continuous variable


class NoDataWarning(UserWarning):
    """No record has some configuration of a variable's parents, so its row was not learned."""


def learn(
    data: RecordsLike,
    edges: GraphLike,
    *,
    pseudocount: NumberLike = 0,
    discrete: DiscreteLike = None,
    missing: Literal["refuse", "drop"] = "refuse",
) -> Network:
    """Estimate the conditionals of a given graph from a table of records.

    `data` is a DataFrame or a mapping of columns. `edges` lists (parent, child) pairs, or is a
    graph of networkx, pgmpy or pyAgrum. Tables are exact fractions of counts, to each of which
    `pseudocount` is added. A continuous variable gets MTE densities by maximum likelihood, which
    are positive on the whole line. BIC chooses their size, and the cuts in continuous parents.

    Text, categories, truth values and whole numbers with at most ten values are discrete.
    `discrete` lists further such columns, or maps a column to True, False or its list of states.

    A missing value raises ModelError, unless `missing` is "drop", which leaves out its record. A
    row with no records is uniform, or for a density is that of the whole column. It is reported by
    a `NoDataWarning`, and in the network's `notes`.

    >>> days = {"Rain": ["no", "no", "no", "yes"], "Wet": [False, False, True, True]}
    >>> learn(days, [("Rain", "Wet")]).query("Rain", {"Wet": True})["yes"]
    1/2
    """
    if (extra := to_rational(pseudocount)) < 0:
        raise ModelError(f"pseudocount counts records, so it cannot be {pseudocount}.")
    if missing not in ("refuse", "drop"):
        raise ModelError(f"missing is 'refuse' or 'drop', not {missing!r}.")
    records = read_records(data)
    graph = read_graph(edges, records.columns)
    table = _Table(records, list(graph), discrete, missing == "drop", extra)
    conditionals = [table.conditional(name, parents) for name, parents in graph.items()]
    network = Network._from_conditionals(conditionals)
    network.notes = (*table.notes, *table.without_data)
    if table.without_data:
        more = len(table.without_data) - 1
        others = f" The network's notes list {more} more such variables." if more else ""
        warnings.warn(table.without_data[0] + others, NoDataWarning, stacklevel=2)
    return network


class _Table:
    """The complete records, by column. `without_data` gathers the rows that none of them has."""

    def __init__(
        self,
        records: Records,
        names: Sequence[Name],
        discrete: DiscreteLike,
        drop: bool,
        pseudocount: fmpq,
    ) -> None:
        if not (len(records) and names):
            raise ModelError("The table is empty, so there is nothing to learn from.")
        coded = discrete_columns(records, names, discrete)
        floats = {name: records.columns[name].floats() for name in names if name not in coded}
        gaps = {n: coded[n].codes == MISSING if n in coded else np.isnan(floats[n]) for n in names}
        kept = _complete(records, gaps, drop)
        self.size, self.pseudocount = int(kept.sum()), pseudocount
        self.coded = {name: Coded(states, codes[kept]) for name, (states, codes) in coded.items()}
        self.continuous = {n: ContinuousColumn(str(n), x[kept]) for n, x in floats.items()}
        self.discrete = {name: Discrete(name, column.states) for name, column in coded.items()}
        dropped = len(records) - self.size
        note = f"{dropped:,} of {len(records):,} records were dropped as incomplete."
        self.notes = [note] if dropped else []
        self.without_data: list[str] = []

    def conditional(self, name: Name, parents: Sequence[Name]) -> Conditional:
        """Learn the conditional of one variable."""
        given = [self.discrete[parent] for parent in parents if parent in self.discrete]
        cut = [self.continuous[parent] for parent in parents if parent in self.continuous]
        if name in self.discrete and not cut:
            counts = count_records([self.coded[member] for member in (*parents, name)])
            counts = counts.reshape(-1, counts.shape[-1])
            self._report(name, given, counts.sum(axis=1), "uniform")
            row = functools.cache(self._row)  # with few data, most rows have the same counts
            table = [row(tuple(each)) for each in counts.tolist()]
            return ConditionalTable(self.discrete[name], given, table)
        groups = self._groups(name, given)
        what = "uniform" if name in self.discrete else "the density of the whole column"
        self._report(name, given, np.array([len(rows) for rows in groups]), what)
        tree = _by_states(given, map(self._learner(name, cut), groups))
        return Conditional(self._variable(name), [self._variable(p) for p in parents], tree)

    def _variable(self, name: Name) -> Variable:
        return self.discrete[name] if name in self.discrete else self.continuous[name].variable

    def _row(self, counts: Sequence[int]) -> list[fmpq]:
        extra = self.pseudocount if any(counts) else fmpq(1)
        total = sum(counts) + extra * len(counts)
        return [(count + extra) / total for count in counts]

    def _learner(self, name: Name, parents: Sequence[ContinuousColumn]) -> Callable[[Rows], Tree]:
        """Return how to learn a child's tree over its continuous parents from some records."""
        if name in self.discrete:
            variable, (states, codes) = self.discrete[name], self.coded[name]

            def row(rows: Rows) -> Tree:
                counts = np.bincount(codes[rows], minlength=len(states)).tolist()
                return trees.from_table([variable], iter(self._row(counts)))

            child = discrete_child(codes, len(states))
            return lambda rows: cut_tree(rows, parents, child, row) if len(rows) else row(rows)
        column = self.continuous[name]
        whole = functools.cache(lambda: column.density(np.arange(self.size)))
        if column.is_constant:  # it says nothing about its parents, whatever value it takes later
            return lambda rows: whole()
        child = continuous_child(column)
        return lambda rows: cut_tree(rows, parents, child, column.density) if len(rows) else whole()

    def _groups(self, name: Name, given: Sequence[Discrete]) -> list[Rows]:
        """Part the records by the states of some variables, with the last of them fastest."""
        count = math.prod(len(parent.states) for parent in given)
        what = f"configurations of the parents of {name}"
        check_size(count, MAX_CONFIGURATIONS, what, "Use fewer parents or states.")
        cells = np.zeros(self.size, np.intp)
        for parent in given:
            cells = cells * len(parent.states) + self.coded[parent.name].codes
        ends = np.cumsum(np.bincount(cells, minlength=count))
        return np.split(np.argsort(cells, kind="stable"), ends[:-1])

    def _report(self, name: Name, given: Sequence[Discrete], sizes: Rows, what: str) -> None:
        if len(empty := np.flatnonzero(sizes == 0)):
            first = np.unravel_index(empty[0], [len(parent.states) for parent in given])
            states = [(p.name, p.states[i]) for p, i in zip(given, first, strict=True)]
            row = describe_row(name, states)
            more = f" So it is with {len(empty) - 1:,} more of its rows." * (len(empty) > 1)
            self.without_data.append(f"There are no data for {row}, so it is {what}.{more}")


def _complete(records: Records, gaps: dict[Name, NDArray[np.bool]], drop: bool) -> NDArray[np.bool]:
    """Tell which records have no missing value. Refuse the others, unless they may be dropped."""
    for name, is_missing in gaps.items():
        if is_missing.any() and not drop:
            raise ModelError(
                f"{name} is missing in {is_missing.sum():,} of {len(records):,} records, first in "
                f"row {records.index[int(is_missing.argmax())]}. Dropping records can bias the "
                "estimates, so fill them in, or pass missing='drop'."
            )
    kept: NDArray[np.bool] = ~np.logical_or.reduce(list(gaps.values()))
    if not kept.any():
        raise ModelError("Every record has a missing value, so there is nothing to learn from.")
    return kept


def _by_states(given: Sequence[Discrete], rows: Iterator[Tree]) -> Tree:
    if not given:
        return next(rows)
    return trees.split(given[0], [_by_states(given[1:], rows) for _ in given[0].states])
