"""Seeded checks of fits against scipy, which tests/campaign.py runs at scale."""

import math

import numpy as np
import sympy
from scipy import special, stats

import symmte
from _exact_core.rationals import to_rational
from symmte import densities
from symmte.algebra import trees
from symmte.numbers.domains import EXACT, ball
from symmte.numbers.reach import with_tails
from symmte.numbers.signs import accurate_ball


def logs_of(tree, points, enclose=lambda number: accurate_ball(number, 50)):
    """The logarithm of a function of one variable at some floats."""
    [variable] = tree.variables
    places = (trees.Point(at, at) for at in map(to_rational, points))
    values = (enclose(trees.value_at({variable: p}, tree.root, EXACT)) for p in places)
    return np.array([float(value.log()) if value > 0 else -math.inf for value in values])


def _number(rng, low, high):
    """A positive number with a few digits, spread evenly in its logarithm."""
    return float(f"{math.exp(rng.uniform(math.log(low), math.log(high))):.{rng.integers(1, 5)}g}")


def _family(rng):
    """A function that fits some density on a range, and the same density from scipy."""
    shift, scale = round(rng.normal(0, 30), 2), _number(rng, 1e-3, 1e3)
    a, b = _number(rng, 0.2, 60), _number(rng, 0.3, 5)
    kind = rng.integers(6)
    if kind < 2:
        return (lambda r, **o: densities.normal("x", r, shift, scale, **o)), stats.norm(
            shift, scale
        )
    if kind == 2:
        return (lambda r, **o: densities.gamma("x", r, a, scale, **o)), stats.gamma(a, 0, scale)
    if kind == 3:
        original = stats.lognorm(b / 4, 0, math.exp(shift / 10))
        return (lambda r, **o: densities.lognormal("x", r, shift / 10, b / 4, **o)), original
    name, shapes = [
        ("beta", (a, b)),
        ("weibull_min", (b,)),
        ("t", (a + 5,)),
        ("gumbel_r", ()),
        ("laplace", ()),
        ("triang", (b / 6,)),
        ("rayleigh", ()),
    ][rng.integers(7)]
    original = getattr(stats, name)(*shapes, loc=shift * (b >= 1 and a >= 1), scale=scale)
    return (lambda r, **o: densities.fit_density("x", r, original, **o)), original


def check_fit(seed):
    """A density on a random range is as close to scipy's as it says, and that is close enough."""
    rng = np.random.default_rng(seed)
    make, original = _family(rng)
    tolerance = [1e-4, 1e-4, 1e-2, 1e-6][rng.integers(4)]
    low = None if rng.random() < 0.4 else float(original.ppf(_number(rng, 1e-6, 0.45)))
    high = None if rng.random() < 0.4 else float(original.isf(_number(rng, 1e-12, 0.45)))
    fit = make((low, high), tolerance=tolerance)
    first, last = (
        (0 if low is None else original.cdf(low)),
        (0 if high is None else original.sf(high)),
    )
    tails = 10.0 ** rng.uniform(-15, 0, (2, 10)) * (1 - first - last)
    points = np.r_[original.ppf(first + tails[0]), original.isf(last + tails[1])]
    points = np.array([p for p in points if any(a < p < b for a, b in fit.accurate_on)])
    # Next to the end of a support, a float is too coarse to say where the point is.
    points = points[abs(points[:, None] - original.support()).min(axis=1) > 1e-6 * abs(points)]
    wanted = original.logpdf(points) - math.log(1 - first - last)
    errors = abs(np.expm1(logs_of(fit, points) - wanted))
    assert errors.max() <= min(1.5 * fit.relative_error + 1e-8, tolerance), (points, errors)


def check_envelope(seed):
    """Beyond its reach a fit is 0, and what it keeps of the tails lies above scipy's density."""
    rng = np.random.default_rng(seed)
    make, original = _family(rng)
    fit = make((None, None), reach=int(rng.integers(5, 9)), tolerance=0.01)
    tails = 10.0 ** rng.uniform(-40, -6, (2, 15))
    points = np.r_[original.ppf(tails[0]), original.isf(tails[1])]
    points = points[np.isfinite(points) & np.isfinite(original.logpdf(points))]
    points = points[abs(points[:, None] - original.support()).min(axis=1) > 1e-6 * abs(points)]
    points = points[logs_of(fit, points) == -math.inf]
    bounds = logs_of(fit, points, lambda number: ball(number, with_tails(128)))
    assert (bounds >= original.logpdf(points)).all(), (points, bounds)


def check_linear_mean(seed):
    """A normal parent, given a normal child with a linear mean, has the conjugate posterior."""
    rng = np.random.default_rng(seed)
    mean, offset, slope = (round(each, 2) or 1 for each in rng.normal(0, 3, 3))
    sd, noise, line = _number(rng, 0.3, 3), _number(rng, 0.3, 3), (None, None)
    net = symmte.Network()
    net.add_continuous("x", line, densities.normal("x", line, mean, sd))
    child = densities.normal("y", line, offset + slope * sympy.Symbol("x"), noise)
    net.add_continuous("y", line, child, ["x"])
    spread, z = math.hypot(slope * sd, noise), rng.normal(0, 6)
    at = round(offset + slope * mean + z * spread, 3)
    gain = slope * sd**2 / spread**2
    wanted = stats.norm(mean + gain * (at - offset - slope * mean), sd * noise / spread)
    try:
        found = net.query("x", {"y": at}).cdf(wanted.ppf(0.01))
    except densities.ReachError:
        assert abs(z) > 6
        return "refused"
    assert abs(float(found) / 0.01 - 1) < 4e-4
    return None


def check_posterior(seed):
    """Given a normal reading and a logistic one, a posterior is close however small, or refused."""
    rng = np.random.default_rng(seed)
    prior, span = _number(rng, 1e-6, 0.5), (None, None)
    means, sds = np.round(rng.normal(0, 4, 2), 2), [_number(rng, 0.3, 3) for _ in range(2)]
    midpoints, slope = np.round(rng.normal(0, 3, 2), 1), _number(rng, 0.1, 5) * rng.choice([-1, 1])
    net = symmte.Network()
    net.add_discrete("C", [0, 1], [1 - to_rational(prior), prior])
    fits = [densities.normal("x", span, *pair) for pair in zip(means, sds, strict=True)]
    net.add_continuous("x", span, fits, ["C"])
    rows = [[1 - p, p] for p in (densities.logistic("x", span, m, slope) for m in midpoints)]
    net.add_discrete("D", [0, 1], rows, ["C", "x"])
    at, state = round(rng.normal(0, 12), 3), int(rng.integers(2))
    logs = np.log([1 - prior, prior]) + stats.norm.logpdf(at, means, sds)
    logs += special.log_expit((2 * state - 1) * slope * (at - midpoints))
    try:
        found = [float(p) for p in net.query("C", {"x": at, "D": state}).values()]
    except densities.ReachError:
        assert abs((at - means) / sds).max() > 20
        return "refused"
    assert np.allclose(found, special.softmax(logs), rtol=4e-4, atol=1e-300)
    return None
