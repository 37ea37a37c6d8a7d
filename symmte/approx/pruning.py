"""Pruning mixed trees: section 5.1 of the paper, for coefficients of any domain."""

from __future__ import annotations

import math
import numbers
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from typing import Any

import numpy as np
from flint import arb

from _exact_core.budget import check_time
from _exact_core.errors import ModelError, QueryError
from symmte.algebra import trees
from symmte.algebra.enclosures import lowest_below_zero
from symmte.algebra.intervals import Span
from symmte.algebra.leaves import UNIT, Leaf
from symmte.algebra.potentials import SYMBOLIC, tree_complexity
from symmte.algebra.trees import Split, Tree
from symmte.algebra.variables import Discrete, Variable
from symmte.approx.boxes import Box, Geometry, estimate, leaf_mean, term_profiles, term_range
from symmte.approx.checks import check_count
from symmte.model.mixed_tree import MixedTree
from symmte.numbers.constants import Value
from symmte.numbers.domains import BALLS, EXACT


@dataclass(frozen=True)
class Setting:
    """How hard to prune. `alpha` counts the terms besides the constant, and None keeps all."""

    alpha: int | None = 2
    eps_join: float = 0
    eps_dis: float = 0

    def __post_init__(self) -> None:
        if self.alpha == math.inf:
            object.__setattr__(self, "alpha", None)
        if self.alpha is not None:
            check_count(self.alpha, "alpha")
        if not (isinstance(self.eps_join, numbers.Real) and self.eps_join >= 0):
            raise QueryError(f"eps_join must be a number of at least 0, not {self.eps_join!r}.")
        if not (isinstance(self.eps_dis, numbers.Real) and 0 <= self.eps_dis < 0.5):
            raise QueryError(f"eps_dis must be at least 0 and below 0.5, not {self.eps_dis!r}.")

    @classmethod
    def choose(cls, name: str | None, *parameters: Any) -> Setting:
        """Return the setting of Table 2 that is called `name`, or else that of `parameters`."""
        given = cls(*parameters)
        if name is None:
            return given
        if str(name).upper() not in SETTINGS:
            raise QueryError(f"The setting is one of {', '.join(SETTINGS)}, not {name!r}.")
        if given != cls():
            raise QueryError("Give a setting by name or alpha, eps_join and eps_dis, not both.")
        return SETTINGS[name.upper()]

    @property
    def xi(self) -> float:
        """The divergence of (½ − ε, ½ + ε) from the uniform distribution."""
        return _from_uniform([0.5 - float(self.eps_dis), 0.5 + float(self.eps_dis)])


SETTINGS = {  # Table 2
    "A": Setting(2, 0, 0),
    "B": Setting(2, 0.005, 0),
    "C": Setting(2, 0.005, 0.01),
    "D": Setting(2, 0.05, 0),
    "E": Setting(2, 0.05, 0.01),
}


def _from_uniform(probabilities: list[float]) -> float:
    """Return the Kullback-Leibler divergence of a distribution from the uniform one."""
    return max(0, sum(p * math.log(p * len(probabilities)) for p in probabilities if p))


