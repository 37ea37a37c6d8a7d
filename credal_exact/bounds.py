"""From gambles to their lower and upper expectations: options, limits, witnesses and timeouts."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import Context
from fractions import Fraction
from typing import NamedTuple, TypedDict, TypeVar

import numpy as np

from _exact_core.aliases import Name, NumberLike
from _exact_core.budget import time_limit
from _exact_core.errors import BudgetExceededError, QueryError, asking
from _exact_core.names import resolve
from _exact_core.progress import Progress
from _exact_core.rationals import rounded_decimal, to_rational
from credal_exact.answers import Bracket, Interrupted, Interval, UnfinishedError, Witness
from credal_exact.engine.methods import METHODS, Job, solve
from credal_exact.engine.problems import Objective, Problem, Solution
from credal_exact.engine.salvage import salvage
from credal_exact.engine.standings import Ledger, Standing, Tolerance
from credal_exact.engine.unlisted import listed_if_better
from credal_exact.model.arrays import Array, exact, integer_array
from credal_exact.model.effort import steps_allowed, work_limit

T = TypeVar("T")
Bounds = Interval | Bracket


class Options(TypedDict, total=False):
    """The keywords that every query takes. `CredalNetwork.query` explains them."""

    method: str
    order: Sequence[Name] | None
    epsilon: NumberLike | None
    gap: NumberLike | None
    timeout: float | None
    progress: bool | None


class _Scaled(NamedTuple):
    """A gamble, as `offset` + `slope` · `payoffs` / `scale`, with payoffs from 0 to `scale`."""

    offset: Fraction
    slope: Fraction
    payoffs: Array
    scale: int


class _End(NamedTuple):
    """A bound, as `offset` + `slope` · the optimum of an objective, if it needs one."""

    standing: Standing | None
    offset: Fraction
    slope: Fraction


def bound_gambles(
    problem: Problem,
    gambles: Sequence[Array],
    options: Options,
    present: Callable[[list[Bounds]], T],
) -> T:
    """Bound the expectation of each gamble, an array of Fractions over the problem's targets.

    `present` turns the bounds into the query's result, also for a query that is cut short.
    """
    job, gap = make_job(problem, options), _number(options, "gap")
    ends = list(_ends(job, gambles, gap or Fraction(0)))
    ledger = Ledger(list(dict.fromkeys(end.standing for end in ends if end.standing)))
    stop: UnfinishedError | Interrupted
    try:
        with _limits(job, ledger, options, max((end.slope for end in ends), default=1)):
            solve(job, ledger)
    except BudgetExceededError as error:
        advice = " Or give a gap, such as 0.01, to stop at brackets that narrow."
        stop = UnfinishedError(str(error) + advice * (gap is None and not job.epsilon))
    except KeyboardInterrupt:
        stop = Interrupted()
    else:
        return present(_collect(job, ledger, ends, is_exact=gap is None and not job.epsilon))
    with suppress(BudgetExceededError):
        # A new context is free of the limits that have run out, also those of a caller.
        Context().run(salvage, job, ledger)
        stop.partial = present(_collect(job, ledger, ends, is_exact=False))
    raise stop


def counterexample(problem: Problem, gambles: Sequence[Array], options: Options) -> Witness | None:
    """Return a member under which some gamble has an expectation of at most 0, if there is one."""
    found = counterexamples(problem, gambles, options, first=True)
    return next((witness for witness in found if witness is not None), None)


def counterexamples(
    problem: Problem, gambles: Sequence[Array], options: Options, first: bool = False
) -> list[Witness | None]:
    """For each gamble, return a member under which its expectation is at most 0, or else None.

    This needs only the sign of each lower expectation, so it stops long before those are known.
    With `first`, it stops at the first such member.
    """
    job = make_job(problem, options)
    if job.epsilon or options.get("gap") is not None:
        raise QueryError("A sign is always found exactly, so this takes no epsilon and no gap.")
    scaled = list(map(_scaled, gambles))
    zeros = {place: -each.offset / each.slope for place, each in enumerate(scaled) if each.slope}
    standings = {
        place: Standing(Objective(*scaled[place][2:], -1), _short_of(zero))
        for place, zero in zeros.items()
        if 0 <= zero < 1
    }

    def fails(place: int) -> bool:
        if place not in standings:  # all payoffs have the same sign
            return scaled[place].offset <= 0
        best = standings[place].best
        return best is not None and best.value <= zeros[place]

    places = range(len(gambles))
    ledger = Ledger(list(standings.values()), lambda: first and any(map(fails, places)))
    try:
        with _limits(job, ledger, options, max((each.slope for each in scaled), default=1)):
            solve(job, ledger)
    except BudgetExceededError as error:
        raise UnfinishedError(str(error)) from None
    members = {place: standing.best for place, standing in standings.items()}
    return [_witness(job.problem, members.get(place)) if fails(place) else None for place in places]


def _short_of(zero: Fraction) -> Tolerance:
    """Tolerate any lower bound that is above `zero`, and anything once a member is not."""
    return lambda value: (value - zero) * Fraction(1023, 1024) if value > zero else Fraction(1)


@contextmanager
def _limits(job: Job, ledger: Ledger, options: Options, unit: Fraction | int) -> Iterator[None]:
    """Apply the limits on time and work, and show progress with the gap in units of `unit`."""

    def show() -> None:
        if progress.wanted:
            gap = to_rational(unit * max((each.gap for each in ledger.standings), default=0))
            progress.activity = f"gap {rounded_decimal(gap, 2)}, {ledger.activity}"
            progress.advance(progress.total - len(ledger.open) - progress.done)

    timeout = options.get("timeout")
    with (
        Progress(len(ledger.standings), "bounds proved", options.get("progress")) as progress,
        time_limit(timeout),
        work_limit(steps_allowed(timeout, len(job.problem.ancestors)), show),
    ):
        yield


def make_job(problem: Problem, options: Options) -> Job:
    """Check a query's options."""
    if unknown := sorted(options.keys() - Options.__annotations__.keys()):
        raise TypeError(f"A query takes no keyword {unknown[0]!r}.")
    method = str(resolve(options.get("method", "auto"), METHODS, "method"))
    if problem.unlisted:  # only "auto" can do without the vertices
        problem = listed_if_better(problem) if method == "auto" else problem.listed()
    if (epsilon := _number(options, "epsilon")) is not None:
        if not epsilon:
            raise QueryError("epsilon must be positive, not 0. Leave it out for the exact bounds.")
        if options.get("gap") is not None:
            raise QueryError("Give either epsilon, a relative error, or gap, an absolute one.")
        if method in ("search", "enumerate"):
            raise QueryError(f"epsilon prunes messages, so it does not go with method={method!r}.")
        if method == "auto" and not problem.is_ratio and not problem.unlisted:
            method = "pareto"
    order = options.get("order")
    numbers = None if order is None else _checked_order(problem, order, method)
    return Job(problem, method, numbers, epsilon)


