"""The kit catches broken engines on small cases, and passes right ones."""

import time
from functools import partial

import numpy as np
import pytest

import symmte
from symmte import testing
from symmte.testing import Mismatch, check_engine
from tests.test_symmte.testing import engines, subtle


def caught(engine, cases=None, **settings):
    with pytest.raises(Mismatch) as raised:
        check_engine(engine, cases, **settings)
    return raised.value


@pytest.mark.parametrize(
    ("name", "kind"),
    [(name, kind) for name, (_, kinds) in engines.BROKEN.items() for kind in kinds],
)
def test_a_broken_engine_is_caught_on_at_most_four_variables(name, kind):
    engine = engines.BROKEN[name][0]
    mismatch = caught(engine, kind)
    assert mismatch.report.variables <= 4
    assert mismatch.report.failure not in ("raised", "malformed")
    # The code in the message builds a case on which the engine fails again.
    pasted = {}
    lines = [line[4:] for line in str(mismatch).splitlines() if line.startswith("    ")]
    exec("\n".join(lines), pasted)
    case = pasted["net"], pasted["target"], pasted["evidence"]
    with pytest.raises(Mismatch):
        testing.assert_engine(engine, *case)
    testing.assert_engine(engines.by_quadrature, *case)


@pytest.mark.parametrize(
    ("engine", "kind", "examples"),
    [
        (lambda *case, seed: engines.by_quadrature(*case), "discrete", 14),
        (lambda *case, seed: engines.by_quadrature(*case), "hybrid", 8),
        (engines.likelihood_weighting, "discrete", 14),
        (engines.rejection_sampling, "discrete", 8),
        (engines.inverse_cdf_sampler, "hybrid", 4),
    ],
)
def test_a_right_engine_passes_under_many_seeds(engine, kind, examples):
    """benchmarks/oracle.py does the same with all 300 examples."""
    for seed in range(25):
        assert check_engine(partial(engine, seed=seed), kind, examples=examples, seed=seed)


@pytest.mark.parametrize("name", subtle.BROKEN)
def test_a_subtle_fault_is_caught_and_the_engine_passes_without_it(name):
    engine, kind, settings = subtle.BROKEN[name]
    assert caught(engine, kind, **settings).report.failure not in ("raised", "malformed")
    assert check_engine(partial(engine, broken=False), kind, examples=25, seed=1, **settings)


@pytest.mark.parametrize("kind", ["discrete", "hybrid"])
def test_a_right_engine_passes_with_default_settings(kind):
    summary = check_engine(engines.by_quadrature, kind)
    assert summary.tested == 300
    assert summary.worst["total_variation"] < 1e-11


def test_a_right_engine_passes_with_every_extra():
    extras = ["powers", "parent-terms"]
    engine = partial(engines.by_quadrature, fine=True)
    assert check_engine(engine, include=extras, max_variables=3, max_parents=1, examples=80)


def test_a_failure_on_a_network_of_ones_own_shrinks():
    net = symmte.example("pump")
    mismatch = caught(
        lambda net, target, evidence: net.query(target), [(net, "Bearing", {"Vibration": 5.5})]
    )
    assert mismatch.report.variables == 2 < len(net)


def test_a_failure_on_a_large_network_shrinks():
    net = symmte.Network()
    for n in range(40):
        parents = [p for p in (n - 1, n - 5) if p >= 0]
        net.add_discrete(
            n,
            ["a", "b"],
            [[0.9, 0.1], [0.2, 0.8]] * 2 ** (len(parents) - 1) if parents else [0.5, 0.5],
            parents,
        )
    engine = lambda net, target, evidence: net.query(target)  # noqa: E731
    assert caught(engine, [(net, 20, {39: "a", 25: "b"})]).report.variables == 2


def test_a_network_stands_for_random_queries_on_it():
    net = symmte.example("commute")
    assert check_engine(engines.by_quadrature, net, examples=30).tested == 30
    assert caught(engines.ignores_last_observation, net).report.variables == 2


