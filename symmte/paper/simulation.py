"""Section 6: Gibbs sampling, and simulating from an MTE density, for many samples at once.

In every array the last axis runs over the samples. Weights are kept as logarithms, so that nothing
underflows. Callers silence numpy's warnings about log(0), which stands for a missing term. A
`generator` is numpy's source of random numbers.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from numpy.random import Generator

from _exact_core.budget import check_time
from symmte.algebra.potentials import Array

if TYPE_CHECKING:
    from symmte.approx.buckets import Bucket, Factor, Particles

P = TypeVar("P", bound="Piece")


def gibbs(
    x: Particles,
    variables: Sequence[int],
    potentials: Sequence[Factor],
    product: Callable[[int, list[Factor]], Bucket],
    generator: Generator,
) -> Iterator[Particles]:
    """Gibbs sampling (6): yield one configuration after another, changing the initial `x` in place.

    Each of the unobserved `variables` Xᵢ is simulated in turn, from its distribution given its
    Markov blanket. That is in proportion to the `product` of those `potentials` in which Xᵢ occurs,
    restricted to the values that the other variables have in x. From this function of Xᵢ alone,
    `draw` takes a state by `choose`, or a point by the MTE sampler `simulate`. Both are below.
    The potentials come restricted to the evidence, and `product(X_i, some)` multiplies some of them
    as a function of Xᵢ.

    The paper runs one chain. Here x holds many, which advance together as the columns of arrays.
    `symmte.approx.mcmc` collects the configurations, and estimates the posteriors from them.

    In the example, `forward` has a network's potentials and makes forward samples, a `Bucket` is a
    product of potentials, and `cells[0]` has the state of the first variable in each chain.

    >>> import symmte
    >>> from symmte.approx import buckets, proposals, questions
    >>> garden = questions.Question(symmte.example("garden"), {}, None, "Gibbs sampling")
    >>> forward, generator = proposals.Proposal(garden), np.random.default_rng(1)
    >>> x, _ = forward.draw(1000, generator)  # the initial configurations of 1000 chains
    >>> chain = gibbs(x, range(4), forward.factors, buckets.Bucket, generator)
    >>> print(np.mean([next(chain).cells[0].mean() for _ in range(10)]).round(1))  # P(Rain = yes)
    0.3
    """
    potentials_with: dict[int, list[Factor]] = defaultdict(list)
    for phi in potentials:
        for X_i in phi.variables:
            potentials_with[X_i].append(phi)
    f = {X_i: product(X_i, potentials_with[X_i]) for X_i in variables}
    while True:
        check_time()  # which stops at the user's timeout
        for X_i in variables:
            x[X_i] = f[X_i].restricted_to(x).draw(generator)
        yield x


@dataclass
class Piece:
    """Equation (3): the piece fᵢ(x) = Σ aⱼ exp(kⱼ x) on (α, β) that each sample has chosen.

    `log_a` and `k` have a row for each positive term. If fᵢ has negative terms too, then
    `log_f(x, samples)` is log fᵢ(x) for the samples at those positions.
    """

    log_a: Array
    k: Array
    alpha: Array
    beta: Array
    log_f: Callable[[Array, Array], Array] | None = None


@np.errstate(all="ignore")
def simulate(
    log_masses: Array, piece: Callable[[Array], P], generator: Generator
) -> tuple[P, Array]:
    """The MTE sampler (6.1): draw a piece fᵢ of a density, and a value x in it, for each sample.

    `log_masses` has a row with log ∫ fᵢ for each piece, and `piece(i)` gives the chosen `Piece`:
    its positive terms aⱼ exp(kⱼ x) and its interval (α, β). The paper's a₀ is a term with k = 0. If
    there are negative terms too, `log_f(x, samples)` is log fᵢ(x) for the samples so numbered.

    The composition method picks a piece, then one of its terms, and inverts that term's cdf. With
    negative terms, the sum g of the positive ones only proposes x, which is accepted with
    probability fᵢ(x) / g(x). The paper misprints this, and proposes from the negative terms.

    The density in proportion to 3 − exp(x) on (0, 1) has one piece, and the mean 0.39:

    >>> one, zero = np.ones(50_000), np.zeros(50_000)
    >>> log_f = lambda x, samples: np.log(3 - np.exp(x))
    >>> f = Piece(log_a=np.log([3 * one]), k=np.array([zero]), alpha=zero, beta=one, log_f=log_f)
    >>> _, x = simulate(np.array([zero]), lambda i: f, np.random.default_rng(1))
    >>> print(x.mean().round(2))
    0.39
    """
    f_i = piece(choose(log_masses, generator))
    log_a, k, alpha, beta = f_i.log_a, f_i.k, f_i.alpha, f_i.beta  # its positive terms only
    log_p = log_a + log_c(k, alpha, beta)  # equation (4): pⱼ ∝ aⱼ cⱼ, with cⱼ = ∫ exp(kⱼ x) dx
    x, pending = np.empty(len(alpha)), np.arange(len(alpha))  # the samples with no accepted x yet
    while len(pending):
        check_time()  # which stops at the user's timeout
        j = choose(log_p[:, pending], generator)
        u = generator.random(len(pending))
        x[pending] = inverse_transform(k[j, pending], alpha[pending], beta[pending], u)
        if f_i.log_f is None:  # all terms are positive, so every x is accepted
            break
        log_g = log_sum(log_a[:, pending] + k[:, pending] * x[pending])
        log_u = np.log(generator.random(len(pending)))
        rejected = log_u > f_i.log_f(x[pending], pending) - log_g  # log_f has all the terms
        pending = pending[rejected]
    return f_i, x


def log_c(k: Array, alpha: Array, beta: Array) -> Array:
    """Return log cⱼ, where cⱼ = ∫ exp(kⱼ x) dx over (α, β). A divergent one is 1e300."""
    area = np.where(k != 0, -np.expm1(-abs(k) * (beta - alpha)) / abs(k), beta - alpha)
    peak = np.where(k != 0, k * np.where(k > 0, beta, alpha), 0)
    return np.asarray(np.minimum(peak + np.log(area), 1e300))


def inverse_transform(k: Array, alpha: Array, beta: Array, u: Array) -> Array:
    """Return F⁻¹(u), where F is the cdf of the density exp(k x) / c on (α, β).

    The paper's formula measures from α. This one measures from the end where the density is
    highest, so that nothing overflows.
    """
    u = np.where(k > 0, 1 - u, u)  # the mass between that end and the result
    depth = -np.log1p(u * np.expm1(-abs(k) * (beta - alpha))) / abs(k)
    depth = np.where(k != 0, depth, u * (beta - alpha))
    return np.asarray(np.where(k > 0, beta - depth, alpha + depth))


def choose(log_weights: Array, generator: Generator) -> Array:
    """Pick a row for each sample, with a probability in proportion to its weight.

    The paper uses the inverse transform. A race of exponential clocks, whose rates are the
    weights, has the same distribution and works on logarithms.
    """
    log_times = np.log(generator.standard_exponential(log_weights.shape)) - log_weights
    winners: Array = log_times.argmin(axis=0)
    return winners


def log_sum(logs: Array, signs: Array | int = 1) -> Array:
    """Return log Σ sign · exp(log) over the rows. A negative sum counts as zero."""
    top = np.maximum(logs.max(axis=0), -1e300)
    total = (signs * np.exp(logs - top)).sum(axis=0)
    return np.asarray(top + np.log(np.maximum(total, 0)))


@dataclass(slots=True)
class Univariate:
    """A distribution of one variable for each sample, with `log_masses` by state or by piece.

    That of a continuous variable has a `sampler`, which runs `simulate` on its pieces.
    """

    log_masses: Array
    sampler: Callable[[Array, Generator], tuple[Array, Array]] | None = None

    def draw(self, generator: Generator) -> tuple[Array, Array]:
        """Return the row that each sample chooses, and its value. A state's value is its row."""
        if self.sampler:
            return self.sampler(self.log_masses, generator)
        states = choose(self.log_masses, generator)
        return states, states
