"""The laws of the algebra of mixed trees, and the published examples."""

import random
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import E, Eq, Piecewise, Rational, Symbol, exp, oo

from symmte import Continuous, Discrete, Leaf, MixedTree, ModelError, QueryError, equal
from tests.test_symmte import reference

x, y, d = sympy.symbols("x y d")
X, Y, D = Continuous(x, 0, 1), Continuous(y, -1, 1), Discrete(d, ["a", "b"])
NODES = [
    reference.Node("x", None, [Fraction(i, 4) for i in range(5)], []),
    reference.Node("y", None, [Fraction(i, 2) - 1 for i in range(5)], []),
    reference.Node("d", ["a", "b"], None, []),
]


def plain_tree(seed):
    rng = random.Random(seed)
    child, *parents = rng.sample(NODES, 3)
    child = reference.Node(child.name, child.states, child.lattice, parents)
    return reference.random_tree(rng, child, "parents")


def from_plain(tree):
    return MixedTree.from_sympy(reference.to_sympy(tree), [X, Y, D])


plain_trees = st.integers(0, 10**6).map(plain_tree)
mixed_trees = plain_trees.map(from_plain)
quick = settings(max_examples=15)


@quick
@given(plain_trees, plain_trees, *(st.sampled_from(n.lattice or [0, 1]) for n in NODES))
def test_operations_are_pointwise_even_on_cuts(first, second, at_x, at_y, state):
    floats = {"x": np.float64(at_x), "y": np.float64(at_y), "d": state}
    a, b = (reference.evaluate(tree, floats) for tree in (first, second))
    f, g, point = from_plain(first), from_plain(second), {x: at_x, y: at_y, d: "ab"[state]}
    assert float((f * g)(point)) == pytest.approx(a * b)
    assert float((f + g)(point)) == pytest.approx(a + b)
    assert float((2 - f / 3)(point)) == pytest.approx(2 - a / 3)
    truths = {Eq(d, Symbol(name)): name == point[d] for name in "ab"}
    assert float(f.expr.xreplace(truths).subs({x: at_x, y: at_y})) == pytest.approx(a)


@quick
@given(mixed_trees, mixed_trees, mixed_trees)
def test_trees_form_a_ring(f, g, h):
    assert f * g == g * f
    assert (f + g) + h == f + (g + h)
    assert f * (g + h) == f * g + f * h
    assert f + Rational(1, 10**50) != f


@quick
@given(mixed_trees, mixed_trees)
def test_marginalisation_commutes_and_distributes(f, g):
    assert f.integrate_out(x).sum_out(d) == f.sum_out(d).integrate_out(x)
    assert f.marginalize_out(x, y) == f.marginalize_out(y, x)
    g = g.restrict(x, "1/3")
    assert (f * g).integrate_out(x) == f.integrate_out(x) * g
    assert f.sum_out(d) == f.restrict(d, "a") + f.restrict(d, "b")
    assert f.integrate_out(y, None, 0.1) + f.restrict(y, y > 0.1).integrate_out(
        y
    ) == f.integrate_out(y)


@quick
@given(mixed_trees)
def test_piecewise_round_trip(f):
    assert MixedTree.from_sympy(f.expr, [X, Y, D]) == f


def test_a_branch_without_the_variable_is_still_summed_or_integrated():
    f = MixedTree.from_sympy(
        Piecewise((3, x < 0.5), (y, Eq(d, Symbol("a"))), (y**2, True)), [X, Y, D]
    )
    assert f.sum_out(d)({x: 0, y: 0}) == 6
    assert f.integrate_out(y)({x: 0, d: "a"}) == 6
    assert f.mass() == 6 + Rational(1, 3)


def test_split_builds_a_tree_like_figure_1():
    def pieces(k):
        return MixedTree.split(X, [k + exp(x), 1 + k * exp(2 * x)], cuts=[0.5])

    tree = MixedTree.split(
        D, {s: MixedTree.split(Y, [pieces(k), pieces(k + 1)], [0]) for s, k in [("b", 3), ("a", 1)]}
    )
    assert tree.size == 16
    assert tree({d: "b", y: 0, x: 0.5}) == 3 + exp(Rational(1, 2))
    path, leaf = next(tree.branches())
    assert [str(part) for part in path.values()] == ["a", "[-1, 0]", "[0, 0.5]"]
    assert leaf.expr == 1 + exp(x)
    assert tree.restrict(x, (0.6, 0.7)).size == 8
    assert tree({d: "b", y: 2, x: 0.5}) == 0


def test_equality_sees_a_single_point():
    left, right = (
        MixedTree.from_sympy(Piecewise((1, c), (2, True)), [X]) for c in (x < 0.5, x <= 0.5)
    )
    assert left != right
    kinks = [
        MixedTree.from_sympy(Piecewise((x, c), (1 - x, True)), [X]) for c in (x < 0.5, x <= 0.5)
    ]
    assert kinks[0] == kinks[1] == MixedTree.from_sympy(sympy.Min(x, 1 - x), [X])


