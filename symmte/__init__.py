"""Exact inference in hybrid Bayesian networks with mixtures of truncated exponentials.

>>> import symmte
>>> net = symmte.example("garden")
>>> net.query("Rain", evidence={"Soil": 1.5})["yes"].evalf(20)
0.51193348647815588435
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from _exact_core.errors import (
    BudgetExceededError,
    ExactError,
    FormatError,
    ImpossibleEvidenceError,
    ModelError,
    PortabilityWarning,
    QueryError,
    RoundingWarning,
    UnknownNameError,
)
from symmte.algebra.intervals import Span
from symmte.algebra.leaves import Leaf
from symmte.algebra.variables import Continuous, Discrete, Variable
from symmte.engine.explanations import Explanation
from symmte.equality import equal
from symmte.examples import EXAMPLES, example
from symmte.formats.reading import read, read_evidence
from symmte.model.mixed_tree import MixedTree
from symmte.network import Network
from symmte.numbers import computer_algebra as _algebra
from symmte.posteriors import ContinuousPosterior, DiscretePosterior, Posterior

if TYPE_CHECKING:
    from symmte.formats.writing import write_evidence
    from symmte.learning import NoDataWarning, learn

__all__ = [
    "EXAMPLES",
    "BudgetExceededError",
    "Continuous",
    "ContinuousPosterior",
    "Discrete",
    "DiscretePosterior",
    "ExactError",
    "Explanation",
    "FormatError",
    "ImpossibleEvidenceError",
    "Leaf",
    "MixedTree",
    "ModelError",
    "Network",
    "NoDataWarning",
    "PortabilityWarning",
    "Posterior",
    "QueryError",
    "RoundingWarning",
    "Span",
    "UnknownNameError",
    "Variable",
    "equal",
    "example",
    "learn",
    "read",
    "read_evidence",
    "write_evidence",
]


def _load_sympy() -> _algebra.ComputerAlgebra:
    from symmte.symbolic import services

    return services


_algebra.connect(_load_sympy)


def __getattr__(name: str) -> Any:
    # These import sympy, scipy, Hypothesis or every writer, so they load when they are first used.
    if name in ("approx", "densities", "testing"):
        return importlib.import_module(f"symmte.{name}")
    if name in ("NoDataWarning", "learn"):
        return getattr(importlib.import_module("symmte.learning"), name)
    if name == "write_evidence":
        return importlib.import_module("symmte.formats.writing").write_evidence
    if name == "ExactNumber":
        return importlib.import_module("symmte.symbolic.numbers").ExactNumber
    raise AttributeError(f"module 'symmte' has no attribute {name!r}")
