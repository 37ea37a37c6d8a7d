import math

import numpy as np
import pytest
import sympy
from matplotlib.colors import same_color
from scipy import stats
from sympy import exp

import symmte
from symmte import Continuous, MixedTree, QueryError, approx, densities
from symmte.command import main
from tests.test_core.display.reading import drawn_texts, new_axes, svg_texts

x, y = sympy.symbols("x y")


def points(line):
    data = line.get_xydata()
    return data[~np.isnan(data[:, 0])].T


def curve(expr, low, high, **options):
    return MixedTree.from_sympy(expr, [Continuous(x, low, high)]).plot(ax=new_axes(), **options)


@pytest.mark.parametrize("condition, taken", [(x <= 1, 1), (x < 1, 3)])
def test_the_full_dot_of_a_jump_is_the_value_taken(condition, taken):
    ax = curve(sympy.Piecewise((x, condition), (3, True)), 0, 2)
    dots = {
        dot.get_ydata()[0]: same_color(dot.get_markerfacecolor(), dot.get_color())
        for dot in ax.lines
        if dot.get_marker() == "o"
    }
    assert dots == {taken: True, 4 - taken: False}


@pytest.mark.parametrize(
    "expr, low, high, function",
    [
        (sympy.expand((x - 1000) ** 20), 999, 1001, lambda x: (x - 1000) ** 20),
        (exp(2000 - x), 2000, 2001, lambda x: np.exp(2000 - x)),
    ],
)
def test_terms_that_cancel_or_overflow_in_floats_are_drawn_right(expr, low, high, function):
    xs, ys = points(curve(expr, low, high).lines[0])
    assert ys == pytest.approx(function(xs), abs=1e-8)


def test_a_narrow_peak_is_not_missed():
    _, ys = points(curve(x * exp(-(10**5) * x), 0, 1).lines[0])
    assert ys.max() == pytest.approx(1e-5 / math.e, rel=0.05)


def test_an_infinite_range_is_drawn_until_little_is_left():
    xs, ys = points(curve(exp(-abs(x - 5)), -sympy.oo, sympy.oo).lines[0])
    assert xs[0] < 5 < xs[-1] and max(ys[0], ys[-1]) < 0.01 and ys.max() == 1


def test_density_and_cdf_follow_their_formulas():
    net = symmte.Network()
    net.add_continuous(x, (0, 2), sympy.Piecewise((x, x < 1), (2 - x, True)))
    xs, ys = points(net.query(x).plot(ax=new_axes(), lw=3, c="red").lines[0])
    assert ys == pytest.approx(1 - abs(xs - 1))
    xs, ys = points(net.query(x).plot(ax=new_axes(), cdf=True).lines[0])
    assert ys == pytest.approx(np.where(xs < 1, xs**2 / 2, 1 - (2 - xs) ** 2 / 2))


def test_a_posterior_is_drawn_against_its_symbol():
    net = symmte.Network()
    net.add_discrete("Rain", ["no", "yes"], [0.7, 0.3])
    net.add_continuous(x, (0, 2), {"no": 1 - x / 2, "yes": x / 2}, ["Rain"])
    lines = {line.get_label(): line for line in net.query("Rain", {x: y}).plot(ax=new_axes()).lines}
    xs, ys = points(lines["yes"])
    assert (xs[0], xs[-1]) == (0, 2) and ys == pytest.approx(0.3 * xs / (1.4 - 0.4 * xs))


def test_a_parameter_needs_a_range():
    net = symmte.Network()
    net.add_discrete("A", [0, 1], [y**2, 1 - y**2])
    with pytest.raises(QueryError, match="over="):
        net.query("A").plot(ax=new_axes())
    xs, ys = points(net.query("A").plot(ax=new_axes(), over=(0, 1)).lines[0])
    assert ys == pytest.approx(xs**2)


def test_a_conditional_density_has_a_curve_for_each_case():
    ax = symmte.example("pump").conditional("Heat").plot(ax=new_axes())
    curves = {line.get_label(): line for line in ax.get_legend_handles_labels()[0]}
    xs, ys = points(curves["Bearing = broken, Load in (0.7, 1]"])
    assert len(curves) == 6 and ys == pytest.approx(0.00168547684844 * np.exp(0.06 * xs))


