"""Rates of exponentials that are not rational: irrational numbers and symbols."""

from __future__ import annotations

import functools

import mpmath
import numpy as np
import sympy
from flint import fmpq
from numpy.typing import ArrayLike

from symmte.numbers.constants import ZERO, Constant, Exact
from symmte.numbers.signs import is_zero
from symmte.symbolic.atoms import SympyAtom, constant_from_sympy, exactly, rational_to_sympy
from symmte.symbolic.numbers import to_sympy

_MAX_LOST_DIGITS = 12


class Rate(Constant):
    """A constant that compares by its expression, so that like terms of a leaf are collected."""

    __slots__ = ("expr",)

    def __init__(self, expr: sympy.Expr) -> None:
        super().__init__("add", constant_from_sympy(expr), ZERO)
        self.expr = expr

    def __add__(self, other: Exact | int) -> Exact:
        if isinstance(other, Rate | fmpq):
            return rate_from_sympy(self.expr + rate_to_sympy(other))
        return super().__add__(other)

    def __mul__(self, other: Exact | int) -> Exact:
        if isinstance(other, fmpq):
            return rate_from_sympy(self.expr * rational_to_sympy(other))
        return super().__mul__(other)

    __radd__ = __add__

    def __neg__(self) -> Exact:
        return rate_from_sympy(-self.expr)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rate) and bool(self.expr == other.expr)

    def __hash__(self) -> int:
        return hash(self.expr)

    def __reduce__(self) -> tuple[object, ...]:
        return Rate, (self.expr,)


@functools.lru_cache(maxsize=2**12)
def rate_from_sympy(expr: sympy.Expr) -> Exact:
    """Return a rational, or a `Rate` that is certainly not zero."""
    expr = sympy.expand(exactly(expr))
    if expr.is_Rational:
        return constant_from_sympy(expr)
    rate = Rate(expr)
    return ZERO if is_zero(rate) else rate


def rate_to_sympy(rate: Exact) -> sympy.Expr:
    """Return a rate as sympy has it."""
    return rate.expr if isinstance(rate, Rate) else rational_to_sympy(rate)


class exp_moment(sympy.Function):  # type: ignore[misc]
    """``exp_moment(k, z)`` is ∫₀¹ t^k exp(z t) dt. For k = 0 that is (exp(z) − 1) / z.

    Unlike the quotient, it is right at z = 0, and so are its derivatives, which those of a
    Piecewise are not. It turns into exponentials once z is a number that is not tiny.

    >>> b = sympy.Symbol("b")
    >>> f = exp_moment(0, b)
    >>> f.subs(b, 0), f.diff(b).subs(b, 0), f.subs(b, 1)
    (1, 1/2, -1 + E)
    """

    @classmethod
    def eval(cls, k: sympy.Expr, z: sympy.Expr) -> sympy.Expr:
        if z.is_zero:
            return 1 / (k + 1)
        if z.is_number and not z.has(sympy.Float) and z.is_nonzero:
            # Near zero the quotient cancels by (k + 1)! / z^(k + 1), too much for sympy's evalf.
            size = abs(z.evalf(3))
            if size ** (k + 1) * 10**_MAX_LOST_DIGITS > sympy.factorial(k + 1):
                return _by_formula(k, z)
        return None

    def as_quotient(self) -> sympy.Expr:
        """Return the same in exponentials, which is undefined at z = 0."""
        return _by_formula(*self.args)

    def fdiff(self, argindex: int = 2) -> sympy.Expr:
        return exp_moment(self.args[0] + 1, self.args[1])

    def _eval_mpmath(self) -> tuple[object, ...]:
        return lambda k, z: mpmath.hyp1f1(k + 1, k + 2, z) / (k + 1), self.args

    def _eval_rewrite_as_Piecewise(
        self, k: sympy.Expr, z: sympy.Expr, **hints: object
    ) -> sympy.Expr:
        return sympy.Piecewise((1 / (k + 1), sympy.Eq(z, 0)), (_by_formula(k, z), True))

    @staticmethod
    def _imp_(k: int, z: ArrayLike) -> ArrayLike:  # what lambdify calls
        from scipy.special import hyp1f1

        values: ArrayLike = hyp1f1(k + 1, k + 2, np.asarray(z, dtype=float)) / (k + 1)
        return values


def _by_formula(k: sympy.Expr, z: sympy.Expr) -> sympy.Expr:
    result = (sympy.exp(z) - 1) / z
    for power in range(1, int(k) + 1):
        result = (sympy.exp(z) - power * result) / z
    return result


def primitive_for_any_rate(power: int, rate: Exact, at: Exact) -> Exact | None:
    """Return the integral of z^power · exp(rate · z) from 0 to `at`, valid at rate 0 as well.

    Return None if the rate cannot be zero, since the usual formula then holds.
    """
    if rate_to_sympy(rate).is_nonzero:
        return None
    if at == 0:
        return ZERO
    return at ** (power + 1) * SympyAtom(exp_moment(power, rate_to_sympy(rate) * to_sympy(at)))
