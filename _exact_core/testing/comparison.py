"""Judging an answer. Probabilities and intervals are compared in exact arithmetic."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import accumulate, product
from typing import cast

from _exact_core.aliases import Name
from _exact_core.testing.cases import AnyCase
from _exact_core.testing.criteria import Criteria
from _exact_core.testing.defects import Defect, by_state, exact_number, read_weights, unwrapped
from _exact_core.testing.forms import Intervals, Moments, Samples
from _exact_core.testing.truths import (
    ExactCurve,
    ExactIntervals,
    ExactProbabilities,
    Impossible,
    Truth,
)
from _exact_core.testing.verdicts import MAX_ROWS, Report, judged, shown, side_by_side

_Pair = tuple[Fraction, Fraction]

_RARE = 10
_BRIEF = reprlib.Repr()
_BRIEF.maxother = _BRIEF.maxstring = 160
_BRIEF.maxdict = _BRIEF.maxlist = _BRIEF.maxtuple = MAX_ROWS


def compare(answer: object, case: AnyCase, exact: Truth, criteria: Criteria) -> Report:
    """Judge an engine's answer. None is a refusal."""
    try:
        report = _compare(answer := unwrapped(answer), case, exact, criteria)
    except Defect as defect:
        given = " ".join(_BRIEF.repr(answer).split())
        return failed(defect.failure, str(defect), case, exact, given)
    return replace(report, case=case, exact=exact)


def excused(report: Report) -> Report:
    """Among many cases, skip a thin sample if the evidence is so rare that it explains it."""
    is_thin = report.failure == "inconclusive" and report.skipped
    if is_thin and report.case is not None and report.case.rarity() > _RARE:
        return replace(report, failure=None, message="The evidence is too rare for this sample.")
    return report


def failed(failure: str, message: str, case: AnyCase, exact: Truth, given: str) -> Report:
    """Report a failure that has no distance, with both answers."""
    table = [("exact:", _described(exact)), ("engine:", given)]
    return Report(failure, message, table=table, case=case, exact=exact)


def _described(exact: Truth) -> str:
    if isinstance(exact, Impossible):
        return "none, since the evidence has probability zero"
    if isinstance(exact, ExactCurve):
        return repr(exact)
    if isinstance(exact, ExactIntervals):
        parts = [f"{s} [{shown(low)}, {shown(high)}]" for s, (low, high) in exact.items()]
    else:
        parts = [f"{state} {shown(p)}" for state, p in exact.items()]
    return ", ".join(parts[:MAX_ROWS] + ["..."] * (len(exact) > MAX_ROWS))


def _compare(answer: object, case: AnyCase, exact: Truth, criteria: Criteria) -> Report:
    refused = answer is None or isinstance(answer, Impossible)
    if isinstance(exact, Impossible):
        if refused or (isinstance(answer, Samples) and not read_weights(answer).any()):
            return Report(message="The evidence is impossible, and the engine refused it.")
        message = "The evidence has probability zero, so the engine should raise or return None."
        raise Defect("answered impossible evidence", message)
    if refused:
        raise Defect("no answer", "The engine refused, but the evidence is possible.")
    if not isinstance(exact, ExactIntervals):
        return case.judge(answer, exact, criteria)
    if isinstance(answer, Samples | Moments):
        raise Defect("malformed", "A credal query needs an interval for each state.")
    return compare_discrete(answer, exact, criteria)


def distances(exact: Sequence[Fraction], given: Sequence[Fraction]) -> dict[str, Fraction | float]:
    """Return every metric between two distributions on the same states.

    >>> metrics = distances([Fraction(1, 2)] * 2, [Fraction(1, 4), Fraction(3, 4)])
    >>> metrics["total_variation"], metrics["divergence"], round(metrics["kl"], 4)
    (Fraction(1, 4), Fraction(1, 16), 0.1438)
    """
    errors = [q - p for p, q in zip(exact, given, strict=True)]
    gaps = list(map(abs, errors))
    pairs = list(zip(exact, gaps, strict=True))
    return {
        "max_error": max(gaps),
        "relative_error": max(gap / p if p else math.inf if gap else 0 for p, gap in pairs),
        "total_variation": sum(gaps, Fraction(0)) / 2,
        "kl": max(0.0, math.fsum(map(_kl_term, exact, given))),
        "ks": max(map(abs, accumulate(errors))),
        "divergence": sum(p * gap**2 for p, gap in pairs),
    }


def _kl_term(p: Fraction, q: Fraction) -> float:
    if p <= 0 or q <= 0:
        return math.inf if p > 0 else 0
    ratio = p / q
    if ratio.denominator < 2 * ratio.numerator < 4 * ratio.denominator:  # it is near 1
        return float(p) * math.log1p(ratio - 1)
    return float(p) * (math.log(ratio.numerator) - math.log(ratio.denominator))


def check_distribution(values: Mapping[Name, Fraction], criteria: Criteria) -> None:
    """Refuse probabilities that are negative or do not sum to 1."""
    slack = criteria.mass_slack(len(values))
    for place, value in values.items():
        if value < -slack:
            raise Defect("negative", f"The probability of {place} is {shown(value)}.")
    if abs((mass := sum(values.values(), Fraction(0))) - 1) > slack:
        raise Defect("unnormalised", f"The probabilities sum to {shown(mass)}.")


