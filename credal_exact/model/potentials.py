"""The algebra of the slides: potentials and extensive credal sets.

These are the definitions, for reading and for small examples. The algorithms that use them are in
`credal_exact.slides`. Queries run the same operations on arrays of integers, in `engine.factors`.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction

import numpy as np

from _exact_core.aliases import Labelled, Name, NumberLike, StateLike
from _exact_core.budget import check_size, check_time
from _exact_core.display import Displayed, Plotted
from _exact_core.errors import ModelError
from _exact_core.labels import entries
from _exact_core.names import ByName, checked_name, checked_names, position, resolve
from credal_exact.model.arrays import Array, exact, integer_array
from credal_exact.model.builder import TableLike
from credal_exact.model.nodes import Node

MAX_ENTRIES = 1_000_000


def _check_entries(count: int) -> None:
    check_size(count, MAX_ENTRIES, "fractions", "A query finds bounds without listing the set.")


class Potential(Displayed):
    """A map from the states of some variables to non-negative rational numbers.

    `values` are nested by variable, flat with the last variable fastest, or labelled by states.

    >>> prior = Potential({"A": ["a", "~a"]}, [0.3, 0.7])
    >>> table = Potential({"A": ["a", "~a"], "C": ["c", "~c"]}, [[0.2, 0.8], [0.6, 0.4]])
    >>> (prior * table).sum_out("A")
    Potential(C: 12/25, 13/25)
    """

    def __init__(
        self, states: Labelled[Sequence[StateLike]], values: TableLike | NumberLike
    ) -> None:
        self.states = ByName[tuple[Name, ...]]()
        for name, own in states.items():
            self.states[checked_name(name, "a variable")] = checked_names(own, f"states of {name}")
        shape = tuple(map(len, self.states.values()))
        if hasattr(values, "items"):
            given = np.array(entries(values, list(self.states.items()), "The potential"), object)
        else:
            given = np.array(values, object)
        if given.shape not in (shape, (math.prod(shape),)):
            raise ModelError(f"The values have the shape {given.shape}, and the states {shape}.")
        self.values: Array = np.array(list(map(exact, given.flat)), object).reshape(shape)
        if any(value < 0 for value in self.values.flat):
            raise ModelError(f"A potential cannot have the negative value {self.values.min()}.")
        self.values.flags.writeable = False

    @property
    def variables(self) -> tuple[Name, ...]:
        """The variables, in the order of the axes of `values`."""
        return tuple(self.states)

    def __getitem__(self, states: object) -> Fraction:
        """Return the value at a state of each variable."""
        given = states if isinstance(states, tuple) else (states,)
        if len(given) != len(self.states):
            raise ModelError(f"Give a state for each of {self.variables}, not {states!r}.")
        return exact(self.restrict(dict(zip(self.states, given, strict=True))).values.item())

    def __mul__(self, other: Potential) -> Potential:
        """Multiply pointwise, over the variables of both."""
        if not isinstance(other, Potential):
            return NotImplemented
        states = {**self.states, **other.states}
        _check_entries(math.prod(map(len, states.values())))
        return Potential(states, self.spread(states) * other.spread(states))

    def sum_out(self, *variables: object) -> Potential:
        """Marginalise `variables` away."""
        gone = {resolve(name, self.states, "variable of this potential") for name in variables}
        kept = {name: states for name, states in self.states.items() if name not in gone}
        return Potential(kept, self.values.sum(tuple(map(self.variables.index, gone))))

    def restrict(self, observed: Labelled[object]) -> Potential:
        """Instantiate variables at states, as P(c | A) does with P(C | A)."""
        index: dict[Name, int | slice] = dict.fromkeys(self.states, slice(None))
        kept = dict(self.states)
        for given, state in observed.items():
            name = resolve(given, kept, "variable of this potential")
            index[name] = position(state, kept.pop(name), name)
        return Potential(kept, self.values[tuple(index.values())])

    def dominates(self, other: Potential) -> bool:
        """Whether this is nowhere smaller than `other`, and somewhere larger."""
        return self.almost_dominates(other, 0) and self != other

    def almost_dominates(self, other: Potential, epsilon: NumberLike) -> bool:
        """Whether this ε-Pareto dominates `other`: (1 + ε) times it is nowhere smaller."""
        mine, theirs = _stacked([self, other])
        return bool(((1 + exact(epsilon)) * mine >= theirs).all())

    def spread(self, states: Mapping[Name, tuple[Name, ...]]) -> Array:
        """Return `values` with an axis for each of `states`, of length 1 where it is absent."""
        for name, own in self.states.items():
            if states[name] != own:
                raise ModelError(f"{name} has the states {own} and also {states[name]}.")
        axes = [self.variables.index(name) for name in states if name in self.states]
        shape = [len(states[name]) if name in self.states else 1 for name in states]
        return self.values.transpose(axes).reshape(shape)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Potential) or self.states != other.states:
            return False
        return bool(np.array_equal(self.values, other.spread(self.states)))

    def __hash__(self) -> int:
        return hash(tuple(self.spread(dict(sorted(self.states.items(), key=repr))).flat))

    def __repr__(self) -> str:
        shown = ", ".join(map(str, self.values.flat[:8])) + ", ..." * (self.values.size > 8)
        names = f"{', '.join(map(str, self.states))}: " if self.states else ""
        return f"Potential({names}{shown})"


class CredalSet(Plotted):
    """An extensive credal set: finitely many potentials over the same variables.

    Operations work member by member, and equal results count once.

    >>> coin = {"B": ["b", "~b"]}
    >>> both = CredalSet([Potential(coin, [0.1, 0.9]), Potential(coin, [0.7, 0.3])])
    >>> list(both.restrict({"B": "b"})), len(both * both)
    ([Potential(1/10), Potential(7/10)], 3)
    """

    def __init__(self, potentials: Iterable[Potential]) -> None:
        self.potentials = tuple(dict.fromkeys(potentials))
        if not self.potentials:
            raise ModelError("A credal set cannot be empty.")
        self.states = _common_states(self.potentials)

    @property
    def variables(self) -> tuple[Name, ...]:
        """The variables that every member is over."""
        return tuple(self.states)

    @classmethod
    def of(cls, node: Node) -> CredalSet:
        """List every table of a node's set."""
        states = dict(zip(node.parents, node.parent_states, strict=True)) | {node.name: node.states}
        _check_entries(node.table_count * len(node.rows) * len(node.states))
        members = zip(*node.rows, strict=True) if node.extensive else itertools.product(*node.rows)
        return cls(Potential(states, [p for row in table for p in row]) for table in members)

    def __mul__(self, other: CredalSet) -> CredalSet:
        """Multiply every member by every member of `other`."""
        if not isinstance(other, CredalSet):
            return NotImplemented
        entries = math.prod(map(len, (self.states | other.states).values()))
        _check_entries(len(self) * len(other) * entries)
        return CredalSet(mine * theirs for mine in self for theirs in other)

    def sum_out(self, *variables: object) -> CredalSet:
        """Marginalise `variables` away in every member."""
        return CredalSet(member.sum_out(*variables) for member in self)

    def restrict(self, observed: Labelled[object]) -> CredalSet:
        """Instantiate variables at states in every member."""
        return CredalSet(member.restrict(observed) for member in self)

    def __iter__(self) -> Iterator[Potential]:
        for potential in self.potentials:
            check_time()
            yield potential

    def __len__(self) -> int:
        return len(self.potentials)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CredalSet) and set(self) == set(other)

    def __hash__(self) -> int:
        return hash(frozenset(self))

    def __repr__(self) -> str:
        return f"<CredalSet over ({', '.join(map(str, self.states))}) of size {len(self)}>"


def integer_rows(members: CredalSet) -> Array:
    """Return a row of entries for each member, all multiplied by one common denominator."""
    return integer_array(_stacked(members.potentials))[0]


def _common_states(potentials: Sequence[Potential]) -> ByName[tuple[Name, ...]]:
    states = potentials[0].states
    if any(potential.states != states for potential in potentials):
        raise ModelError("The potentials must all have the same variables and states.")
    return states


def _stacked(potentials: Sequence[Potential]) -> Array:
    states = _common_states(potentials)
    return np.array([potential.spread(states).ravel() for potential in potentials], object)
