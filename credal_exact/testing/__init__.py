"""The oracle kit: test another credal engine against exact bounds. See docs/testing.md.

>>> def vacuous(net, target, evidence):
...     return {state: (0, 1) for state in net[target].states}
>>> check_engine(vacuous, claim="outer", avoid="zeros", examples=20)
20 cases: 20 passed
"""

from _exact_core.testing.forms import Intervals, Unsupported
from _exact_core.testing.oracle import BaseOracle
from _exact_core.testing.suites import IncompleteSuiteError
from _exact_core.testing.truths import ExactIntervals, Impossible
from _exact_core.testing.verdicts import InconclusiveWarning, Mismatch, Report, Summary
from credal_exact.network import CredalNetwork
from credal_exact.testing.cases import Case, credal_cases
from credal_exact.testing.floats import as_floats
from credal_exact.testing.peers import from_pgmpy, from_pyagrum, to_pgmpy, to_pyagrum


class Oracle(BaseOracle[CredalNetwork, Case]):
    """Finds exact answers for credal networks, and holds an engine's answers to them.

    `cache` is a folder that keeps the answers between runs. `timeout` is in seconds, for each exact
    answer. Decimals are right to `digits` significant digits. The functions of this module are the
    methods of `Oracle()`.

    >>> import credal_exact
    >>> exact = Oracle(timeout=10).exact_answer(credal_exact.example("slides"), "C")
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
    "ExactIntervals",
    "Impossible",
    "IncompleteSuiteError",
    "InconclusiveWarning",
    "Intervals",
    "Mismatch",
    "Oracle",
    "Report",
    "Summary",
    "Unsupported",
    "as_floats",
    "assert_engine",
    "assert_marginals",
    "assert_matches",
    "check_answers",
    "check_engine",
    "compare",
    "credal_cases",
    "exact_answer",
    "exact_answers",
    "from_pgmpy",
    "from_pyagrum",
    "generate_cases",
    "measure_engine",
    "to_pgmpy",
    "to_pyagrum",
    "write_suite",
]
