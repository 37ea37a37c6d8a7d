"""A test of samples whose false-alarm rate holds at every sample size.

Suppose that an event has probability p, and that s of n independent draws fall in it. For any q,
the likelihood ratio (q/p)^s ((1−q)/(1−p))^(n−s) has mean 1, and so has its average over q. By
Markov's inequality that average exceeds 1/α with probability at most α. Convexity keeps the mean
at most 1 if each draw counts for a weight from 0 to 1, which covers importance sampling.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from _exact_core.aliases import Name
from _exact_core.testing.criteria import Criteria
from _exact_core.testing.forms import Defect, Histogram, Samples, find_state, finite_floats
from _exact_core.testing.functions import FLOAT_ERROR, bin_masses, read_bins
from _exact_core.testing.probabilities import compare_masses
from _exact_core.testing.reports import Report, shown
from _exact_core.testing.truths import ExactCurve, ExactProbabilities, Floats

MIN_SIZE = 30  # fewer draws could not show even that a fair coin always falls one way


def log_evidence(share: float, size: float, p: float) -> float:
    """Return the log of the likelihood ratio against p, averaged over Jeffreys' prior."""
    inside, outside = share * size, (1 - share) * size
    average = math.lgamma(inside + 0.5) + math.lgamma(outside + 0.5) - math.lgamma(size + 1)
    return average - math.log(math.pi) - inside * math.log(p) - outside * math.log1p(-p)


def p_value(shares: Sequence[float], truths: Sequence[float], size: float, bias: float) -> float:
    """Bound the chance of so great a gap in any event, if none is truly off by more than `bias`."""
    bias += float(FLOAT_ERROR)
    strongest = 0.0
    for share, truth in zip(shares, truths, strict=True):
        nearest = min(max(share, truth - bias), truth + bias)
        if nearest != share and 0 < nearest < 1:
            strongest = max(strongest, log_evidence(min(share, 1), size, nearest))
    return min(1.0, len(shares) * math.exp(-strongest))


def weighted_size(weights: Floats, ratio: float, false_alarm: float) -> float:
    """Return the total weight, in units of the greatest weight that could have been drawn.

    The sample cannot show that weight, which may be too rare to turn up. It is at most `ratio`
    times the mean weight, and Chernoff's bound says how far the sample may understate the mean.
    """
    size = len(weights) / ratio
    size -= math.sqrt(2 * size * math.log(1 / false_alarm))
    return max(0.0, min(size, weights.sum() / weights.max()) if weights.any() else size)


def read_weights(answer: Samples) -> Floats:
    """Return the weight of each draw, with the greatest at 1."""
    try:
        count = len(answer.values)
    except TypeError:
        raise Defect("malformed", "The draws must be a list or an array.") from None
    if answer.log_weights is not None:
        if answer.weights is not None:
            raise Defect("malformed", "Give either weights or log_weights.")
        never = np.asarray(answer.log_weights, dtype=object) == -math.inf
        logs = finite_floats(np.where(never, 0, answer.log_weights), "log weights", count)
        logs = np.where(never, -math.inf, logs)
        return np.zeros(count) if never.all() else np.asarray(np.exp(logs - logs.max()))
    if answer.weights is None:
        return np.ones(count)
    weights = finite_floats(answer.weights, "weights", count)
    if (weights < 0).any():
        raise Defect("negative", f"A draw has the weight {weights.min():.6g}.")
    return weights / weights.max() if weights.any() else weights


def _positions(values: Any, states: Sequence[Name]) -> NDArray[np.intp]:
    """Return the position of each drawn state. An integer is one, unless states are numbers."""
    drawn = values.tolist() if hasattr(values, "tolist") else list(values)
    try:
        distinct = Counter(drawn)
    except TypeError:
        raise Defect("malformed", "Each draw must be one state of the target.") from None
    if any(isinstance(value, float) and math.isnan(value) for value in distinct):
        raise Defect("not finite", "A draw is NaN.")
    numbered = any(str(state).lstrip("-").isdecimal() for state in states)
    if not numbered and all(type(v) is int and 0 <= v < len(states) for v in distinct):
        return np.array(drawn, dtype=int)
    position = {value: states.index(find_state(value, states)) for value in distinct}
    return np.array([position[value] for value in drawn], dtype=int)


