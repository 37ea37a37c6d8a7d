import io
import itertools
import pickle
import random
from fractions import Fraction as F

import numpy as np
import pytest
from scipy.optimize import linprog

import credal_exact
from credal_exact import CredalNetwork, ModelError, UnfinishedError, constraints, intervals

WIDE = intervals(*[(0.01, 0.05)] * 40)


def test_intervals_on_forty_states():
    net = CredalNetwork()
    net.add("X", 40, WIDE)
    net.add("Y", 40, WIDE, "X")
    net.add("Low", 2, [[1, 0]] * 10 + [[0, 1]] * 30, "X")
    # The spare mass of 0.6 fills fifteen states, the lowest or the highest.
    mean = net.expectation("X", range(40))
    assert tuple(mean) == (F("7.8") + F("0.04") * 105, F("7.8") + F("0.04") * 480)
    assert mean.upper_witness["X"][()] == (F("0.01"),) * 25 + (F("0.05"),) * 15
    assert tuple(net.probability({"X": 0}, {"Low": 0})) == (F(1, 46), F(5, 14))
    assert tuple(net.probability({"Y": range(30)})) == (F(1, 2), F(9, 10))
    assert net.contaminate(0.5)["X"].row().intervals()[0] == (F("0.005"), F("0.525"))
    assert pickle.loads(pickle.dumps(net)) == net
    net.write(file := io.StringIO(), "json")
    assert credal_exact.read(io.StringIO(file.getvalue())) == net


def test_two_large_roots_of_one_child_get_a_bracket():
    rng, net = random.Random(0), CredalNetwork()
    net.add("A", 40, WIDE)
    net.add("B", 40, WIDE)
    net.add("C", 2, [rng.choice([[0, 1], [1, 0]]) for _ in range(1600)], ["A", "B"])
    with pytest.raises(UnfinishedError, match="vertices") as caught:
        net.query("C")
    known = caught.value.partial[0]
    assert 0 < known.outer_lower < known.lower < known.upper


@pytest.mark.parametrize("doses", [2, 3])
def test_the_effect_of_a_treatment_with_a_three_level_instrument(doses):
    rng = random.Random(doses)
    takers = itertools.product(range(doses), repeat=3)
    types = list(itertools.product(takers, itertools.product((0, 1), repeat=doses)))
    truth = [rng.randint(1, 9) ** 3 for _ in types]
    cells = itertools.product(range(3), range(doses), (0, 1))
    matrix = [[int(x[z] == dose and y[dose] == cure) for x, y in types] for z, dose, cure in cells]
    seen = [F(int(np.dot(row, truth)), sum(truth)) for row in matrix]
    net = CredalNetwork()
    net.add("Type", len(types), constraints(*zip(matrix, itertools.repeat("=="), seen)))
    assert not net["Type"].listed
    effect = np.array([y[1] - y[0] for _, y in types])
    bounds = net.expectation("Type", effect)
    for sign, end, witness in (
        (1, bounds.lower, bounds.lower_witness),
        (-1, bounds.upper, bounds.upper_witness),
    ):
        member = witness["Type"][()]
        assert min(member) >= 0 and list(np.dot(matrix, member)) == seen
        assert np.dot(effect, member) == end
        # The dual prices are simple fractions, and they prove that no member does better.
        dual = linprog(sign * effect, A_eq=matrix, b_eq=np.array(seen, float)).eqlin.marginals
        prices = np.array([F(price).limit_denominator(100) for price in dual])
        assert (prices @ matrix <= sign * effect).all() and prices @ seen == sign * end


def test_a_large_empty_set_is_refused():
    rng = random.Random(0)
    loose = [([rng.randint(-9, 9) for _ in range(30)], "<=", 2) for _ in range(60)]
    clash = [({0: 1, 1: 1}, ">=", 0.6), ({2: 1, 3: 1}, ">=", 0.6)]
    with pytest.raises(ModelError, match="is empty"):
        CredalNetwork().add("X", 30, constraints(*loose, *clash))


def test_two_large_roots_with_one_child_get_every_outer_bound():
    net, rng = CredalNetwork(), random.Random(0)
    net.add("A", 40, WIDE)
    net.add("B", 40, WIDE)
    chances = [F(rng.randint(2, 8), 10) for _ in range(1600)]
    net.add("Y", 2, [[p, 1 - p] for p in chances], ["A", "B"])
    with pytest.raises(UnfinishedError) as stop:
        net.query("Y")
    bracket = stop.value.partial[0]
    assert F("0.2") < bracket.outer_lower <= bracket.upper <= bracket.outer_upper < F("0.8")
