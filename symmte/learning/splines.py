"""A density for a sample, by maximum likelihood, with its size chosen by BIC.

The logarithm of the density is a broken line, to which a parabola may be added across the sample.
So each piece is one exponential or a part of a normal curve, and both tails are exponentials. The
likelihood of such a family is concave. Its knots are added and removed one at a time, as in the
logspline method of Kooperberg and Stone.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from symmte.model.fitted_pieces import Floats

_SLOPE, _PARABOLA, _FIRST_KNOT = 0, 1, 2  # the columns of the basis
_GUARD = 0.25  # the weight of the invented value beyond each extreme, which keeps the tails wide
_RECORDS_PER_PARAMETER, _MAX_PARAMETERS, _PATIENCE = 5, 16, 2
_MAX_DEVIATIONS = 30  # across the sample; a narrower parabola would need too many pieces

# Double exponential quadrature on [0, 1] and on [0, ∞), which follows even a very steep decay.
_T, _S = np.arange(-11, 12) / 4, np.arange(-22, 19) / 6
_INNER, _OUTER = 1 / (1 + np.exp(-np.pi * np.sinh(_T))), np.exp(np.pi / 2 * np.sinh(_S))
_INNER_WEIGHTS = np.pi / 4 * np.cosh(_T) * _INNER * (1 - _INNER)
_OUTER_WEIGHTS = np.pi / 12 * np.cosh(_S) * _OUTER


class Spline(NamedTuple):
    """The logarithm of a multiple of a density, in z = (x − centre) / spread.

    It is slope · z + curvature · z² + Σ bend · max(z − knot, 0). Beyond `ends`, z² goes on as its
    tangent.
    """

    centre: float
    spread: float
    ends: tuple[float, float]
    slope: float
    curvature: float
    knots: Floats
    bends: Floats

    def __call__(self, z: Floats) -> Floats:
        """Evaluate at standardised points."""
        coefficients = np.concatenate([[self.slope, self.curvature], self.bends])
        return np.asarray(_basis(z, self.ends, self.knots) @ coefficients)


def _basis(z: Floats, ends: tuple[float, float], knots: Floats) -> Floats:
    inside = np.clip(z, *ends)
    return np.column_stack([z, inside * (2 * z - inside), np.maximum(z[:, None] - knots, 0)])


class _Model(NamedTuple):
    bic: float
    columns: list[int]
    coefficients: Floats
    shares: Floats  # of the mass, at each node of the quadrature


def fit_spline(values: Floats, margin: float) -> Spline:
    """Fit rising values that have no ties. The tails allow for values `margin` beyond them."""
    quarter = len(values) // 4
    below = values[0] - margin - 0.15 * (values[quarter] - values[0])
    above = values[-1] + margin + 0.15 * (values[-1] - values[-1 - quarter])
    points = np.concatenate([[below], values, [above]])
    weights = np.ones(len(points))
    weights[[0, -1]] = _GUARD
    centre = float(np.average(points, weights=weights))
    width = above - below  # in its units no square underflows
    spread = width * math.sqrt(np.average(((points - centre) / width) ** 2, weights=weights))
    sample = _Sample((points - centre) / spread, weights)
    best = sample.search([_SLOPE, _PARABOLA])
    if best.columns != [_SLOPE, _PARABOLA]:  # not plainly normal, so try plain exponentials too
        middle = int(abs(sample.knots - sample.z[len(points) // 2]).argmin())
        curvature = dict(zip(best.columns, best.coefficients, strict=True)).get(_PARABOLA, 0)
        is_narrow = np.ptp(sample.ends) * math.sqrt(2 * abs(curvature)) > _MAX_DEVIATIONS
        broken = sample.search([_SLOPE, _FIRST_KNOT + middle])
        best = broken if is_narrow or broken.bic <= best.bic else best
    full = np.zeros(len(sample.means))
    full[best.columns] = best.coefficients
    used = np.flatnonzero(bends := full[_FIRST_KNOT:])
    return Spline(centre, spread, sample.ends, full[0], full[1], sample.knots[used], bends[used])


class _Sample:
    """What the likelihood needs of a standardised sample, for all the knots that may be chosen."""

    def __init__(self, z: Floats, weights: Floats) -> None:
        self.z, self.size, self.ends = z, float(weights.sum()), (z[0], z[-1])
        self.knots = _candidates(z[1:-1])
        # The mean of max(z − knot, 0) comes from sums over the values above the knot.
        above = z.searchsorted(self.knots)
        counts, sums = (np.cumsum(each[::-1])[::-1][above] for each in (weights, weights * z))
        plain = weights @ _basis(z, self.ends, np.zeros(0))
        self.means = np.concatenate([plain, sums - counts * self.knots]) / self.size
        widths = np.diff(self.knots)[:, None]
        inner = (self.knots[:-1, None] + widths * _INNER).ravel()
        nodes = np.concatenate([self.knots[0] - _OUTER, inner, self.knots[-1] + _OUTER])
        lengths = [_OUTER_WEIGHTS, (widths * _INNER_WEIGHTS).ravel(), _OUTER_WEIGHTS]
        self.log_lengths = np.log(np.concatenate(lengths))
        self.basis = _basis(nodes, self.ends, self.knots)
        # A model can be nearly zero where the sample is not. Mixing in a histogram keeps the
        # variances, by which steps and scores are divided, from vanishing there.
        heights = -np.diff(counts)[:, None] * _INNER_WEIGHTS
        left, right = (np.exp(-_OUTER / d) * _OUTER_WEIGHTS / d for d in np.diff(z)[[0, -1]])
        self.histogram = np.concatenate([left, heights.ravel(), right]) / self.size
        far = _basis(np.array([z[0] - 1, z[0], z[-1], z[-1] + 1]), self.ends, self.knots)
        self.outward_slopes = far[[0, 3]] - far[[1, 2]]
        # The place of a knot is chosen too, and one at an extreme of the sample is fitted to it.
        self.costs = math.log(self.size) * np.r_[1, 1, np.full(len(self.knots), 1.5)]
        self.costs[[_FIRST_KNOT, -1]] *= 1.5

    def search(self, columns: list[int]) -> _Model:
        """Add knots while BIC improves, and then remove those that it can do without."""
        best = model = self._maximize(columns, _start(columns))
        limit = min(_MAX_PARAMETERS, 2 + self.size // _RECORDS_PER_PARAMETER)
        while len(model.columns) < min(limit, len(self.means) - 1, len(best.columns) + _PATIENCE):
            column, gain = self._most_promising(model)
            if gain < -0.5 * self.costs[column] and len(model.columns) == 2:
                break
            model = self._maximize([*model.columns, column], np.append(model.coefficients, 0))
            best = min(best, model, key=lambda each: each.bic)
        while len(best.columns) > 2 and (smaller := self._without_weakest(best)).bic < best.bic:
            best = smaller
        return best

    def _evaluate(self, columns: list[int], basis: Floats, theta: Floats) -> tuple[float, Floats]:
        """Return the mean log likelihood, and the share of the mass at each node."""
        if (self.outward_slopes[:, columns] @ theta > -1e-4).any():
            return -math.inf, self.log_lengths
        logs = basis @ theta + self.log_lengths
        masses = np.exp(logs - (top := logs.max()))
        total = masses.sum()
        return self.means[columns] @ theta - top - math.log(total), masses / total

    def _maximize(self, columns: list[int], theta: Floats) -> _Model:
        """Newton's method, with the step halved until the likelihood rises."""
        basis = self.basis[:, columns]
        value, shares = self._evaluate(columns, basis, theta)
        if value == -math.inf:
            theta = _start(columns)
            value, shares = self._evaluate(columns, basis, theta)
        for turn in range(60):
            gradient = self.means[columns] - shares @ basis
            covariance = _covariance(basis, shares + self.histogram / 4 ** (turn + 1))
            step = _solve(covariance, gradient)
            if not gradient @ step * self.size > 0.01:
                break
            for _ in range(40):
                if (trial := self._evaluate(columns, basis, theta + step))[0] > value:
                    theta, (value, shares) = theta + step, trial
                    break
                step = step / 2
            else:
                break
        return _Model(self.costs[columns].sum() - 2 * self.size * value, columns, theta, shares)

    def _most_promising(self, model: _Model) -> tuple[int, float]:
        """Return the knot with the best score statistic, and the fall in BIC that this predicts."""
        means = model.shares @ self.basis
        covariance = _covariance(self.basis, (model.shares + self.histogram) / 2)
        known = covariance[model.columns]
        explained = (known * _solve(known[:, model.columns], known)).sum(axis=0)
        variances = np.diag(covariance)
        scores = (self.means - means) ** 2 / (
            abs(variances - explained) + 1e-12 * variances + 1e-300
        )
        gains = self.size * scores - self.costs
        gains[[_PARABOLA, *model.columns]] = -np.inf
        return int(gains.argmax()), float(gains.max())

    def _without_weakest(self, model: _Model) -> _Model:
        """Remove the column with the least Wald statistic, and fit the others again."""
        covariance = _covariance(self.basis[:, model.columns], model.shares)
        inverse = _solve(covariance, np.eye(len(covariance)))
        losses = self.size * model.coefficients**2 / np.diag(inverse) - self.costs[model.columns]
        weakest = 1 + int(losses[1:].argmin())
        if losses[weakest] > self.costs[_SLOPE]:
            return model
        moved = inverse[weakest] * model.coefficients[weakest] / inverse[weakest, weakest]
        columns = [column for column in model.columns if column != model.columns[weakest]]
        return self._maximize(columns, np.delete(model.coefficients - moved, weakest))


