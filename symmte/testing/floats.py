"""A network in plain floats, for an engine that does not want to learn symmte's own types."""

from __future__ import annotations

import itertools
from bisect import bisect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from _exact_core.aliases import Name
from _exact_core.errors import QueryError
from _exact_core.names import ByName
from _exact_core.rationals import to_rational
from _exact_core.testing.peers import float_rows
from _exact_core.testing.truths import Floats
from symmte.algebra import expressions, trees
from symmte.algebra.intervals import AFTER, BEFORE, Cut, Span, cut
from symmte.algebra.leaves import Leaf
from symmte.algebra.potentials import Array
from symmte.algebra.trees import Arc, Region, Tree
from symmte.algebra.variables import Continuous, Discrete, Form, Variable
from symmte.engine.float_trees import Columns, FloatBranches, piece_numbers
from symmte.model.conditionals import Conditional, ConditionalTable
from symmte.model.deterministic import Deterministic
from symmte.network import Network
from symmte.numbers.domains import EXACT
from symmte.numbers.signs import to_float


class FloatSpan(NamedTuple):
    """An interval, with whether it holds each of its ends."""

    low: float
    high: float
    has_low: bool
    has_high: bool

    def holds(self, x: float | Floats) -> bool | NDArray[np.bool_]:
        """Tell whether a number, or each number of an array, lies inside."""
        x = np.asarray(x, dtype=float)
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
    A sloped side is a span for a linear form, such as "x - y", which the node's `forms` explains.
    """

    where: dict[Name, Name | FloatSpan]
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
        family = (*self._conditional.parents, self._conditional.variable)
        states = [np.array(v.states, dtype=object) for v in family if isinstance(v, Discrete)]
        if len(states) < len(family):
            raise QueryError(f"{self.name} or a parent is continuous, so use pieces or density.")
        if isinstance(self._conditional, ConditionalTable):
            return np.reshape(float_rows(self._conditional.rows), list(map(len, states)))
        return self.density(dict(zip((*self.parents, self.name), np.ix_(*states), strict=True)))

    @property
    def is_deterministic(self) -> bool:
        """Whether the variable is a function of its parents, with a `value` and no density."""
        return isinstance(self._conditional, Deterministic)

    def value(self, values: Mapping[Name, ArrayLike]) -> Floats:
        """Compute a deterministic variable from a state or a number for each parent."""
        if not isinstance(self._conditional, Deterministic):
            raise QueryError(f"{self.name} is not deterministic, so use table, pieces or density.")
        at = {name: np.asarray(values[name]) for name in self.parents}
        return expressions.evaluate(self._conditional.expression, at).astype(float)[()]

    @cached_property
    def forms(self) -> dict[str, dict[str, int]]:
        """The coefficient of each variable, for each linear form that the pieces name."""
        found = (v for region, _ in self._leaves for v in region if isinstance(v, Form))
        return {form.name: {v.name: c for v, c in form.terms} for form in found}

    @cached_property
    def _leaves(self) -> list[tuple[Region, Leaf]]:
        family = (*self._conditional.parents, self._conditional.variable)
        return list(trees.branches(self._conditional.tree, Region.of(family)))

    @cached_property
    def _in_floats(self) -> FloatBranches:
        return FloatBranches(self._leaves)

    @cached_property
    def _constants(self) -> Floats:
        """The value of each leaf, or NaN if it varies. The last is for points in no leaf."""
        leaves = (leaf for _, leaf in self._leaves)
        values = [np.nan if x.names else to_float(trees.scalar(x, EXACT)) for x in leaves]
        return np.array([*values, 0.0])

    @cached_property
    def pieces(self) -> list[FloatPiece]:
        """The leaves of the mixed tree."""
        return [
            FloatPiece({v.name: _label(v, arc) for v, arc in region.items()}, _terms(leaf))
            for region, leaf in self._leaves
        ]

    def density(self, values: Mapping[Name, ArrayLike]) -> Floats:
        """Evaluate at a state or a number for the variable and each parent. Arrays broadcast.

        A value on a cut gets the piece that owns the cut.
        """
        at = {name: np.asarray(values[name]) for name in (*self.parents, self.name)}
        numbers = np.zeros(np.broadcast_shapes(*(array.shape for array in at.values())), int)
        numbers += _leaf_numbers(self._conditional.tree, at, itertools.count())
        continuous = [v for v in self._conditional.variables if isinstance(v, Continuous)]
        points = {
            v.name: np.broadcast_to(at[v.name].astype(float), numbers.shape) for v in continuous
        }
        for v in continuous:
            numbers[(pieces_at(v, v.span, at) != 0) | np.isinf(points[v.name])] = -1
        total = np.array(self._constants[numbers])
        if (varies := np.isnan(total)).any():
            chosen: Columns = {name: column[varies] for name, column in points.items()}
            with np.errstate(all="ignore"):
                total[varies] = np.exp(self._in_floats.log_values(numbers[varies], chosen))
        return total[()]


def _leaf_numbers(tree: Tree, at: Columns, counter: Iterator[int]) -> Array | int:
    """Return the number, from the left, of the leaf that holds each point, or -1 if none does."""
    if isinstance(tree, Leaf):
        return next(counter)
    if isinstance(variable := tree.variable, Continuous):
        pieces = pieces_at(variable, tree.cuts, at)
        arcs = [pieces == number for number in range(len(tree.children))]
    else:
        arcs = [at[variable.name] == state for state in cast(Discrete, variable).states]
    found: Array | int = -1
    for is_taken, child in zip(arcs, tree.children, strict=True):
        found = np.where(is_taken, _leaf_numbers(child, at, counter), found)
    return found


def pieces_at(form: Continuous, cuts: tuple[Cut, ...], at: Columns) -> Array:
    """Do as `piece_numbers` for a variable or a linear form, whose values may be fractions.

    Where rounding a fraction or a sum could carry it across a cut, the value is taken exactly.
    """
    if not isinstance(form, Form) and at[form.name].dtype.kind in "fi":
        return piece_numbers(cuts, at[form.name])
    columns = np.broadcast_arrays(*(at[v.name] for v, _ in form.terms))
    terms = [c * column.astype(float) for (_, c), column in zip(form.terms, columns, strict=True)]
    total, error = np.sum(terms, axis=0), 1e-14 * sum(map(abs, terms))
    numbers = np.array(piece_numbers(cuts, total))
    near = np.any([abs(total - end.rank) <= error for end in cuts if end.is_finite], axis=0)
    for index in map(tuple, np.argwhere(near & np.isfinite(total))):
        pairs = zip(form.terms, columns, strict=True)
        value = sum(c * to_rational(column[index]) for (_, c), column in pairs)
        numbers[index] = bisect(cuts, cut(value, BEFORE)) - 1
    return numbers


def _label(variable: Variable, arc: Arc) -> Name | FloatSpan:
    if isinstance(arc, Span):
        return _span(arc)
    assert isinstance(variable, Discrete)
    return variable.states[arc]


def _span(span: Span) -> FloatSpan:
    return FloatSpan(
        span.low.rank, span.high.rank, span.low.side == BEFORE, span.high.side == AFTER
    )


def _terms(leaf: Leaf) -> list[FloatTerm]:
    return [
        FloatTerm(
            to_float(coefficient),
            {z: power for z, power, _ in monomial.factors if power},
            {z: to_float(rate) for z, _, rate in monomial.factors if rate != 0},
        )
        for monomial, coefficient in leaf.terms.items()
    ]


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
            net.parents[variable.name],
            net._conditionals[variable.name],
        )
    return nodes
