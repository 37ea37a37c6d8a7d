import json
from fractions import Fraction

import pytest

import credal_exact
from credal_exact.command import main
from tests.test_credal_exact.formats.test_crema_and_json import V_FILE


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "net.uai").write_text(V_FILE)
    return lambda *arguments: (main(arguments), *capsys.readouterr())


def test_a_table_by_default(run):
    assert run("query", "slides", "C") == (
        0,
        "C   lower  upper\nc   0.443  0.579\n~c  0.421  0.557\n",
        "",
    )
    assert "443/1000  579/1000" in run("query", "slides", "--exact")[1]
    assert "size met" in run("query", "slides", "C", "--plan")[1]


def test_json_with_evidence_from_a_file(run, tmp_path):
    (tmp_path / "net.evid").write_text("1 1 0")
    status, out, _ = run(
        "query", "net.uai", "--evidence-file", "net.evid", "--witnesses", "--digits", "3"
    )
    (answer,) = json.loads(out)["answers"]
    first = answer["states"][0]
    assert (status, answer["target"], answer["exact"]) == (0, 0, True)
    assert Fraction(first["upper"]) == Fraction(3 * 1, 3 * 1 + 7 * 5)
    assert (first["lower_decimal"], first["upper_witness"]["0"]) == ("0.04", [["3/10", "7/10"]])


def test_targets_may_follow_options(run):
    assert run("query", "slides", "-e", "C=c", "B") == run("query", "slides", "B", "-e", "C=c")


def test_names_with_equals_signs_and_spaces(run):
    net = credal_exact.CredalNetwork()
    net.add("a=b", [">=1", "none"], [0.5, 0.5])
    net.add("c", 2, [[0.25, 0.75], [1, 0]], "a=b")
    net.write("odd.json")
    assert "0.25" in run("query", "odd.json", "-e", "a=b=>=1")[1]
    assert "0.75" not in run("query", "odd.json", "-e", "a=b = none")[1]


def test_what_is_not_exact_says_so(run):
    status, out, err = run("query", "sprinkler", "Rain", "--epsilon", "0.1")
    assert status == 0 and "outer upper" in out and "Not exact" in err
    status, out, err = run("query", "sprinkler", "Rain", "--timeout", "0")
    assert status == 1 and "outer upper" in out and "timeout" in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.uai"], "No such file"),
        (["slides", "-e", "C"], "VARIABLE=STATE"),
        (["slides", "-e", "C=d"], "not a state of C"),
        (["slides", "-e", "C=c", "-e", "C=~c"], "two states"),
        (["sprinkler", "-e", "Wet=yes", "-e", "Rain=no", "-e", "Sprinkler=no"], "probability zero"),
        (
            [
                "sprinkler",
                "-e",
                "Wet=yes",
                "-e",
                "Rain=no",
                "-e",
                "Sprinkler=no",
                "-e",
                "Cloudy=no",
            ],
            "probability zero",
        ),
        (["sprinkler", "--contaminate", "2"], "between 0 and 1"),
        (["sprinkler", "--epsilon", "x"], "not a finite number"),
    ],
)
def test_errors_take_one_line(run, arguments, message):
    status, out, err = run("query", *arguments)
    assert (status, out, err.count("\n")) == (1, "", 1) and message in err


def test_info_convert_and_check(run, tmp_path):
    assert "2 variables, 1 arcs" in run("info", "net.uai")[1]
    assert json.loads(run("info", "slides", "--json")[1])["variables"][2]["set"] == "extensive"
    assert run("convert", "net.uai", "net.json")[0] == 0
    assert credal_exact.read("net.json") == credal_exact.read("net.uai")
    (tmp_path / "bad.uai").write_text(V_FILE.replace("0.8", "0.5"))
    status, out, _ = run("check", "bad.uai")
    assert status == 1 and [line[:9] for line in out.splitlines()] == [
        "bad.uai:7",
        "bad.uai:8",
        "2 problem",
    ]
