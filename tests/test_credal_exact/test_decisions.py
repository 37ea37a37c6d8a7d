import random
from fractions import Fraction

import numpy as np
import pytest
from scipy.optimize import linprog

from credal_exact import CredalNetwork, example, vertices
from credal_exact.engine.games import solve_game
from tests.test_credal_exact.networks import (
    TINY,
    expectation,
    is_state,
    members,
    random_network,
    random_query,
)


def is_best_somewhere(values, act):
    """Whether a mixture of the members makes `act` best. `values` is by member and act."""
    regrets = (values - values[:, [act]]).astype(float).T
    ones = np.ones((1, len(values)))
    return linprog(0 * ones[0], regrets, np.zeros(len(regrets)), ones, [1]).status == 0


def test_every_criterion_against_its_definition():
    differences = 0
    for seed in range(60):
        net, rng = (
            random_network(seed, ["plain", "zeros"][seed % 2], 2, 27, (3,)),
            random.Random(seed),
        )
        target, evidence = random_query(seed, net)
        evidence.pop(target, None)
        posteriors = [
            [expectation(net, m, is_state(target, s), evidence) for s in range(3)]
            for m in members(net)
        ]
        if not (posteriors := [row for row in posteriors if None not in row]):
            continue
        acts = {act: [rng.randint(0, 6) for _ in range(3)] for act in range(7)}
        values = np.array(posteriors, object) @ np.array(list(acts.values()), object).T
        lower, upper = values.min(axis=0), values.max(axis=0)
        expected = {
            "gamma-maximin": [a for a in acts if lower[a] == max(lower)],
            "gamma-maximax": [a for a in acts if upper[a] == max(upper)],
            "interval-dominance": [a for a in acts if not any(lower > upper[a])],
            "maximality": [
                a for a in acts if not any(all(values[:, b] > values[:, a]) for b in acts)
            ],
            "e-admissibility": [a for a in acts if is_best_somewhere(values, a)],
        }
        for criterion, optimal in expected.items():
            assert net.decide(target, acts, evidence, criterion) == optimal, (seed, criterion)
        differences += expected["maximality"] != expected["e-admissibility"]
    assert differences


@pytest.mark.parametrize(
    ("hedge", "admissible"), [(0.6, True), (0.5, True), (Fraction(1, 2) - TINY, False)]
)
def test_e_admissibility_is_over_the_hull_and_exact(hedge, admissible):
    net = CredalNetwork()
    net.add("Coin", 2, vertices([0.1, 0.9], [0.9, 0.1]))
    acts = {"heads": [1, 0], "tails": [0, 1], "hedge": [hedge, hedge]}  # never best at a vertex
    assert ("hedge" in net.decide("Coin", acts, criterion="E-admissibility")) == admissible
    assert "hedge" in net.decide("Coin", acts)


def test_classification():
    net, evidence = example("diagnosis"), {"XRay": "clear", "CRP": "low", "Fever": "no"}
    answer = net.query("Disease", evidence)
    assert answer["cold"].lower > Fraction(1, 2)
    assert net.classify("Disease", evidence, "e_admissibility") == ["cold"]
    assert net.classify("Disease", {"Disease": "bronchitis"}, "e-admissibility") == ["bronchitis"]


def test_games_against_linear_programming():
    rng = np.random.default_rng(0)
    for _ in range(30):
        payoffs = rng.integers(-2, 3, rng.integers(1, 6, 2))
        value, mixture = solve_game([[Fraction(int(p)) for p in row] for row in payoffs])
        assert sum(mixture) == 1 and min(mixture) >= 0 and max(payoffs @ mixture) == value
        reference = linprog(-np.ones(payoffs.shape[1]), payoffs + 3, np.ones(len(payoffs)))
        assert float(value) == pytest.approx(-1 / reference.fun - 3)
