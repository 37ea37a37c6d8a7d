"""The functions of deterministic variables in the native format. See docs/formats.md."""

from __future__ import annotations

from _exact_core.formats.native import Field
from symmte.algebra.expressions import (
    RELATIONS,
    AllOf,
    AnyOf,
    Choice,
    Comparison,
    Condition,
    InState,
    Linear,
    Maximum,
    Not,
    Part,
)


def expression_to_json(expression: Linear) -> object:
    """Write a list of terms: a coefficient with what it multiplies, or a constant alone."""
    terms = [[c, _part_to_json(part)] for part, c in expression.terms.items()]
    return terms + ([[expression.constant]] if expression.constant else [])


def _part_to_json(part: Part) -> object:
    if isinstance(part, Maximum):
        return {"max": list(map(expression_to_json, part.arguments))}
    if isinstance(part, Choice):
        return {"choice": [[expression_to_json(v), _condition_to_json(c)] for v, c in part.pieces]}
    return part


def _condition_to_json(condition: Condition) -> object:
    match condition:
        case Comparison(difference, relation):
            return {relation: expression_to_json(difference)}
        case InState(name, state):
            return {"is": [name, state]}
        case Not(part):
            return {"not": _condition_to_json(part)}
    key = "all" if isinstance(condition, AllOf) else "any"
    return {key: list(map(_condition_to_json, condition.parts))}


def expression_from_json(field: Field) -> Linear:
    """Read what `expression_to_json` writes."""
    terms = []
    for term in field.elements():
        if len(parts := term.elements()) not in (1, 2):
            raise term.error("must be a coefficient and what it multiplies, or a constant alone.")
        terms.append(Linear.of(_part_from_json(parts[1]) if parts[1:] else 1) * parts[0].rational())
    return Linear.sum(terms)


def _part_from_json(field: Field) -> Part:
    if field.kind == "text":
        return field.text()
    key, value = field.only_member("max", "choice")
    if key == "max":
        return Maximum(tuple(map(expression_from_json, value.some_elements())))
    pieces = (piece.elements(2) for piece in value.some_elements())
    return Choice(tuple((expression_from_json(v), _condition_from_json(c)) for v, c in pieces))


def _condition_from_json(field: Field) -> Condition:
    key, value = field.only_member(*RELATIONS, "is", "not", "all", "any")
    if key in RELATIONS:
        return Comparison(expression_from_json(value), key)
    if key == "is":
        return InState(*(each.name() for each in value.elements(2)))
    if key == "not":
        return Not(_condition_from_json(value))
    return (AllOf if key == "all" else AnyOf)(tuple(map(_condition_from_json, value.elements())))
