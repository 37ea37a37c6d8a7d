"""The parts of the command line that both packages offer: reading, info, convert and check."""

from __future__ import annotations

import argparse
import json
import os
import re
import sys
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, NamedTuple, Protocol, TypeVar

from _exact_core.commands import Subparsers, add_subcommand, format_table, note, one_line
from _exact_core.display.plotting import add_plot_option
from _exact_core.errors import (
    ExactError,
    FormatError,
    ModelError,
    PortabilityWarning,
    RoundingWarning,
)
from _exact_core.files import File
from _exact_core.names import counted
from _exact_core.rows import WORTH_MENTIONING, Adjustment

if TYPE_CHECKING:
    from _exact_core.display.diagram import Diagram


class SavedNetwork(Protocol):
    """What the shared subcommands need of a network of either package."""

    name: str
    notes: tuple[str, ...]

    @property
    def adjustment(self) -> Adjustment | None: ...
    def write(self, file: File, format: str | None = None) -> None: ...
    def diagram(self, **options: object) -> Diagram: ...


N = TypeVar("N", bound=SavedNetwork)

# Each package offers those of these options that its `read` takes.
_READING_OPTIONS = {
    "normalize": "rescale rows that are far from summing to 1",
    "weights": "keep rows of any mass as written, for a product of potentials",
    "fit": "fit Hugin's continuous (Gaussian) nodes, to a relative error of 1e-4",
    "reach": "do as --fit does, and go out to this many deviations",
    "upper": "the file of maxima of an aGrUM pair, after its minima",
}


@dataclass(frozen=True)
class Reader(Generic[N]):
    """A package's way of reading networks, as its command offers it.

    `read_file` is the package's `read`, and takes the keywords in `options` besides the format,
    the encoding and the row order. `example` loads one of `examples`.
    """

    read_file: Callable[..., N]
    example: Callable[[str], N]
    examples: Collection[str]
    formats: Sequence[str]
    written_formats: Sequence[str]
    row_orders: Sequence[str]
    options: Sequence[str]

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        """Add the `network` argument and the options that say how to read it."""
        parser.add_argument("network", help="the network's file, or - for standard input")
        add = parser.add_argument_group("reading the network").add_argument
        add("--format", choices=self.formats, help="its format (default: found from its content)")
        add("--encoding", help="its encoding, such as latin-1 (default: UTF-8)")
        add("--row-order", choices=self.row_orders, help="the order of the rows in a UAI file")
        for option in self.options:
            if kind := {"reach": float, "upper": str}.get(option):
                add(f"--{option}", type=kind, help=_READING_OPTIONS[option])
            else:
                add(f"--{option}", action="store_true", help=_READING_OPTIONS[option])

    def read(self, name: str, **options: object) -> N:
        """Read a file, standard input, or a bundled example if no file has its name."""
        if name in self.examples and not os.path.isfile(name):
            return self.example(name)
        return self.read_file(input_file(name), **options)

    def load(self, options: argparse.Namespace) -> N:
        """Read the network that `options` name, and say what was rescaled or passed over."""
        keys = ("format", "encoding", "row_order", *self.options)
        given = {key: value for key in keys if (value := getattr(options, key))}
        network = self.read(options.network, **given)
        if network.adjustment and network.adjustment.size > WORTH_MENTIONING:
            note(f"{network.adjustment}.")
        is_applied = getattr(options, "evidence_file", None) == options.network
        for text in network.notes:
            if not (is_applied and "saved evidence" in text):
                note(text)
        return network


def input_file(name: str) -> File:
    """Return the file that an argument names, where - is standard input."""
    return sys.stdin.buffer if name == "-" else name


def save(network: SavedNetwork, name: str, format: str | None) -> None:
    """Write a network to a file, or for - to standard output. A warning becomes a note."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", RoundingWarning)
        warnings.simplefilter("always", PortabilityWarning)
        try:
            network.write(sys.stdout.buffer if name == "-" else name, format=format)
        except FormatError as error:
            # On the command line, --format is the format of the input.
            raise FormatError(re.sub("format= ?", "--to ", error.args[0]), error.place) from None
    for warning in caught:
        note(warning.message)


def add_written_format(parser: argparse.ArgumentParser, reader: Reader[N]) -> None:
    """Add the option that names the format of a subcommand's output."""
    summary = "the format to write (default: found from the suffix of the output)"
    parser.add_argument("--to", choices=reader.written_formats, help=summary)


def add_convert(subparsers: Subparsers, reader: Reader[N]) -> None:
    """Add the subcommand that saves a network in another format."""

    def convert(options: argparse.Namespace) -> None:
        if options.output == "-" and not options.to:
            raise FormatError("Standard output has no suffix, so name its format with --to.")
        save(reader.load(options), options.output, options.to)

    parser = add_subcommand(subparsers, "convert", "save a network in another format")
    reader.add_arguments(parser)
    parser.add_argument("output", help="the file to write, or - for standard output")
    add_written_format(parser, reader)
    parser.set_defaults(action=convert)


def add_check(
    subparsers: Subparsers, reader: Reader[N], raise_faults: Callable[[N], None] | None = None
) -> None:
    """Add the subcommand that lists problems. `raise_faults` raises any that reading lets pass."""

    def check(options: argparse.Namespace) -> int:
        try:
            network = reader.load(options)
            if raise_faults:
                raise_faults(network)
        except (FormatError, ModelError) as error:
            problems = sorted([error, *error.others], key=_line)
            for problem in problems:
                problem.place = problem.place or options.network
                print(one_line(str(problem)))
            print(f"{counted(len(problems), 'problem')} found.")
            return 1
        print(f"{options.network}: no problems found.")
        return 0

    parser = add_subcommand(subparsers, "check", "list every problem of a network, with its place")
    reader.add_arguments(parser)
    parser.set_defaults(action=check)


def _line(problem: ExactError) -> int:
    number = (problem.place or "").rpartition(":")[2]
    return int(number) if number.isdecimal() else 0


class Description(NamedTuple):
    """What `info` prints: a `summary` and a `table` for people, or `data` for programs."""

    summary: str
    table: Sequence[Sequence[object]]
    data: Mapping[str, object]


def add_info(
    subparsers: Subparsers, reader: Reader[N], describe: Callable[[N], Description]
) -> None:
    """Add the subcommand that describes a network."""

    def info(options: argparse.Namespace) -> None:
        network = reader.load(options)
        if options.plot:
            network.diagram(posteriors={}).save(options.plot)
        summary, table, data = describe(network)
        if options.json:
            print(json.dumps({"name": network.name, **data}, indent=2))
        else:
            print(f"{network.name or options.network}: {summary}\n\n{format_table(table)}")

    parser = add_subcommand(subparsers, "info", "describe a network")
    reader.add_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_plot_option(parser, "the network")
    parser.set_defaults(action=info)


def listed(names: Sequence[object]) -> str:
    """Join names for a cell of a table."""
    return ", ".join(map(str, names)) or "-"
