"""Fits against scipy: their relative error, what they report of it, and what they refuse."""

import math

import numpy as np
import pytest
import sympy
from scipy import special, stats

import symmte
from symmte import densities
from tests.test_symmte.densities.differential import check_fit, logs_of

x = sympy.Symbol("x")
LINE = (None, None)


def log_cut_to(original, span):
    low, high = (end.rank for end in span)
    return lambda points: original.logpdf(points) - math.log(original.sf(low) - original.sf(high))


def inside(fit, count=25):
    """Points spread over the pieces on which a fit promises to be accurate."""
    cuts = np.clip([cut.rank for cut in fit.root.cuts], -1e100, 1e100)
    points = np.interp(np.linspace(0.03, len(cuts) - 1.03, count), range(len(cuts)), cuts)
    return np.array([p for p in points if any(a < p < b for a, b in fit.accurate_on)])


DENSITIES = {
    "normal": (lambda: densities.normal(x, (900, 1050), 1000, 20), stats.norm(1000, 20)),
    "wide": (lambda: densities.normal(x, (-30, 90), 0, 1), stats.norm()),
    "unbounded": (lambda: densities.normal(x, LINE, -3, sympy.sqrt(2)), stats.norm(-3, 2**0.5)),
    "narrow": (lambda: densities.normal(x, (0, 10**6), 1234.5, 0.01), stats.norm(1234.5, 0.01)),
    "tail": (lambda: densities.normal(x, (25, None), 0, 1), stats.norm()),
    "lognormal": (lambda: densities.lognormal(x, (0, None), 1, 0.6), stats.lognorm(0.6, 0, math.e)),
    "gamma": (lambda: densities.gamma(x, (-1, 30), 2.5, 2), stats.gamma(2.5, 0, 2)),
    "gamma's tail": (lambda: densities.gamma(x, (300, None), 2.5, 1), stats.gamma(2.5)),
    "pole": (lambda: densities.gamma(x, (0, None), 0.1, 1), stats.gamma(0.1)),
    "two poles": (lambda: densities.beta(x, (1, 3), 0.5, 0.3), stats.beta(0.5, 0.3, 1, 2)),
    "heavy": (lambda: densities.fit_density(x, LINE, stats.t(9)), stats.t(9)),
    "kink": (lambda: densities.fit_density(x, (-1, 2), stats.triang(1 / 3)), stats.triang(1 / 3)),
    "sympy": (lambda: densities.fit_density(x, (30, 35), sympy.exp(-(x**2) / 2)), stats.norm()),
    "floats": (
        lambda: densities.fit_density(x, (0, 1000), stats.norm(333.3, 0.01).pdf),
        stats.norm(333.3, 0.01),
    ),
}


@pytest.mark.parametrize("name", DENSITIES)
def test_a_density_has_the_relative_error_that_it_reports(name):
    make, original = DENSITIES[name]
    fit = make()
    points = inside(fit)
    points = points[original.logpdf(points) > -np.inf]
    wanted = log_cut_to(original, fit.variables[0].span)(points)
    assert fit.relative_error / 20 < abs(logs_of(fit, points) - wanted).max() <= fit.relative_error
    assert fit.relative_error <= 1e-4 and len(points) > 10
    assert fit.mass() == 1


@pytest.mark.parametrize(
    ("make", "original"),
    [
        (lambda: densities.logistic(x, (-30, 30), 1, 2), stats.logistic(1, 0.5)),
        (lambda: densities.logistic(x, (-3, 8), 0.3, 1.7), stats.logistic(0.3, 1 / 1.7)),
        (lambda: densities.fit_probability(x, (-20, 20), stats.norm()), stats.norm()),
        (lambda: densities.fit_probability(x, (-50, 50), special.expit), stats.logistic()),
        (lambda: densities.fit_probability(x, (0, 60), 1 - sympy.exp(-x)), stats.expon()),
        (lambda: densities.fit_probability(x, (0, 1), math.sqrt), stats.beta(0.5, 1)),
    ],
)
def test_a_probability_and_its_complement_are_both_close(make, original):
    p = make()
    points = inside(p)
    assert abs(logs_of(p, points) - original.logcdf(points)).max() <= p.relative_error <= 1e-4
    assert abs(logs_of(1 - p, points) - original.logsf(points)).max() <= p.relative_error
    net, span = symmte.Network(), [end.value for end in p.variables[0].span]
    net.add_continuous(x, span, densities.uniform(x, span))
    net.add_discrete("D", ["no", "yes"], [1 - p, p], x)
    assert net.dip is None and net.adjustment is None


def test_a_logistic_goes_on_for_ever():
    p = densities.logistic(x, LINE, 5, -2)
    assert p({x: 505}) == sympy.exp(-1000) == (1 - p)({x: -495})
    assert densities.logistic(x, LINE, 5, 0)({x: 7}) == sympy.Rational(1, 2)


