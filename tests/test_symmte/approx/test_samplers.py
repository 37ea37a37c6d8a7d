"""Seeded goodness-of-fit tests, the diagnostics, and fitting."""

import numpy as np
import pytest
from scipy import signal, stats
from sympy import Piecewise, Rational, exp, oo

import symmte
from symmte import approx
from tests.test_symmte.approx.cases import density, gates, parents_in_leaves, unnormalized, x

DENSITIES = {
    "composition": (1 + 2 * exp(3 * x) + 40 * exp(-9 * x), 0, 1),
    "rejection": (3 - exp(x), 0, 1),
    "inefficient rejection": ((exp(x / 10) - 1) ** 2, 0, 1),
    "pieces": (Piecewise((exp(x), x <= -1), (0, x <= 0), (3 - exp(x), True)), -2, 1),
    "polynomial": (x**2 * (1 - x**2), -1, 1),
    "gamma": (x**3 * exp(-x / 100), 0, oo),
    "left tail": (-x * exp(x), -oo, 0),
    "tails": (Piecewise((exp(2 * x), x <= 0), (exp(-x) - exp(-2 * x), True)), -oo, oo),
    "steep": (exp(2000 * x), 0, 1),
    "far from zero": ((x - 10**6) ** 6, 10**6, 10**6 + 1),
    "small rate": (x * exp(x / 10**12), 0, 1),
}


def fits(sample, posterior):
    """Pearson's test on twenty bins, whose probabilities come from the exact cdf."""
    edges = np.quantile(sample, np.arange(1, 20) / 20)
    expected = np.diff([0, *posterior.cdf(edges), 1]) * len(sample)
    return stats.chisquare(np.bincount(np.searchsorted(edges, sample)), expected).pvalue > 0.001


@pytest.mark.parametrize("name", DENSITIES)
def test_samples_follow_the_exact_cdf(name):
    expr, *ends = DENSITIES[name]
    net = symmte.Network()
    net.add_continuous(x, tuple(ends), expr, normalize=True)
    assert fits(approx.sample_density(density(expr, *ends), 20_000, seed=1), net.query(x))


def test_negative_coefficient_has_the_right_mean():
    sample = approx.sample_density(density(3 - exp(x)), 200_000, seed=2)
    assert sample.mean() == pytest.approx(0.3901, abs=0.002)
    assert stats.kstest(sample, lambda t: (3 * t - np.exp(t) + 1) / (4 - np.e)).pvalue > 0.01


def test_terms_that_cancel_in_floats_are_sampled_in_balls():
    sample = approx.sample_density(density((exp(x / 1000) - 1) ** 5), 300, seed=1)
    assert stats.kstest(sample, lambda t: t**6).pvalue > 0.01


@pytest.mark.parametrize("net", [symmte.example("pump"), parents_in_leaves()])
def test_forward_samples_follow_the_prior(net):
    samples = approx.forward_sample(net, 10_000, seed=1)
    for name, prior in net.marginals().items():
        if isinstance(prior, symmte.ContinuousPosterior):
            assert fits(samples[name], prior)
        else:
            counts = [(samples[name] == state).sum() for state in prior]
            assert stats.chisquare(counts, [float(p) * 10_000 for p in prior.values()])[1] > 0.001


def test_forward_samples_are_joint():
    net = parents_in_leaves()
    samples = approx.forward_sample(net, 40_000, seed=1)
    exact = float(net.query(["x", "y"]).covariance("x", "y"))
    assert np.cov(samples["x"], samples["y"])[0, 1] == pytest.approx(exact, abs=0.001)
    with pytest.raises(symmte.QueryError, match="of y does not have mass 1"):
        approx.forward_sample(unnormalized(), 10)


@pytest.mark.parametrize(
    ("net", "evidence", "name"),
    [(symmte.example("garden"), {"Rain": "yes"}, "Soil"), (parents_in_leaves(), {"z": -0.9}, "x")],
)
def test_plain_gibbs_follows_the_exact_cdf(net, evidence, name):
    found = approx.gibbs(net, evidence, 8000, chains=2000, burn_in=10, jump_every=None, seed=1)
    assert fits(found.samples[name][::4], net.query(name, evidence))


