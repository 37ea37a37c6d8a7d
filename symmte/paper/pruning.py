"""Section 5.1: pruning a mixed tree, for coefficients of any domain.

Every pruning keeps the weight of the piece that it changes, and keeps it non-negative. None makes
a zero positive, so impossible evidence stays impossible. An unbounded piece is never changed.

A `Box` is the region in which a node applies, and gives weights and bounds there. It `is_regular`
if it is bounded and has a volume. A `Geometry` makes boxes and remembers their integrals.
`estimate` turns a number of any domain into one that can be compared.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from operator import attrgetter
from typing import NamedTuple

from _exact_core.budget import check_time
from _exact_core.errors import ModelError
from symmte.algebra import trees
from symmte.algebra.intervals import Span
from symmte.algebra.leaves import UNIT, Leaf
from symmte.algebra.trees import Split, Tree
from symmte.algebra.variables import Variable
from symmte.numbers.constants import Value
from symmte.paper.boxes import Box, Geometry, estimate
from symmte.paper.operations import total


class Setting(NamedTuple):
    """How hard to prune: α, ε_join and ε_dis. An `alpha` of None keeps all terms."""

    alpha: int | None = 2
    eps_join: float = 0
    eps_dis: float = 0


def divergence(pieces: Sequence[tuple[Leaf, Box]], pruned: Leaf, delta: Value) -> Value:
    """Definition 7: ∫ φ₁/Δ · (φ₁/Δ − φ₂/Δ)², where φ₁ has `pieces` and φ₂ is `pruned`."""
    minus_phi2 = pruned * (-1 / delta)
    scaled = [(phi1 * (1 / delta), box) for phi1, box in pieces]
    return sum([box.weighted_square(phi1, phi1 + minus_phi2) * box.copies for phi1, box in scaled])


def prune_terms(f: Leaf, box: Box, alpha: int | None) -> Leaf:
    """PRUNE TERMS (5.1.1): leave the function of one leaf a constant and `alpha` other terms.

    The terms of least absolute weight go, and the maximum of each is added to the constant k.
    The result is rescaled to the weight p of the original. The paper removes one term at a time,
    but rescaling keeps their order, so removing them together gives the same function.

    >>> import symmte
    >>> box = Geometry().box([symmte.Continuous("z", 0, 1)])
    >>> z = Leaf.variable("z")
    >>> prune_terms(z * z * z * 4 + z * 8, box, alpha=1)
    Leaf(5*z + 5/2)
    """
    if alpha is None or len(f.terms) - (UNIT in f.terms) <= alpha or not box.is_regular(f):
        return f
    k, terms = f.terms.get(UNIT, 0), box.weighed_terms(f)
    p = sum([term.weight for term in terms], k)
    if estimate(p) <= 0:
        return f
    terms.sort(key=attrgetter("absolute_weight"), reverse=True)
    kept, removed = terms[:alpha], terms[alpha:]
    k = sum([term.greatest for term in removed], k)
    scale = p / sum([term.weight for term in kept], k)
    return Leaf({t.monomial: t.coefficient * scale for t in kept} | Leaf.constant(k * scale).terms)


def prune_merge(node: Split, box: Box, eps: float, delta: Value) -> Tree:
    """PRUNE MERGE (5.1.2): join neighbouring pieces wherever the divergence stays below `eps`.

    The children of `node` are leaves, and `delta` is the weight Δ of the whole tree.

    >>> import symmte
    >>> from flint import fmpq
    >>> z = symmte.Continuous("z", 0, 1)
    >>> steps = symmte.MixedTree.split(z, [1.02, 0.98], cuts=[0.5]).root
    >>> prune_merge(steps, Geometry().box([z]), eps=0.005, delta=fmpq(1))
    Leaf(1)
    """
    z, (first, *others) = node.variable.name, trees.leaves(node)
    functions, cuts = [first], list(node.cuts[:2])
    for f2, end in zip(others, node.cuts[2:], strict=True):
        f1, (start, middle) = functions[-1], cuts[-2:]
        pieces = [(f1, box.within(z, Span(start, middle))), (f2, box.within(z, Span(middle, end)))]
        f = _merged(pieces, box.within(z, Span(start, end)))
        if f is not None and (not f.terms or estimate(divergence(pieces, f, delta)) < float(eps)):
            functions[-1], cuts[-1] = f, end
        else:
            functions.append(f2)
            cuts.append(end)
    return trees.split(node.variable, functions, cuts)


def _merged(pieces: Sequence[tuple[Leaf, Box]], both: Box) -> Leaf | None:
    """Return K · (p₁f₁ + p₂f₂), or None if that would fill a zero or be negative somewhere."""
    check_time()
    (f1, box1), (f2, box2) = pieces
    if not (f1.terms and f2.terms and box1.is_regular() and box2.is_regular()):
        return None if f1.terms or f2.terms else f1
    p1, p2 = box1.weight(f1), box2.weight(f2)
    f: Leaf = f1 * p1 + f2 * p2
    if estimate(p1) <= 0 or estimate(p2) <= 0 or not both.is_nonnegative(f):
        return None
    merged: Leaf = f * ((p1 + p2) / both.weight(f))
    return merged


def prune_discrete(node: Split, eps: float) -> Tree:
    """PRUNE DISCRETE (5.1.3): replace numbers that are nearly uniform by their average.

    Their Kullback-Leibler divergence from uniform must be below ξ, that of (½ − eps, ½ + eps).
    The paper prints the entropy for ξ, with which an `eps` of 0 would prune nearly everything.

    >>> import symmte
    >>> row = symmte.MixedTree.split(symmte.Discrete("Y", ["a", "b"]), [4.9, 5.1]).root
    >>> prune_discrete(row, eps=0.02)
    Leaf(5)
    """
    leaves = trees.leaves(node)
    p = [leaf.terms[UNIT] for leaf in leaves if leaf.terms.keys() == {UNIT}]
    if len(p) < len(leaves) or min(map(estimate, p)) <= 0:
        return node
    xi, weight = _from_uniform([0.5 - float(eps), 0.5 + float(eps)]), sum(p)
    if _from_uniform([float(estimate(p_i / weight)) for p_i in p]) < xi:
        return Leaf.constant(weight / len(p))
    return node


def _from_uniform(probabilities: list[float]) -> float:
    """Return the Kullback-Leibler divergence of a distribution from the uniform one."""
    return max(0, sum(p * math.log(p * len(probabilities)) for p in probabilities if p))


def prune(
    tree: Tree, variables: Collection[Variable], setting: Setting, geometry: Geometry
) -> Tree:
    """PRUNE: apply the three prunings at the bottom of a tree over `variables`.

    >>> import symmte
    >>> z = symmte.Continuous("z", 0, 1)
    >>> tree = symmte.MixedTree.split(z, [1, 2 * z.symbol], cuts=[0.5]).root
    >>> prune(tree, [z], Setting(alpha=0, eps_join=1), Geometry())
    Leaf(5/4)
    """
    alpha, eps_join, eps_dis = setting
    delta = _positive_weight(tree, variables, geometry) if eps_join else None

    def visit(node: Tree, box: Box) -> Tree:
        if (eps_join or eps_dis) and isinstance(node, Split) and _ends_in_leaves(node):
            if node.cuts and delta is not None:
                node = prune_merge(node, box, eps_join, delta)
            elif not node.cuts and eps_dis:
                node = prune_discrete(node, eps_dis)
        if isinstance(node, Leaf):
            return prune_terms(node, box, alpha)
        return node.with_children([visit(child, inner) for child, inner in box.below(node)])

    return visit(tree, geometry.box(variables))


def _ends_in_leaves(node: Split) -> bool:
    return all(isinstance(child, Leaf) for child in node.children)


def _positive_weight(tree: Tree, variables: Collection[Variable], geometry: Geometry) -> Value:
    """Return Δ of Definition 7, or None if the tree has no finite and positive weight."""
    try:
        weight = total(tree, variables, geometry.domain)
    except ModelError:
        return None
    return weight if estimate(weight) > 0 else None
