"""Most probable explanations, against the probability of every joint state."""

import pytest
import sympy
from sympy import Rational, exp

import symmte
from tests.test_symmte.engine.differential import check_explanation

x, y = sympy.symbols("x y")


@pytest.mark.parametrize("seed", range(25))
def test_no_joint_state_is_more_probable(seed):
    check_explanation(seed)


def spread():
    """The likeliest state of A alone is not its state in the likeliest pair."""
    net = symmte.Network()
    net.add_discrete("A", ["one", "many"], [0.4, 0.6])
    net.add_discrete("B", [0, 1, 2], [[1, 0, 0], ["1/3", "1/3", "1/3"]], "A")
    return net


def test_the_other_variables_are_summed_out():
    assert spread().most_probable_explanation() == ({"A": "one", "B": 0}, Rational(2, 5))
    assert spread().most_probable_explanation(targets="A") == ({"A": "many"}, Rational(3, 5))
    found = spread().most_probable_explanation({"B": 0}, targets=["B", "A"])
    assert found == ({"B": 0, "A": "one"}, Rational(2, 3))


def test_irrational_chances_are_compared_exactly():
    net, tiny = symmte.Network(), Rational(1, 10**60)
    net.add_discrete("A", ["a", "b"], [0.5, 0.5])
    net.add_continuous(x, (0, sympy.oo), [exp(-x), (1 + tiny) * exp(-(1 + tiny) * x)], "A")
    assert [net.most_probable_explanation({x: at}).states["A"] for at in (0.5, 2)] == ["b", "a"]


def test_a_sloped_network():
    net = symmte.Network()
    net.add_discrete("D", ["flat", "rising"], [0.5, 0.5])
    net.add_continuous(x, (0, 1), [1, 2 * x], "D")
    net.add_continuous(y, (0, 1), 1)
    assert net.most_probable_explanation(x > y) == ({"D": "rising"}, Rational(4, 7))


def test_a_long_chain_needs_no_joint_table():
    net = symmte.Network()
    net.add_discrete(0, ["a", "b"], [0.4, 0.6])
    for step in range(1, 200):
        net.add_discrete(step, ["a", "b"], [[0.9, 0.1], [0.1, 0.9]], [step - 1])
    found = net.most_probable_explanation({199: "a"}, targets=range(0, 199, 2))
    assert set(found.states.values()) == {"a"}


def test_refusals():
    garden = symmte.example("garden")
    with pytest.raises(symmte.QueryError, match="Soil is continuous"):
        garden.most_probable_explanation(targets=["Soil"])
    with pytest.raises(symmte.QueryError, match="Soil has a symbol"):
        garden.most_probable_explanation({"Soil": sympy.Symbol("s")})
    with pytest.raises(symmte.ImpossibleEvidenceError):
        spread().most_probable_explanation({"A": "one", "B": 1})
