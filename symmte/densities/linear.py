"""Fits in a linear form of several variables. Each is a fit in one variable, shifted exactly."""

from __future__ import annotations

from flint import fmpq

from _exact_core.errors import ModelError
from symmte.algebra import trees
from symmte.algebra.expressions import Linear
from symmte.algebra.intervals import Span
from symmte.algebra.leaves import Leaf
from symmte.algebra.trees import Split, Tree
from symmte.algebra.variables import Continuous, is_sympy
from symmte.densities.fit import Fit
from symmte.model.proved import CUT_SHORT, ProvedLeaf
from symmte.model.ranges import Uncovered
from symmte.symbolic.expressions import expression_from_sympy


def as_linear(value: object) -> Linear | None:
    """Return an expression in some variables as a linear form. Return None for a number."""
    if is_sympy(value) and value.free_symbols:
        names = [symbol.name for symbol in value.free_symbols]
        value = expression_from_sympy(value, {name: Continuous(name, None, None) for name in names})
    if not isinstance(value, Linear):
        return None
    if not value.terms or len(value.slopes) < len(value.terms):
        raise ModelError(f"A fit takes a sum of multiples of variables, and {value} is not one.")
    return value


def probability_in(form: Linear, fit: Fit) -> Fit:
    """Put a linear form in place of the one variable of a fitted probability."""
    [z] = fit.variables
    assert isinstance(z, Continuous)
    reason = f"{form} can be outside {z.span}, the range of its fit. Widen that range."
    parents = [Continuous(name, None, None) for name in form.slopes]
    return fit.with_tree(_in_form(_padded(fit.root, z, z.span, reason), z, form, parents), parents)


def density_around(mean: Linear, y: Continuous, noise: Fit) -> Fit:
    """Return the density of y = mean + noise. Its mass is 1 for all values of the parents."""
    if y.name in mean.slopes:
        raise ModelError(f"The mean of {y.name} cannot depend on {y.name} itself.")
    [z] = noise.variables
    assert isinstance(z, Continuous) and isinstance(noise.root, Split)
    parents = [Continuous(name, None, None) for name in mean.slopes]
    tree = _in_form(noise.root, z, Linear.of(y.name) - mean, [y, *parents])
    # The range of y must hold all of the noise, wherever the mean is.
    room = Span.closed(
        y.span.low.value - noise.root.cuts[1].value if y.span.low.is_finite else None,
        y.span.high.value - noise.root.cuts[-2].value if y.span.high.is_finite else None,
    )
    reason = CUT_SHORT.format(name=y.name, span=y.span)
    if room.is_empty:
        raise ModelError(reason)
    inside = Leaf.constant(fmpq(1))
    where = _in_form(_padded(inside, z, room, reason), z, mean, parents)
    tree = trees.map_leaves(where, lambda leaf: tree if leaf.terms == inside.terms else leaf)
    return noise.with_tree(tree, [*parents, y])


def _padded(tree: Tree, z: Continuous, span: Span, reason: str) -> Tree:
    """Extend a tree over `span` to the whole line, with a value that a network refuses."""
    return trees.padded(
        tree, Continuous(z.name, None, None), span, Leaf.constant(Uncovered(reason))
    )


def _in_form(tree: Tree, z: Continuous, form: Linear, variables: list[Continuous]) -> Tree:
    """Substitute a form for z. What was proved of each leaf stays true."""
    slopes = {each: form.slopes[each.name] for each in variables}

    def composed(leaf: Leaf) -> Leaf:
        new = leaf.compose(z.name, form.slopes, form.constant)
        return ProvedLeaf(new.terms, leaf.density) if isinstance(leaf, ProvedLeaf) else new

    moved = trees.with_cuts_moved(tree, Continuous(z.name, None, None), slopes, form.constant)
    return trees.map_leaves(moved, composed)
