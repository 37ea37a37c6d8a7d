"""Solving a zero-sum game exactly, which is what E-admissibility comes to."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

from _exact_core.budget import check_time


def solve_game(payoffs: Sequence[Sequence[Fraction]]) -> tuple[Fraction, list[Fraction]]:
    """Return the value of a game that the rows maximise, and the best mixture of the columns.

    With the payoffs shifted to be positive, the mixture is the y ≥ 0 that maximises Σ y subject to
    payoffs · y ≤ 1, rescaled. The simplex method finds it, and Bland's rule makes that end.

    >>> solve_game([[Fraction(1), Fraction(-1)], [Fraction(-1), Fraction(1)]])
    (Fraction(0, 1), [Fraction(1, 2), Fraction(1, 2)])
    """
    shift, height, width = 1 - min(map(min, payoffs)), len(payoffs), len(payoffs[0])
    tableau = [
        [*(p + shift for p in row), *(Fraction(i == j) for j in range(height)), Fraction(1)]
        for i, row in enumerate(payoffs)
    ]
    tableau.append([Fraction(-1)] * width + [Fraction(0)] * (height + 1))
    basis = list(range(width, width + height))
    while (column := next((j for j, c in enumerate(tableau[-1]) if c < 0), None)) is not None:
        check_time()
        *_, leaving = min(
            (row[-1] / row[column], basis[i], i) for i, row in enumerate(tableau) if row[column] > 0
        )
        pivot = [entry / tableau[leaving][column] for entry in tableau[leaving]]
        tableau = [
            [e - row[column] * p for e, p in zip(row, pivot, strict=True)] for row in tableau
        ]
        tableau[leaving], basis[leaving] = pivot, column
    total = tableau[-1][-1]
    weights = {variable: row[-1] / total for variable, row in zip(basis, tableau, strict=False)}
    return 1 / total - shift, [weights.get(j, Fraction(0)) for j in range(width)]
