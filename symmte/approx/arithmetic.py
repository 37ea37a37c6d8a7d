"""The floating-point numbers of the approximate engines, and the ways in and out of them.

Machine floats are safe while every term is positive and nothing leaves their range. Otherwise the
same algorithm runs in Arb's floats, whose exponent has no limit and whose precision can rise.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

import numpy as np
from flint import arb

from _exact_core.errors import BudgetExceededError
from symmte.algebra import trees
from symmte.algebra.leaves import UNIT, Leaf, Monomial
from symmte.algebra.trees import Tree
from symmte.numbers.constants import Exact, Value
from symmte.numbers.domains import Floats, balls
from symmte.numbers.signs import to_float
from symmte.paper.boxes import Geometry

T = TypeVar("T")

_PRECISIONS = (128, 512, 2048, 8192)
_ENOUGH_BITS = 60


class _GuardedFloats(Floats):
    """numpy's scalars, which can report overflow and underflow. Rates are floats here too."""

    def convert(self, number: Exact | float) -> float:
        value = number if isinstance(number, float) else to_float(number)
        if not 1e-300 < abs(value) < 1e300 and number != 0:
            raise FloatingPointError
        return np.float64(value)

    rational = convert

    def exp(self, value: float) -> float:  # type: ignore[override]
        if abs(value) > 600:
            raise FloatingPointError
        return math.exp(value)


_GUARDED = _GuardedFloats()


def in_floating_point(sources: Sequence[Tree], run: Callable[[list[Tree], Geometry], T]) -> T:
    """Convert exact trees, and call `run` on them, again in wider numbers if these fall short."""
    with suppress(FloatingPointError), np.errstate(all="raise"):
        return run([trees.map_leaves(tree, _in_floats) for tree in sources], Geometry(_GUARDED))
    for precision in _PRECISIONS:
        domain = balls(precision)
        with suppress(FloatingPointError), domain:
            return run([trees.convert(tree, domain) for tree in sources], Geometry(domain))
    raise BudgetExceededError(
        f"Terms cancel beyond {_PRECISIONS[-1]:,} bits of precision. Use an exact method."
    )


def _in_floats(leaf: Leaf) -> Leaf:
    """Convert a leaf in which nothing can cancel."""
    terms = []
    for monomial, coefficient in leaf.terms.items():
        value = _GUARDED.convert(coefficient)
        if value < 0 or any(power for _, power, _ in monomial.factors):
            raise FloatingPointError
        factors = tuple([(z, 0, float(_GUARDED.convert(b))) for z, _, b in monomial.factors])
        terms.append((Monomial(factors) if factors else UNIT, value))
    return Leaf.collect(terms)


def require_accuracy(value: Value) -> float | arb:
    """Return a number that rounding has spared, or else have `in_floating_point` try again."""
    if isinstance(value, arb) and value.rel_accuracy_bits() < _ENOUGH_BITS:
        raise FloatingPointError
    return value
