"""Crema's extensions of UAI: V-CREDAL lists each row's vertices, and H-CREDAL its constraints."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

from _exact_core.errors import FormatError
from _exact_core.formats.drafts import Draft
from _exact_core.formats.model import DiscreteNode
from _exact_core.formats.sources import Source
from _exact_core.formats.spelling import decimal_rows
from _exact_core.formats.table_builder import first_parent_fastest
from _exact_core.formats.uai import Stream, in_numbered_order, preamble_lines, read_preamble
from _exact_core.rationals import to_fraction, to_rational
from credal_exact.formats.tables import blank_nodes, finished, row_readers, vertex_table
from credal_exact.model.arrays import Row, over_common_denominator
from credal_exact.model.nodes import MAX_ROWS, Node
from credal_exact.model.polytopes import Polytope, Vertices
from credal_exact.model.rows import RowReader, constraints
from credal_exact.network import CredalNetwork

# A row without constraints costs an H-CREDAL file no bytes, so its size does not limit them.
MAX_IMPLIED_ENTRIES = 2_000_000


def file_order(shape: Sequence[int], row_order: str | None) -> list[int]:
    """For each row of a file, give its position when the last parent runs fastest.

    Crema twice takes an index apart with the first parent fastest, and puts it together with the
    last fastest.

    >>> [divmod(position, 2) for position in file_order((3, 2), "crema")]
    [(0, 0), (2, 0), (1, 1), (1, 0), (0, 1), (2, 1)]
    """
    if row_order not in (None, "crema", "standard"):
        raise FormatError(f"Here row_order is 'crema' or 'standard', not {row_order!r}.")
    if row_order == "standard":
        return list(range(math.prod(shape)))
    turned = first_parent_fastest(shape[::-1])
    return [turned[position] for position in turned]


def read_network(source: Source) -> CredalNetwork:
    """Read either kind of file. The error holds every problem up to one that stops the reading."""
    stream = Stream(source)
    kind = stream.need(re.compile("([VH])-CREDAL", re.I), "V-CREDAL or H-CREDAL")[1].upper()
    draft, nodes = read_preamble(stream), []
    blanks, parser = list(blank_nodes(draft)), _SetParser(stream, draft)
    draft.problems.raise_if_any()
    with draft.problems.at(source.name):
        for node, line in blanks:
            if math.prod(shape := list(map(len, node.parent_states))) > MAX_ROWS:
                message = f"Variable {node.name} passes the limit of {MAX_ROWS:,} rows."
                raise source.error(message, line)
            order = file_order(shape, source.row_order)
            readers = list(map(row_readers(draft, node).__getitem__, order))
            sets = map(parser.vertices, readers) if kind == "V" else parser.bounded(node, readers)
            rows = tuple(row for _, row in sorted(zip(order, sets, strict=True)))
            nodes.append(replace(node, rows=rows))
        stream.finish()
    return finished(draft, nodes)


class _SetParser:
    """Reads the sets that follow the preamble."""

    def __init__(self, stream: Stream, draft: Draft) -> None:
        self.stream, self.draft, self.implied_entries = stream, draft, 0
        self.fractions: dict[str, Fraction] = {}

    def _numbers(self, what: str, multiple: int) -> tuple[list[Fraction], list[int]]:
        """Read a count that is a multiple of `multiple`, and that many numbers with their lines."""
        stream = self.stream
        if (count := stream.integer(f"the count of numbers for {what}")) % multiple:
            raise stream.error(f"The count {count} for {what} is not a multiple of {multiple}.")
        texts, lines = stream.words(count, f"the {count:,} numbers of {what}")
        for text, line in zip(texts, lines, strict=True):
            if text not in self.fractions:
                self.fractions[text] = to_fraction(stream.source.number(text, line, what))
        return list(map(self.fractions.__getitem__, texts)), lines

    def vertices(self, reader: RowReader) -> tuple[Row, ...]:
        """Read the vertices of one row."""
        numbers, lines = self._numbers(reader.name, size := len(reader.states))
        if not numbers:
            self.draft.report(f"{reader.name} has no vertices.", self.stream.line)
        found = []
        for start in range(0, len(numbers), size):
            with self.draft.checking(lines[start]):
                found.append(reader.distribution(numbers[start : start + size]))
        return tuple(dict.fromkeys(found))

    def bounded(self, node: Node, readers: list[RowReader]) -> Iterator[Vertices]:
        """Read the constraints of all the rows of a node, and yield the set of each row."""
        size, width = len(node.states), len(node.states) * len(readers)
        self.implied_entries += size * width
        if self.implied_entries > MAX_IMPLIED_ENTRIES:
            limit = f"{MAX_IMPLIED_ENTRIES:,} numbers"
            raise self.stream.error(f"The vertices would pass the limit of {limit}.")
        matrix, lines = self._numbers(f"the matrix of variable {node.name}", width)
        bounds, _ = self._numbers(f"the bounds of variable {node.name}", 1)
        if (count := len(matrix) // width) != len(bounds):
            raise self.stream.error(f"There are {count} constraints but {len(bounds)} bounds.")
        statements: list[list[tuple[list[Fraction], str, Fraction]]] = [[] for _ in readers]
        first_lines: dict[int, int] = {}
        for start, bound in zip(range(0, len(matrix), width), bounds, strict=True):
            row, *others = {j // size for j in range(width) if matrix[start + j]} or {0}
            if others:
                message = f"A constraint of variable {node.name} links two rows."
                self.draft.report(message, lines[start])
            else:
                at = start + row * size
                statements[row].append((matrix[at : at + size], "<=", bound))
                first_lines.setdefault(row, lines[start])
        for row, reader in enumerate(readers):
            found: Vertices = ()
            with self.draft.checking(first_lines.get(row, self.stream.line)):
                found = reader.vertices(constraints(*statements[row]))
            yield found


def write_credal(net: CredalNetwork, kind: str, row_order: str | None) -> str:
    """Write a V-CREDAL or H-CREDAL file that reads back as the same sets, exactly."""
    for node in net.nodes.values():
        if node.kind == "extensive" and len(node.rows) > 1:
            raise FormatError(
                f"{kind} has separate rows, and the set of {node.name!r} is extensive. Write JSON."
            )
        if kind == "V-CREDAL" and not node.listed:
            raise FormatError(
                f"V-CREDAL lists vertices, and {node.name!r} has too many. Write JSON or H-CREDAL."
            )
    families = [DiscreteNode(n.name, n.states, n.parents, ()) for n in net.nodes.values()]
    lines = preamble_lines(kind, ordered := in_numbered_order(families))
    for node in (net.nodes[family.name] for family in ordered):
        order = file_order(list(map(len, node.parent_states)), row_order)
        in_order = replace(node, rows=tuple(node.rows[position] for position in order))
        lines += ["", *(_vertex_lines if kind == "V-CREDAL" else _constraint_lines)(in_order)]
    return "\n".join(lines) + "\n"


def _vertex_lines(node: Node) -> Iterator[str]:
    texts = iter(decimal_rows(vertex_table(node)))
    for row in node.rows:
        yield str(len(row) * len(node.states))
        yield from itertools.islice(texts, len(row))


def _constraint_lines(node: Node) -> list[str]:
    size, matrix, bounds = len(node.states), [], []
    for position, row in enumerate(node.rows):
        for constraint in Polytope(row).constraints():
            for coefficients, _, bound in constraint.half_spaces():
                integers = over_common_denominator([*coefficients, bound])[0]
                *left, right = map(str, map(to_rational, integers))  # str(int) has a size limit
                before, after = position * size, (len(node.rows) - position - 1) * size
                matrix.append(" ".join(["0"] * before + left + ["0"] * after))
                bounds.append(right)
    return [str(len(matrix) * len(node.rows) * size), *matrix, str(len(bounds)), " ".join(bounds)]
