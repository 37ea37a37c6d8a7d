"""The native JSON format, which holds any network exactly. docs/formats.md specifies it."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import TypeVar

from flint import fmpq

from _exact_core.formats.drafts import Draft
from _exact_core.formats.native import Field, parse_document, render_document
from _exact_core.formats.sources import Source
from _exact_core.names import Name, suggest
from _exact_core.rows import TOLERANCE
from symmte.algebra import trees
from symmte.algebra.expressions import check_names, span_of_values
from symmte.algebra.intervals import AFTER, BEFORE, Cut, Span, cut, spans
from symmte.algebra.leaves import UNIT, Leaf, Monomial
from symmte.algebra.potentials import SYMBOLIC
from symmte.algebra.trees import Region, Tree
from symmte.algebra.variables import Continuous, Discrete, Form, Variable, linear_form
from symmte.formats.native_functions import expression_from_json, expression_to_json
from symmte.model.builder import make_conditional
from symmte.model.conditionals import Conditional, ConditionalTable
from symmte.model.deterministic import Deterministic
from symmte.network import Network
from symmte.numbers.constants import Exact
from symmte.numbers.reach import LeftOut, separated

FORMAT, VERSION = "symmte", 2
MAX_POWER = 1000

V = TypeVar("V", bound=Variable)


def read_network(source: Source) -> Network:
    """Read and check a network."""
    return network_from_json(parse_document(source, FORMAT, VERSION))


def network_from_json(document: Field) -> Network:
    """Read the body of a network's document."""
    document.allow_only("name", "nodes")
    draft, nodes, variables = Draft(document.source), {}, dict[Name, Variable]()
    for node in document["nodes"].elements():
        with draft.checking(node.line):
            variable = _variable(node)
            draft.declare(variable.name, getattr(variable, "states", None), node.line)
            names = node["parents"].names() if "parents" in node else ()
            draft.add_table(variable.name, names, node.line)
            nodes[variable.name], variables[variable.name] = node, variable
    draft.problems.raise_if_any()
    conditionals = []
    for table in draft.checked_tables(may_be_empty=True):
        with draft.checking(table.line):
            parents = [variables[parent] for parent in table.parents]
            conditionals.append(_conditional(nodes[table.child], variables[table.child], parents))
    draft.problems.raise_if_any()
    title = document["name"].text() if "name" in document else "network"
    return Network._from_conditionals(conditionals, title)


def _conditional(node: Field, variable: Variable, parents: list[Variable]) -> Conditional:
    if sum(key in node for key in ("table", "tree", "function")) != 1:
        raise node.error("needs one of 'table', 'tree' and 'function'.")
    if "function" in node:
        expression = expression_from_json(node["function"])
        check_names(expression, {parent.name: parent for parent in parents})
        ranges = {parent.name: parent.span for parent in parents if isinstance(parent, Continuous)}
        values = span_of_values(expression, ranges.__getitem__)
        if not isinstance(variable, Continuous) or variable.span.intersect(values) != values:
            raise node.error("needs a 'range' that holds every value of its function.")
        return Deterministic(variable, parents, expression)
    is_kept, is_rescaled = (key in node and node[key].boolean() for key in ("weights", "normalize"))
    normalize = (node.source.normalize or is_rescaled) and not is_kept
    tree, weights = _potential(node, (*parents, variable)), node.source.weights or is_kept
    return make_conditional(variable, parents, tree, normalize, weights=weights, stored=not is_kept)


def _variable(node: Field) -> Variable:
    node.allow_only(
        "name", "states", "range", "parents", "table", "tree", "function", "normalize", "weights"
    )
    if ("states" in node) == ("range" in node):
        raise node.error("needs either 'states' or 'range'.")
    if "states" in node:
        return Discrete(node["name"].name(), node["states"].names())
    ends = [None if end.kind == "null" else end.rational() for end in node["range"].elements(2)]
    return Continuous(node["name"].text(), *ends)


def _known(field: Field, name: Name, variables: dict[Name, V]) -> V:
    if name not in variables:
        raise field.error(f"names {name!r}, which is no variable here. {suggest(name, variables)}")
    return variables[name]


def _potential(node: Field, family: tuple[Variable, ...]) -> Tree:
    if "tree" in node:
        return _tree(node["tree"], {member.name: member for member in family}, Region.of(family))
    sizes = [len(member.states) for member in family if isinstance(member, Discrete)]
    if len(sizes) < len(family):
        raise node["table"].error("cannot have continuous variables.")
    rows = node["table"].elements(math.prod(sizes[:-1]))
    return trees.from_table(family, (value for row in rows for value in row.rationals(sizes[-1])))


