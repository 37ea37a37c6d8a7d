"""Labels count, evidence means what it says, and what is ambiguous is refused."""

import copy
import math

import numpy as np
import pandas as pd
import pytest
import sympy
from sympy import Eq, Interval, Ne, Rational, Symbol, exp

import symmte
from symmte import ImpossibleEvidenceError, ModelError, Network, QueryError

x, y, A, B, on, yes = sympy.symbols("x y A B on yes")


def switch():
    net = Network()
    net.add_discrete("A", ["yes", "no"], pd.Series({"no": 0.75, "yes": 0.25}))
    table = pd.DataFrame({"off": [0.4, 0.9], "on": [0.6, 0.1]}, index=["no", "yes"])
    net.add_discrete("B", ["on", "off"], table, ["A"])
    net.add_continuous(x, (0, 1), pd.Series({"no": 1, "yes": 2 * x}), ["A"])
    return net


def test_pandas_objects_are_read_by_their_labels():
    net = switch()
    assert net.query("B")["on"] == Rational(19, 40)
    assert net.query(x, {"A": "yes"}).mean() == Rational(2, 3)
    assert net.query("A", {"B": pd.Series({"off": 0, "on": 2})})["yes"] == Rational(1, 19)
    assert net.query("A", pd.Series({"B": "on", "x": math.nan}))["yes"] == Rational(1, 19)
    assert net.query("A").expectation(pd.Series({"no": 0, "yes": 8})) == 2
    assert net.query(["A", "B"]).probability(pd.Series({"B": "on", "A": "yes"})) == Rational(1, 40)
    assert list(net.query(x, {"A": "no"}).cdf(pd.Series([0.5, 1]))) == [0.5, 1]


def test_the_names_of_a_frames_axes_say_which_way_round_it_is():
    net = switch()
    table = pd.DataFrame([[0.25, 1], [0.75, 0]], index=["yes", "no"], columns=["yes", "no"])
    net.add_discrete("C", ["yes", "no"], table.rename_axis(index="C", columns="A"), ["A"])
    assert net.query("C", {"A": "yes"})["no"] == Rational(3, 4)


@pytest.mark.parametrize("missing", [None, math.nan, np.float32("nan"), pd.NA])
def test_a_missing_value_is_not_observed(missing):
    net = switch()
    net.add_discrete("Flow", ["None", "nan"], [0.5, 0.5])
    assert net.probability({"Flow": missing, x: missing}) == 1
    assert net.probability({"Flow": "None"}) == Rational(1, 2)
    with pytest.raises(QueryError):
        net.query("Flow").probability(missing)


@pytest.mark.parametrize("declared", [[False, True], np.array([False, True]), [0, 1]])
@pytest.mark.parametrize("true", [True, np.True_, sympy.true])
def test_truth_values_are_states(declared, true):
    net = Network()
    net.add_discrete("A", declared, [0.25, 0.75])
    posterior = net.query("A")
    assert (net.probability(A), net.probability(~A)) == (Rational(3, 4), Rational(1, 4))
    assert net.probability({"A": true}) == posterior.probability(true) == Rational(3, 4)


@pytest.mark.parametrize(
    "ask",
    [
        lambda net: net.query("A", {x: x == 0.5}),
        lambda net: net.query("A", {x: np.True_}),
        lambda net: net.query("A", {x: Symbol("x", positive=True) > 0}),
        lambda net: net.query("A", x == 0.5),
        lambda net: net.probability(x != 0.5),
        lambda net: net.query(x).probability(x == 0.5),
        lambda net: net.query(x).cdf(True),
        lambda net: net.query("A", {"B": ["on", "on"]}),
        lambda net: net.query("A", y > 1),
        lambda net: net.probability(abs(Symbol("x", negative=True)) > 0.5),
        lambda net: net.query("A", {x: -x}),
    ],
)
def test_ambiguous_evidence_is_a_query_error(ask):
    with pytest.raises(QueryError):
        ask(switch())


