import pytest

from _exact_core.errors import FormatError
from _exact_core.formats.discrete import parse_discrete_evidence, render_discrete
from tests.test_core.formats.networks import (
    BIF,
    NODES,
    UAI,
    edited,
    parse,
    problems,
    source,
    tables,
)

ROWS = [node.rows for node in NODES]
AGRUM = UAI[: UAI.index("0.1 0.9")] + "0.1 0.9 0.4 0.6 0.2 0.8 0.5 0.5 0.3 0.7 0.6 0.4"


def test_variables_and_states_are_indices():
    child = parse(UAI.replace("\n", " ")).nodes[2]
    assert (child.name, child.states, child.parents, child.rows) == (2, (0, 1), (0, 1), ROWS[2])


def test_tables_need_not_be_in_the_order_of_the_variables():
    text = edited(UAI, "1 0\n1 1", "1 1\n1 0", "2 0.25 0.75\n", "", "12\n", "2 0.25 0.75\n12\n")
    assert tables(parse(text)) == ROWS


def test_agrums_order_is_an_option():
    assert tables(parse(AGRUM, row_order="agrum")) == ROWS
    assert "not 'crema'" in problems(AGRUM, row_order="crema")[0]


def test_comments_make_the_order_a_question_only_where_it_matters():
    commented = edited(AGRUM, "3 0 1 2", "3 0 1 2  # C")
    [message] = problems(commented)
    assert message.startswith("f:7:")
    assert "row_order='agrum'" in message
    assert tables(parse(commented, row_order="agrum")) == ROWS
    assert parse(commented, row_order="standard") == parse(AGRUM)
    symmetric = "BAYES 3 2 2 2 3 1 0 1 1 3 0 1 2 # or\n2 1 0 2 1 0 8 1 0 0 1 0.0 1.0 0 1"
    assert parse(symmetric) == parse(symmetric, row_order="agrum")


def test_an_error_names_the_row_in_the_order_that_was_asked_for():
    [message] = problems(edited(AGRUM, "0.4 0.6", "0.4 0.1"), row_order="agrum")
    assert "P(2 | 0=1, 1=0) sums to 0.5" in message


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (("BAYES", "MARKOV"), "f:1: A MARKOV file holds a Markov network"),
        (("BAYES", "V-CREDAL"), "f:1: A V-CREDAL file holds a credal network"),
        (("2 3 2", "2 3.0 2"), "f:3: Expected the number of states of variable 1, but found '3.0'"),
        (("2 3 2", "2 999999999999 2"), "f:3: The variables pass the limit of 5,000,000 states"),
        (("3 0 1 2", "3 0 1 3"), "f:7: There is no variable 3"),
        (("\n1 1\n", "\n0\n"), "f:6: A scope is empty"),
        (("12\n", "10\n"), "f:10: The table of 2 announces 10 numbers, but needs 12."),
        (("0.6 0.4", "0.6"), "f:12: The file ends where the 12 numbers of variable 2 should"),
        (("0.6 0.4", "0.6 0.4 x"), "f:12: The file should end here, but goes on with 'x'."),
        (("0.6 0.4", "0 0.0", "0.1 0.9", "0e0 .0"), "f:11: The file has 2 all-zero rows"),
    ],
)
def test_errors_name_the_cause_and_the_line(changes, message):
    assert problems(edited(UAI, *changes), "uai")[0].startswith(message)


def test_names_are_dropped_only_on_request():
    with pytest.raises(FormatError, match=r"the variable 'A' does not fit.*numbered-uai"):
        render_discrete(parse(BIF), "uai")
    assert parse(render_discrete(parse(BIF), "numbered-uai")) == parse(UAI)


def test_digit_names_keep_their_meaning_or_are_refused():
    text = edited(BIF, " A", " 2", " B", " 0", " C ", " 1 ")
    for state in ("a0", "a1", "b0", "b1", "b2", "c0", "c1"):
        text = text.replace(state, state[1])
    model = parse(render_discrete(parse(text), "uai"))
    assert tables(model) == [ROWS[1], ROWS[2], ROWS[0]]
    assert model.nodes[1].parents == (2, 0)
    with pytest.raises(FormatError, match="the state '1' of '2'"):
        render_discrete(parse(edited(text, "{ 0, 1 }", "{ 1, 0 }")), "uai")


@pytest.mark.parametrize(
    ("text", "evidence"),
    [
        ("2 1 0 2 1", {1: 0, 2: 1}),
        ("\ufeff2\r\n 1 0\r\n 2 1\r\n", {1: 0, 2: 1}),
        ("1 2 1", {2: 1}),
        ("1\n2 1 0 2 1", {1: 0, 2: 1}),
        ("1\n1 4 0", {4: 0}),
        ("1\n0", {}),
        ("0", {}),
    ],
)
def test_evidence(text, evidence):
    assert parse_discrete_evidence(source(text, name="e"), None) == evidence


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2\n1 0\n2", "e:3: The file ends where the state of variable 2"),
        ("2 1 0 1 1", "Variable 1 is observed as 0 and as 1"),
        ("", "ends where the number of observed variables"),
        ("1 0", "ends where the state of variable 0"),
        ("1 1 yes", "found 'yes'"),
        ("1 1 -1", "found '-1'"),
        ("2\n1 0 0\n1 0 1", "2 samples"),
        ("1 0 0 1 1", "should end here"),
    ],
)
def test_bad_evidence(text, message):
    with pytest.raises(FormatError, match=message):
        parse_discrete_evidence(source(text, name="e"), None)


def test_numbers_after_sound_tables_are_ignored_on_record():
    model = parse(UAI + "2 0.5 0.5\n")
    assert model.nodes == parse(UAI).nodes
    assert model.notes == ("f:13: Ignored 3 numbers after the last table.",)


@pytest.mark.parametrize("options", [{}, {"normalize": True}, {"weights": True}])
def test_a_number_too_many_inside_the_last_table_is_not_ignored(options):
    assert "should end here" in problems(edited(UAI, "0.3 0.7", "0.3 0.3 0.7"), **options)[0]


def test_cremas_samples_of_evidence():
    text = "// cases\nEVID\n2\n1 0 1\n2 1 0 2 1"
    assert parse_discrete_evidence(source(text, name="e"), 1) == {1: 0, 2: 1}
    assert parse_discrete_evidence(source("EVID 1 1 3 0", name="e"), None) == {3: 0}
    for sample in (None, 2, -1):
        with pytest.raises(FormatError, match=r"e:2: .* 2 samples.*sample=, from 0 to 1"):
            parse_discrete_evidence(source(text, name="e"), sample)
