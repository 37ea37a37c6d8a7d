"""Section 3.1: the basic operations on mixed trees, for coefficients of any domain.

Definition 5, the restricted tree, is `restrict` in `symmte.algebra.trees`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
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


def combine(first: Tree, second: Tree) -> Tree:
    """COMBINE: return the product of two mixed trees.

    >>> from flint import fmpq
    >>> from symmte.algebra.trees import from_table, leaves
    >>> y = Discrete("Y", ["a", "b"])
    >>> leaves(combine(from_table([y], map(fmpq, [2, 3])), from_table([y], map(fmpq, [5, 7]))))
    [Leaf(10), Leaf(21)]
    """
    if isinstance(first, Leaf) and isinstance(second, Leaf):
        return first * second
    if not (size(first) and size(second)):  # a tree without terms is zero
        return ZERO_LEAF
    return _under_each_arc(first, second, combine)


def add(first: Tree, second: Tree) -> Tree:
    """SUM: return the sum of two mixed trees. It is COMBINE with sums in place of products."""
    if not (size(first) and size(second)):
        return first if size(first) else second
    if isinstance(first, Leaf) and isinstance(second, Leaf):
        return first + second
    return _under_each_arc(first, second, add)


def _under_each_arc(first: Tree, second: Tree, operation: Callable[[Tree, Tree], Tree]) -> Split:
    """Steps 4 and 5 of COMBINE: keep one root, and restrict the other tree to each of its arcs."""
    if isinstance(first, Leaf):
        first, second = second, first
    assert isinstance(first, Split)
    children, terms = [], 0
    for arc, child in first.arcs():
        children.append(operation(child, restrict(second, first.variable, arc)))
        terms += size(children[-1])
        check_terms(terms)
    return first.with_children(children)


def marginalize_out(tree: Tree, variables: Iterable[Variable], domain: Domain) -> Tree:
    """MARGINALISE OUT: sum or integrate each of `variables` over all its values."""
    for variable in variables:
        if isinstance(variable, Continuous):
            tree = integrate_out(tree, variable, variable.span, domain)
        else:
            assert isinstance(variable, Discrete)
            tree = sum_out(tree, variable)
    return tree


def sum_out(tree: Tree, variable: Discrete) -> Tree:
    """SUM OUT: add a tree over the states of a variable.

    A branch that does not split on the variable counts once for each of its states.

    >>> from flint import fmpq
    >>> from symmte.algebra.trees import from_table
    >>> y = Discrete("Y", ["a", "b"])
    >>> sum_out(from_table([y], map(fmpq, [2, 3])), y), sum_out(Leaf.constant(fmpq(4)), y)
    (Leaf(5), Leaf(8))
    """
    if isinstance(tree, Leaf):
        return tree * len(variable.states)
    if tree.variable.name == variable.name:
        return add_all(tree.children)
    return tree.with_children([sum_out(child, variable) for child in tree.children])


def integrate_out(tree: Tree, variable: Continuous, span: Span, domain: Domain = EXACT) -> Tree:
    """INTEGRATE OUT: integrate a tree over the interval `span` of a variable.

    >>> z = Continuous("z", 0, 3)
    >>> integrate_out(Leaf.variable("z"), z, z.span)
    Leaf(9/2)
    """
    if span.is_empty or span.is_point:
        return ZERO_LEAF
    if isinstance(tree, Leaf):
        a, b = span.low.limit(domain), span.high.limit(domain)
        return integrate(tree, variable.name, a, b, domain)
    if tree.forms and is_sloped(tree, variable):  # which the paper's trees never are
        return integrate_sloped(tree, variable, span, domain)
    if tree.variable.name != variable.name:
        return tree.with_children([integrate_out(c, variable, span, domain) for c in tree.children])
    pieces = zip(tree.children, spans(tree.cuts), strict=True)
    return add_all([integrate_out(c, variable, span.intersect(s), domain) for c, s in pieces])


def product(trees: Sequence[Tree], domain: Domain) -> Tree:
    """Combine any number of trees. The product of none is 1."""
    return reduce(combine, trees) if trees else Leaf.constant(domain.rational(ONE))


def add_all(trees: Sequence[Tree]) -> Tree:
    """Add any number of trees."""
    if all(isinstance(tree, Leaf) for tree in trees):
        return Leaf.sum(trees)
    return reduce(add, trees)


def total(tree: Tree, variables: Iterable[Variable], domain: Domain) -> Value:
    """Return the mass of a tree over `variables`, which must include all of its own."""
    return scalar(marginalize_out(tree, variables, domain), domain)
