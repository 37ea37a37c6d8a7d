"""A variable of a credal network, with its credal set."""

from __future__ import annotations

import itertools
import math
import numbers
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from _exact_core.budget import check_size
from _exact_core.display import Plotted
from _exact_core.errors import ModelError, Problems, UnknownNameError
from _exact_core.names import Name, resolve
from _exact_core.rows import Adjustment, describe_row, largest
from credal_exact.model.arrays import Array, Row, over_common_denominator
from credal_exact.model.polytopes import Polytope
from credal_exact.model.rows import RowReader, RowSet, contaminate

MAX_ROWS = 1_000_000


@dataclass(frozen=True, repr=False)
class Node(Plotted):
    """A variable with its credal set.

    `rows` has the vertices of each row, with the last parent running fastest. If the set is
    separately specified, every row picks its vertex freely. If it is `extensive`, all rows pick
    the same position: vertex k of each row together form table k.
    """

    name: Name
    states: tuple[Name, ...]
    parents: tuple[Name, ...]
    parent_states: tuple[tuple[Name, ...], ...]
    rows: tuple[tuple[Row, ...], ...]
    extensive: bool = False

    def __repr__(self) -> str:
        given = f" | {', '.join(map(str, self.parents))}" if self.parents else ""
        return f"<K({self.name}{given}): {len(self.states)} states, {self.kind}>"

    @cached_property
    def precise(self) -> bool:
        """Whether the set holds a single table."""
        return all(len(row) == 1 for row in self.rows)

    @property
    def kind(self) -> str:
        """The word for the set: precise, extensive or separate."""
        return "precise" if self.precise else "extensive" if self.extensive else "separate"

    @property
    def table_count(self) -> int:
        """The number of tables that the choices of vertices give."""
        return len(self.rows[0]) if self.extensive else math.prod(map(len, self.rows))

    def configurations(self) -> list[tuple[Name, ...]]:
        """List the parents' states, in the order of `rows`."""
        return list(itertools.product(*self.parent_states))

    def row_index(self, configuration: object) -> int:
        """Return the position in `rows` of a tuple of the parents' states."""
        given = configuration if isinstance(configuration, tuple) else (configuration,)
        if len(given) != len(self.parents):
            raise UnknownNameError(
                f"A row of {self.name} is named by a state for each of its parents "
                f"{self.parents}, not by {configuration!r}."
            )
        index = 0
        for parent, states, state in zip(self.parents, self.parent_states, given, strict=True):
            index = index * len(states) + states.index(resolve(state, states, f"state of {parent}"))
        return index

    def row_names(self) -> list[str]:
        """Name the rows, as in P(Cancer | Smoker=yes)."""
        return [
            describe_row(self.name, zip(self.parents, configuration, strict=True))
            for configuration in itertools.product(*self.parent_states)
        ]

    def row(self, *configuration: object) -> Polytope:
        """Return the set of distributions given these states of the parents."""
        return Polytope(tuple(dict.fromkeys(self.rows[self.row_index(configuration)])))

    def pick(self, vertices: Sequence[int] | None) -> Node:
        """Return the precise node with the vertex at these positions, or the first, in each row."""
        if self.precise:
            return replace(self, extensive=False) if self.extensive else self
        picks = [0] * len(self.rows) if vertices is None else vertices
        rows = ((row[k if k < len(row) else 0],) for row, k in zip(self.rows, picks, strict=True))
        return replace(self, rows=tuple(rows), extensive=False)

    def contaminate(self, epsilon: Fraction) -> Node:
        """Return the node with each row mixed with any distribution, at weight `epsilon`."""
        if self.kind == "extensive" and len(self.rows) > 1:
            raise ModelError(
                f"{self.name} has an extensive set, and contamination works row by row. "
                "Leave it out with variables=."
            )
        rows = tuple(
            tuple(dict.fromkeys(mixed for vertex in row for mixed in contaminate(vertex, epsilon)))
            for row in self.rows
        )
        return Node(self.name, self.states, self.parents, self.parent_states, rows)

    @cached_property
    def integers(self) -> tuple[Array, int]:
        """The set as integers, by vertex, parents and state, and their denominator.

        A row with fewer vertices than the others repeats its first.
        """
        width = max(map(len, self.rows))
        numerators, denominator = over_common_denominator(
            p for k in range(width) for row in self.rows for p in row[k if k < len(row) else 0]
        )
        shape = (width, *map(len, self.parent_states), len(self.states))
        return np.array(numerators, object).reshape(shape), denominator


