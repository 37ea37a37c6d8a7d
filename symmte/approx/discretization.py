"""Disc, the baseline of section 7: every piece becomes the constant of the same weight."""

from __future__ import annotations

from typing import Any

from _exact_core.budget import check_size, time_limit
from _exact_core.errors import QueryError
from _exact_core.rationals import parse_rational
from symmte.algebra import trees
from symmte.algebra.leaves import MAX_TERMS, Leaf
from symmte.algebra.potentials import SYMBOLIC
from symmte.algebra.variables import Continuous
from symmte.approx.boxes import Geometry
from symmte.approx.checks import check_count
from symmte.approx.fitting import evenly
from symmte.approx.propagation import Propagated, propagate
from symmte.approx.pruning import Setting
from symmte.approx.questions import Question
from symmte.model.conditionals import Conditional
from symmte.network import Network
from symmte.numbers.constants import Constant, Exact
from symmte.numbers.domains import EXACT
from symmte.numbers.signs import decimal, is_zero

_DIGITS = 17


def discretize(net: Network, bins: int = 1) -> Network:
    """Return the network in which each leaf is replaced by its mean, rounded to a rational.

    With `bins`, pieces are first cut where each bounded range divides into so many equal parts.
    The variables stay continuous, so the same evidence applies. An unbounded piece has no mean, and
    keeps its shape.

    >>> import symmte
    >>> discretize(symmte.example("garden"), bins=4).query("Soil").tree
    <MixedTree over Soil: 4 leaves, size 4>
    """
    check_count(bins, "The number of bins", 1)
    check_size(bins, MAX_TERMS, "bins", "Use fewer.")
    if kept := net.unnormalized:
        raise QueryError(f"The mass of {kept[0]} varies with a parent, which no table can express.")
    geometry = Geometry(EXACT)
    conditionals = [_discretized(own, int(bins), geometry) for own in net._conditionals.values()]
    return Network._from_conditionals(conditionals, net.name)


def _discretized(conditional: Conditional, bins: int, geometry: Geometry) -> Conditional:
    if conditional.complexity == SYMBOLIC:
        raise QueryError(f"Disc needs numbers, but {conditional.variable.name} has a symbol.")
    if not conditional.mentioned:
        return conditional
    grids = {
        v: evenly(v.span, bins) if all(end.is_finite for end in v.span) else ()
        for v in conditional.variables
        if isinstance(v, Continuous)
    }
    tree = trees.map_leaves(geometry.flatten(conditional.tree, grids), _rounded)
    return Conditional(conditional.variable, conditional.parents, tree)


def _rounded(leaf: Leaf) -> Leaf:
    return leaf if leaf.names else Leaf.collect(leaf.map(_rational).terms.items())


def _rational(value: Exact) -> Exact:
    if not isinstance(value, Constant):
        return value
    return parse_rational("0" if is_zero(value) else decimal(value, _DIGITS))


def disc(
    net: Network,
    evidence: Any = None,
    bins: int = 1,
    *,
    targets: Any = None,
    timeout: float | None = None,
) -> Propagated:
    """Return the posteriors of `discretize(net, bins)`, by Shenoy-Shafer propagation in floats."""
    with time_limit(timeout):
        original = Question(net, evidence, targets)
        if any(not leaf.terms for tree in original.sources for leaf in trees.leaves(tree)):
            original.check_possible()  # a piece's mean hides a zero at the observed point
        return propagate(Question(discretize(net, bins), evidence, targets), Setting(None), "Disc")
