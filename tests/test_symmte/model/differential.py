"""Repairs, conditions and interventions against numpy. The campaign runs many seeds of each."""

import random
from fractions import Fraction

import numpy as np
import pytest
import sympy

import symmte
from symmte.algebra.intervals import Span
from symmte.algebra.positivity import UnprovedError, negative_place
from symmte.algebra.variables import to_exact
from tests.test_symmte import reference

CLOSE = {"rel": 1e-9, "abs": 1e-10}
x, y = sympy.symbols("x y")
GRID = (np.arange(20_000) + 0.5) / 20_000


def _curve(rng, symbol=x):
    """A few terms of either sign."""
    return sum(
        sympy.Rational(rng.randint(-9, 9), 7)
        * symbol ** rng.randint(0, 3)
        * sympy.exp(rng.randint(-3, 3) * symbol)
        for _ in range(rng.randint(1, 3))
    )


def _on(expr, points=GRID):
    return sympy.lambdify(x, expr)(points) + 0 * points


def _rounded(value, digits):
    return sympy.Rational(f"{value:.{digits}g}")


def _rounded_density(rng):
    """A density whose lowest point is somewhere near 0, and whose mass is somewhere near 1."""
    curve = _curve(rng) + x / 3
    values = _on(curve)
    curve -= _rounded(values.min() + np.ptp(values) * rng.choice([-0.1, 0.003, 0.03, 0.2]), 6)
    return curve * _rounded(rng.choice([1, 1, 1.015, 0.985, 1.03]) / abs(_on(curve).mean()), 4)


def _rounded_row(rng):
    """Three probabilities that cross each other, each a little or a lot off."""
    first, second = sympy.exp(-rng.randint(1, 6) * x), x ** rng.randint(1, 3)
    row = [first * second, first * (1 - second), 1 - first]
    gap = rng.choice([0, 5, 15, 15, 60])
    return [entry * (1 + sympy.Rational(rng.randint(-gap, gap), 1000)) for entry in row]


def _is_accepted(add, defect):
    """Add a variable, and check that it is refused if and only if its defect is over 2%."""
    try:
        add()
    except symmte.ModelError:
        assert defect > 0.0199
        return False
    assert defect < 0.0201
    return True


def check_repairs(seed):
    """A rounded model is refused, or repaired as the manual says, and is then a distribution."""
    rng, net = random.Random(seed), symmte.Network()
    density, row = _rounded_density(rng), _rounded_row(rng)
    written = _on(density)
    clipped = np.maximum(written, 0)
    defect = max(abs(written.mean() - 1), clipped.mean() / abs(written.mean()) - 1)
    if not _is_accepted(lambda: net.add_continuous(x, (0, 1), density), defect):
        return "refused"
    prior = net.query(x)
    assert prior.pdf(GRID[::997]) == pytest.approx(clipped[::997] / clipped.mean(), abs=1e-5)

    points = np.concatenate([[0], GRID, [1]])
    entries = np.array([_on(entry, points) for entry in row])
    lack = 1 - entries.sum(0)
    if not _is_accepted(lambda: net.add_discrete("D", range(3), row, [x]), abs(lack).max()):
        return "refused"
    if np.ptp(lack) < 1e-12:
        expected = entries / entries.sum(0)
    else:
        expected = entries + lack * (entries == entries.max(0))
    for i in rng.sample(range(len(points)), 3):
        *_, runner_up, leader = sorted(entries[:, i])
        if clipped[min(i, len(GRID) - 1)] > 0.01 and runner_up < 0.98 * leader:
            found = net.query("D", {x: points[i]}).values()
            assert list(map(float, found)) == pytest.approx(expected[:, i], **CLOSE)

    # The child is not observed, so it changes nothing, even where it is not dropped as barren.
    for after in (net.query(x, method="shenoy-shafer"), net.query(x, {"D": [0, 1, 2]})):
        assert abs(after.mean().evalf(40) - prior.mean().evalf(40)) < 1e-38
    for state in range(3):
        cdf = net.query(x, {"D": state}).cdf(np.linspace(0, 1, 12))
        assert cdf[0] == 0 and cdf[-1] == 1 and (np.diff(cdf) >= 0).all()
        assert 0 <= net.probability({"D": state}) <= 1
    return None


