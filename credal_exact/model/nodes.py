"""A variable of a credal network, with its credal set."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import TypeAlias

import numpy as np

from _exact_core.aliases import Name, StateLike, VariableLike
from _exact_core.display import Plotted
from _exact_core.errors import ModelError, UnknownNameError
from _exact_core.names import position, resolve
from _exact_core.rows import describe_row
from credal_exact.model.arrays import Array, Row, integer_array, over_common_denominator
from credal_exact.model.polytopes import Polytope, Unlisted, Vertices, contaminate, extremes

MAX_ROWS = 1_000_000


class Auxiliary(str):
    """The name of a variable that a query adds for its own use, and that users never see."""


@dataclass(frozen=True, repr=False)
class Node(Plotted):
    """A variable with its credal set.

    `rows` has the vertices of each row, with the last parent running fastest. If the set is
    separately specified, every row picks its vertex freely. If it is `extensive`, all rows pick
    the same position: vertex k of each row together form table k. A row with very many
    vertices is kept as its intervals or constraints.

    >>> from credal_exact import example
    >>> example("sprinkler")["Rain"].row("no")
    <Polytope: (1/10, 9/10), (1/5, 4/5)>
    """

    name: Name
    states: tuple[Name, ...]
    parents: tuple[Name, ...]
    parent_states: tuple[tuple[Name, ...], ...]
    rows: tuple[Vertices, ...]
    extensive: bool = False

    def __repr__(self) -> str:
        given = f" | {', '.join(map(str, self.parents))}" if self.parents else ""
        return f"<K({self.name}{given}): {len(self.states)} states, {self.kind}>"

    @cached_property
    def precise(self) -> bool:
        """Whether the set holds a single table."""
        return self.listed and all(len(row) == 1 for row in self.rows)

    @cached_property
    def listed(self) -> bool:
        """Whether every row is kept as the list of its vertices."""
        return not any(isinstance(row, Unlisted) for row in self.rows)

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

    def row_names(self) -> list[str]:
        """Name the rows, as in P(Cancer | Smoker=yes)."""
        return [
            describe_row(self.name, zip(self.parents, configuration, strict=True))
            for configuration in self.configurations()
        ]

    def row(self, *configuration: StateLike) -> Polytope:
        """Return the set of distributions given a state for each of the parents."""
        if len(configuration) != len(self.parents):
            raise UnknownNameError(
                f"A row of {self.name} is named by a state for each of its parents "
                f"{self.parents}, not by {configuration!r}."
            )
        index = 0
        for state, states, parent in zip(
            configuration, self.parent_states, self.parents, strict=True
        ):
            index = index * len(states) + position(state, states, parent)
        row = self.rows[index]
        return Polytope(row if isinstance(row, Unlisted) else tuple(dict.fromkeys(row)))

    def pick(self, vertices: Sequence[int | Row] | None) -> Node:
        """Return the precise node with one vertex of each row, given by itself or by its position.

        With None, any vertex will do.
        """
        if self.precise and not (vertices and isinstance(vertices[0], tuple)):
            return replace(self, extensive=False) if self.extensive else self

        def vertex(row: Vertices, pick: int | Row | None) -> Row:
            if isinstance(pick, tuple):
                return pick
            if pick is None:
                return row.maximize([0] * len(self.states)) if isinstance(row, Unlisted) else row[0]
            return row[pick if pick < len(row) else 0]

        picks = [None] * len(self.rows) if vertices is None else vertices
        return replace(self, rows=tuple(zip(map(vertex, self.rows, picks))), extensive=False)

    def outline(self, state: int | None) -> Node:
        """Return the node with only a few vertices of each large row.

        They are those with the least and the greatest probability of the state at position
        `state`. With None, they allow between them every state that the row allows.
        """

        def few(row: Unlisted) -> Vertices:
            return row.cover if state is None else tuple(dict.fromkeys(extremes(row, state)))

        rows = (few(row) if isinstance(row, Unlisted) else row for row in self.rows)
        return replace(self, rows=tuple(rows))

    def with_vertices(self, limit: int) -> Node:
        """Return the node with its large rows listed. Refuse one with over `limit` vertices."""
        rows = (row.vertices(limit) if isinstance(row, Unlisted) else row for row in self.rows)
        return replace(self, rows=tuple(rows))

    def fixed(self, state: int) -> Node:
        """Return the node with no parents that is certain to be in the state at this position."""
        certain = tuple(Fraction(i == state) for i in range(len(self.states)))
        return Node(self.name, self.states, (), (), ((certain,),))

    @cached_property
    def envelope(self) -> tuple[Array, int]:
        """The least and the greatest value of each entry as integers, and their denominator.

        The first axis has the least and then the greatest. The others are as in `integers`.
        """
        if self.listed:
            table, denominator = self.integers
            return np.array([table.min(axis=0), table.max(axis=0)]), denominator
        ranges = np.array([Polytope(row).intervals() for row in self.rows], object)
        shape = (2, *map(len, self.parent_states), len(self.states))
        return integer_array(np.moveaxis(ranges, -1, 0).reshape(shape))

    def contaminate(self, level: Fraction) -> Node:
        """Return the node in which a share `level` of each row may be any distribution."""
        if self.kind == "extensive" and len(self.rows) > 1:
            raise ModelError(
                f"{self.name} has an extensive set, and contamination works row by row. "
                "Leave it out with variables=."
            )
        rows = tuple(contaminate(row, level) for row in self.rows)
        return replace(self, rows=rows, extensive=False)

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


Nodes = Mapping[Name, Node]
VariablesLike: TypeAlias = VariableLike | Iterable[VariableLike]


def find(nodes: Nodes, variable: object) -> Node:
    """Return the node that a name, a sympy symbol or another network's node stands for."""
    name = variable.name if isinstance(variable, Node) else variable
    return nodes[resolve(name, nodes, "variable")]


def find_all(nodes: Nodes, variables: object) -> list[Node]:
    """Return the nodes for one name, or for a collection of names. A repeated one counts once."""
    if isinstance(variables, str) or not isinstance(variables, Iterable):
        return [find(nodes, variables)]
    return list({node.name: node for node in (find(nodes, name) for name in variables)}.values())