def test_two_continuous_variables_make_a_surface_or_slices():
    tree = MixedTree.from_sympy(x + 10 * y, [Continuous(x, 0, 1), Continuous(y, 0, 2)])
    [mesh] = tree.plot(ax=new_axes()).collections
    corners = mesh.get_coordinates()
    centres = (corners[1:, 1:] + corners[:-1, :-1]) / 2
    assert np.allclose(mesh.get_array(), centres[..., 0] + 10 * centres[..., 1])
    assert {"y = 0", "y = 1", "y = 2"} <= set(drawn_texts(tree.plot(ax=new_axes(), along=x)))


def test_exact_is_drawn_against_approximate():
    net, evidence = symmte.example("garden"), {"Slugs": "many"}
    exact, rough = net.marginals(evidence), approx.disc(net, evidence)
    rain, soil, _ = exact.plot(rough, ax=[new_axes() for _ in exact])
    expected = [float(each["Rain"][state]) for each in (exact, rough) for state in ("no", "yes")]
    assert [bar.get_width() for bar in rain.patches] == pytest.approx(expected)
    assert soil.get_legend_handles_labels()[1] == ["exact", rough["Soil"].approximation]


def test_what_cannot_be_drawn_says_why():
    net = symmte.example("pump")
    with pytest.raises(QueryError, match="of its kind"):
        net.query("Heat").plot(net.query("Age"), ax=new_axes())
    with pytest.raises(QueryError, match="labels= is a list of 1"):
        net.query("Heat").plot(ax=new_axes(), labels=["a", "b"])
    with pytest.raises(QueryError, match="needs 7 axes"):
        net.marginals().plot(ax=new_axes())
    with pytest.raises(QueryError, match="restrict"):
        net.query(["Age", "Bearing", "Noise", "Heat"]).plot(ax=new_axes())


@pytest.mark.parametrize("options", [[], ["--plan"], ["--json"], ["--method", "penniless"]])
def test_the_query_command_prints_the_same_and_writes_a_picture(tmp_path, capsys, options):
    query = ["query", "garden", "-e", "Slugs=many", *options]
    assert main(query) == 0
    printed = capsys.readouterr().out
    assert main([*query, "--plot", str(tmp_path / "out.png")]) == 0
    assert capsys.readouterr().out == printed
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


def test_the_info_command_draws_the_network(tmp_path):
    assert main(["info", "garden", "--plot", str(tmp_path / "out.svg")]) == 0
    assert {"Rain", "Soil", "[0, 2]"} <= set(svg_texts((tmp_path / "out.svg").read_bytes()))


def test_the_command_names_a_bad_picture_file(tmp_path, capsys):
    with pytest.raises(SystemExit):
        main(["query", "garden", "--plot", str(tmp_path / "garden.elv")])
    assert ".png, .svg or .pdf" in capsys.readouterr().err
    assert main(["query", "garden", "--plot", str(tmp_path / "absent" / "out.png")]) == 1
    assert "No such file" in capsys.readouterr().err


def test_a_tree_with_a_symbol_has_no_curve():
    soil = symmte.example("garden")["Soil"]
    tree = symmte.MixedTree.from_sympy(sympy.Symbol("t") * soil.symbol, [soil])
    with pytest.raises(symmte.QueryError, match="depends on a symbol"):
        tree.plot(over=(0, 1))


def test_the_cdf_of_a_fit_is_drawn_although_its_far_tails_are_left_out():
    x, net = sympy.Symbol("x"), symmte.Network()
    net.add_continuous(x, (None, None), densities.normal(x, (None, None), mean=10, sd=2))
    xs, ys = net.query(x).plot(ax=new_axes(), cdf=True).lines[0].get_xydata().T
    assert np.allclose(ys, stats.norm.cdf(xs, 10, 2), atol=1e-4, equal_nan=True)
    assert np.nanmin(ys) < 0.01 and np.nanmax(ys) > 0.99
