"""Writes the native JSON format, which holds any network exactly. See docs/formats.md."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from flint import fmpq

from _exact_core.formats.native import render_document
from _exact_core.rows import TOLERANCE
from symmte.algebra.intervals import AFTER
from symmte.algebra.leaves import UNIT, Leaf, Monomial
from symmte.algebra.potentials import SYMBOLIC
from symmte.algebra.trees import Tree
from symmte.algebra.variables import Continuous, Discrete
from symmte.model.conditionals import Conditional, ConditionalTable
from symmte.numbers.constants import Exact
from symmte.numbers.reach import separated

if TYPE_CHECKING:
    from symmte.network import Network

FORMAT, VERSION = "symmte", 2
_NEW_IN_VERSION_2 = {"weights"}  # keys of a node


def render_native(network: Network) -> str:
    """Write a network, in the earliest version of the format that holds it."""
    body = network_to_json(network)
    is_new = any(_NEW_IN_VERSION_2 & node.keys() for node in body["nodes"])
    is_new |= any(conditional.left_out for conditional in network._conditionals.values())
    return render_document(FORMAT, 2 if is_new else 1, body)


def network_to_json(network: Network) -> dict[str, Any]:
    """Return the body of a network's document."""
    nodes = [_node(conditional) for conditional in network._conditionals.values()]
    return {"name": network.name, "nodes": nodes}


def _node(conditional: Conditional) -> dict[str, Any]:
    variable = conditional.variable
    node: dict[str, Any] = {"name": variable.name}
    if isinstance(variable, Discrete):
        node["states"] = variable.states
    elif isinstance(variable, Continuous):
        node["range"] = [end.value if end.is_finite else None for end in variable.span]
    node["parents"] = [parent.name for parent in conditional.parents]
    if isinstance(conditional, ConditionalTable):
        return {**node, "table": conditional.rows}
    gap = conditional.adjustment.size if conditional.adjustment else 0
    is_affected = gap or conditional.fault or conditional.complexity == SYMBOLIC
    if conditional.head is None and not conditional.fault:
        node["weights"] = True
    elif (conditional.rules.normalize and is_affected) or gap >= float(TOLERANCE):
        node["normalize"] = True
    return {**node, "tree": tree_to_json(conditional.written)}


def tree_to_json(tree: Tree) -> Any:
    """Return a leaf as a number or a list of terms, and a split as an object."""
    if isinstance(tree, Leaf):
        if not tree.names:
            return _number(tree.terms.get(UNIT, fmpq(0)))
        return [_term(monomial, coefficient) for monomial, coefficient in tree.terms.items()]
    node: dict[str, Any] = {"split": tree.variable.name}
    if tree.cuts:
        node["cuts"] = [
            ["<=" if edge.side == AFTER else "<", edge.value] for edge in tree.cuts[1:-1]
        ]
    return {**node, "children": [tree_to_json(child) for child in tree.children]}


def _term(monomial: Monomial, coefficient: Exact) -> dict[str, Any]:
    powers = {name: power for name, power, _ in monomial.factors if power}
    rates = {name: _number(rate) for name, _, rate in monomial.factors if rate != 0}
    parts = {"powers": powers, "rates": rates}
    return {
        "coefficient": _number(coefficient),
        **{key: part for key, part in parts.items() if part},
    }


def _number(number: Exact) -> Any:
    if isinstance(number, fmpq):
        return number
    if parts := separated(number):
        value, mark, bound = parts
        fit = {"variable": mark.variable, "reach": mark.reach, "allowance": mark.allowance}
        return {"value": _number(value), "left_out": _number(bound), **fit}
    from symmte.formats.native_formulas import formula_to_json

    return formula_to_json(number)
