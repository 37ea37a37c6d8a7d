"""Plans for lazy propagation: which products and sums to take, decided before any is taken.

Variables are numbers here, and potentials are only their scopes. A message is a list of steps that
stays factored. Barren steps drop out of it, and those that no answer uses are never run, which is
how d-separated potentials drop out.
"""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

from _exact_core.budget import check_time
from _exact_core.graphs import ancestral_set, connected_scopes
from _exact_core.orders import clique_size, eliminate_greedily, fill_in
from symmte.algebra.potentials import SYMBOLIC
from symmte.paper.join_tree import JoinTree

Scope = frozenset[int]

NOTHING: Scope = frozenset()
_SMALL = 400  # table entries, which take less time to compute than to plan
_ORDER_COST = 300  # the time to order one variable, in entries of a hybrid table
_MAX_ORDERS, _HOPELESS = 12, 10**11

_complexity = attrgetter("complexity")


class Source(NamedTuple):
    """A potential after the evidence: its scope, what it sums to 1 over, and its complexity."""

    scope: Scope
    heads: Scope
    complexity: float


@dataclass(eq=False, slots=True)
class Step:
    """Multiply `inputs`, and marginalise out `eliminated`. With no inputs, tabulate `source`.

    The result sums to 1 over `heads`, unless there are none. A source that is a `density` keeps its
    own variable in its leaves, where otherwise it would be integrated over each cell.
    """

    scope: Scope
    heads: Scope
    complexity: float
    entries: int
    inputs: Sequence[Step] = ()
    eliminated: Scope = NOTHING
    source: int = -1
    density: bool = False
    age: int = field(default_factory=itertools.count().__next__)  # its inputs are older


class Plan:
    """The step that gives each target's marginal, and the `constants` that make up P(e).

    `cost` counts the table entries that running all of it computes.
    """

    def __init__(self, results: dict[Scope, Step], constants: list[Step]) -> None:
        self.results, self.constants = results, constants
        self.steps = needed([*constants, *results.values()], ())
        self.cost = sum(step.entries for step in self.steps)


def needed(wanted: Iterable[Step], known: Container[Step]) -> list[Step]:
    """List the steps behind `wanted` that are not `known`, each after its inputs."""
    found, pending = set(), list(wanted)
    for step in pending:
        if step not in found and step not in known:
            found.add(step)
            pending += step.inputs
    return sorted(found, key=attrgetter("age"))


