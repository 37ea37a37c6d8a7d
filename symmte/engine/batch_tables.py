"""One plan run over many rows of evidence at once, in floats with proved errors."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from operator import mul
from typing import NamedTuple, TypeAlias, cast

import numpy as np
from flint import arb, fmpq

from _exact_core.records import MISSING
from symmte.algebra.calculus import integrate
from symmte.algebra.intervals import Span
from symmte.algebra.leaves import UNIT, Leaf, Monomial, as_leaf
from symmte.algebra.potentials import Array
from symmte.algebra.trees import Region
from symmte.engine.executor import execute
from symmte.engine.float_balls import FloatBalls, LeafAtPoints
from symmte.engine.float_tables import FloatTable, FloatTables, FloatType
from symmte.engine.float_trees import Centred, middle
from symmte.engine.lazy import ExactTables, Lazy
from symmte.engine.plans import Step
from symmte.engine.tables import Cells, Index, Table, simplest
from symmte.model.conditionals import ConditionalTable
from symmte.numbers.constants import ONE, Value
from symmte.numbers.domains import Balls, Domain

_MAX_COEFFICIENTS = 2**23  # terms of one product, times rows


class Rows(NamedTuple):
    """Evidence for `size` rows, by the number of each variable.

    `cells` has its states or cells, or MISSING. `points` has the values of a continuous one.
    """

    size: int
    cells: Mapping[int, Array]
    points: Mapping[int, Array]

    def take(self, rows: Array) -> Rows:
        """Return the rows at some positions."""
        cells, points = ({v: column[rows] for v, column in part.items()} for part in self[1:])
        return Rows(len(rows), cells, points)


class WithLeaves(NamedTuple):
    """A `table` with leaves whose coefficients differ by row, times 2^`exponent`.

    Nothing is proved of a row whose `error` is infinite. For the others it is 0.
    """

    table: Table
    error: float | Array = 0
    exponent: int | Array = 0


Held: TypeAlias = Table | FloatTable | WithLeaves


class CentredCells(Cells):
    """Cells whose leaves are written in distances from their middles, and so cancel less."""

    def __init__(self, cells: Cells) -> None:
        vars(self).update(vars(cells))

    def middle(self, axis: int, cell: int) -> fmpq:
        return middle(self.span(axis, cell))

    def centred(self, leaf: Leaf, cells: Iterable[tuple[int, int]], domain: Balls) -> Leaf:
        """Rewrite an ordinary leaf for the given cell of each of some axes."""
        for axis, cell in cells:
            if (name := self.variables[axis].name) in leaf.names:
                leaf = leaf.compose(name, {name: ONE}, self.middle(axis, cell), domain)
        return leaf

    def integrate(self, leaf: Leaf, axis: int, cell: int, domain: Domain) -> Leaf:
        """Integrate each term in balls, and only then multiply by its coefficient."""
        name, span = str(self.variables[axis].name), self.span(axis, cell)
        low, high = (end.limit(domain) for end in span.mapped(ONE, -self.middle(axis, cell)))
        terms = () if span.is_point else leaf.terms.items()
        areas = ((integrate(Leaf({m: ONE}), name, low, high, domain), c) for m, c in terms)
        return Leaf.sum([area * coefficient for area, coefficient in areas])


class BatchTables:
    """The executor's representation for a batch of rows.

    `engine` has planned for a row that observes the variables which all rows observe, and has a
    likelihood for each variable that only some do. What is the same in all rows stays an exact
    `Table`, computed once in `domain`. All else has an axis over the rows.
    """

    def __init__(self, engine: Lazy, kind: FloatType, domain: Balls) -> None:
        self.engine, self.kind, self.domain = engine, kind, domain
        self.cells = CentredCells(engine.cells)
        self.exact, self.floats = ExactTables(engine, domain), FloatTables(engine.cells.sizes, kind)
        self.rows = Rows(0, {}, {})
        # These are the same for every block of rows.
        self._same: dict[Step, Held] = {}
        self._rounded: dict[int, tuple[Table, FloatTable]] = {}
        likelihoods = engine.families[len(engine.model.variables) :]
        self._sometimes = {axis for (axis,) in likelihoods if axis in engine.integrated}
        self._leaves: dict[tuple[int, int, bool], dict[Monomial, LeafAtPoints]] = {}

    def run(self, rows: Rows) -> dict[Step, Held]:
        """Run the whole plan for some rows."""
        self.rows = rows
        found = execute(self.engine.plan.steps, self, dict(self._same))
        self._same = {step: held for step, held in found.items() if isinstance(held, Table)}
        return found

    def source(self, step: Step) -> Held:
        engine, cells = self.engine, self.rows.cells
        potential, family = engine.potentials[step.source], engine.families[step.source]
        axes = tuple(sorted(step.scope))
        if step.source >= len(engine.model.variables):
            [axis] = axes
            own = np.arange(self.cells.sizes[axis])[:, None]
            agrees = (cells[axis] == own) | (cells[axis] == MISSING)
            return FloatTable(axes, agrees.astype(self.kind), 0.0, 0)
        known = [axis for axis in family if axis in engine.observed]
        if not known and step.source not in self._sometimes:
            return self.exact.source(step)
        if not isinstance(potential, ConditionalTable):
            return self._at_rows(step, axes, known)
        exact = Table(family, potential.numerators, potential.denominator)
        whole = self.floats.whole_numbers(exact)
        others = [axis for axis in family if axis not in axes]
        values = whole.values.transpose([family.index(axis) for axis in (*axes, *others)])
        states = [cells[axis] if axis in known else engine.model.certain[axis] for axis in others]
        places = np.ravel_multi_index(states, values.shape[len(axes) :])
        values = values.reshape(*values.shape[: len(axes)], -1).take(places, axis=-1)
        return whole._replace(axes=axes, values=values)

    def _at_rows(self, step: Step, axes: tuple[int, ...], known: list[int]) -> Held:
        """Evaluate each leaf of a conditional for the rows whose `known` values lead to it."""
        number, rows, sizes = step.source, self.rows, self.cells.sizes
        shape, position = (*[sizes[axis] for axis in axes], rows.size), self.engine.model.position
        terms: dict[Monomial, Array] = defaultdict(lambda: np.zeros((2, *shape), self.kind))
        for block, (index, leaf) in enumerate(self._blocks(number, axes, known)):
            inside = np.ones(rows.size, bool)
            for axis, cells in zip(known, index[len(axes) :], strict=True):
                inside &= (cells.start <= rows.cells[axis]) & (rows.cells[axis] < cells.stop)
            own = None
            if number in axes and number in self.engine.integrated:
                own = index[axes.index(number)].start
            # A row with a point in this cell gets the density there, and any other the cell's mass.
            has_point = np.asarray(own is not None and rows.cells.get(number, MISSING) == own)
            for chosen, integrated in (inside & has_point, False), (inside & ~has_point, True):
                if not len(chosen := np.flatnonzero(chosen)):
                    continue
                key = (number, block, integrated and own is not None and not step.density)
                if key not in self._leaves:
                    fixed = [*known, *[number] * (not integrated)]
                    region = dict(zip((*axes, *known), index, strict=True))
                    summed = number if key[2] else None
                    self._leaves[key] = self._prepare(leaf, region, fixed, summed)
                for monomial, part in self._leaves[key].items():
                    found = part.at({z: rows.points[position[z]][chosen] for z in part.factors})
                    terms[monomial][0][(*index[: len(axes)], chosen)] = found.middle
                    terms[monomial][1][(*index[: len(axes)], chosen)] = found.radius
        if terms.keys() <= {UNIT}:
            return self._numbers(axes, FloatBalls(*terms[UNIT]))
        entries = np.empty(shape[:-1], object)
        for place in np.ndindex(*entries.shape):
            present = {m: both[:, *place] for m, both in terms.items() if both[:, *place].any()}
            leaf = Leaf({m: cast(Value, FloatBalls(*own)) for m, own in present.items()})
            entries[place] = simplest(leaf)
        return WithLeaves(Table(axes, entries, 1, True))

    def _blocks(
        self, number: int, free: tuple[int, ...], known: list[int]
    ) -> Iterator[tuple[Index, Leaf]]:
        """Lay a conditional out, cell by cell along its own axis and those that a leaf mentions."""
        axes, variables = (*free, *known), self.cells.variables
        for index, leaf in self.cells.blocks(self.engine.potentials[number].tree, axes):
            parts = [index] if leaf.terms else []
            for axis in free:
                if self.cells.cuts[axis] and (axis == number or variables[axis].name in leaf.names):
                    parts = [own for p in parts for own, _ in self.cells.by_cell(p, axes, axis)]
            yield from ((part, leaf) for part in parts)

    def _prepare(
        self, leaf: Leaf, block: dict[int, slice], fixed: list[int], integrated: int | None
    ) -> dict[Monomial, LeafAtPoints]:
        """Group the terms of a leaf by their factors in the variables that are not `fixed`."""
        variables, cuts = self.cells.variables, self.cells.cuts
        sides = {a: Span(cuts[a][s.start], cuts[a][s.stop]) for a, s in block.items() if cuts[a]}
        region = Region({variables[axis]: sides[axis] for axis in fixed if axis in sides})
        centred = Centred(leaf, region)
        leaf = centred(self.domain)
        if integrated is not None:
            cell = block[integrated].start
            leaf = self.engine.cells.integrate(leaf, integrated, cell, self.domain)
        free = [(axis, block[axis].start) for axis in sides if axis not in fixed]
        leaf = self.cells.centred(leaf, free, self.domain)
        names = {variable.name for variable in region}
        groups: dict[Monomial, Leaf] = defaultdict(lambda: Leaf({}))
        for monomial, value in leaf.terms.items():
            rest = Monomial(tuple([each for each in monomial.factors if each[0] not in names]))
            if not cast(arb, value).is_zero():
                groups[rest].terms[monomial * rest.reciprocal()] = value
        centres = {name: origin.constant for name, origin in centred.origins.items()}
        return {rest: LeafAtPoints(part, centres, self.kind) for rest, part in groups.items()}

    def contract(self, step: Step, inputs: list[Held]) -> Held:
        if len(same := [each for each in inputs if isinstance(each, Table)]) == len(inputs):
            return self.exact.contract(step, same)
        has_leaves = any(isinstance(each, WithLeaves) for each in inputs)
        if not (has_leaves or any(t.has_leaves for t in same) or step.eliminated & self.cells.live):
            return self.floats.contract(list(map(self.as_floats, inputs)), step.eliminated)
        held = list(map(self.as_leaves, inputs))
        terms = {UNIT}  # those of the product of each input's longest leaf
        for each in held:
            longest = max(map(as_leaf, each.table.values.flat), key=lambda leaf: len(leaf.terms))
            terms = {one * other for one in terms for other in longest.terms}
            if len(terms) * step.entries * self.rows.size > _MAX_COEFFICIENTS:
                raise MemoryError
        table = self.cells.contract([each.table for each in held], step.eliminated, self.domain)
        error, exponent = sum(each.error for each in held), sum(each.exponent for each in held)
        if table.has_leaves:
            return WithLeaves(table, error, exponent)
        numbers = self._numbers(table.axes, self._stacked(table.values))
        return numbers._replace(error=numbers.error + error, exponent=numbers.exponent + exponent)

    def as_floats(self, held: Held) -> FloatTable:
        """Return a potential whose entries are numbers as a table of floats."""
        assert not isinstance(held, WithLeaves)
        if isinstance(held, FloatTable):
            return held
        if id(held) not in self._rounded:
            self._rounded[id(held)] = held, self.floats.rounded(held)
        return self._rounded[id(held)][1]

    def as_leaves(self, held: Held) -> WithLeaves:
        """Return a potential as a table whose entries can meet leaves."""
        if isinstance(held, Table):
            entries = held.values.copy()
            for place, entry in np.ndenumerate(entries) if held.has_leaves else ():
                leaf, cells = as_leaf(entry).map(arb), zip(held.axes, place, strict=True)
                entries[place] = simplest(self.cells.centred(leaf, cells, self.domain))
            return WithLeaves(Table(held.axes, entries, 1, held.has_leaves))
        if isinstance(held, WithLeaves):
            return held
        held = self.floats.rescaled(held)
        proved = held.error < 1e-6
        entries = np.empty(held.values.shape[: len(held.axes)], object)
        for place in np.ndindex(*entries.shape):
            values = held.values[place]
            entries[place] = FloatBalls(values, values * np.where(proved, held.error, 0) * 1.001)
        return WithLeaves(Table(held.axes, entries), np.where(proved, 0, np.inf), held.exponent)

    def _stacked(self, entries: Array) -> FloatBalls:
        both = np.empty((2, *entries.shape, self.rows.size), self.kind)
        for place, entry in np.ndenumerate(entries):
            own = FloatBalls.of(entry, self.kind)
            both[0][place], both[1][place] = own.middle, own.radius
        return FloatBalls(*both)

    def _numbers(self, axes: tuple[int, ...], balls: FloatBalls) -> FloatTable:
        """Make a table of floats, from balls around numbers that cannot be negative."""
        error = balls.relative_error().max(axis=tuple(range(len(axes))))
        return self.floats.rescaled(FloatTable(axes, np.maximum(balls.middle, 0), error, 0))

    def moments(self, held: Held, axis: int, orders: int) -> list[FloatBalls]:
        """Integrate 1, z, z², ... times a potential over its one variable z."""
        entries, name = self.as_leaves(held).table.values, str(self.cells.variables[axis].name)
        leaves, moments = list(map(as_leaf, entries)), []
        z = [Leaf.variable(name) + self.cells.middle(axis, cell) for cell in range(len(leaves))]
        for order in range(orders):
            leaves = list(map(mul, leaves, z)) if order else leaves
            parts = [self.cells.integrate(f, axis, i, self.domain) for i, f in enumerate(leaves)]
            moments.append(self._stacked(np.array(simplest(Leaf.sum(parts)), object)))
        return moments
