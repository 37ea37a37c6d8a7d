"""Lazy propagation, the default engine: plan on scopes, then run the plan on tables of cells."""

from __future__ import annotations

import math
import numbers
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

from _exact_core.budget import check_size
from _exact_core.errors import QueryError
from symmte.algebra.potentials import deferred
from symmte.algebra.trees import Point, Tree
from symmte.engine.executor import execute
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
    ) -> None:
        self.model, self.findings, self.targets, self.budget = model, findings, targets, budget
        self.potentials = (*model.potentials, *findings.likelihoods)
        likelihoods = findings.likelihoods
        self.families = model.families + [model.positions(each.variables) for each in likelihoods]
        self.observed = {model.position[v.name]: value for v, value in findings.observed.items()}
        self._known = model.certain | self.observed
        in_likelihoods = [model.position[z] for each in likelihoods for z in each.mentioned]
        live = model.in_leaves.union(in_likelihoods).difference(self.observed)
        self.cells = Cells(model.variables, refined(model.grids, findings.likelihoods), live)
        self.integrated = model.continuous.difference(live, self.observed)
        self._tables: dict[Domain, dict[Step, Table]] = defaultdict(dict)

    def fixed(self, number: int) -> Mapping[int, int | Point]:
        """Return the values that a potential takes as known: the observed ones, at least.

        A parent with only one possible state is fixed at that state, so a table drops its axis.
        """
        is_table = isinstance(self.potentials[number], ConditionalTable)
        return self._known if is_table and number not in self.model.certain else self.observed

    @cached_property
    def problem(self) -> tuple[tuple[Source, ...], tuple[int, ...], Scope, Scope]:
        """The arguments of a `Planner` for this evidence."""
        sources, observed = [], self.observed
        for number, potential in enumerate(self.potentials):
            known = self.fixed(number) if self.model.certain else observed
            scope = frozenset(self.families[number]).difference(known)
            heads = NOTHING if potential.head is None or number in observed else frozenset([number])
            sources.append(Source(scope, heads, self.findings.complexity(potential)))
        return tuple(sources), tuple(self.cells.sizes), self.integrated, self.cells.live

    @cached_property
    def plan(self) -> Plan:
        """The plan for the targets. The model keeps it for other evidence of the same pattern."""
        scopes = tuple(map(self._scope, self.targets))
        if (plan := self.model.plans.get(key := (self.problem, scopes))) is None:
            if len(self.model.plans) >= _MAX_PLANS:
                self.model.plans.clear()
            plan = self.model.plans[key] = Planner(*self.problem).plan(scopes)
        return plan

    def _scope(self, target: Target) -> Scope:
        return frozenset([self.model.position[variable.name] for variable in target])

    def result(self, target: Target) -> Step:
        """Return the step that gives the marginal of a target."""
        return self.plan.results[self._scope(target)]

    def check_budget(self) -> None:
        """Refuse a plan that computes too many entries, or stores too many digits."""
        if not isinstance(self.budget, numbers.Real):
            raise QueryError(f"The budget must be a number of table entries, not {self.budget!r}.")
        advice = "Ask for fewer variables at once, raise budget=, or see symmte.approx."
        check_size(self.plan.cost, self.budget, "table entries", advice)
        if len(self.model.variables) > _MAX_AXES:
            widths = [len(step.scope) + len(step.eliminated) for step in self.plan.steps]
            check_size(max(widths, default=0), _MAX_AXES, "variables in one table", advice)
        bits = [
            p.denominator.bit_length() if isinstance(p, ConditionalTable) else 64
            for p in self.potentials
        ]
        limit = max(self.budget, DEFAULT_BUDGET) * _BYTES_PER_ENTRY
        if self.plan.cost * (_BALL_BYTES + sum(bits) // 8) > limit:
            check_size(self._bytes(bits), limit, "bytes for its tables", advice)

    def _bytes(self, bits: list[int]) -> int:
        """Estimate the memory of all tables. An entry is as long as the denominators behind it."""
        lengths: dict[Step, int] = {}
        total = 0
        for step in self.plan.steps:
            lengths[step] = sum(map(lengths.__getitem__, step.inputs)) or bits[step.source]
            entry = _BALL_BYTES if step.complexity else _INTEGER_BYTES + lengths[step] // 8
            total += entry * math.prod(self.cells.sizes[axis] for axis in step.scope)
        return total

    def table(self, wanted: Step, domain: Domain) -> Table:
        """Run the steps behind `wanted` in `domain`, unless they have been run."""
        tables = self._tables[domain]
        if wanted not in tables:
            if domain is EXACT and wanted.complexity:
                self.check_closed_form(needed([wanted], tables))
            execute([wanted], ExactTables(self, domain), tables)
        return tables[wanted]

    def check_closed_form(self, steps: Iterable[Step]) -> None:
        """Refuse to run steps whose exact irrational entries would take too much memory."""
        size = sum(step.entries for step in steps if step.complexity)
        advice = "Ask for digits instead, use a smaller network, or raise budget=."
        check_size(size, self.budget // _EXACT_COST, "table entries in closed form", advice)

    def marginal(self, target: Target, domain: Domain) -> Tree:
        return self.cells.to_tree(self.table(self.result(target), domain), domain)

    def complexity(self, target: Target) -> float:
        return self.result(target).complexity

    def _constant(self, number: int, domain: Domain) -> Value:
        table = self.table(self.plan.constants[number], domain)
        return domain.convert(table.values.item()) / table.denominator

    def evidence_factors(self) -> list[Exact]:
        steps = enumerate(self.plan.constants)
        return [deferred(partial(self._constant, i), step.complexity) for i, step in steps]

    def __reduce__(self) -> tuple[object, ...]:
        return Lazy, (self.model, self.findings, self.targets, self.budget)


class ExactTables:
    """The executor's representation for exact answers: tables in `domain`.

    Rational steps run on whole numbers, whatever the domain.
    """

    def __init__(self, engine: Lazy, domain: Domain) -> None:
        self.engine, self.cells, self.domain = engine, engine.cells, domain

    def source(self, step: Step) -> Table:
        engine, number, axes = self.engine, step.source, tuple(sorted(step.scope))
        potential = engine.potentials[number]
        if isinstance(potential, ConditionalTable):
            family, values = engine.families[number], potential.numerators
            if len(family) > len(axes):
                fixed: Mapping[int, Any] = engine.fixed(number)
                values = values[*[fixed.get(axis, slice(None)) for axis in family], ...]
                family = tuple([axis for axis in family if axis not in fixed])
            if family != axes:
                values = values.transpose(list(map(family.index, axes)))
            return Table(axes, values, potential.denominator)
        integrated = number if number in engine.integrated and not step.density else None
        domain = self.domain if step.complexity else EXACT
        return self.cells.tabulate(potential, axes, engine.findings.observed, integrated, domain)

    def contract(self, step: Step, inputs: list[Table]) -> Table:
        domain = self.domain if step.complexity else EXACT
        return self.cells.contract(inputs, step.eliminated, domain)
