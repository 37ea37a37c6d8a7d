"""Leaves packed into FLINT's polynomials, which substitute a linear form a hundred times faster.

A packed leaf has a rational polynomial for each exponential and each irrational factor. The
polynomials know their variables only by position, so the names come with each call.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeAlias

from flint import fmpq, fmpq_mat, fmpq_mpoly, fmpq_mpoly_ctx

from _exact_core.budget import check_time
from symmte.algebra.calculus import diverges
from symmte.algebra.leaves import UNIT, Leaf, Monomial
from symmte.numbers.constants import ONE, ZERO, Constant, Deferred, Exact, Value, is_symbolic
from symmte.numbers.domains import EXACT, Domain
from symmte.numbers.signs import sign

_SHORT = 8  # addends
_DEPTH = 30  # operations


class Multiplier:
    """An irrational factor, or a ball. Two are the same only if they are the same object."""

    __slots__ = ("value",)

    def __init__(self, value: Value) -> None:
        self.value = value


# The key (g, p, q, m) stands for g · e^(p/q) · m, where the monomial g is an exponential of the
# variables. Keeping the powers of e apart lets them cancel exactly, and integers hash quickly.
Key: TypeAlias = tuple[Monomial, int, int, Multiplier | None]
Packed: TypeAlias = dict[Key, fmpq_mpoly]
Names: TypeAlias = Sequence[str]

_Addend: TypeAlias = tuple[fmpq, int, int]

_PLAIN: Key = (UNIT, 0, 1, None)


@functools.cache
def _ring(variables: int) -> fmpq_mpoly_ctx:
    return fmpq_mpoly_ctx.get(("z", variables), "lex")


@functools.cache
def _generators(variables: int) -> Sequence[fmpq_mpoly]:
    return tuple(_ring(variables).gens())


_multiplier_of = functools.lru_cache(maxsize=2**12)(Multiplier)


@functools.lru_cache(maxsize=2**12)
def _multiplier_product(first: Multiplier, second: Multiplier) -> Multiplier:
    return Multiplier(first.value * second.value)


def _key_product(first: Key, second: Key) -> Key:
    if first is _PLAIN or second is _PLAIN:
        return second if first is _PLAIN else first
    (growth, p, q, one), (other_growth, other_p, other_q, other) = first, second
    p, q = p * other_q + other_p * q, q * other_q
    common = math.gcd(p, q)
    multiplier = _multiplier_product(one, other) if one and other else one or other
    return growth * other_growth, p // common, q // common, multiplier


def _times(multiplier: Multiplier) -> Key:
    return UNIT, 0, 1, multiplier


def _exponential(growth: Monomial, shift: Exact) -> Key:
    """Return the key for growth · e^shift."""
    if isinstance(shift, fmpq):
        return growth, int(shift.p), int(shift.q), None
    return growth, 0, 1, _power_of_e(shift)


@functools.lru_cache(maxsize=2**8)
def _power_of_e(shift: Constant) -> Multiplier:
    return Multiplier(EXACT.exp(shift))


def collected(parts: Iterable[tuple[Key, fmpq_mpoly]]) -> Packed:
    """Add up the polynomials that have the same key, and drop those that are zero."""
    sums: Packed = {}
    for key, polynomial in parts:
        known = sums.get(key)
        sums[key] = polynomial if known is None else known + polynomial
    for key in [key for key, polynomial in sums.items() if polynomial.is_zero()]:
        del sums[key]
    return sums


def _addends(number: Value, depth: int) -> dict[Key, fmpq]:
    """Write a number as a short sum of rationals, each times a power of e and a multiplier."""
    if isinstance(number, Constant):
        return _addends_of_constant(number, depth)
    if isinstance(number, fmpq | int):
        return {_PLAIN: fmpq(number)}
    return {_times(Multiplier(number)): ONE}


@functools.lru_cache(maxsize=2**15)
def _addends_of_constant(number: Constant, depth: int) -> dict[Key, fmpq]:
    operation, arguments = number.operation if depth else None, number.arguments
    if operation == "exp" and isinstance(arguments[0], fmpq):
        return {_exponential(UNIT, arguments[0]): ONE}
    if operation in ("add", "multiply"):
        first, second = (_addends(each, depth - 1).items() for each in arguments)
        products = [(_key_product(k, j), r * s) for k, r in first for j, s in second]
        sums: dict[Key, fmpq] = {}
        for key, rational in [*first, *second] if operation == "add" else products:
            sums[key] = sums.get(key, ZERO) + rational
        if len(sums) < _SHORT:
            return sums
    return {_times(_multiplier_of(number)): ONE}


def pack(leaf: Leaf, names: Names, depth: int = _DEPTH) -> Packed:
    """Pack a leaf over `names`, looking at most `depth` operations deep into its coefficients."""
    ring, parts = _ring(len(names)), []
    if len(leaf.terms) == 1 and type(value := leaf.terms.get(UNIT)) is fmpq:
        return {_PLAIN: ring.constant(value)}
    for monomial, coefficient in leaf.terms.items():
        powers = dict.fromkeys(names, 0)
        rates = []
        for name, power, rate in monomial.factors:
            powers[name] = power
            if rate != 0:
                rates.append((name, 0, rate))
        growth = _exponential(Monomial(tuple(rates)), ZERO) if rates else _PLAIN
        for key, rational in _addends(coefficient, depth).items():
            polynomial = ring.from_dict({tuple(powers.values()): rational})
            parts.append((_key_product(growth, key), polynomial))
    return collected(parts)


def unpack(packed: Packed, names: Names, domain: Domain = EXACT) -> Leaf:
    """Return a packed leaf as a leaf with coefficients in `domain`."""
    sums: dict[tuple[Monomial, Multiplier | None, tuple[int, ...]], list[_Addend]] = {}
    for (growth, p, q, multiplier), polynomial in packed.items():
        for powers, rational in zip(polynomial.monoms(), polynomial.coeffs(), strict=True):
            sums.setdefault((growth, multiplier, powers), []).append((rational, p, q))
    terms = []
    for (growth, multiplier, powers), addends in sums.items():
        check_time()
        if domain is EXACT and len(addends) > 2:  # one node, which is far quicker to evaluate
            value = Deferred(functools.partial(_sum_of_powers, addends), 3 * len(addends))
        else:
            value = _sum_of_powers(addends, domain)
        if multiplier:
            factor = multiplier.value
            value = value * (domain.convert(factor) if isinstance(factor, Constant) else factor)
        factors = [(name, int(k), ZERO) for name, k in zip(names, powers, strict=True) if k]
        terms.append((Monomial(tuple(factors)) * growth, value))
    return Leaf.collect(terms)


def _sum_of_powers(addends: list[_Addend], domain: Domain) -> Value:
    """Return the sum of r · e^(p/q) for each r, p and q."""
    first, *others = [domain.rational(r) * _e_to_the(p, q, domain) for r, p, q in addends]
    return sum(others, first)


@functools.lru_cache(maxsize=2**13)
def _e_to_the(p: int, q: int, domain: Domain) -> Value:
    return domain.exp(domain.rational(fmpq(p, q)))


def has_symbols(packed: Packed) -> bool:
    """Tell whether a packed leaf depends on a free symbol."""
    numbers = [multiplier.value for *_, multiplier in packed if multiplier]
    rates = [rate for key in packed for _, _, rate in key[0].factors]
    return any(map(is_symbolic, numbers + rates))


def compressed(packed: Packed, names: Names, domain: Domain) -> Packed:
    """Give each term one multiplier, if there are far more polynomials than terms.

    Without this, the products of irrational factors would multiply along a chain of variables.
    """
    if len(packed) <= _SHORT:
        return packed
    groups: dict[Monomial, Packed] = {}
    for key, polynomial in packed.items():
        groups.setdefault(key[0], {})[key] = polynomial
    result: Packed = {}
    for group in groups.values():
        # Powers of e alone are worth keeping for longer, since they cancel exactly.
        count = max(len({key[3] for key in group}), len(group) // _SHORT)
        is_long = count > _SHORT and count > _SHORT + 2 * max(map(len, group.values()))
        result |= pack(unpack(group, names, domain), names, depth=0) if is_long else group
    return result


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
                    key = _key_product(key, _times(_reciprocal(rate)))
                    yield key, polynomial
                    polynomial = -polynomial.derivative(place)

    return collected(parts())


@functools.lru_cache(maxsize=2**8)
def _reciprocal(rate: Exact) -> Multiplier:
    return Multiplier(1 / rate)


def check_decay(packed: Packed, name: str, direction: int) -> None:
    """Raise a ModelError unless every term vanishes as a variable goes to `direction` · ∞."""
    if any(sign(key[0].separate(name)[1]) != -direction for key in packed):
        raise diverges(name)


class Substitution:
    """Puts offset + Σ slope · z for the variable `name`, in packed leaves over `names`."""

    def __init__(self, names: Names, name: str, slopes: Mapping[str, fmpq], offset: fmpq) -> None:
        self._name, self._slopes, self._offset = name, sorted(slopes.items()), offset
        self._ring = _ring(len(names) - 1)
        images = dict(
            zip([z for z in names if z != name], _generators(len(names) - 1), strict=True)
        )
        images[name] = self._ring.constant(offset)
        for z, slope in slopes.items():
            images[name] += images[z] * slope
        self._images = [images[z] for z in names]
        self._growths = {UNIT: _PLAIN}
        self._primitives: dict[Monomial, list[fmpq]] = {}

    def _key(self, key: Key) -> Key:
        if not key[0].factors:
            return key
        if (known := self._growths.get(key[0])) is None:
            _, rate, rest = key[0].separate(self._name)
            if rate != 0:
                rest *= Monomial(tuple([(z, 0, rate * slope) for z, slope in self._slopes]))
            known = self._growths[key[0]] = _exponential(rest, rate * self._offset)
        return _key_product(known, (UNIT, *key[1:]))

    def __call__(self, packed: Packed) -> Packed:
        check_time()
        images, ring = self._images, self._ring
        return collected([(self._key(k), p.compose(*images, ctx=ring)) for k, p in packed.items()])

    def of_antiderivative(self, packed: Packed) -> Packed:
        """Substitute in the antiderivative of a leaf in one variable, without forming that."""
        parts: list[tuple[Key, fmpq_mpoly]] = []
        for key, polynomial in packed.items():
            rate = key[0].separate(self._name)[1]
            if type(rate) is not fmpq or not rate:
                parts += self(antiderivative({key: polynomial}, [self._name], self._name)).items()
                continue
            # The antiderivative of z^k · exp(b z) is primitives[k] · exp(b z) at the offset.
            primitives = self._primitives.setdefault(key[0], [])
            powers = [k for (k,) in polynomial.monoms()]  # from the highest down
            for k in range(len(primitives), powers[0] + 1):
                primitives.append((self._offset**k - (k and k * primitives[-1])) / rate)
            row = fmpq_mat(1, len(powers), polynomial.coeffs())
            value = (row * fmpq_mat(len(powers), 1, [primitives[k] for k in powers]))[0, 0]
            parts.append((self._key(key), self._ring.constant(value)))
        return collected(parts)
