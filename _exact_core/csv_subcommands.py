"""`learn DATA.csv` and `query --rows ROWS.csv`, for both commands."""

from __future__ import annotations

import argparse
import csv
import math
import re
import sys
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from _exact_core.aliases import Name
from _exact_core.budget import time_limit
from _exact_core.commands import Subcommand, note, refuse_options
from _exact_core.csv_files import TextColumn, add_csv_options, as_text, number_text, read_table
from _exact_core.errors import FormatError, QueryError
from _exact_core.learning import MAX_WHOLE_STATES
from _exact_core.names import counted, matches, resolve
from _exact_core.query_options import States, digits_to_print
from _exact_core.records import MISSING, Column, Records
from _exact_core.subcommands import Command, N, save

Edges: TypeAlias = list[tuple[Name, Name]]
# Columns of answers by their headers, with NaN in the rows that are impossible.
AnswerColumns: TypeAlias = Mapping[str, NDArray[np.float64]]

# A number as a spreadsheet may dress it, such as 1,5 or 12% or $1,200.
_DRESSED_NUMBER = re.compile(r"[^\w<>=]*+\d[\d.,'\s]*+\W*+")
_SUMMARY = re.compile(r"(grand |sub-?)?(totals?|sum|average|mean|median|count):?", re.I)


def add_learn(
    command: Command[N], learn: Callable[[Records, Edges, argparse.Namespace], N]
) -> Subcommand:
    """Add the subcommand that learns a network. The package adds its own options to the result."""

    def action(options: argparse.Namespace) -> None:
        records = _data(options)
        network = learn(records, _edges(records, options), options)
        save(network, options.output, options.to or ("json" if options.output == "-" else None))
        for text in network.notes:
            note(text)

    parser = command.add("learn", "learn the tables of a given graph from data", action)
    add, repeated = parser.add_argument, "; repeatable"
    add("data", help="a CSV file with a column for each variable, or - for standard input")
    add("-o", "--output", default="-", metavar="FILE", help="default: JSON on standard output")
    command.add_written_format(parser)
    pair = ("PARENT", "CHILD")
    add("--edge", action="append", nargs=2, default=[], metavar=pair, help=f"an arc{repeated}")
    add("--naive", metavar="CLASS", help="an arc from this column to each other one: naive Bayes")
    summary = f"make each number of this column a state{repeated}"
    add("--discrete", action="append", default=[], metavar="COLUMN", help=summary)
    add("--encoding", help="of the file, such as latin-1 (default: UTF-8)")
    add_csv_options(parser, "a column to leave out")
    return parser


def _data(options: argparse.Namespace) -> Records:
    columns, used, _ = read_table(options.data, options)
    discrete = {resolve(name, columns, "column") for name in options.discrete}
    # A spreadsheet may save empty rows below its table.
    kept = np.flatnonzero(np.any([c.codes != MISSING for c in columns.values()], axis=0))
    if not len(kept):
        raise FormatError("The table has a header, but no records.", options.data)
    for name in columns.keys() - discrete:
        _refuse_summary_row(name, columns[name], kept[-1], options.data)
    values: dict[Name, Column] = {
        name: Column(name, _values(name, columns[name], name in discrete, options)[kept])
        for name in used
    }
    return Records(values, np.array(next(iter(columns.values())).rows)[kept].tolist())


def _refuse_summary_row(name: str, column: TextColumn, last: int, file: str) -> None:
    """Refuse a `last` record that a word such as Total marks, if no other record has that word."""
    code = column.codes[last]
    is_alone = code != MISSING and np.count_nonzero(column.codes == code) == 1
    if is_alone and _SUMMARY.fullmatch(word := column.texts[code]):
        raise FormatError(
            f"The last row has {word!r}, so it seems to sum up the others. Delete the row or, if "
            f"that is a state, pass --discrete {name or repr(name)}.",
            f"{file}:{column.rows[last]}",
        )


def _values(
    name: str, column: TextColumn, is_discrete: bool, options: argparse.Namespace
) -> NDArray[np.generic]:
    """Return a column as numbers if all its cells are, and otherwise as text."""
    numbers = [number_text(text, options.decimal) for text in column.texts]
    if all(numbers):
        floats = [float(number or "") for number in numbers]
        # Floats may merge long codes, so these stay text.
        if not is_discrete or all(abs(value) < 2**53 for value in floats):
            return np.array([*floats, math.nan])[column.codes]
    dressed = [text for text in column.texts if _DRESSED_NUMBER.fullmatch(text)]
    has_fractions = any(re.search(r"\d[.,]\d", text) for text in dressed)
    if not is_discrete and (any(numbers) or has_fractions or len(dressed) > MAX_WHOLE_STATES):
        odd = column.texts[numbers.index(None)]
        raise FormatError(
            f"The column {name} seems to hold numbers, but row {column.row_of(odd)} has "
            f"{odd!r:.40}. Delete any row of units or totals, write plain numbers, leave a missing "
            "value empty, and name a decimal comma with --decimal. To make each text a state, "
            f"pass --discrete {name}.",
            options.data,
        )
    if not is_discrete:
        _refuse_two_spellings(name, column, options.data)
    return column.spread(column.texts)


def _refuse_two_spellings(name: str, column: TextColumn, file: str) -> None:
    """Refuse texts such as "Yes" and "yes.", which would split the records of one state."""
    spellings: dict[str, str] = {}
    for text in column.texts:
        plain = unicodedata.normalize("NFKC", text).casefold().rstrip(".")
        if (first := spellings.setdefault(plain, text)) != text:
            raise FormatError(
                f"The column {name} has {first!r:.40} in row {column.row_of(first)} and "
                f"{text!r:.40} in row {column.row_of(text)}. Spell them alike or, if they are "
                f"different states, pass --discrete {name}.",
                file,
            )


