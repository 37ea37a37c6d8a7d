"""What holds for every discrete format: detection, round trips and damaged files."""

import math
import re
import warnings

import pytest
from flint import fmpq
from hypothesis import given, settings
from hypothesis import strategies as st

from _exact_core.errors import ExactError, FormatError, PortabilityWarning, RoundingWarning
from _exact_core.formats.detection import format_for
from _exact_core.formats.discrete import render_discrete
from _exact_core.formats.model import DiscreteModel, DiscreteNode
from _exact_core.formats.spelling import decimal_row
from tests.test_core.formats.networks import NODES, TEXTS, edited, parse, problems, source, tables

every_format = pytest.mark.parametrize("format", TEXTS)


@every_format
@pytest.mark.parametrize(
    "save",
    [
        str,
        str.encode,
        str.rstrip,
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace(" ", "\t").replace("\n", " \n\n"),
        lambda text: edited(text, "0.25", "2.5E-1", "0.75", "+75e-002"),
    ],
)
def test_files_as_they_are_saved(format, save):
    assert tables(parse(save(TEXTS[format]))) == [node.rows for node in NODES]


@pytest.mark.parametrize("format", ["bif", "net", "netica"])
@pytest.mark.parametrize("encoding", ["latin-1", "utf-16", "utf-16-le"])
def test_another_encoding_needs_the_option(format, encoding):
    content = edited(TEXTS[format], "c0", "né").encode(encoding)
    assert "encoding=" in problems(content)[0]
    assert parse(content, encoding=encoding).nodes[2].states[0] == "né"


@pytest.mark.parametrize(
    ("content", "name", "format"),
    [
        ("// a\n/* b\n */ network x {", "a.txt", "bif"),
        ("% a\nnet {", "a", "net"),
        ("<?xml", "a.bif", "xmlbif"),
        ("# a\nBAYES", "a", "uai"),
        ("H-CREDAL 2", "a.uai", "h-credal"),
        (b"\xef\xbb\xbf// \xe9\nbnet x {", "a.net", "elvira"),
        ("network x {", "a.elv", "elvira"),
        (' {"format"', "<stdin>", "json"),
        ("", "A.XBIF.GZ", "xmlbif"),
        ("a,b", "a.csv", None),
        ("// ~->[DNET-1]->~\nbnet x {", "a.txt", "netica"),
        ("bnet x { node A { kind = NATURE;", "<stdin>", "netica"),
        ("bnet x { node A { kind-of-node = chance;", "<stdin>", "elvira"),
        ("<?xml?><smile>", "a.xml", "xdsl"),
        ("net Unnamed\n{", "a.net", "dsl"),
    ],
)
def test_detection(content, name, format):
    assert source(content, name=name).format == format


def test_format_for_writing():
    assert list(map(format_for, ["a.b.NET", "a.uai.gz", "a", "a.gz"])) == ["net", "uai", None, None]


@pytest.mark.parametrize(
    ("format", "comment"),
    [
        *((format, "// é\n") for format in ("bif", "netica", "uai")),
        *((format, "<!-- é -->") for format in ("xmlbif", "xdsl")),
        ("net", "% é\n"),
    ],
)
def test_a_byte_of_another_encoding_is_harmless_in_a_comment_only(format, comment):
    text = TEXTS[format]
    assert parse((text + comment).encode("latin-1")) == parse(text)
    if format != "uai":
        assert re.match(
            r"f:\d+: 'n\?' .*encoding=", problems(text.replace("b1", "né").encode("latin-1"))[0]
        )


@st.composite
def distributions(draw, size):
    weight = st.integers(0, 10) | st.integers(0, 10**30)
    weights = draw(st.lists(weight, min_size=size, max_size=size).filter(any))
    return tuple(fmpq(w, sum(weights)) for w in weights)


