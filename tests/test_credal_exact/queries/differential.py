"""Seeded checks of the derived questions against enumeration of all members, in plain Fractions."""

import itertools
import math
import random
from dataclasses import replace
from fractions import Fraction
from unittest import mock

import numpy as np
import pytest

import credal_exact
from credal_exact import CredalNetwork, ImpossibleEvidenceError, constraints, intervals
from credal_exact.model import polytopes, simplex
from tests.test_credal_exact.networks import (
    distribution,
    is_state,
    members,
    random_network,
    random_query,
    total,
)


def small_network(seed, **shape):
    style = ("zeros", "plain", "zeros", "close", "tiny")[seed % 5]
    return random_network(seed, style, **{"members": 12, **shape})


def joints(net):
    """List the joint distribution of each member, as pairs of a configuration and its mass."""
    spread = [
        dict(zip(net, x, strict=True)) for x in itertools.product(*(net[v].states for v in net))
    ]
    return [[(x, total(net, member, lambda _: 1, x)) for x in spread] for member in members(net)]


def posteriors(all_joints, payoffs, likelihood):
    """List the expectations of the payoffs in each member that allows the evidence."""
    found = []
    for joint in all_joints:
        weighted = [(x, w) for x, p in joint if (w := p * likelihood(x))]
        if mass := sum(w for _, w in weighted):
            found.append([sum(w * f(x) for x, w in weighted) / mass for f in payoffs])
    return found


def ranges(found):
    return [(min(column), max(column)) for column in zip(*found, strict=True)]


def maximal(found):
    states = range(len(found[0]))
    return [a for a in states if not any(all(p[b] > p[a] for p in found) for b in states)]


def random_findings(rng, net, count):
    """Draw states, sets and likelihoods. Return them as evidence and as a function."""
    evidence, tables = {}, {}
    for v in rng.sample(net.variables, count):
        states = net[v].states
        if (kind := rng.randrange(3)) == 2:
            evidence[v] = tables[v] = {s: Fraction(rng.randrange(5), 2) for s in states}
        else:
            chosen = rng.sample(states, rng.randint(1, len(states)) if kind else 1)
            evidence[v], tables[v] = chosen if kind else chosen[0], {s: s in chosen for s in states}
    return evidence, lambda x: math.prod(table[x[v]] for v, table in tables.items())


def check_soft_evidence(seed):
    rng, net = random.Random(seed), small_network(seed)
    evidence, likelihood = random_findings(rng, net, rng.randint(0, 3))
    event, test = random_findings(rng, net, rng.randint(0, 4))
    target = rng.choice(net.variables)
    withheld = [v for v in net if v not in evidence and rng.random() < 0.3]
    payoffs, found, all_joints = [is_state(target, s) for s in net[target].states], [], joints(net)
    for states in itertools.product(*(net[v].states for v in withheld)):

        def completed(x, states=states):
            return likelihood(x) * (states == tuple(x[v] for v in withheld))

        found += posteriors(all_joints, [test, *payoffs], completed)
    evidence |= dict.fromkeys(withheld)
    if not found:
        with pytest.raises(ImpossibleEvidenceError):
            net.query(target, evidence, missing="conservative")
        return "refused"
    with mock.patch("credal_exact.queries.questions._MAX_EVENT_TABLE", rng.choice([1, 64])):
        got = [net.probability(event, evidence, missing="conservative")]
    got += net.query(target, evidence, missing="conservative").values()
    assert list(map(tuple, got)) == ranges(found)
    assert list(got[0].lower_witness) == list(net)
    assert net.classify(target, evidence, missing="conservative") == maximal([p[1:] for p in found])
    admissible = net.classify(target, evidence, "e-admissibility", missing="conservative")
    assert {p.index(max(p[1:]), 1) - 1 for p in found} <= set(admissible)


