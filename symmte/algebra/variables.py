"""Discrete and continuous variables."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, TypeAlias, TypeGuard, cast

import numpy as np
from flint import fmpq

from _exact_core.aliases import Name, Named, NumberLike, StateLike, VariableLike
from _exact_core.errors import ModelError
from _exact_core.names import checked_name, checked_names, position
from _exact_core.rationals import to_rational
from symmte.algebra.intervals import WHOLE_LINE, Span
from symmte.numbers.computer_algebra import computer_algebra
from symmte.numbers.constants import ZERO, Constant, Exact

if TYPE_CHECKING:
    from sympy import Basic, Expr

# The ends of an interval. None or an infinity means that there is no bound on that side.
RangeLike: TypeAlias = Sequence[NumberLike | None]


def is_sympy(value: object) -> TypeGuard[Basic]:
    """Tell whether `value` is a sympy object, without importing sympy."""
    return hasattr(value, "free_symbols")


def to_exact(number: NumberLike | Exact) -> Exact:
    """Convert a number, its text, or a sympy expression in numbers and parameters."""
    if isinstance(number, Constant):
        return number
    if not is_sympy(number):
        return to_rational(number)
    return computer_algebra().constant_from_sympy(number)


def name_of(variable: object) -> Name:
    """Return the name of a variable or of a sympy symbol, and anything else as it is."""
    if isinstance(variable, Variable) or getattr(variable, "is_Symbol", False):
        return cast(Named, variable).name
    return cast(Name, variable)


class Variable:
    """A random variable. Two are equal if they have the same name and the same values."""

    __slots__ = ("_symbol", "name")

    name: Name

    def __init__(self, name: VariableLike) -> None:
        self.name = checked_name(name_of(name), "a variable")
        self._symbol = name if is_sympy(name) else None

    @property
    def symbol(self) -> Expr:
        """The sympy symbol that stands for the variable in expressions."""
        if self._symbol is None:
            import sympy

            self._symbol = sympy.Symbol(str(self.name))
        return self._symbol

    @property
    def fingerprint(self) -> bytes:
        """What stands for the variable in the fingerprint of a computation."""
        return repr(self._key()).encode()

    def involves(self, variable: Variable) -> bool:
        """Tell whether this is `variable`, or a linear form that has it."""
        return self.name == variable.name

    def _key(self) -> tuple[object, ...]:
        raise NotImplementedError

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Variable) and self._key() == other._key())

    def __hash__(self) -> int:
        return hash(self.name)


class Discrete(Variable):
    """A variable with finitely many `states`, which are distinct names, numbers or truth values.

    No states, repeated states, or a set in place of a list raise `ModelError`.

    >>> Discrete("Rain", ["no", "yes"]).states
    ('no', 'yes')
    """

    __slots__ = ("states",)

    def __init__(self, name: VariableLike, states: Iterable[StateLike]) -> None:
        super().__init__(name)
        self.states = checked_names(states, f"states of {self.name}")
        if not self.states:
            raise ModelError(f"{self.name} has no states.")

    def index(self, state: object) -> int:
        """Return the position of the state that `state` names."""
        return position(state, self.states, self.name)

    def _key(self) -> tuple[object, ...]:
        return self.name, self.states, bool in map(type, self.states)  # True == 1 in Python

    def __repr__(self) -> str:
        return f"Discrete({self.name!r}, {list(self.states)!r})"


class Continuous(Variable):
    """A variable on the closed range from `low` to `high`. The ends are rational or infinite.

    An infinite end is None or ``oo``. A range with no width raises `ModelError`.

    >>> Continuous("Soil", 0, 2.5)
    Continuous('Soil', 0, 2.5)
    """

    __slots__ = ("span",)

    name: str

    def __init__(self, name: VariableLike, low: NumberLike | None, high: NumberLike | None) -> None:
        super().__init__(name)
        if not isinstance(self.name, str):
            raise ModelError(f"The name of a continuous variable must be text, not {self.name!r}.")
        self.span = closed_span(low, high, f"the range of {self.name}")
        if self.span.is_empty or self.span.is_point:
            raise ModelError(f"The range of {self.name}, from {low} to {high}, has no width.")

    @classmethod
    def on(cls, name: VariableLike, range: RangeLike) -> Continuous:
        """Make a variable from the pair of its ends. Anything but a pair raises `ModelError`."""
        if not isinstance(range, tuple | list | np.ndarray) or len(range) != 2:
            raise ModelError(f"The range of {name} is a pair (low, high), not {range!r}.")
        return cls(name, *range)

    @property
    def terms(self) -> tuple[tuple[Continuous, int], ...]:
        """The variable as a linear form: each variable of the form, with its coefficient."""
        return ((self, 1),)

    def coefficient(self, variable: Variable) -> int:
        """Return the coefficient that a variable has among the `terms`, which may be 0."""
        for own, coefficient in self.terms:
            if own.name == variable.name:
                return coefficient
        return 0

    def _key(self) -> tuple[object, ...]:
        return self.name, self.span

    def __repr__(self) -> str:
        return f"Continuous({self.name!r}, {self.span.low}, {self.span.high})"


class Form(Continuous):
    """A linear form such as x - 2y. A mixed tree that splits on one has sloped cuts.

    Its `coefficients` are whole numbers with no common factor, and the first is positive, so
    parallel cuts have the same form. Make one with `linear_form`.
    """

    __slots__ = ("_terms", "names")

    def __init__(self, terms: tuple[tuple[Continuous, int], ...]) -> None:
        words = [
            f"{'-' if c < 0 else '+'} {f'{abs(c)}*' if abs(c) > 1 else ''}{variable.name}"
            for variable, c in terms
        ]
        self.name, self.span, self._symbol = " ".join(words)[2:], WHOLE_LINE, None
        self._terms, self.names = terms, frozenset([variable.name for variable, _ in terms])

    @property
    def terms(self) -> tuple[tuple[Continuous, int], ...]:
        return self._terms

    @property
    def symbol(self) -> Expr:
        return sum(coefficient * variable.symbol for variable, coefficient in self._terms)

    def involves(self, variable: Variable) -> bool:
        return variable.name in self.names

    def _key(self) -> tuple[object, ...]:
        return self._terms

    def __repr__(self) -> str:
        return f"Form({self.name})"


# Equal forms are then mostly the same object, which is far quicker to compare.
_form = functools.lru_cache(maxsize=2**12)(Form)


def linear_form(coefficients: Mapping[Continuous, fmpq]) -> tuple[Continuous | None, fmpq]:
    """Write a sum of variables as a form, or as one variable, and the number that multiplies it.

    The form is None if every coefficient is zero.

    >>> linear_form({Continuous("x", 0, 1): fmpq(-1, 2), Continuous("y", 0, 1): fmpq(1)})
    (Form(x - 2*y), -1/2)
    """
    terms = sorted([term for term in coefficients.items() if term[1]], key=lambda t: t[0].name)
    if len(terms) < 2:
        return terms[0] if terms else (None, ZERO)
    scale = fmpq(math.gcd(*[c.p for _, c in terms]), math.lcm(*[c.q for _, c in terms]))
    scale = scale if terms[0][1] > 0 else -scale
    return _form(tuple([(variable, int(c / scale)) for variable, c in terms])), scale


def closed_span(low: NumberLike | None, high: NumberLike | None, what: str) -> Span:
    """Return [low, high] from ends as users give them. `what` names the interval in errors."""
    return Span.closed(_end(low, -math.inf, what), _end(high, math.inf, what))


def _end(value: NumberLike | None, infinity: float, what: str) -> fmpq | None:
    if value is None or (not isinstance(value, fmpq) and value == infinity):
        return None
    try:
        return to_rational(value)
    except ModelError as error:
        raise ModelError(f"An end of {what} is wrong: {error}") from None
