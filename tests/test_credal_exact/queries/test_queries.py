import copy
import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import pytest

import credal_exact
from credal_exact import (
    CredalNetwork,
    example,
    intervals,
    tables,
    vacuous,
    vertices,
)
from credal_exact.engine import hulls, methods, pruning
from credal_exact.engine.search import members
from tests.test_credal_exact.networks import (
    assert_attained,
    brute_force,
    is_state,
    random_network,
    random_query,
)

EVERY_METHOD = pytest.mark.parametrize("method", credal_exact.METHODS)


def ends(net, target, evidence, **options):
    try:
        return [tuple(bounds) for bounds in net.query(target, evidence, **options).values()]
    except credal_exact.ImpossibleEvidenceError:
        return None


@EVERY_METHOD
def test_the_example_of_the_slides(method):
    bounds = example("slides").query("C", method=method)["c"]
    assert (bounds.lower, bounds.upper) == (Fraction(443, 1000), Fraction(579, 1000))
    assert bounds.exact and 0.5 in bounds and 0.6 not in bounds


@pytest.mark.parametrize("style", ["plain", "zeros", "close"])
def test_enumeration_is_the_definition(style):
    for seed in range(40):
        net = random_network(seed, style, size=3, members=24)
        target, evidence = random_query(seed, net)
        expected = [brute_force(net, is_state(target, s), evidence) for s in net[target].states]
        assert ends(net, target, evidence, method="enumerate") == (expected[0] and expected)


@pytest.mark.parametrize("style", ["plain", "zeros", "close", "tiny"])
def test_every_method_equals_enumeration_and_has_witnesses(style):
    for seed in range(30 if style == "tiny" else 110):
        net = random_network(
            seed, style, size=2 + seed % 4, members=50 if style == "tiny" else 1500
        )
        target, evidence = random_query(seed, net)
        expected = ends(net, target, evidence, method="enumerate")
        for method in ("pareto", "hull", "search", "auto"):
            assert ends(net, target, evidence, method=method) == expected, (seed, method)
        if expected:
            answer = net.query(target, evidence, method=credal_exact.METHODS[seed % 5])
            for state, bounds in answer.items():
                assert_attained(net, bounds, is_state(target, state), evidence)


@pytest.mark.parametrize("style", ["plain", "zeros", "close"])
def test_methods_agree_beyond_the_reach_of_enumeration(style, monkeypatch):
    # Small limits make auto stop half way, and send even small sets to Qhull.
    monkeypatch.setattr(methods, "_ROUNDS", (60, 400, *methods._ROUNDS))
    monkeypatch.setattr(hulls, "FEW_POINTS", 4)
    monkeypatch.setattr(pruning, "FEW_POINTS", 4)
    for seed in range(25):
        net = random_network(seed, style, size=5, members=10**5, states=(2, 3), most=4)
        target, evidence = random_query(seed, net)
        expected = ends(net, target, evidence, method="hull")
        assert ends(net, target, evidence, method="search") == expected, seed
        assert ends(net, target, evidence) == expected, seed


def test_search_is_right_without_its_local_search(monkeypatch):
    monkeypatch.setattr(members, "_MAX_CLIMBS", 0)
    for seed in range(60):
        net = random_network(seed, size=4, members=1, states=(2,)).contaminate(0.2)
        question = seed % 4, {(seed + 1) % 4: 0, (seed + 2) % 4: 1}
        assert ends(net, *question, method="search") == ends(net, *question, method="hull"), seed


@pytest.mark.parametrize("method", ["pareto", "hull", "auto"])
def test_any_order_gives_the_same_answer(method):
    for seed in range(40):
        net = random_network(seed, "zeros", members=200)
        target, evidence = random_query(seed, net)
        order = random.Random(seed).sample(net.variables, len(net))
        expected = ends(net, target, evidence, method="enumerate")
        assert ends(net, target, evidence, method=method, order=order) == expected


@EVERY_METHOD
def test_extensive_rows_are_not_relaxed(method):
    net = CredalNetwork()
    net.add("A", 2, [0.5, 0.5])
    net.add("B", 2, tables([[1, 0], [0, 1]], [[0, 1], [1, 0]]), "A")
    assert tuple(net.query("B", method=method)[0]) == (0.5, 0.5)


@EVERY_METHOD
def test_members_that_forbid_the_evidence_are_ignored(method):
    net = CredalNetwork()
    net.add("Cause", 2, [0.25, 0.75])
    net.add("Sign", 2, tables([[0, 1], [0, 1]], [[0.5, 0.5], [0.1, 0.9]]), "Cause")
    net.add("Apart", 2, vertices([1, 0], [0, 1]))
    evidence = {"Sign": 0, "Apart": 1}
    bounds = net.query("Cause", evidence, method=method)[0]
    assert tuple(bounds) == (Fraction(5, 8), Fraction(5, 8))
    assert_attained(net, bounds, is_state("Cause", 0), evidence)


