"""A query, reduced to the part of the network that can affect its answer."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from _exact_core.errors import BudgetExceededError, ImpossibleEvidenceError
from _exact_core.graphs import ancestral_set, connected_scopes
from _exact_core.names import Name
from credal_exact.engine.factors import Choice, FactorSet, Member, Origin, Scope
from credal_exact.engine.support import possible_states
from credal_exact.model.arrays import Array
from credal_exact.model.conversions import MAX_VERTICES
from credal_exact.model.nodes import Node
from credal_exact.model.polytopes import Unlisted


class Objective(NamedTuple):
    """The upper (`sense` 1) or lower (−1) expectation of a gamble on the targets.

    The gamble is `payoffs` / `scale`, with integer payoffs from 0 to `scale`.
    """

    payoffs: Array
    scale: int
    sense: int


class Solution(NamedTuple):
    """A value of an objective, and the vertices that attain it."""

    value: Fraction
    choice: Choice


class Problem:
    """Expectations of gambles on `targets` given `evidence`, or if not `conditional`, P(evidence).

    Variables are numbered by their place in `nodes`, and states by their place in their node.
    """

    def __init__(
        self,
        nodes: Mapping[Name, Node],
        targets: Sequence[Name],
        evidence: Mapping[Name, int],
        conditional: bool = True,
    ) -> None:
        self.conditional = conditional
        self.nodes = list(nodes.values())
        self.numbers = number = {name: place for place, name in enumerate(nodes)}
        self.parents = {number[n.name]: [number[p] for p in n.parents] for n in self.nodes}
        self.sizes = {number[node.name]: len(node.states) for node in self.nodes}
        self.evidence = {number[name]: state for name, state in evidence.items()}
        # All others are barren: whatever their tables are, they sum to 1.
        asked = [number[name] for name in targets]
        self.ancestors = sorted(ancestral_set(self.parents, [*asked, *self.evidence]))
        self.known = {v: 0 for v in self.ancestors if self.sizes[v] == 1} | self.evidence
        self.targets: Scope = tuple(sorted(v for v in asked if v not in self.known))
        # A node with large rows is replaced by a few of its vertices. Unless it is observed or
        # irrelevant, they do not suffice, and the node itself is kept in `unlisted`.
        self.unlisted: dict[int, Node] = {}
        for variable in self.ancestors:
            if not (node := self.nodes[variable]).listed:
                self.nodes[variable] = node.outline(self.known.get(variable))
                if variable not in self.known and variable in self.relevant:
                    self.unlisted[variable] = node

    @cached_property
    def named_nodes(self) -> dict[Name, Node]:
        """The nodes, by name. A choice of vertices refers to their rows."""
        return {node.name: node for node in self.nodes}

    def listed(self, limit: int = MAX_VERTICES) -> Problem:
        """Return the same question with the large rows listed, in `limit` vertices altogether."""
        share = limit // sum(
            isinstance(r, Unlisted) for n in self.unlisted.values() for r in n.rows
        )
        problem = self.with_nodes({n.name: n.with_vertices(share) for n in self.unlisted.values()})
        problem.named_evidence = self.named_evidence
        return problem

    def with_nodes(self, nodes: Mapping[Name, Node]) -> Problem:
        """Return the same question with other sets in the place of some."""
        observed = {self.nodes[v].name: state for v, state in self.evidence.items()}
        own = (self.unlisted.get(v, node) for v, node in enumerate(self.nodes))
        nodes = {node.name: nodes.get(node.name, node) for node in own}
        return Problem(
            nodes, [self.nodes[v].name for v in self.targets], observed, self.conditional
        )

    @cached_property
    def named_evidence(self) -> Mapping[Name, object]:
        """The evidence, in the network's own names."""
        return {self.nodes[v].name: self.nodes[v].states[s] for v, s in self.evidence.items()}

    def family(self, variable: int) -> list[int]:
        """List the parents of `variable`, and then itself."""
        return [*self.parents[variable], variable]

    @cached_property
    def scopes(self) -> dict[int, Scope]:
        """The unobserved variables in the family of each ancestor."""
        return {
            variable: tuple(sorted(v for v in self.family(variable) if v not in self.known))
            for variable in self.ancestors
        }

    @cached_property
    def relevant(self) -> list[int]:
        """The variables whose sets matter. The rest multiply p(q, e) and p(e) alike."""
        if not self.conditional:
            return self.ancestors
        linked = connected_scopes(list(self.scopes.values()), self.targets)
        return [self.ancestors[place] for place in sorted(linked)]

    @property
    def is_ratio(self) -> bool:
        """Whether the answer has a denominator that differs among the members."""
        return self.conditional and any(v in self.evidence for v in self.relevant)

    @cached_property
    def has_loops(self) -> bool:
        """Whether two of the unobserved variables that matter are linked in more than one way."""
        scopes = [self.scopes[v] for v in self.relevant if self.scopes[v]]
        return sum(len(scope) - 1 for scope in scopes) >= len(set().union(*scopes))

    def observed(self, variable: int) -> Array:
        """Return a variable's set as integers, by vertex and `scope`, at the observed states."""
        return self.restrict(self.nodes[variable].integers[0], self.family(variable))

    def restrict(self, table: Array, variables: Sequence[int]) -> Array:
        """Fix the last axes, those of `variables`, at their known states, and sort the others."""
        index: list[Any] = [self.known.get(v, slice(None)) for v in variables]
        free, lead = [v for v in variables if v not in self.known], table.ndim - len(variables)
        axes = [*range(lead), *(lead + free.index(v) for v in sorted(free))]
        return table[(..., *index)].transpose(axes)

    def row_numbers(self, variable: int) -> Array:
        """Return the positions of the rows that fit the evidence, by ascending free parents."""
        parents = self.parents[variable]
        shape = [self.sizes[parent] for parent in parents]
        return self.restrict(np.arange(math.prod(shape)).reshape(shape), parents)

    def factors(self) -> Iterator[FactorSet]:
        """Yield the set of each relevant variable."""
        if self.unlisted:
            raise BudgetExceededError("A row has too many vertices for this method.")
        for variable in self.relevant:
            node, scope = self.nodes[variable], self.scopes[variable]
            table = self.observed(variable)
            separate = tuple(v for v in scope if v != variable)
            imprecise = len(table) > 1
            if node.extensive or not imprecise or not separate:
                table, separate = table[:, None], ()
            else:
                table = table[None]
            origin = Origin(
                partial(self._vertices, variable, bool(separate)), (), variable, imprecise
            )
            heads = frozenset({variable}.intersection(scope))
            yield FactorSet(table, node.integers[1], scope, origin, separate, heads)

    def _vertices(self, variable: int, separate: bool, member: Member) -> Array:
        """Map a member of a variable's set to the vertex of each row of its node."""
        vertices = np.full(len(self.nodes[variable].rows), member.group)
        if separate:
            vertices[self.row_numbers(variable).ravel()] = member.options
        return vertices

    @cached_property
    def start(self) -> Choice | None:
        """Vertices under which the evidence is possible, or None if there are none.

        Under the regular extension, the sets that do not matter must still allow the evidence.
        It is possible if and only if one configuration is, and that uses one row of each set.
        """
        if not self.conditional:  # any member has a probability of evidence
            return {}
        needed = sorted(ancestral_set(self.parents, self.evidence))
        if all(self.observed(v).flat[0] for v in needed):
            return {}
        positive = {v: self.observed(v) != 0 for v in needed}
        supports = [(self.scopes[v], positive[v].any(axis=0)) for v in needed]
        states = possible_states(supports, self.sizes)
        if states is None:
            return None
        choice = {}
        for v in needed:
            vertex = positive[v][(slice(None), *(states[u] for u in self.scopes[v]))].argmax()
            if vertex:
                choice[v] = np.full(len(self.nodes[v].rows), vertex)
        return choice

    def check_evidence(self) -> None:
        """Raise ImpossibleEvidenceError if no member allows the evidence."""
        if self.start is None:
            raise self.impossible()

    def impossible(self) -> ImpossibleEvidenceError:
        """Return the error that says that no member allows the evidence."""
        pairs = [f"{name}={state}" for name, state in self.named_evidence.items()]
        shown = ", ".join(pairs[:8]) + ", ..." * (len(pairs) > 8)
        return ImpossibleEvidenceError(
            f"The evidence has probability zero in every member: {shown}."
        )
