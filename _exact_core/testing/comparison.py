"""From an answer in any form to the comparison that suits it."""

from __future__ import annotations

import reprlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import cast

from numpy.typing import ArrayLike

from _exact_core.errors import QueryError
from _exact_core.labels import is_pandas
from _exact_core.testing import draws, functions
from _exact_core.testing.cases import AnyCase
from _exact_core.testing.criteria import Criteria
from _exact_core.testing.defects import Defect, unwrapped
from _exact_core.testing.forms import Cdf, Density, Histogram, Moments, Samples, Tabulated
from _exact_core.testing.moments import compare_moments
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
        if refused or (isinstance(answer, Samples) and not draws.read_weights(answer).any()):
            return Report(message="The evidence is impossible, and the engine refused it.")
        message = "The evidence has probability zero, so the engine should raise or return None."
        raise Defect("answered impossible evidence", message)
    if refused:
        raise Defect("no answer", "The engine refused, but the evidence is possible.")
    if isinstance(exact, ExactCurve):
        if criteria.claim or criteria.factor:
            raise QueryError(
                "A claim or an epsilon is for intervals, and the target is continuous."
            )
        answer = _continuous_form(case.adapt(answer))
    if isinstance(answer, Samples | Moments):
        if isinstance(exact, ExactIntervals):
            raise Defect("malformed", "A credal query needs an interval for each state.")
        if isinstance(answer, Moments):
            return compare_moments(answer, exact, criteria)
        return draws.compare_samples(answer, exact, criteria, case.weight_ratio)
    if not isinstance(exact, ExactCurve):
        return compare_discrete(answer, exact, criteria)
    match answer:
        case Histogram(counts=None):
            return functions.compare_histogram(answer, exact, criteria)
        case Histogram():
            return draws.compare_counts(answer, exact, criteria)
        case Tabulated():
            return functions.compare_tabulated(answer, exact, criteria)
        case Cdf():
            return functions.compare_cdf(answer, exact, criteria)
        case Density():
            return functions.compare_density(answer, exact, criteria)
    message = "A continuous target needs a function, Cdf, Histogram, Tabulated, Moments or Samples."
    raise Defect("malformed", message)


def _continuous_form(answer: object) -> object:
    """Wrap a bare function, distribution, pair or array in the form that it stands for."""
    if isinstance(answer, Tabulated):
        return answer
    if hasattr(answer, "pdf"):
        return Density(answer.pdf, atoms=getattr(answer, "atoms", {}))
    if hasattr(answer, "cdf"):
        return Cdf(answer.cdf)
    if callable(answer):
        return Density(answer)
    if (
        hasattr(answer, "keys")
        and len(answer.keys()) == 2
        and set(answer.keys()) == {"mean", "variance"}
    ):
        return Moments(**cast(Mapping[str, float], answer))
    if is_pandas(answer) and answer.index.dtype.name.startswith(("float", "interval", "category")):
        return answer  # it holds values at points or in bins, not draws
    is_flat = isinstance(answer, Sequence) and not any(isinstance(x, Iterable) for x in answer[:2])
    if is_flat and isinstance(answer, tuple) and len(answer) == 2:
        return Moments(*answer)
    return (
        Samples(cast(ArrayLike, answer)) if is_flat or getattr(answer, "ndim", 0) == 1 else answer
    )
