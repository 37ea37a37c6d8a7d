"""From the tables that users write to checked nodes."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from _exact_core.aliases import Name, NumberLike, PerState
from _exact_core.budget import check_size
from _exact_core.errors import ModelError, Problems
from _exact_core.labels import Axes, from_pandas, split_table
from _exact_core.names import checked_names, checked_states, in_order
from _exact_core.rows import Adjustment, largest
from credal_exact.model.nodes import MAX_ROWS, Node
from credal_exact.model.polytopes import Polytope, Vertices
from credal_exact.model.rows import RowReader, RowSet

# One set for every row, or rows and their numbers in lists, in mappings or in a DataFrame.
TableLike: TypeAlias = "RowSet | Polytope | PerState[NumberLike | TableLike]"

_ABSENT = object()


@dataclass(frozen=True)
class Tables:
    """An extensive credal set, as `tables` describes it."""

    members: tuple[TableLike, ...]


def tables(*members: TableLike) -> Tables:
    """Specify an extensive set: a list of whole tables, of which exactly one holds.

    Each table is written as in `CredalNetwork.add`, with one distribution in each row.

    >>> from credal_exact import CredalNetwork
    >>> net = CredalNetwork()
    >>> net.add("Coin", ["heads", "tails"], [0.5, 0.5])
    >>> net.add("Call", 2, tables([[1, 0], [0, 1]], [[0, 1], [1, 0]]), "Coin")
    >>> net.query("Call")[0]
    [1/2, 1/2]
    """
    return Tables(members)


def build_node(
    name: Name, states: object, sets: object, parents: Sequence[Node], normalize: bool
) -> tuple[Node, Adjustment | None]:
    """Check what a user gave for a variable. Return its node and its most rescaled row."""
    names = checked_states(states, name)
    parent_names = checked_names([parent.name for parent in parents], f"parents of {name}")
    extensive = isinstance(sets, Tables)
    blank = Node(name, names, parent_names, tuple(p.states for p in parents), (), extensive)
    count = math.prod(map(len, blank.parent_states))
    check_size(count, MAX_ROWS, f"rows for {name}", "Give it fewer parents.")
    members = [_rows(blank, t) for t in (sets.members if isinstance(sets, Tables) else [sets])]
    if not members:
        raise ModelError(f"The set of tables for {name} is empty.")
    problems, rows, adjustments = Problems(), list[Vertices](), list[Adjustment | None]()
    for row_name, *given in zip(blank.row_names(), *members, strict=True):
        reader = RowReader(row_name, names, normalize, adjustments, name)
        with problems.at(None):
            if any(row is _ABSENT for row in given):
                raise ModelError(f"{row_name} is missing.")
            rows.append(
                tuple(map(reader.distribution, given)) if extensive else reader.vertices(given[0])
            )
    problems.raise_if_any()
    return replace(blank, rows=tuple(rows)), largest(adjustments)


def _rows(node: Node, table: object) -> list[object]:
    """List the rows of a table with the last parent running fastest, however it was given."""
    axes = list(zip(node.parents, node.parent_states, strict=True))
    table = from_pandas(table, [*node.parents, node.name])
    if isinstance(table, Mapping) and not axes:
        return [table.get((), table)]
    if not isinstance(table, Mapping | RowSet | Polytope):
        count = math.prod(map(len, node.parent_states))
        table = in_order(table, f"probabilities of {node.name}")
        if not axes and not any(map(_is_row, table)):
            return [table]
        if len(table) == count:
            return table
        if not axes or len(table) != len(axes[0][1]):
            hint = "" if axes else " For several distributions, use vertices(...)."
            raise ModelError(f"The table of {node.name} has {len(table)} rows, not {count}.{hint}")
    return _nested_rows(table, axes, f"The table of {node.name}")


def _is_row(value: object) -> bool:
    return isinstance(value, Iterable | RowSet | Polytope) and not isinstance(value, str)


def _nested_rows(table: object, axes: Axes, what: str) -> list[object]:
    if not axes or table is _ABSENT or isinstance(table, RowSet | Polytope):
        return [table] * math.prod(len(states) for _, states in axes)
    parts = split_table(table, axes, what, default=_ABSENT)
    return [row for part in parts for row in _nested_rows(part, axes[1:], what)]
