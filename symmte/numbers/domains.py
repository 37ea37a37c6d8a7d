"""Domains: the kinds of number that one and the same algebra can compute with.

`EXACT` builds `Constant` graphs, `balls(precision)` gives rigorous enclosures from Arb, and
`FLOATS` serves the samplers and the approximate engines.
"""

from __future__ import annotations

import functools
import math
import operator
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Generic

import numpy as np
from flint import arb, ctx, fmpq

from _exact_core.budget import check_time
from _exact_core.errors import BudgetExceededError, QueryError
from symmte.numbers.constants import ONE, ZERO, Atom, Constant, Exact, V, Value, in_order, nodes_of

START_PRECISION = 128
_FLOAT_PRECISIONS = [START_PRECISION * 4**k for k in range(6)]
_UNDERFLOW = fmpq(1, 2**1076)


class NeedsExactError(Exception):
    """A computation must know whether a number is zero, and its ball cannot tell."""


class Evaluator(Generic[V]):
    """A way to evaluate the graph of an exact number: a method for each operation."""

    def convert(self, number: Exact) -> V:
        """Return the value of an exact number. Each node keeps its value for the next time."""
        if not isinstance(number, Constant):
            return self.rational(number)
        if self not in number.values and not number.arguments:
            number.values[self] = number.compute(self)
        elif self not in number.values:
            for node in in_order(number, lambda node: self in node.values):
                check_time()
                node.values[self] = node.compute(self, *map(self.convert, node.arguments))
        value: V = number.values[self]
        return value

    def run(self, recipe: Callable[[Domain], Value]) -> V:
        """Return the value of a deferred computation."""
        return self.convert(recipe(EXACT))

    def rational(self, number: fmpq) -> V:
        raise NotImplementedError

    def atom(self, atom: Atom) -> V:
        raise NotImplementedError

    def exp(self, value: V) -> V:
        raise NotImplementedError

    def log(self, value: V) -> V:
        raise NotImplementedError


class Domain(Evaluator[Value]):
    """A kind of number. Its values support + − × ÷, and its methods supply the rest.

    Arithmetic on the values belongs inside ``with domain:``.
    """

    def __enter__(self) -> None:
        pass

    def __exit__(self, *error: object) -> None:
        pass

    def run(self, recipe: Callable[[Domain], Value]) -> Value:
        return recipe(self)

    add = staticmethod(operator.add)
    multiply = staticmethod(operator.mul)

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

    if TYPE_CHECKING:

        def convert(self, number: Exact) -> arb: ...

    rational = staticmethod(arb)
    exp = staticmethod(arb.exp)
    log = staticmethod(arb.log)

    def atom(self, atom: Atom) -> arb:
        return atom.enclose(self)

    def __reduce__(self) -> tuple[object, ...]:
        return balls, (self.precision,)


class Floats(Domain):
    """Floats, or numpy arrays of them. No exact result is computed here."""

    def convert(self, number: Exact) -> float:
        return to_float(number)

    rational = convert
    exp = staticmethod(np.exp)  # type: ignore[assignment]
    log = staticmethod(np.log)  # type: ignore[assignment]

    def __reduce__(self) -> str:
        return "FLOATS"


EXACT = ExactDomain()
FLOATS = Floats()


@functools.cache
def balls(precision: int) -> Balls:
    """Return the one domain of this precision, under which computed values are cached."""
    return Balls(precision)


BALLS = balls(START_PRECISION)


def rebuilt(number: Exact, replace: Callable[[Constant], Exact]) -> Exact:
    """Repeat the operations that made a number, on `replace(node)` for each node that has none."""
    made: dict[int, Exact] = {}
    for node in nodes_of([number]):
        check_time()
        arguments = [made.get(id(each), each) for each in node.arguments]
        made[id(node)] = node.compute(EXACT, *arguments) if arguments else replace(node)
    return made.get(id(number), number)


def ball(number: Exact, domain: Balls = BALLS) -> arb:
    """Return a ball that holds `number`."""
    if isinstance(number, Constant):
        if number.symbolic:
            raise QueryError("This needs a number, but it depends on a symbol. Give that a value.")
        if (known := number.values.get(domain)) is not None:
            return known
    with domain:
        return domain.convert(number)


def to_float(number: Exact) -> float:
    """Return `number` as a float, to within one unit in the last place."""
    if not isinstance(number, Constant):
        try:
            return float(number)
        except OverflowError:
            return math.inf if number > 0 else -math.inf
    for precision in _FLOAT_PRECISIONS:
        if (value := ball(number, balls(precision))).rel_accuracy_bits() >= 60:
            return float(value)
        if abs(value) < _UNDERFLOW:  # what is too small for a float needs no proof that it is zero
            return 0.0
    raise BudgetExceededError(f"A number cannot be settled within {precision:,} bits.")