def _tree(field: Field, family: dict[Name, Variable], region: Region) -> Tree:
    if field.kind == "list":
        return Leaf.collect(_read_term(term, family) for term in field.elements())
    if field.kind != "object" or "split" not in field:
        return Leaf.constant(_read_number(field))
    field.allow_only("split", "cuts", "children")
    variable = _split_variable(field["split"], family)
    open_part = region.get(variable, variable.span if isinstance(variable, Form) else None)
    cuts = []
    if isinstance(open_part, Span):
        cuts = [open_part.low, *map(_read_cut, field["cuts"].elements()), open_part.high]
        if any(span.is_empty for span in spans(cuts)):
            raise field["cuts"].error(f"must rise within {open_part}, or pieces would overlap.")
    elif open_part is not None:
        raise field.error(f"splits on {variable.name} a second time.")
    arcs: Sequence[int | Span] = (
        range(len(variable.states)) if isinstance(variable, Discrete) else spans(cuts)
    )
    below = zip(field["children"].elements(len(arcs)), arcs, strict=True)
    children = [_tree(child, family, region.with_arc(variable, arc)) for child, arc in below]
    return trees.split(variable, children, cuts)


def _split_variable(field: Field, family: dict[Name, Variable]) -> Variable:
    """Read the name of a variable, or the coefficients of a linear form by name."""
    if field.kind != "object":
        return _known(field, field.name(), family)
    continuous = _continuous(family)
    members = field.members().items()
    form, scale = linear_form({_known(c, name, continuous): c.rational() for name, c in members})
    if form is None or scale != 1:
        raise field.error(
            "must have whole coefficients with no common factor, and that of the first name in "
            "the alphabet must be positive."
        )
    return form


def _continuous(family: dict[Name, Variable]) -> dict[Name, Continuous]:
    return {name: variable for name, variable in family.items() if isinstance(variable, Continuous)}


def _read_cut(field: Field) -> Cut:
    relation, value = field.elements(2)
    if relation.text() not in ("<", "<="):
        raise relation.error("must be '<' or '<='.")
    return cut(value.rational(), AFTER if relation.text() == "<=" else BEFORE)


def _read_term(field: Field, family: dict[Name, Variable]) -> tuple[Monomial, Exact]:
    field.allow_only("coefficient", "powers", "rates")
    continuous = _continuous(family)
    monomial = UNIT
    for name, part in field["powers"].members().items() if "powers" in field else ():
        if not 0 <= part.integer() <= MAX_POWER:
            raise part.error(f"must be from 0 to {MAX_POWER}.")
        monomial *= Monomial.of(_known(part, name, continuous).name, part.integer())
    for name, part in field["rates"].members().items() if "rates" in field else ():
        monomial *= Monomial.of(_known(part, name, continuous).name, 0, _read_number(part, True))
    return monomial, _read_number(field["coefficient"])


_mark = functools.lru_cache(LeftOut)  # all the terms of one fit share it


def _read_number(field: Field, is_rate: bool = False) -> Exact:
    if field.kind != "object":
        return field.rational()
    if "left_out" in field and not is_rate:
        field.allow_only("value", "left_out", "variable", "reach", "allowance")
        mark = _mark(
            field["variable"].text(), field["reach"].rational(), field["allowance"].rational()
        )
        return _read_number(field["value"]) + mark * _read_number(field["left_out"])
    from symmte.formats.native_formulas import formula_from_json  # which loads sympy

    return formula_from_json(field, is_rate)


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
        node["cuts"] = [["<=" if at.side == AFTER else "<", at.value] for at in tree.cuts[1:-1]]
    return {**node, "children": [tree_to_json(child) for child in tree.children]}


def _term(monomial: Monomial, coefficient: Exact) -> dict[str, object]:
    powers = {name: power for name, power, _ in monomial.factors if power}
    rates = {name: _number(rate) for name, _, rate in monomial.factors if rate != 0}
    parts = {key: part for key, part in [("powers", powers), ("rates", rates)] if part}
    return {"coefficient": _number(coefficient), **parts}


def _number(number: Exact) -> object:
    if isinstance(number, fmpq):
        return number
    if parts := separated(number):
        value, mark, bound = parts
        fit = {"variable": mark.variable, "reach": mark.reach, "allowance": mark.allowance}
        return {"value": _number(value), "left_out": _number(bound), **fit}
    from symmte.formats.native_formulas import formula_to_json  # which loads sympy

    return formula_to_json(number)
