"""The posteriors of discrete variables whose probabilities are rational.

Their exact fractions can have thousands of digits, so these are computed when they are first read.
Floats with a proved error do not need them.
"""

from __future__ import annotations

from functools import cached_property, partial

import numpy as np
from flint import fmpq

from symmte.algebra.potentials import Array
from symmte.engine.distribution import Distribution
from symmte.engine.executor import execute
from symmte.engine.float_tables import TOLERANCE, FloatTable, FloatTables
from symmte.engine.lazy import ExactTables, Lazy
from symmte.engine.plans import Step
from symmte.model.conditionals import ConditionalTable
from symmte.model.problem import Target
from symmte.numbers.constants import Exact
from symmte.numbers.domains import EXACT

_FEW_ENTRIES = 15  # in the mean step, below which whole numbers are as fast as floats


class PlanInFloats:
    """The executor's representation that runs a plan of rational tables in floats."""

    def __init__(self, engine: Lazy) -> None:
        self.engine = engine
        self._exact, self._floats = ExactTables(engine, EXACT), FloatTables(engine.cells.sizes)
        self._constants = execute(engine.plan.constants, self, {})

    @classmethod
    def of(cls, engine: Lazy) -> PlanInFloats | None:
        """Return None if the plan has more than tables of numbers, or too little to gain."""
        plan = engine.plan
        if engine.model.grids or plan.cost < _FEW_ENTRIES * len(plan.steps):
            return None
        return None if any(step.complexity for step in plan.steps) else cls(engine)

    def source(self, step: Step) -> FloatTable:
        is_table = isinstance(self.engine.potentials[step.source], ConditionalTable)
        convert = self._floats.whole_numbers if is_table else self._floats.rounded
        return convert(self._exact.source(step))

    def contract(self, step: Step, inputs: list[FloatTable]) -> FloatTable:
        return self._floats.contract(inputs, step.eliminated)

    def is_surely_possible(self) -> bool:
        """Tell whether the floats prove that the evidence has a positive probability."""
        factors = map(self._constants.__getitem__, self.engine.plan.constants)
        return all(factor.values > 0 and factor.error < 0.5 for factor in factors)

    @cached_property
    def _tables(self) -> dict[Step, FloatTable]:
        return execute(self.engine.plan.steps, self, self._constants)

    def probabilities(self, step: Step) -> Array | None:
        """Return the normalised result of a step, unless its error may be too large."""
        table = self._tables[step]
        values, error = self._floats.normalized(table) if table.error < 0.5 else (None, 1)
        return values if error <= TOLERANCE else None


class RationalMarginal(Distribution):
    """The posterior of one unobserved discrete variable, which is the result of `step`."""

    def __init__(self, engine: Lazy, target: Target, step: Step, floats: PlanInFloats | None):
        super().__init__(target, {}, partial(engine.marginal, target), 0)
        self._engine, self._step, self._floats = engine, step, floats

    def masses(self) -> list[int]:
        """Return whole numbers in proportion to the probabilities."""
        return self._engine.table(self._step, EXACT).values.tolist()  # type: ignore[no-any-return]

    def probabilities(self) -> list[Exact]:
        total = fmpq(sum(masses := self.masses()))
        return [mass / total for mass in masses]

    def float_probabilities(self) -> Array:
        if self._floats and (values := self._floats.probabilities(self._step)) is not None:
            return values
        masses = self.masses()
        if type(total := sum(masses)) is not int:
            return super().float_probabilities()
        return np.array([mass / total for mass in masses])  # Python rounds these correctly
