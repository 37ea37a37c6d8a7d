"""Lazy propagation for questions with sloped cuts or deterministic variables.

The planner and the executor are the usual ones. A potential on discrete variables is a table as
usual, and any other is a sum of pieces. Everything is computed once, in exact numbers.
"""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Sequence
from functools import reduce
from operator import mul
from typing import SupportsFloat

from _exact_core.budget import check_size
from _exact_core.errors import QueryError
from symmte.algebra import trees
from symmte.algebra.leaves import ONE_LEAF, UNIT, Leaf
from symmte.algebra.pieces import ADVICE, MAX_PAIRS, MAX_PIECES, PieceSum, Spikes
from symmte.algebra.potentials import Potential
from symmte.algebra.trees import Point
from symmte.algebra.variables import Continuous, Discrete, Variable
from symmte.engine.executor import execute
from symmte.engine.plans import NOTHING, Planner, Source, Step, needed
from symmte.engine.sloped.distribution import heaviest
from symmte.engine.sloped.factors import Factor, factors_of
from symmte.engine.sloped.observations import (
    Observation,
    blunted,
    equation,
    settled,
    settled_along,
    shortened,
)
from symmte.engine.tables import Cells, Table
from symmte.model.deterministic import Deterministic
from symmte.model.problem import Findings, Model, Target
from symmte.numbers.constants import ONE, ZERO, Exact
from symmte.numbers.domains import EXACT, to_float
from symmte.numbers.reach import Tails

_ENTRIES_PER_TERM = 10  # a product of terms, with its integral, takes as long as this many entries
_ENTRIES_PER_POLYNOMIAL = 100  # and carrying a polynomial through one step, as long as this many
_ADVICE = (
    "The formulas grow along a chain of continuous variables. Shorten the chain, raise budget=, or "
    "estimate the answer with symmte.approx.likelihood_weighting."
)
_LEAST_SIZE = 4  # the planner takes a continuous variable to have at least this many values


