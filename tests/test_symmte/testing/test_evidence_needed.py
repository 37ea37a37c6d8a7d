"""Nothing passes that was not checked, whatever the units and the number of bins."""

import math
from fractions import Fraction

import numpy as np
import pandas
import pytest
import sympy

import symmte
from symmte import testing
from symmte.testing import Cdf, Histogram, Mismatch, Moments, Samples, Tabulated, compare
from tests.test_symmte.testing import engines

X = sympy.Symbol("X")
WIDTHS = [Fraction(1, 10**9), Fraction(1), Fraction(10**9)]


def ramp(width=1, start=0):
    """The density rises from 0 in a straight line. Its mean is 2/3 along, and its variance 1/18."""
    net = symmte.Network()
    net.add_continuous(X, (start, start + width), X - start, normalize=True)
    return net


@pytest.mark.parametrize(
    "answer",
    [
        Samples([]),
        Samples([0.7] * 3),
        Samples(np.sqrt(np.linspace(0, 1, 999)), effective_size=2),
        Samples(np.linspace(0.7, 1, 999), weights=[1] + [1e-9] * 998),
        Histogram([0, 0.5, 1], counts=[0, 0]),
        Histogram([0, 1], [1]),
        Histogram([0, 1e-9, 1], [0, 1]),
        Histogram([-1, 0, 1, 2], counts=[0, 500, 0]),
        Tabulated([0, 1], cdf=[0, 1]),
        Tabulated([-1, 2], pdf=[0, 0]),
    ],
)
def test_an_answer_that_shows_nothing_fails(answer):
    assert compare(answer, ramp(), X).failure == "inconclusive"
    allowed = compare(answer, ramp(), X, allow_inconclusive=True)
    assert allowed.passed and allowed.skipped


def test_a_stated_size_does_not_excuse_collapsed_weights():
    sample = Samples(["no"] * 999 + ["yes"], [0.7, *[0] * 998, 0.3], effective_size=1000)
    assert "collapsed" in compare(sample, symmte.example("garden"), "Rain").message


def test_declining_is_no_pass():
    def only_refuses(net, target, evidence):
        if net.probability(evidence) != 0:
            raise testing.Unsupported

    with pytest.raises(Mismatch, match="no case with possible evidence"):
        testing.check_engine(only_refuses, "discrete", examples=40)
    assert not testing.measure_engine(only_refuses, "discrete", examples=40)
    with pytest.raises(Mismatch, match="Inconclusive"):
        testing.assert_engine(only_refuses, symmte.example("garden"), "Rain")


def test_only_rare_evidence_excuses_a_thin_sample():
    summary = testing.check_engine(engines.rejection_sampling, "discrete", examples=80)
    skipped = [report.case for report in summary if report.skipped]
    assert skipped and all(case.network.probability(case.evidence) < 0.1 for case in skipped)


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("bins", [2, 20, 2000])
def test_the_verdict_is_the_same_in_any_units_and_for_any_bins(width, bins):
    net, shares = ramp(width), np.linspace(0, 1, bins + 1)
    edges, middles = shares * float(width), (shares[1:] + shares[:-1]) / 2
    for right, flat in [
        (Histogram(edges, np.diff(shares**2)), Histogram(edges, np.diff(shares))),
        (
            Tabulated(middles * float(width), pdf=2 * middles / float(width)),
            Tabulated(middles * float(width), pdf=np.full(bins, 1 / float(width))),
        ),
        (Cdf(lambda x: (x / float(width)) ** 2), Cdf(lambda x: x / float(width))),
        (Moments(2 * width / 3, width**2 / 18), Moments(width / 2, width**2 / 12)),
    ]:
        assert compare(right, net, X)
        assert not compare(flat, net, X, tolerance=0.1)
        assert compare(flat, net, X, tolerance=0.8)


def test_a_spike_does_not_hide_the_rest_of_a_tabulated_density():
    net, edge = symmte.Network(), sympy.Rational(1, 10**9)
    net.add_continuous(X, (0, 1), sympy.Piecewise((10**9, edge >= X), (1, True)), normalize=True)
    assert not compare(Tabulated([5e-10, 0.5], pdf=[5e8, 0]), net, X, tolerance=1e-3)


