"""Linear programmes, solved with no rounding."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np
from flint import fmpz_mat

from _exact_core.budget import check_time
from credal_exact.model.arrays import Array, Row

Vector = tuple[int, ...]

# With more coefficients than this, it pays to load a solver that works in floats.
_MANY_COEFFICIENTS = 1_000
# A float this small is guessed to be zero. A wrong guess costs only time.
_NEAR_ZERO = 1e-9
# After this many steps that gain nothing, Bland's rule takes over, so the method cannot cycle.
_PATIENCE = 50


@dataclass
class Programme:
    """A bounded set of points x ≥ 0, over which linear functions can be maximised.

    Each of the `equalities` and `inequalities` is a vector (b, a1, a2, ...), which says that a · x
    is equal to b, or at most b.

    >>> print(*Programme([(1, 1, 1)], [(2, 3, 0)]).maximize([5, 4]))
    2/3 1/3
    """

    equalities: Sequence[Vector]
    inequalities: Sequence[Vector]

    def maximize(self, gains: Sequence[int]) -> Row | None:
        """Return a vertex at which gains · x is greatest, or None if the set is empty."""
        if self._rows.size > _MANY_COEFFICIENTS and (vertex := self._verified_guess(gains)):
            return vertex
        return self._tableau.maximize(gains) if self._tableau.feasible else None

    @cached_property
    def _rows(self) -> Array:
        return np.array([*self.equalities, *self.inequalities], object)

    @cached_property
    def _tableau(self) -> _Tableau:
        return _Tableau(self.equalities, self.inequalities)

    def _verified_guess(self, gains: Sequence[int]) -> Row | None:
        """Let floats guess which constraints are tight, and prove the guess in integers.

        The proof is by duality: if x is feasible, and prices y ≥ 0 on the constraints cover the
        gains, then no point gains more than y · b. So x is optimal if it gains just that.
        """
        from scipy.optimize import linprog

        check_time()
        rows, split, wanted = self._rows, len(self.equalities), np.array(gains, object)
        floats, costs = _scaled(rows), -_scaled(wanted)
        equal, less = floats[:split], floats[split:]
        guess = linprog(
            costs, less[:, 1:], less[:, 0], equal[:, 1:], equal[:, 0], method="highs-ds"
        )
        if not guess.success:
            return None
        bounds, matrix = rows[:, 0], rows[:, 1:]
        tight = abs(floats[:, 0] - floats[:, 1:] @ guess.x) < _NEAR_ZERO
        x, x_scale = _solve(matrix[tight], bounds[tight], guess.x > _NEAR_ZERO)
        priced = abs(np.concatenate([guess.eqlin.marginals, guess.ineqlin.marginals])) > _NEAR_ZERO
        even = abs(guess.lower.marginals) < _NEAR_ZERO
        y, y_scale = _solve(matrix.T[even], wanted[even], priced)
        slacks = bounds * x_scale - matrix @ x
        is_feasible = min(x) >= 0 and min(slacks) >= 0 and not slacks[:split].any()
        is_covered = (y[split:] >= 0).all() and (y @ matrix >= wanted * y_scale).all()
        if is_feasible and is_covered and wanted @ x * y_scale == y @ bounds * x_scale:
            return tuple(Fraction(entry, x_scale) for entry in x)
        return None


def _scaled(integers: Array) -> Array:
    """Return each row in floats, divided by its largest entry so that none overflows."""
    return np.asarray(integers / np.maximum(abs(integers).max(axis=-1, keepdims=True), 1), float)


def _solve(matrix: Array, sides: Array, used: Array) -> tuple[Array, int]:
    """Solve matrix · x = sides, with x = 0 where it is not `used`, as integers and a denominator.

    If there is no solution, the result is arbitrary.
    """
    system, columns = np.column_stack([matrix[:, used], sides]), np.flatnonzero(used)
    reduced, denominator, rank = fmpz_mat(*system.shape, system.ravel().tolist()).rref()
    x = np.zeros(len(used), object)
    for *row, side in reduced.tolist()[:rank]:
        if any(row):
            x[columns[list(map(bool, row)).index(True)]] = int(side if denominator > 0 else -side)
    return x, abs(int(denominator))


class _Tableau:
    """The simplex method in integers. It starts at some vertex, if the programme is `feasible`."""

    def __init__(self, equalities: Sequence[Vector], inequalities: Sequence[Vector]) -> None:
        rows = [*equalities, *inequalities]
        self.size = len(rows[0]) - 1
        # Row i says: variable basic[i] = (table[i, 0] − Σ table[i, j] · variable free[j]) / scale.
        # The first variables are x, and the others are slacks. The last row is for the objective.
        self.table, self.scale = fmpz_mat([*map(list, rows), [0] * (self.size + 1)]), 1
        self.basic = list(range(self.size, self.size + len(rows)))
        self.free = dict(enumerate(range(self.size), 1))
        self.feasible = all(map(self._impose, range(len(equalities)))) and all(
            self.table[row, 0] >= 0 or self._raise(row) for row in range(len(rows))
        )

    def maximize(self, gains: Sequence[int]) -> Row:
        """Return a vertex at which gains · x is greatest."""
        work, last = copy(self), len(self.basic)
        work.table, work.basic, work.free = fmpz_mat(self.table), [*self.basic], {**self.free}
        gain = dict(enumerate(gains))
        objective = fmpz_mat([[*(gain.get(v, 0) for v in self.basic), 0]]) * self.table
        for column, entry in enumerate(objective.entries()):
            work.table[last, column] = entry - self.scale * gain.get(self.free.get(column, -1), 0)
        work._raise(last)
        values = {variable: int(work.table[row, 0]) for row, variable in enumerate(work.basic)}
        return tuple(Fraction(values.get(v, 0), int(work.scale)) for v in range(self.size))

    def _impose(self, row: int) -> bool:
        """Fix the slack of an equality at zero for good. Return whether that is possible."""
        column = next((column for column in self.free if self.table[row, column]), None)
        if column is None:
            return bool(self.table[row, 0] == 0)
        self._pivot(row, column)
        del self.free[column]
        return True

    def _raise(self, goal: int) -> bool:
        """Raise the objective as far as it goes, or a negative variable until it is not negative.

        No other variable becomes negative on the way. Return whether such a variable got there.
        """
        rows, stalled = range(len(self.basic)), 0
        while goal not in rows or self.table[goal, 0] < 0:
            table = self.table
            slopes = {j: slope for j in self.free if (slope := table[goal, j]) < 0}
            if not slopes:
                return False
            column = min(slopes, key=(slopes if stalled < _PATIENCE else self.free).__getitem__)
            step, _, row = min(
                (Fraction(int(table[i, 0]), int(table[i, column])), self.basic[i], i)
                for i in rows
                if i == goal or (table[i, column] > 0 and table[i, 0] >= 0)
            )
            stalled = 0 if step else stalled + 1
            self._pivot(row, column)
        return True

    def _pivot(self, row: int, column: int) -> None:
        """Exchange a basic variable with a free one. The division is exact (Edmonds, 1967)."""
        check_time()
        table, pivot = self.table, self.table[row, column]
        down = [[table[i, column]] for i in range(table.nrows())]
        across = [table[row, j] for j in range(table.ncols())]
        down[row][0], across[column] = pivot - self.scale, pivot + self.scale
        divisor = self.scale if pivot > 0 else -self.scale
        self.table = (table * pivot - fmpz_mat(down) * fmpz_mat([across])) / divisor
        self.scale = abs(pivot)
        self.basic[row], self.free[column] = self.free[column], self.basic[row]
