"""From the tables and formulas that users write to checked conditionals."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from flint import fmpq

from _exact_core.errors import ModelError, Problems
from _exact_core.labels import Axes, is_pandas, split_table
from _exact_core.rows import Adjustment, describe_row, largest, normalize_row
from symmte.algebra import trees
from symmte.algebra.potentials import tree_complexity
from symmte.algebra.trees import Region, Tree
from symmte.algebra.variables import Discrete, Variable, is_sympy
from symmte.model.conditionals import Conditional, ConditionalTable, Rules, row_name
from symmte.model.ranges import refuse_uncovered
from symmte.model.validation import Slack
from symmte.model.values import ScopedTree, to_tree
from symmte.numbers.domains import EXACT

if TYPE_CHECKING:
    from sympy import Basic

_MAX_TABLE = 10**6  # a larger family stays a tree, which may be far smaller


def make_conditional(
    variable: Variable,
    parents: Sequence[Variable],
    tree: Tree,
    normalize: bool = False,
    slack: Slack | None = None,
    *,
    weights: bool = False,
    stored: bool = False,
) -> Conditional:
    """Check a tree and return it as a conditional, in the form of a table if it is one.

    `Rules` explains the options.
    """
    rules = Rules(normalize, weights, slack, stored)
    family = [member for member in (*parents, variable) if isinstance(member, Discrete)]
    is_table = len(family) > len(parents) and tree_complexity(tree) == 0
    if not is_table or math.prod(len(member.states) for member in family) > _MAX_TABLE:
        return Conditional(variable, parents, tree, rules)
    *given, child = family
    problems, rows, adjustments = Problems(), [], []
    for states in itertools.product(*(range(len(parent.states)) for parent in given)):
        at: dict[Variable, int] = dict(zip(given, states, strict=True))
        entries = [trees.value_at({**at, child: i}, tree, EXACT) for i in range(len(child.states))]
        if weights and not normalize and sum(entries) != 1:
            return Conditional(variable, parents, tree, rules)
        name = describe_row(child.name, [(p.name, p.states[at[p]]) for p in given])
        with problems.at(None):
            row, adjustment = normalize_row(entries, name, normalize)
            rows.append(row)
            adjustments.append(adjustment)
    problems.raise_if_any()
    table = ConditionalTable(child, given, rows)
    table.adjustment = largest(adjustments)
    return table


def from_rows(
    variable: Discrete, parents: Sequence[Discrete], rows: Sequence[Sequence[fmpq]], weights: bool
) -> Conditional:
    """Return the conditional of checked rows. Each sums to 1, unless they are `weights`."""
    if not weights:
        return ConditionalTable(variable, parents, rows)
    tree = trees.from_table((*parents, variable), itertools.chain(*rows))
    return make_conditional(variable, parents, tree, weights=True)


def conditional_from_definition(
    variable: Variable,
    parents: Sequence[Variable],
    definition: object,
    normalize: bool,
    weights: bool,
) -> Conditional:
    """Check the rows or densities that a user wrote, and return them as a conditional.

    Arithmetic on floats leaves noise in a formula, so that 1 − x/70.0 is negative at 70. If a
    definition is refused, it is read once more without that noise, which counts as a repair.
    """

    def read(reading: Callable[[Basic], Basic]) -> Conditional:
        tree = _tree_from_definition(variable, parents, definition, reading)
        return make_conditional(variable, parents, tree, normalize, weights=weights)

    try:
        return read(lambda formula: formula)
    except ModelError as refusal:
        from symmte.symbolic.float_noise import NOISE, without_noise

        try:
            conditional = read(without_noise)
        except ModelError:
            raise refusal from None
    repair = Adjustment(float(NOISE), f"P({variable.name})")
    conditional.adjustment = largest([conditional.adjustment, repair])
    return conditional


def _tree_from_definition(
    variable: Variable,
    parents: Sequence[Variable],
    definition: object,
    reading: Callable[[Basic], Basic],
) -> Tree:
    """Convert rows, nested by the states of the discrete parents, to one tree."""
    family = (*parents, variable)

    def build(part: object, remaining: list[Discrete], region: Region) -> Tree:
        if isinstance(part, np.ndarray):  # tolist() would give a float32 the digits of a float64
            part = list(np.asarray(part)) if part.ndim else part[()]
        name = row_name(variable, region)
        if remaining and not _is_row(part, variable):
            parent, *rest = remaining
            # A flat list is one of rows, whereas labels may go on to the variable's own states.
            axes = _axes(remaining if isinstance(part, Sequence) else [*remaining, variable])
            parts = split_table(part, axes, name)
            children = [
                build(each, rest, region.with_arc(parent, i)) for i, each in enumerate(parts)
            ]
            return trees.split(parent, children)
        if isinstance(variable, Discrete) and not isinstance(part, ScopedTree):
            entries = enumerate(split_table(part, _axes([variable]), name))
            return trees.split(
                variable, [formula(e, region.with_arc(variable, i), name) for i, e in entries]
            )
        return formula(part, region, name)

    def formula(part: object, region: Region, name: str) -> Tree:
        try:
            tree = to_tree(reading(part) if is_sympy(part) else part, family)
            if isinstance(part, ScopedTree):
                refuse_uncovered(tree)
        except ModelError as error:
            raise ModelError(f"{name}: {error}") from None
        return trees.restrict_to(tree, region)

    return build(
        definition, [parent for parent in parents if isinstance(parent, Discrete)], Region()
    )


def _is_nested(part: object) -> bool:
    containers = (Mapping, list, tuple, set, frozenset, np.ndarray)
    return isinstance(part, containers) or is_pandas(part)


def _is_row(part: object, variable: Variable) -> bool:
    """Tell whether `part` is one distribution, which then holds for all remaining parent states."""
    if isinstance(variable, Discrete) and isinstance(part, list | tuple):
        return not any(map(_is_nested, part))
    return not _is_nested(part)


def _axes(variables: Iterable[Variable]) -> Axes:
    return [(v.name, v.states) for v in variables if isinstance(v, Discrete)]
