"""The simplex method in integers, which solves a linear programme with no rounding."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from fractions import Fraction

from flint import fmpz_mat

from _exact_core.budget import check_time

Vector = tuple[int, ...]

# After this many steps that gain nothing, Bland's rule takes over, so the method cannot cycle.
_PATIENCE = 50


class Programme:
    """A bounded set of points x ≥ 0, over which linear functions can be maximised.

    Each of the `equalities` and `inequalities` is a vector (b, a1, a2, ...), which says that a · x
    is equal to b, or at most b. `feasible` tells whether any point meets them all.

    >>> print(*Programme([(1, 1, 1)], [(2, 3, 0)]).maximize([5, 4]))
    2/3 1/3
    """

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

    def maximize(self, gains: Sequence[int]) -> tuple[Fraction, ...]:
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
