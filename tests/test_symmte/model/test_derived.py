"""Interventions, and values for parameters."""

import io
import pickle

import pytest
import sympy
from sympy import Piecewise, Rational, exp, oo

import symmte
from symmte import ModelError, Network, QueryError, densities, equal

dose, y, p, q = sympy.symbols("Dose y p q")


def trial():
    """The ill get larger doses, and recover less often."""
    net = Network()
    net.add_discrete("Ill", ["no", "yes"], [0.5, 0.5])
    net.add_continuous(dose, (0, 1), [2 - 2 * dose, 2 * dose], ["Ill"])
    rows = [[(1 - dose) / 2, (1 + dose) / 2], [1 - dose / 2, dose / 2]]
    net.add_discrete("Well", ["no", "yes"], rows, ["Ill", dose])
    return net


def reread(net):
    net.write(stream := io.BytesIO(), "json")
    return symmte.read(io.BytesIO(stream.getvalue()))


@pytest.mark.parametrize("method", ["lazy", "shenoy-shafer"])
def test_setting_a_state_is_not_observing_it(method):
    net = trial()
    done = net.do({"Well": "yes", dose: None})
    assert done.query("Ill", method=method)["yes"] == Rational(1, 2) and done.parents["Well"] == ()
    assert done.query("Well", method=method)["yes"] == 1
    assert net == trial() and net.query("Ill", {"Well": "yes"})["yes"] == Rational(1, 3)


def test_setting_a_point_gives_the_adjustment_formula():
    done = trial().do({dose: 0.75})
    for net in (done, reread(done), pickle.loads(pickle.dumps(done))):
        assert net.query("Well")["yes"] == (Rational(7, 8) + Rational(3, 8)) / 2
        assert net.query("Ill", {dose: 0.75})["yes"] == Rational(1, 2)
        assert net.marginals()[dose].atoms == {Rational(3, 4): 1}
        assert net.variables == ("Ill", "Dose", "Well") and net.parents["Well"] == ("Ill", "Dose")


def test_a_point_reaches_sloped_fitted_and_repaired_children():
    net = trial()
    net.add_deterministic("Twice", 2 * dose)
    net.add_continuous(y, (0, 2), Piecewise((1, (y > dose) & (y < dose + 1)), (0, True)), [dose])
    net.add_continuous("z", (None, None), densities.normal("z", (None, None), 3 * dose, 1), [dose])
    net.add_discrete("Rough", [0, 1], [dose / 4, 1 - Rational("0.24") * dose], [dose])
    for done in (net.do({dose: 0.5}), reread(net.do({dose: 0.5}))):
        assert done.query("Twice").mean() == done.query(y).mean() == 1
        assert float(done.query("z").mean()) == pytest.approx(1.5, abs=1e-4)
        assert done.query("Rough")[0] == Rational(1, 8)
    assert net.do({dose: 0.5}).do({dose: 1}).query(y).mean() == Rational(3, 2)


@pytest.mark.parametrize("bad", [{dose: 2}, {dose: p}, {dose: (0, 1)}, {"Ill": "maybe"}, {"X": 1}])
def test_a_senseless_intervention_is_refused(bad):
    with pytest.raises(QueryError):
        trial().do(bad)


def symbolic():
    net, rate = Network(), sympy.Symbol("rate", positive=True)
    net.add_discrete("A", [0, 1], [p, 1 - p])
    net.add_continuous(y, (0, oo), [exp(-rate * y), exp(-y)], ["A"], normalize=True)
    net.add_continuous(dose, (0, 1), exp(q * dose), normalize=True)
    return net


def test_parameters_get_values_in_every_way_that_sympy_has():
    net = symbolic()
    for done in (
        net.subs({p: 0.1, "rate": 4, q: 0}),
        net.subs([(p, "1/10"), ("rate", 4), (q, 0)]),
        net.subs(p, q + Rational(1, 10)).subs("rate", 4).subs(q, 0),
    ):
        assert done.query(y).mean() == Rational(37, 40)
        assert done.query(dose).median() == Rational(1, 2)
    assert equal(net.query("A")[0], p) and equal(net.subs({p: q, q: p}).query("A")[0], q)


@pytest.mark.parametrize(
    ("values", "message"),
    [({p: 1.5}, "negative"), ({"rate": -1}, "no finite"), ({"rat": 1}, "'rate'"), ({y: 1}, "do")],
)
def test_values_are_checked(values, message):
    with pytest.raises(ModelError, match=message):
        symbolic().subs(values)


def test_a_parameter_may_be_clipped():
    net = Network()
    net.add_discrete("D", ["a", "b"], [sympy.Min(p, 1), 1 - sympy.Min(p, 1)])
    assert [net.subs(p, value).query("D")["a"] for value in (0.25, 2)] == [Rational(1, 4), 1]
