"""Fits stay right when they are cut, mixed, multiplied, or given the values of parameters."""

import pytest
import sympy
from scipy import special, stats

from symmte import Continuous, MixedTree, ModelError, Network, QueryError, densities, read
from symmte.algebra import positivity

x, y, p = sympy.symbols("x y p")
LINE = (None, None)


def uniform(low, high, *variables):
    net = Network()
    for variable in variables:
        net.add_continuous(variable, (low, high), sympy.Rational(1, high - low))
    return net


def test_a_fit_that_a_split_cuts_off_no_longer_has_mass_one():
    cut = MixedTree.split(Continuous(x, -1, 1), [densities.normal(x, (-1, 1), 0, 1), 0], [0.5])
    with pytest.raises(ModelError, match=r"integrates to 0\.78"):
        Network().add_continuous(x, (-1, 1), cut)
    (net := Network()).add_continuous(x, (-1, 1), cut, normalize=True)
    assert float(net.probability({x: 0})) == pytest.approx(stats.truncnorm(-1, 0.5).pdf(0), 1e-4)


@pytest.mark.parametrize("share", [x, p])
def test_a_mixture_of_fits_keeps_the_tails_that_they_left_out(share):
    first, second = (densities.normal(y, LINE, mean, 1, reach=8) for mean in (0, 1))
    net = uniform(0, 1, x)
    net.add_continuous(y, LINE, first * share + second * (1 - share), [x])
    net = net.subs(p, 0.5) if share == p else net
    expected = (stats.norm.sf(4) + stats.norm.sf(3)) / 2
    assert float(net.probability(y > 4)) == pytest.approx(expected, 1e-4)
    with pytest.raises(QueryError, match="reach"):
        net.probability(y > 50)


def test_a_fitted_probability_is_not_zero_outside_its_range():
    net, narrow = uniform(-10, 10, x), densities.logistic(x, (-4, 4), 0, 2)
    with pytest.raises(QueryError, match="the range of its fit"):
        net.query(x, {x: narrow})
    with pytest.raises(QueryError, match="the range of its fit"):
        net.expectation(narrow / 2)
    with pytest.raises(ModelError, match="the range of its fit"):
        net.add_discrete("D", [0, 1], [1 - narrow, narrow], [x])


@pytest.mark.parametrize("size", [{}, {"terms": 3}, {"pieces": 4}])
@pytest.mark.parametrize(
    "use",
    [
        lambda fit: fit,
        lambda fit: 3 * fit,
        lambda fit: 2 - fit,
        lambda fit: x**2 * fit,
        lambda fit: MixedTree.from_sympy(x**2, [Continuous(x, -4, 4)]) + fit,
        lambda fit: fit * fit,
        lambda fit: fit.restrict(x, (0, 5)),
        lambda fit: fit * ((abs(x) < 1) | (x > 5)),
        lambda fit: MixedTree.split(Continuous(x, -4, 4), [1, fit], [0]),
    ],
)
def test_nothing_made_from_a_fitted_probability_is_zero_outside_its_range(size, use):
    likelihood = use(densities.logistic(x, (-4, 4), 0, 1, **size))
    with pytest.raises(QueryError, match="the range of its fit"):
        uniform(-10, 10, x).query(x, {x: likelihood})
    with pytest.raises(QueryError, match="the range of its fit"):
        uniform(-10, 10, x, y).expectation(likelihood * y)
    inside = likelihood.restrict(x, (-1, 3))
    found = uniform(-1, 3, x).query(x, {x: likelihood}).mean()
    assert float(found) == pytest.approx(float((inside * x).mass() / inside.mass()), 1e-12)


