"""Running many cases, here or on an executor, so that no failure loses the others."""

from __future__ import annotations

import contextvars
import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Executor, Future
from functools import partial
from typing import TypeVar

T = TypeVar("T")
Item = TypeVar("Item")


class EngineTimeout(Exception):
    """An engine did not answer in time."""


def _caught(function: Callable[..., T], *arguments: object) -> T | Exception:
    try:
        return function(*arguments)
    except Exception as error:
        return error


def each(
    function: Callable[[Item], T], items: Iterable[Item], executor: Executor | None
) -> Generator[T | Exception, None, None]:
    """Yield the result for each item in order, or the exception that took its place."""
    if executor is None:
        yield from map(partial(_caught, function), items)
        return
    futures = [_caught(executor.submit, function, item) for item in items]
    try:
        for future in futures:
            yield future if isinstance(future, Exception) else _caught(future.result)
    finally:  # the caller has seen enough, or was interrupted
        for future in futures:
            if not isinstance(future, Exception) and not future.done():
                future.cancel()


def within(seconds: float | None, function: Callable[[], T]) -> T:
    """Call `function`, and stop waiting after `seconds`. Python cannot stop it, so it runs on."""
    if seconds is None:
        return function()
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(function())
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=contextvars.copy_context().run, args=[run], daemon=True)
    thread.start()
    thread.join(seconds)
    if not outcome.done():
        raise EngineTimeout(f"The engine gave no answer within {seconds:g} s.")
    return outcome.result()
