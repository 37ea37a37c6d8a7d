"""Reading the states, numbers and functions of an engine's answer, and naming what is amiss."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterable, Mapping, Sequence, Set, Sized
from decimal import Decimal
from fractions import Fraction
from typing import Any, cast

import numpy as np

from _exact_core.aliases import Name
from _exact_core.errors import UnknownNameError
from _exact_core.labels import is_pandas
from _exact_core.names import is_missing, resolve
from _exact_core.rationals import to_fraction, to_rational
from _exact_core.testing.forms import Function, Intervals, Samples
from _exact_core.testing.truths import Floats


class Defect(Exception):
    """An answer fails before any distance is measured. `failure` names how."""

    def __init__(self, failure: str, message: str) -> None:
        super().__init__(message)
        self.failure = failure


def unwrapped(answer: Any) -> object:
    """Convert a factor of pgmpy, a tensor of pyAgrum or a DataFrame to a plainer form."""
    if hasattr(answer, "state_names") and len(answer.variables) == 1:
        states = answer.state_names[answer.variables[0]]
        return dict(zip(states, answer.values.tolist(), strict=True))
    if hasattr(answer, "nbrDim") and answer.nbrDim() == 1:
        return dict(zip(answer.variable(0).labels(), answer.tolist(), strict=True))
    if is_pandas(answer) and answer.ndim == 2:
        for frame in (answer, answer.T):
            if "lower" in frame.columns and "upper" in frame.columns:
                return Intervals(frame["lower"], frame["upper"])
        if "probability" in answer.columns:
            return answer["probability"]
        if 1 not in answer.shape:
            message = "A DataFrame needs one row, one column, or the columns lower and upper."
            raise Defect("malformed", message)
        return unwrapped((answer if len(answer) == 1 else answer.T).iloc[0])
    if is_pandas(answer) and answer.index.nlevels == 2:  # a row of a credal `query_many`
        return unwrapped(answer.unstack())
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
    if is_missing(value):
        raise Defect("not finite", f"{what} is {'NaN' if isinstance(value, float) else value}.")
    try:
        if not isinstance(value, numbers.Rational | str):
            if not math.isfinite(rounded := float(cast(float, value))):
                raise Defect("not finite", f"{what} is {_spelt(rounded)}.")
            value = value if isinstance(value, Decimal) else rounded
        return to_fraction(to_rational(value))
    except (TypeError, ValueError):
        raise Defect("malformed", f"{what} is {value!r:.60}, which is no number.") from None


def finite_floats(values: object, what: str, count: int | None = None) -> Floats:
    """Read a flat array of an engine's numbers, of which there must be `count` if that is given."""
    if is_pandas(values) and values.index.dtype.name.startswith(("interval", "category")):
        values = values.sort_index()  # the values are labelled by their bins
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


def read_weights(answer: Samples) -> Floats:
    """Return the weight of each draw, with the greatest at 1."""
    if not isinstance(answer.values, Sized) or isinstance(answer.values, str | Mapping | Set):
        raise Defect("malformed", "The draws must be a list or an array.")
    if is_pandas(answer.values) and answer.values.ndim == 2:
        raise Defect("malformed", "The draws must be the target's column, not a whole DataFrame.")
    if answer.weights is not None and answer.log_weights is not None:
        raise Defect("malformed", "Give either weights or log_weights.")
    count = len(answer.values)
    if answer.log_weights is not None:
        given = _aligned(answer.log_weights, answer.values)
        are_floats = isinstance(given, np.ndarray) and given.dtype.kind == "f"
        logs = np.asarray(given, dtype=float if are_floats else object)
        never = logs == -math.inf
        logs = finite_floats(np.where(never, 0, logs), "log weights", count)
        logs = np.where(never, -math.inf, logs)
        return np.zeros(count) if never.all() else np.asarray(np.exp(logs - logs.max()))
    if answer.weights is None:
        return np.ones(count)
    weights = finite_floats(_aligned(answer.weights, answer.values), "weights", count)
    if (weights < 0).any():
        raise Defect("negative", f"A draw has the weight {weights.min():.6g}.")
    return weights / weights.max() if weights.any() else weights


def _aligned(weights: object, values: object) -> object:
    """If the draws and their weights are both Series, pair them by their labels."""
    if not (is_pandas(weights) and is_pandas(values)) or weights.index.equals(values.index):
        return weights
    if not (weights.index.is_unique and values.index.isin(weights.index).all()):
        raise Defect("malformed", "The weights do not have the labels of the draws.")
    return weights.loc[values.index]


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
