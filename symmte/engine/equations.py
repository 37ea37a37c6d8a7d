"""Sampling when a deterministic variable is observed at a point, which chance would never hit.

Each sample guesses which argument of each maximum is the largest, and which piece of each choice
applies. The observations then are linear equations. Each is solved for its latest variable, which
is computed and not drawn. A sample whose guesses turn out wrong gets no weight.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple, cast

import numpy as np
from numpy.random import Generator

from _exact_core.aliases import Name
from _exact_core.budget import check_time
from _exact_core.errors import QueryError
from symmte.algebra.expressions import Choice, Linear, Maximum, Part, evaluate
from symmte.algebra.potentials import Array
from symmte.algebra.trees import Point, rational_value
from symmte.algebra.variables import Continuous
from symmte.engine.float_trees import Columns
from symmte.model.deterministic import Deterministic
from symmte.model.problem import Findings, Model


class Guess(NamedTuple):
    """The samples at `rows`, which make the same `picks`.

    `solved` gives some variables as functions of earlier ones. `held` names the observations that
    needed no solving, since they are on an atom. `log_weight` has the Jacobian, and undoes the
    chance of the picks.
    """

    rows: Array
    picks: Mapping[Maximum | Choice, int]
    solved: dict[str, Linear]
    held: frozenset[Name]
    log_weight: float


class _UndecidedError(Exception):
    """No pick has been made yet for the maximum or the choice that is its argument."""


class Equations:
    """The `guesses` of `size` samples, for the observed deterministic variables of a network."""

    def __init__(self, model: Model, findings: Findings, size: int, generator: Generator) -> None:
        self._position = model.position
        self._functions = {
            each.variable.name: each.expression
            for each in model.potentials
            if isinstance(each, Deterministic)
        }
        self._points = {
            v.name: (v, x) for v, x in findings.observed.items() if isinstance(x, Point)
        }
        self._observed = [name for name in self._functions if name in self._points]
        guesses = list(self._guesses(size, generator))
        # An observation on an atom outweighs any density.
        most = max([len(guess.held) for guess in guesses], default=0)
        self.guesses = [guess for guess in guesses if len(guess.held) == most]

    def _guesses(self, size: int, generator: Generator) -> Iterator[Guess]:
        pending: list[tuple[Array, dict[Maximum | Choice, int]]] = [(np.arange(size), {})]
        for rows, picks in pending:
            check_time()
            try:
                if len(rows) and (guess := self._solve(rows, picks)):
                    yield guess
            except _UndecidedError as error:
                options = len(_options(part := error.args[0]))
                drawn = generator.integers(options, size=len(rows))
                pending += [(rows[drawn == k], {**picks, part: k}) for k in range(options)]

    def _solve(self, rows: Array, picks: Mapping[Maximum | Choice, int]) -> Guess | None:
        """Solve the equations that some picks give, or return None if they contradict."""
        known: dict[Part, Linear] = {}

        def linear(part: Part) -> Linear:
            if not isinstance(part, str):
                if part not in picks:
                    raise _UndecidedError(part)
                return _options(part)[picks[part]].replaced(linear)
            if part in self._points:
                return Linear.of(rational_value(*self._points[part]))
            if part in self._functions and part not in known:
                known[part] = self._functions[part].replaced(linear)
            return known.get(part, Linear.of(part))

        solved: dict[str, Linear] = {}
        held, log_weight = set(), sum(math.log(len(_options(part))) for part in picks)
        for name in self._observed:
            zero = self._functions[name].replaced(linear) - linear(str(name))
            while zero.slopes.keys() & solved.keys():
                zero = zero.replaced(lambda part: solved.get(str(part), Linear.of(part)))
            if zero.slopes:
                latest = max(zero.slopes, key=self._position.__getitem__)
                solved[latest] = Linear.of(latest) - zero * (1 / zero.slopes[latest])
                log_weight -= math.log(abs(zero.slopes[latest]))
                variable, point = self._points[name]
                ends = [end.value for end in cast(Continuous, variable).span if end.is_finite]
                log_weight += math.log(2) * (point.value in ends)  # where there is only one side
            elif zero.constant:
                return None
            else:
                held.add(name)
        return Guess(rows, picks, solved, frozenset(held), log_weight)

    def solutions(self, name: Name, columns: Columns) -> tuple[Array, Array]:
        """Return the rows in which a variable is solved for, and its values there."""
        rows: list[Array] = [np.zeros(0, np.intp)]
        values: list[Array] = [np.zeros(0)]
        for guess in self.guesses:
            if line := guess.solved.get(str(name)):
                given: Columns = {other: columns[other][guess.rows] for other in line.slopes}
                rows.append(guess.rows)
                values.append(np.broadcast_to(evaluate(line, given), len(guess.rows)))
        return np.concatenate(rows), np.concatenate(values)

    def weigh(self, log_weights: Array, values: Columns) -> Array:
        """Add each guess's weight to those of its samples, if their `values` bear it out."""
        parts = {part for guess in self.guesses for part in guess.picks}
        actual = {part: _picked(part, values, len(log_weights)) for part in parts}
        result, ways = np.full(len(log_weights), -np.inf), set()
        for rows, picks, _, held, log_weight in self.guesses:
            for part, pick in picks.items():
                rows = rows[actual[part][rows] == pick]
            result[rows] = log_weights[rows] + log_weight
            ways |= {held} if (result[rows] > -np.inf).any() else set()
        if len(ways) > 1:
            raise QueryError(
                "The observations have no defined conditional. They can come about in ways that "
                "cannot be weighed against each other. Observe intervals instead of points."
            )
        return result


def _options(part: Maximum | Choice) -> list[Linear]:
    return list(part.arguments) if isinstance(part, Maximum) else [v for v, _ in part.pieces]


def _picked(part: Maximum | Choice, values: Columns, size: int) -> Array:
    """Return for each sample the first largest argument, or the first piece that applies."""
    if isinstance(part, Maximum):
        gaps = [evaluate(each - Linear.of(part), values) == 0 for each in part.arguments]
    else:
        gaps = [*(evaluate(when, values) for _, when in part.pieces[:-1]), np.True_]
    return np.asarray(np.argmax([np.broadcast_to(each, size) for each in gaps], axis=0))
