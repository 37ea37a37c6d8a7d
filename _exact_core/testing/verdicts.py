"""What a comparison found: numbers for programs, and text for a failing test."""

from __future__ import annotations

import contextlib
import math
import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction

from _exact_core.aliases import Name
from _exact_core.commands import format_table
from _exact_core.errors import ExactError, QueryError
from _exact_core.names import counted
from _exact_core.rationals import rounded_decimal, to_rational
from _exact_core.testing.cases import AnyCase
from _exact_core.testing.criteria import Criteria
from _exact_core.testing.truths import Impossible, Truth
from _exact_core.testing.vocabulary import CORNERS

MAX_ROWS = 12
_HUGE = 10**308
_MAX_VARIABLES_SHOWN, _MAX_CODE_SHOWN = 12, 20_000


def shown(number: Fraction | float, digits: int = 12) -> str:
    """Write a number, however small, to some significant digits."""
    if isinstance(number, Fraction):
        return rounded_decimal(to_rational(number), digits)
    return f"{number:.{digits}g}"


@dataclass(frozen=True, repr=False)
class Report:
    """The comparison of one answer with the exact one. It is true if the answer passed.

    `failure` is None, or one of "wrong", "inconclusive", "not finite", "missing state", "unknown
    state", "negative", "unnormalised", "malformed", "answered impossible evidence", "no answer",
    "raised", "timed out", "no exact answer" and "lost". `metrics` has the distances, and `worst`
    is the state or the point of the largest error. A `skipped` case tested nothing, because the
    engine declined it or its answer showed too little.

    >>> import symmte.testing
    >>> report = symmte.testing.compare([0.6, 0.4], symmte.example("garden"), "Rain")
    >>> report.failure, report.metrics["total_variation"]
    ('wrong', 0.1)
    """

    failure: str | None = None
    message: str = ""
    metrics: Mapping[str, float] = field(default_factory=dict)
    worst: Name | float | None = None
    p_value: float | None = None
    skipped: bool = False
    table: Sequence[Sequence[str]] = ()
    case: AnyCase | None = None
    exact: Truth | None = None
    traceback: str = ""
    id: str = ""  # of the case, in a suite

    @property
    def passed(self) -> bool:
        """Whether nothing was found wrong."""
        return self.failure is None

    def __bool__(self) -> bool:
        return self.passed

    @property
    def variables(self) -> int:
        """The number of variables in the network of the case."""
        return 0 if self.case is None else len(self.case.network)

    @property
    def blames_case(self) -> bool:
        """Whether the engine failed in a way that a smaller case might repeat."""
        return self.failure not in (None, "no exact answer", "timed out", "lost")

    @property
    def symptom(self) -> str | None:
        """The kind of failure. Exceptions of different types count as different kinds."""
        return self.message if self.failure == "raised" else self.failure

    @property
    def corners(self) -> list[str]:
        """The corners that the case reaches, under the names that `avoid=` takes."""
        reached = self.case.corners() if self.case else set()
        reached |= {"impossible"} if self.exact == Impossible() else set()
        return [corner for corner in CORNERS if corner in reached]

    @property
    def headline(self) -> str:
        """The verdict and its reason."""
        verdict = self.failure or ("skipped" if self.skipped else "passed")
        return f"{verdict.capitalize()}: {self.message}"

    def __repr__(self) -> str:
        lines = [self.headline]
        if self.case is not None:
            lines.append(f"Query: {self.case.query}")
        if self.table:
            lines.append(format_table(self.table))
        if self.metrics:
            lines.append(", ".join(f"{name} {value:.3g}" for name, value in self.metrics.items()))
        return "\n".join([*lines, self.traceback]).rstrip()

    def with_code(self) -> str:
        """Return the report and, unless the network is large, the code that builds its case."""
        code = ""
        if self.case and self.exact is not None and self.variables <= _MAX_VARIABLES_SHOWN:
            with contextlib.suppress(ExactError):  # such as a set with too many vertices to list
                code = textwrap.indent(self.case.code(), "    ")
        return f"{self!r}\n\n{code}" if 0 < len(code) <= _MAX_CODE_SHOWN else repr(self)

    def explained(self) -> str:
        """Word the failure that a search has found."""
        opening = f"The engine fails on this case of {counted(self.variables, 'variable')}.\n"
        return opening * self.blames_case + self.with_code()


