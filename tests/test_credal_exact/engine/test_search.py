"""The search on networks with loops, against trying every member."""

import math
import random
from fractions import Fraction

import numpy as np
import pytest

from credal_exact import CredalNetwork
from credal_exact.engine.factors import MAX_ENTRIES, multiply
from credal_exact.engine.problems import Objective, Problem
from credal_exact.engine.search import goals, lines, members, sieve, tree
from credal_exact.engine.search.margins import margins
from credal_exact.engine.standings import Standing
from tests.test_credal_exact.differential import build
from tests.test_credal_exact.engine import loops_differential
from tests.test_credal_exact.engine.loops_differential import (
    check_bounds,
    check_loops,
    check_pair_bound,
    check_sieve,
)
from tests.test_credal_exact.networks import tangle


@pytest.mark.parametrize("block", range(4))
def test_no_member_is_above_a_bound_and_no_dropped_option_is_best(block):
    for seed in range(100 * block, 100 * block + 100):
        check_bounds(seed)


@pytest.mark.parametrize("block", range(4))
def test_no_member_is_above_the_bound_by_pairs(block):
    for seed in range(150 * block, 150 * block + 150):
        check_pair_bound(seed)


def test_a_sieve_alone_leads_to_the_optimum():
    for seed in range(150):
        check_sieve(seed)


def test_optima_gaps_and_decisions_match_the_definition():
    for seed in range(25):
        check_loops(seed)


@pytest.fixture
def no_local_search(monkeypatch):
    """Local search finds most optima at once, which would hide a branch that is closed wrongly."""
    monkeypatch.setattr(members, "_MAX_CLIMBS", 0)
    monkeypatch.setattr(tree, "_RESTARTS", 1)
    monkeypatch.setattr(tree, "_EASY", 1)
    monkeypatch.setattr(sieve, "_CLIMBS", 1)


@pytest.mark.parametrize("spreads", [[1], [10**16, 10**16, 30], [10**15, 10**17]])
def test_the_bounds_alone_lead_to_the_optimum(spreads, no_local_search, monkeypatch):
    monkeypatch.setattr(loops_differential, "SPREADS", [spreads])
    for seed in range(100, 115):
        check_loops(seed)


@pytest.mark.parametrize("entries", [[0, 1], [0, 1, 2], range(20)])
def test_the_search_is_right_in_integers_alone(entries, monkeypatch):
    def useless(stages, tables):
        gains = [np.full(len(table), math.inf) for table in tables]
        return margins(stages, tables)._replace(bound=math.inf, gains=gains)

    monkeypatch.setattr(lines, "margins", useless)
    monkeypatch.setattr(loops_differential, "ENTRIES", [entries])
    for seed in range(15):
        check_loops(seed)


def test_a_sieve_needs_far_fewer_branches_on_narrow_sets_and_agrees_with_the_tree(monkeypatch):
    loose = tangle(8)
    precise = CredalNetwork()
    for name in loose:
        precise.add(name, 3, [row[0] for row in loose[name].rows], loose.parents[name])
    net, asked = precise.contaminate("1/20"), (0, {6: 0, 7: 0})
    monkeypatch.setattr(tree, "_LARGE_BATCH", math.inf)
    monkeypatch.setattr(tree, "_PATIENCE", 0)
    sifted = net.query(*asked)
    monkeypatch.setattr(tree, "_NARROW", 0)
    plain = net.query(*asked)
    assert sifted == plain and 3 * sifted.plan.search_nodes < plain.plan.search_nodes


def test_floats_decide_when_nothing_is_close(monkeypatch):
    monkeypatch.setattr(goals.Goal, "judge_exactly", lambda *_: 1 / 0)
    assert tangle(5).query(0, {3: 0, 4: 0}, method="search", gap=1e-9)[0].gap <= Fraction(1, 10**9)


def test_a_set_with_both_groups_and_options_is_searched_whole():
    tried = 0
    for seed in range(80):
        model = loops_differential.loopy_model(random.Random(seed))
        problem = Problem(build(model).nodes, [0], {3: 0})
        factors = list(problem.factors())
        grouped = [factor for factor in factors if factor.groups > 1]
        by_rows = [factor for factor in factors if factor.options > 1]
        if grouped and by_rows and (found := loops_differential.posteriors(model, 0, {3: 0})):
            both = multiply(by_rows[0], grouped[0], MAX_ENTRIES)
            rest = [factor for factor in factors if factor not in (by_rows[0], grouped[0])]
            standing = Standing(Objective(np.eye(model[0][0], dtype=object)[0], 1, 1))
            list(tree.Search(problem, [both, *rest]).explore(standing))
            assert standing.best.value == max(p[0] for p in found)
            tried += 1
    assert tried > 10
