import math
import pickle
from fractions import Fraction as F

import numpy as np
import pandas as pd
import pytest

import credal_exact
from credal_exact import CredalNetwork, QueryError, UnfinishedError, example, intervals


@pytest.fixture
def net():
    return example("diagnosis")


@pytest.mark.parametrize("missing", [None, math.nan, pd.NA])
def test_a_missing_value_is_no_observation(net, missing):
    row = pd.Series({"Fever": "yes", "XRay": missing})
    assert net.query("Disease", row) == net.query("Disease", {"Fever": "yes"})
    assert "XRay" in net.marginals(row)


def test_a_set_of_states_is_a_likelihood_of_zeros_and_ones(net):
    labelled = pd.Series({"high": 3, "raised": 3, "low": 0})
    answer = net.query("Disease", {"CRP": ["raised", "high"]})
    assert answer == net.query("Disease", {"CRP": labelled}) != net.query("Disease")
    assert answer.evidence == {"CRP": ["raised", "high"]}
    assert answer["cold"].lower_witness.network().variables == net.variables


def test_gambles_are_read_by_their_labels(net):
    frame = pd.DataFrame({"no": [4, 2], "yes": [3, 1]}, ["over 65", "under 65"])
    expected = net.expectation(["Age", "Fever"], [[1, 2], [3, 4]])
    assert net.expectation(["Age", "Fever"], frame) == expected
    assert net.expectation(["Fever", "Age"], frame.rename_axis("Age")) == expected
    acts = pd.DataFrame({"young": [0, 1], "old": [1, 0]}, ["over 65", "under 65"])
    assert net.decide("Age", acts) == ["young"]


@pytest.mark.parametrize(
    ("ask", "cause"),
    [
        (lambda net: net.query("Age", {"Fever": {"yes": -1, "no": 1}}), "negative"),
        (lambda net: net.query("Age", {"Fever": {"yes": "often", "no": 1}}), "finite number"),
        (lambda net: net.query("Age", {"Fever": ["yes", "yes"]}), "repeats"),
        (lambda net: net.query("Age", missing="drop"), "'ignore', 'conservative'"),
        (lambda net: net.expectation({"Age", "Fever"}, np.eye(2)), "not a set"),
        (lambda net: net.robustness("Age", tolerance=0), "positive"),
        (lambda net: net.most_probable_explanation(criterion="maximality"), "not a criterion"),
        (lambda net: net.sample(3), "imprecise"),
    ],
)
def test_a_bad_question_is_no_fault_of_the_model(net, ask, cause):
    with pytest.raises(QueryError, match=cause) as caught:
        ask(net)
    assert not isinstance(caught.value, credal_exact.ModelError)


def test_a_format_gives_true_digits(net):
    assert f"{net.query('Age')['over 65']:.20f}" == f"[0.29{'0' * 18}, 0.3{'0' * 19}]"


def single_row(row):
    net = CredalNetwork()
    net.add("A", len(row), row)
    return net


def test_the_critical_level_of_one_row():
    found = single_row([0.3, 0.6, 0.1]).robustness("A", tolerance=1e-9)
    assert found.state == 1 and found.lower < F(3, 13) < found.upper <= found.lower + F(1, 10**9)
    assert pickle.loads(pickle.dumps(found)).ranking == {"A": found}


def test_a_tie_survives_nothing_and_an_observation_everything():
    assert single_row([0.5, 0.5]).robustness("A").upper == 0
    assert single_row([0.5, 0.5]).robustness("A", {"A": 1}).lower == 1


def test_robustness_stops_at_its_timeout(net):
    with pytest.raises(UnfinishedError):
        net.robustness("Disease", {"Fever": "no"}, timeout=0)


def test_the_criteria_explain_a_long_chain_differently():
    net, steady, fickle = CredalNetwork(), (0.35, 0.4), (0.1, 0.6)
    for step in range(1000):
        net.add(f"H{step}", 3, intervals(steady, fickle, (0, 0.55)), [f"H{step - 1}"][:step])
        net.add(f"O{step}", 2, intervals((0.5, 0.6), (0, 1)), f"H{step}")
    evidence = {f"O{step}": 0 for step in range(1000)}
    cautious = net.most_probable_explanation(evidence, criterion="gamma-maximin")
    bold = net.most_probable_explanation(evidence, criterion="gamma-maximax")
    assert set(cautious.states.values()) == {0} and cautious.lower == F("0.175") ** 1000
    assert set(bold.states.values()) == {1} and bold.upper == F("0.36") ** 1000
    assert len(repr(bold)) < 200


def test_samples_follow_a_precise_network(net):
    member = net.query("Fever")["yes"].upper_witness.network()
    records = member.sample(20_000, seed=1)
    event = {"Disease": "cold", "Sputum": "yes"}
    share = (records[list(event)] == pd.Series(event)).all(axis=1).mean()
    assert share == pytest.approx(float(member.probability(event).lower), abs=0.01)
    assert records.equals(member.sample(20_000, seed=1))


def test_utilities_are_read_by_the_names_of_their_axes(net):
    acts = pd.DataFrame({"rest": [1, 1], "work": [0, 0]}, pd.Index(["yes", "no"], name="Fever"))
    assert net.decide("Fever", acts) == net.decide("Fever", acts.T) == ["rest"]
    with pytest.raises(QueryError, match="'rest' twice"):
        net.decide("Fever", acts.set_axis(["rest", "rest"], axis=1))
    with pytest.raises(QueryError, match="not a criterion"):
        net.decide("Fever", acts, criterion=None)


def test_the_frame_of_an_answer_gives_intervals():
    copy = CredalNetwork()
    copy.add("C", ["~c", "c"], intervals(example("slides").query("C").to_frame()))
    assert tuple(copy.query("C")["c"]) == (F("0.443"), F("0.579"))


def test_whole_floats_are_states():
    net = CredalNetwork()
    net.add("Legs", pd.Series([2, None, 4]).dropna().unique(), [0.5, 0.5])
    assert repr(net["Legs"].states) == "(2, 4)"


def test_a_long_event_takes_an_order():
    net = CredalNetwork()
    for coin in range(8):
        net.add(coin, 2, intervals((0.25, 0.5), (0, 1)))
    found = net.probability(dict.fromkeys(range(1, 8), 0), {0: 0}, order=range(8))
    assert tuple(found) == (F(1, 4**7), F(1, 2**7))


def test_an_explanation_does_not_advise_the_gap_that_it_refuses(net):
    with pytest.raises(UnfinishedError) as stop:
        net.most_probable_explanation({"Fever": "yes"}, ["Age"], timeout=0)
    assert "gap" not in str(stop.value) and stop.value.partial is None


def test_an_unfinished_row_keeps_its_brackets(net):
    with pytest.raises(UnfinishedError, match="Row 0") as stop:
        net.query_many("Age", {"Fever": ["yes"]}, timeout=0)[0]
    assert not stop.value.partial.exact
