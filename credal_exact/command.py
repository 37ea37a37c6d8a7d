"""The `credal-exact` command."""

from __future__ import annotations

import argparse
import json
import os
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any

from _exact_core.budget import time_limit
from _exact_core.commands import Subcommand, format_table, note, run
from _exact_core.display.plotting import add_plot_option, save_plots
from _exact_core.errors import QueryError
from _exact_core.names import Name, resolve
from _exact_core.rationals import to_rational
from _exact_core.subcommands import Reader, add_check, add_convert
from _exact_core.testing.subcommands import add_suite_commands
from credal_exact.answers import Answer, Bracket, UnfinishedError, decimal
from credal_exact.engine.methods import METHODS
from credal_exact.examples import EXAMPLES, example
from credal_exact.formats.reading import READ_FORMATS as FORMATS
from credal_exact.formats.reading import read, read_evidence
from credal_exact.network import CredalNetwork


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    parser = argparse.ArgumentParser(
        prog="credal-exact",
        description="Exact lower and upper probabilities in credal networks.",
        epilog=f"A bundled example may stand for a file: {', '.join(EXAMPLES)}. "
        "Try: credal-exact query diagnosis Disease -e Fever=yes",
    )
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND", parser_class=Subcommand)
    _add_query(subparsers.add_parser("query", help="bound the probabilities of variables"))
    info = subparsers.add_parser("info", help="describe a network")
    _READER.add_arguments(info)
    info.add_argument("--json", action="store_true", help="print JSON")
    add_plot_option(info, "the network")
    info.set_defaults(action=_info)
    add_convert(subparsers, _READER)
    add_check(subparsers, _READER)
    add_suite_commands(subparsers, _READER, _oracle, ("credal",))
    return run(parser, arguments)


def _oracle(**options: Any) -> Any:
    from credal_exact.testing import Oracle

    return Oracle(**options)


def _read(file: Any, **options: Any) -> CredalNetwork:
    return example(file) if file in EXAMPLES and not os.path.isfile(file) else read(file, **options)


_READER = Reader(_read, FORMATS, ("crema", "standard", "agrum"))


def _add_query(parser: argparse.ArgumentParser) -> None:
    _READER.add_arguments(parser)
    add = parser.add_argument
    add("targets", nargs="*", metavar="TARGET", help="default: every unobserved variable")
    add(
        "-e",
        "--evidence",
        action="append",
        default=[],
        metavar="VARIABLE=STATE",
        help="an observation; repeat it for more",
    )
    add("--evidence-file", metavar="FILE", help="a UAI evidence file")
    add("--contaminate", metavar="EPSILON", help="first ε-contaminate every row")
    add("--method", choices=METHODS, default="auto", help="all give the same answer")
    add("--epsilon", help="approximate within a factor 1 + EPSILON, by the FPTAS")
    add("--timeout", type=float, metavar="SECONDS", help="then print what is known, and fail")
    add("--digits", type=_positive, default=6, metavar="N", help="significant digits (default: 6)")
    add("--exact", action="store_true", help="print fractions")
    add("--plan", action="store_true", help="print the buckets, with the set sizes met")
    add("--json", action="store_true", help="print JSON, with fractions and decimals")
    add(
        "--witnesses",
        action="store_true",
        help="print JSON, with the networks that attain the bounds",
    )
    add_plot_option(parser, "the intervals")
    parser.set_defaults(action=_query)


def _positive(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) <= 100_000:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 1 to 100000")
    return int(text)


def _query(options: argparse.Namespace) -> None:
    net: CredalNetwork = _READER.load(options)
    if options.contaminate is not None:
        net = net.contaminate(options.contaminate)
    evidence = _evidence(net, options)
    unobserved = [name for name in net if name not in evidence]
    targets = [net[name].name for name in options.targets] or unobserved or list(net)
    answers = []
    try:
        with time_limit(options.timeout):
            for target in targets:
                settings = {key: getattr(options, key) for key in ("method", "epsilon", "timeout")}
                answers.append(net.query(target, evidence, **settings))
    except UnfinishedError as error:
        _print(answers + [error.partial] * bool(error.partial), evidence, options)
        raise
    _print(answers, evidence, options)


