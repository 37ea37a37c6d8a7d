"""Seeded samples from a posterior or from a network, one variable after another."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np
from numpy.random import Generator

from _exact_core.aliases import Name
from _exact_core.budget import check_size, check_time
from _exact_core.errors import QueryError
from symmte.algebra.expressions import evaluate
from symmte.algebra.potentials import Array
from symmte.algebra.trees import Point, Tree
from symmte.algebra.variables import Continuous, Discrete, Variable
from symmte.engine.distribution import Component, Distribution
from symmte.engine.float_densities import FloatDensity
from symmte.engine.float_trees import Columns, FloatTree
from symmte.numbers.domains import EXACT
from symmte.numbers.signs import to_float
from symmte.paper.operations import marginalize_out
from symmte.paper.simulation import Univariate, log_sum

Seed: TypeAlias = int | np.random.SeedSequence | Generator | None

MAX_VALUES = 100_000_000  # samples times variables
_BLOCK = 2**18  # the most terms that one array operation makes


def check_count(value: object, what: str, least: int = 0) -> None:
    """Refuse anything but a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        raise QueryError(f"{what} must be a whole number of at least {least}, not {value!r}.")


def check_sample_size(size: int, variables: int) -> None:
    """Refuse a sample that has no whole size, or too many values."""
    check_count(size, "The size of a sample")
    check_size(size * variables, MAX_VALUES, "sampled values", "Draw several smaller samples.")


def seeded(seed: Seed) -> Generator:
    """Return a generator of its own for `seed`. None gives a fresh one."""
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise QueryError(f"A seed is a whole number of at least 0, not {seed!r}.") from None


def blocks(size: int, terms: int) -> Iterator[slice]:
    """Part `size` samples, each of so many `terms`, into blocks that take little memory."""
    step = max(1, _BLOCK // terms)
    for start in range(0, size, step):
        check_time()
        yield slice(start, min(start + step, size))


def draw(
    tree: Tree, variables: Sequence[Variable], columns: Columns, size: int, generator: Generator
) -> tuple[Array, Array]:
    """Draw the last of `variables` in proportion to `tree`, given the others in `columns`.

    Return the values, and the logarithm of the tree's mass over that variable in each sample.
    """
    *others, own = variables
    if isinstance(own, Continuous):
        density = FloatDensity(tree, own, variables)
    else:
        assert isinstance(own, Discrete)
        table, states = FloatTree(tree, variables), np.arange(len(own.states))
    values = np.empty(size, float if isinstance(own, Continuous) else np.intp)
    log_masses = np.empty(size)
    for block in blocks(size, density.size if isinstance(own, Continuous) else 8 * len(states)):
        given, count = {v.name: columns[v.name][block] for v in others}, block.stop - block.start
        if isinstance(own, Continuous):
            f = density.given(given, count)
        else:
            f = Univariate(table.along(given, count, own.name, states))
        (_, values[block]), log_masses[block] = f.draw(generator), log_sum(f.log_masses)
    return values, log_masses


def constant_column(value: int | Point, size: int) -> Array:
    """Return the column of an observed variable."""
    return np.full(size, to_float(value.value) if isinstance(value, Point) else value)


def as_given(values: Array, variable: Variable) -> Array:
    """Turn the positions of states into the states, and leave points as they are."""
    if isinstance(variable, Discrete):
        return np.asarray(np.array(variable.states, dtype=object)[values])
    return values


def sample(distribution: Distribution, size: int, generator: Generator) -> dict[Name, Array]:
    """Draw `size` joint values from a posterior. Continuous ones are floats."""
    check_sample_size(size, len(distribution.variables))
    columns = {v.name: constant_column(x, size) for v, x in distribution.observed.items()}
    for variable in distribution.free:
        columns[variable.name] = np.zeros(
            size, np.intp if isinstance(variable, Discrete) else float
        )
    components = distribution.components()
    masses = np.array([to_float(component.mass) for component in components])
    many = len(components) > 1
    chosen = (
        generator.choice(len(masses), size, p=masses / masses.sum()) if many else np.zeros(size)
    )
    for number, component in enumerate(components):
        rows = np.flatnonzero(chosen == number)
        for name, values in _drawn(component, len(rows), generator).items() if len(rows) else ():
            columns[name][rows] = values
    return {v.name: as_given(columns[v.name], v) for v in distribution.variables}


def _drawn(component: Component, size: int, generator: Generator) -> dict[Name, Array]:
    """Draw each free variable given the earlier ones, and then compute the determined ones."""
    _, tree, free, determined = component
    columns: dict[Name, Array] = {}
    marginals = [tree]
    for variable in free[:0:-1]:
        marginals.append(marginalize_out(marginals[-1], [variable], EXACT))
    with np.errstate(all="ignore"):
        for count, own in enumerate(free, 1):
            columns[own.name], _ = draw(marginals.pop(), free[:count], columns, size, generator)
    for name, expression in determined:
        columns[name] = np.broadcast_to(evaluate(expression, columns), size)
    return columns
