"""Enclosures, roots and expansion, each against its definition."""

import math

import pytest
import sympy
from flint import arb, fmpq
from hypothesis import given, settings
from hypothesis import strategies as st

import symmte
from symmte.algebra.enclosures import Bounds
from symmte.algebra.intervals import Span
from symmte.algebra.leaves import Leaf, Monomial
from symmte.algebra.roots import roots
from symmte.algebra.variables import to_exact
from symmte.numbers import signs
from symmte.numbers.domains import BALLS, EXACT, balls
from symmte.numbers.expansion import Expansion
from symmte.symbolic.closed_forms import SympyExpansion
from symmte.symbolic.identities import simplifies_to_zero
from symmte.symbolic.numbers import to_sympy

rationals = st.builds(fmpq, st.integers(-12, 12), st.integers(1, 4))
ends = st.one_of(rationals, rationals, st.none())
x = sympy.Symbol("x")


def leaves(names):
    factors = [st.builds(Monomial.of, st.just(z), st.integers(0, 3), rationals) for z in names]
    monomials = st.tuples(*factors).map(lambda parts: math.prod(parts[1:], start=parts[0]))
    return st.lists(st.tuples(monomials, rationals), min_size=1, max_size=3).map(Leaf.collect)


@settings(max_examples=300)
@given(st.sampled_from(["x", "x", "xy", "xyz"]), st.data())
def test_an_enclosure_holds_every_value_in_its_box(names, data):
    box, point = {}, {}
    for name in names:
        point[name] = data.draw(rationals)
        below, above = data.draw(ends), data.draw(ends)
        shrink = data.draw(st.sampled_from([1, 50]))
        box[name] = Span.closed(
            None if below is None else point[name] - abs(below) / shrink,
            None if above is None else point[name] + abs(above) / shrink,
        )
    leaf, derivative = data.draw(leaves(names)), data.draw(st.sampled_from([(), ("x",)]))
    expr = leaf.expr.diff(x) if derivative else leaf.expr
    at = {sympy.Symbol(name): sympy.Rational(str(value)) for name, value in point.items()}
    with BALLS:
        expected = arb(str(expr.subs(at).evalf(30))) * arb(1, 1e-25)
        # The level makes it try its tightest forms.
        enclosure = Bounds(leaf.map(BALLS.convert), BALLS).over(box, derivative, expected)
        assert enclosure.overlaps(expected)


def test_an_enclosure_of_a_decaying_tail_is_finite_and_of_a_constant_is_tight():
    with BALLS:
        leaf = Leaf.from_sympy(2 + x**2 * sympy.exp(-x)).map(BALLS.convert)
        enclosure = Bounds(leaf, BALLS).over({"x": Span.closed(fmpq(5), None)})
        assert enclosure.contains(arb(2)) and 1.99 < enclosure < 2.17
        falling = Leaf({Monomial.of("x", -1): arb(1)})
        enclosure = Bounds(falling, BALLS).over({"x": Span.closed(fmpq(4), None)})
        assert enclosure.contains(arb(0)) and enclosure.contains(arb(0.25)) and enclosure < 0.26


@settings(max_examples=40)
@given(st.lists(rationals, min_size=1, max_size=4), st.integers(2, 9), st.booleans())
def test_every_root_is_found_once_and_in_order(zeros, level, unbounded):
    factors = [x - sympy.Rational(str(zero)) for zero in zeros]
    leaf = Leaf.from_sympy(math.prod(factors) * (sympy.exp(x) - level))
    span = Span.closed(None, None) if unbounded else Span.closed(fmpq(-1), fmpq(3))
    expected = sorted({*map(float, zeros), math.log(level)})
    found = [signs.to_float(root) for root in roots(leaf, "x", span)]
    assert found == pytest.approx([at for at in expected if unbounded or -1 <= at <= 3], abs=1e-14)


def test_a_root_has_as_many_digits_as_are_asked_for():
    leaf = Leaf.from_sympy(x * sympy.exp(x) - 1)
    [root] = roots(leaf, "x", Span.closed(fmpq(0), fmpq(1)))
    assert isinstance(to_sympy(root), symmte.ExactNumber)
    assert str(to_sympy(root).evalf(500)) == str(sympy.LambertW(1).evalf(500))


def test_a_quadratic_root_is_a_radical_and_a_cubic_one_has_a_closed_form():
    span = Span.closed(fmpq(0), fmpq(2))
    assert to_sympy(*roots(Leaf.from_sympy(x**2 + x - 1), "x", span)) == (sympy.sqrt(5) - 1) / 2
    cubic = to_sympy(*roots(Leaf.from_sympy(x**3 + x - 1), "x", span))
    assert cubic.doit() == sympy.CRootOf(sympy.Symbol("z") ** 3 + sympy.Symbol("z") - 1, 0)


def test_expansion_stops_at_its_limit():
    number = math.prod(1 + EXACT.exp(fmpq(1, 2**k)) for k in range(10))
    assert len(Expansion().convert(number).numerator.terms) == 2**10
    with pytest.raises(symmte.BudgetExceededError, match="steps to multiply out"):
        Expansion(max_work=1000).convert(number)


def test_expansion_knows_the_law_of_exponents_and_no_false_one():
    t = to_exact(sympy.Symbol("t"))
    exp = EXACT.exp
    expansion = SympyExpansion()
    assert not expansion.convert(exp(t * 2 + 1) - exp(t) * exp(t) * exp(fmpq(1))).numerator.terms
    assert not simplifies_to_zero(exp(t * t) - exp(t))
    assert not simplifies_to_zero(exp(exp(t)) - exp(t))


def test_a_ball_is_as_accurate_as_was_asked():
    number = EXACT.exp(fmpq(1, 10**60)) - 1
    for bits in (1, 100, 3000):
        assert signs.accurate_ball(number, bits).rel_accuracy_bits() >= bits
    with balls(512):
        assert signs.accurate_ball(fmpq(1, 3), 400).rel_accuracy_bits() >= 400
    assert signs.decimal(number * 0 + (number - number), 5) == "0"
    assert signs.decimal((number + 1) * 2 - number * 2 - 2, 5) == "0"
