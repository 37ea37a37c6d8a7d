"""Learning from a table: exact counts, densities that fit, and the cuts that BIC finds."""

import math

import networkx
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sympy import Rational

import symmte
from tests.test_symmte.learning.differential import check_learning

DAYS = {
    "Rain": ["no", "no", "no", "yes", "yes"],
    "Hose": [False, True, False, False, False],
    "Wet": [0.0, 1.0, 0.0, 1.0, 0.0],
}


def held_out(train, test):
    return np.log(symmte.learn({"x": train}, []).query("x").pdf(test)).mean()


def leaves(net, name):
    return list(net.conditional(name).branches())


def test_tables_are_fractions_of_counts():
    net = symmte.learn(DAYS, [("Rain", "Wet")])
    assert dict(net.query("Wet", {"Rain": "no"})) == {0: Rational(2, 3), 1: Rational(1, 3)}
    assert net.query("Hose")[True] == Rational(1, 5)
    smooth = symmte.learn(pd.DataFrame(DAYS), networkx.DiGraph([("Rain", "Wet")]), pseudocount=0.5)
    assert smooth.query("Wet", {"Rain": "no"})[1] == Rational(3, 8) and len(smooth) == 2


def test_a_row_with_no_data_is_uniform_and_reported():
    with pytest.warns(symmte.NoDataWarning, match=r"P\(Wet \| Rain=yes, Hose=True\)"):
        net = symmte.learn(DAYS, [("Rain", "Wet"), ("Hose", "Wet")])
    assert net.query("Wet", {"Rain": "yes", "Hose": True})[1] == Rational(1, 2)
    assert "no data" in net.notes[0]


def test_a_group_with_no_data_gets_the_density_of_the_column():
    data = {"C": ["a"] * 30, "x": np.linspace(0, 1, 30)}
    with pytest.warns(symmte.NoDataWarning, match="whole column"):
        net = symmte.learn(data, [("C", "x")], discrete={"C": ["a", "b"]}, pseudocount=1)
    assert symmte.equal(net.query("C", {"x": 0.4})["b"], Rational(1, 32))


@pytest.mark.parametrize("gap", [None, math.nan, pd.NA])
def test_missing_values_are_refused_unless_they_may_be_dropped(gap):
    data = {"C": ["a", "b", "b", "b"], "x": [0.5, gap, 1.5, 2.5]}
    with pytest.raises(symmte.ModelError, match=r"x is missing in 1 of 4 records.*missing='drop'"):
        symmte.learn(data, [("C", "x")])
    net = symmte.learn(data, [("C", "x")], missing="drop")
    assert net.query("C")["a"] == Rational(1, 3) and "1 of 4" in net.notes[0]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ({"x": []}, {}, "empty"),
        ({"x": [0.5, math.inf]}, {}, "too large"),
        ({"x": [1, 2]}, {"pseudocount": -1}, "cannot be -1"),
        ({"x": [1, 2]}, {"missing": "mean"}, "'refuse' or 'drop'"),
        ({"x": [1, None], "y": [None, 1]}, {"missing": "drop"}, "Every record"),
    ],
)
def test_what_cannot_be_learned_is_named(data, options, message):
    with pytest.raises(symmte.ModelError, match=message):
        symmte.learn(data, [], **options)


@pytest.mark.parametrize(
    ("draw", "gain"),
    [
        (lambda rng: rng.normal(1e6, 3, 700), -0.01),
        (lambda rng: rng.exponential(1e-9, 700), 0.25),
        (lambda rng: rng.lognormal(size=700), 0.4),
        (lambda rng: rng.normal(rng.choice([-2, 2], 700)), 0.1),
        (lambda rng: rng.normal(rng.choice([0, 1000], 700)), 4),
    ],
)
def test_held_out_likelihood_against_a_gaussian(draw, gain):
    train, test = np.split(draw(np.random.default_rng(0)), [500])
    assert held_out(train, test) > stats.norm(train.mean(), train.std()).logpdf(test).mean() + gain


