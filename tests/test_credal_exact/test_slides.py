"""The slides' algorithms: their guarantees, and that the methods really run them."""

import math
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from credal_exact import CredalNetwork, CredalSet, Potential, example, slides, vertices
from tests.test_credal_exact.networks import brute_force, is_state, random_network

CALLS = {
    "marginal_set": lambda net: net.marginal_set("C"),
    "hull": lambda net: net.query("C", method="hull"),
    "pareto": lambda net: net.query("C", method="pareto"),
    "epsilon": lambda net: net.query("C", epsilon=0.1),
    "epsilon with evidence": lambda net: net.query("B", {"C": "c"}, epsilon=0.1),
}


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(
    ("algorithm", "first_caller"),
    [
        ("bucket_elimination", "marginal_set"),
        ("pareto_elimination", "pareto"),
        ("epsilon_pareto_elimination", "epsilon"),
        ("fptas", "epsilon"),
    ],
)
def test_breaking_an_algorithm_breaks_its_methods(algorithm, first_caller, call, monkeypatch):
    monkeypatch.setattr(slides, algorithm, lambda *_: 1 / 0)
    if list(CALLS).index(call) < list(CALLS).index(first_caller):
        CALLS[call](example("slides"))
    else:
        with pytest.raises(ZeroDivisionError):
            CALLS[call](example("slides"))


@pytest.mark.parametrize("seed", range(15))
def test_the_plain_sets_give_the_upper_probability(seed):
    net = random_network(seed, "zeros", members=40)
    K = [net.credal_set(X) for X in net]
    K = [K_j.restrict({3: 0}) if 3 in K_j.variables else K_j for K_j in K]
    (best,) = slides.pareto_elimination(K, [2, 0, 1])
    assert best[()] == brute_force(net, is_state(3, 0), {})[1]


@given(st.fractions("1/1000", 100), st.integers(1, 6))
def test_the_losses_of_all_prunings_multiply_to_at_most_epsilon(epsilon, size):
    K = [CredalSet([Potential({X: [0, 1], X + 1: [0, 1]}, [1, 2, 3, 4])]) for X in range(size)]
    shares = []
    slides.fptas(K, range(size + 1), lambda K_j, share: shares.append(share) or K_j, epsilon)
    assert math.prod(1 + share for share in shares) <= 1 + epsilon


@pytest.mark.parametrize("method", ["pareto", "hull"])
@pytest.mark.parametrize("order", [1, -1])
def test_many_small_losses_do_not_add_up(method, order):
    # Each pair agrees in its leading bits, so with the whole ε every pruning would lose 3%.
    net, pair = CredalNetwork(), [Fraction(512, 1024), Fraction(527, 1024)]
    for name in range(20):
        net.add(name, 2, vertices(*([p, 1 - p] for p in pair[::order])))
    bounds = net.probability(dict.fromkeys(net, 0), method=method, epsilon=0.5)
    assert bounds.lower <= Fraction(3, 2) * pair[0] ** 20
    assert bounds.upper * Fraction(3, 2) >= pair[1] ** 20


@pytest.mark.parametrize("method", ["auto", "pareto", "hull"])
@pytest.mark.parametrize("order", [1, -1])
def test_an_approximate_lower_bound_is_never_above_the_upper(method, order):
    net = CredalNetwork()
    net.add("Cause", 2, vertices(*[[0.8001, 0.1999], [0.8, 0.2]][::order]))
    net.add("Sign", 2, [[0.3, 0.7], [0.6, 0.4]], "Cause")
    for asked in ("Sign", {}), ("Cause", {}), ("Cause", {"Sign": 0}):
        for b in net.query(*asked, epsilon=0.5, method=method).values():
            assert b.outer_lower <= b.lower <= b.upper <= b.outer_upper
