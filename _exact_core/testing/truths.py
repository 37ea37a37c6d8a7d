"""Exact answers as plain data, which is what the cache and the suites store."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from _exact_core.errors import FormatError
from _exact_core.formats.native import Field
from _exact_core.names import ByName, Name
from _exact_core.rationals import MAX_DIGITS, rounded_decimal, to_fraction, to_rational

Floats: TypeAlias = NDArray[np.float64]
Json: TypeAlias = dict[str, object]


@dataclass(frozen=True)
class Impossible:
    """The exact answer when the evidence has probability zero. An engine must then refuse."""

    def to_json(self, digits: int) -> Json:
        return {"impossible": True}


class ExactProbabilities(ByName[Fraction]):
    """A dict with the exact probability of each state, as a Fraction.

    If `digits` is not None, the probabilities are irrational, and correctly rounded to that many.
    """

    what = "state"

    def __init__(self, values: Mapping[Name, Fraction], digits: int | None = None) -> None:
        super().__init__(values)
        self.digits = digits

    @property
    def error(self) -> Fraction:
        """A bound on the error of any value."""
        return Fraction(0) if self.digits is None else Fraction(1, 10**self.digits)

    def moments(self) -> tuple[Fraction, Fraction]:
        """Return the mean and the variance. The states must be numbers."""
        pairs = [(to_fraction(to_rational(state)), p) for state, p in self.items()]
        mean = sum((x * p for x, p in pairs), Fraction(0))
        return mean, sum(((x - mean) ** 2 * p for x, p in pairs), Fraction(0))

    def to_json(self, digits: int) -> Json:
        rational = self.digits is None
        return {
            "states": list(self),
            "probabilities": [_number_to_json(p, digits, rational) for p in self.values()],
        }


class ExactIntervals(ByName[tuple[Fraction, Fraction]]):
    """A dict with the exact lower and upper probability of each state, as two Fractions."""

    what = "state"
    error = Fraction(0)

    def to_json(self, digits: int) -> Json:
        pairs = [[_number_to_json(end, digits, True) for end in pair] for pair in self.values()]
        return {"states": list(self), "intervals": pairs}


class ExactCurve(ABC):
    """The posterior of a continuous variable. Only symmte has these, as its `ExactDensity`."""

    @abstractmethod
    def to_json(self, digits: int) -> Json:
        """Return the pieces of the density."""


Truth: TypeAlias = Impossible | ExactProbabilities | ExactIntervals | ExactCurve


def _number_to_json(value: Fraction, digits: int, rational: bool) -> dict[str, str]:
    number = to_rational(value)
    entry = {"decimal": rounded_decimal(number, digits)}
    if rational and len(fraction := str(number)) <= MAX_DIGITS:
        entry["fraction"] = fraction
    return entry


def _number_from_json(field: Field) -> Fraction:
    return to_fraction(field["fraction" if "fraction" in field else "decimal"].rational())


def discrete_truth_from_json(field: Field, digits: int) -> Truth:
    """Read any exact answer but a density."""
    if "impossible" in field and field["impossible"].boolean():
        return Impossible()
    states = field["states"].names()
    if len(set(states)) < len(states) or not states:
        raise FormatError(f"{field.path} must list each state once.", field.place)
    if "intervals" in field:
        pairs = (pair.elements(2) for pair in field["intervals"].elements(len(states)))
        ends = ((_number_from_json(low), _number_from_json(high)) for low, high in pairs)
        return ExactIntervals(zip(states, ends, strict=True))
    entries = field["probabilities"].elements(len(states))
    values = dict(zip(states, map(_number_from_json, entries), strict=True))
    return ExactProbabilities(values, None if all("fraction" in e for e in entries) else digits)
