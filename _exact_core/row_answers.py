"""The answers to one question for each row of a table."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import TypeVar, overload

from _exact_core.aliases import Name
from _exact_core.errors import ExactError
from _exact_core.names import counted
from _exact_core.records import Records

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
        try:
            return self._answer(self._rows.record(position))
        except ExactError as error:
            raise type(error)(f"Row {self._rows.index[position]}: {error}") from None

    def __repr__(self) -> str:
        return f"<Answers for {counted(len(self), 'row')}>"
