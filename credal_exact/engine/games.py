"""Solving a zero-sum game exactly, which is what E-admissibility comes to."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from credal_exact.model.arrays import integer_array
from credal_exact.model.simplex import Programme


def solve_game(payoffs: Sequence[Sequence[Fraction]]) -> tuple[Fraction, list[Fraction]]:
    """Return the value of a game that the rows maximise, and the best mixture of the columns.

    With the payoffs shifted to be positive, the mixture is the y ≥ 0 that maximises Σ y subject to
    payoffs · y ≤ 1, rescaled.

    >>> solve_game([[Fraction(1), Fraction(-1)], [Fraction(-1), Fraction(1)]])
    (Fraction(0, 1), [Fraction(1, 2), Fraction(1, 2)])
    """
    shift = 1 - min(map(min, payoffs))
    rows, one = integer_array(np.array(payoffs, object) + shift)
    best = Programme([], [(one, *row) for row in rows]).maximize([1] * len(payoffs[0]))
    assert best  # y = 0 is feasible
    total = sum(best, Fraction(0))
    return 1 / total - shift, [y / total for y in best]