def check_negativity(seed):
    """A leaf that is called nowhere negative is not so on a grid, and a point found is negative."""
    rng = random.Random(seed)
    expr = _curve(rng) * _curve(rng, y) + _curve(rng, rng.choice([x, y]))
    is_square = rng.random() < 0.2
    expr **= 1 + is_square
    axis, function = np.linspace(-1, 1, 201), sympy.lambdify([x, y], expr)
    values = function(axis[:, None], axis) + 0 * axis
    level = _rounded(values.min() + np.ptp(values) * rng.choice([-1e-2, -1e-4, 1e-6, 1e-2]), 12)
    level = max(level, 0) if is_square else level  # a square is tried touching 0, or below it
    box = dict.fromkeys("xy", Span.closed(to_exact(-1), to_exact(1)))
    try:
        place = negative_place(symmte.Leaf.from_sympy(expr - level), box)
    except UnprovedError:
        return "refused"
    if place is None:
        assert values.min() - float(level) > -1e-11 * (1 + abs(values).max())
    else:
        point = {s: sympy.Rational(str(place[s.name])) for s in (x, y)}
        assert (expr - level).subs(point).evalf(60) < 0 and max(map(abs, point.values())) <= 1
    return None


def _condition(rng, nodes, grids, depth):
    """Return a random condition for sympy, and its truth on the grids of the quadrature."""
    if depth == 0 or rng.random() < 0.2:
        node = rng.choice(nodes)
        symbol, grid = sympy.Symbol(node.name), grids[node.name]
        if node.states:
            state = rng.randrange(len(node.states))
            return sympy.Eq(symbol, sympy.Symbol(node.states[state])), grid == state
        cut = rng.choice(node.lattice)
        if rng.random() < 0.5:
            return symbol < sympy.Rational(cut), grid < float(cut)
        return symbol <= sympy.Rational(cut), grid <= float(cut)
    (a, holds_a), (b, holds_b) = (_condition(rng, nodes, grids, depth - 1) for _ in range(2))
    return rng.choice(
        [(a | b, holds_a | holds_b), (a & b, holds_a & holds_b), (~(a & b), ~(holds_a & holds_b))]
    )


def _compare(net, evidence, expected):
    assert float(net.probability(evidence)) == pytest.approx(expected.probability(), **CLOSE)
    if expected.mass == 0:
        with pytest.raises(symmte.ImpossibleEvidenceError):
            net.marginals(evidence)
        return
    for name, posterior in net.marginals(evidence).items():
        masses = expected.masses(name)
        if isinstance(posterior, symmte.DiscretePosterior):
            assert list(map(float, posterior.values())) == pytest.approx(masses, **CLOSE)
        else:
            mean = masses @ expected.points[name]
            assert float(posterior.mean()) == pytest.approx(mean, **CLOSE)


def check_conditions(seed):
    """Evidence with and, or and not across variables, and perhaps with a point among it."""
    rng = random.Random(seed)
    nodes = reference.random_model(rng, size=rng.randint(2, 4))
    some = rng.sample(nodes, min(3, len(nodes)))
    seen = [(n.name, rng.choice(n.lattice)) for n in some[:1] if n.lattice and rng.random() < 0.5]
    expected = reference.Quadrature(nodes, {name: ("value", at) for name, at in seen})
    axes = np.meshgrid(*(expected.points[n.name] for n in some), indexing="ij")
    condition, holds = _condition(
        rng, some, {n.name: a for n, a in zip(some, axes, strict=True)}, 2
    )
    expected.multiply(holds.astype(float), [node.name for node in some])
    for name, at in seen:
        condition &= sympy.Eq(sympy.Symbol(name), sympy.Rational(at))
    _compare(reference.build(nodes), condition, expected)


def check_interventions(seed):
    """do() is the truncated factorisation: observe the variable, but without its own factor."""
    rng = random.Random(seed)
    nodes = reference.random_model(rng, size=rng.randint(2, 5))
    net, node = reference.build(nodes), rng.choice(nodes)
    value = rng.choice(node.states or [*node.lattice, node.lattice[1] + Fraction(1, 7)])
    node.parents, node.tree = [], [(1, {})]
    expected = reference.Quadrature(nodes, {node.name: ("value", value)})
    expected.whole = expected.mass
    if expected.mass == 0:
        return "refused"
    _compare(net.do({node.name: value}), {}, expected)
    return None
