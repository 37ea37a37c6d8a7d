"""Run the notebooks, and check what is stored in them."""

import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).resolve().parents[1] / "notebooks").glob("*.ipynb"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def kinds_of_output(notebook):
    """For each cell, the MIME types that it shows and the streams that it writes to.

    Sliders are left out. They work only in a running notebook, so they are not stored.
    """
    return [
        {kind for output in cell.outputs for kind in output.get("data") or [output.get("name")]}
        for cell in code_cells(notebook)
        if "interact(" not in cell.source
    ]


@each_notebook
def test_a_notebook_runs_and_shows_what_it_stores(path, tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(path, as_version=4)
    stored = kinds_of_output(notebook)
    client = NotebookClient(notebook, timeout=300)
    client.widget_registry = {}  # answering a slider's messages can stall it until the timeout
    client.execute(cwd=tmp_path)
    # A slow machine may add a progress bar, or matplotlib's note on its font cache.
    assert [kinds - {"stderr"} for kinds in kinds_of_output(notebook)] == stored
    # A slider shows an error, and does not raise it.
    outputs = [output for cell in code_cells(notebook) for output in cell.outputs]
    assert not [output.evalue for output in outputs if output.output_type == "error"]


@each_notebook
def test_a_notebook_asks_a_question_and_checks_each_solution(path):
    cells = nbformat.read(path, as_version=4).cells
    assert "?**" in cells[0].source
    exercises, solutions = "\n".join(cell.source for cell in cells).split("## Solutions")
    count = len(re.findall(r"^\d\. ", exercises.split("## Exercises")[1], re.M))
    each = re.split(r"\*\*\d\.\*\*", solutions)[1:]
    assert len(each) == count
    assert all("\nassert " in solution for solution in each)


@each_notebook
def test_a_notebook_is_stored_after_one_clean_run(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    counts = [cell.execution_count for cell in code_cells(notebook)]
    assert counts == list(range(1, len(counts) + 1))
    assert path.stat().st_size < 600_000
    assert not re.search(r"site-packages|\.py:\d| at 0x", path.read_text(encoding="utf-8"))
