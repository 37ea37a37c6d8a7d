"""Every engine against the exact posteriors, on every kind of input."""

import pickle
import time
from functools import partial

import numpy as np
import pytest
import sympy

import symmte
from symmte import approx
from tests.test_symmte.approx.cases import CASES, IMPOSSIBLE, gates, summary, x

PROPAGATIONS = [approx.penniless, approx.lazy_penniless]
SAMPLERS = [approx.gibbs, approx.likelihood_weighting, approx.importance_sampling]
ENGINES = [*PROPAGATIONS, *SAMPLERS, approx.disc]


@pytest.fixture(params=CASES, scope="module")
def case(request):
    build, evidence = CASES[request.param]
    net = build()
    return net, evidence, net.marginals(evidence)


def assert_agree(found, exact, tolerance):
    assert list(found) == list(exact)
    for name, truth in exact.items():
        assert summary(found[name]) == pytest.approx(summary(truth), abs=tolerance, rel=0)
        assert approx.total_variation(truth, found[name]) < tolerance


@pytest.mark.parametrize("engine", PROPAGATIONS)
def test_without_pruning_it_is_exact(case, engine):
    net, evidence, exact = case
    assert_agree(engine(net, evidence, alpha=None), exact, 1e-10)


@pytest.mark.parametrize("engine", PROPAGATIONS)
@pytest.mark.parametrize("seed", range(3))
def test_without_pruning_it_is_exact_on_random_networks(engine, seed):
    net = approx.random_network(16, 5, seed)
    evidence = approx.random_evidence(net, seed=seed)
    assert_agree(engine(net, evidence, alpha=None), net.marginals(evidence), 1e-10)


@pytest.mark.parametrize("engine", PROPAGATIONS)
@pytest.mark.parametrize("setting", "AE")
def test_pruned_posteriors_are_densities(case, engine, setting):
    net, evidence, exact = case
    for name, posterior in engine(net, evidence, setting=setting).items():
        assert approx.total_variation(exact[name], posterior) < 0.4
        if isinstance(posterior, symmte.ContinuousPosterior):
            assert posterior.pdf(exact[name].sample(20, seed=1)).min() >= 0


@pytest.mark.parametrize(
    "engine",
    [
        partial(approx.gibbs, samples=2000, chains=50, burn_in=20),
        approx.likelihood_weighting,
        approx.importance_sampling,
        partial(approx.importance_sampling, alpha=0, eps_join=1, eps_dis=0.3, max_cells=1),
    ],
)
def test_samplers_are_within_their_standard_errors(case, engine):
    net, evidence, exact = case
    found = engine(net, evidence, seed=1)
    for name, truth in exact.items():
        errors = found.standard_errors[name]
        errors = np.array(list(errors.values()) if isinstance(errors, dict) else [errors])
        assert (abs(np.subtract(summary(found[name]), summary(truth))) <= 4 * errors + 1e-3).all()
        assert approx.total_variation(truth, found[name]) < 0.12
    if hasattr(found, "log_probability") and not net.unnormalized:
        assert found.log_probability == pytest.approx(float(net.log_probability(evidence)), abs=0.1)


@pytest.mark.parametrize("engine", [*ENGINES, partial(approx.penniless, eps_join=9, eps_dis=0.49)])
@pytest.mark.parametrize("evidence", IMPOSSIBLE)
def test_impossible_evidence(engine, evidence):
    with pytest.raises(symmte.ImpossibleEvidenceError):
        engine(gates(), evidence, targets=["B"])


@pytest.mark.parametrize("engine", ENGINES)
def test_answers_are_visibly_approximate(engine):
    found = engine(symmte.example("garden"), {"Rain": "yes"}, targets=["Soil", "Rain"])
    soil = found["Soil"]
    assert not soil.exact and found.method in repr(soil) and "Approximate" in repr(soil)
    assert type(soil.mean()) is float and soil.cdf(soil.median()) == pytest.approx(0.5)
    assert soil.expr.has(sympy.Float) and found["Rain"]["yes"] == 1
    copy = pickle.loads(pickle.dumps(found))
    assert copy["Soil"].mean() == soil.mean() and copy.method == found.method


