"""Elvira's files, and the way to the discrete formats."""

import contextlib
import gzip
import io
from fractions import Fraction

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Piecewise, Rational, exp, oo, sqrt

import symmte
from symmte import ExactError, FormatError, ModelError, Network, RoundingWarning
from tests.test_symmte.formats.samples import (
    GARDEN,
    ODD_JSON,
    assert_same,
    read,
    with_relation,
    written,
    x,
    y,
)


@pytest.mark.parametrize(
    "values",
    [
        "table (0.1 0.5, 0.2 0.25, 0.7 2.5E-1)",
        'generalizedTable (0.1|range(0, 1) #, 0.2|"low" 0.25, # 0.25)',
        "table ([2, 0] = 0.7, [0, a0] = 0.1, [1, a0] = 0.2, "
        '[0, "a 1"] = 0.5, [1, 1] = .25, [2, 1] = 0.25)',
        'tree (case A { "a 1" = case B { 0 = 0.5; 1 = 0.25; 2 = 0.25; } '
        "a0 = case B { 2 = 0.7; 1 = 0.2; 0 = 0.1; } })",
        "continuous-tree (case B { 0 = case A { 0 = 0.1; 1 = 0.5; } "
        "1 = case A { 0 = 0.2; 1 = 0.25; } "
        "2 = case A { 0 = 0.7; 1 = case A { 0 = 9.0; 1 = 0.25; } } })",
    ],
)
def test_the_child_is_slowest_and_integers_are_positions(values):
    net = read(with_relation(values))
    assert dict(net.query("B", {"A": "a0"})) == {
        "2": Rational("0.1"),
        "1": Rational("0.2"),
        "0": Rational("0.7"),
    }
    assert net.query("B", {"A": "a 1"})["2"] == Rational(1, 2)


def one_leaf(leaf, parent_cuts="0.0, 1.0"):
    return f"""bnet n {{ node x(continuous); node y(continuous) {{ min = 0; max = 2; }}
        relation x {{ values = continuous-tree (1.0;); }}
        relation y x {{
            values = continuous-tree (case x ({parent_cuts}) {{ 0 = {leaf}; }}); }} }}"""


@pytest.mark.parametrize(
    ("leaf", "expected"),
    [
        ("0.5-0.25*exp(-1.0*x+-2.0*y)", Rational(1, 2) - exp(-x - 2 * y) / 4),
        ("exp(x) + 2 exp(-x - y) + -1.0E-1", exp(x) + 2 * exp(-x - y) - Rational(1, 10)),
        ('1.0 * exp( 2.0 "x" + y + y )', exp(2 * x + 2 * y)),
    ],
)
def test_leaves_may_mention_parents(leaf, expected):
    [(_, found)] = read(one_leaf(leaf), weights=True).conditional("y").branches()
    assert sympy.expand(found.expr - expected) == 0


def test_a_cut_point_belongs_to_the_piece_on_its_left():
    net = read(GARDEN)
    assert net.probability({"Soil": 1}, {"Rain": "yes"}) == Rational(1, 4)
    assert net.probability({"Soil": "1.000000000000000000001"}, {"Rain": "yes"}) == Rational(3, 4)


def test_a_density_is_zero_outside_its_cuts():
    net = read(one_leaf("case y (0.5, 1.5) { 0 = 1.0; }").replace("1.0; };", "1.0; }"))
    assert [net.query("y").pdf(at) for at in (0.49, 0.5, 1.5, 1.51)] == [0, 1, 1, 0]


def test_three_decimal_rounding_explains_a_larger_gap_and_nothing_else_does():
    def wide(leaf):
        return f"""bnet n {{ node x(continuous) {{ max = 300; }}
            relation x {{ values = continuous-tree ({leaf};); }} }}"""

    assert read(wide("0.003")).adjustment.size == pytest.approx(0.1)
    for leaf in ("0.002", "0.0031", "0.004"):
        with pytest.raises(ModelError, match="integrates to"):
            read(wide(leaf))
    assert read(wide("0.002"), normalize=True).query("x").mean() == 150


def test_a_rounded_range_takes_its_ends_from_the_cuts():
    text = one_leaf("0.5", "0.00012, 1.00037").replace(
        "(1.0;)", "(case x (0.00012, 1.00037) { 0 = 1.0; })"
    )
    assert read(text)["x"] == symmte.Continuous("x", 0.00012, 1.00037)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("  ", "\t").rstrip().encode(),
        lambda text: text.replace(";", "; /* 0.5; } */ // exp(\n").encode(),
        lambda text: text.replace("0.25", "2.5E-1").replace("Rain", '"Rain"').encode(),
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_files_as_people_save_them(save):
    assert_same(read(save(GARDEN), "NET.ELV"), read(GARDEN))