def compare_samples(
    answer: Samples,
    exact: ExactProbabilities | ExactCurve,
    criteria: Criteria,
    weight_ratio: Callable[[], float],
) -> Report:
    """Test whether draws come from the exact posterior."""
    weights, false_alarm = read_weights(answer), criteria.false_alarm
    size = float(len(weights))
    if answer.effective_size is not None:
        if not answer.effective_size >= 0:
            raise Defect("malformed", f"The effective size is {answer.effective_size}.")
        size = min(float(answer.effective_size), size)
    elif answer.weights is not None or answer.log_weights is not None:
        false_alarm /= 2  # the other half is for the bound on the weights
        size = weighted_size(weights, weight_ratio(), false_alarm)
    if not weights.any():
        if size >= MIN_SIZE:
            raise Defect("no answer", "Every weight is zero, but the evidence is possible.")
        return Report(message="No draw has any weight.", skipped=True)
    if isinstance(exact, ExactProbabilities):
        cells = _positions(answer.values, list(exact))
        truths: Mapping[Name, Fraction] = exact
        stray = [s for i, s in enumerate(exact) if exact[s] == 0 and weights[cells == i].any()]
        heading, replaced = "state", {}
    else:
        x = finite_floats(answer.values, "draws")
        cells = np.searchsorted(exact.edges, x) + (x == exact.edges[0])
        truths = bin_masses(exact.edges, exact)
        stray = x[~exact.supports(x) & (weights > 0)][:1].tolist()
        heading, replaced = "bin", {"ks": kolmogorov_smirnov(x, weights, exact)}
    totals = np.bincount(cells, weights, len(truths)).astype(float)
    report = _tested(truths, totals, heading, size, criteria, false_alarm, replaced)
    if stray and not criteria.bias:
        message = f"A draw is {stray[0]!r}, which the exact posterior rules out."
        return replace(
            report, failure="wrong", message=message, worst=stray[0], p_value=0.0, skipped=False
        )
    return report


def kolmogorov_smirnov(x: Floats, weights: Floats, exact: ExactCurve) -> float:
    """Return the largest gap between the cdf of a weighted sample and the exact one."""
    order = np.argsort(x)
    steps = weights[order] / weights.sum()
    gaps = np.cumsum(steps) - exact.cdf(x[order])
    return float(max(gaps.max(), (steps - gaps).max()))


def compare_counts(answer: Histogram, exact: ExactCurve, criteria: Criteria) -> Report:
    """Test a histogram that counts independent draws."""
    edges, counts = read_bins(answer)
    if (counts < 0).any() or (counts % 1).any():
        raise Defect("malformed", "Counts must be whole numbers that are not negative.")
    if not counts.any():
        return Report(message="The histogram counts no draw.", skipped=True)
    totals, size = np.concatenate([[0], counts, [0]]), counts.sum()
    return _tested(
        bin_masses(edges, exact), totals, "bin", size, criteria, criteria.false_alarm, {}
    )


def _tested(
    truths: Mapping[Name, Fraction],
    totals: Floats,
    heading: str,
    size: float,
    criteria: Criteria,
    false_alarm: float,
    replaced: dict[str, float],
) -> Report:
    """Test each cell, and for bins each run of cells from the left."""
    shares, masses = totals / totals.sum(), np.array([float(p) for p in truths.values()])
    given = list(map(Fraction, shares.tolist()))
    report = compare_masses(truths, given, heading, criteria, FLOAT_ERROR, **replaced)
    if criteria.metric:
        return report
    if heading == "bin":
        shares, masses = (np.concatenate([v, np.cumsum(v)[1:-2]]) for v in (shares, masses))
    chance = p_value(shares.tolist(), masses.tolist(), size, criteria.bias)
    failed, draws = chance <= false_alarm, f"{size:,.0f} independent draws"
    if not failed and size < MIN_SIZE:
        message = (
            f"The sample is worth only {draws}, too few to test. Draw more, or state its "
            "effective_size."
        )
        return replace(report, failure=None, message=message, p_value=chance, skipped=True)
    message = (
        f"A right sampler is this far off, with {draws}, with probability at most {chance:.2g}. "
        f"The test fails at {shown(false_alarm, 2)}."
    )
    return replace(report, failure="wrong" if failed else None, message=message, p_value=chance)
