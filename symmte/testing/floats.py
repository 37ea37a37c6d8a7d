"""A network in plain floats, for an engine that does not want to learn symmte's own types."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from _exact_core.errors import QueryError
from _exact_core.names import ByName, Name
from _exact_core.testing.truths import Floats
from symmte.algebra.intervals import AFTER, BEFORE, Span
from symmte.algebra.variables import Continuous, Discrete
from symmte.model.conditionals import Conditional, ConditionalTable
from symmte.model.mixed_tree import MixedTree
from symmte.network import Network
from symmte.numbers.signs import to_float


class FloatSpan(NamedTuple):
    """An interval, with whether it holds each of its ends."""

    low: float
    high: float
    has_low: bool
    has_high: bool

    def holds(self, x: Any) -> Any:
        """Tell whether a number, or each number of an array, lies inside."""
        above = x >= self.low if self.has_low else x > self.low
        return above & (x <= self.high if self.has_high else x < self.high)


class FloatTerm(NamedTuple):
    """coefficient · Π z^powers[z] · exp(Σ rates[z] · z)"""

    coefficient: float
    powers: dict[str, int]
    rates: dict[str, float]


class FloatPiece(NamedTuple):
    """A sum of terms, which holds `where` variables have a state or lie in a `FloatSpan`.

    Every continuous member of the family has a span. A discrete one that is absent may be anything.
    """

    where: dict[Name, Any]
    terms: list[FloatTerm]


@dataclass(frozen=True, repr=False)
class FloatNode:
    """A variable and its conditional, rescaled to mass 1. It has `states` or else a `range`."""

    name: Name
    states: tuple[Name, ...] | None
    range: tuple[float, float] | None
    parents: tuple[Name, ...]
    _conditional: Conditional

    def __repr__(self) -> str:
        return f"<FloatNode {self.name!r} on {self.states or self.range}, given {self.parents}>"

    @cached_property
    def table(self) -> Floats:
        """The table of a discrete family, with an axis for each parent and then its own."""
        conditional = self._conditional
        family = (*conditional.parents, conditional.variable)
        states = [member.states for member in family if isinstance(member, Discrete)]
        if len(states) < len(family):
            raise QueryError(f"{self.name} or a parent is continuous, so use pieces or density.")
        if isinstance(conditional, ConditionalTable):
            entries = [to_float(entry) for row in conditional.rows for entry in row]
            return np.reshape(entries, [len(own) for own in states])
        grids = np.meshgrid(*(np.array(own, dtype=object) for own in states), indexing="ij")
        return self.density({member.name: grid for member, grid in zip(family, grids, strict=True)})

    @cached_property
    def pieces(self) -> list[FloatPiece]:
        """The leaves of the mixed tree."""
        family = (*self._conditional.parents, self._conditional.variable)
        ranges = {member.name: member.span for member in family if isinstance(member, Continuous)}
        pieces = []
        for path, leaf in MixedTree(self._conditional.tree, family).branches():
            where = {v: _span(a) if isinstance(a, Span) else a for v, a in (ranges | path).items()}
            terms = [
                FloatTerm(
                    to_float(coefficient),
                    {z: power for z, power, _ in monomial.factors if power},
                    {z: to_float(rate) for z, _, rate in monomial.factors if rate != 0},
                )
                for monomial, coefficient in leaf.terms.items()
            ]
            pieces.append(FloatPiece(where, terms))
        return pieces

    def density(self, values: Mapping[Name, Any]) -> Floats:
        """Evaluate at a state or a number for the variable and each parent. Arrays broadcast."""
        family = (*self.parents, self.name)
        at = {name: np.asarray(values[name]) for name in family}
        total = np.zeros(np.broadcast_shapes(*(array.shape for array in at.values())))
        for where, terms in self.pieces:
            inside: Any = True
            for name, arc in where.items():
                inside = inside & (
                    arc.holds(at[name]) if isinstance(arc, FloatSpan) else at[name] == arc
                )
            with np.errstate(over="ignore", invalid="ignore"):  # outside the piece, anything goes
                total += np.where(inside, sum(_value(term, at) for term in terms), 0)
        return total[()]


def _span(span: Span) -> FloatSpan:
    return FloatSpan(
        span.low.rank, span.high.rank, span.low.side == BEFORE, span.high.side == AFTER
    )


def _value(term: FloatTerm, at: Mapping[Name, Any]) -> Any:
    value = term.coefficient * np.exp(sum(rate * at[z] for z, rate in term.rates.items()))
    for z, power in term.powers.items():
        value = value * at[z].astype(float) ** power
    return value


def as_floats(net: Network) -> dict[Name, FloatNode]:
    """Return each variable's conditional in floats, with parents before their children.

    >>> import symmte
    >>> as_floats(symmte.example("garden"))["Rain"].table
    array([0.7, 0.3])
    """
    nodes = ByName[FloatNode]()
    for variable in net._model.variables:
        nodes[variable.name] = FloatNode(
            variable.name,
            variable.states if isinstance(variable, Discrete) else None,
            _span(variable.span)[:2] if isinstance(variable, Continuous) else None,
            net.parents(variable),
            net._conditionals[variable.name],
        )
    return nodes
