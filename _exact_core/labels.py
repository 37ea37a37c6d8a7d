"""Reading rows and tables by their labels. pandas objects are recognised without importing it."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, TypeGuard

from _exact_core.aliases import Name
from _exact_core.errors import ModelError
from _exact_core.names import in_order, matches, position

if TYPE_CHECKING:
    import pandas

# Some discrete variables in order, each with its states.
Axes = Sequence[tuple[Name, Sequence[Name]]]


def is_pandas(value: object) -> TypeGuard[pandas.Series | pandas.DataFrame]:
    """Tell whether `value` is a pandas Series or DataFrame."""
    return hasattr(value, "iloc")


def from_pandas(table: object, variables: Sequence[Name]) -> object:
    """Convert a Series or a DataFrame to dicts that are nested in the order of `variables`.

    An axis, or a level of an axis, that is named after one of the variables belongs to it. The
    others belong to the remaining variables in order, with the index before the columns.
    Anything that does not come from pandas is returned as it is.

    >>> import pandas
    >>> table = pandas.DataFrame({"dry": ["p", "q"]}, index=["on", "off"])
    >>> from_pandas(table.rename_axis(index="Pump", columns="Soil"), ["Soil", "Pump"])
    {'dry': {'on': 'p', 'off': 'q'}}
    """
    if not is_pandas(table):
        return table
    order = _level_order([name for axis in table.axes for name in axis.names], variables)
    columns = [((), table)] if table.ndim == 1 else table.items()
    nested: dict[Hashable, object] = {}
    for heading, column in columns:
        for label, value in zip(column.index, column.array, strict=True):
            labels = (*_as_tuple(label), *_as_tuple(heading))
            *path, last = (labels[level] for level in order or range(len(labels)))
            branch = nested
            for step in path:
                branch = branch.setdefault(step, {})  # type: ignore[assignment]
            if last in branch:
                raise ModelError(f"The label {', '.join(map(repr, labels))} occurs twice.")
            branch[last] = value
    return nested


def _level_order(levels: Sequence[object], variables: Sequence[Name]) -> list[int] | None:
    """Return the level that belongs to each variable, or None if no level names a variable."""
    named = {v: level for level, name in enumerate(levels) for v in matches(name, variables)}
    if not named:
        return None
    if len(levels) > len(variables) or not named.keys() <= set(variables[: len(levels)]):
        raise ModelError(f"The labels are for {list(levels)}, but must be for {list(variables)}.")
    unnamed = (level for level in range(len(levels)) if level not in named.values())
    return [named[v] if v in named else next(unnamed) for v in variables[: len(levels)]]


def _as_tuple(label: object) -> tuple[object, ...]:
    return label if isinstance(label, tuple) else (label,)


def per_state(
    values: object, variable: Name, states: Sequence[Name], what: str, default: object = None
) -> list[object]:
    """List a value for each state, from a list in their order or from values labelled by them.

    `what` names the values in errors. If there is a `default`, labelled values may omit states.

    >>> per_state({"no": 0.7, "yes": 0.3}, "Rain", ["yes", "no"], "P(Rain)")
    [0.3, 0.7]
    """
    return split_table(values, [(variable, states)], what, default)


def split_table(table: object, axes: Axes, what: str, default: object = None) -> list[object]:
    """Split a table over `axes` into one part for each state of the first variable.

    The table may be nested lists, one flat list with the last variable running fastest, nested
    mappings, a mapping from tuples of states, a Series or a DataFrame. `what` and `default` are
    as in `per_state`.

    >>> split_table({("a", 0): 1, ("b", 0): 2}, [("X", ["b", "a"]), ("Y", [0])], "P(X, Y)")
    [{(0,): 2}, {(0,): 1}]
    """
    variable, states = axes[0]
    table = from_pandas(table, [name for name, _ in axes])
    if isinstance(table, Mapping):
        parts = _labelled_parts(table.items(), axes, what)
        if default is None and len(parts) < len(states):
            absent = next(state for i, state in enumerate(states) if i not in parts)
            raise ModelError(f"{what} has no value for {variable}={absent}.")
        return [parts.get(i, default) for i in range(len(states))]
    if isinstance(table, str) or not isinstance(table, Iterable):
        raise ModelError(f"{what} needs a value for each state of {variable}, not {table!r:.60}.")
    listed = in_order(table, f"values of {what}")
    if len(listed) == len(states):
        return listed
    if len(listed) != math.prod(len(names) for _, names in axes):
        raise ModelError(f"{what} has {len(listed)} values for {len(states)} states of {variable}.")
    size = len(listed) // len(states)
    return [listed[start : start + size] for start in range(0, len(listed), size)]


def entries(table: object, axes: Axes, what: str) -> list[object]:
    """List all the entries of a table that `split_table` can read, with the last axis fastest."""
    if not axes:
        return [table]
    return [e for part in split_table(table, axes, what) for e in entries(part, axes[1:], what)]


def _labelled_parts(
    items: Iterable[tuple[object, object]], axes: Axes, what: str
) -> dict[int, object]:
    variable, states = axes[0]
    parts: dict[int, object] = {}
    groups: dict[int, dict[tuple[object, ...], object]] = {}
    for label, value in items:
        first, *rest = labels = _as_tuple(label) or (label,)
        if len(labels) > len(axes):
            raise ModelError(f"{what} has the label {label!r}, which names too many states.")
        index = position(first, states, variable)
        if index in parts or (index in groups and not rest):
            raise ModelError(f"{what} is given twice for {variable}={states[index]}.")
        if rest:
            groups.setdefault(index, {})[tuple(rest)] = value
        else:
            parts[index] = value
    return {**parts, **groups}