def test_items_may_come_in_any_order():
    head, *relations = GARDEN.rstrip().removesuffix("}").split("\nrelation")
    first, nodes = head.split("{", 1)
    text = first + "{" + "".join(f"\nrelation{part}" for part in relations[::-1]) + nodes + "}"
    assert_same(read(text), read(GARDEN))


def test_another_encoding_must_be_named():
    content = GARDEN.replace("Rain", "Pluie_d'été").encode("latin-1")
    with pytest.raises(FormatError, match=r"net\.elv:4: .*encoding="):
        read(content)
    assert "Pluie_d'été" in read(content, encoding="latin-1")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("table (0.7 0.3)", "table (0.7)", r":13: The table of Rain has 1 numbers, not 2"),
        ("table (0.7 0.3)", "table (0.7 0.2)", r":13: P\(Rain\) sums to 0.9"),
        ("table (0.7 0.3)", "table (1.1 -0.1)", r":13: P\(Rain\) has the negative"),
        ("table (0.7 0.3)", "table (0.7 1e999999999)", r":13: The exponent"),
        ("table (0.7 0.3)", "function (0.7)", r":13: A potential of the kind 'function'"),
        (
            "relation Rain { values = table (0.7 0.3); }",
            "",
            r":4: The variable 'Rain' has no relation",
        ),
        (
            "Rain { values = table (0.7 0.3)",
            "Rain Slugs { values = table (0.7 0.7 0.3 0.3)",
            r":\d+: The network has a cycle",
        ),
        ("node Slugs", "node Rain", r":6: The variable 'Rain' is declared twice"),
        ("link Soil Slugs", "link Rain Slugs", r":10: A link joins Rain to Slugs"),
        (
            "relation Soil Rain",
            "relation Soil Rian",
            r":15: 'Rian' is not a declared variable. Did you mean 'Rain'",
        ),
        ("0 = 0.25; 1 = 0.75;", "0 = 0.25;", r":19: The cases leave a gap at Soil in \(1, 2\]"),
        (
            "0 = 0.25; 1 = 0.75;",
            "0 = 0.25; 0 = 0.75;",
            r":19: The case Soil in \[0, 1\] is given twice",
        ),
        ("(0.0, 1.0, 2.0)", "(0.0, 2.0, 1.0)", r":19: The cuts of Soil must rise"),
        (
            "(0.0, 0.5, 2.0)",
            "(0.0, 0.5, 1.5)",
            r":33: P\(Growth \| Soil in \(1.5, 2\]\) integrates to 0",
        ),
        ("yes = case", "Yes = case", r":19: 'Yes' is not a state of Rain. Did you mean 'yes'"),
        ("-2.0*Growth", "-2.0*Growth^2", r":36: A power or a product"),
        ("-2.0*Growth", "-2.0*Growth*Soil", r":36: A power or a product"),
        ("exp(-2.0*Growth)", "Gauss(1.0, 2.0)", r":36: A Gauss term"),
        ("-2.0*Growth", "-2.0*Rain", r":36: 'Rain' is not in the relation of Growth"),
        (
            "(few many); }",
            "(few many); kind-of-node = decision; }",
            r":6: 'Slugs' is a decision node",
        ),
        ("bnet", "graph", r":2: Expected the word 'bnet'"),
        ("0 = 0.6; 1 = 1.4; }\n    }\n  );\n}\n\n}", "0 = 0.6", r":37: The file ends"),
        (
            "0 = 0.25;",
            "0 = " + "case Rain { 0 = " * 200 + "1.0;" + "}" * 200,
            "nested past the limit",
        ),
    ],
    ids=lambda value: value[:30],
)
def test_faults_are_named_with_their_line(old, new, message):
    assert old in GARDEN
    with pytest.raises((FormatError, ModelError), match=message) as caught:
        read(GARDEN.replace(old, new))
    assert str(caught.value).startswith("net.elv:") and "\n" not in str(caught.value)


