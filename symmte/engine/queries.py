"""From a question to its answer: choose the engine, check the evidence, and run the propagation."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from _exact_core.budget import time_left
from _exact_core.errors import ImpossibleEvidenceError, QueryError
from symmte.algebra.variables import Discrete, Variable
from symmte.engine import sloped
from symmte.engine.clique_engine import ShenoyShafer
from symmte.engine.distribution import Distribution
from symmte.engine.lazy import Lazy
from symmte.engine.rational_marginals import PlanInFloats, RationalMarginal
from symmte.engine.symbolic_points import cases
from symmte.model.evidence import out_of_range
from symmte.model.problem import Engine, Findings, Model, Target
from symmte.numbers.constants import ONE, ZERO, Exact
from symmte.numbers.reach import ReachError, Tails
from symmte.numbers.signs import is_zero
from symmte.paper.operations import product

if TYPE_CHECKING:
    from sympy import Basic

T = TypeVar("T")

METHODS = ("lazy", "shenoy-shafer")


def make_engine(
    model: Model, findings: Findings, targets: Sequence[Target], method: str, budget: int
) -> Engine:
    """Plan a propagation, and refuse one that is too large."""
    if method == "lazy":
        engine = Lazy(model, findings, targets, budget)
        engine.check_budget()
        return engine
    if method == "shenoy-shafer":
        return ShenoyShafer(model, findings, targets)
    raise QueryError(f"The method is {' or '.join(map(repr, METHODS))}, not {method!r}.")


def evidence_factors(engine: Engine, tails: Tails) -> list[Exact]:
    """Return the factors of the evidence's mass, unless that depends on what a fit has left out."""
    factors = engine.evidence_factors()
    if tails.left_out:
        tails.checked(math.prod(factors, start=ONE))
    return factors


def check_possible(factors: Sequence[Exact]) -> None:
    """Raise ImpossibleEvidenceError unless every factor of the evidence's mass is positive."""
    if any(map(is_zero, factors)):
        raise ImpossibleEvidenceError("The evidence has probability zero.")


def check_in_range(findings: Findings) -> None:
    """Raise ImpossibleEvidenceError if an observed point is outside its variable's range."""
    if reason := out_of_range(findings):
        raise ImpossibleEvidenceError(f"The evidence has probability zero: {reason}.")


def distributions(
    model: Model, findings: Findings, asked: Sequence[Sequence[Variable]], method: str, budget: int
) -> list[Distribution]:
    """Return the posterior of each group of variables, from one propagation."""
    check_in_range(findings)
    targets = [tuple([v for v in group if v not in findings.observed]) for group in asked]
    if method == "lazy" and model.sloped_part(findings, itertools.chain(*targets)):
        return list(sloped.distributions(model, findings, asked, budget))
    engine = make_engine(model, findings, [t for t in targets if t], method, budget)
    floats = PlanInFloats.of(engine) if isinstance(engine, Lazy) else None
    if not (floats and floats.is_surely_possible()):
        check_possible(evidence_factors(engine, model.tails))
    results: list[Distribution] = []
    has_deadline = time_left() < math.inf  # then the work is done now, so that it is covered
    for group, target in zip(asked, targets, strict=True):
        if not target:
            results.append(Distribution(group, findings.observed, partial(product, []), 0))
        elif (
            isinstance(engine, Lazy)
            and len(group) == 1
            and isinstance(target[0], Discrete)
            and not (step := engine.result(target)).complexity
        ):
            results.append(rational := RationalMarginal(engine, target, step, floats))
            if has_deadline:
                rational.masses()
        else:
            marginal, complexity = partial(engine.marginal, target), engine.complexity(target)
            result = Distribution(group, findings.observed, marginal, complexity, tails=model.tails)
            result.in_domain(result.domain)
            results.append(result)
    return results


def _possible_cases(
    model: Model, findings: Findings, answer: Callable[[Findings], T]
) -> list[tuple[Basic | None, T]]:
    """Answer each case of the symbolic observations, but those that cannot occur or be known."""
    answers, errors = [], []
    for condition, case in cases(findings, model):
        try:
            answers.append((condition, answer(case)))
        except (ImpossibleEvidenceError, ReachError) as error:
            errors.append(error)
    if not answers:
        raise max(errors, key=lambda error: isinstance(error, ReachError))
    return answers


def posterior_cases(
    model: Model, findings: Findings, asked: Sequence[Sequence[Variable]], method: str, budget: int
) -> list[tuple[tuple[Basic | None, Distribution], ...]]:
    """Return the cases of each group's posterior."""
    model = model.with_tails_of(findings)
    answers = _possible_cases(
        model, findings, lambda case: distributions(model, case, asked, method, budget)
    )
    columns = [[(when, each) for each in found] for when, found in answers]
    return list(zip(*columns, strict=True))


def probability_cases(
    model: Model, both: Findings, given: Findings, method: str, budget: int
) -> list[tuple[Basic | None, Exact]]:
    """Return the cases of P(both) / P(given)."""
    model = model.with_tails_of(both)

    def factors(findings: Findings) -> list[Exact]:
        return evidence_factors(make_engine(model, findings, [], method, budget), model.tails)

    def ratio(case: Findings) -> Exact:
        condition = Findings({v: case.observed[v] for v in given.observed}, given.likelihoods)
        check_in_range(condition)
        if method == "lazy" and model.sloped_part(case, []):
            possible = None if out_of_range(case) else case
            return sloped.probability(model, possible, condition, budget)
        # Even without findings this is not 1, if some conditional is kept unnormalised.
        check_possible(below := factors(condition))
        above = [ZERO] if out_of_range(case) else factors(case)
        if any(map(is_zero, above)):
            return ZERO
        return math.prod(above, start=ONE) / math.prod(below, start=ONE)

    return _possible_cases(model, both, ratio)
