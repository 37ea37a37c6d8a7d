"""The experiment of section 7, with every error measured against the exact posterior."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from _exact_core.names import Name, resolve
from symmte.algebra.variables import Continuous
from symmte.approx.accuracy import distances
from symmte.approx.discretization import disc
from symmte.approx.estimates import Sampled
from symmte.approx.exact_pruning import SETTINGS
from symmte.approx.fitting import fit_density
from symmte.approx.importance import importance_sampling, likelihood_weighting
from symmte.approx.mcmc import gibbs
from symmte.approx.propagation import Propagated, lazy_penniless, penniless
from symmte.approx.questions import DensityLike
from symmte.approx.random_networks import random_evidence, random_network
from symmte.engine.sampling import check_count
from symmte.network import Network

T = TypeVar("T")

NETWORKS = {"Net1": (42, 3), "Net2": (77, 8), "Net3": (86, 11)}  # continuous and discrete

PROPAGATIONS: dict[str, Callable[..., Propagated]] = {
    **{f"Penni {name}": partial(penniless, setting=name) for name in SETTINGS},
    "Disc": disc,
    **{f"Lazy {name}": partial(lazy_penniless, setting=name) for name in "ABE"},
}
SAMPLERS: dict[str, Callable[..., Sampled]] = {
    "Weighting": likelihood_weighting,
    "Importance": importance_sampling,
}
MCMC_PIECES = (2, 3, 4)


class Measurement(NamedTuple):
    """One algorithm's result for one variable. A sampler's is the mean over its repetitions.

    `seconds` is the CPU time of the whole run. Samplers have no `size`.
    """

    network: str
    seed: int
    algorithm: str
    variable: Name
    divergence: float
    total_variation: float
    size: int | None
    seconds: float


def run_experiment(
    seeds: Sequence[int] = (1, 2, 3),
    networks: Iterable[str] = tuple(NETWORKS),
    samples: int = 5000,
    repetitions: int = 10,
    progress: bool = False,
) -> list[Measurement]:
    """Draw each of the `NETWORKS` and its evidence for each seed, and run every algorithm on it."""
    from tqdm import tqdm

    check_count(repetitions, "The number of repetitions", 1)
    check_count(samples, "The number of samples", 4)
    names = [str(resolve(name, NETWORKS, "network of the experiment")) for name in networks]
    trials = [(name, seed) for seed in seeds for name in names]
    for _, seed in trials:
        check_count(seed, "A seed")
    steps = len(trials) * (len(PROPAGATIONS) + len(SAMPLERS) + len(MCMC_PIECES))
    batches = (batch for trial in trials for batch in _trial(*trial, samples, repetitions))
    shown = tqdm(batches, total=steps, unit="algorithm", leave=False, disable=not progress)
    return [measurement for batch in shown for measurement in batch]


def _trial(name: str, seed: int, samples: int, repetitions: int) -> Iterator[list[Measurement]]:
    """Yield the measurements of one algorithm after another on one network."""
    streams = np.random.SeedSequence([seed, *NETWORKS[name]]).spawn(2 + repetitions)
    net = random_network(*NETWORKS[name], seed=streams[0])
    evidence = random_evidence(net, seed=streams[1])
    exact = net.marginals(evidence)

    def measure(
        algorithm: str, runs: Iterable[tuple[Mapping[Name, DensityLike], float]]
    ) -> list[Measurement]:
        errors, times = [], []
        sizes: dict[Name, int] = {}
        for posteriors, seconds in runs:
            errors.append([distances(exact[v], posteriors[v]) for v in exact])
            times.append(seconds)
            sizes = getattr(posteriors, "sizes", {})
        means = zip(exact, np.mean(errors, axis=0).tolist(), strict=True)
        return [
            Measurement(name, seed, algorithm, v, error, gap, sizes.get(v), statistics.mean(times))
            for v, (error, gap) in means
        ]

    def repeated(sampler: Callable[..., Sampled]) -> Iterator[tuple[Sampled, float]]:
        return (_timed(sampler, net, evidence, samples, seed=each) for each in streams[2:])

    for algorithm, engine in PROPAGATIONS.items():
        yield measure(algorithm, [_timed(engine, net, evidence)])
    chains = list(repeated(partial(gibbs, chains=1, jump_every=None)))
    for pieces in MCMC_PIECES:
        yield measure(f"MCMC {pieces}", ((_refitted(net, run, pieces), t) for run, t in chains))
    for algorithm, sampler in SAMPLERS.items():
        yield measure(algorithm, repeated(sampler))


def _timed(engine: Callable[..., T], *arguments: object, **options: object) -> tuple[T, float]:
    start = time.process_time()
    return engine(*arguments, **options), time.process_time() - start


def _refitted(net: Network, chains: Sampled, pieces: int) -> dict[Name, DensityLike]:
    """Fit densities of so many equal pieces to the same sample, as the paper does."""
    return {
        name: fit_density(chains.samples[name], variable, pieces)
        if isinstance(variable := net[name], Continuous)
        else posterior
        for name, posterior in chains.items()
    }
