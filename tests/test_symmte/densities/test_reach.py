"""What a fit leaves out is kept and saved, and answers that depend on it are refused."""

import json
import math
import pickle

import pytest
import sympy
from scipy import stats

import symmte
from symmte import densities
from tests.test_symmte.densities.differential import check_envelope, check_posterior

x, t = sympy.symbols("x t")
LINE = (None, None)


def refused():
    return pytest.raises(densities.ReachError, match="Raise the reach")


def root(density, span=LINE):
    net = symmte.Network()
    net.add_continuous(x, span, density)
    return net


def classes(**options):
    net = symmte.Network()
    net.add_discrete("C", ["a", "b"], [0.5, 0.5])
    net.add_continuous(x, LINE, [densities.normal(x, LINE, m, 1, **options) for m in (0, 4)], ["C"])
    return net


@pytest.mark.parametrize("method", ["lazy", "shenoy-shafer"])
@pytest.mark.parametrize("value", [13, 10**6, (13, 14), (None, -9)])
def test_evidence_beyond_the_reach_is_refused_and_not_called_impossible(value, method):
    net = classes(reach=8)
    with refused():
        net.query("C", {x: value}, method=method)
    with refused():
        net.probability({x: value}, method=method)


def test_the_advice_helps():
    with refused():
        classes(reach=8).query("C", {x: 10})["a"]
    found = classes(reach=12).query("C", {x: 10})["a"]
    assert float(found) == pytest.approx(1 / (1 + math.exp(32)), rel=2e-4)


def test_tail_probabilities_and_moments():
    posterior = root(densities.normal(x, LINE, 0, 1, reach=7)).query(x)
    assert float(posterior.cdf(-5)) == pytest.approx(stats.norm.cdf(-5), rel=1e-4)
    assert float(posterior.mean()) == 0 and float(posterior.moment(4)) == pytest.approx(3, rel=1e-4)
    assert float(posterior.quantile(0.001)) == pytest.approx(stats.norm.ppf(0.001), rel=1e-4)
    for question in [
        lambda: posterior.cdf(-6.5),
        lambda: posterior.pdf(7.5),
        lambda: posterior.probability(x > 6.5),
        lambda: posterior.moment(40),
        lambda: posterior.expectation(sympy.exp(5 * x)),
        lambda: posterior.expectation(sympy.exp(9 * x)),
        lambda: posterior.quantile(1e-11),
        lambda: posterior.quantile(1),
    ]:
        with refused():
            question()


def test_a_child_can_drag_its_parent_beyond_the_reach():
    net = root(densities.normal(x, LINE, 0, 1, reach=7))
    for name, midpoint in (("Near", 2), ("Far", 30)):
        p = densities.logistic(x, LINE, midpoint, 6)
        net.add_discrete(name, ["no", "yes"], [1 - p, p], [x])
    assert net.query(x, {"Near": "yes"}).mean() > 1.5
    with refused():
        net.query(x, {"Far": "yes"})


def test_a_heavy_tail_has_a_median_but_no_mean():
    posterior = root(densities.fit_density(x, (0, None), stats.halfcauchy(), reach=8), (0, None))
    assert float(posterior.query(x).median()) == pytest.approx(1, rel=1e-4)
    with refused():
        posterior.query(x).mean()


def test_a_reach_that_leaves_out_more_than_the_tolerance_answers_nothing():
    with refused():
        root(densities.normal(x, LINE, 0, 1, reach=3)).probability({x: 0})


def test_the_valley_between_two_far_peaks_is_left_out_too():
    fit = densities.fit_density(x, LINE, lambda t: stats.norm.pdf(t) + stats.norm.pdf(t - 100))
    assert float(root(fit).probability({x: (40, None)})) == pytest.approx(0.5, rel=1e-4)
    with refused():
        root(fit).probability({x: 50})


def test_a_true_zero_is_still_impossible():
    net = root(densities.fit_density(x, LINE, stats.expon()))
    with pytest.raises(symmte.ImpossibleEvidenceError):
        net.query(x, {x: (None, -1)})


def test_the_bound_goes_through_mixtures_files_and_pickles(tmp_path):
    parts = [densities.normal(x, LINE, mean, 1, reach=7) for mean in (0, 9)]
    net = root(parts[0] * 0.999999 + parts[1] * 0.000001)
    net.write(tmp_path / "net.json")
    assert json.loads((tmp_path / "net.json").read_text())["version"] == 2
    for copy in (net, symmte.read(tmp_path / "net.json"), pickle.loads(pickle.dumps(net))):
        assert copy.adjustment is None
        assert float(copy.probability({x: 0})) == pytest.approx(stats.norm.pdf(0), rel=1e-4)
        with refused():
            copy.probability({x: 7.01})


def test_elvira_cannot_hold_the_bound(tmp_path):
    net = root(densities.normal(x, (-99, 99), 0, 1, terms=5, reach=6), (-99, 99))
    with pytest.raises(symmte.FormatError, match="leaves out"):
        net.write(tmp_path / "net.elv")


def test_a_symbolic_observation_is_undefined_beyond_the_reach():
    answer = classes(reach=7).query("C", {x: t})["b"]
    assert float(answer.subs(t, 2)) == pytest.approx(0.5, rel=1e-4)
    assert answer.subs(t, 8) is sympy.nan


@pytest.mark.parametrize("seed", range(10))
def test_random_posteriors(seed):
    check_posterior(seed)


@pytest.mark.parametrize("seed", range(10))
def test_random_envelopes(seed):
    check_envelope(seed)


def test_one_state_can_be_refused_and_another_not():
    posterior = classes(reach=8).query("C", {x: 11})
    assert (float(posterior["b"]), posterior.mode()) == (1, "b")
    assert repr(posterior).startswith("<Posterior of C: a < 1e-13, b 1")
    with refused():
        posterior["a"]


def test_the_bound_is_kept_when_the_variable_has_another_range():
    net = root(densities.normal(x, LINE, 0, 1, reach=7), (-100, 100))
    with refused():
        net.probability({x: (50, 60)})
