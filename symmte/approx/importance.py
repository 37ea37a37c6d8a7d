"""Independent samples: from a density, from a network, and with importance weights."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from _exact_core.budget import time_limit
from _exact_core.errors import BudgetExceededError, QueryError
from _exact_core.names import ByName
from symmte.algebra.potentials import Array
from symmte.algebra.variables import Variable
from symmte.approx.buckets import Particles
from symmte.approx.checks import check_count, seeded
from symmte.approx.estimates import Sampled, as_given, drawn
from symmte.approx.fitting import check_pieces, effective_size
from symmte.approx.mixtures import log_sum
from symmte.approx.proposals import DEFAULT_MAX_CELLS, Proposal, Space
from symmte.approx.pruning import Setting
from symmte.approx.questions import Question
from symmte.model.conditionals import Conditional, Rules
from symmte.model.mixed_tree import MixedTree
from symmte.network import Network


class Weighted(Sampled):
    """Posteriors from weighted samples. `log_probability` estimates that of the evidence."""

    log_probability: float

    def _assess(self, variable: Variable, series: list[Array]) -> list[float]:
        self.effective_sample_size[variable.name] = effective_size(self.weights)
        deviations = [values - self.weights @ values for values in series]
        return [float(np.linalg.norm(self.weights * each)) for each in deviations]


def sample_density(density: Any, size: int, seed: Any = None) -> Array:
    """Draw `size` values from a mixed tree or a posterior over one variable, as in section 6.1.

    The tree need not be normalised.

    >>> import sympy, symmte
    >>> x = sympy.Symbol("x")
    >>> density = symmte.MixedTree.from_sympy(3 - sympy.exp(x), [symmte.Continuous(x, 0, 1)])
    >>> print(sample_density(density, 100_000, seed=1).mean().round(2))
    0.39
    """
    tree = getattr(density, "tree", density)
    if not isinstance(tree, MixedTree) or len(tree.variables) != 1:
        raise QueryError(f"This needs a density of one variable, not {density!r:.60}.")
    [variable] = tree.variables
    net = Network._from_conditionals([Conditional(variable, (), tree.root, Rules(normalize=True))])
    return forward_sample(net, size, seed)[variable.name]


def forward_sample(
    net: Network, size: int, seed: Any = None, *, timeout: float | None = None
) -> ByName[Array]:
    """Draw `size` joint values of all variables, parents first, as an array for each."""
    check_count(size, "The size of a sample")
    generator = seeded(seed)
    with time_limit(timeout), np.errstate(all="ignore"):
        space = Space(Question(net, None, None))
        if kept := net.unnormalized:
            raise QueryError(
                f"The mass of {kept[0]} varies with a parent, so samples need weights. "
                "Use likelihood_weighting."
            )
        particles, _ = space.forward.draw(size, generator)
        space.finish(particles, generator)
    return ByName(
        (name, as_given(drawn(particles, net._model.position[name], variable), variable))
        for name, variable in net.variables.items()
    )


def likelihood_weighting(
    net: Network,
    evidence: Any = None,
    samples: int = 5000,
    *,
    pieces: int | None = None,
    seed: Any = None,
    targets: Any = None,
    timeout: float | None = None,
) -> Weighted:
    """Estimate posteriors from forward samples, each weighted by the likelihood of the evidence.

    A density is fitted with `pieces` equal pieces, or by default with the network's own cuts.
    """
    with time_limit(timeout), np.errstate(all="ignore"):
        proposal = Space(Question(net, evidence, targets)).forward
        return _estimate(proposal, samples, pieces, seed, "likelihood weighting")


def importance_sampling(
    net: Network,
    evidence: Any = None,
    samples: int = 5000,
    *,
    alpha: int | None = 2,
    eps_join: float = 0,
    eps_dis: float = 0,
    setting: str | None = None,
    max_cells: int = DEFAULT_MAX_CELLS,
    pieces: int | None = None,
    seed: Any = None,
    targets: Any = None,
    timeout: float | None = None,
) -> Weighted:
    """Do as `likelihood_weighting`, but sample backwards through a pruned variable elimination.

    The pruning is that of `penniless`, and a product of more than `max_cells` cells is taken in
    parts. Neither biases the estimates: they only make the weights less even.
    """
    chosen = Setting.choose(setting, alpha, eps_join, eps_dis)
    check_count(max_cells, "max_cells", 1)
    with time_limit(timeout), np.errstate(all="ignore"):
        proposal = Space(Question(net, evidence, targets)).eliminating(chosen, max_cells)
        return _estimate(proposal, samples, pieces, seed, "importance sampling")


def possible_samples(
    proposal: Proposal, size: int, generator: np.random.Generator
) -> tuple[Particles, Array]:
    """Draw samples of which at least one has weight, or else find out why there is none."""
    particles, log_weights = proposal.draw(size, generator)
    if log_weights.max() == -np.inf:
        proposal.space.question.check_possible()
        raise BudgetExceededError(
            f"The evidence is possible, but none of {size:,} samples agrees with it. "
            "Draw more, or use importance_sampling with a larger max_cells."
        )
    return particles, log_weights


def _estimate(
    proposal: Proposal, samples: int, pieces: int | None, seed: Any, method: str
) -> Weighted:
    check_count(samples, "The number of samples", 1)
    if pieces is not None:
        check_pieces(pieces)
    generator = seeded(seed)
    particles, log_weights = possible_samples(proposal, samples, generator)
    proposal.space.finish(particles, generator)
    total = log_sum(1, log_weights)
    weights = np.exp(log_weights - total)
    answer = Weighted(proposal.space.question, particles, weights, pieces, method)
    answer.log_probability = float(total) - math.log(samples)
    return answer
