"""Potentials as arrays, and drawing one variable from a product of them, for many samples at once.

Variables are numbered by their place in the model.
"""

from __future__ import annotations

import bisect
import math
from collections.abc import Collection, Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from _exact_core.budget import check_size, check_time
from _exact_core.errors import ModelError, QueryError
from symmte.algebra.intervals import Cut
from symmte.algebra.leaves import Leaf
from symmte.algebra.potentials import Array
from symmte.algebra.trees import Tree
from symmte.algebra.variables import Variable
from symmte.approx.arithmetic import sign_and_log
from symmte.approx.mixtures import Terms, log_sum, sample_pieces
from symmte.engine.tables import Cells
from symmte.numbers.signs import to_float

MAX_CELLS = 20_000_000
MAX_TERMS = 100_000  # in the conditional of one variable, over all its cells
_MERGED_CELLS = 20_000
_MAX_CANCELLATION = math.log(1e10)


class Particles(NamedTuple):
    """Joint samples: for each variable, a row of states or cells, and a row of points."""

    cells: Array
    points: Array

    @classmethod
    def empty(cls, variables: int, size: int) -> Particles:
        return cls(np.zeros((variables, size), np.intp), np.zeros((variables, size)))

    def take(self, columns: Any) -> Particles:
        return Particles(self.cells[:, columns], self.points[:, columns])


class Layout(Cells):
    """The cells of each variable, with their ends as floats."""

    def __init__(self, variables: Sequence[Variable], grids: Mapping[str, tuple[Cut, ...]]) -> None:
        super().__init__(variables, grids, frozenset())
        self.position = {variable.name: axis for axis, variable in enumerate(variables)}
        self.edges = [np.array([cut.rank for cut in cuts]) for cuts in self.cuts]

    def entries(self, axes: Collection[int]) -> int:
        return math.prod(self.sizes[axis] for axis in axes)

    def log_widths(self, axis: int) -> Array:
        """Return the logarithm of the width of each cell. That of a state is 1."""
        edges = self.edges[axis]
        return np.log(np.diff(edges)) if len(edges) else np.zeros(self.sizes[axis])


class Factor:
    """A mixed tree over `axes`, as a table of leaf numbers and an array of each leaf's terms."""

    def __init__(self, tree: Tree, variables: Collection[Variable], layout: Layout) -> None:
        self.axes = tuple(sorted(layout.position[variable.name] for variable in variables))
        advice = "Use fewer parents or fewer pieces."
        check_size(layout.entries(self.axes), MAX_CELLS, "cells in one potential", advice)
        self.numbers = np.zeros([layout.sizes[axis] for axis in self.axes], np.intp)
        leaves = self._number_leaves(tree, layout)
        shape = (len(leaves), max(1, *(len(leaf.terms) for leaf in leaves)))
        self.signs, self.logs = np.zeros(shape), np.full(shape, -np.inf)
        self.exponents: dict[int, tuple[Array, Array]] = {}  # powers and rates, if it is mentioned
        for row, leaf in enumerate(leaves):
            for column, (monomial, coefficient) in enumerate(leaf.terms.items()):
                self.signs[row, column], self.logs[row, column] = sign_and_log(coefficient)
                for name, power, rate in monomial.factors:
                    if (axis := layout.position[name]) not in self.exponents:
                        self.exponents[axis] = np.zeros(shape, int), np.zeros(shape)
                    powers, rates = self.exponents[axis]
                    powers[row, column], rates[row, column] = power, to_float(rate)

    def _number_leaves(self, tree: Tree, layout: Layout) -> list[Leaf]:
        leaves: list[Leaf] = []

        def fill(node: Tree, index: dict[int, slice]) -> None:
            if isinstance(node, Leaf):
                self.numbers[tuple(index.values())] = len(leaves)
                leaves.append(node)
                return
            axis = layout.position[node.variable.name]
            edges: Sequence[int] = [bisect.bisect_left(layout.cuts[axis], c) for c in node.cuts]
            edges = edges or range(len(node.children) + 1)
            for branch, child in enumerate(node.children):
                fill(child, {**index, axis: slice(edges[branch], edges[branch + 1])})

        fill(tree, dict.fromkeys(self.axes, slice(None)))
        return leaves

    def log_table(self) -> Array:
        """Return the logarithm at each cell, for a factor whose leaves are constants."""
        return np.asarray(log_sum(self.signs, self.logs)[self.numbers])

    def terms(self, particles: Particles, free: int = -1, cells: Array | None = None) -> Terms:
        """Put in the values of each sample, leaving a function of `free` in each of `cells`."""
        index = [cells if axis == free else particles.cells[axis][:, None] for axis in self.axes]
        numbers = self.numbers[tuple(index)]
        signs, logs = self.signs[numbers], self.logs[numbers]
        for axis, (powers, rates) in self.exponents.items():
            if axis != free:
                own = Terms(signs, logs, powers[numbers], rates[numbers])
                signs, logs = own.at(particles.points[axis][:, None])
        if free in self.exponents:
            return Terms(signs, logs, *(array[numbers] for array in self.exponents[free]))
        return Terms(signs, logs, np.zeros(logs.shape, int), np.zeros(logs.shape))

    def log_values(self, particles: Particles) -> Array:
        """Return the logarithm of the factor at each sample."""
        return log_sum(*self.terms(particles)[:2]).reshape(-1)


