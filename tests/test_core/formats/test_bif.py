import pytest
from flint import fmpq

from tests.test_core.formats.networks import BIF, NODES, edited, parse, problems, tables

ROWS_OF_C = BIF[BIF.index("  (a0, b0)") : BIF.rindex("}")]


@pytest.mark.parametrize(
    "changes",
    [
        (",", " "),
        (" | ", " "),
        ("[ 2 ] { ", "[2]{"),
        ("[ 3 ]", ""),
        ("a0", '"a0"', " A ", ' "A" '),
        ("network", "NETWORK", "variable", "Variable", "table", "TABLE"),
        ("0.1, 0.9", "0.1 /* 0.7; \n } */ // 0.3;\n 0.9"),
        ("table 0.25", "default 0.25"),
        ("  (a0, b2) 0.3, 0.7;\n", "", "  (a0, b0)", "  default 0.3 0.7; (a0, b0)"),
        (ROWS_OF_C, "table .1 .2 .3 .4 .5 .6 .9 .8 .7 .6 .5 .4;"),
        ("demo {\n}", "demo {", "0.6, 0.4;\n}", "0.6, 0.4;\n}}"),
        ("network demo {\n}\n", ""),
        ("}\n", "};\n"),
        ("{\n", '{\n property "a; } // b";\n'),
        ("{\n", "{\n property position = (1, 2);\n"),
        ("{\n", '{\n property source = "no semicolon"\n'),
        ("{\n", "{\n property url http://example.org/a;\n"),
        ("{\n", "{\n property a 5\" disk, it's\n over two lines;\n"),
    ],
)
def test_spellings_of_one_network(changes):
    assert parse(edited(BIF, *changes)).nodes == NODES


def test_tables_may_precede_their_variables():
    head, _, tail = BIF.partition("probability")
    assert parse(f"probability{tail}{head}").nodes == NODES


@pytest.mark.parametrize(
    "name", ["<5", "12+", ">=7.5", "a/b", "3", "0.0", "table", "property", "né", "(0-1]", "(0_ 1)"]
)
def test_bare_states(name):
    model = parse(edited(BIF, "b1", name))
    assert model.nodes[1].states == ("b0", name, "b2")
    assert model.nodes[2] == NODES[2]


def test_quoted_names_keep_commas_comments_and_escapes():
    model = parse(edited(BIF, "a1", r'"(0, 1,200]; // \"x\" \\ {|}"'))
    assert model.nodes[0].states[1] == r'(0, 1,200]; // "x" \ {|}'


def test_bare_names_with_spaces_are_split_at_commas():
    model = parse(edited(BIF, " A", " road type", " C ", " on time ", "b1", "very wet"))
    assert (model.nodes[2].name, model.nodes[2].parents) == ("on time", ("road type", "B"))
    assert model.nodes[1].states == ("b0", "very wet", "b2")
    assert tables(model) == tables(parse(BIF))


def test_digits_are_names_and_not_positions():
    model = parse(edited(BIF, "a0", "1", "a1", "0"))
    assert model.nodes[0].states == ("1", "0")
    assert model.nodes[2] == NODES[2]


def test_a_rounded_row_is_rescaled_exactly_and_recorded():
    model = parse(edited(BIF, "0.5, 0.3, 0.2", "0.3333, 0.3333, 0.3333", "0.25", "0.25000001"))
    assert model.nodes[1].rows == ((fmpq(1, 3),) * 3,)
    assert model.adjustment == (0.0001, "P(B)")


def test_normalize_accepts_any_positive_mass():
    assert parse(edited(BIF, "0.25, 0.75", "1, 3"), normalize=True).nodes == NODES


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (("0.2, 0.8", "0.2, 0.7"), "f:21: P(C | A=a0, B=b1) sums to 0.9. Fix the row, or pass"),
        (("0.2, 0.8", "-0.2, 1.2"), "f:21: P(C | A=a0, B=b1) has the negative probability -0.2"),
        (("0.2, 0.8", "0.2"), "f:21: P(C | A=a0, B=b1) has 1 number"),
        (("0.2, 0.8", "0,2 0,8"), "f:21: P(C | A=a0, B=b1) has 4 numbers"),
        (("0.2, 0.8", "nan, 1"), "f:21: In P(C | A=a0, B=b1): 'nan' is not a finite number"),
        (("0.25,", "1e999999999,"), "f:13: In P(A): The exponent of 1e999999999 is past"),
        (("  (a1, b1) 0.5, 0.5;\n", ""), "f:18: The table of 'C' lacks P(C | A=a1, B=b1)."),
        (("(a1, b1)", "(a1, b0)"), "f:22: P(C | A=a1, B=b0) is given twice."),
        (("(a1, b1)", "(a1, bb1)"), "f:22: 'bb1' is not a state of 'B'. Did you mean 'b1'?"),
        (("(a1, b1)", "(a1)"), "f:22: A row of 'C' is labelled with 1 state"),
        (("0.5, 0.3, 0.2", "0.5, 0.5"), "f:15: The table of 'B' has 2 numbers, but needs 3"),
        (("[ 3 ]", "[ 4 ]"), "f:6: The variable 'B' declares 4 states, but lists 3."),
        (("c0, c1", "c0, c0"), "f:9: The variable 'C' has the state 'c0' twice."),
        (("variable B", "variable A"), "f:6: The variable 'A' is declared twice, first on line 3."),
        (("( B )", "( A )"), "f:15: 'A' has two tables; the first is on line 12."),
        (("| A, B", "| A, b"), "f:18: 'b' is not a declared variable. Did you mean 'B'?"),
        (("| A, B", "| A, A"), "f:18: 'C' has the parent 'A' twice."),
        (("( A )", "( A | C )"), "f:12: The network has a cycle: A -> C -> A."),
        (("( C | A,", "( C, A |"), "f:18: A probability block needs exactly one variable"),
        (("0.75;", "0.75"), "f:14: Expected ';', but found '}'."),
        (("0.75;", "0.75; table 1 0;"), "f:12: 'A' has 2 'table' lists, which in JavaBayes"),
        (("discrete [ 3 ]", "continuous"), "f:7: The variable 'B' is continuous"),
        (("  (a0, b0)", "property function max;(a0, b0)"), "f:19: This table is a noisy-max"),
    ],
)
def test_errors_name_the_cause_and_the_line(changes, message):
    assert problems(edited(BIF, *changes))[0].startswith(message)


def test_one_run_finds_every_problem():
    text = edited(BIF, "0.25", "0.5", "0.1, 0.9", "-1, 2", "0.6, 0.4", "1", "c0, c1", "c, c")
    found = problems(text + "variable D { type discrete [1] {d}; }")
    assert sorted(int(message.split(":")[1]) for message in found) == [9, 13, 19, 24, 26]


def test_a_default_row_cannot_ask_for_a_huge_table():
    names = [f"v{i}" for i in range(80)]
    text = "".join(f"variable {name} {{ type discrete [2] {{a, b}}; }}" for name in ["x", *names])
    text += "".join(f"probability ({name}) {{ table 1 0; }}" for name in names)
    text += f"probability (x | {' '.join(names)}) {{ default 1 0; }}"
    assert problems(text) == ["f:1: The table of 'x' passes the limit of 50,000,000 entries."]


def test_the_check_gives_up_after_many_problems():
    found = problems("".join(f"probability (v{i}) {{ table 1; }}" for i in range(5000)))
    assert len(found) == 1001
    assert "stops at 1,000 problems" in found[-1]
