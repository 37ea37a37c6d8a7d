"""Exact arrays: numpy arrays of Python integers, which never overflow or round."""

from __future__ import annotations

import math
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from _exact_core.rationals import to_fraction, to_rational
from credal_exact.model.effort import spend

Array = NDArray[Any]
Row = tuple[Fraction, ...]

# The most by which one operation in floats changes a number, as a share of it.
ROUNDOFF = 2.0**-53


def exact(value: object) -> Fraction:
    """Convert a number or its text to a Fraction. A float means its shortest decimal."""
    # A Fraction made of numpy's integers keeps them, and they would overflow.
    if type(value) is Fraction and type(value.numerator) is type(value.denominator) is int:
        return value
    return to_fraction(to_rational(value))


def over_common_denominator(values: Iterable[Fraction]) -> tuple[list[int], int]:
    """Return the numerators of `values` over their least common denominator, and that.

    >>> over_common_denominator([Fraction(1, 2), Fraction(1, 3)])
    ([3, 2], 6)
    """
    ratios = [value.as_integer_ratio() for value in values]
    common = math.lcm(*{denominator for _, denominator in ratios})
    return [numerator * (common // denominator) for numerator, denominator in ratios], common


def integer_array(fractions: Array) -> tuple[Array, int]:
    """Return an array of Fractions as an array of integers and its denominator."""
    numerators, denominator = over_common_denominator(fractions.flat)
    return np.array(numerators, object).reshape(fractions.shape), denominator


def distinct(points: Array) -> Array:
    """Return the position of the first copy of each row of `points`."""
    spend(100 + (10 * len(points) + points.size) * length_cost(points))
    first: dict[tuple[int, ...], int] = {}
    for position, point in enumerate(map(tuple, points.tolist())):
        first.setdefault(point, position)
    return np.array(list(first.values()))


def length_cost(points: Array) -> int:
    """Estimate the steps of a pass over one entry, from the lengths of some of them."""
    return 1 + max(map(int.bit_length, points.flat[:: 1 + points.size // 8])) // 300


def quotients(numerators: Array, denominators: Array | int) -> Array:
    """Divide into floats. Python rounds each quotient once, however long the integers are."""
    spend(100 + 4 * numerators.size * length_cost(numerators))
    return np.asarray(numerators / denominators, float, order="C")