def test_all_problems_come_in_one_run():
    with pytest.raises(ModelError) as caught:
        read(
            GARDEN.replace("(0.7 0.3)", "(0.7 0.2)")
            .replace("0 = 0.25", "0 = 0.5")
            .replace("0 = 0.6", "0 = -0.6")
        )
    assert [error.place for error in (caught.value, *caught.value.others)] == [
        "net.elv:13",
        "net.elv:15",
        "net.elv:33",
    ]


@settings(max_examples=300)
@given(st.sampled_from(["elvira", "json"]), st.data())
def test_damaged_files_raise_only_our_errors(format, data):
    text = GARDEN if format == "elvira" else ODD_JSON
    start = data.draw(st.integers(0, len(text)))
    filler = st.sampled_from(
        ["", "0", "-", '"', "{", "}", "]", ",", "1e9", "case", "null", "x", "/*"]
    )
    with contextlib.suppress(ExactError):
        read(
            text[:start] + data.draw(filler) + text[start + data.draw(st.integers(0, 12)) :],
            format=format,
        )


def test_elviras_networks_survive_saving_exactly(shared):
    for name in ("small06", "small10.rounded", "iris_nb.rounded"):
        net = symmte.read(shared / f"mte/{name}.elv")
        assert_same(read(written(net, "elvira")), net)


def test_elvira_gets_thirds_exactly_and_awkward_names_quoted():
    net = Network()
    net.add_discrete("case", ["1", "a b", "min"], ["1/3", "1/3", "1/3"])
    net.add_continuous(
        "2x", (0, 3), [1, 1 + exp(sympy.Symbol("2x")) / 7, 5], "case", normalize=True
    )
    text = written(net, "elvira")
    assert 'states = (1 "a b" "min")' in text and '*exp(1.0*"2x")' in text
    assert_same(read(text), net)


def test_rounding_for_elvira_is_announced():
    net = Network()
    net.add_continuous(x, (0, 1), sqrt(2) + exp(x / 3), normalize=True)
    with pytest.warns(RoundingWarning):
        copy = read(written(net, "elvira"))
    assert float(copy.query(x).mean()) == pytest.approx(float(net.query(x).mean()), rel=1e-15)


@pytest.mark.parametrize(
    ("span", "density", "format", "message"),
    [
        ((0, 1), x, "elvira", "polynomial in x"),
        ((0, oo), exp(-x), "elvira", "unbounded range of x"),
        ((0, 1), exp(y * x), "elvira", "symbols of x"),
        ((0, 1), Piecewise((1, x < 0.5), (2, True)), "elvira", "Use x <= 0.5"),
        ((0, 1), 1, "bif", "conditional of x is not one"),
        ((0, 1), 1, "xml", "'xml' is not a format"),
    ],
)
def test_what_a_format_cannot_hold_is_named_and_nothing_is_overwritten(
    tmp_path, span, density, format, message
):
    net, path = Network(), tmp_path / "old"
    path.write_text("precious")
    net.add_continuous(x, span, density, normalize=True)
    with pytest.raises(FormatError, match=message):
        net.write(path, format)
    assert path.read_text() == "precious"


@pytest.mark.parametrize("suffix", ["bif", "xmlbif", "net", "elv", "json.gz"])
def test_a_discrete_network_passes_through_every_format(tmp_path, suffix):
    symmte.example("commute").write(tmp_path / f"copy.{suffix}")
    assert_same(symmte.read(tmp_path / f"copy.{suffix}"), symmte.example("commute"))


def test_evidence_files():
    text = 'evidence e { title = "t"; version = 1.0; B = 0, A = "a 1", x = -2.5E-1, y = 1, }'
    evidence = symmte.read_evidence(io.StringIO(text))
    assert evidence == {"B": 0, "A": "a 1", "x": Fraction(-1, 4), "y": 1}
    net = read(with_relation("table (0.1 0.5 0.2 0.25 0.7 0.25)"))
    assert net.probability({"B": evidence["B"]}) == Rational("0.3")  # the state at position 0
    assert net.probability({"B": 0}) == Rational("0.475")  # the state called 0
    assert read(one_leaf("0.5")).probability({"y": evidence["y"]}) == Rational(1, 2)
    assert symmte.read_evidence(io.StringIO("2 0 1 3 0")) == {0: 1, 3: 0}
    symmte.write_evidence({"B": "0", "A": "a 1"}, file := io.StringIO(), net)
    assert net.probability(symmte.read_evidence(io.StringIO(file.getvalue()))) == Rational(1, 8)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("evidence e {\n X = 0.5; }", ":2: X ends in ';'"),
        ("evidence e { X = 0.5, X = 0.6, }", "twice"),
        ("evidence e { X = 0,5, }", "Expected '='"),
        ("evidence e { X = 0.5,", "cut short"),
    ],
)
def test_bad_evidence_files_are_refused(text, message):
    with pytest.raises(FormatError, match=message):
        symmte.read_evidence(io.StringIO(text))


