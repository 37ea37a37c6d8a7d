"""Batches, explanations and samples of random networks, against Gauss-Legendre quadrature."""

import math
import random

import numpy as np
import pytest

import symmte
from symmte import approx
from tests.test_symmte import reference


def _random_row(rng, nodes):
    """Observe some of the nodes. Points are dyadic, so they are floats, and often lie on cuts."""
    row = {}
    for node in nodes:
        if rng.random() < 0.7:
            values = node.states or [*node.lattice, (node.lattice[1] + node.lattice[2]) / 2]
            row[node.name] = rng.choice(values)
    return row


def check_batch(seed):
    rng = random.Random(seed)
    nodes = reference.random_model(rng, rng.randint(2, 4))
    net, (target, *others) = reference.build(nodes), rng.sample(nodes, len(nodes))
    rows = [_random_row(rng, others) for _ in range(5)]
    given = [{z: v if isinstance(v, str) else float(v) for z, v in row.items()} for row in rows]
    answers = net.query_many(target.name, given)
    for number, (row, found) in enumerate(zip(rows, answers.to_numpy(), strict=True)):
        expected = reference.Quadrature(nodes, {z: ("value", v) for z, v in row.items()})
        if expected.mass == 0:
            assert np.isnan(found).all()
            continue
        masses = expected.masses(target.name)
        if target.lattice:
            mean = masses @ expected.points[target.name]
            masses = [mean, masses @ (expected.points[target.name] - mean) ** 2]
        assert found == pytest.approx(masses, abs=1e-9)
        if number == 0 and target.states:
            exact = [float(p) for p in answers[0].values()]
            assert found == pytest.approx(exact, rel=1e-12, abs=0)


def check_explanation(seed):
    nodes, evidence = reference.random_case(seed, size=4)
    expected, rng = reference.Quadrature(nodes, evidence), random.Random(seed)
    free = [n for n in nodes if n.states and evidence.get(n.name, [None])[0] != "value"]
    if expected.mass == 0 or not free:
        return "refused"
    targets = rng.sample(free, rng.randint(1, len(free)))
    names = [node.name for node in targets]
    given = reference.to_evidence(nodes, evidence)
    found = reference.build(nodes).most_probable_explanation(given, targets=names)
    masses = expected.masses(*names)
    own = masses[tuple(node.states.index(found.states[node.name]) for node in targets)]
    assert own == pytest.approx(masses.max(), abs=1e-9)
    assert float(found.probability) == pytest.approx(own, abs=1e-9)
    return None


def check_weighted_sample(seed):
    nodes, evidence = reference.random_case(seed, size=3)
    expected = reference.Quadrature(nodes, evidence)
    engine = [approx.likelihood_weighting, approx.importance_sampling][seed % 2]
    try:
        found = engine(reference.build(nodes), reference.to_evidence(nodes, evidence), seed=seed)
    except symmte.ImpossibleEvidenceError:
        assert expected.mass == 0
        return "refused"
    for node in nodes:
        if node.name in found:
            # Every value lies within a known range, so Hoeffding's bound makes a false alarm rare.
            values = expected.points[node.name] if node.lattice else np.arange(len(node.states))
            drawn = found.samples[node.name]
            drawn = drawn if node.lattice else [node.states.index(state) for state in drawn]
            gap = found.weights @ drawn - expected.masses(node.name) @ values
            size = found.effective_sample_size[node.name]
            assert abs(gap) <= 3.2 * np.ptp(values) / math.sqrt(size) + 1e-9
    return None
