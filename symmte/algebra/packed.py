"""Leaves packed into FLINT's polynomials, which substitute a linear form a hundred times faster.

A packed leaf is a `Sum` like any other, with its terms grouped differently. The rational numbers
and the powers of the variables go into the coefficients, which become polynomials. The monomials
keep the exponentials, and take in the irrational numbers.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

from flint import fmpq, fmpq_mat, fmpq_mpoly, fmpq_mpoly_ctx

from _exact_core.budget import check_time
from symmte.algebra.leaves import UNIT, Leaf, Monomial
from symmte.numbers.constants import ONE, ZERO, Constant, Deferred, Exact, Value, is_symbolic
from symmte.numbers.domains import EXACT, Domain
from symmte.numbers.sums import Sum

_SHORT = 8  # terms
_DEPTH = 30  # operations

Names: TypeAlias = Sequence[str]  # the polynomials know their variables only by position
_Addend: TypeAlias = tuple[fmpq, int, int]  # r, p and q in r · e^(p/q)


class _Irrational:
    """An irrational factor, or a ball. Two are the same only if they are the same object."""

    __slots__ = ("value",)

    def __init__(self, value: Value) -> None:
        self.value = value


_irrational = functools.lru_cache(maxsize=2**12)(_Irrational)


@functools.lru_cache(maxsize=2**12)
def _product(first: _Irrational, second: _Irrational) -> _Irrational:
    return _Irrational(first.value * second.value)


class _Growth(Monomial):
    """An exponential of the variables, times e^(p/q), times an irrational factor if there is one.

    Keeping the powers of e apart lets them cancel exactly.
    """

    __slots__ = ("parts",)

    def __init__(
        self, exponential: Monomial, p: int = 0, q: int = 1, factor: _Irrational | None = None
    ) -> None:
        self.factors, self.parts = exponential.factors, (exponential, p, q, factor)
        self._hash = hash((exponential._hash, p, q, factor))

    __hash__ = Monomial.__hash__

    def __eq__(self, other: object) -> bool:
        return type(other) is _Growth and self.parts == other.parts

    def __mul__(self, other: _Growth) -> _Growth:  # type: ignore[override]
        if self is _PLAIN or other is _PLAIN:
            return other if self is _PLAIN else self
        return self.times(*other.parts)

    def times(self, exponential: Monomial, p: int, q: int, factor: _Irrational | None) -> _Growth:
        own, own_p, own_q, own_factor = self.parts
        p, q = p * own_q + own_p * q, q * own_q
        common = math.gcd(p, q)
        factor = _product(own_factor, factor) if own_factor and factor else own_factor or factor
        return _Growth(
            own if exponential is UNIT else own * exponential, p // common, q // common, factor
        )


_PLAIN = _Growth(UNIT)


@functools.cache
def _ring(variables: int) -> fmpq_mpoly_ctx:
    return fmpq_mpoly_ctx.get(("z", variables), "lex")


@functools.cache
def _generators(variables: int) -> Sequence[fmpq_mpoly]:
    return tuple(_ring(variables).gens())


class Packed(Sum):
    """A sum whose coefficients are rational polynomials.

    >>> x, y = Leaf.variable("x"), Leaf.variable("y")
    >>> Packed.of(x * y + y, "xy").antiderivative("xy", "y").unpacked("xy")
    Leaf(x*y**2/2 + y**2/2)
    """

    __slots__ = ()

    terms: dict[_Growth, fmpq_mpoly]  # type: ignore[assignment]

    @classmethod
    def of(cls, leaf: Leaf, names: Names, depth: int = _DEPTH) -> Packed:
        """Pack a leaf over `names`. Look at most `depth` operations deep into its coefficients."""
        ring, terms = _ring(len(names)), []
        if len(leaf.terms) == 1 and type(value := leaf.terms.get(UNIT)) is fmpq:
            return cls({_PLAIN: ring.constant(value)})
        for monomial, coefficient in leaf.terms.items():
            powers = dict.fromkeys(names, 0) | {z: k for z, k, _ in monomial.factors}
            rates = tuple([(z, 0, b) for z, _, b in monomial.factors if b])
            growth = _Growth(Monomial(rates)) if rates else _PLAIN
            for number, rational in _opened(coefficient, depth).terms.items():
                terms.append((number * growth, ring.from_dict({tuple(powers.values()): rational})))
        return cls.collect(terms)

    def unpacked(self, names: Names, domain: Domain = EXACT) -> Leaf:
        """Return the same function as a leaf with coefficients in `domain`."""
        groups: dict[tuple[Monomial, _Irrational | None, tuple[int, ...]], list[_Addend]] = {}
        for growth, polynomial in self.terms.items():
            exponential, p, q, factor = growth.parts
            for powers, rational in zip(polynomial.monoms(), polynomial.coeffs(), strict=True):
                groups.setdefault((exponential, factor, powers), []).append((rational, p, q))
        terms = []
        for (exponential, factor, powers), addends in groups.items():
            check_time()
            value: Value
            if domain is EXACT and len(addends) > 2:  # one node, which is far quicker to evaluate
                value = Deferred(functools.partial(_sum_of_powers, addends), 3 * len(addends))
            else:
                value = _sum_of_powers(addends, domain)
            if factor:
                is_exact = isinstance(factor.value, Constant)
                value = value * (domain.convert(factor.value) if is_exact else factor.value)
            factors = [(name, int(k), ZERO) for name, k in zip(names, powers, strict=True) if k]
            terms.append((Monomial(tuple(factors)) * exponential, value))
        return Leaf.collect(terms)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Packed) and self.terms == other.terms

    @property
    def size(self) -> int:
        """The number of terms, if the polynomials were multiplied out."""
        return sum(map(len, self.terms.values()))

    @property
    def is_symbolic(self) -> bool:
        """Whether it depends on a free symbol."""
        numbers = [factor.value for growth in self.terms if (factor := growth.parts[3])]
        rates = [rate for growth in self.terms for _, _, rate in growth.factors]
        return any(map(is_symbolic, numbers + rates))

    def times(self, other: Packed) -> Packed:
        """Multiply by a packed leaf over the same variables."""
        return Packed.collect(self._products(other))

    def scaled(self, factor: fmpq | int) -> Packed:
        """Multiply by a rational that is not zero."""
        return self if factor == 1 else Packed({m: p * factor for m, p in self.terms.items()})

    def renamed(self, names: Names, wider: Names) -> Packed:
        """Move from the variables `names` to the variables `wider`, which include them."""
        ring, places = _ring(len(wider)), dict(enumerate(map(wider.index, names)))
        return Packed({m: p.project_to_context(ring, places) for m, p in self.terms.items()})

    def compressed(self, names: Names, domain: Domain) -> Packed:
        """Give each term one irrational factor, if there are far more polynomials than terms.

        Without this, the products of irrational factors would multiply along a chain of variables.
        """
        if len(self.terms) <= _SHORT:
            return self
        groups: dict[Monomial, list[tuple[_Growth, fmpq_mpoly]]] = {}
        for term in self.terms.items():
            groups.setdefault(term[0].parts[0], []).append(term)
        terms: dict[Monomial, fmpq_mpoly] = {}
        for group in groups.values():
            # Powers of e alone are worth keeping for longer, since they cancel exactly.
            count = max(len({m.parts[3] for m, _ in group}), len(group) // _SHORT)
            if count > _SHORT and count > _SHORT + 2 * max(len(p) for _, p in group):
                group = [
                    *Packed.of(Packed(dict(group)).unpacked(names, domain), names, 0).terms.items()
                ]
            terms.update(group)
        return Packed(terms)

    def antiderivative(self, names: Names, name: str) -> Packed:
        """Integrate by parts: ∫ p · exp(b z) dz = (p / b − p′ / b² + p″ / b³ − ...) · exp(b z)."""
        place = names.index(name)

        def terms() -> Iterator[tuple[_Growth, fmpq_mpoly]]:
            for growth, polynomial in self.terms.items():
                if not (rate := growth.rate(name)):
                    yield growth, polynomial.integral(place)
                elif isinstance(rate, fmpq):
                    total = polynomial = polynomial / rate
                    while polynomial := polynomial.derivative(place) / -rate:
                        total += polynomial
                    yield growth, total
                else:
                    while polynomial:
                        yield (growth := growth * _reciprocal(rate)), polynomial
                        polynomial = -polynomial.derivative(place)

        return Packed.collect(terms())


@functools.lru_cache(maxsize=2**8)
def _reciprocal(rate: Exact) -> _Growth:
    return _Growth(UNIT, factor=_Irrational(1 / rate))


def _power_of_e(shift: Exact, exponential: Monomial = UNIT) -> _Growth:
    """Return e^shift times an exponential of the variables."""
    if isinstance(shift, fmpq):
        return _Growth(exponential, int(shift.p), int(shift.q))
    return _Growth(exponential, factor=_irrational(_exp(shift)))


_exp = functools.lru_cache(maxsize=2**8)(EXACT.exp)


def _opened(number: Value, depth: int) -> Sum:
    """Write a number as a short rational sum of irrationals and powers of e, which can cancel."""
    if isinstance(number, Constant):
        return _opened_constant(number, depth)
    if isinstance(number, fmpq | int):
        return Sum({_PLAIN: fmpq(number)})
    return Sum({_Growth(UNIT, factor=_Irrational(number)): ONE})


@functools.lru_cache(maxsize=2**15)
def _opened_constant(number: Constant, depth: int) -> Sum:
    operation, arguments = number.operation if depth else None, number.arguments
    if operation == "exp" and isinstance(arguments[0], fmpq):
        return Sum({_power_of_e(arguments[0]): ONE})
    if operation in ("add", "multiply"):
        first, second = (_opened(each, depth - 1) for each in arguments)
        result = first + second if operation == "add" else first * second
        if len(result.terms) < _SHORT:
            return result
    return Sum({_Growth(UNIT, factor=_irrational(number)): ONE})


def _sum_of_powers(addends: list[_Addend], domain: Domain) -> Value:
    first, *others = [domain.rational(r) * _e_to_the(p, q, domain) for r, p, q in addends]
    return sum(others, first)


@functools.lru_cache(maxsize=2**13)
def _e_to_the(p: int, q: int, domain: Domain) -> Value:
    return domain.exp(domain.rational(fmpq(p, q)))


class Substitution:
    """Puts offset + Σ slope · z for the variable `name`, in packed leaves over `names`."""

    def __init__(self, names: Names, name: str, slopes: Mapping[str, fmpq], offset: fmpq) -> None:
        self._name, self._slopes, self._offset = name, slopes, offset
        self._ring, generators = _ring(len(names) - 1), _generators(len(names) - 1)
        images = dict(zip([z for z in names if z != name], generators, strict=True))
        images[name] = self._ring.constant(offset)
        for z, slope in slopes.items():
            images[name] += images[z] * slope
        self._images = [images[z] for z in names]
        self._exponentials: dict[Monomial, _Growth] = {}
        self._primitives: dict[Monomial, list[fmpq]] = {}

    def _in(self, growth: _Growth) -> _Growth:
        if not growth.factors:
            return growth
        exponential, p, q, factor = growth.parts
        if (known := self._exponentials.get(exponential)) is None:
            moved = exponential.composed(self._name, self._slopes)
            known = _power_of_e(exponential.rate(self._name) * self._offset, moved)
            self._exponentials[exponential] = known
        return known.times(UNIT, p, q, factor) if p or factor else known

    def __call__(self, leaf: Packed) -> Packed:
        check_time()
        images, ring, terms = self._images, self._ring, leaf.terms.items()
        return Packed.collect([(self._in(m), p.compose(*images, ctx=ring)) for m, p in terms])

    def of_antiderivative(self, leaf: Packed) -> Packed:
        """Substitute in the antiderivative of a leaf in one variable, without forming that."""
        name, terms = self._name, list[tuple[_Growth, fmpq_mpoly]]()
        for growth, polynomial in leaf.terms.items():
            if type(rate := growth.rate(name)) is not fmpq or not rate:
                terms += self(
                    Packed({growth: polynomial}).antiderivative([name], name)
                ).terms.items()
                continue
            # The antiderivative of z^k · exp(b z) is primitives[k] · exp(b z) at the offset.
            primitives = self._primitives.setdefault(growth.parts[0], [])
            powers = [k for (k,) in polynomial.monoms()]  # from the highest down
            for k in range(len(primitives), powers[0] + 1):
                primitives.append((self._offset**k - (k and k * primitives[-1])) / rate)
            row = fmpq_mat(1, len(powers), polynomial.coeffs())
            value = (row * fmpq_mat(len(powers), 1, [primitives[k] for k in powers]))[0, 0]
            terms.append((self._in(growth), self._ring.constant(value)))
        return Packed.collect(terms)
