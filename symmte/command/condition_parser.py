"""Piecewise linear conditions as they are typed on a command line. No text is evaluated.

From the loosest to the tightest, the operators are: `|` or `or`, `&` or `and`, `~` or `not`,
comparisons, `+` and `-`, and `*` and `/`.
"""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Callable, Sequence
from typing import TypeAlias

from _exact_core.errors import ModelError, QueryError
from _exact_core.names import Name, suggest
from _exact_core.query_options import States, typed_states
from _exact_core.rationals import parse_rational
from symmte.algebra.expressions import (
    ALWAYS,
    NEVER,
    RELATIONS,
    AllOf,
    AnyOf,
    Comparison,
    Condition,
    InState,
    Linear,
    Not,
    absolute,
    maximum,
    minimum,
)

MAX_DEPTH = 50

# A condition, an expression, or an infinity, which only a comparison can take.
_Value: TypeAlias = "Condition | Linear | float"

_NUMBER = re.compile(r"(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?(?!\w)", re.ASCII)
_RELATION = r"<=|>=|!=|==?|<|>"
_STATES = r"(?:(?!\s(?:and|or)\s)[^&|)])*"
_FUNCTIONS: dict[str, Callable[..., Linear]] = {"abs": absolute, "max": maximum, "min": minimum}


def parse_condition(text: str, continuous: Sequence[str], states: States) -> Condition:
    """Read a condition on the `continuous` variables and on those that have `states`.

    >>> print(parse_condition("0 < a <= Max(b, 1)/2 & Rain = yes", ["a", "b"], {"Rain": ["yes"]}))
    ((-a < 0) & (a - 1/2*Max(b, 1) <= 0)) & (Rain == yes)
    """
    parser = _Parser(text, continuous, states)
    try:
        value = parser.disjunction()
        if parser.rest:
            raise parser.unexpected("an operator")
        return _condition(value)
    except (ModelError, QueryError) as error:
        raise QueryError(f"In {text!r:.80}: {error}") from None


