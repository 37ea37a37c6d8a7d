"""From samples to posteriors, with their standard errors."""

from __future__ import annotations

import numpy as np

from _exact_core.budget import check_time
from _exact_core.names import ByName
from _exact_core.rationals import to_rational
from symmte.algebra import trees
from symmte.algebra.leaves import Leaf
from symmte.algebra.potentials import Array
from symmte.algebra.trees import Tree
from symmte.algebra.variables import Continuous, Discrete, Variable
from symmte.approx.fitting import check_pieces, equal_cuts, fit_pieces, growing_cuts
from symmte.approx.questions import Approximation, Question
from symmte.engine.float_trees import Columns
from symmte.engine.sampling import Seed, as_given, check_count, seeded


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
        self,
        question: Question,
        columns: Columns,
        weights: Array,
        pieces: int | None,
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
    ) -> Tree:
        if isinstance(variable, Continuous):
            if pieces is None:
                cuts = growing_cuts(question.grids[variable.name], values, self.weights)
            else:
                cuts = equal_cuts(variable, pieces, values, self.weights)
            return fit_pieces(variable, cuts, values, self.weights)
        assert isinstance(variable, Discrete)
        shares = np.bincount(values, self.weights, len(variable.states))
        return trees.split(variable, [Leaf.constant(to_rational(float(p))) for p in shares])

    def _assess(self, variable: Variable, series: list[Array]) -> list[float]:
        """Record a variable's diagnostics, and return the standard error of each series' mean."""
        raise NotImplementedError


def generator_for(samples: int, pieces: int | None, seed: Seed) -> np.random.Generator:
    """Check the options that all samplers have, and return the generator for `seed`."""
    check_count(samples, "The number of samples", 1)
    if pieces is not None:
        check_pieces(pieces)
    return seeded(seed)
