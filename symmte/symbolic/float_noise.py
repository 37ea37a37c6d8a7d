"""The numbers that were meant by floats on which Python or sympy has done arithmetic."""

from __future__ import annotations

import sympy
from flint import fmpq

from _exact_core.rationals import parse_rational, rounded_decimal, to_rational
from symmte.numbers.signs import simplest_between
from symmte.symbolic.atoms import rational_to_sympy

NOISE = fmpq(1, 10**14)  # the relative error that some dozens of operations on floats can make
_TYPED_DIGITS = 12  # a float with no more digits than this was typed, not computed
_SIMPLE = 10**9  # a fraction whose p·q is smaller hardly comes within NOISE by chance


def without_noise(expr: sympy.Basic) -> sympy.Basic:
    """Replace each computed float by a simple fraction, or its exponential, that is within NOISE.

    >>> x = sympy.Symbol("x")
    >>> without_noise(0.1 * 3 * x + x**2 / 70.0), without_noise(sympy.exp(0.3 * (1 - x)))
    (x**2/70 + 3*x/10, exp(3/10)*exp(-3*x/10))
    """
    return expr.xreplace({number: _meant(number) for number in expr.atoms(sympy.Float)})


def _meant(number: sympy.Float) -> sympy.Expr:
    value = to_rational(number)
    if parse_rational(rounded_decimal(value, _TYPED_DIGITS)) == value:
        return rational_to_sympy(value)
    fraction = simplest_between(value - abs(value) * NOISE, value + abs(value) * NOISE)
    if abs(fraction.p) * fraction.q < _SIMPLE:
        return rational_to_sympy(fraction)
    logarithm = to_rational(sympy.log(abs(number)))  # sympy turns exp(x + 0.5) into 1.648…·exp(x)
    exponent = simplest_between(logarithm - NOISE, logarithm + NOISE)
    if exponent.q**2 < _SIMPLE:
        return sympy.sign(number) * sympy.exp(rational_to_sympy(exponent))
    return rational_to_sympy(value)
