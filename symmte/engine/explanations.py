"""The most probable joint state of some discrete variables, with all the others summed out."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from _exact_core.aliases import Name
from _exact_core.display.text import listed
from _exact_core.errors import QueryError
from symmte.algebra.potentials import SYMBOLIC
from symmte.algebra.variables import Discrete, to_exact
from symmte.engine import queries
from symmte.engine.executor import execute
from symmte.engine.lazy import ExactTables, Lazy
from symmte.engine.plans import NOTHING, Planner, Scope, Step
from symmte.engine.symbolic_points import symbolic_points
from symmte.engine.tables import Table
from symmte.model.problem import Findings, Model
from symmte.numbers.domains import EXACT
from symmte.numbers.signs import decimal, first_largest, formatted

if TYPE_CHECKING:
    from sympy import Expr

_larger = np.frompyfunc(lambda *pair: pair[first_largest(pair)], 2, 1, identity=None)


class Explanation(NamedTuple):
    """The most probable `states` of some variables, and their `probability` given the evidence.

    >>> from symmte import example
    >>> best = example("garden").most_probable_explanation(targets="Rain")
    >>> best.states, best.probability, f"{best:.0%}"
    ({'Rain': 'no'}, 7/10, 'Rain=no, with probability 70%')
    """

    states: dict[Name, Name]
    probability: Expr

    def __repr__(self) -> str:
        return format(self)

    def __format__(self, specification: str) -> str:
        number = to_exact(self.probability)
        text = formatted(number, specification) if specification else decimal(number, 6)
        states = listed((f"{name}={state}" for name, state in self.states.items()), 12)
        return f"{states}, with probability {text}"


class _Maximizing(ExactTables):
    """Exact tables, in which the `targets` are eliminated by a maximum in place of a sum."""

    def __init__(self, engine: Lazy, targets: Scope) -> None:
        super().__init__(engine, EXACT)
        self.targets = targets

    def contract(self, step: Step, inputs: list[Table]) -> Table:
        if step.eliminated.isdisjoint(self.targets):
            return super().contract(step, inputs)
        larger = _larger if step.complexity else np.maximum
        return self.cells.contract(inputs, step.eliminated, EXACT, larger)


def most_probable_states(
    model: Model, findings: Findings, targets: Sequence[Discrete], budget: int
) -> list[int]:
    """Return the position of each target's state in a most probable joint state.

    The other variables are summed out first, and then the targets are maximised out. Each target,
    last first, then picks its state given the later picks.
    """
    for variable in symbolic_points(findings.observed):
        raise QueryError(f"An explanation needs numbers, but {variable.name} has a symbol.")
    queries.check_in_range(findings)
    if model.sloped_part(findings, targets):
        return _from_joint(model, findings, targets, budget)
    engine, axes = Lazy(model, findings, [], budget), model.positions(targets)
    states = {axis: state for axis in axes if isinstance(state := engine.observed.get(axis), int)}
    free = frozenset(axes).difference(states)
    engine.plan, buckets = Planner(*engine.problem).plan_maximum(free)
    if any(step.complexity == SYMBOLIC for step in engine.plan.steps):
        raise QueryError("An explanation needs numbers, but this one depends on a symbol.")
    engine.check_budget()
    engine.check_closed_form(engine.plan.steps)
    tables = execute(engine.plan.steps, _Maximizing(engine, free), {})
    for axis in reversed(buckets):
        bucket = [_given(tables[step], states) for step in buckets[axis]]
        choices = engine.cells.contract(bucket, NOTHING, EXACT).values
        is_rational = not any(step.complexity for step in buckets[axis])
        states[axis] = int(choices.argmax()) if is_rational else first_largest(choices.tolist())
    return [states[axis] for axis in axes]


def _given(table: Table, states: dict[int, int]) -> Table:
    index = [states.get(axis, slice(None)) for axis in table.axes]
    return Table(tuple(a for a in table.axes if a not in states), table.values[*index, ...])


def _from_joint(
    model: Model, findings: Findings, targets: Sequence[Discrete], budget: int
) -> list[int]:
    """Compare all joint states, which is the only way that sloped regions leave."""
    [joint] = queries.distributions(model, findings, [targets], "lazy", budget)
    states = list(itertools.product(*[range(len(target.states)) for target in targets]))
    chances = [joint.unchecked_density(dict(zip(targets, s, strict=True))) for s in states]
    return list(states[first_largest(chances)])
