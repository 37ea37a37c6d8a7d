"""A case as the Python code that builds it."""

from __future__ import annotations

import itertools
import keyword
import re
from collections.abc import Mapping, Sequence

from flint import fmpq

from _exact_core.aliases import EvidenceLike, Name
from _exact_core.testing.pasting import (
    number_code,
    row_code,
    short_decimal,
    table_code,
    with_imports,
)
from symmte.algebra import trees
from symmte.algebra.expressions import CONDITIONS, Linear
from symmte.algebra.intervals import AFTER
from symmte.algebra.leaves import Leaf
from symmte.algebra.trees import Point, Tree
from symmte.algebra.variables import Continuous, Discrete, Variable
from symmte.display.formulas import Notation, terms
from symmte.model.conditionals import Conditional, ConditionalTable
from symmte.model.deterministic import Deterministic
from symmte.network import Network
from symmte.numbers.constants import Exact
from symmte.numbers.domains import EXACT
from symmte.posteriors import present

_FROM_SYMPY = ("Abs", "Eq", "Max", "Min", "Ne", "Piecewise", "Rational", "Symbol", "exp")
_TAKEN = {*_FROM_SYMPY, "Fraction", "evidence", "net", "symmte", "sympy", "target"}


def case_code(net: Network, target: Name, evidence: EvidenceLike) -> str:
    """Return statements that build `net`, `target` and `evidence`."""
    continuous = [v.name for v in net._model.variables if isinstance(v, Continuous)]
    symbols = {name: name if _is_free(name) else f"_x{i}" for i, name in enumerate(continuous)}
    lines = [f"{symbol} = Symbol({name!r})" for name, symbol in symbols.items()]
    lines.append("net = symmte.Network()")
    lines += [_call(net._conditionals[v.name], symbols) for v in net._model.variables]
    lines.append(f"target, evidence = {target!r}, {_evidence(net, evidence, symbols)}")
    text, imports = "\n".join(lines), ["import symmte"]
    if "sympy." in text:
        imports.append("import sympy")
    if used := [name for name in _FROM_SYMPY if re.search(rf"(?<![\w.]){name}\(", text)]:
        imports.append(f"from sympy import {', '.join(used)}")
    return with_imports(imports, lines)


def _evidence(net: Network, evidence: EvidenceLike, symbols: Mapping[str, str]) -> str:
    if not isinstance(evidence, dict):
        return _expression(evidence, net._model.variables, symbols)
    findings, parts = net._findings(evidence), dict[Name, str]()
    for variable, value in findings.observed.items():
        if isinstance(value, Point):
            parts[variable.name] = _number(value.value)
        elif isinstance(variable, Discrete):
            parts[variable.name] = repr(variable.states[value])
    for likelihood in findings.likelihoods:
        variable, tree = likelihood.variables[-1], likelihood.tree
        if isinstance(variable, Discrete):
            values = (trees.restrict(tree, variable, i) for i in range(len(variable.states)))
            pairs = zip(variable.states, values, strict=True)
            parts[variable.name] = _dict({state: _formula(w, symbols) for state, w in pairs})
        elif isinstance(tree, Leaf) and not tree.names:  # a number would be read as a point
            parts[variable.name] = "(None, None)" if tree.terms else "sympy.EmptySet"
        else:
            parts[variable.name] = _formula(tree, symbols)
    return _dict(parts)


def _dict(parts: Mapping[Name, str]) -> str:
    return f"{{{', '.join(f'{name!r}: {part}' for name, part in parts.items())}}}"


def _is_free(name: str) -> bool:
    plain = name.isascii() and name.isidentifier() and not name.startswith("_")
    return plain and not keyword.iskeyword(name) and name not in _TAKEN


