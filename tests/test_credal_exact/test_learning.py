from fractions import Fraction as F

import pandas as pd
import pytest

from credal_exact import ModelError, dirichlet, learn, vacuous


def test_complete_records_give_the_imprecise_dirichlet_model():
    weather = pd.Categorical(["dry", "dry", "dry", "wet"], ["wet", "dry", "snow"])
    net = learn(
        pd.DataFrame({"Late": [True, False, False, True], "Sky": weather}), [("Sky", "Late")], 1
    )
    assert net["Sky"].row() == dirichlet([1, 3, 0], 1).polytope(3)
    assert net["Late"].row("dry") == dirichlet([2, 1], 1).polytope(2)
    assert net["Late"].row("snow") == vacuous().polytope(2)


def test_a_missing_parent_widens_each_row_that_it_could_belong_to():
    data = {"A": [0, 1, 0, 1, None], "B": [0, 0, 1, 1, 0], "C": [0, 0, 0, 0, 1]}
    node = learn(data, [("A", "C"), ("B", "C")], s=0)["C"]
    assert [node.row(a, b).intervals()[1][1] for a, b in node.configurations()] == [F(1, 2), 0] * 2


def test_a_column_of_many_states():
    net = learn({"Name": [f"n{i}" for i in range(500)]}, [])
    assert tuple(net.probability({"Name": ["n1", "n2"]})) == (F(2, 502), F(4, 502))


def test_bad_input_is_refused():
    with pytest.raises(ModelError, match="Mass is continuous"):
        learn({"Mass": [0.5, 1.5]}, [])
    with pytest.raises(ModelError, match="cannot be -1"):
        learn({"A": [0]}, [], s=-1)
