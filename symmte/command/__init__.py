"""The `symmte` command."""

from __future__ import annotations

import argparse
import warnings
from collections.abc import Sequence
from typing import Any

from _exact_core.commands import given, run
from _exact_core.csv_subcommands import Edges, add_learn
from _exact_core.files import File
from _exact_core.records import Records
from _exact_core.subcommands import Command, add_check, add_convert, add_info
from _exact_core.testing.subcommands import add_suite_commands
from symmte.command.experiment import add_experiment
from symmte.command.info import describe
from symmte.command.query import add_query
from symmte.examples import EXAMPLES, example
from symmte.formats import READ_FORMATS, WRITTEN_FORMATS
from symmte.formats.reading import read
from symmte.network import Network


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    command = Command(
        "symmte",
        "Exact posteriors in hybrid and discrete Bayesian networks.",
        first_query="pump Bearing -e Vibration=5.5",
        read_file=_read,
        options=("normalize", "weights", "fit", "reach"),
        row_orders=("standard", "agrum"),
        example=example,
        examples=EXAMPLES,
        formats=READ_FORMATS,
        written_formats=WRITTEN_FORMATS,
    )
    add_query(command)
    add = add_learn(command, _learn).add_argument
    add("--pseudocount", default="0", metavar="N", help="add this to each count (default: 0)")
    summary = "what to do with a record that has an empty cell (default: refuse)"
    add("--missing", choices=["refuse", "drop"], default="refuse", help=summary)
    add_info(command, describe)
    add_convert(command)
    add_check(command, Network._refuse_faults)
    add_experiment(command)
    add_suite_commands(command, ("hybrid", "discrete"))
    return run(command.parser, arguments)


def _read(file: File, reach: float = 0, fit: bool = False, **options: Any) -> Network:
    return read(file, fit={"reach": reach} if reach else fit, **options)


def _learn(records: Records, edges: Edges, options: argparse.Namespace) -> Network:
    from symmte.learning import NoDataWarning, learn  # which loads scipy

    # The network's notes say the same as the warning, and they are printed.
    with warnings.catch_warnings(action="ignore", category=NoDataWarning):
        return learn(records, edges, **given(options, ["pseudocount", "discrete", "missing"]))
