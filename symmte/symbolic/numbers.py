"""Exact results as sympy numbers: a plain expression if it is small, and else an `ExactNumber`."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import sympy
from flint import fmpq
from mpmath.libmp import from_man_exp
from sympy.multipledispatch import dispatch

from _exact_core.budget import check_time
from _exact_core.errors import BudgetExceededError, QueryError
from symmte.algebra.roots import Root
from symmte.algebra.variables import to_exact
from symmte.numbers.constants import Constant, Deferred, Exact, in_order
from symmte.numbers.domains import BALLS, EXACT, ball, balls
from symmte.numbers.expansion import Expansion
from symmte.numbers.fingerprints import fingerprint
from symmte.numbers.signs import (
    ZERO_PLACES,
    UndecidedError,
    accurate_ball,
    as_rational,
    decimal,
    formatted,
    is_zero,
    sign,
    to_float,
)
from symmte.symbolic import closed_forms
from symmte.symbolic.atoms import constant_from_sympy, is_long, rational_to_sympy

SMALL = 120  # the largest estimated size at which a closed form is worth trying
_SMALL_WORK = 1500
_PLAIN_OPERATIONS = 60
_READABLE_WORK = 20_000


class ExactNumber(sympy.AtomicExpr):  # type: ignore[misc]
    """An exact real number whose closed form is too long to show.

    It takes part in sympy expressions like pi. `evalf(n)` and `float` give certified digits,
    `doit()` gives the closed form, and `equals` decides equality exactly.
    """

    __slots__ = ("_identity", "constant")
    is_number = is_real = is_commutative = True

    constant: Constant
    _identity: bytes | None

    def __new__(cls, constant: Constant, identity: bytes | None = None) -> Any:
        self = super().__new__(cls)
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

    def sort_key(self, order: Any = None) -> Any:
        # Digits first, so that a sum prints in the same order in every run.
        key = float(ball(self.constant)), self.identity
        return self.class_key(), (2, tuple(map(repr, key))), sympy.S.One.sort_key(), sympy.S.One

    def evalf(self, n: int = 15, *arguments: Any, **options: Any) -> Any:
        """Return `n` certified digits. A zero that cannot be proved has none, and is 0.e-10000."""
        try:
            return super().evalf(n, *arguments, **options)
        except UndecidedError:
            return sympy.Float._new(from_man_exp(1, -ZERO_PLACES * 33219 // 10000), 1)

    n = evalf

    def _eval_evalf(self, prec: int) -> Any:
        mantissa, exponent = accurate_ball(self.constant, prec + 16).mid().man_exp()
        return sympy.Float._new(from_man_exp(int(mantissa), int(exponent), prec, "n"), prec)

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

    def doit(self, **hints: Any) -> Any:
        """Return the closed form. A root of a transcendental equation has none, and stays."""
        return closed_form(self.constant)

    def equals(self, other: Any, failing_expression: bool = False) -> bool:
        """Decide whether this is exactly `other`."""
        return is_zero(self.constant - to_exact(other))

    def _sympystr(self, printer: Any) -> str:
        return f"ExactNumber({decimal(self.constant, 15)}...)"

    _sympyrepr = _sympystr

    def _latex(self, printer: Any) -> str:
        return rf"{printer._print(self.evalf(6))}\ldots"

    def _pythoncode(self, printer: Any) -> str:
        return repr(float(self))

    _numpycode = _lambdacode = _pythoncode

    def _mpmathcode(self, printer: Any) -> Any:
        return printer._print(self.evalf(50))


@dispatch(ExactNumber, (ExactNumber, sympy.Number))  # type: ignore[untyped-decorator]
def _eval_is_ge(first: Any, second: Any) -> bool | None:
    """sympy's hook for comparisons. By itself it gives up on numbers that agree to 100 digits."""
    if not (first.is_finite and second.is_finite):
        return None
    return sign(constant_from_sympy(first) - constant_from_sympy(second)) >= 0


_eval_is_ge.add((sympy.Number, ExactNumber), _eval_is_ge.dispatch(ExactNumber, ExactNumber))


