"""Elvira's .evi files of evidence."""

from __future__ import annotations

from typing import Any

from _exact_core.errors import FormatError
from _exact_core.names import Name
from _exact_core.rationals import to_fraction
from symmte.algebra.trees import Point
from symmte.formats.elvira_tokens import END, Tokens
from symmte.formats.elvira_writer import Numbers, label
from symmte.model.evidence import Position
from symmte.model.problem import Findings
from symmte.numbers.constants import is_symbolic

_PROPERTIES = (
    *("title", "comment", "author", "whochanged", "whenchanged"),
    *("version", "locked", "visualprecision"),
)


def parse_evidence(text: str, name: str) -> dict[Name, Any]:
    """Return each finding as a state, a Fraction or a `Position`."""
    tokens = Tokens(text, name)
    tokens.expect("evidence")
    if tokens.next != "{":
        tokens.label()
    tokens.expect("{")
    findings: dict[Name, Any] = {}
    while not tokens.accept("}"):
        start, key = tokens.position, tokens.keyword("a variable or '}'")
        tokens.expect("=")
        value = _value(tokens)
        if tokens.accept(";"):
            # Passing over a finding that ends in the wrong mark would change the answer.
            if findings or key not in _PROPERTIES:
                message = f"{key} ends in ';' as a property does. A finding ends in a comma."
                raise tokens.error(message, start)
            continue
        if tokens.next != "}":
            tokens.expect(",")
        if key in findings:
            raise tokens.error(f"The evidence gives {key} twice.", start)
        findings[key] = value
    if tokens.next != END:
        raise tokens.unexpected("the end of the file")
    return findings


def _value(tokens: Tokens) -> Any:
    if tokens.at_position():
        return Position(tokens.take())
    if tokens.at_number() or tokens.next in ("+", "-"):
        return to_fraction(tokens.number())
    return tokens.label("a state or a number")


def render_evidence(findings: Findings) -> str:
    """Write observed states, by position, and observed points."""
    numbers, lines = Numbers(), ["evidence findings {"]
    if findings.likelihoods:
        name = findings.likelihoods[0].variables[-1].name
        raise FormatError(f"An evidence file holds only states and points, and {name} has neither.")
    for variable, value in findings.observed.items():
        if isinstance(value, Point) and is_symbolic(value.value):
            raise FormatError(f"An evidence file cannot hold the symbol for {variable.name}.")
        text = numbers(value.value) if isinstance(value, Point) else value
        lines.append(f"  {label(variable.name)} = {text},")
    numbers.warn()
    return "\n".join([*lines, "}", ""])
