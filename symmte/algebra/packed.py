"""Leaves packed into FLINT's polynomials, which substitute a linear form a hundred times faster.

A packed leaf has a rational polynomial for each exponential and each irrational factor. The
polynomials know their variables only by position, so the names come with each call.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeAlias

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from _exact_core.budget import check_time
from symmte.algebra.calculus import diverges
from symmte.algebra.leaves import UNIT, Leaf, Monomial
from symmte.numbers.constants import ONE, ZERO, Constant, Exact, Value, is_symbolic
from symmte.numbers.domains import EXACT, Domain
from symmte.numbers.signs import sign

_NUMBER_ONE = ""  # e^q is kept as exp(q · z) for this variable, so that it cancels exactly
_DEPTH, _SMALL_SUM = 8, 40  # operations


class Multiplier:
    """An irrational factor, or a ball. Two are the same only if they are the same object."""

    __slots__ = ("value",)

    def __init__(self, value: Value) -> None:
        self.value = value


Key: TypeAlias = tuple[Monomial, Multiplier | None]
Packed: TypeAlias = dict[Key, fmpq_mpoly]
Names: TypeAlias = Sequence[str]

_PLAIN: Key = (UNIT, None)


@functools.cache
def _ring(variables: int) -> fmpq_mpoly_ctx:
    return fmpq_mpoly_ctx.get(("z", variables), "lex")


_multiplier_of = functools.lru_cache(maxsize=2**12)(Multiplier)


@functools.lru_cache(maxsize=2**12)
def _multiplier_product(first: Multiplier, second: Multiplier) -> Multiplier:
    return Multiplier(first.value * second.value)


def _key_product(first: Key, second: Key) -> Key:
    if first is _PLAIN or second is _PLAIN:
        return second if first is _PLAIN else first
    one, other = first[1], second[1]
    multiplier = _multiplier_product(one, other) if one and other else one or other
    return first[0] * second[0], multiplier


def collected(parts: Iterable[tuple[Key, fmpq_mpoly]]) -> Packed:
    """Add up the polynomials that have the same key, and drop those that are zero."""
    sums: Packed = {}
    for key, polynomial in parts:
        known = sums.get(key)
        sums[key] = polynomial if known is None else known + polynomial
    for key in [key for key, polynomial in sums.items() if polynomial.is_zero()]:
        del sums[key]
    return sums


def _addends(number: Value, depth: int) -> list[tuple[Key, fmpq]]:
    """Write a number as a sum of rationals, each times a power of e and a multiplier."""
    if isinstance(number, fmpq | int):
        return [(_PLAIN, fmpq(number))]
    if not isinstance(number, Constant):
        return [((UNIT, Multiplier(number)), ONE)]
    operation, arguments = number.operation if depth else None, number.arguments
    if operation == "exp" and isinstance(arguments[0], fmpq):
        return [((Monomial.of(_NUMBER_ONE, 0, arguments[0]), None), ONE)]
    if operation == "add" and number.size < _SMALL_SUM:
        return [addend for each in arguments for addend in _addends(each, depth - 1)]
    if operation == "multiply":
        first, second = (_addends(each, depth - 1) for each in arguments)
        return [
            (_key_product(k, other_k), r * other_r) for k, r in first for other_k, other_r in second
        ]
    return [((UNIT, _multiplier_of(number)), ONE)]


def pack(leaf: Leaf, names: Names, depth: int = _DEPTH) -> Packed:
    """Pack a leaf over `names`, looking at most `depth` operations deep into its coefficients."""
    ring, parts = _ring(len(names)), []
    for monomial, coefficient in leaf.terms.items():
        powers = dict.fromkeys(names, 0)
        rates = []
        for name, power, rate in monomial.factors:
            powers[name] = power
            if rate != 0:
                rates.append((name, 0, rate))
        growth = (Monomial(tuple(rates)), None) if rates else _PLAIN
        for key, rational in _addends(coefficient, depth):
            polynomial = ring.from_dict({tuple(powers.values()): rational})
            parts.append((_key_product(growth, key), polynomial))
    return collected(parts)


def unpack(packed: Packed, names: Names, domain: Domain = EXACT) -> Leaf:
    """Return a packed leaf as a leaf with coefficients in `domain`."""
    terms = []
    for (exponential, multiplier), polynomial in packed.items():
        check_time()
        _, shift, growth = exponential.separate(_NUMBER_ONE)
        factor = domain.exp(domain.convert(shift))
        if multiplier:
            value = multiplier.value
            factor = factor * (domain.convert(value) if isinstance(value, Constant) else value)
        for powers, rational in polynomial.terms():
            factors = [(name, int(k), ZERO) for name, k in zip(names, powers, strict=True) if k]
            monomial = Monomial(tuple(sorted(factors))) * growth
            terms.append((monomial, factor * domain.rational(rational)))
    return Leaf.collect(terms)


def has_symbols(packed: Packed) -> bool:
    """Tell whether a packed leaf depends on a free symbol."""
    numbers = [multiplier.value for _, multiplier in packed if multiplier]
    rates = [rate for exponential, _ in packed for _, _, rate in exponential.factors]
    return any(map(is_symbolic, numbers + rates))


def compressed(packed: Packed, names: Names, domain: Domain) -> Packed:
    """Give each term one multiplier, if there are far more polynomials than terms.

    Without this, the products of irrational factors would multiply along a chain of variables.
    """
    if len(packed) < 16:
        return packed
    lengths: dict[Monomial, int] = {}
    for (exponential, _), polynomial in packed.items():
        growth = exponential.separate(_NUMBER_ONE)[2]
        lengths[growth] = max(lengths.get(growth, 0), len(polynomial))
    if len(packed) < 8 + 3 * sum(lengths.values()):
        return packed
    return pack(unpack(packed, names, domain), names, depth=0)


def renamed(packed: Packed, names: Names, wider: Names) -> Packed:
    """Move a packed leaf over `names` to the variables `wider`, which include them."""
    ring, places = _ring(len(wider)), dict(enumerate(map(wider.index, names)))
    return {key: each.project_to_context(ring, places) for key, each in packed.items()}


def scaled(packed: Packed, factor: fmpq | int) -> Packed:
    """Multiply by a rational that is not zero."""
    return packed if factor == 1 else {key: each * factor for key, each in packed.items()}


def product(first: Packed, second: Packed) -> Packed:
    """Multiply two packed leaves over the same variables."""
    check_time()
    return collected(
        [
            (_key_product(k, other_k), p * q)
            for k, p in first.items()
            for other_k, q in second.items()
        ]
    )


def antiderivative(packed: Packed, names: Names, name: str) -> Packed:
    """Integrate by parts: ∫ p · exp(b z) dz = (p / b − p′ / b² + p″ / b³ − ...) · exp(b z)."""
    place = names.index(name)

    def parts() -> Iterator[tuple[Key, fmpq_mpoly]]:
        for key, polynomial in packed.items():
            rate = key[0].separate(name)[1]
            if rate == 0:
                yield key, polynomial.integral(place)
            elif isinstance(rate, fmpq):
                step = -1 / rate
                total = polynomial = polynomial / rate
                while not (polynomial := polynomial.derivative(place) * step).is_zero():
                    total += polynomial
                yield key, total
            else:
                while not polynomial.is_zero():
                    key = _key_product(key, (UNIT, _reciprocal(rate)))
                    yield key, polynomial
                    polynomial = -polynomial.derivative(place)

    return collected(parts())


@functools.lru_cache(maxsize=2**8)
def _reciprocal(rate: Exact) -> Multiplier:
    return Multiplier(1 / rate)


def check_decay(packed: Packed, name: str, direction: int) -> None:
    """Raise a ModelError unless every term vanishes as a variable goes to `direction` · ∞."""
    if any(sign(exponential.separate(name)[1]) != -direction for exponential, _ in packed):
        raise diverges(name)


class Substitution:
    """Puts offset + Σ slope · z for the variable `name`, in packed leaves over `names`."""

    def __init__(self, names: Names, name: str, slopes: Mapping[str, fmpq], offset: fmpq) -> None:
        self._name, self._line = name, sorted({**slopes, _NUMBER_ONE: offset}.items())
        self._ring = _ring(len(names) - 1)
        images = dict(zip([z for z in names if z != name], self._ring.gens(), strict=True))
        images[name] = self._ring.constant(offset)
        for z, slope in slopes.items():
            images[name] += images[z] * slope
        self._images = [images[z] for z in names]
        self._keys = {_PLAIN: _PLAIN}

    def _key(self, key: Key) -> Key:
        if (known := self._keys.get(key)) is None:
            _, rate, rest = key[0].separate(self._name)
            if rate != 0:
                rest *= Monomial(tuple([(z, 0, rate * c) for z, c in self._line if c]))
            known = self._keys[key] = rest, key[1]
        return known

    def __call__(self, packed: Packed) -> Packed:
        check_time()
        images, ring = self._images, self._ring
        return collected([(self._key(k), p.compose(*images, ctx=ring)) for k, p in packed.items()])