class Planner:
    """Plans the marginals of a network, whose source i is the conditional of variable i.

    `sizes` counts the cells of each variable. The conditionals of the `integrated` variables are
    tables of masses, so a target among them needs its density instead. The `live` variables stay
    in the leaves, whose terms multiply until those variables are eliminated.
    """

    def __init__(
        self,
        sources: Sequence[Source],
        sizes: Sequence[int],
        integrated: Scope,
        live: Scope = NOTHING,
    ) -> None:
        self.sizes, self.integrated, self.live = dict(enumerate(sizes)), integrated, live
        self.sources = [self._source(number, source) for number, source in enumerate(sources)]
        self._parents = {i: sources[i].scope for i in self.sizes}
        # These do not sum to 1, so neither they nor their ancestors are ever barren.
        self._findings = [step for step in self.sources if not step.heads]
        self.relevant = ancestral_set(self._parents, (v for s in self._findings for v in s.scope))
        self._products: dict[tuple[frozenset[Step], Scope], Step] = {}

    def _entries(self, scope: Iterable[int]) -> int:
        return math.prod(map(self.sizes.__getitem__, scope))

    def _is_small(self, scope: Scope, entries: int) -> bool:
        return len(scope) < 16 and self._entries(scope) <= entries

    def _source(self, number: int, source: Source | Step, density: bool = False) -> Step:
        scope, entries = source.scope, self._entries(source.scope)
        return Step(scope, source.heads, source.complexity, entries, (), NOTHING, number, density)

    def plan(self, targets: Sequence[Scope]) -> Plan:
        """Plan the marginal of each target, and the mass of the evidence."""
        results: dict[Scope, Step] = {}
        easy = self._predictable(set(targets)) if len(targets) > 1 else {}
        for group in self._by_kind([target for target in targets if target not in easy]):
            found, constants = self._propagate(group)
            results |= found
        for target, table in easy.items():
            parents = table.scope - target
            marginals = [results[frozenset([parent])] for parent in parents]
            results[target] = self._product([table, *marginals], parents)
        return Plan(results, constants)

    def _predictable(self, targets: set[Scope]) -> dict[Scope, Step]:
        """Return the barren targets that follow from their parents' marginals, with their tables.

        Their parents are targets too, and are independent: no two share an ancestor, and the
        evidence counts as one more ancestor of all that it depends on.
        """
        found: dict[Scope, Step] = {}
        continuous = self.integrated | self.live
        ancestors = dict.fromkeys(self.relevant, 1)  # as the bits of a number
        for variable, table in zip(self.sizes, self.sources, strict=False):
            if variable in ancestors or not table.heads:
                continue
            own, independent = 2 << variable, continuous.isdisjoint(table.scope)
            for parent in table.scope - table.heads:
                theirs = ancestors.get(parent, -1)
                independent = independent and not own & theirs and frozenset([parent]) in targets
                own |= theirs
            ancestors[variable] = own
            if independent and table.heads in targets:
                found[table.heads] = table
        return found

    def plan_maximum(self, targets: Scope) -> tuple[Plan, dict[int, list[Step]]]:
        """Plan to eliminate `targets` after all else. Return their buckets too, in that order."""
        variables = self.relevant | ancestral_set(self._parents, targets)
        _, summed = self.eliminate(self.sources_for(variables), variables - targets)
        buckets, constants = self.eliminate(summed, targets)
        return Plan({}, constants), buckets

    def _by_kind(self, targets: Sequence[Scope]) -> list[Sequence[Scope]]:
        """Part the targets by whether they are symbolic, irrational or rational.

        In one join tree, a barren symbol or exponential could pass through a rational answer.
        """
        groups, heaviest = [], max([step.complexity for step in self.sources], default=0)
        for least in (SYMBOLIC, 1):
            if len(targets) > 1 and heaviest >= least:
                affected = self._affected(least)
                groups.append([target for target in targets if target & affected])
                targets = [target for target in targets if not target & affected]
        return [group for group in (*groups, targets) if group] or [[]]

    def _affected(self, least_complexity: float) -> set[int]:
        """Return the variables whose posteriors depend on a source of at least this complexity."""
        relevant = self.sources_for(self.relevant)
        heavy = {v for step in relevant if step.complexity >= least_complexity for v in step.scope}
        reached = connected_scopes([step.scope for step in relevant], heavy)
        affected = {variable for position in reached for variable in relevant[position].scope}
        for variable, step in zip(self.sizes, self.sources, strict=False):
            barren = variable not in self.relevant
            if barren and (step.complexity >= least_complexity or step.scope & affected):
                affected.add(variable)
        return affected

    def sources_for(self, variables: Iterable[int]) -> list[Step]:
        """List the findings, and the conditionals of `variables` that are not among them."""
        return self._findings + [
            self.sources[v] for v in sorted(variables) if self.sources[v].heads
        ]

    def _reach(self, target: Scope) -> Scope:
        """Return the variables that a target's clique must hold: a density needs its parents."""
        own = target & self.integrated
        return target.union(*[self.sources[v].scope for v in own]) if own else target

    def _order(self, scopes: list[Scope], candidates: list[int]) -> list[tuple[int, set[int]]]:
        """Try more orders, which break ties differently, while that is cheaper than the work."""
        best, least = [], math.inf
        speed = 1 if self.live or self.integrated else 4  # discrete entries are computed faster
        # An axis of one cell adds no entries, but a table can have only so many axes.
        sizes = self.sizes | dict.fromkeys([v for v in candidates if self.sizes[v] == 1], 2)
        for attempt in range(_MAX_ORDERS):
            if attempt > 1:
                random.Random(attempt).shuffle(candidates)
            cost = fill_in if attempt else clique_size
            steps = list(eliminate_greedily(scopes, candidates, cost(sizes)))
            total = sum([self.sizes[v] * self._entries(others) for v, others in steps])
            if total < least:
                best, least = steps, total
            effort = _ORDER_COST * len(candidates) * (attempt + 1) * max(attempt + 1, speed)
            if least <= effort or (attempt and least > _HOPELESS):
                break
        return best

    def _propagate(self, targets: Sequence[Scope]) -> tuple[dict[Scope, Step], list[Step]]:
        """Pass lazy messages over one join tree for the targets and the evidence."""
        variables = self.relevant | ancestral_set(self._parents, NOTHING.union(*targets))
        sources = self.sources_for(variables)
        reaches = {target: self._reach(target) for target in targets}
        # The densities of one target must meet at its clique, so that clique is the root.
        kept = reaches[targets[0]] if len(targets) == 1 else NOTHING
        scopes = [step.scope for step in sources]
        tree = JoinTree(self._order([*scopes, kept], sorted(variables - kept)), kept)
        held: dict[int, list[Step]] = {node: [] for node in tree.cliques}
        for step in sources:
            held[tree.home(step.scope)].append(step)
        held |= {node: self._merged(steps) for node, steps in held.items() if len(steps) > 2}
        homes = {target: tree.home(reach) for target, reach in reaches.items()}

        inbox: dict[int, dict[int, list[Step]]] = {node: {} for node in tree.cliques}
        constants: list[Step] = []
        # The two messages over an edge make up the joint of its separator. So each variable keeps
        # its smallest edge without leaves, from which its marginal costs less than from a clique.
        edges: dict[Scope, tuple[int, int, int]] = {}

        def gathered(node: int, but: int | None = None) -> list[Step]:
            steps = held[node].copy()
            for other, message in inbox[node].items():
                steps += message if other != but else ()
            return steps

        for sender, receiver in tree.towards_the_root() + tree.from_the_root(homes.values()):
            check_time()
            separator = tree.separator(sender, receiver)
            steps = self.project(gathered(sender, receiver), separator)
            inbox[receiver][sender] = self._merged([step for step in steps if step.scope])
            if receiver == tree.parent.get(sender):
                constants += [step for step in steps if not step.scope]
            elif separator.isdisjoint(self.live):
                edge = self._entries(separator), sender, receiver
                for single in [frozenset([v]) for v in separator - self.integrated]:
                    edges[single] = min(edge, edges.get(single, edge))
        constants += self.project(gathered(tree.root), NOTHING)
        guests: dict[int, list[Scope]] = {}
        results: dict[Scope, Step] = {}
        for target, home in homes.items():
            if target in edges:
                _, one, other = edges[target]
                steps = inbox[one][other] + inbox[other][one]
                results[target] = self._marginal(steps, target, target)
            else:
                guests.setdefault(home, []).append(target)
        for home, group in guests.items():
            steps = [step for step in gathered(home) if step.scope]
            if len(group) > 1 and self._is_plain(steps, tree.cliques[home]):
                steps = [self._product(steps, NOTHING)]  # once for all of them
            results |= {target: self._marginal(steps, target, reaches[target]) for target in group}
        return results, constants

    def _is_plain(self, steps: list[Step], scope: Scope) -> bool:
        """Tell whether steps are small tables of rationals, not worth keeping factored."""
        is_discrete = scope.isdisjoint(self.integrated) and scope.isdisjoint(self.live)
        is_small = is_discrete and self._is_small(scope, 2 * _SMALL)
        return is_small and not any(map(_complexity, steps))

    def _marginal(self, steps: list[Step], target: Scope, reach: Scope) -> Step:
        if len(steps) == 1 and target.isdisjoint(self.integrated):
            return self._product(steps, steps[0].scope - target)
        if self._is_plain(steps, _scope_of(steps)):
            steps = _without_barren(steps, target)
            return self._product(steps, _scope_of(steps) - target)
        own = [self.sources[variable] for variable in sorted(target & self.integrated)]
        others = self.project([step for step in steps if step not in own], reach)
        densities = [self._source(step.source, step, density=True) for step in own]
        return self._product([step for step in others if step.scope] + densities, reach - target)

    def project(self, steps: list[Step], keep: Scope) -> list[Step]:
        """Marginalise a product of steps down to `keep`, multiplying only what must be."""
        steps = _without_barren(steps, keep)
        while pending := (scope := _scope_of(steps)) - keep:
            chosen = self._next_to_eliminate(steps, scope, pending)
            bucket: list[Step] = []
            others: list[Step] = []
            for step in steps:
                (others if chosen.isdisjoint(step.scope) else bucket).append(step)
            steps = others
            if chosen is pending:
                return [*steps, self._product(bucket, pending)]
            steps.append(self._product(bucket, pending - _scope_of(steps)))
        return steps

    def eliminate(
        self,
        steps: Iterable[Step],
        variables: Iterable[int],
        parts: Callable[[int, list[Step]], list[list[Step]]] = lambda variable, bucket: [bucket],
    ) -> tuple[dict[int, list[Step]], list[Step]]:
        """Plan bucket elimination, which drops nothing as barren.

        Return the bucket of each variable, in the order of elimination, and the steps left over.
        If `parts` splits a bucket, the variable is eliminated from each part on its own.
        """
        steps = list(steps)
        order = self._order([step.scope for step in steps], sorted(variables))
        buckets: dict[int, list[Step]] = {variable: [] for variable, _ in order}
        rank, left = {variable: place for place, variable in enumerate(buckets)}, list[Step]()

        def place(step: Step) -> None:
            first = min(filter(rank.__contains__, step.scope), key=rank.__getitem__, default=None)
            (left if first is None else buckets[first]).append(step)

        for step in steps:
            place(step)
        for variable, bucket in buckets.items():
            for part in parts(variable, bucket) if bucket else ():
                place(self._product(part, frozenset([variable])))
        return buckets, left

    def _next_to_eliminate(self, steps: list[Step], scope: Scope, pending: Scope) -> Scope:
        """Choose the variable with the smallest bucket, or all of them if there is little to do."""
        if len(pending) == 1 or (self._is_small(scope, _SMALL) and self.live.isdisjoint(pending)):
            return pending
        # Ties go to the earlier variable, so an addend goes before its partial sum.
        buckets = dict.fromkeys(sorted(pending), NOTHING)
        for step in steps:
            for variable in step.scope & pending:
                buckets[variable] |= step.scope
        costs = {variable: self._entries(bucket) for variable, bucket in buckets.items()}
        return frozenset([min(costs, key=costs.__getitem__)])

    def _merged(self, steps: list[Step]) -> list[Step]:
        """Multiply likelihoods of the same scope, so that messages stay short."""
        if len(steps) < 3:
            return steps
        groups: dict[Scope | Step, list[Step]] = {}
        for step in steps:
            apart = step.heads or not step.scope or step.source in self.integrated
            groups.setdefault(step if apart else step.scope, []).append(step)
        return [self._product(group, NOTHING) for group in groups.values()]

    def _product(self, inputs: list[Step], eliminated: Scope) -> Step:
        """Return the step for this product, the same one if it was asked for before."""
        if len(inputs) == 1 and not eliminated:
            return inputs[0]
        key = (frozenset(inputs), eliminated)
        if (step := self._products.get(key)) is None:
            scope, heads, complexity, normalized = NOTHING, NOTHING, 0.0, True
            for each in inputs:
                scope |= each.scope
                complexity += each.complexity
                if normalized := normalized and bool(each.heads):
                    heads |= each.heads
            entries = math.prod(map(self.sizes.__getitem__, scope))
            heads = heads - eliminated if normalized else NOTHING
            complexity = complexity and complexity + min(entries, 10**6) // 4
            step = Step(scope - eliminated, heads, complexity, entries, inputs, eliminated)
            self._products[key] = step
        return step


def _scope_of(steps: list[Step]) -> Scope:
    scope = NOTHING
    for step in steps:
        scope |= step.scope
    return scope


def _without_barren(steps: list[Step], keep: Scope) -> list[Step]:
    """Drop each step that sums to 1 over variables that nothing else needs."""
    while True:
        for step in steps:
            if step.heads and keep.isdisjoint(step.heads):
                for other in steps:
                    if other is not step and not step.heads.isdisjoint(other.scope):
                        break
                else:
                    steps = [other for other in steps if other is not step]
                    break
        else:
            return steps