class Pruner:
    """Prunes one tree over `variables`.

    Every step keeps the weight of the piece that it changes, and keeps it non-negative. No step
    makes a zero positive, so impossible evidence stays impossible.
    """

    def __init__(
        self, tree: Tree, variables: Collection[Variable], setting: Setting, geometry: Geometry
    ) -> None:
        self.tree, self.variables, self.setting, self.geometry = tree, variables, setting, geometry

    def pruned(self) -> Tree:
        states = math.prod(len(v.states) for v in self.variables if isinstance(v, Discrete))
        return self.prune(self.tree, self.geometry.whole(self.variables), states)

    def prune(self, node: Tree, box: Box, copies: int) -> Tree:
        """PRUNE. `copies` counts the discrete configurations that share this node."""
        if isinstance(node, Split) and len(node.split_names) == 1 and _ends_in_leaves(node):
            node = self.prune_merge(node, box, copies) if node.cuts else self.prune_discrete(node)
        if isinstance(node, Leaf):
            return self.prune_terms(node, box)
        copies //= 1 if node.cuts else len(node.children)
        below = self.geometry.below(node, box)
        return node.with_children([self.prune(child, inner, copies) for child, inner in below])

    def prune_terms(self, leaf: Leaf, box: Box) -> Leaf:
        """PRUNE TERMS: move the maxima of the lightest terms into the constant, and rescale."""
        alpha, terms = self.setting.alpha, leaf.terms
        if alpha is None or len(terms) - (UNIT in terms) <= alpha or not _has_mean(leaf, box):
            return leaf
        ranked = sorted(term_profiles(leaf, box), key=itemgetter(0), reverse=True)
        _, means, maxima, monomials = zip(*ranked, strict=True)
        if estimate(before := sum(means, terms.get(UNIT, 0))) <= 0:
            return leaf
        constant = sum(maxima[alpha:], terms.get(UNIT, 0))
        scale = before / sum(means[:alpha], constant)
        kept = {monomial: terms[monomial] * scale for monomial in monomials[:alpha]}
        return Leaf(kept | Leaf.constant(constant * scale).terms)

    def prune_merge(self, node: Split, box: Box, copies: int) -> Tree:
        """PRUNE MERGE: from left to right, join each piece to the one before if that is cheap."""
        if not self.setting.eps_join or self._delta is None:
            return node
        cuts, leaves = list(node.cuts[:2]), trees.leaves(node)
        pieces = leaves[:1]
        for leaf, end in zip(leaves[1:], node.cuts[2:], strict=True):
            low, middle = cuts[-2:]
            left, right, both = (
                {**box, node.variable.name: self.geometry.side(node.variable.name, Span(*ends))}
                for ends in ((low, middle), (middle, end), (low, end))
            )
            if (merged := self._merged([(pieces[-1], left), (leaf, right)], both, copies)) is None:
                pieces.append(leaf)
                cuts.append(end)
            else:
                pieces[-1], cuts[-1] = merged, end
        return trees.split(node.variable, pieces, cuts)

    def _merged(self, parts: list[tuple[Leaf, Box]], both: Box, copies: int) -> Leaf | None:
        """Return K · (p₁f₁ + p₂f₂), if its divergence from two pieces is below ε_join."""
        check_time()
        if not all(f.terms and all(side.regular for side in box.values()) for f, box in parts):
            return None if any(f.terms for f, _ in parts) else parts[0][0]
        weights = [leaf_mean(f, box) * _volume(box) for f, box in parts]
        mixture = Leaf.sum([f * p for (f, _), p in zip(parts, weights, strict=True)])
        if min(map(estimate, weights)) <= 0 or not _is_nonnegative(mixture, both):
            return None
        merged: Leaf = mixture * (sum(weights) / (leaf_mean(mixture, both) * _volume(both)))
        scale = 1 / self._delta
        error = sum(_mean_square(f * scale, merged * scale, box) * _volume(box) for f, box in parts)
        return merged if estimate(error * copies) < float(self.setting.eps_join) else None

    @cached_property
    def _delta(self) -> Value:
        """Δ of Definition 7, or None if the tree has no finite and positive weight."""
        try:
            weight = self.geometry.weight(self.tree, self.variables)
        except ModelError:
            return None
        return weight if estimate(weight) > 0 else None

    def prune_discrete(self, node: Split) -> Tree:
        """PRUNE DISCRETE: replace nearly uniform numbers by their average."""
        leaves = trees.leaves(node) if self.setting.eps_dis else []
        if not leaves or any(leaf.terms.keys() != {UNIT} for leaf in leaves):
            return node
        values = [leaf.terms[UNIT] for leaf in leaves]
        if min(map(estimate, values)) <= 0:
            return node
        total = sum(values)
        divergence = _from_uniform([float(estimate(value / total)) for value in values])
        return Leaf.constant(total / len(values)) if divergence < self.setting.xi else node


def _ends_in_leaves(node: Split) -> bool:
    return all(isinstance(child, Leaf) for child in node.children)


