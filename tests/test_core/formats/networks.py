"""Small networks in each format, and a plain way to compute with them."""

import io
import itertools
import math
from collections import defaultdict

from flint import fmpq

from _exact_core.errors import ExactError
from _exact_core.formats.discrete import parse_discrete
from _exact_core.formats.model import DiscreteNode
from _exact_core.formats.sources import Source

# Each text below holds this network. No two rows of C are equal, so any wrong order shows.
NODES = (
    DiscreteNode("A", ("a0", "a1"), (), ((fmpq(1, 4), fmpq(3, 4)),)),
    DiscreteNode("B", ("b0", "b1", "b2"), (), ((fmpq(1, 2), fmpq(3, 10), fmpq(1, 5)),)),
    DiscreteNode(
        "C", ("c0", "c1"), ("A", "B"), tuple((fmpq(k, 10), fmpq(10 - k, 10)) for k in range(1, 7))
    ),
)
BIF = """\
network demo {
}
variable A {
  type discrete [ 2 ] { a0, a1 };
}
variable B {
  type discrete [ 3 ] { b0, b1, b2 };
}
variable C {
  type discrete [ 2 ] { c0, c1 };
}
probability ( A ) {
  table 0.25, 0.75;
}
probability ( B ) {
  table 0.5, 0.3, 0.2;
}
probability ( C | A, B ) {
  (a0, b0) 0.1, 0.9;
  (a1, b0) 0.4, 0.6;
  (a0, b1) 0.2, 0.8;
  (a1, b1) 0.5, 0.5;
  (a0, b2) 0.3, 0.7;
  (a1, b2) 0.6, 0.4;
}
"""
XMLBIF = """\
<?xml version="1.0"?>
<BIF VERSION="0.3"><NETWORK><NAME>demo</NAME>
<VARIABLE TYPE="nature"><NAME>A</NAME><OUTCOME>a0</OUTCOME><OUTCOME>a1</OUTCOME></VARIABLE>
<VARIABLE><NAME>B</NAME><OUTCOME>b0</OUTCOME><OUTCOME>b1</OUTCOME><OUTCOME>b2</OUTCOME></VARIABLE>
<VARIABLE><NAME>C</NAME><OUTCOME>c0</OUTCOME><OUTCOME>c1</OUTCOME></VARIABLE>
<DEFINITION><FOR>A</FOR><TABLE>0.25 0.75</TABLE></DEFINITION>
<DEFINITION><FOR>B</FOR><TABLE>0.5 0.3 0.2</TABLE></DEFINITION>
<DEFINITION><FOR>C</FOR><GIVEN>A</GIVEN><GIVEN>B</GIVEN><TABLE>
0.1 0.9 0.2 0.8 0.3 0.7
0.4 0.6 0.5 0.5 0.6 0.4
</TABLE></DEFINITION>
</NETWORK></BIF>
"""
NET = """\
net { name = "demo"; }
node A { states = ("a0" "a1"); }
node B { states = ("b0" "b1" "b2"); }
node C { states = ("c0" "c1"); }
potential (A) { data = (0.25 0.75); }
potential (B |) { data = (0.5 0.3 0.2); }
potential (C | A B) {
  data = (((0.1 0.9) (0.2 0.8) (0.3 0.7))
          ((0.4 0.6) (0.5 0.5) (0.6 0.4)));
}
"""
UAI = """\
BAYES
3
2 3 2
3
1 0
1 1
3 0 1 2
2 0.25 0.75
3 0.5 0.3 0.2
12
0.1 0.9 0.2 0.8 0.3 0.7
0.4 0.6 0.5 0.5 0.6 0.4
"""
XDSL = """\
<?xml version="1.0"?>
<smile version="1.0" id="demo"><nodes>
<cpt id="A"><state id="a0"/><state id="a1"/><probabilities>0.25 0.75</probabilities></cpt>
<cpt id="B"><state id="b0"/><state id="b1"/><state id="b2"/>
<probabilities>0.5 0.3 0.2</probabilities></cpt>
<cpt id="C"><state id="c0"/><state id="c1"/><parents>A B</parents><probabilities>
0.1 0.9 0.2 0.8 0.3 0.7
0.4 0.6 0.5 0.5 0.6 0.4
</probabilities></cpt>
</nodes></smile>
"""
NETICA = """\
bnet demo {
node A { kind = NATURE; states = (a0, a1); parents = (); probs = (0.25, 0.75); };
node B { states = (b0, b1, b2); probs = (0.5, 0.3, 0.2); };
node C {
  states = (c0, c1);
  parents = (A, B);
  probs = (((0.1, 0.9), (0.2, 0.8), (0.3, 0.7)),
           ((0.4, 0.6), (0.5, 0.5), (0.6, 0.4)));
};
}
"""
TEXTS = {"bif": BIF, "xmlbif": XMLBIF, "net": NET, "uai": UAI, "xdsl": XDSL, "netica": NETICA}


def source(content, format=None, name="f", **options):
    file = io.BytesIO(content) if isinstance(content, bytes) else io.StringIO(content)
    file.name = name
    return Source(file, format, **options)


def parse(content, format=None, gaussian=False, credal=False, **options):
    return parse_discrete(source(content, format, **options), gaussian, credal)


def load(path, **options):
    return parse(path.read_bytes(), name=path.name, **options)


def problems(content, format=None, **options):
    """Return the messages of all the problems in `content`, which must have one."""
    try:
        parse(content, format, **options)
    except ExactError as error:
        return [str(problem) for problem in (error, *error.others)]
    raise AssertionError("The text was accepted.")


def edited(text, *changes):
    """Replace each old piece, which must be there, with the new piece that follows it."""
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in text, old
        text = text.replace(old, new)
    return text


def tables(model):
    return [node.rows for node in model.nodes]


def entries(model):
    """Yield each node with every assignment to its family and the probability there."""
    states = {node.name: node.states for node in model.nodes}
    for node in model.nodes:
        labels = itertools.product(*(states[parent] for parent in node.parents))
        for label, row in zip(labels, node.rows, strict=True):
            for state, p in zip(node.states, row, strict=True):
                yield node, dict(zip((*node.parents, node.name), (*label, state), strict=True)), p


def joint_with_evidence(model, target, evidence=None):
    """Return P(target, evidence) by state, summing the joint over the unobserved variables."""
    evidence = evidence or {}
    table = {(node.name, *family.values()): p for node, family, p in entries(model)}
    names = [node.name for node in model.nodes]
    choices = [[evidence[n.name]] if n.name in evidence else n.states for n in model.nodes]
    mass = defaultdict(fmpq)
    for states in itertools.product(*choices):
        world = dict(zip(names, states, strict=True))
        keys = ((n.name, *map(world.get, (*n.parents, n.name))) for n in model.nodes)
        mass[world[target]] += math.prod(map(table.__getitem__, keys))
    return mass
