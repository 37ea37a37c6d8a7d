"""Generated queries on small networks with loops, checked against trying every member.

The members are tried here, on arrays of Fractions' numerators, with no code from the package.
"""

import itertools
import math
import random
from fractions import Fraction
from functools import partial
from unittest.mock import patch

import numpy as np

import credal_exact
from credal_exact.engine.problems import Objective, Problem, Solution
from credal_exact.engine.search import pairs, shares, sieve
from credal_exact.engine.search.branches import layers_of
from credal_exact.engine.search.fixing import greatest_gains
from credal_exact.engine.search.goals import Goal
from credal_exact.engine.search.lines import Line
from credal_exact.engine.search.members import member_tables, totals
from credal_exact.engine.search.ordering import Style
from credal_exact.engine.search.relaxation import relax, weight_ranges
from credal_exact.engine.search.sieve import Branch, Sieve, pair_bound, references
from credal_exact.engine.search.tree import Search
from credal_exact.engine.standings import Standing
from tests.test_credal_exact.differential import ENTRIES, build, check_witnesses, ends, tables_of

# How far the options of a row lie apart: freely, closely, or by less than floats can tell.
SPREADS = [[1], [1], [1, 30], [30], [10**16, 10**16, 30], [10**15, 10**17]]


def loopy_model(rng, members=600):
    """Draw a model in which each variable has two parents, if there are so many before it."""
    model, entries, spreads = {}, rng.choice(ENTRIES), rng.choice(SPREADS)
    sizes = [rng.choice([2, 2, 3]) for _ in range(rng.randint(4, 5))]

    def row(states):
        weights = [rng.choice(entries) for _ in range(states)]
        weights[rng.randrange(states)] += not any(weights)
        return [Fraction(weight, sum(weights)) for weight in weights]

    def near(centre):
        spread = rng.choice(spreads)
        return [p + (q - p) / spread for p, q in zip(centre, row(len(centre)), strict=True)]

    def choices():
        nonlocal members
        count = min(rng.choice([1, 1, 2, 2, 3]), members)
        members //= count
        return range(count)

    for variable in rng.sample(range(len(sizes)), len(sizes)):
        parents = rng.sample(range(variable), min(variable, 2))
        keys = itertools.product(*(range(sizes[p]) for p in parents))
        centres = {key: row(sizes[variable]) for key in keys}
        if extensive := rng.random() < 0.3:
            sets = [{key: near(centre) for key, centre in centres.items()} for _ in choices()]
        else:
            sets = {key: [near(centre) for _ in choices()] for key, centre in centres.items()}
        model[variable] = sizes[variable], parents, extensive, sets
    return dict(sorted(model.items()))


def loopy_query(rng, model):
    last = len(model) - 1
    observed = [last, *rng.sample(range(last), rng.choice([0, 0, 1]))]
    target = rng.choice([v for v in model if v not in observed])
    return target, {v: rng.randrange(model[v][0]) for v in observed}


def posteriors(model, target, evidence):
    """List P(target | evidence) under every member that allows the evidence."""
    ranges = [[evidence[v]] if v in evidence else range(node[0]) for v, node in model.items()]
    worlds = list(itertools.product(*ranges))
    joints = np.ones((1, len(worlds)), object)
    for v, (_, parents, *sets) in model.items():
        own = [[t[tuple(x[p] for p in parents)][x[v]] for x in worlds] for t in tables_of(*sets)]
        common = math.lcm(*(p.denominator for table in own for p in table))
        own = np.array([[int(p * common) for p in table] for table in own], object)
        joints = (joints[:, None] * own).reshape(-1, len(worlds))
    states = np.array([x[target] for x in worlds])
    masses = zip(
        *(joints[:, states == s].sum(axis=1) for s in range(model[target][0])), strict=True
    )
    return [[Fraction(m, sum(each)) for m in each] for each in set(masses) if any(each)]


