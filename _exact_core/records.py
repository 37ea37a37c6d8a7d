"""Reading a table of records: a pandas DataFrame, a mapping of columns, or a list of dicts."""

from __future__ import annotations

import math
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from _exact_core.aliases import EvidenceLike, Labelled, Name
from _exact_core.errors import ExactError, ModelError
from _exact_core.labels import is_pandas
from _exact_core.names import checked_names, in_order, is_missing, resolve
from _exact_core.rationals import to_rational

RecordsLike: TypeAlias = "Labelled[Iterable[object]] | Sequence[EvidenceLike] | Records"
# For each record, a position in some list of values, or MISSING.
Codes: TypeAlias = NDArray[np.intp]
MISSING = -1


@dataclass(frozen=True, eq=False)
class Column:
    """The values of one variable. `categories` are those that a pandas column declares, if any."""

    name: Name
    values: NDArray[np.generic]
    categories: list[object] | None = None

    @cached_property
    def distinct(self) -> tuple[list[object], Codes]:
        """The different values that occur, and the position among them of each record's value."""
        if self.values.dtype == object:
            found, codes = _distinct_objects(self.values.tolist())
        else:
            unique, codes = np.unique(self.values, return_inverse=True)
            found = list(unique)
        present = np.array([not is_missing(value) for value in found], bool)
        renumbered = np.where(present, present.cumsum() - 1, MISSING)
        return list(compress(found, present)), renumbered[codes]

    def floats(self) -> NDArray[np.float64]:
        """Return the values as floats, with NaN for those that are missing."""
        if self.values.dtype.kind in "biuf":
            return self.values.astype(float)
        found, codes = self.distinct
        try:
            numbers = [v if isinstance(v, float) else float(to_rational(v)) for v in found]
        except ModelError as error:
            raise ModelError(f"In the column {self.name}, {error}") from None
        return np.array([*numbers, math.nan])[codes]


def _distinct_objects(values: list[object]) -> tuple[list[object], Codes]:
    try:
        numbers = {value: number for number, value in enumerate(dict.fromkeys(values))}
    except TypeError:  # a cell holds a list of states or a likelihood, which has no hash
        return values, np.arange(len(values))
    types = set(map(type, values))
    if bool in types and types & {int, float}:  # a dict would take True for 1
        _, codes = _distinct_objects([(value, type(value)) for value in values])
        return [values[first] for first in np.unique(codes, return_index=True)[1]], codes
    return list(numbers), np.fromiter(map(numbers.__getitem__, values), np.intp, len(values))


@dataclass(frozen=True, eq=False)
class Records:
    """Columns of equal length. `index` labels the records: a DataFrame's index, or 0, 1, ..."""

    columns: dict[Name, Column]
    index: Sequence[Hashable]

    def __len__(self) -> int:
        return len(self.index)

    def record(self, number: int) -> dict[Name, object]:
        """Return the record at a position, with its missing values."""
        return {name: column.values[number] for name, column in self.columns.items()}

    @contextmanager
    def at(self, number: int) -> Iterator[None]:
        """Name the record at a position in any error of the block."""
        try:
            yield
        except ExactError as error:
            error.place = f"Row {self.index[number]}"
            raise

    def for_variables(self, variables: Collection[Name]) -> Records:
        """Name each column as a network names its variable. Any other column is an error."""
        names = [resolve(name, variables, "variable") for name in self.columns]
        columns = zip(checked_names(names, "columns"), self.columns.values(), strict=True)
        return Records(dict(columns), self.index)


def read_records(table: object) -> Records:
    """Read a DataFrame, a mapping from names to columns, or a list with a dict for each record.

    >>> records = read_records({"Rain": ["yes", None, "yes"], "Wind": [3, 5, 4]})
    >>> len(records), records.columns["Rain"].distinct
    (3, (['yes'], array([ 0, -1,  0])))
    """
    if isinstance(table, Records):
        return table
    if isinstance(table, list | tuple) and all(hasattr(record, "items") for record in table):
        records = [dict(record.items()) for record in table]
        names = dict.fromkeys(name for record in records for name in record)
        columns = [(name, [record.get(name) for record in records]) for name in names]
        return _assemble(columns, range(len(table)))
    if is_pandas(table) and table.ndim == 2:
        return _assemble(list(table.items()), table.index)  # type: ignore[arg-type]
    if not isinstance(table, Mapping):
        raise ModelError(f"A table is a DataFrame or a mapping of columns, not {table!r:.60}.")
    indexes = [column.index for column in table.values() if is_pandas(column)]
    if not all(index.equals(indexes[0]) for index in indexes):
        raise ModelError("The columns have different indexes. Join them in a DataFrame first.")
    return _assemble(list(table.items()), indexes[0] if indexes else None)  # type: ignore[arg-type]


def _assemble(given: Sequence[tuple[object, object]], index: Sequence[Hashable] | None) -> Records:
    names = checked_names([name for name, _ in given], "columns")
    columns = [_column(name, values) for name, (_, values) in zip(names, given, strict=True)]
    if index is None:
        index = range(len(columns[0].values) if columns else 0)
    for column in columns:
        if column.values.shape != (len(index),):
            raise ModelError(
                f"{column.name} has {column.values.size} values for {len(index)} records."
            )
    return Records(dict(zip(names, columns, strict=True)), index)


def _column(name: Name, values: object) -> Column:
    """Copy a column, so that later changes to the user's table do not reach it."""
    if is_pandas(values):
        categories = getattr(values.dtype, "categories", None)
        return Column(name, np.array(values), None if categories is None else list(categories))
    if type(values) is np.ndarray:
        return Column(name, values.copy())
    return Column(name, np.fromiter(in_order(values, f"values of {name}"), object))
