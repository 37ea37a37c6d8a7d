"""Every kind of evidence, and evidence that is wrong or impossible."""

from fractions import Fraction

import numpy as np
import pytest
import sympy
from sympy import Eq, Interval, Piecewise, Rational, Symbol, exp, log, oo, sqrt

import symmte
from symmte import ImpossibleEvidenceError, Network, QueryError

x, b = sympy.symbols("x b")
METHODS = ("lazy", "shenoy-shafer")
HALF = Rational(1, 2)


@pytest.mark.parametrize("method", METHODS)
def test_impossible_evidence_is_refused_even_when_unrelated(method):
    net = Network()
    net.add_discrete("Target", [0, 1], [0.5, 0.5])
    net.add_continuous(
        x, (0, 1), Piecewise((exp(x) - exp(HALF), x >= 0.5), (0, True)), normalize=True
    )
    for value in (0.2, 0.5, (0, 0.5), 7, x >= 1):
        with pytest.raises(ImpossibleEvidenceError):
            net.query("Target", {x: value}, method=method)
        assert net.probability({x: value}, method=method) == 0
    assert net.log_probability({x: 0.2}) == -oo
    assert net.query("Target", {x: HALF + Rational(1, 10**400)}, method=method)[0] == HALF


def test_tiny_evidence_does_not_underflow():
    net = Network()
    net.add_discrete("C", [0, 1], [0.5, 0.5])
    for i in range(400):
        net.add_continuous(
            f"F{i}", (0, oo), [exp(-Symbol(f"F{i}")), 2 * exp(-2 * Symbol(f"F{i}"))], "C"
        )
    evidence = {f"F{i}": 10 for i in range(400)}
    expected = log(HALF * exp(-4000) + HALF * 2**400 * exp(-8000))
    assert str(net.log_probability(evidence).evalf(30)) == str(expected.evalf(30))
    ratio = net.query("C", evidence)[1].evalf(20) / (2**400 * exp(-4000)).evalf(20)
    assert float(ratio) == pytest.approx(1, rel=1e-15)


def test_every_kind_of_evidence_on_a_triangle():
    net = Network()
    net.add_continuous(x, (0, 1), 2 * x)
    net.add_discrete("D", ["a", "b", "c"], [x / 2, x / 2, 1 - x], x)
    for interval in (
        (0.5, 1),
        [0.5, None],
        x > 0.5,
        Interval(0.5, oo),
        abs(x - 1) <= 0.5,
        1 - 2 * x < 0,
    ):
        assert net.query("D", {x: interval})["c"] == Rational(2, 9)
    assert net.query("D", x > 0.5)["c"] == Rational(2, 9)
    for point in (
        0.5,
        "1/2",
        Fraction(1, 2),
        np.float32(0.5),
        Eq(x, HALF),
    ):
        assert net.query("D", {x: point})["c"] == HALF
    assert net.query("D", {x: sqrt(2) / 2})["c"] == 1 - sqrt(2) / 2
    assert net.query("D", {x: Interval(0, 0.25) | Interval(0.75, 1)})["c"] == Rational(5, 24)
    assert net.query("D", {x: x**2})["c"] == Rational(1, 5)
    for states in (
        {"a", "b"},
        ["b", "a"],
        {"a": 3, "b": 1, "c": 0},
        sympy.Ne(Symbol("D"), Symbol("c")),
    ):
        assert net.query(x, {"D": states}).mean() == Rational(3, 4)
    assert net.probability({"D": "c"}, given={x: (0.5, 1)}) == Rational(2, 9)
    assert net.probability({"D": "c"}, given={"D": "c"}) == 1
    assert net.probability({"D": "c", x: 0.5}) == HALF


@pytest.mark.parametrize(
    ("evidence", "message"),
    [
        ({"soil": 1}, "Did you mean 'Soil'"),
        ({"Rain": "Yes"}, "Did you mean 'yes'"),
        ({"Soil": "wet"}, "value of Soil is wrong: 'wet'"),
        ({"Soil": 3}, r"outside its range, \[0, 2\]"),
        ({"Soil": (2, 1)}, "swapped"),
        ({"Soil": "1 + 1"}, "not a finite number"),
        ({"Rain": [0.2, 0.8]}, "as a dict"),
        ({"Rain": {"no": 1}}, "no value for Rain=yes"),
        ({"Rain": {"no": 1, "yes": -0.001}}, "cannot be negative"),
        ({"Soil": Symbol("Soil") - 0.001}, "cannot be negative"),
        ({"Soil": Symbol("Growth")}, "may not mention Growth"),
        ({"Soil": 1, Symbol("Soil"): 2}, "twice"),
        ([("Rain", "no")], "Evidence maps"),
    ],
)
def test_bad_evidence_is_named(evidence, message):
    with pytest.raises(symmte.ExactError, match=message):
        symmte.example("garden").query("Slugs", evidence)


def test_an_observed_target_has_all_its_mass_on_the_observation():
    net, evidence = symmte.example("garden"), {"Rain": "yes", "Soil": 1.5}
    assert dict(net.query("Rain", evidence)) == {"no": 0, "yes": 1}
    soil = net.query("Soil", evidence)
    assert (soil.mean(), soil.variance(), soil.median(), soil.mode()) == (
        3 * HALF,
        0,
        3 * HALF,
        3 * HALF,
    )
    assert (soil.cdf(1.4999), soil.cdf(1.5)) == (0, 1)
    with pytest.raises(QueryError, match="observed, so it has no density"):
        soil.pdf(1.5)
    joint = net.query(["Soil", "Growth", "Rain"], evidence)
    assert joint.expectation(Symbol("Soil") * Symbol("Growth")) == Rational(9, 10)
    assert joint.probability({"Rain": "no"}) == 0


def test_a_condition_on_one_variable_means_what_it_does_as_the_whole_evidence():
    net = Network()
    net.add_continuous(x, np.array([-1, 1]), (1 + sympy.sign(x)) * x)
    assert net.probability({x: Eq(x, 0.25) & (x < 0.7)}) == HALF
    assert net.probability({x: Eq(x, 0.75) & (x < 0.7)}) == 0
    with pytest.raises(QueryError, match="a symbol and another value"):
        net.probability(Eq(x, b) & Eq(x, 0.25))
