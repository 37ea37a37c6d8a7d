"""What an engine claims, and so what its answers are held to."""

from __future__ import annotations

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import TypedDict

from _exact_core.aliases import NumberLike
from _exact_core.errors import ModelError, QueryError
from _exact_core.names import resolve
from _exact_core.rationals import to_fraction, to_rational
from _exact_core.testing.vocabulary import CLAIMS, METRICS


class CriteriaKeywords(TypedDict, total=False):
    """The keywords of every comparison. `Criteria` explains them."""

    tolerance: NumberLike | None
    metric: str | None
    claim: str | None
    epsilon: NumberLike | None
    false_alarm: float
    allow_inconclusive: bool


@dataclass(frozen=True)
class Criteria:
    """The standard that an answer must meet.

    tolerance: the most that the metric may be, by default 1e-9. For samples it is the bias that
        the test allows, by default none.
    metric: the distance that decides. By default it suits the form of the answer.
    claim: for intervals, "exact", "inner", "outer" or "factor".
    epsilon: for intervals, each bound is within a factor 1 + epsilon of the true one.
    false_alarm: for samples, the greatest chance that a right sampler fails.
    allow_inconclusive: skip an answer that shows too little to be checked, and do not fail it.
    """

    tolerance: NumberLike | None = None
    metric: str | None = None
    claim: str | None = None
    epsilon: NumberLike | None = None
    false_alarm: float = 1e-6
    allow_inconclusive: bool = False

    def __post_init__(self) -> None:
        _ = self.limit, self.factor
        if self.metric is not None:
            resolve(self.metric, METRICS, "metric")
        if self.claim is not None:
            resolve(self.claim, CLAIMS, "claim")
        if self.claim == "factor" and self.epsilon is None:
            raise QueryError("The claim 'factor' needs an epsilon.")
        if self.claim == "exact" and self.epsilon is not None:
            raise QueryError("The claim 'exact' leaves no room for an epsilon.")
        if not 0 < self.false_alarm < 1:
            raise QueryError(f"The false-alarm rate is between 0 and 1, not {self.false_alarm}.")

    @cached_property
    def limit(self) -> Fraction:
        """The tolerance, or its default."""
        return _not_negative("tolerance", "1e-9" if self.tolerance is None else self.tolerance)

    @cached_property
    def factor(self) -> Fraction | None:
        """The factor 1 + epsilon, if an epsilon was given."""
        return None if self.epsilon is None else 1 + _not_negative("epsilon", self.epsilon)

    @property
    def bias(self) -> float:
        """The error that a test of samples allows in the probability of any event."""
        return 0 if self.tolerance is None else float(self.limit)

    def mass_slack(self, entries: int) -> Fraction:
        """Return how far from 1 the mass may be. However loose the tolerance, it is near."""
        return max(Fraction(1, 10**12), min(entries * self.limit, Fraction(1, 1000)))

    def shared_among(self, count: int) -> Criteria:
        """Return the criteria for each of `count` comparisons that share one false-alarm rate."""
        return replace(self, false_alarm=self.false_alarm / max(count, 1))


def _not_negative(name: str, value: NumberLike) -> Fraction:
    try:
        if (number := to_rational(value)) >= 0:
            return to_fraction(number)
    except ModelError:
        pass
    raise QueryError(f"The {name} must be a finite number that is not negative, not {value!r}.")
