"""Hugin's continuous nodes, against the closed forms for normals."""

import csv
import json
from statistics import NormalDist

import pytest

import symmte
from symmte import FormatError
from symmte.command import main
from tests.test_symmte.formats.samples import read, written

TEXT = """continuous node Y {}
continuous node X {}
node A { states = ("a" "b"); }
potential (Y | X A) { data = (normal(1 + 2 * X, 2) normal(-X, 0.25)); }
potential (X) { data = normal(1, 4); }
potential (A) { data = (0.3 0.7); }"""


def test_a_fit_must_be_asked_for():
    with pytest.raises(FormatError, match=r":1: 'Y' is a continuous .* fit=True"):
        read(TEXT, "g.net")


def test_the_second_argument_is_a_variance_and_the_mean_is_linear():
    net = read(TEXT, "g.net", fit=True)
    a, b = 0.3 * NormalDist(4, 2**0.5).pdf(1), 0.7 * NormalDist(-1.5, 0.5).pdf(1)
    for each in (net, read(written(net, "json"))):
        assert float(each.query("A", {"X": 1.5, "Y": 1})["b"]) == pytest.approx(
            b / (a + b), rel=1e-3
        )
    a, b = 0.3 * NormalDist(3, 18**0.5).pdf(1), 0.7 * NormalDist(-1, 4.25**0.5).pdf(1)
    assert float(net.query("A", {"Y": 1})["b"]) == pytest.approx(b / (a + b), rel=1e-3)


def test_no_variance_makes_a_function():
    text = TEXT.replace("0.25", "0")
    with pytest.raises(FormatError, match="'Y' has variance 0 in some rows only"):
        read(text, "g.net", fit=True)
    net = read(text.replace("X, 2)", "X, 0)"), "g.net", fit=True)
    assert net.query("Y", {"X": 2, "A": "a"}).mean() == 5


def test_a_file_from_hugin(shared):
    folder, name = shared / "more-formats", "hugin-gaussian/inference.net"
    [row] = [row for row in csv.DictReader((folder / "index.csv").open()) if row["file"] == name]
    posterior = symmte.read(folder / name, fit=True).query(
        row["target"], json.loads(row["evidence"])
    )
    assert float(posterior.cdf(10)) == pytest.approx(float(row["lower"]), rel=1e-4)


def test_the_advice_of_a_refused_query_can_be_followed():
    net = read(TEXT, "g.net", fit=True)
    with pytest.raises(symmte.BudgetExceededError, match="likelihood_weighting") as caught:
        net.query("A", {"Y": 1}, budget=1000)
    assert "coarser" not in str(caught.value)
    found = symmte.approx.likelihood_weighting(net, {"Y": 1}, targets=["A"], seed=1)
    a, b = 0.3 * NormalDist(3, 18**0.5).pdf(1), 0.7 * NormalDist(-1, 4.25**0.5).pdf(1)
    assert float(found["A"]["b"]) == pytest.approx(b / (a + b), abs=0.03)


def test_a_node_with_two_continuous_parents_has_a_short_reach_that_can_be_raised():
    text = """continuous node X {} continuous node Y {} continuous node Z {}
    potential (X) { data = normal(0, 1); } potential (Y) { data = normal(0, 1); }
    potential (Z | X Y) { data = normal(X + Y, 1); }"""
    point = {"X": 0, "Y": 1, "Z": 8}
    with pytest.raises(symmte.QueryError, match="Raise the reach"):
        read(text, "g.net", fit=True).probability(point)
    found = read(text, "g.net", fit={"reach": 9}).probability(point)
    pdf = NormalDist().pdf
    assert float(found) == pytest.approx(pdf(0) * pdf(1) * pdf(7), rel=1e-3, abs=0)


def test_the_command_can_raise_the_reach(tmp_path, capsys):
    (path := tmp_path / "g.net").write_text(TEXT)
    line = ["query", str(path), "A", "-e", "X=0", "-e", "Y=8", "--digits", "3", "--reach"]
    assert main([*line, "4"]) == 1 and "--reach" in capsys.readouterr().err
    assert main([*line, "17"]) == 0
    a, b = 0.3 * NormalDist(1, 2**0.5).pdf(8), 0.7 * NormalDist(0, 0.5).pdf(8)
    assert float(capsys.readouterr().out.split()[-1]) == pytest.approx(b / (a + b), rel=0.01, abs=0)
