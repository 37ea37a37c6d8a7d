"""From a question with sloped cuts or deterministic variables to its answer."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from _exact_core.errors import ImpossibleEvidenceError, QueryError
from symmte.algebra import trees
from symmte.algebra.expressions import Comparison
from symmte.algebra.leaves import ONE_LEAF
from symmte.algebra.pieces import SEVERAL, PieceSum, Spikes
from symmte.algebra.potentials import SYMBOLIC, Potential
from symmte.algebra.trees import Point
from symmte.algebra.variables import Discrete, Variable
from symmte.engine.sloped.distribution import Predictive, SlopedDistribution, heaviest, undefined
from symmte.engine.sloped.propagation import planned, shrinking
from symmte.model.deterministic import Deterministic
from symmte.model.problem import Findings, Model, Target
from symmte.numbers.constants import ZERO, Exact, is_symbolic
from symmte.numbers.signs import is_zero

_MANY_TERMS = 50
_ORDER_MATTERS = ": the answer depends on which of them is the more precise"


def distributions(
    model: Model, findings: Findings, asked: Sequence[Sequence[Variable]], budget: int
) -> list[SlopedDistribution]:
    """Return the posterior of each group of variables."""
    try:
        results = _distributions(model, findings, asked, budget)
    except ImpossibleEvidenceError as error:
        if any(
            isinstance(each, Comparison) and each.relation == "==" for each in findings.conditions
        ):
            raise ImpossibleEvidenceError(
                f"{error} To condition on the value of an expression, make it a variable with "
                "add_deterministic, and observe that."
            ) from None
        if points := shrinking(model, findings):
            raise ImpossibleEvidenceError(
                f"{error} If the density of {points[-1].name} only falls to 0 at its observed "
                "value, observe a short interval around that."
            ) from None
        raise
    if len(shrinking(model, findings)) > 1:
        others = _distributions(model, _reversed(findings), asked, budget)
        if not all(map(SlopedDistribution.agrees_with, results, others)):
            raise undefined(_ORDER_MATTERS)
    return results


def _reversed(findings: Findings) -> Findings:
    """Return the same evidence, with its intervals shrinking in the opposite order."""
    return Findings(dict(reversed(findings.observed.items())), findings.likelihoods)


def _distributions(
    model: Model, findings: Findings, asked: Sequence[Sequence[Variable]], budget: int
) -> list[SlopedDistribution]:
    targets = [tuple([v for v in group if v not in findings.observed]) for group in asked]
    wanted = [target for target in targets if target]
    together = planned(model, findings, wanted, budget)
    engines = dict.fromkeys(wanted, together)
    if len(wanted) > 1 and (together.width > 3 or together.plan.cost > budget):
        # One target alone needs fewer variables, and lets the others be unfolded.
        engines = {target: planned(model, findings, [target], budget) for target in wanted}
    tails, results = model.tails, list[SlopedDistribution]()
    lazy = _predictive(model, findings, wanted) if len(shrinking(model, findings)) < 2 else set()
    checker = engines[wanted[0]] if wanted and not lazy else planned(model, findings, [], budget)
    checker.check_possible(tails)
    for group, target in zip(asked, targets, strict=True):
        if target in lazy and len(group) == 1:
            masses = partial(_weighted_masses, model, findings, target, budget)
            make_measure = partial(_marginal, model, findings, target, budget)
            results.append(Predictive(target[0], masses, make_measure, tails))
        else:
            measure = engines[target].marginal(target) if target else PieceSum.of(ONE_LEAF, [])
            results.append(SlopedDistribution(group, findings.observed, measure, tails))
    return results


def _predictive(model: Model, findings: Findings, targets: Sequence[Target]) -> set[Target]:
    """Return the targets that have no evidence below them, and fitted noise in or above them."""
    potentials = (*model.potentials, *findings.likelihoods)
    points = [point.value for point in findings.observed.values() if isinstance(point, Point)]
    if any(each.complexity == SYMBOLIC for each in potentials) or any(map(is_symbolic, points)):
        return set()
    noise = {
        each
        for each in model.potentials
        if each.sloped and each.complexity and trees.size(each.tree) > _MANY_TERMS
    }
    known = model.relevant(findings, []) if noise else []

    def is_predictive(variable: Variable) -> bool:
        own = model.potentials[model.position[variable.name]]
        if own in known or isinstance(own, Deterministic):
            return False
        is_binary = isinstance(variable, Discrete) and len(variable.states) == 2
        return not noise.isdisjoint(model.relevant(findings, [variable]) if is_binary else [own])

    return {target for target in targets if noise and len(target) == 1 and is_predictive(target[0])}


def _weighted_masses(
    model: Model, findings: Findings, target: Target, budget: int, function: trees.Tree
) -> dict[Spikes, Exact]:
    weighted = Findings(findings.observed, [*findings.likelihoods, Potential(function, target)])
    return planned(model, weighted, [], budget).masses()


def _marginal(model: Model, findings: Findings, target: Target, budget: int) -> PieceSum:
    return planned(model, findings, [target], budget).marginal(target)


def probability(model: Model, both: Findings | None, given: Findings, budget: int) -> Exact:
    """Return P(both) / P(given), where `both` includes `given`, and is None if it is impossible.

    It is a density in each variable that `both` adds at a point, unless that point is an atom.
    """
    if both is not None:  # the observations must shrink in the same order in both
        both = Findings(given.observed | both.observed, both.likelihoods)
    spikes, ratio = _ratio(model, both, given, budget)
    if both is not None and len(shrinking(model, both)) > 1:
        other_spikes, other = _ratio(model, _reversed(both), _reversed(given), budget)
        if spikes != other_spikes:
            raise QueryError(
                "The observed values have no joint density, since one is a function of the others "
                "where they hold. Leave out an observation that the others determine."
            )
        if not is_zero(ratio - other):
            raise undefined(_ORDER_MATTERS)
    return ratio


def _ratio(
    model: Model, both: Findings | None, given: Findings, budget: int
) -> tuple[set[str], Exact]:
    """Return the spikes that `both` has beyond those of `given`, and the ratio of their masses."""
    engines = [planned(model, each, [], budget) for each in (given, both) if each is not None]
    spikes, below = heaviest(engines[0].masses(), model.tails)
    masses = engines[1].masses() if both is not None else {}
    masses = {s: mass for s, mass in masses.items() if SEVERAL in s or set(s) >= set(spikes)}
    try:
        own, above = heaviest(masses, model.tails)
    except ImpossibleEvidenceError:
        return set(), ZERO
    return set(own) - set(spikes), above / below
