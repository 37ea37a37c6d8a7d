import json
from fractions import Fraction

import pytest

import credal_exact
from credal_exact.command import main
from tests.test_credal_exact.formats.test_agrum import HIGH, LOW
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
    assert "size met" in run("query", "slides", "C", "--buckets")[1]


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
        (["slides", "-e", "C=c", "-e", "C=~c"], "leaves C no state"),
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


def test_a_gap_gives_brackets_that_are_that_narrow(run):
    [answer] = json.loads(run("query", "sprinkler", "Rain", "--gap", "0.01", "--json")[1])[
        "answers"
    ]
    for state in answer["states"]:
        assert 0 <= Fraction(state["outer_upper"]) - Fraction(state["upper"]) <= Fraction(1, 100)


def test_an_interrupt_prints_what_is_known(run, monkeypatch):
    def interrupted(net, evidence, targets, **_):
        error = credal_exact.Interrupted()
        error.partial = {"C": net.query("C", gap=0.5)}
        raise error

    monkeypatch.setattr(credal_exact.CredalNetwork, "marginals", interrupted)
    status, out, err = run("query", "slides")
    assert status == 130 and "outer upper" in out and "Not exact" in err


def test_an_agrum_pair(run, tmp_path):
    (tmp_path / "low").write_text(LOW), (tmp_path / "high").write_text(HIGH)
    assert "0  0.5    0.505" in run("query", "low", "--upper", "high", "A")[1]
    assert "--upper" in run("query", "low")[2]


def test_robustness(run):
    net = credal_exact.CredalNetwork()
    net.add("Die", ["a", "b", "c"], [0.6, 0.3, 0.1])
    net.write("die.json")
    assert run("robustness", "die.json", "Die")[1].startswith("Die = a, up to a contamination")
    found = json.loads(run("robustness", "die.json", "Die", "--ranking", "--json")[1])
    assert Fraction(found["lower"]) < Fraction(3, 13) <= Fraction(found["upper"])
    assert found["ranking"][0]["upper"] == found["upper"] == "577/2500"
    assert "Die         0.2307" in run("robustness", "die.json", "Die", "--ranking")[1]


def test_rows_too_large_to_list_are_saved_and_described(run):
    net = credal_exact.CredalNetwork()
    net.add("X", 40, credal_exact.intervals(*[(0.01, 0.04)] * 40))
    (net := net.contaminate(0.1)).write("wide.json")
    assert credal_exact.read("wide.json") == net and "unlisted" in run("info", "wide.json")[1]
    assert "too many" in run("convert", "wide.json", "wide.uai", "--to", "numbered-uai")[2]
