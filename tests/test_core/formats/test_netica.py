"""Netica's DNET files."""

import io
from fractions import Fraction

import pytest
from flint import fmpq

import credal_exact
import symmte
from tests.test_core.formats.networks import NETICA, NODES, edited, parse, problems

both_packages = pytest.mark.parametrize("package", [symmte, credal_exact])


def with_node(fields):
    return edited(NETICA, "\n};\n}", f"\n}};\nnode D {{ {fields} }};\n}}")


@pytest.mark.parametrize(
    "changes",
    [
        ("(((0.1, 0.9), (0.2, 0.8), (0.3, 0.7)),", "(0.1, 0.9, 0.2, 0.8, 0.3, 0.7,",
         "((0.4, 0.6), (0.5, 0.5), (0.6, 0.4)))", "0.4, 0.6, 0.5, 0.5, 0.6, 0.4)"),
        ("(0.25, 0.75)", "(0.25)", "0.3, 0.2)", "0.3)"),
        ("parents = (A, B);", "inputs = (, B); parents = (A, B); belief = (1, 0); // probs = 1;"),
        ("kind = NATURE;", 'title = "a; \\"b\\" \\\n\t// }"; equation = "p (A) = 1";'),
        ("node B {", 'node B { visual V1 { f = font {size= 9;}; link 1 { path = ((1, 2)); }; };'),
        ("node B {", 'node N { kind = CONSTANT; discrete = FALSE; title = "Note"; };node B {'),
        ("node B {", "NodeSet t {Nodes = (A);}; ElimOrder = (A, B); node B { levels = (1, 5, 7);"),
    ],
)  # fmt: skip
def test_ways_to_write_the_same_network(changes):
    assert parse(edited(NETICA, *changes)).nodes == NODES


def test_short_rows_that_pass_one_by_rounding():
    node = parse(with_node("states = (u, v, w); probs = (0.5000001, 0.5000001);")).nodes[3]
    assert node.rows == ((fmpq(1, 2), fmpq(1, 2), 0),)


@pytest.mark.parametrize(
    ("fields", "states", "chosen"),
    [
        ("states = (u, v); functable = (v, #0, v);", ("u", "v"), [1, 0, 1]),
        ("levels = (7, 0); functable = (0, 7.0, 0);", ("7", "0"), [1, 0, 1]),
        (
            'statetitles = ("Year 1", "Year 5"); functable = (#1, #1, #0);',
            ("Year 1", "Year 5"),
            [1, 1, 0],
        ),
        (
            'numstates = 2; statetitles = (, "b"); functable = (#0, #1, #0);',
            ("#0", "#1"),
            [0, 1, 0],
        ),
        ("numstates = 2; functable = (#1, #1, #0);", ("#0", "#1"), [1, 1, 0]),
        (
            "discrete = FALSE; levels = (0, 10, 20); functable = (0, 10, 20);",
            ("0 to 10", "10 to 20"),
            [0, 1, 1],
        ),
        (
            "discrete = FALSE; levels = (0, 0, INFINITY); functable = (0, 1e9, 0);",
            ("0 to 0", "0 to INFINITY"),
            [0, 1, 0],
        ),
        (
            "discrete = FALSE; states = (hi, lo); levels = (9, 5, 0); functable = (9, 5, 4);",
            ("hi", "lo"),
            [0, 0, 1],
        ),
    ],
)
def test_function_tables_and_levels(fields, states, chosen):
    node = parse(with_node(f"chance = DETERMIN; parents = (B); {fields}")).nodes[3]
    assert (node.states, [row.index(1) for row in node.rows]) == (states, chosen)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ("kind = DECISION;", "'D' is a decision node"),
        ("kind = UTILITY;", "'D' is a utility node"),
        ("kind = DISCONNECTED;", "'D' is a disconnected node"),
        ("parents = (A, C); delays = ((0), (1));", "This is a dynamic network"),
        ('states = (u, v); equation = "D () = u";', "'D' is an equation node without a table"),
        ("states = (u, v);", "'D' has no table"),
        ("discrete = FALSE; probs = (1);", "'D' is continuous and has no levels"),
        ("states = (u, v); levels = (1, 2, 3);", "The levels of 'D' do not fit its 2 states"),
        ("states = (u, v); functable = (#2);", "'#2' is not a state of 'D'"),
        ("discrete = FALSE; levels = (0, 1); functable = (2);", "'2' is not a state of 'D'"),
        ("states = (u, v); probs = (@undef, @undef);", "In P(D): '@undef' is not a finite number"),
        (
            "states = (u, v); parents = (A); probs = ((1), (0, 0, 1));",
            "The table of 'D' has uneven",
        ),
        ("states = (u, v); probs = (1, 0); probs = (0, 1);", "'probs' is given twice"),
        ("states = (u, v) probs = (1, 0);", "Expected ';', but found '='"),
        ("a b {" * 200, "Blocks are nested past the limit of 100"),
    ],
)
def test_errors_name_the_cause_and_the_line(fields, message):
    assert problems(with_node(fields))[0].startswith(f"f:10: {message}")


def test_a_stray_word_does_not_hide_a_node():
    assert problems(edited(NETICA, "node C", "x node C"))[0].startswith("f:4: Expected 'node'")
    assert parse(edited(NETICA, "node C", "define node T { };\nnode C")).nodes == NODES


def test_a_constant_parent_and_inheritance_are_refused():
    assert "'A' is a constant node" in problems(edited(NETICA, "NATURE", "CONSTANT"))[0]
    assert "inherits" in problems(edited(NETICA, "node B {", "node B (Three) {"))[0]


@both_packages
def test_a_row_marked_impossible_must_be_so(package):
    text = with_node("states = (u, v); parents = (A); probs = ((0.3, 0.7), (@imposs, @imposs));")
    with pytest.raises(package.ModelError, match=r":10: P\(D \| A=a1\) is marked @imposs, but"):
        package.read(io.StringIO(text))
    net = package.read(io.StringIO(edited(text, "0.25, 0.75", "1, 0")))
    assert "3/10" in str(net.query("D")["u"]) and "1 row marked @imposs" in net.notes[0]


@both_packages
def test_saved_findings_are_returned_and_not_applied(package):
    text = edited(
        NETICA, "kind = NATURE;", "evidence = #1;", "(c0, c1);", "(c0, c1); likelihood = (1, 0.5);"
    )
    assert package.read_evidence(io.StringIO(text)) == {
        "A": "a1",
        "C": {"c0": 1, "c1": Fraction(1, 2)},
    }
    net = package.read(io.StringIO(text))
    assert "1/4" in str(net.query("A")["a0"]) and "saved evidence on A, C" in net.notes[0]
