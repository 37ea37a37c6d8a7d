"""Random networks, and brute force that shares no code with the package."""

import itertools
import math
import random
from fractions import Fraction

from credal_exact import CredalNetwork, tables, vertices

TINY = Fraction(1, 10**30)


def distribution(rng, size, style):
    if style == "zeros":
        weights = [rng.choice([0, 0, 1, 1, 2]) for _ in range(size)]
    elif style == "close":
        weights = [rng.choice([1, 1, 2]) + TINY * rng.randrange(4) for _ in range(size)]
    elif style == "tiny":
        weights = [rng.randint(1, 5) * rng.choice([1, Fraction(1, 10**400)]) for _ in range(size)]
    else:
        weights = [rng.randint(1, 30) for _ in range(size)]
    weights[rng.randrange(size)] += not any(weights)
    return [Fraction(w) / sum(weights) for w in weights]


def random_network(seed, style="plain", size=4, members=600, states=(1, 2, 2, 3, 3), most=3):
    """Return a network, with loops and mixed kinds of sets, of at most `members` members."""
    rng, net = random.Random(seed), CredalNetwork()

    def count():
        nonlocal members
        drawn = min(rng.randint(1, most), members)
        members //= drawn
        return drawn

    for name in rng.sample(range(size), size):
        parents = rng.sample(net.variables, min(len(net), rng.choice([0, 1, 1, 2, 2, 3])))
        width = rng.choice(states)
        rows = range(math.prod(len(net[parent].states) for parent in parents))
        if rng.random() < 0.3:
            table = tables(
                *([distribution(rng, width, style) for _ in rows] for _ in range(count()))
            )
        else:
            table = [
                vertices(*(distribution(rng, width, style) for _ in range(count()))) for _ in rows
            ]
        net.add(name, width, table, parents)
    return CredalNetwork.from_nodes(net[name] for name in range(size))


def tangle(size, states=3, reach=4):
    rng, net = random.Random(0), CredalNetwork()
    for name in range(size):
        parents = rng.sample(range(max(name - reach, 0), name), min(name, 2))
        rows = [
            vertices(*(distribution(rng, states, "plain") for _ in range(3)))
            for _ in range(states ** len(parents))
        ]
        net.add(name, states, rows, parents)
    return net


def random_query(seed, net):
    rng = random.Random(f"query {seed}")
    observed = rng.sample(net.variables, min(len(net), rng.choice([0, 1, 1, 2])))
    return rng.choice(net.variables), {v: rng.choice(net[v].states) for v in observed}


def members(net):
    """Yield every Bayesian network of the strong extension, in the form of a witness."""
    choices = [
        [
            dict(zip(node.configurations(), table, strict=True))
            for table in (
                zip(*node.rows, strict=True) if node.extensive else itertools.product(*node.rows)
            )
        ]
        for node in net.nodes.values()
    ]
    for picked in itertools.product(*choices):
        yield dict(zip(net, picked, strict=True))


def total(net, member, payoff, evidence):
    """Return Σ payoff(x) p(x) over the configurations x that fit the evidence."""
    result = Fraction(0)
    for states in itertools.product(
        *([evidence[v]] if v in evidence else net[v].states for v in net)
    ):
        x = dict(zip(net, states, strict=True))
        if weight := payoff(x):
            rows = ((n, member[v][tuple(x[p] for p in n.parents)]) for v, n in net.nodes.items())
            result += weight * math.prod(row[n.states.index(x[n.name])] for n, row in rows)
    return result


def expectation(net, member, payoff, evidence):
    mass = total(net, member, lambda x: 1, evidence)
    return total(net, member, payoff, evidence) / mass if mass else None


def brute_force(net, payoff, evidence):
    values = [expectation(net, member, payoff, evidence) for member in members(net)]
    values = [value for value in values if value is not None]
    return (min(values), max(values)) if values else None


def assert_attained(net, bounds, payoff, evidence):
    for value, witness in (
        (bounds.lower, bounds.lower_witness),
        (bounds.upper, bounds.upper_witness),
    ):
        for name, node in net.nodes.items():
            table = tuple(witness[name].values())
            if node.extensive:
                assert table in zip(*node.rows, strict=True)
            assert all(row in options for row, options in zip(table, node.rows, strict=True))
        assert expectation(net, witness, payoff, evidence) == value


def is_state(variable, state):
    return lambda x: x[variable] == state
