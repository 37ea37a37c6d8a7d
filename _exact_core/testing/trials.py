"""Running an engine on cases, and looking for the smallest one on which it fails."""

from __future__ import annotations

import itertools
import math
import time
import traceback
from collections.abc import Callable, Collection, Generator, Iterable
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

from _exact_core.errors import ExactError, QueryError
from _exact_core.testing.cases import AnyCase
from _exact_core.testing.comparison import compare, excused, failed
from _exact_core.testing.criteria import Criteria
from _exact_core.testing.forms import Unsupported
from _exact_core.testing.shrinking import shrink
from _exact_core.testing.truths import Impossible, Truth
from _exact_core.testing.verdicts import Report
from _exact_core.testing.workers import EngineTimeout, each, within

# A function of a network, a target and evidence. It may answer in any form that the kit reads.
Engine = Callable[..., object]

_SMALL_ENOUGH, _MAX_SHRINKS = 3, 5  # a failure with more variables is worth a further search
_RECHECK_SECONDS = 5


@dataclass(frozen=True)
class Trial:
    """An engine, a way to find exact answers, and the criteria. Calling it judges one case."""

    engine: Engine
    solve: Callable[[AnyCase], Truth]
    criteria: Criteria
    seconds: float | None = None

    def __post_init__(self) -> None:
        if not callable(self.engine):
            given = f"{self.engine!r:.60}"
            raise QueryError(f"An engine is a function of (net, target, evidence), not {given}.")
        if self.seconds is not None and not 0 < self.seconds < math.inf:
            raise QueryError(f"engine_timeout must be a number of seconds, not {self.seconds!r}.")

    def __call__(self, case: AnyCase) -> Report:
        """Judge a case that is one of many, and so may be skipped."""
        try:
            exact = self.solve(case)
        except ExactError as error:
            return Report("no exact answer", str(error), case=case)
        return excused(self.against(exact, case))

    def against(self, exact: Truth, case: AnyCase) -> Report:
        """Run the engine on a case whose exact answer is known."""
        case = case.plain()
        try:
            answer = within(self.seconds, partial(self.engine, *case.plain()))  # on a copy
        except Unsupported as reason:
            message = str(reason) or "The engine declined."
            return Report(message=message, skipped=True, case=case, exact=exact)
        except EngineTimeout as error:
            return failed("timed out", str(error), case, exact, "nothing")
        except Exception as error:
            if isinstance(exact, Impossible):
                return compare(None, case, exact, self.criteria)
            message = f"The engine raised {type(error).__name__}, but the evidence is possible."
            frames = traceback.format_tb(error.__traceback__)[2:][-3:]
            report = failed("raised", message, case, exact, f"{error!r:.300}")
            return replace(report, traceback="".join(frames))
        return compare(answer, case, exact, self.criteria)

    def on_each(
        self, cases: Iterable[AnyCase], executor: Executor | None
    ) -> Generator[Report, None, None]:
        """Yield the report on each case, in order."""
        submitted, waiting = itertools.tee(cases)
        with closing(each(self, submitted, executor)) as outcomes:
            for outcome, case in zip(outcomes, waiting, strict=True):
                if isinstance(outcome, QueryError):  # the criteria do not fit the form of answer
                    raise outcome
                if isinstance(outcome, Exception):
                    message = f"The case did not run to its end: {outcome!r}"
                    outcome = Report("lost", message, case=case)
                yield outcome

    def search(
        self, cases: Iterable[AnyCase], executor: Executor | None, avoid: Collection[str]
    ) -> tuple[list[Report], Report | None]:
        """Run cases until a failure shrinks to a small one. Return the reports, and that one."""
        seen: list[Report] = []
        shrunk: list[Report] = []
        with closing(self.on_each(cases, executor)) as reports:
            for report in reports:
                seen.append(report)
                if report.blames_case:
                    shrunk.append(shrink(report, partial(self._attempt, avoid)))
                    if shrunk[-1].variables <= _SMALL_ENOUGH or len(shrunk) == _MAX_SHRINKS:
                        break
                elif not report.passed and not shrunk:
                    return seen, report
        return seen, min(shrunk, key=lambda report: report.variables, default=None)

    def repeats(self, failure: Report, cases: Iterable[AnyCase]) -> bool:
        """Tell whether the engine fails in the same way on any of some cases, for a short while."""
        deadline = time.monotonic() + _RECHECK_SECONDS
        in_time = itertools.takewhile(lambda _: time.monotonic() < deadline, cases)
        return any(self(case).symptom == failure.symptom for case in in_time)

    def _attempt(self, avoid: Collection[str], case: AnyCase) -> Report | None:
        """Try a smaller case, unless it is no valid query or has strayed into a corner to avoid."""
        try:
            if avoid and not case.corners().isdisjoint(avoid):
                return None
            report = self(case)
        except QueryError:
            return None
        return None if report.exact == Impossible() and "impossible" in avoid else report
