"""Answers as functions of symbolic observations and of parameters."""

import pytest
import sympy
from sympy import E, Piecewise, Rational, Symbol, exp, oo, pi

import symmte
from symmte import Network, QueryError, equal

x, t, p, b = sympy.symbols("x t p b")
HALF = Rational(1, 2)


def single(density, span=(0, 1)):
    net = Network()
    net.add_continuous(x, span, density, normalize=True)
    return net.query(x)


def test_symbolic_evidence_gives_a_function_of_the_observation():
    net = Network()
    net.add_discrete("A", [0, 1], [0.5, 0.5])
    net.add_continuous(x, (0, 2), [HALF, Piecewise((2 * x, x <= 1), (0, True))], "A")
    answer = net.query("A", {x: t})[1]
    assert [answer.subs(t, at) for at in (HALF, 1, 3 * HALF)] == [Rational(2, 3), Rational(4, 5), 0]
    assert answer.subs(t, 3) is sympy.nan
    assert sympy.integrate(net.probability({x: t}), (t, -1, 3)) == 1
    assert net.query(x).cdf(t).subs(t, HALF) == Rational(1, 4)


def test_symbolic_parameters_can_be_differentiated():
    net = Network()
    net.add_discrete("A", [0, 1], [p, 1 - p])
    net.add_discrete("Apart", [0, 1], [0.25, 0.75])
    net.add_continuous(x, (0, 1), [2 * x, pi * exp(pi * x) / (exp(pi) - 1)], "A")
    posteriors = net.marginals({x: HALF})
    other = pi * exp(pi / 2) / (exp(pi) - 1)
    expected = p / (p + (1 - p) * other)
    assert equal(posteriors["A"][0], expected)
    assert equal(posteriors["A"][0].diff(p).subs(p, HALF), expected.diff(p).subs(p, HALF))
    assert posteriors["Apart"][0] == Rational(1, 4)
    with pytest.raises(QueryError, match="depends on a symbol"):
        posteriors["A"].mode()
    with pytest.raises(symmte.ModelError, match=r"sums to p \+ 1/2"):
        net.add_discrete("B", [0, 1], [p, 0.5])


def test_a_symbolic_rate_is_right_where_it_vanishes():
    mean = single(exp(b * x)).mean()
    assert (mean.subs(b, 0), mean.diff(b).subs(b, 0)) == (HALF, Rational(1, 12))
    assert equal(mean.subs(b, 1), 1 / (E - 1))
    assert float(mean.subs(b, 1e-9)) == pytest.approx(0.5 + 1e-9 / 12, rel=1e-14)
    assert sympy.lambdify(b, mean)(0.0) == pytest.approx(0.5)
    shifted = single(exp(b * x) * exp(-x)).mean()
    assert shifted.subs(b, 1) == HALF
    rate = Symbol("rate", positive=True)
    assert single(exp(-rate * x), (0, oo)).variance() == rate**-2
    with pytest.raises(symmte.ModelError, match="positive=True"):
        single(exp(-b * x), (0, oo))
