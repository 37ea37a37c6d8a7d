"""The forms in which engines answer, for those that a dict, an array or a function cannot tell."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from _exact_core.aliases import Name, RowLike
from _exact_core.errors import UnknownNameError
from _exact_core.names import resolve
from _exact_core.rationals import to_fraction, to_rational
from _exact_core.testing.truths import Floats

# An engine's function of a float, which may also take an array of floats.
Function = Callable[..., ArrayLike]


class Unsupported(Exception):
    """Raise this in an engine for a case that it does not claim to solve. The case is skipped."""


class Defect(Exception):
    """An answer fails before any distance is measured. `failure` names how."""

    def __init__(self, failure: str, message: str) -> None:
        super().__init__(message)
        self.failure = failure


@dataclass(frozen=True, eq=False)
class Samples:
    """Independent draws of the target: names of states, their positions, or numbers.

    Give `weights` or `log_weights` for importance sampling; their scale does not matter. For a
    Markov chain, `effective_size` is the number of independent draws that the sample is worth.
    """

    values: ArrayLike
    weights: ArrayLike | None = None
    _: KW_ONLY
    log_weights: ArrayLike | None = None
    effective_size: float | None = None


@dataclass(frozen=True, eq=False)
class Histogram:
    """The bins between `edges`, with their `masses`, their `densities`, or `counts` of draws."""

    edges: ArrayLike
    masses: ArrayLike | None = None
    _: KW_ONLY
    densities: ArrayLike | None = None
    counts: ArrayLike | None = None


@dataclass(frozen=True)
class Density:
    """A density as a function of a float or of an array, with any points at which it `jumps`."""

    function: Function
    jumps: ArrayLike = ()


@dataclass(frozen=True)
class Cdf:
    """A cumulative distribution function of a float or of an array."""

    function: Function


@dataclass(frozen=True, eq=False)
class Tabulated:
    """The density, the cdf or both at some `points`."""

    points: ArrayLike
    _: KW_ONLY
    pdf: ArrayLike | None = None
    cdf: ArrayLike | None = None


@dataclass(frozen=True, eq=False)
class Intervals:
    """Lower and upper probabilities that come apart, each as a dict or an array."""

    lower: RowLike
    upper: RowLike


def unwrapped(answer: Any) -> object:
    """Return a factor of pgmpy or a tensor of pyAgrum as a dict, and anything else as it is."""
    if hasattr(answer, "state_names") and len(answer.variables) == 1:
        states = answer.state_names[answer.variables[0]]
        return dict(zip(states, answer.values.tolist(), strict=True))
    if hasattr(answer, "nbrDim") and answer.nbrDim() == 1:
        return dict(zip(answer.variable(0).labels(), answer.tolist(), strict=True))
    return answer


def by_state(answer: object, states: Sequence[Name]) -> list[object]:
    """List the value of each state, from a mapping or a sequence."""
    if hasattr(answer, "items"):
        return _by_name(answer.items(), states)
    answer = answer.tolist() if hasattr(answer, "tolist") else answer
    if isinstance(answer, str | set | frozenset) or not isinstance(answer, Iterable):
        raise Defect("malformed", "A discrete target needs a value for each state.")
    values = list(answer)
    if len(values) != len(states):
        failure = "missing state" if len(values) < len(states) else "unknown state"
        hint = " If they are draws, return Samples(...)." * (len(values) > len(states))
        message = f"The answer has {len(values)} values for {len(states)} states."
        raise Defect(failure, message + hint)
    return values


def _by_name(items: Iterable[tuple[object, object]], states: Sequence[Name]) -> list[object]:
    values: dict[Name, object] = {}
    for key, value in items:
        if (state := find_state(key, states)) in values:
            raise Defect("malformed", f"The answer gives the state {state!r} twice.")
        values[state] = value
    if missing := [state for state in states if state not in values]:
        raise Defect("missing state", f"The answer has nothing for the state {missing[0]!r}.")
    return [values[state] for state in states]


def find_state(name: object, states: Sequence[Name]) -> Name:
    """Return the state that an engine means by `name`."""
    try:
        return resolve(name, states, "state of the target")
    except UnknownNameError as error:
        raise Defect("unknown state", str(error)) from None


def exact_number(value: object, what: str) -> Fraction:
    """Read one of an engine's numbers, without rounding it if it is rational."""
    try:
        if not isinstance(value, numbers.Rational | Fraction):
            if not math.isfinite(rounded := float(cast(float, value))):
                raise Defect("not finite", f"{what} is {_spelt(rounded)}.")
            value = value if isinstance(value, Decimal) else rounded
        return to_fraction(to_rational(value))
    except (TypeError, ValueError):
        raise Defect("malformed", f"{what} is {value!r:.60}, which is no number.") from None


def finite_floats(values: object, what: str, count: int | None = None) -> Floats:
    """Read a flat array of an engine's numbers, of which there must be `count` if that is given."""
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError, OverflowError):
        raise Defect("malformed", f"The {what} are not an array of numbers.") from None
    if array.ndim != 1 or count not in (None, len(array)):
        wanted = "a flat array" if count is None else f"{count} numbers"
        raise Defect("malformed", f"The {what} have the shape {array.shape}, not {wanted}.")
    if (bad := np.flatnonzero(~np.isfinite(array))).size:
        raise Defect("not finite", f"The {what} have {_spelt(array[bad[0]])} at position {bad[0]}.")
    return array


def evaluate(function: Function, points: Floats, what: str) -> Floats:
    """Call an engine's function on all points at once if it can, or else on each."""
    try:
        values = np.asarray(function(points.copy()), dtype=float)
    except Exception:
        values = np.empty(())
    if values.shape != points.shape:
        values = np.array([_value_at(function, x, what) for x in points.tolist()])
    if (bad := np.flatnonzero(~np.isfinite(values))).size:
        message = f"The {what} is {_spelt(values[bad[0]])} at {points[bad[0]]:.9g}."
        raise Defect("not finite", message)
    return values


def _value_at(function: Function, x: float, what: str) -> float:
    try:
        return float(np.asarray(function(x), dtype=float).item())
    except Exception as error:
        raise Defect("raised", f"The {what} raised {error!r} at {x:.9g}.") from None


def _spelt(value: float) -> str:
    return "NaN" if math.isnan(value) else str(value)
