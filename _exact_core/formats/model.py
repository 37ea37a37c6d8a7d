"""A discrete Bayesian network, as the readers give it and the writers take it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeAlias

from flint import fmpq

from _exact_core.errors import ModelError, Problems
from _exact_core.names import Name
from _exact_core.rows import Adjustment, describe_row

Rows: TypeAlias = tuple[tuple[fmpq, ...], ...]


class DiscreteNode(NamedTuple):
    """A variable with its table. `rows` run with the last parent fastest, and each sums to 1.

    A credal network from JavaBayes has `other_tables`, each of which may hold in place of `rows`.
    """

    name: Name
    states: tuple[Name, ...]
    parents: tuple[Name, ...]
    rows: Rows
    other_tables: tuple[Rows, ...] = ()


class Normal(NamedTuple):
    """A normal distribution whose mean is `constant` plus a slope times each continuous parent."""

    constant: fmpq
    slopes: dict[Name, fmpq]
    variance: fmpq


class NormalNode(NamedTuple):
    """A continuous variable from Hugin, with a normal for each row of its discrete parents."""

    name: Name
    parents: tuple[Name, ...]
    rows: tuple[Normal, ...]


class ImpossibleRow(NamedTuple):
    """A row that a Netica file leaves out, because its parents cannot be in the states `given`."""

    child: Name
    given: dict[Name, Name]
    place: str


class DiscreteModel(NamedTuple):
    """A checked network: it has no cycle, no duplicate name, and no incomplete table.

    `notes` say what the reader passed over. No discrete node depends on the `normal_nodes`.
    """

    name: str
    nodes: tuple[DiscreteNode, ...]
    adjustment: Adjustment | None = None
    notes: tuple[str, ...] = ()
    normal_nodes: tuple[NormalNode, ...] = ()
    impossible_rows: tuple[ImpossibleRow, ...] = ()

    def check_impossible_rows(self, can_occur: Callable[[Mapping[Name, Name]], bool]) -> None:
        """Raise ModelError if a row that was left out is needed. `can_occur` asks the network."""
        problems = Problems()
        for child, given, place in self.impossible_rows:
            if can_occur(given):
                row = describe_row(child, given.items())
                message = f"{row} is marked @imposs, but that case can occur. Fill in the row."
                problems.add(ModelError(message), place)
        problems.raise_if_any()
