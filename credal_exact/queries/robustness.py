"""How much the tables of a network can be doubted before its most probable state is in question."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property

from _exact_core.aliases import Name, NumberLike
from _exact_core.budget import time_limit
from _exact_core.errors import QueryError, asking
from credal_exact.answers import Interrupted, UnfinishedError, decimal
from credal_exact.bounds import Options, counterexample
from credal_exact.model.arrays import exact
from credal_exact.model.nodes import Node
from credal_exact.queries.questions import Findings, guesses


@dataclass(frozen=True)
class _Doubt:
    """The question whether `state` stays the only maximal one when some nodes are contaminated."""

    findings: Findings
    target: Node
    state: Name
    doubted: Sequence[Node]
    tolerance: Fraction
    options: Options

    def survives(self, level: Fraction) -> bool:
        """Tell whether the state is more probable than each other state, in every member."""
        nodes = {**self.findings.nodes, **{n.name: n.contaminate(level) for n in self.doubted}}
        problem = replace(self.findings, nodes=nodes).problem([self.target])
        rivals = guesses(problem, self.target)
        own = rivals.pop(self.state)
        margins = [own - rival for rival in rivals.values()]
        return counterexample(problem, margins, self.options) is None

    def critical_level(self, start: Fraction = Fraction(0)) -> Robustness:
        """Bisect among the multiples of the tolerance. The state is known to survive to `start`.

        The sets grow with the level, so a state that fails at one level fails at all higher ones.
        """
        top = math.ceil(1 / self.tolerance)
        survived, failed = int(start / self.tolerance), top + 1

        def enclosure() -> Robustness:
            lower, upper = (min(step * self.tolerance, Fraction(1)) for step in (survived, failed))
            return Robustness(self.target.name, self.state, lower, upper, self)

        try:
            if not survived and not self.survives(Fraction(0)):
                failed = 0
            elif self.survives(Fraction(1)):
                survived = top
            else:
                failed = top
            while failed - survived > 1:
                # Wide sets are slow to settle, so approach a small level from below.
                step = min((survived + failed) // 2, max(4 * survived, top // 100, 1))
                if self.survives(min(step * self.tolerance, Fraction(1))):
                    survived = step
                else:
                    failed = step
        except (UnfinishedError, Interrupted) as error:
            error.partial = enclosure()
            raise
        return enclosure()


@dataclass(frozen=True, repr=False)
class Robustness:
    """The most probable `state` of `target`, with a critical level from `lower` to `upper`.

    The state is the only maximal one at every contamination up to `lower`, and is not from `upper`
    on. Both are 0 if it has a rival from the start, and both are 1 if no doubt can unseat it.

    >>> from credal_exact import example
    >>> found = example("diagnosis").robustness("Disease", {"Fever": "no"}, tolerance=0.01)
    >>> found.state, float(found.lower), next(iter(found.ranking))
    ('cold', 0.16, 'Disease')
    """

    target: Name
    state: Name
    lower: Fraction
    upper: Fraction
    _doubt: _Doubt = field(compare=False)

    @cached_property
    def ranking(self) -> dict[Name, Robustness]:
        """The result of doubting each table alone, with the table that matters most first.

        It is computed when it is first used. Tables that cannot affect the answer are left out.
        """
        with time_limit(self._doubt.options.get("timeout")):
            alone = {
                node.name: replace(self._doubt, doubted=[node]).critical_level(self.lower)
                for node in self._doubt.doubted
            }
        return dict(sorted(alone.items(), key=lambda item: (item[1].lower, item[1].upper)))

    def __repr__(self) -> str:
        return format(self)

    def __format__(self, spec: str) -> str:
        claim = f"{self.target} = {self.state}"
        if not self.upper:
            return f"{claim}, but another state is maximal too, even with no contamination"
        if self.lower == 1:
            return f"{claim}, at any contamination"
        digits = 3 + len(str(int(1 / self._doubt.tolerance)))
        ends = (decimal(end, digits, spec) for end in (self.lower, self.upper))
        return f"{claim}, up to a contamination between {' and '.join(ends)}"


@asking()
def robustness(
    findings: Findings,
    target: Node,
    doubted: Sequence[Node],
    tolerance: NumberLike,
    options: Options,
) -> Robustness:
    """Find the most probable state of `target`, and its critical level if `doubted` are doubted."""
    if (step := exact(tolerance)) <= 0:
        raise QueryError(f"The tolerance must be positive, not {tolerance}.")
    problem = findings.problem([target])
    relevant = [node for node in doubted if problem.numbers[node.name] in problem.relevant]
    with time_limit(options.get("timeout")):
        # If one state is the only maximal one, then it also has the greatest lower probability.
        state = findings.classify(target, "gamma-maximin", options)[0]
        return _Doubt(findings, target, state, relevant, step, options).critical_level()
