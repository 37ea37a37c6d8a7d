"""Suites and answers as files, through both commands."""

import json
import math
import subprocess
import sys
from fractions import Fraction

import jsonschema
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import credal_exact.command
import symmte.command
from symmte import testing

COMMANDS = {
    "discrete": symmte.command.main,
    "hybrid": symmte.command.main,
    "credal": credal_exact.command.main,
}


@pytest.fixture(scope="module")
def suites(tmp_path_factory):
    folder = tmp_path_factory.mktemp("suites")
    for kind, main in COMMANDS.items():
        assert main(["suite", str(folder / kind), "--kind", kind, "--cases", "40"]) == 0
    return {kind: (folder / kind, json.loads((folder / kind).read_text())) for kind in COMMANDS}


def copied(case):
    """Answer a case with the suite's own numbers, as floats."""
    answer, entry = case["answer"], {"id": case["id"]}
    if "probabilities" in answer:
        return entry | {"probabilities": [float(p["decimal"]) for p in answer["probabilities"]]}
    if "intervals" in answer:
        pairs = ([end["fraction"] for end in pair] for pair in answer["intervals"])
        return entry | {"intervals": dict(zip(answer["states"], pairs, strict=True))}
    return entry | {key: answer[key] for key in ("pdf", "cdf", "impossible") if key in answer}


def document(answers):
    return {"format": "exact-answers", "version": 1, "answers": answers}


@pytest.fixture
def grade(suites, tmp_path, capsys):
    def run(kind, answers, *options):
        (tmp_path / "answers.json").write_text(json.dumps(document(answers)))
        status = COMMANDS[kind](
            ["grade", str(suites[kind][0]), str(tmp_path / "answers.json"), *options]
        )
        return status, "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize("kind", COMMANDS)
def test_suites_and_answers_fit_their_schemas_and_pass(suites, grade, capsys, kind):
    answers = list(map(copied, suites[kind][1]["cases"]))
    for name, content in (("suite", suites[kind][1]), ("answers", document(answers))):
        assert COMMANDS[kind](["schema", name]) == 0
        schema = json.loads(capsys.readouterr().out)
        jsonschema.validate(content, schema)
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(content | {"version": 3}, schema)
    assert grade(kind, answers) == (0, "40 cases: 40 passed.\n")
    status, output = grade(kind, answers[1:])
    assert status == 1
    assert "1 failed (1 no answer)" in output


def value_of(tree, at):
    """Evaluate a tree of a suite from the schema's description alone."""
    while isinstance(tree, dict):
        x = at[tree["split"]]
        if "cuts" in tree:
            x = sum(x > float(cut) for _, cut in tree["cuts"])
        tree = tree["children"][x]
    if isinstance(tree, str):
        return float(tree)
    return sum(
        float(t["coefficient"])
        * math.exp(sum(float(b) * at[z] for z, b in t.get("rates", {}).items()))
        for t in tree
    )


def test_densities_in_a_suite_have_mass_one_as_written(suites):
    nodes = [node for network in suites["hybrid"][1]["networks"] for node in network["nodes"]]
    roots = [node for node in nodes if "range" in node and not node["parents"]]
    x, weights = np.polynomial.legendre.leggauss(10)
    assert roots
    for node in roots:
        edges = np.linspace(*map(float, node["range"]), 5)
        half = (edges[1] - edges[0]) / 2
        values = [
            [value_of(node["tree"], {node["name"]: low + half * (t + 1)}) for t in x]
            for low in edges[:-1]
        ]
        assert half * (values @ weights).sum() == pytest.approx(1, abs=1e-13)


