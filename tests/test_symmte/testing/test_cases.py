"""Generated cases reach their corners, shrink, and can be written as code and as keys."""

import random
from collections import Counter

import pytest
import sympy
from hypothesis import Phase, given, settings

import symmte
from _exact_core.testing.vocabulary import CORNERS, EXTRAS
from symmte import testing
from symmte.testing import Case, Impossible, discrete_cases, generate_cases, hybrid_cases

HYBRID_CORNERS = [corner for corner in CORNERS if corner != "extensive"]


def corners(case):
    return case.corners() | (
        {"impossible"} if testing.exact_answer(*case) == Impossible() else set()
    )


def rebuilt(case):
    names = {}
    exec(case.code(), names)
    return Case(names["net"], names["target"], names["evidence"])


def test_default_cases_reach_every_corner_and_no_extra():
    reached = Counter(corner for case in generate_cases() for corner in corners(case))
    assert reached.keys() == set(HYBRID_CORNERS)
    assert min(reached.values()) >= 10


def test_extras_come_when_asked_for():
    cases = generate_cases(count=80, include=EXTRAS)
    assert set(EXTRAS) <= {corner for case in cases for corner in case.corners()}
    assert not any(case.network.unnormalized or case.network.dip for case in cases)


@pytest.mark.parametrize("corner", HYBRID_CORNERS)
def test_an_avoided_corner_is_never_reached(corner):
    assert not any(corner in corners(case) for case in generate_cases(count=80, avoid=corner))


def test_limits_hold():
    cases = generate_cases("discrete", 100, max_variables=12, max_states=7, max_parents=2)
    assert max(len(case.network) for case in cases) == 12
    assert max(len(given) for case in cases for given in case.network.parents.values()) == 2
    assert max(len(case.states(name)) for case in cases for name in case.nodes) == 7


def test_a_seed_repeats_its_cases_and_leaves_the_global_generator_alone():
    state = random.getstate()
    first, again, other = ([c.key for c in generate_cases(count=20, seed=s)] for s in (1, 1, 2))
    assert first == again != other
    assert random.getstate() == state


@pytest.mark.parametrize(
    ("strategy", "corner", "variables"),
    [
        (discrete_cases(), "loops", 3),
        (discrete_cases(), "disconnected", 2),
        (discrete_cases(), "impossible", 2),
        (discrete_cases(), "underflow", 2),
        (hybrid_cases(), "on-cut", 2),
        (hybrid_cases(), "negative-coefficients", 1),
    ],
)
def test_a_strategy_reaches_a_corner_and_the_failure_shrinks(strategy, corner, variables):
    def engine(*case):
        return "no answer at all" if corner in corners(Case(*case)) else testing.exact_answer(*case)

    with pytest.raises(testing.Mismatch) as raised:
        for seed in range(5):  # Hypothesis draws many examples alike, so one run may miss a corner
            testing.check_engine(engine, strategy, seed=seed)
    assert raised.value.report.variables <= variables + 1  # the target may lie outside the corner


def test_a_falsifying_example_prints_as_code():
    @settings(phases=[Phase.generate])
    @given(discrete_cases())
    def has_one_variable(case):
        assert len(case.network) == 1

    with pytest.raises(AssertionError) as raised:
        has_one_variable()
    assert "net.add_discrete('B'" in "".join(raised.value.__notes__)


@settings(max_examples=40)
@given(hybrid_cases(max_variables=3, include=EXTRAS[:3]))
def test_code_rebuilds_the_same_case(case):
    again = rebuilt(case)
    assert (again.target, again.evidence) == (case.target, case.evidence)
    for name in case.nodes:
        assert again.network.parents[name] == case.network.parents[name]
        written = (
            symmte.MixedTree(c.nodes[name].written, c.network._variables.values())
            for c in (case, again)
        )
        assert next(written) == next(written)


def test_code_rebuilds_awkward_networks():
    x = sympy.Symbol("net")
    net = symmte.Network()
    net.add_discrete("it's\n", [0, "a'b"], ["1/3", "2/3"])
    net.add_continuous(
        x, (0, None), {0: sympy.exp(-x), "a'b": sympy.pi * sympy.exp(-sympy.pi * x)}, ["it's\n"]
    )
    net.add_discrete(7, ["y", "n"], [sympy.exp(-x / 3), 1 - sympy.exp(-x / 3)], [x])
    for case in (
        Case(net, "net", {7: "y"}),
        Case(symmte.example("pump"), "Bearing", {"Vibration": 5.5}),
    ):
        assert testing.compare(testing.exact_answer(*rebuilt(case)), *case, tolerance=1e-15)


def test_code_keeps_evidence_of_every_kind():
    from fractions import Fraction

    import numpy as np

    garden, soil = symmte.example("garden"), sympy.Symbol("Soil")
    for value in (Fraction(4, 3), np.float64(1.5), (0.5, 1), soil > 1, sympy.Rational(4, 3)):
        case = Case(garden, garden["Rain"], {soil: value})
        assert testing.exact_answer(*rebuilt(case)) == testing.exact_answer(*case)


def test_a_key_follows_a_network_that_grows():
    net = symmte.example("garden")
    before = Case(net, "Rain").key
    net.add_discrete("Other", ["x", "y"], [0.5, 0.5])
    assert Case(net, "Rain").key != before == Case(symmte.example("garden"), "Rain").key


def test_a_key_depends_on_the_content_alone():
    def key(name="n", p=0.25, target="A", evidence=None):
        net = symmte.Network(name)
        for variable in "ABC":
            net.add_discrete(variable, ["x", "y"], [p, 0.75])
        return Case(net, target, evidence or {"B": "x", "C": "y"}).key

    assert key() == key(name="other") == key(p="1/4") == key(evidence={"C": "y", "B": "x"})
    others = [
        key(p=0.2500001),
        key(target="B"),
        key(evidence={"B": "y", "C": "y"}),
        key(evidence={"B": {"x": 1, "y": 2}, "C": "y"}),
    ]
    assert len({key(), *others}) == 5
