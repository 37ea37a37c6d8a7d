"""Domains: the kinds of number that one and the same algebra can compute with.

`EXACT` builds `Constant` graphs, `balls(precision)` gives rigorous enclosures from Arb, and
`FLOATS` serves the samplers and the approximate engines.
"""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from flint import arb, ctx, fmpq

from _exact_core.budget import check_time
from _exact_core.errors import QueryError
from symmte.numbers.constants import ONE, ZERO, Atom, Constant, Exact, Value, in_order

START_PRECISION = 128


class NeedsExactError(Exception):
    """A computation must know whether a number is zero, and its ball cannot tell."""


class Domain:
    """A kind of number. Its values support + − × ÷; the methods supply the rest.

    Arithmetic on the values belongs inside ``with domain:``.
    """

    def __enter__(self) -> None:
        pass

    def __exit__(self, *error: object) -> None:
        pass

    def convert(self, number: Exact) -> Value:
        """Return the value of an exact number in this domain."""
        if not isinstance(number, Constant):
            return self.rational(number)
        if self not in number.values and not number.arguments:
            number.values[self] = number.compute(self)
        elif self not in number.values:
            for node in in_order(number, lambda node: self in node.values):
                check_time()
                node.values[self] = node.compute(self, *map(self.convert, node.arguments))
        return number.values[self]

    def run(self, recipe: Callable[[Domain], Value]) -> Value:
        """Return the value of a deferred computation."""
        return recipe(self)

    def rational(self, number: fmpq) -> Value:
        raise NotImplementedError

    def atom(self, atom: Atom) -> Value:
        raise NotImplementedError

    def exp(self, value: Value) -> Value:
        raise NotImplementedError

    def log(self, value: Value) -> Value:
        raise NotImplementedError

    def is_zero(self, value: Value) -> bool:
        raise NotImplementedError

    def add(self, first: Value, second: Value) -> Value:
        return first + second

    def multiply(self, first: Value, second: Value) -> Value:
        return first * second

    def invert(self, value: Value) -> Value:
        return 1 / value


class ExactDomain(Domain):
    """Rationals, and `Constant` graphs for whatever is not rational."""

    def convert(self, number: Exact) -> Exact:
        return number if isinstance(number, Constant) else fmpq(number)

    rational = convert

    def exp(self, value: Exact) -> Exact:
        return ONE if value == 0 else Constant("exp", value)

    def log(self, value: Exact) -> Exact:
        return ZERO if value == 1 else Constant("log", value)

    def is_zero(self, value: Exact) -> bool:
        from symmte.numbers.signs import is_zero

        return is_zero(value)

    def __reduce__(self) -> str:
        return "EXACT"


class Balls(Domain):
    """Arb's balls: a midpoint of `precision` bits, and a radius that bounds every rounding."""

    # Arb's precision is one global, so threads take turns and each puts it back.
    _lock = threading.RLock()

    def __init__(self, precision: int) -> None:
        self.precision = precision
        self._outer_precisions: list[int] = []

    def __enter__(self) -> None:
        while not self._lock.acquire(timeout=0.05):
            check_time()
        self._outer_precisions.append(ctx.prec)
        ctx.prec = self.precision

    def __exit__(self, *error: object) -> None:
        ctx.prec = self._outer_precisions.pop()
        self._lock.release()

    def run(self, recipe: Callable[[Domain], Value]) -> arb:
        try:
            return recipe(self)
        except NeedsExactError:
            return self.convert(recipe(EXACT))

    rational = staticmethod(arb)
    exp = staticmethod(arb.exp)
    log = staticmethod(arb.log)

    def atom(self, atom: Atom) -> arb:
        return atom.enclose(self)

    def is_zero(self, value: arb) -> bool:
        if value == 0 or value != 0:  # each is true only if it holds for the whole ball
            return bool(value == 0)
        raise NeedsExactError

    def __reduce__(self) -> tuple[Any, ...]:
        return balls, (self.precision,)


class Floats(Domain):
    """Floats, or numpy arrays of them. No exact result is computed here."""

    def convert(self, number: Exact) -> float:
        from symmte.numbers.signs import to_float

        return to_float(number)

    rational = convert

    def exp(self, value: Value) -> Value:
        return np.exp(value)

    def log(self, value: Value) -> Value:
        return np.log(value)

    def is_zero(self, value: float) -> bool:
        return value == 0

    def __reduce__(self) -> str:
        return "FLOATS"


EXACT = ExactDomain()
FLOATS = Floats()


@functools.cache
def balls(precision: int) -> Balls:
    """Return the one domain of this precision, under which computed values are cached."""
    return Balls(precision)


BALLS = balls(START_PRECISION)


def ball(number: Exact, domain: Balls = BALLS) -> arb:
    """Return a ball that holds `number`."""
    if isinstance(number, Constant):
        if number.symbolic:
            raise QueryError("This needs a number, but it depends on a symbol. Give that a value.")
        if (known := number.values.get(domain)) is not None:
            return known
    with domain:
        return domain.convert(number)