@pytest.mark.parametrize("engine", ENGINES)
def test_everything_observed(engine):
    assert engine(gates(), {"A": 1, "B": 1, "Same": 1, x: 0.5}) == {}


@pytest.mark.parametrize("engine", ENGINES)
def test_symbols_are_refused_by_name(engine):
    with pytest.raises(symmte.QueryError, match="Soil has a symbol"):
        engine(symmte.example("garden"), {"Soil": sympy.Symbol("s")})


@pytest.mark.parametrize("engine", ENGINES)
def test_timeout(engine):
    with pytest.raises(symmte.BudgetExceededError, match="timeout"):
        engine(symmte.example("pump"), timeout=0)


def test_timeout_stops_a_long_chain():
    start = time.process_time()
    with pytest.raises(symmte.BudgetExceededError, match="timeout"):
        approx.gibbs(symmte.example("pump"), burn_in=10**9, timeout=0.1)
    assert time.process_time() - start < 5


@pytest.mark.parametrize(
    ("engine", "options", "message"),
    [
        (approx.penniless, {"alpha": -1}, "alpha"),
        (approx.penniless, {"alpha": 1.5}, "alpha"),
        (approx.penniless, {"eps_join": float("nan")}, "eps_join"),
        (approx.penniless, {"eps_dis": 0.5}, "eps_dis"),
        (approx.penniless, {"setting": "F"}, "one of A, B"),
        (approx.penniless, {"setting": "B", "alpha": 3}, "not both"),
        (approx.gibbs, {"samples": 10}, "at least 40"),
        (approx.gibbs, {"seed": -1}, "seed"),
        (approx.likelihood_weighting, {"pieces": 0}, "pieces"),
        (approx.disc, {"bins": 0}, "bins"),
    ],
)
def test_bad_options(engine, options, message):
    with pytest.raises(symmte.QueryError, match=message):
        engine(symmte.example("garden"), **options)


def test_alpha_bounds_the_posteriors_and_buys_accuracy():
    net = approx.random_network(20, 3, seed=2)
    evidence = approx.random_evidence(net, seed=2)
    exact, errors, sizes = net.marginals(evidence), [], []
    for alpha in (0, 2, 6):
        found = approx.penniless(net, evidence, alpha)
        leaves = [leaf for p in found.values() for _, leaf in p.tree.branches()]
        assert max(len(leaf.terms) for leaf in leaves) <= alpha + 1
        errors.append(sum(approx.divergence(exact[name], found[name]) for name in exact))
        sizes.append(found.mean_size)
    assert errors[0] > errors[1] > errors[2] and sizes[0] < sizes[2]


def test_size_counts_the_terms_before_pruning():
    net = symmte.Network()
    net.add_continuous(x, (0, 1), sum(sympy.exp(k * x) for k in range(5)), normalize=True)
    found = approx.penniless(net)
    assert (found.sizes["x"], found.max_size, found["x"].tree.size) == (5, 5, 3)


@pytest.mark.parametrize("name", ["net1b", "net3a", "iris_tan", "small10"])
def test_networks_from_elvira(shared, name):
    net = symmte.read(shared / "mte" / f"{name}.elv")
    evidence = symmte.read_evidence(shared / "mte" / f"{name}.evi")
    exact = net.marginals(evidence)
    assert_agree(approx.lazy_penniless(net, evidence), exact, 1e-10)
    assert_agree(approx.penniless(net, evidence, alpha=None), exact, 1e-10)


@pytest.mark.parametrize("engine", PROPAGATIONS)
def test_a_product_too_large_to_finish_is_pruned_on_the_way(engine, monkeypatch):
    """Twelve likelihoods multiply out to 4,096 terms, and the limit is lowered to meet them."""
    net = symmte.Network()
    net.add_continuous(x, (0, 1), 1)
    for i in range(12):
        chance = (50 + sympy.exp(x * 2**i / 4096)) / 100
        net.add_discrete(f"C{i}", [0, 1], [1 - chance, chance], [x])
    evidence = {f"C{i}": 1 for i in range(12)}
    whole = engine(net, evidence, alpha=None)["x"].mean()
    monkeypatch.setattr("symmte.paper.penniless.LARGE_PRODUCT", 100)
    found = engine(net, evidence)
    assert found.max_size <= 200 and found["x"].mean() == pytest.approx(whole, abs=0.005)