def test_the_children_of_one_parent_share_their_cuts_and_have_no_rates():
    fits = [densities.logistic(x, (-4, 4), i / 7, 1.1 + i / 11) for i in range(-5, 10)]
    assert len({cut for fit in fits for cut in fit.root.cuts}) <= 9
    assert not any(fit.expr.has(sympy.exp) for fit in fits)


@pytest.mark.parametrize("tolerance", [1e-2, 1e-7, 1e-10])
def test_the_tolerance_can_be_changed(tolerance):
    fit = densities.normal(x, (-6, 6), 0, 1, tolerance=tolerance)
    points = inside(fit)
    wanted = log_cut_to(stats.norm(), fit.variables[0].span)(points)
    assert abs(logs_of(fit, points) - wanted).max() <= tolerance
    assert (fit.size < densities.normal(x, (-6, 6), 0, 1).size) == (tolerance > 1e-4)


def test_absolute_errors_are_reported_too():
    fit, original = densities.normal(x, (900, 1050), 1000, 20), stats.norm(1000, 20)
    points = np.linspace(900, 1050, 601)
    wanted = log_cut_to(original, fit.variables[0].span)(points)
    gaps = abs(np.exp(logs_of(fit, points)) - np.exp(wanted))
    assert gaps.max() == pytest.approx(fit.max_error, rel=0.1)
    assert np.trapezoid(gaps, points) == pytest.approx(fit.integrated_error, rel=0.1)
    assert fit.original_mass == pytest.approx(original.cdf(1050) - original.cdf(900), rel=1e-9)


def test_exact_densities():
    assert densities.beta(x, (1, 3), 2, 3)({x: 2}) == sympy.Rational(3, 4)
    assert densities.gamma(x, LINE, 3, 2)({x: 4}) == sympy.exp(-2)
    assert densities.gamma(x, (0, 1), 2, 1).relative_error == 0
    assert symmte.equal(densities.gamma(x, (0, 1), 2, 1)({x: 1}), 1 / (sympy.E - 2))
    net = symmte.Network()
    net.add_discrete("A", [0, 1], [0.5, 0.5])
    rows = [densities.uniform(x, (1, 3)), densities.truncated_exponential(x, (0, 4), 0.5)]
    net.add_continuous(x, (0, 4), rows, "A")
    assert net.query(x, {"A": 0}).variance() == sympy.Rational(1, 3)
    assert symmte.equal(net.query(x, {"A": 1}).cdf(2), (1 - sympy.exp(-1)) / (1 - sympy.exp(-2)))


def test_a_jump_at_a_short_decimal_is_found_with_its_owner():
    fit = densities.fit_density(x, (0, 1), sympy.Piecewise((1, x < 0.3), (3, True)))
    assert fit.accurate_on == [(0, 1)]
    assert fit({x: 0.3}) / fit({x: "0.29999999999999999999"}) == pytest.approx(3)


def test_the_bound_is_not_claimed_next_to_any_other_jump():
    fit = densities.fit_density(x, (0, 1), lambda t: 1 if t < 1 / math.e else 3)
    [(_, before), (after, _)] = fit.accurate_on
    assert before < 1 / math.e < after < before + 1e-8


def test_a_zero_of_whole_order_is_fitted_all_the_way():
    fit = densities.fit_density(x, (0, 3), math.sin)
    assert float(fit({x: 1e-30})) == pytest.approx(1e-30 / (1 - math.cos(3)), rel=1e-4)


def test_a_narrow_peak_on_a_background_is_found():
    fit = densities.fit_density(x, (0, 1000), lambda t: 1e-3 + stats.norm(333.3, 0.01).pdf(t))
    assert float(fit({x: 5})) == pytest.approx(5e-4, rel=1e-4)


