"""A network is a distribution: small defects are repaired, and large ones are refused."""

import io
import json
import math
from pathlib import Path

import pytest
import sympy
from sympy import E, Piecewise, Rational, exp, oo, sqrt

import symmte
from symmte import ModelError, Network, equal
from symmte.command import main

x, y, z = sympy.symbols("x y z")
RELEASED = Path(__file__).parents[2] / "released"


def uniform(*variables, high=1):
    net = Network()
    for variable in variables:
        net.add_continuous(variable, (0, high), Rational(1, high))
    return net


def saved(net, format="json"):
    net.write(stream := io.BytesIO(), format)
    return io.BytesIO(stream.getvalue())


@pytest.mark.parametrize("mass", ["0.98", "1.02", "1.0000001"])
def test_a_mass_within_two_percent_is_rescaled_and_recorded(mass):
    net = Network()
    net.add_continuous(x, (0, 1), Rational(mass) * exp(x) / (E - 1))
    assert net.conditional(x).mass() == 1
    assert net.adjustment.size == pytest.approx(abs(float(mass) - 1))


@pytest.mark.parametrize("mass", ["0.97999999999999999999999", "1.02000000000000000000001"])
def test_a_mass_further_off_needs_normalize(mass):
    net = Network()
    net.add_discrete("A", ["a0", "a1"], [0.5, 0.5])
    density = {"a0": 1, "a1": Rational(mass) * exp(x) / (E - 1)}
    with pytest.raises(ModelError, match=r"P\(x \| A=a1\) integrates to (0\.98|1\.02)0"):
        net.add_continuous(x, (0, 1), density, "A")
    net.add_continuous(x, (0, 1), density, "A", normalize=True)
    assert equal(net.query(x, {"A": "a1"}).pdf(0), 1 / (E - 1))


def test_an_exact_density_needs_no_repair():
    net = Network()
    net.add_continuous(x, (0, 1), exp(x) / (E - 1))
    assert net.adjustment is None and net.dip is None


@pytest.mark.parametrize("root", [Rational(1, 10), sqrt(2) / 20])
def test_a_small_negative_part_is_set_to_zero(root):
    net = Network()
    net.add_continuous(x, (0, 1), (x - Rational(1, 3)) ** 2 - root**2, normalize=True)
    negative, mass = 4 * root**3 / 3, Rational(1, 9) - root**2
    assert net.dip.mass == pytest.approx(float(negative / mass))
    assert net.query(x).pdf("1/3") == 0 and net.conditional(x).mass() == 1
    assert float(net.query(x).pdf(0)) == pytest.approx(float(mass / (mass + negative)), rel=1e-12)
    assert symmte.read(saved(net)).conditional(x) == net.conditional(x)


def test_it_is_the_mass_of_a_negative_part_that_counts_and_not_its_depth():
    net = Network()
    net.add_continuous(x, (0, 1), Piecewise((-5, x < 0.001), (1, True)))
    assert net.query(x).mean() == Rational(1001, 2000)
    for options in ({}, {"normalize": True}, {"weights": True}):
        with pytest.raises(ModelError, match=r"P\(y\) is -0.0\d+ at y=.*too large"):
            net.add_continuous(y, (0, 50), 3 * exp(-2 * y) - Rational(1, 100), **options)


TINY = Rational(1, 10**30)
TOUCHING = [
    x * y * (1 - x),
    1 - x * y * z,
    x + y - 2 * x * y,
    (x - y) ** 2,
    (x - sqrt(2) * y) ** 2,
    x**2 + y**2 - x * y,
    (x - y) ** 2 + (y - z) ** 2,
    (3 * x - 1) ** 2 + (7 * y - 2) ** 4,
    (2 * x**2 - 1) ** 2,
    (exp(x) - 2) ** 2 / (E - 1),
    (exp(x) - exp(2 * y)) ** 2,
    1 - exp(-x - y),
    exp(x) - 1 - x,
    1 - exp(x - 1),
    (x - sympy.pi / 4) ** 2 * exp(x),
    (exp(x) - sqrt(2)) ** 2,
]


