"""Lazy propagation, the default engine: plan on scopes, then run the plan on tables of cells."""

from __future__ import annotations

import math
import numbers
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from _exact_core.budget import check_size, check_time
from _exact_core.errors import QueryError
from symmte.algebra.potentials import deferred
from symmte.algebra.trees import Tree
from symmte.algebra.variables import Continuous
from symmte.engine.plans import NOTHING, Plan, Planner, Scope, Source, Step, needed
from symmte.engine.tables import Cells, Table
from symmte.model.conditionals import ConditionalTable
from symmte.model.problem import Findings, Model, Target, refined
from symmte.numbers.constants import Exact, Value
from symmte.numbers.domains import EXACT, Domain
from symmte.numbers.fingerprints import Fingerprinted

DEFAULT_BUDGET = 30_000_000
_BYTES_PER_ENTRY, _INTEGER_BYTES, _BALL_BYTES = 40, 36, 88
_MAX_AXES = 32  # numpy's limit for broadcasting
_MAX_PLANS = 256
_EXACT_COST = 50  # a node of a graph of constants takes the memory of this many numbers


class Lazy(Fingerprinted):
    """Marginals by lazy propagation. Making the engine only plans; tables are made on demand."""

    def __init__(
        self,
        model: Model,
        findings: Findings,
        targets: Sequence[Target],
        budget: int = DEFAULT_BUDGET,
        drop_barren: bool = True,
    ) -> None:
        self.model, self.findings, self.targets, self.budget = model, findings, targets, budget
        self.potentials = (*model.potentials, *findings.likelihoods)
        self.families = model.families + [
            model.positions(p.variables) for p in findings.likelihoods
        ]
        self.observed = {model.position[v.name]: value for v, value in findings.observed.items()}
        self._known = model.certain | self.observed
        live = frozenset(
            model.position[name]
            for number, potential in enumerate(self.potentials)
            for name in potential.mentioned
            if model.position[name] != number
        ).difference(self.observed)
        self.cells = Cells(model.variables, refined(model.grids, findings.likelihoods), live)
        continuous = frozenset(
            model.positions(v for v in model.variables if isinstance(v, Continuous))
        )
        self.integrated = continuous.difference(live, self.observed)
        scopes = tuple([frozenset(model.positions(target)) for target in targets])
        self.plan = self._plan(scopes, drop_barren)
        self._results = {
            t: self.plan.results[scope] for t, scope in zip(targets, scopes, strict=True)
        }
        self._tables: dict[Domain, dict[Step, Table]] = {}

    def _fixed(self, number: int) -> dict[int, Any]:
        """Return the values that a potential takes as known. A table knows its certain parents."""
        is_child_table = (
            isinstance(self.potentials[number], ConditionalTable)
            and number not in self.model.certain
        )
        return self._known if is_child_table else self.observed

    def _plan(self, targets: tuple[Scope, ...], drop_barren: bool) -> Plan:
        sources = []
        for number, (potential, family) in enumerate(
            zip(self.potentials, self.families, strict=True)
        ):
            normalized = drop_barren and potential.head is not None and number not in self.observed
            heads = frozenset([number]) if normalized else NOTHING
            scope = frozenset(family).difference(self._fixed(number))
            sources.append(Source(scope, heads, self.findings.complexity(potential)))
        key = (tuple(sources), tuple(self.cells.sizes), self.integrated, self.cells.live, targets)
        if (plan := self.model.plans.get(key)) is None:
            if len(self.model.plans) >= _MAX_PLANS:
                self.model.plans.clear()
            plan = self.model.plans[key] = Planner(*key[:-1]).plan(targets)
        assert isinstance(plan, Plan)
        return plan

    def check_budget(self) -> None:
        """Refuse a plan that computes too many entries, or stores too many digits."""
        if not isinstance(self.budget, numbers.Real):
            raise QueryError(f"The budget must be a number of table entries, not {self.budget!r}.")
        advice = "Ask for fewer variables at once, raise budget=, or see symmte.approx."
        check_size(self.plan.cost, self.budget, "table entries", advice)
        if len(self.model.variables) > _MAX_AXES:
            widest = max(
                [len(step.scope) + len(step.eliminated) for step in self.plan.steps], default=0
            )
            check_size(widest, _MAX_AXES, "variables in one table", advice)
        bits = [
            p.denominator.bit_length() if isinstance(p, ConditionalTable) else 64
            for p in self.potentials
        ]
        limit = max(self.budget, DEFAULT_BUDGET) * _BYTES_PER_ENTRY
        if self.plan.cost * (_BALL_BYTES + sum(bits) // 8) <= limit:
            return
        # A rational entry is as long as the product of the denominators behind it.
        lengths: dict[Step, int] = {}
        memory = 0
        for step in self.plan.steps:
            lengths[step] = (
                sum(map(lengths.__getitem__, step.inputs)) if step.inputs else bits[step.source]
            )
            entries = math.prod(self.cells.sizes[axis] for axis in step.scope)
            memory += entries * (
                _BALL_BYTES if step.complexity else _INTEGER_BYTES + lengths[step] // 8
            )
        check_size(memory, limit, "bytes for its tables", advice)

    def table(self, wanted: Step, domain: Domain) -> Table:
        """Run the steps behind `wanted`. Rational ones run on integers, whatever the domain."""
        tables = self._tables.setdefault(domain, {})
        steps = needed([wanted], tables)
        if domain is EXACT and wanted.complexity:
            size = sum(step.entries for step in steps if step.complexity)
            advice = "Ask for digits instead, use a smaller network, or raise budget=."
            check_size(size, self.budget // _EXACT_COST, "table entries in closed form", advice)
        for step in steps:
            check_time()
            own_domain = domain if step.complexity else EXACT
            if step.inputs:
                inputs = [tables[each] for each in step.inputs]
                tables[step] = self.cells.contract(inputs, step.eliminated, own_domain)
            else:
                tables[step] = self.tabulate(step, own_domain)
        return tables[wanted]

    def tabulate(self, step: Step, domain: Domain) -> Table:
        """Make the table of a source."""
        potential, axes = self.potentials[step.source], tuple(sorted(step.scope))
        if isinstance(potential, ConditionalTable):
            family, values = self.families[step.source], potential.numerators
            if len(family) > len(axes):
                fixed = self._fixed(step.source)
                values = values[*[fixed.get(axis, slice(None)) for axis in family], ...]
                family = tuple([axis for axis in family if axis not in fixed])
            if family != axes:
                values = values.transpose(list(map(family.index, axes)))
            return Table(axes, values, potential.denominator)
        integrated = step.source if step.source in self.integrated and not step.density else None
        return self.cells.tabulate(potential, axes, self.findings.observed, integrated, domain)

    def marginal(self, target: Target, domain: Domain) -> Tree:
        return self.cells.to_tree(self.table(self._results[target], domain), domain)

    def masses(self, target: Target) -> list[Any] | None:
        step = self._results[target]
        if step.complexity or len(target) > 1 or isinstance(target[0], Continuous):
            return None
        return list(self.table(step, EXACT).values)

    def complexity(self, target: Target) -> float:
        return self._results[target].complexity

    def _constant(self, number: int, domain: Domain) -> Value:
        table = self.table(self.plan.constants[number], domain)
        return domain.convert(table.values.item()) / table.denominator

    def evidence_factors(self) -> list[Exact]:
        steps = enumerate(self.plan.constants)
        return [
            deferred(partial(self._constant, number), step.complexity) for number, step in steps
        ]

    def __reduce__(self) -> tuple[Any, ...]:
        return Lazy, (self.model, self.findings, self.targets, self.budget)


def most_probable_states(model: Model, findings: Findings, budget: int) -> dict[int, int]:
    """Return a most probable state for each unobserved variable of a rational discrete network.

    This is the plan for P(e) with maxima for sums, which no barren variable can leave. Each step,
    last first, then picks its eliminated variables given the later picks.
    """
    engine = Lazy(model, findings, [], budget, drop_barren=False)
    engine.check_budget()
    tables: dict[Step, Table] = {}
    for step in engine.plan.steps:
        if step.inputs:
            inputs = [tables[each] for each in step.inputs]
            tables[step] = engine.cells.contract(inputs, step.eliminated, EXACT, np.maximum)
        else:
            tables[step] = engine.tabulate(step, EXACT)
    states: dict[int, int] = {}
    for step in reversed(engine.plan.steps):
        if step.eliminated:
            choices = engine.cells.contract(
                [_given(tables[s], states) for s in step.inputs], NOTHING, EXACT
            )
            best = np.unravel_index(choices.values.argmax(), choices.values.shape)
            states.update(zip(choices.axes, map(int, best), strict=True))
    return states


def _given(table: Table, states: dict[int, int]) -> Table:
    index: Any = tuple(states.get(axis, slice(None)) for axis in table.axes)
    return Table(
        tuple(axis for axis in table.axes if axis not in states), table.values[*index, ...]
    )
