"""A test of samples whose false-alarm rate holds at every sample size.

Suppose that an event has probability p, and that s of n independent draws fall in it. For any q,
the likelihood ratio (q/p)^s ((1−q)/(1−p))^(n−s) has mean 1, and so has its average over q. By
Markov's inequality that average exceeds 1/α with probability at most α. Convexity keeps the mean
at most 1 if each draw counts for a weight from 0 to 1, which covers importance sampling.

The events are each cell, each run of cells from the left, and every union of cells. Bonferroni's
inequality shares α among them.
"""

from __future__ import annotations

import math
import numbers
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from _exact_core.aliases import Name
from _exact_core.names import is_missing
from _exact_core.testing.comparison import compare_masses
from _exact_core.testing.criteria import Criteria
from _exact_core.testing.defects import Defect, find_state, finite_floats, read_weights
from _exact_core.testing.forms import Histogram, Samples
from _exact_core.testing.truths import ExactProbabilities, Floats
from _exact_core.testing.verdicts import Report, inconclusive, shown
from symmte.testing.exact_density import ExactDensity
from symmte.testing.functions import FLOAT_ERROR, bin_masses, read_bins, unless_one_bin

MIN_SIZE = 30  # a test of fewer draws can hardly show that a fair coin always falls one way
_FINE_CELLS = (16, 64, 256, 1024, 4096)  # of equal probability, which show gaps and spikes


def log_evidence(share: float, size: float, p: float) -> float:
    """Return the log of the likelihood ratio against p, averaged over Jeffreys' prior."""
    inside, outside = share * size, (1 - share) * size
    average = math.lgamma(inside + 0.5) + math.lgamma(outside + 0.5) - math.lgamma(size + 1)
    return average - math.log(math.pi) - inside * math.log(p) - outside * math.log1p(-p)


def p_value(
    shares: Sequence[float], truths: Sequence[float], size: float, bias: float, rivals: float = 0
) -> float:
    """Bound the chance of so great a gap in any event, if none is truly off by more than `bias`.

    If the events were picked after seeing the sample, `rivals` is the log of the number of choices.
    """
    bias += float(FLOAT_ERROR)
    strongest = 0.0
    for share, truth in zip(shares, truths, strict=True):
        nearest = min(max(share, truth - bias), truth + bias)
        if nearest != share and 0 < nearest < 1:
            strongest = max(strongest, log_evidence(min(share, 1), size, nearest) - rivals)
    return min(1.0, len(shares) * math.exp(-strongest))


def _chance(partitions: Sequence[tuple[Floats, Floats]], size: float, bias: float) -> float:
    """Bound the chance of the shares in some partitions, each with the masses of its cells."""
    shares, masses = (np.concatenate([v, np.cumsum(v)[1:-2]]).tolist() for v in partitions[0])
    chances = [p_value(shares, masses, size, bias)]
    for given, truth in partitions:
        if len(truth) > 3:  # of fewer cells, each union is one cell or all but one
            over, rivals = given > truth, len(truth) * math.log(2)
            chances.append(p_value([given[over].sum()], [truth[over].sum()], size, bias, rivals))
    # The single cells and runs get half of the false-alarm rate, and the unions share the rest.
    first, *unions = chances
    return min(1.0, 2 * first, 2 * len(unions) * min(unions)) if unions else first


def weighted_size(count: int, ratio: float, false_alarm: float) -> float:
    """Bound from below the total of `count` weights, in units of the greatest possible weight.

    The sample cannot show that weight, which may be too rare to turn up. It is at most `ratio`
    times the mean weight, and Chernoff's bound says how far the sample may understate the mean.
    """
    size = count / ratio
    return max(0.0, size - math.sqrt(2 * size * math.log(1 / false_alarm)))


def _positions(values: Any, states: Sequence[Name]) -> NDArray[np.intp]:
    """Return the position of each drawn state. An integer is one, unless states are numbers."""
    drawn = values.tolist() if hasattr(values, "tolist") else list(values)
    try:
        distinct = Counter(drawn)
    except TypeError:
        raise Defect("malformed", "Each draw must be one state of the target.") from None
    if any(map(is_missing, distinct)):
        raise Defect("not finite", "A draw is NaN or missing.")
    numbered = any(str(state).lstrip("-").isdecimal() for state in states)
    integers = all(isinstance(v, numbers.Integral) and not isinstance(v, bool) for v in distinct)
    if integers and not numbered and all(0 <= v < len(states) for v in distinct):
        return np.array(drawn, dtype=int)
    position = {value: states.index(find_state(value, states)) for value in distinct}
    return np.array([position[value] for value in drawn], dtype=int)


def _totals(cells: NDArray[np.intp], shares: Floats, count: int) -> Floats:
    return np.bincount(cells, shares, count).astype(float)


