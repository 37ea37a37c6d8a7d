"""A limit on the work of a query. It is counted, not timed, so a refusal can be reproduced."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from _exact_core.budget import check_time
from _exact_core.errors import BudgetExceededError

# A step is about one product of two small Python integers, or 20 ns.
DEFAULT_STEPS = 250_000_000  # and as many again for each thousand variables
_STEPS_BETWEEN_REPORTS = 1_000_000


@dataclass
class _Meter:
    limit: float
    listener: Callable[[], None] | None
    spent: int = 0
    attempt_ends: float = math.inf
    listener_due: int = 0


_meter: ContextVar[_Meter | None] = ContextVar("work", default=None)


@contextmanager
def work_limit(steps: float, listener: Callable[[], None] | None = None) -> Iterator[None]:
    """Make `spend` raise after `steps`, and call `listener` as work goes on."""
    token = _meter.set(_Meter(steps, listener))
    try:
        yield
    finally:
        _meter.reset(token)


@contextmanager
def attempt(steps: float) -> Iterator[None]:
    """Abandon the block if it is too large or takes over `steps`, and go on after it."""
    meter = _meter.get() or _Meter(math.inf, None)
    outer, meter.attempt_ends = meter.attempt_ends, meter.spent + steps
    try:
        yield
    except BudgetExceededError:
        pass
    finally:
        meter.attempt_ends = outer
    spend(0)  # raises again if it was the query's own time or work that ran out


def steps_allowed(timeout: float | None, variables: int) -> float:
    """Return the limit on work for a query. A timeout takes its place."""
    return DEFAULT_STEPS * (1 + variables // 1000) if timeout is None else math.inf


def spend(steps: int) -> None:
    """Account for work about to be done. Raise BudgetExceededError if time or work has run out."""
    check_time()
    if meter := _meter.get():
        if meter.spent + steps > meter.attempt_ends:
            raise BudgetExceededError("The attempt takes too long.")
        meter.spent += steps
        if meter.spent > meter.limit:
            raise BudgetExceededError(
                f"No answer within the default limit of {meter.limit:,} steps. Set a timeout in "
                "seconds (inf for none) to go on for longer."
            )
        if meter.listener and meter.spent >= meter.listener_due:
            meter.listener_due = meter.spent + _STEPS_BETWEEN_REPORTS
            meter.listener()


def spent() -> int:
    """Return the steps spent so far."""
    meter = _meter.get()
    return meter.spent if meter else 0
