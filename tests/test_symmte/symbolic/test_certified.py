"""A long answer behaves as the number that it is."""

import math
import subprocess
import sys

import mpmath
import pytest
import sympy
from flint import fmpq
from sympy import acos, atanh, latex, log, sqrt

from symmte import ExactNumber, Network
from symmte.numbers.domains import EXACT

x = sympy.Symbol("x")
NEGATIVE = ExactNumber(-EXACT.exp(fmpq(1)))


@pytest.mark.parametrize("module", ["math", "numpy", "scipy", "mpmath", "sympy"])
def test_lambdify_keeps_the_sign(module):
    expr = NEGATIVE**2 + x / NEGATIVE - 2**NEGATIVE
    e = float(mpmath.e)
    assert float(sympy.lambdify(x, expr, module)(3)) == pytest.approx(e**2 - 3 / e - 2**-e)


PRINTERS = "pycode ccode cxxcode fcode jscode julia_code octave_code rcode rust_code maple_code"


@pytest.mark.parametrize("name", [*PRINTERS.split(), "mathematica_code", "glsl_code"])
def test_every_code_printer_brackets_a_negative_number(name):
    assert "(-2.71828182845904" in getattr(sympy, name)(x - NEGATIVE**3)


def test_latex_brackets_a_sign_and_a_power_of_ten():
    assert latex(NEGATIVE) == r"-2.71828\ldots"
    assert latex(NEGATIVE**2) == r"\left(-2.71828\ldots\right)^{2}"
    tiny = ExactNumber(EXACT.exp(fmpq(-100)))
    assert latex(tiny**2) == r"\left(3.72008\ldots \cdot 10^{-44}\right)^{2}"


FORMULAS = [
    lambda a, b: log(a),
    lambda a, b: 1 - a,
    lambda a, b: log(1 - b),
    lambda a, b: log(a / (1 - a)),
    lambda a, b: 1 / (3 - 3 * a**2),
    lambda a, b: log(sqrt(a)) / b,
    lambda a, b: acos(a),
    lambda a, b: atanh(a),
    lambda a, b: (x * a - x).evalf(20, subs={x: 2}),
]


@pytest.mark.parametrize("formula", FORMULAS)
@pytest.mark.parametrize("size", [50, 1500])
def test_digits_survive_cancellation(formula, size):
    odds = EXACT.exp(fmpq(-size))
    a, b = ExactNumber(1 / (1 + odds)), ExactNumber(odds / (1 + odds))
    long = sympy.exp(-size).evalf(1000)
    expected = formula(1 / (1 + long), long / (1 + long))
    if expected != 0:  # with `subs`, sympy rounds plain floats first
        assert abs(formula(a, b).evalf(20) / expected - 1) < 1e-18
    else:
        assert abs(formula(a, b) / long + 2) < 1e-18


def test_a_zero_gets_no_digits():
    odds = EXACT.exp(fmpq(-3))
    zero = ExactNumber(1 / (1 + odds)) + ExactNumber(odds / (1 + odds)) - 1
    assert str(zero.evalf()).lstrip("-").startswith("0.e-") and float(zero) == 0


@pytest.mark.parametrize(
    ("function", "slope"),
    [
        (lambda e: sympy.sin(sympy.pi * (1 + e)), -mpmath.pi),
        (lambda e: sympy.cot(sympy.pi * (1 + e) / 2), -mpmath.pi / 2),
        (lambda e: sympy.loggamma(1 + e), -mpmath.euler),
        (lambda e: 1 / sympy.gamma(e - 1), -1),
        (lambda e: sympy.asech(1 - e * e / 2), 1),
        (lambda e: log(1 + sympy.LambertW(e)), 1),
        (lambda e: sympy.exp(sympy.besselj(1, e)) - 1, 0.5),
    ],
)
def test_any_function_has_true_digits_next_to_its_zero(function, slope):
    digits = function(-NEGATIVE / 10**200).evalf(15) * 10**200
    assert float(digits) == pytest.approx(float(slope * mpmath.e), rel=1e-13)


def test_other_expressions_are_evaluated_as_sympy_does_by_itself():
    cases = (
        "[log(1 - exp(-50)), sin(pi + exp(-99)), zeta(pi), cos(1)**2 + sin(1)**2 - 1, Abs(I - E)]"
    )
    program = (
        f"from sympy import *; digits = lambda: [srepr(each.evalf(20)) for each in {cases}]; "
        "before = digits(); from symmte import ExactNumber, Network; assert digits() == before"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("end", [30, 50, 500])
def test_a_short_answer_next_to_one_keeps_its_logarithm(end):
    net = Network()
    net.add_continuous(x, (0, None), sympy.exp(-x))
    logarithm = sympy.log(net.probability(x < end)).evalf(15)
    assert float(logarithm) == pytest.approx(math.log1p(-math.exp(-end)), rel=1e-14, abs=0)
