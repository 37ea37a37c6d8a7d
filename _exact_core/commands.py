"""What the two commands share: one-line errors, notes and aligned tables."""

from __future__ import annotations

import argparse
import gc
import os
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from _exact_core.errors import ExactError, QueryError

# The keywords of the library that are options of the commands, as they stand in messages.
_SWITCH = re.compile(r"\b(normalize|weights|fit)=True")
_KEYWORD = re.compile(r"\b(budget|gap|timeout|discrete|missing|tolerance|pseudocount)=(?=([\"']?))")
_PHRASES = {
    "read_evidence()": "--evidence-file",
    "with sample=": "with --evidence-sample",
    "the reach=": "the reach (--reach, for a Hugin file)",
}


class Subcommand(argparse.ArgumentParser):
    """The parser of a subcommand, whose targets may come before, between or after its options."""

    _intermixing = False

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        if self._intermixing:  # argparse's intermixed parsing calls back here
            return super().parse_known_args(args, namespace)
        self._intermixing = True
        try:
            return self.parse_known_intermixed_args(args, namespace)
        finally:
            self._intermixing = False


def run(parser: argparse.ArgumentParser, arguments: Sequence[str] | None) -> int:
    """Call the `action` that the subcommand set as a default, and return the exit status."""
    if arguments is None:  # the process is ours, so its exit need not search modules for garbage
        gc.freeze()
    options = parser.parse_args(arguments)
    try:
        status = options.action(options) or 0
        sys.stdout.flush()
        return int(status)
    except BrokenPipeError:
        # The reader has left, as `head` does. Python would complain again when it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except ExactError as error:
        message = str(error)
    except OSError as error:
        message = f"{error.filename}: {error.strerror}." if error.filename else str(error)
    print(f"{parser.prog}: error: {one_line(message)}", file=sys.stderr)
    return 1


def given(options: argparse.Namespace, names: Iterable[str]) -> dict[str, Any]:
    """Return those of the options `names` that the user gave, with their values."""
    values = {name: getattr(options, name, None) for name in names}
    return {name: x for name, x in values.items() if x is not False and x not in (None, [])}


def refuse_options(options: argparse.Namespace, names: Iterable[str], context: str) -> None:
    """Raise QueryError if one of the options `names` was given, since `context` would ignore it."""
    for name in given(options, names):
        raise QueryError(f"--{name.replace('_', '-')} does not apply to {context}.")


def one_line(message: str) -> str:
    """Word a library message for the command line."""
    line = _SWITCH.sub(r"--\1", " ".join(message.splitlines()))
    line = _KEYWORD.sub(lambda match: f"--{match[1]}{' ' if match[2] else ''}", line)
    for library, command in _PHRASES.items():
        line = line.replace(library, command)
    return line


def note(message: object) -> None:
    """Tell the user something that is not part of the answer."""
    print(f"note: {one_line(str(message))}", file=sys.stderr)


def format_table(rows: Sequence[Sequence[object]]) -> str:
    """Align `rows` in columns.

    >>> print(format_table([("state", "p"), ("no", 0.25)]))
    state  p
    no     0.25
    """
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
