import json
from fractions import Fraction

import pytest
from flint import fmpq
from hypothesis import given
from hypothesis import strategies as st

from _exact_core.errors import FormatError, ModelError, Problems
from _exact_core.formats.native import parse_document, render_document
from _exact_core.rationals import to_rational
from tests.test_core.formats.networks import source

HEAD = '{"format": "demo", "version": 1,\n'


def parse(text):
    return parse_document(source(text), "demo", 2)


def message(action):
    with pytest.raises(FormatError) as caught:
        action()
    return str(caught.value)


def test_numbers_are_exact():
    document = parse(HEAD + f'"p": [0.1, 1e-400, "2/6", "0.3", 1{"0" * 5000}]}}')
    ten = fmpq(10)
    assert document["p"].rationals() == (1 / ten, ten**-400, fmpq(1, 3), 3 / ten, ten**5000)


def test_names_keep_their_type():
    names = parse(HEAD + '"n": [1, "1", 2.0]}')["n"].names()
    assert [(type(name), name) for name in names] == [(int, 1), (str, "1"), (int, 2)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "f:1: The JSON is not valid: it ends too soon."),
        (HEAD + '"a": [1,\n2', "f:3: The JSON is not valid: it ends too soon."),
        (HEAD + '"a": [1 2]}', "f:2: The JSON is not valid: Expecting ',' delimiter at column 9."),
        (HEAD + '"a": [{"b": 1,\n"\\u0062": 2}]}', "f:3: The key 'b' is given twice."),
        (HEAD + '"a": ' + "[" * 100_000, "f:2: The JSON is nested past the limit of 200."),
        ("[]", 'f:1: This JSON file lacks "format": "demo".'),
        ('{\n"format": "other"}', "f:2: The file is in the format 'other', not 'demo'."),
        ('{"format": "demo"}', "f:1: $ lacks the key 'version'."),
        ('{"format": "demo", "version": 3}', "f:1: The file is in version 3"),
    ],
    ids=lambda text: text[:60],
)
def test_bad_documents(text, expected):
    assert message(lambda: parse(text)).startswith(expected)


@pytest.mark.parametrize(
    ("value", "access", "expected"),
    [
        ("1", lambda f: f.text(), " must be text, not 1."),
        ('"1"', lambda f: f.integer(), " must be a whole number, not '1'."),
        ("1.5", lambda f: f.name(), " must be a whole number, not 1.5."),
        ("true", lambda f: f.rational(), " must be a number, not true."),
        ("null", lambda f: f.boolean(), " must be true or false, not null."),
        ("NaN", lambda f: f.rational(), " cannot be read: 'NaN' is not a finite number"),
        ("1e999999999", lambda f: f.rational(), " cannot be read: The exponent"),
        ("{}", lambda f: f.elements(), " must be a list, not an object."),
        ("[]", lambda f: f.members(), " must be an object, not a list."),
        ("[1]", lambda f: f.rationals(2), " must have 2 elements, not 1."),
        ("{}", lambda f: f["rows"], " lacks the key 'rows'."),
        ('{"row": 1}', lambda f: f.allow_only("rows"), ".row is not a known key. Did you mean"),
    ],
)
def test_errors_give_the_line_and_the_path(value, access, expected):
    document = parse(HEAD + f'"a": ["[{{\\"", {{"": 0,\n"b c":\n{value}}}]}}')
    field = document["a"].elements()[1]["b c"]
    assert message(lambda: access(field)).startswith(f"f:4: $.a[1]['b c']{expected}")


def test_checking_places_problems():
    problems = Problems()
    for field in parse(HEAD + '"a": [1,\n2]}')["a"].elements():
        with field.checking(problems):
            raise ModelError("bad")
    assert [str(error) for error in problems.found] == ["f:2: bad", "f:3: bad"]


def test_output_is_readable():
    text = render_document("demo", 1, {"é": [{"rows": [[fmpq(1, 3), Fraction(1, 4)]]}] * 4})
    assert text.splitlines()[3:5] == ['  "é": [', '    {"rows": [["1/3", "0.25"]]},']


def plain(field):
    if field.kind == "object":
        return {key: plain(member) for key, member in field.members().items()}
    if field.kind == "list":
        return [plain(element) for element in field.elements()]
    assert field.place.startswith("f:")
    return {"text": field.text, "number": field.integer, "boolean": field.boolean}[field.kind]()


@given(
    st.recursive(
        st.text() | st.just("\ud800") | st.integers() | st.booleans(),
        lambda parts: st.lists(parts) | st.dictionaries(st.text(), parts),
        max_leaves=20,
    ),
    st.fractions(),
)
def test_round_trip(value, fraction):
    content = render_document("demo", 1, {"value": value, "p": fraction}).encode()
    assert json.loads(content)["value"] == plain(parse(content)["value"]) == value
    assert parse(content)["p"].rational() == to_rational(fraction)


def test_what_could_not_be_read_back_is_not_written():
    deep = []
    for _ in range(199):
        deep = [deep]
    assert "nested" in message(lambda: render_document("demo", 1, {"a": deep}))
    assert parse(render_document("demo", 1, {"a": deep[0]}))["a"].kind == "list"
    assert "limit" in message(lambda: render_document("demo", 1, {"a": fmpq(1, 3) ** 300_000}))
