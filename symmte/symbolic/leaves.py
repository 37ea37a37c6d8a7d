"""Leaves to and from sympy expressions."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from functools import reduce
from operator import mul

import sympy

from _exact_core.aliases import VariableLike
from _exact_core.budget import check_size
from _exact_core.errors import ModelError
from _exact_core.names import Name
from _exact_core.rationals import to_rational
from symmte.algebra.leaves import UNIT, Leaf, Monomial
from symmte.algebra.trees import Tree, leaves
from symmte.algebra.variables import name_of
from symmte.numbers.constants import Exact, is_symbolic
from symmte.numbers.sums import Sum
from symmte.symbolic.atoms import constant_from_sympy, exactly
from symmte.symbolic.numbers import to_sympy
from symmte.symbolic.rates import rate_from_sympy, rate_to_sympy

MAX_POWER = 1000


def leaf_from_sympy(expr: sympy.Basic, variables: Iterable[VariableLike] | None = None) -> Leaf:
    """Convert an expression in `variables`, which by default are all of its symbols."""
    if not isinstance(expr, sympy.Basic):
        return Leaf.constant(to_rational(expr))
    names = {name_of(v) for v in (expr.free_symbols if variables is None else variables)}
    return _convert(exactly(expr), names)


def _convert(expr: sympy.Basic, names: Collection[Name]) -> Leaf:
    variables = {symbol for symbol in expr.free_symbols if symbol.name in names}
    if not variables:
        return Leaf.constant(constant_from_sympy(expr))
    if expr.is_Symbol:
        return Leaf.variable(expr.name)
    if expr.is_Add:
        return Leaf.sum(_convert(term, names) for term in expr.args)
    if expr.is_Mul:
        return reduce(mul, (_convert(factor, names) for factor in expr.args))
    if isinstance(expr, sympy.sinh | sympy.cosh):
        return _convert(expr.rewrite(sympy.exp), names)
    if isinstance(expr, sympy.exp | sympy.Pow):
        base, exponent = expr.as_base_exp()
        if exponent.is_Integer and exponent > 0:
            check_size(int(exponent), MAX_POWER, "factors in a power", "Use a lower degree.")
            return reduce(mul, [_convert(base, names)] * int(exponent))
        if base.is_positive and not base.free_symbols & variables:
            return _exponential(exponent * sympy.log(base), variables)
    raise ModelError(
        f"{expr} cannot be in a leaf, which is a sum of terms c * x**k * exp(b*x + ...). "
        "To approximate another function, see symmte.densities."
    )


def _exponential(exponent: sympy.Basic, variables: Collection[sympy.Basic]) -> Leaf:
    monomial = UNIT
    for variable in variables:
        rate = sympy.expand(exponent.diff(variable))
        if rate.has(*variables) or exponent.has(sympy.Piecewise):
            raise ModelError(f"The exponent {exponent} is not linear, as that of a leaf must be.")
        monomial *= Monomial.of(variable.name, 0, rate_from_sympy(rate))
    offset = exponent.xreplace(dict.fromkeys(variables, sympy.S.Zero))
    return Leaf({monomial: constant_from_sympy(sympy.exp(offset))})


def leaf_to_sympy(leaf: Sum, symbols: Mapping[str, sympy.Basic] | None = None) -> sympy.Basic:
    """Convert a leaf. `symbols` gives each variable's symbol, where that is not the plain one."""
    terms = []
    for monomial, coefficient in leaf.terms.items():
        factors = [
            sympy.Float(coefficient) if isinstance(coefficient, float) else to_sympy(coefficient)
        ]
        exponent = sympy.S.Zero
        for name, power, rate in monomial.factors:
            symbol = symbols[name] if symbols else sympy.Symbol(name)
            factors.append(symbol**power)
            exponent += rate_to_sympy(rate) * symbol
        terms.append(sympy.Mul(*factors, sympy.exp(exponent)))
    return sympy.Add(*terms)


def terms_by_variables(
    expr: sympy.Basic, names: Iterable[Name]
) -> dict[tuple[Name, ...], sympy.Basic]:
    """Group the terms of a sum by which of `names` they mention."""
    expr, by_text = exactly(expr), {str(name): name for name in names}
    groups: dict[tuple[Name, ...], sympy.Basic] = {}
    for term in expr.args if expr.is_Add else [expr]:
        mentioned = sorted(by_text.keys() & {symbol.name for symbol in term.free_symbols})
        key = tuple(by_text[text] for text in mentioned)
        groups[key] = groups[key] + term if key in groups else term
    return groups


def parameter_names(tree: Tree) -> set[str]:
    """Return the names of the free symbols in the coefficients and rates of a tree."""
    return {
        symbol.name
        for leaf in leaves(tree)
        for monomial, coefficient in leaf.terms.items()
        for number in (coefficient, *(rate for _, _, rate in monomial.factors))
        if is_symbolic(number)
        for symbol in to_sympy(number).free_symbols
    }


def substituted(leaf: Leaf, values: Mapping[str, Exact]) -> Leaf:
    """Give the parameters in the coefficients and rates of a leaf their `values`, by name."""

    def given(expr: sympy.Expr) -> sympy.Expr:
        known = {s: to_sympy(values[s.name]) for s in expr.free_symbols if s.name in values}
        return expr.xreplace(known)

    terms = []
    for monomial, coefficient in leaf.terms.items():
        result = UNIT
        for name, power, rate in monomial.factors:
            result *= Monomial.of(name, power, rate_from_sympy(given(rate_to_sympy(rate))))
        if is_symbolic(coefficient):
            coefficient = constant_from_sympy(given(to_sympy(coefficient)))
        terms.append((result, coefficient))
    return Leaf.collect(terms)
