"""Learning the conditionals of a given graph from a table of records."""

from symmte.learning.conditionals import NoDataWarning, learn

__all__ = ["NoDataWarning", "learn"]
