"""Writes the native JSON format, which holds any network exactly. See docs/formats.md."""

from __future__ import annotations

from typing import TYPE_CHECKING

from flint import fmpq

from _exact_core.formats.native import render_document
from _exact_core.rows import TOLERANCE
from symmte.algebra.intervals import AFTER
from symmte.algebra.leaves import UNIT, Leaf, Monomial
from symmte.algebra.potentials import SYMBOLIC
from symmte.algebra.trees import Tree
from symmte.algebra.variables import Continuous, Discrete, Form
from symmte.formats.native_functions import expression_to_json
from symmte.model.conditionals import Conditional, ConditionalTable
from symmte.model.deterministic import Deterministic
from symmte.numbers.constants import Exact
from symmte.numbers.reach import separated

if TYPE_CHECKING:
    from symmte.network import Network

FORMAT, VERSION = "symmte", 2


def render_native(network: Network) -> str:
    """Write a network, in the earliest version of the format that holds it."""
    return render_document(FORMAT, earliest_version(network), network_to_json(network))


def earliest_version(network: Network) -> int:
    """Return the earliest version of the format that holds a network."""
    is_new = any(
        each.is_sloped or each.left_out or _is_weights(each)
        for each in network._conditionals.values()
    )
    states = (s for v in network.variables for s in getattr(network[v], "states", ()))
    return 2 if is_new or bool in map(type, (*network.variables, *states)) else 1


def network_to_json(network: Network) -> dict[str, object]:
    """Return the body of a network's document."""
    return {"name": network.name, "nodes": list(map(_node, network._conditionals.values()))}


def _is_weights(conditional: Conditional) -> bool:
    return conditional.head is None and not conditional.fault


def _node(conditional: Conditional) -> dict[str, object]:
    variable = conditional.variable
    node: dict[str, object] = {"name": variable.name}
    if isinstance(variable, Discrete):
        node["states"] = variable.states
    elif isinstance(variable, Continuous):
        node["range"] = [end.value if end.is_finite else None for end in variable.span]
    node["parents"] = [parent.name for parent in conditional.parents]
    if isinstance(conditional, ConditionalTable):
        return {**node, "table": conditional.rows}
    if isinstance(conditional, Deterministic):
        return {**node, "function": expression_to_json(conditional.expression)}
    gap = conditional.adjustment.size if conditional.adjustment else 0
    is_affected = gap or conditional.fault or conditional.complexity == SYMBOLIC
    if _is_weights(conditional):
        node["weights"] = True
    elif (conditional.rules.normalize and is_affected) or gap >= float(TOLERANCE):
        node["normalize"] = True
    return {**node, "tree": tree_to_json(conditional.written)}


def tree_to_json(tree: Tree) -> object:
    """Return a leaf as a number or a list of terms, and a split as an object."""
    if isinstance(tree, Leaf):
        if not tree.names:
            return _number(tree.terms.get(UNIT, fmpq(0)))
        return [_term(monomial, coefficient) for monomial, coefficient in tree.terms.items()]
    node: dict[str, object] = {"split": tree.variable.name}
    if isinstance(tree.variable, Form):
        node["split"] = {variable.name: c for variable, c in tree.variable.terms}
    if tree.cuts:
        node["cuts"] = [
            ["<=" if edge.side == AFTER else "<", edge.value] for edge in tree.cuts[1:-1]
        ]
    return {**node, "children": [tree_to_json(child) for child in tree.children]}


def _term(monomial: Monomial, coefficient: Exact) -> dict[str, object]:
    powers = {name: power for name, power, _ in monomial.factors if power}
    rates = {name: _number(rate) for name, _, rate in monomial.factors if rate != 0}
    parts = {"powers": powers, "rates": rates}
    return {
        "coefficient": _number(coefficient),
        **{key: part for key, part in parts.items() if part},
    }


def _number(number: Exact) -> object:
    if isinstance(number, fmpq):
        return number
    if parts := separated(number):
        value, mark, bound = parts
        fit = {"variable": mark.variable, "reach": mark.reach, "allowance": mark.allowance}
        return {"value": _number(value), "left_out": _number(bound), **fit}
    from symmte.formats.native_formulas import formula_to_json

    return formula_to_json(number)