def _evidence(net: CredalNetwork, options: argparse.Namespace) -> dict[Name, Name]:
    pairs: list[tuple[Any, Any]] = [_observation(net, text) for text in options.evidence]
    if options.evidence_file:
        pairs += read_evidence(options.evidence_file).items()
    evidence: dict[Name, Name] = {}
    for variable, given in pairs:
        node = net[variable]
        state = resolve(given, node.states, f"state of {node.name}")
        if evidence.setdefault(node.name, state) != state:
            raise QueryError(f"The evidence gives {node.name!r} two states.")
    return evidence


def _observation(net: CredalNetwork, text: str) -> tuple[str, str]:
    """Split VARIABLE=STATE. Either name may itself hold an equals sign, or spaces."""
    cuts = [(text[:at], text[at + 1 :]) for at, sign in enumerate(text) if sign == "="]
    if not cuts:
        raise QueryError(f"Write an observation as VARIABLE=STATE, not {text!r}.")
    trimmed = [(variable.strip(), state.strip()) for variable, state in cuts]
    states = {str(name): list(map(str, node.states)) for name, node in net.nodes.items()}
    return next(((v, s) for v, s in cuts + trimmed if s in states.get(v, ())), trimmed[0])


def _print(
    answers: Sequence[Answer], evidence: dict[Name, Name], options: argparse.Namespace
) -> None:
    if options.json or options.witnesses:
        described = [_as_json(answer, options) for answer in answers]
        print(json.dumps({"evidence": evidence, "answers": described}, indent=2))
    elif answers:
        print("\n\n".join(_as_text(answer, options) for answer in answers))
    if not all(answer.exact for answer in answers):
        note("Not exact: each true bound lies between the attained value and the outer bound.")
    if options.plot and answers:
        save_plots(answers, options.plot)


def _ends(answer: Answer) -> Iterable[tuple[Name, dict[str, Fraction]]]:
    for state, bounds in answer.items():
        keys = ["lower", "upper"]
        if isinstance(bounds, Bracket):
            keys = ["outer_lower", *keys, "outer_upper"]
        yield state, {key: getattr(bounds, key) for key in keys}


def _fraction(value: Fraction) -> str:
    return str(to_rational(value))  # str(Fraction) refuses over 4,300 digits


def _as_text(answer: Answer, options: argparse.Namespace) -> str:
    header = (
        ["lower", "upper"]
        if answer.exact
        else ["outer lower", "attained lower", "attained upper", "outer upper"]
    )
    rows = [
        [
            state,
            *(_fraction(v) if options.exact else decimal(v, options.digits) for v in ends.values()),
        ]
        for state, ends in _ends(answer)
    ]
    table = format_table([[answer.target, *header], *rows])
    return f"{table}\n\n{answer.plan}" if options.plan else table


def _as_json(answer: Answer, options: argparse.Namespace) -> dict[str, Any]:
    states = []
    for state, ends in _ends(answer):
        entry: dict[str, Any] = {"state": state}
        for key, value in ends.items():
            entry |= {key: _fraction(value), f"{key}_decimal": decimal(value, options.digits)}
        for key in ("lower_witness", "upper_witness") if options.witnesses else ():
            entry[key] = {
                name: [list(map(_fraction, row)) for row in table.values()]
                for name, table in getattr(answer[state], key).items()
            }
        states.append(entry)
    plan = {"plan": [step._asdict() for step in answer.plan.steps]} if options.plan else {}
    return {"target": answer.target, "exact": answer.exact, "states": states, **plan}


def _info(options: argparse.Namespace) -> None:
    net: CredalNetwork = _READER.load(options)
    if options.plot:
        net.diagram(posteriors={}).save(options.plot)
    variables: list[dict[str, Any]] = [
        {
            "name": node.name,
            "states": node.states,
            "parents": node.parents,
            "set": node.kind,
            "rows": len(node.rows),
            "vertices": max(map(len, node.rows)),
        }
        for node in net.nodes.values()
    ]
    if options.json:
        print(json.dumps({"name": net.name, "variables": variables}, indent=2))
        return
    rows = [
        [
            ", ".join(map(str, cell)) or "-" if isinstance(cell, tuple) else cell
            for cell in v.values()
        ]
        for v in variables
    ]
    arcs = sum(len(variable["parents"]) for variable in variables)
    print(f"{net.name or options.network}: {len(net)} variables, {arcs} arcs\n")
    print(format_table([["variable", "states", "parents", "set", "rows", "most vertices"], *rows]))
