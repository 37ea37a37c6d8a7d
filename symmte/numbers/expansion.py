"""Constants multiplied out: a sum of terms over a product of such sums.

By Lindemann–Weierstrass, Σ rᵢ e^(qᵢ) with distinct rational qᵢ is zero only if every rᵢ is. So the
expansion decides equality. It can be exponentially long, and is the last resort.

The sums are leaves: e^q is exp(q·z) for a variable z that stands for 1, and each atom (π, a symbol)
is one more variable.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from flint import fmpq

from _exact_core.budget import check_size, check_time
from symmte.algebra.leaves import ONE_LEAF, UNIT, Leaf, Monomial
from symmte.numbers.constants import ONE, ZERO, Atom, Constant, Deferred, Exact, Value, in_order
from symmte.numbers.domains import EXACT, Domain

NUMBER_ONE = ""  # the name of the variable that stands for 1
MAX_WORK = 600_000
UNFOLDING_COST = 10  # the work for each unit of the estimated size of a deferred number
_ADVICE = "Ask for digits with evalf instead."

Divisor = frozenset[tuple[Monomial, Exact]]


class Ratio(NamedTuple):
    """A numerator, and the power of each divisor. Sums take the least common multiple of these."""

    numerator: Leaf
    divisors: Counter[Divisor]


class Interpreter(Domain):
    """A domain for one conversion of a graph. Its values are large, so the nodes keep none."""

    def __init__(self) -> None:
        self._values: dict[int, tuple[Constant, Value]] = {}

    def is_whole(self, node: Constant) -> bool:
        """Tell whether to take `node` as a coefficient, without looking inside it."""
        return False

    def admit(self, node: Constant) -> None:
        """Refuse a node that there is no time for."""
        check_time()

    def convert(self, number: Exact) -> Value:
        if not isinstance(number, Constant) or self.is_whole(number):
            return self.rational(number)
        for node in in_order(number, lambda node: id(node) in self._values or self.is_whole(node)):
            self.admit(node)
            self._values[id(node)] = node, node.compute(self, *map(self.convert, node.arguments))
        return self._values[id(number)][1]

    def run(self, recipe: Callable[[Domain], Value]) -> Value:
        return self.convert(recipe(EXACT))


class Expansion(Interpreter):
    """The domain of `Ratio`s. With `symbols_only`, numbers stay whole, as coefficients."""

    def __init__(self, symbols_only: bool = False, max_work: int = MAX_WORK) -> None:
        super().__init__()
        self.symbols_only = symbols_only
        self.atoms: dict[str, Any] = {}  # the sympy expression that each variable stands for
        self._names: dict[Any, str] = {}
        self._work, self._max_work = 0, max_work

    def is_whole(self, node: Constant) -> bool:
        return self.symbols_only and not node.symbolic

    def admit(self, node: Constant) -> None:
        super().admit(node)
        if isinstance(node, Deferred):  # only to unfold it would take long
            check_size(UNFOLDING_COST * node.size, self._max_work, "steps to multiply out", _ADVICE)

    def rational(self, number: Exact) -> Ratio:
        return Ratio(Leaf.constant(number), Counter())

    def atom(self, atom: Atom) -> Ratio:
        return self._variable(atom.to_sympy())

    def _variable(self, expr: Any) -> Ratio:
        name = self._names.setdefault(expr, str(len(self._names)))
        self.atoms[name] = expr
        return Ratio(Leaf.variable(name), Counter())

    def _spend(self, work: int) -> None:
        self._work += work
        check_size(self._work, self._max_work, "steps to multiply out", _ADVICE)

    def _times(self, first: Leaf, second: Leaf) -> Leaf:
        self._spend(len(first.terms) * len(second.terms))
        return first * second

    def multiplied_out(self, leaf: Leaf, divisors: Counter[Divisor]) -> Leaf:
        """Return `leaf` times every divisor."""
        for divisor in divisors.elements():
            leaf = self._times(leaf, Leaf(dict(divisor)))
        return leaf

    def add(self, first: Ratio, second: Ratio) -> Ratio:
        common = first.divisors | second.divisors
        parts = [self.multiplied_out(r.numerator, common - r.divisors) for r in (first, second)]
        self._spend(sum(len(part.terms) for part in parts) // 4)
        return _cancelled(Leaf.sum(parts), common)

    def multiply(self, first: Ratio, second: Ratio) -> Ratio:
        numerator = self._times(first.numerator, second.numerator)
        return _cancelled(numerator, first.divisors + second.divisors)

    def invert(self, value: Ratio) -> Ratio:
        lead, rest = _factor_out_lead(value.numerator)
        [(monomial, coefficient)] = lead.terms.items()
        numerator = Leaf({monomial.reciprocal(): 1 / coefficient})
        divisors = Counter([rest] if len(rest) > 1 else [])
        return _cancelled(self.multiplied_out(numerator, value.divisors), divisors)

    def exp(self, value: Ratio) -> Ratio:
        result = UNIT
        for monomial, rate in value.numerator.terms.items():
            (name, *shape), *others = monomial.factors or [(NUMBER_ONE, 1, 0)]
            if value.divisors or others or shape != [1, 0] or not isinstance(rate, fmpq):
                return self._function("exp", value)
            result *= Monomial.of(name, 0, rate)
        return Ratio(Leaf({result: ONE}), Counter())

    def log(self, value: Ratio) -> Ratio:
        return self._function("log", value)

    def _function(self, name: str, argument: Ratio) -> Ratio:
        from symmte.symbolic.closed_forms import apply_to_ratio

        return self._variable(apply_to_ratio(name, argument, self))


def _factor_out_lead(leaf: Leaf) -> tuple[Leaf, Divisor]:
    """Write `leaf` as a term times a divisor, the same divisor for all its rational multiples."""
    if not leaf.terms:
        raise ZeroDivisionError
    lead = min(leaf.terms, key=lambda monomial: monomial.factors)
    if len(leaf.terms) == 1:
        return leaf, frozenset(ONE_LEAF.terms.items())
    # A coefficient that is not rational may be zero in disguise.
    coefficient = leaf.terms[lead] if isinstance(leaf.terms[lead], fmpq) else ONE
    return Leaf.constant(coefficient), frozenset((leaf * (1 / coefficient)).terms.items())


def _cancelled(numerator: Leaf, divisors: Counter[Divisor]) -> Ratio:
    """Cancel a divisor that is the whole numerator, as when a density meets its own mass."""
    if not numerator.terms:
        return Ratio(numerator, Counter())
    if any(len(divisor) == len(numerator.terms) for divisor in divisors):
        lead, rest = _factor_out_lead(numerator)
        if rest in divisors:
            return Ratio(lead, divisors - Counter([rest]))
    return Ratio(numerator, divisors)


def expands_to_zero(number: Constant, max_work: int = MAX_WORK) -> bool:
    """Tell whether multiplying `number` out proves that it is zero."""
    return bool(expanded(number, max_work) == 0)


def expanded(number: Constant, max_work: int = MAX_WORK) -> Exact:
    """Return the same number without the terms that cancel: 0, if that is all of them."""
    expansion = Expansion(max_work=max_work)
    ratio = expansion.convert(number)
    if not ratio.numerator.terms:
        return ZERO
    if not expansion.atoms:
        return Deferred(partial(_value_of, ratio), number.size)
    # Atoms may obey relations that the expansion does not know, such as √2 · √2 = 2.
    from symmte.symbolic.closed_forms import simplifies_to_zero

    return ZERO if simplifies_to_zero(ratio.numerator, expansion) else number


def _value_of(ratio: Ratio, domain: Domain) -> Value:
    def total(leaf: Leaf) -> Value:
        return leaf.map(domain.convert).evaluate({NUMBER_ONE: domain.rational(ONE)}, domain)

    divisors = (total(Leaf(dict(divisor))) for divisor in ratio.divisors.elements())
    return total(ratio.numerator) / math.prod(divisors)
