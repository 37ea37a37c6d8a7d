"""Judging an answer: whether it rightly refuses, and otherwise how far off it is."""

from __future__ import annotations

import reprlib
from dataclasses import replace

from _exact_core.testing.cases import AnyCase
from _exact_core.testing.criteria import Criteria
from _exact_core.testing.defects import Defect, read_weights, unwrapped
from _exact_core.testing.forms import Moments, Samples
from _exact_core.testing.probabilities import compare_discrete
from _exact_core.testing.truths import ExactCurve, ExactIntervals, Impossible, Truth
from _exact_core.testing.verdicts import MAX_ROWS, Report, shown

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
