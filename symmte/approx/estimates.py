"""From samples to posteriors, with their standard errors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from _exact_core.budget import check_time
from _exact_core.names import ByName
from _exact_core.rationals import to_rational
from symmte.algebra import trees
from symmte.algebra.intervals import Cut
from symmte.algebra.leaves import ONE_LEAF, Leaf
from symmte.algebra.pieces import PieceSum
from symmte.algebra.potentials import Array
from symmte.algebra.trees import Tree
from symmte.algebra.variables import Continuous, Discrete, Variable
from symmte.approx.fitting import check_pieces, equal_cuts, fit_pieces, growing_cuts
from symmte.approx.questions import Approximation, Question
from symmte.engine.float_trees import Columns
from symmte.engine.forward import atom_at
from symmte.engine.sampling import Seed, as_given, check_count, seeded
from symmte.engine.sloped.observations import equation


class Sampled(Approximation):
    """Posteriors estimated from a sample. Each of these is a dict by variable:

    - `samples`: the values drawn, whose common `weights` add up to 1;
    - `standard_errors`: that of the mean, or a dict with that of each state's probability;
    - `effective_sample_size`: the number of independent draws that would do as well.
    """

    samples: ByName[Array]
    weights: Array
    standard_errors: ByName[float | ByName[float]]
    effective_sample_size: ByName[float]

    def __init__(
        self, question: Question, columns: Columns, weights: Array, pieces: int | None
    ) -> None:
        self.weights = weights
        self.samples, self.standard_errors = ByName(), ByName()
        self.effective_sample_size = ByName()
        marginals = {}
        for variable in question.targets:
            check_time()
            values = columns[variable.name]
            self.samples[variable.name] = as_given(values, variable)
            marginals[variable] = self._marginal(variable, values, question, pieces)
            if isinstance(variable, Discrete):
                series = [values == state for state in range(len(variable.states))]
                errors = zip(variable.states, self._assess(variable, series), strict=True)
                self.standard_errors[variable.name] = ByName(errors)
            else:
                [self.standard_errors[variable.name]] = self._assess(variable, [values])
        super().__init__(question, marginals)

    def _marginal(
        self, variable: Variable, values: Array, question: Question, pieces: int | None
    ) -> Tree | PieceSum:
        if isinstance(variable, Continuous):
            fit = partial(_fitted, variable, question.grids[variable.name], pieces)
            if question.is_sloped:
                return _with_atoms(variable, values, self.weights, fit)
            return fit(values, self.weights)
        assert isinstance(variable, Discrete)
        shares = np.bincount(values, self.weights, len(variable.states))
        return trees.split(variable, [Leaf.constant(to_rational(float(p))) for p in shares])

    def _assess(self, variable: Variable, series: list[Array]) -> list[float]:
        """Record a variable's diagnostics, and return the standard error of each series' mean."""
        raise NotImplementedError


def _fitted(
    variable: Continuous, grid: Sequence[Cut], pieces: int | None, values: Array, weights: Array
) -> Tree:
    """Fit a density of mass 1, with so many equal `pieces` or else with the cuts of `grid`."""
    cuts = growing_cuts(grid, values, weights) if pieces is None else ()
    if not any(cut.is_finite for cut in cuts):
        cuts = equal_cuts(variable, pieces or 2, values, weights)
    return fit_pieces(variable, cuts, values, weights)


def _with_atoms(
    variable: Continuous, values: Array, weights: Array, fit: Callable[[Array, Array], Tree]
) -> Tree | PieceSum:
    """Make an atom of each value that recurs, and `fit` a density to the others."""
    values, weights = values[weights > 0], weights[weights > 0]
    distinct, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    if (alone := counts[places] == 1).all():
        return fit(values, weights)

    def weighted(tree: Tree, mass: float) -> PieceSum:
        return PieceSum.of(trees.scale(tree, to_rational(float(mass))), [variable])

    parts = [
        equation(Leaf.constant(atom_at(value)), [variable], variable) * weighted(ONE_LEAF, mass)
        for value, mass, count in zip(distinct, np.bincount(places, weights), counts, strict=True)
        if count > 1
    ]
    if alone.any():
        parts.append(weighted(fit(values[alone], weights[alone]), weights[alone].sum()))
    return PieceSum(parts[0].names, [piece for part in parts for piece in part.pieces])


def generator_for(samples: int, pieces: int | None, seed: Seed) -> np.random.Generator:
    """Check the options that all samplers have, and return the generator for `seed`."""
    check_count(samples, "The number of samples", 1)
    if pieces is not None:
        check_pieces(pieces)
    return seeded(seed)
