"""Closed forms of constants: multiplied out if that is short, and otherwise nested as computed."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

import sympy
from flint import fmpq, fmpq_poly

from _exact_core.budget import check_size, check_time
from _exact_core.errors import BudgetExceededError
from symmte.algebra.roots import Root
from symmte.numbers.constants import ONE, Atom, Constant, Deferred, Exact
from symmte.numbers.domains import EXACT, ball, rebuilt
from symmte.numbers.expansion import MAX_WORK, NUMBER_ONE, Expansion, Interpreter, Ratio
from symmte.numbers.sums import Monomial, Sum
from symmte.symbolic.atoms import SympyAtom, constant_from_sympy, rational_to_sympy
from symmte.symbolic.certified import CertifiedNumber

MAX_OPERATIONS = 2_000_000
_MAX_TIDIED_OPERATIONS = 2000
_MAX_DEGREE = 1000
READABLE_WORK = 20_000
_ONE = Sum.constant(ONE)

Coefficient = Callable[[Exact], sympy.Expr]


class SympyExpansion(Expansion):
    """An expansion in which each atom, and each function that is no sum, is one more variable.

    If there is a way to write a `coefficient`, only the symbols are multiplied out, and the
    numbers stay whole.
    """

    def __init__(self, coefficient: Coefficient | None = None, max_work: int = MAX_WORK) -> None:
        super().__init__(max_work, keeps_numbers=coefficient is not None)
        self.atoms: dict[str, sympy.Expr] = {}  # what each variable stands for
        self._names: dict[sympy.Expr, str] = {}
        self._coefficient = coefficient

    def atom(self, atom: Atom) -> Ratio:
        return self._variable(atom_to_sympy(atom))

    def function(self, name: str, argument: Ratio) -> Ratio:
        return self._variable(getattr(sympy, name)(self.to_sympy(argument)))

    def _variable(self, expr: sympy.Expr) -> Ratio:
        name = self._names.setdefault(expr, str(len(self._names)))
        self.atoms[name] = expr
        return Ratio(Sum.variable(name), Counter())

    def to_sympy(self, ratio: Ratio) -> sympy.Expr:
        """Write the result of this expansion as a quotient."""
        if self._coefficient is None:
            top, bottom = map(self.sum_to_sympy, _lowest_terms(ratio, self))
            is_negative = not bottom.free_symbols and ball(constant_from_sympy(bottom)) < 0
            return -top / -bottom if is_negative else top / bottom
        result = self.sum_to_sympy(ratio.numerator, self._coefficient)
        for divisor, power in ratio.divisors.items():
            result /= self.sum_to_sympy(Sum(dict(divisor)), self._coefficient) ** power
        return result

    def sum_to_sympy(self, total: Sum, coefficient: Coefficient = rational_to_sympy) -> sympy.Expr:
        """Write one sum of this expansion. `coefficient` converts each of its coefficients."""
        terms = []
        for monomial, value in total.terms.items():
            factors = [coefficient(value)]
            for name, power, rate in monomial.factors:
                atom = self.atoms.get(name, sympy.S.One)
                factors += [atom**power, sympy.exp(rational_to_sympy(rate) * atom)]
            terms.append(sympy.Mul(*factors))
        return sympy.Add(*terms)


class ExactNumber(CertifiedNumber):
    """An exact real number whose closed form is too long to show.

    It takes part in sympy expressions as pi does. `evalf(n)` and `float` give certified digits,
    `doit()` gives the closed form, and `equals` decides equality exactly.

    >>> import symmte
    >>> mean = symmte.example("pump").query("Heat", {"Trip": "yes", "Noise": "loud"}).mean()
    >>> mean, mean.evalf(20), mean.doit().has(sympy.exp)
    (ExactNumber(33.4896820190721...), 33.489682019072140651, True)
    """

    __slots__ = ()

    def doit(self, **hints: object) -> sympy.Expr:
        """Return the closed form. A root of a transcendental equation has none, and stays."""
        return closed_form(self.constant)


def atom_to_sympy(atom: Atom) -> sympy.Expr:
    """Write an atom. A root of a rational polynomial becomes sympy's algebraic number."""
    if isinstance(atom, SympyAtom):
        return atom.expr
    if not isinstance(atom, Root):  # the value of a fit outside its range
        return sympy.nan
    terms = [(*monomial.separate(atom.name)[:2], c) for monomial, c in atom.leaf.terms.items()]
    if any(rate != 0 or not isinstance(value, fmpq) for _, rate, value in terms):
        return ExactNumber(atom)
    coefficients = {(power,): rational_to_sympy(value) for power, _, value in terms}
    polynomial = sympy.Poly.from_dict(coefficients, sympy.Symbol("z")).sqf_part()
    earlier = polynomial.count_roots(sup=rational_to_sympy(atom.span.low.value))
    return sympy.rootof(polynomial, earlier, radicals=True)


