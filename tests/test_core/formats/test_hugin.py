import pytest
from flint import fmpq

from _exact_core.formats.discrete import render_discrete
from tests.test_core.formats.networks import BIF, NET, NODES, edited, parse, problems

DATA_OF_C = NET[NET.index("(((") : NET.rindex("}")]


@pytest.mark.parametrize(
    "changes",
    [
        ('"', ""),
        ("node", "discrete node"),
        ("data =", "data % 1 2\n ="),
        ("states", 'label = "5% (of; all) }\n\\""; position = (1 2); states'),
        ("(0.25 0.75);", "(0.25 0.75); experience = 40;"),
        ("data = (0.25", 'model_data = (if (B = "b0", 1, C = "c0"));\n data = (0.25'),
        ("0.25 0.75", "10 30"),
        (DATA_OF_C, "(.1 .9 .2 .8 .3 .7 .4 .6 .5 .5 .6 .4);"),
        ('net { name = "demo"; }', "class demo { inputs = ();", ")));\n}", ")));\n}}"),
    ],
)
def test_spellings_of_one_network(changes):
    assert parse(edited(NET, *changes)).nodes == NODES


@pytest.mark.parametrize(
    ("attributes", "states"),
    [
        ("subtype = number; state_values = (1 2.5);", ("1", "2.5")),
        ("subtype = interval; state_values = (0 1 infinity);", ("0 - 1", "1 - infinity")),
        ("subtype = boolean;", ("false", "true")),
    ],
)
def test_states_without_labels_are_named_by_their_values(attributes, states):
    assert parse(edited(NET, '("a0" "a1");', f'("" ""); {attributes}')).nodes[0].states == states


def with_row_comments(order):
    rows = (f"(0.{3 * a + b + 1} 0.{9 - 3 * a - b}) % A=a{a}  B=b{b}\n" for a, b in order)
    return edited(NET, DATA_OF_C, f"({''.join(rows)});")


def test_row_comments_in_agrums_old_order_need_the_option():
    text = with_row_comments((a, b) for b in range(3) for a in range(2))
    assert "row_order='agrum'" in problems(text)[0]
    assert parse(text, row_order="agrum").nodes == NODES
    assert parse(text, row_order="standard").nodes != NODES


@pytest.mark.parametrize("row_order", [None, "agrum"])
def test_row_comments_in_the_standard_order_are_believed(row_order):
    text = with_row_comments((a, b) for a in range(2) for b in range(3))
    assert parse(text, row_order=row_order).nodes == NODES


def test_names_that_are_no_identifiers_are_kept_until_the_node_is_renamed():
    model = parse(edited(BIF, " A", ' "x-y"', " B", " x_y", " C ", " node "))
    text = render_discrete(model, "net")
    assert "potential (n_node | x_y_0 x_y)" in text
    assert parse(text).nodes == model.nodes
    assert parse(edited(text, "x_y_0", "rain")).nodes[0].name == "rain"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (("node B", "continuous node B"), "f:3: 'B' is a continuous (Gaussian) node"),
        (("node B", "decision B"), "f:3: 'B' is a decision node"),
        (("node B", "utility B"), "f:3: 'B' is a utility node"),
        (("node B", "instance B : Part (x = A; y = z) {} node B"), "f:3: 'B' is an instance node"),
        (('"b2"); }', '"b2");'), "f:4: Expected a field or '}', but found 'node C'."),
        (("data = (0.25 0.75);", ""), "f:5: The potential of 'A' has no data."),
        (("data = (0.25 0.75)", "model_data = (f(1))"), "f:5: The potential of 'A' is an expr"),
        (("(0.25 0.75)", "((0.25 0.75)"), "f:5: The parentheses in the data of 'A' do not match."),
        (("0.75);", "0.75); data = (1 0);"), "f:5: 'data' is given twice."),
        (("(C | A B)", "(C A | B)"), "f:7: Expected '|' or ')'"),
        (("0.6 0.4", "0 0"), "f:9: P(C | A=a1, B=b2) sums to 0."),
        (("0.6 0.4", "-1 4"), "f:9: P(C | A=a1, B=b2) has the negative probability -1."),
        (('states = ("c0" "c1");', ""), "f:4: The variable 'C' has no states."),
    ],
)
def test_errors_name_the_cause_and_the_line(changes, message):
    assert problems(edited(NET, *changes))[0].startswith(message)


GAUSSIAN = (
    NET
    + """continuous node X {}
continuous node Y {}
potential (X) { data = normal(1, 4); }
potential (Y | X A) { data = (normal(0.5 - 2e-1 * X, 1) normal ( -X + -3, 0.25 )); }
"""
)


def test_normals_have_a_linear_mean_and_a_variance():
    assert "f:11: 'X' is a continuous (Gaussian) node" in problems(GAUSSIAN)[0]
    x, y = parse(GAUSSIAN, gaussian=True).normal_nodes
    assert x.rows == ((1, {}, 4),)
    assert y.rows == ((fmpq(1, 2), {"X": fmpq(-1, 5)}, 1), (-3, {"X": -1}, fmpq(1, 4)))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (("-X + -3", "X * X"), "f:14: In the potential of 'Y': the mean 'X * X' is not linear"),
        (("-X + -3", "2 X"), "is not linear"),
        (("-X + -3", ""), "is not linear"),
        (("-X + -3", "A"), "f:14: The mean of 'Y' names 'A', which is not a continuous parent."),
        (("(1, 4)", "(1, -4)"), "f:13: 'X' has a negative variance."),
        (("X A)", "X B)"), "has 2 normals, but needs 3."),
        (("normal(1, 4)", "(0.5 0.5)"), "has 0 normals, but needs 1."),
        (("(C | A B)", "(C | A X)"), "'C' is discrete, and has a continuous parent."),
    ],
)
def test_faults_in_normals(changes, message):
    assert message in problems(edited(GAUSSIAN, *changes), gaussian=True)[0]
