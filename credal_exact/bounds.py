"""From gambles to their lower and upper expectations: options, limits, witnesses and timeouts."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from contextvars import Context
from fractions import Fraction
from typing import Any, NamedTuple, TypedDict, TypeVar

import numpy as np

from _exact_core.budget import time_limit
from _exact_core.errors import BudgetExceededError, QueryError
from _exact_core.names import Name, resolve
from credal_exact.answers import Bracket, Interval, UnfinishedError, Witness
from credal_exact.engine.brackets import guarantees, salvage
from credal_exact.engine.methods import METHODS, Run
from credal_exact.engine.problems import Objective, Problem
from credal_exact.model.arrays import Array, exact, integer_array
from credal_exact.model.effort import steps_allowed, work_limit

T = TypeVar("T")
Bounds = Interval | Bracket


class Options(TypedDict, total=False):
    """The keywords that every query takes. `CredalNetwork.query` explains them."""

    method: str
    order: Sequence[Name] | None
    epsilon: Any
    timeout: float | None
    progress: bool | None


class _End(NamedTuple):
    """A bound, as offset + slope · the optimum of an objective, if it needs one."""

    objective: int | None
    offset: Fraction
    slope: Fraction


def bound_gambles(
    problem: Problem,
    gambles: Sequence[Array],
    options: Options,
    present: Callable[[list[Bounds]], T],
) -> T:
    """Bound the expectation of each gamble, an array of Fractions over the problem's targets.

    `present` turns the bounds into the query's result, also for an UnfinishedError.
    """
    objectives: list[Objective] = []
    # An ε bounds the relative error of f, which says little of 1 − f.
    ends = _ends(problem, gambles, objectives, share=options.get("epsilon") is None)
    run = make_run(problem, objectives, options)
    timeout = options.get("timeout")
    try:
        with (
            time_limit(timeout),
            work_limit(steps_allowed(timeout, len(problem.ancestors)), run.progress.refresh),
            closing(run.progress),
        ):
            run.execute()
    except BudgetExceededError as error:
        unfinished = UnfinishedError(str(error))
    else:
        return present(_collect(run, ends, guarantees(run) if run.epsilon else None))
    with suppress(BudgetExceededError):
        # A new context is free of the limits that have run out, also those of a caller.
        unfinished.partial = present(_collect(run, ends, Context().run(salvage, run)))
    raise unfinished


def make_run(problem: Problem, objectives: Sequence[Objective], options: Options) -> Run:
    """Check a query's options."""
    if unknown := sorted(options.keys() - Options.__annotations__.keys()):
        raise TypeError(f"A query takes no keyword {unknown[0]!r}.")
    method = str(resolve(options.get("method", "auto"), METHODS, "method"))
    epsilon = None
    if options.get("epsilon") is not None:
        if (epsilon := exact(options["epsilon"])) <= 0:
            raise QueryError(f"epsilon must be positive, not {options['epsilon']}.")
        if method in ("search", "enumerate"):
            raise QueryError(f"epsilon prunes messages, so it does not go with method={method!r}.")
        if method == "auto" and not problem.is_ratio:
            method = "pareto"
    order = options.get("order")
    numbers = None if order is None else _checked_order(problem, order, method)
    return Run(problem, objectives, method, numbers, epsilon, options.get("progress"))


def _checked_order(problem: Problem, order: Iterable[Name], method: str) -> list[int]:
    if method in ("search", "enumerate"):
        raise QueryError(f"method={method!r} has no elimination order.")
    numbers = [problem.numbers[resolve(name, problem.numbers, "variable")] for name in order]
    if len(set(numbers)) < len(numbers):
        raise QueryError("The order names a variable twice.")
    if missing := set(problem.relevant) - {*numbers, *problem.known, *problem.targets}:
        raise QueryError(f"The order leaves out {problem.nodes[min(missing)].name!r}.")
    return list(dict.fromkeys([*numbers, *problem.targets]))


def _ends(
    problem: Problem, gambles: Sequence[Array], objectives: list[Objective], share: bool
) -> list[_End]:
    """Scale the gambles to [0, 1], and append their objectives. Return lower, upper, lower, ...

    With `share`, the lower bound of f serves as the upper bound of 1 − f.
    """
    if not problem.conditional:
        objectives += [Objective(np.ones((), object), 1, sense) for sense in (-1, 1)]
        return [_End(index, Fraction(0), Fraction(1)) for index in (0, 1)]
    ends, known = [], dict[tuple[Any, ...], int]()
    for gamble in gambles:
        numerators, denominator = integer_array(np.asarray(gamble, object))
        least, greatest = min(numerators.flat), max(numerators.flat)
        low, high = Fraction(least, denominator), Fraction(greatest, denominator)
        payoffs, scale = np.asarray(numerators - least, object), greatest - least
        for sense in (-1, 1):
            if not scale:
                ends.append(_End(None, low, Fraction(0)))
            elif share and (mirror := (-sense, *(scale - payoffs).flat)) in known:
                ends.append(_End(known[mirror], high, low - high))
            else:
                known[sense, *payoffs.flat] = len(objectives)
                ends.append(_End(len(objectives), low, high - low))
                objectives.append(Objective(payoffs, scale, sense))
    return ends


def _collect(run: Run, ends: Sequence[_End], outer: Sequence[Fraction] | None) -> list[Bounds]:
    """Assemble intervals or, given an `outer` bound for each objective, brackets."""
    problem, plan = run.problem, run.plan()
    start = problem.start or {}

    def read(end: _End) -> tuple[Fraction, Fraction, Witness]:
        value, choice, limit = Fraction(0), start, Fraction(0)
        if end.objective is not None and (solution := run.best[end.objective]):
            value, choice = solution.value, choice | solution.choice
            limit = outer[end.objective] if outer else value
        vertices = {problem.nodes[v].name: picks.tolist() for v, picks in choice.items()}
        witness = Witness(problem.named_nodes, vertices)
        return end.offset + end.slope * value, end.offset + end.slope * limit, witness

    def join(low: _End, high: _End) -> Bounds:
        lower, outer_lower, lower_witness = read(low)
        upper, outer_upper, upper_witness = read(high)
        if outer is None:
            return Interval(lower, upper, lower_witness, upper_witness, plan)
        return Bracket(lower, upper, outer_lower, outer_upper, lower_witness, upper_witness, plan)

    return list(map(join, ends[::2], ends[1::2]))
