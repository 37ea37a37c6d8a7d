"""Normals with a linear mean, and probabilities of a linear form."""

import pytest
import sympy
from scipy import special, stats

import symmte
from symmte import densities
from tests.test_symmte.densities.differential import check_linear_mean

a, b, y, z = sympy.symbols("a b y z")
LINE = (None, None)


def square():
    net = symmte.Network()
    net.add_continuous(a, (0, 1), 1)
    net.add_continuous(b, (0, 1), 1)
    return net


@pytest.mark.parametrize("span", [LINE, (-20, 20), (-20, None)])
def test_a_normal_follows_its_mean(span):
    net = square()
    net.add_continuous(y, span, densities.normal(y, span, 1 - 3 * a + b / 2, 0.5), [a, b])
    density = net.conditional(y)
    assert net.adjustment is None
    assert float(density({a: 0.3, b: 0.5, y: 4})) == pytest.approx(
        stats.norm.pdf(4, 0.35, 0.5), 1e-4
    )
    assert symmte.equal(density.restrict(a, 1).restrict(b, "1/3").mass(), 1)


@pytest.mark.parametrize(("own", "span"), [((0, 9), (0, 9)), ((0, 99), (0, 99)), (LINE, (0, 9))])
def test_a_range_that_would_cut_the_normal_is_refused(own, span):
    with pytest.raises(symmte.ModelError, match="Leave the range unbounded"):
        square().add_continuous(y, span, densities.normal(y, own, 3 + a, 1), [a])


@pytest.mark.parametrize(
    "make",
    [
        lambda form, span: densities.logistic(form, span, 1, 2),
        lambda form, span: densities.fit_probability(form, span, stats.logistic(1, 0.5)),
        lambda form, span: densities.fit_probability(form, span, 1 / (1 + sympy.exp(2 - 2 * z))),
    ],
)
def test_a_probability_of_a_form(make):
    net, p = square(), make(2 * b - 3 * a, (-3, 2))
    net.add_discrete("D", [0, 1], [1 - p, p], [a, b])
    for at in [(0.9, 0.1), (0, 1), (1, 0)]:
        found = net.conditional("D")({a: at[0], b: at[1], "D": 1})
        assert float(found) == pytest.approx(special.expit(4 * at[1] - 6 * at[0] - 2), 1e-4)
    narrow = make(2 * b - 3 * a, (-2, 2)) * 0.8 + 0.1
    with pytest.raises(symmte.ModelError, match=r"can be outside \[-2, 2\]"):
        net.add_discrete("E", [0, 1], [1 - narrow, narrow], [a, b])


@pytest.mark.parametrize(
    ("mean", "message"), [(a * b, "not piecewise linear"), (abs(a), "sum of"), (y, "itself")]
)
def test_other_means_are_refused(mean, message):
    with pytest.raises(symmte.ModelError, match=message):
        densities.normal(y, LINE, mean, 1)


def test_the_crop_network():
    crop, price = sympy.symbols("Crop Price")
    net = symmte.Network()
    net.add_discrete("Subsidy", ["yes", "no"], [0.7, 0.3])
    net.add_continuous(crop, LINE, densities.normal(crop, LINE, 5, 1))
    prices = [densities.normal(price, LINE, base - crop, 1) for base in (20, 10)]
    net.add_continuous(price, LINE, prices, ["Subsidy", crop])
    p = densities.logistic(price, LINE, 5, 1)
    net.add_discrete("Sale", ["no", "yes"], [p, 1 - p], [price])
    prior, given = net.query(price), net.marginals({"Sale": "no"}, targets=[crop, "Subsidy"])
    found = [prior.mean(), prior.variance(), net.probability({"Sale": "no"})]
    found += [given["Crop"].mean(), given["Subsidy"]["yes"]]
    assert list(map(float, found)) == pytest.approx(
        [12, 23, 0.849914, 4.935805, 0.823511], abs=1e-5
    )


def test_a_shifted_normal_can_be_saved_with_its_reach(tmp_path):
    net = square()
    net.add_continuous(y, LINE, densities.normal(y, LINE, 2 * a, 1, reach=7), [a])
    net.write(tmp_path / "net.json")
    copy = symmte.read(tmp_path / "net.json")
    wanted = (stats.norm.cdf(3) - stats.norm.cdf(1)) / 2
    assert copy.adjustment is None
    assert float(copy.probability({y: 3})) == pytest.approx(wanted, rel=1e-4)
    with pytest.raises(densities.ReachError):
        copy.query(a, {y: 12})


@pytest.mark.parametrize("seed", range(4))
def test_random_linear_means(seed):
    check_linear_mean(seed)
