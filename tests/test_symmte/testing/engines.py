"""Engines in floats that share no inference with symmte: right ones, and ones broken on purpose."""

import zlib
from functools import partial
from types import SimpleNamespace

import numpy as np

from symmte.testing import Samples, as_floats

NODES, WEIGHTS = np.polynomial.legendre.leggauss(8)


def cells(node):
    """Return quadrature nodes and weights for each quarter of a range. No cut lies inside one."""
    edges = np.linspace(*node.range, 5)
    half = np.diff(edges)[:, None] / 2
    return edges[:-1, None] + half * (NODES + 1), half * WEIGHTS


def weigh(nodes, target, evidence, at=None, scaled=True, fine=False):
    """Return the joint weight of the evidence and each value of the target, up to one factor.

    A continuous parent matters only by its cell, unless `fine` makes a cell of each node.
    """
    grids = {}
    for name, node in nodes.items():
        if name in evidence:
            grids[name] = np.array([[evidence[name]]]), np.ones((1, 1))
        elif node.states or (name == target and at is not None):
            values = np.array(node.states or at)[:, None]
            grids[name] = values, np.ones(values.shape)
        else:
            grids[name] = tuple(part.reshape(-1, 1) if fine else part for part in cells(node))
    axis = {name: number for number, name in enumerate(nodes)}
    operands = []
    for name, node in nodes.items():
        points, weights = grids[name]
        mesh = np.ix_(*(grids[parent][0][:, 0] for parent in node.parents), points.ravel())
        family = (*node.parents, name)
        factor = node.density(dict(zip(family, mesh, strict=True)))
        factor = (factor.reshape(*factor.shape[:-1], *points.shape) * weights).sum(axis=-1)
        if scaled and name in evidence and 0 < factor.max() < 1e-100:
            factor = factor * 1e200
        operands += [factor, [axis[member] for member in family]]
    return np.einsum(*operands, [axis[target]], optimize=len(nodes) > 3 or fine)


def infer(nodes, target, evidence, **options):
    weights = weigh(nodes, target, evidence, **options)
    if not weights.any():
        return None
    if nodes[target].states:
        return weights / weights.sum()
    return lambda x: weigh(nodes, target, evidence, x, **options) / weights.sum()


def by_quadrature(net, target, evidence, **options):
    return infer(as_floats(net), target, evidence, **options)


def draw_forward(net, evidence, size, seed, skew=1.0):
    """Draw the unobserved variables of a discrete network. Return them, and their log weights."""
    generator = np.random.default_rng([seed, zlib.crc32(repr(evidence).encode()), len(net)])
    drawn, logs = {}, np.zeros(size)
    for name, node in as_floats(net).items():
        rows = np.broadcast_to(
            node.table[tuple(drawn[p] for p in node.parents)], (size, len(node.states))
        )
        if name in evidence:
            drawn[name] = np.full(size, state := node.states.index(evidence[name]))
            with np.errstate(divide="ignore"):
                logs += np.log(rows[:, state])
        else:
            uniform = generator.random((size, 1)) ** skew
            drawn[name] = (uniform >= rows.cumsum(axis=1)[:, :-1]).sum(axis=1)
    return drawn, logs


def likelihood_weighting(net, target, evidence, size=2000, seed=0, skew=1.0):
    drawn, logs = draw_forward(net, evidence, size, seed, skew)
    return Samples(drawn[target], log_weights=logs)


def rejection_sampling(net, target, evidence, size=2000, seed=0):
    drawn, _ = draw_forward(net, {}, size, seed)
    kept = np.ones(size, dtype=bool)
    for name, state in evidence.items():
        kept &= drawn[name] == net[name].states.index(state)
    return Samples(drawn[target][kept])


def inverse_cdf_sampler(net, target, evidence, size=2000, seed=0, skew=1.0):
    """Sample a hybrid posterior from its density on a fine grid."""
    answer, generator = by_quadrature(net, target, evidence), np.random.default_rng(seed)
    if answer is None:
        return None
    uniform = generator.random(size) ** skew
    if not callable(answer):
        return Samples(np.searchsorted(np.cumsum(answer)[:-1], uniform, side="right"))
    edges = np.linspace(*as_floats(net)[target].range, 257)
    below = np.cumsum([0, *answer((edges[:-1] + edges[1:]) / 2)])
    return np.interp(uniform, below / below[-1], edges)


def simulation(net, target, evidence, size=3000, seed=0, change=lambda x: x):
    """Weight forward draws of any network, with continuous variables drawn by rejection.

    `change` spoils the values of deterministic variables.
    """
    generator, drawn, weights = np.random.default_rng(seed), {}, np.ones(size)
    for name, node in as_floats(net).items():
        if node.is_deterministic:
            drawn[name] = change(np.broadcast_to(node.value(drawn), size))
        elif name in evidence:
            drawn[name] = np.full(size, evidence[name])
            weights = weights * node.density(drawn)
        elif node.states:
            below = np.cumsum(
                [node.density({**drawn, name: np.full(size, s)}) for s in node.states], 0
            )
            drawn[name] = np.array(node.states)[(generator.random(size) >= below[:-1]).sum(axis=0)]
        else:
            drawn[name] = by_rejection(node, drawn, size, generator)
    return Samples(drawn[target], weights)


