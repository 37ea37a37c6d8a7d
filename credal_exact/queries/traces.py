"""The steps of a Pareto elimination, as plain data."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np

from _exact_core.budget import check_size, time_limit
from _exact_core.display import Displayed, Drawn, Plotted
from _exact_core.errors import QueryError
from _exact_core.names import Name, position, resolve
from credal_exact.bounds import Options, make_job
from credal_exact.engine.elimination import Eliminator
from credal_exact.engine.factors import FactorSet, Scope
from credal_exact.engine.pareto import pareto_bound, pareto_factors
from credal_exact.engine.problems import Objective, Problem
from credal_exact.engine.pruning import SIDE, ParetoPruning
from credal_exact.model.arrays import Array
from credal_exact.model.nodes import Node
from credal_exact.model.potentials import Potential
from credal_exact.slides import Prune

MAX_RECORDED_ENTRIES = 300_000


@dataclass(frozen=True)
class SetSummary:
    """A set in a bucket: whose tables went into it, its variables, and how many members it has."""

    sources: tuple[Name, ...]
    variables: tuple[Name, ...]
    size: int


@dataclass(frozen=True, repr=False)
class Pruned(Plotted):
    """One use of the Pareto operation, on a whole set or on the options of one separate `row`.

    `dominated_by` maps the position of each dropped candidate to that of a kept one, which
    dominates it, ε-dominates it or equals it. With evidence, a row of single numbers keeps its two
    ends, and the numbers between them, being mixtures of the ends, map to None.
    """

    row: dict[Name, Name]
    candidates: tuple[Potential, ...]
    kept: tuple[int, ...]
    dominated_by: dict[int, int | None]

    def __repr__(self) -> str:
        return f"<Pruned: {len(self.kept):,} of {len(self.candidates):,} kept>"


@dataclass(frozen=True, repr=False)
class Bucket(Displayed):
    """The sets that mention `variable`, the prunings of their product, and the message left."""

    variable: Name | None
    inputs: tuple[SetSummary, ...]
    prunings: tuple[Pruned, ...]
    message: SetSummary

    def __repr__(self) -> str:
        pruned = sum(len(pruning.dominated_by) for pruning in self.prunings)
        return f"<Bucket of {self.variable}: {len(self.inputs)} sets, {pruned:,} pruned>"


@dataclass(frozen=True, repr=False)
class Trace(Drawn):
    """How the `bound` of P(`target` = `state` | `evidence`) comes to be `value`.

    `initial` are the prunings of the network's own sets. `final` multiplies what the `buckets`
    leave. With evidence, potentials have one more variable, `side`, whose states tell p(q, e) from
    p(¬q, e), and dominance is reversed on the second.

    >>> from credal_exact import example
    >>> example("slides").explain("C", "c", bound="lower").value
    Fraction(443, 1000)
    """

    target: Name
    state: Name
    evidence: Mapping[Name, object]
    bound: str
    epsilon: Fraction | None
    side: Name | None
    initial: tuple[Pruned, ...]
    buckets: tuple[Bucket, ...]
    final: Bucket
    value: Fraction

    def __repr__(self) -> str:
        lines = [
            f"bucket {bucket.variable}: sizes {' × '.join(str(k.size) for k in bucket.inputs)}"
            f", {sum(len(p.dominated_by) for p in bucket.prunings)} pruned"
            f", message of size {bucket.message.size}"
            for bucket in self.buckets
        ]
        within = f", within a factor {1 + self.epsilon}" if self.epsilon else ""
        return "\n".join(
            [*lines, f"{self.bound} probability of {self.state}: {self.value}{within}"]
        )


@dataclass
class _Log:
    """Collects what an elimination does, in the network's own names."""

    problem: Problem
    side: str
    initial: list[Pruned] = field(default_factory=list)
    pending: list[Pruned] = field(default_factory=list)
    buckets: list[Bucket] = field(default_factory=list)
    entries: int = 0

    def states(self, variables: Scope) -> dict[Name, tuple[Name, ...]]:
        nodes = [None if v == SIDE else self.problem.nodes[v] for v in variables]
        return dict((n.name, n.states) if n else (self.side, ("q", "not q")) for n in nodes)

    def summary(self, factor: FactorSet) -> SetSummary:
        sources, origins = [], [factor.origin]
        for origin in origins:
            origins += origin.sources
            sources += [] if origin.variable is None else [origin.variable]
        names = tuple(self.states(tuple(sorted(sources))))
        return SetSummary(names, tuple(self.states(factor.scope)), factor.size)

    def bucket(self, variable: int | None, inputs: Sequence[FactorSet], message: FactorSet) -> None:
        name = None if variable is None else self.problem.nodes[variable].name
        summaries = tuple(map(self.summary, inputs))
        self.buckets.append(Bucket(name, summaries, self.take(), self.summary(message)))

    def take(self) -> tuple[Pruned, ...]:
        taken, self.pending = tuple(self.pending), []
        return taken


