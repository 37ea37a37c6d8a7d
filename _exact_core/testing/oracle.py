"""The oracle: exact answers, and the checks of an engine against them."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeAlias, TypeVar, Unpack, cast

from _exact_core.aliases import EvidenceLike, Labelled, VariableLike
from _exact_core.errors import QueryError
from _exact_core.evidence import observed_items
from _exact_core.files import File
from _exact_core.names import resolve
from _exact_core.testing import comparison, suites, verdicts
from _exact_core.testing.answer_files import check_answers
from _exact_core.testing.cache import cached_answer
from _exact_core.testing.cases import AnyCase, AnyNetwork
from _exact_core.testing.criteria import Criteria, CriteriaKeywords
from _exact_core.testing.recipes import LimitKeywords, Limits, random_recipes
from _exact_core.testing.trials import Engine, Trial
from _exact_core.testing.truths import Truth
from _exact_core.testing.verdicts import InconclusiveWarning, Mismatch, Report, Summary
from _exact_core.testing.workers import each

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

EXAMPLES = 300
MAX_DIGITS = 1000

Net = TypeVar("Net", bound=AnyNetwork)
PackageCase = TypeVar("PackageCase", bound=AnyCase)
CaseLike: TypeAlias = AnyCase | tuple[Net, VariableLike] | tuple[Net, VariableLike, EvidenceLike]
CasesLike: TypeAlias = "str | Net | SearchStrategy[CaseLike[Net]] | Iterable[CaseLike[Net]] | None"


class Settings(CriteriaKeywords, LimitKeywords, total=False):
    """The keywords of a check on generated cases."""


@dataclass(frozen=True)
class BaseOracle(Generic[Net, PackageCase]):
    """Finds exact answers, and holds an engine's answers to them."""

    cache: str | os.PathLike[str] | None = None
    timeout: float | None = None
    digits: int = 20

    case_type: ClassVar[type[AnyCase]]

    def __post_init__(self) -> None:
        if not isinstance(self.digits, int) or not 17 <= self.digits <= MAX_DIGITS:
            raise QueryError(f"The digits must be from 17 to {MAX_DIGITS}, not {self.digits!r}.")

    def exact_answer(self, net: Net, target: VariableLike, evidence: EvidenceLike = None) -> Truth:
        """Return the exact answer: probabilities, intervals, a density, or `Impossible()`.

        >>> import symmte.testing
        >>> symmte.testing.exact_answer(symmte.example("garden"), "Rain")
        {'no': Fraction(7, 10), 'yes': Fraction(3, 10)}
        """
        return self._solve(self.case_type(net, target, evidence))

    def exact_answers(
        self, cases: Iterable[CaseLike[Net]], executor: Executor | None = None
    ) -> list[Truth | Exception]:
        """Answer many cases in order, on an `executor` if one is given.

        A case that fails or times out has its exception in the place of its answer.

        >>> import symmte.testing
        >>> garden = symmte.example("garden")
        >>> symmte.testing.exact_answers([(garden, "Rain")])
        [{'no': Fraction(7, 10), 'yes': Fraction(3, 10)}]
        """
        return list(each(self._solve, map(self._as_case, cases), executor))

    def generate_cases(
        self,
        kind: str | None = None,
        count: int = EXAMPLES,
        seed: int = 0,
        **shape: Unpack[LimitKeywords],
    ) -> list[PackageCase]:
        """Return the `count` cases that `check_engine` runs for a kind of network and a seed.

        The other keywords limit their size and their corners, as in `check_engine`.

        >>> from symmte.testing import generate_cases
        >>> net, target, evidence = generate_cases("discrete", max_variables=1)[0]
        >>> list(net), target, evidence
        (['A'], 'A', {})
        """
        return cast(list[PackageCase], list(self._cases(kind, count, seed, Limits(**shape))))

    def compare(
        self,
        answer: object,
        net: Net,
        target: VariableLike,
        evidence: EvidenceLike = None,
        **standards: Unpack[CriteriaKeywords],
    ) -> Report:
        """Compare an engine's answer with the exact one, and return the `Report`.

        The keywords say what the answer is held to: `tolerance`, `metric`, `claim`, `epsilon`,
        `false_alarm` and `allow_inconclusive`. A question that does not fit the network raises
        `QueryError`.

        >>> import symmte.testing
        >>> symmte.testing.compare([0.69, 0.31], symmte.example("garden"), "Rain").failure
        'wrong'
        """
        case, criteria = self.case_type(net, target, evidence), Criteria(**standards)
        return comparison.compare(answer, case, self._solve(case), criteria)

    def assert_matches(
        self,
        answer: object,
        net: Net,
        target: VariableLike,
        evidence: EvidenceLike = None,
        **standards: Unpack[CriteriaKeywords],
    ) -> Report:
        """Do as `compare`, but raise `Mismatch` if the answer fails.

        >>> import symmte.testing
        >>> report = symmte.testing.assert_matches([0.7, 0.3], symmte.example("garden"), "Rain")
        """
        __tracebackhide__ = True
        return _asserted(self.compare(answer, net, target, evidence, **standards))

    def assert_marginals(
        self,
        answers: Labelled[object],
        net: Net,
        evidence: EvidenceLike = None,
        **standards: Unpack[CriteriaKeywords],
    ) -> Summary:
        """Do as `assert_matches` for a mapping with an answer for every unobserved variable.

        >>> import symmte.testing
        >>> garden = symmte.example("garden")
        >>> summary = symmte.testing.assert_marginals(garden.marginals(), garden)
        """
        __tracebackhide__ = True
        given = observed_items(answers, list(net))
        observed = self.case_type(net, "", evidence).findings
        asked = [name for name in net if name in given or name not in observed]
        criteria, reports = Criteria(**standards).shared_among(len(asked)), []
        for name in asked:
            exact = self._solve(case := self.case_type(net, name, evidence))
            if name in given:
                report = comparison.compare(given[name], case, exact, criteria)
            else:
                message = f"The answers have nothing for {name}."
                report = comparison.failed("no answer", message, case, exact, "nothing")
            reports.append(_asserted(report))
        return Summary(reports)

    def assert_engine(
        self,
        engine: Engine,
        net: Net,
        target: VariableLike,
        evidence: EvidenceLike = None,
        **standards: Unpack[CriteriaKeywords],
    ) -> Report:
        """Run an engine on one query, and raise `Mismatch` if it fails.

        Under impossible evidence, the engine passes by raising an exception or returning None.

        >>> import symmte.testing
        >>> garden = symmte.example("garden")
        >>> report = symmte.testing.assert_engine(symmte.Network.query, garden, "Rain")
        """
        __tracebackhide__ = True
        trial = Trial(engine, self._solve, Criteria(**standards))
        case = self.case_type(net, target, evidence)
        report = trial.against(self._solve(case), case)
        if report.skipped:
            report = verdicts.inconclusive(report, report.message, trial.criteria)
        return _asserted(report)

    def measure_engine(
        self,
        engine: Engine,
        cases: CasesLike[Net] = None,
        *,
        examples: int = EXAMPLES,
        seed: int = 0,
        executor: Executor | None = None,
        engine_timeout: float | None = None,
        **settings: Unpack[Settings],
    ) -> Summary:
        """Do as `check_engine`, but run every case and return the `Summary`, whatever it says.

        >>> import symmte.testing
        >>> symmte.testing.measure_engine(lambda *case: None, "discrete", examples=3, avoid="zeros")
        3 cases: 0 passed, 3 failed (3 no answer)
        """
        criteria, limits = _parted(settings, cases)
        listed = list(self._cases(cases, examples, seed, limits))
        trial = Trial(engine, self._solve, criteria.shared_among(len(listed)), engine_timeout)
        return Summary(trial.on_each(listed, executor))

    def check_engine(
        self,
        engine: Engine,
        cases: CasesLike[Net] = None,
        *,
        examples: int = EXAMPLES,
        seed: int = 0,
        executor: Executor | None = None,
        engine_timeout: float | None = None,
        **settings: Unpack[Settings],
    ) -> Summary:
        """Test an engine on many cases, and raise `Mismatch` with the smallest one that fails.

        `engine` is a function of `(net, target, evidence)`. `cases` is a kind of network to
        generate `examples` of, a network to ask that many random queries about, a Hypothesis
        strategy, or a list of `(net, target, evidence)`. The cases run on `executor` if one is
        given, and each may take `engine_timeout` seconds. The other keywords are those of
        `compare`, and for generated cases `max_variables`, `max_states`, `max_parents`, `avoid`
        and `include`.

        >>> import symmte.testing
        >>> symmte.testing.check_engine(symmte.Network.query, "discrete", examples=20)
        20 cases: 20 passed
        """
        __tracebackhide__ = True
        criteria, limits = _parted(settings, cases)
        given: Iterable[AnyCase] = self._cases(cases, examples, seed, limits)
        if not _is_kind(cases):  # generated cases are built only until one fails
            examples = len(given := list(given))
        trial = Trial(engine, self._solve, criteria.shared_among(examples), engine_timeout)
        seen, smallest = trial.search(given, executor, limits.avoid)
        if smallest is not None:
            advice = self._advice(trial, smallest, seen, cases, limits) if _is_kind(cases) else ""
            raise Mismatch(smallest.explained() + advice, smallest)
        if not (summary := Summary(seen)):
            reason = "".join([f" The last: {r.message}" for r in seen if r.skipped][-1:])
            message = f"Nothing was tested. {summary}.{reason}"
            raise Mismatch(message, Report("inconclusive", reason))
        return summary

    def write_suite(
        self, file: File, cases: Iterable[CaseLike[Net]], executor: Executor | None = None
    ) -> None:
        """Write cases with their exact answers as JSON, for an engine in another language.

        If some have no exact answer, the others are written and `IncompleteSuiteError` is raised.

        >>> import io, symmte.testing
        >>> symmte.testing.write_suite(io.StringIO(), symmte.testing.generate_cases(count=2))
        """
        listed = list(map(self._as_case, cases))
        suites.write_suite(file, listed, self.digits, self.timeout, executor)

    def check_answers(
        self, suite: File, answers: File, **standards: Unpack[CriteriaKeywords]
    ) -> Summary:
        """Compare a file of an engine's answers with a suite, under the keywords of `compare`.

        A file that is not in its format raises `FormatError`.

        >>> import io, symmte.testing
        >>> symmte.testing.write_suite(suite := io.StringIO(), [(symmte.example("garden"), "Rain")])
        >>> answers = '{"format": "exact-answers", "version": 1, "answers": []}'
        >>> symmte.testing.check_answers(io.StringIO(suite.getvalue()), io.StringIO(answers))
        1 case: 0 passed, 1 failed (1 no answer)
        """
        entries = suites.read_suite(suite, self.case_type)
        return check_answers(entries, answers, Criteria(**standards))

    def _as_case(self, case: object) -> AnyCase:
        if isinstance(case, self.case_type):
            return case
        if not isinstance(case, tuple | list) or len(case) not in (2, 3):
            raise QueryError(f"A case is (net, target, evidence), not {case!r:.60}.")
        return self.case_type(*case)

    def _cases(self, cases: Any, count: int, seed: int, limits: Limits) -> Iterator[AnyCase]:
        if not isinstance(count, int) or count < 1:
            raise QueryError(f"The number of cases must be a positive whole number, not {count!r}.")
        if _is_kind(cases):
            kinds = self.case_type.kinds
            kind = str(resolve(kinds[0] if cases is None else cases, kinds, "kind of network"))
            recipes = random_recipes(count, seed, limits)
            return (self.case_type.from_recipe(recipe, kind, limits) for recipe in recipes)
        if hasattr(cases, "marginals"):
            return self.case_type.random_queries(cases, count, seed)
        if hasattr(cases, "flatmap"):
            from _exact_core.testing.strategies import examples_of

            cases = examples_of(cases, count, seed)
        return map(self._as_case, cases)

    def _advice(
        self, trial: Trial, smallest: Report, seen: list[Report], kind: object, limits: Limits
    ) -> str:
        """Say how to leave out the kind of case that failed, if the engine may not claim it."""
        if (case := smallest.case) is None or not smallest.blames_case:
            return ""
        if kind is None and smallest.failure == "raised" and not all(map(case.states, case.nodes)):
            return "\n\nIf the engine is for discrete networks, pass cases='discrete'."
        # Shrinking makes corners of its own, such as a disconnected network, which prove nothing.
        failures = [report.corners for report in seen if report.symptom == smallest.symptom]
        helpful = []
        for corner in (c for c in smallest.corners if all(c in found for found in failures)):
            others = self._cases(kind, 150, 0, replace(limits, avoid=[*limits.avoid, corner]))
            helpful += [] if trial.repeats(smallest, others) else [corner]
        advice = f"\n\nIf the engine does not claim such cases, pass any of avoid={helpful}."
        return advice if helpful else ""

    def _solve(self, case: AnyCase) -> Truth:
        if self.cache is None:
            return case.solve(self.digits, self.timeout)
        return cached_answer(self.cache, case, self.digits, self.timeout)


def _is_kind(cases: object) -> bool:
    return cases is None or isinstance(cases, str)


def _parted(settings: Mapping[str, Any], cases: object) -> tuple[Criteria, Limits]:
    standards, shape = ([field.name for field in fields(part)] for part in (Criteria, Limits))
    for name in settings:
        resolve(name, [*standards, *shape, "examples", "seed", "executor"], "setting")
        if name in shape and name != "avoid" and not _is_kind(cases):
            raise QueryError(f"{name}= shapes generated cases, and these are given.")
    return (
        Criteria(**{name: settings[name] for name in standards if name in settings}),
        Limits(**{name: settings[name] for name in shape if name in settings}),
    )


def _asserted(report: Report) -> Report:
    __tracebackhide__ = True
    if not report.passed:
        raise Mismatch(report.with_code(), report)
    if report.skipped:
        warnings.warn(report.headline, InconclusiveWarning, stacklevel=3)
    return report
