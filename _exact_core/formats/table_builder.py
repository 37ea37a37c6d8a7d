"""From the draft of a file to a checked network. Every reader of discrete networks ends here."""

from __future__ import annotations

import itertools
import math
import os
import re
from collections.abc import Iterator, Sequence

from flint import fmpq

from _exact_core.errors import FormatError, ModelError
from _exact_core.formats.drafts import Draft, DraftRow, DraftTable
from _exact_core.formats.gates import MAX_GATE_BITS, gate_bits, noisy_max_causes, noisy_max_rows
from _exact_core.formats.model import DiscreteModel, DiscreteNode, Rows
from _exact_core.formats.tokens import Words
from _exact_core.names import Name, counted
from _exact_core.rationals import rounded_decimal
from _exact_core.rows import describe_row, largest, normalize_row

MAX_ENTRIES = 50_000_000

_NAMED_AS_BOUNDS = re.compile(r"(?<![a-z])(?:min|max|MIN|MAX)(?![a-z])|Min\b|Max\b")
_MORE_THAN_ROUNDING = fmpq(1, 10**4)


def build_model(draft: Draft, holds_bounds: bool = False) -> DiscreteModel:
    """Check `draft` and read its numbers. The error holds every problem that was found.

    If it `holds_bounds`, as each file of an aGrUM pair does, rows are kept whatever their mass.
    """
    builder, nodes = _TableBuilder(draft, holds_bounds), []
    for table in draft.checked_tables():
        if states := draft.states.get(table.child):
            rows, *others = builder.read(table)
            nodes.append(DiscreteNode(table.child, states, table.parents, rows, tuple(others)))
    if not (builder.normalize or draft.suspicion):
        builder.recognise_bounds()
    if draft.suspicion and draft.problems.found:
        draft.problems.found.insert(0, draft.suspicion)
    draft.problems.raise_if_any()
    rest = tuple(draft.notes), tuple(draft.normal_nodes), tuple(draft.impossible_rows)
    return DiscreteModel(draft.name, tuple(nodes), largest(draft.adjustments), *rest)


