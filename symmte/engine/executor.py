"""The one executor of plans. What a potential is, and how it is pruned, are handed in."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Protocol, TypeVar

from _exact_core.budget import check_time
from symmte.engine.plans import Step, needed

T = TypeVar("T")


class Representation(Protocol[T]):
    """A way to hold potentials, such as exact tables, tables of floats or mixed trees."""

    def source(self, step: Step) -> T:
        """Return the potential numbered `step.source`, restricted to the evidence."""

    def contract(self, step: Step, inputs: list[T]) -> T:
        """Multiply `inputs`, and marginalise out the variables in `step.eliminated`."""


def execute(
    wanted: Iterable[Step],
    representation: Representation[T],
    results: dict[Step, T],
    prune: Callable[[Step, T], T] | None = None,
) -> dict[Step, T]:
    """Run the steps behind `wanted` that `results` lacks, add them to it, and return it.

    If `prune` is given, the result of each contraction is replaced by `prune(step, result)`.
    """
    for step in needed(wanted, results):
        check_time()
        if step.inputs:
            result = representation.contract(step, [results[each] for each in step.inputs])
            results[step] = prune(step, result) if prune else result
        else:
            results[step] = representation.source(step)
    return results