def check_loops(seed):
    """Compare the search in each order, the sieve, a gap and a classification with the truth."""
    rng = random.Random(seed)
    model = loopy_model(rng)
    net, (target, evidence) = build(model), loopy_query(rng, model)
    if not (members := posteriors(model, target, evidence)):
        return "refused"
    expected = [(min(column), max(column)) for column in zip(*members, strict=True)]
    answer = net.query(target, evidence, method=rng.choice(["search", "search", "auto"]))
    assert ends(answer) == expected
    check_witnesses(model, answer, target, evidence)

    problem, states = Problem(net.nodes, [target], evidence), range(len(expected))
    search = Search(problem, list(problem.factors()), styles=rng.sample(list(Style), 2))
    payoffs = np.array([int(s == 0) for s in states], object)
    standing = Standing(Objective(payoffs, 1, 1))
    list(search.explore(standing))
    assert standing.best.value == standing.outer == expected[0][1]

    for sense, optimum in zip((-1, 1), expected[0], strict=True):
        standing = Standing(Objective(payoffs, 1, sense))
        tree = search.explore(standing)
        while not standing.best:
            next(tree)
        for _ in Sieve(search.line, standing, partial(search._exhaust, standing)).run():
            assert not standing.is_better(optimum, standing.outer)
        assert standing.best.value == standing.outer == optimum

    gap = rng.choice([Fraction(1, 5), Fraction(1, 100), Fraction(1, 10**20)])
    rough = net.query(target, evidence, method="search", gap=gap)
    check_witnesses(model, rough, target, evidence)
    for (low, high), b in zip(expected, rough.values(), strict=True):
        assert isinstance(b, credal_exact.Bracket) and b.gap <= gap
        assert b.outer_lower <= low <= b.lower <= b.upper <= high <= b.outer_upper

    unbeaten = {
        "maximality": lambda a, b: any(p[a] >= p[b] for p in members),
        "interval-dominance": lambda a, b: expected[a][1] >= expected[b][0],
        "gamma-maximin": lambda a, b: expected[a][0] >= expected[b][0],
        "gamma-maximax": lambda a, b: expected[a][1] >= expected[b][1],
    }
    criterion = rng.choice(["maximality", *unbeaten])
    optimal = [a for a in states if all(unbeaten[criterion](a, b) for b in states)]
    assert net.classify(target, evidence, criterion, method="search") == optimal
    return None


def some_branch(rng, line, chance=0.2):
    """Drop a few options. Return the members that are left, and the mask of the branch."""
    alive = np.flatnonzero(line.root)
    rows = [list(alive[line.row_of[alive] == row]) for row in range(len(line.rows))]
    rows = [rng.sample(row, max(len(row) - (rng.random() < chance), 1)) for row in rows]
    members = np.array([np.isin(range(len(line.root)), m) for m in itertools.product(*rows)]).T
    return members, members.any(axis=1, keepdims=True)


def check_bounds(seed):
    """Compare the search's bound, and its reasons to drop an option, with a branch's members."""
    rng = random.Random(seed)
    model = loopy_model(rng, members=200)
    target, evidence = loopy_query(rng, model)
    problem = Problem(build(model).nodes, [target], evidence)
    line = Line(problem, list(problem.factors()), rng.choice(list(Style)), 10**6)
    payoffs = [rng.randint(-4, 4) for _ in range(model[target][0])]
    gamble = np.array(payoffs, object).reshape(-1, 1, 1, 1)
    exact, floats = list(line.tables), list(line.floats)
    exact[line.gamble] = exact[line.gamble] * gamble
    floats[line.gamble] = exact[line.gamble].astype(float) / 4
    unit = 4 * math.prod(line.peaks)

    members, mask = some_branch(rng, line)
    values = totals(line.stages, member_tables(line.stages, exact, members))

    for tables, scale, error in (exact, 1, 0), (floats, unit, Fraction(line.margins.bound)):
        layers = layers_of(line.stages, tables, mask)
        ranges = weight_ranges(layers, line.gamble, 1)
        (bound,), covers = relax(layers, ranges)
        assert (Fraction(bound) + error) * scale >= values.max()
        for layer, cover in zip(layers, covers, strict=True):
            for row, option, _ in np.argwhere(layer.alive):
                with_it = values[layer.part(members)[layer.free[row], option]]
                left = Fraction(bound) - Fraction(cover.loss[row, option, 0])
                assert (left + 2 * error) * scale >= with_it.max()
    gains = greatest_gains(layers, ranges, line.gamble)
    for layer, gain, errors in zip(layers, gains, line.margins.gains, strict=True):
        for row, option, _ in np.argwhere(layer.alive):
            if gain[row, option, 0] < -errors[layer.free[row]]:
                assert values[layer.part(members)[layer.free[row], option]].max() < values.max()


