"""Section 4: the bound of Proposition 6, and the order of elimination that it guides."""

from __future__ import annotations

import math
from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

from _exact_core.orders import HOPELESS_DEGREE, Graph, eliminate_greedily
from symmte.algebra import trees
from symmte.algebra.intervals import Cut
from symmte.algebra.potentials import Potential
from symmte.algebra.variables import Discrete, Variable
from symmte.paper.join_tree import JoinTree


class Shape(NamedTuple):
    """What Proposition 6 needs to know of a tree: its variables, and its largest n^k and t."""

    variables: frozenset[Variable]
    regions: int
    terms: int

    @classmethod
    def of(cls, potential: Potential, observed: Container[Variable] = ()) -> Shape:
        """Return the shape of a potential once the `observed` variables are fixed."""
        variables = frozenset(v for v in potential.variables if v not in observed)
        names = {variable.name for variable in variables}
        pieces = [len(cuts) - 1 for z, cuts in potential.cuts.items() if z in names]
        has_terms = not names.isdisjoint(potential.mentioned)
        terms = max(map(trees.size, trees.leaves(potential.tree))) if has_terms else 1
        return cls(variables, math.prod(pieces), terms)


def size_bound(shapes: Sequence[Shape]) -> int:
    """Proposition 6: bound the size of a combination by Π |Ω_Y| · Π n^k · Π t.

    >>> y = Discrete("Y", ["a", "b"])
    >>> size_bound([Shape(frozenset([y]), regions=3, terms=2)] * 2)
    72
    """
    variables = {variable for shape in shapes for variable in shape.variables}
    states = math.prod(len(v.states) for v in variables if isinstance(v, Discrete))
    return states * math.prod(shape.regions * shape.terms for shape in shapes)


def lookahead_join_tree(
    potentials: Sequence[Potential],
    observed: Container[Variable] = (),
    targets: Iterable[Iterable[Variable]] = (),
) -> JoinTree[Variable]:
    """Build a join tree by eliminating next the variable whose clique has the least size bound.

    `potentials` begin with the conditional of each variable. Each group of `targets` gets a clique
    that holds all of it.
    """
    shapes = [Shape.of(potential, observed) for potential in potentials]
    own_terms: dict[Variable, int] = {}
    cuts: dict[str, set[Cut]] = {}
    for potential, shape in zip(potentials, shapes, strict=True):
        own_terms.setdefault(potential.variables[-1], shape.terms)
        for name, own in potential.cuts.items():
            cuts.setdefault(name, set()).update(own)
    buckets: dict[Variable, set[int]] = {v: set() for v in own_terms if v not in observed}
    for number, shape in enumerate(shapes):
        for variable in shape.variables:
            buckets[variable].add(number)

    def cost(variable: Variable, graph: Graph[Variable]) -> float:
        crowded = len(graph[variable]) > HOPELESS_DEGREE
        return math.inf if crowded else size_bound([shapes[number] for number in buckets[variable]])

    def left_by(bucket: list[Shape], left: set[Variable]) -> Shape:
        """Estimate a message: no more regions than cells, and no more terms than its densities."""
        cells = math.prod(len(cuts[v.name]) - 1 for v in left if v.name in cuts)
        regions = min(cells, math.prod(shape.regions for shape in bucket))
        terms = min(math.prod(map(own_terms.__getitem__, left)), math.prod(s.terms for s in bucket))
        return Shape(frozenset(left), regions, terms)

    steps = []
    scopes = [*(shape.variables for shape in shapes), *map(frozenset, targets)]
    for variable, neighbours in eliminate_greedily(scopes, list(buckets), cost):
        steps.append((variable, neighbours))
        bucket = buckets.pop(variable)
        shapes.append(left_by([shapes[number] for number in bucket], neighbours))
        for other in neighbours:
            buckets[other] -= bucket
            buckets[other].add(len(shapes) - 1)
    return JoinTree(steps)
