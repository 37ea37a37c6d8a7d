"""False and True are states like any others, in both packages."""

import importlib
import json

import numpy as np
import pandas as pd
import pytest

import credal_exact
import symmte
from _exact_core.names import checked_names
from _exact_core.records import read_records

DATA = pd.DataFrame(
    {"Ill": [True, True, False, False], "Hot": [True, True, False, True], "Pills": [1, 1, 0, 0]}
)


@pytest.fixture(params=[symmte, credal_exact])
def package(request):
    return request.param


def learned(package, data=DATA):
    options = {"s": 0} if package is credal_exact else {}
    return package.learn(data, [("Ill", name) for name in data.columns[1:]], **options)


@pytest.mark.parametrize("dtype", [bool, "boolean", object, "category"])
def test_a_column_of_truth_values_comes_back_as_one(package, dtype):
    data = DATA.astype({"Ill": dtype, "Hot": dtype})
    net = learned(package, data)
    assert repr((net["Ill"].states, net["Pills"].states)) == "((False, True), (0, 1))"
    frame = net.query_many("Ill", data[["Hot"]]).to_frame()
    assert np.ravel(frame[True].iloc[0])[0] == pytest.approx(2 / 3)
    best = (frame if package is symmte else frame.xs("lower", axis=1, level=1)).idxmax(axis=1)
    assert (best == DATA["Ill"]).tolist() == [True, True, True, False]
    assert net.sample(3, seed=0)["Ill"].dtype == bool
    assert net.most_probable_explanation({"Hot": False}).states["Ill"] is False


def test_json_keeps_truth_values_and_text_formats_spell_them(package, tmp_path):
    net = learned(package)
    for suffix, states in [("json", "(False, True)"), ("bif", "('False', 'True')")]:
        net.write(tmp_path / f"net.{suffix}")
        assert repr(package.read(tmp_path / f"net.{suffix}")["Ill"].states) == states
    assert json.loads((tmp_path / "net.json").read_text())["version"] == 2


def test_a_number_is_not_a_truth_value(package):
    net = learned(package)
    assert net == learned(package) != learned(package, DATA.astype(int))
    assert net.query("Ill", {"Hot": "TRUE"}) == net.query("Ill", {"Hot": np.True_})
    for ask in (lambda: net.query("Ill")[1], lambda: net.query("Ill", {"Hot": 0})):
        with pytest.raises(package.QueryError, match="not a state"):
            ask()
    states = net.marginals().to_frame().index.get_level_values("state")
    assert repr(states.tolist()) == "['False', 'True', 'False', 'True', 0, 1]"
    assert net.marginals(targets=["Ill", "Hot"]).to_frame().loc[("Hot", True)].iloc[0] == 0.75


def test_true_and_one_are_not_merged():
    assert repr(read_records({"A": [True, 1, True]}).columns["A"].distinct[0]) == "[True, 1]"
    with pytest.raises(symmte.ModelError, match="True and 1"):
        checked_names([True, 1], "states")


def test_a_suite_keeps_truth_values(package, tmp_path):
    kit = importlib.import_module(f"{package.__name__}.testing")
    suite, answers = tmp_path / "suite.json", tmp_path / "answers.json"
    kit.write_suite(suite, [kit.Case(learned(package), "Ill", {"Hot": True})])
    (case,) = json.loads(suite.read_text())["cases"]
    assert repr(case["answer"]["states"]) == "[False, True]"
    for ill, passes in [(2 / 3, True), (1 / 3, False)]:
        shares = {False: 1 - ill, True: ill}  # JSON writes these keys as "false" and "true"
        pairs = {state: [share, share] for state, share in shares.items()}
        given = {"probabilities": shares} if package is symmte else {"intervals": pairs}
        body = {"format": "exact-answers", "version": 1, "answers": [{"id": case["id"], **given}]}
        answers.write_text(json.dumps(body))
        assert kit.check_answers(suite, answers).passed == passes
