"""Whether evidence is possible. That depends only on where the zeros are."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import reduce

import numpy as np

from _exact_core.budget import check_size
from _exact_core.orders import eliminate_greedily, fill_in
from credal_exact.engine.factors import Scope
from credal_exact.model.arrays import Array
from credal_exact.model.effort import spend

_MAX_ENTRIES = 200_000_000

# Some variables in ascending order, and which of their configurations are allowed.
Support = tuple[Scope, Array]


def possible_states(supports: Sequence[Support], sizes: Mapping[int, int]) -> dict[int, int] | None:
    """Return a configuration that every support allows, or None if there is none.

    This is bucket elimination with "and" for the product and "or" for the sum.
    """
    states = {variable: 0 for scope, _ in supports for variable in scope}
    pending = [(scope, allowed) for scope, allowed in supports if not allowed.all()]
    scopes = [scope for scope, _ in pending]
    eliminated, total = [], 0
    for variable, others in eliminate_greedily(
        scopes, sorted(set().union(*scopes)), fill_in(sizes)
    ):
        joint = sorted({variable, *others})
        entries = math.prod(sizes[v] for v in joint)
        total += entries
        advice = "The network is too densely connected."
        check_size(total, _MAX_ENTRIES, "entries to tell whether the evidence is possible", advice)
        spend(entries // 10 + len(pending))
        bucket = [
            allowed.reshape([sizes[v] if v in scope else 1 for v in joint])
            for scope, allowed in pending
            if variable in scope
        ]
        table = np.moveaxis(reduce(np.logical_and, bucket), joint.index(variable), -1)
        pending = [support for support in pending if variable not in support[0]]
        pending.append((tuple(sorted(others)), np.asarray(table.any(axis=-1))))
        eliminated.append((variable, sorted(others), table))
    if not all(allowed for _, allowed in pending):
        return None
    for variable, given, table in reversed(eliminated):
        states[variable] = int(table[tuple(states[v] for v in given)].argmax())
    return states
