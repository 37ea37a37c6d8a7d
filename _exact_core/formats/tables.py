"""From what a file declares to a checked network. Every reader ends here."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from flint import fmpq

from _exact_core.errors import ExactError, FormatError, ModelError, Problems
from _exact_core.formats.model import DiscreteModel, DiscreteNode
from _exact_core.formats.tokens import Words
from _exact_core.graphs import topological_order
from _exact_core.names import Name, counted, suggest
from _exact_core.rationals import parse_rational
from _exact_core.rows import Adjustment, describe_row, largest, normalize_row

MAX_ENTRIES = 50_000_000
MAX_PROBLEMS = 1000


class Variable(NamedTuple):
    """A variable as declared."""

    name: Name
    states: tuple[Name, ...]
    line: int


class Row(NamedTuple):
    """The numbers of one distribution, as written."""

    numbers: tuple[str, ...]
    line: int


@dataclass
class Table:
    """A table as written: flat, or as rows labelled with their parents' states.

    A flat table has the last parent fastest or, with `agrum_order`, the first. Where the user has
    not said which, `agrum_sign` is what suggests aGrUM's order, if anything does.
    """

    child: Name
    parents: tuple[Name, ...]
    line: int
    flat: Words | None = None
    child_slowest: bool = False
    agrum_order: bool = False
    agrum_sign: str | None = None
    labelled: list[tuple[Sequence[Name], Row]] = field(default_factory=list)
    default: Row | None = None


@dataclass
class Draft:
    """What a reader has found in the file called `file`. Nothing in it is checked yet."""

    file: str
    name: str = ""
    variables: list[Variable] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    problems: Problems = field(default_factory=Problems)

    def place(self, line: int) -> str:
        """Name a line for a message."""
        return f"{self.file}:{line}"

    def report(self, error: ExactError, line: int) -> None:
        """Record a problem, and give up once there are more than anyone would read."""
        self.problems.add(error, self.place(line))
        if len(self.problems.found) >= MAX_PROBLEMS:
            self.problems.add(
                ModelError(f"The check stops at {MAX_PROBLEMS:,} problems."), self.place(line)
            )
            self.problems.raise_if_any()


def build_model(draft: Draft, normalize: bool, weights: bool = False) -> DiscreteModel:
    """Check `draft` and read its numbers. The error holds every problem that was found."""
    variables = _variables_by_name(draft)
    tables = _tables_by_child(draft, variables)
    with draft.problems.at(None):
        topological_order(
            {child: table.parents for child, table in tables.items()},
            {child: draft.place(table.line) for child, table in tables.items()},
        )
    reader = _RowReader(draft, variables, normalize, weights)
    rows = {
        child: reader.read(table)
        for child, table in tables.items()
        if all(name in variables and variables[name].states for name in (child, *table.parents))
    }
    draft.problems.raise_if_any()
    nodes = (
        DiscreteNode(name, variable.states, tables[name].parents, rows[name])
        for name, variable in variables.items()
    )
    return DiscreteModel(draft.name, tuple(nodes), reader.adjustment)


def repeated(names: Sequence[Hashable]) -> list[Hashable]:
    """List the names that occur more than once."""
    if len(set(names)) == len(names):
        return []
    return [name for name, count in Counter(names).items() if count > 1]


def _variables_by_name(draft: Draft) -> dict[Name, Variable]:
    variables: dict[Name, Variable] = {}
    for variable in draft.variables:
        name, states, line = variable
        if (first := variables.setdefault(name, variable)) is not variable:
            message = f"The variable {name!r} is declared twice, first on line {first.line}."
            draft.report(ModelError(message), line)
        if not states:
            draft.report(ModelError(f"The variable {name!r} has no states."), line)
        for state in repeated(states):
            draft.report(ModelError(f"The variable {name!r} has the state {state!r} twice."), line)
    if not variables:
        draft.report(FormatError("The file declares no variables."), 1)
    return variables


def _tables_by_child(draft: Draft, variables: dict[Name, Variable]) -> dict[Name, Table]:
    tables: dict[Name, Table] = {}
    for table in draft.tables:
        child, line = table.child, table.line
        if (first := tables.setdefault(child, table)) is not table:
            message = f"{child!r} has two tables; the first is on line {first.line}."
            draft.report(ModelError(message), line)
        for name in (child, *table.parents):
            if name not in variables:
                message = f"{name!r} is not a declared variable.{_hint(draft, name, variables)}"
                draft.report(ModelError(message), line)
        for parent in repeated(table.parents):
            draft.report(ModelError(f"{child!r} has the parent {parent!r} twice."), line)
    for name, variable in variables.items():
        if name not in tables:
            draft.report(ModelError(f"The variable {name!r} has no table."), variable.line)
    return tables


def _hint(draft: Draft, name: Name, known: Iterable[Name]) -> str:
    # Finding near names takes a pass over all of them, so only the first few problems get it.
    return f" {suggest(name, list(known))}" if len(draft.problems.found) < 20 else ""


class _RowReader:
    """Turns tables into exact rows. Real files repeat rows and numbers, so each is read once."""

    def __init__(
        self, draft: Draft, variables: dict[Name, Variable], normalize: bool, weights: bool
    ) -> None:
        self.draft = draft
        self.states = {name: variable.states for name, variable in variables.items()}
        self.positions = {
            name: {state: position for position, state in enumerate(states)}
            for name, states in self.states.items()
        }
        self.normalize, self.keeps_mass = normalize, weights and not normalize
        self.adjustment: Adjustment | None = None
        self.entries = 0
        self.numbers: dict[str, fmpq] = {}
        self.rows: dict[tuple[str, ...], tuple[fmpq, ...]] = {}

    def read(self, table: Table) -> tuple[tuple[fmpq, ...], ...]:
        """Return the rows of `table`, last parent fastest. They are void after a problem."""
        width = len(self.states[table.child])
        sizes = [len(self.states[parent]) for parent in table.parents]
        height = math.prod(sizes)
        if self.entries + width * height > MAX_ENTRIES:
            message = f"The table of {table.child!r} passes the limit of {MAX_ENTRIES:,} entries."
            self.draft.report(FormatError(message), table.line)
            return ()
        self.entries += width * height
        if table.flat and len(table.flat.texts) != width * height:
            message = (
                f"The table of {table.child!r} has {counted(len(table.flat.texts), 'number')}, "
                f"but needs {width * height:,} ({counted(height, 'row')} of {width})."
            )
            self.draft.report(ModelError(message), table.line)
            return ()
        rows: dict[int, tuple[fmpq, ...]] = {}
        for index, row in itertools.chain(_cut(table, width, sizes), self._locate(table)):
            if index in rows:
                message = f"{self._describe(table, index)} is given twice."
                self.draft.report(ModelError(message), row.line)
            rows[index] = self._values(table, index, row, width)
        default = self._values(table, None, table.default, width) if table.default else ()
        if len(rows) < height and not table.default:
            self._report_missing(table, rows, height)
            return ()
        if table.agrum_sign:
            self._check_orders_agree(table, rows, sizes)
        return tuple(map(rows.get, range(height), itertools.repeat(default)))

    def _check_orders_agree(
        self, table: Table, rows: dict[int, tuple[fmpq, ...]], sizes: list[int]
    ) -> None:
        if any(rows[index] != rows[other] for index, other in enumerate(_agrum_positions(sizes))):
            message = (
                f"{table.agrum_sign}, and the table of {table.child!r} differs between aGrUM's "
                "row order and the standard one. Pass row_order='agrum' or row_order='standard' "
                "(--row-order on the command line)."
            )
            self.draft.report(FormatError(message), table.line)

    def _locate(self, table: Table) -> Iterator[tuple[int, Row]]:
        """Yield each labelled row with its position in the table."""
        axes = [(self.positions[parent], len(self.states[parent])) for parent in table.parents]
        for label, row in table.labelled:
            index = 0
            try:
                for state, (positions, size) in zip(label, axes, strict=True):
                    index = index * size + positions[state]
            except (KeyError, ValueError):
                self.draft.report(self._wrong_label(table, label), row.line)
            else:
                yield index, row

    def _values(self, table: Table, index: int | None, row: Row, width: int) -> tuple[fmpq, ...]:
        if len(row.numbers) != width:
            message = (
                f"{self._describe(table, index)} has {counted(len(row.numbers), 'number')}, "
                f"but {table.child!r} has {counted(width, 'state')}."
            )
            self.draft.report(ModelError(message), row.line)
            return ()
        if known := self.rows.get(row.numbers):
            return known
        try:
            for text in row.numbers:
                if text not in self.numbers:
                    self.numbers[text] = parse_rational(text)
        except ModelError as error:
            self.draft.report(FormatError(f"In {self._describe(table, index)}: {error}"), row.line)
            return ()
        values = tuple(map(self.numbers.__getitem__, row.numbers))
        if (sum(values) != 1 and not self.keeps_mass) or min(values) < 0:
            try:
                values, change = normalize_row(values, self._describe(table, index), self.normalize)
            except ModelError as error:
                self.draft.report(error, row.line)
                return ()
            self.adjustment = largest([self.adjustment, change])
        self.rows[row.numbers] = values
        return values

    def _describe(self, table: Table, index: int | None) -> str:
        if index is None:
            return f"P({table.child} | default)" if table.parents else f"P({table.child})"
        given = []
        for parent in reversed(table.parents):
            index, position = divmod(index, len(self.states[parent]))
            given.append((parent, self.states[parent][position]))
        return describe_row(table.child, reversed(given))

    def _wrong_label(self, table: Table, label: Sequence[Name]) -> ModelError:
        if len(label) != len(table.parents):
            return ModelError(
                f"A row of {table.child!r} is labelled with {counted(len(label), 'state')}, "
                f"for {counted(len(table.parents), 'parent')}."
            )
        pairs = zip(label, table.parents, strict=True)
        state, parent = next((s, p) for s, p in pairs if s not in self.positions[p])
        hint = _hint(self.draft, state, self.states[parent])
        return ModelError(f"{state!r} is not a state of {parent!r}.{hint}")

    def _report_missing(self, table: Table, rows: dict[int, tuple[fmpq, ...]], height: int) -> None:
        first = next(index for index in range(height) if index not in rows)
        more = height - len(rows) - 1
        others = f", with {more:,} more of its {height:,} rows" if more else ""
        message = f"The table of {table.child!r} lacks {self._describe(table, first)}{others}."
        self.draft.report(ModelError(message), table.line)


def _cut(table: Table, width: int, sizes: list[int]) -> Iterator[tuple[int, Row]]:
    """Yield each row of a flat table, with its position in the standard order."""
    if table.flat:
        texts, lines = table.flat
        height = math.prod(sizes)
        for index, at in enumerate(_agrum_positions(sizes) if table.agrum_order else range(height)):
            if table.child_slowest:
                yield index, Row(tuple(texts[at::height]), lines[at])
            else:
                yield index, Row(tuple(texts[at * width : (at + 1) * width]), lines[at * width])


def _agrum_positions(sizes: Sequence[int]) -> list[int]:
    """For each row in the standard order, give its position when the first parent is fastest.

    >>> _agrum_positions([2, 3])
    [0, 2, 4, 1, 3, 5]
    """
    positions, stride = [0], 1
    for size in sizes:
        positions = [position + stride * state for position in positions for state in range(size)]
        stride *= size
    return positions
