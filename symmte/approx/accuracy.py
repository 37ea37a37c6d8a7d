"""How far an approximation is from the truth: Definition 7, and the total variation."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from flint import arb

from _exact_core.errors import QueryError
from symmte.algebra import trees
from symmte.algebra.intervals import Span, spans
from symmte.algebra.leaves import Leaf
from symmte.algebra.potentials import Array
from symmte.algebra.trees import Tree
from symmte.algebra.variables import Continuous, Discrete, Variable
from symmte.approx.arithmetic import in_floating_point, require_accuracy
from symmte.approx.questions import DensityLike, numeric_tree
from symmte.model.mixed_tree import MixedTree
from symmte.numbers.domains import FLOATS, Floats
from symmte.numbers.signs import to_float
from symmte.paper.boxes import Geometry
from symmte.paper.operations import total

if TYPE_CHECKING:
    from sympy import Expr

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)
_PANELS = 16


def divergence(true: DensityLike, approximate: DensityLike) -> Expr | float:
    """Return the divergence of Definition 7, ∫ p (p − q)², between two normalised densities.

    For two mixed trees it is exact. For posteriors of one variable it is a float.

    >>> import symmte
    >>> x = symmte.Continuous("x", 0, 1)
    >>> divergence(MixedTree.split(x, [3, 1], cuts=[0.5]), MixedTree.split(x, [2]))
    1/4
    """
    if isinstance(true, MixedTree) and isinstance(approximate, MixedTree):
        _common_variables(true, approximate)
        p, q = (tree / tree.mass() for tree in (true, approximate))
        return (p * (p - q) * (p - q)).mass()
    return distances(true, approximate)[0]


def total_variation(true: DensityLike, approximate: DensityLike) -> float:
    """Return `½ ∫ |p − q|`, the most by which two densities differ on any event.

    >>> import symmte
    >>> coin = symmte.Discrete("Coin", ["heads", "tails"])
    >>> total_variation(MixedTree.split(coin, [1, 3]), MixedTree.split(coin, [1, 1]))
    0.25
    """
    return distances(true, approximate)[1]


def distances(true: DensityLike, approximate: DensityLike) -> tuple[float, float]:
    """Return the divergence and the total variation, by quadrature between the cuts of both."""
    both = [numeric_tree(each, "An error") for each in (true, approximate)]
    variable, *others = _common_variables(*both)
    if others:
        raise QueryError("This needs densities of one variable.")
    widths, p, q = in_floating_point([tree.root for tree in both], partial(_tabulate, variable))
    return float(widths @ (p * (p - q) ** 2)), float(widths @ abs(p - q) / 2)


def _common_variables(first: MixedTree, second: MixedTree) -> tuple[Variable, ...]:
    if not first.variables:
        raise QueryError("An error is measured between densities, and this tree has no variable.")
    if set(first.variables) != set(second.variables):
        raise QueryError(f"The variables differ: {first.variables} and {second.variables}.")
    return first.variables


def _tabulate(variable: Variable, both: list[Tree], geometry: Geometry) -> Array:
    """Return a row of quadrature weights, and a row with the values of each normalised tree."""
    masses = [require_accuracy(total(tree, [variable], geometry.domain)) for tree in both]
    if not all(mass > 0 for mass in masses):
        raise QueryError("A density needs a positive mass.")
    both = [trees.scale(tree, 1 / mass) for tree, mass in zip(both, masses, strict=True)]
    if isinstance(variable, Discrete):
        states = range(len(variable.states))
        rows = [[trees.value_at({variable: s}, t, geometry.domain) for s in states] for t in both]
        return np.array([[1] * len(states), *rows], dtype=float)
    assert isinstance(variable, Continuous)
    cuts = {cut for t in both for node in trees.nodes(t) for cut in getattr(node, "cuts", ())}
    blocks = []
    for span in spans(sorted(cuts.union(variable.span))):
        leaves = [trees.leaves(trees.restrict(tree, variable, span))[0] for tree in both]
        if not span.is_point and any(leaf.terms for leaf in leaves):
            points, widths = _quadrature(span, leaves)
            blocks.append([widths, *(_values(f, variable.name, points, geometry) for f in leaves)])
    return np.concatenate(blocks, axis=1)


def _values(leaf: Leaf, name: str, points: Array, geometry: Geometry) -> Array:
    if isinstance(geometry.domain, Floats):
        return np.asarray(leaf.evaluate({name: points}, FLOATS) + np.zeros(len(points)))
    return np.array([float(arb(leaf.evaluate({name: arb(x)}, geometry.domain))) for x in points])


def _quadrature(span: Span, leaves: Sequence[Leaf]) -> tuple[Array, Array]:
    """Return Gauss nodes and weights on panels, which narrow at the ends if terms are steep."""
    factors = [factor for leaf in leaves for m in leaf.terms for factor in m.factors]
    rates = [(power, abs(to_float(rate))) for _, power, rate in factors if rate != 0]
    low, high = span.low.rank, span.high.rank
    if high - low == np.inf:
        tail = max((60 + 3 * power) / rate for power, rate in rates)
        low, high = (low, low + tail) if span.low.is_finite else (high - tail, high)
    edges = np.linspace(low, high, _PANELS + 1)
    if (steepest := max([rate for _, rate in rates], default=0)) * (high - low) > _PANELS:
        steps = np.geomspace(0.1 / steepest, high - low, 8 * _PANELS)[:-1]
        edges = np.unique([*edges, *(low + steps), *(high - steps)])
    halves = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + halves * (_NODES + 1)).ravel(), (halves * _WEIGHTS).ravel()
