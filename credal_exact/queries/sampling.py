"""Drawing records from a precise network, parents first."""

from __future__ import annotations

import numbers
from typing import TYPE_CHECKING

import numpy as np

from _exact_core.aliases import Name
from _exact_core.budget import check_time
from _exact_core.errors import QueryError
from _exact_core.extras import require
from _exact_core.graphs import topological_order
from credal_exact.model.arrays import Array
from credal_exact.model.nodes import Nodes

if TYPE_CHECKING:
    import pandas


def sample(nodes: Nodes, size: int, seed: int | np.random.Generator | None) -> pandas.DataFrame:
    """Return `size` independent records."""
    require("pandas", "pandas", "sample()")
    import pandas

    if not isinstance(size, numbers.Integral) or size < 0:
        raise QueryError(f"The number of records must be a whole number, not {size!r}.")
    if imprecise := [name for name, node in nodes.items() if not node.precise]:
        raise QueryError(
            f"The table of {imprecise[0]} is imprecise, so there is no one distribution to draw "
            "from. Draw from a member, such as interval.upper_witness.network()."
        )
    try:
        random = np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise QueryError(f"A seed is a whole number of at least 0, not {seed!r}.") from None
    drawn: dict[Name, Array] = {}
    for name in topological_order({name: node.parents for name, node in nodes.items()}):
        check_time()
        (table,), denominator = nodes[name].integers
        cumulative = (table.cumsum(axis=-1) / denominator).astype(float)
        rows = cumulative[tuple(drawn[parent] for parent in nodes[name].parents)]
        drawn[name] = (rows <= random.random((size, 1))).sum(axis=1)
    columns = {name: pandas.Index(node.states)[drawn[name]] for name, node in nodes.items()}
    return pandas.DataFrame(columns, range(size))
