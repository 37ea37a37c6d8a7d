"""The parts of the command line that both packages offer: reading, info, convert and check."""

from __future__ import annotations

import argparse
import json
import os
import re
import sys
import warnings
from argparse import Namespace
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, NamedTuple, Protocol, TypeVar

from _exact_core.commands import Subcommand, format_table, given, note, one_line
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

Status = int | None  # what a subcommand returns: its exit status, or None for success

# Each package offers those of these options that its `read` takes.
_READING_OPTIONS = {
    "normalize": "rescale rows that are far from summing to 1",
    "weights": "keep rows of any mass as written, for a product of potentials",
    "fit": "fit Hugin's continuous (Gaussian) nodes, to a relative error of 1e-4",
    "reach": "do as --fit does, and go out to this many deviations",
    "upper": "the file of maxima of an aGrUM pair, after its minima",
}


@dataclass
class Command(Generic[N]):
    """The command of a `package`, with that package's way of reading networks.

    `read_file` is the package's `read`, and takes the keywords in `options` besides the format,
    the encoding and the row order. `example` loads one of `examples`.
    """

    package: str
    description: str
    first_query: str  # the arguments that --help suggests
    read_file: Callable[..., N]
    options: Sequence[str]
    row_orders: Sequence[str]
    example: Callable[[str], N]
    examples: Collection[str]
    formats: Sequence[str]
    written_formats: Sequence[str]

    def __post_init__(self) -> None:
        name = self.package.replace("_", "-")
        epilog = f"A bundled example may stand for a file: {', '.join(self.examples)}."
        self.parser = argparse.ArgumentParser(
            name, None, self.description, f"{epilog} Try: {name} query {self.first_query}"
        )
        self._subparsers = self.parser.add_subparsers(
            required=True, metavar="COMMAND", parser_class=Subcommand
        )

    def add(self, name: str, summary: str, action: Callable[[Namespace], Status]) -> Subcommand:
        """Add a subcommand, whose `summary` both lists it and heads its own help."""
        description = f"{summary[0].upper()}{summary[1:]}."
        parser = self._subparsers.add_parser(name, help=summary, description=description)
        parser.set_defaults(action=action)
        return parser

    def add_on_network(
        self, name: str, summary: str, action: Callable[[N, Namespace], Status]
    ) -> Subcommand:
        """Add a subcommand that reads a network and then hands it to `action`."""
        parser = self.add(name, summary, lambda options: action(self.load(options), options))
        self.add_reading(parser)
        return parser

    def add_reading(self, parser: Subcommand) -> None:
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

    def add_written_format(self, parser: Subcommand) -> None:
        """Add the option that names the format of a subcommand's output."""
        summary = "the format to write (default: found from the suffix of the output)"
        parser.add_argument("--to", choices=self.written_formats, help=summary)

    def read(self, name: str, **options: object) -> N:
        """Read a file, standard input, or a bundled example if no file has its name."""
        if name in self.examples and not os.path.isfile(name):
            return self.example(name)
        return self.read_file(input_file(name), **options)

    def load(self, options: Namespace) -> N:
        """Read the network that `options` name, and say what was rescaled or passed over."""
        keys = ("format", "encoding", "row_order", *self.options)
        network = self.read(options.network, **given(options, keys))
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


def output_file(name: str) -> File:
    """Return the file that an argument names, where - is standard output."""
    return sys.stdout.buffer if name == "-" else name


def save(network: SavedNetwork, name: str, format: str | None) -> None:
    """Write a network to a file, or for - to standard output. A warning becomes a note."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", RoundingWarning)
        warnings.simplefilter("always", PortabilityWarning)
        try:
            network.write(output_file(name), format=format)
        except FormatError as error:
            # On the command line, --format is the format of the input.
            raise FormatError(re.sub("format= ?", "--to ", error.args[0]), error.place) from None
    for warning in caught:
        note(warning.message)


def add_convert(command: Command[N]) -> None:
    """Add the subcommand that saves a network in another format."""

    def convert(network: N, options: Namespace) -> None:
        if options.output == "-" and not options.to:
            raise FormatError("Standard output has no suffix, so name its format with --to.")
        save(network, options.output, options.to)

    parser = command.add_on_network("convert", "save a network in another format", convert)
    parser.add_argument("output", help="the file to write, or - for standard output")
    command.add_written_format(parser)


def add_check(command: Command[N], raise_faults: Callable[[N], None] = lambda _: None) -> None:
    """Add the subcommand that lists problems. `raise_faults` raises any that reading lets pass."""

    def check(options: Namespace) -> int:
        try:
            raise_faults(command.load(options))
        except (FormatError, ModelError) as error:
            problems = sorted([error, *error.others], key=_line)
            for problem in problems:
                problem.place = problem.place or options.network
                print(one_line(str(problem)))
            print(f"{counted(len(problems), 'problem')} found.")
            return 1
        print(f"{options.network}: no problems found.")
        return 0

    command.add_reading(
        command.add("check", "list every problem of a network, with its place", check)
    )


def _line(problem: ExactError) -> int:
    number = (problem.place or "").rpartition(":")[2]
    return int(number) if number.isdecimal() else 0


class Description(NamedTuple):
    """What `info` prints: a `summary` and a `table` for people, or `data` for programs."""

    summary: str
    table: Sequence[Sequence[object]]
    data: Mapping[str, object]


def add_info(command: Command[N], describe: Callable[[N], Description]) -> None:
    """Add the subcommand that describes a network."""

    def info(network: N, options: Namespace) -> None:
        if options.plot:
            network.diagram(posteriors={}).save(options.plot)
        summary, table, data = describe(network)
        if options.json:
            print(json.dumps({"name": network.name, **data}, indent=2))
        else:
            print(f"{network.name or options.network}: {summary}\n\n{format_table(table)}")

    parser = command.add_on_network("info", "describe a network", info)
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_plot_option(parser, "the network")


def listed(names: Sequence[object]) -> str:
    """Join names for a cell of a table."""
    return ", ".join(map(str, names)) or "-"
