import itertools
import math
import pickle
import random
import time
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import credal_exact
from _exact_core import budget, progress
from credal_exact import (
    Bracket,
    CredalNetwork,
    UnfinishedError,
    example,
    vertices,
)
from credal_exact.engine import turns
from credal_exact.engine.search import ordering, tree
from credal_exact.model import effort
from tests.test_credal_exact.networks import (
    assert_attained,
    distribution,
    is_state,
    random_network,
    random_query,
    tangle,
)


def assert_brackets(partial, answer):
    for state, exact in answer.items():
        b = partial[state]
        assert isinstance(b, Bracket) and not b.exact
        assert b.outer_lower <= exact.lower <= b.lower and b.upper <= exact.upper <= b.outer_upper


@pytest.mark.parametrize("method", ["auto", "pareto", "hull"])
@settings(max_examples=100)
@given(
    st.integers(0, 10**6),
    st.sampled_from(["plain", "zeros"]),
    st.sampled_from(["1/100", "1/2", 5, 1000]),
)
def test_the_fptas_keeps_its_guarantee(method, seed, style, epsilon):
    net = random_network(seed, style, members=2000)
    target, evidence = random_query(seed, net)
    try:
        answer = net.query(target, evidence)
    except credal_exact.ImpossibleEvidenceError:
        return
    rough, factor = (
        net.query(target, evidence, epsilon=epsilon, method=method),
        1 + Fraction(epsilon),
    )
    assert_brackets(rough, answer)
    assert not rough.exact and "not exact" in repr(rough)
    for state, bounds in rough.items():
        assert answer[state].upper <= factor * bounds.upper
        assert bounds.lower <= factor * answer[state].lower
        assert_attained(net, bounds, is_state(target, state), evidence)


def long_chain(size, seed):
    rng, net = random.Random(seed), CredalNetwork()
    for name in range(size):
        members = [
            [distribution(rng, 3, "plain") for _ in range(3 if name else 1)] for _ in range(3)
        ]
        net.add(name, 3, credal_exact.tables(*members), [name - 1] if name else [])
    return net


@pytest.mark.parametrize("method", ["auto", "hull"])
def test_the_guarantee_holds_where_the_fptas_really_loses(method):
    losses = []
    for seed in range(10):
        net = long_chain(12, seed)
        for event, evidence in ({11: 0}, {}), ({0: 0}, {11: 0}), ({5: 0, 11: 0}, {}):
            exact, rough = (
                net.probability(event, evidence, method=method, epsilon=e) for e in (None, 1)
            )
            assert_brackets({0: rough}, {0: exact})
            losses.append(exact.upper - rough.upper)
    assert all(any(losses[kind::3]) for kind in range(3))


def test_the_fptas_keeps_smaller_sets():
    net = long_chain(8, 0)
    exact, rough = (net.query(0, {7: 0}, method="pareto", epsilon=e) for e in (None, 0.5))
    assert rough.plan.largest_set < exact.plan.largest_set
    assert_brackets(rough, exact)


@pytest.mark.parametrize("method", ["auto", "search", "hull", "pareto", "enumerate"])
def test_an_unfinished_query_brackets_the_truth(method):
    net, evidence = example("sprinkler"), {"Wet": "yes"}
    with pytest.raises(UnfinishedError, match="timeout") as caught:
        net.query("Cloudy", evidence, method=method, timeout=0)
    partial = pickle.loads(pickle.dumps(caught.value)).partial
    assert_brackets(partial, net.query("Cloudy", evidence))
    assert partial["yes"].outer_lower > 0 and partial["yes"].outer_upper < 1
    assert_attained(net, partial["yes"], is_state("Cloudy", "yes"), evidence)


def test_an_unfinished_probability_of_evidence_brackets_the_truth():
    net, event = example("diagnosis"), {"Fever": "yes", "Sputum": "no", "CRP": "high"}
    with pytest.raises(UnfinishedError) as caught:
        net.probability(event, timeout=0)
    assert_brackets({0: caught.value.partial}, {0: net.probability(event)})


def test_a_member_is_evaluated_even_if_the_search_is_too_large(monkeypatch):
    monkeypatch.setattr(ordering, "check_size", lambda *_: budget.check_size(2, 1, "entries", ""))
    net, evidence = example("sprinkler"), {"Wet": "no", "Sprinkler": "yes", "Rain": "yes"}
    with pytest.raises(UnfinishedError) as caught:
        net.query("Cloudy", evidence, method="search")
    assert_brackets(caught.value.partial, net.query("Cloudy", evidence, method="hull"))
    assert_attained(net, caught.value.partial["no"], is_state("Cloudy", "no"), evidence)


def test_unfinished_marginals_and_decisions():
    with pytest.raises(UnfinishedError) as caught:
        example("sprinkler").marginals(timeout=0)
    assert_brackets(caught.value.partial["Cloudy"], example("sprinkler").query("Cloudy"))
    with pytest.raises(UnfinishedError) as caught:
        example("sprinkler").classify("Rain", timeout=0)
    assert caught.value.partial is None


