"""Posteriors with atoms, and networks with sloped sides, all through the kit."""

import json
import pickle
from functools import partial

import jsonschema
import numpy as np
import pytest
import sympy

import symmte
import symmte.command
from symmte import testing
from symmte.testing import Case, Cdf, Density, Histogram, Moments, Samples, Tabulated, compare
from tests.test_symmte.testing import differential, engines

X, Y = sympy.symbols("X Y")
EXTRAS = ["sloped", "deterministic"]
UNIFORM = 2 * np.random.default_rng(0).random(4000)


@pytest.fixture(scope="module")
def net():
    """Excess is 0 with probability 1/2, and else uniform on (0, 1]. Step has an atom inside."""
    net = symmte.Network()
    net.add_continuous(X, (0, 2), 0.5)
    net.add_deterministic("Excess", sympy.Max(X - 1, 0))
    net.add_deterministic("Step", sympy.Piecewise((0.3, X < 1), (X - 1, True)))
    return net


def half(x):
    return np.full(np.shape(x), 0.5)


def test_right_answers_with_an_atom_pass_in_every_form(net):
    draws = np.maximum(UNIFORM - 1, 0)
    counts, edges = np.histogram(draws, 4, (0, 1))
    for answer in (
        net.query("Excess"),
        draws,
        Density(half, atoms={0: 0.5}),
        Cdf(lambda x: (x >= 0) * (1 + np.minimum(x, 1)) / 2),
        Histogram(edges, [0.625, 0.125, 0.125, 0.125]),
        Histogram(edges, counts=counts),
        Tabulated([0, 0.5], cdf=[0.5, 0.75]),
        Moments(1 / 4, 1 / 6 - 1 / 16),
    ):
        assert compare(answer, net, "Excess")


@pytest.mark.parametrize(
    ("answer", "failure"),
    [
        (half, "unnormalised"),
        (lambda x: 1, "wrong"),
        (Density(half, atoms={1e-6: 0.5}), "wrong"),
        (Cdf(lambda x: (x > 0) * (1 + np.minimum(x, 1)) / 2), "wrong"),
        (Histogram([0, 0.5, 1], [0.5, 0.5]), "wrong"),
        (Tabulated([0.25, 0.5], pdf=[0.5, 0.5]), "inconclusive"),
        (Samples(UNIFORM / 2), "wrong"),
        (Samples(np.maximum(UNIFORM - 1, UNIFORM * 1e-9)), "wrong"),
        (
            Samples(
                np.maximum(UNIFORM - 1, 0)[500:][np.r_[:3500, np.flatnonzero(UNIFORM[500:] < 1)]]
            ),
            "wrong",
        ),
    ],
)
def test_an_atom_that_is_lost_moved_or_smeared_fails(net, answer, failure):
    assert compare(answer, net, "Excess").failure == failure


def test_an_atom_may_be_rounded_and_lie_in_either_bin(net):
    assert compare(np.where(UNIFORM < 1, 0.1 + 0.2, UNIFORM - 1), net, "Step")
    assert compare(Cdf(lambda x: (x >= 0.1 + 0.2) / 2 + np.maximum(x, 0) / 2), net, "Step")
    assert compare(Histogram([0, 0.3, 1], [0.65, 0.35]), net, "Step")
    assert compare(Histogram([0, 0.3, 1], [0.15, 0.85]), net, "Step")
    assert not compare(Histogram([0, 0.3, 1], [0.4, 0.6]), net, "Step")


def test_a_posterior_that_is_one_atom(net):
    case = net, "Excess", {X: 1.25}
    for answer in (np.full(100, 0.25), Moments(0.25, 0), Cdf(lambda x: x >= 0.25)):
        assert compare(answer, *case)
    assert not compare(np.full(100, 0.26), *case)


def test_exact_answers_keep_their_atoms(net, tmp_path):
    fresh, stored = (testing.Oracle(cache=tmp_path).exact_answer(net, "Step") for _ in "12")
    assert fresh == stored == pickle.loads(pickle.dumps(fresh))
    assert stored.atoms == {0.3: 0.5}
    assert stored.cdf([0.2, 0.3]) == pytest.approx([0.1, 0.65])


