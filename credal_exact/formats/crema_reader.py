"""Crema's extensions of UAI: V-CREDAL lists each row's vertices, and H-CREDAL its constraints."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

from _exact_core.errors import FormatError, ModelError, Problems
from _exact_core.formats.drafts import Draft
from _exact_core.formats.structure import checked_structure
from _exact_core.formats.tokens import Words
from _exact_core.formats.uai import Stream, read_preamble
from _exact_core.rows import Adjustment, largest
from credal_exact.formats.crema_writer import file_order
from credal_exact.model.arrays import Row, exact
from credal_exact.model.nodes import MAX_ROWS, Node
from credal_exact.model.polytopes import Vertices
from credal_exact.model.rows import RowReader, constraints
from credal_exact.network import CredalNetwork

# A row without constraints costs an H-CREDAL file no bytes, so its size does not limit them.
MAX_IMPLIED_ENTRIES = 2_000_000


def read_credal(text: str, name: str, normalize: bool, row_order: str | None) -> CredalNetwork:
    """Read either kind of file. The error holds every problem up to one that stops the reading."""
    reader = _Reader(Stream(text, name), normalize, row_order)
    nodes = []
    with reader.problems.at(name):
        kind = reader.stream.take(1, "V-CREDAL or H-CREDAL").texts[0].upper()
        if kind not in ("V-CREDAL", "H-CREDAL"):
            raise reader.stream.error(f"Expected V-CREDAL or H-CREDAL, but found {kind[:40]!r}.")
        nodes = [reader.table(blank, kind) for blank in reader.graph()]
        reader.stream.finish()
    reader.problems.raise_if_any()
    return CredalNetwork.from_nodes(nodes, "", largest(reader.adjustments))


class _Reader:
    def __init__(self, stream: Stream, normalize: bool, row_order: str | None) -> None:
        self.stream, self.normalize, self.row_order = stream, normalize, row_order
        self.problems = Problems()
        self.adjustments: list[Adjustment | None] = []
        self.numbers: dict[str, Fraction] = {}
        self.implied_entries = 0

    def place(self, line: int) -> str:
        return f"{self.stream.name}:{line}"

    def graph(self) -> list[Node]:
        """Read the sizes and the scopes, as nodes that have no rows yet."""
        draft = Draft(self.stream.name)
        read_preamble(self.stream, draft)
        variables, tables = checked_structure(draft)
        draft.problems.raise_if_any()
        blanks = []
        for name, variable in variables.items():
            parents, line = tables[name].parents, tables[name].line
            given = tuple(variables[parent].states for parent in parents)
            if math.prod(map(len, given)) > MAX_ROWS:
                raise draft.error(f"Variable {name} passes the limit of {MAX_ROWS:,} rows.", line)
            blanks.append(Node(name, variable.states, parents, given, ()))
        return blanks

    def table(self, blank: Node, kind: str) -> Node:
        """Read the rows of a node."""
        order = file_order(list(map(len, blank.parent_states)), self.row_order)
        names = blank.row_names()
        readers = [
            RowReader(names[i], blank.states, self.normalize, self.adjustments) for i in order
        ]
        sets = (
            map(self.vertices, readers) if kind == "V-CREDAL" else self.constraints(blank, readers)
        )
        return replace(blank, rows=tuple(row for _, row in sorted(zip(order, sets, strict=True))))

    def counted(self, what: str, multiple: int) -> tuple[list[Fraction], Words]:
        """Read a count, which must be a multiple of `multiple`, and that many numbers."""
        count = self.stream.integer(f"the count of numbers for {what}")
        if count % multiple:
            raise self.stream.error(
                f"The count {count} for {what} is not a multiple of {multiple}."
            )
        words = self.stream.take(count, f"the {count:,} numbers of {what}")
        for text, line in zip(*words, strict=True):
            if text not in self.numbers:
                try:
                    self.numbers[text] = exact(text)
                except ModelError as error:
                    raise FormatError(f"In {what}: {error}", self.place(line)) from None
        return list(map(self.numbers.__getitem__, words.texts)), words

    def vertices(self, reader: RowReader) -> tuple[Row, ...]:
        size = len(reader.states)
        numbers, words = self.counted(reader.name, size)
        if not numbers:
            self.problems.add(
                ModelError(f"{reader.name} has no vertices."), self.place(self.stream.line)
            )
        found = []
        for start in range(0, len(numbers), size):
            with self.problems.at(self.place(words.lines[start])):
                found.append(reader.distribution(numbers[start : start + size]))
        return tuple(dict.fromkeys(found))

    def constraints(self, node: Node, readers: list[RowReader]) -> Iterator[Vertices]:
        size, width = len(node.states), len(node.states) * len(readers)
        self.implied_entries += size * width
        if self.implied_entries > MAX_IMPLIED_ENTRIES:
            raise self.stream.error(
                f"The vertices would pass the limit of {MAX_IMPLIED_ENTRIES:,} numbers."
            )
        matrix, words = self.counted(f"the matrix of variable {node.name}", width)
        bounds, _ = self.counted(f"the bounds of variable {node.name}", 1)
        if len(bounds) * width != len(matrix):
            raise self.stream.error(
                f"There are {len(matrix) // width} constraints but {len(bounds)} bounds."
            )
        statements: list[list[tuple[list[Fraction], str, Fraction]]] = [[] for _ in readers]
        lines: dict[int, int] = {}
        for start, bound in zip(range(0, len(matrix), width), bounds, strict=True):
            row, *others = {j // size for j in range(width) if matrix[start + j]} or {0}
            if others:
                message = f"A constraint of variable {node.name} links two rows."
                self.problems.add(ModelError(message), self.place(words.lines[start]))
                continue
            statements[row].append(
                (matrix[start + row * size : start + (row + 1) * size], "<=", bound)
            )
            lines.setdefault(row, words.lines[start])
        for row, reader in enumerate(readers):
            found: Vertices = ()
            with self.problems.at(self.place(lines.get(row, self.stream.line))):
                found = reader.vertices(constraints(*statements[row]))
            yield found
