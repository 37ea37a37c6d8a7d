"""The order in which the search's bound takes the sets in, and the layout of each step."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from _exact_core.budget import check_size, check_time
from _exact_core.errors import BudgetExceededError
from credal_exact.engine.factors import ADVICE, FactorSet, Member, Scope
from credal_exact.model.arrays import Array

# Of the many children of one variable, only so many are compared at each step.
_MAX_CANDIDATES = 100


class Stage(NamedTuple):
    """The step that multiplies one set in, and sums out the variables that only it still has.

    Its table has the axes group, option, `layout`. The rows are those summed and those kept.
    """

    factor: FactorSet
    layout: Scope
    summed_rows: int
    kept_rows: int
    shape_after: tuple[int, ...]
    terms: int
    bits_before: int
    # Labels for einsum: of the table's variables, the function before, the rows summed, and after.
    own: list[int]
    before: list[int]
    summed: list[int]
    after: list[int]

    @property
    def is_tight(self) -> bool:
        """Whether each choice has just one context, so that the bound loses nothing here."""
        groups, options = self.factor.table.shape[:2]
        rows = self.kept_rows if groups == 1 else 1
        return bool(groups * options == 1 or math.prod(self.shape_after) == rows)

    def products(self, table: Array) -> int:
        """Count the multiplications that this stage takes with `table`, a part of its own."""
        return int(table.shape[0] * table.shape[1] * self.terms * math.prod(self.shape_after))

    def table(self) -> Array:
        """Return the set's table in this stage's layout."""
        return self.factor.table.transpose(
            0, 1, *(2 + self.factor.scope.index(v) for v in self.layout)
        )

    def member(self, group: int, options: Array) -> Member:
        """Return the member of the set that picks `options`, which are in this stage's layout."""
        rows, sizes = self.layout[: len(self.factor.separate)], self.factor.sizes
        return Member(
            group, options.reshape([sizes[v] for v in rows]).transpose(np.argsort(rows)).ravel()
        )


def schedule(factors: Sequence[FactorSet], targets: Scope, limit: int) -> list[Stage]:
    """Order the sets, and lay out a stage for each.

    A row that comes before its children may pick by its own state, which loosens the bound. Putting
    children strictly first prevents that, but carries the targets along as a context. Without loops
    the first fault is the quicker to branch away, and with loops the second.
    """
    links = sum(len(factor.scope) - 1 for factor in factors)
    is_tree = bool(targets) and links < len({v for factor in factors for v in factor.scope})
    try:
        return _stages(factors, targets, limit, children_first=not is_tree)
    except BudgetExceededError:
        return _stages(factors, targets, limit, children_first=is_tree)


def _stages(
    factors: Sequence[FactorSet], targets: Scope, limit: int, children_first: bool
) -> list[Stage]:
    sizes = {v: size for factor in factors for v, size in factor.sizes.items()}
    stages, scope, bits, entries, tight = [], targets, 0, 0, True
    for factor, gone in _absorption_order(factors, targets, sizes, children_first):
        stage, scope = _stage(factor, scope, gone, sizes, bits)
        stages.append(stage)
        # A timeout cannot interrupt a stage. Unless all are tight, a pass keeps the worths of each.
        bits, tight = bits + factor.denominator.bit_length(), tight and stage.is_tight
        worths = factor.groups * factor.options * math.prod(stage.shape_after)
        entries += (own := worths * stage.summed_rows * (1 + bits // 400))
        size = max(own if tight else entries, worths * stage.terms)
        check_size(size, limit, "table entries to search", ADVICE)
    return stages


def _absorption_order(
    factors: Sequence[FactorSet], targets: Scope, sizes: dict[int, int], children_first: bool
) -> Iterator[tuple[FactorSet, set[int]]]:
    """Yield each set, and the variables that no later set has. Greedily keep the contexts few."""
    holders: dict[int, set[int]] = {}
    for place, factor in enumerate(factors):
        for variable in factor.scope:
            holders.setdefault(variable, set()).add(place)
    pending, scope = dict(enumerate(factors)), set(targets)

    def has_children(place: int) -> bool:
        return any(len(holders[v]) > 1 for v in factors[place].heads)

    def cost(place: int) -> tuple[bool, int, bool, int]:
        factor = factors[place]
        gone = {v for v in factor.scope if len(holders[v]) == 1}
        left = math.prod(sizes[v] for v in scope.union(factor.scope) - gone)
        return has_children(place), left, factor.options > 1, factor.groups

    while pending:
        check_time()
        near = sorted({place for variable in scope for place in holders[variable]})
        place = min(near[-_MAX_CANDIDATES:] or [next(reversed(pending))], key=cost)
        passed = set()
        while children_first and has_children(place):
            passed.add(place)
            children = set().union(*(holders[v] for v in factors[place].heads)) - passed
            if not children:  # elimination has made two sets each other's children
                break
            place = min(sorted(children)[-_MAX_CANDIDATES:], key=cost)
        factor = pending.pop(place)
        for variable in factor.scope:
            holders[variable].remove(place)
        gone = {v for v in factor.scope if not holders[v]}
        scope = scope.union(factor.scope) - gone
        yield factor, gone


def _stage(
    factor: FactorSet, scope: Scope, gone: set[int], sizes: dict[int, int], bits: int
) -> tuple[Stage, Scope]:
    summed = tuple(v for v in factor.separate if v in gone)
    kept = tuple(v for v in factor.separate if v not in gone)
    labels = {v: label for label, v in enumerate(dict.fromkeys(scope + factor.scope), 2)}
    after = kept + tuple(v for v in labels if v not in gone and v not in kept)
    layout = summed + kept + factor.joint
    stage = Stage(
        factor,
        layout,
        math.prod(sizes[v] for v in summed),
        math.prod(sizes[v] for v in kept),
        tuple(sizes[v] for v in after),
        math.prod(sizes[v] for v in gone),
        bits,
        *([labels[v] for v in part] for part in (layout, scope, summed, after)),
    )
    return stage, after
