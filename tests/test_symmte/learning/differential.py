"""A seeded check of learning against counting and quadrature, for tests/campaign.py too."""

import numpy as np
from sympy import Rational

import symmte


def _awkward_sample(rng, size):
    values = [
        rng.normal(size=size),
        rng.lognormal(0, 2, size),
        rng.standard_cauchy(size),
        rng.normal(rng.choice([0, 5, 300], size)),
        rng.exponential(size=size) * (rng.random(size) < 0.5),
        rng.poisson(2, size),
        rng.beta(0.3, 0.3, size),
    ][rng.integers(7)]
    values = np.round(values, rng.choice([0, 1, 15]))
    return (values + rng.choice([0, 0, 1000, -1e6])) * 10.0 ** rng.choice([0, 0, -9, 9])


def check_learning(seed):
    """The table is the counts. Each density has mass 1, and a cdf that follows its own sample."""
    rng = np.random.default_rng(seed)
    size = int(np.exp(rng.uniform(0, 7)))
    labels, values = rng.choice(["a", "b"], size, p=[0.9, 0.1]), _awkward_sample(rng, size)
    net = symmte.learn({"C": labels, "x": values}, [("C", "x")], discrete={"x": False})
    for label in sorted(set(labels)):
        own = np.sort(values[labels == label])
        assert net.query("C")[label] == Rational(len(own), size)
        assert abs(float(net.conditional("x").restrict("C", label).mass()) - 1) < 1e-12
        points = own[:: 1 + len(own) // 8]
        found = net.query("x", {"C": label}).cdf(points)
        below, upto = (own.searchsorted(points, side) / len(own) for side in ("left", "right"))
        assert np.maximum(below - found, found - upto).max() < 0.05 + 2 / len(own) ** 0.5
    assert net.probability({"x": values.max() + 1000 * (1 + np.ptp(values))}) > 0
