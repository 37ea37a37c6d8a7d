"""Points observed at kinks, against very short intervals, which need no limit."""

import random

from sympy import Abs, Max, Min, Piecewise, Rational, symbols

import symmte
from symmte import ImpossibleEvidenceError, QueryError

HALF = Rational(1, 2)
x, y, z, U, T = symbols("x y z U T")


def square():
    net = symmte.Network()
    for each in (x, y, z):
        net.add_continuous(each, (-1, 1), HALF)
    net.add_discrete("D", [0, 1], [HALF, HALF])
    positive = Piecewise((1, x > 0), (0, True))
    net.add_discrete("Sign", ["+", "-"], [positive, 1 - positive], [x])
    return net


def random_function(rng, names, depth):
    if not depth:
        return rng.choice([1, -1, 2]) * rng.choice(names) + rng.choice([0, 0, HALF])
    one, other = (random_function(rng, names, rng.randrange(depth)) for _ in range(2))
    cut = rng.choice(names)
    return rng.choice(
        [
            Abs(one),
            Max(one, other),
            Min(one, other),
            Max(one, 0),
            one + other,
            Piecewise((one, rng.choice([cut > 0, cut >= 0])), (other, True)),
        ]
    )


def check_kinks(seed):
    """Observe one or two nested piecewise linear functions at values where they tend to bend."""
    rng, net, width = random.Random(seed), square(), Rational(1, 10**12)
    both = seed % 3 == 0
    net.add_deterministic(U, random_function(rng, [x, y], 2))
    names, depth = ([x, y, z], 1) if both else ([x, U, U], 2)
    net.add_deterministic(T, [random_function(rng, names, depth) for _ in range(2)], ["D"])
    points = {each: rng.choice([0, 0, HALF, 1]) for each in [T, U][: 1 + both]}
    near = {each: (value - width, value + width) for each, value in points.items()}
    try:
        posterior = net.query(["D", "Sign", y], points)
    except ImpossibleEvidenceError:
        assert net.probability(near) < 1000 * width ** (len(points) + 1)
        return
    except QueryError as error:
        assert both and "no defined conditional" in str(error)
        return
    reference = net.query(["D", "Sign", y], near)
    for event in ({"D": 0}, {"Sign": "+"}, y < Rational(1, 7)):
        assert abs(posterior.probability(event) - reference.probability(event)) < 1000 * width
