"""Join trees, built from an elimination order."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable
from typing import Generic, TypeVar

from _exact_core.display import Drawn

V = TypeVar("V", bound=Hashable)

_MAX_CHILDREN = 3


class JoinTree(Drawn, Generic[V]):
    """A tree of cliques, in which the cliques that hold a variable are connected.

    `steps` gives each eliminated variable with its neighbours at the time. The root holds `kept`,
    the variables that were not eliminated, and joins any separate parts of the network.
    `cliques`, `parent` and `children` are dicts by node; `cliques` lists children first.
    """

    def __init__(self, steps: Iterable[tuple[V, set[V]]], kept: Iterable[V] = ()) -> None:
        steps = list(steps)
        self.order = [variable for variable, _ in steps]
        self.root = len(steps)
        kept = frozenset(kept)
        self._step = {v: node for node, v in enumerate(self.order)} | dict.fromkeys(kept, self.root)
        self._merged_into: dict[int, int] = {}
        cliques = [frozenset({variable, *others}) for variable, others in steps] + [kept]
        self.children: dict[int, list[int]] = {node: [] for node in range(len(cliques))}
        for node, (_, others) in enumerate(steps):
            parent = self._first_step(others)
            if cliques[parent] <= cliques[node]:  # the parent adds nothing, so the two are one
                cliques[parent] = cliques[node]
                self.children[parent] += self.children.pop(node)
                self._merged_into[node] = parent
            else:
                self.children[parent].append(node)
        for node in reversed(self._merged_into):
            self._merged_into[node] = self._final(self._merged_into[node])
        self.cliques: dict[int, frozenset[V]] = {}
        for node in list(self.children):
            self._thin_out(node, cliques)
            self.cliques[node] = cliques[node]
        self.parent = {child: node for node, below in self.children.items() for child in below}

    def _first_step(self, scope: Collection[V]) -> int:
        return min(map(self._step.__getitem__, scope)) if scope else self.root

    def _final(self, node: int) -> int:
        return self._merged_into.get(node, node)

    def _thin_out(self, node: int, cliques: list[frozenset[V]]) -> None:
        """Group a hub's children under new cliques: n children would cost n² combinations."""
        while len(below := self.children[node]) > _MAX_CHILDREN:
            self.children[node] = []
            for start in range(0, len(below), _MAX_CHILDREN):
                group, joint = below[start : start + _MAX_CHILDREN], len(cliques)
                if len(group) > 1:
                    cliques.append(cliques[node] & frozenset().union(*(cliques[c] for c in group)))
                    self.cliques[joint], self.children[joint] = cliques[joint], group
                self.children[node].append(joint if len(group) > 1 else group[0])

    def home(self, scope: Collection[V]) -> int:
        """Return a node that holds `scope`, whose variables must all be neighbours."""
        return self._final(self._first_step(scope))

    def neighbours(self, node: int) -> list[int]:
        return self.children[node] + ([] if node == self.root else [self.parent[node]])

    def separator(self, first: int, second: int) -> frozenset[V]:
        return self.cliques[first] & self.cliques[second]

    def towards_the_root(self) -> list[tuple[int, int]]:
        """List each node with its parent, children first."""
        return [(node, self.parent[node]) for node in self.cliques if node != self.root]

    def from_the_root(self, wanted: Iterable[int]) -> list[tuple[int, int]]:
        """List each parent with its child on the way to the `wanted` nodes, parents first."""
        on_the_way, edges = set(wanted), []
        for node, parent in self.towards_the_root():
            if node in on_the_way:
                on_the_way.add(parent)
                edges.append((parent, node))
        return edges[::-1]

    def __repr__(self) -> str:
        widest = max(map(len, self.cliques.values()))
        return f"<JoinTree of {len(self.cliques)} cliques, the largest of {widest} variables>"
