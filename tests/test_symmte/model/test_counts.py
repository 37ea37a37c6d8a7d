"""A variable whose states are integers is a number in formulas and conditions."""

import pytest
import sympy
from sympy import Eq, Max, Rational, exp

import symmte
from symmte import QueryError, equal

n, m, x = sympy.symbols("N M x")
JOINT = {(i, j): Rational(i, 10) * q for i in range(1, 5) for j, q in [(0, 1), (2, i - 1)]}
JOINT = {(i, j): mass / i for (i, j), mass in JOINT.items()}


@pytest.fixture(scope="module")
def net():
    net = symmte.Network()
    net.add_discrete(n, [1, 2, 3, 4], [0.1, 0.2, 0.3, 0.4])
    net.add_discrete(m, [0, 2], [1 / n, 1 - 1 / n], [n])
    net.add_continuous(x, (0, None), n * exp(-n * x), [n])
    return net


@pytest.mark.parametrize("event", [n > 2, Eq(n, m), Eq(n, m + 1), (n + m <= 4) | Eq(m, 0)])
def test_conditions_agree_with_enumeration(net, event):
    expected = sum(mass for (i, j), mass in JOINT.items() if event.subs({n: i, m: j}))
    assert net.probability(event) == expected


@pytest.mark.parametrize("function", [n, n**2 * m, 2**n, Max(n, 2 * m)])
def test_means_agree_with_enumeration(net, function):
    expected = sum(mass * function.subs({n: i, m: j}) for (i, j), mass in JOINT.items())
    assert net.expectation(function) == expected


def test_a_count_scales_a_continuous_variable(net):
    assert equal(net.probability(n * x < 1), 1 - exp(-1))
    assert net.probability(Eq(n, 1.0)) == Rational(1, 10)


def test_other_states_are_no_numbers():
    with pytest.raises(QueryError, match="not integers"):
        symmte.example("garden").probability(sympy.Symbol("Rain") > 1)
