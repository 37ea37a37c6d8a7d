"""Disc, the baseline of section 7: every piece becomes the constant of the same weight."""

from __future__ import annotations

from _exact_core.budget import check_size, time_limit
from _exact_core.errors import QueryError
from _exact_core.rationals import parse_rational
from symmte.algebra import trees
from symmte.algebra.leaves import Leaf
from symmte.algebra.potentials import SYMBOLIC
from symmte.algebra.variables import Continuous
from symmte.approx.fitting import evenly
from symmte.approx.propagation import Propagated, propagate
from symmte.approx.pruned_plans import flatten
from symmte.approx.questions import Question, Targets
from symmte.engine.sampling import check_count
from symmte.model.conditionals import Conditional
from symmte.model.evidence import Evidence
from symmte.model.problem import Findings
from symmte.network import Network
from symmte.numbers.constants import Constant, Exact
from symmte.numbers.domains import EXACT
from symmte.numbers.signs import decimal, is_zero
from symmte.numbers.sums import MAX_TERMS
from symmte.paper.pruning import Setting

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
        raise QueryError(f"The conditional of {kept[0]} does not have mass 1, as a table must.")
    net._model.refuse_sloped(Findings(), "Disc")
    conditionals = [_discretized(own, int(bins)) for own in net._conditionals.values()]
    return Network._from_conditionals(conditionals, net.name)


def _discretized(conditional: Conditional, bins: int) -> Conditional:
    if conditional.complexity == SYMBOLIC:
        raise QueryError(f"Disc needs numbers, but {conditional.variable.name} has a symbol.")
    if not conditional.mentioned:
        return conditional
    tree = conditional.tree
    for variable in conditional.variables:
        if isinstance(variable, Continuous):
            grid = evenly(variable.span, bins) if variable.span.is_bounded else ()
            tree = flatten(tree, variable, grid, EXACT)
    tree = trees.map_leaves(tree, _rounded)
    return Conditional(conditional.variable, conditional.parents, tree)


def _rounded(leaf: Leaf) -> Leaf:
    return leaf if leaf.names else Leaf.collect(leaf.map(_rational).terms.items())


def _rational(value: Exact) -> Exact:
    if not isinstance(value, Constant):
        return value
    return parse_rational("0" if is_zero(value) else decimal(value, _DIGITS))


def disc(
    net: Network,
    evidence: Evidence = None,
    bins: int = 1,
    *,
    targets: Targets = None,
    timeout: float | None = None,
) -> Propagated:
    """Return the posteriors of `discretize(net, bins)`, by Shenoy-Shafer propagation in floats.

    >>> import symmte
    >>> round(disc(symmte.example("garden"), {"Soil": 1.5}, bins=50)["Rain"]["yes"], 2)
    0.51
    """
    with time_limit(timeout):
        original = Question(net, evidence, targets, "Disc")
        if any(not leaf.terms for tree in original.sources for leaf in trees.leaves(tree)):
            original.check_possible()  # a piece's mean hides a zero at the observed point
        return propagate(Question(discretize(net, bins), evidence, targets, "Disc"), Setting(None))
