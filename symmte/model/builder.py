"""From the tables and formulas that users write to checked conditionals."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from flint import fmpq

from _exact_core.errors import ModelError, Problems
from _exact_core.rows import describe_row, largest, normalize_row
from symmte.algebra import trees
from symmte.algebra.potentials import tree_complexity
from symmte.algebra.trees import Region, Tree
from symmte.algebra.variables import Discrete, Variable
from symmte.model.conditionals import Conditional, ConditionalTable, Rules
from symmte.model.mixed_tree import MixedTree
from symmte.model.validation import Slack
from symmte.model.values import to_tree
from symmte.numbers.domains import EXACT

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
        at: dict[Variable, Any] = dict(zip(given, states, strict=True))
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


def tree_from_definition(variable: Variable, parents: Sequence[Variable], definition: Any) -> Tree:
    """Convert rows, nested by the states of the discrete parents, to one tree."""
    family = (*parents, variable)

    def build(part: Any, remaining: list[Discrete], region: Region) -> Tree:
        part = part.tolist() if isinstance(part, np.ndarray) else part
        given = trees.describe(region)
        name = f"P({variable.name} | {given})" if given else f"P({variable.name})"
        if remaining and not _is_row(part, variable):
            parent, *rest = remaining
            parts = _by_state(part, remaining, name)
            children = [build(each, rest, {**region, parent: i}) for i, each in enumerate(parts)]
            return trees.split(parent, children)
        if isinstance(variable, Discrete) and not isinstance(part, MixedTree):
            entries = enumerate(_by_state(part, [variable], name))
            return trees.split(
                variable, [formula(e, {**region, variable: i}, name) for i, e in entries]
            )
        return formula(part, region, name)

    def formula(part: Any, region: Region, name: str) -> Tree:
        try:
            tree = to_tree(part, family)
        except ModelError as error:
            raise ModelError(f"{name}: {error}") from None
        for member, arc in region.items():
            tree = trees.restrict(tree, member, arc)
        return tree

    return build(definition, [parent for parent in parents if isinstance(parent, Discrete)], {})


def _is_nested(part: Any) -> bool:
    return isinstance(part, Mapping | list | tuple | np.ndarray)


def _is_row(part: Any, variable: Variable) -> bool:
    """Tell whether `part` is one distribution, which then holds for all remaining parent states."""
    if isinstance(variable, Discrete) and isinstance(part, list | tuple):
        return not any(map(_is_nested, part))
    return not _is_nested(part)


def _by_state(part: Any, variables: Sequence[Discrete], name: str) -> Sequence[Any]:
    """Part a list or a mapping by the states of the first of `variables`."""
    first, count = variables[0], len(variables[0].states)
    if isinstance(part, list | tuple):
        flat = math.prod(len(variable.states) for variable in variables)
        if len(part) == count:
            return part
        if len(part) == flat:  # one row after another, with the last parent fastest
            return [part[i * flat // count : (i + 1) * flat // count] for i in range(count)]
        raise ModelError(
            f"{name} needs {count} parts, one for each state of {first.name}, not {len(part)}."
        )
    if not isinstance(part, Mapping):
        raise ModelError(
            f"{name} needs a list or a dict, with a part for each state of {first.name}."
        )
    parts: dict[int, Any] = {}
    for key, value in part.items():
        state, *rest = key if isinstance(key, tuple) else (key,)
        if rest and isinstance(parts.setdefault(first.index(state), {}), dict):
            parts[first.index(state)][tuple(rest)] = value
        elif parts.setdefault(first.index(state), value) is not value:
            raise ModelError(f"{name} has two parts for {first.name}={state}.")
    if missing := [state for i, state in enumerate(first.states) if i not in parts]:
        raise ModelError(f"{name} has nothing for {first.name}={missing[0]}.")
    return [parts[i] for i in range(count)]
