"""What queries return: intervals, and the Bayesian networks that attain their ends."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from _exact_core.commands import format_table
from _exact_core.display import Displayed, Plotted, Results
from _exact_core.errors import BudgetExceededError
from _exact_core.names import ByName, Name, resolve
from _exact_core.rationals import rounded_decimal, to_rational
from credal_exact.engine.plans import Plan
from credal_exact.model.arrays import Row, exact
from credal_exact.model.nodes import Node

if TYPE_CHECKING:
    from credal_exact.network import CredalNetwork


def decimal(value: Fraction, digits: int = 6) -> str:
    """Write `value` to some significant digits."""
    return rounded_decimal(to_rational(value), digits)


def _shown(value: Fraction) -> str:
    return str(value) if value.denominator < 10**9 and abs(value) < 10**9 else f"≈{decimal(value)}"


class Witness(Displayed, Mapping[Name, dict[tuple[Name, ...], Row]]):
    """A Bayesian network of the strong extension: `witness[variable][parent_states]` is a row."""

    def __init__(self, nodes: Mapping[Name, Node], vertices: Mapping[Name, list[int]]) -> None:
        self._nodes, self._vertices = nodes, vertices
        self._tables: dict[Name, dict[tuple[Name, ...], Row]] = {}

    def __getitem__(self, variable: object) -> dict[tuple[Name, ...], Row]:
        node = self._nodes[resolve(variable, self._nodes, "variable")]
        if node.name not in self._tables:
            rows = (row for (row,) in node.pick(self._vertices.get(node.name)).rows)
            self._tables[node.name] = dict(zip(node.configurations(), rows, strict=True))
        return self._tables[node.name]

    def __iter__(self) -> Iterator[Name]:
        return iter(self._nodes)

    def __len__(self) -> int:
        return len(self._nodes)

    def __repr__(self) -> str:
        return f"<Witness: a Bayesian network of {len(self)} variables>"

    def network(self) -> CredalNetwork:
        """Return the witness as a precise network, which can be queried or written to a file."""
        from credal_exact.network import CredalNetwork

        nodes = (node.pick(self._vertices.get(name)) for name, node in self._nodes.items())
        return CredalNetwork.from_nodes(nodes)


@dataclass(frozen=True, repr=False)
class Interval(Plotted):
    """An exact lower and upper bound, each with a witness. It unpacks as `lower, upper`."""

    lower: Fraction
    upper: Fraction
    lower_witness: Witness = field(compare=False)
    upper_witness: Witness = field(compare=False)
    plan: Plan = field(compare=False)
    exact = True

    def __iter__(self) -> Iterator[Fraction]:
        return iter((self.lower, self.upper))

    def __contains__(self, value: object) -> bool:
        return self.lower <= exact(value) <= self.upper

    def __repr__(self) -> str:
        return f"[{_shown(self.lower)}, {_shown(self.upper)}]"


@dataclass(frozen=True, repr=False)
class Bracket(Plotted):
    """What is known of an interval that was not computed exactly.

    The witnesses attain `lower` and `upper`, so the true interval encloses those, and it lies
    within `outer_lower` and `outer_upper`.
    """

    lower: Fraction
    upper: Fraction
    outer_lower: Fraction
    outer_upper: Fraction
    lower_witness: Witness = field(compare=False)
    upper_witness: Witness = field(compare=False)
    plan: Plan = field(compare=False)
    exact = False

    @property
    def gap(self) -> Fraction:
        """The most by which `lower` or `upper` may differ from the true bound."""
        return max(self.lower - self.outer_lower, self.outer_upper - self.upper)

    def __repr__(self) -> str:
        return (
            f"not exact: lower in [{_shown(self.outer_lower)}, {_shown(self.lower)}], "
            f"upper in [{_shown(self.upper)}, {_shown(self.outer_upper)}]"
        )


class Answer(Plotted, ByName[Interval | Bracket]):
    """The bounds on the probability of each state of `target`."""

    def __init__(
        self, target: Name, bounds: Mapping[Name, Interval | Bracket], evidence: Mapping[Name, Name]
    ) -> None:
        super().__init__(bounds)
        self.target, self.evidence = target, dict(evidence)
        self.what = f"state of {target}"

    @property
    def exact(self) -> bool:
        """Whether these are the true intervals, and not brackets around their ends."""
        return all(bounds.exact for bounds in self.values())

    @property
    def plan(self) -> Plan:
        """How the answer was found, with the set sizes met."""
        return next(iter(self.values())).plan

    def __repr__(self) -> str:
        return format_table([(self.target, "probability"), *self.items()])


class Answers(Results[Answer]):
    """The answer for each variable, by name."""


class UnfinishedError(BudgetExceededError):
    """A query ran out of time, work or memory.

    `partial` is what the query would have returned, with a `Bracket` for each interval. It is None
    for a decision, and if not even one member could be evaluated.
    """

    partial: Any = None


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a query. `partial` holds what was known by then, as in `UnfinishedError`."""

    partial: Any = None
