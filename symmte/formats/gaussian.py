"""Hugin's continuous nodes, as fitted normals whose mean is linear in their parents."""

from __future__ import annotations

import math

from flint import fmpq

from _exact_core.formats.discrete import parse_discrete
from _exact_core.formats.model import Normal
from _exact_core.formats.sources import Source
from _exact_core.graphs import topological_order
from _exact_core.rationals import parse_rational, rounded_decimal
from symmte import densities
from symmte.algebra.expressions import Linear
from symmte.densities.makers import FitOptions
from symmte.formats.tables import from_model
from symmte.network import Network

# Ten deviations out, rounding a deviation to nine digits moves the density by less than 1e-6.
_DIGITS = 9
_WHOLE_LINE = (None, None)
# Where a mean has several parents, the numbers of pieces multiply, so there must be few of them.
_SHORT: FitOptions = {"reach": 5}


def read_fitted(source: Source, options: FitOptions) -> Network:
    """Read a NET file, and fit its continuous nodes with these options."""
    model = parse_discrete(source, gaussian=True)
    network, nodes = from_model(model, source.weights), model.normal_nodes
    by_name = {node.name: node for node in nodes}
    order = topological_order({node.name: node.parents for node in nodes})
    wide = [node for node in nodes if len(by_name.keys() & node.parents) > 1]
    short = {name for node in wide for name in (node.name, *node.parents)}
    for name, parents, rows in (by_name[name] for name in order if name in by_name):
        # Without a discrete parent, the one row stands alone.
        rows_or_row = slice(None) if set(parents) - by_name.keys() else 0
        if all(row.variance for row in rows):
            own = _SHORT | options if name in short else options
            fits = [densities.normal(name, _WHOLE_LINE, _mean(r), _sd(r), **own) for r in rows]
            network.add_continuous(name, _WHOLE_LINE, fits[rows_or_row], parents)
        elif not any(row.variance for row in rows):
            network.add_deterministic(name, list(map(_mean, rows))[rows_or_row], parents)
        else:
            raise source.error(
                f"{name!r} has variance 0 in some rows only, so it is neither a density nor a "
                "function. Give those rows a small variance."
            )
    return network


def _mean(row: Normal) -> Linear | fmpq:
    mean = Linear({str(name): slope for name, slope in row.slopes.items()}, row.constant)
    return mean if mean.terms else mean.constant


def _sd(row: Normal) -> fmpq:
    """Return the square root of the variance, to `_DIGITS` digits."""
    p, q, scale = int(row.variance.p), int(row.variance.q), 10 ** (2 * _DIGITS)
    return parse_rational(rounded_decimal(fmpq(math.isqrt(p * q * scale**2), q * scale), _DIGITS))
