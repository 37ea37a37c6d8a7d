"""Single steps of the bound by pairs, where the slack of the others cannot hide a fault."""

import itertools
import math
from fractions import Fraction

import numpy as np

from credal_exact.engine.problems import Objective, Problem
from credal_exact.engine.search import shares
from credal_exact.engine.search.goals import Goal
from credal_exact.engine.search.lines import Line
from credal_exact.engine.search.members import member_tables
from credal_exact.engine.search.ordering import Style
from credal_exact.engine.search.pairs import Step, Terms, signed_weights
from credal_exact.engine.search.sieve import Branch, references
from credal_exact.engine.search.stages import through
from tests.test_credal_exact.networks import tangle

SAMPLES = 100


def summed(terms, members):
    """Add up the terms that count for each of some members: their functions, and constants."""
    accounts = terms.accounts
    first, second = accounts._parents[:, accounts.slots :]
    counts = np.vstack([members, members[first] & members[second], np.ones(SAMPLES, bool)])
    return terms.functions @ counts[terms.numbers], accounts.totals @ counts


def test_no_stage_lowers_the_sum_for_any_member_and_any_weights_in_range(monkeypatch):
    monkeypatch.setattr(shares, "_WASTEFUL", -1)
    problem = Problem(tangle(5, states=2).nodes, [0], {4: 0})
    objective, factors = Objective(np.array([1, 0], object), 1, 1), list(problem.factors())
    lines = [Line(problem, factors, style, 10**6) for style in Style]
    for seed in range(150):
        rng, line = np.random.default_rng(seed), lines[seed % 3]
        goal = Goal(line, objective, Fraction(int(rng.integers(1, 20)), 20))
        # A few rows have all their options, so that few pairs add their slack.
        start = goal.random_members(1, seed)
        is_free = (rng.random(len(line.rows)) < rng.uniform(0.2, 0.7))[line.row_of, None]
        members = np.where(is_free, goal.random_members(SAMPLES, seed), start)
        boosts = 10.0 ** rng.integers(-3, 4, len(start))
        _, (steps,) = references(goal, [Branch(math.inf, members.any(axis=1), start[:, 0], boosts)])
        terms = Terms(shares.Accounts(line.row_of, boosts, rng.choice([0, 10])))
        tables = member_tables(line.stages, goal.floats, members)
        for step, table in zip(steps, tables, strict=True):
            below, before = summed(terms, members)
            terms._take_in(step)
            terms._arrange(np.arange(len(terms.numbers)))
            above, after = summed(terms, members)
            rise = above - through(table, step.stage.spread(below)).reshape(-1, SAMPLES)
            ends = [(step.weights[:, end] * step.signs).reshape(-1, 1) * rise for end in (0, 1)]
            assert (np.minimum(*ends).sum(axis=0) + after - before >= -1e-12).all()


def test_a_charge_covers_each_option_also_where_a_weight_is_negative():
    # The options 3 and 4 have no power, so the term 1 is charged with all that they change in it.
    accounts = shares.Accounts(np.array([0, 0, 1, 1, 1]), np.array([1, 1, 1, 0, 0]), 0)
    accounts.open(np.array([1]), np.ones(1), np.zeros(1))
    terms = Terms(accounts)
    terms.numbers, terms.ends = np.array([accounts.reference, 1]), [2]
    for seed in range(300):
        rng = np.random.default_rng(seed)
        low, high = -rng.random((1, 2, 1)), rng.random((1, 2, 1))
        signs, weights = signed_weights(low, high, (low + high) / 2, np.ones(1))
        step = Step(None, None, None, None, signs[..., 0], weights[..., 0])
        worths, accounts.totals[:] = np.zeros((1, 3, 2, 2)), 0
        worths[0, 1:, :, 1] = differences = rng.normal(size=(2, 2))
        terms._charge(worths, step, np.array([0]), np.array([[3, 4]]), np.ones((1, 2), bool))
        for corner in itertools.product(*zip(low.ravel(), high.ravel(), strict=True)):
            charged = worths[0, 0, :, 1] @ corner + accounts.totals[1]
            assert charged >= max(0, *(differences @ corner)) - 1e-12


def test_pairs_exclude_each_other_only_if_they_are_of_the_same_two_rows():
    accounts = shares.Accounts(np.array([0, 0, 1, 2, 2, 3]), np.ones(6), 3)
    slots, is_real = np.array([[3, 4], [5, 5]]), np.array([[True, True], [True, False]])
    _, pairs = accounts.note(slots, is_real, np.arange(3), np.ones((2, 2, 3)), np.zeros((2, 2, 3)))
    rows = [tuple(accounts.rows[accounts._parents[:, pair]]) for pair in pairs]
    assert len(pairs) == 9 and not {*accounts.rows[pairs]} & {*accounts.rows[:6]}
    for (a, own), (b, other) in itertools.combinations(zip(pairs, rows, strict=True), 2):
        assert (accounts.rows[a] == accounts.rows[b]) == (own == other)