def test_decimals_are_correctly_rounded(tmp_path):
    import mpmath
    import sympy

    net, x = symmte.Network(), sympy.Symbol("X")
    net.add_discrete("A", ["a", "b"], ["1/3", "2/3"])
    net.add_continuous(x, (0, None), [sympy.exp(-x), 2 * sympy.exp(-2 * x)], ["A"])
    testing.Oracle(digits=40).write_suite(
        tmp_path / "s", [(net, "A"), (net, "A", {"X": 1}), (net, "X")]
    )
    suite = json.loads((tmp_path / "s").read_text())
    prior, posterior, curve = (case["answer"] for case in suite["cases"])
    assert len(suite["networks"]) == 1
    assert prior["probabilities"][1] == {"decimal": "0." + "6" * 39 + "7", "fraction": "2/3"}
    with mpmath.workdps(80):
        assert posterior["probabilities"][0] == {"decimal": mpmath.nstr(1 / (1 + 4 / mpmath.e), 40)}
        t = mpmath.exp(-mpmath.mpf(curve["points"][3]))
        assert Fraction(curve["cdf"][3]) == Fraction(mpmath.nstr(1 - t / 3 - 2 * t**2 / 3, 40))


def first(suite, key):
    return next(case for case in suite["cases"] if key in case["answer"])


@pytest.mark.parametrize(
    ("key", "answer", "failure"),
    [
        ("probabilities", lambda n: {"probabilities": [1] + [0] * (n - 1)}, "wrong"),
        ("probabilities", lambda n: {"probabilities": [math.nan] * n}, "not finite"),
        ("probabilities", lambda n: {"probabilities": [None] * n}, "not finite"),
        ("probabilities", lambda n: {"probabilities": ["NaN"] * n}, "not finite"),
        ("probabilities", lambda n: {"probabilities": {"low": 1}}, "missing state"),
        ("probabilities", lambda n: {"samples": ["high"] * 500}, "wrong"),
        ("probabilities", lambda n: {"impossible": True}, "no answer"),
        ("probabilities", lambda n: {"error": "out of memory"}, "raised"),
        ("probabilities", lambda n: {"skipped": "too large"}, None),
        ("impossible", lambda n: {"probabilities": [0.5, 0.5]}, "answered impossible evidence"),
        ("impossible", lambda n: {"error": "division by zero"}, None),
        ("impossible", lambda n: {"samples": []}, None),
        ("density", lambda n: {"cdf": [0, 1], "points": [-5, 5]}, "inconclusive"),
        ("density", lambda n: {"mean": 100, "variance": "1/3"}, "wrong"),
        ("density", lambda n: {"samples": []}, "inconclusive"),
        ("density", lambda n: {"pdf": [1]}, "malformed"),
        ("density", lambda n: {"histogram": {"edges": [-5, 5], "masses": [1]}}, "inconclusive"),
        ("density", lambda n: {"histogram": {"edges": [-5, 4, 5], "counts": [50, 50]}}, "wrong"),
        (
            "density",
            lambda n: {"samples": [1.0] * 500, "weights": [1] * 500, "effective_size": 500},
            "wrong",
        ),
    ],
)
def test_each_form_of_answer_is_graded(suites, grade, key, answer, failure):
    case = first(suites["hybrid"][1], key)
    entry = {"id": case["id"], **answer(len(case["answer"].get("states", ())))}
    reports = json.loads(grade("hybrid", [entry], "--json")[1])["cases"]
    assert next(report["failure"] for report in reports if report["id"] == case["id"]) == failure


