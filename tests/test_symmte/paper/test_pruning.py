"""The operations of section 5.1 against their definitions."""

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import dblquad, quad
from sympy import E, Rational, exp

import symmte
from symmte import MixedTree, approx
from symmte.approx.arithmetic import in_floating_point
from symmte.paper.pruning import Setting, prune
from tests.test_symmte.approx.cases import density, x, y

X, Y = symmte.Continuous(x, 0, 1), symmte.Continuous(y, 0, 2)
D = symmte.Discrete("D", ["a", "b"])
HALF = Rational(1, 2)


def test_the_lightest_term_gives_its_maximum_to_the_constant():
    # The term with the smallest coefficient is not the lightest.
    tree = density(1 + exp(5 * x) / 10 + 2 * exp(-x) + 3 * exp(x))
    shape = density(3 + exp(5 * x) / 10 + 3 * exp(x))
    assert approx.prune_terms(tree, 2) == shape * (tree.mass() / shape.mass())
    assert approx.prune_terms(tree, 3) == tree


@pytest.mark.parametrize(
    ("term", "maximum"),
    [(-exp(x) / 9, -Rational(1, 9)), (x * exp(-2 * x), 1 / (2 * E)), (-(x**2), 0)],
)
def test_maximum_of_a_removed_term(term, maximum):
    tree, shape = density(1 + 9 * exp(2 * x) + term), density(1 + maximum + 9 * exp(2 * x))
    assert approx.prune_terms(tree, 1) == shape * (tree.mass() / shape.mass())


def test_merge_follows_the_formula_and_the_threshold():
    tree = MixedTree.split(X, [1 + exp(x), 3 * exp(-x)], cuts=[0.5])
    p1, p2 = tree.integrate_out(x, 0, 0.5).expr, tree.integrate_out(x, 0.5, 1).expr
    mixture = density(p1 * (1 + exp(x)) + p2 * 3 * exp(-x))
    merged = mixture * ((p1 + p2) / mixture.mass())
    f, g = (sympy.lambdify(x, each.expr / (p1 + p2)) for each in (tree, merged))
    error, _ = quad(lambda t: f(t) * (f(t) - g(t)) ** 2, 0, 1, points=[0.5])
    assert float(approx.divergence(tree, merged)) == pytest.approx(error, rel=1e-9)
    assert approx.prune_merge(tree, error * 1.001) == merged
    assert approx.prune_merge(tree, error * 0.999) == tree


@pytest.mark.parametrize("rate", [1, 9])  # by quadrature, and by formula
def test_merging_in_floats_measures_the_same_divergence(rate):
    pieces = [1 + exp(rate * x - y), 2 * exp(y)]
    tree = MixedTree(MixedTree.split(X, pieces, [0.5], [Y]).root, [X, Y, D])
    merged = approx.prune_merge(tree, 1e9)
    f, g = (sympy.lambdify((y, x), (t.expr / tree.mass()).evalf()) for t in (tree, merged))
    error = 2 * sum(
        dblquad(lambda *at: f(*at) * (f(*at) - g(*at)) ** 2, low, low + 0.5, 0, 2)[0]
        for low in (0, 0.5)
    )

    def merges(eps):
        def run(trees, geometry):
            return prune(trees[0], tree.variables, Setting(None, eps), geometry)

        return isinstance(in_floating_point([tree.root], run), symmte.Leaf)

    assert merges(error * 1.01) and not merges(error * 0.99)


def test_a_merge_may_not_go_negative_or_fill_a_zero():
    steep = MixedTree.split(X, [10 - 20 * x, Rational(1, 10)], cuts=[0.5])
    gap = MixedTree.split(X, [0, 1], cuts=[0.01])
    assert approx.prune_merge(steep, 1e9) == steep and approx.prune_merge(gap, 1e9) == gap


def test_discrete_pruning_stops_at_the_stated_deviation():
    row = MixedTree.split(D, [4.9, 5.1])
    assert approx.prune_discrete(row, 0.0101) == MixedTree.from_sympy(5, [D])
    assert approx.prune_discrete(row, 0.0099) == row == approx.prune_discrete(row, 0)


def test_unbounded_pieces_are_kept():
    tail = density(exp(-x) + exp(-2 * x) + exp(-3 * x), 0, sympy.oo)
    assert approx.prune(tail, 1, 1) == tail


@st.composite
def leaves(draw):
    """A square, which has negative terms but is nowhere negative."""
    terms = st.tuples(st.integers(-3, 3), st.integers(0, 1), st.integers(-2, 2), st.integers(-1, 1))
    parts = draw(st.lists(terms, min_size=1, max_size=2))
    return sympy.expand((HALF + sum(c * x**k * exp(a * x + b * y) for c, k, a, b in parts)) ** 2)


@settings(max_examples=4, derandomize=True)
@given(st.lists(leaves(), min_size=4, max_size=4), st.integers(0, 3), st.sampled_from([0, 0.05, 9]))
def test_pruning_keeps_weights_and_signs(functions, alpha, eps):
    rows = [MixedTree.split(X, functions[i : i + 2], [0.25], [Y]) for i in (0, 2)]
    tree = MixedTree.split(D, rows)
    pruned = approx.prune(tree, alpha, eps)
    for path, leaf in pruned.branches():
        assert sum(bool(monomial.factors) for monomial in leaf.terms) <= alpha
        low, high = (end.value for end in path.get("x", X.span))
        before, after = (
            t.restrict(D, path["D"]).integrate_out(x, low, high).mass() for t in (tree, pruned)
        )
        assert float(after) == pytest.approx(float(before), rel=1e-15)
        grid = np.meshgrid(np.linspace(float(low), float(high), 30), np.linspace(0, 2, 30))
        assert np.min(sympy.lambdify((x, y), leaf.expr.evalf())(*grid)) > -1e-9


def test_errors_against_closed_forms():
    line, flat = density(2 * x), density(1)
    assert approx.divergence(line, flat) == Rational(1, 3)
    assert approx.total_variation(line, flat) == pytest.approx(1 / 4)
    slow, fast = density(exp(-x), 0, sympy.oo), density(exp(-2 * x), 0, sympy.oo)
    assert approx.total_variation(slow, fast) == pytest.approx(1 / 4, rel=1e-4)
    rows = MixedTree.split(D, [1, 3]), MixedTree.split(D, [1, 1])
    assert approx.total_variation(*rows) == 0.25 and approx.divergence(*rows) == Rational(1, 16)
    with pytest.raises(symmte.QueryError, match="variables differ"):
        approx.divergence(line, slow)