@st.composite
def models(draw):
    awkward = st.sampled_from(["property", "table", "node", "//", "/*", "]]>", "\\n", "0", "a b"])
    letters = st.sampled_from(list("ab1_ \t\n\r\"'\\,;|(){}[]<>&%#=/*é\xa0\u2028𝛼"))
    name = awkward | st.text(letters, max_size=4)
    nodes = []
    for variable in draw(st.lists(name, min_size=1, max_size=4, unique=True)):
        states = draw(st.lists(name, min_size=1, max_size=3, unique=True))
        parents = draw(st.permutations(nodes))[: draw(st.integers(0, 2))]
        height = math.prod(len(parent.states) for parent in parents)
        rows = tuple(draw(distributions(len(states))) for _ in range(height))
        nodes.append(DiscreteNode(variable, tuple(states), tuple(p.name for p in parents), rows))
    return DiscreteModel(draw(name.filter(bool)), tuple(draw(st.permutations(nodes))))


@given(models())
@settings(max_examples=200)
def test_round_trips_lose_nothing(model):
    for format in ("bif", "xmlbif", "net"):
        again = parse(render_discrete(model, format).encode())
        assert (again.name, again.nodes) == (model.name, model.nodes)
    with warnings.catch_warnings(action="ignore", category=PortabilityWarning):
        again = parse(render_discrete(model, "xdsl").encode())
    assert again.name == model.name
    assert {n.name: n for n in again.nodes} == {n.name: n for n in model.nodes}
    numbered = parse(render_discrete(model, "numbered-uai"))
    assert tables(numbered) == tables(model)
    assert parse(render_discrete(numbered, "uai")).nodes == numbered.nodes


@given(distributions(4))
def test_written_rows_are_right_as_doubles_too(row):
    for text, value in zip(decimal_row(row), row, strict=True):
        assert float(text) == pytest.approx(int(value.p) / int(value.q), rel=4e-16, abs=0)


@pytest.mark.parametrize("format", ["bif", "xmlbif", "net", "numbered-uai"])
def test_a_row_past_the_limit_on_digits_is_rounded_with_a_warning(format):
    p = fmpq(1, 3) + fmpq(1, 7) ** 130_000
    model = DiscreteModel("", (DiscreteNode("A", ("a", "b"), (), ((p, 1 - p),)),))
    with pytest.warns(RoundingWarning, match="was rounded"):
        text = render_discrete(model, format)
    assert abs(parse(text).nodes[0].rows[0][0] - p) < fmpq(1, 10**16)


@pytest.mark.parametrize(
    ("states", "format", "message"),
    [((1, "1"), "bif", "both be written as '1'"), (("a", "\x07"), "xmlbif", "XML cannot hold")],
)
def test_names_that_do_not_fit(states, format, message):
    with pytest.raises(FormatError, match=message):
        render_discrete(DiscreteModel("", (DiscreteNode("A", states, (), NODES[0].rows),)), format)


@every_format
def test_every_truncation_is_an_error_with_a_line(format):
    text = TEXTS[format].rstrip()
    for length in range(len(text)):
        assert re.fullmatch(r"f:\d+: .+", problems(text[:length], format)[0])


@every_format
@given(st.data())
@settings(max_examples=250)
def test_damage_gives_a_sound_network_or_one_of_our_errors(format, data):
    pieces = re.findall(r"[\w.]+|\W", TEXTS[format])
    junk = st.sampled_from([*pieces, "", "-1", "1e99999", "/*", "\0", "\ud800", "9" * 5000, "#"])
    for _ in range(data.draw(st.integers(1, 3))):
        pieces[data.draw(st.integers(0, len(pieces) - 1))] = data.draw(junk)
    try:
        model = parse("".join(pieces), format)
    except ExactError as error:
        assert all(re.fullmatch(r"f:\d+: .+", str(e)) for e in (error, *error.others))
    else:
        assert all(sum(row) == 1 and min(row) >= 0 for rows in tables(model) for row in rows)
