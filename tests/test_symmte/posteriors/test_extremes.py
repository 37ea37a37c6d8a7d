"""Very wide ranges, very long numbers and high degrees."""

import pickle
from decimal import Decimal

import mpmath
import pytest
import scipy.stats
import sympy
from sympy import E, Rational, exp, oo, sqrt

import symmte
from symmte import BudgetExceededError, Network, equal
from symmte.algebra.variables import to_exact
from symmte.numbers.signs import decimal, sign

x, y = sympy.symbols("x y")


def single(density, span=(0, 1)):
    net = Network()
    net.add_continuous(x, span, density, normalize=True)
    return net.query(x)


@pytest.mark.parametrize("rate", [1, sqrt(2)])
@pytest.mark.parametrize("end", [10**5, 10**9])
def test_a_mass_may_miss_one_by_less_than_any_precision(rate, end):
    net = Network()
    net.add_continuous(x, (0, end), rate * exp(-rate * x))
    assert float(net.query(x).mean()) == pytest.approx(1 / float(rate), rel=1e-15)


def test_a_difference_below_any_precision_has_a_sign_and_digits():
    tail = 1 - to_exact(1 - exp(-(10**9)))
    assert sign(tail) == 1
    with mpmath.workdps(40):
        assert decimal(tail, 20) == mpmath.nstr(mpmath.exp(-(10**9)), 20)
        assert decimal(-1 / tail, 19) == mpmath.nstr(-mpmath.exp(10**9), 19).replace("+", "")


def test_a_mode_is_found_on_a_range_far_wider_than_the_mass():
    assert equal(single(exp(-x) - exp(-2 * x), (0, 10**9)).mode(), sympy.log(2))
    assert single((x - 10**4) ** 2 * exp(-x), (10**4, oo)).mode() == 10**4 + 2


@pytest.mark.parametrize(("rate", "end"), [(10**20, oo), (1, 10**30)])
def test_samples_resolve_a_mass_far_narrower_than_the_range(rate, end):
    sample = single(exp(-rate * x), (0, end)).sample(500, seed=1) * float(rate)
    assert scipy.stats.kstest(sample, "expon").pvalue > 0.001


def test_quantiles_and_modes_of_a_polynomial_of_high_degree():
    net = Network()
    net.add_continuous(x, (0, 1), 1)
    for toss in range(78):
        net.add_discrete(toss, ["head", "tail"], [x, 1 - x], [x])
    bias = net.query(x, {toss: "head" if toss < 49 else "tail" for toss in range(78)})
    assert float(bias.quantile(0.3)) == pytest.approx(scipy.stats.beta(50, 30).ppf(0.3), rel=1e-13)
    assert bias.mode() == Rational(49, 78)


def test_a_flat_peak_at_an_irrational_point():
    assert single(20 - (x**2 - 2) ** 4, (0, 2)).mode() == sqrt(2)
    with pytest.raises(BudgetExceededError, match="too close"):
        single(1 - (exp(x) - 2) ** 4).mode()


def test_a_quantile_deep_in_a_tail_that_cancels():
    quantile = single(x**20 * exp(-x), (0, oo)).quantile("1e-100")
    assert float(quantile) == pytest.approx(scipy.stats.gamma(21).ppf(1e-100), rel=1e-12)


def test_a_rational_past_pythons_limit_on_digits_prints():
    net = Network()
    net.add_discrete("A", ["rare", "usual"], ["3e-5000", 1 - Rational(3, 10**5000)])
    answer, expected = net.probability({"A": "rare"}), Rational(3, 10**5000)
    assert answer.is_Rational and answer in {expected} and expected == answer
    assert str(pickle.loads(pickle.dumps(answer))) == "3/1" + "0" * 5000
    assert sympy.latex(answer).startswith(r"\frac{3}{1000")
    assert str(net.log_probability({"A": "rare"})).startswith("ExactNumber(-11511.8268526")


def test_an_exact_number_compares_and_formats_past_a_hundred_digits():
    median = single(x * exp(-x), (0, oo)).median()
    with mpmath.workdps(230):
        digits = str(-1 - mpmath.lambertw(-1 / (2 * mpmath.e), -1).real)
    near, step = Rational(digits), Rational(1, 10**200)
    assert near - step < median <= near + step and not median < near - step
    assert median < oo and (median > x).is_Relational
    assert f"{median:.120f}" == f"{Decimal(digits):.120f}"


def test_a_negative_part_is_found_below_the_least_float():
    with pytest.raises(symmte.ModelError, match="cannot be negative"):
        single(x, (Rational(-1, 10**400), Rational(2, 10**400)))


def test_a_quantile_among_a_thousand_pieces():
    steps = symmte.MixedTree.split(symmte.Continuous(x, 0, 999), [1] * 999, cuts=range(1, 999))
    assert single(steps, (0, 999)).quantile("0.9") == Rational("899.1")


@pytest.mark.parametrize("method", ["lazy", "shenoy-shafer"])
def test_a_divergent_term_whose_weight_is_zero_in_disguise_does_not_count(method):
    net = Network()
    net.add_discrete("D", ["a", "b"], [0.5, 0.5])
    net.add_continuous(x, (0, oo), [exp(-x), 3 * exp(-3 * x)], ["D"])
    net.add_continuous(y, (0, 1), [E - exp(y), 1], ["D"])
    assert equal(net.query(x, {y: 1, x: exp(2 * x)}, method=method).mean(), 1)


@pytest.mark.parametrize(
    "formula",
    [
        lambda half: exp(sympy.Max(x, half)),
        lambda half: exp(abs(x - half)),
        lambda half: sympy.cosh(x + half),
    ],
)
def test_a_float_is_its_decimal_before_any_rewriting(formula):
    assert equal(single(formula(0.5)), single(formula(Rational(1, 2))))


def test_a_float_added_to_an_expectation_is_its_decimal():
    net = Network()
    net.add_continuous(x, (0, 1), 1)
    assert net.expectation(x + 0.1) == Rational(3, 5)