def test_conditions_are_pasted_and_cached_apart(net, tmp_path):
    excess, oracle = sympy.Symbol("Excess"), testing.Oracle(cache=tmp_path)
    for evidence in (X + excess < 1.5, X + excess < 2, (X < 0.1) | (excess > sympy.S(1) / 3)):
        exec(Case(net, X, evidence).code(), pasted := {})
        assert oracle.compare(pasted["net"].query(X, pasted["evidence"]), net, X, evidence)


def test_a_point_on_a_sloped_side_gets_the_piece_that_owns_it():
    net = symmte.Network()
    for variable in (X, Y):
        net.add_continuous(variable, (0, 1), 1)
    p = sympy.Piecewise((0.25, X + Y <= 0.3), (0.5, True))
    net.add_discrete("D", ["a", "b"], [p, 1 - p], [X, Y])
    node = testing.as_floats(net)["D"]
    assert node.forms == {"X + Y": {"X": 1, "Y": 1}}
    assert node.density({"X": 0.1, "Y": [0.2, 0.21], "D": "a"}).tolist() == [0.25, 0.5]
    assert node.density({"X": 0.1, "Y": 0.2, "D": "a"}) == 0.25


def test_generated_cases_are_pasted_as_they_are():
    for case in map(differential.sloped_case, range(12)):
        exec(case.code(), pasted := {})
        again = testing.exact_answer(pasted["net"], pasted["target"], pasted["evidence"])
        assert compare(again, *case, tolerance=1e-12)


def test_a_simulation_passes_and_one_that_smears_atoms_shrinks():
    settings = {"include": EXTRAS, "max_variables": 4, "max_parents": 2}
    assert testing.check_engine(engines.simulation, examples=40, **settings)
    smears = partial(engines.simulation, change=lambda x: x + 1e-7 * np.linspace(0, 1, len(x)))
    with pytest.raises(testing.Mismatch, match="add_deterministic") as raised:
        testing.check_engine(smears, **settings)
    assert raised.value.report.variables <= 2


def test_a_sloped_failure_shrinks():
    def engine(net, target, evidence):
        is_sloped = any(node.forms for node in testing.as_floats(net).values())
        return None if is_sloped else net.query(target, evidence)

    with pytest.raises(testing.Mismatch) as raised:
        testing.check_engine(engine, include="sloped")
    assert raised.value.report.variables <= 3


def test_a_suite_with_such_networks_is_of_version_2(net, tmp_path, capsys):
    cases = [(net, "Step"), *map(differential.sloped_case, range(8))]
    testing.write_suite(tmp_path / "suite", cases)
    suite = json.loads((tmp_path / "suite").read_text())
    symmte.command.main(["schema", "suite"])
    jsonschema.validate(suite, json.loads(capsys.readouterr().out))
    assert suite["version"] == 2
    assert suite["cases"][0]["answer"]["atoms"] == [{"value": "0.3", "probability": "0.5"}]
    answers = [{"id": case["id"], "skipped": ""} for case in suite["cases"]]
    points = np.array(suite["cases"][0]["answer"]["points"], dtype=float)
    answers[0] = {"id": answers[0]["id"], "cdf": list((points >= 0.3) / 2 + points / 2)}
    (tmp_path / "answers").write_text(
        json.dumps({"format": "exact-answers", "version": 1, "answers": answers})
    )
    assert testing.check_answers(tmp_path / "suite", tmp_path / "answers").tested == 1


@pytest.mark.parametrize("convert", [testing.to_pgmpy, testing.to_pyagrum])
def test_the_peers_say_that_they_cannot_hold_it(net, convert):
    with pytest.raises(symmte.FormatError, match="only tables"):
        convert(net)


def test_the_first_seeds_of_the_campaign():
    assert [differential.check_simulation(seed) for seed in range(10)].count(None) > 5
