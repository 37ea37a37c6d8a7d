"""The options of `query` that both commands have, and discrete evidence as it is typed there."""

from __future__ import annotations

import argparse
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeAlias

from _exact_core.aliases import FindingLike, Name
from _exact_core.commands import refuse_options
from _exact_core.display.plotting import add_plot_option
from _exact_core.errors import QueryError
from _exact_core.names import matches, resolve

MAX_DIGITS = 100_000
STATE_SYNTAX = "X=yes, X=a,b, X!=a or X=a:0.9,b:0.2"

# A state, a list of states, or a likelihood.
TypedFinding: TypeAlias = Name | list[Name] | dict[Name, str]
States: TypeAlias = Mapping[Name, Sequence[Name]]

_EQUALITY = re.compile("!=|==?")


def add_evidence_options(parser: argparse.ArgumentParser, syntax: str) -> None:
    """Add the options that give evidence. `syntax` shows the forms of a finding."""
    add = parser.add_argument
    summary = f"such as {syntax}; repeat it for more"
    add("-e", "--evidence", action="append", default=[], metavar="FINDING", help=summary)
    summary = "an evidence file, or a network's file that has saved evidence"
    add("--evidence-file", metavar="FILE", help=summary)
    summary = "which sample of a UAI evidence file to use, counting from 0"
    add("--evidence-sample", type=int, metavar="N", help=summary)


def add_output_options(parser: argparse.ArgumentParser, digits: str) -> None:
    """Add the options that say how to print an answer. `digits` describes their default."""
    add = parser.add_argument
    add("--digits", type=int, metavar="N", help=f"significant digits (default: {digits})")
    add("--exact", action="store_true", help="print fractions or closed forms")
    add("--json", action="store_true", help="print JSON")
    add("--timeout", type=float, metavar="SECONDS", help="give up after this long")


def add_query_options(parser: argparse.ArgumentParser, syntax: str, digits: str) -> None:
    """Add all that the two `query` subcommands share."""
    add = parser.add_argument
    add("targets", nargs="*", metavar="TARGET", help="default: every unobserved variable")
    add_evidence_options(parser, syntax)
    add_output_options(parser, digits)
    add("--plan", action="store_true", help="print the steps and their sizes, and do not run them")
    add_plot_option(parser, "each answer")


def digits_to_print(options: argparse.Namespace, default: int) -> int:
    """Return the number of significant digits that was asked for."""
    digits: int = default if options.digits is None else options.digits
    if not 1 <= digits <= MAX_DIGITS:
        raise QueryError(f"The number of digits must be from 1 to {MAX_DIGITS:,}, not {digits}.")
    return digits


def typed_finding(text: str, states: States) -> tuple[Name, TypedFinding]:
    """Read a finding on one of the discrete variables whose `states` are given.

    Names may hold spaces and the signs of the syntax, so each sign is tried in turn.

    >>> [typed_finding(text, {"a=b": ["x", "y"]})[1] for text in ("a=b=x", "a=b != x")]
    ['x', 'y']
    """
    errors = []
    for sign in _EQUALITY.finditer(text):
        name = text[: sign.start()]
        for variable in matches(name, states) or matches(name.strip(), states):
            try:
                return variable, typed_states(variable, states, sign[0], text[sign.end() :])
            except QueryError as error:
                errors.append(error)
    if errors:
        raise errors[0]
    if first := _EQUALITY.search(text):
        resolve(text[: first.start()].strip(), states, "variable")  # raises, with a suggestion
    raise QueryError(f"Write an observation as VARIABLE=STATE, not {text!r}.")


def typed_states(variable: Name, states: States, sign: str, text: str) -> TypedFinding:
    """Read the `text` that follows the name of a discrete variable and a `sign`, = or !=."""
    own = states[variable]

    def state(part: str) -> Name:
        return resolve(part.strip(), own, f"state of {variable}")

    # In X==y, the state may be "=y".
    whole = matches(sign[1:] + text, own) if sign == "==" else []
    chosen = (whole or matches(text, own) or matches(text.strip(), own))[:1]
    if not chosen:
        parts = text.strip().strip("{}").split(",")
        if sign != "!=" and all(":" in part and not matches(part.strip(), own) for part in parts):
            pairs = [part.rpartition(":") for part in parts]
            if len(likelihood := {state(name): value for name, _, value in pairs}) < len(pairs):
                raise QueryError(f"The likelihood of {variable} names a state twice.")
            return likelihood
        chosen = list(map(state, parts))
    return _allowed(variable, [each for each in own if (each in chosen) != (sign == "!=")])


def _allowed(variable: Name, allowed: list[Name]) -> TypedFinding:
    if not allowed:
        raise QueryError(f"The evidence leaves {variable} no state.")
    return allowed if len(allowed) > 1 else allowed[0]


def merged(findings: Iterable[tuple[Name, TypedFinding]]) -> dict[Name, TypedFinding]:
    """Gather findings by variable. Two sets of states for one variable must both hold."""
    evidence: dict[Name, TypedFinding] = {}
    for variable, finding in findings:
        if (earlier := evidence.setdefault(variable, finding)) is not finding:
            if isinstance(earlier, dict) or isinstance(finding, dict):
                raise QueryError(f"The evidence gives {variable} twice.")
            one, other = (each if isinstance(each, list) else [each] for each in (earlier, finding))
            evidence[variable] = _allowed(variable, [state for state in one if state in other])
    return evidence


def with_saved(
    typed: Mapping[Name, FindingLike],
    options: argparse.Namespace,
    read_evidence: Callable[..., Mapping[Name, FindingLike]],
    variables: Sequence[Name],
) -> dict[Name, FindingLike]:
    """Join typed evidence with that of --evidence-file. They may not disagree on a variable."""
    evidence = dict(typed)
    if not options.evidence_file:
        refuse_options(options, ["evidence_sample"], "a query without --evidence-file")
        return evidence
    saved = read_evidence(
        options.evidence_file, encoding=options.encoding, sample=options.evidence_sample
    )
    for name, finding in saved.items():
        earlier = evidence.setdefault(resolve(name, variables, "variable"), finding)
        # In Elvira's files a number is a position, so only findings of one type can agree.
        if type(earlier) is not type(finding) or earlier != finding:
            raise QueryError(f"Both -e and {options.evidence_file} give {name}.")
    return evidence
