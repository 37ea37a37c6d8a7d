"""Reads the native JSON format, which docs/formats.md specifies."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import TypeVar

from _exact_core.errors import ModelError, Problems
from _exact_core.formats.native import Field, parse_document
from _exact_core.graphs import topological_order
from _exact_core.names import Name, suggest
from symmte.algebra import trees
from symmte.algebra.expressions import check_names, span_of_values
from symmte.algebra.intervals import AFTER, BEFORE, Cut, Span, cut, spans
from symmte.algebra.leaves import UNIT, Leaf, Monomial
from symmte.algebra.trees import Region, Tree
from symmte.algebra.variables import Continuous, Discrete, Form, Variable, linear_form
from symmte.formats.native_functions import expression_from_json
from symmte.formats.native_writer import FORMAT, VERSION
from symmte.model.builder import make_conditional
from symmte.model.conditionals import Conditional
from symmte.model.deterministic import Deterministic
from symmte.network import Network
from symmte.numbers.constants import Exact
from symmte.numbers.reach import LeftOut

MAX_POWER = 1000

V = TypeVar("V", bound=Variable)


def read_native(
    content: bytes | str, name: str, encoding: str | None, normalize: bool, weights: bool = False
) -> Network:
    """Read and check a network."""
    return network_from_json(
        parse_document(content, name, FORMAT, VERSION, encoding=encoding), normalize, weights
    )


def network_from_json(document: Field, normalize: bool = False, weights: bool = False) -> Network:
    """Read the body of a network's document."""
    document.allow_only("name", "nodes")
    problems, nodes = Problems(), document["nodes"].elements()
    variables: dict[Name, Variable] = {}
    for node in nodes:
        with node.checking(problems):
            variable = _variable(node)
            if variables.setdefault(variable.name, variable) is not variable:
                raise ModelError(f"There are two variables called {variable.name!r}.")
    problems.raise_if_any()
    conditionals, parents = [], {}
    for node, variable in zip(nodes, variables.values(), strict=True):
        with node.checking(problems):
            given = [
                _known(f, f.name(), variables)
                for f in (node["parents"].elements() if "parents" in node else ())
            ]
            if len({*given, variable}) <= len(given):
                raise node["parents"].error("names a variable twice, or the node itself.")
            parents[variable.name] = [parent.name for parent in given]
            conditionals.append(_conditional(node, variable, given, normalize, weights))
    with document["nodes"].checking(problems):
        topological_order(parents)
    problems.raise_if_any()
    title = document["name"].text() if "name" in document else "network"
    return Network._from_conditionals(conditionals, title)


def _conditional(
    node: Field, variable: Variable, parents: list[Variable], normalize: bool, weights: bool
) -> Conditional:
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
    return make_conditional(
        variable,
        parents,
        _potential(node, (*parents, variable)),
        (normalize or is_rescaled) and not is_kept,
        weights=weights or is_kept,
        stored=not is_kept,
    )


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
        return tree_from_json(node["tree"], family)
    sizes = [len(member.states) for member in family if isinstance(member, Discrete)]
    if len(sizes) < len(family):
        raise node["table"].error("cannot have continuous variables.")
    rows = node["table"].elements(math.prod(sizes[:-1]))
    return trees.from_table(family, (value for row in rows for value in row.rationals(sizes[-1])))


def tree_from_json(field: Field, variables: tuple[Variable, ...]) -> Tree:
    """Read a tree over `variables`."""
    return _tree(field, {variable.name: variable for variable in variables}, Region.of(variables))


def _tree(field: Field, family: dict[Name, Variable], region: Region) -> Tree:
    if field.kind == "list":
        return Leaf.collect(_read_term(term, family) for term in field.elements())
    if field.kind != "object" or "split" not in field:
        return Leaf.constant(_read_number(field))
    field.allow_only("split", "cuts", "children")
    variable = _split_variable(field["split"], family)
    open_part, cuts = (
        region.get(variable, variable.span if isinstance(variable, Form) else None),
        [],
    )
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
    return trees.split(
        variable,
        [_tree(child, family, region.with_arc(variable, arc)) for child, arc in below],
        cuts,
    )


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
    from symmte.formats.native_formulas import formula_from_json

    return formula_from_json(field, is_rate)
