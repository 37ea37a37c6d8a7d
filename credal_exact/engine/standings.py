"""What a query has found out so far. It is kept apart from the work, so it outlives a timeout."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction

from credal_exact.engine.problems import Objective, Solution

# From the best value so far, how far beyond it the optimum may be left unknown.
Tolerance = Callable[[Fraction], Fraction]


def no_tolerance(_: Fraction) -> Fraction:
    """Ask for the exact optimum."""
    return Fraction(0)


class Standing:
    """The optimum of `objective` lies between the value of the member `best` and `outer`."""

    def __init__(self, objective: Objective, tolerance: Tolerance = no_tolerance) -> None:
        self.objective, self.tolerance = objective, tolerance
        self.best: Solution | None = None
        self.outer = Fraction(1 + objective.sense, 2)
        # To settle the objective, show that no member is better than this.
        self.aim = Fraction(1 - 3 * objective.sense, 2)

    @property
    def gap(self) -> Fraction:
        """The width of the range in which the optimum is known to lie."""
        return abs(self.outer - self.best.value) if self.best else Fraction(1)

    @property
    def is_limited(self) -> bool:
        """Whether anything is known of the outer bound."""
        return 0 < self.outer < 1

    @property
    def settled(self) -> bool:
        """Whether the optimum is known as closely as was asked."""
        return not self.is_better(self.outer, self.aim)

    def is_better(self, value: Fraction, other: Fraction) -> bool:
        """Whether `value` is strictly beyond `other`, in the direction of the objective."""
        return value > other if self.objective.sense > 0 else value < other

    def offer(self, solution: Solution) -> None:
        """Keep a member if it is the best so far."""
        if not self.best or self.is_better(solution.value, self.best.value):
            self.best = solution
            self.aim = solution.value + self.objective.sense * self.tolerance(solution.value)

    def limit(self, value: Fraction) -> None:
        """Record that no member is better than `value`."""
        if self.is_better(self.outer, value):
            self.outer = value

    def limit_roughly(self, value: Fraction, lead: float) -> None:
        """Record that no member beats `value` by more than `lead`, as a short fraction."""
        if lead < 1:
            sense, grid = self.objective.sense, 1 << int(1000 / Fraction(lead)).bit_length()
            self.limit(Fraction(sense * math.ceil((sense * value + Fraction(lead)) * grid), grid))

    def prove(self, solution: Solution, factor: Fraction = Fraction(1)) -> None:
        """Record a member that is optimal, or within `factor` of the optimum."""
        self.offer(solution)
        self.limit(solution.value * factor**self.objective.sense)


@dataclass
class Ledger:
    """The standing of each objective of a query, and counts of the work done for them."""

    standings: list[Standing]
    # Whether the question is answered already, although some objectives are not settled.
    is_answered: Callable[[], bool] = bool
    sizes_met: dict[int, int] = field(default_factory=dict)
    search_nodes: int = 0
    activity: str = "planning"

    @property
    def open(self) -> list[Standing]:
        """The objectives that still need work."""
        return [] if self.is_answered() else [s for s in self.standings if not s.settled]
