"""From an answer on a hybrid or discrete network, in any form, to the comparison that suits it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from itertools import islice
from typing import Any

from _exact_core.errors import ModelError, QueryError
from _exact_core.labels import is_pandas
from _exact_core.testing.comparison import compare_discrete
from _exact_core.testing.criteria import Criteria
from _exact_core.testing.defects import Defect, exact_number
from _exact_core.testing.forms import Cdf, Density, Histogram, Moments, Samples, Tabulated
from _exact_core.testing.truths import ExactProbabilities
from _exact_core.testing.verdicts import Report, judged, shown, side_by_side
from symmte.numbers.constants import Constant
from symmte.numbers.signs import to_float
from symmte.posteriors import ContinuousPosterior, DiscretePosterior
from symmte.testing import draws, functions
from symmte.testing.exact_density import ExactDensity

_ROUNDING = Fraction(1, 2**50)  # a few units in the last place of a float


def judge(
    answer: object,
    exact: ExactProbabilities | ExactDensity,
    criteria: Criteria,
    weight_ratio: Callable[[], float],
) -> Report:
    """Judge an answer to a query whose evidence is possible."""
    if isinstance(exact, ExactDensity):
        if criteria.claim or criteria.factor:
            raise QueryError(
                "A claim or an epsilon is for intervals, and the target is continuous."
            )
        answer = _continuous_form(answer)
    elif isinstance(answer, DiscretePosterior) and not answer.is_symbolic:  # sympy would be slow
        pairs = zip(answer, answer.distribution.probabilities(), strict=True)
        answer = {state: to_float(p) if isinstance(p, Constant) else p for state, p in pairs}
    if isinstance(answer, Moments):
        return _compare_moments(answer, exact, criteria)
    if isinstance(answer, Samples):
        return draws.compare_samples(answer, exact, criteria, weight_ratio)
    if isinstance(exact, ExactProbabilities):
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


def _continuous_form(answer: Any) -> object:
    """Wrap a posterior, expression, function, pair or array in the form that it stands for."""
    if hasattr(answer, "free_symbols") and len(answer.free_symbols) <= 1:
        import sympy

        x = sympy.Dummy(real=True)
        in_x = answer.xreplace(dict.fromkeys(answer.free_symbols, x)).evalf(20)
        return Density(sympy.lambdify(x, in_x, "math"))
    if isinstance(answer, ContinuousPosterior):
        answer = ExactDensity.of(answer.distribution, 17)
    if isinstance(answer, ExactDensity):
        return Density(answer.pdf, answer.cuts, answer.atoms)
    if isinstance(answer, Tabulated):
        return answer
    if hasattr(answer, "pdf"):
        return Density(answer.pdf, atoms=getattr(answer, "atoms", {}))
    if hasattr(answer, "cdf"):
        return Cdf(answer.cdf)
    if callable(answer):
        return Density(answer)
    if hasattr(answer, "keys") and set(islice(answer.keys(), 3)) == {"mean", "variance"}:
        return Moments(**answer)
    if is_pandas(answer) and answer.index.dtype.name.startswith(("float", "interval", "category")):
        return answer  # it holds values at points or in bins, not draws
    is_flat = isinstance(answer, Sequence) and not any(isinstance(x, Iterable) for x in answer[:2])
    if is_flat and isinstance(answer, tuple) and len(answer) == 2:
        return Moments(*answer)
    return Samples(answer) if is_flat or getattr(answer, "ndim", 0) == 1 else answer


def _compare_moments(
    answer: Moments, exact: ExactDensity | ExactProbabilities, criteria: Criteria
) -> Report:
    """Judge the mean's error in standard deviations, and the variance's as a share of itself."""
    try:
        mean, variance = exact.moments()
    except ModelError:
        message = "The target's states are not numbers, so it has no mean."
        raise Defect("malformed", message) from None
    given = exact_number(answer.mean, "The mean"), exact_number(answer.variance, "The variance")
    scale = Fraction(math.sqrt(variance)) or abs(mean) or Fraction(1)  # a constant has no spread
    if given[1] < -criteria.mass_slack(1) * scale**2:
        raise Defect("negative", f"The variance is {shown(given[1])}.")
    errors = {
        "mean": max(abs(given[0] - mean) - _ROUNDING * abs(mean), Fraction(0)) / scale,
        "variance": abs(given[1] - variance) / scale**2,
    }
    worst = max(errors, key=errors.__getitem__)
    rows = list(zip(errors, map(shown, (mean, variance)), map(shown, given), strict=True))
    table = side_by_side("moment", rows, list(errors).index(worst))
    metrics = {"moment_error": errors[worst]}
    return judged(metrics, "moment_error", criteria, worst, table, _ROUNDING)