def test_a_mean_and_a_variance():
    net, right = ramp(), {"mean": 2 / 3, "variance": 1 / 18}
    for answer in (Moments(**right), right, pandas.Series(right), (2 / 3, sympy.Rational(1, 18))):
        assert compare(answer, net, X, tolerance=1e-14)
    report = compare(Moments(0.5, 1 / 18), net, X)
    assert report.worst == "mean"
    assert report.metrics["moment_error"] == pytest.approx(math.sqrt(18) / 6)
    assert compare(Moments(2 / 3, 1 / 9), net, X).metrics["moment_error"] == pytest.approx(1)
    assert compare(Moments(2 / 3, -1), net, X).failure == "negative"
    assert compare(Moments(10**12 + 2 / 3, 1 / 18), ramp(start=10**12), X)
    net.add_discrete("Die", range(1, 7), ["1/6"] * 6)
    net.add_discrete("Coin", ["heads", "tails"], [0.5, 0.5])
    assert compare(Moments(3.5, "35/12"), net, "Die", tolerance=0)
    assert compare(Moments(0.5, 0.25), net, "Coin").failure == "malformed"


def test_answers_from_pandas_are_read_by_their_labels():
    garden, series = symmte.example("garden"), pandas.Series({"yes": 0.3, "no": 0.7})
    bounds = pandas.DataFrame({"upper": series + 0.1, "lower": series - 0.1})
    for answer in (series, series.to_frame(), series.to_frame().T):
        assert compare(answer, garden, "Rain")
    for answer in (bounds, bounds.T):
        assert compare(answer, garden, "Rain", claim="outer")
        assert not compare(answer, garden, "Rain")
    assert compare(bounds.set_axis(["a", "b"], axis=1), garden, "Rain").failure == "malformed"
    assert compare({"no": pandas.NA, "yes": 1}, garden, "Rain").failure == "not finite"
    assert compare(pandas.Series({0.25: 0.5, 0.5: 1}), ramp(), X).failure == "malformed"


def test_an_engine_gets_names_and_only_what_was_observed():
    garden, seen = symmte.example("garden"), []

    def engine(net, target, evidence):
        seen.append((target, evidence))
        return net.query(target, evidence)

    record = pandas.Series({"Rain": None, "Soil": 1.5, "Plant": pandas.NA}, dtype=object)
    testing.assert_engine(
        engine, garden, sympy.Symbol("Rain"), record[record.index.isin(list(garden))]
    )
    assert seen == [("Rain", {"Soil": 1.5})]
    with pytest.raises(Mismatch, match="nothing for Rain"):
        testing.assert_marginals({}, garden, {"Rain": math.nan})


@pytest.mark.parametrize("cut", [Fraction(1, 3), Fraction(1, 10), Fraction(1, 2), Fraction(0)])
@pytest.mark.parametrize("relation", [sympy.Lt, sympy.Le, sympy.Eq, sympy.Ne])
def test_a_cut_keeps_its_owner(cut, relation, tmp_path):
    net, inside = symmte.Network(), relation(X, sympy.Rational(cut))
    net.add_continuous(X, (0, 1), sympy.Piecewise((1, inside), (2, True)), normalize=True)
    p = sympy.Piecewise((0.25, inside), (0.5, True))
    net.add_discrete("D", ["a", "b"], [p, 1 - p], [X])
    for value in (cut, float(cut)):
        expected = 0.25 if inside.subs(X, sympy.Rational(str(value))) else 0.5
        assert testing.as_floats(net)["D"].density({"X": value, "D": "a"}) == expected
        exec(testing.Case(net, "D", {X: value}).code(), pasted := {})
        assert float(pasted["net"].query("D", pasted["evidence"])["a"]) == expected
        for oracle in (testing.Oracle(), *[testing.Oracle(cache=tmp_path)] * 2):
            density = oracle.exact_answer(net, X).pdf(value)
            assert density == pytest.approx(float(net.query(X).pdf(value)))
    [piece] = [
        p
        for p in testing.as_floats(net)["D"].pieces
        if p.where["D"] == "a" and p.where["X"].holds(cut)
    ]
    assert piece.terms[0].coefficient == (0.25 if inside.subs(X, cut) else 0.5)


def test_a_product_of_potentials_shrinks_and_is_pasted_as_one():
    net = ramp()
    net.add_discrete("D", ["a", "b"], [X, 1 + X], [X], weights=True)
    net.add_discrete("E", ["a", "b"], [[1, 2], [3, 4]], ["D"], weights=True)
    exec(testing.Case(net, X).code(), pasted := {})
    assert pasted["net"].query(X).mean() == net.query(X).mean()
    with pytest.raises(Mismatch) as raised:
        testing.check_engine(lambda *case: 2 * X, [(net, X)])
    assert raised.value.report.variables < 3
