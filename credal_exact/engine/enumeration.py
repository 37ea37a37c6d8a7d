"""The definition of the answer: try every Bayesian network of the strong extension.

It is the reference for the other methods, and shares no pruning or elimination with them.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from _exact_core.budget import check_size
from credal_exact.engine.factors import ADVICE, Choice, reserve
from credal_exact.engine.problems import Objective, Problem, Solution
from credal_exact.model.arrays import Array
from credal_exact.model.effort import spend

_MAX_ENTRIES = 4_000_000
_MAX_TERMS = 1_000_000_000

# One free choice: a variable, and its row, or None for the whole of an extensive set.
Axis = tuple[int, int | None]


def enumerate_members(problem: Problem, objectives: Sequence[Objective]) -> list[Solution]:
    """Return the best member of the strong extension for each objective."""
    axes = _axes(problem)
    shape = tuple(axes.values())
    joints = joint_of_each_member(problem, axes).reshape(-1, math.prod(shape))
    denominator = math.prod(problem.nodes[v].integers[1] for v in problem.ancestors)
    masses = joints.sum(axis=0) if problem.conditional else [denominator] * joints.shape[1]
    solutions = []
    for payoffs, scale, sense in objectives:
        spend(4 * joints.size)
        best, best_total, best_mass = 0, 0, 0
        for member, (total, mass) in enumerate(zip(payoffs.ravel() @ joints, masses, strict=True)):
            # The regular extension ignores the members under which the evidence is impossible.
            if mass and (not best_mass or sense * (total * best_mass - best_total * mass) > 0):
                best, best_total, best_mass = member, total, mass
        vertices = dict(zip(axes, map(int, np.unravel_index(best, shape)), strict=True))
        solutions.append(
            Solution(Fraction(best_total, best_mass * scale), _choice(problem, vertices))
        )
    return solutions


def joint_of_each_member(problem: Problem, axes: dict[Axis, int]) -> Array:
    """Return the numerators of p(targets, evidence), with a further axis for each free choice."""
    variables = problem.ancestors
    shape = (*(problem.sizes[v] for v in problem.targets), *axes.values())
    ranges = [
        [problem.known[v]] if v in problem.known else range(problem.sizes[v]) for v in variables
    ]
    reserve(
        math.prod(shape), math.prod(problem.nodes[v].integers[1] for v in variables), _MAX_ENTRIES
    )
    terms = math.prod(map(len, ranges)) * (math.prod(axes.values()) + 100 * len(variables))
    check_size(terms, _MAX_TERMS, "steps to enumerate", ADVICE)
    joints = np.zeros(shape, object)
    for configuration in itertools.product(*ranges):
        states = dict(zip(variables, configuration, strict=True))
        term = np.ones([1] * len(axes), object)
        for variable in variables:
            node, row = problem.nodes[variable], 0
            for parent in problem.parents[variable]:
                row = row * problem.sizes[parent] + states[parent]
            entries = node.integers[0].T[tuple(states[v] for v in problem.family(variable)[::-1])]
            own = (variable, None if node.extensive else row)
            layout = [count if axis == own else 1 for axis, count in axes.items()]
            term = term * entries[: len(node.rows[row])].reshape(layout)
        spend(math.prod(axes.values()) + 100 * len(variables))
        joints[tuple(states[v] for v in problem.targets)] += term
    return joints


def _axes(problem: Problem) -> dict[Axis, int]:
    """Count the vertices of each choice that fits the evidence. A dummy keeps arrays arrays."""
    counts: dict[Axis, int] = {}
    for variable in problem.ancestors:
        node = problem.nodes[variable]
        for row in problem.row_numbers(variable).ravel().tolist():
            counts[variable, None if node.extensive else row] = len(node.rows[row])
    return {axis: count for axis, count in counts.items() if count > 1} or {(-1, None): 1}


def _choice(problem: Problem, vertices: dict[Axis, int]) -> Choice:
    choice = {v: np.zeros(len(problem.nodes[v].rows), int) for v in problem.ancestors}
    for (variable, row), vertex in vertices.items():
        if vertex:
            choice[variable][slice(None) if row is None else row] = vertex
    return choice
