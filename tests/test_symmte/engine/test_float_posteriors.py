"""`to_numpy` on single queries: floats that come first, and exact fractions that come later."""

import pickle
import random
from fractions import Fraction

import numpy as np
import pytest

import symmte
from symmte.engine.rational_marginals import RationalMarginal


def lattice(seed, rarest=1):
    """Each variable has three earlier parents, so the tables are large enough to run in floats."""
    rng, net = random.Random(seed), symmte.Network()

    def rows(parents):
        if parents:
            return [rows(parents - 1) for _ in range(3)]
        weights = [Fraction(rng.randint(0, 9), rng.choice([1, 1, rarest])) for _ in range(2)]
        return [each / (sum(weights) + 1) for each in (*weights, 1)]

    for number in range(10):
        parents = rng.sample(range(number), min(number, 3))
        net.add_discrete(number, ["a", "b", "c"], rows(len(parents)), parents)
    return net


@pytest.mark.parametrize("rarest", [1, 10**40, 10**400])
@pytest.mark.parametrize("seed", range(2))
def test_floats_agree_with_the_fractions(seed, rarest):
    for posterior in lattice(seed, rarest).marginals({9: "c", 8: {"a", "c"}}).values():
        found, exact = posterior.to_numpy(), [p.p / p.q for p in posterior.values()]
        assert found == pytest.approx(exact, rel=1e-12, abs=0)


def test_floats_need_no_fractions_unless_a_timeout_must_cover_them(monkeypatch):
    asked, masses = [], RationalMarginal.masses
    monkeypatch.setattr(RationalMarginal, "masses", lambda self: asked.append(1) or masses(self))
    posteriors = lattice(0).marginals({9: "c"})
    assert all(np.isclose(p.to_numpy().sum(), 1) for p in posteriors.values()) and not asked
    assert sum(pickle.loads(pickle.dumps(posteriors))[3].values()) == 1
    lattice(0).marginals({9: "c"}, timeout=60)
    assert len(asked) == 9


def test_impossible_evidence_is_found_at_once():
    net = lattice(0)
    net.add_discrete("Never", ["no", "yes"], [[1, 0]] * 3, [9])
    with pytest.raises(symmte.ImpossibleEvidenceError):
        net.marginals({"Never": "yes"})


@pytest.mark.parametrize("seed", range(10))
def test_barren_marginals_from_their_parents_are_those_of_single_queries(seed):
    rng, net = random.Random(seed), symmte.Network()
    for number in range(12):
        parents = rng.sample(range(number), min(number, rng.randint(0, 2)))
        rows = np.array([Fraction(rng.randint(1, 9), 10) for _ in range(2 ** len(parents))])
        table = np.stack([rows, 1 - rows], axis=-1).reshape([2] * (len(parents) + 1))
        net.add_discrete(number, ["a", "b"], table.tolist(), parents)
    evidence = dict.fromkeys(rng.sample(range(12), seed % 3), "a")
    for name, posterior in net.marginals(evidence).items():
        assert posterior == net.query(name, evidence, method="shenoy-shafer")


def test_many_children_with_one_cell_each():
    net = symmte.Network()
    net.add_discrete("C", ["a", "b"], [0.5, 0.5])
    for number in range(100):
        net.add_continuous(f"y{number}", (0, 1), [1, 1], "C")
    assert net.probability({f"y{number}": (0, 1) for number in range(100)}) == 1
