"""Exact inference in credal networks.

>>> import credal_exact
>>> credal_exact.example("slides").query("C")
C   probability
c   [443/1000, 579/1000]
~c  [421/1000, 557/1000]
"""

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
from credal_exact.answers import (
    Answer,
    Bracket,
    Interrupted,
    Interval,
    Marginals,
    UnfinishedError,
    Witness,
)
from credal_exact.engine.methods import METHODS
from credal_exact.engine.plans import Plan
from credal_exact.examples import EXAMPLES, example
from credal_exact.formats.reading import read, read_evidence
from credal_exact.learning import learn
from credal_exact.model.builder import tables
from credal_exact.model.nodes import Node
from credal_exact.model.polytopes import Constraint, Polytope
from credal_exact.model.potentials import CredalSet, Potential
from credal_exact.model.rows import (
    RowSet,
    constraints,
    contaminated,
    dirichlet,
    intervals,
    vacuous,
    vertices,
)
from credal_exact.network import CredalNetwork
from credal_exact.queries.batches import Answers, Scores
from credal_exact.queries.explanations import Explanation
from credal_exact.queries.robustness import Robustness
from credal_exact.queries.traces import Trace
from credal_exact.slides import epsilon_pareto_set, pareto_set

__all__ = [
    "EXAMPLES",
    "METHODS",
    "Answer",
    "Answers",
    "Bracket",
    "BudgetExceededError",
    "Constraint",
    "CredalNetwork",
    "CredalSet",
    "ExactError",
    "Explanation",
    "FormatError",
    "ImpossibleEvidenceError",
    "Interrupted",
    "Interval",
    "Marginals",
    "ModelError",
    "Node",
    "Plan",
    "Polytope",
    "PortabilityWarning",
    "Potential",
    "QueryError",
    "Robustness",
    "RoundingWarning",
    "RowSet",
    "Scores",
    "Trace",
    "UnfinishedError",
    "UnknownNameError",
    "Witness",
    "constraints",
    "contaminated",
    "dirichlet",
    "epsilon_pareto_set",
    "example",
    "intervals",
    "learn",
    "pareto_set",
    "read",
    "read_evidence",
    "tables",
    "vacuous",
    "vertices",
]