@asking()
def _number(options: Options, name: str) -> Fraction | None:
    if (given := options.get(name)) is None:
        return None
    if (number := exact(given)) < 0:
        raise QueryError(f"{name} must be positive, not {given}.")
    return number


def _checked_order(problem: Problem, order: Iterable[Name], method: str) -> list[int]:
    if method in ("search", "enumerate"):
        raise QueryError(f"method={method!r} has no elimination order.")
    if not isinstance(order, Iterable):
        raise QueryError(f"The order is a list of variables, not {order!r}.")
    numbers = [problem.numbers[resolve(name, problem.numbers, "variable")] for name in order]
    if len(set(numbers)) < len(numbers):
        raise QueryError("The order names a variable twice.")
    if missing := set(problem.relevant) - {*numbers, *problem.known, *problem.targets}:
        raise QueryError(f"The order leaves out {problem.nodes[min(missing)].name!r}.")
    return list(dict.fromkeys([*numbers, *problem.targets]))


def _scaled(gamble: Array) -> _Scaled:
    numerators, denominator = integer_array(np.asarray(gamble, object))
    least, scale = min(numerators.flat), max(numerators.flat) - min(numerators.flat)
    payoffs = np.asarray(numerators - least, object)
    return _Scaled(Fraction(least, denominator), Fraction(scale, denominator), payoffs, scale)


def _ends(job: Job, gambles: Sequence[Array], gap: Fraction) -> Iterator[_End]:
    """Yield the lower end and then the upper end of each gamble.

    The lower bound of f also serves as the upper bound of 1 − f. It does not with an ε, because a
    small relative error in f says little about that in 1 − f.
    """
    certain = _Scaled(Fraction(0), Fraction(1), np.ones((), object), 1)
    known: dict[tuple[Fraction | int, ...], Standing] = {}
    for offset, slope, payoffs, scale in (
        map(_scaled, gambles) if job.problem.conditional else [certain]
    ):
        for sense in (-1, 1):
            if not scale:
                yield _End(None, offset, slope)
            elif (
                not job.epsilon and (mirror := (-sense, slope, *(scale - payoffs.ravel()))) in known
            ):
                yield _End(known[mirror], offset + slope, -slope)
            else:
                tolerance = _within(gap / slope, job.factor**sense)
                standing = Standing(Objective(payoffs, scale, sense), tolerance)
                known[sense, slope, *payoffs.flat] = standing
                yield _End(standing, offset, slope)


def _within(gap: Fraction, factor: Fraction) -> Tolerance:
    return lambda value: gap + value * abs(factor - 1)


def _witness(problem: Problem, solution: Solution | None) -> Witness:
    choice = (problem.start or {}) | (solution.choice if solution else {})
    vertices = {problem.nodes[v].name: picks.tolist() for v, picks in choice.items()}
    return Witness(problem.named_nodes, vertices)


def _collect(job: Job, ledger: Ledger, ends: Sequence[_End], is_exact: bool) -> list[Bounds]:
    """Assemble an interval or a bracket for each gamble."""
    plan = job.plan(ledger)

    def attained(end: _End) -> tuple[Fraction, Witness]:
        best = end.standing.best if end.standing else None
        return end.offset + end.slope * (best.value if best else 0), _witness(job.problem, best)

    def outer(end: _End) -> Fraction:
        return end.offset + end.slope * (end.standing.outer if end.standing else 0)

    def join(low: _End, high: _End) -> Bounds:
        # Short of the optima, the member found for one end may be the better one for the other.
        found = sorted((attained(low), attained(high)), key=lambda pair: pair[0])
        (lower, lower_witness), (upper, upper_witness) = found
        if is_exact:
            return Interval(lower, upper, lower_witness, upper_witness, plan)
        return Bracket(lower, upper, outer(low), outer(high), lower_witness, upper_witness, plan)

    return list(map(join, ends[::2], ends[1::2]))