class _Parser:
    """Recursive descent, with a method for each level of the operators."""

    def __init__(self, text: str, continuous: Sequence[str], states: States) -> None:
        self.rest, self.states, self.depth = text.strip(), states, 0
        self.names: dict[str, Name] = {str(name): name for name in (*continuous, *states)}
        # A name may hold spaces and signs, so the longest one that fits is taken.
        ordered = sorted(self.names, key=len, reverse=True)
        self.name = re.compile(rf"(?:{'|'.join(map(re.escape, ordered))})(?:(?<!\w)|(?!\w))")

    def take(self, pattern: str | re.Pattern[str]) -> str | None:
        if not (match := re.match(pattern, self.rest)):
            return None
        self.rest = self.rest[match.end() :].lstrip()
        return match[0]

    def need(self, pattern: str, what: str) -> str:
        if (found := self.take(pattern)) is None:
            raise self.unexpected(what)
        return found

    def unexpected(self, what: str) -> QueryError:
        return QueryError(
            f"expected {what} {f'at {self.rest!r:.40}' if self.rest else 'at the end'}."
        )

    def disjunction(self) -> _Value:
        if (depth := self.depth) >= MAX_DEPTH:
            raise QueryError(f"the brackets are nested past the limit of {MAX_DEPTH}.")
        self.depth += 1
        parts = self.separated(self.conjunction, r"\|\|?|or\b")
        self.depth = depth
        return AnyOf(tuple(map(_condition, parts))) if parts[1:] else parts[0]

    def conjunction(self) -> _Value:
        parts = self.separated(self.negation, r"&&?|and\b")
        return AllOf(tuple(map(_condition, parts))) if parts[1:] else parts[0]

    def separated(self, read: Callable[[], _Value], separator: str) -> list[_Value]:
        parts = [read()]
        while self.take(separator):
            parts.append(read())
        return parts

    def negation(self) -> _Value:
        count = 0
        while not self.name.match(self.rest) and self.take(r"~|not\b"):
            count += 1
        value = self.in_states() or self.comparison()
        return Not(_condition(value)) if count % 2 else value

    def in_states(self) -> Condition | None:
        """Read `X = a,b` or `X != a`, if a discrete variable comes next."""
        match = self.name.match(self.rest)
        if not match or (name := self.names[match[0]]) not in self.states:
            return None
        if _NUMBER.match(self.rest) and not re.match(r"\s*!?=", self.rest[match.end() :]):
            return None  # a number that happens to name a variable too
        self.take(self.name)
        if not (sign := self.take("!=|==?")):
            raise QueryError(f"{name} is discrete, so write {name}=STATE.")
        chosen = typed_states(name, self.states, sign, self.take(_STATES) or "")
        if isinstance(chosen, dict):
            raise QueryError("a likelihood is no condition. Give it with an -e of its own.")
        if isinstance(chosen, list):
            return AnyOf(tuple(InState(name, state) for state in chosen))
        return InState(name, chosen)

    def comparison(self) -> _Value:
        sides, relations = [self.sum()], list[str]()
        while relation := self.take(_RELATION):
            if relation == "=" and not relations and re.match(r"[\[(][^()]*,", self.rest):
                return self.interval(sides[0])
            relations.append("==" if relation == "=" else relation)
            sides.append(self.sum())
        pairs = zip(itertools.pairwise(sides), relations, strict=True)
        parts = [_compared(left, relation, right) for (left, right), relation in pairs]
        return AllOf(tuple(parts)) if parts[1:] else parts[0] if parts else sides[0]

    def interval(self, inner: _Value) -> Condition:
        opening, low = self.take(r"[\[(]"), self.sum()
        self.need(",", "a comma")
        high, closing = self.sum(), self.need(r"[\])]", "']' or ')'")
        above, below = "<=" if opening == "[" else "<", "<=" if closing == "]" else "<"
        if _compared(low, "<=" if above == below == "<=" else "<", high) is NEVER:
            raise QueryError("the interval is empty.")
        return AllOf((_compared(low, above, inner), _compared(inner, below, high)))

    def sum(self) -> _Value:
        terms = [self.product()]
        while self.rest.startswith(("+", "-")):
            terms.append(self.product())
        return Linear.sum(map(_expression, terms)) if terms[1:] else terms[0]

    def product(self) -> _Value:
        value = self.signed()
        while operator := self.take(r"[*/](?!\*)"):
            left, right = _expression(value), _expression(self.signed())
            if right.terms and (left.terms or operator == "/"):
                raise QueryError("a product or a quotient of variables is not linear.")
            if operator == "/" and not right.constant:
                raise QueryError("it divides by zero.")
            if right.terms:
                left, right = right, left
            value = left * (right.constant if operator == "*" else 1 / right.constant)
        return value

    def signed(self) -> _Value:
        is_negative = (self.take(r"[-+\s]*") or "").count("-") % 2
        value = self.atom()
        if not is_negative:
            return value
        return -value if isinstance(value, float) else -_expression(value)

    def atom(self) -> _Value:
        if function := self.take(r"(?i:abs|max|min)\s*\("):
            arguments = list(map(_expression, self.separated(self.disjunction, ",")))
            self.need(r"\)", "')'")
            if (name := function[:3].lower()) == "abs" and len(arguments) > 1:
                raise QueryError("Abs takes one argument.")
            return _FUNCTIONS[name](*arguments)
        number, named = _NUMBER.match(self.rest), self.name.match(self.rest)
        if named and not (number and number.end() >= named.end()):
            if self.names[named[0]] in self.states:
                raise QueryError(f"{named[0]} is discrete, so write {named[0]}=STATE.")
            return Linear.of(self.take(self.name) or "")
        if number:
            return Linear.of(parse_rational(self.take(_NUMBER) or ""))
        if self.take(r"(?i:oo|inf|infinity)\b"):
            return math.inf
        if word := self.take(r"\w+"):
            raise QueryError(f"{word!r} is not a number or a variable. {suggest(word, self.names)}")
        self.need(r"\(", "a number or a variable")
        value = self.disjunction()
        self.need(r"\)", "')'")
        return value


def _compared(left: _Value, relation: str, right: _Value) -> Condition:
    if isinstance(left, float) or isinstance(right, float):
        ends = (side if isinstance(side, float) else 0 for side in (left, right))
        return ALWAYS if RELATIONS[relation](*ends) else NEVER
    if (difference := _expression(left) - _expression(right)).terms:
        return Comparison(difference, relation)
    return ALWAYS if RELATIONS[relation](difference.constant, 0) else NEVER


def _expression(value: _Value) -> Linear:
    if not isinstance(value, Linear):
        raise QueryError("a condition or an infinity stands where a number should.")
    return value


def _condition(value: _Value) -> Condition:
    if isinstance(value, Linear | float):
        raise QueryError("a condition needs a comparison, as in X=0.3 or 'X+Y<1'.")
    return value
