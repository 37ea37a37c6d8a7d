"""Drawing one variable from a product of potentials, for many samples at once.

Variables are numbered by their place in the model. The last axis of an array runs over samples.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter

import numpy as np

from _exact_core.aliases import Name
from _exact_core.budget import check_size
from symmte.algebra import trees
from symmte.algebra.intervals import spans
from symmte.algebra.leaves import UNIT
from symmte.algebra.potentials import Array
from symmte.algebra.trees import Tree
from symmte.algebra.variables import Continuous
from symmte.approx.questions import Question
from symmte.engine.float_densities import FloatDensity
from symmte.engine.float_trees import FloatTree, log_size
from symmte.engine.tables import Cells
from symmte.numbers.domains import EXACT
from symmte.paper.boxes import as_exact, comparable
from symmte.paper.operations import product
from symmte.paper.simulation import Univariate

MAX_CELLS = 20_000_000
_MERGED_CELLS = 20_000


@dataclass
class Particles:
    """Joint samples: for each variable, a row of states or cells, and a row of points."""

    cells: Array
    points: Array

    def take(self, samples: slice | Array) -> Particles:
        return Particles(self.cells[:, samples], self.points[:, samples])

    def put(self, samples: slice | Array, new: Particles) -> None:
        self.cells[:, samples], self.points[:, samples] = new.cells, new.points

    def __setitem__(self, axis: int, value: tuple[Array, Array]) -> None:
        self.cells[axis], points = value
        if points.dtype.kind == "f":  # a state or a cell has no point
            self.points[axis] = points


class Layout(Cells):
    """The cells of each variable. Only the cell of a `flat` variable is drawn, not its point."""

    def __init__(self, question: Question) -> None:
        super().__init__(question.model.variables, question.grids, frozenset())
        self.flat = question.flat
        # A value in each cell, which stands for all of them wherever only the cell matters.
        self.inner = [
            np.array([float(cell.inner_point()) for cell in spans(cuts)] if cuts else range(size))
            for cuts, size in zip(self.cuts, self.sizes, strict=True)
        ]

    def entries(self, axes: Collection[int]) -> int:
        return math.prod(self.sizes[axis] for axis in axes)

    def columns(self, particles: Particles, axes: Iterable[int]) -> dict[Name, Array]:
        """Return the states or the points of some variables, by name."""
        return {
            self.variables[axis].name: particles.points[axis]
            if self.cuts[axis] and axis not in self.flat
            else self.inner[axis][particles.cells[axis]]
            for axis in axes
        }


class Factor:
    """A potential over `variables`. Its leaves are numbers unless some are `mentioned` in them."""

    def __init__(self, tree: Tree, axes: Iterable[int], layout: Layout) -> None:
        self.variables, self.layout = tuple(sorted(axes)), layout
        self.mentioned = {name for leaf in trees.leaves(tree) for name in leaf.names}
        self.tree = tree

    @cached_property
    def log_table(self) -> Array:
        """The logarithm in each cell, for a factor whose leaves are numbers."""
        advice = "Use fewer parents or fewer pieces."
        check_size(self.layout.entries(self.variables), MAX_CELLS, "cells in one potential", advice)
        table = np.empty([self.layout.sizes[axis] for axis in self.variables])
        for index, leaf in self.layout.blocks(self.tree, self.variables):
            value = comparable(leaf.terms.get(UNIT, 0.0))
            table[index] = log_size(value) if value > 0 else -math.inf
        return table

    @cached_property
    def exact(self) -> Tree:
        return trees.map_leaves(self.tree, as_exact)

    @cached_property
    def in_floats(self) -> FloatTree:
        return FloatTree(self.exact, [self.layout.variables[axis] for axis in self.variables])

    def log_values(self, particles: Particles) -> Array:
        """Return the logarithm of the factor at each sample."""
        if not self.mentioned:
            return np.asarray(
                self.log_table[tuple([particles.cells[axis] for axis in self.variables])]
            )
        columns = self.layout.columns(particles, self.variables)
        return self.in_floats.log_values(columns, particles.cells.shape[1])


class Bucket:
    """The distribution of one variable given the others, in proportion to a product of factors.

    The factors that vary within a cell of the variable are multiplied out into its `density`. The
    rest only weigh its cells: as `tables` if their leaves are numbers, and otherwise as `steps`.
    """

    def __init__(self, axis: int, factors: Sequence[Factor]) -> None:
        layout = factors[0].layout
        self.axis, self.layout, variable = axis, layout, layout.variables[axis]
        self.density, self.size = None, layout.sizes[axis]
        weights = np.zeros(self.size)
        if axis in layout.flat:
            weights = np.log(np.diff([cut.rank for cut in layout.cuts[axis]]))
        elif isinstance(variable, Continuous):
            # On an unbounded range, some of the factors alone may have no integral.
            whole = not variable.span.is_bounded
            curves = [f for f in factors if whole or variable.name in f.mentioned]
            factors = [factor for factor in factors if factor not in curves]
            self._family = sorted({axis}.union(*[factor.variables for factor in curves]))
            tree = product([factor.exact for factor in curves], EXACT)
            family = [layout.variables[each] for each in self._family]
            self.density = FloatDensity(tree, variable, family, layout.cuts[axis])
            self.size = self.density.size
        self.steps = [factor for factor in factors if factor.mentioned]
        self.tables: list[tuple[tuple[int, ...], Array]] = [((), weights)]
        for factor in factors:
            if not factor.mentioned:
                self._add_table(factor)

    def _add_table(self, factor: Factor) -> None:
        """Keep a table with this variable last, merged with the one before if both are small."""
        others = tuple(axis for axis in factor.variables if axis != self.axis)
        table = np.moveaxis(factor.log_table, factor.variables.index(self.axis), -1)
        union = tuple(sorted({*others, *self.tables[-1][0]}))
        if self.layout.entries((*union, self.axis)) <= _MERGED_CELLS:
            first, second = (
                values.reshape([self.layout.sizes[a] if a in axes else 1 for a in union] + [-1])
                for axes, values in (self.tables.pop(), (others, table))
            )
            others, table = union, first + second
        self.tables.append((others, table))

    def restricted_to(self, particles: Particles) -> Univariate:
        """Return the weight of each cell, where the other variables are as in each sample."""
        cells, layout, size = particles.cells, self.layout, particles.cells.shape[1]
        axes, table = self.tables[0]
        logs = table[itemgetter(*axes)(cells)] if axes else table[None].repeat(size, 0)
        for axes, table in self.tables[1:]:
            logs += table[itemgetter(*axes)(cells)] if axes else table
        logs = logs.T
        for step in self.steps:
            name, inner = layout.variables[self.axis].name, layout.inner[self.axis]
            logs += step.in_floats.along(
                layout.columns(particles, step.variables), size, name, inner
            )
        if not self.density:
            return Univariate(logs)
        own = self.density.given(layout.columns(particles, self._family), size)
        return Univariate(logs + own.log_masses, own.sampler)
