"""The functions that make ready-made conditionals."""

from __future__ import annotations

import math
from typing import TypeAlias, TypedDict, Unpack

import numpy as np
import sympy
from flint import fmpq

from _exact_core.aliases import NumberLike, VariableLike
from _exact_core.errors import ModelError
from _exact_core.rationals import to_rational
from symmte.algebra.expressions import Linear
from symmte.algebra.variables import Continuous, RangeLike, to_exact
from symmte.densities import shapes
from symmte.densities.fit import Fit, density_fit, probability_fit
from symmte.densities.linear import as_linear, density_around, probability_in
from symmte.densities.originals import OriginalLike, read_original
from symmte.densities.partition import Options, density_pieces, partition
from symmte.densities.scan import scan_probability
from symmte.densities.shapes import Shape
from symmte.model.fitted_pieces import FittedPiece, clipped
from symmte.model.mixed_tree import MixedTree
from symmte.numbers.constants import ONE, ZERO, is_symbolic
from symmte.numbers.signs import to_float
from symmte.symbolic.numbers import to_sympy

FormLike: TypeAlias = sympy.Expr | Linear  # a constant plus multiples of variables

MAX_EXACT_DEGREE = 500
_SHIFTED_REACH = 13  # of a normal with a linear mean, whose pieces multiply those of its parents
# Logarithms of zero and overflows are part of the work here, and are dealt with where they arise.
_quietly = np.errstate(all="ignore")


class FitOptions(TypedDict, total=False):
    """The options of a named fit, which `fit_density` explains."""

    tolerance: float | None
    reach: float | None
    pieces: int | None
    terms: int | None


def uniform(variable: VariableLike, range: RangeLike) -> MixedTree:
    """Return the uniform density on a bounded range. It is exact.

    >>> uniform("x", (0, 4))({"x": 1})
    1/4
    """
    return truncated_exponential(variable, range, 0)


def truncated_exponential(variable: VariableLike, range: RangeLike, rate: NumberLike) -> MixedTree:
    """Return the exact density proportional to exp(−rate · x). Any rate will do, or a symbol.

    >>> truncated_exponential("x", (0, sympy.oo), 2).expr
    Piecewise((2*exp(-2*x), x >= 0), (0, True))
    """
    x = _variable(variable, range)
    return MixedTree.from_sympy(sympy.exp(-to_sympy(to_exact(rate)) * x.symbol), [x]).normalized()


def normal(
    variable: VariableLike,
    range: RangeLike,
    mean: NumberLike | FormLike,
    sd: NumberLike,
    **options: Unpack[FitOptions],
) -> Fit:
    """Fit the normal density with this `mean` and standard deviation `sd`, cut to the range.

    The mean may be linear in continuous parents, as `10 - 2 * c` is. A range that would cut the
    shifted density is then refused, so leave it unbounded. The options and the other errors are
    those of `fit_density`.

    >>> fit = normal("x", (-10, 10), mean=0, sd=1)
    >>> fit.mass(), fit.relative_error < 1e-4
    (1, True)
    """
    shape = Shape(shapes.log_normal, (), (None, None), 0)
    x, scale = _variable(variable, range), _positive(sd, "sd")
    if (form := as_linear(mean)) is None:
        return _shifted(x, shape, _number(mean), scale, Options(**options))
    options["reach"] = options.get("reach") or _SHIFTED_REACH
    noise = _shifted(Continuous(x.name, None, None), shape, ZERO, scale, Options(**options))
    return density_around(form, x, noise)


def lognormal(
    variable: VariableLike,
    range: RangeLike,
    mu: NumberLike,
    sigma: NumberLike,
    **options: Unpack[FitOptions],
) -> Fit:
    """Fit the density of a variable whose logarithm has the mean `mu` and deviation `sigma`.

    The options and the errors are those of `fit_density`.

    >>> lognormal("x", (0, None), mu=0, sigma=0.5)({"x": 1}).evalf(3)
    0.798
    """
    if abs(log_median := float(_number(mu))) > 300:
        raise ModelError(f"mu is the mean of the logarithm, so {mu} is too far from 0.")
    shape = Shape(shapes.log_lognormal, (float(_positive(sigma, "sigma")),), (ZERO, None), 1)
    median = to_rational(math.exp(log_median))
    return _shifted(_variable(variable, range), shape, ZERO, median, Options(**options))


