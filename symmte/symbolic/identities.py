"""Whether two formulas are the same for all values of their symbols.

A "yes" comes from algebra, and a "no" from independent terms or from values at which they differ.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from contextlib import suppress

import sympy
from flint import arb
from sympy.core.assumptions import check_assumptions
from sympy.core.relational import Relational

from _exact_core.budget import check_size, check_time
from _exact_core.errors import ModelError
from symmte.numbers.constants import ONE, Constant, Exact
from symmte.numbers.domains import EXACT, ball, balls
from symmte.numbers.expansion import MAX_WORK, NUMBER_ONE
from symmte.numbers.signs import UndecidedError, is_zero
from symmte.symbolic.atoms import constant_from_sympy, exactly, rational_to_sympy
from symmte.symbolic.closed_forms import ExactNumber, SympyExpansion
from symmte.symbolic.numbers import to_sympy
from symmte.symbolic.rates import exp_moment

_TRIALS, _TRIAL_PRECISION = 4, 512
_MAX_CELLS = 20_000
_MAX_SIMPLIFIED_TERMS = 300


def is_identically_zero(number: Constant) -> bool:
    """Tell whether a symbolic number is zero for all values of its symbols."""
    expansion = SympyExpansion(to_sympy)
    numerator = expansion.convert(number).numerator.substitute(NUMBER_ONE, ONE, EXACT)
    if all(is_zero(value) for value in numerator.terms.values()):
        return True
    # Distinct monomials in plain symbols are independent. Functions of symbols may not be.
    if all(atom.is_Symbol for atom in expansion.atoms.values()):
        return False
    expr = expansion.sum_to_sympy(numerator, _as_it_is)
    evaluated = False
    for value in _trial_values(expr):
        if value != 0:
            return False
        evaluated = True
    if expr.has(exp_moment):  # it is continuous, so its quotient can stand for it
        quotients = {moment: moment.as_quotient() for moment in expr.atoms(exp_moment)}
        return is_zero(constant_from_sympy(expr.xreplace(quotients)))
    if (proved := simplifies_to_zero(number)) or not evaluated:  # nothing relates an unknown f(p)
        return proved
    raise UndecidedError(
        "Two formulas agree at every value tried, and a proof that they are equal is out of reach."
    )


def simplifies_to_zero(number: Constant, max_work: int = MAX_WORK) -> bool:
    """Tell whether a number is zero once it is multiplied out and simplified.

    Its atoms may obey relations that only sympy knows, such as √2 · √2 = 2.
    """
    expansion = SympyExpansion(max_work=max_work)
    numerator = expansion.convert(number).numerator
    check_size(len(numerator.terms), 20 * _MAX_SIMPLIFIED_TERMS, "terms to simplify", "")
    # sympy would ask a root for its sign, which may be the very question at hand.
    expansion.atoms = {name: _with_unknown_roots(atom) for name, atom in expansion.atoms.items()}
    expr = sympy.expand(expansion.sum_to_sympy(numerator))
    if expr == 0 or len(sympy.Add.make_args(expr)) > _MAX_SIMPLIFIED_TERMS:
        return bool(expr == 0)
    return bool(sympy.simplify(sympy.sqrtdenest(expr), doit=False) == 0)


def _with_unknown_roots(expr: sympy.Expr) -> sympy.Expr:
    roots = expr.atoms(ExactNumber)
    return expr.xreplace({root: sympy.Symbol(root.identity.hex(), real=True) for root in roots})


def _as_it_is(number: Exact) -> sympy.Expr:
    return ExactNumber(number) if isinstance(number, Constant) else rational_to_sympy(number)


def _trial_values(expr: sympy.Expr) -> Iterator[arb]:
    """Yield balls around the values of `expr` at a few points that its symbols allow."""
    symbols = sorted(expr.free_symbols, key=str)
    for trial in range(_TRIALS):
        point = {s: _allowed_value(s, _TRIALS * i + trial) for i, s in enumerate(symbols)}
        with suppress(ModelError):  # it is not a real number there
            value = ball(constant_from_sympy(expr.xreplace(point)), balls(_TRIAL_PRECISION))
            if value.is_finite():
                yield value


def _allowed_value(symbol: sympy.Expr, serial: int) -> sympy.Expr:
    whole = sympy.Integer(serial + 2)
    fraction = (whole / (2 * whole + 3)) * (1, -1, 7, -7)[serial % 4]
    for value in (fraction, -fraction, whole, -whole):
        if check_assumptions(value, symbol):
            return value
    return sympy.nan


def same_formula(first: sympy.Expr, second: sympy.Expr) -> bool:
    """Decide whether two expressions, which may have pieces, agree wherever both are defined."""
    first, second = exactly(first), exactly(second)
    somewhere = False
    for cell in _cells(first.atoms(Relational) | second.atoms(Relational)):
        check_time()
        one, other = first.xreplace(cell), second.xreplace(cell)
        if not any(each.has(sympy.nan, sympy.zoo) for each in (one, other)):
            somewhere = True
            if not _same_piece(one, other):
                return False
    return somewhere


def _same_piece(one: sympy.Expr, other: sympy.Expr) -> bool:
    if one.is_infinite or other.is_infinite:
        return bool(one == other)
    return one == other or is_zero(constant_from_sympy(one) - constant_from_sympy(other))


def _cells(relations: set[Relational]) -> Iterator[dict[sympy.Basic, sympy.Basic]]:
    """Yield the truth of the relations on each cut and between cuts, with the value on a cut."""
    by_symbol: dict[sympy.Symbol, list[Relational]] = {}
    for relation in relations:
        symbol, cut = relation.canonical.args
        if symbol.is_Symbol and cut.is_Rational:
            by_symbol.setdefault(symbol, []).append(relation)
    axes = []
    for symbol, own in by_symbol.items():
        cuts = sorted({relation.canonical.rhs for relation in own})
        edges = [cuts[0] - 2, *cuts, cuts[-1] + 2]
        middles = [(low + high) / 2 for low, high in itertools.pairwise(edges)]
        between = [{r: r.subs(symbol, middle) for r in own} for middle in middles]
        axes.append(between + [{symbol: cut} for cut in cuts])
    check_size(math.prod(map(len, axes)), _MAX_CELLS, "pieces", "Leave fewer symbols.")
    for choice in itertools.product(*axes):
        yield {key: value for part in choice for key, value in part.items()}
