"""Directed acyclic graphs, given as a mapping from each variable to its parents.

Queries use these plain functions because importing networkx takes longer than most queries do.
"""

from __future__ import annotations

import graphlib
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from _exact_core.errors import ExactError, ModelError

V = TypeVar("V", bound=Hashable)

_CYCLES_REPORTED = 10


def topological_order(
    parents: Mapping[V, Sequence[V]], place: Callable[[V], str | None] = lambda _: None
) -> list[V]:
    """List the variables with parents first. `place` locates one in a file, for the error."""
    errors: list[ExactError] = []
    rest = dict(parents)
    for _ in range(_CYCLES_REPORTED):
        try:
            order = list(graphlib.TopologicalSorter(rest).static_order())
            break
        except graphlib.CycleError as error:
            cycle = error.args[1]
        names = [str(variable) for variable in cycle]
        path = " -> ".join(names if len(names) <= 20 else [*names[:10], "...", *names[-9:]])
        errors.append(ModelError(f"The network has a cycle: {path}.", place(cycle[0])))
        rest.update(dict.fromkeys(cycle, ()))
    if errors:
        errors[0].others = errors[1:]
        raise errors[0]
    return order


def ancestral_set(parents: Mapping[V, Iterable[V]], variables: Iterable[V]) -> set[V]:
    """Return `variables` with all their ancestors. To a query on them, the rest are barren."""
    found = set(variables)
    pending = list(found)
    while pending:
        for parent in parents[pending.pop()]:
            if parent not in found:
                found.add(parent)
                pending.append(parent)
    return found


def connected_scopes(scopes: Sequence[Iterable[V]], variables: Iterable[V]) -> set[int]:
    """Return the positions of the scopes that a path of shared variables links to `variables`.

    Among the potentials of an ancestral set, with the observed variables taken out of their
    scopes, all the others are d-separated from `variables`.
    """
    holders: dict[V, list[int]] = {}
    for position, scope in enumerate(scopes):
        for variable in scope:
            holders.setdefault(variable, []).append(position)
    reached: set[int] = set()
    pending = list(variables)
    while pending:
        for position in holders.pop(pending.pop(), ()):
            if position not in reached:
                reached.add(position)
                pending.extend(scopes[position])
    return reached


def connected_parts(parents: Mapping[V, Sequence[V]]) -> Iterator[list[V]]:
    """Yield the variables of each part of a graph that no arc joins to another."""
    names, families = list(parents), [(name, *own) for name, own in parents.items()]
    rest = set(range(len(names)))
    while rest:
        rest -= (part := connected_scopes(families, [names[min(rest)]]))
        yield [names[position] for position in sorted(part)]
