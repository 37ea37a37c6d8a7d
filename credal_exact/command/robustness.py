"""`credal-exact robustness`: how much doubt the most probable state survives."""

from __future__ import annotations

import argparse
import json
from collections.abc import Mapping
from fractions import Fraction

from _exact_core.budget import time_limit
from _exact_core.commands import format_table, note
from _exact_core.names import Name
from _exact_core.query_options import (
    STATE_SYNTAX,
    add_evidence_options,
    add_output_options,
    digits_to_print,
)
from _exact_core.subcommands import Command
from credal_exact.answers import Interrupted, UnfinishedError
from credal_exact.command.query import as_cells, as_members, given_evidence
from credal_exact.network import CredalNetwork
from credal_exact.queries.robustness import Robustness


def add_robustness(command: Command[CredalNetwork]) -> None:
    """Add the subcommand that finds the critical level of contamination."""
    summary = "find the contamination up to which the most probable state has no rival"
    parser = command.add_on_network("robustness", summary, _robustness)
    add = parser.add_argument
    add("target", help="the variable whose most probable state is in question")
    add_evidence_options(parser, STATE_SYNTAX)
    summary = "a variable whose table is doubted; repeatable (default: all)"
    add("--variable", action="append", dest="variables", metavar="NAME", help=summary)
    add("--tolerance", default="1e-4", help="the width of the enclosure (default: 1e-4)")
    add("--ranking", action="store_true", help="also doubt each table alone, and rank them")
    add_output_options(parser, "6")


def _robustness(net: CredalNetwork, options: argparse.Namespace) -> None:
    options.digits = digits_to_print(options, 6)
    found, ranking = None, {}
    try:
        with time_limit(options.timeout):
            found = net.robustness(
                options.target,
                given_evidence(net, options),
                variables=options.variables,
                tolerance=options.tolerance,
                timeout=options.timeout,
            )
            ranking = found.ranking if options.ranking else {}
    except (UnfinishedError, Interrupted) as error:
        if known := found or error.partial:
            _print(known, {}, options)
            note("The ranking is unfinished." if found else "Unfinished: the enclosure is wide.")
        raise
    _print(found, ranking, options)


def _print(
    found: Robustness, ranking: Mapping[Name, Robustness], options: argparse.Namespace
) -> None:
    def ends(result: Robustness) -> dict[str, Fraction]:
        return {"lower": result.lower, "upper": result.upper}

    if options.json:
        ranked = [{"variable": v, **as_members(ends(r), options)} for v, r in ranking.items()]
        answer = {"target": found.target, "state": found.state, **as_members(ends(found), options)}
        print(json.dumps(answer | ({"ranking": ranked} if ranked else {}), indent=2))
        return
    print(found)
    if ranking or options.exact:
        results = [("(together)", found), *ranking.items()]
        rows = [(name, *as_cells(ends(result), options)) for name, result in results]
        print(f"\n{format_table([('doubted', 'survives to', 'fails from'), *rows])}")
