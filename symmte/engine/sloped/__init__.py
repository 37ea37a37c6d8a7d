"""Exact propagation with sloped cuts, deterministic variables and atoms.

`hidden` and `factors` break a question into small factors, `propagation` eliminates variables,
and `queries` turns the result into a `distribution` or a probability.
"""

from symmte.engine.sloped.queries import distributions, probability

__all__ = ["distributions", "probability"]