@pytest.mark.parametrize("leaf", TOUCHING, ids=str)
def test_a_formula_that_touches_zero_is_accepted_and_one_just_below_it_is_not(leaf):
    net = uniform(x, y, z)
    with pytest.raises(ModelError, match="negative"):
        net.add_discrete("D", [0, 1], [leaf - TINY, 1], [x, y, z], weights=True)
    net.add_discrete("D", [0, 1], [leaf, 1], [x, y, z], weights=True)
    assert net.dip is None


@pytest.mark.parametrize(
    ("density", "span"),
    [
        (1 - 4 * (27 * y * (1 - y) ** 2 / 4) ** 12 / 2, (0, 1)),  # a narrow notch
        (exp(-y) - 0.3 * y * exp(-y / 2), (0, oo)),
        (exp(-y) - x * TINY * exp(-y / 2), (0, oo)),  # negative only beyond y = 138
        (1 + y, (-2, 1)),
        (1 - 20 * x * (1 - x) * y * (1 - y), (0, 1)),
    ],
)
def test_negative_parts_are_found_wherever_they_hide(density, span):
    with pytest.raises(ModelError, match="cannot be negative"):
        uniform(x).add_continuous(y, span, density, x, weights=True)


def test_a_tail_in_two_variables_is_proved_positive():
    net = uniform(x)
    net.add_continuous(y, (0, oo), (1 + x) * exp(-y) - 2 * x * exp(-2 * y), x)
    assert net.query(y).mean() == Rational(5, 4)


def test_probabilities_that_tend_to_zero_are_accepted():
    net = Network()
    for variable in (x, y):
        net.add_continuous(variable, (0, oo), exp(-variable))
    both = (1 - exp(-x)) * (1 - exp(-y))
    with pytest.raises(ModelError, match="negative"):
        net.add_discrete("D", [0, 1], [both + TINY, 1 - both - TINY], [x, y])
    net.add_discrete("D", [0, 1], [both, 1 - both], [x, y])
    assert net.query("D")[0] == Rational(1, 4)


def test_a_search_that_runs_out_accepts_nothing(monkeypatch):
    monkeypatch.setattr("symmte.algebra.positivity.MAX_WORK", 1)
    hidden = (x - y) ** 4 + (3 * x - 1) ** 4 - TINY
    with pytest.raises(ModelError, match="cannot be proved"):
        uniform(x, y).add_discrete("D", [0, 1], [hidden, 1], [x, y], weights=True)


def test_a_probability_is_never_clipped():
    entry = Rational("1.001") * x - Rational("0.001")
    with pytest.raises(ModelError, match="cannot be negative"):
        uniform(x).add_discrete("D", [0, 1], [entry, 1 - entry], x)


def test_a_varying_mass_is_refused_with_a_point():
    with pytest.raises(ModelError, match=r"P\(D\) sums to 1.51 at x=0.51.*weights=True") as error:
        uniform(x).add_discrete("D", [0, 1], [x, 1], x)
    assert "normalize" not in str(error.value)
    with pytest.raises(ModelError, match=r"P\(y\) integrates to 1.005 at x=1"):
        uniform(x).add_continuous(y, (0, 1), 1 + x * y / 100, x, normalize=True)


def test_what_a_row_lacks_goes_to_its_largest_entry():
    net = uniform(x, high=30)
    net.add_discrete("D", list("abc"), [exp(-x), Rational("0.99") * (1 - exp(-x)), 0], x)
    assert net.query(x).mean() == 15 and net.query("D")["c"] == 0
    assert equal(net.query("D", {x: 25})["a"], exp(-25))
    assert equal(net.query("D", {x: 0.6})["b"], Rational("0.99") * (1 - exp(Rational("-0.6"))))
    assert equal(net.query("D", {x: 0.8})["a"], exp(Rational("-0.8")))
    assert net.adjustment.size == pytest.approx(0.01)
    for format in ("json", "elvira"):
        assert symmte.read(saved(net, format)).conditional("D") == net.conditional("D")


