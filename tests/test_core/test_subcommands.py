import argparse
import io
import sys
import warnings

import pytest

from _exact_core import commands, files, subcommands
from _exact_core.errors import RoundingWarning
from _exact_core.formats import discrete
from _exact_core.formats.detection import format_for
from tests.test_core.formats.networks import BIF, NODES, UAI, edited, load, parse


class Network:
    """The least that the subcommands ask of a package."""

    def __init__(self, file, format=None, **options):
        self.model = parse(
            content := files.read_content(file),
            format or ("uai" if content[:1] == b";" else None),
            **options,
        )
        self.adjustment = self.model.adjustment

    def write(self, file, format=None):
        format = format or format_for(file)
        files.write_text(file, discrete.render_discrete(self.model, format))


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    parser = argparse.ArgumentParser(prog="tool")
    subparsers = parser.add_subparsers()
    reader = subcommands.Reader(Network, list(discrete.READERS))
    subcommands.add_convert(subparsers, reader)
    subcommands.add_check(subparsers, reader)

    def run(line, text=BIF):
        (tmp_path / "in").write_bytes(text.encode("latin-1"))
        return commands.run(parser, line.split()), *capsys.readouterr()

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

    monkeypatch.setattr(Network, "write", write)
    assert run("convert in out.bif") == (0, "", "note: It was rounded.\n")


def test_check_lists_every_problem_by_line(run):
    text = edited(BIF, "0.25", "0.5", "0.6, 0.4", "-1, 2") + "variable D {type discrete[1]{d};}"
    status, output, _ = run("check in", text)
    assert status == 1
    assert output.splitlines() == [
        "f:13: P(A) sums to 1.25. Fix the row, or pass --normalize.",
        "f:24: P(C | A=a1, B=b2) has the negative probability -1.",
        "f:26: The variable 'D' has no table.",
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
    assert run("check absent") == (1, "", "tool: error: absent: No such file or directory.\n")
