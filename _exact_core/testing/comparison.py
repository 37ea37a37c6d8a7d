"""From an answer in any form to the comparison that suits it."""

from __future__ import annotations

import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from _exact_core.errors import QueryError
from _exact_core.testing import draws, functions
from _exact_core.testing.cases import AnyCase
from _exact_core.testing.criteria import Criteria
from _exact_core.testing.forms import Cdf, Defect, Density, Histogram, Samples, Tabulated, unwrapped
from _exact_core.testing.probabilities import compare_discrete
from _exact_core.testing.reports import MAX_ROWS, Report, shown
from _exact_core.testing.truths import ExactCurve, ExactIntervals, Impossible, Truth

_BRIEF = reprlib.Repr()
_BRIEF.maxother = _BRIEF.maxstring = 160
_BRIEF.maxdict = _BRIEF.maxlist = _BRIEF.maxtuple = MAX_ROWS


def compare(answer: object, case: AnyCase, exact: Truth, criteria: Criteria) -> Report:
    """Judge an engine's answer. None is a refusal."""
    answer = unwrapped(answer)
    try:
        report = _compare(answer, case, exact, criteria)
    except Defect as defect:
        given = " ".join(_BRIEF.repr(answer).split())
        return failed(defect.failure, str(defect), case, exact, given)
    return replace(report, case=case, exact=exact)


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
        return _compare_curve(answer, case, exact, criteria)
    if not isinstance(answer, Samples):
        return compare_discrete(answer, exact, criteria)
    if isinstance(exact, ExactIntervals):
        raise Defect("malformed", "A credal query needs an interval for each state, not draws.")
    return draws.compare_samples(answer, exact, criteria, case.weight_ratio)


def _continuous_form(answer: object) -> Density | Cdf | Histogram | Samples | Tabulated:
    """Wrap a bare function, distribution or array in the form that it stands for."""
    if isinstance(answer, Density | Cdf | Histogram | Samples | Tabulated):
        return answer
    if hasattr(answer, "pdf"):
        return Density(answer.pdf)
    if hasattr(answer, "cdf"):
        return Cdf(answer.cdf)
    if callable(answer):
        return Density(answer)
    is_flat = isinstance(answer, Sequence) and all(map(np.isscalar, answer[:2]))
    if not isinstance(answer, str | Mapping) and (is_flat or getattr(answer, "ndim", 0) == 1):
        return Samples(cast(ArrayLike, answer))
    message = "A continuous target needs a function, Cdf, Histogram, Tabulated or Samples."
    raise Defect("malformed", message)


def _compare_curve(given: object, case: AnyCase, exact: ExactCurve, criteria: Criteria) -> Report:
    if criteria.claim or criteria.epsilon is not None:
        raise QueryError("A claim or an epsilon is for intervals, and this target is continuous.")
    answer = _continuous_form(case.adapt(given))
    if isinstance(answer, Samples):
        return draws.compare_samples(answer, exact, criteria, case.weight_ratio)
    if isinstance(answer, Histogram):
        if answer.counts is not None:
            return draws.compare_counts(answer, exact, criteria)
        return functions.compare_histogram(answer, exact, criteria)
    if isinstance(answer, Tabulated):
        return functions.compare_tabulated(answer, exact, criteria)
    if isinstance(answer, Cdf):
        return functions.compare_cdf(answer, exact, criteria)
    return functions.compare_density(answer, exact, criteria)
