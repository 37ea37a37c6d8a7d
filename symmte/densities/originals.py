"""The function that a fit approximates. It is kept as a logarithm, which does not underflow."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, Protocol, TypeAlias, runtime_checkable

import mpmath
import numpy as np
import sympy

from _exact_core.errors import ModelError
from symmte.model.fitted_pieces import Floats

Curve: TypeAlias = Callable[[Floats], Floats]

_UNDERFLOW = 1e-300  # below this a float has too few digits
_NOISE = 4e-16  # of 1 − p, if p is a float
_DIGITS = (30, 90, 330)  # terms may cancel, so more are used until two results agree


@runtime_checkable
class ScipyDistribution(Protocol):
    """A continuous distribution of scipy.stats, such as `scipy.stats.gamma(3)`."""

    def logpdf(self, x: Floats, /) -> Floats: ...

    def logcdf(self, x: Floats, /) -> Floats: ...

    def support(self) -> tuple[float, float]: ...


OriginalLike: TypeAlias = sympy.Expr | ScipyDistribution | Callable[[float], float]


class Original(NamedTuple):
    """A function to fit, given by its logarithm, which is NaN where the function is undefined.

    A probability p also has `log_complement`, the logarithm of 1 − p. `noise` is their rounding.
    `quick` is a rough version for searching many points, and `landmarks` are points not to miss.
    """

    name: str
    log: Curve
    log_complement: Curve | None = None
    noise: float = 0
    quick: Curve | None = None
    landmarks: tuple[float, ...] = ()

    def bad_value(self, at: float) -> ModelError:
        """Return the error for a point where the function has no usable value."""
        wrong = "negative, above 1" if self.log_complement else "negative"
        return ModelError(f"The function to fit is {wrong} or not finite at {self.name}={at:.6g}.")

    def too_heavy(self) -> ModelError:
        """Return the error for a density with much mass, or infinite mass, however far out."""
        return ModelError(f"The density of {self.name} falls too slowly. Give it a bounded range.")


def read_original(function: OriginalLike, name: str, is_probability: bool) -> Original:
    """Read an expression, a function of a float, or a scipy distribution (its pdf, or its cdf)."""
    if isinstance(function, ScipyDistribution):
        return _from_scipy(function, name, is_probability)
    if isinstance(function, sympy.Expr | int | float):
        return _from_sympy(sympy.sympify(function, strict=True), name, is_probability)
    if not callable(function):
        raise ModelError(
            "The function to fit is a sympy expression, a function of a float or a continuous "
            f"scipy distribution, not {function!r:.60}."
        )
    quick = _on_arrays(function)
    values = quick or _point_by_point(function)

    def logarithm(found: Floats, points: Floats) -> Floats:
        if len(wrong := points[found < -32 * _NOISE * np.nanmax(abs(found), initial=1)]):
            raise original.bad_value(wrong[0])
        for point in () if is_probability else points[found < 0][:: 1 + len(points) // 100]:
            if _is_steady(values(_around(point))):
                raise original.bad_value(point)
        return np.log(np.where(found < _UNDERFLOW, 0, found))

    original = Original(
        name,
        lambda points: logarithm(values(points), points),
        (lambda points: logarithm(1 - values(points), points)) if is_probability else None,
        _NOISE,
        quick,
    )
    return original


def _from_scipy(distribution: ScipyDistribution, name: str, is_probability: bool) -> Original:
    try:
        support = distribution.support()
    except TypeError:
        raise ModelError("Give the scipy distribution its parameters, as in gamma(3).") from None
    if np.ndim(support[0]) or np.isnan(support[0]):
        raise ModelError("The parameters of the scipy distribution are not valid single numbers.")

    def method(classic: str, newer: str) -> Curve:
        found: Curve = getattr(distribution, classic, None) or getattr(distribution, newer)
        return found

    quantiles = method("ppf", "icdf")(np.linspace(0.02, 0.98, 25))
    landmarks = tuple(filter(math.isfinite, (*support, *quantiles)))
    if is_probability:
        return Original(name, distribution.logcdf, method("logsf", "logccdf"), landmarks=landmarks)
    return Original(name, distribution.logpdf, landmarks=landmarks)


def _from_sympy(expr: sympy.Expr, name: str, is_probability: bool) -> Original:
    if {symbol.name for symbol in expr.free_symbols} - {name}:
        raise ModelError(f"{expr} has symbols other than {name}.")
    symbol = sympy.Dummy(real=True)
    expr = expr.xreplace(dict.fromkeys(expr.free_symbols, symbol))
    is_strict = not (is_probability and expr.has(sympy.Float))

    def logarithm(of: sympy.Expr) -> Curve:
        function = sympy.lambdify(symbol, of, "mpmath")
        can_cancel = of.has(sympy.Add, sympy.log)

        def value_at(point: float) -> mpmath.mpf:
            value = mpmath.nan
            for digits in _DIGITS if can_cancel else _DIGITS[:1]:
                with mpmath.workdps(digits):
                    rough, value = value, function(mpmath.mpf(point))
                if value is not None and abs(value - rough) < abs(value) / 10**14:
                    break
            return mpmath.nan if value is None or mpmath.im(value) else value

        def at(point: float) -> float:
            if not (value := value_at(point)) < 0:
                return float(mpmath.log(value))
            if value < -_NOISE or (is_strict and _is_steady([*map(value_at, _around(point))])):
                raise original.bad_value(point)
            return -math.inf

        return _point_by_point(at)

    quick = _on_arrays(sympy.lambdify(symbol, expr, ["scipy", "numpy"]))
    complement = logarithm(1 - expr) if is_probability else None
    original = Original(name, logarithm(expr), complement, 0, quick)
    return original


def _around(point: float) -> Floats:
    return point + 1e-7 * max(abs(point), 1) * np.arange(-4, 5)


def _is_steady(values: Floats | list[mpmath.mpf]) -> bool:
    """Tell whether a function is nearly constant `_around` a point where it is slightly negative.

    If so, it is truly negative there. Rounding next to a zero would be erratic, or change its sign.
    A probability in floats gets no such test, since it may well stay at 1 + 2⁻⁵².
    """
    return all(abs(value - values[0]) < -values[0] / 100 for value in values)


def _on_arrays(function: Callable[[float], float]) -> Curve | None:
    """Return the function as one of arrays, if it takes them."""

    def values(points: Floats) -> Floats:
        return np.asarray(function(points), float)  # type: ignore[arg-type]

    with suppress(TypeError, ValueError, NameError, AttributeError), np.errstate(all="ignore"):
        if values(np.linspace(0, 1, 3)).shape == (3,):
            return values
    return None


def _point_by_point(function: Callable[[float], float]) -> Curve:
    def at(point: float) -> float:
        try:
            value = function(point)
        except ModelError:
            raise
        except (ArithmeticError, ValueError):  # as from log(0), at an end of the range
            return math.nan
        return math.nan if isinstance(value, complex) else float(value)

    return lambda points: np.array([at(point) for point in points.tolist()], float)
