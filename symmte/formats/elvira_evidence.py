"""Elvira's .evi files of evidence."""

from __future__ import annotations

import warnings
from fractions import Fraction

from _exact_core.errors import FormatError, PortabilityWarning
from _exact_core.formats.sources import Source
from _exact_core.names import Name
from _exact_core.rationals import to_fraction
from symmte.algebra.trees import Point
from symmte.formats.elvira_tokens import ElviraTokens
from symmte.formats.elvira_writer import Numbers, label
from symmte.model.evidence import Position
from symmte.model.problem import Findings
from symmte.numbers.constants import is_symbolic

_PROPERTIES = (
    *("title", "comment", "author", "whochanged", "whenchanged"),
    *("version", "locked", "visualprecision", "networkname"),
)


def parse_evidence(source: Source) -> dict[Name, Name | Fraction]:
    """Return each finding as a state, a Fraction or a `Position`."""
    tokens = ElviraTokens(source)
    tokens.expect("evidence")
    if tokens.next != "{":
        tokens.label()
    tokens.expect("{")
    findings: dict[Name, Name | Fraction] = {}
    while not tokens.accept("}"):
        key = tokens.keyword("a variable or '}'")
        tokens.expect("=")
        value = _value(tokens)
        if tokens.accept(";"):
            # Passing over a finding that ends in the wrong mark would change the answer.
            if findings or key.lower() not in _PROPERTIES:
                raise tokens.error(f"{key} ends in ';', but a finding ends in a comma.")
            continue
        if tokens.next != "}":
            tokens.expect(",")
        if key in findings:
            raise tokens.error(f"The evidence gives {key} twice.")
        source.check_decoded([key, value], tokens.line)
        findings[key] = value
    tokens.finish()
    return findings


def _value(tokens: ElviraTokens) -> Name | Fraction:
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
        lines.append(f"  {_variable_name(variable.name)} = {text},")
    numbers.warn()
    return "\n".join([*lines, "}", ""])


def _variable_name(name: Name) -> str:
    if label(name) != str(name):
        warnings.warn(
            f"Elvira cannot read this evidence file: the name {name!r} has quotes in its networks, "
            "and it takes only unquoted names here. Rename the variable to a plain word that "
            "is none of Elvira's keywords.",
            PortabilityWarning,
            stacklevel=2,
        )
    return label(name)
