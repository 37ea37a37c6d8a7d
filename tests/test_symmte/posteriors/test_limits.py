"""Queries in threads, and past the limits on time and size."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import pytest
from sympy import Rational

import symmte
from symmte import Network

METHODS = ("lazy", "shenoy-shafer")
HALF = Rational(1, 2)


def test_a_long_chain_needs_no_recursion_and_pickles():
    net = Network()
    net.add_discrete(0, [0, 1], [1, 0])
    for i in range(1, 1500):
        net.add_discrete(i, [0, 1], [[0.75, 0.25], [0.25, 0.75]], i - 1)
    expected = HALF + HALF**1500
    for method in METHODS:
        assert pickle.loads(pickle.dumps(net.query(1499, method=method)))[0] == expected


def test_threads_get_the_same_digits():
    net = symmte.example("pump")

    def ask(k):
        return net.query("Heat", {"Vibration": k % 4 + 1}).mean().evalf(30 + 100 * (k % 3))

    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(ask, range(24)))
    net = symmte.example("pump")
    assert together == [ask(k) for k in range(24)]


def dense(size):
    net = Network()
    for i in range(size):
        net.add_discrete(i, [0, 1], [0.3, 0.7])
        for j in range(i):
            net.add_discrete(
                f"{j}-{i}", [0, 1], [[0.9, 0.1], [0.4, 0.6], [0.3, 0.7], [0.5, 0.5]], [j, i]
            )
    return net, {name: 0 for name in net if isinstance(name, str)}


def test_oversized_work_is_refused_before_it_starts():
    net, evidence = dense(40)
    with pytest.raises(symmte.BudgetExceededError, match=r"table entries.*budget="):
        net.query(0, evidence)
    with pytest.raises(symmte.BudgetExceededError, match="leaves in one clique"):
        net.query(0, evidence, method="shenoy-shafer")
    assert net.query("0-1")[0] == Rational("0.473")  # the rest is barren


@pytest.mark.parametrize("method", METHODS)
def test_a_timeout_stops_the_work(method):
    net, evidence = dense(18)
    with pytest.raises(symmte.BudgetExceededError, match="timeout"):
        net.query(0, evidence, method=method, timeout=0.01)


def test_tables_of_very_long_rationals_are_refused_by_their_memory():
    net, evidence = dense(18)
    rare = Fraction(1, 10**9000)
    net.add_discrete("Long", [0, 1], [[rare, 1 - rare], [0.5, 0.5]], 0)
    with pytest.raises(symmte.BudgetExceededError, match="bytes for its tables"):
        net.marginals(evidence | {"Long": 0})


def test_large_tables_are_worked_in_slices_with_the_same_answer():
    net, evidence = dense(18)
    rows, prior = [[9, 4], [3, 5]], [3, 7]
    # Count the weight of each number of zeros so far, which is all that later factors depend on.
    weights = {(first, 1 - first): prior[first] for first in (0, 1)}
    for i in range(1, 18):
        later = {}
        for (first, zeros), weight in weights.items():
            for s in (0, 1):
                key = first, zeros + 1 - s
                later[key] = later.get(key, 0) + weight * prior[s] * rows[0][s] ** zeros * rows[1][
                    s
                ] ** (i - zeros)
        weights = later
    expected = Rational(
        sum(w for (first, _), w in weights.items() if not first), sum(weights.values())
    )
    assert net.query(0, evidence)[0] == expected
    assert set(net.most_probable_explanation(evidence).states.values()) == {0}
