import networkx
import numpy as np
import pandas as pd
import pytest

from _exact_core.errors import ModelError
from _exact_core.learning import count_records, discrete_columns, read_graph
from _exact_core.records import read_records


def states_of(column, discrete=None):
    found = discrete_columns(read_records({"A": column}), ["A"], discrete)
    return found["A"].states if found else None


@pytest.mark.parametrize(
    ("column", "states"),
    [
        (["b", "None", None, "NA"], ("NA", "None", "b")),
        (pd.Series(["b", pd.NA, "a"], dtype="string"), ("a", "b")),
        (pd.Series(pd.Categorical(["lo"], ["lo", "hi"])), ("lo", "hi")),
        (pd.cut(pd.Series([1.5]), [0, 1, 2]), ("(0, 1]", "(1, 2]")),
        (np.array([True, False]), (False, True)),
        (pd.Series([True, None], dtype="boolean"), (True,)),
        (pd.Series([10, None, 9], dtype="Int64"), (9, 10)),
        (np.array([1.0, np.nan, -2.0], "float32"), (-2, 1)),
        (range(10), tuple(range(10))),
        (range(11), None),
        (np.array([-0.5, -1.0]), None),
        ([0.5, 0.5], None),
    ],
)
def test_which_columns_are_discrete(column, states):
    assert states_of(column) == states


def test_the_rule_can_be_overridden():
    assert states_of([0.5, 2.0], ["A"]) == ("0.5", 2)
    assert states_of([1, 2], {"A": False}) is None
    assert states_of(["b"], {"A": ["b", "a"]}) == ("b", "a")
    with pytest.raises(ModelError, match="'c' is not a state of A"):
        states_of(["c"], {"A": ["b", "a"]})


def test_every_form_of_a_table_gives_the_same_counts():
    columns = {"A": ["x", "y", "x", None], "B": [0, 1, None, 1]}
    frame = pd.DataFrame(columns, index=[9, 7, 7, 1])
    for table in (columns, frame, dict(frame.items()), frame.to_dict("records")):
        family = list(discrete_columns(read_records(table), "AB").values())
        assert count_records(family).tolist() == [[1, 0], [0, 1]]
        assert count_records(family, True).tolist() == [[1, 0, 1], [0, 1, 0], [0, 1, 0]]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"A": [1, 2], "B": [1]}, "1 values for 2 records"),
        ({"A": "yes"}, "must be a list"),
        ({"A": [0.5, "?"]}, "mixes numbers with '\\?'"),
        ({"A": [None]}, "no values"),
        ({"A": pd.Series([1, 2]), "B": pd.Series([1, 2], [1, 0])}, "different indexes"),
        (pd.DataFrame([[1, 2]], columns=["A", "A"]), "twice"),
        ("data.csv", "DataFrame or a mapping"),
    ],
)
def test_a_bad_table_is_refused(table, cause):
    with pytest.raises(ModelError, match=cause):
        discrete_columns(read_records(table), ["A"])


def test_every_form_of_a_graph_gives_the_same_parents():
    gum = pytest.importorskip("pyagrum")
    edges = [("B", "A"), ("C", "A")]
    for graph in (edges, set(edges), networkx.DiGraph(edges), gum.fastBN("B->A<-C")):
        parents = read_graph(graph, ["A", "B", "C"])
        assert list(parents.items()) == [("B", ()), ("C", ()), ("A", ("B", "C"))]


@pytest.mark.parametrize(
    ("graph", "cause"),
    [
        ([("A", "B"), ("B", "A")], "cycle"),
        ([("A", "Z")], "'Z' is not a column"),
        (("A", "B"), "pair"),
        ({"A": ["B"]}, "pairs"),
        (networkx.Graph([("A", "B")]), "direction"),
    ],
)
def test_a_bad_graph_is_refused(graph, cause):
    with pytest.raises(ModelError, match=cause):
        read_graph(graph, ["A", "B"])
