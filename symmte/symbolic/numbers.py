"""Exact results as sympy numbers: a plain expression if it is small, and else an `ExactNumber`."""

from __future__ import annotations

from contextlib import suppress

import sympy

from _exact_core.budget import check_time
from _exact_core.errors import BudgetExceededError, QueryError
from symmte.algebra.roots import Root
from symmte.numbers.constants import Constant, Exact
from symmte.numbers.domains import BALLS, ball
from symmte.numbers.signs import as_rational
from symmte.symbolic import closed_forms
from symmte.symbolic.atoms import constant_from_sympy, is_long, rational_to_sympy
from symmte.symbolic.closed_forms import ExactNumber as ExactNumber
from symmte.symbolic.closed_forms import closed_form as closed_form

SMALL = 120  # the largest estimated size at which a closed form is worth trying
_SMALL_WORK = 1500
_PLAIN_OPERATIONS = 60


def to_sympy(number: Exact) -> sympy.Expr:
    """Return an exact number in the form that users get."""
    if not isinstance(number, Constant):
        return rational_to_sympy(number)
    if number.symbolic:
        return _formula(number)
    if isinstance(number, Root) and not number.is_quadratic:
        return ExactNumber(number)
    if number.size <= SMALL:
        with suppress(BudgetExceededError):
            expr = closed_forms.multiplied_out(number, _SMALL_WORK)
            if expr.is_Number or _is_plain(expr):
                return expr
        check_time()
    rational = as_rational(number)
    return ExactNumber(number) if rational is None else rational_to_sympy(rational)


def _is_plain(expr: sympy.Expr) -> bool:
    """Tell whether `expr` is short, and cancels so little that sympy's evalf gets it right."""
    operations = sum(1 for node in sympy.preorder_traversal(expr) if node.args)
    if operations > _PLAIN_OPERATIONS or expr.has(sympy.CRootOf):
        return False
    if any(is_long(rational.p, rational.q) for rational in expr.atoms(sympy.Rational)):
        return False
    value = ball(constant_from_sympy(expr))
    with BALLS:  # sympy takes the logarithm of a number that is next to 1 for 0
        return all(each.rel_accuracy_bits() > BALLS.precision - 40 for each in (value, value - 1))


def _formula(number: Constant) -> sympy.Expr:
    """Collect a symbolic result by its symbols, so that each coefficient is one number."""
    with suppress(BudgetExceededError):
        return closed_forms.multiplied_out(number, 10 * closed_forms.READABLE_WORK, to_sympy)
    check_time()
    return closed_forms.nested(closed_forms.unfolded(number), to_sympy)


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
