"""Forward sampling: each variable is drawn given its parents, and evidence becomes a weight."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np
from flint import fmpq
from numpy.random import Generator

from _exact_core.aliases import Name
from _exact_core.errors import QueryError
from _exact_core.rationals import to_rational
from symmte.algebra.expressions import evaluate
from symmte.algebra.potentials import SYMBOLIC, Array, Potential
from symmte.algebra.trees import Tree
from symmte.algebra.variables import Continuous, Variable
from symmte.engine.equations import Equations
from symmte.engine.float_trees import Columns, FloatTree, piece_numbers
from symmte.engine.sampling import as_given, blocks, check_sample_size, constant_column, draw
from symmte.model.conditionals import ConditionalTable
from symmte.model.deterministic import Deterministic
from symmte.model.problem import Event, Findings, Model
from symmte.numbers.domains import EXACT
from symmte.numbers.signs import simplest_between
from symmte.paper.operations import product
from symmte.paper.simulation import choose

_log = np.frompyfunc(lambda whole: math.log(whole) if whole else -math.inf, 1, 1)

# A solved variable is moved by this share of its value, so that both sides of a kink are sampled.
_JITTER = 1e-10


def sample_network(model: Model, size: int, generator: Generator) -> dict[Name, Array]:
    """Draw `size` joint values of all variables. Discrete ones are given as their states."""
    for potential in model.potentials:
        name = potential.variables[-1].name
        if potential.complexity == SYMBOLIC:
            raise QueryError(f"A sample needs numbers, but {name} has a symbol. Use subs first.")
        if potential.head is None:
            raise QueryError(
                f"The conditional of {name} does not have mass 1, so samples need weights. "
                "Use symmte.approx.likelihood_weighting."
            )
    columns, _ = weighted_sample(model, Findings(), size, generator)
    return _as_given(columns, model.variables)


@np.errstate(all="ignore")
def weighted_sample(
    model: Model, findings: Findings, size: int, generator: Generator
) -> tuple[dict[Name, Array], Array]:
    """Draw the unobserved variables, parents first. Return the logarithm of each weight too.

    The mean weight estimates the probability of the evidence. A likelihood of one unobserved
    variable guides the draws of that variable, and the other likelihoods only weigh.
    """
    check_sample_size(size, len(model.variables))
    columns = {v.name: constant_column(x, size) for v, x in findings.observed.items()}
    equations, log_weights = Equations(model, findings, size, generator), np.zeros(size)
    pending = list(findings.likelihoods)
    for variable, potential in zip(model.variables, model.potentials, strict=True):
        guides = [each for each in pending if each.variables == (variable,) and not each.is_sloped]
        if isinstance(potential, Deterministic):
            if variable not in findings.observed:
                columns[variable.name] = _function_values(potential, columns, size)
        elif variable in findings.observed:
            log_weights += _log_values(potential, findings, columns, size)
        elif isinstance(potential, ConditionalTable) and not guides:
            rows = _log_table(potential, columns, len(potential.parents)).T
            rows = np.broadcast_to(rows[:, None] if rows.ndim == 1 else rows, (len(rows), size))
            chosen = [choose(rows[:, block], generator) for block in blocks(size, len(rows))]
            columns[variable.name] = np.concatenate([np.zeros(0, np.intp), *chosen])
        else:
            solved, solutions = equations.solutions(variable.name, columns)
            guides = [] if len(solved) else guides
            tree, variables = findings.restricted(potential)
            tree = product([tree, *(guide.tree for guide in guides)], EXACT)
            pending = [each for each in pending if each not in guides]
            values, log_masses = draw(tree, variables, columns, size, generator)
            log_masses = log_masses if guides or potential.head is None else np.zeros(size)
            columns[variable.name] = values
            if len(solved):
                jitter = generator.uniform(-_JITTER, _JITTER, len(solved))
                values[solved] = solutions + jitter * np.maximum(1, abs(solutions))
                log_masses[solved] = _log_densities(tree, variables, columns, solved)
            log_weights += log_masses
    jittered = _as_given(columns, model.variables if model.is_sloped else [])
    if any(guess.solved for guess in equations.guesses):
        _remove_jitter(model, findings, equations, columns, size)
    for likelihood in pending:
        log_weights += _log_values(likelihood, findings, columns, size)
    return columns, equations.weigh(log_weights, jittered) if model.is_sloped else log_weights


def _remove_jitter(
    model: Model, findings: Findings, equations: Equations, columns: dict[Name, Array], size: int
) -> None:
    """Put solved variables back on their planes. What jumps there keeps the side that it took."""
    for variable, potential in zip(model.variables, model.potentials, strict=True):
        if isinstance(variable, Continuous) and variable not in findings.observed:
            values = columns[variable.name] = columns[variable.name].copy()
            rows, solutions = equations.solutions(variable.name, columns)
            values[rows] = np.clip(solutions, variable.span.low.rank, variable.span.high.rank)
            if isinstance(potential, Deterministic):
                again = _function_values(potential, columns, size)
                np.copyto(values, again, where=np.isclose(again, values, atol=1000 * _JITTER))


def _function_values(function: Deterministic, columns: Columns, size: int) -> Array:
    values = evaluate(function.expression, _as_given(columns, function.variables[:-1]))
    return _with_clean_atoms(np.broadcast_to(values, size))


def _as_given(columns: Columns, variables: Iterable[Variable]) -> dict[Name, Array]:
    return {variable.name: as_given(columns[variable.name], variable) for variable in variables}


def _with_clean_atoms(values: Array) -> Array:
    """Undo the rounding errors in values that recur, so that an atom is one and the same float."""
    distinct, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    for place in np.flatnonzero(counts > 1):
        distinct[place] = float(atom_at(distinct[place]))
    return np.asarray(distinct[places])


def atom_at(value: float) -> fmpq:
    """Return the simplest rational that rounding errors could have turned into `value`."""
    exact = to_rational(float(value))
    return simplest_between(exact - abs(exact) / 10**14, exact + abs(exact) / 10**14)


def _log_densities(tree: Tree, variables: list[Variable], columns: Columns, rows: Array) -> Array:
    """Weigh some rows by the density of the last variable, and move it into its range."""
    own = variables[-1]
    assert isinstance(own, Continuous)
    inside = piece_numbers(own.span, columns[own.name][rows]) == 0
    np.clip(columns[own.name], own.span.low.rank, own.span.high.rank, out=columns[own.name])
    given = {variable.name: columns[variable.name][rows] for variable in variables}
    return np.where(inside, FloatTree(tree, variables).log_values(given, len(rows)), -np.inf)


def _log_table(table: ConditionalTable, columns: Columns, axes: int) -> Array:
    """Return the logarithms of a table, at the states in `columns` of its first so many axes."""
    logs = _log(table.numerators).astype(float) - math.log(table.denominator)
    return np.asarray(logs[tuple([columns[v.name] for v in table.variables[:axes]])])


def _log_values(potential: Potential, findings: Findings, columns: Columns, size: int) -> Array:
    """Return the logarithm of a potential at each sample."""
    if isinstance(potential, ConditionalTable):
        return _log_table(potential, columns, len(potential.variables))
    if isinstance(potential, Event):
        holds = evaluate(potential.condition, _as_given(columns, potential.variables))
        return np.where(holds, 0, -np.inf)
    tree, variables = findings.restricted(potential)
    return FloatTree(tree, variables).log_values(columns, size)
