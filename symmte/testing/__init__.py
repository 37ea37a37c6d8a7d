"""The oracle kit: test another inference engine against exact answers. See docs/testing.md.

>>> def ignores_evidence(net, target, evidence):
...     return net.query(target)
>>> measure_engine(ignores_evidence, "discrete", examples=20).passed
False
"""

from _exact_core.testing.forms import (
    Cdf,
    Density,
    Histogram,
    Intervals,
    Moments,
    Samples,
    Tabulated,
    Unsupported,
)
from _exact_core.testing.oracle import BaseOracle
from _exact_core.testing.suites import IncompleteSuiteError
from _exact_core.testing.truths import ExactProbabilities, Impossible
from _exact_core.testing.verdicts import InconclusiveWarning, Mismatch, Report, Summary
from symmte.network import Network
from symmte.testing.cases import Case, discrete_cases, hybrid_cases
from symmte.testing.exact_density import ExactDensity
from symmte.testing.floats import as_floats
from symmte.testing.peers import from_pgmpy, from_pyagrum, to_pgmpy, to_pyagrum


class Oracle(BaseOracle[Network, Case]):
    """Finds exact answers for hybrid and discrete networks, and holds an engine's answers to them.

    `cache` is a folder that keeps the answers between runs. `timeout` is in seconds, for each exact
    answer. Decimals are right to `digits` significant digits. The functions of this module are the
    methods of `Oracle()`.

    >>> import symmte
    >>> exact = Oracle(timeout=10).exact_answer(symmte.example("garden"), "Rain")
    """

    case_type = Case


_oracle = Oracle()
assert_engine = _oracle.assert_engine
assert_marginals = _oracle.assert_marginals
assert_matches = _oracle.assert_matches
check_answers = _oracle.check_answers
check_engine = _oracle.check_engine
compare = _oracle.compare
exact_answer = _oracle.exact_answer
exact_answers = _oracle.exact_answers
generate_cases = _oracle.generate_cases
measure_engine = _oracle.measure_engine
write_suite = _oracle.write_suite

__all__ = [
    "Case",
    "Cdf",
    "Density",
    "ExactDensity",
    "ExactProbabilities",
    "Histogram",
    "Impossible",
    "IncompleteSuiteError",
    "InconclusiveWarning",
    "Intervals",
    "Mismatch",
    "Moments",
    "Oracle",
    "Report",
    "Samples",
    "Summary",
    "Tabulated",
    "Unsupported",
    "as_floats",
    "assert_engine",
    "assert_marginals",
    "assert_matches",
    "check_answers",
    "check_engine",
    "compare",
    "discrete_cases",
    "exact_answer",
    "exact_answers",
    "from_pgmpy",
    "from_pyagrum",
    "generate_cases",
    "hybrid_cases",
    "measure_engine",
    "to_pgmpy",
    "to_pyagrum",
    "write_suite",
]
