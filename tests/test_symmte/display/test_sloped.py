"""Pictures of atoms, deterministic variables, sloped pieces and fits."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from sympy import Max, Piecewise, symbols

import symmte
from symmte import densities

a, b = symbols("a b")


@pytest.fixture
def net():
    net = symmte.Network()
    net.add_continuous(a, (0, 2), 0.5)
    net.add_continuous(b, (0, 2), 0.5)
    net.add_deterministic("Excess", Max(a - 1.5, 0))
    net.add_deterministic("Winner", Piecewise((1, a < b), (2, True)))
    return net


@pytest.fixture
def ax():
    return Figure().add_subplot()


def test_an_atom_is_an_arrow_with_its_probability(net, ax):
    net.query("Excess").plot(ax=ax)
    assert [(text.get_position()[0], text.get_text().strip()) for text in ax.texts] == [
        (0, "P = 0.75")
    ]
    assert "P(= 0)" in net.query("Excess")._repr_mimebundle_()["text/html"]


def test_a_cdf_includes_the_atoms(net, ax):
    xs, ys = net.query("Excess").plot(ax=ax, cdf=True).lines[0].get_data()
    assert ys == pytest.approx(0.75 + np.array(xs) / 2, nan_ok=True)


def test_atoms_alone_are_drawn_on_an_axis_of_probabilities(net, ax):
    net.query("Winner").plot(ax=ax)
    assert ax.get_ylabel() == "probability"
    assert [text.get_position()[0] for text in ax.texts] == [1, 2]


def test_a_surface_follows_a_sloped_cut(net, ax):
    [mesh] = net.query([a, b], a < 2 * b - 1).plot(ax=ax).collections
    corners = mesh.get_coordinates()
    x, y = np.moveaxis((corners[1:, 1:] + corners[:-1, :-1]) / 2, -1, 0)
    clear = abs(x - 2 * y + 1) > 1e-9
    assert np.allclose(mesh.get_array()[clear], np.where(x < 2 * y - 1, 0.5, 0)[clear])


def test_a_diagram_shows_formulas_and_sloped_evidence(net):
    assert "= Max(" in net.diagram(posteriors={}).svg()
    assert net.diagram(a < b).svg().count("a - b &lt; 0") == 2


def test_a_sloped_cut_is_typeset_as_a_formula(net):
    assert r"a - 2\,b" in net.query([a, b], a < 2 * b).tree.formula()


def test_an_unbounded_normal_is_drawn_as_far_as_it_can_be_seen(ax):
    xs = densities.normal(a, (None, None), mean=100, sd=3).plot(ax=ax).lines[0].get_xdata()
    assert 85 < np.nanmin(xs) < 91 and 109 < np.nanmax(xs) < 115
