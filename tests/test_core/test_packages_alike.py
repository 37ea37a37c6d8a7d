"""What a user learns in one package holds in the other."""

import io
from unittest import mock

import numpy as np
import pytest

import credal_exact
import symmte
from tests.test_core.formats.networks import BIF


@pytest.fixture(params=[symmte, credal_exact])
def net(request):
    return request.param.read(io.StringIO(BIF))


def test_the_graph(net):
    assert (net.variables, net.parents["C"], net.graph.name) == ((*"ABC",), ("A", "B"), "demo")
    assert net.graph.nodes["A"]["variable"].states == ("a0", "a1")
    with pytest.raises(symmte.UnknownNameError, match="Did you mean 'C'"):
        net.parents["c"]


def test_equality_leaves_other_types_their_say(net):
    assert net == mock.ANY and net != "demo" and net != net.do({"A": "a0"})


def test_a_repeated_target_counts_once(net):
    assert list(net.marginals(targets=["B", "A", "B"])) == ["B", "A"]
    assert net.most_probable_explanation(targets=["A", "A"]).states == {"A": "a1"}


def test_answers_as_floats(net):
    assert np.all(net.query("A").to_numpy().T == [0.25, 0.75])
    assert "25.0%" in f"{net.query('A'):.1%}"


def test_an_explanation_takes_a_format_specifier(net):
    best = net.most_probable_explanation(targets="A")
    assert f"{best:.0%}".startswith("A=a1, with ") and f"{best:.0%}".endswith(" 75%")
    assert repr(best) == f"{best}" == f"{best:.2f}"


def test_samples(net):
    assert net.sample(size=3, seed=1, timeout=60).shape == (3, 3)
    with pytest.raises(symmte.QueryError, match="seed"):
        net.sample(3, seed=-1)
    with pytest.raises(symmte.BudgetExceededError):
        net.sample(3, timeout=0)


def test_every_credal_answer_takes_a_format_specifier():
    net = credal_exact.read(io.StringIO(BIF))
    assert f"{net.robustness('A'):.2f}".endswith("between 0.33 and 0.33")  # 0.5 (1 - ε) = ε
    assert "50.0%" in f"{net.score('A', {'A': ['a0', 'a1']}):.1%}"


def test_a_question_that_does_not_fit_is_no_model_error():
    net = credal_exact.example("slides")
    for ask in (lambda: net.robustness("C"), lambda: net.expectation(["A", "A"], [1, 2, 3, 4])):
        with pytest.raises(credal_exact.QueryError) as caught:
            ask()
        assert not isinstance(caught.value, credal_exact.ModelError)
