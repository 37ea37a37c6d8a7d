"""The small changes to a node by which a failing case shrinks."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import TypeVar

from _exact_core.errors import ModelError
from _exact_core.names import Name
from _exact_core.testing.shrinking import in_tenths
from credal_exact.model.arrays import Row
from credal_exact.model.nodes import Node
from credal_exact.model.polytopes import Vertices

T = TypeVar("T")


def _without(items: Sequence[T], position: int) -> tuple[T, ...]:
    return (*items[:position], *items[position + 1 :])


def _rows_where(node: Node, axis: int, keep: Callable[[Name], bool]) -> tuple[Vertices, ...]:
    pairs = zip(node.configurations(), node.rows, strict=True)
    return tuple(row for configuration, row in pairs if keep(configuration[axis]))


def listed_rows(node: Node) -> tuple[Vertices, ...]:
    """Return the rows of a node, unless one has too many vertices to list."""
    if not node.listed:
        raise ModelError(f"A row of {node.name} has too many vertices to list.")
    return node.rows


def fix_parent(node: Node, parent: Name, value: Name | float | Fraction) -> Node:
    """Remove a parent, and keep the rows for one of its states."""
    axis = node.parents.index(parent)
    return replace(
        node,
        parents=_without(node.parents, axis),
        parent_states=_without(node.parent_states, axis),
        rows=_rows_where(node, axis, lambda state: state == value),
        extensive=node.extensive and len(node.parents) > 1,
    )


def drop_state(node: Node, name: Name, position: int, heir: int) -> Node:
    """Remove a state of a parent, or give the mass of one of its own to another."""
    if name == node.name:

        def merged(vertex: Row) -> Row:
            rest = list(_without(vertex, position))
            rest[heir] += vertex[position]
            return tuple(rest)

        rows = tuple(tuple(map(merged, row)) for row in listed_rows(node))
        return replace(node, states=_without(node.states, position), rows=rows)
    axis, states = node.parents.index(name), list(node.parent_states)
    gone, states[axis] = states[axis][position], _without(states[axis], position)
    return replace(
        node, parent_states=tuple(states), rows=_rows_where(node, axis, lambda s: s != gone)
    )


def plainer(node: Node) -> Iterator[Callable[[], Node]]:
    """Yield ways to drop a table or a vertex, or to make a row uniform or round."""
    uniform = (Fraction(1, len(node.states)),) * len(node.states)

    def with_row(number: int, row: tuple[Row, ...]) -> Node:
        return replace(node, rows=(*node.rows[:number], row, *node.rows[number + 1 :]))

    if node.extensive:
        yield partial(replace, node, extensive=False)
        for table in range(node.table_count if node.table_count > 1 else 0):
            yield partial(replace, node, rows=tuple(_without(row, table) for row in node.rows))
    for number, row in enumerate(node.rows if node.listed else ()):
        if set(row) != {uniform}:
            yield partial(with_row, number, (uniform,) * (len(row) if node.extensive else 1))
        if (rounded := tuple(map(in_tenths, row))) != row:
            yield partial(with_row, number, rounded)
        for vertex in range(len(row) if len(row) > 1 and not node.extensive else 0):
            yield partial(with_row, number, _without(row, vertex))
