from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import credal_exact
from credal_exact import CredalSet, Potential, epsilon_pareto_set, example, pareto_set
from credal_exact.model.dominance import undominated
from tests.test_credal_exact.networks import (
    expectation,
    is_state,
    members,
    random_network,
    random_query,
)


def potentials(variables, largest=4):
    size = 2 ** len(variables)
    values = st.lists(st.integers(0, largest), min_size=size, max_size=size)
    return values.map(lambda v: Potential(dict.fromkeys(variables, (0, 1)), v))


def sets(variables, largest=4):
    return st.lists(potentials(variables, largest), min_size=1, max_size=5).map(CredalSet)


@given(potentials("xy"), potentials("zy"), potentials("wz"))
def test_products_commute_and_associate_and_sums_distribute(a, b, c):
    assert a * b == b * a and hash(a * b) == hash(b * a)
    assert (a * b) * c == a * (b * c)
    assert (a * b).sum_out("x") == a.sum_out("x") * b
    assert (a * b)[1, 0, 1] == a[1, 0] * b[1, 0]


@given(sets("xy"), st.booleans())
def test_a_pareto_set_is_its_definition(members, lower):
    beaten = [
        p for p in members if any(p.dominates(q) if lower else q.dominates(p) for q in members)
    ]
    assert set(pareto_set(members, lower)) == set(members) - set(beaten)


def test_pareto_sets_of_many_points():
    points = np.random.default_rng(0).integers(0, 30, (1500, 4))
    points[:, 3] = 100 - points[:, :3].sum(axis=1) + points[:, 3] // 10
    covers = (points[:, None] >= points[None]).all(axis=2)
    expected = {tuple(p) for p in points[~(covers & ~covers.T).any(axis=0)]}
    assert sorted(map(tuple, points[undominated(points.astype(object))])) == sorted(expected)


@given(sets("xz"), sets("yz"))
def test_the_pareto_operation_distributes(a, b):
    assert pareto_set((a * b).sum_out("z")) == pareto_set(
        (pareto_set(a) * pareto_set(b)).sum_out("z")
    )


@given(sets("x", 1000), st.sampled_from([0.01, 0.3, 2]))
def test_an_epsilon_pareto_set_covers_the_rest(members, epsilon):
    upper, lower = epsilon_pareto_set(members, epsilon), epsilon_pareto_set(members, epsilon, True)
    assert set(upper) | set(lower) <= set(members)
    assert all(any(kept.almost_dominates(p, epsilon) for kept in upper) for p in members)
    assert all(any(p.almost_dominates(kept, epsilon) for kept in lower) for p in members)


def test_the_strong_extension_of_the_slides():
    joint = example("slides").strong_extension()
    assert len(joint) == 4
    assert {p["c"] * 1000 for p in joint.sum_out("A", "B")} == {579, 513, 443, 461}


def test_the_marginal_set_holds_the_posterior_of_every_member():
    for seed in range(25):
        net = random_network(seed, "zeros", size=3, members=12)
        target, evidence = random_query(seed, net)
        expected = {
            tuple(expectation(net, m, is_state(target, s), evidence) for s in net[target].states)
            for m in members(net)
        }
        if expected := {row for row in expected if None not in row}:
            assert {tuple(p.values) for p in net.marginal_set(target, evidence)} == expected
        else:
            with pytest.raises(credal_exact.ImpossibleEvidenceError):
                net.marginal_set(target, evidence)


@pytest.mark.parametrize(
    "build",
    [
        lambda: Potential({"X": [0, 1]}, [1, -1]),
        lambda: Potential({"X": [0, 1]}, [1, 2, 3]),
        lambda: Potential({"X": [0, 1]}, [1, 2]) * Potential({"X": [1, 0]}, [1, 2]),
        lambda: CredalSet([]),
        lambda: CredalSet([Potential({"X": [0]}, [1]), Potential({"Y": [0]}, [1])]),
    ],
)
def test_bad_potentials(build):
    with pytest.raises(credal_exact.ModelError):
        build()


def test_explaining_the_slides():
    steps = example("slides").explain("C", "c", order=["A", "B"])
    first, second = steps.buckets
    assert (first.variable, first.message.variables, first.message.sources) == (
        "A",
        ("B",),
        ("A", "C"),
    )
    # Σ_A P(A) P(c | A, B) is (0.48, 0.59) for the first table and (0.47, 0.44) for the second.
    (pruned,) = first.prunings
    assert [list(p.values * 100) for p in pruned.candidates] == [[48, 59], [47, 44]]
    assert (pruned.kept, pruned.dominated_by) == ((0,), {1: 0})
    assert [p[()] * 1000 for p in second.prunings[-1].candidates] == [579, 513]
    assert steps.value == Fraction(579, 1000) and "579/1000" in repr(steps)


@pytest.mark.parametrize("bound", ["lower", "upper"])
@pytest.mark.parametrize("evidence", [{}, {"XRay": "shadow"}])
def test_an_explanation_names_what_dominated_each_pruned_potential(bound, evidence):
    net = example("diagnosis")
    steps = net.explain("Fever", "yes", evidence, bound)
    assert steps.value == getattr(net.query("Fever", evidence)["yes"], bound)
    prunings = [*steps.initial, *(p for bucket in steps.buckets for p in bucket.prunings)]
    assert any(pruned.dominated_by for pruned in prunings)
    for pruned in prunings:
        assert sorted([*pruned.kept, *pruned.dominated_by]) == list(range(len(pruned.candidates)))
        for loser, winner in pruned.dominated_by.items():
            if winner is not None:
                pair = [
                    pruned.candidates[i]
                    for i in ((winner, loser) if bound == "upper" else (loser, winner))
                ]
                if steps.side in pair[0].variables:
                    assert (
                        pair[1]
                        .restrict({steps.side: "not q"})
                        .almost_dominates(pair[0].restrict({steps.side: "not q"}), 0)
                    )
                    pair = [p.restrict({steps.side: "q"}) for p in pair]
                assert winner in pruned.kept and pair[0].almost_dominates(pair[1], 0)


def test_potentials_on_other_variables_or_states_differ():
    own = Potential({"X": [0, 1]}, [1, 2])
    assert own != Potential({"Y": [0, 1]}, [1, 2]) and own != Potential({"X": [1, 0]}, [1, 2])
    assert own != [1, 2]
