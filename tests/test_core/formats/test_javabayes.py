"""The properties and repeated tables with which JavaBayes changes what a file means."""

import io
from fractions import Fraction

import pytest

import credal_exact
import symmte
from tests.test_core.formats.networks import BIF, XMLBIF, edited, problems

TWO_TABLES = """variable A { type discrete[2] { t f }; } variable B { type discrete[2] { t f }; }
probability (A) { table 0.5 0.5; }
probability (B A) { table 0.9 0.1 0.1 0.9; table 0.3 0.5 0.7 0.5; }"""


@pytest.mark.parametrize(
    "text",
    [
        edited(BIF, "demo {", 'demo {\nproperty "credal-set total-variation 0.1" ;'),
        edited(BIF, "demo {", "demo {\nproperty credal-set epsilon-contaminated 0.1;"),
        edited(XMLBIF, "</NAME>\n", "</NAME><PROPERTY>credal-set total-variation 1</PROPERTY>\n"),
    ],
)
def test_a_neighbourhood_of_the_joint_is_refused(text):
    assert problems(text, credal=True)[0].startswith("f:2: JavaBayes's property 'credal-set")


def test_repeated_tables_are_chosen_whole():
    # Row by row, the bounds would be 0.2 and 0.7.
    bounds = credal_exact.read(io.StringIO(TWO_TABLES)).query("B")["t"]
    assert tuple(bounds) == (Fraction(2, 5), Fraction(1, 2))
    with pytest.raises(symmte.FormatError, match=r":3: 'B' has 2 'table' lists.*credal_exact"):
        symmte.read(io.StringIO(TWO_TABLES))


def test_repeated_tables_in_xml():
    text = edited(XMLBIF, "0.75</TABLE>", "0.75</TABLE><TABLE>0.5 0.5</TABLE>")
    assert tuple(credal_exact.read(io.StringIO(text)).query("A")["a0"]) == (0.25, 0.5)


@pytest.mark.parametrize("package", [symmte, credal_exact])
@pytest.mark.parametrize(("state", "evidence"), [("b1", {"B": "b1"}), ("b9", {})])
def test_an_observed_state_is_saved_evidence(package, state, evidence):
    for text in (
        edited(BIF, "B {", f'B {{ property "observed {state}" ;'),
        edited(XMLBIF, "B</NAME>", f"B</NAME><PROPERTY>observed {state}</PROPERTY>"),
    ):
        assert package.read_evidence(io.StringIO(text)) == evidence
        assert len(package.read(io.StringIO(text)).notes) == len(evidence)
