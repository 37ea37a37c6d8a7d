"""The `symmte` command."""

from __future__ import annotations

import argparse
import os
from collections.abc import Sequence
from typing import Any

from _exact_core.commands import Subcommand, run
from _exact_core.subcommands import Reader, add_check, add_convert
from _exact_core.testing.subcommands import add_suite_commands
from symmte.command.experiment import add_experiment
from symmte.command.info import add_info
from symmte.command.query import add_query
from symmte.examples import EXAMPLES, example
from symmte.formats.reading import READ_FORMATS as FORMATS
from symmte.formats.reading import read
from symmte.network import Network


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    parser = argparse.ArgumentParser(
        prog="symmte",
        description="Exact posteriors in hybrid and discrete Bayesian networks.",
        epilog=f"A bundled example may stand for a file: {', '.join(EXAMPLES)}. "
        "Try: symmte query pump Bearing -e Vibration=5.5",
    )
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND", parser_class=Subcommand)
    reader = Reader(_read, FORMATS, takes_weights=True, check=Network._refuse_faults)
    for add in (add_query, add_info, add_convert, add_check, add_experiment):
        add(subparsers, reader)
    add_suite_commands(subparsers, reader, _oracle, ("hybrid", "discrete"))
    return run(parser, arguments)


def _oracle(**options: Any) -> Any:
    from symmte.testing import Oracle

    return Oracle(**options)


def _read(file: Any, **options: Any) -> Network:
    return example(file) if file in EXAMPLES and not os.path.isfile(file) else read(file, **options)
