"""Section 6: Gibbs sampling, and simulating from an MTE density, for many samples at once.

In every array the last axis runs over the samples. Weights are kept as logarithms, so that nothing
underflows. Callers silence numpy's warnings about log(0), which stands for a missing term.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from _exact_core.budget import check_time
from symmte.algebra.potentials import Array

Configuration = TypeVar("Configuration")


def gibbs(
    configuration: Configuration,
    conditionals: Sequence[Callable[[Configuration, Generator], object]],
    generator: Generator,
) -> Iterator[Configuration]:
    """Yield one configuration after another, from an initial one that is changed in place.

    Each of `conditionals` simulates one variable anew, from its distribution given the values
    that its Markov blanket has in the current configuration. For a network these are the buckets
    of `symmte.approx.buckets`, which `choose` a state or a piece, and then `simulate` within it.

    Here two fair coins agree with probability 0.9:

    >>> def given(own, other):
    ...     return lambda x, generator: x.update({own: x[other] ^ (generator.random() < 0.1)})
    >>> generator = np.random.default_rng(1)
    >>> chain = gibbs({"A": 0, "B": 0}, [given("A", "B"), given("B", "A")], generator)
    >>> round(sum(x["A"] == x["B"] for _, x in zip(range(2000), chain)) / 2000, 1)
    0.9
    """
    while True:
        check_time()
        for simulate_given_its_blanket in conditionals:
            simulate_given_its_blanket(configuration, generator)
        yield configuration


@np.errstate(all="ignore")
def simulate(
    log_a: Array,
    k: Array,
    alpha: Array,
    beta: Array,
    generator: Generator,
    log_f: Callable[[Array, Array], Array] | None = None,
) -> Array:
    """The MTE sampler (6.1): draw each sample from its piece f(x) = Σ aⱼ exp(kⱼ x) on (α, β).

    The piece itself was picked by `choose`. `log_a` and `k` have a row for each positive term. If
    f has no other terms, this is the composition method. Otherwise pass `log_f(x, samples)`: the
    positive terms g then only propose x, which is accepted with probability f(x) / g(x).

    >>> one = np.ones(50_000)
    >>> log_f = lambda x, samples: np.log(3 - np.exp(x))
    >>> generator = np.random.default_rng(1)
    >>> x = simulate(np.log([3 * one]), np.array([0 * one]), 0 * one, one, generator, log_f)
    >>> print(x.mean().round(2))
    0.39
    """
    log_p = log_a + log_c(k, alpha, beta)
    x, pending = np.empty(len(alpha)), np.arange(len(alpha))
    while len(pending):
        check_time()
        j = choose(log_p[:, pending], generator)
        u = generator.random(len(pending))
        x[pending] = inverse_transform(k[j, pending], alpha[pending], beta[pending], u)
        if log_f is None:
            break
        log_g = log_sum(log_a[:, pending] + k[:, pending] * x[pending])
        log_u = np.log(generator.random(len(pending)))
        pending = pending[log_u > log_f(x[pending], pending) - log_g]
    return x


def log_c(k: Array, alpha: Array, beta: Array) -> Array:
    """Return log cⱼ, where cⱼ = ∫ exp(kⱼ x) dx over (α, β). A divergent one is 1e300."""
    area = np.where(k != 0, -np.expm1(-abs(k) * (beta - alpha)) / abs(k), beta - alpha)
    peak = np.where(k != 0, k * np.where(k > 0, beta, alpha), 0)
    return np.asarray(np.minimum(peak + np.log(area), 1e300))


def inverse_transform(k: Array, alpha: Array, beta: Array, u: Array) -> Array:
    """Turn uniform numbers u into values with a density in proportion to exp(k x) on (α, β).

    The distance is measured from the end where the density is highest, so that nothing overflows.
    """
    depth = -np.log1p(u * np.expm1(-abs(k) * (beta - alpha))) / abs(k)
    depth = np.where(k != 0, depth, u * (beta - alpha))
    return np.asarray(np.where(k > 0, beta - depth, alpha + depth))


def choose(log_weights: Array, generator: Generator) -> Array:
    """Pick a row for each sample, with a probability in proportion to its weight.

    The paper uses the inverse transform. A race of exponential clocks, whose rates are the
    weights, has the same distribution and works on logarithms.
    """
    log_times = np.log(generator.standard_exponential(log_weights.shape)) - log_weights
    return np.asarray(log_times.argmin(axis=0))


def log_sum(logs: Array, signs: Array | int = 1) -> Array:
    """Return log Σ sign · exp(log) over the rows. A negative sum counts as zero."""
    top = np.maximum(logs.max(axis=0), -1e300)
    total = (signs * np.exp(logs - top)).sum(axis=0)
    return np.asarray(top + np.log(np.maximum(total, 0)))
