"""Piecewise linear expressions and conditions, as users write them. Variables appear by name.

They stay in this form, and are not multiplied out into pieces, because the maximum of thirty sums
is short as an expression and has far too many pieces.

>>> a, b = Linear.of("a"), Linear.of("b")
>>> print(Comparison(absolute(a - b) - 1, "<"))
Abs(a - b) < 1
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import TypeAlias

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from _exact_core.aliases import Name
from _exact_core.errors import ModelError
from _exact_core.names import suggest
from symmte.algebra.intervals import Span, span_of_sum
from symmte.algebra.variables import Discrete, Variable
from symmte.numbers.constants import ONE, ZERO

Part: TypeAlias = "str | Maximum | Choice"  # what a `Linear` adds up
Condition: TypeAlias = "Comparison | InState | AllOf | AnyOf | Not"

RELATIONS: dict[str, Callable[[object, object], bool]] = {
    "<": operator.lt,  # type: ignore[dict-item]
    "<=": operator.le,  # type: ignore[dict-item]
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,  # type: ignore[dict-item]
    ">": operator.gt,  # type: ignore[dict-item]
}


class Linear:
    """A constant plus rational multiples of variables, maxima and choices. It is immutable."""

    __slots__ = ("_hash", "constant", "terms")

    def __init__(
        self, terms: Mapping[Part, fmpq] | Mapping[str, fmpq] | None = None, constant: fmpq = ZERO
    ) -> None:
        self.terms: dict[Part, fmpq] = {part: c for part, c in terms.items() if c} if terms else {}
        self.constant = constant
        self._hash: int | None = None

    @classmethod
    def of(cls, value: Part | fmpq | int) -> Linear:
        """Return the expression that is one variable, maximum, choice or rational."""
        return cls(None, fmpq(value)) if isinstance(value, fmpq | int) else cls({value: ONE})

    @classmethod
    def sum(cls, addends: Iterable[Linear]) -> Linear:
        """Add any number of expressions."""
        terms: dict[Part, fmpq] = {}
        constant = ZERO
        for addend in addends:
            constant += addend.constant
            for part, coefficient in addend.terms.items():
                terms[part] = terms.get(part, ZERO) + coefficient
        return cls(terms, constant)

    @property
    def slopes(self) -> dict[str, fmpq]:
        """The coefficients of the variables themselves, without those of maxima and choices."""
        return {part: c for part, c in self.terms.items() if isinstance(part, str)}

    def replaced(self, replacement: Callable[[Part], Linear]) -> Linear:
        """Return the same sum with `replacement(part)` for each of its parts."""
        terms = [replacement(part) * c for part, c in self.terms.items()]
        return Linear.sum(terms).affine(ONE, self.constant)

    def affine(self, scale: fmpq, offset: fmpq) -> Linear:
        """Return scale · self + offset."""
        return self.__mul__(scale).__add__(offset)

    def __add__(self, other: Linear | fmpq | int) -> Linear:
        if isinstance(other, Linear):
            return Linear.sum((self, other))
        return Linear(self.terms, self.constant + other) if other else self

    def __mul__(self, factor: fmpq | int) -> Linear:
        if factor == 1:
            return self
        return Linear({part: c * factor for part, c in self.terms.items()}, self.constant * factor)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Linear:
        return self * -1

    def __sub__(self, other: Linear | fmpq | int) -> Linear:
        return self + -other

    def __rsub__(self, other: fmpq | int) -> Linear:
        return -self + other

    def __eq__(self, other: object) -> bool:
        same_constant = isinstance(other, Linear) and self.constant == other.constant
        return same_constant and self.terms == other.terms  # type: ignore[attr-defined]

    def __hash__(self) -> int:
        if self._hash is None:  # hashing an fmpq is slow, and hashing its numerator is not
            terms = frozenset([(part, c.p) for part, c in self.terms.items()])
            self._hash = hash((terms, self.constant.p))
        return self._hash

    def __reduce__(self) -> tuple[type[Linear], tuple[Mapping[Part, fmpq], fmpq]]:
        return Linear, (self.terms, self.constant)

    def __str__(self) -> str:
        words = []
        for part, c in self.terms.items():
            if isinstance(part, Maximum) and part.is_minimum(c):
                part, c = f"Min({', '.join(str(-each) for each in part.arguments)})", -c
            words.append(f"{'-' if c < 0 else '+'} {f'{abs(c)}*' * (abs(c) != 1)}{part}")
        if self.constant or not words:
            words.append(f"{'-' if self.constant < 0 else '+'} {abs(self.constant)}")
        text = " ".join(words)
        return text[2:] if text[0] == "+" else f"-{text[2:]}"

    def __repr__(self) -> str:
        return f"Linear({self})"


@dataclass(frozen=True)
class Maximum:
    """The largest of several expressions. Minima and absolute values are written with it."""

    arguments: tuple[Linear, ...]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Maximum) and set(self.arguments) == set(other.arguments)

    def __hash__(self) -> int:
        return hash(frozenset(self.arguments))

    @property
    def is_absolute(self) -> bool:
        return len(self.arguments) == 2 and self.arguments[0] == -self.arguments[1]

    def is_minimum(self, coefficient: fmpq) -> bool:
        """Tell whether `coefficient` times this reads better as a multiple of a minimum."""
        slopes = [c for argument in self.arguments for c in argument.terms.values()]
        return coefficient < 0 and 2 * sum(c < 0 for c in slopes) > len(slopes)

    def __str__(self) -> str:
        if self.is_absolute:
            return f"Abs({self.arguments[0]})"
        return f"Max({', '.join(map(str, self.arguments))})"


@dataclass(frozen=True)
class Choice:
    """The expression of the first piece whose condition holds, or else that of the last piece."""

    pieces: tuple[tuple[Linear, Condition], ...]

    def __str__(self) -> str:
        return f"Piecewise({', '.join(f'({value}, {when})' for value, when in self.pieces)})"


@dataclass(frozen=True)
class Comparison:
    """The condition that `difference` stands in a `relation`, such as "<", to zero."""

    difference: Linear
    relation: str

    def __str__(self) -> str:
        return f"{Linear(self.difference.terms)} {self.relation} {-self.difference.constant}"


@dataclass(frozen=True)
class InState:
    """The condition that the discrete variable called `name` is in `state`."""

    name: Name
    state: Name

    def __str__(self) -> str:
        return f"{self.name} == {self.state}"


@dataclass(frozen=True)
class AllOf:
    """The condition that all of `parts` hold. With no parts, it always holds."""

    parts: tuple[Condition, ...]

    def __str__(self) -> str:
        return " & ".join(f"({part})" for part in self.parts) or "True"


@dataclass(frozen=True)
class AnyOf:
    """The condition that at least one of `parts` holds. With no parts, it never holds."""

    parts: tuple[Condition, ...]

    def __str__(self) -> str:
        return " | ".join(f"({part})" for part in self.parts) or "False"


@dataclass(frozen=True)
class Not:
    """The condition that `part` does not hold."""

    part: Condition

    def __str__(self) -> str:
        return f"~({self.part})"


ALWAYS, NEVER = AllOf(()), AnyOf(())
CONDITIONS = (Comparison, InState, AllOf, AnyOf, Not)


def maximum(*arguments: Linear) -> Linear:
    """Return the largest of some expressions."""
    largest: dict[Linear, Linear] = {}  # of those that differ only by a constant
    for argument in arguments:
        known = largest.setdefault(key := Linear(argument.terms), argument)
        largest[key] = argument if argument.constant > known.constant else known
    first, *others = largest.values()
    return Linear.of(Maximum((first, *others))) if others else first


def minimum(*arguments: Linear) -> Linear:
    """Return the smallest of some expressions."""
    return -maximum(*[-argument for argument in arguments])


def absolute(argument: Linear) -> Linear:
    """Return the absolute value of an expression."""
    return maximum(argument, -argument)


def operands(node: Linear | Part | Condition) -> Iterable[Linear | Part | Condition]:
    """Return the expressions and conditions that a node is directly made of."""
    match node:
        case Linear():
            return node.terms
        case Maximum():
            return node.arguments
        case Choice():
            return [each for piece in node.pieces for each in piece]
        case Comparison():
            return [node.difference]
        case AllOf() | AnyOf():
            return node.parts
        case Not():
            return [node.part]
    return ()


def walk(node: Linear | Part | Condition) -> Iterator[Linear | Part | Condition]:
    """Yield a node and everything within it."""
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending += reversed(list(operands(node)))


def names_in(node: Linear | Part | Condition) -> list[Name]:
    """List the variables that an expression or a condition mentions, each once."""
    line = node.difference if isinstance(node, Comparison) else node
    if isinstance(line, Linear) and len(slopes := line.slopes) == len(line.terms):
        return list(slopes)
    named = (each for each in walk(node) if isinstance(each, str | InState))
    return list(dict.fromkeys(each if isinstance(each, str) else each.name for each in named))


def is_sloped(condition: Condition) -> bool:
    """Tell whether some comparison in a condition has more than one variable."""
    return any(isinstance(each, Comparison) and len(names_in(each)) > 1 for each in walk(condition))


def unknown(name: Name, scope: Mapping[Name, Variable]) -> ModelError:
    """Return the error for a name in a condition or an expression that is no variable there."""
    return ModelError(f"There is no variable {name!r} here. {suggest(name, scope)}")


def check_names(node: Linear | Condition, scope: Mapping[Name, Variable]) -> None:
    """Raise ModelError unless each name is a variable of `scope`, and of the right kind."""
    for each in walk(node):
        if isinstance(each, str | InState):
            name = each if isinstance(each, str) else each.name
            if (variable := scope.get(name)) is None:
                raise unknown(name, scope)
            if isinstance(each, InState) and isinstance(variable, Discrete):
                variable.index(each.state)
            elif isinstance(each, InState):
                raise ModelError(f"{name} is continuous, so it has no states.")
            elif isinstance(variable, Discrete):
                raise ModelError(f"{name} is discrete, so it can only be compared with a state.")


def mapped(node: Condition, function: Callable[[Linear], Linear]) -> Condition:
    """Apply `function` to the outermost expressions in a condition."""
    match node:
        case Comparison():
            return Comparison(function(node.difference), node.relation)
        case AllOf() | AnyOf():
            return type(node)(tuple([mapped(part, function) for part in node.parts]))
        case Not():
            return Not(mapped(node.part, function))
    return node


def conjuncts(condition: Condition) -> list[Condition]:
    """List conditions that together say the same as one, each as small as can be."""
    match condition:
        case AllOf(parts):
            return [each for part in parts for each in conjuncts(part)]
        case Not(AnyOf(parts)):
            return [each for part in parts for each in conjuncts(Not(part))]
        case Not(Not(part)):
            return conjuncts(part)
    return [condition]


def span_of_values(node: Linear | Part, span_of: Callable[[str], Span]) -> Span:
    """Enclose the values of an expression, given the range of each variable."""
    if isinstance(node, str):
        return span_of(node)
    if isinstance(node, Linear):
        terms = [(span_of_values(part, span_of), c) for part, c in node.terms.items()]
        return span_of_sum(terms, node.constant)
    values = node.arguments if isinstance(node, Maximum) else [value for value, _ in node.pieces]
    lows, highs = zip(*[span_of_values(value, span_of) for value in values], strict=True)
    if isinstance(node, Choice):
        return Span(min(lows), max(highs))
    return Span(max(*lows, *Span.closed(ZERO, None)[: node.is_absolute]), max(highs))


def evaluate(
    node: Linear | Part | Condition, columns: Mapping[Name, NDArray[np.generic]]
) -> NDArray[np.generic]:
    """Evaluate an expression or a condition in floats, on arrays of values and of states.

    >>> evaluate(maximum(Linear.of("x") - 1, Linear.of(0)), {"x": np.array([0.5, 3.0])})
    array([0., 2.])
    """
    if isinstance(node, str):
        return np.asarray(columns[node], dtype=float)
    if isinstance(node, InState):
        return np.asarray(columns[node.name] == node.state)
    values = [evaluate(each, columns) for each in operands(node)]
    match node:
        case Linear():
            products = map(np.multiply, map(float, node.terms.values()), values)
            terms = np.array(np.broadcast_arrays(*products, float(node.constant)))
            total = terms.sum(axis=0)
            is_noise = abs(total) < 1e-14 * abs(terms).sum(axis=0)  # so 0.1 + 0.2 <= 0.3 holds
            return np.where(is_noise, 0.0, total)
        case Maximum():
            return np.asarray(reduce(np.maximum, values))
        case Choice():
            return np.select([each.astype(bool) for each in values[1::2]], values[::2], values[-2])
        case Comparison():
            return np.asarray(RELATIONS[node.relation](values[0], 0))
        case AllOf():
            return np.asarray(np.all(np.broadcast_arrays(*values, True), axis=0))
        case AnyOf():
            return np.asarray(np.any(np.broadcast_arrays(*values, False), axis=0))
    return np.asarray(np.logical_not(values[0]))
