"""The parts of the command line that both packages offer: reading a network, convert and check."""

from __future__ import annotations

import argparse
import re
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from _exact_core.commands import note, one_line
from _exact_core.errors import ExactError, FormatError, ModelError, RoundingWarning
from _exact_core.names import counted


class Reader(NamedTuple):
    """A package's way of reading networks, as its command offers it.

    `read(file, *, format, encoding, normalize, row_order)` gets only the options that were given.
    It returns a network with `write(file, format=)` and, if rows were rescaled, an `adjustment`.
    """

    read: Callable[..., Any]
    formats: Sequence[str]
    row_orders: Sequence[str] = ("standard", "agrum")
    takes_weights: bool = False
    check: Callable[..., None] = lambda network: None  # raises the faults that reading lets pass

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        """Add the `network` argument and the options that say how to read it."""
        parser.add_argument("network", help="the network's file, or - for standard input")
        group = parser.add_argument_group("reading the network")
        group.add_argument(
            "--format", choices=self.formats, help="its format (default: found from its content)"
        )
        group.add_argument("--encoding", help="its encoding, such as latin-1 (default: UTF-8)")
        group.add_argument(
            "--normalize", action="store_true", help="rescale rows that are far from summing to 1"
        )
        if self.takes_weights:
            summary = "keep rows of any mass as written, for a product of potentials"
            group.add_argument("--weights", action="store_true", help=summary)
        group.add_argument(
            "--row-order", choices=self.row_orders, help="the order of the rows in a UAI file"
        )

    def load(self, options: argparse.Namespace) -> Any:
        """Read the network that `options` name, and mention a rescaling that is not tiny."""
        from _exact_core.rows import WORTH_MENTIONING

        keys = ("format", "encoding", "normalize", "weights", "row_order")
        given = {key: value for key in keys if (value := getattr(options, key, None))}
        network = self.read(
            sys.stdin.buffer if options.network == "-" else options.network, **given
        )
        adjustment = getattr(network, "adjustment", None)
        if adjustment and adjustment.size > WORTH_MENTIONING:
            note(f"{adjustment}.")
        return network


def add_convert(subparsers: argparse._SubParsersAction[Any], reader: Reader) -> None:
    """Add the subcommand that saves a network in another format."""
    summary = "save a network in another format"
    parser = subparsers.add_parser("convert", help=summary, description=f"{summary.capitalize()}.")
    reader.add_arguments(parser)
    parser.add_argument("output", help="the file to write, or - for standard output")
    parser.add_argument(
        "--to",
        choices=[*reader.formats, "numbered-uai"],
        help="the format to write (default: found from the suffix of the output)",
    )
    parser.set_defaults(action=lambda options: _convert(reader, options))


def add_check(subparsers: argparse._SubParsersAction[Any], reader: Reader) -> None:
    """Add the subcommand that lists every problem of a network."""
    summary = "list every problem of a network, with its place"
    parser = subparsers.add_parser("check", help=summary, description=f"{summary.capitalize()}.")
    reader.add_arguments(parser)
    parser.set_defaults(action=lambda options: _check(reader, options))


def _convert(reader: Reader, options: argparse.Namespace) -> None:
    if options.output == "-" and not options.to:
        raise FormatError("Standard output has no suffix, so name its format with --to.")
    network = reader.load(options)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", RoundingWarning)
        output = sys.stdout.buffer if options.output == "-" else options.output
        try:
            network.write(output, format=options.to)
        except FormatError as error:
            # Here --format is the format of the input.
            raise FormatError(re.sub("format= ?", "--to ", error.args[0]), error.place) from None
    for warning in caught:
        note(warning.message)


def _check(reader: Reader, options: argparse.Namespace) -> int:
    try:
        reader.check(reader.load(options))
    except (FormatError, ModelError) as error:
        problems = sorted([error, *error.others], key=_line)
        for problem in problems:
            problem.place = problem.place or options.network
            print(one_line(str(problem)))
        print(f"{counted(len(problems), 'problem')} found.")
        return 1
    print(f"{options.network}: no problems found.")
    return 0


def _line(problem: ExactError) -> int:
    number = (problem.place or "").rpartition(":")[2]
    return int(number) if number.isdecimal() else 0
