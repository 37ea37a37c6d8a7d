"""Conditional densities and tables: one checked potential for each variable of a network."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property, partial

import numpy as np
from flint import fmpq

from _exact_core.errors import ModelError, Problems
from _exact_core.rows import Adjustment, largest
from symmte.algebra import trees
from symmte.algebra.potentials import Potential, clear_denominators
from symmte.algebra.trees import Region, Tree
from symmte.algebra.variables import Discrete, Variable
from symmte.model.validation import Dip, checked_mass, find_dip, map_rows, mass_of
from symmte.numbers.constants import ONE, Exact, is_symbolic
from symmte.numbers.signs import to_float

MAX_PARENTS = 31  # numpy iterates over at most 32 axes

Slack = Callable[[Tree], fmpq]


class Conditional(Potential):
    """The density or the probabilities of `variable` given `parents`.

    `written` is the tree as it was given, with the splits on parents moved to the top. In `tree`,
    each of its rows is divided by its mass. If some row's mass varies with a continuous parent,
    that would leave the family: then `tree` is `written`, and there is no `head`.
    """

    adjustment: Adjustment | None = None
    dip: Dip | None = None

    def __init__(
        self,
        variable: Variable,
        parents: Sequence[Variable],
        tree: Tree,
        normalize: bool = False,
        slack: Slack | None = None,
    ) -> None:
        self.variable, self.parents = variable, tuple(parents)
        rows: list[tuple[Tree, str, Exact | None]] = []
        problems = Problems()
        self._written = map_rows(tree, variable, {}, partial(self._check_row, rows, problems))
        varies = any(mass is None for _, _, mass in rows)
        verb = "sums" if isinstance(variable, Discrete) else "integrates"
        rescaled: list[Tree] = []
        for row, name, mass in rows:
            if mass is not None and not (varies and trees.size(row)):
                with problems.at(None):
                    mass = checked_mass(mass, name, verb, normalize, slack and partial(slack, row))
                    row = self._rescale(row, name, mass)
            rescaled.append(row)
        problems.raise_if_any()
        next_row = iter(rescaled).__next__
        tree = map_rows(self._written, variable, {}, lambda row, region: next_row())
        super().__init__(tree, (*parents, variable), normalized=not varies)

    @property
    def written(self) -> Tree:
        return self._written

    def _check_row(
        self,
        rows: list[tuple[Tree, str, Exact | None]],
        problems: Problems,
        row: Tree,
        where: Region,
    ) -> Tree:
        given = trees.describe(where)
        name = f"P({self.variable.name} | {given})" if given else f"P({self.variable.name})"
        with problems.at(None):
            dip = find_dip(row, (*self.parents, self.variable), where, name)
            self.dip = max(filter(None, (self.dip, dip)), default=None)
            try:
                rows.append((row, name, mass_of(row, [self.variable])))
            except ModelError as error:
                raise ModelError(f"{name} has no finite mass. {error}") from None
        return row

    def _rescale(self, row: Tree, name: str, mass: Exact) -> Tree:
        if mass is ONE:
            return row
        if not is_symbolic(mass):
            self.adjustment = largest([self.adjustment, Adjustment(abs(to_float(mass - 1)), name)])
        return trees.scale(row, ONE / mass)


class ConditionalTable(Conditional):
    """The fast form of a conditional in which every variable is discrete and every entry rational.

    `rows` run with the last parent fastest, and each already sums to 1. `numerators` has an axis
    for each parent and one for the variable, over the common `denominator`.
    """

    def __init__(
        self, variable: Discrete, parents: Sequence[Discrete], rows: Sequence[Sequence[fmpq]]
    ) -> None:
        if len(parents) > MAX_PARENTS:
            raise ModelError(f"{variable.name} has more than {MAX_PARENTS} parents.")
        self.variable, self.parents, self.rows = variable, tuple(parents), rows
        self.variables, self.head = (*parents, variable), variable
        self.mentioned, self.cuts, self.complexity, self.cache = set(), {}, 0, {}
        entries = np.array([entry for row in rows for entry in row], dtype=object)
        shape = [len(member.states) for member in (*parents, variable)]
        self.numerators, self.denominator = clear_denominators(entries.reshape(shape))

    @cached_property
    def tree(self) -> Tree:
        return trees.from_table(self.variables, (entry for row in self.rows for entry in row))

    @property
    def written(self) -> Tree:
        return self.tree
