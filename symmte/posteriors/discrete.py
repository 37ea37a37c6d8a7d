"""The posterior of one discrete variable."""

from __future__ import annotations

from collections.abc import Callable, ItemsView, Iterable, Iterator, Mapping, ValuesView
from functools import cached_property
from typing import TYPE_CHECKING

from _exact_core.aliases import Labelled, StateLike
from _exact_core.names import Name, resolve
from symmte.algebra.potentials import Array
from symmte.algebra.variables import Discrete
from symmte.engine.symbolic_points import by_cases
from symmte.numbers.constants import Exact
from symmte.numbers.signs import first_largest
from symmte.posteriors.joint import Posterior

if TYPE_CHECKING:
    from sympy import Expr


class DiscretePosterior(Posterior, Mapping[Name, "Expr"], of=Discrete):
    """The posterior of one discrete variable: a mapping from each state to its probability.

    >>> from symmte import example
    >>> rain = example("garden").query("Rain")
    >>> dict(rain), rain.mode()
    ({'no': 7/10, 'yes': 3/10}, 'no')
    >>> print(f"{rain:.0%}")
    <Posterior of Rain: no 70%, yes 30%>
    """

    @property
    def variable(self) -> Discrete:
        """The variable whose posterior this is."""
        assert isinstance(self.variables[0], Discrete)
        return self.variables[0]

    @cached_property
    def _probabilities(self) -> dict[Name, Expr]:
        columns = [map(self._present, case.probabilities()) for _, case in self.cases]
        conditions = [when for when, _ in self.cases]
        answers: Iterable[Expr] = columns[0]
        if conditions[0] is not None:
            rows = zip(*columns, strict=True)
            answers = (by_cases(list(zip(conditions, row, strict=True))) for row in rows)
        return dict(zip(self.variable.states, answers, strict=True))

    def __getitem__(self, state: StateLike) -> Expr:
        if self.cases[0][1].tails.left_out:  # one state may be refused, and another not
            position = self.variable.index(state)
            return self._answer(lambda case: case.density({self.variable: position}))
        known = self._probabilities
        return known[resolve(state, known, f"state of {self.variables[0].name}")]

    def values(self) -> ValuesView[Expr]:
        return self._probabilities.values()

    def items(self) -> ItemsView[Name, Expr]:
        return self._probabilities.items()

    def __iter__(self) -> Iterator[Name]:
        return iter(self.variable.states)

    def __len__(self) -> int:
        return len(self.variable.states)

    def __eq__(self, other: object) -> bool:
        return self.equals(other) if isinstance(other, Posterior) else Mapping.__eq__(self, other)

    __hash__ = None  # type: ignore[assignment]

    def pdf(self, point: StateLike | Labelled[StateLike]) -> Expr:
        """Return the probability of a state."""
        if hasattr(point, "items"):
            return super().pdf(dict(point.items()))
        return self[point]

    def to_numpy(self) -> Array:
        """Return the probabilities of the states as floats, as `Posterior.to_numpy` describes."""
        return self.distribution.float_probabilities()

    def mode(self) -> Name:
        """Return the most probable state, or the first of several."""
        return self.variable.states[first_largest(self._unchecked())]

    def _summary(self, write: Callable[[Exact], str]) -> str:
        pairs = zip(self.variable.states[:8], self._unchecked(), strict=False)
        words = (f"{s} {self.distribution.tails.upper_bound(p) or write(p)}" for s, p in pairs)
        return ", ".join(words) + ", ..." * (len(self) > 8)

    def _unchecked(self) -> list[Exact]:
        """Return the probabilities, with those that are too small for the reach of a fit."""
        case = self.distribution
        return [case.unchecked_density({self.variable: state}) for state in range(len(self))]
