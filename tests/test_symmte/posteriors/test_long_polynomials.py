"""Many observed children make long polynomials, which have fast paths of their own."""

import math
import random

import numpy as np
import pytest
import sympy
from flint import fmpq
from scipy import integrate, optimize, special

import symmte
from symmte import densities
from symmte.algebra.calculus import antiderivative, derivative
from symmte.algebra.enclosures import adequate_bounds
from symmte.algebra.intervals import Span
from symmte.algebra.leaves import Leaf, Monomial
from symmte.numbers.domains import BALLS, EXACT, ball

x = sympy.Symbol("x")


@pytest.mark.parametrize("seed", range(10))
def test_the_fast_paths_agree_with_term_by_term_arithmetic(seed):
    rng = random.Random(seed)

    def polynomial(rate):
        values = [fmpq(rng.randint(1, 9) * rng.choice([-1, 1]), 7) for _ in range(14)]
        return Leaf({Monomial.of("x", k, fmpq(rate)): value for k, value in enumerate(values)})

    def value(leaf, at):
        return sum(Leaf(dict([term])).evaluate({"x": at}, EXACT) for term in leaf.terms.items())

    first, second = polynomial(rng.randint(-2, 2)), polynomial(rng.randint(-2, 2))
    product = first * second
    assert product.terms == Leaf.sum(first * Leaf(dict([t])) for t in second.terms.items()).terms
    both = product + first
    assert derivative(antiderivative(both, "x", EXACT), "x", EXACT).terms == both.terms
    span = Span.closed(low := fmpq(rng.randint(-20, 20), 10), low + fmpq(1, 10))
    with BALLS:
        in_balls = first.map(BALLS.convert) * second.map(BALLS.convert)
        assert in_balls.evaluate({"x": ball(low)}, BALLS).overlaps(ball(value(product, low)))
    with (bounds := adequate_bounds(both, {"x": span})).domain:
        enclosure = bounds.over({"x": span})
        assert all(enclosure.overlaps(ball(value(both, low + fmpq(k, 50)))) for k in range(6))


@pytest.mark.parametrize("is_normal", [True, False])
def test_summaries_after_logistic_children_match_quadrature(is_normal):
    net, midpoints = symmte.Network(), np.arange(-6, 6) / 4
    net.add_continuous(x, (-3, 3), densities.normal(x, (-3, 3), 0, 1) if is_normal else "1/6")
    for i, midpoint in enumerate(midpoints):
        chance = densities.logistic(x, (-3, 3), midpoint, 1.2)
        net.add_discrete(i, [0, 1], [1 - chance, chance], [x])
    answers = [int(i % 3 > 0) for i in range(12)]
    posterior = net.query(x, dict(enumerate(answers)))

    def density(at):
        chances = special.expit(1.2 * (at - midpoints) * (2 * np.array(answers) - 1))
        return chances.prod() * math.exp(-is_normal * at**2 / 2)

    peak = optimize.minimize_scalar(lambda at: -density(at), bounds=(-3, 3)).x
    assert float(posterior.mode()) == pytest.approx(peak, abs=5e-3)
    masses = [integrate.quad(density, -3, end)[0] for end in (*posterior.credible_interval(0.8), 3)]
    assert np.divide(masses, masses[2]) == pytest.approx([0.1, 0.9, 1], abs=1e-3)