def test_claims_and_tolerances_reach_the_command(suites, grade):
    answers = list(map(copied, suites["credal"][1]["cases"]))
    for answer in answers:
        if "intervals" in answer:
            answer["intervals"] = dict.fromkeys(answer["intervals"], (0, 1))
    assert grade("credal", answers)[0] == grade("credal", answers, "--claim", "inner")[0] == 1
    assert (
        grade("credal", answers, "--claim", "outer")[0]
        == grade("credal", answers, "--tolerance", "1")[0]
        == 0
    )


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda a: [a | {"id": "1-00000000"}], "no case of this suite"),
        (lambda a: [a, a], "a second time"),
        (lambda a: [{"id": a["id"]}], "needs one of the keys"),
        (lambda a: [{"id": a["id"], "probabilites": []}], "Did you mean 'probabilities'"),
        (lambda a: [a | {"error": "x"}], "cannot have both"),
        (lambda a: [a | {"probabilities": ["0,5"]}], "cannot be read"),
        (lambda a: [a | {"probabilities": [[0.5], 0.5]}], "probabilities[0] must be a number"),
        (
            lambda a: [{"id": a["id"], "samples": [], "effective_size": [100]}],
            "effective_size must be a number, not a list",
        ),
        (lambda a: [{"id": a["id"], "samples": [], "weights": 1}], "weights must be a list"),
        (lambda a: [{"id": a["id"], "mean": 1}], "lacks the key 'variance'"),
    ],
)
def test_a_bad_file_of_answers_is_explained(suites, grade, change, complaint):
    status, output = grade(
        "discrete", change(copied(first(suites["discrete"][1], "probabilities")))
    )
    assert status == 1
    assert "answers.json:1: $.answers[" in output
    assert complaint in output


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-2, 3)
    | st.floats()
    | st.sampled_from(["low", "1/3", "1e999"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["low", "high", "edges", "masses", "counts"]), inner)
    ),
    max_leaves=6,
)
FORMS = ["probabilities", "intervals", "pdf", "cdf", "histogram", "samples", "impossible", "mean"]
KEYS = st.sampled_from([*FORMS, "points", "weights", "log_weights", "effective_size", "variance"])


@pytest.fixture(scope="module")
def entries(suites):
    from _exact_core.testing.suites import read_suite

    found = read_suite(suites["hybrid"][0], testing.Case)
    return {
        (name := first(suites["hybrid"][1], key)["id"]): found[name]
        for key in ("probabilities", "density", "impossible")
    }


@settings(max_examples=400)
@given(parts=st.dictionaries(KEYS, JSON, min_size=1, max_size=3), number=st.integers(0, 2))
def test_any_answer_gives_a_report_or_a_format_error(entries, parts, number):
    import io

    from _exact_core.testing.answer_files import check_answers
    from _exact_core.testing.criteria import Criteria

    name = list(entries)[number]
    file = io.StringIO(json.dumps(document([{"id": name, **parts}])))
    try:
        assert check_answers(entries, file, Criteria())[number].message
    except symmte.FormatError as error:
        assert error.place


def test_a_suite_is_for_one_package(suites, capsys):
    assert symmte.command.main(["grade", str(suites["credal"][0]), "none"]) == 1
    assert "for credal_exact" in capsys.readouterr().err


def test_a_suite_on_ones_own_network_with_several_jobs(tmp_path):
    for main, network in ((symmte.command.main, "pump"), (credal_exact.command.main, "diagnosis")):
        for jobs in "12":
            assert (
                main(
                    [
                        "suite",
                        str(tmp_path / jobs),
                        "--network",
                        network,
                        "--cases",
                        "6",
                        "--jobs",
                        jobs,
                    ]
                )
                == 0
            )
        suite = json.loads((tmp_path / "1").read_text())
        assert (len(suite["networks"]), len(suite["cases"])) == (1, 6)
        assert (tmp_path / "1").read_text() == (tmp_path / "2").read_text()
        (tmp_path / "a").write_text(json.dumps(document(list(map(copied, suite["cases"])))))
        assert main(["grade", str(tmp_path / "1"), str(tmp_path / "a")]) == 0


def test_a_case_without_an_answer_is_reported_and_the_rest_are_written(tmp_path):
    garden = symmte.example("garden")
    with pytest.raises(
        testing.IncompleteSuiteError, match=r"only 1 of 2 cases.*a state or a rational"
    ):
        testing.write_suite(tmp_path / "s", [(garden, "Rain", {"Soil": (0, 1)}), (garden, "Rain")])
    assert len(json.loads((tmp_path / "s").read_text())["cases"]) == 1


def test_help_imports_nothing_of_the_kit_but_its_options():
    code = """import sys, symmte.command, credal_exact.command
print(*sorted(name for name in sys.modules if "testing" in name or name == "hypothesis"))"""
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert output.split() == [
        f"_exact_core.testing{end}" for end in ("", ".subcommands", ".vocabulary")
    ]