@dataclass(frozen=True, kw_only=True)
class _RecordedPruning(ParetoPruning):
    log: _Log

    def select_members(self, factor: FactorSet) -> Array:
        kept = super().select_members(factor)
        self._record(factor, {}, factor.table.reshape(factor.groups, -1), factor.scope, kept)
        return kept

    def select_options(self, factor: FactorSet) -> Array:
        picks, rows = super().select_options(factor), factor.by_rows()
        states = self.log.states(factor.separate)
        for row, label in enumerate(np.ndindex(*map(len, states.values()))):
            given = {name: own[s] for (name, own), s in zip(states.items(), label, strict=True)}
            for group in range(factor.groups):
                self._record(factor, given, rows[group, :, row], factor.joint, picks[group, :, row])
        return picks

    def _record(
        self, factor: FactorSet, row: dict[Name, Name], points: Array, scope: Scope, picks: Array
    ) -> None:
        self.log.entries += points.size
        advice = "Explain a smaller query; the plan of an answer shows the sizes of any."
        check_size(self.log.entries, MAX_RECORDED_ENTRIES, "or more numbers to explain", advice)
        kept, gains = sorted(set(picks.tolist())), self.gains(points, scope)
        dominated_by: dict[int, int | None] = {}
        for dropped in sorted(set(range(len(points))) - set(kept)):
            covers = (gains[kept] >= gains[dropped]).all(axis=1)
            dominated_by[dropped] = kept[int(covers.argmax())] if covers.any() else None
        states, unit = self.log.states(scope), Fraction(1, factor.denominator)
        candidates = tuple(Potential(states, point * unit) for point in points)
        self.log.pending.append(Pruned(row, candidates, tuple(kept), dominated_by))


@dataclass(kw_only=True)
class _RecordedEliminator(Eliminator):
    log: _Log

    def message(
        self, bucket: Sequence[FactorSet], variable: int | None, prune: Prune[FactorSet]
    ) -> FactorSet:
        self.log.initial += self.log.take()  # only the first bucket finds any left
        return super().message(bucket, variable, prune)


def explain(problem: Problem, target: Node, state: object, bound: str, options: Options) -> Trace:
    """Run Pareto elimination for one bound of one state, and record it."""
    sense = 1 if resolve(bound, ("lower", "upper"), "bound") == "upper" else -1
    number = position(state, target.states, target.name)
    if options.get("method", "pareto") != "pareto":
        raise QueryError("Only method='pareto' can be explained. An answer's plan shows any other.")
    if not problem.targets:
        raise QueryError(f"The state of {target.name} is known, so there is nothing to explain.")
    payoffs = np.array([int(s == number) for s in range(len(target.states))], object)
    objective = Objective(payoffs, 1, sense)
    job = make_job(problem, {**options, "method": "pareto"})
    problem, side = job.problem, "side"
    while side in problem.numbers:
        side += "'"
    log = _Log(problem, side)
    pruning = _RecordedPruning(sense, problem.is_ratio, log=log)
    eliminator = _RecordedEliminator(pruning, log.bucket, log=log)
    with time_limit(options.get("timeout")):
        problem.check_evidence()
        factors = pareto_factors(problem, objective, eliminator)
        value = pareto_bound(factors, job.forecast.order, eliminator, pruning, job.epsilon).value
    question = (target.name, target.states[number], problem.named_evidence, bound, job.epsilon)
    *buckets, final = log.buckets
    return Trace(
        *question,
        side if problem.is_ratio else None,
        tuple(log.initial),
        tuple(buckets),
        final,
        value,
    )