@EVERY_METHOD
def test_impossible_evidence_is_found_far_from_the_target(method):
    net = CredalNetwork()
    net.add("Target", 2, vacuous())
    net.add("Hidden", 2, vacuous())
    net.add("Copy", 2, [[1, 0], [0, 1]], "Hidden")
    net.add("Other", 2, [[1, 0], [0, 1]], "Hidden")
    with pytest.raises(credal_exact.ImpossibleEvidenceError, match="Copy=0, Other=1"):
        net.query("Target", {"Copy": 0, "Other": 1}, method=method)
    assert tuple(net.probability({"Copy": 0, "Other": 1}, method=method)) == (0, 0)
    assert tuple(net.query("Target", {"Copy": 1, "Other": 1}, method=method)[0]) == (0, 1)


@EVERY_METHOD
def test_events_and_gambles(method):
    for seed in range(25):
        net = random_network(seed, ["plain", "zeros"][seed % 2], size=3, members=24)
        rng, (_, evidence) = random.Random(seed), random_query(seed, net)
        a, b = rng.sample(net.variables, 2)
        table = {(s, t): rng.randint(-3, 3) for s in net[a].states for t in net[b].states}
        event = {a: net[a].states[-1], b: net[b].states[: rng.randint(1, 2)]}

        def payoff(x, table=table, a=a, b=b):
            return table[x[a], x[b]]

        def happens(x, event=event, a=a, b=b):
            return x[a] == event[a] and x[b] in event[b]

        if brute_force(net, payoff, evidence) is None:
            continue
        for bounds, function in (
            (net.expectation([a, b], table, evidence, method=method), payoff),
            (net.probability(event, evidence, method=method), happens),
        ):
            assert tuple(bounds) == brute_force(net, function, evidence)
            assert_attained(net, bounds, function, evidence)


@EVERY_METHOD
def test_probability_of_evidence(method):
    for seed in range(25):
        net = random_network(seed, ["plain", "zeros", "close"][seed % 3], members=24)
        event = {v: net[v].states[-1] for v in random.Random(seed).sample(net.variables, 2)}

        def happens(x, event=event):
            return event.items() <= x.items()

        bounds = net.probability(event, method=method)
        assert tuple(bounds) == brute_force(net, happens, {})
        assert_attained(net, bounds, happens, {})


def test_an_event_over_many_variables_needs_no_table():
    net = CredalNetwork()
    for name in range(40):
        net.add(name, 3, intervals((0.1, 0.2), (0.3, 0.4), (0, 1)))
    bounds = net.probability({name: [0, 1] for name in range(40)}, {0: 1})
    assert tuple(bounds) == (Fraction(2, 5) ** 39, Fraction(3, 5) ** 39)
    assert list(bounds.upper_witness) == list(net)


def test_the_forms_of_a_gamble_agree():
    net = example("slides")
    expected = net.expectation(["B", "C"], lambda b, c: (b == "b") - 2 * (c == "c"))
    assert net.expectation(["B", "C"], [[-1, 1], [-2, 0]]) == expected
    assert net.expectation(["C", "B"], [[-1, -2], [1, 0]]) == expected
    assert tuple(net.expectation("C", [0.5, 0.5])) == (0.5, 0.5)
    assert tuple(net.probability({})) == (1, 1)


def test_evidence_as_people_type_it():
    net = CredalNetwork()
    net.add("1", ["2", "1"], [0.3, 0.7])
    net.add(0, 2, [[0.5, 0.5], [0.1, 0.9]], 1)
    assert net.query("0", {1: 1})["1"].upper == Fraction(9, 10)
    assert tuple(net.query(1, {"1": "2"})[2]) == (1, 1)
    assert list(net.marginals({"0": "1"})) == ["1"]


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda net: net.query("Diseas"), "Did you mean 'Disease'"),
        (lambda net: net.query("Age", {"Fever": "yse"}), "not a state of Fever"),
        (lambda net: net.query("Age", ["Fever"]), "Evidence maps"),
        (lambda net: net.query("Age", method="hul"), "Did you mean 'hull'"),
        (lambda net: net.query("Age", epsilon=0), "must be positive"),
        (lambda net: net.query("Age", epsilon=0.1, method="search"), "does not go with"),
        (lambda net: net.query("Disease", order=["Age"]), "leaves out 'Smoker'"),
        (lambda net: net.query("Smoker", order=["Age", "Age"]), "twice"),
        (lambda net: net.query("Smoker", order=3), "a list of variables, not 3"),
        (lambda net: net.query("Age", timeout=-1), "number of seconds"),
        (lambda net: net.expectation("Age", [1, 2, 3]), "3 values for 2 states"),
        (lambda net: net.expectation(["Age", "Fever"], {("over 65", "no"): 1}), "no value for Age"),
        (lambda net: net.probability("Fever"), "maps variables"),
        (lambda net: net.classify("Age", criterion="best"), "not a criterion"),
        (lambda net: net.classify("Age", epsilon=0.1), "no epsilon"),
    ],
)
def test_bad_questions(ask, message):
    with pytest.raises(credal_exact.QueryError, match=message):
        ask(example("diagnosis"))


