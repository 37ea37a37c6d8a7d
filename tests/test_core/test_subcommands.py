import io
import sys
import warnings

import pytest

import credal_exact.command
import symmte.command
from _exact_core.errors import RoundingWarning
from tests.test_core.formats.networks import BIF, NODES, UAI, edited, load, parse


@pytest.fixture(params=[symmte.command.main, credal_exact.command.main])
def run(request, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line, text=BIF):
        (tmp_path / "in").write_bytes(text.encode("latin-1"))
        return request.param(line.split()), *capsys.readouterr()

    return run


def test_convert(run, tmp_path):
    assert run("convert in out.NET") == (0, "", "")
    assert load(tmp_path / "out.NET").nodes == NODES


def test_convert_in_a_pipe(run, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(BIF.encode())))
    assert parse(run("convert - - --to numbered-uai")[1]) == parse(UAI)
    assert "--to" in run("convert in -")[2]


def test_a_network_that_does_not_fit_leaves_no_file(run, tmp_path):
    status, _, error = run("convert in out.uai")
    assert (status, error.count("\n")) == (1, 1)
    assert "--to 'numbered-uai'" in error
    assert not (tmp_path / "out.uai").exists()


def test_rounding_is_a_note(run, monkeypatch):
    def write(*_, **__):
        warnings.warn("It was rounded.", RoundingWarning, stacklevel=1)

    for network in (symmte.Network, credal_exact.CredalNetwork):
        monkeypatch.setattr(network, "write", write)
    assert run("convert in out.bif") == (0, "", "note: It was rounded.\n")


def test_check_lists_every_problem_by_line(run):
    text = edited(BIF, "0.25", "0.5", "0.6, 0.4", "-1, 2") + "variable D {type discrete[1]{d};}"
    status, output, _ = run("check in", text)
    assert status == 1
    assert output.splitlines() == [
        "in:13: P(A) sums to 1.25. Fix the row, or pass --normalize.",
        "in:24: P(C | A=a1, B=b2) has the negative probability -1.",
        "in:26: The variable 'D' has no table.",
        "3 problems found.",
    ]


def test_only_a_visible_rescaling_is_mentioned(run):
    assert run("check in", edited(BIF, "0.25", "0.2500001")) == (0, "in: no problems found.\n", "")
    assert "note: P(A) missed mass 1 by 0.01" in run("check in", edited(BIF, "0.25", "0.26"))[2]


@pytest.mark.parametrize(
    ("option", "text"),
    [
        ("--encoding latin-1", edited(BIF, "a0", "é")),
        ("--normalize", edited(BIF, "0.25", "9")),
        ("--row-order agrum", f"{UAI}# comment"),
        ("--format bif", f"; {BIF}"),
    ],
)
def test_reading_options(run, option, text):
    assert run("check in", text)[0] == 1
    assert run(f"check in {option}", text)[0] == 0


def test_a_missing_file_is_one_line(run):
    status, output, error = run("check absent")
    assert (status, output) == (1, "") and error.endswith(
        "error: absent: No such file or directory.\n"
    )


def test_saved_evidence_is_mentioned_until_it_is_applied(run):
    text = edited(BIF, "variable C {", 'variable C { property "observed c1";')
    _, output, error = run("query in A", text)
    assert "0.25" in output and "saved evidence on C" in error and "--evidence-file" in error
    assert run("query in A --evidence-file in", text) == run("query in A -e C=c1")


def test_a_sample_of_evidence_is_chosen(run, tmp_path):
    (tmp_path / "e").write_text("EVID 2  1 2 0  1 2 1")
    assert "with --evidence-sample, from 0" in run("query in 0 --evidence-file e", UAI)[2]
    assert run("query in 0 --evidence-file e --evidence-sample 1", UAI) == run(
        "query in 0 -e 2=1", UAI
    )


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("-e B=b1,b2", "3/5"),
        ("-e B!=b0", "3/5"),
        ("-e B={b0,b1} -e B!=b2", "3/8"),
        ("-e B=b0:0,b1:2,b2:1/2", "6/7"),
    ],
)
def test_sets_of_states_and_likelihoods(run, typed, expected):
    [line] = [line for line in run(f"query in B --exact {typed}")[1].splitlines() if "b1" in line]
    assert line.endswith(expected)


def test_a_plan_is_printed_and_not_run(run):
    status, output, _ = run("query in A -e C=c1 --plan")
    assert status == 0 and "entries" in output and "a0" not in output
