"""The `symmte` command."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from _exact_core.commands import Subcommand, run
from _exact_core.files import File
from _exact_core.subcommands import Reader, add_check, add_convert, add_info
from _exact_core.testing.subcommands import add_suite_commands
from symmte.command.experiment import add_experiment
from symmte.command.info import describe
from symmte.command.learn import add_learning
from symmte.command.query import add_query
from symmte.examples import EXAMPLES, example
from symmte.formats import READ_FORMATS, WRITTEN_FORMATS
from symmte.formats.reading import read
from symmte.network import Network

if TYPE_CHECKING:
    from symmte.testing import Oracle


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    parser = argparse.ArgumentParser(
        prog="symmte",
        description="Exact posteriors in hybrid and discrete Bayesian networks.",
        epilog=f"A bundled example may stand for a file: {', '.join(EXAMPLES)}. "
        "Try: symmte query pump Bearing -e Vibration=5.5",
    )
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND", parser_class=Subcommand)
    orders, options = ("standard", "agrum"), ("normalize", "weights", "fit", "reach")
    reader = Reader(_read, example, EXAMPLES, READ_FORMATS, WRITTEN_FORMATS, orders, options)
    add_query(subparsers, reader)
    add_learning(subparsers, reader)
    add_info(subparsers, reader, describe)
    add_convert(subparsers, reader)
    add_check(subparsers, reader, Network._refuse_faults)
    add_experiment(subparsers)
    add_suite_commands(subparsers, reader, _oracle, ("hybrid", "discrete"))
    return run(parser, arguments)


def _read(file: File, reach: float = 0, fit: bool = False, **options: Any) -> Network:
    return read(file, fit={"reach": reach} if reach else fit, **options)


def _oracle(timeout: float | None = None, digits: int = 20) -> Oracle:
    from symmte.testing import Oracle

    return Oracle(timeout=timeout, digits=digits)
