"""Section 5.1: pruning a mixed tree, for coefficients of any domain.

Every pruning keeps the weight of the piece that it changes, and keeps it non-negative. A piece that
is zero throughout stays so, and impossible evidence stays impossible. An unbounded piece is kept.

The paper writes Ω_Z for the hypercube on which a node of the tree applies. Here that is a `Box`
called `omega`, and `omega.integral(f)` is the paper's ∫ f(z) dz over Ω_Z. Numbers may be exact
constants, balls or floats, so they pass through `comparable` before they are compared.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

from _exact_core.budget import check_time
from _exact_core.errors import ModelError
from symmte.algebra import trees
from symmte.algebra.leaves import UNIT, Leaf
from symmte.algebra.trees import Split, Tree
from symmte.algebra.variables import Variable
from symmte.numbers.constants import Value
from symmte.paper.boxes import Box, Geometry, comparable
from symmte.paper.operations import continuous_first, total


class Setting(NamedTuple):
    """How hard to prune: α, ε_join and ε_dis. An `alpha` of None keeps all terms."""

    alpha: int | None = 2
    eps_join: float = 0
    eps_dis: float = 0


def divergence(pieces: Sequence[tuple[Leaf, Box]], phi2: Leaf, delta: Value) -> Value:
    """Definition 7: ∫ φ₁/Δ · (φ₁/Δ − φ₂/Δ)², where φ₁ is a function on each of some boxes."""
    minus_phi2 = phi2 * (-1 / delta)
    scaled = [(phi1 * (1 / delta), omega) for phi1, omega in pieces]
    return sum([omega.expected_square(phi1 + minus_phi2, phi1) for phi1, omega in scaled])


def prune_terms(f: Leaf, omega: Box, alpha: int) -> Leaf:
    """PRUNE TERMS (5.1.1): leave f(z) = k + Σ aᵢ exp(bᵢ z) only k and its `alpha` heaviest terms.

    f is one leaf, `omega` is the hypercube Ω_Z on which it applies, and a term's weight is its
    integral there. Unlike the paper, this tests before it removes, so a leaf that is small enough
    stays as it is. And it normalises only once, since that keeps the order of the weights.

    Beyond the paper, a term may hold a power of z, as those of the example do. And f is kept if it
    is zero, or if it depends on a variable along which Ω_Z is unbounded or flat.

    >>> import symmte
    >>> omega = Geometry().box([symmte.Continuous("z", 0, 1)])
    >>> z = Leaf.variable("z")
    >>> prune_terms(4 * z * z * z + 8 * z, omega, alpha=1)
    Leaf(5*z + 5/2)
    """
    m = len(f.terms) - (UNIT in f.terms)  # UNIT is the key of the constant k
    if m <= alpha or not f.names.isdisjoint(omega.unbounded_or_flat()):
        return f
    k, terms = f.terms.get(UNIT, 0), omega.terms_of(f)  # (a)
    p = k * omega.volume + sum([term.integral for term in terms])  # (b)
    if comparable(p) <= 0:  # f is zero
        return f
    terms.sort(key=lambda term: abs(comparable(term.integral)), reverse=True)  # (i): by |pᵢ|
    while len(terms) > alpha:  # (d)
        lightest = terms.pop()  # (ii), (iv) and (v)
        k = k + lightest.maximum  # (iii): the maximum, so that f does not turn negative
    scale = p / (k * omega.volume + sum([term.integral for term in terms]))  # (vi)
    return Leaf.collect([*((term.monomial, term.a * scale) for term in terms), (UNIT, k * scale)])


def prune_merge(T: Split, omega: Box, eps: float, delta: Value) -> Tree:
    """PRUNE MERGE (5.1.2): join neighbouring intervals wherever the divergence stays below `eps`.

    The children of T are leaves. `omega` is the hypercube on which T applies, and `delta` is the
    weight Δ of the whole tree, for the divergence of Definition 7. Step (b) prints Ω_Z, but each
    function is integrated over its own interval. Step (c) omits the factor K of the prose, which is
    applied here. Beyond the paper, two zeros always merge. Any other merge may not fill in a zero,
    be negative anywhere, or take in a piece that is unbounded or flat.

    >>> import symmte
    >>> from flint import fmpq
    >>> Z = symmte.Continuous("z", 0, 1)
    >>> steps = symmte.MixedTree.split(Z, [1.02, 0.98], cuts=[0.5]).root
    >>> prune_merge(steps, Geometry().box([Z]), eps=0.005, delta=fmpq(1))
    Leaf(1)
    """
    z = str(T.variable.name)
    first, *others = zip(trees.leaves(T), omega.of_children(T), strict=True)
    pieces = [first]
    for f2, I2 in others:
        check_time()  # which stops at the user's timeout
        f1, I1 = pieces[-1]  # (a): the functions f1 and f2 apply on the boxes I1 and I2
        pieces.append((f2, I2))
        union = I1.joined(I2, z)
        if not f1.terms and not f2.terms:  # both are zero
            pieces[-2:] = [(f1, union)]
        elif not I1.unbounded_or_flat() and not I2.unbounded_or_flat():
            p1, p2 = I1.integral(f1), I2.integral(f2)  # (b)
            f = f1 * p1 + f2 * p2  # (c), up to a factor that K takes care of
            if comparable(p1) > 0 and comparable(p2) > 0 and union.is_nonnegative(f):
                K = (p1 + p2) / union.integral(f)
                f = f * K
                if comparable(divergence(pieces[-2:], f, delta)) < float(eps):  # (e)
                    pieces[-2:] = [(f, union)]  # (d)
    cuts = [T.cuts[0], *(box.sides[z].span.high for _, box in pieces)]
    return trees.split(T.variable, [f for f, _ in pieces], cuts)


def prune_discrete(T: Split, eps: float) -> Tree:
    """PRUNE DISCRETE (5.1.3): replace numbers pᵢ that are nearly uniform by their average.

    The pᵢ are the children of the discrete node T. Their Kullback-Leibler divergence from uniform
    must be below ξ, that of (½ − eps, ½ + eps), where `eps` is below ½. The paper prints the
    entropy for ξ, with which an `eps` of 0 would prune nearly everything. Beyond the paper, a node
    is kept if one of its children is zero, or is a function and not a number.

    >>> import symmte
    >>> row = symmte.MixedTree.split(symmte.Discrete("Y", ["a", "b"]), [4.9, 5.1]).root
    >>> prune_discrete(row, eps=0.02)
    Leaf(5)
    """
    leaves = trees.leaves(T)
    p = [leaf.terms[UNIT] for leaf in leaves if leaf.terms.keys() == {UNIT}]  # the plain numbers
    if len(p) < len(leaves) or min(map(comparable, p)) <= 0:
        return T
    xi, weight = _divergence_from_uniform([0.5 - float(eps), 0.5 + float(eps)]), sum(p)
    if _divergence_from_uniform([float(comparable(p_i / weight)) for p_i in p]) < xi:
        return Leaf.constant(weight / len(p))
    return T


def _divergence_from_uniform(probabilities: list[float]) -> float:
    return max(0, sum(p * math.log(p * len(probabilities)) for p in probabilities if p))


def prune(
    tree: Tree, variables: Collection[Variable], setting: Setting, geometry: Geometry
) -> Tree:
    """PRUNE (5.1): apply the three prunings at the bottom of a tree over `variables`.

    `setting` has their thresholds. `geometry` has the kind of number to compute with, and makes the
    hypercubes. The paper prunes terms only under a continuous node whose children are all leaves.
    Here every leaf is pruned. An ε of 0 turns its pruning off.

    >>> import symmte
    >>> Z = symmte.Continuous("z", 0, 1)
    >>> tree = symmte.MixedTree.split(Z, [1, 2 * Z.symbol], cuts=[0.5]).root
    >>> prune(tree, [Z], Setting(alpha=0, eps_join=1), Geometry())
    Leaf(5/4)
    """
    alpha, eps_join, eps_dis = setting
    delta = _positive_weight(tree, variables, geometry) if eps_join else None  # Δ

    def pruned(T: Tree, omega: Box) -> Tree:
        if (eps_join or eps_dis) and isinstance(T, Split) and _children_are_leaves(T):  # (a)
            is_continuous = bool(T.cuts)
            if is_continuous and delta is not None:
                T = prune_merge(T, omega, eps_join, delta)
            elif not is_continuous and eps_dis:
                T = prune_discrete(T, eps_dis)
        if isinstance(T, Leaf):
            return T if alpha is None else prune_terms(T, omega, alpha)
        return T.with_children(map(pruned, T.children, omega.of_children(T)))  # (b)

    return pruned(tree, geometry.box(variables))


def _children_are_leaves(node: Split) -> bool:
    return all(isinstance(child, Leaf) for child in node.children)


def _positive_weight(
    tree: Tree, variables: Collection[Variable], geometry: Geometry
) -> Value | None:
    """Return Δ of Definition 7, or None if the tree has no finite and positive weight."""
    try:
        weight = total(tree, continuous_first(variables), geometry.domain)
    except ModelError:
        return None
    return weight if comparable(weight) > 0 else None
