"""Building networks, and the checks on what is built."""

from fractions import Fraction

import networkx
import numpy as np
import pytest
import sympy
from sympy import E, Rational, exp, oo

import symmte
from symmte import ModelError, Network, equal

x, y = sympy.symbols("x y")


def two_parents():
    net = Network()
    net.add_discrete("A", ["a0", "a1"], [0.5, 0.5])
    net.add_discrete("B", ["b0", "b1", "b2"], {"b2": "1/2", "b0": Fraction(1, 4), "b1": 0.25})
    return net


ROWS = [[k / 10, (10 - k) / 10] for k in range(1, 7)]
KEYS = [(a, b) for a in ("a0", "a1") for b in ("b0", "b1", "b2")]


@pytest.mark.parametrize(
    "table",
    [
        ROWS,
        [ROWS[:3], ROWS[3:]],
        np.reshape(ROWS, (2, 3, 2)),
        dict(reversed(list(zip(KEYS, ROWS, strict=True)))),
        {"a1": ROWS[3:], "a0": {"b0": {"y": 0.9, "n": 0.1}, "b1": ROWS[1], "b2": ROWS[2]}},
    ],
)
def test_every_way_to_write_a_table_means_the_same(table):
    net = two_parents()
    net.add_discrete("C", ["n", "y"], table, ["A", "B"])
    for k, (a, b) in enumerate(KEYS, 1):
        assert net.query("C", {"A": a, "B": b})["n"] == Rational(k, 10)


def test_the_graph_is_networkx():
    net = symmte.example("pump")
    assert networkx.is_directed_acyclic_graph(net.graph)
    assert set(net.graph.predecessors("Trip")) == {"Vibration", "Heat"} == set(net.parents["Trip"])
    assert net.graph.nodes["Load"]["variable"] == symmte.Continuous("Load", 0, 1)


def test_answers_use_the_users_own_symbol():
    positive = sympy.Symbol("x", positive=True)
    net = Network()
    net.add_continuous(positive, (0, 1), 2 * positive)
    assert net.query(positive).expr.subs(positive, Rational(1, 4)) == Rational(1, 2)


def test_an_answer_is_not_changed_by_later_additions():
    net = Network()
    net.add_continuous(x, (0, 1), exp(x), normalize=True)
    before = net.query(x)
    net.add_discrete("D", [0, 1], [x, 1 - x], x)
    assert equal(before.mean(), 1 / (E - 1))
    assert equal(net.query("D")[0], 1 / (E - 1))


@pytest.mark.parametrize(
    ("add", "message"),
    [
        (lambda n: n.add_discrete("A", [0, 1], [0.5, 0.5]), "two variables called 'A'"),
        (lambda n: n.add_discrete("C", [0, 0], [0.5, 0.5]), "include 0 twice"),
        (lambda n: n.add_discrete("C", "ny", [0.5, 0.5]), "must be a list"),
        (lambda n: n.add_discrete("C", [0, 1], [0.5, 0.4]), r"P\(C\) sums to 0.9"),
        (lambda n: n.add_discrete("C", [0, 1], [1.001, -0.001]), "negative"),
        (lambda n: n.add_discrete("C", [0, 1], [E, 1 - E]), "negative"),
        (lambda n: n.add_discrete("C", [0, 1], [1]), "for 2 states"),
        (lambda n: n.add_discrete("C", [0, 1], [float("nan"), 1]), "not a finite number"),
        (lambda n: n.add_discrete("C", [0, 1], {"a0": [1, 0]}, "A"), "no value for A=a1"),
        (lambda n: n.add_discrete("C", [0, 1], [1, 0], "a"), "Did you mean 'A'"),
        (lambda n: n.add_discrete("C", [0, 1], [1, 0], ["A", "A"]), "same parent twice"),
        (lambda n: n.add_continuous(y, (1, 1), 1), "no width"),
        (lambda n: n.add_continuous(y, (0, sympy.pi), 1), "not a rational"),
        (lambda n: n.add_continuous(y, (0, oo), 1), r"P\(y\) has no finite mass"),
        (lambda n: n.add_continuous(y, (0, 1), 0, normalize=True), "integrates to 0"),
        (lambda n: n.add_continuous(y, (0, 1), 1 + x * (y - 0.5)), "x, which is not its parent"),
    ],
)
def test_a_bad_definition_is_named_and_leaves_the_network_as_it_was(add, message):
    net = two_parents()
    net.add_continuous(x, (0, 1), 1)
    with pytest.raises(ModelError, match=message):
        add(net)
    assert list(net) == ["A", "B", "x"]


def test_a_parameter_cannot_later_become_a_variable():
    net = Network()
    net.add_discrete("A", [0, 1], [x, 1 - x])
    with pytest.raises(ModelError, match="earlier formula mentions x"):
        net.add_continuous(x, (0, 1), 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda n: n.add_discrete("C", [0, 1], [0.5, 0.5], {"A", "B"}), "order matters"),
        (lambda n: n.query("A", budget=None), "budget must be a number"),
        (lambda n: n.query(["A", "B"]).pdf("a0"), "dict of values"),
        (lambda n: n.query(["A", "B"]).marginal(), "at least one variable"),
        (lambda n: n.query("N", {"N": {0: 1, "0": 5, 1: 1}}), "N=0"),
        (lambda n: n.query(x, {x: 0.5}).quantile(7), "from 0 to 1"),
        (lambda n: symmte.MixedTree.split(n[x], {0: 1, 1: 2}, cuts=[0.5]), "are a list"),
        (lambda n: symmte.MixedTree.split(n[x], [1, 2], cuts=[None]), "must rise"),
        (lambda n: symmte.densities.normal(x, (0, 1), 0, y), "needs numbers"),
    ],
)
def test_an_ambiguous_or_senseless_argument_is_refused(call, message):
    net = two_parents()
    net.add_discrete("N", [0, 1], [0.5, 0.5])
    net.add_continuous(x, (0, 1), 1)
    with pytest.raises(symmte.ExactError, match=message):
        call(net)


def test_too_many_parents_are_refused_by_name():
    net = Network()
    for i in range(32):
        net.add_discrete(i, ["only"], [1])
    with pytest.raises(ModelError, match="C has more than 31 parents"):
        net.add_discrete("C", [0, 1], [0.5, 0.5], range(32))
    net.add_discrete("C", [0, 1], [0.25, 0.75], range(31))
    assert net.query("C")[0] == Rational(1, 4)
