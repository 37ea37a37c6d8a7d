"""One generated credal query, checked every way against the definition in plain Fractions.

A model maps each variable to (number of states, parents, whether it is extensive, its sets): a list
of whole tables, or one table whose entries are lists of vertices. A table is a dict of rows.
"""

import io
import itertools
import math
import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import pytest

import credal_exact

METHODS = ("auto", "hull", "search", "pareto", "enumerate")
ENTRIES = [
    [0, 1],
    [0, 0, 1, 2, 3],
    range(1, 1000),
    range(20),
    [10**30, 10**30 + 1, 10**30 + 2],
    [0, 1, 2, 10**200],
]


def random_model(rng, size, members):
    """Draw a model with at most so many members, rich in zeros, ties and near-ties."""
    model, entries = {}, rng.choice(ENTRIES)

    def row(states):
        weights = [rng.choice(entries) for _ in range(states)]
        weights[rng.randrange(states)] += not any(weights)
        return [Fraction(weight, sum(weights)) for weight in weights]

    def choices():
        nonlocal members
        count = min(rng.choice([1, 2, 2, 3]), members)
        members //= count
        return range(count)

    sizes = [rng.choice([1, 2, 2, 2, 3, 3]) for _ in range(size)]
    for variable in rng.sample(range(size), size):  # so that no place gets all the imprecision
        parents = rng.sample(range(variable), min(variable, rng.choice([0, 1, 1, 2, 2])))
        keys, states = list(itertools.product(*(range(sizes[p]) for p in parents))), sizes[variable]
        if extensive := rng.random() < 0.3:
            sets = [{key: row(states) for key in keys} for _ in choices()]
        else:
            sets = {key: [row(states) for _ in choices()] for key in keys}
        model[variable] = states, parents, extensive, sets
    return dict(sorted(model.items()))


def tables_of(extensive, sets):
    if extensive:
        return sets
    return [dict(zip(sets, rows, strict=True)) for rows in itertools.product(*sets.values())]


def masses(model, member, target, evidence):
    """Return P(target, evidence) under one table for each variable."""
    result = [0] * model[target][0]
    ranges = [[evidence[v]] if v in evidence else range(node[0]) for v, node in model.items()]
    for x in itertools.product(*ranges):
        result[x[target]] += math.prod(
            member[v][tuple(x[p] for p in node[1])][x[v]] for v, node in model.items()
        )
    return result


def build(model, shuffle=None, rename=int, duplicate=False):
    """Make the network. With the random `shuffle`, variables, states and parents are reordered."""
    net, waiting = credal_exact.CredalNetwork(), list(model)

    def mixed(items):
        return shuffle.sample(items, len(items)) if shuffle else list(items)

    def add(variable, states, parents, extensive, sets):
        state_order, parent_order = mixed(range(states)), mixed(range(len(parents)))

        def table(rows, convert):
            rows = {tuple(key[i] for i in parent_order): convert(row) for key, row in rows.items()}
            return rows if parents else rows[()]

        def by_state(row):
            return dict(enumerate(row))

        def polytope(points):
            middle = [sum(column) / len(points) for column in zip(*points, strict=True)]
            return credal_exact.vertices(*map(by_state, points + [points[0], middle] * duplicate))

        if extensive:
            given = credal_exact.tables(*(table(t, by_state) for t in sets + sets[:1] * duplicate))
        else:
            given = table(sets, polytope)
        net.add(rename(variable), state_order, given, [rename(parents[i]) for i in parent_order])

    while waiting:
        variable = next(v for v in mixed(waiting) if not set(model[v][1]) & set(waiting))
        waiting.remove(variable)
        add(variable, *model[variable])
    return net


def random_query(rng, model):
    observed = rng.sample(list(model), rng.randint(0, min(3, len(model))))
    return rng.choice(list(model)), {v: rng.randrange(model[v][0]) for v in observed}


def ends(answer):
    return [(answer[state].lower, answer[state].upper) for state in range(len(answer))]


def check_witnesses(model, answer, target, evidence):
    for state, interval in answer.items():
        for bound, witness in (
            (interval.lower, interval.lower_witness),
            (interval.upper, interval.upper_witness),
        ):
            member = {v: {key: list(row) for key, row in witness[v].items()} for v in model}
            for v, (_, _, extensive, sets) in model.items():
                assert (
                    member[v] in sets if extensive else all(member[v][k] in sets[k] for k in sets)
                )
            found = masses(model, member, target, evidence)
            assert found[state] / sum(found) == bound