def test_an_unknown_option_is_refused():
    with pytest.raises(TypeError, match="timout"):
        example("slides").query("C", timout=1)


def binary_chain(size):
    net = CredalNetwork()
    net.add(0, 2, vacuous())
    for name in range(1, size):
        net.add(name, 2, [intervals({0: (0.8, 0.9)}), intervals({0: (0.1, 0.3)})], name - 1)
    return net


def test_a_long_chain_follows_its_recurrence_and_pickles():
    net, lower, upper = binary_chain(1000), Fraction(0), Fraction(1)
    for _ in range(999):
        lower, upper = (8 * lower + 1 - lower) / 10, (9 * upper + 3 * (1 - upper)) / 10
    answer = net.query(999)
    assert tuple(answer[0]) == (lower, upper)
    for again in (pickle.loads(pickle.dumps(answer)), copy.deepcopy(answer)):
        assert again == answer and again.plan == answer.plan and again["0"].exact
        assert again[0].upper_witness == answer[0].upper_witness
    assert pickle.loads(pickle.dumps(net)) == net


def test_a_large_binary_polytree_has_witnesses_that_attain_its_bounds():
    net, rng = CredalNetwork(), random.Random(1)

    def add(name, *parents):
        lows = [rng.randint(5, 80) for _ in range(2 ** len(parents))]
        net.add(name, 2, [intervals({0: (f"{p}/100", f"{p + 9}/100")}) for p in lows], parents)

    add(0)
    for name in range(1, 200, 3):
        add(name + 1)
        add(name, rng.randrange(1, name, 3) if name > 1 else 0, name + 1)
        add(name + 2, name)
    evidence = dict.fromkeys(range(3, 201, 3), 0)
    answer = net.query(0, evidence, method="hull")
    assert answer == net.query(0, evidence)
    assert answer[0].upper_witness.network().query(0, evidence)[0].lower == answer[0].upper
    assert answer[0].lower < answer[0].upper


def test_threads_share_a_network():
    net = example("diagnosis")
    jobs = [(v, method) for v in net for method in ("auto", "search", "pareto")]
    with ThreadPoolExecutor(4) as pool:
        found = list(
            pool.map(lambda job: net.query(job[0], {"XRay": "shadow"}, method=job[1]), jobs)
        )
    assert found == [example("diagnosis").query(v, {"XRay": "shadow"}) for v, _ in jobs]


def test_a_plan_prints_before_and_after_running():
    net = example("diagnosis")
    before, after = net.plan("Fever"), net.query("Fever", method="hull").plan
    assert before.order == after.order and set(before.order) == {"Age", "Smoker", "Disease"}
    assert set(before.ignored) == {"Sputum", "CRP", "XRay"}
    assert {step.met for step in before.steps} == {None}
    assert after.steps[-1].met == 2 and "size met" in str(after)


def test_the_order_follows_the_sets_and_not_only_the_tables():
    # Both ends of a chain make tables of one size, but from the target a Pareto set stays single.
    plan = binary_chain(30).query(29, method="pareto").plan
    assert plan.order[:2] == (29, 28) and plan.largest_set == 1


def test_marginals_check_evidence_that_leaves_nothing_to_ask():
    net = CredalNetwork()
    net.add("A", 2, [1, 0])
    assert net.marginals({"A": 0}) == {}
    with pytest.raises(credal_exact.ImpossibleEvidenceError):
        net.marginals({"A": 1})


@pytest.mark.parametrize("method", ["hull", "pareto"])
def test_separate_rows_are_never_multiplied_out(method):
    net = CredalNetwork()
    for name in range(6):
        net.add(name, 2, [0.5, 0.5])
    rows = [intervals({0: (f"{row}/100", f"{row + 10}/100")}) for row in range(64)]
    net.add("Child", 2, rows, range(6))  # 2 ** 64 tables
    assert tuple(net.query("Child", method=method)[0]) == (Fraction(63, 200), Fraction(83, 200))
