"""True digits for sympy expressions that hold a long exact number, however much they cancel.

By itself sympy gives up on a sum after 100 digits, and gives a function only a few more digits of
its argument than it wants of the result. So it takes log(1 − 10⁻⁴⁰) and sin(π + 10⁻⁴⁰) for 0. It
has no hook through which an argument could object, so we extend its table of evaluators. An
expression without one of our numbers gets what it got before.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import TypeAlias

import sympy
from flint import arb
from mpmath.libmp import from_man_exp, prec_to_dps
from sympy.core.evalf import complex_accuracy, evalf, evalf_table

from _exact_core.errors import ModelError
from symmte.numbers.constants import Constant
from symmte.numbers.domains import ball, balls
from symmte.symbolic.atoms import constant_from_sympy

# mpmath's floats as tuples, and what sympy's evalf passes around: two of them, with their accuracy.
Mpf: TypeAlias = tuple[int, int, int, int]
Evaluated: TypeAlias = tuple[Mpf | None, Mpf | None, int | None, int | None]

_BITS = (256, 1024, 8192)  # tried in turn, to outlast a cancellation


def to_mpf(value: arb, precision: int) -> Mpf:
    """Round the midpoint of a ball to one of mpmath's floats."""
    mantissa, exponent = value.mid().man_exp()
    rounded: Mpf = from_man_exp(int(mantissa), int(exponent), precision, "n")
    return rounded


def guard_evalf(kind: type[sympy.Expr]) -> None:
    """Take over the evalf of sums and of sympy's functions, wherever they hold a `kind`."""
    named = (getattr(sympy.functions, name) for name in sympy.functions.__all__)
    for operation in {sympy.Add, *(f for f in named if isinstance(f, sympy.FunctionClass))}:
        evalf_table[operation] = _guarded(evalf_table.get(operation), kind)


def _guarded(
    usual: Callable[..., Evaluated] | None, kind: type[sympy.Expr]
) -> Callable[..., Evaluated]:
    def evaluate(expr: sympy.Expr, precision: int, options: dict[str, object]) -> Evaluated:
        if usual and expr.is_Add:  # sympy knows how accurate a sum is
            total = usual(expr, precision, options)
            if complex_accuracy(total) >= precision or not expr.has(kind):
                return total
            options = options | {"maxprec": _BITS[-1]}
        if expr.has(kind) and (number := expr.subs(options.get("subs") or {})).is_number:  # noqa: SIM102
            if found := _in_balls(number, precision) or _by_nudging(number, precision, kind):
                return found
        if usual is None:
            raise KeyError(type(expr))  # sympy then evaluates it as any other function
        return usual(expr, precision, options)

    return evaluate


def _in_balls(expr: sympy.Expr, precision: int) -> Evaluated | None:
    """Return true digits, or a zero with none. Return None if Arb cannot enclose `expr`."""
    with suppress(ModelError):
        if isinstance(number := constant_from_sympy(expr), Constant):
            for bits in _BITS:
                value = ball(number, balls(1 << max(precision + 64, bits - 1).bit_length()))
                if value != 0 and value.rel_accuracy_bits() > precision:
                    return to_mpf(value, precision), None, precision, None
            if value.is_finite():
                mantissa, exponent = value.abs_upper().man_exp()
                return _no_digits(exponent + mantissa.bit_length()) if mantissa else (None,) * 4
    return None


def _by_nudging(call: sympy.Expr, precision: int, kind: type[sympy.Expr]) -> Evaluated | None:
    """Give a function ever more digits of its arguments, until the last ones do not matter."""
    if not (call.is_Function and all(isinstance(each, sympy.Expr) for each in call.args)):
        return None
    bound = sympy.nan
    for bits in (precision + spare for spare in (64, *_BITS)):
        digits, step = prec_to_dps(bits + 32), sympy.Rational(1, 2**bits)
        known = {a: a.evalf(digits) for a in call.args if a.has(kind)}
        with suppress(ValueError):  # a nudge may lead out of the function's domain
            one, other = (
                call.xreplace({a: value * nudge for a, value in known.items()}).evalf(digits)
                for nudge in (1 + step, 1 - 2 * step)
            )
            bound = abs(one) + abs(other)
            if bound.is_Number and bound.is_finite and abs(one - other) * 2**precision <= bound:
                steady: Evaluated = evalf(one, precision, {})
                return steady
    return _no_digits(int(sympy.log(bound, 2)) + 1) if bound.is_Float else None


def _no_digits(exponent: int) -> Evaluated:
    """Return sympy's form of a number of which we know only that it is below 2^exponent."""
    return from_man_exp(1, int(exponent)), None, -1, None