def test_a_timeout_stops_a_hard_query():
    net, start = tangle(14), time.process_time()
    with pytest.raises(credal_exact.BudgetExceededError, match=r"0\.3 s"):
        net.query(0, {13: 0, 12: 1, 9: 0}, timeout=0.3)
    assert time.process_time() - start < 3


def test_the_limit_on_work_holds_unless_a_timeout_replaces_it(monkeypatch):
    monkeypatch.setattr(effort, "DEFAULT_STEPS", 1000)
    with pytest.raises(UnfinishedError, match="default limit"):
        example("diagnosis").query("Fever")
    assert example("diagnosis").query("Fever", timeout=math.inf).exact


@pytest.mark.parametrize("method", ["auto", "search", "enumerate"])
def test_a_wide_network_is_refused_with_its_size(method):
    net = CredalNetwork()
    for name in range(30):
        net.add(name, 2, vertices([0.2, 0.8], [0.4, 0.6]))
    pairs = [(a, b) for a in range(30) for b in range(a)]
    for a, b in pairs:
        net.add(f"{a} {b}", 2, [[0.1, 0.9], [0.2, 0.8], [0.3, 0.7], [0.5, 0.5]], [a, b])
    with pytest.raises(credal_exact.BudgetExceededError, match="the limit is"):
        net.query(0, {f"{a} {b}": 0 for a, b in pairs}, method=method)


def test_the_full_sets_are_refused_when_huge():
    with pytest.raises(credal_exact.BudgetExceededError, match="fractions"):
        tangle(3, states=4).credal_set(2)


def test_progress_shows_only_when_wanted(monkeypatch, capsys):
    monkeypatch.setattr(progress, "DELAY", 0)
    example("slides").query("C")
    assert capsys.readouterr().err == ""
    example("slides").query("C", progress=True)
    shown = capsys.readouterr().err
    assert "bounds proved" in shown and "gap 1" in shown


def test_a_gap_is_met_where_the_exact_bounds_are_out_of_reach():
    net, asked = tangle(9), (0, {8: 0, 7: 1})
    wide, narrow = (net.query(*asked, gap=gap)[0] for gap in (0.5, 0.25))
    assert narrow.gap <= 0.25 and wide.gap <= 0.5
    assert wide.outer_lower <= narrow.lower and narrow.upper <= wide.outer_upper
    assert_attained(net, narrow, is_state(0, 0), asked[1])


def test_a_gap_is_in_the_units_of_the_gamble():
    net, asked = tangle(5), (0, [0, 1000, -500], {4: 0, 3: 1})
    rough = net.expectation(*asked, gap=5)
    assert rough.gap <= 5
    assert_brackets({0: rough}, {0: net.expectation(*asked)})


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"gap": -1}, "positive"), ({"gap": "wide"}, "wide"), ({"gap": 1, "epsilon": 1}, "either")],
)
def test_a_bad_gap_is_refused(options, cause):
    with pytest.raises(credal_exact.QueryError, match=cause):
        example("slides").query("C", **options)


def test_brackets_tighten_with_the_work_allowed(monkeypatch):
    monkeypatch.setattr(turns, "_PATIENCE", 0)
    gaps = []
    for steps in 2_000_000, 40_000_000:
        monkeypatch.setattr(effort, "DEFAULT_STEPS", steps)
        with pytest.raises(UnfinishedError) as caught:
            tangle(9).probability({0: 0}, {8: 0, 7: 1})
        gaps.append(caught.value.partial.gap)
    assert gaps[1] < gaps[0] < 0.5


def test_an_interrupt_carries_what_is_known(monkeypatch):
    net, asked = tangle(5), (0, {4: 0, 3: 1})
    answer, grow, calls = net.query(*asked), tree._Tree.grow, itertools.count()

    def interrupted(self):
        if next(calls) == 5:
            raise KeyboardInterrupt
        return grow(self)

    monkeypatch.setattr(tree._Tree, "grow", interrupted)
    with pytest.raises(KeyboardInterrupt) as caught:
        net.query(*asked, method="search")
    assert_brackets(caught.value.partial, answer)


@pytest.mark.parametrize("given", [{}, {"gap": 1e-9}, {"epsilon": 1e-9}])
def test_a_timeout_advises_only_what_is_not_set(given):
    with pytest.raises(UnfinishedError) as caught:
        example("sprinkler").query("Cloudy", {"Wet": "yes"}, timeout=0, **given)
    advice = str(caught.value)
    assert ("gap" in advice) == (not given) and "epsilon" not in advice and "Set a" not in advice


@pytest.mark.parametrize("criterion", ["maximality", "interval-dominance", "e-admissibility"])
def test_a_decision_needs_less_work_than_the_bounds(criterion, monkeypatch):
    net = tangle(9)
    net.add("Test", 2, [[0.9999, 0.0001], [0.0001, 0.9999], [0.0001, 0.9999]], [1])
    evidence = {8: 0, 7: 1, "Test": 0}
    monkeypatch.setattr(effort, "DEFAULT_STEPS", 10_000_000)
    assert net.classify(1, evidence, criterion) == [0]
    with pytest.raises(UnfinishedError):
        net.query(1, evidence)
