"""Quantiles, modes, expectations and samples of posteriors."""

import math

import mpmath
import numpy as np
import pytest
import scipy.stats
import sympy
from sympy import Piecewise, Rational, exp, log, oo, sqrt

import symmte
from symmte import Network, QueryError

x, y = sympy.symbols("x y")
HALF = Rational(1, 2)


def single(density, span=(0, 1)):
    net = Network()
    net.add_continuous(x, span, density, normalize=True)
    return net.query(x)


@pytest.mark.parametrize(
    ("density", "span", "median", "mode"),
    [
        (exp(-2 * x), (0, oo), log(2) / 2, 0),
        (exp(x), (-oo, 0), -log(2), 0),
        (exp(-abs(x - 3)), (-oo, oo), 3, 3),
        (x, (0, 1), sqrt(2) / 2, 1),
        ((x - Rational(1, 3)) ** 2, (0, "2/3"), Rational(1, 3), 0),  # a triple root, and a tie
        (1 - (x - Rational(1, 3)) ** 4, ("-1/3", 1), Rational(1, 3), Rational(1, 3)),
        (sympy.cosh(x), (-1, 1), 0, -1),
        (Piecewise((1, x < 0.3), (0, x < 0.7), (1, True)), (0, 1), Rational(3, 10), 0),
        (Piecewise((x, x < 1), (HALF, True)), (0, 2), 1, 1),
    ],
)
def test_medians_and_modes_in_closed_form(density, span, median, mode):
    posterior = single(density, span)
    assert (posterior.median(), posterior.mode()) == (median, mode)


def test_quantiles_and_modes_without_closed_form_are_certified():
    posterior = single(x**2 * exp(-x) + exp(-3 * x) / 10, (0, oo))
    with mpmath.workdps(70):

        def density(u):
            return u**2 * mpmath.exp(-u) + mpmath.exp(-3 * u) / 10

        def cdf(u):
            return (mpmath.gammainc(3, 0, u) + (1 - mpmath.exp(-3 * u)) / 30) * 30 / 61

        low, high = posterior.credible_interval(0.9)
        for answer, equation in [
            (low, lambda u: cdf(u) - mpmath.mpf("0.05")),
            (high, lambda u: cdf(u) - mpmath.mpf("0.95")),
            (posterior.mode(), lambda u: mpmath.diff(density, u)),
        ]:
            assert (
                abs(mpmath.mpf(answer.evalf(60)) - mpmath.findroot(equation, float(answer))) < 1e-55
            )
    assert float(posterior.mode()) == pytest.approx(2, abs=0.01)
    assert (posterior.quantile(0), posterior.quantile(1)) == (0, oo)
    assert (posterior.cdf(-oo), posterior.cdf(math.inf), posterior.pdf(math.inf)) == (0, 1, 0)
    with pytest.raises(QueryError, match="from 0 to 1"):
        posterior.quantile(1.1)


def test_a_mode_is_found_between_peaks_that_floats_cannot_tell_apart():
    assert single(1 + x**2 - x**4 + x / 10**40, (-1, 1)).mode() > 0.7
    assert single(1 + x**2 - x**4 - x / 10**40, (-1, 1)).mode() < -0.7


def test_expectations_converge_or_fail_clearly():
    posterior = single(exp(-2 * x), (0, oo))
    assert (posterior.expectation(exp(x)), posterior.moment(3)) == (2, Rational(3, 4))
    assert posterior.probability(x > 1) == posterior.probability((1, None)) == exp(-2)
    with pytest.raises(symmte.ModelError, match="diverges"):
        posterior.expectation(exp(2 * x))
    rain = symmte.example("garden").query("Rain")
    assert (rain.expectation({"no": 0, "yes": 10}), rain.mode()) == (3, "no")


@pytest.mark.parametrize(
    ("density", "span", "cdf"),
    [
        (3 - exp(x), (0, 1), lambda u: (3 * u - np.expm1(u)) / (4 - np.e)),
        (x**3 * exp(x / 10**12), (0, 1), lambda u: u**4),
        (exp(900 * x), (0, 1), lambda u: np.exp(900 * (u - 1))),
        (exp(-abs(x)), (-oo, oo), scipy.stats.laplace.cdf),
    ],
)
def test_samples_follow_the_cdf_and_repeat(density, span, cdf):
    posterior = single(density, span)
    sample = posterior.sample(1500, seed=1)
    assert scipy.stats.kstest(sample, cdf).pvalue > 0.01
    assert (posterior.sample(5, seed=2) == posterior.sample(5, seed=2)).all()


def test_joint_samples_keep_their_dependence():
    net = Network()
    net.add_continuous(x, (0, 1), 1)
    net.add_continuous(y, (0, 1), 1 + (2 * x - 1) * (2 * y - 1), x)
    net.add_discrete("D", ["low", "high"], [1 - x, x], x)
    joint = net.query([x, y, "D"])
    assert joint.covariance(x, y) == Rational(1, 36)
    assert joint.marginal("D")["low"] == HALF
    sample = joint.sample(40_000, seed=0)
    assert np.cov(sample["x"], sample["y"])[0, 1] == pytest.approx(1 / 36, abs=0.002)
    assert sample["x"][sample["D"] == "high"].mean() == pytest.approx(2 / 3, abs=0.01)
