"""Closed forms as text."""

from __future__ import annotations

import sympy
from sympy.printing.str import StrPrinter

from _exact_core.budget import check_time
from symmte.symbolic.atoms import rational_from_sympy
from symmte.symbolic.numbers import ExactNumber


class _Printer(StrPrinter):  # type: ignore[misc]
    def _print(self, expr: object, **options: object) -> object:
        check_time()
        if getattr(expr, "is_Rational", False):
            return str(rational_from_sympy(expr))  # Python's str refuses over 4,300 digits
        if isinstance(expr, ExactNumber) and not isinstance(form := expr.doit(), ExactNumber):
            return f"({self._print(form)})"
        return super()._print(expr, **options)


def plain_text(expr: sympy.Expr) -> str:
    """Write an expression with every number in closed form.

    Terms stay in the order they have, because sympy's sorting evaluates each of them.
    """
    return str(_Printer({"order": "none"}).doprint(expr))
