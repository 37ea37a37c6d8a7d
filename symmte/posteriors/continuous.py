"""The posterior of one continuous variable."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from _exact_core.aliases import Labelled, NumberLike, StateLike
from _exact_core.errors import QueryError, asking
from _exact_core.labels import is_pandas
from symmte.algebra.intervals import HIGHEST, LOWEST
from symmte.algebra.potentials import Array
from symmte.algebra.trees import Point
from symmte.algebra.variables import Continuous, to_exact
from symmte.engine import univariate
from symmte.engine.distribution import Distribution
from symmte.engine.symbolic_points import by_cases, point_cases
from symmte.model.values import to_value
from symmte.numbers.constants import ONE, ZERO, Exact
from symmte.numbers.signs import is_zero, sign, to_float
from symmte.posteriors.joint import Posterior, present

if TYPE_CHECKING:
    import pandas
    from sympy import Expr


class ContinuousPosterior(Posterior, of=Continuous):
    """The posterior of one continuous variable.

    >>> import sympy, symmte
    >>> net, x = symmte.Network(), sympy.Symbol("x")
    >>> _ = net.add_continuous(x, (0, 1), 2 * x)
    >>> posterior = net.query(x)
    >>> posterior.pdf(0.25), posterior.cdf(0.5), posterior.cdf([0.5, 1])
    (1/2, 1/4, array([0.25, 1.  ]))
    >>> posterior.quantile(0.01), posterior.median(), posterior.mode()
    (1/10, sqrt(2)/2, 1)
    >>> posterior.credible_interval(0.5)
    (1/2, sqrt(3)/2)
    """

    @property
    def variable(self) -> Continuous:
        """The variable whose posterior this is."""
        assert isinstance(self.variables[0], Continuous)
        return self.variables[0]

    @property
    def atoms(self) -> dict[Expr, Expr]:
        """The values that have a probability of their own, with that probability.

        It is empty for a posterior that has a density. If it is not, `pdf` is the density of the
        rest of the mass. Every other method includes the atoms.

        >>> import sympy, symmte
        >>> net, x = symmte.Network(), sympy.Symbol("x")
        >>> _ = net.add_continuous(x, (0, 4), 0.25)
        >>> _ = net.add_deterministic("Excess", sympy.Max(x - 1, 0))
        >>> net.query("Excess").atoms
        {0: 1/4}
        """
        if len(self.cases) > 1:
            _ = self.distribution  # which says that symbols must have values
        return {self._present(x): self._present(mass) for x, mass in self.cases[0][1].atoms}

    def pdf(self, x: ArrayLike | NumberLike | Labelled[StateLike]) -> Expr:
        """Return the density at a number or a symbol. An array of numbers gives floats."""
        if isinstance(x, Mapping):
            return super().pdf(x)
        return self._along(x, lambda case, at: case.density({self.variable: at}), ZERO)

    def cdf(self, x: ArrayLike | NumberLike) -> Expr:
        """Return P(X ≤ x) for a number or a symbol. An array of numbers gives floats."""
        return self._along(x, univariate.cdf, ONE)

    def _along(
        self, x: object, question: Callable[[Distribution, Point], Exact], last: Exact
    ) -> Expr:
        """Ask about a point. The answer is 0 at −∞ and `last` at +∞."""

        def ask(case: Distribution, x: object) -> Exact:
            if x in (math.inf, -math.inf):
                return last if x > 0 else ZERO
            point = to_value(self.variable, x)
            assert isinstance(point, Point)
            return question(case, point)

        if isinstance(x, np.ndarray | list | tuple | range) or is_pandas(x):
            case, points = self.distribution, np.asarray(x)
            return np.reshape([to_float(ask(case, each)) for each in points.flat], points.shape)
        if not getattr(x, "free_symbols", None):
            return self._answer(lambda case: ask(case, x))
        symbol = Point(to_exact(x), ZERO)

        def as_function(case: Distribution) -> Expr:
            cuts = tuple(sorted({LOWEST, HIGHEST, *univariate.cuts_of_cdf(case)}))
            cells = point_cases(symbol, cuts)
            return by_cases([(when, present(question(case, at))) for when, at in cells])

        return by_cases([(when, as_function(case)) for when, case in self.cases])

    @asking()
    def quantile(self, probability: NumberLike) -> Expr:
        """Return the least x with cdf(x) ≥ `probability`, as a certified number.

        A probability outside [0, 1], or a posterior with symbols, raises `QueryError`.
        """
        return self._quantile(to_exact(probability))

    def _quantile(self, level: Exact) -> Expr:
        if (value := univariate.quantile(self.distribution, level)) is not None:
            return self._present(value)
        infinity = -math.inf if is_zero(level) else math.inf
        return infinity * self._present(ONE)

    def median(self) -> Expr:
        """Return the quantile of 1/2."""
        return self.quantile("1/2")

    def mode(self) -> Expr:
        """Return the heaviest atom, or else the leftmost point where the density is highest."""
        return self._present(univariate.mode(self.distribution))

    @asking()
    def credible_interval(self, probability: NumberLike = 0.95) -> tuple[Expr, Expr]:
        """Return the interval that holds `probability` and leaves equal tails."""
        level = to_exact(probability)
        if sign(level) < 0 or sign(level - 1) > 0:
            raise QueryError("The probability of a credible interval must be from 0 to 1.")
        return self._quantile((1 - level) / 2), self._quantile((1 + level) / 2)

    def to_frame(self) -> pandas.DataFrame:
        """Return a pandas DataFrame with one row: the "mean" and the "variance", as floats."""
        import pandas

        return pandas.DataFrame([self.to_numpy()], [""], ["mean", "variance"])

    def to_numpy(self) -> Array:
        """Return an array of two floats: the mean and the variance."""
        return np.array([to_float(value) for value in self._moments().values()])

    def _moments(self) -> dict[str, Exact]:
        case, identity = self.distribution, self._identity(None)
        return {"mean": case.expectation(identity), "variance": case.covariance(identity, identity)}

    def _summary(self, write: Callable[[Exact], str]) -> str:
        return ", ".join(f"{name} {write(value)}" for name, value in self._moments().items())