def _call(conditional: Conditional, symbols: Mapping[str, str]) -> str:
    variable, names = conditional.variable, [parent.name for parent in conditional.parents]
    if isinstance(conditional, Deterministic):
        function = _expression(conditional.expression, conditional.parents, symbols)
        return f"net.add_deterministic({variable.name!r}, {function}, parents={names!r})"
    given = [parent for parent in conditional.parents if isinstance(parent, Discrete)]
    if isinstance(conditional, ConditionalTable):
        rows = list(map(row_code, conditional.rows))
    else:
        configurations = itertools.product(*(range(len(parent.states)) for parent in given))
        fixed = (dict[Variable, int](zip(given, states, strict=True)) for states in configurations)
        rows = [
            _row(trees.observe(conditional.written, at, EXACT), variable, symbols) for at in fixed
        ]
    if isinstance(variable, Continuous):
        ends = (number_code(end.value) if end.is_finite else "None" for end in variable.span)
        call = f"net.add_continuous({variable.name!r}, ({', '.join(ends)})"
    else:
        assert isinstance(variable, Discrete)
        call = f"net.add_discrete({variable.name!r}, {list(variable.states)!r}"
    arguments = [call, table_code(rows, [parent.states for parent in given])]
    if conditional.parents:
        arguments.append(f"parents={names!r}")
    if conditional.head is None:
        arguments.append("weights=True")
    elif conditional.adjustment and not isinstance(conditional, ConditionalTable):
        arguments.append("normalize=True")
    return f"{', '.join(arguments)})"


def _row(tree: Tree, variable: Variable, symbols: Mapping[str, str]) -> str:
    if not isinstance(variable, Discrete):
        return _formula(tree, symbols)
    entries = (trees.restrict(tree, variable, state) for state in range(len(variable.states)))
    return f"[{', '.join(_formula(entry, symbols) for entry in entries)}]"


def _formula(tree: Tree, symbols: Mapping[str, str]) -> str:
    if isinstance(tree, Leaf):
        return _leaf(tree, symbols)
    assert isinstance(tree.variable, Continuous)
    symbol = _leaf(Leaf.sum(Leaf.variable(v.name) * c for v, c in tree.variable.terms), symbols)
    tests = [
        f"{symbol} {'<=' if edge.side == AFTER else '<'} {_number(edge.value)}"
        for edge in tree.cuts[1:-1]
    ]
    pairs = zip(tree.children, [*tests, "True"], strict=True)
    return f"Piecewise({', '.join(f'({_formula(c, symbols)}, {test})' for c, test in pairs)})"


def _leaf(leaf: Leaf, symbols: Mapping[str, str]) -> str:
    python = Notation(_number, symbols.__getitem__, "**{}".format, "exp({})", "*", "-", "")
    return " ".join(terms(leaf, python, len(leaf.terms)))


def _expression(written: object, variables: Sequence[Variable], symbols: Mapping[str, str]) -> str:
    """Write a piecewise linear function or a condition."""
    from sympy.printing.str import StrPrinter

    from symmte.symbolic.expressions import expression_to_sympy

    if isinstance(written, (Linear, *CONDITIONS)):
        written = expression_to_sympy(written, {variable.name: variable for variable in variables})
    printer = StrPrinter()
    printer._print_Symbol = lambda symbol: symbols.get(symbol.name, f"Symbol({symbol.name!r})")
    printer._print_Rational = lambda q: f"Rational({q.p}, {q.q})"
    printer._print_Float = lambda x: repr(float(x))
    return str(printer.doprint(written))


def _number(number: Exact) -> str:
    if not isinstance(number, fmpq):
        from sympy.printing.pycode import SymPyPrinter

        printer = SymPyPrinter()
        printer._print_Rational = printer._print_Half = lambda q: f"Rational({q.p}, {q.q})"
        return f"({printer.doprint(present(number).doit())})"
    if literal := short_decimal(number):
        return literal
    if "Fraction" in (difference := number_code(number)):
        return f"({difference.replace('Fraction', 'Rational')})"
    return f"Rational({number.p}, {number.q})"
