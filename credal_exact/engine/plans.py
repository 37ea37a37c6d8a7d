"""Choosing an elimination order by the predicted size of the sets, not only of the tables."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from _exact_core.budget import check_time
from _exact_core.commands import format_table
from _exact_core.display import Displayed
from _exact_core.graphs import topological_order
from _exact_core.names import Name
from _exact_core.orders import clique_size, eliminate_greedily, fill_in
from credal_exact.engine.factors import footprint
from credal_exact.engine.problems import Problem

_HUGE = 1e100
# Work for each variable below which a better order would cost more to find than it could save.
_TRIVIAL = 500


class Step(NamedTuple):
    """A bucket: its variable, its message's scope, and its predicted and actual size."""

    variable: Name
    scope: tuple[Name, ...]
    entries: int
    predicted: float
    met: int | None = None


@dataclass(frozen=True, repr=False)
class Plan(Displayed):
    """How a query is answered. It prints as a table, with the set sizes met."""

    method: str
    steps: tuple[Step, ...]
    ignored: tuple[Name, ...]
    cost: float
    search_nodes: int = 0

    @property
    def order(self) -> tuple[Name, ...]:
        """The variables, from the first eliminated to the last."""
        return tuple(step.variable for step in self.steps)

    @property
    def largest_set(self) -> int:
        """The most potentials that a message stands for."""
        return max((step.met or 1 for step in self.steps), default=1)

    def __repr__(self) -> str:
        rows = [
            (v, ", ".join(map(str, scope)) or "-", *map(_short, (entries, predicted, met)))
            for v, scope, entries, predicted, met in self.steps
        ]
        header = ("bucket", "message over", "entries", "predicted size", "size met")
        lines = [f"method: {self.method}", format_table([header, *rows])]
        if self.search_nodes:
            lines.append(f"search nodes: {self.search_nodes:,}")
        if self.ignored:
            lines.append(f"barren or d-separated variables: {len(self.ignored):,}")
        return "\n".join(lines)


def _short(count: float | None) -> str:
    if count is None:
        return "-"
    return f"{count:,.0f}" if count < 1e9 else f"1e{math.log10(count):.0f}"


class _Shape(NamedTuple):
    """What is predicted of a FactorSet. Dominance needs one that is `aimed` at the query."""

    scope: frozenset[int]
    separate: frozenset[int]
    groups: float
    options: float
    aimed: bool


class Forecast(NamedTuple):
    """An order, its predicted work, and the predicted scope and size of each message."""

    cost: float
    order: list[int]
    messages: list[tuple[frozenset[int], float]]

    def largest_table(self, problem: Problem) -> int:
        """Return the footprint of the largest potential in a bucket, which no pruning reduces."""
        position = {variable: place for place, variable in enumerate(self.order)}
        bits, largest = [0] * (len(self.order) + 1), 1

        def bucket(scope: Iterable[int]) -> int:
            return min((position[v] for v in scope if v in position), default=-1)

        for v in problem.relevant:
            bits[bucket(problem.scopes[v])] += problem.nodes[v].integers[1].bit_length() - 1
        for variable, (scope, _), place in zip(self.order, self.messages, itertools.count()):
            bits[bucket(scope)] += bits[place]
            entries = math.prod(problem.sizes[v] for v in (variable, *scope))
            largest = max(largest, footprint(entries, 1 << bits[place]))
        return largest


def _power(base: float, exponent: float) -> float:
    return _HUGE if math.log(base) * exponent > 230 else float(base**exponent)


@dataclass(frozen=True)
class _Model:
    """Follows `Eliminator` on shapes alone, for Pareto pruning or else for hulls."""

    sizes: Mapping[int, int]
    pareto: bool
    paired: bool

    def entries(self, variables: Iterable[int]) -> float:
        return float(min(math.prod(map(self.sizes.__getitem__, variables)), _HUGE))

    def members(self, shape: _Shape) -> float:
        return shape.groups * _power(shape.options, self.entries(shape.separate))

    def survivors(self, count: float, variables: Iterable[int], aimed: bool) -> float:
        """Of n random points in d dimensions, about (log n)^(d−1) are extreme or undominated."""
        if count == 1:
            return 1
        dimension = self.entries(variables)
        if self.pareto and aimed:
            dimension *= 1 + self.paired
        elif dimension <= (1 if self.pareto else 2):
            return min(count, 2)
        elif self.pareto:
            return min(count, _HUGE)
        return min(count, _power(2 + math.log(count), dimension - 1), _HUGE)

    def bucket(self, shapes: Sequence[_Shape], variable: int) -> tuple[float, _Shape]:
        """Return the work of a bucket, and its message."""
        *others, largest = sorted(
            shapes, key=lambda shape: (shape.options > 1, self.members(shape))
        )
        (scope, separate, groups, options, aimed), work, beside = largest, 0.0, 1.0
        for other in others:
            members = self.members(other)
            beside = min(beside * self.survivors(members, other.scope, other.aimed), _HUGE)
            work += (members + beside) * self.entries(other.scope)
            scope, aimed = scope | other.scope, aimed or other.aimed
        groups = min(groups * beside, _HUGE)
        work += groups * options * self.entries(scope)
        scope -= {variable}
        if variable in separate:
            separate -= {variable}
            sums = self.survivors(_power(options, self.sizes[variable]), scope - separate, aimed)
            work += groups * sums * options * self.entries(scope)
            options = sums
        options = self.survivors(options, scope - separate, aimed)
        if not separate or options == 1:
            groups = self.survivors(groups * options, scope, aimed)
            options, separate = 1, frozenset()
        return min(work, _HUGE), _Shape(scope, separate, groups, options, aimed)