def check_small(seed):
    """Compare every method with the definition, and then with what must give the same answer."""
    rng = random.Random(seed)
    model = random_model(rng, rng.randint(1, 5), members=150)
    net, (target, evidence) = build(model), random_query(rng, model)
    members = itertools.product(*(tables_of(*node[2:]) for node in model.values()))
    joints = [masses(model, member, target, evidence) for member in members]
    totals = list(map(sum, joints))
    for method in METHODS if evidence else ():
        assert tuple(net.probability(evidence, method=method)) == (min(totals), max(totals)), method
    posteriors = [[mass / sum(joint) for mass in joint] for joint in joints if any(joint)]
    if not posteriors:
        for method in METHODS:
            with pytest.raises(credal_exact.ImpossibleEvidenceError):
                net.query(target, evidence, method=method)
        return
    expected = [(min(column), max(column)) for column in zip(*posteriors, strict=True)]
    for method in METHODS:
        answer = net.query(target, evidence, method=method)
        assert ends(answer) == expected, method
        check_witnesses(model, answer, target, evidence)
    gamble = [rng.randint(-3, 3) for _ in expected]
    means = [sum(p * g for p, g in zip(each, gamble, strict=True)) for each in posteriors]
    found = net.expectation(target, gamble, evidence, method=rng.choice(METHODS))
    assert tuple(found) == (min(means), max(means))
    for (low, high), near in zip(
        expected, net.query(target, evidence, epsilon="0.2").values(), strict=True
    ):
        assert near.outer_lower <= low <= near.lower <= low * Fraction(6, 5)
        assert near.upper <= high <= near.outer_upper <= near.upper * Fraction(6, 5)
    assert ends(rng.choice(VARIANTS)(rng, model, net, target, evidence)) == expected


def check_large(seed):
    """Compare the methods with each other where the definition is out of reach.

    The case counts as refused, and not as agreed, unless every method has finished.
    """
    rng = random.Random(seed)
    model = random_model(rng, rng.randint(5, 7), members=10**7)
    net, (target, evidence) = build(model), random_query(rng, model)
    answers = []
    for method in METHODS[:-1]:
        try:
            answers.append(net.query(target, evidence, method=method, timeout=5))
        except credal_exact.ImpossibleEvidenceError:
            answers.append(None)
        except credal_exact.BudgetExceededError:
            assert method != "auto"
    assert all((answer and ends(answer)) == (answers[0] and ends(answers[0])) for answer in answers)
    if answers[0]:
        check_witnesses(model, answers[0], target, evidence)
    return "refused" if len(answers) < len(METHODS[:-1]) else None


def renamed_and_reordered(rng, model, net, target, evidence):
    rename = "<é {}>".format
    return build(model, rng, rename).query(
        rename(target), {rename(v): s for v, s in evidence.items()}
    )


def in_another_order(rng, model, net, target, evidence):
    order = rng.sample(list(model), len(model))
    return net.query(target, evidence, method=rng.choice(["pareto", "hull"]), order=order)


def with_redundant_vertices(rng, model, net, target, evidence):
    return build(model, duplicate=True).query(target, evidence, method=rng.choice(METHODS[:-1]))


def with_a_barren_node(rng, model, net, target, evidence):
    net.add("barren", [0, 1], credal_exact.vacuous(), rng.sample(list(model), min(2, len(model))))
    return net.query(target, evidence)


def saved_and_loaded(rng, model, net, target, evidence):
    separate = not any(node[2] for node in model.values())
    net.write(
        file := io.StringIO(), format=rng.choice(["json", *["v-credal", "h-credal"] * separate])
    )
    return credal_exact.read(io.StringIO(file.getvalue())).query(target, evidence)


def pickled(rng, model, net, target, evidence):
    return pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(net)).query(target, evidence)))


def in_threads(rng, model, net, target, evidence):
    net = build(model)
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda m: net.query(target, evidence, method=m), METHODS))
    return rng.choice(answers)


VARIANTS = [
    renamed_and_reordered,
    in_another_order,
    with_redundant_vertices,
    with_a_barren_node,
    saved_and_loaded,
    pickled,
    in_threads,
]
