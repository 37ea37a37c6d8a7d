"""The kit on credal networks: claims, broken engines, and our own methods."""

from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings

import credal_exact
from credal_exact import testing
from credal_exact.testing import Intervals, Mismatch, check_engine, compare, credal_cases
from tests.test_credal_exact.testing import engines

SLIDES = credal_exact.example("slides")  # P(c) is in [0.443, 0.579]


@pytest.mark.parametrize("name", engines.BROKEN)
def test_a_broken_engine_is_caught_on_at_most_four_variables(name):
    with pytest.raises(Mismatch) as raised:
        check_engine(engines.BROKEN[name])
    report, pasted = raised.value.report, {}
    assert report.variables <= 4
    assert report.failure in ("wrong", "not finite")
    exec(report.case.code(), pasted)
    case = pasted["net"], pasted["target"], pasted["evidence"]
    assert not compare(engines.BROKEN[name](*case), *case)
    assert compare(engines.by_enumeration(*case), *case)


def test_a_right_engine_passes_under_many_seeds():
    """benchmarks/oracle.py does the same with all 300 examples."""
    assert check_engine(engines.by_enumeration, seed=100).tested == 300
    for seed in range(25):
        assert check_engine(engines.by_enumeration, examples=10, seed=seed)


@pytest.mark.parametrize(
    ("engine", "true", "false"),
    [(engines.local_search, "inner", "outer"), (engines.relaxes_rows_by_context, "outer", "inner")],
)
def test_an_approximation_passes_the_claim_that_it_meets(engine, true, false):
    assert check_engine(engine, claim=true, examples=150)
    with pytest.raises(Mismatch, match=f"not {false}"):
        check_engine(engine, claim=false)


@pytest.mark.parametrize(
    ("low", "high", "met"),
    [
        (0.443, 0.579, {"exact", "inner", "outer", "factor", "inner factor"}),
        (0.45, 0.57, {"inner", "factor", "inner factor"}),
        (0.5, 0.5, {"inner"}),
        (0.43, 0.59, {"outer", "factor"}),
        (0.45, 0.59, {"factor"}),
        (0.3, 0.579, {"outer"}),
        (0.3, 0.5, set()),
    ],
)
def test_claims(low, high, met):
    answer = {"c": (low, high), "~c": (1 - high, 1 - low)}
    claims = {claim: {"claim": claim} for claim in ("exact", "inner", "outer")}
    claims |= {"factor": {"epsilon": 0.05}, "inner factor": {"claim": "inner", "epsilon": 0.05}}
    assert {name for name, claim in claims.items() if compare(answer, SLIDES, "C", **claim)} == met


def test_a_factor_is_decided_exactly():
    edge, other = Fraction(443, 1100), (0.421, 0.557)
    assert compare([(edge, 0.579), other], SLIDES, "C", epsilon=0.1, tolerance=0)
    assert not compare(
        [(edge - Fraction(1, 10**50), 0.579), other], SLIDES, "C", epsilon=0.1, tolerance=0
    )


def test_intervals_come_in_many_forms():
    for answer in (
        SLIDES.query("C"),
        np.array([[0.443, 0.579], [0.421, 0.557]]),
        Intervals([0.443, 0.421], {"~c": 0.557, "c": 0.579}),
    ):
        assert compare(answer, SLIDES, "C", tolerance=0)
    assert compare([0.5, 0.5], SLIDES, "C", claim="inner")
    assert not compare([0.5, 0.5], SLIDES, "C")


@pytest.mark.parametrize(
    ("answer", "failure"),
    [
        ({"c": (0.443, 0.579)}, "missing state"),
        ([(0.443, float("nan")), (0.421, 0.557)], "not finite"),
        ([(0.579, 0.443), (0.421, 0.557)], "malformed"),
        ([(0.1, 0.2, 0.3), (0.421, 0.557)], "malformed"),
        ([(0.1, 0.2), (0.1, 0.2)], "unnormalised"),
    ],
)
def test_failures_are_named(answer, failure):
    assert compare(answer, SLIDES, "C").failure == failure


def test_cases_reach_every_corner():
    cases = testing.generate_cases()
    reached = Counter(corner for case in cases for corner in case.corners())
    reached["impossible"] = testing.exact_answers(cases).count(testing.Impossible())
    assert len(reached) == 8
    assert min(reached.values()) >= 10
    avoided = testing.generate_cases(count=100, avoid=["impossible", "extensive"])
    assert testing.Impossible() not in testing.exact_answers(avoided)
    assert not any("extensive" in case.corners() for case in avoided)


def test_a_failure_on_the_strategy_shrinks():
    with pytest.raises(Mismatch) as raised:
        check_engine(engines.separates_extensive_rows, credal_cases())
    assert raised.value.report.variables <= 4


@settings(max_examples=40)
@given(credal_cases())
def test_code_rebuilds_the_same_case(case):
    names = {}
    exec(case.code(), names)
    assert (names["net"], names["target"], names["evidence"]) == tuple(case)


@pytest.mark.parametrize("method", credal_exact.METHODS)
def test_every_method_gives_the_same_fractions(method):
    def engine(net, target, evidence):
        return net.query(target, evidence, method=method)

    assert check_engine(engine, tolerance=0, examples=80, include="observed-target")


@pytest.mark.parametrize("epsilon", [0.01, 1])
def test_the_fptas_keeps_its_promises(epsilon):
    def attained(net, target, evidence):
        return net.query(target, evidence, epsilon=epsilon)

    def certified(*case):
        return {s: (b.outer_lower, b.outer_upper) for s, b in attained(*case).items()}

    summary = check_engine(attained, claim="inner", epsilon=epsilon, tolerance=0, examples=150)
    assert check_engine(certified, claim="outer", epsilon=epsilon, tolerance=0, examples=150)
    assert epsilon < 1 or summary.worst["max_error"] > 0  # it did approximate


@pytest.mark.parametrize("finding", [["no"], {"yes": 0.3, "no": "1/3"}, None])
def test_sets_likelihoods_and_missing_values_are_evidence(finding, tmp_path):
    net = credal_exact.example("sprinkler")
    case, oracle = testing.Case(net, "Rain", {"Wet": finding}), testing.Oracle(cache=tmp_path)
    exec(case.code(), pasted := {})
    oracle.exact_answer(net, "Rain", {"Wet": "yes"})  # which the cache must tell apart
    answer = pasted["net"].query("Rain", pasted["evidence"])
    assert oracle.compare(answer, *case, tolerance=0)
    assert oracle.compare(answer.to_frame(), *case)


def test_a_row_of_a_batch_is_an_answer():
    net = credal_exact.example("sprinkler")
    frame = net.query_many("Rain", {"Wet": ["yes"]}).to_frame()
    for answer in (frame, frame.iloc[0]):
        assert compare(answer, net, "Rain", {"Wet": "yes"})
        assert not compare(answer, net, "Rain", {"Wet": "no"})


def test_a_failure_on_a_row_too_large_to_list_is_reported():
    net = credal_exact.CredalNetwork()
    net.add("A", 40, credal_exact.intervals(*[(0.01, 0.04)] * 40))
    with pytest.raises(Mismatch, match="not exact"):
        check_engine(lambda *case: [(0.01, 0.05)] * 40, [(net, "A")])
