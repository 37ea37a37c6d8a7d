"""Batches of rows and partial explanations on random hybrid networks, against quadrature."""

import random
from fractions import Fraction

import numpy as np
import pandas
import pytest

import symmte
from tests.test_symmte import reference


def _model_with_a_discrete_variable(rng):
    while True:
        nodes = reference.random_model(rng, size=rng.randint(2, 4))
        if discrete := [node for node in nodes if node.states]:
            return nodes, discrete


def check_batches(seed):
    """The rows have gaps, points on cuts and impossible evidence."""
    rng = random.Random(seed)
    nodes, discrete = _model_with_a_discrete_variable(rng)
    target, records = rng.choice(discrete), []
    for _ in range(6):
        seen = [node for node in nodes if node is not target and rng.random() < 0.7]
        values = (n.states or [*n.lattice, n.lattice[1] + Fraction(1, 10)] for n in seen)
        records.append({n.name: rng.choice(own) for n, own in zip(seen, values, strict=True)})
    cells = [{v: x if isinstance(x, str) else float(x) for v, x in r.items()} for r in records]
    rows = pandas.DataFrame(cells, index=list("uvwxyz"))
    answers = reference.build(nodes).query_many(target.name, rows)
    frame = answers.to_frame()
    assert (list(frame.index), list(frame.columns)) == (list("uvwxyz"), target.states)
    for number, (record, floats) in enumerate(zip(records, frame.to_numpy(), strict=True)):
        expected = reference.Quadrature(nodes, {v: ("value", x) for v, x in record.items()})
        if expected.mass == 0:
            assert np.isnan(floats).all()
            with pytest.raises(symmte.ImpossibleEvidenceError):
                answers[number]
        else:
            assert floats == pytest.approx(expected.masses(target.name), rel=1e-9, abs=1e-14)
            exact = list(map(float, answers[number].values()))
            assert floats == pytest.approx(exact, rel=1e-12, abs=0)


def check_explanations(seed):
    """The most probable states of some discrete variables, with the rest summed out."""
    rng = random.Random(seed)
    nodes, discrete = _model_with_a_discrete_variable(rng)
    targets = rng.sample(discrete, rng.randint(1, len(discrete)))
    names = [node.name for node in targets]
    evidence = {v: x for v, x in reference.random_evidence(rng, nodes).items() if v not in names}
    net, given = reference.build(nodes), reference.to_evidence(nodes, evidence)
    if (expected := reference.Quadrature(nodes, evidence)).mass == 0:
        with pytest.raises(symmte.ImpossibleEvidenceError):
            net.most_probable_explanation(given, targets=names)
        return "refused"
    best, masses = net.most_probable_explanation(given, targets=names), expected.masses(*names)
    at = tuple(node.states.index(best.states[node.name]) for node in targets)
    assert [masses[at], float(best.probability)] == pytest.approx([masses.max()] * 2, rel=1e-9)
    return None
