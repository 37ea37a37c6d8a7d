"""Constants multiplied out: a sum of terms over a product of such sums.

By Lindemann–Weierstrass, Σ rᵢ e^(qᵢ) with distinct rational qᵢ is zero only if every rᵢ is. So the
expansion decides equality. It can be exponentially long, and is the last resort.

In these sums e^q is exp(q·z), for a variable z that stands for 1. `symbolic.closed_forms` makes
each atom, such as π or a symbol, one more variable.
"""

from __future__ import annotations

import math
from collections import Counter
from functools import partial
from typing import NamedTuple

from flint import fmpq

from _exact_core.budget import check_size, check_time
from symmte.numbers.computer_algebra import computer_algebra
from symmte.numbers.constants import ONE, ZERO, Atom, Constant, Deferred, Exact, V, Value, in_order
from symmte.numbers.domains import Domain, Evaluator
from symmte.numbers.sums import UNIT, Monomial, Sum

NUMBER_ONE = ""  # the name of the variable that stands for 1
MAX_WORK = 600_000
UNFOLDING_COST = 10  # the work for each unit of the estimated size of a deferred number
_ADVICE = "Ask for digits with evalf instead."

Divisor = frozenset[tuple[Monomial, Exact]]


class Ratio(NamedTuple):
    """A numerator over a product of divisors, each with its power."""

    numerator: Sum
    divisors: Counter[Divisor]


class Interpreter(Evaluator[V]):
    """An evaluator for one use. Its values are large, so they are not stored in the nodes.

    If it `keeps_numbers`, it looks only into the parts that have symbols.
    """

    def __init__(self, keeps_numbers: bool) -> None:
        self._keeps_numbers = keeps_numbers
        self._values: dict[int, tuple[Constant, V]] = {}

    def _is_whole(self, node: Constant) -> bool:
        return self._keeps_numbers and not node.symbolic

    def admit(self, node: Constant) -> None:
        """Refuse a node that there is no time for."""
        check_time()

    def convert(self, number: Exact) -> V:
        if not isinstance(number, Constant) or self._is_whole(number):
            return self.rational(number)
        for node in in_order(number, lambda node: id(node) in self._values or self._is_whole(node)):
            self.admit(node)
            self._values[id(node)] = node, node.compute(self, *map(self.convert, node.arguments))
        return self._values[id(number)][1]


class HasAtomsError(Exception):
    """A number has more in it than rationals and their exponentials, so it needs sympy."""


class Expansion(Interpreter[Ratio]):
    """Evaluates a number to a `Ratio`, and refuses to do more than `max_work` steps."""

    def __init__(self, max_work: int = MAX_WORK, keeps_numbers: bool = False) -> None:
        super().__init__(keeps_numbers)
        self._work, self._max_work = 0, max_work

    def admit(self, node: Constant) -> None:
        super().admit(node)
        if isinstance(node, Deferred):  # only to unfold it would take long
            check_size(UNFOLDING_COST * node.size, self._max_work, "steps to multiply out", _ADVICE)

    def rational(self, number: Exact) -> Ratio:
        return Ratio(Sum.constant(number), Counter())

    def atom(self, atom: Atom) -> Ratio:
        raise HasAtomsError

    def _spend(self, work: int) -> None:
        self._work += work
        check_size(self._work, self._max_work, "steps to multiply out", _ADVICE)

    def _times(self, first: Sum, second: Sum) -> Sum:
        self._spend(len(first.terms) * len(second.terms))
        return first * second

    def multiplied_out(self, total: Sum, divisors: Counter[Divisor]) -> Sum:
        """Return `total` times every divisor."""
        for divisor in divisors.elements():
            total = self._times(total, Sum(dict(divisor)))
        return total

    def add(self, first: Ratio, second: Ratio) -> Ratio:
        common = first.divisors | second.divisors
        parts = [self.multiplied_out(r.numerator, common - r.divisors) for r in (first, second)]
        self._spend(sum(len(part.terms) for part in parts) // 4)
        return _cancelled(Sum.sum(parts), common)

    def multiply(self, first: Ratio, second: Ratio) -> Ratio:
        numerator = self._times(first.numerator, second.numerator)
        return _cancelled(numerator, first.divisors + second.divisors)

    def invert(self, value: Ratio) -> Ratio:
        lead, rest = _factor_out_lead(value.numerator)
        [(monomial, coefficient)] = lead.terms.items()
        numerator = Sum({monomial.reciprocal(): 1 / coefficient})
        divisors = Counter([rest] if len(rest) > 1 else [])
        return _cancelled(self.multiplied_out(numerator, value.divisors), divisors)

    def exp(self, value: Ratio) -> Ratio:
        result = UNIT
        for monomial, rate in value.numerator.terms.items():
            (name, *shape), *others = monomial.factors or [(NUMBER_ONE, 1, 0)]
            if value.divisors or others or shape != [1, 0] or not isinstance(rate, fmpq):
                return self.function("exp", value)
            result *= Monomial.of(name, 0, rate)
        return Ratio(Sum({result: ONE}), Counter())

    def log(self, value: Ratio) -> Ratio:
        return self.function("log", value)

    def function(self, name: str, argument: Ratio) -> Ratio:
        """Apply exp or log where the result is no sum of terms."""
        raise HasAtomsError


def _factor_out_lead(total: Sum) -> tuple[Sum, Divisor]:
    """Write `total` as a term times a divisor, the same divisor for all its rational multiples."""
    if not total.terms:
        raise ZeroDivisionError
    lead = min(total.terms, key=lambda monomial: monomial.factors)
    if len(total.terms) == 1:
        return total, frozenset({UNIT: ONE}.items())
    # A coefficient that is not rational may be zero in disguise.
    coefficient = total.terms[lead] if isinstance(total.terms[lead], fmpq) else ONE
    return Sum.constant(coefficient), frozenset((total * (1 / coefficient)).terms.items())


def _cancelled(numerator: Sum, divisors: Counter[Divisor]) -> Ratio:
    """Cancel a divisor that is the whole numerator, as when a density meets its own mass."""
    if not numerator.terms:
        return Ratio(numerator, Counter())
    if any(len(divisor) == len(numerator.terms) for divisor in divisors):
        lead, rest = _factor_out_lead(numerator)
        if rest in divisors:
            return Ratio(lead, divisors - Counter([rest]))
    return Ratio(numerator, divisors)


def expanded(number: Constant, max_work: int = MAX_WORK) -> Exact:
    """Return the same number without the terms that cancel. It is 0 if all of them do."""
    try:
        ratio = Expansion(max_work).convert(number)
    except HasAtomsError:
        return ZERO if computer_algebra().simplifies_to_zero(number, max_work) else number
    return Deferred(partial(_value_of, ratio), number.size) if ratio.numerator.terms else ZERO


def _value_of(ratio: Ratio, domain: Domain) -> Value:
    def value(total: Sum) -> Value:
        return total.map(domain.convert).evaluate({NUMBER_ONE: domain.rational(ONE)}, domain)

    divisors = (value(Sum(dict(divisor))) for divisor in ratio.divisors.elements())
    return value(ratio.numerator) / math.prod(divisors)