class Mismatch(AssertionError):
    """An engine's answer failed. `report` has the numbers, and `report.case` the input."""

    def __init__(self, message: str, report: Report) -> None:
        super().__init__(message)
        self.report = report

    def __reduce__(self) -> tuple[object, ...]:
        return Mismatch, (self.args[0], self.report)


class InconclusiveWarning(UserWarning):
    """An assertion checked nothing, and `allow_inconclusive=True` let it pass."""


class Summary(list[Report]):
    """The reports on many cases, in order. It is true if the engine `passed`.

    >>> import symmte.testing
    >>> summary = symmte.testing.measure_engine(symmte.Network.query, "discrete", examples=5)
    >>> summary.passed, summary.tested, summary.failures
    (True, 5, [])
    """

    @property
    def failures(self) -> list[Report]:
        """The reports of the cases that failed."""
        return [report for report in self if not report.passed]

    @property
    def tested(self) -> int:
        """The number of cases that were not skipped."""
        return sum(not report.skipped for report in self)

    @property
    def passed(self) -> bool:
        """Whether no case failed and some were tested. Refusals count only if nothing else can."""
        possible = [report for report in self if report.exact != Impossible()]
        return not self.failures and not all(r.skipped for r in possible or self)

    @property
    def worst(self) -> dict[str, float]:
        """The largest value of each metric over the cases that were tested."""
        found: dict[str, float] = {}
        for report in self:
            for name, value in () if report.skipped else report.metrics.items():
                found[name] = max(value, found.get(name, 0.0))
        return found

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        kinds = Counter(report.failure for report in self.failures)
        skipped = sum(report.skipped and report.passed for report in self)
        parts = [f"{len(self) - skipped - kinds.total()} passed"]
        if kinds:
            named = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common())
            parts.append(f"{kinds.total()} failed ({named})")
        if skipped:
            parts.append(f"{skipped} skipped")
        if self.tested and not (kinds or self.passed):
            parts.append("and no case with possible evidence was tested")
        return f"{counted(len(self), 'case')}: {', '.join(parts)}"


def side_by_side(
    heading: str, rows: Sequence[Sequence[str]], worst: int | None
) -> list[Sequence[str]]:
    """Tabulate (place, exact, engine) rows, and mark the worst. Of many, keep those around it."""
    start = max(0, min((worst or 0) - MAX_ROWS // 2, len(rows) - MAX_ROWS))
    kept = enumerate(rows[start : start + MAX_ROWS], start)
    marked = [(*row, "<- worst" if number == worst else "") for number, row in kept]
    more = [("...", "", "", "")] * (len(rows) > MAX_ROWS)
    return [(heading, "exact", "engine", ""), *marked, *more]


def inconclusive(report: Report, reason: str, criteria: Criteria) -> Report:
    """Turn a pass that shows nothing into a failure, or into a skip if the criteria allow that."""
    if not report.passed:
        return report
    if criteria.allow_inconclusive:
        return replace(report, message=reason, skipped=True)
    message = f"{reason} To skip such answers, pass allow_inconclusive=True."
    return replace(report, failure="inconclusive", message=message, skipped=True)


def judged(
    metrics: Mapping[str, Fraction | float],
    usual: str,
    criteria: Criteria,
    worst: Name | float,
    table: Sequence[Sequence[str]],
    slack: Fraction = Fraction(0),
) -> Report:
    """Hold the chosen metric, or else the `usual` one, to the tolerance.

    `slack` is the error of the exact answer itself.
    """
    name = criteria.metric or usual
    if name not in metrics:
        raise QueryError(f"This form of answer has no {name}. It has {', '.join(metrics)}.")
    passed = metrics[name] <= criteria.limit + slack
    relation = "within" if passed else "over"
    limit = shown(criteria.limit)
    message = f"{name} is {shown(metrics[name], 3)}, {relation} the tolerance {limit}."
    floats = {key: float(x) if x < _HUGE else math.inf for key, x in metrics.items()}
    return Report(None if passed else "wrong", message, floats, worst, table=table)
