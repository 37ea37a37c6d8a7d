"""Exact constants, and the certified facts about them."""

import pickle
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction

import mpmath
import pytest
import sympy
from flint import ctx, fmpq
from hypothesis import given
from hypothesis import strategies as st
from sympy import E, Rational, exp, pi, sqrt

import symmte
from symmte.algebra.intervals import AFTER, BEFORE, cut, piece_of
from symmte.algebra.variables import to_exact
from symmte.numbers import signs
from symmte.numbers.constants import Constant
from symmte.numbers.domains import EXACT
from symmte.symbolic.numbers import ExactNumber, closed_form, to_sympy

rationals = st.fractions(-5, 5, max_denominator=7).map(lambda f: fmpq(f.numerator, f.denominator))
sums = st.lists(st.tuples(rationals, rationals), min_size=1, max_size=3).map(
    lambda terms: sum(c * EXACT.exp(q) for c, q in terms)
)
e = EXACT.exp(fmpq(1))


@given(sums, sums, sums)
def test_constants_obey_the_laws_of_a_field(a, b, c):
    assert signs.is_zero(a * (b + c) - (a * b + c * a))
    if not signs.is_zero(c) and not signs.is_zero(b):
        assert signs.is_zero(a / c + a / b - a * (b + c) / (c * b))
        assert signs.is_zero(c**-2 * c**3 - c)


@given(st.lists(st.tuples(rationals, rationals), min_size=2, max_size=4), st.integers(1, 60))
def test_digits_and_closed_forms_agree_with_mpmath(terms, digits):
    number = sum(c * EXACT.exp(q) for c, q in terms) / (3 + e)
    with mpmath.workdps(120):
        values = [[mpmath.mpf(int(x.p)) / int(x.q) for x in term] for term in terms]
        expected = mpmath.fsum(c * mpmath.exp(q) for c, q in values) / (3 + mpmath.e)
        if abs(expected) < 1e-100:
            assert to_sympy(number) == 0
            return
        rounded = Context(digits, ROUND_HALF_UP).create_decimal(mpmath.nstr(expected, 110))
        assert Decimal(signs.decimal(number, digits)) == rounded
        for form in (to_sympy(number), closed_form(number)):
            assert abs(mpmath.mpf(form.evalf(80)) / expected - 1) < 1e-75


@pytest.mark.parametrize("places", [20, 100, 1000, 5000])
def test_a_tiny_difference_is_not_zero(places):
    difference = (e + fmpq(1, 10**places)) * 3 - e * 3
    assert signs.sign(difference) == 1
    assert signs.sign(-difference) == -1
    assert Decimal(signs.decimal(difference, 5)) == Decimal(f"3e-{places}")


def test_a_number_close_to_a_simple_rational_is_not_taken_for_it():
    near = ExactNumber(EXACT.exp(fmpq(-5000)) + fmpq(1, 2))
    assert not to_sympy(near.constant).is_Rational
    assert signs.as_rational(near.constant) is None
    assert not near.equals(Rational(1, 2))
    assert signs.as_rational((e + 1) / (e * 2 + 2)) == fmpq(1, 2)


def test_rounding_is_decided_exactly_at_a_half():
    half = (e * e - 1) / ((e - 1) * (e + 1)) * fmpq(25, 100)
    assert signs.decimal(half, 1) == "0.3"
    assert signs.decimal(half - EXACT.exp(fmpq(-300)), 1) == "0.2"


def test_rounded_decimals_keep_their_final_zeros():
    assert signs.decimal(fmpq(1, 2), 6) == "0.5"
    assert signs.decimal(fmpq(1, 2) + fmpq(1, 10**9), 6) == "0.500000"
    assert signs.decimal(EXACT.exp(fmpq(1, 10**9)), 4) == "1.000"


def test_floats_underflow_and_overflow_as_floats_do():
    assert signs.to_float(EXACT.exp(fmpq(-2000))) == 0
    assert signs.to_float(fmpq(-(10**400))) == -float("inf")
    assert signs.to_float((e + fmpq(1, 10**300)) - e * 1 * fmpq(2) / 2) == 1e-300


def test_a_zero_beyond_proof_is_never_given_digits():
    zero = to_exact(4 * sympy.atan(Rational(1, 5)) - sympy.atan(Rational(1, 239)) - pi / 4)
    assert signs.decimal(zero, 10) == "0e-10000"
    assert float(to_sympy(zero)) == 0
    assert str(to_sympy(zero).evalf(10)).startswith("0.e-")
    with pytest.raises(symmte.BudgetExceededError, match="agree to 10,000 places"):
        signs.sign(zero)