def test_a_row_in_two_parents_is_repaired():
    net = uniform(x, y)
    net.add_discrete("D", [0, 1], [x * y, Rational("1.01") * (1 - x * y)], [x, y])
    assert net.query([x, y]).covariance(x, y) == 0
    assert net.query("D", {x: 0, y: 1})[0] == 0 == net.query("D", {x: 1, y: 1})[1]


@pytest.mark.parametrize("factor", [exp(x), 1 + x, x**2, 2 + x * exp(-x), 1 + x / 200])
def test_normalize_divides_where_the_quotient_is_an_mte(factor):
    net = uniform(x)
    net.add_continuous(y, (0, 1), factor * (x * (2 * y - 1) + 1), x, normalize=True)
    net.add_discrete("D", [0, 1], [factor * x, factor * (1 - x)], x, normalize=True)
    for each in (net, symmte.read(saved(net))):
        assert each.query(y).mean() == Rational(7, 12)
        assert each.query(x, {"D": 0}).mean() == Rational(2, 3)


def test_weights_give_a_product_of_potentials():
    net = uniform(x)
    net.add_continuous(y, (0, 1), 1 + x * y, x, weights=True)
    assert net.unnormalized == ["y"]
    for each, method in ((net, "lazy"), (symmte.read(saved(net)), "shenoy-shafer")):
        # The joint 1 + x y has mass 5/4, and the marginal of x is (1 + x/2) / (5/4).
        assert each.query(x, method=method).mean() == Rational(8, 15)
        assert each.probability({x: 1}, method=method) == Rational(6, 5)


def test_tables_of_weights_are_kept_as_written(tmp_path, capsys):
    (path := tmp_path / "net.bif").write_text(
        "variable A { type discrete [2] {a, b}; } variable B { type discrete [2] {c, d}; }"
        "probability (A) { table 1, 1; } probability (B | A) { (a) 0.5, 0.51; (b) 0.5, 0.5; }"
    )
    net = symmte.read(path, weights=True)
    assert net.query("A")["a"] == symmte.read(saved(net)).query("A")["a"] == Rational(101, 201)
    assert main(["query", str(path), "A", "--weights", "--exact"]) == 0
    assert "101/201" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["varying-row", "varying-density", "deep-dip"])
def test_a_stored_network_that_is_no_distribution_opens_but_answers_nothing(name, capsys):
    path = RELEASED / f"symmte-{name}.json"
    net = symmte.read(path)
    assert json.load(saved(net)) == json.loads(path.read_text())
    assert "continuous" in repr(net) and net._repr_mimebundle_()
    remedy = "negative" if "dip" in name else "weights=True"
    for ask in (net.marginals, net.plan, lambda: net.probability({})):
        with pytest.raises(ModelError, match=f"no distribution.*{remedy}"):
            ask()
    assert (main(["info", str(path)]), main(["check", str(path)])) == (0, 1)
    assert "1 problem found" in capsys.readouterr().out


def test_weights_give_a_stored_network_its_old_answers():
    rounded = {"split": "x", "cuts": [["<=", "0.5"]], "children": ["1", "1.01"]}
    linear = [{"coefficient": "1", "powers": {"x": 1}}]
    nodes = [
        {"name": "x", "range": ["0", "1"], "tree": "1"},
        {"name": "y", "range": ["0", "1"], "parents": ["x"], "tree": rounded},
        {"name": "D", "states": [0], "parents": ["x"], "tree": linear},
    ]
    text = json.dumps({"format": "symmte", "version": 1, "nodes": nodes})
    net = symmte.read(io.StringIO(text), weights=True)
    assert net.unnormalized == ["D"] and math.isclose(net.adjustment.size, 0.01)
    assert net.query(x).mean() == symmte.read(saved(net)).query(x).mean() == Rational(2, 3)
