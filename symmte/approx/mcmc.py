"""Gibbs sampling: section 6 of the paper. All chains advance together, as the columns of arrays."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.random import Generator

from _exact_core.budget import time_limit
from _exact_core.names import ByName
from symmte.algebra.potentials import Array
from symmte.algebra.variables import Variable
from symmte.approx.buckets import Bucket, Particles
from symmte.approx.diagnostics import MIN_DRAWS, effective_sample_size, r_hat
from symmte.approx.estimates import Sampled, generator_for
from symmte.approx.proposals import Proposal
from symmte.approx.questions import Question, Targets
from symmte.engine.float_trees import Columns
from symmte.engine.sampling import Seed, check_count
from symmte.model.evidence import Evidence
from symmte.network import Network
from symmte.paper import simulation

_TRIES = 1000  # samples drawn in search of starting points


class Chains(Sampled):
    """Posteriors from Markov chains, whose `samples` hold one chain after another.

    `r_hat` and `effective_sample_size` give a discrete variable the worst value of its states.
    """

    def __init__(
        self, question: Question, columns: Columns, length: int, chains: int, pieces: int | None
    ) -> None:
        self.chains = chains
        self.r_hat: ByName[float] = ByName()
        super().__init__(question, columns, np.full(length * chains, 1 / (length * chains)), pieces)

    def _assess(self, variable: Variable, series: list[Array]) -> list[float]:
        series = [values.reshape(self.chains, -1) for values in series]
        sizes = [effective_sample_size(values) for values in series]
        self.r_hat[variable.name] = max(map(r_hat, series))
        self.effective_sample_size[variable.name] = min(sizes)
        return [math.sqrt(values.var() / size) for values, size in zip(series, sizes, strict=True)]


def gibbs(
    net: Network,
    evidence: Evidence = None,
    samples: int = 5000,
    *,
    chains: int = 10,
    burn_in: int = 100,
    jump_every: int | None = 10,
    pieces: int | None = None,
    seed: Seed = None,
    targets: Targets = None,
    timeout: float | None = None,
) -> Chains:
    """Estimate posteriors by drawing each variable in turn, given its Markov blanket (section 6).

    The `chains` share the `samples`, rounded up, and each first discards `burn_in` sweeps.
    Deterministic tables can trap such a chain. So every `jump_every` sweeps it may jump to a fresh
    importance sample, by Metropolis' rule; None gives the paper's algorithm. A density is fitted
    with `pieces` equal pieces, or by default with the network's own cuts. The sweep itself is
    `symmte.paper.simulation.gibbs`.

    >>> import symmte
    >>> posteriors = gibbs(symmte.example("garden"), {"Soil": 1.5}, seed=1)
    >>> round(posteriors["Rain"]["yes"], 1), posteriors.r_hat["Rain"] < 1.01
    (0.5, True)
    """
    check_count(chains, "The number of chains", 1)
    check_count(samples, f"The number of samples, with chains={chains},", MIN_DRAWS * chains)
    check_count(burn_in, "The burn-in")
    if jump_every is not None:
        check_count(jump_every, "jump_every", 1)
    generator = generator_for(samples, pieces, seed)
    with time_limit(timeout), np.errstate(all="ignore"):
        proposal = Proposal(Question(net, evidence, targets, "Gibbs sampling"))
        length = -(-samples // chains)
        kept = proposal.empty(length * chains)
        sweeps = _sweeps(proposal, chains, jump_every, generator)
        for number, state in enumerate(islice(sweeps, burn_in, burn_in + length)):
            kept.put(slice(number, None, length), state)
        return Chains(proposal.question, proposal.finish(kept, generator), length, chains, pieces)


def _sweeps(
    proposal: Proposal, chains: int, jump_every: int | None, generator: Generator
) -> Iterator[Particles]:
    """Run the paper's sampler from importance samples, with a jump after every so many sweeps."""
    tries, log_weights = proposal.draw(max(_TRIES, chains), generator)
    proposal.question.check_weights(log_weights)
    start = tries.take(np.resize(np.flatnonzero(log_weights > -np.inf), chains))
    chain = simulation.gibbs(start, proposal.question.free, proposal.factors, Bucket, generator)
    for sweep, state in enumerate(chain, 1):
        yield state
        if jump_every and sweep % jump_every == 0:
            _jump(state, proposal, generator)


def _jump(state: Particles, proposal: Proposal, generator: Generator) -> None:
    """Move each chain to an independent sample, with the ratio of their weights as its chance."""
    fresh, log_weights = proposal.draw(state.cells.shape[1], generator)
    moves = np.log(generator.random(len(log_weights))) < log_weights - proposal.log_weights(state)
    state.put(moves, fresh.take(moves))
