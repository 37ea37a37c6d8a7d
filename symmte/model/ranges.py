"""Moving a tree to other ranges of its variables, as when a fit meets the network's own."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress

from _exact_core.errors import ModelError
from symmte.algebra import trees
from symmte.algebra.conditions import tidied
from symmte.algebra.intervals import spans
from symmte.algebra.leaves import ZERO_LEAF, Leaf
from symmte.algebra.trees import Split, Tree
from symmte.algebra.variables import Continuous, Variable
from symmte.model.proved import CUT_SHORT, cut_off, is_density_of
from symmte.numbers.constants import ONE, ZERO, Atom, Value
from symmte.numbers.domains import Domain
from symmte.numbers.reach import LeftOut, atoms_in, separated
from symmte.paper import operations


class FitRange(Continuous):
    """A variable on the range of a fitted probability, outside which that is unknown and not 0.

    It equals the plain variable, and passes to every tree that is computed from the fit, unless
    that tree is 0 outside the range whatever the fit would be there.
    """

    __slots__ = ()


def plain(variable: Variable) -> Variable:
    """Return the variable as that of a tree which is 0 outside its range."""
    if isinstance(variable, FitRange):
        return Continuous(variable.name, *variable.span.ends)
    return variable


def scope_of(make: Callable[[list[Variable]], Tree], variables: list[Variable]) -> list[Variable]:
    """Make a variable `plain` if the tree from `make` would be 0 outside its range anyway."""
    scope = variables.copy()
    for i, variable in enumerate(variables):
        if isinstance(variable, FitRange):
            line = Continuous(variable.name, None, None)
            with suppress(ModelError):  # as from a Piecewise that covers only the range
                tree = make([*variables[:i], line, *variables[i + 1 :]])
                below, _, above = spans((line.span.low, *variable.span, line.span.high))
                outside = [side for side in (below, above) if not side.is_empty]
                if not any(trees.size(trees.restrict(tree, line, side)) for side in outside):
                    scope[i] = plain(variable)
    return scope


def refuse_wider(old: Variable, new: Variable) -> None:
    """Refuse to move a tree with a fitted probability to a range that the fit does not cover."""
    if (
        isinstance(old, FitRange)
        and isinstance(new, Continuous)
        and old.span.intersect(new.span) != new.span
    ):
        raise ModelError(
            f"{new.name} can be outside {old.span}, the range of its fit. Widen that range, which "
            "for a logistic may be (None, None)."
        )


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
    """Return the same function of variables with other ranges. It is 0 outside the old ones."""
    pairs = [
        (old, new)
        for old, new in renamed.items()
        if isinstance(old, Continuous) and isinstance(new, Continuous)
    ]
    for before, after in pairs:
        shared = before.span.intersect(after.span)
        if shared.is_empty:
            return ZERO_LEAF
        if shared != before.span:
            if len(pairs) > 1 and is_density_of(trees.restrict(tree, before, shared), before.name):
                raise ModelError(CUT_SHORT.format(name=after.name, span=after.span))
            tree = cut_off(tree, before, shared)
    for before, after in pairs:
        if before != after:
            within = Split(before, [tree], tuple(before.span.intersect(after.span)))
            tree = trees.with_cuts_moved(within, before, {after: ONE}, ZERO)
    return tidied(tree)  # which drops the sloped pieces that the new ranges cannot reach