def test_equality_knows_irrational_inputs():
    assert symmte.equal((1 + sqrt(2)) ** 2, 3 + 2 * sqrt(2))
    assert symmte.equal((E**2 - pi**2) / (E - pi), E + pi)
    assert not symmte.equal(exp(pi * sqrt(163)), 262537412640768744)
    assert symmte.equal(0.1, "1/10")


def test_a_cancelling_closed_form_is_not_left_to_sympys_evalf():
    rate = fmpq(1, 10**150)
    number = to_sympy((EXACT.exp(rate) - 1 - rate) / rate**2)
    assert float(number) == 0.5
    assert str(number.evalf(20)) == "0.50000000000000000000"


def test_an_exact_number_is_a_sympy_number():
    number = ExactNumber(e / (e + 1))
    assert str(number) == "ExactNumber(0.731058578630005...)"
    assert number > 0.73 and number < Rational(3, 4) and number.is_positive
    assert (-number).is_negative and ExactNumber(-e).is_negative
    assert (2 * number + 1).evalf(40) == (2 * E / (E + 1) + 1).evalf(40)
    assert number.doit() == E / (1 + E)
    assert number.equals(1 - 1 / (1 + E))
    assert f"{number:.3f}" == "0.731"
    assert sympy.lambdify([], number)() == float(number)
    assert pickle.loads(pickle.dumps(number)) == number


def test_a_deep_graph_evaluates_and_pickles_without_recursion():
    number = e
    for _ in range(20_000):
        number = (number + e) / 2
    copy = pickle.loads(pickle.dumps(number))
    assert isinstance(copy, Constant)
    assert signs.decimal(copy, 10) == "2.718281828"


def test_no_precision_is_left_changed():
    before = ctx.prec, mpmath.mp.prec
    symmte.example("pump").query("Heat").mean().evalf(300)
    assert (ctx.prec, mpmath.mp.prec) == before


@given(st.fractions(-9, 9, max_denominator=50), st.fractions(0, 1, max_denominator=50))
def test_the_simplest_rational_has_the_least_denominator(low, width):
    ends = [fmpq(f.numerator, f.denominator) for f in (low, low + width)]
    found = signs.simplest_between(*ends)
    assert ends[0] <= found <= ends[1]
    assert not any(
        low <= Fraction(-(-low * q // 1), q) <= low + width for q in range(1, int(found.q))
    )


def test_cuts_that_floats_cannot_tell_apart_stay_in_order():
    third, gap = fmpq(1, 3), fmpq(1, 10**40)
    cuts = [cut(third - gap, AFTER), cut(third, BEFORE), cut(third, AFTER), cut(third + gap, AFTER)]
    assert sorted([*cuts[2:], cuts[1], cuts[0]]) == cuts
    points = [third - gap, third - gap / 2, third, third + gap, third + 2 * gap]
    assert [piece_of(cuts, point) for point in points] == [None, 0, 1, 2, None]
    assert piece_of(cuts, third + EXACT.exp(fmpq(-200))) == 2
    assert piece_of(cuts, (e + 1) / (e * 3 + 3)) == 1
    assert cut(fmpq(10**400), AFTER) < cut(fmpq(10**401), BEFORE)


@pytest.mark.parametrize("bad", [sympy.I, sympy.oo, sympy.nan, sqrt(-2), sympy.zeta(3), "x+1"])
def test_what_is_no_real_number_is_refused(bad):
    with pytest.raises(symmte.ModelError):
        to_exact(bad)


def test_the_same_answer_asked_twice_is_equal_and_a_close_one_is_not():
    net, evidence = symmte.example("pump"), {"Trip": "yes", "Noise": "loud"}
    first, second = (net.query("Heat", evidence) for _ in range(2))
    assert first.mean() == second.mean() and first.mean() - second.mean() == 0
    assert len({first.pdf(3), first.pdf(3), first.pdf(3 + Fraction(1, 10**60))}) == 2
    assert first.median() == second.median() != first.quantile("0.500000000000000000000001")
    others = [evidence | {"Load": at} for at in (0.1, 0.9)] + [{"Trip": "yes", "Noise": "quiet"}]
    means = [net.query("Heat", other).mean() for other in others]
    means += [first.mean(), first.variance(), net.query("Vibration", evidence).mean()]
    assert len(set(means)) == 6
    assert ExactNumber(e / (e + 1)) == ExactNumber(e / (1 + e)) != ExactNumber(e * (e + 1))
