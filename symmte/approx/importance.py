"""Independent samples: from a density, from a network, and with importance weights."""

from __future__ import annotations

import math

import numpy as np

from _exact_core.budget import time_limit
from _exact_core.errors import QueryError
from _exact_core.names import ByName
from symmte.algebra.potentials import Array
from symmte.algebra.variables import Variable
from symmte.approx.estimates import Sampled, generator_for
from symmte.approx.exact_pruning import choose_setting
from symmte.approx.fitting import effective_size
from symmte.approx.proposals import DEFAULT_MAX_CELLS, Proposal
from symmte.approx.questions import DensityLike, Question, Targets, model_of, numeric_tree
from symmte.engine.float_trees import Columns
from symmte.engine.forward import sample_network, weighted_sample
from symmte.engine.sampling import Seed, check_count, seeded
from symmte.model.conditionals import Conditional, Rules
from symmte.model.evidence import Evidence
from symmte.model.problem import Model
from symmte.network import Network
from symmte.paper.simulation import log_sum


class Weighted(Sampled):
    """Posteriors from weighted samples. `log_probability` estimates that of the evidence."""

    def __init__(
        self, question: Question, columns: Columns, log_weights: Array, pieces: int | None
    ) -> None:
        question.check_weights(log_weights)
        log_total = float(log_sum(log_weights))
        self.log_probability = log_total - math.log(len(log_weights))
        super().__init__(question, columns, np.exp(log_weights - log_total), pieces)

    def _assess(self, variable: Variable, series: list[Array]) -> list[float]:
        self.effective_sample_size[variable.name] = effective_size(self.weights)
        deviations = [values - self.weights @ values for values in series]
        return [float(np.linalg.norm(self.weights * each)) for each in deviations]


def sample_density(density: DensityLike, size: int, seed: Seed = None) -> Array:
    """Draw `size` values from a mixed tree or a posterior over one variable, as in section 6.1.

    The tree need not be normalised.

    >>> import sympy, symmte
    >>> x = sympy.Symbol("x")
    >>> density = symmte.MixedTree.from_sympy(3 - sympy.exp(x), [symmte.Continuous(x, 0, 1)])
    >>> print(sample_density(density, 100_000, seed=1).mean().round(2))
    0.39
    """
    tree = numeric_tree(density, "Sampling")
    if len(tree.variables) != 1:
        raise QueryError(f"This needs a density of one variable, not {density!r:.60}.")
    [variable] = tree.variables
    model = Model([Conditional(variable, (), tree.root, Rules(normalize=True))])
    return sample_network(model, size, seeded(seed))[variable.name]


def forward_sample(
    net: Network, size: int, seed: Seed = None, *, timeout: float | None = None
) -> ByName[Array]:
    """Draw `size` joint values of all variables, as `net.sample` does, but as an array for each.

    >>> import symmte
    >>> forward_sample(symmte.example("garden"), 5, seed=1)["Soil"].shape
    (5,)
    """
    with time_limit(timeout):
        columns = sample_network(model_of(net), size, seeded(seed))
    return ByName((name, columns[name]) for name in net)


def likelihood_weighting(
    net: Network,
    evidence: Evidence = None,
    samples: int = 5000,
    *,
    pieces: int | None = None,
    seed: Seed = None,
    targets: Targets = None,
    timeout: float | None = None,
) -> Weighted:
    """Estimate posteriors from forward samples, each weighted by the likelihood of the evidence.

    A density is fitted with `pieces` equal pieces, or by default with the network's own cuts.
    If no sample agrees with evidence that is possible, this raises `BudgetExceededError`.

    >>> import symmte
    >>> found = likelihood_weighting(symmte.example("garden"), {"Soil": 1.5}, seed=1)
    >>> round(found["Rain"]["yes"], 1)
    0.5
    """
    generator = generator_for(samples, pieces, seed)
    with time_limit(timeout):
        question = Question(net, evidence, targets, "likelihood weighting", sloped=True)
        found = weighted_sample(question.model, question.findings, samples, generator)
        return Weighted(question, *found, pieces)


def importance_sampling(
    net: Network,
    evidence: Evidence = None,
    samples: int = 5000,
    *,
    alpha: int | None = 2,
    eps_join: float = 0,
    eps_dis: float = 0,
    setting: str | None = None,
    max_cells: int = DEFAULT_MAX_CELLS,
    pieces: int | None = None,
    seed: Seed = None,
    targets: Targets = None,
    timeout: float | None = None,
) -> Weighted:
    """Do as `likelihood_weighting`, but sample backwards through a pruned variable elimination.

    The pruning is that of `penniless`, and a product of more than `max_cells` cells is taken in
    parts. Neither biases the estimates: they only make the weights less even. With sloped
    regions or deterministic variables nothing can be pruned, and the samples are drawn forward.

    >>> import symmte
    >>> found = importance_sampling(symmte.example("garden"), {"Soil": 1.5}, seed=1)
    >>> round(found["Rain"]["yes"], 1), round(found.effective_sample_size["Rain"])
    (0.5, 5000)
    """
    chosen = choose_setting(setting, alpha, eps_join, eps_dis)
    check_count(max_cells, "max_cells", 1)
    generator = generator_for(samples, pieces, seed)
    with time_limit(timeout), np.errstate(all="ignore"):
        question = Question(net, evidence, targets, "importance sampling", sloped=True)
        if question.is_sloped:
            found = weighted_sample(question.model, question.findings, samples, generator)
            return Weighted(question, *found, pieces)
        proposal = Proposal(question, chosen, max_cells)
        particles, log_weights = proposal.draw(samples, generator)
        return Weighted(question, proposal.finish(particles, generator), log_weights, pieces)
