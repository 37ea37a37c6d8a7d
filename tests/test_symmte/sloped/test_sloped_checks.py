"""A conditional with sloped cuts must be nowhere negative, and have mass 1 for all its parents."""

import pytest
from sympy import Abs, Max, Piecewise, Rational, exp, symbols

import symmte
from symmte import Continuous, MixedTree, ModelError

a, b, c = symbols("a b c")
STRIP = (b > a) & (b < a + 1)


def with_child(density, span=(0, 2), **options):
    net = symmte.Network()
    net.add_continuous(a, (0, 1), 1)
    net.add_continuous(b, span, density, [a], **options)
    return net


def on_strip(formula):
    return Piecewise((formula, STRIP), (0, True))


@pytest.mark.parametrize(
    ("density", "span", "mean"),
    [
        (on_strip(2 * (b - a)), (0, 2), Rational(7, 6)),
        (on_strip(6 * (b - a) * (1 + a - b)), (0, 2), 1),
        (on_strip(1 + a * (2 * (b - a) - 1)), (0, 2), Rational(13, 12)),
        (Max(1 - Abs(b - a), 0), (-1, 2), Rational(1, 2)),
        (Piecewise((exp(a - b), b > a), (0, True)), (0, None), Rational(3, 2)),
        (exp(-Abs(b - 2 * a)) / 2, (None, None), 1),
    ],
)
def test_a_density_need_only_be_positive_on_its_own_region(density, span, mean):
    net = with_child(density, span)
    assert net.query(b).mean() == mean
    assert net.query(a).mean() == Rational(1, 2) and net.adjustment is None


def test_a_density_that_touches_zero_on_every_side_of_a_triangle():
    inside = Piecewise((120 * a * b * (1 - a - b), a + b < 1), (0, True))
    tree = MixedTree.from_sympy(inside, [Continuous(a, 0, 1), Continuous(b, 0, 1)])
    assert tree.as_density().mass() == 1


def test_a_rounded_mass_is_repaired():
    net = with_child(on_strip(0.99))
    assert net.adjustment.size == pytest.approx(0.01) and net.query(b).cdf(1) == Rational(1, 2)
    assert with_child(on_strip(5), normalize=True).query(b).mean() == 1


def test_a_small_dip_along_a_sloped_side_is_set_to_zero():
    net = with_child(on_strip(2 * (b - a) - Rational(1, 100)))
    assert net.dip.mass < 1e-4 and net.probability(b - a < Rational(1, 200)) == 0


@pytest.mark.parametrize(
    ("density", "span", "message"),
    [
        (on_strip(1), (0, 1.5), r"integrates to 0\.\d+ at a=(1|0\.[5-9])"),
        (on_strip(2), (0, 2), "integrates to 2"),
        (Piecewise((1, b > a), (0, True)), (0, 1), "integrates to"),
        (on_strip(6 * (b - a) - 2), (0, 2), "cannot be negative"),
        (on_strip(1 + 3 * a * (2 * (b - a) - 1)), (0, 2), "cannot be negative"),
        (Piecewise((1, STRIP), (0, b < a)), (0, 2), "gap"),
        (Piecewise((1, b > a), (0, True)), (0, None), "no finite mass"),
    ],
)
def test_what_is_no_density_is_refused(density, span, message):
    with pytest.raises(ModelError, match=message):
        with_child(density, span)


def test_weights_excuse_a_mass_that_varies():
    net = with_child(Piecewise((1, b > a), (0, True)), (0, 1), weights=True)
    assert net.query(a).mean() == Rational(1, 3)


def test_rows_of_probabilities_with_sloped_cuts():
    def with_row(first, second):
        net = with_child(1, (0, 1))
        net.add_discrete("D", [0, 1], [first, second], [a, b])
        return net

    gap = Max(a - b, 0)
    assert with_row(gap, 1 - gap).query("D")[0] == Rational(1, 6)
    # The sum strays far from 1 only outside the region where this formula holds.
    near = Piecewise(
        ((a - b) + Rational(1, 2), Abs(a - b) < Rational(1, 100)), (Rational(1, 2), True)
    )
    assert with_row(near, Rational(1, 2)).adjustment.size < 0.011
    with pytest.raises(ModelError, match="cannot be negative"):
        with_row(2 * gap, 1 - 2 * gap)
    with pytest.raises(ModelError, match="sums to"):
        with_row(gap, 1)
