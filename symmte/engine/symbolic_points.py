"""Symbolic observations. A question has one case for each cell that may hold them.

Each case has its sympy condition. Without such observations there is one case, with None.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from _exact_core.budget import check_size
from symmte.algebra.intervals import Cut, spans
from symmte.algebra.trees import Point
from symmte.algebra.variables import Variable
from symmte.model.problem import Findings, Model, refined
from symmte.numbers.constants import is_symbolic

if TYPE_CHECKING:
    from sympy import Basic, Expr

MAX_CASES = 2000

Observed = dict[Variable, int | Point]


def symbolic_points(observed: Observed) -> dict[Variable, Point]:
    """Return the observations that were left as symbols."""
    return {v: x for v, x in observed.items() if isinstance(x, Point) and is_symbolic(x.value)}


def cases(findings: Findings, model: Model) -> list[tuple[Basic | None, Findings]]:
    """Part findings by the cells of the network that may hold their symbolic observations."""
    cells = symbolic_cells(findings.observed, refined(model.grids, findings.likelihoods))
    return [(when, Findings(observed, findings.likelihoods)) for when, observed in cells]


def symbolic_cells(
    observed: Observed, grids: Mapping[str, tuple[Cut, ...]]
) -> list[tuple[Basic | None, Observed]]:
    """Anchor each symbolic observation that has a grid in each of its cells."""
    symbolic = {v: x for v, x in symbolic_points(observed).items() if v.name in grids}
    if not symbolic:
        return [(None, observed)]
    import sympy

    count = math.prod(len(grids[str(variable.name)]) - 1 for variable in symbolic)
    check_size(count, MAX_CASES, "pieces", "Leave fewer observations symbolic.")
    choices = [
        point_cases(point, grids[str(variable.name)]) for variable, point in symbolic.items()
    ]
    result = []
    for choice in itertools.product(*choices):
        conditions, points = zip(*choice, strict=True)
        result.append((sympy.And(*conditions), observed | dict(zip(symbolic, points, strict=True))))
    return result


def point_cases(point: Point, cuts: tuple[Cut, ...]) -> list[tuple[Basic, Point]]:
    """Return, for each cell between `cuts`, the condition that a symbolic point is in it."""
    from symmte.symbolic.numbers import to_sympy
    from symmte.symbolic.piecewise import condition_to_sympy

    symbol = to_sympy(point.value)
    return [
        (
            condition_to_sympy(symbol, cell),
            Point(cell.low.value if cell.is_point else point.value, cell.inner_point()),
        )
        for cell in spans(cuts)
    ]


def by_cases(answers: Sequence[tuple[Basic | None, Expr]], otherwise: Expr | None = None) -> Expr:
    """Join the answers of several cases, each with its condition, into one expression."""
    if answers and answers[0][0] is None:
        return answers[0][1]
    import sympy

    last = [] if otherwise is None else [(otherwise, True)]
    pieces = [(value, condition) for condition, value in answers]
    return sympy.Piecewise(*pieces, *last, evaluate=False)