@pytest.mark.parametrize(
    ("use", "low", "high"),
    [
        (lambda fit: fit.restrict(x, (-1, 4)), -1, 4),
        (lambda fit: fit * ((x > -1) & (x < 2)), -1, 2),
        (lambda fit: MixedTree.split(Continuous(x, -4, 4), [0, fit, 0], [-1, 2]), -1, 2),
        (lambda fit: densities.uniform(x, (-4, 4)) * fit, -4, 4),
        (lambda fit: fit * densities.uniform(x, (-4, 4)), -4, 4),
        (lambda fit: fit.normalized(), -4, 4),
    ],
)
def test_a_fitted_probability_that_is_cut_off_goes_on_a_wider_range(use, low, high):
    tree, net = use(densities.logistic(x, (-4, 4), 0, 1)), Network()
    net.add_continuous(x, (-10, 10), tree, normalize=True)
    mean = stats.uniform(low, high - low).expect(lambda t: t * special.expit(t))
    mean /= stats.uniform(low, high - low).expect(special.expit)
    for posterior in net.query(x), uniform(-10, 10, x).query(x, {x: tree}):
        assert float(posterior.mean()) == pytest.approx(mean, 1e-3)


def test_a_noisy_or_of_logistics():
    net = uniform(-4, 4, x, y)
    one, other = densities.logistic(x, (-4, 4), 0, 2), densities.logistic(y, (-4, 4), 0, 1)
    off = 0.9 * (1 - one) * (1 - other)
    net.add_discrete("D", ["off", "on"], [off, 1 - off], [x, y])
    found = float(net.query("D", {x: 1, y: -2})["off"])
    assert found == pytest.approx(0.9 * special.expit(-2) * special.expit(2), 2e-4)
    for too_large in (2 * one, one + one):
        with pytest.raises(ModelError, match="negative"):
            net.add_discrete("E", [0, 1], [1 - too_large, too_large], [x])


def test_a_fit_in_a_linear_form_is_undefined_outside_its_range():
    fit = densities.logistic(3 * x - y, (-2, 3), 0, 1)
    assert fit.expr.subs({x: 5, y: 0}) is fit({x: 5, y: 0}) is sympy.nan
    assert float(fit({x: 1, y: 1})) == pytest.approx(special.expit(2), 1e-4)


def test_a_fit_that_is_a_likelihood_or_a_function_keeps_its_tails():
    net, reading = uniform(0, 100, x, y), densities.normal(x, LINE, -2, 1, reach=8)
    found = float(net.query(x, {x: reading}).mean())
    assert found == pytest.approx(stats.truncnorm(2, 102, loc=-2).mean(), 1e-4)
    for question in (
        lambda: net.query(x, {x: densities.normal(x, LINE, -30, 1)}),
        lambda: net.probability(x > 50, given={x: reading}),
        lambda: net.probability(x > y + 50, given={x: reading}),
        lambda: net.query(x, {x: reading}).pdf(50),
        lambda: net.query_many(y, [{x: densities.normal(x, LINE, -30, 1)}])[0],
        lambda: net.expectation(reading, x > 50),
    ):
        with pytest.raises(QueryError, match="reach"):
            question()


def test_a_mixture_with_fitted_shares_is_read_back_without_a_search(tmp_path, monkeypatch):
    share, net = densities.logistic(x, (-2, 2), 0, 1), uniform(-2, 2, x)
    first, second = (densities.normal(y, (-3, 3), mean, 1) for mean in (0, 1))
    net.add_continuous(y, (-3, 3), share * first + (1 - share) * second, [x])
    net.write(tmp_path / "mixture.json")
    monkeypatch.setattr(positivity, "MAX_WORK", 0)
    found = float(read(tmp_path / "mixture.json").query(y).mean())
    assert found == pytest.approx(stats.truncnorm(-4, 2, loc=1).mean() / 2, 1e-4)


@pytest.mark.parametrize("share", [(x + 2) ** 4 / 250, sympy.exp(x) / 7])
def test_a_long_mixture_whose_share_passes_one_in_a_corner_is_negative(share):
    first, second = (densities.beta(y, (0, 1), *shape) for shape in ((9, 1), (1, 9)))
    tilt = MixedTree.from_sympy(1 + sympy.exp(y) + sympy.exp(2 * y), first.variables)
    mixture = (first * tilt).normalized() * share + (second * tilt).normalized() * (1 - share)
    uniform(-2, 1, x).add_continuous(y, (0, 1), mixture, [x])
    with pytest.raises(ModelError, match="negative"):
        uniform(-2, 2, x).add_continuous(y, (0, 1), mixture, [x])
