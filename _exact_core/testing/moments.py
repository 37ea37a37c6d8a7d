"""Comparing a mean and a variance, on the scale that the exact posterior sets."""

from __future__ import annotations

import math
from fractions import Fraction

from _exact_core.errors import ModelError
from _exact_core.testing.criteria import Criteria
from _exact_core.testing.defects import Defect, exact_number
from _exact_core.testing.forms import Moments
from _exact_core.testing.truths import ExactCurve, ExactProbabilities
from _exact_core.testing.verdicts import Report, judged, shown, side_by_side

_ROUNDING = Fraction(1, 2**50)  # a few units in the last place of a float


def compare_moments(
    answer: Moments, exact: ExactCurve | ExactProbabilities, criteria: Criteria
) -> Report:
    """Judge the mean's error in standard deviations, and the variance's as a share of itself."""
    try:
        mean, variance = exact.moments()
    except ModelError:
        raise Defect(
            "malformed", "The target's states are not numbers, so it has no mean."
        ) from None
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
    return judged(
        {"moment_error": errors[worst]}, "moment_error", criteria, worst, table, _ROUNDING
    )
