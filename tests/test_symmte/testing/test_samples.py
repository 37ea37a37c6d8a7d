"""The test of samples keeps its false-alarm rate, and has the power that the manual states."""

import math

import numpy as np
import pytest
import sympy
from scipy import stats

import symmte
from symmte import densities, testing
from symmte.testing import Case, Histogram, Samples, compare
from symmte.testing.draws import p_value
from tests.test_symmte.testing.engines import likelihood_weighting

X = sympy.Symbol("X")


def alarm(prior):
    """A rare fault that the alarm gives away: likelihood weighting seldom draws it."""
    net = symmte.Network()
    net.add_discrete("Fault", ["yes", "no"], [prior, 1 - prior])
    net.add_discrete("Alarm", ["on", "off"], [[0.9, 0.1], [prior, 1 - prior]], ["Fault"])
    return net


@pytest.fixture(scope="module")
def ramp():
    net = symmte.Network()
    net.add_continuous(X, (0, 1), 2 * X)
    return net


@pytest.mark.parametrize("size", [1, 10, 300])
@pytest.mark.parametrize("p", [1e-9, 0.001, 0.3, 0.5, 0.999])
@pytest.mark.parametrize("rate", [0.2, 1e-3, 1e-6])
def test_the_exact_chance_of_a_false_alarm_is_below_the_rate(size, p, rate):
    counts = [k for k in range(size + 1) if p_value([k / size], [p], size, 0) <= rate]
    assert stats.binom.pmf(counts, size, p).sum() <= rate


@pytest.mark.parametrize("prior", [1e-5, 1e-3, 0.05])
def test_weighted_samples_keep_the_rate_when_the_heavy_weights_are_rare(prior):
    case = alarm(prior), "Fault", {"Alarm": "on"}
    reports = [
        compare(likelihood_weighting(*case, seed=s), *case, false_alarm=0.05) for s in range(100)
    ]
    assert sum(report.failure == "wrong" for report in reports) <= 5
    assert all(report.skipped == (prior < 0.01) for report in reports)


def test_the_bound_on_the_weights(ramp):
    assert Case(alarm(0.1), "Fault", {"Alarm": "on"}).weight_ratio() == pytest.approx(0.9 / 0.18)
    net = symmte.Network()
    net.add_continuous(X, (0, 1), 2 * X)
    net.add_discrete("Y", ["y", "n"], [X, 1 - X], [X])
    assert Case(net, X, {"Y": "y"}).weight_ratio() == pytest.approx(3 / 2)
    assert Case(net, "Y", {X: (0, 0.5)}).weight_ratio() == pytest.approx(4)


def test_the_bound_on_the_weights_is_tight_for_fits():
    net, y = symmte.Network(), sympy.Symbol("Y")
    net.add_continuous(X, (None, None), densities.normal(X, (None, None), 5, 1))
    net.add_continuous(y, (None, None), densities.normal(y, (None, None), X, 1), [X])
    assert math.sqrt(2) * 0.999 < Case(net, X, {y: 5}).weight_ratio() < 2


def test_a_thin_sample_fails_unless_that_is_allowed():
    case = alarm(1e-5), "Fault", {"Alarm": "on"}
    sample = likelihood_weighting(*case)
    with pytest.raises(testing.Mismatch, match=r"Inconclusive.*worth only"):
        testing.assert_matches(sample, *case)
    with pytest.warns(testing.InconclusiveWarning, match="worth only"):
        testing.assert_matches(sample, *case, allow_inconclusive=True)
    assert not compare(
        Samples(sample.values, log_weights=sample.log_weights, effective_size=2000), *case
    )


@pytest.mark.parametrize("size", [1000, 100_000])
def test_a_bias_of_four_over_the_root_of_the_size_is_caught(size):
    def sample(bias):
        return Samples(np.arange(size) >= size * (0.5 + bias)).values.astype(int)

    net, bias = alarm(0.5), 4 / math.sqrt(size)
    assert not compare(Samples(sample(bias)), net, "Fault", false_alarm=1e-6 / 300)
    assert compare(Samples(sample(bias / 2)), net, "Fault")
    assert compare(Samples(sample(bias)), net, "Fault", tolerance=bias)
    assert compare(Samples(sample(bias), effective_size=size / 10), net, "Fault")


def test_continuous_samples(ramp):
    uniform = np.random.default_rng(0).random(5000)
    draws = np.sqrt(uniform)
    report = compare(draws, ramp, "X")
    assert report.passed
    assert report.metrics["ks"] == pytest.approx(stats.kstest(draws, lambda x: x**2).statistic)
    assert compare(Samples(uniform, weights=uniform), ramp, "X")
    assert compare(Samples(uniform, log_weights=np.log(uniform) - 5000), ramp, "X")
    assert not compare(Samples(uniform, weights=uniform**2), ramp, "X")
    assert not compare(draws**1.3, ramp, "X")
    assert not compare(draws, ramp, "X", metric="ks", tolerance=1e-4)
    counts, edges = np.histogram(draws, 10, (0, 1))
    assert compare(Histogram(edges, counts=counts), ramp, "X")
    assert not compare(Histogram(edges, counts=counts[::-1]), ramp, "X")


def test_integers_are_states_where_states_are_numbers():
    net = symmte.Network()
    net.add_discrete("N", [1, 0], [1, 0])
    assert compare(Samples([1] * 100), net, "N")
    assert not compare(Samples([0] * 100), net, "N")


def test_the_sampler_of_the_exact_posteriors_passes():
    def engine(net, target, evidence):
        return Samples(net.query(target, evidence).sample(1000, seed=0))

    assert (
        testing.check_engine(engine, examples=50, include=["powers", "parent-terms"]).tested == 50
    )


@pytest.mark.parametrize(
    ("values", "tolerance"), [(16, None), (16, 0.05), (200, None), (1000, None)]
)
def test_draws_on_a_few_values_are_no_density(ramp, values, tolerance):
    levels = (np.random.default_rng(1).integers(values, size=5000) + 0.5) / values
    assert compare(np.sqrt(levels), ramp, "X", tolerance=tolerance).failure == "wrong"


def test_right_draws_keep_the_rate_with_the_fine_cells(ramp):
    generator = np.random.default_rng(2)
    reports = [
        compare(np.sqrt(generator.random(300)), ramp, "X", false_alarm=0.1) for _ in range(150)
    ]
    assert sum(not report.passed for report in reports) <= 15
    assert compare(np.sort(np.sqrt(generator.random(20_000))).astype(np.float32), ramp, "X")


def test_a_bias_spread_over_many_states_is_caught():
    net = symmte.Network()
    net.add_discrete("N", range(200), [0.002, 0.008] * 100)
    draws = np.random.default_rng(3).integers(200, size=5000)
    assert not compare(Samples(draws), net, "N", tolerance=0.03)
    assert not compare([0.005] * 200, net, "N", tolerance=0.03)


def test_series_of_draws_and_weights_pair_by_label(ramp):
    import pandas

    x = pandas.Series(np.random.default_rng(4).random(3000))
    assert compare(Samples(x, weights=x.sort_values()), ramp, "X")
    assert compare(Samples(x, weights=x.iloc[1:]), ramp, "X").failure == "malformed"
    counts = pandas.cut(np.sqrt(x), np.linspace(0, 1, 5)).value_counts()
    assert compare(Histogram(np.linspace(0, 1, 5), counts=counts), ramp, "X")
