"""The posterior of one target for each row of a table, as floats with a proved relative error.

Rows run together through one plan in machine floats. Those for which the proof fails run again in
long doubles. The caller answers what is still left in exact numbers.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress

import numpy as np

from _exact_core.aliases import Name
from _exact_core.errors import BudgetExceededError, ExactError, ModelError
from _exact_core.progress import Progress
from _exact_core.rationals import to_rational
from _exact_core.records import MISSING, Column, Records
from symmte.algebra.leaves import ONE_LEAF
from symmte.algebra.potentials import SYMBOLIC, Array, Potential
from symmte.algebra.trees import Point
from symmte.algebra.variables import Continuous, Discrete, Variable
from symmte.engine.batch_tables import BatchTables, Rows
from symmte.engine.float_balls import FloatBalls
from symmte.engine.float_tables import TOLERANCE, FloatType
from symmte.engine.float_trees import piece_numbers
from symmte.engine.lazy import Lazy
from symmte.model.evidence import read_findings
from symmte.model.problem import Findings, Model, Target
from symmte.numbers.constants import ZERO
from symmte.numbers.domains import NeedsExactError, balls
from symmte.numbers.reach import with_tails

_KINDS: dict[FloatType, int] = {np.float64: 128, np.longdouble: 512}  # and the bits of their balls
_BLOCK_ENTRIES, _BLOCK_ROWS, _FEWEST_ROWS = 2**22, 8192, 16
_PLANNING_COST = 30_000  # the time to plan for one variable, in entries of floats
_IRREGULAR = -2  # the cell of a value that is neither a state nor a float in range


def in_floats(
    model: Model, target: Target, records: Records, budget: int, progress: Progress
) -> tuple[Array, Array]:
    """Return a row of floats for each record, and a mask of the records that are still open.

    A row has the probability of each joint state, or the mean and the variance of a continuous
    target. It is NaN if its evidence is impossible.
    """
    width = math.prod(len(v.states) if isinstance(v, Discrete) else 2 for v in target)
    answers, is_open = np.full((len(records), width), np.nan), np.ones(len(records), bool)
    rows, regular = _read(model, target, records)
    for engine, members in _groups(model, target, rows, np.flatnonzero(regular), budget):
        for kind, precision in _KINDS.items():
            batch = _Batch(engine, kind, precision)
            size = max(1, min(_BLOCK_ROWS, _BLOCK_ENTRIES // max(1, engine.plan.cost)))
            members = members[is_open[members]]
            blocks = [members[start : start + size] for start in range(0, len(members), size)]
            for block in blocks:
                try:
                    found, proved = batch.run(rows.take(block))
                except (FloatingPointError, MemoryError, ModelError, NeedsExactError):
                    blocks += np.array_split(block, 4) if len(block) > _FEWEST_ROWS else []
                else:
                    answers[block[proved]], is_open[block[proved]] = found.T[proved], False
                    progress.advance(int(proved.sum()))
    return answers, is_open


def _read(model: Model, target: Target, records: Records) -> tuple[Rows, Array]:
    """Return the evidence of all records, and a mask of those that a batch can take."""
    cells, points, regular = {}, {}, np.ones(len(records), bool)
    for name, column in records.columns.items():
        variable = model.variables[number := model.position[name]]
        if isinstance(variable, Continuous):
            points[number] = values = _points(column)
            grid = model.grids[variable.name]
            own = piece_numbers(grid, values)
            inside = (own >= 0) & (own < len(grid) - 1) & np.isfinite(values)
            own = np.where(inside & (variable not in target), own, _IRREGULAR)
            cells[number] = np.where(np.isnan(values), MISSING, own)
        else:
            found, codes = column.distinct
            states = [_state(variable, value) for value in found]
            cells[number] = np.array([*states, MISSING], np.int32)[codes]
        regular &= cells[number] != _IRREGULAR
    return Rows(len(records), cells, points), regular


def _state(variable: Variable, value: object) -> int:
    with suppress(ExactError):
        known: Mapping[Name, Variable] = {variable.name: variable}
        for state in read_findings({variable.name: value}, known).observed.values():
            assert isinstance(state, int)
            return state
    return _IRREGULAR


def _points(column: Column) -> Array:
    """Return floats whose shortest decimals are the values. Any other value becomes infinite."""
    if column.values.dtype == np.float64:
        return column.values
    values, codes = column.distinct
    return np.array([*map(_point, values), math.nan])[codes]


def _point(value: object) -> float:
    if isinstance(value, float):
        return value
    with suppress(ExactError, OverflowError):
        if not isinstance(value, bool | np.bool_):
            exact = to_rational(value)
            return float(exact) if to_rational(float(exact)) == exact else math.inf
    return math.inf


def _groups(
    model: Model, target: Target, rows: Rows, members: Array, budget: int
) -> Iterator[tuple[Lazy, Array]]:
    """Part the rows into groups that share a plan, and yield each with its engine.

    Rows may differ in what they miss. They are parted by that only where it matters to the leaves
    of other variables, or where a plan for each pattern is the cheaper way.
    """
    for group in _by_pattern(rows, members, model.in_leaves):
        engine = _planned(model, target, rows, group, budget)
        parts = _by_pattern(rows, group, frozenset(rows.cells))
        planning = len(parts) * len(model.variables) * _PLANNING_COST
        if engine and (len(parts) == 1 or engine.plan.cost * len(group) < planning):
            yield engine, group
        elif len(parts) > 1:
            planned = ((_planned(model, target, rows, part, budget), part) for part in parts)
            yield from ((engine, part) for engine, part in planned if engine)


def _by_pattern(rows: Rows, members: Array, numbers: frozenset[int]) -> list[Array]:
    """Part some rows by which of the variables with these `numbers` they miss."""
    missing = [rows.cells[v][members] == MISSING for v in numbers.intersection(rows.cells)]
    if not (varying := [each for each in missing if each.any() and not each.all()]):
        return [members] if len(members) else []
    patterns = np.packbits(varying, axis=0)
    order = np.lexsort(patterns)
    return np.split(members[order], 1 + np.flatnonzero(np.diff(patterns[:, order]).any(axis=0)))


def _planned(model: Model, target: Target, rows: Rows, members: Array, budget: int) -> Lazy | None:
    """Plan for a row that stands for all `members`, or return None if no batch can take them."""
    findings = Findings()
    for number, cells in rows.cells.items():
        variable, given = model.variables[number], cells[members] != MISSING
        if given.all() and variable not in target:
            findings.observed[variable] = Point(ZERO, ZERO) if number in rows.points else 0
        elif given.any():
            findings.likelihoods.append(Potential(ONE_LEAF, (variable,)))
    if model.sloped_part(findings, target):
        return None
    engine = Lazy(model, findings, [target], budget)
    with suppress(BudgetExceededError):
        engine.check_budget()
        return None if any(step.complexity == SYMBOLIC for step in engine.plan.steps) else engine
    return None


class _Batch:
    """Runs the plan of `engine` for blocks of rows, in one `kind` of float."""

    def __init__(self, engine: Lazy, kind: FloatType, precision: int) -> None:
        self.engine, self.kind, [self.target] = engine, kind, engine.targets
        self.tables = BatchTables(engine, kind, balls(precision))
        sources = [engine.potentials[step.source] for step in engine.plan.steps if not step.inputs]
        allowances = [float(each.allowance) for source in sources for each in source.left_out]
        # Where fits have left out tails, the plan runs again with envelopes in their place.
        self.with_tails = BatchTables(engine, kind, with_tails(precision)) if allowances else None
        self.allowance = min(allowances, default=0) / 2

    def run(self, rows: Rows) -> tuple[Array, Array]:
        """Return a column of floats for each row, and a mask of the rows that are proved."""
        if self.kind is not np.float64:  # the decimal that a float stands for, to more digits
            finer = {v: x.astype(str).astype(self.kind) for v, x in rows.points.items()}
            rows = rows._replace(points=finer)
        answers, proved, log_masses = self._run(self.tables, rows)
        if self.with_tails:
            wider, also_proved, more = self._run(self.with_tails, rows)
            same = np.isclose(answers, wider, self.allowance, 0, equal_nan=True).all(axis=0)
            proved &= also_proved & same & np.isclose(log_masses, more, 0, self.allowance)
        return answers, proved

    def _run(self, tables: BatchTables, rows: Rows) -> tuple[Array, Array, Array]:
        """Return the answers, a mask of the proved rows, and log P(e) up to a constant."""
        plan, result = self.engine.plan, self.engine.result(self.target)
        with tables.domain, np.errstate(all="ignore", under="raise", over="raise"):
            found = tables.run(rows)
            factors = [tables.as_floats(found[step]) for step in plan.constants]
            error: float | Array
            if isinstance(self.target[0], Continuous):
                [axis] = result.scope
                mass, *moments = tables.moments(found[result], axis, 3)
                answers, error = _mean_and_variance(mass, *moments)
                error = error + tables.as_leaves(found[result]).error
            else:
                table = tables.as_floats(found[result])
                answers, error = tables.floats.normalized(table)
                order = list(map(table.axes.index, self.engine.model.positions(self.target)))
                answers = np.moveaxis(answers, order, range(len(order)))
                answers = answers.reshape(math.prod(answers.shape[: len(order)]), -1)
        with np.errstate(all="ignore"):
            log_mass = sum(np.log(f.values) + f.exponent * math.log(2) for f in factors)
            is_signed = sum(factor.error for factor in factors) + np.zeros(rows.size) < 1e-6
            impossible = np.isneginf(log_mass) & is_signed
            answers = np.where(impossible, np.nan, answers).astype(float)
            return answers, impossible | (is_signed & (error <= TOLERANCE)), np.asarray(log_mass)


def _mean_and_variance(
    mass: FloatBalls, first: FloatBalls, second: FloatBalls
) -> tuple[Array, Array]:
    """Return a row of means and a row of variances, and their relative error."""
    scale = mass.reciprocal()
    mean = first * scale
    variance = second * scale + mean * mean * -1
    error = np.maximum(mean.relative_error(), variance.relative_error())
    return np.array([mean.middle, variance.middle]), error
