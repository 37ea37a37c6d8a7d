"""What learning needs in both packages: the graph, the states of each column, and their counts."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from _exact_core.aliases import Labelled, Name, StateLike, VariableLike
from _exact_core.budget import check_size
from _exact_core.errors import ModelError, building
from _exact_core.graphs import topological_order
from _exact_core.names import (
    checked_name,
    checked_names,
    in_order,
    is_number,
    is_truth_value,
    is_whole,
    position,
    resolve,
)
from _exact_core.records import MISSING, Codes, Column, Records

MAX_WHOLE_STATES = 10
MAX_COUNTS = 10_000_000

_NUMERAL = re.compile(r"-?(?:0|[1-9]\d*+)(?:\.\d++)?")


class _Digraph(Protocol):
    def is_directed(self) -> bool: ...


class _AgrumGraph(Protocol):
    def arcs(self) -> Iterable[tuple[int, int]]: ...


GraphLike: TypeAlias = Iterable[Sequence[VariableLike]] | _Digraph | _AgrumGraph
# The columns to take as discrete, or for some columns True, False or the list of their states.
DiscreteLike: TypeAlias = Name | Iterable[Name] | Labelled[bool | Sequence[StateLike]] | None


@building()
def read_graph(graph: object, columns: Collection[Name]) -> dict[Name, tuple[Name, ...]]:
    """Return the parents of each variable, with every variable listed after its parents.

    With (parent, child) pairs, every column is a variable. A directed graph of networkx, pgmpy or
    pyAgrum has its own variables, and the other columns are left out.

    >>> read_graph([("Rain", "Wet")], ["Wet", "Rain", "Wind"])
    {'Rain': (), 'Wet': ('Rain',), 'Wind': ()}
    """
    nodes, edges = _nodes_and_edges(graph, columns)
    used = {resolve(node, columns, "column") for node in nodes}
    parents: dict[Name, dict[Name, None]] = {name: {} for name in columns if name in used}
    for edge in edges:
        if isinstance(edge, str | Set) or not isinstance(edge, Collection) or len(edge) != 2:
            raise ModelError(f"An edge is a pair (parent, child), not {edge!r:.60}.")
        parent, child = (resolve(end, columns, "column") for end in edge)
        parents[child][parent] = None
    listed = {name: tuple(own) for name, own in parents.items()}
    order = topological_order(listed)
    # Keep the order of the columns as far as the graph allows.
    rank = {name: place for place, name in enumerate(listed)}
    for name in reversed(order):
        for parent in listed[name]:
            rank[parent] = min(rank[parent], rank[name])
    return {name: listed[name] for name in sorted(order, key=rank.__getitem__)}


def _nodes_and_edges(
    graph: object, columns: Collection[Name]
) -> tuple[Iterable[object], Iterable[object]]:
    if hasattr(graph, "arcs") and hasattr(graph, "variable") and hasattr(graph, "nodes"):
        names = {node: graph.variable(node).name() for node in graph.nodes()}
        return names.values(), [(names[tail], names[head]) for tail, head in sorted(graph.arcs())]
    if hasattr(graph, "is_directed") and hasattr(graph, "nodes") and hasattr(graph, "edges"):
        if not graph.is_directed() or getattr(graph, "undirected_edges", None):
            raise ModelError("The graph has edges without a direction. Give each of them one.")
        return graph.nodes(), graph.edges()
    if isinstance(graph, str | Mapping) or not isinstance(graph, Iterable):
        raise ModelError(
            "The edges are (parent, child) pairs, a networkx DiGraph, a pgmpy model or a pyAgrum "
            f"BayesNet, not {graph!r:.60}."
        )
    return columns, sorted(graph, key=repr) if isinstance(graph, set | frozenset) else graph


class Coded(NamedTuple):
    """A discrete column: its states, and for each record the position of its state, or MISSING."""

    states: tuple[Name, ...]
    codes: Codes


@building()
def discrete_columns(
    records: Records, variables: Iterable[Name], discrete: DiscreteLike = None
) -> dict[Name, Coded]:
    """Return those of `variables` whose columns are discrete. The others are continuous.

    Text, categories and truth values are discrete, and so are whole numbers with at most ten
    different values. `discrete` lists further columns to take as discrete. It may also map a
    column to True, to False, or to the list of its states, which can include unseen ones.

    >>> from _exact_core.records import read_records
    >>> records = read_records({"Legs": [4.0, 2.0, None], "Mass": [0.5, 1.5, 2]})
    >>> discrete_columns(records, ["Legs", "Mass"])
    {'Legs': Coded(states=(2, 4), codes=array([ 1,  0, -1]))}
    """
    wishes = {resolve(name, records.columns, "column"): wish for name, wish in _wishes(discrete)}
    coded = {}
    for name in variables:
        column = records.columns[name]
        if column.values.dtype.kind in "mM":
            raise ModelError(
                f"The column {name} holds dates or durations. Convert them to numbers or to text."
            )
        wish = wishes[name] if name in wishes else _is_discrete(column)
        if not is_truth_value(wish):
            coded[name] = _coded(column, in_order(wish, f"states of {name}"))
        elif wish:
            coded[name] = _coded(column, column.categories)
    return coded


def _wishes(discrete: DiscreteLike) -> Iterable[tuple[object, object]]:
    if discrete is None:
        return []
    if hasattr(discrete, "items"):
        return list(discrete.items())
    return [(name, True) for name in ([discrete] if isinstance(discrete, Name) else discrete)]


def _is_discrete(column: Column) -> bool:
    if column.categories is not None:
        return True
    if column.values.dtype.kind == "f" and (np.modf(column.values)[0] > 0).any():
        return False  # the usual case, seen without listing the values
    values = column.distinct[0]
    others = [value for value in values if not is_number(value)]
    if not others:
        return len(values) <= MAX_WHOLE_STATES and all(map(is_whole, values))
    if any(is_number(value) and not is_whole(value) for value in values):
        raise ModelError(
            f"The column {column.name} mixes numbers with {others[0]!r:.60}. "
            "Write a missing value as None or NaN, or list the column in discrete=."
        )
    # One word, such as a unit, makes pandas read a whole column of measurements as text.
    numerals = {text for text in others if isinstance(text, str) and _NUMERAL.fullmatch(text)}
    are_measured = len(numerals) > MAX_WHOLE_STATES or any("." in text for text in numerals)
    if are_measured and (words := [value for value in others if value not in numerals]):
        raise ModelError(
            f"The column {column.name} has numbers as text, and also {words[0]!r:.60}. Drop any "
            "row of units or totals and apply pandas.to_numeric, or list the column in discrete=."
        )
    return True


def _coded(column: Column, declared: Sequence[object] | None) -> Coded:
    values, codes = column.distinct
    ordered = declared or sorted(values, key=lambda v: (0, v) if is_number(v) else (1, str(v)))
    # The number 1 and the text "1" in one column are the same state.
    by_text = {str(name): name for name in (_state_name(v, column) for v in ordered)}
    states = checked_names(list(by_text.values()), f"states of {column.name}")
    if not states:
        raise ModelError(f"The column {column.name} has no values, so its states are unknown.")
    places = {text: place for place, text in enumerate(by_text)}
    names = (_state_name(value, column) for value in values)
    found = [
        places[str(n)] if str(n) in places else position(n, states, column.name) for n in names
    ]
    return Coded(states, np.array([*found, MISSING])[codes])


def _state_name(value: object, column: Column) -> Name:
    """Name a state. Text stands for a fraction, or for a category such as a range of pandas.cut."""
    if is_whole(value) or is_truth_value(value) or not (is_number(value) or column.categories):
        return checked_name(value, f"a state of {column.name}")
    return str(value)


def count_records(family: Sequence[Coded], with_missing: bool = False) -> NDArray[np.intp]:
    """Count the records in each configuration of some columns, with an axis for each column.

    Records with a missing value are left out. If `with_missing` is true, each axis has one more
    place at its end, which counts them.

    >>> count_records([Coded(("a", "b"), np.array([0, 0, 1, MISSING]))], with_missing=True)
    array([2, 1, 1])
    """
    shape = [len(column.states) + with_missing for column in family]
    check_size(math.prod(shape), MAX_COUNTS, "counts for one table", "Use fewer parents or states.")
    codes = np.array([column.codes for column in family])
    if not with_missing:
        codes = codes[:, (codes != MISSING).all(axis=0)]
    cells = np.ravel_multi_index(tuple(codes), shape, mode="wrap")
    return np.bincount(cells, minlength=math.prod(shape)).reshape(shape)
