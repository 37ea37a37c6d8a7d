"""`query_many`: its floats against exact posteriors and closed forms, and its odd rows."""

import math
import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import sympy
from sympy import Piecewise, exp, oo

import symmte
from symmte import densities
from symmte.command import main
from symmte.posteriors import RowPosteriors
from tests.test_symmte.approx.cases import gates, parents_in_leaves, unbounded

x, y = sympy.symbols("x y")


@pytest.fixture
def exact_rows(monkeypatch):
    """List the rows that the floats have left to exact numbers."""
    rows, exactly = [], RowPosteriors._exactly
    monkeypatch.setattr(RowPosteriors, "_exactly", lambda s, i: rows.append(i) or exactly(s, i))
    return rows


def assert_proved(net, target, rows):
    found = net.query_many(target, rows).to_numpy()
    for floats, (_, row) in zip(found, pd.DataFrame(rows).astype(object).iterrows(), strict=True):
        try:
            exact = net.query(target, row)
        except symmte.ImpossibleEvidenceError:
            assert np.isnan(floats).all()
            continue
        is_discrete = isinstance(exact, symmte.DiscretePosterior)
        numbers = exact.values() if is_discrete else [exact.mean(), exact.variance()]
        assert floats == pytest.approx([float(each) for each in numbers], rel=1e-12, abs=0)
    return found


def with_gaps(table, share=0.4):
    return table.mask(np.random.default_rng(1).random(table.shape) < share)


NETS = {
    "commute": lambda: symmte.example("commute"),
    "garden": lambda: symmte.example("garden"),
    "pump": lambda: symmte.example("pump"),
    "parents in leaves": parents_in_leaves,
    "unbounded": unbounded,
}


@pytest.mark.parametrize("share", [0, 0.4])
@pytest.mark.parametrize("name", NETS)
def test_floats_agree_with_exact_answers_and_seldom_need_them(name, share, exact_rows):
    net = NETS[name]()
    table = with_gaps(net.sample(10, seed=1), share)
    for target in net:
        assert_proved(net, target, table.drop(columns=target))
    assert len(exact_rows) <= 10  # a mean of exactly 0 has no relative error to prove


def test_the_frame_has_the_index_and_the_states():
    rows = pd.DataFrame({"Soil": [1.5, None]}, index=["wet", "unknown"])
    answers = symmte.example("garden").query_many("Rain", rows)
    frame = answers.to_frame()
    assert (list(frame.index), list(frame.columns)) == (["wet", "unknown"], ["no", "yes"])
    assert frame.loc["unknown", "yes"] == pytest.approx(0.3, rel=1e-12)
    assert len(answers) == 2 and answers[-1]["yes"] == sympy.Rational(3, 10)
    assert pickle.loads(pickle.dumps(answers)).to_frame().equals(frame)


def test_an_impossible_row_costs_no_other(exact_rows):
    rows = {"A": [0, 0, 1], "Same": [1, 1, 1], "B": [1, 0, 1]}
    net = gates()
    net.add_discrete("C", ["u", "v"], [0.25, 0.75])
    answers = net.query_many("C", rows)
    assert np.isnan(answers.to_numpy()[0]).all() and not exact_rows
    assert answers.to_numpy()[1:].tolist() == [[0.25, 0.75]] * 2
    with pytest.raises(symmte.ImpossibleEvidenceError, match="Row 0"):
        answers[0]


def witnesses(count, chance):
    net = symmte.Network()
    net.add_discrete("D", ["a", "b"], [0.3, 0.7])
    for i in range(count):
        net.add_discrete(f"C{i}", ["a", "b"], [[1 - chance, chance], [chance, 1 - chance]], "D")
    return net


