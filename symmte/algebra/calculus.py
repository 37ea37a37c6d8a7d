"""Integrals and derivatives of leaves, by formula."""

from __future__ import annotations

import math
from functools import lru_cache

from flint import fmpq

from _exact_core.budget import check_time
from _exact_core.errors import ModelError
from symmte.algebra.leaves import Leaf, Monomial
from symmte.numbers.computer_algebra import computer_algebra
from symmte.numbers.constants import ZERO, Constant, Exact, Value
from symmte.numbers.domains import Domain
from symmte.numbers.signs import is_zero_in, sign
from symmte.numbers.sums import raised


def integrate(leaf: Leaf, name: str, low: Value | None, high: Value | None, domain: Domain) -> Leaf:
    """Integrate over one variable between two values of `domain`. None is an infinite end."""
    if low is not None and high is not None and leaf.long_polynomials() and name in leaf.names:
        primitive = antiderivative(leaf, name, domain)
        above, below = (primitive.evaluate({name: end}, domain) for end in (high, low))
        return Leaf.constant(above - below)
    terms = []
    check_time()
    for monomial, coefficient in leaf.terms.items():
        power, rate, rest = monomial.separate(name)
        if power:
            check_time()
        if (high is None and sign(rate) >= 0) or (low is None and sign(rate) <= 0):
            if is_zero_in(domain, coefficient):
                continue
            raise diverges(name)
        if low is None:
            assert high is not None  # no term decays at both ends
            area = _primitive(power, rate, high, domain)
        elif high is None:
            area = -_primitive(power, rate, low, domain)
        elif type(rate) is float and not power:
            area = _float_area(rate, low, high, domain)  # type: ignore[arg-type]
        elif rate is ZERO and not power:
            area = high - low
        else:
            area = _primitive(power, rate, high, domain) - _primitive(power, rate, low, domain)
        terms.append((rest, coefficient * area))
    return Leaf.collect(terms)


@lru_cache(maxsize=2**14)  # a propagation meets the same few again and again
def _float_area(rate: float, low: float, high: float, domain: Domain) -> Value:
    """Integrate exp(rate · z) without two primitives, which would cancel at a small rate."""
    top, other = (high, low) if rate > 0 else (low, high)
    return domain.exp(rate * top) * abs(math.expm1(rate * (other - top)) / rate)


def diverges(name: str) -> ModelError:
    """Return the error for an integral over `name` that has no finite value."""
    return ModelError(
        f"The integral over {name} diverges: a term does not decay on its unbounded range."
    )


def _primitive(power: int, rate: Exact, at: Value, domain: Domain) -> Value:
    """Evaluate an antiderivative of z^power · exp(rate · z) at z = `at`."""
    if rate == 0:
        return raised(at, power + 1, domain) / (power + 1)
    if isinstance(rate, Constant) and rate.symbolic:
        primitive = computer_algebra().primitive_for_any_rate(power, rate, at)
        if primitive is not None:
            return primitive
    slope = domain.convert(rate)
    growth = domain.exp(slope * at)
    if not power:
        return growth / slope
    # By parts, it is (z^k / b − k z^(k − 1) / b² + ...) · exp(b z), summed here by Horner's rule.
    total = coefficient = 1 / slope
    for k in range(power, 0, -1):
        coefficient = coefficient * -k / slope
        total = total * at + coefficient
    return growth * total


def antiderivative(leaf: Leaf, name: str, domain: Domain) -> Leaf:
    """Return a leaf whose derivative is `leaf`. Its rates must be numbers, not symbols."""
    groups: dict[Monomial, dict[int, Value]] = {}
    for monomial, coefficient in leaf.terms.items():
        power = monomial.separate(name)[0]
        groups.setdefault(monomial * Monomial.of(name, -power), {})[power] = coefficient
    terms = []
    for shared, coefficients in groups.items():
        if (rate := shared.rate(name)) == 0:
            terms += [
                (shared * Monomial.of(name, k + 1), c / (k + 1)) for k, c in coefficients.items()
            ]
            continue
        # (Q · exp(b z))' = P · exp(b z) says that b·q[k] + (k + 1)·q[k + 1] = p[k].
        slope, found = domain.convert(rate), domain.rational(fmpq(0))
        for k in range(max(coefficients), -1, -1):
            found = (coefficients.get(k, 0) - found * (k + 1)) / slope
            terms.append((shared * Monomial.of(name, k), found))
    return Leaf.collect(terms)


def derivative(leaf: Leaf, name: str, domain: Domain) -> Leaf:
    """Differentiate with respect to one variable."""
    terms = []
    for monomial, coefficient in leaf.terms.items():
        power, rate, rest = monomial.separate(name)
        if rate != 0:
            terms.append((monomial, coefficient * domain.convert(rate)))
        if power:
            terms.append((rest * Monomial.of(name, power - 1, rate), coefficient * power))
    return Leaf.collect(terms)
