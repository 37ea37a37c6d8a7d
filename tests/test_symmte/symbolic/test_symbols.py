"""Formulas in parameters and in symbolic observations, and their equality."""

import mpmath
import pytest
import sympy
from sympy import E, Eq, Piecewise, Rational, Symbol, cos, exp, oo, sin

import symmte
from symmte import BudgetExceededError, Continuous, MixedTree, Network, QueryError, equal

x, y, t, p, b = sympy.symbols("x y t p b")
HALF = Rational(1, 2)


def coin(density=1):
    net = Network()
    net.add_continuous(x, (0, 1), density)
    net.add_discrete("D", ["a", "b"], [x, 1 - x], [x])
    return net


@pytest.mark.parametrize("at", ["0", "1/4", "1/2", "3/4", "1"])
def test_a_function_may_cut_a_symbolic_observation_where_the_network_does_not(at):
    net, at = coin(), Rational(at)
    below, step = int(bool(at < HALF)), Piecewise((x, x < HALF), (7, True))
    joint = net.query([x, "D"], {x: t})
    assert net.query(x, {x: t}).probability(x < HALF).subs(t, at) == below
    assert joint.probability({x: (HALF, 1), "D": "a"}).subs(t, at) == (1 - below) * at
    assert joint.probability({x: HALF}).subs(t, at) == int(at == HALF)
    assert net.expectation(step, {x: t}).subs(t, at) == (at if below else 7)


def test_a_symbol_out_of_range_is_impossible_evidence_and_an_undefined_condition():
    net = coin()
    density = net.probability({x: t}, given={"D": "a"})
    assert (density.subs(t, Rational(1, 4)), density.subs(t, 2)) == (HALF, 0)
    assert net.log_probability({x: t}).subs(t, 2) == -oo
    assert net.probability({"D": "a"}, given={x: t}).subs(t, 2) is sympy.nan


def test_a_density_with_a_symbolic_rate_may_bring_its_own_constant():
    mean = coin(b * exp(b * x) / (exp(b) - 1)).query(x).mean()
    assert equal(mean, exp(b) / (exp(b) - 1) - 1 / b)
    assert not equal(mean, exp(b) / (exp(b) - 1) + 1 / b)


@pytest.mark.parametrize("places", [3, 12, 60, 200])
def test_a_rate_close_to_vanishing_keeps_its_digits(places):
    net = Network()
    net.add_continuous(x, (0, 1), exp(b * x), normalize=True)
    moment = net.query(x).moment(4).subs(b, Rational(1, 10**places))
    rate = 10.0**-places
    mass, expected = (
        mpmath.quad(lambda u, k=k: u**k * mpmath.exp(rate * u), [0, 1]) for k in (0, 4)
    )
    assert float(moment) == pytest.approx(float(expected / mass), rel=1e-14)
    assert not equal(moment, Rational(1, 5))


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        (exp(p + 1), E * exp(p), True),
        (exp(p + 1), 2 * exp(p), False),
        (sin(p) ** 2 + cos(p) ** 2, 1, True),
        (abs(p), p, False),
        (Piecewise((t, t < 1), (1, True)), Piecewise((t, t <= 1), (1, True)), True),
        (Piecewise((t, t < 1), (2, True)), Piecewise((t, t <= 1), (2, True)), False),
        (Piecewise((1, t < 100), (2, True)), 1, False),
        (oo, oo, True),
        (sympy.nan, 1, False),
    ],
)
def test_equality_of_formulas(first, second, same):
    assert equal(first, second) is same


def test_formulas_that_cannot_be_told_apart_are_not_called_unequal():
    with pytest.raises(BudgetExceededError, match="every value tried"):
        equal(sympy.Max(p, 100), 100)


def test_functions_of_an_observation_are_compared_piece_by_piece():
    net = symmte.example("garden")
    lazy, paper = (net.query("Rain", {"Soil": t}, method=m) for m in ("lazy", "shenoy-shafer"))
    assert equal(lazy["no"], paper["no"])
    assert equal(lazy["no"] + lazy["yes"], 1)
    assert not equal(lazy["no"], lazy["yes"])


def test_posteriors_with_other_pieces_are_not_called_unequal():
    halved = MixedTree.split(Continuous(x, 0, 1), [1, 1], cuts=[HALF])
    one, other = (net.query("D", {x: t}) for net in (coin(), coin(halved)))
    assert equal(one["a"], other["a"])
    with pytest.raises(QueryError, match="Compare their answers"):
        equal(one, other)


def test_a_likelihood_cannot_pass_a_variable_off_as_a_parameter():
    with pytest.raises(QueryError, match="may not mention x"):
        coin().query(x, {"D": {"a": x, "b": 1}})


def test_a_variable_outside_a_posterior_does_not_pass_for_a_parameter():
    net = coin()
    for posterior in (net.marginals()["D"], net.query([x, "D"]).marginal("D")):
        assert posterior.expectation({"a": p, "b": 0}) == p / 2
        with pytest.raises(QueryError, match="x is not in this posterior"):
            posterior.expectation(x)


def test_a_parameter_becomes_the_variable_of_its_name_in_a_wider_tree():
    f = MixedTree.from_sympy(x * y, [Continuous(x, 0, 1)])
    g = MixedTree.from_sympy(y, [Continuous(y, 0, 1)])
    assert (f * g).mass() == Rational(1, 6)
    assert (-f + g).mass() == Rational(1, 4)


def test_a_state_may_stand_on_either_side_of_its_equation():
    net, state = coin(), Symbol("a")
    assert net.query(x, Eq(state, Symbol("D"))).mean() == Rational(2, 3)
    assert net.query("D").probability(state) == HALF