def gamma(
    variable: VariableLike,
    range: RangeLike,
    shape: NumberLike,
    scale: NumberLike,
    **options: Unpack[FitOptions],
) -> Fit:
    """Return the gamma density with the mean `shape` · `scale`. It is exact if the shape is whole.

    The options and the errors are those of `fit_density`.

    >>> gamma("x", (0, None), shape=2, scale=1).expr
    Piecewise((x*exp(-x), x >= 0), (0, True))
    """
    k = _positive(shape, "shape")
    standard = Shape(shapes.log_gamma, (float(k),), (ZERO, None), float(k))
    exact = FittedPiece(ZERO, None, ONE, rate=-ONE, level=-ONE, orders=(int(k) - 1, 0))
    x, unit = _variable(variable, range), _positive(scale, "scale")
    return _shifted(x, standard, ZERO, unit, Options(**options), exact if _are_whole(k) else None)


def beta(
    variable: VariableLike,
    range: RangeLike,
    a: NumberLike,
    b: NumberLike,
    **options: Unpack[FitOptions],
) -> Fit:
    """Return the beta density, stretched from [0, 1] to `range`. It is exact if a and b are whole.

    The options and the errors are those of `fit_density`.

    >>> beta("x", (0, 1), a=2, b=3)({"x": "1/2"})
    3/2
    """
    x, p, q = _variable(variable, range), _positive(a, "a"), _positive(b, "b")
    low, high = x.span.ends
    if low is None or high is None:
        raise ModelError(f"A beta density needs a bounded range for {x.name}.")
    shape = Shape(shapes.log_beta, (float(p), float(q)), (ZERO, ONE), float(p / (p + q)))
    exact = FittedPiece(ZERO, ONE, ONE / 2, ONE / 2, orders=(int(p) - 1, int(q) - 1))
    return _shifted(
        x, shape, low, high - low, Options(**options), exact if _are_whole(p, q) else None
    )


@_quietly
def logistic(
    variable: VariableLike | FormLike,
    range: RangeLike,
    midpoint: NumberLike,
    slope: NumberLike,
    **options: Unpack[FitOptions],
) -> Fit:
    """Fit p = 1 / (1 + exp(−slope · (x − midpoint))), for the row `[1 - p, p]` of a child.

    x may be a linear form of several parents, such as `3 * a - 2 * b`. The range is then that of
    the form. It may be unbounded. The options and the errors are those of `fit_probability`.

    >>> p = logistic("x", (None, None), midpoint=0, slope=1)
    >>> (1 - p)({"x": 100})
    exp(-100)
    """
    if form := _form_of(variable):
        return probability_in(form, logistic(str(form), range, midpoint, slope, **options))
    x, middle, rate = _variable(variable, range), _number(midpoint), _number(slope)
    original = shapes.logistic_original(x.name, float(middle), float(rate))
    settings = Options(**options)
    pieces = shapes.logistic_pieces(original, *x.span.ends, middle, rate, settings)
    return probability_fit(x, pieces, original, settings)


@_quietly
def fit_density(
    variable: VariableLike,
    range: RangeLike,
    density: OriginalLike,
    pieces: int | None = None,
    terms: int | None = None,
    *,
    tolerance: float | None = None,
    reach: float | None = None,
) -> Fit:
    """Fit an MTE of mass exactly 1 to `density`, cut to the range and rescaled.

    `density` is a sympy expression, a function of a float, or a scipy distribution. `tolerance` is
    the largest relative error, 1e-4 by default. Beyond `reach` deviations the fit is 0, and answers
    that depend on what lies there are refused. By default it reaches 20 deviations, or as far as an
    end of the range that is within 100.

    `pieces` and `terms` set the size instead, and make each piece a sum of plain exponentials. The
    tolerance then binds only if it is given too. A fit that misses its tolerance is a `ModelError`,
    and so is a density that is negative or has no finite mass.

    >>> from scipy import stats
    >>> fit_density("x", (0, None), stats.weibull_min(2)).relative_error < 1e-4
    True
    """
    x, options = _variable(variable, range), Options(pieces, terms, tolerance, reach)
    original = read_original(density, x.name, is_probability=False)
    fitted, reach = density_pieces(original, *x.span.ends, options)
    return density_fit(x, fitted, original, options, reach)