def test_equal_rates_written_differently_are_equal():
    rates = sympy.sqrt(2) + sympy.sqrt(3), sympy.sqrt(5 + 2 * sympy.sqrt(6))
    first, second = (MixedTree.from_sympy(exp(rate * x), [X]) for rate in rates)
    assert first == second


@pytest.mark.parametrize("power", [0, 1, 4])
@pytest.mark.parametrize("rate", ["0", "1e-12", "-1e-40", "700", "-700", "-1.5"])
def test_integrals_match_quadrature_at_awkward_rates(rate, power):
    mass = MixedTree.from_sympy(y**power * exp(Rational(rate) * y), [Continuous(y, -0.5, 1)]).mass()
    with mpmath.workdps(60):
        expected = mpmath.quad(
            lambda t: t**power * mpmath.exp(mpmath.mpf(rate) * t), mpmath.linspace(-0.5, 1, 25)
        )
        assert abs(mpmath.mpf(mass.evalf(45)) / expected - 1) < 1e-40


def test_exponents_that_cancel_integrate_as_a_constant():
    f, g = (MixedTree.from_sympy(exp(rate * x), [X]) for rate in (0.1, -0.1))
    assert (f * g).mass() == 1
    product = MixedTree.from_sympy((1 + exp(1.2345 * x)) * (1 + exp(-0.6789 * x)), [X])
    assert float(product.mass()) == pytest.approx(5.036989164089876, rel=1e-15)


def test_unbounded_ranges_converge_or_fail_clearly():
    line = Continuous(x, -oo, oo)
    assert MixedTree.from_sympy(x**2 * exp(-abs(x)), [line]).mass() == 4
    for diverging in (exp(-x), exp(x), 1, Piecewise((x, x < 0), (exp(-x), True))):
        with pytest.raises(ModelError, match="diverges"):
            MixedTree.from_sympy(diverging, [line]).mass()


def test_leaves_take_and_give_sympy():
    b = Symbol("b")
    expr = 2 * x * exp(x / 2 - y) + sympy.pi * b * exp(b * x)
    leaf = Leaf.from_sympy(expr, [x, y])
    assert leaf.expr == expr and leaf.names == {"x", "y"}
    assert Leaf.from_sympy(0.1 * exp(0.3 * x)).expr == exp(3 * x / 10) / 10


@pytest.mark.parametrize(
    ("expr", "message"),
    [
        (exp(x * y), "not linear"),
        (1 / x, "cannot be in a leaf"),
        (sympy.sin(x), "cannot be in a leaf"),
        (d * x, "d is discrete"),
        (Piecewise((1, x < y * y), (0, True)), "not piecewise linear"),
        (Piecewise((1, x < sympy.sqrt(2) / 2), (0, True)), "not rational"),
        (Piecewise((1, x < 0.3), (2, x > 0.6)), r"gap at x in \[0.3, 0.6\]"),
        (Piecewise((1, x < 0.3), (2, x > 0.3)), "gap at x=0.3"),
        ("__import__('os')", "not a finite number"),
    ],
)
def test_what_is_no_mte_is_refused(expr, message):
    with pytest.raises(ModelError, match=message):
        MixedTree.from_sympy(expr, [X, Y, D])


def test_an_end_that_no_piece_names_joins_its_neighbour():
    f = MixedTree.from_sympy(Piecewise((1, (x > 0) & (x < 0.5)), (2, (x >= 0.5) & (x < 1))), [X])
    assert (f({x: 0}), f({x: 1})) == (1, 2)


def test_misuse_is_named():
    f = MixedTree.from_sympy(x, [X, D])
    for call, message in [
        (lambda: f.sum_out(x), "Use integrate_out"),
        (lambda: f.integrate_out(d), "Use sum_out"),
        (lambda: f({x: 0}), "needs one value for d"),
        (lambda: f.restrict(y, 0), "not a variable of this tree"),
        (lambda: f.integrate_out(x, 1, 0), "swapped"),
    ]:
        with pytest.raises(QueryError, match=message):
            call()
    with pytest.raises(ModelError, match="share a name"):
        f * MixedTree.from_sympy(1, [Continuous(x, 0, 2)])


# Fernández, Gámez, Rumí and Salmerón, "Data clustering using hidden variables in hybrid Bayesian
# networks" (2014), and the R Journal's article on the MoTBFs package (RJ-2021-019). The expected
# figures were recomputed from the printed coefficients by quadrature.


def test_published_normal_with_tails():
    rates = {0.33333: -34.958, 0.66667: 11.7704, 1: -1.5269}
    centre = 49.8248 + sum(c * (exp(-b * x) + exp(b * x)) for b, c in rates.items())
    tail = Rational("0.0062") * exp(Rational(5, 2) - abs(x))
    f = MixedTree.from_sympy(
        Piecewise((centre, abs(x) <= 2.5), (tail, True)), [Continuous(x, -oo, oo)]
    )
    assert float(f.integrate_out(x, -2.5, 2.5).expr) == pytest.approx(0.98973679599, abs=1e-11)
    assert f({x: 0}) == Rational("0.3958")
    assert f.integrate_out(x, 2.5).expr == Rational("0.0062")
    assert f.as_density().mass() == 1


