"""Break long sums, maxima and conditions into small factors, joined by hidden variables.

As it is written, x1 + ... + x30 < 15 is one factor on thirty variables. With a hidden variable for
each partial sum it is a chain of factors on three, and the planner sees how narrow the problem is.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import reduce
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
    Part,
    conjuncts,
    mapped,
    maximum,
    names_in,
    operands,
    walk,
)
from symmte.algebra.trees import Point, Tree
from symmte.algebra.variables import Discrete, Variable
from symmte.model.deterministic import Deterministic, variable_for
from symmte.model.problem import Event, Findings, Model

_WIDEST = 3  # the most continuous variables that a new factor has
_MAX_OPENED = 4
_FALSE, _TRUE = 0, 1


class Factor(NamedTuple):
    """A potential over `variables`, which sums to 1 over `head` if there is one.

    If it `is_equation`, it says that its last variable equals `tree`. Otherwise it is `tree`.
    """

    variables: tuple[Variable, ...]
    head: Variable | None
    tree: Tree
    is_equation: bool = False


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
                likelihoods.append(Factor(each.variables, None, each.tree))
    given = [
        Factor(c.variables, c.head, c.tree)
        for c in conditionals
        if not isinstance(c, Deterministic)
    ]
    kept = {*targets, *findings.observed, *(v for f in given + likelihoods for v in f.variables)}

    rewriter = _Rewriter([each.variables[-1] for each in conditionals], findings)
    for each in conditionals:
        if isinstance(each, Deterministic):
            rewriter.define(each, keep=not unfold or each.variable in kept)
    own, events = rewriter.factors([rewriter.simplified(each) for each in conditions])
    return given + own, likelihoods + events


class _Rewriter:
    """Gives names to the parts of expressions. A name stands for an expression or a condition."""

    def __init__(self, variables: Sequence[Variable], findings: Findings) -> None:
        self._scope: dict[Name, Variable] = {variable.name: variable for variable in variables}
        self._points = {v.name: x for v, x in findings.observed.items() if isinstance(x, Point)}
        # Parts are joined in the network's order, since neighbours there tend to be dependent.
        self._rank: dict[Name, int] = {name: rank for rank, name in enumerate(self._scope)}
        self._unfolded: dict[str, Linear] = {}
        self._meanings: dict[Name, Linear | Condition] = {}
        self._names: dict[Linear | Condition, str] = {}
        self._kept: list[Name] = []
        self._shared: dict[Linear, Linear] = {}

    def _name(self, meaning: Linear | Condition) -> str:
        """Return the hidden variable for an expression or a condition, the same one each time."""
        if (name := self._names.get(meaning)) is None:
            check_time()
            name = self._names[meaning] = f"(part {len(self._names)})"
            self._meanings[name], self._rank[name] = meaning, self._rank_of(meaning)
        return name

    def _rank_of(self, node: Linear | Condition) -> int:
        return max(map(self._rank.__getitem__, names_in(node)), default=-1)

    # The first pass names each maximum and choice, which leaves only sums of names.

    def define(self, conditional: Deterministic, keep: bool) -> None:
        """Take in a deterministic variable, after its parents."""
        name, value = conditional.variable.name, self._sum(conditional.expression)
        if name in self._points:
            value = self._straightened(value, self._part(name).constant)
        if keep:
            self._kept.append(name)
            self._meanings[name] = value
        else:
            self._unfolded[name] = value

    def _straightened(self, value: Linear, observed: fmpq) -> Linear:
        """Replace a fold that is observed at its tip, as in |x| = 0, by a line of the same weight.

        Both sides of the fold lead to the observed value, although only one of them owns the tip.
        """
        if len(value.terms) != 1 or (name := next(iter(value.slopes))) in self._kept:
            return value
        scale, [part] = value.terms[name], operands(self._meanings.get(name, value))
        level = (observed - value.constant) / scale
        if isinstance(part, Choice):
            pieces = tuple([(self._straightened(each, level), when) for each, when in part.pieces])
            return Linear({self._name(Linear.of(Choice(pieces))): scale}, value.constant)
        if isinstance(part, Maximum) and all(each.terms for each in part.arguments):
            first, second = (each - level for each in part.arguments)
            if (ratio := _multiple_in(second, first)) and ratio < 0 and second == first * ratio:
                return first * (scale / (1 - 1 / ratio)) + observed
        return value

    def simplified(self, condition: Condition) -> Condition:
        """Return a condition that compares only sums of names."""
        return mapped(condition, self._sum)

    def _sum(self, expression: Linear) -> Linear:
        return expression.replaced(self._part)

    def _part(self, part: Part) -> Linear:
        if isinstance(part, Maximum):
            return self._maximum([self._sum(argument) for argument in part.arguments])
        if isinstance(part, Choice):
            return Linear.of(self._name(Linear.of(mapped(part, self._sum))))
        if part in self._points:
            return Linear.of(trees.rational_value(self._scope[part], self._points[part]))
        return self._unfolded.get(part) or Linear.of(part)

    def _maximum(self, arguments: list[Linear]) -> Linear:
        """Take out what is shared, by max(s + a, s + b) = s + max(a, b), and pair the rest."""
        while True:
            check_time()
            uses = Counter([(z, c.p, c.q) for each in arguments for z, c in each.slopes.items()])
            most = max(uses.values(), default=0)
            if most < 2:
                return reduce(self._larger, sorted(arguments, key=self._order))
            name, p, q = max(uses, key=uses.__getitem__)
            group = [each for each in arguments if each.terms.get(name) == fmpq(p, q)]
            terms = group[0].terms.items()
            common = Linear({z: c for z, c in terms if all(e.terms.get(z) == c for e in group)})
            arguments = [each for each in arguments if each.terms.get(name) != fmpq(p, q)]
            arguments.append(common + self._maximum([each - common for each in group]))

    def _order(self, expression: Linear) -> tuple[int, str]:
        return self._rank_of(expression), str(sorted(expression.slopes.items()))

    def _larger(self, first: Linear, second: Linear) -> Linear:
        larger = maximum(first - first.constant, second - first.constant)
        if not larger.slopes and larger.terms:
            larger = Linear.of(self._name(larger))
        return larger + first.constant

    # The second pass shortens the sums and the conditions.

    def factors(self, conditions: Sequence[Condition]) -> tuple[list[Factor], list[Factor]]:
        """Return the factors of the deterministic and hidden variables, and of the conditions."""
        events = self._opened([part for condition in conditions for part in conjuncts(condition)])
        used = self._behind([*self._kept, *(name for event in events for name in names_in(event))])
        self._share_sums([*events, *(self._meanings[name] for name in used)])
        events = [self._narrow(event) for event in events]
        for name in used:
            self._meanings[name] = self._narrow_definition(self._meanings[name])
        used = self._behind([*self._kept, *(name for event in events for name in names_in(event))])
        own = [self._factor(name) for name in used]
        return own, [Factor(self._of(e), None, truth_tree(e, self._scope)) for e in events]

    def _opened(self, events: list[Condition]) -> list[Condition]:
        """Write max(a, b) < c as a < c and b < c, while that makes only a few conditions."""
        done, spare = [], _MAX_OPENED
        while events:
            event = events.pop()
            terms = event.difference.terms if isinstance(event, Comparison) else {}
            inner = [name for name in terms if name in self._meanings and name not in self._kept]
            if spare and len(inner) == 1 and isinstance(event, Comparison):
                [part], scale = operands(self._meanings[inner[0]]), terms[inner[0]]
                if isinstance(part, Maximum) and event.relation[0] == "><"[scale > 0]:
                    rest, spare = event.difference - Linear({inner[0]: scale}), spare - 1
                    events += [Comparison(rest + a * scale, event.relation) for a in part.arguments]
                    continue
            done.append(event)
        return done[::-1]

    def _behind(self, names: list[Name]) -> list[Name]:
        """List the defined names that `names` depend on, each after those in its meaning."""
        parents: dict[Name, list[Name]] = {}
        while names:
            if (name := names.pop()) in self._meanings and name not in parents:
                parents[name] = [n for n in names_in(self._meanings[name]) if n in self._meanings]
                names += parents[name]
        return topological_order(
            {name: parents[name] for name in sorted(parents, key=self._rank.__getitem__)}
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
                if len(part.terms) < len(whole.terms) and (scale := _multiple_in(rest, part)):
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
        terms = sorted(
            expression.slopes.items(), key=lambda term: self._rank[term[0]], reverse=True
        )
        while len(terms) > length:
            pair, scale = self._scaled(Linear(dict([terms.pop(), terms.pop()])))
            terms.append((self._name(pair), scale))
        return Linear.sum(Linear({name: c}) for name, c in terms) + expression.constant

    def _short(self, expression: Linear, length: int) -> Linear:
        """Return a sum in at most `length` terms, with the names of the sums that it shares."""
        if len(expression.terms) < 2:
            return expression
        whole, scale = self._scaled(expression)
        return self._shortened(self._shared.get(whole, whole), length) * scale + expression.constant

    def _narrow(self, condition: Condition) -> Condition:
        """Return the same condition on few variables."""
        if isinstance(condition, Not):
            return Not(self._narrow(condition.part))
        if not isinstance(condition, AllOf | AnyOf):
            return mapped(condition, lambda difference: self._short(difference, _WIDEST))
        join, parts = type(condition), sorted(map(self._narrow, condition.parts), key=self._rank_of)
        if len(names_in(narrowed := join(tuple(parts)))) <= _WIDEST:
            return narrowed
        return reduce(lambda one, other: join((self._flag(one), self._flag(other))), parts)

    def _flag(self, condition: Condition) -> Condition:
        """Return the same condition as a state of one discrete variable, hidden if need be."""
        is_plain = isinstance(condition, InState)
        return condition if is_plain else InState(self._name(condition), _TRUE)

    def _narrow_definition(self, meaning: Linear | Condition) -> Linear:
        assert isinstance(meaning, Linear)
        part = next(iter(meaning.terms), "")
        if isinstance(part, str):
            return self._short(meaning, _WIDEST - 1)
        if isinstance(part, Maximum):
            length = 2 if len(names_in(part)) < _WIDEST else 1
            return maximum(*[self._short(argument, length) for argument in part.arguments])
        if (
            sum(isinstance(each, str) for each in set(walk(part))) < _WIDEST
            and len(names_in(part)) < 8
        ):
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
                scope[name] = variable_for(name, meaning, scope)
            variable = scope[name]
            return Factor(
                (*self._of(meaning), variable), variable, value_tree(meaning, scope), True
            )
        flag = scope[name] = Discrete(name, [_FALSE, _TRUE])
        outcomes = (trees.indicator(flag, state) for state in (_TRUE, _FALSE))
        return Factor(
            (*self._of(meaning), flag), flag, where(truth_tree(meaning, scope), *outcomes)
        )


def _multiple_in(whole: Linear, part: Linear) -> fmpq | None:
    """Return the number c for which all the terms of c · part are terms of `whole`, if any."""
    name, coefficient = next(iter(part.terms.items()))
    if name not in whole.terms:
        return None
    scale = whole.terms[name] / coefficient
    return scale if all(whole.terms.get(z) == c * scale for z, c in part.terms.items()) else None
