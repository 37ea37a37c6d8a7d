import pytest

from tests.test_core.formats.networks import NODES, XMLBIF, edited, parse, problems

TABLE_OF_C = XMLBIF[XMLBIF.index("<TABLE>\n") : XMLBIF.rindex("</DEFINITION>")]
OLDER = ("OUTCOME", "VALUE", "DEFINITION", "PROBABILITY", "<?xml version", "<?XML VERSION")
DOCTYPE = '<!DOCTYPE BIF [<!ELEMENT BIF (NETWORK)*><!ATTLIST VARIABLE TYPE CDATA "nature">]>'


@pytest.mark.parametrize(
    "changes",
    [
        ("<BIF ", f"{DOCTYPE}<BIF "),
        ("<?xml", "\n\n<?xml"),
        ("<NAME>", "<PROPERTY>free text</PROPERTY><NAME>\n  "),
        ("0.3 0.7", "0.3 <!-- 0.5 --> 0.7"),
        (">a0<", "><![CDATA[a0]]><", ">a1<", ">&#97;1<"),
        ("VARIABLE", "variable", "TABLE", "Table"),
        (TABLE_OF_C, "<TABLE>.1 .2 .3 .4 .5 .6 .9 .8 .7 .6 .5 .4</TABLE>", *OLDER),
    ],
)
def test_spellings_of_one_network(changes):
    assert parse(edited(XMLBIF, *changes)).nodes == NODES


def test_entries_and_default_of_the_older_dialect():
    rows = (
        "<DEFAULT><TABLE>0.1 0.9</TABLE></DEFAULT>"
        "<ENTRY><VALUE>a1</VALUE><VALUE>b0</VALUE><TABLE>0.4 0.6</TABLE></ENTRY>"
    )
    model = parse(edited(XMLBIF, TABLE_OF_C, rows, *OLDER))
    assert model.nodes[2].rows == tuple(NODES[2].rows[k] for k in (0, 0, 0, 3, 0, 0))


@pytest.mark.parametrize("encoding", ["ISO-8859-1", "UTF-8", "UTF-16", "windows-1252", "EUC-JP"])
def test_the_declared_encoding_is_used(encoding):
    text = edited(XMLBIF, "?>", f' encoding="{encoding}"?>', "a0", "&apos;é &lt;")
    assert parse(text.encode(encoding)).nodes[0].states[0] == "'é <"


def test_the_encoding_option_overrides_the_declaration():
    content = edited(XMLBIF, "?>", ' encoding="UTF-8"?>', "a0", "é").encode("latin-1")
    assert "encoding=" in problems(content)[0]
    assert parse(content, encoding="latin-1").nodes[0].states[0] == "é"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (("<BIF ", '<!DOCTYPE BIF [<!ENTITY x "a">]><BIF '), "f:2: XML entities are not expanded"),
        (("<BIF ", '<!DOCTYPE BIF SYSTEM "b.dtd"><BIF ', "a0", "&x;"), "f:3: XML entities are not"),
        (("a0", "a & b"), "f:3: The XML is not well-formed"),
        (("</NETWORK></BIF>", ""), "f:11: The file ends before its XML does."),
        (('"nature"', '"decision"'), "f:3: 'A' is a decision node"),
        (("BIF", "ProbModelXML"), "f:2: This XML file is not XMLBIF"),
        (("</BIF>", "<NETWORK/></BIF>"), "f:2: <BIF> needs one <NETWORK>, but has 2."),
        (("<FOR>B</FOR>", ""), "f:7: <DEFINITION> needs one <FOR>, but has 0."),
        (("<TABLE>0.25 0.75</TABLE>", ""), "f:6: The table of 'A' lacks P(A)."),
        (("0.7\n", "0.7<!--\n-->\n", "0.6 0.4", "0.6 0.1"), "f:11: P(C | A=a1, B=b2) sums to 0.7"),
        (("demo", "<a>" * 1000), "f:2: Elements are nested past the limit of 100."),
    ],
)
def test_errors_name_the_cause_and_the_line(changes, message):
    assert problems(edited(XMLBIF, *changes))[0].startswith(message)


def test_comments_with_single_hyphens_as_pyagrum_wrote_them():
    text = edited(XMLBIF, "<OUTCOME>a0", "<!- not\n XML -><!-- <!- --><OUTCOME>a0")
    assert parse(text).nodes == NODES
    assert problems(edited(text, "0.4 0.6", "0.4 0.4"))[0].startswith("f:11:")
