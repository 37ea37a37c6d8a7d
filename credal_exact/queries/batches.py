"""One question for each row of a table, and the scores of classifying the rows."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from _exact_core.aliases import Name
from _exact_core.budget import check_time, time_limit
from _exact_core.commands import format_table
from _exact_core.errors import BudgetExceededError, QueryError, asking
from _exact_core.extras import require
from _exact_core.progress import Progress
from _exact_core.records import MISSING, Codes, Column, Records, read_records
from _exact_core.row_answers import RowAnswers
from credal_exact.answers import Answer, decimal
from credal_exact.bounds import Options, make_job
from credal_exact.model.arrays import Array
from credal_exact.model.nodes import Node, Nodes
from credal_exact.queries import masses
from credal_exact.queries.masses import SOFT, Masses
from credal_exact.queries.questions import Findings, is_conservative, read_finding, read_findings

if TYPE_CHECKING:
    import pandas

# The most numbers that one array holds when many rows are worked on together.
_CHUNK_ENTRIES = 100_000
# The rows of one elimination. With more, dense networks would need too much memory.
_ELIMINATED_TOGETHER = 100


class Answers(RowAnswers[Answer]):
    """The answer to one query for each row of a table, as `CredalNetwork.query_many` returns it.

    Indexing by position gives the exact `Answer` for a row, or raises ImpossibleEvidenceError.
    `to_frame`, `to_numpy` and `classify` work on all rows together, which is much faster.

    >>> from credal_exact import example
    >>> example("slides").query_many("B", {"C": ["c", "~c", None]})
    <Answers for 3 rows>
    """

    def __init__(
        self, nodes: Nodes, target: Node, rows: object, missing: str, options: Options
    ) -> None:
        super().__init__(_read_rows(nodes, rows), self._query)
        self._nodes, self._target = dict(nodes), target
        self._missing, self._options = missing, options
        self._quiet = options | {"progress": False}  # for rows that share one bar
        make_job(Findings(nodes).problem([target]), {**options, "order": None})  # checks options
        blank, columns = SOFT if is_conservative(missing) else MISSING, self._rows.columns
        self._codes = {v: _codes(nodes[v], columns[v], self._rows, blank) for v in columns}

    def _query(self, row: dict[Name, object]) -> Answer:
        return read_findings(self._nodes, row, self._missing).answer(self._target, self._options)

    def _findings(self, row: int) -> Findings:
        return read_findings(self._nodes, self._rows.record(row), self._missing)

    def to_numpy(self) -> Array:
        """Return the bounds as floats, by row, by state, and as lower and then upper.

        Each float is the one nearest to the exact bound. An impossible row is NaN.
        """
        result = np.full((len(self), len(self._target.states), 2), np.nan)
        return self._fill(
            result, Masses.bounds, lambda row: row.answer(self._target, self._quiet).to_numpy()
        )

    def to_frame(self) -> pandas.DataFrame:
        """Return `to_numpy` as a DataFrame with the index of the rows.

        Each state has the two columns "lower" and "upper", as in `frame[state]["lower"]`.

        >>> from credal_exact import example
        >>> example("slides").query_many("B", {"C": ["c"]}).to_frame()["b"].round(3)
           lower  upper
        0  0.083  0.714
        """
        require("pandas", "pandas", "to_frame()")
        import pandas

        columns = pandas.MultiIndex.from_product([self._target.states, ["lower", "upper"]])
        values = self.to_numpy().reshape(len(self), len(columns))
        return pandas.DataFrame(values, cast("pandas.Index", self._rows.index), columns)

    def classify(self, criterion: str = "maximality") -> list[list[Name]]:
        """Return what `CredalNetwork.classify` would for each row. An impossible row gets [].

        >>> from credal_exact import example
        >>> example("slides").query_many("A", {"B": ["b"], "C": ["~c"]}).classify()
        [['~a']]
        """
        states = self._target.states

        def optimal(findings: Findings) -> Array:
            chosen = findings.classify(self._target, criterion, self._quiet)
            return np.array([state in chosen for state in states])

        result = np.zeros((len(self), len(states)), bool)
        self._fill(result, Masses.maximal if criterion == "maximality" else None, optimal)
        return [list(itertools.compress(states, row)) for row in result.tolist()]

    def _fill(
        self,
        result: Array,
        together: Callable[[Masses], Array] | None,
        alone: Callable[[Findings], Array],
    ) -> Array:
        """Fill in the rows with a closed form `together`, and each other distinct row `alone`."""
        options = self._options
        with (
            time_limit(options.get("timeout")),
            Progress(len(self), "rows", options.get("progress")) as progress,
        ):
            settled = np.zeros(len(self), bool)
            if together and options.get("method", "auto") == "auto":
                for chunk, found in self._masses():
                    result[chunk], settled[chunk] = together(found), True
                    progress.advance(len(chunk))
            self._fill_singly(result, ~settled, lambda row: alone(self._findings(row)), progress)
        return result

    def _masses(self) -> Iterator[tuple[Codes, Masses]]:
        """Yield the rows that need no search, a chunk at a time, with their masses."""
        nodes, target = self._nodes, self._target

        def chunks(chosen: Array, size: int) -> Iterator[tuple[Codes, dict[Name, Codes]]]:
            rows = np.flatnonzero(chosen)
            for start in range(0, len(rows), size):
                check_time()
                chunk = rows[start : start + size]
                yield chunk, {name: column[chunk] for name, column in self._codes.items()}

        if (near := masses.blanket_rows(nodes, target, self._codes, len(self))).any():
            size = 1 + _CHUNK_ENTRIES // (max(map(len, target.rows)) * len(target.states))
            for chunk, codes in chunks(near, size):
                yield chunk, masses.blanket_masses(nodes, target, codes, len(chunk))
        precise = masses.precise_rows(nodes, target, self._codes, len(self))
        with suppress(BudgetExceededError):  # the rows may still fit one at a time
            for chunk, codes in chunks(precise & ~near, _ELIMINATED_TOGETHER):
                yield chunk, masses.precise_masses(nodes, target, codes, len(chunk))


@asking()
def _read_rows(nodes: Nodes, rows: object) -> Records:
    return read_records(rows).for_variables(nodes)


def _codes(node: Node, column: Column, rows: Records, missing: int) -> Codes:
    """Return the position of the observed state in each row, or SOFT, or `missing`."""
    values, codes = column.distinct
    first = dict(zip(*np.unique(codes, return_index=True), strict=True))
    states = []
    for number, value in enumerate(values):
        with rows.at(first[number]):
            finding = read_finding(node, value)
        states.append(finding if isinstance(finding, int) else SOFT)
    return np.array([*states, missing])[codes]


class Scores(NamedTuple):
    """How well a credal classifier did, which may give several states for a row.

    `determinacy` is the share of rows that got one state, and `single_accuracy` the share of those
    in which it was right. Among the other rows, `set_accuracy` is the share whose states include
    the right one, and `set_size` is their mean number. These three are None if no row counts.

    A right answer with k states earns x = 1/k, and a wrong one 0. `discounted_accuracy` is the mean
    of x. `u65` and `u80` are the means of 1.6x − 0.6x² and 2.2x − 1.2x², which reward caution and
    can be compared with a precise classifier's accuracy (Zaffalon, Corani and Mauá, 2012).

    >>> from credal_exact import example
    >>> example("slides").score("A", {"A": ["a", "~a"]}).single_accuracy
    Fraction(1, 2)
    """

    determinacy: Fraction
    single_accuracy: Fraction | None
    set_accuracy: Fraction | None
    set_size: Fraction | None
    discounted_accuracy: Fraction
    u65: Fraction
    u80: Fraction

    def __repr__(self) -> str:
        return format(self)

    def __format__(self, spec: str) -> str:
        shown = ("-" if value is None else decimal(value, 4, spec) for value in self)
        return format_table([("score", "value"), *zip(self._fields, shown, strict=True)])


def score(
    nodes: Nodes, target: Node, rows: object, criterion: str, missing: str, options: Options
) -> Scores:
    """Classify each row by its other columns, and compare the result with that of `target`."""
    records = _read_rows(nodes, rows)
    others = dict(records.columns)
    if target.name not in others or not records:
        raise QueryError(f"Scores need some rows with the true state in the column {target.name}.")
    truths = _codes(target, others.pop(target.name), records, MISSING)
    if truths.min() < 0:
        row = records.index[int(truths.argmin())]
        raise QueryError(f"Row {row} has no one state of {target.name}.")
    answers = Answers(nodes, target, Records(others, records.index), missing, options)
    pairs = zip(answers.classify(criterion), truths.tolist(), strict=True)
    outcomes = [(len(guess), target.states[truth] in guess) for guess, truth in pairs]
    sets = [(size, right) for size, right in outcomes if size != 1]
    earned = [Fraction(right, size or 1) for size, right in outcomes]
    x, squares = (Fraction(sum(each**power for each in earned), len(earned)) for power in (1, 2))
    return Scores(
        determinacy=1 - Fraction(len(sets), len(outcomes)),
        single_accuracy=_mean([right for size, right in outcomes if size == 1]),
        set_accuracy=_mean([right for _, right in sets]),
        set_size=_mean([size for size, _ in sets]),
        discounted_accuracy=x,
        u65=(8 * x - 3 * squares) / 5,
        u80=(11 * x - 6 * squares) / 5,
    )


def _mean(values: Sequence[int]) -> Fraction | None:
    return Fraction(sum(values), len(values)) if values else None
