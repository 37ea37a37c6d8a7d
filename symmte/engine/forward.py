"""Forward sampling: each variable is drawn given its parents, and evidence becomes a weight."""

from __future__ import annotations

import math

import numpy as np
from numpy.random import Generator

from _exact_core.aliases import Name
from _exact_core.errors import QueryError
from symmte.algebra.potentials import SYMBOLIC, Array, Potential
from symmte.engine.float_trees import Columns, FloatTree
from symmte.engine.sampling import as_given, blocks, check_sample_size, constant_column, draw
from symmte.model.conditionals import ConditionalTable
from symmte.model.problem import Findings, Model
from symmte.paper.operations import combine
from symmte.paper.simulation import choose

_log = np.frompyfunc(lambda whole: math.log(whole) if whole else -math.inf, 1, 1)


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
    return {v.name: as_given(columns[v.name], v) for v in model.variables}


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
    log_weights, pending = np.zeros(size), list(findings.likelihoods)
    for variable, potential in zip(model.variables, model.potentials, strict=True):
        guides = [each for each in pending if each.variables == (variable,)]
        if variable in findings.observed:
            log_weights += _log_values(potential, findings, columns, size)
        elif isinstance(potential, ConditionalTable) and not guides:
            rows = _log_table(potential, columns, len(potential.parents)).T
            rows = np.broadcast_to(rows.reshape(len(rows), -1), (len(rows), size))
            chosen = [choose(rows[:, block], generator) for block in blocks(size, len(rows))]
            columns[variable.name] = np.concatenate([np.zeros(0, np.intp), *chosen])
        else:
            tree, variables = findings.restricted(potential)
            for guide in guides:
                tree = combine(tree, guide.tree)
                pending.remove(guide)
            columns[variable.name], log_masses = draw(tree, variables, columns, size, generator)
            log_weights += log_masses if guides or potential.head is None else 0
    for likelihood in pending:
        log_weights += _log_values(likelihood, findings, columns, size)
    return columns, log_weights


def _log_table(table: ConditionalTable, columns: Columns, axes: int) -> Array:
    """Return the logarithms of a table, at the states in `columns` of its first so many axes."""
    logs = _log(table.numerators).astype(float) - math.log(table.denominator)
    return np.asarray(logs[tuple([columns[v.name] for v in table.variables[:axes]])])


def _log_values(potential: Potential, findings: Findings, columns: Columns, size: int) -> Array:
    """Return the logarithm of a potential at each sample."""
    if isinstance(potential, ConditionalTable):
        return _log_table(potential, columns, len(potential.variables))
    tree, variables = findings.restricted(potential)
    return FloatTree(tree, variables).log_values(columns, size)
