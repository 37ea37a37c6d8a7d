"""The posteriors of one target, one for each row of a table."""

from __future__ import annotations

import math
import warnings
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from _exact_core.aliases import Name
from _exact_core.budget import time_limit
from _exact_core.errors import QueryError
from _exact_core.extras import require
from _exact_core.progress import Progress
from _exact_core.records import Records
from _exact_core.row_answers import RowAnswers
from symmte.algebra.potentials import Array
from symmte.algebra.variables import Discrete
from symmte.engine import queries
from symmte.model.evidence import read_findings
from symmte.model.problem import Model, Target
from symmte.numbers.reach import ReachError
from symmte.posteriors.joint import Posterior, labels_of, posterior

if TYPE_CHECKING:
    import pandas


class RowPosteriors(RowAnswers[Any]):
    """A sequence with the posterior for each row of a table, as `Network.query_many` returns it.

    Indexing gives the exact posterior of one row, and raises `ImpossibleEvidenceError` if that
    row is impossible. `to_frame` and `to_numpy` give floats for all rows, which is far faster.

    >>> from symmte import example
    >>> answers = example("garden").query_many("Rain", {"Soil": [1.5, None]})
    >>> answers[1]["yes"]
    3/10
    """

    def __init__(
        self,
        model: Model,
        target: Target,
        rows: Records,
        timeout: float | None,
        budget: int,
        progress: bool | None,
    ) -> None:
        super().__init__(rows, self._posterior)
        self._model, self._target = model, target
        self._timeout, self._budget, self._progress = timeout, budget, progress
        self._beyond_reach = ""  # why the first such row was refused

    def _posterior(self, row: dict[Name, object]) -> Posterior:
        model = self._model
        with time_limit(self._timeout):
            findings = read_findings(row, {variable.name: variable for variable in model.variables})
            [cases] = queries.posterior_cases(model, findings, [self._target], "lazy", self._budget)
        answer: Posterior = posterior(cases, model.position)
        return answer

    def to_frame(self) -> pandas.DataFrame:
        """Return the floats of `to_numpy` as a pandas DataFrame, with the index of the rows.

        The columns are labelled by the target's states, or else are "mean" and "variance".

        >>> from symmte import example
        >>> example("garden").query_many("Rain", {"Soil": [0.5, 1.5]}).to_frame().round(3)
        Rain     no    yes
        0     0.861  0.139
        1     0.488  0.512
        """
        require("pandas", "pandas", "A DataFrame")
        import pandas

        index = cast("pandas.Index", self._rows.index)
        return pandas.DataFrame(self.to_numpy(), index, labels_of(self._target))

    def to_numpy(self) -> Array:
        """Return an array with a row for each row of the table, and a column for each state.

        A continuous target has two columns, its mean and its variance. Each float has a proved
        relative error below 1e-12, unless it is too small for a float. An impossible row is NaN.
        So is one whose answer lies beyond the reach of a fit, and a warning names the first.

        >>> from symmte import example
        >>> example("garden").query_many("Rain", {"Soil": [1.5, 7]}).to_numpy().round(3)
        array([[0.488, 0.512],
               [  nan,   nan]])
        """
        values = self._floats.copy()
        if self._beyond_reach:
            warnings.warn(f"{self._beyond_reach} Such rows get no answer.", stacklevel=2)
        return values

    @cached_property
    def _floats(self) -> Array:
        from symmte.engine.batches import in_floats  # which loads numpy.random

        if len(self._target) > 1 and not all(isinstance(v, Discrete) for v in self._target):
            raise QueryError("Only a joint posterior of discrete variables is a table.")
        with time_limit(self._timeout), Progress(len(self), "rows", self._progress) as progress:
            values, is_open = in_floats(
                self._model, self._target, self._rows, self._budget, progress
            )
            values[is_open] = math.nan
            self._fill_singly(values, is_open, self._exactly, progress)
        return values

    def _exactly(self, row: int) -> Array | float:
        try:
            return self._posterior(self._rows.record(row)).to_numpy().ravel()
        except ReachError as error:
            self._beyond_reach = self._beyond_reach or f"Row {self._rows.index[row]}: {error}"
            return math.nan
