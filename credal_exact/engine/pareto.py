"""The slides' bucket elimination on Pareto sets, extended to evidence and to any gamble.

Without evidence, the gamble f is one more set, and eliminating every variable leaves the bound.
With evidence it is the pair (f, 1 − f), and the bound is a / (a + b) at the best pair (a, b) left.
"""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from credal_exact import slides
from credal_exact.engine.elimination import Eliminator, best_member
from credal_exact.engine.factors import FactorSet, Origin
from credal_exact.engine.problems import Objective, Problem, Solution
from credal_exact.engine.pruning import SIDE, ParetoPruning


def pareto_factors(
    problem: Problem, objective: Objective, eliminator: Eliminator
) -> list[FactorSet]:
    """Return the sets to start from. A childless target turns K(C | ·) into K(c | ·)."""
    payoffs, scale, _ = objective
    scope = (SIDE, *problem.targets) if problem.is_ratio else problem.targets
    table = np.array([payoffs, scale - payoffs], object) if problem.is_ratio else payoffs
    gamble = FactorSet(table[None, None], scale, scope, Origin(lambda _: ()))
    factors = list(problem.factors())
    holders = [factor for factor in factors if set(problem.targets) & set(factor.scope)]
    if len(problem.targets) == len(holders) == 1:
        factors.remove(holders[0])
        gamble = eliminator.sum_out(eliminator.product(holders[0], gamble), problem.targets[0])
    return [*factors, gamble]


def pareto_bound(
    factors: Sequence[FactorSet],
    order: Sequence[int],
    eliminator: Eliminator,
    pruning: ParetoPruning,
    epsilon: Fraction | None,
) -> Solution:
    """Eliminate every variable, and return the best member that is left."""
    if epsilon:
        result = eliminator.fptas(factors, order[::-1], epsilon, pruning.paired)
    else:
        result = slides.pareto_elimination(
            factors, order[::-1], eliminator.prune, eliminator.message
        )
    first_side = np.array([1, 0] if pruning.paired else 1, object)
    found = best_member(result, Objective(first_side, 1, pruning.sense), pruning.paired)
    # Only (0, 0) can be left if every member that allows the evidence is as bad as can be.
    return found or Solution(Fraction(1 - pruning.sense, 2), {})
