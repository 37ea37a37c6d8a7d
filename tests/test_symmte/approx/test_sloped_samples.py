"""Sampling networks with sloped regions, deterministic variables and atoms."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
import sympy
from scipy import stats
from sympy import Abs, Eq, Max, Min, Piecewise, exp, oo

import symmte
from symmte import approx, densities

a, b, c, t = sympy.symbols("a b c T")


def clipped():
    net = symmte.Network()
    net.add_discrete("Gain", ["low", "high"], [0.6, 0.4])
    net.add_continuous(a, (0, oo), {"low": 2 * exp(-2 * a), "high": exp(-a)}, ["Gain"])
    net.add_continuous(b, (0, oo), Piecewise((2 * (b - a), (b > a) & (b < a + 1)), (0, True)), [a])
    net.add_continuous(c, (-1, 1), Abs(c))
    net.add_deterministic(t, {"low": Max(a - 1, 0), "high": Min(3 * a, 2)}, ["Gain"])
    net.add_deterministic("S", Max(a + c, 2 * b - 1))
    net.add_deterministic("U", a - 2 * c)
    net.add_discrete("Alarm", ["off", "on"], [exp(-t), 1 - exp(-t)], [t])
    return net


EVIDENCE = {
    "none": {},
    "a child": {"Alarm": "on"},
    "a comparison": (a + c < b - 1) & (t <= 0),
    "an interval": {"S": (1, 2)},
    "an atom": {t: 0},
    "the other atom": {t: 2},
    "a point": {t: 0.5},
    "a maximum": {"S": 0.75},
    "two equations": {"S": 0.75, "U": 0.5},
    "a sloped child": {b: 1.5},
}


@pytest.mark.parametrize("name", EVIDENCE)
def test_importance_sampling_agrees_with_the_exact_answer(name):
    net, evidence = clipped(), EVIDENCE[name]
    found = approx.importance_sampling(net, evidence, 20_000, seed=1, targets=["Gain", a, c])
    exact = net.marginals(evidence, targets=["Gain", a, c])
    gap = found["Gain"]["low"] - float(exact["Gain"]["low"])
    assert abs(gap) <= 4 * found.standard_errors["Gain"]["low"] + 1e-9
    for z in "ac":
        assert abs(found[z].mean() - float(exact[z].mean())) <= 4 * found.standard_errors[z] + 1e-9
    assert found.log_probability == pytest.approx(float(net.log_probability(evidence)), abs=0.08)


def test_an_estimate_has_the_atoms():
    net = clipped()
    found, exact = approx.importance_sampling(net, samples=20_000, seed=1)["T"], net.query(t)
    assert found.atoms == pytest.approx(
        {float(k): float(p) for k, p in exact.atoms.items()}, abs=0.015
    )
    assert found.cdf(1) == pytest.approx(float(exact.cdf(1)), abs=0.015) and found.median() == 0
    assert not pickle.loads(pickle.dumps(found)).exact


def test_records_satisfy_the_definitions_and_hit_the_atoms():
    table = clipped().sample(20_000, seed=1)
    low = table["Gain"] == "low"
    expected = np.where(low, np.maximum(table.a - 1, 0), np.minimum(3 * table.a, 2))
    assert np.allclose(table["T"], expected, rtol=1e-13, atol=0)
    assert (table["T"] == 0).mean() == pytest.approx(0.6 * (1 - np.exp(-2)), abs=0.015)
    assert stats.kstest(table.b - table.a, lambda gap: gap**2).pvalue > 0.001


def test_rounding_does_not_move_an_atom():
    net = symmte.Network()
    net.add_continuous(a, (0, 1), 1)
    net.add_deterministic(t, Max(a, sympy.Rational(1, 10)) + sympy.Rational(2, 10))
    assert net.sample(500, seed=1)["T"].min() == 0.3
    for evidence in (t <= 0.3, Eq(Max(a, 0.1) + 0.2, 0.3), {t: Fraction(3, 10)}):
        found = approx.likelihood_weighting(net, evidence, seed=1)
        assert found["a"].mean() == pytest.approx(0.05, abs=0.01)


def test_a_normal_far_from_zero_follows_its_parent():
    net = symmte.Network()
    net.add_continuous(a, (1000, 2000), Fraction(1, 1000))
    net.add_continuous(b, (-oo, oo), densities.normal(b, (None, None), mean=3 * a, sd=0.1), [a])
    table = net.sample(20_000, seed=1)
    assert stats.kstest((table.b - 3 * table.a) / 0.1, "norm").pvalue > 0.001


def test_impossible_and_undefined_observations():
    with pytest.raises(symmte.ImpossibleEvidenceError):
        approx.importance_sampling(clipped(), {t: 3, "Gain": "high"})
    net = symmte.Network()
    net.add_discrete("D", [0, 1], [0.5, 0.5])
    net.add_continuous(a, (-1, 1), 0.5)
    net.add_deterministic("U", {0: 0, 1: a}, ["D"])
    net.add_deterministic("V", {0: a, 1: 0}, ["D"])
    with pytest.raises(symmte.QueryError, match="no defined conditional"):
        approx.importance_sampling(net, {"U": 0, "V": 0}, seed=1)


@pytest.mark.parametrize(
    "engine",
    [approx.penniless, approx.lazy_penniless, approx.gibbs, approx.disc, approx.discretize],
)
def test_the_other_engines_say_that_they_cannot(engine):
    with pytest.raises(symmte.QueryError, match="cannot hold"):
        engine(clipped())


def test_both_sides_of_a_fold_are_sampled():
    net = symmte.Network()
    net.add_continuous(a, (-1, 1), 0.5)
    net.add_deterministic(t, Min(Max(a, -3 * a), 0.5))
    net.add_deterministic("Right", Piecewise((1, a > 0), (0, True)))
    found = approx.likelihood_weighting(net, {t: 0}, samples=8000, seed=1)
    assert float(found["Right"].mean()) == pytest.approx(3 / 4, abs=0.03)
    assert found[a].atoms == {0: 1}
