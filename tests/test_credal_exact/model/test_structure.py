import copy
from fractions import Fraction as F

import numpy as np
import pandas as pd
import pytest
import sympy

from credal_exact import (
    CredalNetwork,
    ModelError,
    Potential,
    QueryError,
    constraints,
    dirichlet,
    example,
    intervals,
    vacuous,
)

YES_NO = ["yes", "no"]
ROWS = [[0.1, 0.9], [0.2, 0.8], [0.3, 0.7], [0.4, 0.6]]
FRAME = pd.DataFrame(ROWS, pd.MultiIndex.from_product([YES_NO, YES_NO], names=["A", "B"]), YES_NO)


def with_table(table, parents=("A", "B")):
    net = CredalNetwork()
    net.add("A", YES_NO, [0.5, 0.5])
    net.add("B", YES_NO, [0.5, 0.5])
    net.add("C", YES_NO, table, parents)
    return net


@pytest.mark.parametrize(
    "table",
    [
        FRAME.iloc[::-1, ::-1],
        FRAME.swaplevel(),
        FRAME.T,
        FRAME.stack().iloc[::-1],
        np.reshape(ROWS, (2, 2, 2)),
        {"no": ROWS[2:], "yes": {"no": ROWS[1], "yes": FRAME.iloc[0, ::-1]}},
    ],
)
def test_every_layout_of_a_table_means_the_same(table):
    assert with_table(table) == with_table(ROWS)


def test_sets_are_read_by_their_labels():
    counts = pd.Series(["no", "no", "no", "yes"]).value_counts()
    assert dirichlet(counts).polytope(YES_NO) == dirichlet([1, 3]).polytope(2)
    frame = pd.DataFrame({"upper": [0.9, 0.3], "lower": [0.7, 0.1]}, ["no", "yes"])
    assert intervals(frame).polytope(YES_NO) == intervals((0.1, 0.3), (0, 1)).polytope(2)
    assert Potential({"A": YES_NO}, counts) == Potential({"A": YES_NO}, [1, 3])


@pytest.mark.parametrize(
    ("table", "parents"),
    [(ROWS, {"A", "B"}), ({0.3, 0.7}, []), (intervals({0.1, 0.2}, (0, 1)), [])],
)
def test_a_set_is_refused_where_order_matters(table, parents):
    with pytest.raises(ModelError, match="not a set"):
        with_table(table, parents)


def test_a_network_is_no_name():
    with pytest.raises(ModelError, match="takes only its name"):
        CredalNetwork(example("slides"))


def test_truth_values_and_symbols_are_names():
    net, flu = CredalNetwork(), sympy.Symbol("Flu")
    net.add(flu, np.array([False, True]), {True: 0.25, False: 0.75})
    net.add("Ill", [True, False], {True: [1, 0], False: [0, 1]}, flu)
    assert net.query("Ill")[np.True_].lower == F(1, 4)


@pytest.mark.parametrize(
    "row",
    [
        intervals(*[(1 / 3, 1 / 3)] * 3),
        intervals(*[(0.334, 0.5)] * 3),
        intervals(*[(0.2, 0.33)] * 3),
        constraints(*(({state: 1}, "<=", 0.333) for state in range(3))),
    ],
)
def test_rounded_intervals_are_repaired_and_recorded(row):
    net = CredalNetwork()
    net.add("A", 3, row)
    assert tuple(net.query("A")[0]) == (F(1, 3), F(1, 3)) and net.adjustment.row == "P(A)"


def test_a_copy_is_independent():
    net = example("slides")
    copy.copy(net).add("D", 2, vacuous())
    assert net == example("slides")


def test_one_variable_is_contaminated_by_its_name():
    net = example("diagnosis")
    assert net.contaminate(0.1, "Fever") == net.contaminate(0.1, ["Fever"]) != net


def test_an_intervention_says_nothing_of_its_causes():
    net = example("sprinkler")
    forced = net.do({"Sprinkler": "no"})
    # Wet needs Rain, whose chance is between 0.4·0.7 + 0.6·0.1 and 0.6·0.85 + 0.4·0.2.
    assert tuple(forced.query("Wet")["yes"]) == (F("0.34") * F("0.8"), F("0.59") * F("0.9"))
    assert net == example("sprinkler") and forced.parents["Sprinkler"] == ()
    with pytest.raises(QueryError, match="not a state"):
        net.do({"Sprinkler": ["yes", "no"]})
