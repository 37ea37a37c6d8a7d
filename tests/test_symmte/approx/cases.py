"""Small networks with evidence, one for each kind of input that the exact engines accept."""

from fractions import Fraction

import sympy
from sympy import Piecewise, Rational, exp, oo

import symmte

x, y, z = sympy.symbols("x y z")
TINY = Fraction(1, 10**400)


def density(expr, low=0, high=1):
    return symmte.MixedTree.from_sympy(expr, [symmte.Continuous(x, low, high)])


def parents_in_leaves():
    net = symmte.Network()
    net.add_continuous(x, (0, 1), 3 - exp(x), normalize=True)
    net.add_continuous(y, (0, 1), 2 * x * y + (1 - x), [x])
    net.add_discrete("D", ["no", "yes"], [1 - y**2, y**2], [y])
    net.add_continuous(z, (-1, 1), {"no": 3 * z**2 / 2, "yes": (1 + z * x) / 2}, ["D", x])
    return net


def unbounded():
    net = symmte.Network()
    net.add_discrete("D", ["a", "b"], [0.4, 0.6])
    net.add_continuous(x, (0, oo), {"a": 2 * exp(-2 * x), "b": x * exp(-x)}, ["D"])
    net.add_continuous(y, (-oo, oo), Piecewise((exp(y) / 2, y <= 0), (exp(-y) / 2, True)))
    chance = exp(-x) * Piecewise((Rational(9, 10), y <= 1), (Rational(1, 5), True))
    net.add_discrete("E", ["a", "b"], [chance, 1 - chance], [x, y])
    return net


def unnormalized():
    net = symmte.Network()
    net.add_continuous(x, (0, 1), 1)
    net.add_continuous(y, (0, 1), exp(2 * x + y) + exp(-x - y) + exp(3 * y), [x], weights=True)
    return net


def far_from_zero():
    net = symmte.Network()
    net.add_continuous(x, (1000, 1001), 1 + exp(2 * (x - 1000)), normalize=True)
    net.add_discrete("D", ["a", "b"], [exp(1000 - x), 1 - exp(1000 - x)], [x])
    return net


def nearly_cancelling_rates():
    net = symmte.Network()
    net.add_continuous(x, (0, 1), exp(x), normalize=True)
    return net


def tiny():
    """Two findings of probability 1e-400 pull in opposite directions."""
    net = symmte.Network()
    net.add_discrete("D", ["a", "b"], [0.5, 0.5])
    net.add_discrete("E", ["a", "b"], [[TINY, 1 - TINY], [0.5, 0.5]], ["D"])
    net.add_discrete("F", ["a", "b"], [[0.5, 0.5], [3 * TINY, 1 - 3 * TINY]], ["D"])
    return net


def many_findings():
    """No number is small, but the products are."""
    net = symmte.Network()
    net.add_discrete("D", ["a", "b"], [0.3, 0.7])
    for i in range(80):
        rows = [["1e-10", "0.9999999999"], [0.5, 0.5]]
        net.add_discrete(f"C{i}", ["a", "b"], rows if i < 40 else rows[::-1], ["D"])
    return net


def gates():
    """No change of a single variable keeps `Same` true."""
    net = symmte.Network()
    net.add_discrete("A", [0, 1], [0.2, 0.8])
    net.add_discrete("B", [0, 1], [0.3, 0.7])
    net.add_discrete("Same", [0, 1], [[[0, 1], [1, 0]], [[1, 0], [0, 1]]], ["A", "B"])
    net.add_continuous(x, (0, 1), [(x - Rational(1, 10)) ** 2, 1], ["A"], normalize=True)
    return net


CASES = {
    "pump": (lambda: symmte.example("pump"), {"Vibration": 5.5}),
    "discrete": (lambda: symmte.example("commute"), {}),
    "interval": (lambda: symmte.example("garden"), {"Soil": (0.3, 1.2)}),
    "soft evidence": (lambda: symmte.example("garden"), {"Rain": {"no": 1, "yes": 4}}),
    "parents in leaves": (parents_in_leaves, {"D": {"yes"}}),
    "point in leaves": (parents_in_leaves, {z: -0.5}),
    "likelihood": (parents_in_leaves, {y: exp(-3 * y)}),
    "unbounded": (unbounded, {"E": "a"}),
    "unbounded interval": (unbounded, {"E": "b", y: y > -1}),
    "unnormalized": (unnormalized, {}),
    "far from zero": (far_from_zero, {"D": "b"}),
    "cancelling rates": (nearly_cancelling_rates, {x: exp(-x + x / 10**12)}),
    "tiny": (tiny, {"E": "a", "F": "a"}),
    "many findings": (many_findings, {f"C{i}": "a" for i in range(80)}),
    "gates": (gates, {"Same": 1}),
}

IMPOSSIBLE = [
    {"A": 0, "B": 1, "Same": 1},
    {"A": 0, x: 0.1},
    {"B": 0, "Same": 1, x: 0.1},
    {x: 2},
    {x: x >= 1},
]


def summary(posterior):
    """Return the probabilities of the states, or the mean."""
    if isinstance(posterior, symmte.DiscretePosterior):
        return [float(p) for p in posterior.values()]
    return [float(posterior.mean())]
