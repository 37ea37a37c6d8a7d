"""`symmte learn`: the conditionals of a given graph, from a CSV file."""

from __future__ import annotations

import argparse
import warnings

from _exact_core.commands import Subparsers
from _exact_core.csv_subcommands import Edges, add_learn
from _exact_core.records import Records
from _exact_core.subcommands import Reader
from symmte.network import Network


def add_learning(subparsers: Subparsers, reader: Reader[Network]) -> None:
    """Add the subcommand, with the options that only symmte has."""
    add = add_learn(subparsers, reader, _learn).add_argument
    add("--pseudocount", default="0", metavar="N", help="add this to each count (default: 0)")
    summary = "what to do with a record that has an empty cell (default: refuse)"
    add("--missing", choices=["refuse", "drop"], default="refuse", help=summary)


def _learn(records: Records, edges: Edges, options: argparse.Namespace) -> Network:
    from symmte.learning import NoDataWarning, learn  # which loads scipy

    # The network's notes say the same as the warning, and they are printed.
    with warnings.catch_warnings(action="ignore", category=NoDataWarning):
        return learn(
            records,
            edges,
            pseudocount=options.pseudocount,
            discrete=options.discrete,
            missing=options.missing,
        )