def some_line(rng):
    model = loopy_model(rng, members=1000)
    target, evidence = loopy_query(rng, model)
    problem = Problem(build(model).nodes, [target], evidence)
    line = Line(problem, list(problem.factors()), rng.choice(list(Style)), 10**6)
    payoffs = np.array([rng.randint(0, 4) for _ in range(model[target][0])], object)
    return line, Objective(payoffs, 4, rng.choice([-1, 1]))


def check_pair_bound(seed):
    """Compare the bound by pairs, the lead and the fixing under a drift with a branch's members."""
    rng = random.Random(seed)
    line, objective = some_line(rng)
    members, mask = some_branch(rng, line)

    def excesses(goal):
        return totals(line.stages, member_tables(line.stages, goal.tables, members))

    goal = Goal(line, objective, Fraction(rng.randint(1, 19), 20))
    values, scale = excesses(goal), goal.peak * math.prod(line.peaks)
    boosts = np.array([10.0 ** rng.randint(-3, 3) for _ in mask])
    branch = Branch(math.inf, mask[:, 0], members[:, rng.randrange(len(values))], boosts)
    # As on a large network, rows may come in several batches, and terms be closed early.
    batch, few = rng.choice([(100, 0), (10**5, 10**4)])
    with (
        np.errstate(all="ignore"),
        patch.multiple(pairs, _BATCH_ENTRIES=batch, _FEW_ENTRIES=few),
        patch.multiple(shares, _WASTEFUL=rng.choice([-1, 0.07]), _MOST_WEIGHED=rng.choice([1, 99])),
        patch.multiple(sieve, _CLIMBS=rng.choice([1, 6])),
    ):
        _, (steps,) = references(goal, [branch])
        bound = pair_bound(goal, branch, steps, rng.choice([1, 4, math.inf, math.inf]))
    for option in np.flatnonzero(mask):
        most = Fraction(bound.excess[option]) + Fraction(bound.error)
        assert most * scale >= values[members[option]].max()

    masses = totals(line.stages, member_tables(line.stages, line.tables, members))
    lead = goal.lead(bound.excess.max() + bound.error)
    assert all(
        Fraction(v, m) * abs(goal.unit) <= lead for v, m in zip(values, masses, strict=True) if m
    )

    drift = Fraction(rng.randint(1, 10), 20)
    narrowed = goal.narrow(mask, drift)
    is_left = narrowed.is_open[0] & (members <= narrowed.masks).all(axis=0)
    for part in range(5):
        later = excesses(Goal(line, objective, goal.value + objective.sense * drift * part / 4))
        assert max([0, *later[is_left]]) == max(0, later.max())


def check_sieve(seed):
    """Run a sieve that has no local search, so that a branch that it loses is not made up for."""
    rng = random.Random(seed)
    line, objective = some_line(rng)
    members, _ = some_branch(rng, line, chance=0)
    masses = totals(line.stages, member_tables(line.stages, line.tables, members))
    tables = Goal(line, objective._replace(sense=1), Fraction(0)).tables
    sums = totals(line.stages, member_tables(line.stages, tables, members))
    values = {place: Fraction(sums[place], 4 * masses[place]) for place in np.flatnonzero(masses)}
    if not values:
        return "refused"
    standing = Standing(objective)
    standing.offer(Solution(rng.choice(list(values.values())), {}))

    def exhaust(mask):
        for place in values.keys() & np.flatnonzero((members <= mask).all(axis=0)):
            standing.offer(Solution(values[place], {}))
        yield 0

    with (
        patch.object(Goal, "climb", lambda *_: None),
        patch.object(sieve, "_DRIFT", rng.choice([0, Fraction(1, 1000), 1])),
    ):
        list(Sieve(line, standing, exhaust).run())
    optimum = max(values.values(), key=lambda value: objective.sense * value)
    assert standing.best.value == standing.outer == optimum
    return None
