"""Hidden variables: a name for each maximum and choice, which leaves only sums of names.

On the way, maxima are rewritten so that their arguments share as few variables as they can.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import reduce
from typing import TypeAlias

from flint import fmpq

from _exact_core.aliases import Name
from _exact_core.budget import check_time
from symmte.algebra import trees
from symmte.algebra.expressions import (
    Choice,
    Condition,
    Linear,
    Maximum,
    Part,
    mapped,
    maximum,
    names_in,
    span_of_values,
)
from symmte.algebra.intervals import Span
from symmte.algebra.trees import Point
from symmte.algebra.variables import Continuous, Variable
from symmte.model.deterministic import Deterministic
from symmte.model.problem import Findings
from symmte.numbers.constants import ONE

_ZERO = Linear()
_Path: TypeAlias = frozenset[Linear]  # stands for the least of its members


class Definitions:
    """The variables of one question, and the `meanings` of those that are functions of others.

    A meaning is a sum of names, one maximum or choice of such sums, or a condition. `kept` lists
    the network's own deterministic variables among them. `spans` encloses each continuous variable.
    """

    def __init__(self, variables: Sequence[Variable], findings: Findings) -> None:
        self.scope: dict[Name, Variable] = {variable.name: variable for variable in variables}
        self.spans: dict[Name, Span] = {
            v.name: v.span for v in variables if isinstance(v, Continuous)
        }
        self.points = {v.name: x for v, x in findings.observed.items() if isinstance(x, Point)}
        # Parts are joined in the network's order, since neighbours there tend to be dependent.
        self.ranks: dict[Name, int] = {name: rank for rank, name in enumerate(self.scope)}
        self.meanings: dict[Name, Linear | Condition] = {}
        self.kept: list[Name] = []
        self._unfolded: dict[Name, Linear] = {}
        self._names: dict[Linear | Condition, str] = {}
        self._best: dict[frozenset[_Path], Linear] = {}

    def name(self, meaning: Linear | Condition) -> str:
        """Return the hidden variable for an expression or a condition, the same one each time."""
        if (name := self._names.get(meaning)) is None:
            check_time()
            name = self._names[meaning] = f"(part {len(self._names)})"
            self.meanings[name], self.ranks[name] = meaning, self.rank(meaning)
            if isinstance(meaning, Linear):
                self.spans[name] = self.span(meaning)
        return name

    def rank(self, node: Linear | Condition) -> int:
        """Return the place, in the network's order, of the last variable that a node needs."""
        return max(map(self.ranks.__getitem__, names_in(node)), default=-1)

    def span(self, expression: Linear) -> Span:
        """Enclose the values of an expression."""
        return span_of_values(expression, self.spans.__getitem__)

    def part(self, name: Part) -> Part | None:
        """Return the maximum or the choice that a hidden variable stands for, if it does."""
        meaning = (
            self.meanings.get(name) if isinstance(name, str) and name not in self.scope else None
        )
        part = next(iter(meaning.terms), None) if isinstance(meaning, Linear) else None
        return None if isinstance(part, str) else part

    def define(self, conditional: Deterministic, keep: bool) -> None:
        """Add a deterministic variable after its parents. Unless kept, its value replaces it."""
        name, value = conditional.variable.name, self.sum_of_names(conditional.expression)
        if keep:
            self.kept.append(name)
            self.meanings[name] = value
        else:
            self._unfolded[name] = value

    def sum_of_names(self, expression: Linear) -> Linear:
        """Return the same expression with hidden variables for its maxima and choices."""
        return expression.replaced(self._value)

    def _value(self, part: Part) -> Linear:
        if isinstance(part, Maximum):
            arguments = [self.sum_of_names(argument) for argument in part.arguments]
            paths = frozenset(map(self._path, arguments))
            if sum(map(len, paths)) > 2 * len(frozenset().union(*paths)):
                return self._best_path(paths)
            return self._maximum(arguments)
        if isinstance(part, Choice):
            named = self.sum_of_names
            pieces = tuple([(named(value), mapped(when, named)) for value, when in part.pieces])
            return Linear.of(self.name(Linear.of(Choice(pieces))))
        if part in self.points:
            return Linear.of(trees.rational_value(self.scope[part], self.points[part]))
        return self._unfolded.get(part) or Linear.of(part)

    def _path(self, expression: Linear) -> _Path:
        """Return the arguments of an expression that is a minimum, or else just the expression."""
        if len(expression.terms) == 1:
            [(name, scale)] = expression.terms.items()
            if scale < 0 and isinstance(part := self.part(name), Maximum):
                members = [each.affine(scale, expression.constant) for each in part.arguments]
                return frozenset().union(*map(self._path, members))
        return frozenset([expression])

    def _best_path(self, paths: frozenset[_Path]) -> Linear:
        """Return a maximum of minima that share many members, as that of a k-out-of-n system does.

        It is max(the best path without x, min(x, the best of the rest of a path)), for the last x.
        """
        if paths not in self._best:
            check_time()
            last = max(frozenset().union(*paths), key=self._order)
            rests = {path - {last} for path in paths}
            shortest = frozenset([p for p in rests if not any(other < p for other in rests)])
            best = -self._larger(-last, -self._best_path(shortest)) if all(rests) else last
            without = frozenset([path for path in paths if last not in path])
            self._best[paths] = self._larger(self._best_path(without), best) if without else best
        return self._best[paths]

    def _maximum(self, arguments: list[Linear]) -> Linear:
        """Take out what is shared, by max(s + a, s + b) = s + max(a, b), and pair the rest."""
        while len(arguments) > 1:
            check_time()
            uses = Counter([(z, c.p, c.q) for each in arguments for z, c in each.slopes.items()])
            if max(uses.values(), default=0) < 2:
                if (opened := self._opened(arguments)) is None:
                    break
                arguments = opened
                continue
            name, p, q = max(uses, key=uses.__getitem__)
            group = [each for each in arguments if each.terms.get(name) == fmpq(p, q)]
            terms = group[0].terms.items()
            common = Linear({z: c for z, c in terms if all(e.terms.get(z) == c for e in group)})
            arguments = [each for each in arguments if each.terms.get(name) != fmpq(p, q)]
            arguments.append(common + self._maximum([each - common for each in group]))
        return reduce(self._larger, sorted(arguments, key=self._order))

    def _opened(self, arguments: list[Linear]) -> list[Linear] | None:
        """Bring out what an inner maximum shares with another argument, or return None.

        A running maximum needs max(max(a, b), c) = max(a, b, c). A queue that is written with times
        of departure needs max(a, b) = a + max(0, b − a), which makes it one of waiting times.
        """
        terms = {(z, c.p, c.q) for each in arguments for z, c in each.slopes.items()}
        for place, argument in enumerate(arguments):
            for name, scale in argument.slopes.items():
                if not (isinstance(part := self.part(name), Maximum) and scale > 0):
                    continue
                others, rest = (
                    arguments[:place] + arguments[place + 1 :],
                    argument - Linear({name: scale}),
                )
                for one, other in (part.arguments, part.arguments[::-1]):
                    own = [(z, c.p, c.q) for z, c in (one * scale).slopes.items()]
                    if not rest.terms and not terms.isdisjoint(own):
                        return [*others, rest + one * scale, rest + other * scale]
                    if own and any(multiple_in(each, one) == scale for each in others):
                        return [*others, rest + (one + self._larger(_ZERO, other - one)) * scale]
        return None

    def _order(self, expression: Linear) -> tuple[int, str]:
        return self.rank(expression), str(sorted(expression.slopes.items()))

    def _larger(self, first: Linear, second: Linear) -> Linear:
        low, high = self.span(second - first)
        if high.is_finite and high.value <= 0:
            return first
        if low.is_finite and low.value >= 0:
            return second
        larger = maximum(first - first.constant, second - first.constant)
        return Linear({self.name(larger): ONE}, first.constant)


def multiple_in(whole: Linear, part: Linear) -> fmpq | None:
    """Return the number c for which all the terms of c · part are terms of `whole`, if any."""
    name, coefficient = next(iter(part.terms.items()))
    if name not in whole.terms:
        return None
    scale = whole.terms[name] / coefficient
    return scale if all(whole.terms.get(z) == c * scale for z, c in part.terms.items()) else None