@dataclass(frozen=True)
class Tables:
    """An extensive credal set, as `tables` describes it."""

    members: tuple[Any, ...]


def tables(*members: Any) -> Tables:
    """Specify an extensive set: a list of whole tables, of which exactly one holds.

    Each table is a list of rows, or a mapping from the parents' states to rows.
    """
    return Tables(members)


def checked_names(names: Iterable[object], what: str) -> tuple[Name, ...]:
    """Return `names` as distinct strings and ints."""
    if isinstance(names, str | set | frozenset) or not isinstance(names, Iterable):
        raise ModelError(f"The {what} must be a list, not {names!r}.")
    found: dict[Name, None] = {}
    for name in names:
        if isinstance(name, bool) or not isinstance(name, str | numbers.Integral):
            raise ModelError(f"The {what} must be text or integers, not {name!r}.")
        plain = str(name) if isinstance(name, str) else int(name)
        if plain in found:
            raise ModelError(f"The {what} include {plain!r} twice.")
        found[plain] = None
    return tuple(found)


def build_node(
    name: Name, states: Iterable[Name] | int, sets: Any, parents: Sequence[Node], normalize: bool
) -> tuple[Node, Adjustment | None]:
    """Check what a user gave for a variable. Return its node and its most rescaled row."""
    listed = range(states) if isinstance(states, int) else states
    names = checked_names(listed, f"states of {name}")
    if not names:
        raise ModelError(f"{name} has no states.")
    parent_names = checked_names([parent.name for parent in parents], f"parents of {name}")
    blank = Node(name, names, parent_names, tuple(parent.states for parent in parents), ())
    count = math.prod(map(len, blank.parent_states))
    check_size(count, MAX_ROWS, f"rows for {name}", "Give it fewer parents.")
    readers = [RowReader(row, names, normalize) for row in blank.row_names()]
    extensive = isinstance(sets, Tables)
    if extensive and not sets.members:
        raise ModelError(f"The set of tables for {name} is empty.")
    members = [_listed_rows(blank, t, count) for t in (sets.members if extensive else [sets])]
    problems, rows = Problems(), []
    for reader, *given in zip(readers, *members, strict=True):
        with problems.at(None):
            rows.append(
                tuple(map(reader.distribution, given)) if extensive else reader.vertices(given[0])
            )
    problems.raise_if_any()
    node = Node(name, names, parent_names, blank.parent_states, tuple(rows), extensive)
    return node, largest(found for reader in readers for found in reader.adjustments)


def _listed_rows(node: Node, table: Any, count: int) -> list[Any]:
    """List a table's rows in order, however it was given."""
    if isinstance(table, RowSet | Polytope):
        return [table] * count
    if isinstance(table, Mapping):
        return _rows_by_name(node, table, count) if node.parents or () in table else [table]
    if isinstance(table, str) or not isinstance(table, Iterable):
        raise ModelError(f"{node.name} needs a table of probabilities, not {table!r}.")
    rows = list(table)
    if not node.parents and all(isinstance(p, str | numbers.Number) for p in rows):
        return [rows]
    if len(rows) != count:
        hint = "" if node.parents else " For several distributions, use vertices(...)."
        raise ModelError(f"The table of {node.name} has {len(rows)} rows, not {count}.{hint}")
    return rows


def _rows_by_name(node: Node, table: Mapping[Any, Any], count: int) -> list[Any]:
    rows: dict[int, Any] = {}
    for configuration, row in table.items():
        if (index := node.row_index(configuration)) in rows:
            raise ModelError(f"{node.row_names()[index]} is given twice.")
        rows[index] = row
    if missing := [index for index in range(count) if index not in rows]:
        raise ModelError(f"{node.row_names()[missing[0]]} is missing.")
    return [rows[index] for index in range(count)]
