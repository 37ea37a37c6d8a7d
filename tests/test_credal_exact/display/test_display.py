import math
from fractions import Fraction

import numpy as np
import pytest

import credal_exact
from credal_exact import CredalNetwork, CredalSet, Potential, QueryError, dirichlet, intervals
from credal_exact.command import main
from tests.test_core.display.reading import (
    AWKWARD,
    Page,
    drawn_texts,
    new_axes,
    overlapping_cards,
    overlapping_texts,
    svg_texts,
)

SLIDES = credal_exact.example("slides")


def chain(length):
    net = CredalNetwork()
    net.add(0, 2, intervals((0.2, 0.4), (0.6, 0.8)))
    for name in range(1, length):
        net.add(name, 2, [intervals((0.21, 0.43), (0.57, 0.79)), [0.67, 0.33]], name - 1)
    return net


def labelled(ax):
    return {line.get_label(): sorted(map(tuple, line.get_xydata())) for line in ax.lines}


def test_an_answer_has_each_fraction_beside_its_decimal():
    rows = Page(SLIDES.query("B", {"C": "c"})).rows
    assert rows[0][0] == "B | C = c"
    assert rows[1] == ["b", "0.0829016 (16/193)", "0.713666 (329/461)", ""]
    assert Page(SLIDES.marginals()).rows[5][:3] == ["C", "c", "0.443 (443/1000)"]


def test_a_bracket_is_never_shown_as_exact():
    answer = SLIDES.query("C", epsilon=0.1)
    for thing in answer, answer["c"], SLIDES.marginals(epsilon=0.1):
        assert "Not exact" in Page(thing).text and "0.6369 (6369/10000)" in Page(thing).text
    assert "not exact" in Page(SLIDES.diagram(epsilon=0.1)).images
    assert [443 / 1100, 0.6369] in [
        list(line.get_xdata()) for line in answer.plot(ax=new_axes()).lines
    ]


def test_sets_show_their_tables_or_their_bounds():
    assert Page(SLIDES["C"]).rows[6] == ["2", "a", "~b", "0.3", "0.7"]
    fever = credal_exact.example("diagnosis")["Fever"]
    assert Page(fever).rows[1] == ["cold", "0.1 to 0.2", "0.8 to 0.9", "2"]
    assert ["0.1", "0.9"] in Page(SLIDES.query("C")["c"].upper_witness).rows


def test_members_line_up_whatever_the_order_of_their_variables():
    a, b = {"A": [0, 1]}, {"B": [0, 1]}
    members = CredalSet([Potential(a | b, [1, 2, 3, 4]), Potential(b | a, [5, 7, 6, 8])])
    assert Page(members).rows[2] == ["#2", "5", "6", "7", "8"]


def test_an_explanation_says_what_was_pruned_and_by_what():
    page = Page(SLIDES.explain("C", "c", order=["A", "B"]))
    assert page.rows[1:3] == [
        ["#1", "0.48", "0.59", "kept"],
        ["#2", "0.47", "0.44", "dominated by #1"],
    ]
    assert {"bucket A", "bucket B", "K(A)", "K(B)", "K(C)", "0.579"} <= set(page.images)


def test_forty_variables_do_not_overlap():
    net = chain(40)
    for diagram in net.diagram({39: 0}), net.explain(39, 0).diagram():
        assert not overlapping_cards(diagram.picture) and not overlapping_texts(diagram)


def test_huge_objects_are_abbreviated():
    net = chain(150)
    answer = net.query(149)
    assert "digits)" in Page(answer).text and len(Page(answer).text) < 400
    assert "138 more tables" in Page(answer[0].upper_witness).text
    assert "more rows" in Page(answer.plan).text
    assert "the last 40 of 149 buckets" in Page(net.explain(149, 0)).images


def test_interval_bars_run_from_lower_to_upper():
    bars = SLIDES.query("C").plot(ax=new_axes()).patches
    ends = [end for bar in bars for end in (bar.get_x(), bar.get_x() + bar.get_width())]
    assert ends == pytest.approx([0.443, 0.579, 0.421, 0.557])


def test_a_set_on_the_simplex_is_nearest_its_likeliest_state():
    net = CredalNetwork()
    net.add("X", ["a", "b", "c"], credal_exact.vertices([1, 0, 0], [0, 0.5, 0.5], [0, 1, 0]))
    ax = net["X"].plot(ax=new_axes())
    expected = [(0, 0), (0.75, math.sqrt(3) / 4), (1, 0)]
    assert np.allclose(sorted(map(tuple, ax.patches[0].get_xy()[:-1])), expected)
    assert {text.get_text(): text.get_position()[0] for text in ax.texts} == {
        "a": 0,
        "b": 1,
        "c": 0.5,
    }


