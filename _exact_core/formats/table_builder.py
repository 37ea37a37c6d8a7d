"""From the draft of a file to a checked network. Every reader of discrete networks ends here."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterator, Sequence

from flint import fmpq

from _exact_core.errors import FormatError, ModelError
from _exact_core.formats.drafts import Draft, DraftRow, DraftTable, DraftVariable, NoisyMax
from _exact_core.formats.gates import MAX_GATE_BITS, by_cause, gate_bits, noisy_max_rows
from _exact_core.formats.model import DiscreteModel, DiscreteNode, NormalNode, Rows
from _exact_core.formats.pairs import WrongSum, note_one_sided_sums
from _exact_core.formats.structure import checked_structure, hint
from _exact_core.formats.tokens import Words
from _exact_core.names import Name, counted
from _exact_core.rationals import parse_rational
from _exact_core.rows import Adjustment, describe_row, largest, normalize_row

MAX_ENTRIES = 50_000_000

_SPARE_ROW = "A row for a state that does not exist was ignored."


def build_model(draft: Draft, normalize: bool = False, as_written: bool = False) -> DiscreteModel:
    """Check `draft` and read its numbers. The error holds every problem that was found.

    `normalize` accepts rows of any positive mass. `as_written` keeps rows whatever their mass,
    for entries that are weights or bounds.
    """
    variables, tables = checked_structure(draft)
    if draft.suspicion:
        normalize = as_written = False
    builder = _TableBuilder(draft, variables, normalize, as_written)
    nodes, normal_nodes = [], []
    for name, variable in variables.items():
        if name in tables and builder.knows_family(table := tables[name]):
            if variable.continuous:
                normal_nodes.append(builder.normal_node(table))
            else:
                rows, *others = builder.read(table)
                nodes.append(DiscreteNode(name, variable.states, table.parents, rows, (*others,)))
    if not (normalize or draft.suspicion):
        note_one_sided_sums(draft, builder.wrong_sums, len(builder.rows))
    if draft.suspicion and draft.problems.found:
        draft.problems.found.insert(0, draft.suspicion)
    draft.problems.raise_if_any()
    return DiscreteModel(
        draft.name,
        tuple(nodes),
        builder.adjustment,
        tuple(draft.notes),
        tuple(normal_nodes),
        tuple(draft.impossible_rows),
    )


class _TableBuilder:
    """Turns tables into exact rows. Real files repeat rows and numbers, so each is read once."""

    def __init__(
        self, draft: Draft, variables: dict[Name, DraftVariable], normalize: bool, as_written: bool
    ) -> None:
        self.draft, self.normalize, self.as_written = draft, normalize, as_written
        self.states = {name: variable.states for name, variable in variables.items()}
        self.continuous = {name for name, variable in variables.items() if variable.continuous}
        self.positions = {
            name: {state: position for position, state in enumerate(states)}
            for name, states in self.states.items()
        }
        self.adjustment: Adjustment | None = None
        self.wrong_sums: list[WrongSum] = []
        self.entries = self.gate_bits = 0
        self.numbers: dict[str, fmpq] = {}
        self.rows: dict[tuple[str, ...], tuple[fmpq, ...]] = {}

    def knows_family(self, table: DraftTable) -> bool:
        """Tell whether the child and the parents are declared well enough to read the table."""
        family = (table.child, *table.parents)
        return all(self.states.get(name) or name in self.continuous for name in family)

    def read(self, table: DraftTable) -> list[Rows]:
        """Return the rows of each table that is given. They mean nothing after a problem."""
        width = len(self.states[table.child])
        sizes = [len(self.states[parent]) for parent in table.parents]
        entries = width * math.prod(sizes) * max(len(table.flat), 1)
        try:
            if not all(sizes):
                raise ModelError(f"{table.child!r} is discrete, and has a continuous parent.")
            if self.entries + entries > MAX_ENTRIES:
                raise _too_large(table, f"the limit of {MAX_ENTRIES:,} entries")
            self.entries += entries
            if table.outcomes:
                return [self._deterministic(table, table.outcomes, width, math.prod(sizes))]
            if table.noisy_max:
                return [self._noisy_max(table, table.noisy_max, width, sizes)]
            tables = [self._listed(table, flat, width, sizes) for flat in table.flat]
            return tables or [self._listed(table, None, width, sizes)]
        except (FormatError, ModelError) as error:
            fault = error
        self.draft.report(fault, table.line)
        return [()]

    def normal_node(self, table: DraftTable) -> NormalNode:
        """Check the normals of a continuous variable."""
        allowed = self.continuous.intersection(table.parents)
        height = math.prod(len(self.states[p]) for p in table.parents if p not in allowed)
        with self.draft.problems.at(self.draft.place(table.line)):
            _check_count(table, len(table.normals), "normal", height)
            for normal in table.normals:
                if stray := normal.slopes.keys() - allowed:
                    message = f"names {stray.pop()!r}, which is not a continuous parent"
                    raise ModelError(f"The mean of {table.child!r} {message}.")
                if normal.variance < 0:
                    raise ModelError(f"{table.child!r} has a negative variance.")
        return NormalNode(table.child, table.parents, tuple(table.normals))

    def _listed(self, table: DraftTable, flat: Words | None, width: int, sizes: list[int]) -> Rows:
        height = math.prod(sizes)
        given = self._locate(table)
        if flat:
            _check_count(table, len(flat.texts), "number", height, width)
            given = itertools.chain(_cut(table, flat, width, sizes), given)
        rows: dict[int, tuple[fmpq, ...]] = {}
        for index, row in given:
            if index in rows:
                message = f"{self._describe(table, index)} is given twice."
                self.draft.report(ModelError(message), row.line)
            rows[index] = self._values(table, index, row)
        default = self._values(table, "default", table.default) if table.default else ()
        if len(rows) < height and not table.default:
            raise self._missing_rows(table, rows, height)
        if table.agrum_sign:
            _check_orders_agree(table, rows, sizes)
        return tuple(map(rows.get, range(height), itertools.repeat(default)))

    def _deterministic(self, table: DraftTable, outcomes: Words, width: int, height: int) -> Rows:
        _check_count(table, len(outcomes.texts), "state", height)
        zero, one, certain = fmpq(0), fmpq(1), dict[str, tuple[fmpq, ...]]()
        for state, line in zip(*outcomes, strict=True):
            if state not in certain:
                if (at := self.positions[table.child].get(state)) is None:
                    self.draft.report(self._unknown_state(state, table.child), line)
                certain[state] = tuple(one if k == at else zero for k in range(width))
        return tuple(map(certain.__getitem__, outcomes.texts))

    def _noisy_max(self, table: DraftTable, gate: NoisyMax, width: int, sizes: list[int]) -> Rows:
        _check_count(table, len(gate.parameters.texts), "parameter", sum(sizes) + 1, width)
        rows = [
            self._values(table, f"row {index + 1} of the noisy-max", row)
            for index, row in _cut(table, gate.parameters, width, [sum(sizes) + 1])
        ]
        if not all(rows):
            return ()
        *effects, leak = rows
        causes = by_cause(table.child, effects, gate.strengths, sizes)
        self.gate_bits += gate_bits(causes, leak)
        if self.gate_bits > MAX_GATE_BITS:
            raise _too_large(table, f"the limit of {MAX_GATE_BITS >> 23} MiB for noisy-max gates")
        return noisy_max_rows(causes, leak)

    def _locate(self, table: DraftTable) -> Iterator[tuple[int, DraftRow]]:
        """Yield each labelled row with its position in the table."""
        axes = [(self.positions[parent], len(self.states[parent])) for parent in table.parents]
        for label, row in table.labelled:
            index = 0
            try:
                for state, (positions, size) in zip(label, axes, strict=True):
                    index = index * size + positions[state]
            except (KeyError, ValueError):
                # aGrUM's own pairs have such rows. Without a default, none can hide a typing error.
                if self.draft.holds_bounds and not table.default and len(label) == len(axes):
                    self.draft.notes.append(f"{self.draft.place(row.line)}: {_SPARE_ROW}")
                else:
                    self.draft.report(self._wrong_label(table, label), row.line)
            else:
                yield index, row

    def _values(self, table: DraftTable, index: int | str, row: DraftRow) -> tuple[fmpq, ...]:
        """Read the row at `index`, which is a position or a description."""
        if len(row.numbers) != (width := len(self.states[table.child])):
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
        if (sum(values) != 1 and not self.as_written) or min(values) < 0:
            values = self._rescaled(values, self._describe(table, index), row.line)
        self.rows[row.numbers] = values
        return values

    def _rescaled(self, values: tuple[fmpq, ...], name: str, line: int) -> tuple[fmpq, ...]:
        self.wrong_sums.append(WrongSum(name, values, line))
        try:
            values, change = normalize_row(values, name, self.normalize)
        except ModelError as error:
            self.draft.report(error, line)
            return ()
        self.adjustment = largest([self.adjustment, change])
        return values

    def _describe(self, table: DraftTable, index: int | str) -> str:
        if isinstance(index, str):
            return f"P({table.child} | {index})" if table.parents else f"P({table.child})"
        given = row_states(index, [self.states[parent] for parent in table.parents])
        return describe_row(table.child, zip(table.parents, given, strict=True))

    def _wrong_label(self, table: DraftTable, label: Sequence[Name]) -> ModelError:
        if len(label) != len(table.parents):
            return ModelError(
                f"A row of {table.child!r} is labelled with {counted(len(label), 'state')}, "
                f"for {counted(len(table.parents), 'parent')}."
            )
        pairs = zip(label, table.parents, strict=True)
        return next(self._unknown_state(s, p) for s, p in pairs if s not in self.positions[p])

    def _unknown_state(self, state: Name, variable: Name) -> ModelError:
        advice = hint(self.draft, state, self.states[variable])
        return ModelError(f"{state!r} is not a state of {variable!r}.{advice}")

    def _missing_rows(self, table: DraftTable, rows: Collection[int], height: int) -> ModelError:
        first = self._describe(table, next(index for index in range(height) if index not in rows))
        more = height - len(rows) - 1
        others = f", with {more:,} more of its {height:,} rows" if more else ""
        return ModelError(f"The table of {table.child!r} lacks {first}{others}.")


def row_states(index: int, parent_states: Sequence[Sequence[Name]]) -> list[Name]:
    """Return the states of the parents in the row at `index`, with the last parent fastest.

    >>> row_states(4, ["ab", "xyz"])
    ['b', 'y']
    """
    given = []
    for states in reversed(parent_states):
        index, position = divmod(index, len(states))
        given.append(states[position])
    return given[::-1]


def _too_large(table: DraftTable, limit: str) -> FormatError:
    return FormatError(f"The table of {table.child!r} passes {limit}.")


def _check_count(table: DraftTable, count: int, noun: str, height: int, width: int = 1) -> None:
    if count != height * width:
        shape = f" ({counted(height, 'row')} of {width})" if width > 1 else ""
        raise ModelError(
            f"The table of {table.child!r} has {counted(count, noun)}, "
            f"but needs {height * width:,}{shape}."
        )


def _check_orders_agree(
    table: DraftTable, rows: dict[int, tuple[fmpq, ...]], sizes: list[int]
) -> None:
    if any(rows[index] != rows[other] for index, other in enumerate(_agrum_positions(sizes))):
        raise FormatError(
            f"{table.agrum_sign}, and the table of {table.child!r} differs between aGrUM's "
            "row order and the standard one. Pass row_order='agrum' or row_order='standard' "
            "(--row-order on the command line)."
        )


def _cut(
    table: DraftTable, flat: Words, width: int, sizes: list[int]
) -> Iterator[tuple[int, DraftRow]]:
    """Yield each row of a flat table, with its position in the standard order."""
    texts, lines = flat
    height = math.prod(sizes)
    for index, at in enumerate(_agrum_positions(sizes) if table.agrum_order else range(height)):
        if table.child_slowest:
            yield index, DraftRow(tuple(texts[at::height]), lines[at])
        else:
            yield index, DraftRow(tuple(texts[at * width : (at + 1) * width]), lines[at * width])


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
