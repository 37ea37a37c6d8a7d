"""Checks for the campaign: repairs against their definition, and atoms against simulation."""

import random
from fractions import Fraction

import numpy as np
import pytest
import sympy
from scipy import integrate

import symmte
from _exact_core.testing.recipes import Limits, random_recipes
from symmte import testing
from tests.test_symmte.testing import engines

X = sympy.Symbol("X")


def check_repairs(seed):
    """Spoil the prior, a density or a row of C -> X -> D, and compare with the stated repair."""
    rng = random.Random(seed)
    defect = Fraction(rng.choice([-1, 1]) * rng.choice([*range(1, 19), 25, 60]), 1000)
    kind = rng.choice(["prior", "mass", "dip", "varying"])
    width, first = (
        Fraction(rng.choice([1, 2, 50]), rng.choice([1, 10])),
        Fraction(rng.randint(1, 9), 10),
    )
    t = X / width
    prior = [first, 1 - first + defect * (kind == "prior")]
    # A line through zero at `root` has a negative part of root² / (1 − 2 root) times its mass.
    root = Fraction(rng.choice([1, 5, 11, 20, 30]), 100) * (kind == "dip")
    density = 2 * (t - root) / (1 - 2 * root) / width * (1 + defect * (kind == "mass"))
    small = Fraction(rng.randint(0, 4), 10) * t ** rng.randint(1, 3)
    row = [small, 1 - small + defect * t * int(kind == "varying")][
        :: (order := rng.choice([1, -1]))
    ]

    def build():
        net = symmte.Network()
        net.add_discrete("C", ["a", "b"], prior)
        net.add_continuous(X, (0, width), [density, 1 / width], ["C"])
        net.add_discrete("D", ["rare", "usual"][::order], row, [X])
        return net

    if (root**2 / (1 - 2 * root) if kind == "dip" else abs(defect)) > Fraction(1, 50):
        with pytest.raises(symmte.ModelError):
            build()
        return "refused"
    net, seen = build(), rng.choice(["rare", "usual"])
    assert net.dip if kind == "dip" else net.adjustment
    rare = sympy.lambdify(X, small.subs(X, X * width))  # the larger entry takes the defect

    def mass(shape):
        def joint(x):
            return shape(x) * (rare(x) if seen == "rare" else 1 - rare(x))

        return integrate.quad(joint, 0, 1, points=[float(root)])[0]

    masses = mass(lambda x: 2 * max(x - root, 0) / (1 - root) ** 2), mass(lambda x: 1)
    joint = np.array(masses) * np.array(prior, dtype=float) / float(sum(prior))
    assert float(net.probability({"D": seen})) == pytest.approx(joint.sum(), rel=1e-7, abs=1e-15)
    if joint.any():
        expected = pytest.approx(joint[0] / joint.sum(), rel=1e-7)
        assert float(net.query("C", {"D": seen})["a"]) == expected
    return None


def check_simulation(seed):
    """Hold the exact answer on a network with sloped sides and atoms to 3,000 simulated records."""
    shape = {"max_variables": 4, "max_parents": 2, "avoid": ["near-deterministic", "underflow"]}
    case = sloped_case(seed, **shape)
    try:
        report = testing.Oracle(timeout=20).compare(
            engines.simulation(*case, seed=seed), *case, false_alarm=1e-9, allow_inconclusive=True
        )
    except symmte.BudgetExceededError:
        return "refused"
    assert report, report.with_code()
    return "refused" if report.skipped else None


def sloped_case(seed, **shape):
    """Return one generated case that has a sloped side or a deterministic variable."""
    limits = Limits(include=["sloped", "deterministic"], **shape)
    for recipe in random_recipes(1000, seed, limits):
        genes = [
            gene._replace(continuous=gene.continuous or gene.seed % 3 > 0) for gene in recipe.genes
        ]
        if len(genes) > 2:
            case = testing.Case.from_recipe(recipe._replace(genes=genes), "hybrid", limits)
            if case.corners() & {"sloped", "deterministic"}:
                return case
