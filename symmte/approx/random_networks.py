"""The artificial networks of section 7 and Table 1 of the paper, with rational parameters."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np
from flint import fmpq

from _exact_core.errors import QueryError
from _exact_core.names import Name
from _exact_core.rationals import parse_rational, to_fraction
from symmte.algebra import trees
from symmte.algebra.leaves import UNIT, Leaf, Monomial
from symmte.algebra.trees import Tree
from symmte.algebra.variables import Continuous, Discrete, Variable
from symmte.approx.fitting import evenly
from symmte.engine.sampling import Seed, check_count, seeded
from symmte.model.builder import make_conditional
from symmte.network import Network
from symmte.numbers.domains import FLOATS
from symmte.paper import operations

MEAN_PARENTS = 0.8
STATES = {2: 1 / 3, 3: 1 / 3, 4: 1 / 3}
SPLITS = {1: 0.2, 2: 0.4, 3: 0.4}
EXPONENTIAL_TERMS = {0: 0.05, 1: 0.75, 2: 0.2}

_STEPS = 10**6  # probabilities and observed values are multiples of 1 / _STEPS


def random_network(continuous: int, discrete: int, seed: Seed = None) -> Network:
    """Draw a network of so many `continuous` variables on [0, 1] and `discrete` ones.

    As in the authors' program, each conditional draws one number of equal pieces for all its
    continuous variables, and one number of terms for all its leaves.

    >>> random_network(42, 3, seed=1)
    <Network 'random': 3 discrete, 42 continuous>
    """
    check_count(continuous, "The number of continuous variables")
    check_count(discrete, "The number of discrete variables")
    generator = seeded(seed)
    variables: list[Variable] = []
    conditionals = []
    for number, is_discrete in enumerate(generator.permutation(continuous + discrete) < discrete):
        variable = _random_variable(f"X{number}", is_discrete, generator)
        count = min(generator.poisson(MEAN_PARENTS), number)
        parents = [variables[i] for i in sorted(generator.choice(number, count, replace=False))]
        splits, terms = _pick(SPLITS, generator), _pick(EXPONENTIAL_TERMS, generator)
        tree = _random_tree(variable, parents, splits, terms, generator)
        conditionals.append(make_conditional(variable, parents, tree))
        variables.append(variable)
    return Network._from_conditionals(conditionals, "random")


def random_evidence(
    net: Network, share: float = 0.3, seed: Seed = None
) -> dict[Name, Name | Fraction]:
    """Observe a `share` of the variables, each at a state or a point that is drawn uniformly.

    >>> len(random_evidence(random_network(42, 3, seed=1), seed=1))
    14
    """
    if not 0 <= share <= 1:
        raise QueryError(f"The share of observed variables is from 0 to 1, not {share!r}.")
    generator = seeded(seed)
    variables = list(net._variables.values())
    chosen = sorted(generator.choice(len(net), math.floor(share * len(net) + 0.5), replace=False))
    return {variables[i].name: _random_value(variables[i], generator) for i in chosen}


def _pick(distribution: dict[int, float], generator: np.random.Generator) -> int:
    return int(generator.choice(list(distribution), p=list(distribution.values())))


def _random_variable(name: str, is_discrete: bool, generator: np.random.Generator) -> Variable:
    if is_discrete:
        return Discrete(name, [f"s{state}" for state in range(_pick(STATES, generator))])
    return Continuous(name, 0, 1)


def _random_tree(
    child: Variable,
    parents: Sequence[Variable],
    splits: int,
    terms: int,
    generator: np.random.Generator,
) -> Tree:
    if not parents:
        if isinstance(child, Continuous):
            return _random_density(child, splits, terms, generator)
        assert isinstance(child, Discrete)
        return _random_row(child, generator)
    first, *rest = parents
    cuts = evenly(first.span, splits) if isinstance(first, Continuous) else ()
    count = len(first.states) if isinstance(first, Discrete) else splits
    children = [_random_tree(child, rest, splits, terms, generator) for _ in range(count)]
    return trees.split(first, children, cuts)


def _random_row(variable: Discrete, generator: np.random.Generator) -> Tree:
    weights = generator.exponential(0.5, len(variable.states))
    steps = np.maximum(1, np.floor(weights / weights.sum() * _STEPS)).astype(int)
    steps[steps.argmax()] += _STEPS - steps.sum()
    return trees.split(variable, [Leaf.constant(fmpq(int(step), _STEPS)) for step in steps])


def _random_density(
    variable: Continuous, splits: int, terms: int, generator: np.random.Generator
) -> Tree:
    """Normalise in floats and round. The conditional then makes the mass exactly 1."""

    def leaf() -> Leaf:
        parts = [(UNIT, generator.exponential(0.01))]
        for _ in range(terms):
            rate = parse_rational(f"{generator.normal():.4f}")
            parts.append((Monomial.of(variable.name, rate=rate), generator.exponential(1)))
        return Leaf.collect(parts)

    drawn = trees.split(variable, [leaf() for _ in range(splits)], evenly(variable.span, splits))
    mass = operations.total(drawn, [variable], FLOATS)
    return trees.map_leaves(drawn, lambda f: f.map(lambda c: parse_rational(f"{c / mass:.8g}")))


def _random_value(variable: Variable, generator: np.random.Generator) -> Name | Fraction:
    if isinstance(variable, Discrete):
        return variable.states[generator.integers(len(variable.states))]
    assert isinstance(variable, Continuous)
    low, high = variable.span
    if not variable.span.is_bounded:
        raise QueryError(
            f"{variable.name} has an unbounded range, so no uniform value. Use forward_sample."
        )
    share = fmpq(int(generator.integers(1, _STEPS)), _STEPS)
    return to_fraction(low.value + share * (high.value - low.value))
