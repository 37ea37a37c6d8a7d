"""Features of public files that are rare in the others, on small files of our own."""

import io

import pytest

import credal_exact
import symmte


def netica(*fields):
    return io.StringIO(f"bnet n {{ node A {{ {'; '.join(fields)}; }}; }};")


def test_an_empty_place_among_titles_still_counts_as_a_state():
    net = symmte.read(netica('statetitles = (, "Mid", "High")', "probs = (0.5, 0.25)"))
    assert {s: str(p) for s, p in net.query("A").items()} == {"#0": "1/2", "#1": "1/4", "#2": "1/4"}
    with pytest.raises(symmte.FormatError, match="A state of 'A' has no name"):
        symmte.read(netica("states = (a, , c)", "probs = (0.5, 0.5)"))


@pytest.mark.parametrize("package", [symmte, credal_exact])
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "bnet n { param X { kind = DISCONNECTED; states = (a, b); };\n"
            "node A { states = (a, b); parents = (X); probs = (1, 0, 0, 1); }; };",
            ":1: 'X' is a disconnected link",
        ),
        ('belief network "unknown"\nnode A { }', "DSC format"),
        ("[EVIDENCE]\nA 0 1", "aGrUM's evidence"),
    ],
)
def test_what_is_not_read_is_named(package, text, cause):
    with pytest.raises(symmte.FormatError, match=cause):
        package.read(io.StringIO(text))


def test_agrums_evidence_is_not_taken_for_uais():
    with pytest.raises(symmte.FormatError, match="aGrUM's evidence"):
        credal_exact.read_evidence(io.StringIO("[EVIDENCE]\nA 0 1"))


def test_contradictory_uai_evidence_names_the_variable():
    with pytest.raises(symmte.FormatError, match=": Variable 0 is observed as 1 and as 0"):
        symmte.read_evidence(io.StringIO("2  0 1  0 0"))
