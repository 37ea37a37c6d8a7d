"""Symbols that carry assumptions, such as ``Symbol("x", positive=True)``.

sympy simplifies by these before symmte sees a formula: it turns ``Abs(x)`` into ``x``, and
``x > 0`` into true. That is harmless only if they hold over the variable's whole range.
"""

from __future__ import annotations

from collections.abc import Iterable

import sympy

from _exact_core.errors import ModelError
from symmte.algebra.variables import Continuous, Variable


def check_assumptions(symbol: sympy.Symbol, variable: Continuous) -> None:
    """Refuse a symbol whose assumptions fail on some interval within the variable's range."""
    low, high = variable.span
    can_be_negative = not low.is_finite or low.value < 0
    can_be_positive = not high.is_finite or high.value > 0
    broken = {
        "positive or nonnegative": symbol.is_extended_negative is False and can_be_negative,
        "negative or nonpositive": symbol.is_extended_positive is False and can_be_positive,
        "an integer or a rational": symbol.is_rational,
        "no real number": symbol.is_real is False,
    }
    for assumption, fails in broken.items():
        if fails:
            raise ModelError(
                f"The symbol {symbol} is assumed to be {assumption}, but the variable takes every "
                f"value in {variable.span}. Make the symbol without that assumption."
            )


def with_checked_symbols(expr: sympy.Basic, variables: Iterable[Variable]) -> sympy.Basic:
    """Check the symbols that stand for continuous variables, and give each variable only one."""
    by_name = {v.name: v for v in variables if isinstance(v, Continuous)}
    first: dict[str, sympy.Symbol] = {}
    twins = {}
    for symbol in expr.free_symbols:
        if symbol.name in by_name:
            check_assumptions(symbol, by_name[symbol.name])
            if first.setdefault(symbol.name, symbol) != symbol:
                twins[symbol] = first[symbol.name]
    return expr.xreplace(twins) if twins else expr
