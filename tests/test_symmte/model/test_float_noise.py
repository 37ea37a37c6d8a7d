"""Formulas on whose floats Python or sympy has done arithmetic open as they were meant."""

import numpy as np
import pytest
import sympy
from sympy import Rational, exp

from symmte import ModelError, Network, equal

x, y, p = sympy.symbols("x y p")


def with_row(low, high, entry):
    net = Network()
    for variable in (x, y):
        net.add_continuous(variable, (low, high), 1 / (Rational(str(high)) - Rational(str(low))))
    net.add_discrete("D", ["a", "b"], [entry, 1 - entry], [x, y])
    return net


@pytest.mark.parametrize(
    ("low", "high", "entry", "mean"),
    [
        (0, "10/3", 0.1 * 3 * x, Rational(1, 2)),
        (0, 11, x * (1 / 11), Rational(1, 2)),
        (0.1, 0.7, (x - 0.1) / 0.6, Rational(1, 2)),
        (20, 90, (90 - x) / 70.0, Rational(1, 2)),
        (0, 1, 0.1 * 3 * x + 0.7 * y, Rational(1, 2)),
        (1, 5, exp(-0.3 * (x - 1)), (1 - exp(Rational("-1.2"))) / Rational("1.2")),
    ],
)
def test_noise_at_the_end_of_a_range_is_no_negative_probability(low, high, entry, mean):
    net = with_row(low, high, entry)
    assert equal(net.query("D")["a"], mean)
    assert 0 < net.adjustment.size < 1e-13


@pytest.mark.parametrize("entry", [x - 1e-17, 1.000000001 * x, x * (1 + Rational(1, 10**17))])
def test_a_negative_probability_that_was_typed_is_refused(entry):
    with pytest.raises(ModelError, match="cannot be negative"):
        with_row(0, 1, entry)


def test_a_formula_that_passes_keeps_its_shortest_decimals():
    assert with_row(0, 1, 0.1 * 3 * x).query("D")["a"] == Rational("0.30000000000000004") / 2


def test_noise_in_the_mass_of_a_density_and_of_a_row_with_a_parameter():
    net = with_row(0, 1, x)
    z = sympy.Symbol("z")
    net.add_continuous(z, (0, 1), 0.1 * 3 * x * 2 * z + (1 - 0.3 * x) * 2 * (1 - z), [x])
    net.add_discrete("E", list("abc"), [p / 3.0, 2 * p / 3.0, 1 - p])
    assert net.query(z).mean() == Rational(23, 60)
    assert net.query("E")["a"] == p / 3


def test_an_array_of_single_precision_means_its_own_shortest_decimals():
    net = Network()
    net.add_discrete("A", ["a", "b"], np.array([0.1, 0.9], dtype="float32"))
    net.add_discrete("B", ["a", "b"], np.array([[0.3, 0.7], [0, 1]], dtype="float32"), "A")
    assert net.query("B")["a"] == Rational(3, 100)
