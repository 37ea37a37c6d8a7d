"""Learning the conditionals of a given graph from a table of records."""

from symmte.learning.estimation import NoDataWarning, learn

__all__ = ["NoDataWarning", "learn"]
