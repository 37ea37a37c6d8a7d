"""Section 3.1: the basic operations on mixed trees, for coefficients of any domain.

A `Tree` is a `Leaf`, which holds one MTE function, or a `Split` on a variable, with a child for
each state or interval. Definition 5, the restricted tree, is `restrict` in `symmte.algebra.trees`.
A `domain` is the kind of number to compute with: exact ones, balls or floats.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import reduce

from symmte.algebra.calculus import integrate
from symmte.algebra.intervals import Span, spans
from symmte.algebra.leaves import ZERO_LEAF, Leaf
from symmte.algebra.pieces import integrate_sloped
from symmte.algebra.trees import Split, Tree, is_sloped, restrict, scalar, size
from symmte.algebra.variables import Continuous, Discrete, Variable
from symmte.numbers.constants import ONE, Value
from symmte.numbers.domains import EXACT, Domain
from symmte.numbers.sums import check_terms


def combine(T1: Tree, T2: Tree) -> Tree:
    """COMBINE (3.1): return the product of two mixed trees.

    The root of one tree becomes the root of the result. Under each of its arcs, which is a state or
    an interval, the child is combined with the other tree restricted to that arc. Beyond the paper,
    `_within_limit`, which puts these new children under the root, gives up at too many terms.

    >>> from flint import fmpq
    >>> from symmte.algebra.trees import from_table, leaves
    >>> Y = Discrete("Y", ["a", "b"])
    >>> leaves(combine(from_table([Y], map(fmpq, [2, 3])), from_table([Y], map(fmpq, [5, 7]))))
    [Leaf(10), Leaf(21)]
    """
    if isinstance(T1, Leaf):
        if isinstance(T2, Leaf):
            return T1 * T2  # step 3
        T1, T2 = T2, T1  # step 4 is step 5 with the trees exchanged
    if _is_null(T1) or _is_null(T2):  # a shortcut that the paper does not take
        return ZERO_LEAF
    X = T1.variable  # step 5
    return _within_limit(T1, (combine(child, restrict(T2, X, arc)) for arc, child in T1.arcs()))


def add(T1: Tree, T2: Tree) -> Tree:
    """SUM (3.1): return the sum of two mixed trees. It is COMBINE with sums for products."""
    if _is_null(T1) or _is_null(T2):
        return T2 if _is_null(T1) else T1
    if isinstance(T1, Leaf):
        if isinstance(T2, Leaf):
            return T1 + T2
        T1, T2 = T2, T1
    X = T1.variable
    return _within_limit(T1, (add(child, restrict(T2, X, arc)) for arc, child in T1.arcs()))


def marginalize_out(T: Tree, variables: Iterable[Variable], domain: Domain) -> Tree:
    """MARGINALISE OUT (3.1): sum or integrate each of `variables` over all its values."""
    for X_i in variables:
        if isinstance(X_i, Continuous):
            T = integrate_out(T, X_i, X_i.span, domain)
        else:
            assert isinstance(X_i, Discrete)
            T = sum_out(T, X_i)
    return T


def sum_out(T: Tree, X_i: Discrete) -> Tree:
    """SUM OUT (3.1): add a tree over the states of X_i.

    The paper assumes that X_i is on every branch. A branch without it counts once for each state.

    >>> from flint import fmpq
    >>> from symmte.algebra.trees import from_table
    >>> Y = Discrete("Y", ["a", "b"])
    >>> sum_out(from_table([Y], map(fmpq, [2, 3])), Y), sum_out(Leaf.constant(fmpq(4)), Y)
    (Leaf(5), Leaf(8))
    """
    if isinstance(T, Leaf):
        return T * len(X_i.states)
    if T.variable.name == X_i.name:  # step 2a
        return add_all(T.children)
    return T.with_children([sum_out(child, X_i) for child in T.children])  # steps 2b and 3


def integrate_out(T: Tree, X_i: Continuous, span: Span, domain: Domain = EXACT) -> Tree:
    """INTEGRATE OUT (3.1): integrate a tree over the interval `span` = (a, b) of X_i.

    Beyond the paper, a leaf may hold powers of a variable, as that of the example does.

    >>> Z = Continuous("z", 0, 3)
    >>> integrate_out(Leaf.variable("z"), Z, Z.span)
    Leaf(9/2)
    """
    if span.is_empty or span.is_point:
        return ZERO_LEAF
    if isinstance(T, Leaf):  # step 2
        a, b = span.low.limit(domain), span.high.limit(domain)  # as numbers, or None if infinite
        return integrate(T, X_i.name, a, b, domain)
    # Beyond the paper, T may split on linear forms, and so have a sloped cut such as X_i < X_j.
    if T.forms and is_sloped(T, X_i):
        return integrate_sloped(T, X_i, span, domain)
    if T.variable.name != X_i.name:  # steps 4 and 5b
        return T.with_children([integrate_out(T_h, X_i, span, domain) for T_h in T.children])
    arcs = zip(spans(T.cuts), T.children, strict=True)  # step 5a
    return add_all([integrate_out(T_h, X_i, span.intersect(arc), domain) for arc, T_h in arcs])


def product(trees: Sequence[Tree], domain: Domain) -> Tree:
    """Combine any number of trees. The product of none is 1."""
    return reduce(combine, trees) if trees else Leaf.constant(domain.rational(ONE))


def add_all(trees: Sequence[Tree]) -> Tree:
    """Add any number of trees."""
    leaves = [tree for tree in trees if isinstance(tree, Leaf)]
    return Leaf.sum(leaves) if len(leaves) == len(trees) else reduce(add, trees)


def total(tree: Tree, variables: Iterable[Variable], domain: Domain) -> Value:
    """Return the mass of a tree over `variables`, which must include all of its own."""
    return scalar(marginalize_out(tree, variables, domain), domain)


def continuous_first(variables: Iterable[Variable]) -> list[Variable]:
    """List variables to marginalise out. Integration removes terms, so it goes first."""
    return sorted(variables, key=lambda v: (isinstance(v, Discrete), str(v.name)))


def _is_null(tree: Tree) -> bool:
    """Tell whether a tree has no terms at all, and so is zero everywhere."""
    return size(tree) == 0


def _within_limit(node: Split, children: Iterable[Tree]) -> Split:
    """Do as `node.with_children`, but stop as soon as the children have too many terms."""
    made, terms = [], 0
    for child in children:
        made.append(child)
        terms += size(child)
        check_terms(terms)
    return node.with_children(made)