class _TableBuilder:
    """Turns tables into exact rows. Real files repeat rows, so each is read once."""

    def __init__(self, draft: Draft, holds_bounds: bool) -> None:
        self.draft, self.source, self.states = draft, draft.source, draft.states
        self.holds_bounds = holds_bounds
        self.normalize = self.source.normalize or self.source.format == "net"  # as Hugin does
        self.as_written = holds_bounds or (self.source.weights and not self.normalize)
        if draft.suspicion:
            self.normalize = self.as_written = False
        self.positions = {
            name: {state: position for position, state in enumerate(states)}
            for name, states in self.states.items()
        }
        self.entries = self.gate_bits = 0
        self.rows: dict[tuple[str, ...], tuple[fmpq, ...]] = {}
        self.wrong_sums: list[tuple[str, tuple[fmpq, ...], int]] = []  # each with its name and line

    def read(self, table: DraftTable) -> list[Rows]:
        """Return the rows of each table that is given. They mean nothing after a problem."""
        width = len(self.states[table.child])
        sizes = [len(self.states.get(parent, ())) for parent in table.parents]
        entries = width * math.prod(sizes) * max(len(table.flat), 1)
        try:
            if not all(sizes):
                raise ModelError(f"{table.child!r} is discrete, and has a continuous parent.")
            if self.entries + entries > MAX_ENTRIES:
                raise _too_large(table, f"{MAX_ENTRIES:,} entries")
            self.entries += entries
            if table.outcomes:
                return [self._deterministic(table, table.outcomes, width, math.prod(sizes))]
            if table.parameters:
                return [self._noisy_max(table, table.parameters, width, sizes)]
            tables = [self._listed(table, flat, width, sizes) for flat in table.flat]
            return tables or [self._listed(table, None, width, sizes)]
        except (FormatError, ModelError) as error:
            fault = error
        self.draft.report(fault, table.line)
        return [()]

    def _listed(self, table: DraftTable, flat: Words | None, width: int, sizes: list[int]) -> Rows:
        height, given = math.prod(sizes), self._labelled(table)
        agrum_order = first_parent_fastest(sizes) if table.agrum_sign else range(height)
        if flat:
            order = agrum_order if self.source.row_order == "agrum" else range(height)
            given = itertools.chain(enumerate(_cut(table, flat, "number", order, width)), given)
        rows: dict[int, tuple[fmpq, ...]] = {}
        for index, (numbers, line) in given:
            if index in rows:
                self.draft.report(f"{self._describe(table, index)} is given twice.", line)
            rows[index] = self._values(table, index, numbers, line)
        default = self._values(table, "default", *table.default) if table.default else ()
        if len(rows) < height and not table.default:
            first = self._describe(table, next(i for i in range(height) if i not in rows))
            more = height - len(rows) - 1
            others = f", with {more:,} more of its {height:,} rows" if more else ""
            raise ModelError(f"The table of {table.child!r} lacks {first}{others}.")
        ordered = tuple(map(rows.get, range(height), itertools.repeat(default)))
        is_in_doubt = table.agrum_sign and not self.source.row_order
        if is_in_doubt and ordered != tuple(ordered[index] for index in agrum_order):
            raise FormatError(
                f"{table.agrum_sign}, and the table of {table.child!r} differs between aGrUM's "
                "row order and the standard one. Pass row_order='agrum' or row_order='standard' "
                "(--row-order on the command line)."
            )
        return ordered

    def _deterministic(self, table: DraftTable, outcomes: Words, width: int, height: int) -> Rows:
        zero, one, certain = fmpq(0), fmpq(1), dict[str, tuple[fmpq, ...]]()
        for (state,), line in _cut(table, outcomes, "state", range(height), 1):
            if state not in certain:
                if (at := self.positions[table.child].get(state)) is None:
                    self.draft.report(self._unknown_state(state, table.child), line)
                certain[state] = tuple(one if k == at else zero for k in range(width))
        return tuple(map(certain.__getitem__, outcomes.texts))

    def _noisy_max(self, table: DraftTable, words: Words, width: int, sizes: list[int]) -> Rows:
        given = enumerate(_cut(table, words, "parameter", range(sum(sizes) + 1), width), 1)
        rows = tuple(self._values(table, f"row {k} of the noisy-max", *row) for k, row in given)
        if not all(rows):
            return ()
        causes = noisy_max_causes(table, rows, sizes)
        self.gate_bits += gate_bits(causes)
        if self.gate_bits > MAX_GATE_BITS:
            raise _too_large(table, f"{MAX_GATE_BITS >> 23} MiB for noisy-max gates")
        return noisy_max_rows(causes)

    def _labelled(self, table: DraftTable) -> Iterator[tuple[int, DraftRow]]:
        """Yield each labelled row with its position in the table."""
        axes = [(self.positions[parent], len(self.states[parent])) for parent in table.parents]
        for label, row in table.labelled:
            index = 0
            try:
                for state, (positions, size) in zip(label, axes, strict=True):
                    index = index * size + positions[state]
            except (KeyError, ValueError):
                self._report_label(table, label, row[1])
            else:
                yield index, row

    def _report_label(self, table: DraftTable, label: Sequence[Name], line: int) -> None:
        if len(label) != len(table.parents):
            counts = f"{counted(len(label), 'state')}, for {counted(len(table.parents), 'parent')}"
            self.draft.report(f"A row of {table.child!r} is labelled with {counts}.", line)
        elif self.holds_bounds and not table.default:
            # aGrUM's own pairs have such rows. Without a default, none can hide a typing error.
            note = "A row for a state that does not exist was ignored."
            self.draft.notes.append(f"{self.source.place(line)}: {note}")
        else:
            pairs = zip(label, table.parents, strict=True)
            state, parent = next((s, p) for s, p in pairs if s not in self.positions[p])
            self.draft.report(self._unknown_state(state, parent), line)

    def _unknown_state(self, state: Name, variable: Name) -> str:
        hint = self.draft.hint(state, self.states[variable])
        return f"{state!r} is not a state of {variable!r}.{hint}"

    def _values(
        self, table: DraftTable, index: int | str, numbers: tuple[str, ...], line: int
    ) -> tuple[fmpq, ...]:
        """Read the row at `index`, which is a position or a description."""
        if len(numbers) != (width := len(self.states[table.child])):
            name, states = self._describe(table, index), counted(width, "state")
            count = counted(len(numbers), "number")
            self.draft.report(f"{name} has {count}, but {table.child!r} has {states}.", line)
            return ()
        if known := self.rows.get(numbers):
            return known
        try:
            values = tuple(map(self.source.parse_number, numbers))
        except ModelError as error:
            self.draft.report(FormatError(f"In {self._describe(table, index)}: {error}"), line)
            return ()
        if (sum(values) != 1 and not self.as_written) or min(values) < 0:
            self.wrong_sums.append((name := self._describe(table, index), values, line))
            try:
                values, adjustment = normalize_row(values, name, self.normalize)
                self.draft.adjustments.append(adjustment)
            except ModelError as error:
                self.draft.report(error, line)
                values = ()
        self.rows[numbers] = values
        return values

    def _describe(self, table: DraftTable, index: int | str) -> str:
        if isinstance(index, str):
            return f"P({table.child} | {index})" if table.parents else f"P({table.child})"
        return describe_row(table.child, row_states(self.draft, table, index).items())

    def recognise_bounds(self) -> None:
        """Say that the file is one of an aGrUM pair, if its rows all miss 1 on the same side.

        Rescaling bounds would give a network that nobody meant, so this replaces that advice.
        """
        draft, has_failed = self.draft, bool(self.draft.problems.found)
        wrong = [row for row in self.wrong_sums if abs(sum(row[1]) - 1) > _MORE_THAN_ROUNDING]
        sides = {"maxima" if sum(values) > 1 else "minima" for _, values, _ in wrong}
        if len(sides) != 1 or not all(0 <= p <= 1 for _, values, _ in wrong for p in values):
            return
        name, values, line = wrong[0]
        is_named = _NAMED_AS_BOUNDS.search(os.path.basename(self.source.name))
        is_widespread = has_failed and len(wrong) > 1 and 2 * len(wrong) >= len(self.rows)
        has_default_roots = any(table.default and not table.parents for table in draft.tables)
        if is_named or (has_default_roots and (is_widespread or sum(values) == 0)):
            message = (
                f"{name} sums to {rounded_decimal(sum(values), 6)}, and no row misses 1 on the "
                f"other side. This file probably holds the {sides.pop()} of an aGrUM pair, which "
                "is a credal network. Read both files with credal_exact.read(low, upper=high), or "
                "credal-exact with --upper."
            )
            if has_failed:
                raise ModelError(message, self.source.place(line))
            draft.notes.append(f"{self.source.place(line)}: {message}")


