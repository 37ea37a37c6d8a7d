"""Closed forms of constants: multiplied out if that is short, and otherwise nested as computed."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import sympy
from flint import fmpq, fmpq_poly

from _exact_core.budget import check_size
from symmte.algebra.leaves import ONE_LEAF, Leaf, Monomial
from symmte.numbers.constants import Atom, Constant, Exact
from symmte.numbers.domains import ball
from symmte.numbers.expansion import NUMBER_ONE, Expansion, Interpreter, Ratio
from symmte.symbolic.atoms import constant_from_sympy, rational_to_sympy

MAX_OPERATIONS = 2_000_000
_MAX_TIDIED_OPERATIONS = 2000
_MAX_DEGREE = 1000
_MAX_SIMPLIFIED_TERMS = 300

Coefficient = Callable[[Exact], Any]


def sum_to_sympy(leaf: Leaf, expansion: Expansion, coefficient: Coefficient) -> Any:
    """Write one sum of an expansion. `coefficient` converts each of its coefficients."""
    terms = []
    for monomial, value in leaf.terms.items():
        factors = [coefficient(value)]
        for name, power, rate in monomial.factors:
            atom = expansion.atoms.get(name, sympy.S.One)
            factors += [atom**power, sympy.exp(rational_to_sympy(rate) * atom)]
        terms.append(sympy.Mul(*factors))
    return sympy.Add(*terms)


def ratio_to_sympy(ratio: Ratio, expansion: Expansion, coefficient: Coefficient) -> Any:
    """Write an expansion as a quotient. `coefficient` converts each of its coefficients."""
    result = sum_to_sympy(ratio.numerator, expansion, coefficient)
    for divisor, power in ratio.divisors.items():
        result /= sum_to_sympy(Leaf(dict(divisor)), expansion, coefficient) ** power
    return result


def apply_to_ratio(function: str, argument: Ratio, expansion: Expansion) -> Any:
    """Return the sympy function of that name, applied to an expansion."""
    from symmte.symbolic.numbers import to_sympy

    if expansion.symbols_only:
        return getattr(sympy, function)(ratio_to_sympy(argument, expansion, to_sympy))
    return getattr(sympy, function)(_quotient(argument, expansion))


def simplifies_to_zero(leaf: Leaf, expansion: Expansion) -> bool:
    """Tell whether what sympy knows about the atoms makes a sum of terms zero."""
    check_size(len(leaf.terms), 20 * _MAX_SIMPLIFIED_TERMS, "terms to simplify", "")
    # sympy would ask a root for its sign, which may be the very question at hand.
    expansion.atoms = {name: _with_unknown_roots(atom) for name, atom in expansion.atoms.items()}
    expr = sympy.expand(sum_to_sympy(leaf, expansion, rational_to_sympy))
    if expr == 0 or len(sympy.Add.make_args(expr)) > _MAX_SIMPLIFIED_TERMS:
        return bool(expr == 0)
    return bool(sympy.simplify(sympy.sqrtdenest(expr), doit=False) == 0)


def _with_unknown_roots(expr: Any) -> Any:
    roots = [atom for atom in expr.atoms() if hasattr(atom, "identity")]
    return expr.xreplace({root: sympy.Symbol(root.identity.hex(), real=True) for root in roots})


def _lowest_terms(ratio: Ratio, expansion: Expansion) -> tuple[Leaf, Leaf]:
    """Return the numerator and the denominator, with the common factors that are easy to find."""
    numerator, denominator = ratio.numerator, expansion.multiplied_out(ONE_LEAF, ratio.divisors)
    if numerator.terms.keys() == denominator.terms.keys():
        quotients = [value / denominator.terms[m] for m, value in numerator.terms.items()]
        if all(quotient == quotients[0] for quotient in quotients):
            return Leaf.constant(quotients[0]), ONE_LEAF
    if expansion.atoms or not ratio.divisors:
        return numerator, denominator
    # Both are polynomials in exp(step), apart from a shared power of it.
    sums: list[list[tuple[fmpq, fmpq]]] = [
        [(monomial.separate(NUMBER_ONE)[1], value) for monomial, value in leaf.terms.items()]
        for leaf in (numerator, denominator)
    ]
    rates = [rate for terms in sums for rate, _ in terms]
    least, step = min(rates), fmpq(1, math.lcm(*(int(rate.q) for rate in rates)))
    if (max(rates) - least) / step > _MAX_DEGREE:
        return numerator, denominator
    top, bottom = (
        sum(fmpq_poly([value]).left_shift(int((rate - least) / step)) for rate, value in terms)
        for terms in sums
    )
    common = fmpq_poly.gcd(top, bottom)
    top, bottom = top // common, bottom // common
    scale = (top + bottom.left_shift(top.length())).denom()
    scale /= fmpq((top * scale).numer().content().gcd((bottom * scale).numer().content()))
    numerator, denominator = (
        Leaf.collect(
            (Monomial.of(NUMBER_ONE, 0, k * step), c * scale) for k, c in enumerate(p.coeffs())
        )
        for p in (top, bottom)
    )
    return numerator, denominator


def _quotient(ratio: Ratio, expansion: Expansion) -> Any:
    sums = _lowest_terms(ratio, expansion)
    top, bottom = (sum_to_sympy(leaf, expansion, rational_to_sympy) for leaf in sums)
    is_negative = not bottom.free_symbols and ball(constant_from_sympy(bottom)) < 0
    return -top / -bottom if is_negative else top / bottom


def multiplied_out(number: Constant, max_work: int) -> Any:
    """Return a number as one sum of exponentials over another."""
    expansion = Expansion(max_work=max_work)
    return _quotient(expansion.convert(number), expansion)


class _Nested(Interpreter):
    """The domain of sympy expressions that follow the graph, and share what it shares."""

    def __init__(self, coefficient: Coefficient | None, tidy: bool) -> None:
        super().__init__()
        self._coefficient, self._tidy = coefficient, tidy

    def is_whole(self, node: Constant) -> bool:
        return self._coefficient is not None and not node.symbolic

    def rational(self, number: Exact) -> Any:
        return (self._coefficient or rational_to_sympy)(number)

    def atom(self, atom: Atom) -> Any:
        return atom.to_sympy()

    def add(self, first: Any, second: Any) -> Any:
        terms = sympy.Add.make_args(first) + sympy.Add.make_args(second)
        return sympy.Add(*terms, evaluate=self._tidy)

    def multiply(self, first: Any, second: Any) -> Any:
        factors = sympy.Mul.make_args(first) + sympy.Mul.make_args(second)
        return sympy.Mul(*factors, evaluate=self._tidy)

    def invert(self, value: Any) -> Any:
        return sympy.Pow(value, -1, evaluate=self._tidy)

    def exp(self, value: Any) -> Any:
        return sympy.exp(value)

    def log(self, value: Any) -> Any:
        return sympy.log(value, evaluate=self._tidy)


def nested(number: Constant, coefficient: Coefficient | None = None) -> Any:
    """Return the closed form of a graph. `coefficient` converts its numeric parts, if given."""
    advice = "Ask for digits instead, or use a smaller network."
    check_size(number.size, MAX_OPERATIONS, "operations in a closed form", advice)
    # sympy's automatic tidying evaluates subexpressions again and again.
    return _Nested(coefficient, tidy=number.size <= _MAX_TIDIED_OPERATIONS).convert(number)
