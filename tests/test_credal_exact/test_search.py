"""The search's rules for closing a branch and dropping an option, each against every member."""

import itertools
import random

import numpy as np
import pytest

from credal_exact import CredalNetwork, tables, vertices
from credal_exact.engine.factors import MAX_ENTRIES, Member, multiply
from credal_exact.engine.problems import Problem
from credal_exact.engine.search import fixing
from credal_exact.engine.search.relaxation import relax, round_to_member
from credal_exact.engine.search.tree import Search
from tests.test_credal_exact import differential
from tests.test_credal_exact.networks import distribution, random_network

DIAMOND = {0: [], 1: [0], 2: [0], 3: [1, 2], 4: [2]}


def diamond(rng, style):
    """A loop with 3 and 4 to observe, in which about five rows or tables have two options."""
    net = CredalNetwork()

    def pair():
        p, q = (np.array(distribution(rng, 2, style)) for _ in range(2))
        return p, p + (q - p) / rng.choice([10**16, 10**16, 30] if style == "noise" else [1, 3, 30])

    for name, parents in DIAMOND.items():
        rows = [pair() for _ in range(2 ** len(parents))]
        separate = [vertices(*row[: rng.choice([1, 2])]) for row in rows]
        net.add(name, 2, rng.choice([tables(*zip(*rows, strict=True)), separate]), parents)
    return net


def members_of(domain):
    count, *shape = domain.options.shape
    for options in itertools.product(range(count), repeat=shape[0] * shape[1]):
        for group in range(len(domain.groups)):
            yield domain.original(Member(group, np.reshape(options, shape)))


def key(member):
    return member.group, *member.options.flat


@pytest.mark.parametrize("rule", ["box", "probe"])
@pytest.mark.parametrize("style", ["plain", "zeros", "close", "tiny", "noise"])
def test_a_dropped_option_loses_whatever_the_other_sets_pick(rule, style, monkeypatch):
    if rule == "box":
        monkeypatch.setattr(fixing, "_MAX_PROBE_PRODUCTS", 0)
    else:
        monkeypatch.setattr(fixing._Rivals, "losers_in_box", lambda *_: np.zeros(1, bool))
    narrowed = set()
    for seed in range(30):
        rng = random.Random(seed)
        problem = Problem(diamond(rng, style).nodes, [rng.randrange(3)], {3: 0, 4: 0})
        factors = list(problem.factors())
        if seed % 3 and factors[4].options == 1:  # a set with groups and options, as messages are
            factors[2] = multiply(factors[2], factors.pop(), MAX_ENTRIES)
        search = Search(problem, factors)
        gamble = np.array([rng.randint(1, 4), -rng.randint(1, 4)], object)
        floats, in_floats = [domain.floats for domain in search.root], gamble.astype(float) / 4
        relaxed = relax(search.stages, floats, in_floats)
        chosen = round_to_member(search.stages, floats, in_floats, relaxed).members
        left = fixing.fix_options(search.stages, search.root, relaxed, chosen, search.rounding)
        everyone = [list(members_of(domain)) for domain in search.root]
        for place, (domain, whole) in enumerate(zip(left or [], search.root, strict=False)):
            if domain is whole:
                continue
            narrowed.add(len(whole.groups) > 1)
            kept = set(map(key, members_of(domain)))
            for _ in range(5):
                members = list(map(rng.choice, everyone))
                totals = {
                    key(own): search._total([*members[:place], own, *members[place + 1 :]], gamble)
                    for own in everyone[place]
                }
                best = max(totals.values())
                assert {own for own in totals if totals[own] == best} <= kept, seed
    assert narrowed == {False, True}


def test_probing_closes_the_tree_sooner(monkeypatch):
    def nodes():
        precise = (random_network(seed, size=6, members=1, states=(3,)) for seed in range(10))
        nets = (net.contaminate(0.05) for net in precise)
        return sum(net.query(0, {3: 0, 4: 0}, method="search").plan.search_nodes for net in nets)

    with_probing = nodes()
    monkeypatch.setattr(fixing, "_MAX_PROBE_PRODUCTS", 0)
    assert with_probing < nodes()


@pytest.mark.parametrize("entries", [[0, 1], [0, 1, 2]])
def test_the_search_is_right_in_integers_alone(entries, monkeypatch):
    monkeypatch.setattr(Search, "_verdict", lambda *_: 0)
    monkeypatch.setattr(differential, "ENTRIES", [entries])
    for seed in range(60):
        net = differential.build(differential.random_model(random.Random(seed), 5, 500))
        found, expected = (net.probability({3: 0, 4: 0}, method=m) for m in ("search", "hull"))
        assert found == expected, seed
        if expected.upper:
            assert net.query(0, {4: 0}, method="search") == net.query(0, {4: 0}, method="hull")