def check_explanations(seed):
    rng, net = random.Random(seed), small_network(seed)
    evidence, likelihood = random_findings(rng, net, rng.randint(0, 2))
    targets = rng.sample(net.variables, rng.randint(1, len(net)))
    masses = {states: [] for states in itertools.product(*(net[v].states for v in targets))}
    for joint in joints(net):
        for column in masses.values():
            column.append(0)
        for x, p in joint:
            masses[tuple(x[v] for v in targets)][-1] += p * likelihood(x)
    if not any(map(any, masses.values())):
        with pytest.raises(ImpossibleEvidenceError):
            net.most_probable_explanation(evidence, targets)
        return "refused"
    for criterion, end in (("gamma-maximin", min), ("gamma-maximax", max)):
        found = net.most_probable_explanation(evidence, targets, criterion=criterion)
        own = masses[tuple(found.states[v] for v in targets)]
        assert (found.lower, found.upper) == (min(own), max(own))
        assert end(own) == max(map(end, masses.values())) and found.upper > 0


def check_robustness(seed):
    rng, net = random.Random(seed), small_network(seed, members=1, size=3, states=(2, 2, 3))
    target, evidence = random_query(seed, net)
    cheap = [v for v in net if len(net[v].states) ** len(net[v].rows) <= 16]
    doubted = rng.sample(cheap, min(2, len(cheap)))
    payoffs = [is_state(target, s) for s in net[target].states]

    def maximal_at(level, variables):
        wide = net.contaminate(level, variables)
        found = posteriors(joints(wide), payoffs, lambda x: evidence.items() <= x.items())
        return found and maximal(found)

    if not maximal_at(0, []):
        return "refused"
    whole = net.robustness(target, evidence, variables=doubted, tolerance="1/300")
    for variables, found in [(doubted, whole), *(([v], r) for v, r in whole.ranking.items())]:
        assert 0 <= found.upper - found.lower <= Fraction(1, 300)
        assert (maximal_at(found.lower, variables) == [found.state]) == (found.upper > 0)
        assert (maximal_at(found.upper, variables) == [found.state]) == (found.lower == 1)


def check_batches(seed):
    rng, net = random.Random(seed), small_network(seed, members=12 if seed % 3 else 1)
    target, all_joints = rng.choice(net.variables), joints(net)
    columns = [v for v in net if v != target or rng.random() < 0.1]
    rows = [{v: rng.choice(net[v].states) for v in columns if rng.random() < 0.8} for _ in range(6)]
    answers = net.query_many(target, rows)
    payoffs = [is_state(target, s) for s in net[target].states]
    for row, floats, guess in zip(rows, answers.to_numpy(), answers.classify(), strict=True):
        if found := posteriors(all_joints, payoffs, lambda x, row=row: row.items() <= x.items()):
            assert floats.tolist() == np.array(ranges(found), float).tolist()
            assert guess == maximal(found)
        else:
            assert np.isnan(floats).all() and guess == []


def random_row(rng, size):
    """Draw intervals or constraints around a point, often with ties and equalities."""
    point = distribution(rng, size, rng.choice(["zeros", "plain"]))

    def slack():
        return Fraction(rng.choice([0, 1, 1, 2, 5]), 10)

    if rng.random() < 0.5:
        return intervals(*((max(0, p - slack()), min(1, p + slack())) for p in point))
    statements = []
    for _ in range(rng.randint(1, 4)):
        row, relation = [rng.randint(-2, 2) for _ in point], rng.choice(["<=", "<=", ">=", "=="])
        statements.append(
            (row, relation, np.dot(row, point) + slack() * {"<=": 1, ">=": -1, "==": 0}[relation])
        )
    return constraints(*statements)


