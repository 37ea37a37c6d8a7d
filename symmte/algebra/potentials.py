"""Potentials as the engines take them: a tree, and what planning needs to know about it."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any

import numpy as np
from flint import fmpq

from _exact_core.aliases import Name
from symmte.algebra import trees
from symmte.algebra.intervals import Cut
from symmte.algebra.leaves import Leaf
from symmte.algebra.trees import Split, Tree
from symmte.algebra.variables import Continuous, Form, Variable
from symmte.numbers.constants import Deferred, Exact, Value, is_symbolic, size_of
from symmte.numbers.domains import EXACT, Domain
from symmte.numbers.reach import LeftOut, atoms_in

Array = np.ndarray[Any, Any]

# The complexity of a number estimates the size of its closed form, and is 0 for a rational.
SYMBOLIC = math.inf  # the complexity of anything that depends on a free symbol


def complexity_of(number: Exact) -> float:
    """Return what one number adds to the estimated size of a closed form."""
    if isinstance(number, fmpq):
        return 0
    return SYMBOLIC if is_symbolic(number) else size_of(number)


def deferred(recipe: Callable[[Domain], Value], complexity: float) -> Exact:
    """Return what `recipe` computes: now if it is rational or symbolic, and otherwise on demand."""
    return Deferred(recipe, int(complexity)) if 0 < complexity < SYMBOLIC else recipe(EXACT)


def tree_complexity(tree: Tree) -> float:
    """Estimate what a tree adds to the closed form of a result: 0 if it keeps it rational."""
    complexity, rational = 0, True
    for leaf in trees.leaves(tree):
        for monomial, coefficient in leaf.terms.items():
            rates = [rate for _, _, rate in monomial.factors if rate != 0]
            rational = rational and not rates and isinstance(coefficient, fmpq)
            for number in (coefficient, *rates):
                if is_symbolic(number):
                    return SYMBOLIC
                complexity += 2 + size_of(number)
    return 0 if rational else complexity


def clear_denominators(values: Array) -> tuple[Array, int]:
    """Write an array of rationals as integers over one denominator, which compute much faster."""
    pairs = [(int(value.p), int(value.q)) for value in values.flat]
    common = math.lcm(*{q for _, q in pairs})
    numerators = np.array([p * (common // q) for p, q in pairs], dtype=object)
    return numerators.reshape(values.shape), common


class Potential:
    """An MTE potential (Definition 1) with exact coefficients.

    `variables` are those that it depends on. `head` is the variable over which it sums or
    integrates to exactly 1, if there is one. `mentioned` names the variables in its leaves, and
    `cuts` has the cuts that it makes in each continuous variable. `sloped` names the variables in
    its sloped cuts.
    """

    head: Variable | None = None
    mentioned: frozenset[str] = frozenset()
    cuts: Mapping[str, set[Cut]] = MappingProxyType({})
    sloped: frozenset[Name] = frozenset()
    complexity: float = 0

    def __init__(self, tree: Tree, variables: tuple[Variable, ...], normalized: bool = False):
        """The last of `variables` is kept in any case, and is the head if `normalized`."""
        mentioned, sloped, cuts = set[str](), set[str](), dict[str, set[Cut]]()
        for node in trees.nodes(tree):
            if not isinstance(node, Split):
                mentioned |= node.names
            elif isinstance(node.variable, Form):
                sloped |= node.variable.names
            elif isinstance(node.variable, Continuous):
                cuts.setdefault(node.variable.name, set()).update(node.cuts)
        self.tree, self.cuts, self.complexity = tree, cuts, tree_complexity(tree)
        self.mentioned, self.sloped = frozenset(mentioned), frozenset(sloped)
        used = {*mentioned, *sloped, *(tree.split_names if isinstance(tree, Split) else ())}
        self.variables = (*(v for v in variables[:-1] if v.name in used), variables[-1])
        self.head = variables[-1] if normalized else None

    @cached_property
    def cache(self) -> dict[Hashable, Leaf]:
        """Integrals of its leaves, which are kept from query to query."""
        return {}

    @property
    def is_sloped(self) -> bool:
        """Whether it has a sloped cut, or is deterministic, so that no table can hold it."""
        return bool(self.sloped)

    @cached_property
    def written(self) -> Tree:
        """The tree before any repair, whose coefficients are simpler."""
        return self.tree

    @cached_property
    def left_out(self) -> list[LeftOut]:
        """The factors that stand for the tails which fits in this potential have left out."""
        return atoms_in(trees.coefficients_of(self.written), LeftOut) if self.complexity else []

    def __getstate__(self) -> dict[str, object]:
        return {**self.__dict__, "cache": {}}