@_quietly
def fit_probability(
    variable: VariableLike | FormLike,
    range: RangeLike,
    probability: OriginalLike,
    pieces: int | None = None,
    terms: int | None = None,
    *,
    tolerance: float | None = None,
) -> Fit:
    """Fit an MTE within [0, 1] to a `probability` p, as a function on a bounded range.

    `probability` is a sympy expression, a function of a float, or a scipy distribution, which
    stands for its cdf. The tolerance holds for both p and 1 − p. The rest is as in `fit_density`.
    `variable` may be a linear form of several parents, and `range` is then that of the form.

    >>> from scipy import stats
    >>> probit = fit_probability("x", (-10, 10), stats.norm())
    >>> (1 - probit)({"x": 9}).evalf(3)
    1.13e-19
    """
    if form := _form_of(variable):
        names = {symbol.name for symbol in getattr(probability, "free_symbols", ())}
        if len(names) > 1 or names & {*form.slopes}:
            raise ModelError(f"Write {probability} in one new symbol, which stands for {form}.")
        z = min(names, default=str(form))
        return probability_in(
            form, fit_probability(z, range, probability, pieces, terms, tolerance=tolerance)
        )
    x, options = _variable(variable, range), Options(pieces, terms, tolerance)
    low, high = x.span.ends
    if low is None or high is None:
        raise ModelError(
            f"Of probabilities, only a logistic can do without a bounded range for {x.name}."
        )
    original = read_original(probability, x.name, is_probability=True)
    scan = scan_probability(original, float(low), float(high))
    return probability_fit(x, partition(original, scan, [(low, high)], options), original, options)


@_quietly
def _shifted(
    x: Continuous,
    shape: Shape,
    shift: fmpq,
    scale: fmpq,
    options: Options,
    exact: FittedPiece | None = None,
) -> Fit:
    """Return the density of x = shift + scale · z, where z has a standard shape."""
    low, high = (None if end is None else (end - shift) / scale for end in x.span.ends)
    is_exact = exact is not None and not options.is_sized
    if exact is not None and is_exact:
        pieces, reach = clipped(shapes.with_zeros([exact]), low, high), math.inf
    else:
        pieces, reach = shapes.shape_pieces(shape, low, high, options)
    fit = density_fit(x, pieces, shape.original(x.name), options, reach, shift, scale)
    if is_exact:
        fit.relative_error = fit.max_error = fit.integrated_error = 0.0
    return fit


def _form_of(variable: VariableLike | FormLike) -> Linear | None:
    return None if getattr(variable, "is_Symbol", False) else as_linear(variable)


def _variable(variable: VariableLike | FormLike, range: RangeLike) -> Continuous:
    if isinstance(variable, Linear) or _form_of(variable):
        raise ModelError(f"A density is of one variable, and {variable} is not one.")
    return Continuous.on(variable, range)


def _number(parameter: NumberLike | FormLike) -> fmpq:
    """Return a parameter as a rational. An irrational one is rounded to a float."""
    if is_symbolic(number := to_exact(parameter)):
        raise ModelError(f"A fit needs numbers, and {parameter} has a symbol.")
    return number if isinstance(number, fmpq) else to_rational(to_float(number))


def _positive(parameter: NumberLike, name: str) -> fmpq:
    if (number := _number(parameter)) <= 0:
        raise ModelError(f"The parameter {name} is {parameter}, which is not positive.")
    return number


def _are_whole(*parameters: fmpq) -> bool:
    return all(p.q == 1 for p in parameters) and sum(parameters) <= MAX_EXACT_DEGREE
