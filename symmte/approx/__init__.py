"""The approximate engines and the experiment of sections 5 to 7 of the paper.

They work in floats. Their posteriors have the methods of the exact ones, and say that they are
approximate.
"""

from symmte.approx.accuracy import divergence, total_variation
from symmte.approx.diagnostics import effective_sample_size, r_hat
from symmte.approx.discretization import disc, discretize
from symmte.approx.exact_pruning import SETTINGS, prune, prune_discrete, prune_merge, prune_terms
from symmte.approx.fitting import fit_density
from symmte.approx.importance import (
    forward_sample,
    importance_sampling,
    likelihood_weighting,
    sample_density,
)
from symmte.approx.mcmc import gibbs
from symmte.approx.propagation import lazy_penniless, penniless
from symmte.approx.random_networks import random_evidence, random_network

__all__ = [
    "SETTINGS",
    "disc",
    "discretize",
    "divergence",
    "effective_sample_size",
    "fit_density",
    "forward_sample",
    "gibbs",
    "importance_sampling",
    "lazy_penniless",
    "likelihood_weighting",
    "penniless",
    "prune",
    "prune_discrete",
    "prune_merge",
    "prune_terms",
    "r_hat",
    "random_evidence",
    "random_network",
    "sample_density",
    "total_variation",
]
