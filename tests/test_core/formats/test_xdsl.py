"""GeNIe's XDSL files."""

import re

import pytest
from flint import fmpq

from _exact_core.errors import PortabilityWarning
from _exact_core.formats.discrete import render_discrete
from _exact_core.formats.model import DiscreteModel, DiscreteNode
from tests.test_core.formats.networks import NODES, XDSL, edited, entries, parse, problems

GATE = """<noisymax id="D"><state id="bad"/><state id="mild"/><state id="no"/><parents>A B</parents>
<strengths>1 0 2 0 1</strengths>
<parameters>0.5 0.25 0.25  0 0 1   0.1 0.1 0.8  0 0.5 0.5  0 0 1   0 0.2 0.8</parameters>
</noisymax>"""
FUNCTION = """<deterministic id="D"><state id="u"/><state id="v"/><parents>B</parents>
<resultingstates>v u v</resultingstates></deterministic>"""


def with_node(node):
    return edited(XDSL, "</nodes>", f"{node}</nodes>")


def test_a_deterministic_node():
    assert parse(with_node(FUNCTION)).nodes[3].rows == ((0, 1), (1, 0), (0, 1))


def test_a_noisy_max_with_its_strengths_and_leak():
    rows = parse(with_node(GATE)).nodes[3].rows
    assert rows[1] == (0, fmpq(1, 5), fmpq(4, 5))  # a0 and b1 are off, which leaves the leak
    assert rows[0] == (0, fmpq(3, 5), fmpq(2, 5))
    # For a1 and b2: 1 - 0.5 * 0.9 is bad, and 0.25 * 0.8 * 0.8 is no.
    assert rows[5] == (fmpq(55, 100), fmpq(29, 100), fmpq(16, 100))


@pytest.mark.parametrize(
    ("node", "message"),
    [
        (edited(FUNCTION, "v u v", "v u"), "f:10: The table of 'D' has 2 states, but needs 3."),
        (edited(FUNCTION, "v u v", "v u w"), "f:11: 'w' is not a state of 'D'."),
        (edited(GATE, "2 0 1", "2 0 0"), "f:10: The strengths of 'D' must list"),
        (edited(GATE, "2 0 1", "2 0"), "f:10: The strengths of 'D' must list"),
        (edited(GATE, "0 0.2 0.8", ""), "f:10: The table of 'D' has 15 parameters, but needs 18"),
        (edited(GATE, "0.2 0.8", "0.2 0.7"), "f:12: P(D | row 6 of the noisy-max) sums to 0.9"),
        (edited(GATE, "0.25  0 0 1", "0.25  0 1 0"), "f:10: In the noisy-max of 'D'"),
        ('<decision id="D"/>', "f:10: 'D' is a decision node"),
        ('<utility id="D"/>', "f:10: 'D' is a utility node"),
        ('<equation id="D"/>', "f:10: 'D' is an equation node"),
        ('<noisyadder id="D"/>', "f:10: 'D' is a noisy-adder node"),
        ('<cpt id="D" dynamic="plate"/>', "f:10: This is a dynamic network"),
        ("<cpt/>", "f:10: <cpt> needs an id."),
    ],
)
def test_errors_name_the_cause_and_the_line(node, message):
    assert problems(with_node(node))[0].startswith(message)


def test_only_a_dynamic_block_with_arcs_adds_time():
    assert parse(edited(XDSL, "</smile>", '<dynamic numslices="9"/></smile>')).nodes == NODES
    timed = edited(XDSL, "</smile>", '<dynamic><cpt id="C" order="1"/></dynamic></smile>')
    assert "dynamic network" in problems(timed)[0]


@pytest.mark.parametrize("count", [23, 400])
def test_a_huge_gate_is_refused_before_it_is_built(count):
    states, names = '<state id="y"/><state id="n"/>', [f"P{k}" for k in range(count)]
    nodes = [f'<cpt id="{n}">{states}<probabilities>.5 .5</probabilities></cpt>' for n in names]
    nodes.append(f'<noisymax id="D">{states}<parents>{" ".join(names)}</parents>')
    nodes.append(f"<parameters>{'.3 .7 0 1 ' * count} 0 1</parameters></noisymax>")
    assert "The table of 'D' passes the limit" in problems(with_node("".join(nodes)))[0]


def test_a_written_file_has_parents_first_and_only_identifiers():
    root = DiscreteNode("2 legs", ("<5", ">5"), (), NODES[0].rows)
    child = DiscreteNode("é", ("0", "1"), ("2 legs",), NODES[0].rows * 2)
    text = render_discrete(DiscreteModel("my net", (child, root)), "xdsl")
    assert all(re.fullmatch(r"[A-Za-z]\w*", each) for each in re.findall('id="(.*?)"', text))
    assert parse(text).nodes == (root, child)
    assert parse(text.replace('"n_0"', '"renamed"')).nodes[1].states == ("renamed", "n_1")


def test_a_variable_with_one_state_is_announced():
    with pytest.warns(PortabilityWarning, match="only one state"):
        render_discrete(DiscreteModel("", (DiscreteNode("A", ("a",), (), ((fmpq(1),),)),)), "xdsl")


def test_pgmpy_reads_what_we_write():
    readwrite = pytest.importorskip("pgmpy.readwrite")
    model = parse(XDSL)
    theirs = readwrite.XDSLReader(string=render_discrete(model, "xdsl")).get_model()
    for node, family, p in entries(model):
        assert theirs.get_cpds(node.name).get_value(**family) == pytest.approx(float(p))