@pytest.mark.parametrize(
    "build",
    [
        lambda net: Network(net),
        lambda net: net.add_discrete("C", [0, 1], {0.25, 0.75}),
        lambda net: net.add_discrete("C", {0, 1}, [0.25, 0.75]),
        lambda net: net.add_discrete("C", [0, 1], [{0.25, 0.75}, {0.5, 0.4}], ["A"]),
        lambda net: net.add_continuous(y, (0, 1), {2 * y, 1}, ["A"]),
        lambda net: net.add_continuous(Symbol("y", positive=True), (-1, 1), 0.5),
        lambda net: net.add_continuous(Symbol("y", integer=True), (0, 1), 1),
        lambda net: net.add_continuous("y", (-1, 1), (1 + abs(Symbol("y", positive=True))) / 2),
    ],
)
def test_an_ambiguous_model_is_refused(build):
    with pytest.raises(ModelError):
        build(switch())


def test_symbols_of_one_name_are_one_variable():
    real, net = Symbol("x", real=True), Network()
    net.add_continuous(Symbol("x", positive=True), (0, 1), x + real)
    assert net.probability(x + real < 1) == Rational(1, 4)
    assert net.probability({x: Symbol("x", positive=True) > 0}) == 1


def test_a_float_of_low_precision_means_the_digits_that_it_shows():
    net = Network()
    net.add_continuous(x, (0, 1), (sympy.Rational(1, 10) + 9 * x / 5).evalf(3))
    assert net.adjustment is None
    assert net.query(x).pdf(sympy.Float("0.3", 4)) == Rational("0.64")


@pytest.mark.parametrize("event", [{x: (1, 1)}, {x: Interval(1, 1)}, (x >= 1) & (x <= 1)])
def test_an_interval_of_no_width_has_probability_zero(event):
    assert switch().probability(event) == 0
    assert switch().query(x, {x: 1}).probability(event) == 1
    with pytest.raises(ImpossibleEvidenceError):
        switch().query("A", event)


def test_a_point_with_other_conditions():
    net = switch()
    assert net.probability(Eq(x, 1) & (x > 0.5)) == net.probability({x: 1}) == Rational(5, 4)
    assert list(net.marginals(Eq(4 * x, 1) & (x < 0.5))) == ["A", "B"]
    assert net.probability(Eq(x, 1) & (x < 0.5)) == net.probability(Eq(x, 1) & Eq(x, 0)) == 0
    assert net.query("A", Eq(x, 1) & ((x < 0.5) | Eq(A, yes)))["yes"] == 1
    assert net.probability(Eq(x, exp(-1)) & (x < 0.5) & Eq(A, yes)) == exp(-1) / 2


@pytest.mark.parametrize("method", ["lazy", "shenoy-shafer"])
def test_or_and_not_work_across_variables(method):
    net = switch()
    # P(B = off, x >= 1/2) is 1/4 * 9/10 * 3/4 when A = yes, and 3/4 * 2/5 * 1/2 otherwise.
    for event in (Eq(B, on) | (x < 0.5), ~(Ne(B, on) & (x >= 0.5))):
        assert net.probability(event, method=method) == 1 - Rational(27, 160) - Rational(3, 20)
        assert net.query("A", event, method=method)["yes"] == Rational(13, 109)


def test_a_copy_is_equal_and_independent():
    net = switch()
    twin = copy.copy(net)
    assert twin == net == switch() and net != symmte.example("garden")
    twin.add_discrete("P", [0, 1], [y, 1 - y])
    net.add_continuous(y, (0, 1), 1)
    assert twin != net and "P" not in net and "y" not in twin


def test_answers_as_frames_and_in_formats():
    net = switch()
    assert net.query(["A", "B"]).to_frame().loc[("yes", "on"), "probability"] == 0.025
    assert net.marginals({"A": "no"}).to_frame().loc[("x", ""), "mean"] == 0.5
    assert f"{net.query(x, {'A': 'no'}):.3f}" == "<Posterior of x: mean 0.500, variance 0.083>"
