"""`symmte query`: posteriors and the probabilities of events."""

from __future__ import annotations

import argparse
from collections.abc import Mapping

from _exact_core.budget import time_limit
from _exact_core.commands import note, refuse_options
from _exact_core.csv_subcommands import AnswerColumns, add_rows_option, answer_rows
from _exact_core.display.plotting import save_plots
from _exact_core.errors import QueryError
from _exact_core.names import Name
from _exact_core.query_options import (
    STATE_SYNTAX,
    States,
    add_query_options,
    digits_to_print,
    merged,
    typed_finding,
    with_saved,
)
from _exact_core.records import Records
from _exact_core.subcommands import Command
from symmte.algebra.expressions import AllOf, Condition
from symmte.algebra.variables import Discrete
from symmte.command import approximate
from symmte.command.approximate import APPROXIMATE_METHODS
from symmte.command.condition_parser import parse_condition
from symmte.command.output import as_json, as_table
from symmte.engine.lazy import DEFAULT_BUDGET
from symmte.engine.queries import METHODS
from symmte.formats.reading import read_evidence
from symmte.model.evidence import jointly
from symmte.model.problem import Findings
from symmte.network import Network
from symmte.numbers.constants import Exact
from symmte.posteriors import Posterior


def add_query(command: Command[Network]) -> None:
    """Add the subcommand that prints posteriors."""
    parser = command.add_on_network("query", "print the posteriors of variables", _query)
    syntax = f"{STATE_SYNTAX}; X=0.3, '0<X<=1', 'X=[0,1)' or 'Abs(X-Y)<1 | Z=a'"
    add_query_options(parser, syntax, "15; 6 if approximate; 12 with --rows")
    add = parser.add_argument
    for option, metavar, summary in (
        ("--event", "CONDITION", "print the probability of this condition"),
        ("--at", "X", "also print each density and cdf at X"),
        ("--quantile", "P", "also print this quantile"),
    ):
        add(option, action="append", default=[], metavar=metavar, help=f"{summary}; repeatable")
    methods = [*METHODS, *APPROXIMATE_METHODS]
    add("--method", choices=methods, default="lazy", help="the engine (default: lazy)")
    add("--budget", type=int, default=DEFAULT_BUDGET, metavar="N", help="the most table entries")
    add_rows_option(parser)
    approximate.add_options(parser)


def _query(network: Network, options: argparse.Namespace) -> None:
    approximate.refuse_stray_options(options)
    if network.dip:
        note(f"{network.dip}.")
    network._refuse_faults()
    if kept := network.unnormalized:
        note(f"The conditionals of {', '.join(map(str, kept))} were kept as weights.")
    if options.rows:
        _query_rows(network, options)
        return
    refuse_options(options, ("ignore", "separator", "decimal"), "a query without --rows")
    options.digits = digits_to_print(options, 15 if options.method in METHODS else 6)
    evidence = _evidence(network, options)
    if options.plan:
        refuse_options(options, ("event", "json"), "--plan")
        print(plan := network.plan(options.targets or None, evidence))
        if options.plot:
            plan.diagram().save(options.plot)
        return
    if options.event and not options.targets:
        refuse_options(options, ("plot", "at", "quantile"), "--event without a target")
    with time_limit(options.timeout):
        events = {text: _probability(text, network, evidence, options) for text in options.event}
        posteriors = (
            _posteriors(network, evidence, options) if options.targets or not events else {}
        )
        print((as_json if options.json else as_table)(posteriors, events, options))
    if options.plot:
        save_plots(list(posteriors.values()), options.plot)


def _query_rows(network: Network, options: argparse.Namespace) -> None:
    def answer(target: Name, rows: Records) -> AnswerColumns:
        values = network.query_many(target, rows, budget=options.budget).to_numpy()
        if target in states:
            return {f"P({target}={state})": values[:, k] for k, state in enumerate(states[target])}
        return {f"mean({target})": values[:, 0], f"variance({target})": values[:, 1]}

    refuse_options(options, ("event", "at", "quantile"), "--rows")
    if options.method != "lazy":
        raise QueryError("--method does not apply to --rows.")
    answer_rows(options, list(network), states := _states(network), answer)


def _posteriors(
    network: Network, evidence: Findings, options: argparse.Namespace
) -> Mapping[Name, Posterior]:
    targets = options.targets or None
    if options.method in APPROXIMATE_METHODS:
        return approximate.marginals(network, evidence, targets, options)
    return network.marginals(
        evidence, targets=targets, method=options.method, budget=options.budget
    )


def _probability(
    text: str, network: Network, evidence: Findings, options: argparse.Namespace
) -> Exact:
    event = network._findings(_condition(text, network))
    if points := [v.name for v in event.observed if not isinstance(v, Discrete)]:
        raise QueryError(
            f"An equation on {points[0]} has a density or an atom. Name {points[0]} as a target, "
            "with --at."
        )
    [(_, value)] = network._exact_probability(event, evidence, options.method, options.budget)
    return value


def _states(network: Network) -> States:
    return {name: v.states for name, v in network._variables.items() if isinstance(v, Discrete)}


def _condition(text: str, network: Network) -> Condition:
    states = _states(network)
    return parse_condition(text, [str(name) for name in network if name not in states], states)


def _evidence(network: Network, options: argparse.Namespace) -> Findings:
    """Gather the findings on single discrete variables, the other conditions and the file."""
    typed, conditions, states = [], [], _states(network)
    for text in options.evidence:
        try:
            typed.append(typed_finding(text, states))
        except QueryError:
            conditions.append(_condition(text, network))
    findings = network._findings(with_saved(merged(typed), options, read_evidence, list(network)))
    if not conditions:
        return findings
    stated = network._findings(AllOf(tuple(conditions)))
    for variable in stated.observed.keys() & findings.observed.keys():
        if not isinstance(variable, Discrete):
            raise QueryError(f"Both -e and {options.evidence_file} give {variable.name}.")
    return jointly(stated, findings)
