"""Sums of terms c · Π zⱼ^kⱼ · exp(bⱼ zⱼ), the one form of a term in the library.

The leaves of mixed trees are such sums, and so are exact numbers once they are multiplied out.
Coefficients are numbers of any domain, or polynomials (`algebra.packed`). Rates b are always exact,
so that like terms are found exactly.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Self

from flint import arb, arb_poly, fmpq, fmpq_poly

from _exact_core.aliases import Name
from _exact_core.budget import check_size, check_time
from symmte.numbers.constants import ONE, ZERO, Constant, Exact, Value
from symmte.numbers.domains import Domain

MAX_TERMS = 500_000
_LONG = 12  # the fewest terms for which it pays to treat a sum as polynomials

Factor = tuple[str, int, Exact]  # z, k and the exact b in z^k · exp(b z)


def check_terms(terms: int) -> None:
    """Refuse a product that would multiply out to more than `MAX_TERMS` terms."""
    if terms > MAX_TERMS:
        advice = (
            "Observe more continuous variables, use fewer terms, give the parent of many logistic "
            "children a narrower range, or see symmte.approx."
        )
        check_size(terms, MAX_TERMS, "terms in one product", advice)
    check_time()


class Monomial:
    """A term without its coefficient: one factor z^k · exp(b z) for each variable, by name."""

    __slots__ = ("_hash", "factors")

    def __init__(self, factors: tuple[Factor, ...] = ()) -> None:
        self.factors = factors
        try:  # hashing an fmpq is slow, and hashing its float is not
            shape = [(z, k, b if isinstance(b, Constant) else float(b)) for z, k, b in factors]
        except OverflowError:
            shape = list(factors)
        self._hash = hash(tuple(shape))

    @classmethod
    def of(cls, name: str, power: int = 0, rate: Exact = ZERO) -> Monomial:
        """Return z^power · exp(rate · z) for the variable called `name`."""
        return cls(((name, power, rate),)) if power or rate else UNIT

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Monomial) and self.factors == other.factors

    def __reduce__(self) -> tuple[object, ...]:
        return Monomial, (self.factors,)  # the hash of a name differs between processes

    def __mul__(self, other: Monomial) -> Monomial:
        if not (self.factors and other.factors):
            return self if self.factors else other
        return _product(self, other)

    def reciprocal(self) -> Monomial:
        """Return 1 / self, which has negative powers if this has any."""
        return Monomial(tuple((name, -power, -rate) for name, power, rate in self.factors))

    def rate(self, name: str) -> Exact:
        """Return the rate of one variable."""
        for own, _, rate in self.factors:
            if own == name:
                return rate
        return ZERO

    def composed(self, name: str, slopes: Mapping[str, fmpq]) -> Monomial:
        """Put Σ slope · z for a variable in the exponent. A power of that variable is dropped."""
        if not (rate := self.rate(name)):
            return self.separate(name)[2]
        rest = [factor for factor in self.factors if factor[0] != name]
        return _merged(rest, [(z, 0, rate * slope) for z, slope in slopes.items()])

    def separate(self, name: Name) -> tuple[int, Exact, Monomial]:
        """Return the power and the rate of one variable, and the product of the other factors."""
        factors = self.factors
        if len(factors) == 1 and factors[0][0] == name:
            return factors[0][1], factors[0][2], UNIT
        return _separated(self, name) if len(factors) > 1 else (0, ZERO, self)


UNIT = Monomial()


@functools.lru_cache(maxsize=2**14)  # the leaves of a tree multiply the same few again and again
def _product(first: Monomial, second: Monomial) -> Monomial:
    return _merged(first.factors, second.factors)


def _merged(first: Iterable[Factor], second: Iterable[Factor]) -> Monomial:
    merged = {factor[0]: factor for factor in first}
    for name, power, rate in second:
        if name in merged:
            _, own_power, own_rate = merged.pop(name)
            power, rate = power + own_power, rate + own_rate
        if power or rate:
            merged[name] = (name, power, rate)
    return Monomial(tuple(sorted(merged.values())))


@functools.lru_cache(maxsize=2**14)
def _separated(monomial: Monomial, name: Name) -> tuple[int, Exact, Monomial]:
    for own, power, rate in monomial.factors:
        if own == name:
            return power, rate, Monomial(tuple([f for f in monomial.factors if f[0] != name]))
    return 0, ZERO, monomial


class Sum:
    """A coefficient for each of some monomials. It is immutable."""

    __slots__ = ("terms",)

    def __init__(self, terms: dict[Monomial, Value]) -> None:
        self.terms = terms

    @classmethod
    def _of(cls, terms: dict[Monomial, Value]) -> Self:
        """Make the result of an operation."""
        return cls(terms)

    @classmethod
    def constant(cls, value: Value) -> Self:
        """Return the sum that is `value` everywhere."""
        return cls._of({} if value == 0 else {UNIT: value})

    @classmethod
    def variable(cls, name: str) -> Self:
        """Return the sum whose value is that of a variable."""
        return cls._of({Monomial.of(name, 1): ONE})

    @classmethod
    def collect(cls, terms: Iterable[tuple[Monomial, Value]]) -> Self:
        """Add up like terms, and drop those that are plainly zero."""
        sums: dict[Monomial, Value] = {}
        count = 0
        for monomial, coefficient in terms:
            known = sums.setdefault(monomial, coefficient)  # which hashes a new monomial only once
            if count == (count := len(sums)):
                sums[monomial] = known + coefficient
        # A ball that merely contains zero is neither == 0 nor != 0, and must stay.
        if 0 in sums.values():
            sums = {monomial: total for monomial, total in sums.items() if not total == 0}  # noqa: SIM201
        return cls._of(sums)

    @classmethod
    def sum(cls, sums: Iterable[Sum | Value]) -> Self:
        """Add sums and plain numbers."""
        terms: list[tuple[Monomial, Value]] = []
        for each in sums:
            terms += (each if isinstance(each, Sum) else cls.constant(each)).terms.items()
        return cls.collect(terms)

    @property
    def names(self) -> set[str]:
        """The names of the variables that the sum mentions."""
        return {factor[0] for monomial in self.terms for factor in monomial.factors}

    def __add__(self, other: Sum | Value) -> Self:
        return self.sum((self, other))

    def __mul__(self, other: Sum | Value) -> Self:
        if not isinstance(other, Sum):
            return self._of({} if other == 0 else {m: c * other for m, c in self.terms.items()})
        if len(other.terms) == 1 and UNIT in other.terms:
            return self.__mul__(other.terms[UNIT])
        if len(self.terms) == 1 and UNIT in self.terms:
            return self._of(other.__mul__(self.terms[UNIT]).terms)
        check_terms(len(self.terms) * len(other.terms))
        return self.collect(self._polynomial_product(other) or self._products(other))

    def long_polynomials(self) -> tuple[str, dict[Exact, list[Value]]] | None:
        """Write a long sum in one variable z as Σ P(z) · exp(b z), or else return None.

        The result is the name of z, and for each rate b the coefficients of P in rising order.
        Many observed children make such sums, and the fast paths work on whole polynomials.
        """
        found = self._polynomials() if len(self.terms) >= _LONG else None
        return found if found and 4 * len(found[1]) <= len(self.terms) else None

    def _polynomials(self) -> tuple[str, dict[Exact, list[Value]]] | None:
        if len(names := self.names) != 1:
            return None
        [name] = names
        groups: dict[Exact, list[Value]] = {}
        last, row = None, list[Value]()
        for monomial, value in self.terms.items():
            power, rate, _ = monomial.separate(name)
            if power < 0 or type(rate) is not fmpq:
                return None
            if last is None or rate != last:  # hashing a rational is slow
                last, row = rate, groups.setdefault(rate, [])
            row += [0] * (power + 1 - len(row))
            row[power] = value
        return name, groups

    def _polynomial_product(self, other: Sum) -> list[tuple[Monomial, Value]] | None:
        """The fast path for two long sums in one variable: multiply whole polynomials."""
        if len(self.terms) * len(other.terms) < _LONG**2 // 4:
            return None
        first, second = self._polynomials(), other._polynomials()
        if not (first and second and first[0] == second[0]):
            return None
        if 4 * len(first[1]) * len(second[1]) > len(self.terms) * len(other.terms):
            return None
        kinds = set(map(type, [*self.terms.values(), *other.terms.values()]))
        if kinds not in ({arb}, {fmpq}):
            return None
        polynomial = arb_poly if kinds == {arb} else fmpq_poly
        products: dict[Exact, arb_poly | fmpq_poly] = {}
        left, right = ([(b, polynomial(p)) for b, p in each[1].items()] for each in (first, second))
        for (rate, one), (other_rate, another) in itertools.product(left, right):
            check_time()
            products[rate + other_rate] = products.get(rate + other_rate, 0) + one * another
        return [
            (Monomial.of(first[0], k, rate), c)
            for rate, product in products.items()
            for k, c in enumerate(product.coeffs())
        ]

    def _products(self, other: Sum) -> Iterator[tuple[Monomial, Value]]:
        for monomial, coefficient in self.terms.items():
            check_time()
            for other_monomial, other_coefficient in other.terms.items():
                yield monomial * other_monomial, coefficient * other_coefficient

    __radd__ = __add__
    __rmul__ = __mul__

    def map(self, function: Callable[[Value], Value]) -> Self:
        """Apply `function` to every coefficient, as when moving to another domain."""
        return self._of({monomial: function(value) for monomial, value in self.terms.items()})

    def evaluate(self, point: Mapping[str, Value], domain: Domain) -> Value:
        """Return the value at `point`, which gives a value of `domain` to every variable."""
        total = domain.rational(ZERO)
        if found := self.long_polynomials():
            at = point[found[0]]
            for rate, coefficients in found[1].items():
                value = functools.reduce(lambda done, c: done * at + c, reversed(coefficients))
                total = total + value * factor_at(0, rate, at, domain)
            return total
        for monomial, value in self.terms.items():
            for name, power, rate in monomial.factors:
                value = value * factor_at(power, rate, point[name], domain)
            total = total + value
        return total

    def substitute(self, name: Name, at: Value, domain: Domain) -> Self:
        """Fix one variable at a value of `domain`."""
        terms = []
        for monomial, value in self.terms.items():
            power, rate, rest = monomial.separate(name)
            terms.append((rest, value * factor_at(power, rate, at, domain)))
        return self.collect(terms)


def factor_at(power: int, rate: Exact, at: Value, domain: Domain) -> Value:
    """Return z^power · exp(rate · z) at z = `at`."""
    if rate == 0:
        return raised(at, power, domain)
    growth = domain.exp(at * domain.convert(rate))
    return growth * raised(at, power, domain) if power else growth


def raised(base: Value, power: int, domain: Domain) -> Value:
    """Return base^power by multiplication: Arb's ** is undefined on a ball that contains zero."""
    if power < 0:
        return 1 / raised(base, -power, domain)
    if power < 2:
        return base if power else domain.rational(ONE)
    half = raised(base, power // 2, domain)
    return half * half * base if power % 2 else half * half
