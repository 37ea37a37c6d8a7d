"""The adapters, and the example that checks pgmpy and pyAgrum through them."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import credal_exact
import symmte
from credal_exact import testing as credal
from symmte import testing

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize("peer", ["pgmpy", "pyagrum"])
def test_a_network_comes_back_the_same(peer):
    there, back = getattr(testing, f"to_{peer}"), getattr(testing, f"from_{peer}")
    for case in testing.generate_cases("discrete", 40, avoid="underflow"):
        assert testing.Case(back(there(case.network)), case.target, case.evidence).key == case.key


def test_a_network_built_in_pgmpy():
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DiscreteBayesianNetwork

    model = DiscreteBayesianNetwork([("A", "B")])
    model.add_cpds(TabularCPD("A", 2, [[0.1], [0.9]], state_names={"A": [True, False]}))
    with pytest.raises(symmte.ModelError, match="B has no table"):
        testing.from_pgmpy(model)
    # This table lists the states of A the other way round.
    names = {"A": [False, True], "B": [0, 1]}
    model.add_cpds(TabularCPD("B", 2, [[0.2, 0.7], [0.8, 0.3]], ["A"], [2], names))
    assert testing.from_pgmpy(model).query("B", {"A": True})[0] * 10 == 7
    assert tuple(credal.from_pgmpy(model).query("B")[0]) == (0.25, 0.25)


def test_a_network_built_in_pyagrum():
    import pyagrum

    model = pyagrum.fastBN("A{x|y|z}->C[1,4]<-B;C->D;A->D")
    engine = pyagrum.LazyPropagation(model)
    engine.setEvidence({"D": "1"})
    testing.assert_matches(engine.posterior("C"), testing.from_pyagrum(model), "C", {"D": "1"})


@pytest.mark.parametrize("kind", ["NoisyOR", "NoisyORNet", "NoisyAND", "Logit", "OR", "AND"])
def test_an_implicit_table_of_pyagrum(kind):
    import pyagrum

    model, is_weighted = pyagrum.fastBN("A;B"), kind not in ("OR", "AND")
    effect = getattr(model, f"add{kind}")(
        pyagrum.LabelizedVariable("E", "", 2), *[0.2] * is_weighted
    )
    for cause, strength in enumerate([0.8, 0.4]):
        model.addWeightedArc(cause, effect, strength) if is_weighted else model.addArc(
            cause, effect
        )
    posterior = pyagrum.getPosterior(model, target="B", evs={"E": 1})
    for kit in (testing, credal):
        kit.assert_matches(posterior, kit.from_pyagrum(model), "B", {"E": "1"})


def test_a_noisy_or_of_pgmpy():
    from pgmpy.factors.discrete import NoisyORCPD, TabularCPD
    from pgmpy.models import DiscreteBayesianNetwork

    model = DiscreteBayesianNetwork([("A", "E"), ("B", "E")])
    roots = (TabularCPD(v, 2, [[0.5], [0.5]], state_names={v: ["False", "True"]}) for v in "AB")
    model.add_cpds(*roots, NoisyORCPD("E", [0.8, 0.4], ["A", "B"]))
    net = testing.from_pgmpy(model)
    assert float(net.query("E", {"A": True, "B": False})[True]) == pytest.approx(0.8)
    assert float(net.query("E", {"A": True, "B": True})[True]) == pytest.approx(1 - 0.2 * 0.6)


def rows_by_name(net):
    return {
        (name, frozenset(zip(node.parents, states, strict=True))): np.array(row, dtype=float)
        for name, node in net.nodes.items()
        for states, row in zip(node.configurations(), node.rows, strict=True)
    }


def test_a_credal_network_comes_back_the_same():
    for net, _, _ in credal.generate_cases(count=40, avoid=["extensive", "underflow"]):
        mine, theirs = rows_by_name(net), rows_by_name(credal.from_pyagrum(credal.to_pyagrum(net)))
        assert mine.keys() == theirs.keys()
        assert all(np.array_equal(mine[key], theirs[key]) for key in mine)


def test_binary_intervals_come_back_nearly_the_same():
    avoid = ["extensive", "underflow", "near-deterministic", "zeros"]
    for net, _, _ in credal.generate_cases(count=40, max_states=2, avoid=avoid):
        theirs = rows_by_name(credal.from_pyagrum(credal.to_pyagrum(net, "intervals")))
        for key, row in rows_by_name(net).items():
            for end in (np.min, np.max):
                assert end(theirs[key], axis=0) == pytest.approx(end(row, axis=0), abs=1e-5)


def test_a_witness_attains_its_bound_in_both_peers():
    import pyagrum
    from pgmpy.inference import VariableElimination

    bounds = credal_exact.example("sprinkler").query("Rain", {"Wet": "yes"})["yes"]
    witness = bounds.upper_witness.network()
    factor = VariableElimination(credal.to_pgmpy(witness)).query(["Rain"], {"Wet": "yes"})
    tensor = pyagrum.getPosterior(
        credal.to_pyagrum(witness, "bayesnet"), target="Rain", evs={"Wet": "yes"}
    )
    assert [factor.values[0], tensor[0]] == pytest.approx([float(bounds.upper)] * 2)


def test_what_a_peer_cannot_hold_is_refused():
    whole = credal_exact.CredalNetwork()
    whole.add("A", 3, credal_exact.tables([[0.1, 0.9, 0]], [[0.2, 0.8, 0]]))
    for convert, net, complaint in [
        (testing.to_pgmpy, symmte.example("garden"), "only tables"),
        (credal.to_pgmpy, credal_exact.example("slides"), "has a set"),
        (credal.to_pyagrum, whole, "extensive"),
        (
            lambda net: credal.to_pyagrum(net, "intervals"),
            credal_exact.example("diagnosis"),
            "binary",
        ),
        (testing.from_pyagrum, "net.bif", "needs a pyAgrum BayesNet"),
    ]:
        with pytest.raises(symmte.FormatError, match=complaint):
            convert(net)


def test_a_missing_peer_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyagrum", None)
    with pytest.raises(ImportError, match=r"pip install \"\.\[pyagrum\]"):
        testing.to_pyagrum(symmte.example("commute"))


def test_the_example_checks_the_peers():
    """It asserts only what the peers get right, so that their later releases may mend the rest."""
    example = runpy.run_path(str(Path(__file__).parents[3] / "examples" / "check_peers.py"))
    summaries = example["measure"](25)
    for name in (
        "pgmpy VariableElimination",
        "pyAgrum LazyPropagation",
        "pyAgrum ShaferShenoyInference",
    ):
        assert summaries[name, "ordinary"].passed
        assert summaries[name, "ordinary"].worst["max_error"] < 1e-14
    for name in ("pgmpy likelihood weighting", "pyAgrum WeightedSampling"):
        assert summaries[name, "ordinary"].passed
        assert summaries[name, "ordinary"].worst["max_error"] > 1e-4
    assert all(len(summary.failures) < summary.tested for summary in summaries.values())
