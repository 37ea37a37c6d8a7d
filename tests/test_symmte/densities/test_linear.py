"""Normals with a linear mean, and probabilities of a linear form."""

import pytest
import sympy
from scipy import special, stats

import symmte
from symmte import densities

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