def compare_masses(
    exact: Mapping[Name, Fraction],
    given: Sequence[Fraction],
    heading: str,
    criteria: Criteria,
    slack: Fraction = Fraction(0),
    **replaced: float,
) -> Report:
    """Judge the probabilities of states or of bins. `replaced` are metrics found in other ways."""
    places, truths = list(exact), list(exact.values())
    worst = max(range(len(given)), key=lambda i: abs(given[i] - truths[i]))
    rows = [(str(at), shown(p), shown(q)) for at, p, q in zip(places, truths, given, strict=True)]
    metrics = distances(truths, given) | replaced
    table = side_by_side(heading, rows, worst)
    return judged(metrics, "total_variation", criteria, places[worst], table, slack)


def compare_discrete(
    answer: object, exact: ExactProbabilities | ExactIntervals, criteria: Criteria
) -> Report:
    """Judge an answer that gives each state a probability or an interval."""
    states = list(exact)
    if isinstance(answer, Intervals):
        lows, highs = (by_state(unwrapped(end), states) for end in (answer.lower, answer.upper))
        values = list[object](zip(lows, highs, strict=True))
    else:
        values = by_state(answer, states)
    pairs = [_as_pair(value, state) for value, state in zip(values, states, strict=True)]
    if not any(map(_is_interval, values)):
        points = [low for low, _ in pairs]
        check_distribution(dict(zip(states, points, strict=True)), criteria)
        is_plain = not criteria.claim and criteria.factor in (None, 1)
        if is_plain and isinstance(exact, ExactProbabilities):
            return compare_masses(exact, points, "state", criteria, exact.error * len(states))
    truths = [p if isinstance(p, tuple) else (p, p) for p in exact.values()]
    return compare_intervals(states, truths, pairs, criteria, exact.error)


def _is_interval(value: object) -> bool:
    if isinstance(value, str) or getattr(value, "ndim", 1) == 0:
        return False
    return isinstance(value, Iterable) or hasattr(value, "lower")


def _as_pair(value: object, state: Name) -> _Pair:
    if not _is_interval(value):
        number = exact_number(value, f"The probability of {state}")
        return number, number
    ends = [getattr(value, end) for end in ("lower", "upper") if hasattr(value, end)]
    ends = ends or list(cast(Iterable[object], value))
    if len(ends) != 2:
        raise Defect("malformed", f"The interval of {state} is not a pair (lower, upper).")
    return (
        exact_number(ends[0], f"The lower probability of {state}"),
        exact_number(ends[1], f"The upper probability of {state}"),
    )


def _excess(
    given: Fraction, truth: Fraction, is_upper: bool, claim: str, factor: Fraction | None
) -> Fraction:
    """Return how far one bound lies outside what a claim allows."""
    gaps = [truth / factor - given, given - truth * factor] if factor else []
    if claim in ("exact", "outer" if is_upper else "inner"):
        gaps.append(truth - given)
    if claim in ("exact", "inner" if is_upper else "outer"):
        gaps.append(given - truth)
    return max(Fraction(0), *gaps)


def compare_intervals(
    states: Sequence[Name],
    exact: Sequence[_Pair],
    given: Sequence[_Pair],
    criteria: Criteria,
    error: Fraction,
) -> Report:
    """Test the claim that intervals are exact, inner, outer, or within a factor."""
    claim = criteria.claim or ("exact" if criteria.epsilon is None else "factor")
    _check_intervals(states, given, claim, criteria)
    excess = {
        (n, side): _excess(given[n][side], exact[n][side], side == 1, claim, criteria.factor)
        for n, side in product(range(len(states)), (0, 1))
    }
    errors = {(n, side): abs(given[n][side] - exact[n][side]) for n, side in excess}
    number, side = max(excess, key=lambda at: (excess[at], errors[at]))
    metrics = {"max_error": max(errors.values()), "violation": excess[number, side]}
    rows = [
        (str(state), *(f"[{shown(low)}, {shown(high)}]" for low, high in pairs))
        for state, *pairs in zip(states, exact, given, strict=True)
    ]
    table = side_by_side("state", rows, number)
    report = judged(metrics, "violation", criteria, states[number], table, error)
    if criteria.metric:
        return report
    words = [claim] * (claim != "factor")
    if criteria.factor:
        words.append(f"within a factor {shown(criteria.factor)}")
    claimed = " and ".join(words)
    message = f"The intervals are {claimed}."
    if not report.passed:
        message = (
            f"The intervals are not {claimed}: the {('lower', 'upper')[side]} probability of "
            f"{states[number]} breaks the claim by {shown(excess[number, side], 3)}."
        )
    return replace(report, message=message)


def _check_intervals(
    states: Sequence[Name], given: Sequence[_Pair], claim: str, criteria: Criteria
) -> None:
    slack = criteria.mass_slack(len(states))
    for state, (low, high) in zip(states, given, strict=True):
        if low > high + slack:
            message = f"The ends of [{shown(low)}, {shown(high)}] for {state} are swapped."
            raise Defect("malformed", message)
    lows, highs = (sum(ends, Fraction(0)) for ends in zip(*given, strict=True))
    # Inner bounds may each come from another member, and need hold no distribution together.
    if claim in ("exact", "outer") and not lows - slack <= 1 <= highs + slack:
        message = f"The lower bounds sum to {shown(lows)} and the upper to {shown(highs)}."
        raise Defect("unnormalised", f"{message} No distribution fits them.")
