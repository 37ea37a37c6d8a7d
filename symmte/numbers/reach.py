"""What a fitted density leaves out beyond its reach, and the refusal of answers that need it.

Beyond its reach a fit is `LeftOut` times an envelope, a function that lies above the true tail.
`LeftOut` is exactly 0, so the fit is 0 there, and yet the envelope goes along through every
operation and into saved files. In one special domain `LeftOut` is 1. Computing an answer again in
that domain shows how much the missing tails could change it.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

from flint import fmpq

from _exact_core.errors import ModelError, QueryError
from symmte.numbers.constants import ONE, ZERO, Atom, Constant, Exact, V, is_symbolic, nodes_of
from symmte.numbers.domains import (
    BALLS,
    START_PRECISION,
    Balls,
    Evaluator,
    ball,
    balls,
    rebuilt,
)

A = TypeVar("A", bound=Atom)

_NEGLIGIBLE = fmpq(1, 2**4000)
_PRECISIONS = [START_PRECISION * 4**k for k in range(4)]


class ReachError(QueryError):
    """An answer depends on a tail that a fitted density leaves out."""


class LeftOut(Atom):
    """The factor 0 of the tails that the fit for `variable` leaves out beyond its `reach`.

    `allowance` is the relative change of an answer that the fit's tolerance leaves room for.
    """

    __slots__ = ("allowance", "reach", "variable")

    def __init__(self, variable: str, reach: fmpq, allowance: fmpq) -> None:
        super().__init__()
        self.variable, self.reach, self.allowance = variable, reach, allowance

    def compute(self, domain: Evaluator[V], *values: V) -> V:
        return domain.rational(ONE if isinstance(domain, _WithTails) else ZERO)

    def __reduce__(self) -> tuple[object, ...]:
        return LeftOut, (self.variable, self.reach, self.allowance)


class _WithTails(Balls):
    """Balls in which the envelopes stand in for the tails that were left out."""

    def __reduce__(self) -> tuple[object, ...]:
        return with_tails, (self.precision,)


with_tails = functools.cache(_WithTails)


def atoms_in(numbers: Iterable[Exact], kind: type[A]) -> list[A]:
    """Return every atom of one kind that some of the numbers are made from."""
    return [node for node in nodes_of(numbers) if isinstance(node, kind)]


def separated(number: Exact) -> tuple[Exact, LeftOut, Exact] | None:
    """Write a number as a + LeftOut · b, which is how it is saved. Return None if it has none."""
    if not (found := atoms_in([number], LeftOut)):
        return None

    def given(value: fmpq) -> Exact:
        return rebuilt(number, lambda node: value if isinstance(node, LeftOut) else node)

    without = given(ZERO)
    return without, min(found, key=lambda each: each.allowance), given(ONE) - without


class Tails(NamedTuple):
    """The tails that the fits of a network leave out, and the check of an answer against them."""

    left_out: tuple[LeftOut, ...] = ()

    def checked(self, answer: Exact, square: Callable[[], Exact] | None = None) -> Exact:
        """Return `answer`, or raise ReachError if the tails could change it by the tolerance.

        A mean can be 0, and then has no relative error to speak of. So a mean also passes if the
        tails cannot change the mean of the `square`, which shows its change to be small next to the
        root of that.
        """
        if not self.left_out:
            return answer
        is_near_zero = square and not is_symbolic(answer) and ball(answer).contains(0)
        if (is_near_zero or self.could_change(answer)) and self.could_change(
            square() if square else answer
        ):
            raise self._refusal(answer)
        return answer

    def could_change(self, number: Exact) -> bool:
        """Tell whether the tails could change a number by more than the tolerance."""
        if not (self.left_out and isinstance(number, Constant)):
            return False
        if number.symbolic:  # nothing bounds the change for all values of a symbol
            return bool(atoms_in([number], LeftOut))
        allowance = min(each.allowance for each in self.left_out)
        for precision in _PRECISIONS:
            without = ball(number, balls(precision))
            if precision < _PRECISIONS[-1] and without.contains(0) and not without.is_exact():
                continue  # too wide to compare anything with
            try:
                change = abs(ball(number, with_tails(precision)) - without)
            except ModelError:  # an integral over an envelope diverges
                return True
            if allowance <= 0 or change > abs(without) * allowance:
                return True
            if change <= abs(without) * allowance:
                return False
        return not abs(without) + change < _NEGLIGIBLE  # or else both are zero, without a proof

    def upper_bound(self, probability: Exact) -> str | None:
        """Return a bound such as "< 1e-98" if a probability would be refused, and else None."""
        if not self.could_change(probability):
            return None
        with BALLS:
            bound = ball(probability, with_tails(_PRECISIONS[1])).upper()
            return f"< 1e{math.ceil(float(bound.log_base(10)) + 0.001)}"

    def _refusal(self, answer: Exact) -> ReachError:
        reaches = {each.variable: f"{float(each.reach):g}" for each in self.left_out}
        fits = ", ".join(f"{name} (reach={reach})" for name, reach in list(reaches.items())[:5])
        fits += ", ..." * (len(reaches) > 5)
        advice = "Raise the reach= of the fit"
        if is_symbolic(answer):
            advice += " until it covers a bounded range, or give the symbols values"
        return ReachError(
            f"The answer depends on a tail that was left out in fitting {fits}. {advice}."
        )