def test_a_strategy_is_run_and_shrunk():
    assert caught(engines.swaps_parents, testing.discrete_cases()).report.variables <= 3
    assert check_engine(engines.by_quadrature, testing.hybrid_cases(), examples=20).tested == 20
    assert (
        len(testing.measure_engine(engines.underflows, testing.discrete_cases(), examples=20)) == 20
    )


def test_the_message_names_the_corner_to_avoid():
    assert str(caught(engines.underflows, "discrete")).endswith("avoid=['underflow'].")
    assert str(caught(engines.drops_negative_terms)).endswith("avoid=['negative-coefficients'].")
    assert check_engine(engines.underflows, "discrete", avoid="underflow", examples=100)


@pytest.mark.parametrize("seed", range(3))
def test_no_corner_is_named_that_is_not_the_cause(seed):
    def engine(net, target, evidence):
        return net.query(target, evidence) if len(net) < 3 else None

    assert "avoid=" not in str(caught(engine, "discrete", seed=seed))


def test_shrinking_leaves_corners_that_do_not_matter():
    for seed in range(10):
        case = caught(engines.ignores_last_observation, "discrete", seed=seed).report.case
        assert not case.corners() & {"zeros", "underflow", "near-deterministic"}


def test_shrinking_stays_out_of_avoided_corners():
    def engine(net, target, evidence):
        return net.query(target, evidence) if len(net) < 3 else None

    case = caught(engine, "discrete", avoid=["disconnected", "zeros"]).report.case
    assert len(case.network) == 3
    assert "disconnected" not in case.corners()


def test_a_discrete_engine_is_told_to_ask_for_discrete_cases():
    message = str(caught(engines.likelihood_weighting))
    assert "cases='discrete'" in message
    assert "engines.py" in message  # the traceback


def test_skipping_everything_is_no_pass():
    def declines(net, target, evidence):
        if len(net) > limit:
            raise testing.Unsupported("too large")
        return net.query(target, evidence)

    limit = 2
    assert 0 < check_engine(declines, "discrete", examples=30).tested < 30
    limit = 0
    assert "Nothing was tested" in str(caught(declines, "discrete", examples=5))
    assert "Nothing was tested" in str(caught(declines, []))


def test_an_engine_that_hangs_fails_only_its_own_case():
    def engine(net, target, evidence):
        time.sleep(3 * (target == "Soil"))
        return net.query(target, evidence)

    garden = symmte.example("garden")
    summary = testing.measure_engine(engine, [(garden, "Soil"), (garden, "Rain")], engine_timeout=1)
    assert [report.failure for report in summary] == ["timed out", None]


def test_an_engine_cannot_spoil_the_evidence():
    def engine(net, target, evidence):
        evidence.clear()
        return np.array([0.7, 0.3])

    report = caught(engine, [(symmte.example("garden"), "Rain", {"Soil": 1.5})]).report
    assert report.failure == "wrong"


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"tolerence": 0.1}, "Did you mean 'tolerance'"),
        ({"avoid": ["loop"]}, "Did you mean 'loops'"),
        ({"cases": "credal"}, "not a kind of network"),
        ({"examples": 0}, "positive whole number"),
        ({"max_variables": 100}, "from 1 to 26"),
        ({"max_states": 20, "max_parents": 8}, "Allow fewer"),
        ({"tolerance": float("nan")}, "finite number"),
        ({"claim": "factor"}, "needs an epsilon"),
        ({"false_alarm": 0}, "between 0 and 1"),
        ({"cases": [], "max_states": 2}, "shapes generated cases"),
        ({"engine_timeout": -1}, "number of seconds"),
        ({"cases": [3]}, "A case is"),
    ],
)
def test_bad_settings_are_explained(settings, complaint):
    with pytest.raises(symmte.QueryError, match=complaint):
        check_engine(engines.by_quadrature, **settings)