def _start(columns: list[int]) -> Floats:
    """Return the coefficients of a standard normal curve, or else of a tent."""
    first = [0, -0.5] if columns[1] == _PARABOLA else [1, -2]
    return np.pad(first, (0, len(columns) - 2)).astype(float)


def _candidates(z: Floats) -> Floats:
    """Return the places where a knot may go: quantiles, denser towards the tails, and wide gaps."""
    tail = 0.1 / 3.0 ** np.arange(1, max(1, math.log(len(z) / 30, 3)))
    levels = np.concatenate([np.linspace(0, 1, 2 + min(15, len(z) // 4)), tail, 1 - tail])
    knots = z[np.round(levels * (len(z) - 1)).astype(int)]
    gaps = np.diff(z)
    wide = np.flatnonzero((gaps > (z[-1] - z[0]) / 10) & (len(z) > 8))
    return np.unique(
        np.concatenate([knots, *(z[i] + gaps[i] * np.array([0, 0.5, 1]) for i in wide)]).round(12)
    )


def _covariance(basis: Floats, shares: Floats) -> Floats:
    centred = basis - shares @ basis / shares.sum()
    return np.asarray((centred.T * shares) @ centred)


def _solve(covariance: Floats, right: Floats) -> Floats:
    """Solve with a little ridge, since neighbouring knots are nearly alike."""
    ridge = np.diag(1e-13 * np.diag(covariance) + 1e-300)
    return np.asarray(np.linalg.solve(covariance + ridge, right), float)
