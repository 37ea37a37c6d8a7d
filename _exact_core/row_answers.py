"""The answers to one question for each row of a table."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from _exact_core.aliases import Name
from _exact_core.errors import ImpossibleEvidenceError
from _exact_core.names import counted
from _exact_core.progress import Progress
from _exact_core.records import Column, Records

T = TypeVar("T")


class RowAnswers(Sequence[T]):
    """A sequence with an answer for each row of a table, computed when it is asked for.

    Indexing is by position, and raises the error of a row that has no answer. `answer` takes one
    row as evidence.

    >>> from _exact_core.records import read_records
    >>> answers = RowAnswers(read_records({"x": [1, 2, 3]}), lambda row: 10 * row["x"])
    >>> answers, answers[-1], answers[:2]
    (<Answers for 3 rows>, 30, [10, 20])
    """

    def __init__(self, rows: Records, answer: Callable[[dict[Name, object]], T]) -> None:
        self._rows, self._answer = rows, answer

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, position: int) -> T: ...
    @overload
    def __getitem__(self, position: slice) -> list[T]: ...
    def __getitem__(self, position: int | slice) -> T | list[T]:
        if isinstance(position, slice):
            return [self[each] for each in range(len(self))[position]]
        if not -len(self) <= operator.index(position) < len(self):
            raise IndexError(f"There is no row at position {position} among {len(self):,}.")
        with self._rows.at(position):
            return self._answer(self._rows.record(position))

    def _fill_singly(
        self,
        result: NDArray[np.generic],
        is_open: NDArray[np.bool_],
        answer: Callable[[int], ArrayLike],
        progress: Progress,
    ) -> None:
        """Answer each open row by itself, and equal rows once. Leave an impossible row as it is."""
        rows, first_alike = np.flatnonzero(is_open), dict[tuple[int, ...], int]()
        codes = [Column(name, c.values[rows]).distinct[1] for name, c in self._rows.columns.items()]
        for row, *key in np.column_stack([rows, *codes]).tolist():
            if (first := first_alike.setdefault(tuple(key), row)) != row:
                result[row] = result[first]
            else:
                with suppress(ImpossibleEvidenceError), self._rows.at(row):
                    result[row] = answer(row)
            progress.advance(1)

    def __repr__(self) -> str:
        return f"<Answers for {counted(len(self), 'row')}>"