class Sloped:
    """One propagation of some evidence. Making it only plans.

    The intervals of observed deterministic variables shrink one after another, in the order that
    the evidence has them.
    """

    def __init__(
        self, model: Model, findings: Findings, targets: Sequence[Target], budget: int, unfold: bool
    ) -> None:
        if not isinstance(budget, SupportsFloat):
            raise QueryError(f"The budget must be a number of table entries, not {budget!r}.")
        self._model, self.observed, self.budget = model, findings.observed, budget

        def size(variable: Variable) -> int:
            if isinstance(variable, Discrete):
                return len(variable.states)
            return max(_LEAST_SIZE, len(model.grids.get(str(variable.name), ())))

        conditionals, others = factors_of(model, findings, [*itertools.chain(*targets)], unfold)
        # The planner breaks ties by number, and a variable of few pieces is cheaper to remove.
        conditionals.sort(
            key=lambda factor: 0 if factor.is_equation else -1 / size(factor.variables[-1])
        )
        self.factors = conditionals + others
        self.variables = [factor.variables[-1] for factor in conditionals]
        self._number = {variable.name: number for number, variable in enumerate(self.variables)}
        self._cells = Cells(self.variables, {}, NOTHING)
        self._continuous = self._scope([v for v in self.variables if isinstance(v, Continuous)])
        sources = [
            Source(self._scope(f.variables), self._scope([f.head] if f.head else []), 0)
            for f in self.factors
        ]
        planner = Planner(sources, list(map(size, self.variables)), NOTHING, self._continuous)
        self.plan = planner.plan([self._scope(target) for target in targets])
        self._ahead = Counter[Step]()  # how many continuous messages follow from each step
        for step in reversed(self.plan.steps):
            for each in step.inputs if step.scope & self._continuous else ():
                self._ahead[each] = max(self._ahead[each], self._ahead[step] + 1)
        self._results: dict[Step, Table | PieceSum] = {}
        # The first power of ε is for blunting the cuts of the question.
        self._orders = {v: 2 + place for place, v in enumerate(shrinking(model, findings)[::-1])}

    def _scope(self, variables: Sequence[Variable]) -> frozenset[int]:
        return frozenset([self._number[v.name] for v in variables if v not in self.observed])

    @property
    def width(self) -> int:
        """The most continuous variables that one step has."""
        steps = self.plan.steps
        return max([len(self._continuous & (s.scope | s.eliminated)) for s in steps], default=0)

    def source(self, step: Step) -> Table | PieceSum:
        factor = self.factors[step.source]
        known = {v: self.observed[v] for v in factor.variables if v in self.observed}
        free = [variable for variable in factor.variables if variable not in known]
        if factor.is_equation:
            own = factor.variables[-1]
            assert isinstance(own, Continuous)
            point = known.pop(own, None)
            at = None
            if isinstance(point, Point):
                at = Observation(trees.rational_value(own, point), self._orders[own])
            return equation(trees.observe(factor.tree, known, EXACT), free, own, at)
        tree = trees.observe(factor.tree, known, EXACT)
        if step.scope and self._continuous.isdisjoint(step.scope):
            return self._table(tree, step)
        pieces = PieceSum.of(tree, free)
        return blunted(pieces) if factor.is_asked and self._orders else pieces

    def contract(self, step: Step, inputs: list[Table | PieceSum]) -> Table | PieceSum:
        tables = [each for each in inputs if isinstance(each, Table)]
        if len(tables) == len(inputs):
            return self._cells.contract(tables, step.eliminated, EXACT)
        gone = [self.variables[number] for number in sorted(step.eliminated)]
        sums = sorted(map(self._pieces, inputs), key=lambda each: len(each.names))
        result, *others = _settled(sums, gone) if self._orders else sums
        for other in others:
            result = result.times(other, self.budget // _ENTRIES_PER_TERM)
        result = result.without_all(gone, settled_along if self._orders else None)
        # Messages along a chain seldom shrink, so this size will be met at each step that is ahead.
        work = _ENTRIES_PER_POLYNOMIAL * sum(len(piece.leaf.terms) for piece in result.pieces)
        check_size(work * self._ahead[step], self.budget, "table entries' worth of work", _ADVICE)
        if step.scope and not result.names and not any(piece.spikes for piece in result.pieces):
            return self._table(result.to_tree(), step)
        return shortened(result) if len(self._orders) > 1 else result

    def _table(self, tree: trees.Tree, step: Step) -> Table:
        axes = tuple(sorted(step.scope))
        potential = Potential(tree, tuple(self.variables[axis] for axis in axes))
        return self._cells.tabulate(potential, axes, {}, None, EXACT)

    def _pieces(self, result: Table | PieceSum) -> PieceSum:
        if isinstance(result, PieceSum):
            return result
        tree = trees.scale(self._cells.to_tree(result, EXACT), ONE / result.denominator)
        return PieceSum.of(tree, [])

    def _run(self, steps: Sequence[Step]) -> list[PieceSum]:
        if not self._results:
            advice = (
                f"One step has {self.width} continuous variables that depend on each other. Ask "
                "for fewer variables at once, raise budget=, or see symmte.approx."
            )
            check_size(self.plan.cost, self.budget, "table entries", advice)
            _check_sums(self.factors, self._model)
        results = execute(steps, self, self._results)
        return [settled(self._pieces(results[step])) for step in steps]

    def masses(self) -> dict[Spikes, Exact]:
        """Return the mass of the evidence, parted by the spikes that multiply it."""
        return reduce(mul, self._run(self.plan.constants), PieceSum.of(ONE_LEAF, [])).totals([])

    def check_possible(self, tails: Tails) -> None:
        """Check the parts of the evidence that no marginal has. Each marginal checks its own."""
        covered = {step for step in needed(self.plan.results.values(), ()) if not step.inputs}
        for constant in self.plan.constants:
            if not covered.issuperset(step for step in needed([constant], ()) if not step.inputs):
                heaviest(self._run([constant])[0].totals([]), tails)

    def marginal(self, target: Target) -> PieceSum:
        """Return a positive multiple of the posterior of `target`."""
        return self._run([self.plan.results[self._scope(target)]])[0]


def _settled(sums: list[PieceSum], gone: list[Variable]) -> list[PieceSum]:
    """Take off the nudges that cannot matter to a step, so that pieces merge before the product.

    A variable that only one sum has is integrated out first, and is removed from `gone`.
    """
    for variable in [each for each in gone if isinstance(each, Continuous)]:
        if sum(variable.name in each.names for each in sums) == 1:
            sums = [
                e.without_all([variable], settled_along) if variable.name in e.names else e
                for e in sums
            ]
            gone.remove(variable)
    for variable in [each for each in gone if isinstance(each, Continuous)]:
        if not any(piece.pivots(variable) for each in sums for piece in each.pieces):
            sums = [settled_along(each, variable) for each in sums]
    return sums


def shrinking(model: Model, findings: Findings) -> list[Variable]:
    """List the deterministic variables that are observed at a point."""
    conditionals = [model.potentials[position] for position in model.positions(findings.observed)]
    return [each.variable for each in conditionals if isinstance(each, Deterministic)]


def planned(model: Model, findings: Findings, targets: Sequence[Target], budget: int) -> Sloped:
    """Plan a propagation in the cheaper of two ways."""
    engine = Sloped(model, findings, targets, budget, unfold=True)
    if engine.width > 3 and any(isinstance(p, Deterministic) for p in model.potentials):
        other = Sloped(model, findings, targets, budget, unfold=False)
        engine = other if other.plan.cost < engine.plan.cost else engine
    return engine


def _check_sums(factors: Sequence[Factor], model: Model) -> None:
    """Refuse a sum of independent variables that has too many pieces, by adding only their cuts."""
    uses = Counter([variable.name for factor in factors for variable in factor.variables])
    cuts: dict[str, set[float]] = {}
    for factor in factors:
        parents, own = factor.variables[:-1], factor.head
        if not isinstance(own, Continuous):
            continue
        if not parents and not factor.is_equation:
            cuts[own.name] = {end.rank for end in model.grids[own.name] if end.is_finite}
        is_free = all(uses[parent.name] == 2 and parent.name in cuts for parent in parents)
        if factor.is_equation and isinstance(factor.tree, Leaf) and is_free:
            sums = {to_float(factor.tree.terms.get(UNIT, ZERO))}
            for monomial, slope in factor.tree.terms.items():
                for name, _, _ in monomial.factors:
                    steps = [to_float(slope) * y for y in cuts[name]]
                    check_size(len(sums) * len(cuts[name]), MAX_PAIRS, "products of pieces", ADVICE)
                    sums = {round(x + y, 9) for x in sums for y in steps}
            sums = {x for x in sums if own.span.low.rank <= x <= own.span.high.rank}
            check_size(len(sums) - 1, MAX_PIECES, "or more pieces for the density of a sum", ADVICE)
            cuts[own.name] = sums