class _Rehearsal:
    """The shapes of the sets, as an elimination goes on."""

    def __init__(self, model: _Model, shapes: Sequence[_Shape]) -> None:
        self.model = model
        self.holders: dict[int, dict[int, _Shape]] = {}
        for shape in shapes:
            self._add(shape)

    def _add(self, shape: _Shape) -> None:
        for variable in shape.scope:
            self.holders.setdefault(variable, {})[id(shape)] = shape

    def preview(self, variable: int) -> tuple[float, _Shape]:
        return self.model.bucket(list(self.holders[variable].values()), variable)

    def run(self, order: Iterable[int], ceiling: float) -> Forecast:
        """Eliminate `order`, but give up once the work is past `ceiling`."""
        total, variables, messages = 0.0, [], []
        for variable in order:
            check_time()
            work, message = self.preview(variable)
            for key, shape in self.holders.pop(variable).items():
                for other in shape.scope - {variable}:
                    del self.holders[other][key]
            self._add(message)
            variables.append(variable)
            messages.append((message.scope, min(self.model.members(message), _HUGE)))
            if (total := total + work) > ceiling:
                break
        return Forecast(total, variables, messages)


def forecast(problem: Problem, pareto: bool, order: Sequence[int] | None = None) -> Forecast:
    """Predict the sets that `order` leads to, or choose the best of several orders.

    Pareto elimination sums the targets out too, as its gamble is one of the sets.
    """
    shapes = [_shape(problem, variable) for variable in problem.relevant]
    if pareto:
        shapes.append(_Shape(frozenset(problem.targets), frozenset(), 1, 1, True))
    kept = () if pareto else problem.targets
    variables = [v for v in problem.relevant if v not in problem.known and v not in kept]
    model = _Model(problem.sizes, pareto, problem.is_ratio)
    if order is not None:
        wanted = set(variables)
        return _Rehearsal(model, shapes).run((v for v in order if v in wanted), math.inf)
    best = Forecast(math.inf, [], [])
    for rehearsal, candidate in _candidates(problem, model, shapes, variables):
        if (tried := rehearsal.run(candidate, best.cost)).cost < best.cost:
            best = tried
        if best.cost < _TRIVIAL * len(variables):
            break
    return best


def _shape(problem: Problem, variable: int) -> _Shape:
    node, scope = problem.nodes[variable], frozenset(problem.scopes[variable])
    count, aimed = len(node.integers[0]), not problem.conditional
    if node.extensive or count == 1:
        return _Shape(scope, frozenset(), count, 1, aimed)
    return _Shape(scope, scope - {variable}, 1, count if variable in scope else 2, aimed)


def _candidates(
    problem: Problem, model: _Model, shapes: list[_Shape], variables: list[int]
) -> Iterator[tuple[_Rehearsal, Iterable[int]]]:
    """Yield orders to try, each with the rehearsal to try it on."""
    scopes = [shape.scope for shape in shapes]
    downwards = topological_order({v: problem.parents[v] for v in problem.relevant})
    depth = {v: place for place, v in enumerate(downwards)}
    upwards = sorted(variables, key=lambda v: -depth[v])
    inwards = _towards_the_targets(problem, upwards)
    for order in (inwards[::-1], inwards) if model.pareto else (inwards,):
        yield _Rehearsal(model, shapes), order
    for cost in (fill_in(problem.sizes), clique_size(problem.sizes)):
        yield _Rehearsal(model, shapes), (v for v, _ in eliminate_greedily(scopes, upwards, cost))
    yield _Rehearsal(model, shapes), upwards
    live = _Rehearsal(model, shapes)

    def set_size(variable: int, _: object) -> float:
        work, message = live.preview(variable)
        return work + math.sqrt(model.members(message))

    if max(map(len, live.holders.values()), default=0) <= 64:  # or each preview would be slow
        yield live, (v for v, _ in eliminate_greedily(scopes, upwards, set_size))


def _towards_the_targets(problem: Problem, upwards: list[int]) -> list[int]:
    """Order the variables from the farthest to the nearest, as messages pass in a polytree."""
    scopes = [problem.scopes[v] for v in problem.relevant]
    holders: dict[int, list[tuple[int, ...]]] = {}
    for scope in scopes:
        for variable in scope:
            holders.setdefault(variable, []).append(scope)
    distance: dict[int, int] = {}
    for sources in (problem.targets, *([v] for v in reversed(upwards))):
        queue = [v for v in sources if v not in distance]
        distance |= dict.fromkeys(queue, 0)
        for variable in queue:
            for neighbour in (v for scope in holders[variable] for v in scope):
                if neighbour not in distance:
                    distance[neighbour] = distance[variable] + 1
                    queue.append(neighbour)
    return sorted(upwards, key=lambda v: -distance[v])


def make_plan(
    problem: Problem, method: str, predicted: Forecast, met: Mapping[int, int], search_nodes: int
) -> Plan:
    """Put names to a forecast, and to the sizes that were `met` at each variable."""
    names = [node.name for node in problem.nodes]
    steps = tuple(
        Step(
            names[variable],
            tuple(names[v] for v in sorted(scope)),
            math.prod(problem.sizes[v] for v in scope),
            size,
            met.get(variable),
        )
        for variable, (scope, size) in zip(predicted.order, predicted.messages, strict=True)
    )
    relevant = set(problem.relevant)
    ignored = tuple(name for variable, name in enumerate(names) if variable not in relevant)
    return Plan(method, steps, ignored, predicted.cost, search_nodes)
