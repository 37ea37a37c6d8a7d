"""What a fitted density leaves out beyond its reach, and the refusal of answers that need it.

Beyond its reach a fit is `LeftOut` times an envelope, a function that lies above the true tail.
`LeftOut` is exactly 0, so the fit is 0 there, and yet the envelope goes along through every
operation and into saved files. In one special domain `LeftOut` is 1. Computing an answer again in
that domain shows how much the missing tails could change it.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable

from flint import arb, fmpq

from _exact_core.errors import ModelError, QueryError
from symmte.numbers.constants import ONE, ZERO, Atom, Constant, Exact, Value, in_order
from symmte.numbers.domains import START_PRECISION, Balls, Domain, ball, balls

_MAX_PRECISION = 2**13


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

    def compute(self, domain: Domain, *values: Value) -> Value:
        return domain.rational(ONE if isinstance(domain, _WithTails) else ZERO)

    def __reduce__(self) -> tuple[object, ...]:
        return LeftOut, (self.variable, self.reach, self.allowance)


class _WithTails(Balls):
    """Balls in which the envelopes stand in for the tails that were left out."""

    def __reduce__(self) -> tuple[object, ...]:
        return _with_tails, (self.precision,)


_with_tails = functools.cache(_WithTails)


def left_out_in(numbers: Iterable[Exact]) -> list[LeftOut]:
    """Return every `LeftOut` that some of the numbers are made from."""
    seen: dict[int, Constant] = {}
    for number in numbers:
        if isinstance(number, Constant):
            for node in in_order(number, lambda node: id(node) in seen):
                seen[id(node)] = node
    return [node for node in seen.values() if isinstance(node, LeftOut)]
