"""Engines whose faults are easy to miss. With `broken=False`, each is right."""

import numpy as np

from symmte.testing import Cdf, Histogram, Moments, Samples, Tabulated, Unsupported, as_floats
from tests.test_symmte.testing import engines

BROKEN = {}


def fault(kind, **settings):
    def register(engine):
        BROKEN[engine.__name__] = engine, kind, settings
        return engine

    return register


def on_densities(**settings):
    """Make an engine from a function that presents a right density, given its range."""

    def register(present):
        def engine(net, target, evidence, broken=True):
            answer = engines.by_quadrature(net, target, evidence)
            return (
                present(answer, *as_floats(net)[target].range, broken)
                if callable(answer)
                else answer
            )

        BROKEN[present.__name__] = engine, "hybrid", settings

    return register


def rule(low, high, cells):
    """Return the edges of equal cells, and the nodes and weights of a quadrature in each."""
    edges, half = np.linspace(low, high, cells + 1), (high - low) / cells / 2
    return edges, edges[:-1, None] + half * (engines.NODES + 1), half * engines.WEIGHTS


def masses(pdf, low, high, cells):
    edges, x, weights = rule(low, high, cells)
    return edges, pdf(x.ravel()).reshape(x.shape) @ weights


def draws(pdf, low, high, size=4000):
    edges, each = masses(pdf, low, high, 256)
    return np.interp(np.random.default_rng(0).random(size), np.cumsum([0, *each]), edges)


@fault("discrete")
def computes_in_single_precision(net, target, evidence, broken=True):
    answer = engines.by_quadrature(net, target, evidence)
    return answer.astype(np.float32) if broken and answer is not None else answer


@fault("discrete", metric="relative_error")
def flushes_small_probabilities_to_zero(net, target, evidence, broken=True):
    answer = engines.by_quadrature(net, target, evidence)
    return np.where(answer < 1e-10, 0, answer) if broken and answer is not None else answer


@fault("discrete")
def skips_whatever_is_possible(net, target, evidence, broken=True):
    if (answer := engines.by_quadrature(net, target, evidence)) is not None and broken:
        raise Unsupported
    return answer


@fault("discrete")
def keeps_no_draw_under_two_observations(net, target, evidence, broken=True):
    sample = engines.rejection_sampling(net, target, evidence)
    return Samples([]) if broken and len(evidence) > 1 else sample


@fault("discrete")
def multiplies_up_the_weights_of_all_draws(net, target, evidence, broken=True):
    sample = engines.likelihood_weighting(net, target, evidence)
    logs = np.cumsum(sample.log_weights) if broken else sample.log_weights
    return Samples(sample.values, log_weights=logs)


@fault("discrete")
def repeats_its_first_hundred_draws(net, target, evidence, broken=True):
    sample = engines.likelihood_weighting(net, target, evidence, size=100 if broken else 4000)
    return Samples(np.resize(sample.values, 4000), log_weights=np.resize(sample.log_weights, 4000))


@on_densities()
def draws_the_middles_of_cells(pdf, low, high, broken):
    x, width = draws(pdf, low, high), (high - low) / 64
    return (np.floor(x / width) + 0.5) * width if broken else x


@on_densities()
def never_draws_the_last_fiftieth(pdf, low, high, broken):
    return np.sort(draws(pdf, low, high))[: 3920 if broken else None]


@on_densities(tolerance=0.02)
def flattens_a_fine_histogram_within_quarters(pdf, low, high, broken):
    edges, each = masses(pdf, low, high, 400)
    return Histogram(edges, np.repeat(each.reshape(4, -1).mean(axis=1), 100) if broken else each)


@on_densities(tolerance=0.02)
def fills_every_other_bin(pdf, low, high, broken):
    edges, each = masses(pdf, low, high, 400)
    return Histogram(edges, np.kron(each[::2] + each[1::2], [1, 0]) if broken else each)


@on_densities()
def has_one_bin(pdf, low, high, broken):
    return Histogram(*masses(pdf, low, high, 4)) if not broken else Histogram([low, high], [1])


@on_densities()
def interpolates_its_cdf(pdf, low, high, broken):
    edges, each = masses(pdf, low, high, 4096 if broken else 4)
    below = np.cumsum([0, *each])
    return Cdf(lambda x: np.interp(x, edges, below)) if broken else Tabulated(edges, cdf=below)


@on_densities(tolerance=1e-4)
def forgets_the_width_of_its_range(pdf, low, high, broken):
    x = rule(low, high, 4)[1].ravel()
    return Tabulated(x, pdf=pdf(x) * (high - low if broken else 1))


@on_densities(tolerance=0.01)
def takes_moments_from_the_middles_of_cells(pdf, low, high, broken):
    _, x, weights = rule(low, high, 4)
    each = pdf(x.ravel()).reshape(x.shape) * weights
    x = x.mean(axis=1, keepdims=True) if broken else x
    mean = (each * x).sum()
    return Moments(mean, (each * (x - mean) ** 2).sum())
