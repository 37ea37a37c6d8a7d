"""Tables of records in CSV files, for `learn` and `query --rows`."""

from __future__ import annotations

import argparse
import io
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from _exact_core.errors import FormatError
from _exact_core.extras import require
from _exact_core.formats.sources import Source
from _exact_core.names import resolve
from _exact_core.records import MISSING, Codes
from _exact_core.subcommands import input_file

# A leading zero marks a code, such as 007, which is text.
_NUMBER = re.compile(r"[+-]?(?=\.?\d)(?:0|[1-9]\d{0,400}+)?(?:\.\d*+)?(?:[eE][+-]?\d{1,9})?", re.A)
_ADVICE = "The first line must name each column once, with no title above it."
_FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r")


class TextColumn(NamedTuple):
    """The different `texts` of a column, and each record's position among them, or MISSING.

    `rows` gives the number of each record's row, as an editor or a spreadsheet shows it.
    """

    texts: list[str]
    codes: Codes
    rows: list[int]

    def spread(self, values: Sequence[object], missing: object = None) -> NDArray[np.object_]:
        """Return a value for each record, given the `values` that stand for the `texts`."""
        return np.fromiter([*values, missing], object)[self.codes]

    def row_of(self, text: str) -> int:
        """Return the first row that has `text`."""
        return self.rows[np.argmax(self.codes == self.texts.index(text))]


Columns = dict[str, TextColumn]


def add_csv_options(parser: argparse.ArgumentParser, ignored: str) -> None:
    """Add the options that say how a CSV file is written. `ignored` explains --ignore."""
    add = parser.add_argument_group("reading the table").add_argument
    summary = "between cells (default: the header's comma, semicolon or tab)"
    add("--separator", type=_separator, metavar="SIGN", help=summary)
    add("--decimal", choices=[",", "."], metavar="SIGN", help="in numbers (default: a point)")
    add("--ignore", action="append", default=[], metavar="COLUMN", help=f"{ignored}; repeatable")


def _separator(text: str) -> str:
    sign = "\t" if text in ("tab", "\\t") else text
    if len(sign) != 1 or not sign.isascii() or sign in '"\r\n':
        raise argparse.ArgumentTypeError(f"{text!r} is not one sign, or the word tab")
    return sign


def read_table(path: str, options: argparse.Namespace) -> tuple[Columns, list[str], str]:
    """Read a CSV file with a header. Only an empty cell is missing, so "NA" is text like any other.

    Return the columns, the titles of those that are not ignored, and the separator. A first column
    with no name holds the labels of the rows, as pandas and R write them, and is ignored.
    """
    require("pandas", "pandas", "Reading a CSV file")
    import pandas

    source = Source(input_file(path), "csv", options.encoding)
    name, text = source.name, source.checked_text().replace("\xa0", " ")
    if "\0" in text:
        raise FormatError("The file has a NUL byte, so it is no CSV. Save the table as CSV.", name)
    header = text.lstrip("\n").partition("\n")[0]
    sign = options.separator or max(",;\t", key=header.count)
    if sign not in header:  # with one column, a blank line between records is an empty cell
        start = text.index(header)
        text = text[:start] + re.sub(r"\n *(?=\n)", '\n""', text[start:].rstrip())
    rows = [row for row, line in enumerate(text.split("\n"), 1) if line.strip(" ")][1:]
    file = io.StringIO(text)
    try:
        frame = pandas.read_csv(
            file, sep=sign, header=None, dtype=object, na_filter=False, skipinitialspace=True
        )
    except (pandas.errors.ParserError, pandas.errors.EmptyDataError) as error:
        cause = str(error).rpartition("error: ")[2].strip().rstrip(".")
        raise FormatError(f"{cause}. {_ADVICE}", name) from None
    columns: Columns = {}
    for position, (_, cells) in enumerate(frame.items()):
        title = cells.iloc[0].strip()
        column = _stripped(*pandas.factorize(cells.to_numpy()[1:]), rows[: len(frame) - 1])
        if (title and title in columns) or (not title and position and column.texts):
            cause = f"is a second {title!r}" if title else "has no name"
            raise FormatError(f"Column {position + 1} {cause}. {_ADVICE}", name)
        if title or column.texts:
            columns[title] = column
    if not columns:
        raise FormatError(f"The table has no columns. {_ADVICE}", name)
    ignored = {"", *(resolve(title, columns, "column") for title in options.ignore)}
    return columns, [title for title in columns if title not in ignored], sign


def _stripped(codes: Codes, cells: Iterable[str], rows: list[int]) -> TextColumn:
    positions: dict[str, int] = {}
    renumbered = [
        positions.setdefault(text, len(positions)) if (text := cell.strip()) else MISSING
        for cell in cells
    ]
    return TextColumn(list(positions), np.array(renumbered, np.intp)[codes], rows)


def number_text(cell: str, decimal: str | None) -> str | None:
    """Return a cell as a number with a point, or None if it is no number.

    >>> number_text("1,5", ","), number_text("1,5", None), number_text("1.500", ",")
    ('1.5', None, None)
    """
    if decimal == ",":
        cell = cell.translate(str.maketrans(",.", ".,"))
    return cell if _NUMBER.fullmatch(cell) else None


def as_text(cell: str) -> str:
    """Keep a spreadsheet from taking a cell for a formula, by the usual leading apostrophe.

    >>> as_text("=1+1"), as_text("yes")
    ("'=1+1", 'yes')
    """
    return f"'{cell}" if cell.startswith(_FORMULA_SIGNS) else cell
