"""Drawing one continuous variable from a mixed tree, given the values of its other variables."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
from numpy.random import Generator

from _exact_core.aliases import Name
from _exact_core.budget import check_time
from symmte.algebra import trees
from symmte.algebra.calculus import antiderivative, integrate
from symmte.algebra.expressions import Linear, span_of_values
from symmte.algebra.intervals import Cut, Span, spans
from symmte.algebra.leaves import ZERO_LEAF, Leaf
from symmte.algebra.potentials import Array
from symmte.algebra.trees import Region, Tree
from symmte.algebra.variables import Continuous, Variable
from symmte.engine.float_trees import (
    Centred,
    Columns,
    FloatBranches,
    FloatLeaves,
    Lines,
    Parts,
    solved,
)
from symmte.numbers.constants import ONE, ZERO
from symmte.numbers.domains import Balls
from symmte.paper import simulation
from symmte.paper.simulation import Univariate, log_c, log_sum

_LEAST_EFFICIENCY = math.log(0.02)  # of rejection, below which inverting the cdf is quicker
_CDF_TOLERANCE = 1e-8
_MAX_STEPS = 200
_LOW, _HIGH = "\0low", "\0high"  # names for the ends of a piece, which no variable has


class Branch:
    """A `leaf` that holds while a variable is between the greatest of `lows` and least of `highs`.

    The leaf is written in distances from its origins, and the ends are such distances too. They
    are linear functions of the other variables.
    """

    def __init__(self, leaf: Centred, region: Region, name: str) -> None:
        ends: tuple[list[Linear], list[Linear]] = [], []
        for form, span in region.sides.items():
            for variable, slope in form.terms:
                for end, found in zip(span, ends[:: 1 if slope > 0 else -1], strict=True):
                    if variable.name == name and end.is_finite:
                        found.append(solved(form, name, end.value) - leaf.origins.get(name, 0))
        ranges = {variable.name: span for variable, span in region.sides.items()}
        self.leaf, self.name = leaf, name
        self.lows, self.highs = _binding(ends[0], 1, ranges), _binding(ends[1], -1, ranges)

    def mass(self, domain: Balls, up_to_high: bool = False) -> Leaf:
        """Integrate between the ends. One that varies becomes the variable `_LOW` or `_HIGH`."""
        leaf, name, ends = self.leaf(domain), self.name, (self.lows, self.highs)
        varies = [any(line.terms for line in lines) for lines in ends]
        varies[1] |= up_to_high
        fixed = [domain.rational(lines[0].constant) if lines else None for lines in ends]
        if not any(varies):
            return integrate(leaf, name, fixed[0], fixed[1], domain)
        primitive = antiderivative(leaf, name, domain)
        low, high = (
            primitive.compose(name, {end: ONE}, ZERO)
            if moving
            else ZERO_LEAF  # a density has a primitive that vanishes at an infinite end
            if at is None
            else primitive.substitute(name, at, domain)
            for end, moving, at in zip((_LOW, _HIGH), varies, fixed, strict=True)
        )
        return high + low * -1


def _binding(ends: list[Linear], sign: int, ranges: dict[str, Span]) -> list[Linear]:
    """Leave out each lower end that another is always above, or with `sign` -1 each such upper."""
    if len(ends) > 1:
        for end in list(ends):
            gaps = [(other - end) * sign for other in ends if other is not end]
            if any(span_of_values(gap, ranges.__getitem__).low.rank >= 0 for gap in gaps):
                ends = [other for other in ends if other is not end]
    return ends


@dataclass(kw_only=True)
class _Chosen(simulation.Piece):
    """The piece of each sample. Rejection would take too long for the `hard` samples."""

    rows: Array
    numbers: Array
    points: Columns
    hard: Array = field(default_factory=lambda: np.arange(0))


class FloatDensity:
    """The density of `variable` in proportion to a tree over `variables`, given the others.

    For any values of the others it has a list of pieces: the tree's own, or the cells of `grid`.
    """

    def __init__(
        self,
        tree: Tree,
        variable: Continuous,
        variables: Sequence[Variable],
        grid: Sequence[Cut] = (),
    ) -> None:
        self.name, self._span = variable.name, variable.span
        self._others = [v.name for v in variables if v != variable and isinstance(v, Continuous)]
        self._parts = Parts(tree, variables, variable)
        # Piece number 0 stands for all that are zero.
        branches, rows = [(Region({variable: Span.closed(ZERO, ZERO)}), ZERO_LEAF)], []
        for region, part in self._parts.parts:
            cells = [
                (region.with_arc(variable, s), trees.restrict(part, variable, s))
                for s in spans(grid)
            ]
            rows.append(row := list[int]())
            for inner, leaf in cells or trees.branches(part, region):
                assert isinstance(leaf, Leaf)
                row.append(len(branches) if leaf.terms else 0)
                branches += [(inner, leaf)] if leaf.terms else []
        self.count = max(map(len, rows))
        self._numbers = np.array([row + [0] * (self.count - len(row)) for row in rows]).T
        self._branches = FloatBranches(branches, self.name)
        self._leaves, centred = self._branches.leaves, self._branches.centred
        self._pieces = [
            Branch(f, at, self.name) for f, (at, _) in zip(centred, branches, strict=True)
        ]
        self._lows = _stacked([piece.lows for piece in self._pieces], -math.inf)
        self._highs = _stacked([piece.highs for piece in self._pieces], math.inf)
        self.size = self.count * len(self._leaves.logs)

    @cached_property
    def _masses(self) -> FloatLeaves:
        return FloatLeaves([piece.mass for piece in self._pieces])

    @cached_property
    def _cdfs(self) -> FloatLeaves:
        return FloatLeaves([partial(piece.mass, up_to_high=True) for piece in self._pieces])

    def given(self, columns: Columns, size: int) -> Univariate:
        """Return the density for each of `size` samples, in which the others have these values."""
        numbers = self.pieces(columns, size)
        return Univariate(self.log_masses(numbers, columns), partial(self.draw, numbers, columns))

    def pieces(self, columns: Columns, size: int) -> Array:
        """Return the numbers of the pieces that each of `size` samples has, in a column."""
        return np.asarray(self._numbers[:, self._parts.find(columns, size)])

    def _points(self, numbers: Array, columns: Columns) -> dict[Name, Array]:
        """Return the other variables, and both ends, in the coordinates of some pieces."""
        others: Columns = {
            name: np.broadcast_to(columns[name], numbers.shape) for name in self._others
        }
        return self._branches.distances(numbers, others) | {
            _LOW: np.max([lines.at(numbers, others) for lines in self._lows], axis=0),
            _HIGH: np.min([lines.at(numbers, others) for lines in self._highs], axis=0),
        }

    def log_masses(self, numbers: Array, columns: Columns) -> Array:
        """Return the logarithm of the mass of each of the pieces with these `numbers`."""
        if not (self._masses.powers or self._masses.rates or len(self._lows + self._highs) > 2):
            return np.asarray(self._masses.log_values(np.arange(len(self._pieces)), {})[numbers])
        points = self._points(numbers, columns)
        wide = points[_LOW] < points[_HIGH]
        masses = np.full(numbers.shape, -np.inf)
        masses[wide] = self._masses.log_values(numbers[wide], _rows(points, wide))
        return masses

    def draw(
        self, numbers: Array, columns: Columns, log_masses: Array, generator: Generator
    ) -> tuple[Array, Array]:
        """Choose one of the pieces that `numbers` has for each sample, and draw a point in it."""
        piece, x = simulation.simulate(
            log_masses, partial(self._chosen, numbers, columns), generator
        )
        if len(hard := piece.hard):
            x[hard] = self._invert(piece.numbers[hard], _rows(piece.points, hard), generator)
        x = np.clip(np.nan_to_num(x), piece.alpha, piece.beta)  # one without mass gets no weight
        if self.name in self._branches.origins:
            x = x + self._branches.origins[self.name].at(piece.numbers, columns)
        return piece.rows, np.clip(x, self._span.low.rank, self._span.high.rank)

    def _chosen(self, numbers: Array, columns: Columns, rows: Array) -> _Chosen:
        """Write the piece in the chosen row of each sample as the paper's sampler takes it."""
        numbers, leaves = numbers[rows, np.arange(len(rows))], self._leaves
        points = self._points(numbers, columns)
        low, high = points[_LOW], points[_HIGH]
        signs, log_a = leaves.terms(numbers, points)
        k = leaves.rates[self.name][:, numbers] if self.name in leaves.rates else 0 * signs
        if leaves.is_plain:
            return _Chosen(log_a, k, low, high, rows=rows, numbers=numbers, points=points)
        if self.name in leaves.powers:  # a power is at most its value at the farther end
            powers = leaves.powers[self.name][:, numbers]
            signs = np.where(powers % 2 == 1, abs(signs), signs)
            log_a = log_a + np.where(powers > 0, powers * np.log(np.maximum(-low, high)), 0)
        log_a, masses = np.where(signs > 0, log_a, -np.inf), self.log_masses(numbers, columns)
        easy = masses - log_sum(log_a + log_c(k, low, high)) > _LEAST_EFFICIENCY

        def log_f(x: Array, samples: Array) -> Array:
            logs, own = np.full(len(x), np.inf), easy[samples]  # the others leave the loop at once
            logs[own] = self._log_density(numbers, points, x[own], samples[own])
            return logs

        hard = np.flatnonzero(~easy & (masses > -np.inf))
        return _Chosen(
            log_a, k, low, high, log_f, rows=rows, numbers=numbers, points=points, hard=hard
        )

    def _log_density(self, numbers: Array, points: Columns, x: Array, rows: Array) -> Array:
        return self._leaves.log_values(numbers[rows], {**_rows(points, rows), self.name: x})

    def _invert(self, numbers: Array, points: Columns, generator: Generator) -> Array:
        """Solve cdf(x) = u for a uniform u, by Newton's method within a shrinking bracket."""
        mass = self._masses.log_values(numbers, points)
        low, high, u = points[_LOW].copy(), points[_HIGH].copy(), generator.random(len(numbers))
        decays = abs(self._leaves.rates.get(self.name, np.zeros_like(self._leaves.logs)))
        powers = self._leaves.powers.get(self.name, 0)
        reach = np.where(decays > 0, (powers + 1) / decays, 0).max(axis=0)[numbers]
        x, rows = _inside(low, high, reach), np.arange(len(numbers))
        for _ in range(_MAX_STEPS):
            check_time()
            at = x[rows]
            log_cdf = self._cdfs.log_values(numbers[rows], {**_rows(points, rows), _HIGH: at})
            excess = np.exp(log_cdf - mass[rows]) - u[rows]
            low[rows] = below = np.where(excess < 0, at, low[rows])
            high[rows] = above = np.where(excess < 0, high[rows], at)
            step = at - excess / np.exp(self._log_density(numbers, points, at, rows) - mass[rows])
            near = (below < step) & (step < above)
            near &= np.isfinite(above - below) | (abs(step - at) < reach[rows])
            going = abs(excess) > _CDF_TOLERANCE
            x[rows] = np.where(near, step, np.where(going, _inside(below, above, reach[rows]), at))
            if not len(rows := rows[going]):
                break
        return x


def _stacked(ends: list[list[Linear]], absent: float) -> list[Lines]:
    """Gather the first end of every piece, then the second of those that have two, and so on."""
    count = max(map(len, ends))
    return [Lines([own[i] if i < len(own) else None for own in ends], absent) for i in range(count)]


def _rows(points: Columns, rows: Array) -> dict[Name, Array]:
    return {name: column[rows] for name, column in points.items()}


def _inside(low: Array, high: Array, reach: Array | float) -> Array:
    """Return the middle of each interval, or a point `reach` from its only finite end."""
    middle = np.where(np.isinf(high), low + reach, (low + high) / 2)
    return np.where(np.isinf(low), high - reach, middle)
