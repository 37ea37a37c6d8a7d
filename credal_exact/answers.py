"""What queries return: intervals, and the Bayesian networks that attain their ends."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from _exact_core.commands import format_table
from _exact_core.display import Displayed, Plotted, Results
from _exact_core.errors import BudgetExceededError
from _exact_core.extras import require
from _exact_core.frames import stacked
from _exact_core.names import ByName, Name
from _exact_core.rationals import format_digits, rounded_decimal, to_rational
from credal_exact.engine.plans import Plan
from credal_exact.model.arrays import Array, Row, exact
from credal_exact.model.nodes import Auxiliary, Nodes, find

if TYPE_CHECKING:
    import pandas

    from credal_exact.network import CredalNetwork


def decimal(value: Fraction, digits: int = 6, spec: str = "") -> str:
    """Write `value` to some significant digits, or as a format specifier says if there is one."""
    if spec:
        return format_digits(lambda count: decimal(value, count), spec)
    return rounded_decimal(to_rational(value), digits)


def _shown(value: Fraction, spec: str) -> str:
    if spec:
        return decimal(value, spec=spec)
    return str(value) if value.denominator < 10**9 and abs(value) < 10**9 else f"≈{decimal(value)}"


class Witness(Displayed, Mapping[Name, dict[tuple[Name, ...], Row]]):
    """A member of a credal network, which is a Bayesian network that attains a bound.

    `witness[variable][parent_states]` is a row of one of its tables.

    >>> from credal_exact import example
    >>> print(*example("slides").query("C")["c"].upper_witness["B"][()])
    1/10 9/10
    """

    def __init__(self, nodes: Nodes, vertices: Mapping[Name, Sequence[int | Row]]) -> None:
        self._nodes, self._vertices = nodes, vertices
        self._tables: dict[Name, dict[tuple[Name, ...], Row]] = {}

    def __getitem__(self, variable: object) -> dict[tuple[Name, ...], Row]:
        node = find(self._nodes, variable)
        if node.name not in self._tables:
            rows = (row for (row,) in node.pick(self._vertices.get(node.name)).rows)
            self._tables[node.name] = dict(zip(node.configurations(), rows, strict=True))
        return self._tables[node.name]

    def __iter__(self) -> Iterator[Name]:
        return (name for name in self._nodes if not isinstance(name, Auxiliary))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return f"<Witness: a Bayesian network of {len(self)} variables>"

    def _picked(self) -> Nodes:
        """Return the precise nodes, with those that the query added."""
        return {name: node.pick(self._vertices.get(name)) for name, node in self._nodes.items()}

    def network(self) -> CredalNetwork:
        """Return the witness as a precise network, which can be queried or written to a file."""
        from credal_exact.network import CredalNetwork

        return CredalNetwork.from_nodes(map(self._picked().__getitem__, self))


@dataclass(frozen=True, repr=False)
class Interval(Plotted):
    """An exact lower and upper bound, each with a witness that attains it.

    It unpacks as `lower, upper`, and a format specifier applies to both.

    >>> from credal_exact import example
    >>> bounds = example("slides").query("C")["c"]
    >>> print(f"{bounds:.1%}", bounds.width, 0.5 in bounds)
    [44.3%, 57.9%] 17/125 True
    """

    lower: Fraction
    upper: Fraction
    lower_witness: Witness = field(compare=False)
    upper_witness: Witness = field(compare=False)
    plan: Plan = field(compare=False)
    exact = True

    @property
    def width(self) -> Fraction:
        """The upper bound less the lower."""
        return self.upper - self.lower

    def __iter__(self) -> Iterator[Fraction]:
        return iter((self.lower, self.upper))

    def __contains__(self, value: object) -> bool:
        return self.lower <= exact(value) <= self.upper

    def __format__(self, spec: str) -> str:
        return f"[{_shown(self.lower, spec)}, {_shown(self.upper, spec)}]"

    def __repr__(self) -> str:
        return format(self)


@dataclass(frozen=True, repr=False)
class Bracket(Plotted):
    """What is known of an interval that was not computed exactly.

    The witnesses attain `lower` and `upper`, so the true interval encloses those two. It lies
    within `outer_lower` and `outer_upper`.

    >>> from credal_exact import example
    >>> example("slides").query("C", gap=0.01)["c"].gap <= 0.01
    True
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

    @property
    def width(self) -> Fraction:
        """`upper` less `lower`. The true interval is at least this wide."""
        return self.upper - self.lower

    def __format__(self, spec: str) -> str:
        ends = (self.outer_lower, self.lower, self.upper, self.outer_upper)
        return "not exact: lower in [{}, {}], upper in [{}, {}]".format(
            *(_shown(end, spec) for end in ends)
        )

    def __repr__(self) -> str:
        return format(self)


class Answer(Plotted, ByName[Interval | Bracket]):
    """A dict from each state of `target` to the bounds on its probability, given `evidence`.

    >>> from credal_exact import example
    >>> print(f"{example('slides').query('C'):.2f}")
    C   probability
    c   [0.44, 0.58]
    ~c  [0.42, 0.56]
    """

    def __init__(
        self,
        target: Name,
        bounds: Mapping[Name, Interval | Bracket],
        evidence: Mapping[Name, object],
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
        """How the answer was found, with the sizes of the sets that were met."""
        return next(iter(self.values())).plan

    def to_numpy(self) -> Array:
        """Return the bounds as floats, with a row of the lower and the upper for each state."""
        return np.array([(bounds.lower, bounds.upper) for bounds in self.values()], float)

    def to_frame(self) -> pandas.DataFrame:
        """Return the bounds as floats, with a row for each state. Brackets add their outer ends."""
        require("pandas", "pandas", "to_frame()")
        import pandas

        ends = ["lower", "upper"] + ["outer_lower", "outer_upper"] * (not self.exact)
        values = [[float(getattr(bounds, end)) for end in ends] for bounds in self.values()]
        return pandas.DataFrame(values, pandas.Index(list(self), name=self.target), ends)

    def __format__(self, spec: str) -> str:
        rows = ((state, format(bounds, spec)) for state, bounds in self.items())
        return format_table([(self.target, "probability"), *rows])

    def __repr__(self) -> str:
        return format(self)


class Marginals(Results[Answer]):
    """A dict from the name of each variable to its `Answer`.

    >>> from credal_exact import example
    >>> example("slides").marginals(targets="B").to_frame()
                    lower  upper
    variable state...
    B        b        0.1    0.7
             ~b       0.3    0.9
    """

    def to_frame(self) -> pandas.DataFrame:
        """Return the bounds as floats, with a row for each state of each variable."""
        return stacked({name: answer.to_frame() for name, answer in self.items()})

    def __format__(self, spec: str) -> str:
        return "\n\n".join(format(answer, spec) for answer in self.values()) if spec else repr(self)


class UnfinishedError(BudgetExceededError):
    """A query ran out of time, work or memory.

    `partial` is what the query would have returned, with a `Bracket` for each interval. It is None
    for a decision, and if not even one member could be evaluated.

    >>> from credal_exact import example
    >>> try:
    ...     example("diagnosis").query("Disease", timeout=0)
    ... except UnfinishedError as error:
    ...     error.partial is None or not error.partial.exact
    True
    """

    partial: Any = None  # its type is that of the query's result


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a query. `partial` holds what was known by then, as in `UnfinishedError`."""

    partial: Any = None  # its type is that of the query's result
