"""The native JSON format."""

import json
import warnings

import pytest
import sympy
from sympy import Piecewise

import symmte
from symmte import ExactError, FormatError, ModelError, Network
from tests.test_symmte import reference
from tests.test_symmte.formats.samples import (
    ODD_JSON,
    assert_same,
    odd_network,
    read,
    written,
    x,
    y,
)


def test_json_holds_everything():
    assert_same(read(ODD_JSON), odd_network())
    assert written(read(ODD_JSON), "json") == ODD_JSON
    assert read(ODD_JSON).name == 'a "name"'


def test_json_holds_an_answer_that_became_a_prior():
    net = Network()
    posterior = symmte.example("garden").query("Soil", {"Slugs": "many"})
    net.add_continuous("Soil", (0, 2), posterior.tree)
    assert symmte.equal(read(written(net, "json")).query("Soil").mean(), posterior.mean())


@pytest.mark.parametrize(
    "formula",
    [
        {"power": ["10", "1e9"]},
        {"power": [{"power": [{"power": ["10", "999"]}, "999"]}, "999"]},
        {"gamma": ["1e9"]},
        {"exp": [{"multiply": ["1e9", {"log": ["2"]}]}]},
        {"eval": ["1"]},
        {"power": ["0", "-1"]},
        {"power": ["-1", "1/2"]},
        {"exp_moment": [{"symbol": "k"}, "1"]},
        {"exp_moment": ["-1", "0"]},
        {"symbol": "p", "assume": {"positive": True, "negative": True}},
        "__import__('os')",
    ],
)
def test_json_formulas_are_data_with_limits(formula):
    node = {"name": "x", "range": [0, 1], "tree": formula, "normalize": True}
    with pytest.raises((FormatError, ModelError), match=r"net\.elv:1: "):
        read(json.dumps({"format": "symmte", "version": 1, "nodes": [node]}))


@pytest.mark.parametrize("name", symmte.EXAMPLES)
@pytest.mark.parametrize("format", ["elvira", "json"])
def test_examples_survive_saving_exactly(name, format):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert_same(read(written(symmte.example(name), format)), symmte.example(name))


@pytest.mark.parametrize("seed", range(15))
def test_generated_networks_survive_json(seed):
    net = reference.build(reference.random_case(seed, size=3)[0])
    assert_same(read(written(net, "json")), net)


def sloped_network():
    net = Network()
    net.add_discrete("Gain", ["low", 2], [0.25, 0.75])
    net.add_continuous(x, (0, 1), 1)
    net.add_continuous(y, (0, 2), 0.5)
    clipped = Piecewise((x, (x < y) & ~(y > 1.5) | (x > 0.9)), (abs(x - 2 * y), True))
    net.add_deterministic("T", {"low": sympy.Min(x, y) + 1, 2: clipped}, ["Gain"])
    return net


def test_deterministic_variables_are_saved_in_version_2():
    text = written(net := sloped_network(), "json")
    assert json.loads(text)["version"] == 2 and written(read(text), "json") == text
    assert read(text).query("T").mean() == net.query("T").mean()


@pytest.mark.parametrize(
    ("function", "message"),
    [
        ([["2", "x"]], "holds every value"),
        ([["1", "z"]], "'z'"),
        ([["1", {"max": []}]], "must not be empty"),
        ([["1", {"choice": [[[], {"is": ["x", 1]}]]}]], "x is continuous"),
        ([[]], "must be a coefficient"),
    ],
)
def test_a_wrong_function_is_refused(function, message):
    root = {"name": "x", "range": [0, 1], "tree": 1}
    child = {"name": "y", "range": [0, 1], "parents": ["x"], "function": function}
    with pytest.raises(ExactError, match=f"net.elv:1: .*{message}"):
        read(json.dumps({"format": "symmte", "version": 2, "nodes": [root, child]}))


def test_sloped_cuts_are_saved_in_version_2():
    net = Network()
    net.add_continuous(x, (0, 1), 1)
    net.add_continuous(y, (0, 3), Piecewise((1, (y > 2 * x) & (y <= 2 * x + 1)), (0, True)), [x])
    text = written(net, "json")
    assert json.loads(text)["version"] == 2 and read(text) == net
    with pytest.raises(ExactError, match="no common factor"):
        read(text.replace('"x": 2, "y": -1', '"x": 4, "y": -2'))
