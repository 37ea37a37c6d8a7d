"""The `credal-exact` command."""

from __future__ import annotations

import argparse
from collections.abc import Sequence

from _exact_core.commands import run
from _exact_core.csv_subcommands import Edges, add_learn
from _exact_core.records import Records
from _exact_core.subcommands import Command, Description, add_check, add_convert, add_info, listed
from _exact_core.testing.subcommands import add_suite_commands
from credal_exact.command.query import add_query
from credal_exact.command.robustness import add_robustness
from credal_exact.examples import EXAMPLES, example
from credal_exact.formats import READ_FORMATS, WRITTEN_FORMATS
from credal_exact.formats.reading import read
from credal_exact.learning import learn
from credal_exact.model.nodes import Node
from credal_exact.network import CredalNetwork


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    command = Command(
        "credal_exact",
        "Exact lower and upper probabilities in credal networks.",
        first_query="diagnosis Disease -e Fever=yes",
        read_file=read,
        options=("normalize", "upper"),
        row_orders=("crema", "standard", "agrum"),
        example=example,
        examples=EXAMPLES,
        formats=READ_FORMATS,
        written_formats=WRITTEN_FORMATS,
    )
    add_query(command)
    add_robustness(command)
    summary = "the number of unseen records, which sets the caution (default: 2)"
    add_learn(command, _learn).add_argument("-s", "--s", default="2", help=summary)
    add_info(command, _describe)
    add_convert(command)
    add_check(command)
    add_suite_commands(command, ("credal",))
    return run(command.parser, arguments)


def _learn(records: Records, edges: Edges, options: argparse.Namespace) -> CredalNetwork:
    return learn(records, edges, options.s, discrete=options.discrete)


def _most_vertices(node: Node) -> int | str:
    return max(map(len, node.rows)) if node.listed else "unlisted"


def _describe(net: CredalNetwork) -> Description:
    keys = ("name", "states", "parents", "set", "rows", "vertices")
    variables = [
        (node.name, node.states, node.parents, node.kind, len(node.rows), _most_vertices(node))
        for node in net.nodes.values()
    ]
    rows = [
        (name, listed(states), listed(given), *rest) for name, states, given, *rest in variables
    ]
    return Description(
        f"{len(net)} variables, {sum(map(len, net.parents.values()))} arcs",
        [("variable", *keys[1:-1], "most vertices"), *rows],
        {"variables": [dict(zip(keys, variable, strict=True)) for variable in variables]},
    )