def test_bic_chooses_the_pieces_and_their_terms():
    rng = np.random.default_rng(1)
    net = symmte.learn({"bell": rng.normal(size=2000), "tent": rng.laplace(size=2000)}, [])
    assert max(len(leaf.terms) for _, leaf in leaves(net, "bell")) > 2
    assert [len(leaf.terms) for _, leaf in leaves(net, "tent")] == [1, 1]


def test_cuts_are_made_where_the_child_changes_and_only_there():
    rng = np.random.default_rng(2)
    u, noise = rng.uniform(0, 10, (2, 2000))
    data = {
        "u": u,
        "noise": noise,
        "y": rng.normal(3 * (u > 5)),
        "D": (u > 5) & (rng.random(2000) < 0.7),
    }
    net = symmte.learn(data, [(parent, child) for parent in ("u", "noise") for child in "yD"])
    for child in "yD":
        assert all("noise" not in path for path, _ in leaves(net, child))
    assert float(net.query("y", {"u": 7}).mean()) == pytest.approx(3, abs=0.1)
    assert float(net.query("D", {"u": 7})[True]) == pytest.approx(0.7, abs=0.05)
    assert net.query("D", {"u": 2})[True] == 0


def test_a_constant_column_says_nothing_whatever_its_later_value():
    net = symmte.learn({"C": ["a"] * 90 + ["b"] * 10, "x": [2.5] * 100}, [("C", "x")])
    assert float(net.query("C", {"x": 77})["b"]) == pytest.approx(0.1)


def test_ties_and_tiny_groups():
    x = [0.0] * 40 + [0.5, 1.5, 2.5, 3.5] * 5 + [9.25]
    net = symmte.learn({"C": ["a"] * 40 + ["b"] * 20 + ["c"], "x": x}, [("C", "x")])
    assert [net.query("C", {"x": at}).mode() for at in (0, 2, 9)] == ["a", "b", "c"]
    assert all(p > 0 for p in net.query("C", {"x": -1000}).values())


def test_a_learned_network_can_be_saved(tmp_path):
    rng = np.random.default_rng(3)
    u = rng.normal(size=100)
    net = symmte.learn({"u": u, "y": rng.normal(u)}, [("u", "y")])
    net.write(tmp_path / "net.json")
    copy = symmte.read(tmp_path / "net.json")
    assert copy.adjustment is None
    assert float(copy.query("u", {"y": 1}).mean()) == float(net.query("u", {"y": 1}).mean())


@pytest.mark.parametrize("seed", range(20))
def test_random_tables(seed):
    check_learning(seed)


@pytest.mark.parametrize("outliers", [[100], [1e4], [-1e9], [1e30], [-99999] * 5, [-50, 1e3, 1e7]])
def test_outliers_do_not_distort_the_rest(outliers):
    train, test = np.random.default_rng(0).normal(size=(2, 300))
    share = len(outliers) / len(train)
    assert held_out(np.r_[train, outliers], test) > stats.norm.logpdf(test).mean() - share - 0.03
    net = symmte.learn({"x": np.r_[train, outliers]}, [])
    assert 1 - float(net.probability({"x": (-6, 6)})) == pytest.approx(share, rel=0.5)


def test_an_outlier_among_tied_values():
    check_learning(71674)
    values = np.r_[np.repeat([0.5, 1.5, 2.5], 100), 1e20]
    assert float(symmte.learn({"x": values}, []).query("x").cdf(1)) == pytest.approx(0.33, abs=0.05)


@pytest.mark.parametrize("convert", [pd.to_datetime, pd.to_timedelta])
def test_dates_and_durations_are_refused(convert):
    with pytest.raises(symmte.ModelError, match="dates or durations"):
        symmte.learn(pd.DataFrame({"When": convert(np.arange(50), unit="D")}), [])
