"""Conditional densities and tables: one checked potential for each variable of a network."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from flint import fmpq

from _exact_core.errors import ModelError, Problems
from _exact_core.rows import TOLERANCE, Adjustment, largest
from symmte.algebra import trees
from symmte.algebra.leaves import Leaf
from symmte.algebra.potentials import Potential, clear_denominators
from symmte.algebra.trees import Point, Region, Tree
from symmte.algebra.variables import Discrete, Variable
from symmte.model.masses import split_by_mass
from symmte.model.negativity import NegativeError
from symmte.model.validation import Dip, Row, Slack, map_rows
from symmte.numbers.domains import EXACT

MAX_PARENTS = 31  # numpy iterates over at most 32 axes


class Rules(NamedTuple):
    """How a conditional whose mass is not 1 is treated. By default it must be near 1.

    `normalize` divides by any mass. `weights` keeps the conditional as it is written. `slack` says
    how much a file's rounding explains. A `stored` conditional comes from our own JSON, which must
    open even if it was saved under laxer checks.
    """

    normalize: bool = False
    weights: bool = False
    slack: Slack | None = None
    stored: bool = False


class Conditional(Potential):
    """The density or the probabilities of `variable` given `parents`.

    `written` is the tree as it was given, with the splits on parents moved to the top. In `tree`
    its rows are repaired, and `adjustment` and `dip` record the largest repairs. If it is kept as
    weights whose mass is not 1, it has no `head`. If it was stored and breaks the rules, `fault`
    says how, and its network refuses queries.
    """

    adjustment: Adjustment | None = None
    dip: Dip | None = None
    fault: str | None = None
    rules = Rules()

    def __init__(
        self, variable: Variable, parents: Sequence[Variable], tree: Tree, rules: Rules = rules
    ) -> None:
        self.variable, self.parents, self.rules = variable, tuple(parents), rules
        family, rows, problems = (*parents, variable), list[Row](), Problems()

        def collect(row: Tree, region: Region) -> Tree:
            name = row_name(variable, region)
            with problems.at(None):
                rows.append(Row(row, [variable], family, region, name, rules.slack))
            return row

        if trees.is_sloped(tree):
            tree = map_rows(tree, variable, lambda row, at: split_by_mass(row, variable, at))
        self.written = map_rows(tree, variable, collect)
        problems.raise_if_any()
        try:
            normalized = self._repair(rows)
        except ModelError as error:
            varies = any(isinstance(row.mass, Leaf) for row in rows)
            if not (rules.stored and (varies or isinstance(error, NegativeError))):
                raise
            self.fault = str(error)
            super().__init__(self.written, family)
            return
        self.adjustment = largest(row.adjustment for row in rows)
        self.dip = max(filter(None, (row.dip for row in rows)), default=None)
        repaired = (row.tree for row in rows)
        tree = map_rows(self.written, variable, lambda row, region: next(repaired))
        if self.dip and self.dip.mass > float(TOLERANCE):
            # Only the rounding of its file excused this, so it must be saved as repaired.
            self.written = tree
        super().__init__(tree, family, normalized)

    def _repair(self, rows: Sequence[Row]) -> bool:
        """Check and repair the rows, and tell whether each then has mass 1."""
        normalize, weights, _, stored = self.rules
        _for_each(rows, Row.clip)
        if weights:
            # Saved rows that can be divided by their masses were so in the network that was saved.
            is_constant = not any(isinstance(row.mass, Leaf) for row in rows)
            if not (is_constant and (normalize or (stored and all(r.is_rounded for r in rows)))):
                return all(row.has_mass_one for row in rows)
        _for_each(rows, lambda row: row.rescale(normalize))
        return True

    def at(self, points: Mapping[Variable, Point]) -> Conditional:
        """Return the conditional for fixed values of some continuous parents."""
        result = copy.copy(self)
        for cached in ("cache", "left_out", "written"):
            vars(result).pop(cached, None)
        tree = trees.observe(self.tree, points, EXACT)
        Potential.__init__(result, tree, (*self.parents, self.variable), self.head is not None)
        return result


def row_name(variable: Variable, region: Region) -> str:
    """Name, for a message, the row that a conditional has for a region of its parents."""
    return f"P({variable.name} | {region})" if region else f"P({variable.name})"


def _for_each(rows: Sequence[Row], check: Callable[[Row], None]) -> None:
    """Check all rows, so that one error reports the faults of them all."""
    problems = Problems()
    for row in rows:
        with problems.at(None):
            check(row)
    problems.raise_if_any()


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
        entries = np.array([entry for row in rows for entry in row], dtype=object)
        shape = [len(member.states) for member in (*parents, variable)]
        self.numerators, self.denominator = clear_denominators(entries.reshape(shape))

    @cached_property
    def tree(self) -> Tree:  # type: ignore[override]
        return trees.from_table(self.variables, (entry for row in self.rows for entry in row))