def row_states(draft: Draft, table: DraftTable, index: int) -> dict[Name, Name]:
    """Return the state of each parent in the row at `index`, with the last parent fastest."""
    given = {}
    for parent in reversed(table.parents):
        index, position = divmod(index, len(draft.states[parent]))
        given[parent] = draft.states[parent][position]
    return dict(reversed(given.items()))


def first_parent_fastest(sizes: Sequence[int]) -> list[int]:
    """For each row in the standard order, give its position when the first parent is fastest.

    >>> first_parent_fastest([2, 3])
    [0, 2, 4, 1, 3, 5]
    """
    positions, stride = [0], 1
    for size in sizes:
        positions = [position + stride * state for position in positions for state in range(size)]
        stride *= size
    return positions


def _too_large(table: DraftTable, limit: str) -> FormatError:
    return FormatError(f"The table of {table.child!r} passes the limit of {limit}.")


def _cut(
    table: DraftTable, words: Words, noun: str, order: Sequence[int], width: int
) -> Iterator[DraftRow]:
    """Yield the rows of a flat list of `words`, taking them at the positions in `order`."""
    (texts, lines), height = words, len(order)
    if len(texts) != height * width:
        shape = f" ({counted(height, 'row')} of {width})" if width > 1 else ""
        count = f"{counted(len(texts), noun)}, but needs {height * width:,}{shape}"
        raise ModelError(f"The table of {table.child!r} has {count}.")
    for at in order:
        if table.child_slowest:
            yield tuple(texts[at::height]), lines[at]
        else:
            yield tuple(texts[at * width : (at + 1) * width]), lines[at * width]