@pytest.mark.parametrize(
    ("points", "area"),
    [
        ([(0, 0), (4, 4), (2, 2), (4, 0), (1, 3), (0, 4)], 16),
        ([(0, 0), (4, 0), (0, 2)], 4),
        ([(0, 0), (3, 3), (1, 1), (2, 2)], 0),
    ],
)
def test_the_outline_of_a_set_is_its_convex_hull(points, area):
    rows = [[Fraction(n, 10) for n in (10 - a - b, a, b)] for a, b in points]
    members = CredalSet(Potential({"X": ["a", "b", "c"]}, row) for row in rows)
    x, y = members.plot(ax=new_axes()).patches[0].get_xy().T
    assert abs(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2 == pytest.approx(area / 100 * 3**0.5 / 2)


def test_fronts_mark_the_members_that_are_kept():
    values = [(99, 97), (97, 99), (1, 200), (50, 50)]
    members = CredalSet(Potential({"X": [0, 1]}, pair) for pair in values)
    assert labelled(members.plot(ax=new_axes()))["Pareto set (3)"] == sorted(values[:3])
    lower = labelled(members.plot(ax=new_axes(), front="lower"))
    assert lower["Pareto set (2)"] == [(1, 200), (50, 50)]
    near = labelled(members.plot(ax=new_axes(), epsilon=0.1))
    assert near["ε-Pareto set (2)"] == [(1, 200), (99, 97)]
    assert np.allclose(near["within 1.1×"], [(1.1, 220), (108.9, 106.7)])


def test_what_cannot_be_drawn_says_why():
    with pytest.raises(QueryError, match="of their kind"):
        SLIDES.query("C").plot(0.5, ax=new_axes())
    net = CredalNetwork()
    net.add("A", 11, dirichlet([1] * 11))
    net.add("B", 3, dirichlet([1, 2, 3]), "A")
    with pytest.raises(QueryError, match="11 sets"):
        net["B"].plot(ax=new_axes())


def test_an_awkward_name_is_text_everywhere():
    net, state = CredalNetwork(AWKWARD), AWKWARD + "$"
    net.add(AWKWARD, [state, "b", "c"], dirichlet([1, 2, 3]))
    net.add("$B$", [state, "b"], [dirichlet([1, n]) for n in range(3)], AWKWARD)
    answer, steps = net.query(AWKWARD, {"$B$": state}), net.explain("$B$", state)
    drawn = [net, net.diagram(), net[AWKWARD], net["$B$"], answer, steps, net.credal_set("$B$")]
    drawn += [net.marginal_set(AWKWARD), steps.initial[0]]
    others = [net.marginals(), answer[state].lower_witness, steps.buckets[0], net.plan("$B$")]
    for thing in [*drawn, *others, net.credal_set(AWKWARD).potentials[0]]:
        assert Page(thing).shows(AWKWARD), thing
    for thing in drawn:
        assert AWKWARD in " ".join(drawn_texts(thing.plot(ax=new_axes()))), thing


def test_the_commands_write_pictures(tmp_path, capsys):
    assert main(["query", "slides", "--plot", str(tmp_path / "bounds.pdf")]) == 0
    assert "0.443" in capsys.readouterr().out
    assert (tmp_path / "bounds.pdf").read_bytes().startswith(b"%PDF")
    assert main(["info", "slides", "--plot", str(tmp_path / "net.svg")]) == 0
    assert {"A", "precise", "2 tables"} <= set(svg_texts((tmp_path / "net.svg").read_bytes()))


def test_reprs_are_short():
    bucket = SLIDES.explain("C", "c", order=["A", "B"]).buckets[0]
    assert repr(bucket) == "<Bucket of A: 2 sets, 1 pruned>"
    assert repr(bucket.prunings[0]) == "<Pruned: 1 of 2 kept>"
    assert repr(SLIDES["B"].row()) == "<Polytope: (1/10, 9/10), (7/10, 3/10)>"
    assert len(repr(dirichlet([1] * 50).polytope(50))) < 200


def test_a_row_too_large_to_list_shows_its_bounds():
    net = credal_exact.CredalNetwork()
    net.add("Wide", 40, credal_exact.intervals(*[(0.01, 0.04)] * 40))
    assert "many tables" in net.diagram(posteriors={}).svg()
    for shown in (net["Wide"], net["Wide"].row()):
        assert "0.01 to 0.04" in shown._repr_mimebundle_()["text/html"]
        assert len(shown.plot().patches) == 40