class Bucket:
    """The distribution of one variable given the others, in proportion to a product of factors.

    Only the cell is drawn for a variable that `needs_no_point`.
    """

    def __init__(
        self, axis: int, factors: Sequence[Factor], layout: Layout, needs_no_point: bool = False
    ) -> None:
        self.axis, self.name, self.edges = axis, layout.variables[axis].name, layout.edges[axis]
        self.has_point = len(self.edges) > 0 and not needs_no_point
        self._every_cell = np.arange(layout.sizes[axis])[None, :]
        self.curves = [factor for factor in factors if axis in factor.exponents]
        self.steps = [f for f in factors if f.exponents and axis not in f.exponents]
        self.size = layout.sizes[axis] * math.prod(f.logs.shape[1] for f in self.curves)
        advice = "Use likelihood_weighting, which multiplies out no terms."
        check_size(self.size, MAX_TERMS, f"terms in the conditional of {self.name}", advice)
        widths = np.zeros(layout.sizes[axis]) if self.curves else layout.log_widths(axis)
        self.tables: list[tuple[tuple[int, ...], Array]] = [((), widths)]
        for factor in factors:
            if not factor.exponents:
                self._add_table(factor, layout)

    def _add_table(self, factor: Factor, layout: Layout) -> None:
        """Keep a table with this variable last, merged with the one before if both are small."""
        others = tuple(axis for axis in factor.axes if axis != self.axis)
        table = np.moveaxis(factor.log_table(), factor.axes.index(self.axis), -1)
        union = tuple(sorted({*others, *self.tables[-1][0]}))
        if layout.entries((*union, self.axis)) <= _MERGED_CELLS:
            first, second = (
                values.reshape([layout.sizes[a] if a in axes else 1 for a in union] + [-1])
                for axes, values in (self.tables.pop(), (others, table))
            )
            others, table = union, first + second
        self.tables.append((others, table))

    def log_masses(self, particles: Particles) -> Array:
        """Return the logarithm of the weight of each cell, in a row for each sample or for all."""
        cells, total = particles.cells, None
        for axes, table in self.tables:
            part = table[tuple([cells[axis] for axis in axes])]
            total = part if total is None else total + part
        for factor in self.steps:
            total = total + log_sum(*factor.terms(particles, self.axis, self._every_cell)[:2])
        assert total is not None
        return self._with_curves(total, particles) if self.curves else total

    def _curve(self, particles: Particles, cells: Array) -> Terms:
        return reduce(Terms.times, [f.terms(particles, self.axis, cells) for f in self.curves])

    def _with_curves(self, scales: Array, particles: Particles) -> Array:
        curve = self._curve(particles, self._every_cell)
        signs, logs = curve.weights(self.edges[:-1], self.edges[1:])
        logs = np.where(scales[..., None] > -np.inf, logs + scales[..., None], -np.inf)
        if not (logs < np.inf).all():
            raise ModelError(f"The integral over {self.name} diverges on its unbounded range.")
        if (signs < 0).any():
            whole = [a.reshape(len(logs), -1) for a in np.broadcast_arrays(signs, logs)]
            self._refuse_cancellation(*whole)
        return log_sum(signs, logs)

    def _refuse_cancellation(self, signs: Array, logs: Array) -> None:
        """Refuse if the weights of the terms nearly cancel in more than a stray sample."""
        left = np.maximum(log_sum(signs, logs), log_sum(-signs, logs))
        if (logs.max(axis=-1) - left > _MAX_CANCELLATION).mean() > 0.01:
            raise QueryError(
                f"The terms in the density of {self.name} cancel too much to be sampled in "
                "floats. Use penniless or an exact method."
            )

    def draw(self, particles: Particles, generator: np.random.Generator) -> Array:
        """Draw the variable anew in every sample, and return the `log_masses` that were used."""
        masses = self.log_masses(particles)
        noise = generator.gumbel(size=(particles.cells.shape[1], masses.shape[-1]))
        particles.cells[self.axis] = (masses + noise).argmax(axis=1)
        if self.has_point:
            self.draw_points(particles, generator)
        return masses

    def draw_points(self, particles: Particles, generator: np.random.Generator) -> None:
        """Draw a point within the cell that each sample has."""
        check_time()
        cells = particles.cells[self.axis]
        low, high = self.edges[cells], self.edges[cells + 1]
        if self.curves:
            curve = self._curve(particles, cells[:, None]).rows((slice(None), 0))
            if (curve.signs < 0).any() or curve.powers.any():
                self._refuse_cancellation(*curve.weights(low, high))
            points = sample_pieces(curve, low, high, generator)
        else:
            points = low + (high - low) * generator.random(len(cells))
        particles.points[self.axis] = np.clip(points, low, high)
