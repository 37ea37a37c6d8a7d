"""`symmte info`: what a network holds."""

from __future__ import annotations

import argparse
import json
from typing import Any

from _exact_core.commands import format_table
from _exact_core.display.plotting import add_plot_option
from _exact_core.subcommands import Reader
from symmte.algebra import trees
from symmte.algebra.variables import Continuous, Discrete
from symmte.model.conditionals import Conditional, ConditionalTable
from symmte.network import Network


def add_info(subparsers: argparse._SubParsersAction[Any], reader: Reader) -> None:
    """Add the subcommand that describes a network."""
    parser = subparsers.add_parser("info", help="describe a network")
    reader.add_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_plot_option(parser, "the network")
    parser.set_defaults(action=lambda options: _info(reader.load(options), options))


def _describe(conditional: Conditional) -> dict[str, Any]:
    variable = conditional.variable
    entry: dict[str, Any] = {"name": variable.name}
    if isinstance(variable, Discrete):
        entry["states"] = variable.states
    elif isinstance(variable, Continuous):
        entry["range"] = [str(end) for end in variable.span]
    if isinstance(conditional, ConditionalTable):
        size = conditional.numerators.size
    else:
        size = trees.size(conditional.tree)
    return {**entry, "parents": [parent.name for parent in conditional.parents], "size": size}


def _info(network: Network, options: argparse.Namespace) -> None:
    if options.plot:
        network.diagram(posteriors={}).save(options.plot)
    variables = [_describe(conditional) for conditional in network._conditionals.values()]
    is_faulty = any(conditional.fault for conditional in network._conditionals.values())
    cost = None if is_faulty else network.plan().cost
    if options.json:
        print(json.dumps({"name": network.name, "variables": variables, "cost": cost}, indent=2))
        return
    rows: list[Any] = [("variable", "values", "parents", "size")]
    for entry in variables:
        values = ", ".join(map(str, entry.get("states") or entry["range"]))
        parents = ", ".join(map(str, entry["parents"])) or "-"
        rows.append(
            (entry["name"], f"[{values}]" if "range" in entry else values, parents, entry["size"])
        )
    continuous = sum("range" in entry for entry in variables)
    arcs = sum(len(entry["parents"]) for entry in variables)
    discrete = len(network) - continuous
    print(f"{network.name}: {discrete} discrete, {continuous} continuous, {arcs} arcs")
    if cost is None:
        print("It is no distribution, so it answers no query. `symmte check` says why.\n")
    else:
        print(f"All marginals without evidence take {cost:,} table entries.\n")
    print(format_table(rows))