def by_rejection(node, drawn, size, generator):
    x, waiting, peak = np.zeros(size), np.arange(size), 0
    while len(waiting):
        tries = generator.uniform(*node.range, (8, len(waiting)))
        heights = node.density({**{p: drawn[p][waiting] for p in node.parents}, node.name: tries})
        if heights.max() > peak:  # start again under a higher roof
            waiting, peak = np.arange(size), 1.2 * heights.max()
            continue
        kept = generator.random(tries.shape) * peak < heights
        x[waiting] = tries[kept.argmax(axis=0), np.arange(len(waiting))]
        waiting = waiting[~kept.any(axis=0)]
    return x


def altered(change):
    """Make an engine that is right about a network whose densities `change` has spoilt."""

    def engine(net, target, evidence):
        nodes = as_floats(net)
        spoilt = {
            name: SimpleNamespace(
                states=node.states,
                range=node.range,
                parents=node.parents,
                density=partial(change, nodes, node),
            )
            for name, node in nodes.items()
        }
        return infer(spoilt, target, evidence)

    return engine


@altered
def swaps_parents(nodes, node, values):
    """Read a flat table with the first parent fastest."""
    family = [nodes[name] for name in (*node.parents, node.name)]
    if not all(member.states for member in family):
        return node.density(values)
    shape = node.table.shape
    table = node.table.reshape(*shape[-2::-1], -1).transpose(*range(len(shape) - 2, -1, -1), -1)
    return table[tuple(np.vectorize(m.states.index)(values[m.name]) for m in family)]


@altered
def takes_the_right_piece(nodes, node, values):
    def nudged(name, x):
        return x if nodes[name].states else np.minimum(np.nextafter(x, 9), nodes[name].range[1])

    return node.density({name: nudged(name, x) for name, x in values.items()})


def from_pieces(node, values, keep=lambda term: True):
    """Evaluate a node from its `pieces`, as an engine that converts the network would."""
    total = np.zeros(np.broadcast_shapes(*map(np.shape, values.values())))
    for where, terms in node.pieces:
        inside = np.ones(total.shape, dtype=bool)
        for name, arc in where.items():
            inside &= arc.holds(values[name]) if hasattr(arc, "holds") else values[name] == arc
        for term in filter(keep, terms):
            growth = np.exp(sum(rate * values[z] for z, rate in term.rates.items()))
            total += inside * term.coefficient * growth
    return total


@altered
def drops_negative_terms(nodes, node, values):
    return from_pieces(node, values, lambda term: term.coefficient > 0)


def ignores_last_observation(net, target, evidence):
    if by_quadrature(net, target, evidence) is None:
        return None
    return by_quadrature(net, target, dict(list(evidence.items())[:-1]))


def underflows(net, target, evidence):
    return by_quadrature(net, target, evidence, scaled=False)


def falls_back_to_the_prior(net, target, evidence):
    answer = by_quadrature(net, target, evidence)
    return by_quadrature(net, target, {}) if answer is None else answer


def sorts_states(net, target, evidence):
    answer = by_quadrature(net, target, evidence)
    if not isinstance(answer, np.ndarray):
        return answer
    return dict(zip(sorted(net[target].states), answer, strict=True))


def assumes_a_polytree(net, target, evidence):
    """Pass marginals down as if parents were independent. With evidence it is right."""
    nodes = as_floats(net)
    if evidence or not all(node.states for node in nodes.values()):
        return by_quadrature(net, target, evidence)
    marginals = {}
    for name, node in nodes.items():
        marginals[name] = node.table
        for parent in node.parents:
            marginals[name] = np.tensordot(marginals[parent], marginals[name], 1)
    return marginals[target]


def forgets_the_weights(net, target, evidence):
    sample = likelihood_weighting(net, target, evidence)
    return Samples(sample.values[sample.log_weights > -np.inf])


# Each with the kinds of network that it takes.
BOTH = ("discrete", "hybrid")
BROKEN = {
    "swapped parent order": (swaps_parents, BOTH),
    "ignored evidence": (ignores_last_observation, BOTH),
    "wrong piece on a cut": (takes_the_right_piece, ["hybrid"]),
    "negative terms dropped": (drops_negative_terms, ["hybrid"]),
    "underflow": (underflows, BOTH),
    "answer to impossible evidence": (falls_back_to_the_prior, BOTH),
    "sorted states": (sorts_states, BOTH),
    "loops ignored": (assumes_a_polytree, ["discrete"]),
    "biased sampler": (partial(inverse_cdf_sampler, skew=1.4), BOTH),
    "biased weighted sampler": (partial(likelihood_weighting, skew=1.4), ["discrete"]),
    "weights forgotten": (forgets_the_weights, ["discrete"]),
}
