"""Small files, and short ways to read, write and compare them."""

import io
from importlib.resources import files

import sympy
from sympy import E, Piecewise, exp, oo, pi, sqrt

import symmte
from symmte import Network

x, y = sympy.symbols("x y")
GARDEN = (files("symmte.examples") / "garden.elv").read_text()


def read(text, name="net.elv", **options):
    file = io.BytesIO(text if isinstance(text, bytes) else text.encode())
    file.name = name
    return symmte.read(file, **options)


def written(net, format):
    net.write(file := io.StringIO(), format)
    return file.getvalue()


def assert_same(first, second):
    assert list(first._variables.values()) == list(second._variables.values())
    for name in first:
        assert first.parents[name] == second.parents[name]
        assert first.conditional(name) == second.conditional(name)


def with_relation(values, header="B A"):
    return f"""bnet n {{
        node A {{ states = (a0 "a 1"); }}
        node B(finite-states) {{ states = (2, 1, 0); }}
        relation A {{ values = table (0.5 0.5); }}
        relation {header} {{ values = {values}; }}
    }}"""


def odd_network():
    p, rate, net = sympy.Symbol("p"), sympy.Symbol("rate", positive=True), Network('a "name"')
    net.add_discrete("<b>$x_1", ['a "b"', "é\n", 7], [p, (1 - p) / 3, 2 * (1 - p) / 3])
    rows = [
        rate * exp(-rate * x),
        x * exp(-sqrt(2) * x),
        Piecewise((pi, x < 1), (E * exp(-x), True)),
    ]
    net.add_continuous(x, (0, oo), rows, "<b>$x_1", normalize=True)
    net.add_continuous(y, ("-1/3", 1), exp(p * y), normalize=True)
    net.add_discrete(5, [0, 1], ["1/3", "2/3"])
    return net


ODD_JSON = written(odd_network(), "json")