def test_published_conditional_is_far_from_mass_one():
    low = Piecewise((1.26 - 1.15 * exp(0.006 * x), x < 13), (1.18 - 1.16 * exp(0.0002 * x), True))
    first = 0.07 - 0.03 * exp(-0.4 * x) + 0.0001 * exp(0.0004 * x)
    high = Piecewise((first, x < 5), (-0.99 + 1.03 * exp(0.001 * x), True))
    variables = [Continuous(x, 0, 43), Continuous(y, 0.4, 19)]
    f = MixedTree.from_sympy(Piecewise((low, y < 5), (high, True)), variables)
    masses = [float(f.integrate_out(x)({y: at})) for at in (1, 5)]
    assert masses == pytest.approx([1.2360112444, 2.75878585752], abs=1e-10)
    with pytest.raises(ModelError, match=r"integrates to 1\.23601.*normalize=True"):
        f.restrict(y, 1).as_density()


def test_published_potential_has_the_recomputed_closed_forms():
    u, v, half = x, y, Rational(1, 2)
    regions = [(u <= 1) & (v < 2), u <= 1, v < 2, True]
    rows = [
        [2 + exp(3 * u + v), 1 + exp(u + v), half / 2 + exp(2 * u + v), half + 5 * exp(u + 2 * v)],
        [
            1 + 2 * exp(2 * u + v),
            1 + 2 * exp(u + v),
            Rational(1, 3) + exp(u + v),
            half + exp(u - v),
        ],
    ]
    children = [Piecewise(*zip(row, regions, strict=True)) for row in rows]
    f = MixedTree.split(D, children, variables=[Continuous(u, 0, 2), Continuous(v, 0, 3)])
    masses = f.marginalize_out(u, v)
    first = (38 + 7 * E**2 - 14 * E**3 + 17 * E**5 - 12 * E**6 - 15 * E**7 + 15 * E**8) / 6
    assert equal(masses({d: "a"}), first)
    assert equal(masses({d: "b"}), Rational(37, 6) + E**-2 - 2 / E + E - E**2 - 5 * E**3 + 4 * E**4)
    assert float(masses.normalized()({d: "a"})) == pytest.approx(0.973056125015857, rel=1e-14)


def test_published_fits_of_the_ecoli_data():
    mcg = Continuous(x, 0, 0.89)
    powers = [0.0009, 31.8820, -1161.8247, 16513.1506, -121362.4662, 529132.7157]
    powers += [-1434074.5145, 2426253.6805, -2482246.1917, 1401057.0127, -334304.5309]
    polynomial = MixedTree.from_sympy(sum(c * x**k for k, c in enumerate(powers)), [mcg])
    assert float(polynomial.mass()) == pytest.approx(0.999884957372, abs=1e-12)
    rising = [-19886.9389, 6520.8968, -1269.7572, 145.8260, -8.9962, 0.2244]
    falling = [-3430.0930, -91374.9603, 189285.9358, -186348.2886, 94460.6774, -19787.1017]
    pairs = enumerate(zip(rising, falling, strict=True), 1)
    terms = 31692.5765 + sum(a * exp(2 * k * x) + b * exp(-2 * k * x) for k, (a, b) in pairs)
    mte = MixedTree.from_sympy(terms, [mcg])
    assert float(mte.mass()) == pytest.approx(0.718683275504, abs=1e-12)
    with pytest.raises(ModelError, match=r"is -\d.* at x=0\.\d+.*too large"):
        mte.normalized()


def test_published_joint_polynomial():
    table = [
        [0.0355, -0.2915, 0.8351, -0.9711, 0.3939],
        [-2.9706, 88.6144, -339.2388, 451.7559, -198.1810],
        [-9.2802, 494.5320, -1392.3658, 1175.9828, -268.7925],
        [35.3166, -1708.9509, 5662.3268, -5878.6313, 1889.8292],
        [-22.2566, 1164.5531, -4117.2185, 4479.3097, -1504.3348],
    ]
    joint = sum(c * x**i * y**j for i, row in enumerate(table) for j, c in enumerate(row))
    f = MixedTree.from_sympy(joint, [Continuous(x, 0, 0.89), Continuous(y, 0.03, 1)])
    assert float(f.mass()) == pytest.approx(1.00004256, abs=1e-8)
    for kept, gone, expected in [
        (x, y, [0.00318, 1.61198, 14.16923, -23.74882, 6.75405]),
        (y, x, [-0.27170, 13.04636, -32.45204, 32.55583, -12.87808]),
    ]:
        [(_, leaf)] = f.integrate_out(gone).branches()
        assert [float(leaf.expr.coeff(kept, k)) for k in range(5)] == pytest.approx(
            expected, abs=1e-5
        )
