"""A lazy plan in words, for people to read."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from _exact_core.commands import format_table
from _exact_core.display import Drawn
from _exact_core.names import Name
from symmte.algebra.variables import Variable
from symmte.engine.lazy import DEFAULT_BUDGET, Lazy
from symmte.engine.plans import Step
from symmte.engine.sloped.propagation import Sloped, planned
from symmte.engine.symbolic_points import cases
from symmte.model.problem import Findings, Model

_SHOWN = 40


class PlannedStep(NamedTuple):
    """A product of `inputs`, from which some variables are `eliminated` and the rest `kept`."""

    label: str
    inputs: tuple[str, ...]
    eliminated: tuple[Name, ...]
    kept: tuple[Name, ...]
    entries: int


@dataclass(frozen=True, repr=False)
class PlanReport(Drawn):
    """The `steps` of a query, their `cost` in table entries, and the conditionals left `unused`."""

    steps: tuple[PlannedStep, ...]
    cost: int
    unused: tuple[Name, ...]

    @classmethod
    def of(cls, model: Model, findings: Findings, targets: Sequence[tuple[Variable]]) -> PlanReport:
        """Plan the marginals of those targets that are not observed."""
        [(_, findings), *_] = cases(findings, model)
        targets = [(variable,) for (variable,) in targets if variable not in findings.observed]
        engine: Lazy | Sloped
        if model.sloped_part(findings, [variable for (variable,) in targets]):
            engine = planned(model, findings, targets, DEFAULT_BUDGET)
        else:
            engine = Lazy(model, findings, targets)
        sources = engine.potentials if isinstance(engine, Lazy) else engine.factors
        variables = model.variables if isinstance(engine, Lazy) else engine.variables

        def names(scope: Iterable[int]) -> tuple[Name, ...]:
            return tuple(variables[position].name for position in sorted(scope))

        labels: dict[Step, str] = {}
        steps: list[PlannedStep] = []
        for step in engine.plan.steps:
            if step.inputs:
                labels[step] = f"m{len(steps) + 1}"
                inputs = tuple(labels[each] for each in step.inputs)
                scopes = names(step.eliminated), names(step.scope)
                steps.append(PlannedStep(labels[step], inputs, *scopes, step.entries))
            else:
                kind = "P" if step.source < len(variables) else "evidence"
                last = [str(variable.name) for variable in sources[step.source].variables[-1:]]
                labels[step] = f"{kind}({''.join(last)})"
        unused = set(range(len(variables))) - {step.source for step in engine.plan.steps}
        return cls(tuple(steps), engine.plan.cost, names(unused))

    def __repr__(self) -> str:
        rows = [("step", "multiplies", "eliminates", "keeps", "entries")] + [
            (step.label, *(_listed(names) for names in step[1:4]), f"{step.entries:,}")
            for step in self.steps[:_SHOWN]
        ]
        more = f"... and {len(self.steps) - _SHOWN:,} more\n" * (len(self.steps) > _SHOWN)
        return (
            f"{format_table(rows)}\n{more}{len(self.steps):,} steps, {self.cost:,} table entries; "
            f"{len(self.unused):,} conditionals are barren or d-separated"
        )


def _listed(names: tuple[Name, ...]) -> str:
    return " ".join(map(str, names[:6])) + " ..." * (len(names) > 6) or "-"
