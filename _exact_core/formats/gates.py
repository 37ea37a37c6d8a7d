"""The noisy-max gate of Díez, as GeNIe stores it, expanded exactly to a table.

Each parent, and a leak that is always on, causes a state of the child independently. The child
takes the most severe of these states, which is the one listed first.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Sequence
from typing import TypeAlias

from flint import fmpq

from _exact_core.errors import ModelError
from _exact_core.formats.model import Rows
from _exact_core.formats.tokens import Words
from _exact_core.names import Name

# A few lines can stand for a huge table of long numbers, so memory has a limit of its own.
MAX_GATE_BITS = 2**33
_BITS_OF_AN_ENTRY = 2400  # besides its digits, as measured in a network

# The distribution of the state that one cause produces.
Effect: TypeAlias = tuple[fmpq, ...]


def by_cause(
    child: Name, effects: Sequence[Effect], strengths: Words | None, sizes: Sequence[int]
) -> list[list[Effect]]:
    """Group `effects` by parent, and put each group in the order of that parent's states."""
    positions = [str(position) for size in sizes for position in range(size)]
    listed = strengths.texts if strengths else positions
    causes = []
    for start, end in itertools.pairwise(itertools.accumulate(sizes, initial=0)):
        if len(listed) != len(positions) or {*listed[start:end]} != {*positions[start:end]}:
            raise ModelError(f"The strengths of {child!r} must list each parent's states once.")
        if effects[end - 1][-1] != 1:
            raise ModelError(f"In the noisy-max of {child!r}, a parent's last row is not 0 … 0 1.")
        by_state = dict(zip(listed[start:end], effects[start:end], strict=True))
        causes.append([by_state[position] for position in positions[start:end]])
    return causes


def noisy_max_rows(causes: Sequence[Sequence[Effect]], leak: Effect) -> Rows:
    """Return the table of a gate, with the last parent fastest.

    The child's position is y or later only if that holds for every cause. So these tail
    probabilities multiply, and the differences of their products are the child's distribution.

    >>> half, off = (fmpq(1, 2), fmpq(1, 2)), (fmpq(0), fmpq(1))
    >>> noisy_max_rows([[half, off]], leak=half)
    ((3/4, 1/4), (1/2, 1/2))
    """
    products = [_tails(leak)]
    for cause in causes:
        tails = [_tails(effect) for effect in cause]
        products = [tuple(map(operator.mul, done, tail)) for done in products for tail in tails]
    return tuple(tuple(map(operator.sub, row, (*row[1:], 0))) for row in products)


def _tails(effect: Effect) -> tuple[fmpq, ...]:
    return tuple(itertools.accumulate(reversed(effect)))[::-1]


def gate_bits(causes: Sequence[Sequence[Effect]], leak: Effect) -> int:
    """Estimate the memory that `noisy_max_rows` would take."""
    longest = [
        max(tail.q.bit_length() for effect in cause for tail in _tails(effect))
        for cause in (*causes, [leak])
    ]
    return math.prod(map(len, causes)) * len(leak) * int(2 * sum(longest) + _BITS_OF_AN_ENTRY)