def compare_samples(
    answer: Samples,
    exact: ExactProbabilities | ExactDensity,
    criteria: Criteria,
    weight_ratio: Callable[[], float],
) -> Report:
    """Test whether draws come from the exact posterior."""
    weights = read_weights(answer)
    size = promised = float(len(weights))
    if (stated := answer.effective_size) is not None:
        if not (isinstance(stated, numbers.Real) and stated >= 0):
            raise Defect("malformed", f"The effective size must be a number, not {stated!r:.60}.")
        size = promised = min(float(stated), size)
    elif answer.weights is not None or answer.log_weights is not None:
        criteria = criteria.shared_among(2)  # the other half is for the bound on the weights
        promised = weighted_size(len(weights), weight_ratio(), criteria.false_alarm)
        size = min(promised, weights.sum())
    if not weights.any():
        if promised >= MIN_SIZE:
            raise Defect("no answer", "Every weight is zero, but the evidence is possible.")
        return inconclusive(Report(), "The sample has no draw with any weight.", criteria)
    shares = weights / weights.sum()
    stray: list[Name | float]
    if isinstance(exact, ExactProbabilities):
        totals = _totals(_positions(answer.values, list(exact)), shares, len(exact))
        stray = [state for state in compress(exact, totals) if not exact[state]]
        report = _tested(exact, totals, "state", size, criteria)
    else:
        x = exact.snapped(finite_floats(answer.values, "draws"))
        stray = x[~exact.supports(x) & (weights > 0)][:1].tolist()
        truths, levels = bin_masses(exact.edges, exact), exact.cdf(x)
        for atom, mass in exact.atoms.items():  # spread its draws evenly over the cdf's jump
            if (own := shares[x == atom]).any():
                levels[x == atom] -= mass * (np.cumsum(own) - own / 2) / own.sum()
        cells = np.searchsorted(exact.edges, x) + (x == exact.edges[0])
        fine = [
            (_totals((levels * n).astype(int).clip(0, n - 1), shares, n), np.full(n, 1 / n))
            for n in _FINE_CELLS
            if n <= size
        ]
        totals, ks = _totals(cells, shares, len(truths)), _kolmogorov_smirnov(levels, shares)
        report = _tested(truths, totals, "bin", size, criteria, fine, ks=ks)
    if stray and not criteria.bias:
        message = f"A draw is {stray[0]!r}, which the exact posterior rules out."
        return replace(
            report, failure="wrong", message=message, worst=stray[0], p_value=0.0, skipped=False
        )
    if not criteria.metric and (worth := 1 / (shares @ shares)) < min(MIN_SIZE, promised / 2):
        reason = f"The weights have collapsed: the sample is worth {worth:.2g} draws at most."
        if report.passed or report.skipped:  # rare evidence does not explain this, so it is no skip
            report = inconclusive(replace(report, failure=None), reason, criteria)
            return replace(report, skipped=report.passed)
    return report


def _kolmogorov_smirnov(levels: Floats, shares: Floats) -> float:
    """Return the largest gap between the cdf of a sample and the exact one, given at its draws."""
    order = np.argsort(levels)
    gaps = np.cumsum(shares[order]) - levels[order]
    return float(max(gaps.max(), (shares[order] - gaps).max()))


def compare_counts(answer: Histogram, exact: ExactDensity, criteria: Criteria) -> Report:
    """Test a histogram that counts independent draws."""
    edges, counts = read_bins(answer)
    if (counts < 0).any() or (counts % 1).any():
        raise Defect("malformed", "Counts must be whole numbers that are not negative.")
    if not counts.any():
        return inconclusive(Report(), "The histogram counts no draw.", criteria)
    shares = np.concatenate([[0], counts / counts.sum(), [0]])
    report = _tested(bin_masses(edges, exact, shares[1:-1]), shares, "bin", counts.sum(), criteria)
    return unless_one_bin(report, edges, exact, criteria)


def _tested(
    truths: Mapping[Name, Fraction],
    shares: Floats,
    heading: str,
    size: float,
    criteria: Criteria,
    finer: Sequence[tuple[Floats, Floats]] = (),
    **replaced: float,
) -> Report:
    """Test the share of the sample in each cell, and in the cells of any `finer` partitions."""
    given = list(map(Fraction, shares.tolist()))
    report = compare_masses(truths, given, heading, criteria, FLOAT_ERROR, **replaced)
    if criteria.metric:
        return report
    masses = np.array([float(p) for p in truths.values()])
    chance = _chance([(shares, masses), *finer], size, criteria.bias)
    draws, limit = f"{size:,.0f} independent draws", criteria.false_alarm
    message = (
        f"A right sampler is this far off, with {draws}, with probability at most {chance:.2g}. "
        f"The test fails at {shown(limit, 2)}."
    )
    report = replace(
        report, failure="wrong" if chance <= limit else None, message=message, p_value=chance
    )
    if size >= MIN_SIZE and p_value([1, 0], [0.5, 0.5], size, 0) <= limit:
        return report
    reason = f"The sample is worth only {draws}. Draw more, or state its effective_size."
    return inconclusive(report, reason, criteria)
