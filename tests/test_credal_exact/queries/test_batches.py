from fractions import Fraction as F

import pandas as pd
import pytest

from credal_exact import CredalNetwork, ImpossibleEvidenceError, QueryError, example, intervals


def test_a_frame_keeps_the_index_and_an_impossible_row_costs_no_other():
    net = example("sprinkler")
    rows = pd.DataFrame(
        {"Sprinkler": ["no", "no", None], "Rain": ["no", "yes", ["yes", "no"]], "Wet": "yes"},
        list("abc"),
    )
    answers = net.query_many("Cloudy", rows)
    frame = answers.to_frame()
    assert list(frame.index) == list("abc") and frame.loc["a"].isna().all()
    for position in (1, 2):
        assert answers[position] == net.query("Cloudy", rows.iloc[position])
        assert list(frame["no"].iloc[position]) == list(map(float, answers[position]["no"]))
    with pytest.raises(ImpossibleEvidenceError, match="Row a"):
        answers[0]
    assert net.query_many("Cloudy", rows[:0]).to_frame().shape == (0, 4)


def test_very_unlikely_evidence_does_not_underflow():
    net = CredalNetwork()
    net.add("C", 2, intervals((0.25, 0.5), (0, 1)))
    for name in range(50):
        net.add(name, 2, [["1e-20", 1 - F("1e-20")]] * 2, "C")
    bounds = net.query_many("C", [dict.fromkeys(range(50), 0)]).to_numpy()
    assert bounds.tolist() == [[[0.25, 0.5], [0.5, 0.75]]]


def test_conservative_rows_span_the_missing_value():
    net, rows = example("diagnosis"), {"Fever": ["yes", "no", None]}
    yes, no, either = net.query_many("Disease", rows, missing="conservative").to_numpy()[:, 0]
    assert list(either) == [yes[0], no[1]]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [({"Fever": ["yes", "maybe"]}, "Row 1: 'maybe'"), ({"Fevre": ["yes"]}, "Did you mean 'Fever'")],
)
def test_a_bad_table_is_refused_at_once(rows, cause):
    with pytest.raises(QueryError, match=cause):
        example("diagnosis").query_many("Disease", rows)


def test_scores():
    net = CredalNetwork()
    net.add("Clue", ["sure", "torn"], [0.5, 0.5])
    net.add("C", 3, [[1, 0, 0], intervals((0.1, 0.9), (0, 1), 0)], "Clue")
    rows = {"Clue": ["sure"] * 3 + ["torn"] * 2, "C": [0, 0, 1, 1, 2]}
    assert net.score("C", rows)._asdict() == {
        "determinacy": F(3, 5),
        "single_accuracy": F(2, 3),
        "set_accuracy": F(1, 2),
        "set_size": 2,
        "discounted_accuracy": F("2.5") / 5,
        "u65": F("2.65") / 5,
        "u80": F("2.8") / 5,
    }
    with pytest.raises(QueryError, match="Row 1"):
        net.score("C", {"C": [0, None]})


@pytest.mark.parametrize("limit", [1, 500_000])
def test_a_precise_network_answers_all_rows_together_if_they_fit(monkeypatch, limit):
    monkeypatch.setattr("credal_exact.queries.products._MAX_SUMMED", limit)
    net = CredalNetwork()
    net.add("A", 2, [0.25, 0.75])
    net.add("B", 2, [[0.5, 0.5], [0.1, 0.9]], "A")
    net.add("C", 2, [[1, 0], [0, 1]], "B")
    lower = net.query_many("A", {"C": [0, 1, None] * 50}).to_numpy()[:, 0, 0]
    assert lower.tolist() == [5 / 8, 5 / 32, 1 / 4] * 50
