"""The forms in which an engine may answer, where a dict, an array or a function is not enough."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field

from numpy.typing import ArrayLike

from _exact_core.aliases import NumberLike, RowLike

# An engine's function of a float, which may also take an array of floats.
Function = Callable[..., ArrayLike]


class Unsupported(Exception):
    """Raise this in an engine for a case that it does not claim to solve. The case is skipped.

    >>> def engine(net, target, evidence):
    ...     if len(net) > 4:
    ...         raise Unsupported("too many variables")
    ...     return net.query(target, evidence)
    """


@dataclass(frozen=True, eq=False)
class Samples:
    """Independent draws of the target: names of states, their positions, or numbers.

    Give `weights` or `log_weights` for importance sampling; their scale does not matter. For a
    Markov chain, `effective_size` is the number of independent draws that the sample is worth.

    >>> import symmte.testing
    >>> draws = Samples(["no"] * 70 + ["yes"] * 30)
    >>> symmte.testing.compare(draws, symmte.example("garden"), "Rain").passed
    True
    """

    values: ArrayLike
    weights: ArrayLike | None = None
    _: KW_ONLY
    log_weights: ArrayLike | None = None
    effective_size: float | None = None


@dataclass(frozen=True, eq=False)
class Histogram:
    """The bins between `edges`, with one of their `masses`, `densities` and `counts` of draws.

    >>> halves = Histogram([0, 0.5, 1], masses=[0.25, 0.75])
    """

    edges: ArrayLike
    masses: ArrayLike | None = None
    _: KW_ONLY
    densities: ArrayLike | None = None
    counts: ArrayLike | None = None


@dataclass(frozen=True)
class Density:
    """A density as a function of a float or of an array, with any points at which it `jumps`.

    `atoms` maps each value that has a positive probability of its own to that probability.

    >>> clipped = Density(lambda x: 1.0 * (x > 0.5), jumps=[0.5], atoms={0.5: 0.5})
    """

    function: Function
    jumps: ArrayLike = ()
    atoms: Mapping[float, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Cdf:
    """A cumulative distribution function of a float or of an array.

    >>> ramp = Cdf(lambda x: x**2)
    """

    function: Function


@dataclass(frozen=True, eq=False)
class Tabulated:
    """The density, the cdf or both at some `points`.

    >>> ramp = Tabulated([0.25, 0.5], pdf=[0.5, 1], cdf=[0.0625, 0.25])
    """

    points: ArrayLike
    _: KW_ONLY
    pdf: ArrayLike | None = None
    cdf: ArrayLike | None = None


@dataclass(frozen=True)
class Moments:
    """The mean and the variance of the target, as a Gaussian approximation gives them.

    >>> ramp = Moments(mean=2 / 3, variance=1 / 18)
    """

    mean: NumberLike
    variance: NumberLike


@dataclass(frozen=True, eq=False)
class Intervals:
    """Lower and upper probabilities that are given apart, each as a dict, a Series or an array.

    >>> bounds = Intervals(lower=[0.2, 0.5], upper=[0.5, 0.8])
    """

    lower: RowLike
    upper: RowLike