def one_node(properties, tree):
    return read(
        f"bnet a {{ node X(continuous) {{ {properties} }} "
        f"relation X {{ values = continuous-tree ({tree}); }} }}"
    )


@pytest.mark.parametrize(
    "properties", ["min = 1,5; max = 2,5;", "min = 0; max = 1/3;", "Min = 1; Max = 2;"]
)
def test_a_range_that_is_written_wrongly_is_not_read_as_another(properties):
    with pytest.raises(FormatError, match=r"net\.elv:1: (Expected ';'|'Min' is not)"):
        one_node(properties, "1.0;")


@pytest.mark.parametrize(
    ("saved", "cut", "height", "end"),
    [
        ("1.234E7", "12344678.9", "8.1E-8", "12344678.9"),
        ("5.679E-4", "5.6789E-4", "1760.9", "0.00056789"),
    ],
)
def test_a_range_is_unrounded_at_the_scale_of_its_number(saved, cut, height, end):
    net = one_node(f"min = 0; max = {saved};", f"case X (0, {cut}) {{ 0 = {height}; }}")
    assert str(net["X"].span.high) == end


@pytest.mark.parametrize("rate", ["1e9", "1e999"])
def test_an_astronomical_mass_is_reported_like_any_other(rate):
    with pytest.raises(ModelError, match=r"net\.elv:1: P\(X\) integrates to \d\.\d+e434294"):
        one_node("", f"1.0*exp({rate}*X);")


def test_a_stray_byte_is_harmless_outside_names():
    text = GARDEN.replace("bnet", "// caf\xe9\nidiagram").replace(
        "states =", 'title = "\xe9"; states ='
    )
    assert_same(read(text.encode("latin-1")), read(GARDEN))


def test_names_may_have_indices():
    net = read(
        with_relation("table ([0,0]=1 [1,0]=0 [2,0]=0[0,1]=0 [1,1]=1 [2,1]=0)", "B A[t,-1]")
        .replace("e A ", "e A[t,-1] ")
        .replace("n A ", "n A[t,-1] ")
    )
    assert net.query("B", {"A[t,-1]": "a 1"})["1"] == 1


def test_defaults_hold_for_later_nodes():
    net = read("""bnet n { default node type-of-variable = continuous;
        every node(continuous) max = 4;
        node X; relation X { values = continuous-tree (0.25;); } }""")
    assert net.query("X").mean() == 2


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ("table (1 0 0 1 0 0); active = false", "active = false"),
        ("table (1 0 0 1 0 0); kind-of-relation = utility", "kind-of-relation = utility"),
        ("table-interval ((0, 1))", "'table-interval' is one of Elvira's credal potentials"),
        ("convex-set (table (1 0 0 1 0 0))", "'convex-set' is one of Elvira's credal"),
    ],
)
def test_a_relation_of_another_meaning_is_refused_by_name(values, message):
    with pytest.raises(FormatError, match=f"net.elv:5: .*{message}"):
        read(with_relation(values))


def test_an_observed_node_is_a_chance_node_without_a_value():
    text = GARDEN.replace("(few many);", "(few many); kind-of-node = observed;")
    assert_same(net := read(text), read(GARDEN))
    assert "marks Slugs as observed, but holds no value" in net.notes[0]
    with pytest.raises(FormatError, match="holds no value"):
        symmte.read_evidence(io.StringIO(text))
    assert symmte.read_evidence(io.StringIO(GARDEN)) == {}


def test_evidence_may_name_its_network():
    text = 'evidence e { networkName = "garden.elv"; A[t] = yes, }'
    assert symmte.read_evidence(io.StringIO(text)) == {"A[t]": "yes"}


def test_evidence_that_elvira_cannot_read_is_announced():
    net = Network()
    net.add_discrete("wet grass", ["no", "yes"], [0.5, 0.5])
    with pytest.warns(symmte.PortabilityWarning, match="only unquoted names"):
        symmte.write_evidence({"wet grass": "yes"}, file := io.StringIO(), net)
    assert symmte.read_evidence(io.StringIO(file.getvalue())) == {"wet grass": 1}
