"""Reading evidence: which variables it speaks of, and what it says of a discrete one."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence

from _exact_core.aliases import Name
from _exact_core.errors import QueryError, asking
from _exact_core.labels import is_pandas, per_state
from _exact_core.names import is_missing, position, resolve


def observed_items(evidence: object, variables: Collection[Name]) -> dict[Name, object]:
    """Return what a mapping or a Series says of each variable, under the variable's own name.

    A missing value (None, NaN or pandas.NA) means that the variable was not observed.

    >>> observed_items({"Rain": "yes", "Wind": None}, ["Rain", "Wind"])
    {'Rain': 'yes'}
    """
    if evidence is None:
        return {}
    if is_pandas(evidence) and evidence.ndim == 2:
        raise QueryError("Evidence is one record, such as table.iloc[0]. query_many takes a table.")
    if not hasattr(evidence, "items"):
        raise QueryError(f"Evidence maps variables to their values, and {evidence!r:.60} does not.")
    found: dict[Name, object] = {}
    for key, value in evidence.items():
        given = key if isinstance(key, str) else getattr(key, "name", key)
        name = resolve(given, variables, "variable")
        if not is_missing(value):
            if name in found:
                raise QueryError(f"The evidence gives {name} twice.")
            found[name] = value
    return found


def discrete_finding(
    value: object, variable: Name, states: Sequence[Name]
) -> int | set[int] | list[object]:
    """Read what is known of a discrete variable.

    A state gives its position, and a collection of states gives the set of their positions.
    A mapping or a Series is a likelihood. It gives the list of its values in the order of the
    states, which the caller converts to its own kind of number.

    >>> [discrete_finding(v, "X", ["a", "b"]) for v in ("b", ["b", "a"], {"b": 0.2, "a": 0.9})]
    [1, {0, 1}, [0.9, 0.2]]
    """
    if isinstance(value, str) or not isinstance(value, Iterable) or getattr(value, "ndim", 1) == 0:
        return position(value, states, variable)
    if isinstance(value, Mapping) or is_pandas(value):
        with asking():
            return per_state(value, variable, states, f"The likelihood of {variable}")
    listed = list(value)
    advice = f"Give a likelihood for {variable} as a dict with a number for each state."
    if any(isinstance(each, float) for each in listed):
        raise QueryError(f"A list is a set of states, and {listed!r:.60} holds floats. {advice}")
    chosen = {position(state, states, variable) for state in listed}
    if len(chosen) < len(listed):
        raise QueryError(f"A list is a set of states, and {listed!r:.60} repeats one. {advice}")
    return chosen
