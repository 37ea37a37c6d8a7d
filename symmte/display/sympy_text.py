"""Closed forms and formulas in symbols as LaTeX or short text. This module loads sympy."""

from __future__ import annotations

from decimal import Decimal

import sympy
from sympy.core.alphabets import greeks
from sympy.printing.latex import LatexPrinter

from _exact_core.display.text import shortened
from symmte.display.latex import name_latex, rounded_latex
from symmte.numbers.constants import Exact
from symmte.numbers.signs import decimal
from symmte.symbolic.atoms import constant_from_sympy
from symmte.symbolic.numbers import ExactNumber, to_sympy

_SHORT_CONSTANT = 28  # characters
_SHORT_FORM = 70
_MAX_NODES = 250


class _Printer(LatexPrinter):  # type: ignore[misc]
    def _print_Symbol(self, symbol: sympy.Symbol, style: str = "plain") -> str:
        is_greek = symbol.name in greeks
        return str(super()._print_Symbol(symbol)) if is_greek else name_latex(symbol.name)

    def _print_Float(self, number: sympy.Float) -> str:
        return rounded_latex(f"{Decimal(str(number)):.6g}")


def _is_short(expr: sympy.Expr, limit: int) -> bool:
    huge = any(max(abs(r.p), r.q) > 10**limit for r in expr.atoms(sympy.Rational))
    return not huge and not expr.has(ExactNumber) and len(str(expr)) <= limit


def _abbreviated(expr: sympy.Expr) -> sympy.Expr:
    """Round each long constant, and leave the short ones exact."""
    if expr.is_number:
        if _is_short(expr, 12 if expr.is_Rational else _SHORT_CONSTANT):
            return expr
        return sympy.Float(decimal(constant_from_sympy(expr), 15))
    if expr.is_Add or expr.is_Mul:
        constant, rest = expr.as_independent(*expr.free_symbols, as_Add=expr.is_Add)
        return expr.func(_abbreviated(constant), *map(_abbreviated, expr.func.make_args(rest)))
    return expr.func(*map(_abbreviated, expr.args)) if expr.args else expr


def _is_huge(expr: sympy.Expr) -> bool:
    return any(n > _MAX_NODES for n, _ in enumerate(sympy.preorder_traversal(expr)))


def expression_latex(expr: sympy.Expr) -> str:
    """Write an expression in symbols, or say that it is too long."""
    short = _abbreviated(expr)
    return r"\text{a long formula}" if _is_huge(short) else str(_Printer().doprint(short))


def factor_latex(number: Exact) -> str:
    """Write a number so that it can be multiplied."""
    expr = to_sympy(number)
    latex = expression_latex(expr)
    return rf"\left({latex}\right)" if _abbreviated(expr).is_Add else latex


def expression_text(number: Exact) -> str:
    """Write a number with symbols in it for a diagram or a table."""
    expr = _abbreviated(to_sympy(number))
    text = "a long formula" if _is_huge(expr) else shortened(sympy.sstr(expr, full_prec=False))
    return f"({text})" if expr.is_Add else text


def closed_form_text(number: Exact) -> str:
    """Write a closed form if it is short, and otherwise nothing."""
    expr = to_sympy(number)
    return str(expr) if _is_short(expr, _SHORT_FORM) else ""
