"""The symmte command."""

import json
import subprocess
import sys

import pytest
import sympy

import symmte
from symmte.command import main


@pytest.fixture
def run(capsys):
    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run


def answers(run, *arguments):
    status, output, _ = run("query", *arguments, "--json")
    assert status == 0
    return {answer["target"]: answer for answer in json.loads(output)["answers"]}


def test_the_table_has_every_unobserved_variable(run):
    status, output, errors = run("query", "garden", "-e", "Soil=1.5", "--digits", "20")
    assert (status, errors) == (0, "")
    assert ["yes", "0.51193348647815588435"] in [line.split() for line in output.splitlines()]
    assert "Growth" in output and "Soil" not in output


@pytest.mark.parametrize(
    ("typed", "evidence"),
    [
        (["Heat=20"], {"Heat": 20}),
        (["Heat > 20"], {"Heat": (20, None)}),
        (["10<Heat<=2e1"], {"Heat": (10, 20)}),
        (["Heat=[10, 20)"], {"Heat": (10, 20)}),
        (["Heat>=10", "Heat<20"], {"Heat": (10, 20)}),
        (["Heat=(-inf,20]"], {"Heat": (None, 20)}),
        (["Bearing=worn, broken"], {"Bearing": ["worn", "broken"]}),
        (["Heat=20", "Heat<30"], {"Heat": 20}),
        (["Bearing!=sound"], {"Bearing": ["worn", "broken"]}),
        (["Trip = yes", "Load=1/3"], {"Trip": "yes", "Load": "1/3"}),
    ],
)
def test_typed_evidence_means_what_the_library_does(run, typed, evidence):
    found = answers(run, "pump", *(part for text in typed for part in ("-e", text)), "Age")
    expected = symmte.example("pump").query("Age", evidence)["old"]
    assert float(found["Age"]["probabilities"]["old"]) == pytest.approx(float(expected), rel=1e-14)


def test_open_and_closed_ends_show_in_the_density(run):
    for typed, positive in [("Load>=0.5", True), ("Load>0.5", False), ("Load=(0.5,1]", False)]:
        found = answers(run, "pump", "Load", "-e", typed, "--at", "0.5")
        assert (found["Load"]["pdf"]["0.5"] != "0") == positive


def test_names_may_hold_the_signs_of_the_syntax(run, tmp_path):
    net = symmte.Network()
    net.add_discrete("a=b", [">=7.5", "1,200", "=x"], [0.2, 0.3, 0.5])
    net.write(path := tmp_path / "odd.json")
    for state in net["a=b"].states:
        assert answers(run, path, "a=b", "-e", f"a=b={state}")["a=b"]["probabilities"][state] == "1"


def test_closed_forms_evaluate_to_the_digits(run):
    soil = answers(
        run, "garden", "Soil", "-e", "Slugs=many", "--exact", "--at", "1", "--quantile", "0.5"
    )["Soil"]
    forms = soil["closed_forms"]
    assert float(sympy.sympify(forms["mean"])) == pytest.approx(float(soil["mean"]), rel=1e-14)
    density = sympy.sympify(forms["density"]).subs("Soil", 1)
    assert float(density) == pytest.approx(float(soil["pdf"]["1"]), rel=1e-14)
    assert 0 < float(soil["quantile"]["0.5"]) < 2


def test_evidence_file_and_notes(run, tmp_path):
    net = symmte.example("garden")
    net.write(path := tmp_path / "net.elv")
    path.write_text(path.read_text().replace("0 = 0.6;", "0 = 0.61;"))
    symmte.write_evidence({"Soil": 1.5}, evidence := tmp_path / "net.evi", net)
    _, output, errors = run("query", path, "Rain", "--evidence-file", evidence)
    assert "0.511933486478156" in output
    assert "Both -e and" in run("query", path, "--evidence-file", evidence, "-e", "Soil=1")[2]
    assert errors.startswith("note: P(Growth | Soil in (0.5, 2]) missed mass 1 by 0.005")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.elv"], "missing.elv: No such file"),
        (["garden", "Rian"], "Did you mean 'Rain'"),
        (["garden", "-e", "Soil"], "needs a comparison"),
        (["garden", "-e", "Soil=wet"], "'wet' is not a number or a variable"),
        (["garden", "-e", "Soil=9"], "outside its range"),
        (["garden", "-e", "Rain>0"], "Rain is discrete"),
        (["garden", "-e", "Rain=no", "-e", "Rain=yes"], "leaves Rain no state"),
        (["garden", "-e", "Soil=[1,1]"], "probability zero"),
        (["garden", "-e", "Rain=maybe"], "not a state of Rain"),
        (["garden", "--event", "Soil=1"], "has a density"),
        (["garden", "--digits", "0"], "number of digits"),
        (["garden", "--budget", "1"], "--budget"),
        (["garden", "--timeout", "0"], "timeout"),
    ],
)
def test_errors_are_one_line(run, arguments, message):
    status, output, errors = run("query", *arguments)
    assert (status, output, errors.count("\n")) == (1, "", 1)
    assert errors.startswith("symmte: error: ") and message in errors


