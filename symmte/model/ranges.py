"""Moving a tree to other ranges of its variables, as when a fit meets the network's own."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from flint import fmpq

from _exact_core.errors import ModelError
from symmte.algebra import trees
from symmte.algebra.intervals import span_of_sum, spans
from symmte.algebra.leaves import ZERO_LEAF, Leaf
from symmte.algebra.trees import Split, Tree
from symmte.algebra.variables import Continuous, Form, Variable
from symmte.model.proved import CUT_SHORT, cut_off, is_density_of, is_fitted_probability
from symmte.numbers.constants import ZERO, Atom, Value
from symmte.numbers.domains import Domain
from symmte.numbers.reach import LeftOut, atoms_in, separated
from symmte.paper import operations


class Uncovered(Atom):
    """The value of a fit where its range does not let it be right. `reason` says why.

    A fit does not know the ranges of its parents, so it cannot tell if they ever lead there.
    """

    __slots__ = ("reason",)

    def __init__(self, reason: str) -> None:
        super().__init__()
        self.reason = reason

    def enclose(self, domain: Domain) -> Value:
        raise ModelError(self.reason)

    def __reduce__(self) -> tuple[object, ...]:
        return Uncovered, (self.reason,)


def refuse_uncovered(tree: Tree) -> None:
    """Refuse a tree that can reach a place which a fit in it does not cover."""
    for atom in atoms_in(trees.coefficients_of(tree), Uncovered):
        raise ModelError(atom.reason)


def keeping_tails(tree: Tree, convert: Callable[[Tree], Tree]) -> Tree:
    """Apply a linear conversion that goes through sympy, and keep the tails that fits left out.

    To sympy such a tail is just 0, so the fit and the envelopes of its tails are converted apart.
    """
    if not (marks := atoms_in(trees.coefficients_of(tree), LeftOut)):
        return convert(tree)

    def part(leaf: Leaf, is_tail: bool) -> Leaf:
        found = ((m, separated(value) or (value, None, ZERO)) for m, value in leaf.terms.items())
        return Leaf.collect((m, tail if is_tail else kept) for m, (kept, _, tail) in found)

    fit = convert(trees.map_leaves(tree, lambda leaf: part(leaf, False)))
    tails = convert(trees.map_leaves(tree, lambda leaf: part(leaf, True)))
    return operations.add(fit, trees.scale(tails, min(marks, key=lambda mark: mark.allowance)))


def with_ranges(tree: Tree, renamed: Mapping[Variable, Variable]) -> Tree:
    """Return the same function of variables with other ranges. It is 0 outside the old ones.

    A fitted probability is not 0 there, so it must cover the new ranges.
    """
    pairs = [
        (old, new)
        for old, new in renamed.items()
        if isinstance(old, Continuous) and isinstance(new, Continuous)
    ]
    for before, after in pairs:
        shared = before.span.intersect(after.span)
        if shared != after.span and is_fitted_probability(tree):
            raise ModelError(
                f"{after.name} can be outside {before.span}, the range of its fit. Widen that "
                "range, which may be (None, None)."
            )
        if shared.is_empty:
            return ZERO_LEAF
        if shared != before.span:
            if len(pairs) > 1 and is_density_of(trees.restrict(tree, before, shared), before.name):
                raise ModelError(CUT_SHORT.format(name=after.name, span=after.span))
            tree = cut_off(tree, before, shared)
    tree = _renamed(tree, {new.name: new for _, new in pairs})
    for before, after in pairs:
        if (shared := before.span.intersect(after.span)) != after.span:
            tree = trees.padded(tree, after, shared, ZERO_LEAF)
    return tree


def _renamed(tree: Tree, renamed: Mapping[str, Continuous]) -> Tree:
    """Put the new variables in each split, and drop the sloped arcs that they cannot reach."""
    if isinstance(tree, Leaf):
        return tree
    children = [_renamed(child, renamed) for child in tree.children]
    if not isinstance(tree.variable, Form):
        return Split(renamed.get(tree.variable.name, tree.variable), children, tree.cuts)
    form = Form(tuple((renamed[v.name], c) for v, c in tree.variable.terms))
    values = span_of_sum((variable.span, fmpq(c)) for variable, c in form.terms)
    kept = [i for i, span in enumerate(spans(tree.cuts)) if not span.intersect(values).is_empty]
    kept = kept or [0]
    cuts = [tree.cuts[0], *tree.cuts[kept[0] + 1 : kept[-1] + 1], tree.cuts[-1]]
    return trees.split(form, children[kept[0] : kept[-1] + 1], cuts)