def _lowest_terms(ratio: Ratio, expansion: SympyExpansion) -> tuple[Sum, Sum]:
    """Return the numerator and the denominator, with the common factors that are easy to find."""
    numerator, denominator = ratio.numerator, expansion.multiplied_out(_ONE, ratio.divisors)
    if numerator.terms.keys() == denominator.terms.keys():
        quotients = [value / denominator.terms[m] for m, value in numerator.terms.items()]
        if all(quotient == quotients[0] for quotient in quotients):
            return Sum.constant(quotients[0]), _ONE
    if expansion.atoms or not ratio.divisors:
        return numerator, denominator
    # Both are polynomials in exp(step), apart from a shared power of it.
    sums: list[list[tuple[fmpq, fmpq]]] = [
        [(monomial.rate(NUMBER_ONE), value) for monomial, value in leaf.terms.items()]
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
        Sum.collect(
            (Monomial.of(NUMBER_ONE, 0, k * step), c * scale) for k, c in enumerate(p.coeffs())
        )
        for p in (top, bottom)
    )
    return numerator, denominator


def multiplied_out(
    number: Constant, max_work: int, coefficient: Coefficient | None = None
) -> sympy.Expr:
    """Return a number as one sum over another. `coefficient` converts numeric parts, if given."""
    expansion = SympyExpansion(coefficient, max_work)
    return expansion.to_sympy(expansion.convert(number))


class _Nested(Interpreter["sympy.Expr"]):
    """Writes a number as a sympy expression with one operation for each node of its graph."""

    def __init__(self, coefficient: Coefficient | None, tidy: bool) -> None:
        super().__init__(keeps_numbers=coefficient is not None)
        self._coefficient, self._tidy = coefficient or rational_to_sympy, tidy

    def rational(self, number: Exact) -> sympy.Expr:
        return self._coefficient(number)

    def atom(self, atom: Atom) -> sympy.Expr:
        return atom_to_sympy(atom)

    def add(self, first: sympy.Expr, second: sympy.Expr) -> sympy.Expr:
        terms = sympy.Add.make_args(first) + sympy.Add.make_args(second)
        return sympy.Add(*terms, evaluate=self._tidy)

    def multiply(self, first: sympy.Expr, second: sympy.Expr) -> sympy.Expr:
        factors = sympy.Mul.make_args(first) + sympy.Mul.make_args(second)
        return sympy.Mul(*factors, evaluate=self._tidy)

    def invert(self, value: sympy.Expr) -> sympy.Expr:
        return sympy.Pow(value, -1, evaluate=self._tidy)

    def exp(self, value: sympy.Expr) -> sympy.Expr:
        return sympy.exp(value)

    def log(self, value: sympy.Expr) -> sympy.Expr:
        return sympy.log(value, evaluate=self._tidy)


def nested(number: Constant, coefficient: Coefficient | None = None) -> sympy.Expr:
    """Return the closed form of a graph. `coefficient` converts its numeric parts, if given."""
    advice = "Ask for digits instead, or use a smaller network."
    check_size(number.size, MAX_OPERATIONS, "operations in a closed form", advice)
    # sympy's automatic tidying evaluates subexpressions again and again.
    return _Nested(coefficient, tidy=number.size <= _MAX_TIDIED_OPERATIONS).convert(number)


def unfolded(number: Exact) -> Exact:
    """Replace each deferred computation by its operations, whose true size is then known."""
    return rebuilt(number, lambda n: unfolded(n.recipe(EXACT)) if isinstance(n, Deferred) else n)


def closed_form(number: Exact) -> sympy.Expr:
    """Return `number` in terms of rationals, exponentials and the constants of the model."""
    if not isinstance(number := unfolded(number), Constant):
        return rational_to_sympy(number)
    with suppress(BudgetExceededError):
        return multiplied_out(number, min(READABLE_WORK, 20 * number.size))
    check_time()
    return nested(number)
