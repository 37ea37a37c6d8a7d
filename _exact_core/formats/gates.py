"""The noisy-max gate of Díez, as GeNIe stores it, expanded exactly to a table.

Each parent, and a leak that is always on, causes a state of the child independently. The child
takes the most severe of these states, which is the one listed first. So its position is y or later
only if that holds for every cause, and the probabilities of these tails multiply.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Sequence

from _exact_core.errors import ModelError
from _exact_core.formats.drafts import DraftTable
from _exact_core.formats.model import Rows

# A few lines can stand for a huge table of long numbers, so memory has a limit of its own.
MAX_GATE_BITS = 2**33
_BITS_OF_AN_ENTRY = 2400  # besides its digits, as measured in a network


def noisy_max_causes(gate: DraftTable, parameters: Rows, sizes: Sequence[int]) -> list[Rows]:
    """For each parent and then the leak, list the probabilities of the tails in each of its states.

    `parameters` has a distribution of the child for each state of each parent, and then one for the
    leak. The gate's `strengths` give the position of the state that each belongs to, if they are
    not in the order of the states.
    """
    tails = tuple(tuple(itertools.accumulate(reversed(row)))[::-1] for row in parameters)
    positions = [str(position) for size in sizes for position in range(size)]
    listed = gate.strengths.texts if gate.strengths else positions
    child, causes = gate.child, []
    for start, end in itertools.pairwise(itertools.accumulate(sizes, initial=0)):
        if len(listed) != len(positions) or {*listed[start:end]} != {*positions[start:end]}:
            raise ModelError(f"The strengths of {child!r} must list each parent's states once.")
        if parameters[end - 1][-1] != 1:
            raise ModelError(f"In the noisy-max of {child!r}, a parent's last row is not 0 … 0 1.")
        by_state = dict(zip(listed[start:end], tails[start:end], strict=True))
        causes.append(tuple(by_state[position] for position in positions[start:end]))
    return [*causes, tails[-1:]]


def noisy_max_rows(causes: Sequence[Rows]) -> Rows:
    """Return the table of a gate, with the last parent fastest."""
    *parents, products = causes
    for tails in parents:
        products = tuple(tuple(map(operator.mul, a, b)) for a in products for b in tails)
    return tuple(tuple(map(operator.sub, row, (*row[1:], 0))) for row in products)


def gate_bits(causes: Sequence[Rows]) -> int:
    """Estimate the memory that `noisy_max_rows` would take."""
    digits = sum(max(p.q.bit_length() for row in tails for p in row) for tails in causes)
    return math.prod(map(len, causes)) * len(causes[0][0]) * int(2 * digits + _BITS_OF_AN_ENTRY)
