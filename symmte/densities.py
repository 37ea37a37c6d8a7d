"""Ready-made conditionals: exact ones, and MTE fits to other densities and to sigmoids.

Each function takes the variable, as a name or a symbol, and its `range` (low, high). It returns a
`MixedTree` to pass to `Network.add_continuous` or to put in a row of `Network.add_discrete`.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import sympy
from flint import fmpq

from _exact_core.errors import ModelError
from _exact_core.rationals import parse_rational
from symmte.algebra import trees
from symmte.algebra.enclosures import halves, lowest_below_zero
from symmte.algebra.intervals import AFTER, Span, cut
from symmte.algebra.leaves import Leaf, Monomial
from symmte.algebra.potentials import Array
from symmte.algebra.variables import Continuous, to_exact
from symmte.model.mixed_tree import MixedTree
from symmte.numbers.constants import ONE, is_symbolic
from symmte.numbers.domains import BALLS, EXACT
from symmte.numbers.signs import decimal, to_float
from symmte.paper import operations
from symmte.posteriors import present

__all__ = [
    "Fit",
    "beta",
    "fit_density",
    "fit_probability",
    "gamma",
    "logistic",
    "lognormal",
    "normal",
    "truncated_exponential",
    "uniform",
]

MAX_PIECES, MAX_TERMS = 1000, 11
_USUAL_PIECES, _USUAL_ERROR = 32, 0.001
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(200)
_MARGIN = fmpq(1, 10**12)  # of a piece's height, by which a fit stays clear of 0 and 1


class Fit(MixedTree):
    """An exact MTE that approximates another function, with the size of its error.

    `max_error` is the largest gap, and `integrated_error` is the integral of the gap: for a
    density, twice the total variation. Both are measured in floats, at 200 points a piece. A
    density is compared with the original cut to the range and rescaled; `original_mass` is what
    the original has within the range.
    """

    __slots__ = ("integrated_error", "max_error", "original_mass")

    max_error: float
    integrated_error: float
    original_mass: float

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, fitted with a largest error of {self.max_error:.2g}>"


def uniform(variable: Any, range: tuple[Any, Any]) -> MixedTree:
    """Return the uniform density."""
    return truncated_exponential(variable, range, 0)


def truncated_exponential(variable: Any, range: tuple[Any, Any], rate: Any) -> MixedTree:
    """Return the density proportional to exp(−rate · x). The rate may be negative or a symbol.

    >>> truncated_exponential("x", (0, sympy.oo), 2).expr
    Piecewise((2*exp(-2*x), x >= 0), (0, True))
    """
    x = Continuous(variable, *range)
    return MixedTree.from_sympy(sympy.exp(-present(to_exact(rate)) * x.symbol), [x]).normalized()


def normal(variable: Any, range: tuple[Any, Any], mean: float, sd: float, **options: int) -> Fit:
    """Fit a normal density. The options are those of `fit_density`.

    >>> fit = normal("x", (-4, 4), 0, 1)
    >>> fit.mass(), fit.max_error < 0.001
    (1, True)
    """
    return fit_density(variable, range, _scipy("norm", mean, sd).pdf, **options)


def lognormal(
    variable: Any, range: tuple[Any, Any], mu: float, sigma: float, **options: int
) -> Fit:
    """Fit the density of a variable whose logarithm has mean `mu` and deviation `sigma`."""
    return fit_density(
        variable, range, _scipy("lognorm", sigma, 0, np.exp(_float(mu))).pdf, **options
    )


def gamma(variable: Any, range: tuple[Any, Any], shape: float, scale: float, **options: int) -> Fit:
    """Fit a gamma density."""
    return fit_density(variable, range, _scipy("gamma", shape, 0, scale).pdf, **options)


def beta(variable: Any, range: tuple[Any, Any], a: float, b: float, **options: int) -> Fit:
    """Fit a beta density, stretched from [0, 1] to `range`."""
    low, high = (end.rank for end in Continuous(variable, *range).span)
    return fit_density(variable, range, _scipy("beta", a, b, low, high - low).pdf, **options)


def logistic(
    variable: Any, range: tuple[Any, Any], midpoint: float, slope: float, **options: int
) -> Fit:
    """Fit p = 1 / (1 + exp(−slope · (x − midpoint))), for the row ``[1 - p, p]`` of a child."""
    from scipy.special import expit

    midpoint, slope = _float(midpoint), _float(slope)
    return fit_probability(variable, range, lambda x: expit(slope * (x - midpoint)), **options)


def _float(parameter: Any) -> float:
    if is_symbolic(number := to_exact(parameter)):
        raise ModelError(f"A fit needs numbers, and {parameter} has a symbol.")
    return to_float(number)


def _scipy(name: str, *parameters: float) -> Any:
    import scipy.stats

    distribution = getattr(scipy.stats, name)(*map(_float, parameters))
    if np.isnan(distribution.support()[0]):
        raise ModelError("A scale or a shape of the density is not positive.")
    return distribution


def fit_density(
    variable: Any, range: tuple[Any, Any], density: Any, pieces: int | None = None, terms: int = 5
) -> Fit:
    """Fit an MTE density of mass exactly 1 to `density`, an expression or a function of a float.

    It is nowhere negative. Each piece is a constant and `terms` − 1 exponentials. Unless their
    number is given, `pieces` are added until the error is about 0.1%, up to 32 of them.
    """
    x = Continuous(variable, *range)
    parts = _fit_pieces(x, density, pieces, terms)
    mass = float(sum(part.weights @ part.target for part in parts))
    if not mass > 0:
        raise ModelError(f"The density has no mass within {x.span}.")
    leaves = [_above_zero(part.leaf, x.name, part) for part in parts]
    tree = _joined(x, parts, leaves)
    return _measured(trees.scale(tree, ONE / operations.total(tree, [x], EXACT)), x, parts, mass)


def fit_probability(
    variable: Any,
    range: tuple[Any, Any],
    probability: Any,
    pieces: int | None = None,
    terms: int = 5,
) -> Fit:
    """Fit an MTE that stays within [0, 1] to a probability that depends on `variable`."""
    x = Continuous(variable, *range)
    parts = _fit_pieces(x, probability, pieces, terms)
    if any((part.target > 1).any() for part in parts):
        raise ModelError("The probability to fit is above 1 somewhere.")
    leaves = []
    for part in parts:
        leaf = _above_zero(part.leaf, x.name, part)
        leaves.append(leaf * (1 / (1 + _shortfall(leaf * -1 + ONE, x.name, part))))
    return _measured(_joined(x, parts, leaves), x, parts, 1)


class _Piece(NamedTuple):
    span: Span
    leaf: Leaf
    points: Array
    weights: Array
    target: Array
    gaps: Array


def _is_close(parts: list[_Piece]) -> bool:
    weights, target, gaps = (
        np.concatenate(column) for column in list(zip(*parts, strict=True))[3:]
    )
    within = _USUAL_ERROR * target
    return bool(gaps.max() <= within.max() and weights @ gaps <= weights @ within)


def _fit_pieces(x: Continuous, function: Any, pieces: int | None, terms: int) -> list[_Piece]:
    """Halve the worst piece until there are enough. Halves share rates, so products stay short."""
    if not (x.span.low.is_finite and x.span.high.is_finite):
        raise ModelError(f"A fit needs a bounded range for {x.name}.")
    if not (pieces in (None, *range(1, MAX_PIECES + 1)) and 1 <= terms <= MAX_TERMS):
        raise ModelError(f"A fit has 1 to {MAX_PIECES} pieces, of 1 to {MAX_TERMS} terms each.")
    if isinstance(function, sympy.Expr):
        if {symbol.name for symbol in function.free_symbols} - {x.name}:
            raise ModelError(f"{function} has symbols other than {x.name}.")
        function = functools.partial(_value_of, function)
    unit = parse_rational(decimal(1 / (x.span.high.value - x.span.low.value), 2))
    fit = functools.partial(_fit_piece, x, np.vectorize(function, otypes=[float]), terms, unit)
    parts = [fit(x.span)]
    while len(parts) < (pieces or _USUAL_PIECES) and (pieces or not _is_close(parts)):
        worst = max(
            range(len(parts)), key=lambda position: parts[position].weights @ parts[position].gaps
        )
        parts[worst : worst + 1] = map(fit, halves(parts[worst].span))
    return parts


def _value_of(expr: Any, at: float) -> float:
    return float(expr.xreplace(dict.fromkeys(expr.free_symbols, sympy.Float(at))))


def _fit_piece(
    x: Continuous, function: Callable[[Array], Array], terms: int, unit: fmpq, span: Span
) -> _Piece:
    """Fit by least squares. The constant is among the terms, so the piece keeps its mass."""
    centre, width = span.inner_point(), span.high.value - span.low.value
    points = float(centre) + float(width) / 2 * _NODES
    weights, target = float(width) / 2 * _WEIGHTS, function(points)
    if not (np.isfinite(target) & (target >= 0)).all():
        at = points[np.argmin(np.where(np.isfinite(target), target, -np.inf))]
        raise ModelError(f"The function to fit is negative or not finite at {x.name}={at:.6g}.")
    step = unit * (x.span.high.value - x.span.low.value) / width
    rates = [step * ((k + 1) // 2) * (-1) ** k for k in range(terms)]
    basis = np.exp(np.outer(points - float(centre), [float(rate) for rate in rates]))
    root = np.sqrt(weights)
    solution = np.linalg.lstsq(basis * root[:, None], target * root)[0]
    leaf = Leaf.collect(
        (Monomial.of(x.name, 0, rate), to_exact(c) * EXACT.exp(-rate * centre))
        for rate, c in zip(rates, solution, strict=True)
    )
    return _Piece(span, leaf, points, weights, target, abs(basis @ solution - target))


def _shortfall(leaf: Leaf, name: str, piece: _Piece) -> fmpq:
    """Return a constant whose addition makes `leaf` non-negative on the piece."""
    margin = to_exact(float(f"{piece.target.max():.1e}")) * _MARGIN
    with BALLS:
        lowered = (leaf + -margin).map(BALLS.convert)
        found = lowest_below_zero(lowered, {name: piece.span}, BALLS.convert(margin), BALLS)
        return parse_rational(f"{-1.01 * float(found[0]):.3e}") if found else fmpq(0)


def _above_zero(leaf: Leaf, name: str, piece: _Piece) -> Leaf:
    return Leaf.sum([leaf, _shortfall(leaf, name, piece)])


def _joined(x: Continuous, parts: list[_Piece], leaves: list[Leaf]) -> trees.Tree:
    return trees.split(
        x, leaves, [x.span.low, *(cut(part.span.high.value, AFTER) for part in parts)]
    )


def _measured(tree: trees.Tree, x: Continuous, parts: list[_Piece], mass: float) -> Fit:
    fit = Fit(tree, [x])
    fit.max_error, fit.integrated_error, fit.original_mass = 0.0, 0.0, float(mass)
    for leaf, part in zip(trees.leaves(tree), parts, strict=True):
        with BALLS:
            in_balls = leaf.map(BALLS.convert)
            values = [
                float(in_balls.evaluate({x.name: BALLS.rational(at)}, BALLS)) for at in part.points
            ]
        gaps = abs(values - part.target / mass)
        fit.max_error = max(fit.max_error, float(gaps.max()))
        fit.integrated_error += float(part.weights @ gaps)
    return fit
