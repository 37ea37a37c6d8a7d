"""Tables of floats with a proved bound on their relative error.

No entry is negative, so nothing cancels. With u the unit roundoff, a sum of n products of k
entries then has a relative error of at most (n + k) u plus that of its factors, in whatever order
it is computed. That holds unless a number leaves the range of floats. So each table also knows how
far its entries are from 1, and is rescaled by a power of two before a product could leave it.

A table may have one more axis, its last, which runs over the rows of a batch.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from flint import arb

from symmte.algebra.potentials import Array
from symmte.engine.tables import Table, einsum
from symmte.numbers.constants import Value

FloatType: TypeAlias = type[np.float64] | type[np.longdouble]

TOLERANCE = 0.99e-12  # the rest of 1e-12 covers the products of errors, and the last rounding
_MAX_OPERANDS = 8


class FloatTable(NamedTuple):
    """A multiple of a potential over `axes`, which is `values` times 2^`exponent`.

    Each entry is exactly 0, or lies between 2^-depth and 2^depth and has a relative error of at
    most `error`. In a batch the error and the exponent may be arrays over the rows. An infinite
    error marks a row of which nothing is proved.
    """

    axes: tuple[int, ...]
    values: Array
    error: float | Array
    depth: int
    exponent: int | Array = 0


class FloatTables:
    """The operations on tables of one `kind` of float, whose axes have the given `sizes`."""

    def __init__(self, sizes: Sequence[int], kind: FloatType = np.float64) -> None:
        self.sizes, self.kind = sizes, kind
        self.unit = float(np.finfo(kind).eps) / 2
        self._deepest = np.finfo(kind).maxexp // 2 - 12

    def whole_numbers(self, table: Table) -> FloatTable:
        """Do as `rounded`, but quickly, for whole numbers that are at most their denominator."""
        bits = table.denominator.bit_length()
        depth = 1 + bits - min(filter(None, table.values.flat), default=1).bit_length()
        if bits > 900 or depth > 160:
            return self.rounded(table)
        values: Array = table.values.astype(self.kind)
        return FloatTable(table.axes, values * 0.5**bits, self.unit, depth)

    def rounded(self, table: Table) -> FloatTable:
        """Round a table of whole numbers, rationals or balls. Its denominator is left out."""
        parts = [binary_parts(value) for value in table.values.flat]
        top = max([exponent for mantissa, exponent, _ in parts if mantissa], default=0)
        depth = 64 + top - min([exponent for mantissa, exponent, _ in parts if mantissa], default=0)
        if depth > self._deepest:
            return FloatTable(table.axes, np.zeros(table.values.shape, self.kind), math.inf, 0)
        mantissas = np.array([max(m, 0) for m, _, _ in parts], np.int64).astype(self.kind)
        values = np.ldexp(mantissas, [exponent - top if m else 0 for m, exponent, _ in parts])
        error = self.unit + max(error if m >= 0 else math.inf for m, _, error in parts)
        return FloatTable(table.axes, values.reshape(table.values.shape), error, depth, top)

    def contract(self, tables: Sequence[FloatTable], eliminated: frozenset[int]) -> FloatTable:
        """Multiply tables, and sum out the `eliminated` variables."""
        count = math.prod(map(self.sizes.__getitem__, eliminated))
        error: float | Array = (count + len(tables)) * self.unit
        exponent: int | Array = 0
        depth = count.bit_length()
        scope: set[int] = set()
        for table in tables:
            scope.update(table.axes)
            error, depth = error + table.error, depth + table.depth
            exponent = exponent + table.exponent
        if depth > self._deepest or len(tables) > _MAX_OPERANDS:
            if len(tables) > 2:
                halves = tables[: len(tables) // 2], tables[len(tables) // 2 :]
                return self.contract([self.contract(h, frozenset()) for h in halves], eliminated)
            return self.contract([self.rescaled(table) for table in tables], eliminated)
        kept = tuple(sorted(scope - eliminated))
        result = FloatTable(kept, einsum(tables, list(scope), kept), error, depth, exponent)
        return result if 2 * depth < self._deepest else self.rescaled(result)

    def rescaled(self, table: FloatTable) -> FloatTable:
        """Bring the largest entry of each row near 1. Give up a row with entries too far apart."""
        own = tuple(range(len(table.axes)))
        _, top = np.frexp(table.values.max(axis=own))
        values = np.ldexp(table.values, -top)
        _, bottom = np.frexp(np.min(values, axis=own, where=values > 0, initial=1))
        if (lost := bottom < 24 - self._deepest // 2).any():
            values, bottom = np.where(lost, 0, values), np.where(lost, 0, bottom)
            table = table._replace(error=np.where(lost, np.inf, table.error))
        depth = 2 - int(bottom.min())
        return FloatTable(table.axes, values, table.error, depth, table.exponent + top)

    def normalized(self, table: FloatTable) -> tuple[Array, float | Array]:
        """Divide each row by its sum. Return the relative error of the quotients too."""
        values, axes = table.values, len(table.axes)
        total = np.add.reduce(values, tuple(range(axes)))
        return values / total, 2 * table.error + (math.prod(values.shape[:axes]) + 1) * self.unit


def binary_parts(value: Value) -> tuple[int, int, float]:
    """Write a number as a mantissa of 63 bits times a power of two, with its relative error."""
    enclosure = value if isinstance(value, arb) else arb(value)
    if enclosure.contains(0):
        return 0, 0, 0 if enclosure == 0 else math.inf
    mantissa, exponent = map(int, enclosure.mid().man_exp())
    extra = mantissa.bit_length() - 63
    error = 2.0 ** -min(enclosure.rel_accuracy_bits() - 1, 62) + 2.0**-62
    return mantissa >> extra if extra > 0 else mantissa << -extra, exponent + extra, error