@pytest.mark.parametrize(("count", "digits"), [(400, 3), (40, 30), (6, 400), (6, 6000)])
def test_unlikely_evidence_keeps_its_relative_error(count, digits):
    """Half of the witnesses contradict the rest, but for a lead, so the odds have a closed form."""
    chance, leads = Fraction(1, 10**digits), [0, 1, count // 2]
    rows = {f"C{i}": ["ab"[i >= count // 2 + lead] for lead in leads] for i in range(count)}
    found = witnesses(count, chance).query_many("D", rows).to_numpy()
    for floats, lead in zip(found, leads, strict=True):
        odds = Fraction(7, 3) * (chance / (1 - chance)) ** (2 * lead)
        expected = [float(1 / (1 + odds)), float(odds / (1 + odds))]
        assert floats == pytest.approx(expected, rel=1e-12, abs=0)


def test_terms_that_cancel_are_not_trusted(exact_rows):
    net = symmte.Network()
    net.add_discrete("D", ["a", "b"], [0.5, 0.5])
    net.add_continuous(x, (0, 1), [(exp(x) - 1) ** 4, 1], "D", normalize=True)
    assert_proved(net, "D", {"x": [0.9, 0.1, 0.02, 1e-3, 1e-9, 0.0]})
    assert 0 not in exact_rows and 4 in exact_rows


def test_a_float_on_a_cut_is_read_as_its_decimal():
    net = symmte.Network()
    net.add_continuous(x, (0, 1), 1)
    third = sympy.Rational(1, 3)
    chance = Piecewise((0.1, x < 0.1), (0.2, x <= 0.3), (0.3, x <= third), (0.4, True))
    net.add_discrete("D", ["a", "b"], [chance, 1 - chance], [x])
    points = [0.1, 0.3, 0.1 + 0.2, 1 / 3, math.nextafter(1 / 3, 1), 0, 1, 1.0000000000000002, -1]
    found = assert_proved(net, "D", {"x": np.array(points)})
    assert found[:7, 0] == pytest.approx([0.2, 0.2, 0.3, 0.3, 0.4, 0.1, 0.4])
    assert net.query_many("D", {"x": np.float32([0.3])}).to_numpy()[0, 0] == pytest.approx(0.2)


def test_cells_may_hold_any_evidence():
    rows = [{"Soil": (0.5, 1)}, {"Soil": Fraction(1, 3)}, {"Slugs": {"few": 1, "many": 3}}, {}]
    assert_proved(symmte.example("garden"), "Rain", rows)


def test_the_target_may_be_observed_or_joint():
    net = gates()
    assert_proved(net, "A", {"A": [1, None], "Same": [0, 0]})
    frame = net.query_many(["B", "A"], {"Same": [0]}).to_frame()
    assert frame.loc[0, (1, 0)] == pytest.approx(0.2 * 0.7 / (0.2 * 0.7 + 0.8 * 0.3), rel=1e-12)


def test_fitted_normals_stay_in_floats_until_their_reach(exact_rows):
    net = symmte.Network()
    net.add_discrete("D", ["a", "b"], [0.5, 0.5])
    fits = [densities.normal(x, (None, None), mean=mean, sd=2) for mean in (1000, 1003)]
    net.add_continuous(x, (-oo, oo), fits, "D")
    points = np.linspace(990.1, 1012.3, 12)
    found = assert_proved(net, "D", {"x": points})
    assert found[:, 0] == pytest.approx(1 / (1 + np.exp(3 * (points - 1001.5) / 4)), rel=1e-3)
    assert not exact_rows


def test_a_row_beyond_the_reach_of_a_fit_costs_no_other(tmp_path, capsys):
    net = symmte.Network()
    net.add_discrete("D", ["a", "b"], [0.5, 0.5])
    net.add_continuous(
        x, (-oo, oo), [densities.normal(x, (None, None), m, 1) for m in (-1, 1)], "D"
    )
    answers = net.query_many("D", {"x": [0.0, 5000.0, -700.0, 5000.0]})
    with pytest.warns(UserWarning, match=r"Row 1.*Raise the reach"):
        found = answers.to_frame()["a"].tolist()
    assert found == pytest.approx([0.5, np.nan, np.nan, np.nan], rel=1e-3, nan_ok=True)
    with pytest.raises(densities.ReachError, match="Row 2"):
        answers[2]
    net.write(saved := tmp_path / "net.json")
    (rows := tmp_path / "rows.csv").write_text("x\n0\n5000\n")
    assert main(["query", str(saved), "D", "--rows", str(rows)]) == 0
    output, notes = capsys.readouterr()
    assert output.endswith("5000,,\n") and "Raise the reach" in notes and "out of reach" in notes


def test_a_sloped_network_is_answered_exactly():
    net = symmte.Network()
    net.add_discrete("D", ["a", "b"], [0.5, 0.5])
    net.add_continuous(x, (0, 1), [1, 2 * x], "D")
    net.add_continuous(y, (0, 1), 1)
    net.add_deterministic("s", x + y)
    assert net.query_many("D", {"s": [0.5]}).to_numpy()[0] == pytest.approx([2 / 3, 1 / 3])


def test_no_rows_and_no_columns():
    net = symmte.example("garden")
    assert net.query_many("Rain", {"Soil": []}).to_frame().shape == (0, 2)
    assert net.query_many("Rain", pd.DataFrame(index=[7])).to_frame().loc[7, "no"] == 0.7


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ({"Slugs": ["few", "lots"]}, "Row 1: .*lots"),
        ({"Soil": [0.5, True]}, None),
        ({"Soil": ["wet"]}, "Row 0: .*wet"),
        ({"Sol": [1]}, "Sol"),
        ("Soil", "A table is"),
    ],
)
def test_bad_rows_are_named(rows, message):
    with pytest.raises(symmte.QueryError, match=message):
        symmte.example("garden").query_many("Rain", rows).to_frame()


def test_timeout_and_progress(monkeypatch, capsys):
    net, rows = symmte.example("garden"), {"Soil": [0.5, 1.5]}
    with pytest.raises(symmte.BudgetExceededError, match="timeout"):
        net.query_many("Rain", rows, timeout=0).to_frame()
    monkeypatch.setattr("_exact_core.progress.DELAY", 0)
    net.query_many("Rain", rows, progress=True).to_frame()
    assert "/2 rows" in capsys.readouterr().err


def test_a_hidden_parent_of_a_fitted_child_stays_in_floats(exact_rows):
    net = symmte.Network()
    net.add_discrete("D", ["a", "b"], [0.5, 0.5])
    net.add_continuous(x, (95, 105), [densities.normal(x, (95, 105), m, 1) for m in (99, 101)], "D")
    chance = densities.logistic(x, (95, 105), midpoint=100, slope=1)
    net.add_discrete("Alarm", ["on", "off"], [chance, 1 - chance], [x])
    for target in ("D", "x"):
        assert_proved(net, target, {"Alarm": ["on", "off", None]})
    assert not exact_rows
