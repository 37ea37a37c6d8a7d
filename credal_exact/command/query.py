"""`credal-exact query`: lower and upper probabilities as a table, as JSON or as CSV."""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction

from _exact_core.aliases import FindingLike
from _exact_core.commands import format_table, note, refuse_options
from _exact_core.csv_subcommands import AnswerColumns, add_rows_option, answer_rows
from _exact_core.display.plotting import save_plots
from _exact_core.names import Name
from _exact_core.query_options import (
    STATE_SYNTAX,
    add_query_options,
    digits_to_print,
    merged,
    typed_finding,
    with_saved,
)
from _exact_core.rationals import to_rational
from _exact_core.records import Records
from _exact_core.subcommands import Command
from credal_exact.answers import Answer, Bracket, Interrupted, UnfinishedError, decimal
from credal_exact.bounds import Options
from credal_exact.engine.methods import METHODS
from credal_exact.engine.plans import Plan
from credal_exact.formats.reading import read_evidence
from credal_exact.network import CredalNetwork


def add_query(command: Command[CredalNetwork]) -> None:
    """Add the subcommand that prints lower and upper probabilities."""
    parser = command.add_on_network("query", "bound the probabilities of variables", _query)
    add_query_options(parser, STATE_SYNTAX, "6; 12 with --rows")
    add = parser.add_argument
    add("--contaminate", metavar="LEVEL", help="first contaminate every row at this level")
    add("--gap", help="stop once each bound is known to within GAP")
    add("--epsilon", help="approximate within a factor 1 + EPSILON, by the FPTAS")
    add("--method", choices=METHODS, default="auto", help="all give the same answer")
    add("--buckets", action="store_true", help="also print the plan, with the set sizes met")
    add("--witnesses", action="store_true", help="print JSON, with networks that attain the bounds")
    summary = "conservative covers every value of an empty cell of --rows (default: ignore)"
    add("--missing", choices=["ignore", "conservative"], help=summary)
    add_rows_option(parser)


def given_evidence(net: CredalNetwork, options: argparse.Namespace) -> dict[Name, FindingLike]:
    """Return the evidence of -e and --evidence-file."""
    states = {name: node.states for name, node in net.nodes.items()}
    typed = merged(typed_finding(text, states) for text in options.evidence)
    return with_saved(typed, options, read_evidence, list(net))


def _fraction(value: Fraction) -> str:
    """Write a fraction of any length, which `str` refuses to do past 4,300 digits."""
    return str(to_rational(value))


def as_cells(ends: Mapping[str, Fraction], options: argparse.Namespace) -> list[str]:
    """Write the ends of an interval for a table."""
    return [_fraction(v) if options.exact else decimal(v, options.digits) for v in ends.values()]


def as_members(ends: Mapping[str, Fraction], options: argparse.Namespace) -> dict[str, object]:
    """Write the ends of an interval for JSON, each as a fraction and as a decimal."""
    members: dict[str, object] = {}
    for key, value in ends.items():
        members |= {key: _fraction(value), f"{key}_decimal": decimal(value, options.digits)}
    return members


def _query(net: CredalNetwork, options: argparse.Namespace) -> None:
    if options.contaminate is not None:
        net = net.contaminate(options.contaminate)
    settings = Options(
        method=options.method, epsilon=options.epsilon, gap=options.gap, timeout=options.timeout
    )
    if options.rows:
        return _query_rows(net, options, settings)
    refuse_options(options, ("missing", "ignore", "separator", "decimal"), "a query without --rows")
    options.digits = digits_to_print(options, 6)
    evidence = given_evidence(net, options)
    unobserved = [name for name in net if not isinstance(evidence.get(name), Name)]
    targets = [net[name].name for name in options.targets] or unobserved or list(net)
    if options.plan:
        return _print_plans({t: net.plan(t, evidence, **settings) for t in targets}, options)
    try:
        answers = net.marginals(evidence, targets, **settings)
    except (UnfinishedError, Interrupted) as error:
        _print(list((error.partial or {}).values()), evidence, options)
        raise
    return _print(list(answers.values()), evidence, options)


def _query_rows(net: CredalNetwork, options: argparse.Namespace, settings: Options) -> None:
    def answer(target: Name, rows: Records) -> AnswerColumns:
        answers = net.query_many(target, rows, missing=options.missing or "ignore", **settings)
        bounds = answers.to_numpy()
        return {
            f"{end} P({target}={state})": bounds[:, position, side]
            for position, state in enumerate(net[target].states)
            for side, end in enumerate(("lower", "upper"))
        }

    refuse_options(options, ("gap", "epsilon", "buckets", "witnesses"), "--rows")
    answer_rows(options, list(net), {name: node.states for name, node in net.nodes.items()}, answer)


def _print_plans(plans: Mapping[Name, Plan], options: argparse.Namespace) -> None:
    refuse_options(options, ("plot", "witnesses"), "--plan")
    if options.json:
        listed = [{"target": target, "plan": _steps(plan)} for target, plan in plans.items()]
        print(json.dumps({"plans": listed}, indent=2))
    else:
        print("\n\n".join(f"target: {target}\n{plan}" for target, plan in plans.items()))


def _steps(plan: Plan) -> list[dict[str, object]]:
    return [step._asdict() for step in plan.steps]


def _print(
    answers: Sequence[Answer], evidence: Mapping[Name, object], options: argparse.Namespace
) -> None:
    if options.json or options.witnesses:
        described = [_as_json(answer, options) for answer in answers]
        print(json.dumps({"evidence": evidence, "answers": described}, indent=2, default=str))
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


def _as_text(answer: Answer, options: argparse.Namespace) -> str:
    header = ["outer lower", "attained lower", "attained upper", "outer upper"]
    header = ["lower", "upper"] if answer.exact else header
    rows = [[state, *as_cells(ends, options)] for state, ends in _ends(answer)]
    table = format_table([[answer.target, *header], *rows])
    return f"{table}\n\n{answer.plan}" if options.buckets else table


def _as_json(answer: Answer, options: argparse.Namespace) -> dict[str, object]:
    states = []
    for state, ends in _ends(answer):
        entry = {"state": state, **as_members(ends, options)}
        for key in ("lower_witness", "upper_witness") if options.witnesses else ():
            entry[key] = {
                name: [list(map(_fraction, row)) for row in table.values()]
                for name, table in getattr(answer[state], key).items()
            }
        states.append(entry)
    plan = {"plan": _steps(answer.plan)} if options.buckets else {}
    return {"target": answer.target, "exact": answer.exact, "states": states, **plan}
