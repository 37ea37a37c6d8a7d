import math
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import sympy

from _exact_core.errors import ModelError, QueryError, UnknownNameError, asking, building
from _exact_core.evidence import discrete_finding, observed_items
from _exact_core.labels import from_pandas, per_state, split_table
from _exact_core.names import checked_names, resolve
from _exact_core.rationals import to_rational

YES_NO = ["yes", "no"]
MISSING = [None, math.nan, np.float32("nan"), pd.NA, pd.NaT, Decimal("nan"), sympy.nan]


def test_a_series_is_read_by_its_labels_and_keeps_its_precision():
    row = pd.Series({"no": 0.7, "yes": 0.3}, dtype="float32")
    assert [str(to_rational(p)) for p in per_state(row, "A", YES_NO, "P(A)")] == ["3/10", "7/10"]


def test_named_axes_belong_to_their_variables():
    data = pd.DataFrame({"A": list("xxxy"), "B": list("xyyy"), "C": list("xxxx")})
    counts = {"x": {"x": {"x": 1}, "y": {"x": 2}}, "y": {"y": {"x": 1}}}
    assert from_pandas(data[["C", "B", "A"]].value_counts(), "ABC") == counts
    by_a = {"x": {"x": 1, "y": 2}, "y": {"x": 0, "y": 1}}
    for table in (pd.crosstab(data.A, data.B), pd.crosstab(data.B, data.A)):
        assert from_pandas(table, ["A", "B"]) == by_a


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({0.3, 0.7}, "not a set"),
        ("37", "needs a value for each state"),
        ([1], "1 values for 2 states"),
        ({"yes": 1}, "no value for A=no"),
        ({"yes": 1, ("yes",): 0}, "twice"),
        (pd.Series([0.3, 0.7]), "0 is not a state of A"),
        (pd.Series([0.3, 0.2, 0.5], ["yes", "yes", "no"]), "twice"),
    ],
)
def test_an_ambiguous_row_is_refused(values, cause):
    with pytest.raises(ModelError, match=cause), building():
        per_state(values, "A", YES_NO, "P(A)")


def test_a_flat_list_runs_with_the_last_variable_fastest():
    assert split_table(range(6), [("A", YES_NO), ("B", "uvw")], "f") == [[0, 1, 2], [3, 4, 5]]


@pytest.mark.parametrize("missing", MISSING)
def test_a_missing_value_is_no_observation_and_no_name(missing):
    assert observed_items({"A": missing, "B": "None"}, "AB") == {"B": "None"}
    with pytest.raises(UnknownNameError):
        resolve(missing, [str(missing)], "state")


def test_truth_values_name_states():
    for truths in ([False, True], np.array([False, True]), [sympy.false, sympy.true]):
        states = checked_names(truths, "states")
        assert [discrete_finding(truth, "A", states) for truth in truths] == [0, 1]


@pytest.mark.parametrize("value", [[0, 0, 1], [0.2, 0.3, 0.5], np.ones(3), [1, "1"], {0: 1}])
def test_an_ambiguous_finding_is_a_fault_of_the_query(value):
    with pytest.raises(QueryError) as caught:
        discrete_finding(value, "A", [0, 1, 2])
    assert not isinstance(caught.value, ModelError)


def test_a_table_is_not_one_record():
    with pytest.raises(QueryError, match="query_many"):
        observed_items(pd.DataFrame({"A": ["yes"]}), ["A"])


def test_a_bad_number_in_a_question_is_a_query_error():
    with pytest.raises(QueryError), asking():
        to_rational("many")


def test_a_sympy_float_means_its_shortest_decimal():
    assert to_rational(sympy.Float(1 / 3)) == to_rational(1 / 3)
    assert to_rational(sympy.Float("0.1", 3)) == to_rational("1/10")
    assert to_rational(sympy.Float("1e-400")) == to_rational("1e-400")