def _has_mean(leaf: Leaf, box: Box) -> bool:
    irregular = [name for name, side in box.items() if not side.regular]
    return not irregular or leaf.names.isdisjoint(irregular)


def _volume(box: Box) -> Value:
    return math.prod([side.width for side in box.values()])


def _is_nonnegative(leaf: Leaf, box: Box) -> bool:
    """Tell whether a leaf is nowhere negative, which it may well be outside its own piece."""
    ranges = [term_range(monomial, value, box) for monomial, value in leaf.terms.items()]
    if estimate(sum([least for least, _ in ranges])) >= 0:
        return True
    with BALLS:
        enclosed = leaf.map(lambda value: arb(estimate(value)))
        tolerance = arb(estimate(leaf_mean(leaf, box))) / 10**12
        spans = {name: box[name].span for name in leaf.names}
        return tolerance > 0 and not lowest_below_zero(enclosed, spans, tolerance, BALLS)


def _mean_square(leaf: Leaf, other: Leaf, box: Box) -> Value:
    """Return the mean of leaf · (leaf − other)², the integrand of Definition 7."""
    gap = leaf + other * -1
    quick = _mean_square_by_quadrature(leaf, gap, box)
    return leaf_mean(gap * gap * leaf, box) if quick is None else quick


_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(6)


def _mean_square_by_quadrature(leaf: Leaf, gap: Leaf, box: Box) -> float | None:
    """Spare gentle leaves in floats their cube of terms. This is good to about four digits."""
    monomials, names = list(leaf.terms | gap.terms), sorted(leaf.names | gap.names)
    if not 0 < len(names) <= 5 or not isinstance(box[names[0]].width, float):
        return None
    rates = np.zeros((len(names), len(monomials)))
    for column, monomial in enumerate(monomials):
        for name, _, rate in monomial.factors:
            rates[names.index(name), column] = rate
    values, weights = np.ones((1, len(monomials))), np.ones(1)
    for name, own in zip(names, rates, strict=True):
        side = box[name]
        if abs(own).max() * side.width > 4:
            return None
        along = np.exp(np.outer(side.low + side.width * (_NODES + 1) / 2, own))
        values = (values[:, None] * along).reshape(-1, len(monomials))
        weights = np.outer(weights, _WEIGHTS / 2).ravel()
    height, distance = (values @ [f.terms.get(m, 0) for m in monomials] for f in (leaf, gap))
    return float(weights @ (height * distance**2))


def prune(tree: Any, alpha: int | None = 2, eps_join: float = 0, eps_dis: float = 0) -> MixedTree:
    """PRUNE a mixed tree, or the tree of a posterior. The result has exactly the same weight.

    >>> import sympy, symmte
    >>> x = symmte.Continuous("x", 0, 1)
    >>> steps = symmte.MixedTree.split(x, [1.02, 0.98], cuts=[0.5])
    >>> prune(steps, eps_join=0.005)({x: 0.25})
    1
    """
    tree = getattr(tree, "tree", tree)
    if not isinstance(tree, MixedTree):
        raise QueryError(f"Pruning needs a MixedTree or a posterior, not {tree!r:.60}.")
    if tree_complexity(tree.root) == SYMBOLIC:
        raise QueryError("Pruning needs numbers, but the tree depends on a symbol.")
    setting = Setting(alpha, eps_join, eps_dis)
    root = Pruner(tree.root, tree.variables, setting, Geometry(EXACT)).pruned()
    return MixedTree(root, tree.variables)


def prune_terms(tree: Any, alpha: int) -> MixedTree:
    """PRUNE TERMS: leave each leaf a constant and at most `alpha` other terms."""
    return prune(tree, alpha)


def prune_merge(tree: Any, eps: float) -> MixedTree:
    """PRUNE MERGE: join neighbouring pieces while the divergence of each step is below `eps`."""
    return prune(tree, None, eps_join=eps)


def prune_discrete(tree: Any, eps: float) -> MixedTree:
    """PRUNE DISCRETE: average the rows that are nearer to uniform than (½ − eps, ½ + eps) is."""
    return prune(tree, None, eps_dis=eps)
