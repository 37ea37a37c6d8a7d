"""Posterior bounds for many rows of evidence at once, in the two cases that need no search.

In both, P(c | e) is in proportion to a mass p(c) · l(c), and the likelihood l(c) of each state c
can take its least or greatest value whatever the others do. All the arithmetic is in integers.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from _exact_core.aliases import Name
from _exact_core.graphs import ancestral_set, topological_order
from _exact_core.records import MISSING, Codes
from credal_exact.model.arrays import Array
from credal_exact.model.nodes import Node, Nodes
from credal_exact.queries.products import Table, sum_product

# The code of a finding that is not a single state.
SOFT = -2
# The number of the variable that stands for the row of evidence.
_ROW = -1


def blanket_rows(nodes: Nodes, target: Node, codes: Mapping[Name, Codes], count: int) -> Array:
    """Tell for each row whether `blanket_masses` can answer it."""
    state = {name: codes.get(name, np.full(count, MISSING)) for name in nodes}
    settled = (state[target.name] == MISSING) & target.listed
    needed = {name: state[name] != MISSING for name in nodes}  # it has evidence at or below it
    needed[target.name] = np.ones(count, bool)
    for name in reversed(topological_order({name: n.parents for name, n in nodes.items()})):
        node = nodes[name]
        if not needed[name].any():
            continue
        for parent in node.parents:
            needed[parent] |= needed[name]
        family = [member for member in (*node.parents, name) if member != target.name]
        observed = np.all([np.ones(count, bool), *(state[v] >= 0 for v in family)], axis=0)
        if name == target.name:
            settled &= observed
        elif target.name in node.parents:
            settled &= ~needed[name] | (observed & (node.kind != "extensive"))
        elif name in codes:  # it has no effect on the answer, provided that its finding is possible
            possible = node.envelope[0][1] != 0
            always = possible.reshape(-1, len(node.states)).all(axis=0)
            here = possible[tuple(state[v].clip(0) for v in family)]
            is_safe = (state[name] >= 0) & (always[state[name].clip(0)] | (observed & here))
            settled &= (state[name] == MISSING) | is_safe
    return np.asarray(settled)


def blanket_masses(nodes: Nodes, target: Node, codes: Mapping[Name, Codes], count: int) -> Masses:
    """Return the masses if the target's neighbours are observed. `codes` has the observed states.

    The prior p is one row of the target's table, and l(c) is a product with one entry of each
    child's table. Each state c uses other rows of those tables. This is the argument of the naive
    credal classifier (Zaffalon, 2002).
    """
    likelihood = np.ones((2, count, len(target.states)), object)
    for name, node in nodes.items():
        if target.name in node.parents and name in codes and (seen := codes[name] >= 0).any():
            at = [
                np.arange(len(target.states)) if v == target.name else codes[v][seen, None]
                for v in (*node.parents, name)
            ]
            likelihood[:, seen] *= np.array([side[tuple(at)] for side in node.envelope[0]])
    prior = np.moveaxis(target.integers[0], 0, -2)[tuple(codes[v] for v in target.parents)]
    return Masses(*(prior * likelihood[:, :, None, :]))


def precise_rows(nodes: Nodes, target: Node, codes: Mapping[Name, Codes], count: int) -> Array:
    """Tell for each row whether `precise_masses` can answer it."""
    precise = all(nodes[name].precise for name in _needed(nodes, target, codes))
    plain = [own != SOFT for own in codes.values()]
    return np.asarray(np.all([np.full(count, precise), *plain], axis=0))


def precise_masses(nodes: Nodes, target: Node, codes: Mapping[Name, Codes], count: int) -> Masses:
    """Return the masses in a precise network, by one elimination with an axis for the rows."""
    number = {name: place for place, name in enumerate(_needed(nodes, target, codes))}
    sizes = {place: len(nodes[name].states) for name, place in number.items()} | {_ROW: count}
    known = {v: own for v, own in codes.items() if v != target.name and own.min() >= 0}
    tables: list[Table] = []
    for name, place in number.items():
        family = (*nodes[name].parents, name)
        seen = [v for v in family if v in known]
        free = sorted(set(family) - known.keys(), key=number.__getitem__)
        table = nodes[name].integers[0][0].transpose([family.index(v) for v in (*seen, *free)])
        scope = (_ROW,) * bool(seen) + tuple(number[v] for v in free)
        tables.append((scope, table[tuple(known[v] for v in seen)]))
        if name in codes and name not in known:
            own = codes[name][:, None]
            tables.append(((_ROW, place), (own == MISSING) | (own == np.arange(sizes[place]))))
    joint = sum_product(tables, (_ROW, number[target.name]), sizes)[:, None]
    return Masses(joint, joint)


def _needed(nodes: Nodes, target: Node, codes: Mapping[Name, Codes]) -> list[Name]:
    """List the target, the variables that some row observes, and their ancestors."""
    asked = [target.name, *(name for name, own in codes.items() if own.max(initial=MISSING) >= 0)]
    needed = ancestral_set({name: node.parents for name, node in nodes.items()}, asked)
    return [name for name in nodes if name in needed]


class Masses(NamedTuple):
    """The least and greatest p(c) · l(c), by row of evidence, vertex of the prior, and state c."""

    least: Array
    most: Array

    @property
    def possible(self) -> Array:
        """Whether some member allows each row."""
        return np.asarray((self.most != 0).any(axis=(1, 2)))

    def bounds(self) -> Array:
        """Return the nearest floats to the lower and upper probabilities, by row and state."""
        # Under the regular extension 0/0 is skipped, so it is given the value that has no effect.
        lower = _shares(self.least, _against(self.least, self.most), 1).min(axis=1)
        upper = _shares(self.most, _against(self.most, self.least), 0).max(axis=1)
        return np.where(self.possible[:, None, None], np.stack([lower, upper], -1), np.nan)

    def maximal(self) -> Array:
        """Tell by row and state whether no other state is more probable in every member."""
        # Such a vertex gives every other state probability 0 whenever it allows the evidence.
        unopposed = _against(self.least, self.most) == 0
        kept = np.repeat(self.possible[:, None], self.least.shape[-1], axis=1)
        for state in range(self.least.shape[-1]):
            beaten = ((self.least[..., [state]] > self.most) | unopposed[..., [state]]).all(axis=1)
            beaten[:, state] = False
            kept &= ~beaten
        return kept


def _against(own: Array, others: Array) -> Array:
    """Return the total with each state in turn at its `own` value, and the rest at `others`."""
    return np.asarray(others.sum(axis=-1, keepdims=True) - others + own)


def _shares(parts: Array, totals: Array, undefined: int) -> Array:
    """Divide integers into floats. Python rounds each quotient once, however long they are."""
    empty = totals == 0
    return np.where(empty, undefined, (parts / np.where(empty, 1, totals)).astype(float))
