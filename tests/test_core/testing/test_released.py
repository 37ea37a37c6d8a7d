"""Suites and answers that release 0.1.0 wrote open whole, and are graded as they were."""

import json
from pathlib import Path

import jsonschema
import pytest

import credal_exact.testing
import symmte.testing
from _exact_core.testing.suites import read_suite

FOLDER = Path(__file__).parent / "released"
SCHEMAS = Path(symmte.__file__).parents[1] / "_exact_core" / "testing"
KITS = {"discrete": symmte.testing, "hybrid": symmte.testing, "credal": credal_exact.testing}


def files(name):
    return FOLDER / f"{name}-suite.json", FOLDER / f"{name}-answers.json"


@pytest.mark.parametrize("kind", KITS)
def test_released_answers_pass_a_released_suite(kind):
    assert repr(KITS[kind].check_answers(*files(kind))) == "16 cases: 16 passed"
    for file, name in zip(files(kind), ("suite", "answers"), strict=True):
        schema = json.loads((SCHEMAS / f"{name}.schema.json").read_text())
        jsonschema.validate(json.loads(file.read_text()), schema)


@pytest.mark.parametrize("kind", KITS)
def test_the_stored_answers_are_those_of_the_stored_networks(kind):
    kit = KITS[kind]
    for case, exact, _ in read_suite(files(kind)[0], kit.Case).values():
        assert kit.compare(exact, *case, tolerance=1e-12)


@pytest.mark.parametrize("kind", KITS)
def test_a_seed_gives_the_cases_and_the_ids_that_it_gave(kind, tmp_path):
    cases = KITS[kind].generate_cases(kind, 14, max_variables=3)
    KITS[kind].write_suite(tmp_path / "suite", cases)
    old, new = (json.loads(file.read_text()) for file in (files(kind)[0], tmp_path / "suite"))
    assert new["version"] == 1
    assert [case["id"] for case in new["cases"]] == [case["id"] for case in old["cases"][:14]]


def test_networks_that_are_no_distributions_keep_their_stored_answers_unless_negative():
    """One has a row whose mass varies, and the other a density that dips below zero."""
    summary = symmte.testing.check_answers(*files("unchecked"))
    assert [report.failure for report in summary] == [None, None, None, None, "no exact answer"]