def _edges(records: Records, options: argparse.Namespace) -> Edges:
    edges: Edges = [(parent, child) for parent, child in options.edge]
    if options.naive is not None:
        root = resolve(options.naive, records.columns, "column")
        edges += [(root, name) for name in records.columns if name != root]
    if not edges and len(records.columns) > 1:
        note("With no --edge or --naive, the variables are taken to be independent.")
    return edges


def add_rows_option(parser: argparse.ArgumentParser) -> None:
    """Add --rows to a `query` subcommand."""
    summary = "a CSV file of evidence: answer for each of its rows, and print CSV"
    parser.add_argument("--rows", metavar="FILE", help=summary)
    add_csv_options(parser, "a column of --rows to copy and not use as evidence")


def answer_rows(
    options: argparse.Namespace,
    variables: Sequence[Name],
    states: States,
    answer: Callable[[Name, Records], AnswerColumns],
) -> None:
    """Print the table `options.rows` with the columns that `answer` gives for each target.

    `states` are those of the discrete `variables`.
    """
    unused = ("evidence", "evidence_file", "exact", "json", "plan", "plot")
    refuse_options(options, unused, "--rows")
    digits = digits_to_print(options, 12)
    columns, used, separator = read_table(options.rows, options)
    names = {title: _variable(title, variables) for title in used}
    if len({*names.values()}) < len(names):
        raise FormatError("Two columns name the same variable.", options.rows)
    evidence = {
        name: Column(name, _evidence(columns[title], states.get(name), options))
        for title, name in names.items()
    }
    records = Records(evidence, next(iter(columns.values())).rows)
    targets = [resolve(target, variables, "variable") for target in options.targets]
    if not (targets := targets or [name for name in variables if name not in evidence]):
        raise QueryError("Every variable has a column. Name a target, and --ignore its column.")
    answers: dict[str, NDArray[np.float64]] = {}
    recording = warnings.catch_warnings(record=True, action="always", category=UserWarning)
    with time_limit(options.timeout), recording as refusals:
        for target in targets:
            if target in evidence:
                note(f"The column {target} is evidence. To predict it, pass --ignore {target}.")
            answers |= answer(target, records)
    for refusal in refusals:
        note(str(refusal.message))
    if empty := int(np.isnan(list(answers.values())).all(axis=0).sum()):
        cause = "out of reach or impossible" if refusals else "impossible"
        note(f"The evidence is {cause} in {counted(empty, 'row')}, left without an answer.")
    copies = [_copy(c, names.get(title) in states, options.decimal) for title, c in columns.items()]
    numbers = [_decimals(values, digits, options.decimal or ".") for values in answers.values()]
    writer = csv.writer(sys.stdout, delimiter=separator, lineterminator="\n")
    writer.writerow(map(as_text, [*columns, *answers]))
    writer.writerows(zip(*copies, *numbers, strict=True))


def _variable(title: str, variables: Sequence[Name]) -> Name:
    name = title if matches(title, variables) else title.removeprefix("'")
    try:
        return resolve(name, variables, "variable")
    except QueryError as error:
        advice = f"To copy it as it is, pass --ignore {title}."
        raise QueryError(f"The column {error} {advice}") from None


def _evidence(
    column: TextColumn, states: Sequence[Name] | None, options: argparse.Namespace
) -> NDArray[np.generic]:
    """Return the state or the number in each row of a column. The library checks the states."""
    numbers = [number_text(text, options.decimal) for text in column.texts]
    pairs = list(zip(column.texts, numbers, strict=True))
    if states is not None:
        return column.spread([_state(text, number, states) for text, number in pairs])
    if odd := [text for text, number in pairs if not number and "," in (options.decimal, *text)]:
        raise QueryError(
            f"Row {column.row_of(odd[0])}: {odd[0]!r:.40} is no plain number. Leave out separators "
            "of thousands, and name a decimal comma with --decimal."
        )
    if all(number and _is_float(number) for number in numbers):  # which are the quickest to answer
        return np.array([*numbers, math.nan], float)[column.codes]
    return column.spread([number or text for text, number in pairs])


def _is_float(number: str) -> bool:
    """Tell whether a float stands for exactly this number, by its shortest decimal."""
    shortest = repr(float(number))
    return shortest == number or Decimal(shortest) == Decimal(number)


def _state(text: str, number: str | None, states: Sequence[Name]) -> Name:
    """Find a state under the forms that a spreadsheet gives it: '=x, 2.0 or TRUE."""
    truth = {"true": True, "false": False}.get(text.lower())
    for form in (text, text.removeprefix("'"), number and float(number), truth):
        if len(found := matches(form, states)) == 1:
            return found[0]
    return text


def _copy(column: TextColumn, is_discrete: bool, decimal: str | None) -> Iterable[object]:
    def copy(text: str) -> str:
        safe = as_text(text)
        return text if safe != text and not is_discrete and number_text(text, decimal) else safe

    return column.spread(list(map(copy, column.texts)), "")


def _decimals(values: NDArray[np.float64], digits: int, point: str) -> list[str]:
    form = f".{min(digits, 17)}g"
    return ["" if math.isnan(v) else format(v, form).replace(".", point) for v in values.tolist()]
