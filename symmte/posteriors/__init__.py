"""Posteriors as users see them: of one discrete variable, one continuous one, or several."""

from symmte.posteriors.continuous import ContinuousPosterior
from symmte.posteriors.discrete import DiscretePosterior
from symmte.posteriors.joint import Posterior, posterior, present
from symmte.posteriors.marginals import Posteriors
from symmte.posteriors.rows import RowPosteriors

__all__ = [
    "ContinuousPosterior",
    "DiscretePosterior",
    "Posterior",
    "Posteriors",
    "RowPosteriors",
    "posterior",
    "present",
]