@mock.patch("credal_exact.engine.unlisted._WORTH_LISTING", 0)
def check_large_rows(seed):
    """Keep small rows unlisted, so that enumeration of their vertices can check the answers."""
    rng, base = random.Random(seed), small_network(seed, members=4, states=(2, 3, 3, 4), size=3)
    sizes = {v: len(base[v].states) for v in base}
    places = [(v, i) for v in base if not base[v].extensive for i in range(len(base[v].rows))]
    described = {p: random_row(rng, sizes[p[0]]) for p in rng.sample(places, min(2, len(places)))}

    def build():
        nodes = []
        for v, node in base.nodes.items():
            rows = [
                described[v, i].polytope(sizes[v]).vertices if (v, i) in described else row
                for i, row in enumerate(node.rows)
            ]
            nodes.append(replace(node, rows=tuple(rows)))
        net = CredalNetwork.from_nodes(nodes)
        return net.contaminate(0.1, [v for v, _ in described if len(net[v].rows) == 1][: seed % 2])

    listed = build()
    with mock.patch.object(polytopes, "MAX_LISTED", 0):
        net = build()
    if math.prod(node.table_count for node in listed.nodes.values()) > 150:
        return "refused"
    target, evidence = random_query(seed, net)
    payoffs, all_joints = [is_state(target, s) for s in net[target].states], joints(listed)
    both = {target: 0, **evidence}
    chances = posteriors(all_joints, [lambda x: both.items() <= x.items()], lambda x: 1)
    assert [tuple(net.probability(both))] == ranges(chances)
    if not (found := posteriors(all_joints, payoffs, lambda x: evidence.items() <= x.items())):
        with pytest.raises(ImpossibleEvidenceError):
            net.query(target, evidence)
        return "refused"
    answer = net.query(target, evidence, method=rng.choice(["auto", "auto", "auto", "hull"]))
    assert list(map(tuple, answer.values())) == ranges(found)
    for end, witness in zip(
        answer[0], (answer[0].lower_witness, answer[0].upper_witness), strict=True
    ):
        assert witness.network().query(target, evidence)[0].lower == end
        for v, i in described:
            assert list(witness[v].values())[i] in listed[v].rows[i]
    assert net.classify(target, evidence) == maximal(found)
    for bracket, (low, high) in zip(
        net.query(target, evidence, gap=0.1).values(), ranges(found), strict=True
    ):
        assert bracket.outer_lower <= low <= bracket.lower and bracket.gap <= Fraction(1, 10)
        assert bracket.upper <= high <= bracket.outer_upper


def check_programmes(seed):
    """Both ways of solving a linear programme find the best of all the vertices."""
    rng = random.Random(seed)
    size, base = rng.randint(2, 7), rng.choice([0, 10**20])  # floats cannot tell such gains apart
    row = random_row(rng, size).polytope(size)
    described = polytopes.Unlisted((polytopes.ANY,) * size, tuple(row.constraints()))
    for threshold in (0, math.inf):
        gains = [base * rng.randint(0, 1) + rng.randint(-3, 3) for _ in range(size)]
        with mock.patch.object(simplex, "_MANY_COEFFICIENTS", threshold):
            best = described.maximize(gains)
        assert best in row.vertices
        assert np.dot(best, gains) == max(np.dot(vertex, gains) for vertex in row.vertices)


def check_learning(seed):
    """Each learned interval spans the frequencies of every completion of the records."""
    rng, s = random.Random(seed), seed % 3
    states = {"A": [0, 1], "B": [0, 1], "C": [0, 1, 2][: 2 + seed % 2]}
    data = {v: [rng.choice(own) for _ in range(6)] for v, own in states.items()}
    holes = rng.sample(list(itertools.product(states, range(6))), rng.randint(0, 4))
    for v, i in holes:
        data[v][i] = None
    net = credal_exact.learn(data, [("A", "C"), ("B", "C")], s, discrete=states)
    for given in net["C"].configurations():
        found = []
        for values in itertools.product(*(states[v] for v, _ in holes)):
            for (v, i), value in zip(holes, values, strict=True):
                data[v][i] = value
            seen = [c for a, b, c in zip(*data.values(), strict=True) if (a, b) == given]
            for extra in states["C"]:
                cases = seen + [extra] * s or [extra]
                found.append([Fraction(cases.count(c), len(cases)) for c in states["C"]])
        assert net["C"].row(*given).intervals() == ranges(found)