def test_info_plan_convert_and_check(run, tmp_path):
    assert "4 discrete, 3 continuous, 7 arcs" in run("info", "pump")[1]
    assert json.loads(run("info", "pump", "--json")[1])["variables"][2]["range"] == ["0", "1"]
    assert "table entries" in run("query", "pump", "--plan")[1]
    path = tmp_path / "copy.elv"
    assert run("convert", "commute", path)[0] == 0
    assert run("check", path)[0] == 0
    path.write_text(path.read_text().replace("0.98", "0.5"))
    status, output, _ = run("check", path)
    assert status == 1 and "2 problems" in output


def test_a_decimal_query_loads_no_slow_library():
    script = (
        "import sys; from symmte.command import main; main(['query', 'pump', '--quantile', '0.1']);"
        "assert not {'sympy', 'scipy', 'networkx', 'matplotlib', 'hypothesis'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


@pytest.mark.parametrize(
    ("package", "example", "unused"),
    [
        ("symmte", "garden", "formats.discrete"),
        ("symmte", "commute", "formats.elvira_reader"),
        ("credal_exact", "slides", "formats.discrete"),
    ],
)
def test_a_query_loads_no_other_reader_and_no_sampler(package, example, unused):
    script = f"import sys, {package}.command as c; c.main(['query', '{example}'])"
    script += "; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    ends = (unused, "formats.netica", "formats.writing", "engine.sampling", "display.diagram")
    assert f"{package}.command" in loaded and not [name for name in loaded if name.endswith(ends)]


@pytest.mark.parametrize(
    ("typed", "usual"),
    [("20<Heat", "Heat>20"), ("30>=Heat>20", "20<Heat<=30")],
)
def test_an_interval_may_be_written_either_way_round(run, typed, usual):
    one, other = (answers(run, "pump", "Bearing", "-e", finding) for finding in (typed, usual))
    assert one == other != answers(run, "pump", "Bearing")


def test_swapped_ends_are_not_taken_for_impossible_evidence(run):
    status, _, error = run("query", "pump", "-e", "Heat=[30,20]")
    assert status == 1 and "is empty" in error


@pytest.fixture
def race(tmp_path):
    a, b = sympy.symbols("a b")
    net = symmte.Network()
    net.add_continuous(a, (0, None), sympy.exp(-a))
    net.add_continuous(b, (0, None), 2 * sympy.exp(-2 * b))
    net.add_deterministic("Late", sympy.Max(a - b, 0))
    net.write(path := tmp_path / "race.json")
    return path


def test_events_and_sloped_evidence(run, race):
    _, output, _ = run("query", race, "--event", "a < b", "--event", "Min(a, b) > 1/3", "--exact")
    assert [line.split()[-1] for line in output.splitlines()[1:]] == ["1/3", "exp(-1)"]
    assert answers(run, race, "a", "-e", "a < b", "--exact")["a"]["closed_forms"]["mean"] == "1/3"


def test_atoms_and_functions_are_shown(run, race):
    assert answers(run, race, "Late", "--digits", "3")["Late"]["atoms"] == {"0": "0.333"}
    assert "atom(0)" in run("query", race, "Late")[1]
    assert "= Max(" in run("info", race)[1]
    assert "Elvira cannot hold Late" in run("convert", race, "-", "--to", "elvira")[2]
