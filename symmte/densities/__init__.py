"""Ready-made conditionals: exact ones, and MTE fits to other densities and to probabilities.

Each function takes the variable, as a name or a symbol, and its `range` (low, high). It returns a
`MixedTree` to pass to `Network.add_continuous` or to put in a row of `Network.add_discrete`. A fit
has a relative error of at most 1e-4 by default, in its tails too.
"""

from symmte.densities.fit import Fit
from symmte.densities.makers import (
    beta,
    fit_density,
    fit_probability,
    gamma,
    logistic,
    lognormal,
    normal,
    truncated_exponential,
    uniform,
)
from symmte.numbers.reach import ReachError

__all__ = [
    "Fit",
    "ReachError",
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