def test_the_size_can_be_set_and_elvira_holds_such_a_fit(tmp_path):
    assert densities.normal(x, (-3, 3), 0, 1, pieces=2, terms=3).size == 6
    assert densities.logistic(x, (-5, 5), 0, 1, pieces=4, terms=3).size == 12
    net = symmte.Network()
    net.add_continuous(x, (-6, 6), densities.normal(x, (-6, 6), 0, 1, terms=7, tolerance=1e-4))
    with pytest.warns(symmte.RoundingWarning):
        net.write(tmp_path / "fit.elv")
    found = symmte.read(tmp_path / "fit.elv").query("x").pdf(5.5)
    assert float(found) == pytest.approx(stats.norm.pdf(5.5), rel=1e-4)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: densities.normal(x, (0, 1), 0, -1), "not positive"),
        (lambda: densities.normal(x, (0, 1), 0, 1, pieces=0), "1 to 1000 pieces"),
        (lambda: densities.normal(x, (0, 1), 0, 1, tolerance=0), "at least 1e-10"),
        (lambda: densities.normal(x, (-5, 5), 0, 1, pieces=2, tolerance=1e-4), "more pieces"),
        (lambda: densities.beta(x, (0, None), 2, 2), "bounded range"),
        (lambda: densities.gamma(x, (-2, -1), 2, 1), "no mass"),
        (lambda: densities.gamma(x, (-2, -1), 2.5, 1), "no mass"),
        (lambda: densities.fit_density(x, (-1, 1), x), "negative or not finite at x=-1"),
        (lambda: densities.fit_density(x, (-1, 1), np.sqrt), "negative or not finite at x=-"),
        (lambda: densities.fit_density(x, (0, 1), lambda t: 1 / t), "infinite mass near x=0"),
        (lambda: densities.fit_density(x, (1, None), lambda t: 1 / t), "falls too slowly"),
        (lambda: densities.fit_density(x, (0, 1), stats.gamma), "its parameters"),
        (lambda: densities.fit_density(x, (0, 1), stats.poisson(2)), "continuous"),
        (lambda: densities.fit_probability(x, (0, 2), x), "above 1"),
        (lambda: densities.fit_probability(x, LINE, special.expit), "bounded range"),
    ],
)
def test_what_cannot_be_fitted_is_named(make, message):
    with pytest.raises(symmte.ModelError, match=message):
        make()


@pytest.mark.parametrize("seed", range(12))
def test_random_fits(seed):
    check_fit(seed)


@pytest.mark.parametrize("start", [10, 10**9])
def test_a_density_holds_the_point_where_it_starts(start):
    fit = densities.fit_density("x", (None, None), stats.expon(start, 0.01))
    assert float(fit({"x": start})) == pytest.approx(100, rel=1e-4)


@pytest.mark.parametrize("shape", [0.1, 0.25])
def test_a_strong_pole_is_fitted_wherever_it_has_mass(shape):
    fit, truth = densities.gamma("x", (0, None), shape, 1), stats.gamma(shape)
    for point in truth.ppf([0.001, 0.01, 0.05]):
        assert float(fit({"x": point})) == pytest.approx(truth.pdf(point), rel=1e-4)


@pytest.mark.parametrize("as_function", [False, True])
@pytest.mark.parametrize(
    ("high", "density"),
    [
        (5, sympy.sin(x) / 10**20),
        (12, sympy.exp(-(x**2) / 2) * (81 - x**2)),
        (2, sympy.Piecewise((1, x < 1), (-sympy.Rational(1, 10**30), True))),
    ],
)
def test_a_density_is_refused_however_slightly_negative_it_is(high, density, as_function):
    with pytest.raises(symmte.ModelError, match="negative"):
        densities.fit_density(x, (0, high), sympy.lambdify(x, density) if as_function else density)


@pytest.mark.parametrize(
    ("high", "density", "mass"),
    [
        (70, 1 - x / 70.0, 35),
        (0.3, lambda t: t * t - 0.2 * t + 0.01, 0.003),
        (0.1, lambda t: 0.3 - 3 * t, 0.015),
    ],
)
def test_rounding_next_to_a_zero_does_not_make_a_density_negative(high, density, mass):
    assert densities.fit_density(x, (0, high), density).original_mass == pytest.approx(mass, 1e-4)


@pytest.mark.parametrize("as_function", [False, True])
@pytest.mark.parametrize(
    ("low", "high", "density"),
    [
        (0, 1, sympy.exp(x) - 1),
        (0, 1, sympy.exp(x) - 1 - x),
        (-1, 1, sympy.exp(x) - 1 - x),
        (0, sympy.Rational(1, 1000), sympy.exp(x) - 1 - x),
        (0, 1, sympy.exp(x) - 1 - x - x**2 / 2),
        (-1, 2, sympy.cosh(x) - 1 - x**2 / 2),
        (0, 2, 10**20 * (x - sympy.sin(x))),
        (0, 1, sympy.expand((x - 1) ** 4)),
    ],
)
def test_a_density_whose_terms_cancel_next_to_a_zero_is_fitted(low, high, density, as_function):
    original = sympy.lambdify(x, density) if as_function else density
    fit, mass = densities.fit_density(x, (low, high), original), sympy.integrate(density)
    mass = mass.subs(x, high) - mass.subs(x, low)
    for share in ["1/100", "1/2", "49/50"] + ([] if as_function else ["1e-9"]):
        point = high * sympy.Rational(share)
        wanted = (density.subs(x, point) / mass).evalf(30)
        assert float(fit({x: point}) / wanted) == pytest.approx(1, 1e-4)


def test_a_steep_function_of_floats_is_not_taken_for_rounding():
    fit = densities.fit_density(x, (0, 5), lambda t: np.exp(-1 / t))
    assert float(fit({x: 0.01}) / fit({x: 1}) / np.exp(-99)) == pytest.approx(1, 2e-4)
