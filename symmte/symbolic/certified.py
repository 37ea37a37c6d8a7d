"""How a long exact number behaves in sympy: its digits, its comparisons and its printing."""

from __future__ import annotations

from typing import Self

import sympy
from mpmath.libmp import from_man_exp
from sympy.multipledispatch import dispatch
from sympy.printing.printer import Printer

from _exact_core.aliases import NumberLike
from symmte.algebra.variables import to_exact
from symmte.numbers.constants import Constant
from symmte.numbers.domains import BALLS, ball, balls
from symmte.numbers.fingerprints import fingerprint
from symmte.numbers.signs import (
    ZERO_PLACES,
    UndecidedError,
    accurate_ball,
    decimal,
    formatted,
    is_zero,
    sign,
    to_float,
)
from symmte.symbolic.atoms import constant_from_sympy
from symmte.symbolic.cancellation import guard_evalf, to_mpf


class CertifiedNumber(sympy.AtomicExpr):  # type: ignore[misc]
    """A sympy number whose digits come from ball arithmetic. `ExactNumber` adds closed forms."""

    __slots__ = ("_identity", "constant")
    is_number = is_real = is_commutative = True

    constant: Constant
    _identity: bytes | None

    def __new__(cls, constant: Constant, identity: bytes | None = None) -> Self:
        self: Self = super().__new__(cls)
        self.constant, self._identity = constant, identity
        return self

    @property
    def identity(self) -> bytes:
        """What tells sympy that two of these are the same: how they were computed."""
        return self._identity or fingerprint(self.constant)

    def __getnewargs__(self) -> tuple[Constant, bytes]:
        return self.constant, self.identity

    def _hashable_content(self) -> tuple[bytes]:
        return (self.identity,)

    def sort_key(self, order: str | None = None) -> tuple[object, ...]:
        # Digits first, so that a sum prints in the same order in every run.
        key = float(ball(self.constant)), self.identity
        return self.class_key(), (2, tuple(map(repr, key))), sympy.S.One.sort_key(), sympy.S.One

    def evalf(self, n: int = 15, *arguments: object, **options: object) -> sympy.Expr:
        """Return `n` certified digits. A zero that cannot be proved has none, and is 0.e-10000."""
        try:
            return super().evalf(n, *arguments, **options)
        except UndecidedError:
            return sympy.Float._new(from_man_exp(1, -ZERO_PLACES * 33219 // 10000), 1)

    n = evalf

    def _eval_evalf(self, prec: int) -> sympy.Float:
        return sympy.Float._new(to_mpf(accurate_ball(self.constant, prec + 16), prec), prec)

    def __float__(self) -> float:
        return to_float(self.constant)

    def __format__(self, specification: str) -> str:
        return formatted(self.constant, specification) if specification else str(self)

    def _eval_is_extended_positive(self) -> bool | None:
        return self._has_sign(1)

    def _eval_is_extended_negative(self) -> bool | None:
        return self._has_sign(-1)

    def _has_sign(self, wanted: int) -> bool | None:
        # sympy asks at every operation, so this must be quick, and may leave the question open.
        for precision in (BALLS.precision, 4 * BALLS.precision):
            if (value := ball(self.constant, balls(precision))) != 0:
                return bool(value * wanted > 0)
        return None

    def equals(self, other: NumberLike, failing_expression: bool = False) -> bool:
        """Decide whether this is exactly `other`."""
        return is_zero(self.constant - to_exact(other))

    def _sympystr(self, printer: Printer) -> str:
        return f"ExactNumber({decimal(self.constant, 15)}...)"

    _sympyrepr = _sympystr

    def _latex(self, printer: Printer) -> str:
        digits, times, power = printer._print(self.evalf(6)).partition(" ")
        text = rf"{digits}\ldots{times}{power}"
        is_part = printer._print_level > 1
        return rf"\left({text}\right)" if is_part and (power or digits[0] == "-") else text

    def _code(self, printer: Printer, **options: object) -> str:
        """Write the nearest float in a programming language."""
        return _bracketed(printer._print(sympy.Float(float(self), 17), **options))

    _pythoncode = _lambdacode = _numexprcode = _cmathcode = _jaxcode = _numpycode = _cupycode = (
        _code
    )
    _tensorflowcode = _torchcode = _ccode = _cxxcode = _fcode = _rust_code = _glsl = _code
    _javascript = _julia = _octave = _rcode = _maple = _mcode = _smtlib = _code

    def _mpmathcode(self, printer: Printer) -> str:
        return _bracketed(printer._print(self.evalf(50)))

    def _mathml_content(self, printer: Printer) -> object:
        return printer._print(self.evalf())

    def _mathml_presentation(self, printer: Printer) -> object:
        return printer.parenthesize(self.evalf(), sympy.printing.precedence.PRECEDENCE["Mul"])


@dispatch(CertifiedNumber, (CertifiedNumber, sympy.Number))  # type: ignore[untyped-decorator]
def _eval_is_ge(first: sympy.Expr, second: sympy.Expr) -> bool | None:
    """sympy's hook for comparisons. By itself it gives up on numbers that agree to 100 digits."""
    if not (first.is_finite and second.is_finite):
        return None
    return sign(constant_from_sympy(first) - constant_from_sympy(second)) >= 0


_eval_is_ge.add(
    (sympy.Number, CertifiedNumber), _eval_is_ge.dispatch(CertifiedNumber, CertifiedNumber)
)


def _bracketed(text: str) -> str:
    """Bracket a negative number, or a printer would write the square of −2 as ``-2**2``."""
    return f"({text})" if text.startswith("-") else text


guard_evalf(CertifiedNumber)
