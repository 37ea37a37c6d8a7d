"""From sympy's numbers and symbols to exact constants."""

from __future__ import annotations

from functools import reduce
from operator import add, mul

import sympy
from flint import arb, fmpq, fmpz

from _exact_core.errors import ModelError
from _exact_core.rationals import to_rational
from symmte.numbers.constants import Atom, Constant, Exact
from symmte.numbers.domains import EXACT, Domain, ball, balls
from symmte.numbers.signs import is_zero

# Arb encloses these rigorously. sympy's own evalf promises no bound on its error.
CONSTANTS = {
    sympy.pi: arb.pi,
    sympy.EulerGamma: arb.const_euler,
    sympy.Catalan: arb.const_catalan,
    sympy.GoldenRatio: lambda: (1 + arb(5).sqrt()) / 2,
}
FUNCTIONS = ["log", "sin", "cos", "tan", "asin", "acos", "atan", "erf", "erfc", "gamma"]
FUNCTIONS += ["asinh", "acosh", "atanh"]
_LONG_BITS = 14_000  # just short of the 4,300 digits that Python prints


class SympyAtom(Atom):
    """A symbol, a named constant, or a function of exact numbers, such as sqrt(2)."""

    __slots__ = ("expr", "operands")

    def __init__(self, expr: sympy.Expr) -> None:
        super().__init__(symbolic=bool(expr.free_symbols))
        self.expr = expr
        self.operands: list[Exact] = []
        if self.symbolic or expr in CONSTANTS:
            return
        if not (expr.is_Pow or type(expr).__name__ in FUNCTIONS):
            raise ModelError(f"{expr} is not a real number whose digits can be certified.")
        self.operands = [constant_from_sympy(argument) for argument in expr.args]
        is_finite = any(ball(self, balls(bits)).is_finite() for bits in (128, 1024, 8192))
        if not is_finite and not (expr.is_real and expr.is_finite):
            raise ModelError(f"{expr} is not a real number.")

    def enclose(self, domain: Domain) -> arb:
        if self.expr in CONSTANTS:
            return CONSTANTS[self.expr]()
        values: list[arb] = [domain.convert(operand) for operand in self.operands]
        return pow(*values) if self.expr.is_Pow else getattr(arb, type(self.expr).__name__)(*values)

    def __reduce__(self) -> tuple[object, ...]:
        return SympyAtom, (self.expr,)


class LongRational(sympy.Rational):  # type: ignore[misc]
    """A Rational that can be printed, although Python's str refuses integers of its length."""

    __slots__ = ()

    def __hash__(self) -> int:
        return hash(sympy.Rational.from_coprime_ints(self.p, self.q))

    def _sympystr(self, printer: sympy.printing.printer.Printer) -> str:
        return f"{fmpz(self.p)}/{fmpz(self.q)}"

    _sympyrepr = _sympystr

    def _latex(self, printer: sympy.printing.printer.Printer) -> str:
        return rf"\frac{{{fmpz(self.p)}}}{{{fmpz(self.q)}}}"


def is_long(p: int, q: int) -> bool:
    """Tell whether Python would refuse to print the fraction p / q."""
    return p.bit_length() > _LONG_BITS or q.bit_length() > _LONG_BITS


def rational_to_sympy(number: fmpq) -> sympy.Expr:
    """Convert without sympy's check for common factors, which is slow on long numbers."""
    p, q = int(number.p), int(number.q)
    return (LongRational if is_long(p, q) else sympy.Rational).from_coprime_ints(p, q)


def rational_from_sympy(expr: sympy.Expr) -> fmpq:
    """Convert a Rational, or a Float, which means its shortest decimal."""
    if expr.is_Rational:
        return fmpq(expr.p, expr.q)
    if not expr.is_Float:
        raise ModelError(f"{expr} is not a rational number.")
    return to_rational(expr)


def exactly(expr: sympy.Expr) -> sympy.Expr:
    """Replace every Float by its shortest decimal, before sympy can do arithmetic with it."""
    floats = expr.atoms(sympy.Float)
    return expr.xreplace({f: rational_to_sympy(rational_from_sympy(f)) for f in floats})


def constant_from_sympy(expr: sympy.Expr) -> Exact:
    """Convert an expression in numbers and parameters."""
    if expr.is_Rational or expr.is_Float:
        return rational_from_sympy(expr)
    if isinstance(constant := getattr(expr, "constant", None), Constant):
        return constant  # one of our own results
    if not isinstance(expr, sympy.Expr) or expr.is_Number or expr is sympy.zoo:
        raise ModelError(f"{expr} is not a finite number.")
    if expr.is_Add or expr.is_Mul:
        return reduce(add if expr.is_Add else mul, map(constant_from_sympy, expr.args))
    base, exponent = expr.as_base_exp()
    if base is sympy.E:
        return EXACT.exp(constant_from_sympy(exponent))
    if expr.is_Pow and exponent.is_Integer:
        value = constant_from_sympy(base)
        if exponent < 0 and is_zero(value):
            raise ModelError(f"{expr} divides by zero.")
        return value ** int(exponent)
    if isinstance(expr, sympy.functions.elementary.hyperbolic.HyperbolicFunction):
        return constant_from_sympy(exactly(expr).rewrite(sympy.exp))
    if hasattr(expr, "as_quotient") and expr.is_number:  # an exp_moment near zero
        return constant_from_sympy(expr.as_quotient())
    return SympyAtom(exactly(expr))