def to_sympy(number: Exact) -> Any:
    """Present a result."""
    if not isinstance(number, Constant):
        return rational_to_sympy(number)
    if number.symbolic:
        return _formula(number)
    if isinstance(number, Root) and not number.is_quadratic:
        return ExactNumber(number)
    if number.size <= SMALL:
        with suppress(BudgetExceededError):
            expr = closed_forms.multiplied_out(number, _SMALL_WORK)
            if expr.is_Rational or _is_plain(expr):
                return expr
        check_time()
    rational = as_rational(number)
    return ExactNumber(number) if rational is None else rational_to_sympy(rational)


def _is_plain(expr: Any) -> bool:
    """Tell whether `expr` is short, and cancels so little that sympy's evalf gets it right."""
    operations = sum(1 for node in sympy.preorder_traversal(expr) if node.args)
    if operations > _PLAIN_OPERATIONS or expr.has(sympy.CRootOf):
        return False
    if any(is_long(rational.p, rational.q) for rational in expr.atoms(sympy.Rational)):
        return False
    value = ball(constant_from_sympy(expr))
    return bool(value.rel_accuracy_bits() > BALLS.precision - 40)


def _formula(number: Constant) -> Any:
    """Collect a symbolic result by its symbols, so that each coefficient is one number."""
    with suppress(BudgetExceededError):
        expansion = Expansion(symbols_only=True, max_work=10 * _READABLE_WORK)
        return closed_forms.ratio_to_sympy(expansion.convert(number), expansion, to_sympy)
    check_time()
    return closed_forms.nested(_unfolded(number), to_sympy)


def _unfolded(number: Constant) -> Any:
    """Replace each deferred computation by its operations, whose true size is then known."""
    made: dict[int, tuple[Constant, Exact]] = {}
    for node in in_order(number, lambda node: id(node) in made):
        check_time()
        result: Exact = node
        if isinstance(node, Deferred):
            result = node.recipe(EXACT)
            result = _unfolded(result) if isinstance(result, Constant) else result
        elif node.arguments:
            arguments = (made[id(a)][1] if isinstance(a, Constant) else a for a in node.arguments)
            result = Constant(node.operation, *arguments)
        made[id(node)] = node, result
    return made[id(number)][1]


def closed_form(number: Exact) -> Any:
    """Return `number` in terms of rationals, exponentials and the constants of the model."""
    if isinstance(number, Constant) and not isinstance(number, Root):
        number = _unfolded(number)
    if not isinstance(number, Constant):
        return rational_to_sympy(number)
    with suppress(BudgetExceededError):
        return closed_forms.multiplied_out(number, min(_READABLE_WORK, 20 * number.size))
    check_time()
    return closed_forms.nested(number)


def root_to_sympy(root: Root) -> Any:
    """Return a root of a rational polynomial as sympy's algebraic number, and others as atoms."""
    terms = [(*monomial.separate(root.name)[:2], c) for monomial, c in root.leaf.terms.items()]
    if any(rate != 0 or not isinstance(value, fmpq) for _, rate, value in terms):
        return ExactNumber(root)
    coefficients = {(power,): rational_to_sympy(value) for power, _, value in terms}
    polynomial = sympy.Poly.from_dict(coefficients, sympy.Symbol("z")).sqf_part()
    earlier = polynomial.count_roots(sup=rational_to_sympy(root.span.low.value))
    return sympy.rootof(polynomial, earlier, radicals=True)


def assumed_sign(number: Constant) -> int:
    """Return the sign that the assumptions on its symbols give to `number`."""
    expr = to_sympy(number)
    if expr.is_positive or expr.is_negative or expr.is_zero:
        return int(sympy.sign(expr))
    raise QueryError(
        f"The sign of {expr} is not known. Give its symbols values, or assumptions that settle it, "
        "such as positive=True."
    )


def constant_value(number: Constant) -> Exact | None:
    """Return the value of a symbolic number whose symbols all cancel, and otherwise None."""
    expr = to_sympy(number)
    return None if expr.free_symbols else constant_from_sympy(expr)