@pytest.mark.parametrize(
    "engine", [approx.gibbs, approx.likelihood_weighting, approx.importance_sampling]
)
def test_a_seed_repeats_a_run(engine):
    net = symmte.example("garden")
    first, again, other = (engine(net, samples=200, seed=s)["Soil"].mean() for s in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("engine", [approx.gibbs, approx.likelihood_weighting])
def test_standard_errors_match_the_spread(engine):
    net, evidence = symmte.example("pump"), {"Vibration": 5.5}
    runs = [engine(net, evidence, 600, seed=seed, targets="Bearing") for seed in range(30)]
    state = net["Bearing"].states[0]
    spread = np.std([run["Bearing"][state] for run in runs])
    assert 0.65 < np.mean([run.standard_errors["Bearing"][state] for run in runs]) / spread < 1.5


def test_r_hat_shows_trapped_chains_and_jumps_free_them():
    assert approx.gibbs(gates(), {"Same": 1}, chains=50, jump_every=None, seed=1).r_hat["A"] > 2
    assert approx.gibbs(gates(), {"Same": 1}, seed=1).r_hat["A"] < 1.05


def test_a_good_proposal_finds_rare_evidence():
    net = symmte.Network()
    net.add_discrete("A", [0, 1], ["1e-9", "0.999999999"])
    net.add_discrete("B", [0, 1], [[0.5, 0.5], [0, 1]], ["A"])
    with pytest.raises(symmte.BudgetExceededError, match="is possible, but none"):
        approx.likelihood_weighting(net, {"B": 0}, seed=1)
    for engine in (approx.importance_sampling, approx.gibbs):
        assert engine(net, {"B": 0}, seed=1)["A"][0] == 1


def test_an_unpruned_proposal_has_equal_weights():
    net = approx.random_network(20, 5, seed=1)
    evidence = approx.random_evidence(net, seed=1)
    found = approx.importance_sampling(net, evidence, 100, seed=1)
    assert found.weights == pytest.approx(0.01)
    assert found.log_probability == pytest.approx(float(net.log_probability(evidence)))


def test_diagnostics_on_an_autoregression():
    noise = np.random.default_rng(1).normal(size=(4, 20_000))
    chains = signal.lfilter([1], [1, -0.8], noise)
    assert approx.effective_sample_size(chains) == pytest.approx(80_000 * 0.2 / 1.8, rel=0.1)
    assert approx.effective_sample_size(noise) == pytest.approx(80_000, rel=0.05)
    assert approx.r_hat(chains) < 1.01
    assert approx.r_hat(noise + np.array([[0], [0], [2], [2]])) == pytest.approx(
        (1 + 8 / 7) ** 0.5, rel=0.01
    )


@pytest.mark.parametrize("pieces", [2, 3, 4])
@pytest.mark.parametrize(("rate", "high"), [(-3, 1), (0, 1), (200, 1), (-Rational(1, 5), oo)])
def test_fitting_recovers_an_exponential(pieces, rate, high):
    truth = density(exp(rate * x), 0, high)
    sample = approx.sample_density(truth, 20_000, seed=1)
    fitted = approx.fit_density(sample, truth.variables[0], pieces)
    assert len(list(fitted.branches())) == pieces and symmte.equal(fitted.mass(), 1)
    assert float((fitted * x).mass()) == pytest.approx(sample.mean(), rel=1e-9)
    assert approx.total_variation(truth, fitted) < 0.02


@pytest.mark.parametrize(
    ("sample", "message"),
    [([], "finite"), ([np.nan], "finite"), (["a"], "finite"), ([2], "outside")],
)
def test_bad_samples(sample, message):
    with pytest.raises(symmte.QueryError, match=message):
        approx.fit_density(sample, symmte.Continuous(x, 0, 1))
