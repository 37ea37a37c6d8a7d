"""Break long sums, maxima and conditions into small factors, joined by hidden variables.

As it is written, x1 + ... + x30 < 15 is one factor on thirty variables. With a hidden variable for
each partial sum it is a chain of factors on three, and the planner sees how narrow the problem is.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import lru_cache, reduce
from typing import NamedTuple

from flint import fmpq

from _exact_core.aliases import Name
from _exact_core.budget import check_time
from _exact_core.graphs import topological_order
from symmte.algebra import trees
from symmte.algebra.conditions import interval_condition, truth_tree, value_tree, where
from symmte.algebra.expressions import (
    ALWAYS,
    AllOf,
    AnyOf,
    Choice,
    Comparison,
    Condition,
    InState,
    Linear,
    Maximum,
    Not,
    conjuncts,
    mapped,
    maximum,
    names_in,
    walk,
)
from symmte.algebra.intervals import Span, span_of_sum
from symmte.algebra.trees import Tree
from symmte.algebra.variables import Discrete, Variable
from symmte.engine.sloped.hidden import Definitions, multiple_in
from symmte.model.deterministic import Deterministic, variable_on
from symmte.model.problem import Event, Findings, Model
from symmte.numbers.constants import ONE, ZERO

_WIDEST = 3  # the most continuous variables that a new factor has
_MAX_OPENED = 4
_FALSE, _TRUE = 0, 1


# Equal hidden variables are the same object, and so quick to compare with those in cached forms.
_hidden_variable = lru_cache(maxsize=2**12)(variable_on)


class Factor(NamedTuple):
    """A potential over `variables`, which sums to 1 over `head` if there is one.

    If it `is_equation`, it says that its last variable equals `tree`. Otherwise it is `tree`.
    It `is_asked` if it comes from the question and not from the network.
    """

    variables: tuple[Variable, ...]
    head: Variable | None
    tree: Tree
    is_equation: bool = False
    is_asked: bool = False


def factors_of(
    model: Model, findings: Findings, targets: Sequence[Variable], unfold: bool
) -> tuple[list[Factor], list[Factor]]:
    """Return small factors for a question: the conditional of each variable, and the evidence.

    With `unfold`, a deterministic variable that is only a step towards others is replaced by its
    expression. That shows what the branches of a schedule have in common.
    """
    conditionals = model.relevant(findings, targets)
    likelihoods, conditions = [], findings.conditions
    for each in findings.likelihoods:
        if not isinstance(each, Event):
            variable = each.variables[-1]
            is_defined = isinstance(model.potentials[model.position[variable.name]], Deterministic)
            if is_defined and (interval := interval_condition(each.tree, variable)):
                conditions.append(interval)  # as a condition, its variable can be unfolded
            else:
                likelihoods.append(Factor(each.variables, None, each.tree, is_asked=True))
    given = [
        Factor(c.variables, c.head, c.tree)
        for c in conditionals
        if not isinstance(c, Deterministic)
    ]
    kept = {*targets, *findings.observed, *(v for f in given + likelihoods for v in f.variables)}

    definitions = Definitions([each.variables[-1] for each in conditionals], findings)
    stated: set[Name] = set()  # the names that the network defines, as opposed to the question
    functions = [each for each in conditionals if isinstance(each, Deterministic)]
    for each in sorted(functions, key=lambda each: each.is_asked):
        definitions.define(each, keep=not unfold or each.variable in kept)
        stated.update(() if each.is_asked else definitions.meanings)
    parts = [mapped(p, definitions.sum_of_names) for each in conditions for p in conjuncts(each)]
    own, events = _Chains(definitions, stated).factors(parts)
    return given + own, likelihoods + events


class _Chains:
    """Shortens sums and conditions, by chains of further hidden variables."""

    def __init__(self, definitions: Definitions, stated: set[Name]) -> None:
        self._known, self._name = definitions, definitions.name
        self._meanings, self._scope = definitions.meanings, dict(definitions.scope)
        self._shared: dict[Linear, Linear] = {}
        self._stated = stated
        self._has_nudges = not definitions.points.keys().isdisjoint(definitions.kept)

    def factors(self, events: list[Condition]) -> tuple[list[Factor], list[Factor]]:
        """Return the factors of the deterministic and hidden variables, and of the events."""
        events = self._opened(events)
        used = self._behind(events)
        self._share_sums([*events, *(self._meanings[name] for name in used)])
        for name in used:
            count, is_asked = len(self._meanings), name not in self._stated
            self._meanings[name] = self._narrow_definition(self._meanings[name], is_asked)
            self._stated.update(() if is_asked else list(self._meanings)[count:])
        events = [self._narrow(event) for event in events]
        used = self._behind(events)
        self._tighten(events, used)
        own = [self._factor(name) for name in used]
        truths = [(self._of(event), None, truth_tree(event, self._scope)) for event in events]
        return own, [Factor(*truth, is_asked=True) for truth in truths]

    def _opened(self, events: list[Condition]) -> list[Condition]:
        """Write max(a, b) < c as a < c and b < c, while that makes only a few conditions."""
        done, spare = [], _MAX_OPENED
        while events:
            event = events.pop()
            terms = event.difference.terms if isinstance(event, Comparison) else {}
            inner = [name for name in terms if self._known.part(name)]
            part = self._known.part(inner[0]) if len(inner) == 1 else None
            is_alone = len(terms) == 1  # then nothing is written twice
            if isinstance(part, Maximum) and isinstance(event, Comparison) and (spare or is_alone):
                scale = terms[inner[0]]
                if event.relation[0] == "><"[scale > 0]:
                    rest = event.difference - Linear({inner[0]: scale})
                    spare -= not is_alone
                    events += [Comparison(rest + a * scale, event.relation) for a in part.arguments]
                    continue
            done.append(event)
        return list(dict.fromkeys(done[::-1]))

    def _tighten(self, events: list[Condition], used: list[Name]) -> None:
        """Narrow the range of each partial sum to the values from which the events can hold."""
        spans, narrowed = self._known.spans, set()
        # An observed deterministic variable needs room for the interval around its value.
        room = ONE if self._has_nudges else ZERO

        def confine(expression: Linear, allowed: Span) -> None:
            for name, slope in expression.slopes.items():
                if name not in self._scope:
                    rest = self._known.span(expression - Linear({name: slope}))
                    span = span_of_sum([(allowed, 1 / slope), (rest, -1 / slope)])
                    if not (span := span.intersect(spans[name])).is_empty and span != spans[name]:
                        spans[name] = span
                        narrowed.add(name)

        for event in events:
            if isinstance(event, Comparison) and event.relation != "!=":
                low = None if event.relation[0] == "<" else -room
                high = None if event.relation[0] == ">" else room
                confine(event.difference, Span.closed(low, high))
        for name in reversed(used):
            meaning = self._meanings[name]
            if isinstance(meaning, Linear) and len(meaning.slopes) == len(meaning.terms):
                if name in self._known.points:
                    confine(
                        meaning - self._known.sum_of_names(Linear.of(name)),
                        Span.closed(-room, room),
                    )
                elif name in narrowed:
                    confine(meaning, spans[name])

    def _behind(self, events: list[Condition]) -> list[Name]:
        """List the defined names that a question needs, each after those in its meaning."""
        names = [*self._known.kept, *(name for event in events for name in names_in(event))]
        parents: dict[Name, list[Name]] = {}
        while names:
            if (name := names.pop()) in self._meanings and name not in parents:
                parents[name] = [n for n in names_in(self._meanings[name]) if n in self._meanings]
                names += parents[name]
        return topological_order(
            {name: parents[name] for name in sorted(parents, key=self._known.ranks.__getitem__)}
        )

    def _share_sums(self, nodes: Iterable[Linear | Condition]) -> None:
        """Name each sum that is part of a longer one, as are the partial sums of a random walk."""
        found = (each for node in nodes for each in walk(node) if isinstance(each, Linear))
        sums = {self._scaled(each)[0]: None for each in found if len(each.terms) > 1}
        earlier: list[Linear] = []
        for whole in sorted(sums, key=lambda each: len(each.terms)):
            check_time()
            rest = whole
            for part in reversed(earlier):
                if len(part.terms) < len(whole.terms) and (scale := multiple_in(rest, part)):
                    self._shared[part] = self._shortened(self._shared[part], 1)
                    rest = rest + (self._shared[part] - part) * scale
            self._shared[whole] = rest
            earlier.append(whole)

    def _scaled(self, expression: Linear) -> tuple[Linear, fmpq]:
        """Return a sum without its constant and with 1 as its first coefficient, and that scale."""
        scale = expression.terms[min(expression.slopes)]
        return Linear(expression.terms) * (1 / scale), scale

    def _shortened(self, expression: Linear, length: int) -> Linear:
        """Replace the first terms of a sum by a chain of partial sums, to leave `length` terms."""
        ranks = self._known.ranks
        terms = sorted(expression.slopes.items(), key=lambda term: ranks[term[0]], reverse=True)
        while len(terms) > length:
            pair, scale = self._scaled(Linear(dict([terms.pop(), terms.pop()])))
            terms.append((self._name(pair), scale))
        return Linear.sum([Linear.of(expression.constant), *(Linear({z: c}) for z, c in terms)])

    def _short(self, expression: Linear, length: int) -> Linear:
        """Return a sum in at most `length` terms, with the names of the sums that it shares."""
        if len(expression.terms) < 2:
            return expression
        whole, scale = self._scaled(expression)
        short = self._shortened(self._shared.get(whole, whole), length)
        return short.affine(scale, expression.constant)

    def _narrow(self, condition: Condition) -> Condition:
        """Rewrite a condition so that it mentions only a few variables, some of them hidden."""
        if isinstance(condition, Not):
            return Not(self._narrow(condition.part))
        if not isinstance(condition, AllOf | AnyOf):
            return mapped(condition, lambda difference: self._short(difference, _WIDEST))
        join = type(condition)
        parts = sorted(map(self._narrow, condition.parts), key=self._known.rank)
        if len(names_in(narrowed := join(tuple(parts)))) <= _WIDEST:
            return narrowed
        return reduce(lambda one, other: join((self._flag(one), self._flag(other))), parts)

    def _flag(self, condition: Condition) -> Condition:
        """Return the same condition as a state of one discrete variable, hidden if need be."""
        is_plain = isinstance(condition, InState)
        return condition if is_plain else InState(self._name(condition), _TRUE)

    def _narrow_definition(self, meaning: Linear | Condition, is_asked: bool) -> Linear:
        """Rewrite a sum, a maximum or a choice so that it mentions only a few variables."""
        assert isinstance(meaning, Linear)
        part = next(iter(meaning.terms), "")
        if isinstance(part, str):
            return self._short(meaning, _WIDEST - 1)
        if isinstance(part, Maximum):
            length = 2 if len(names_in(part)) < _WIDEST else 1
            return maximum(*[self._short(argument, length) for argument in part.arguments])
        continuous = {each for each in walk(part) if isinstance(each, str)}
        is_small = len(continuous) < _WIDEST and len(names_in(part)) < 8
        if is_small and not (is_asked and self._has_nudges):  # only a flag's cuts can be blunted
            return meaning
        *pieces, (result, _) = part.pieces
        for value, condition in reversed(pieces):
            first = self._short(value, 1), self._flag(self._narrow(condition))
            choice = Choice((first, (self._short(result, 1), ALWAYS)))
            result = Linear.of(self._name(Linear.of(choice)))
        return self._short(result, _WIDEST - 1)

    def _of(self, node: Linear | Condition) -> tuple[Variable, ...]:
        return tuple([self._scope[name] for name in names_in(node)])

    def _factor(self, name: Name) -> Factor:
        meaning, scope = self._meanings[name], self._scope
        if isinstance(meaning, Linear):
            if name not in scope:
                scope[name] = _hidden_variable(name, self._known.spans[name])
            own, function = scope[name], value_tree(meaning, scope)
            return Factor((*self._of(meaning), own), own, function, is_equation=True)
        flag = scope[name] = Discrete(name, [_FALSE, _TRUE])
        outcomes = (trees.indicator(flag, state) for state in (_TRUE, _FALSE))
        tree = where(truth_tree(meaning, scope), *outcomes)
        return Factor((*self._of(meaning), flag), flag, tree, is_asked=name not in self._stated)
