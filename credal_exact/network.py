"""Credal networks, and the questions that they answer."""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce
from operator import mul
from typing import TYPE_CHECKING, TypeVar, Unpack

from _exact_core.aliases import EvidenceLike, Name, NumberLike, StateLike, VariableLike
from _exact_core.budget import time_limit
from _exact_core.display import Drawn
from _exact_core.files import File
from _exact_core.records import RecordsLike
from credal_exact.answers import Answer, Interrupted, Marginals, UnfinishedError
from credal_exact.bounds import Bounds, Options, bound_gambles, make_job
from credal_exact.decisions import decide
from credal_exact.engine.marginal_sets import marginal_set
from credal_exact.engine.plans import Plan
from credal_exact.model.nodes import VariablesLike, find_all
from credal_exact.model.potentials import CredalSet, Potential
from credal_exact.model.structure import Structure
from credal_exact.queries.batches import Answers, Scores, score
from credal_exact.queries.explanations import Explanation, most_probable
from credal_exact.queries.questions import GambleLike, read_acts, read_findings, read_gambles
from credal_exact.queries.robustness import Robustness, robustness
from credal_exact.queries.sampling import sample
from credal_exact.queries.traces import Trace, explain

if TYPE_CHECKING:
    import pandas
    from numpy.random import Generator

Act = TypeVar("Act")


class CredalNetwork(Structure, Drawn):
    """A directed acyclic graph with a credal set at each variable.

    It stands for every Bayesian network that picks one table from each set. These are its members,
    and together they are its strong extension. A new network is empty, and `add` fills it.

    >>> from credal_exact import intervals
    >>> net = CredalNetwork()
    >>> net.add("Flu", ["yes", "no"], intervals((0.1, 0.2), (0.8, 0.9)))
    >>> net.add("Fever", ["yes", "no"], {"yes": [0.9, 0.1], "no": [0.2, 0.8]}, parents=["Flu"])
    >>> net.query("Flu", evidence={"Fever": "yes"})["yes"]
    [1/3, 9/17]
    """

    def query(
        self,
        target: VariableLike,
        evidence: EvidenceLike = None,
        *,
        missing: str = "ignore",
        **options: Unpack[Options],
    ) -> Answer:
        """Return the lower and upper probability of each state of `target`, given `evidence`.

        `evidence` maps each of some variables to a state, to a list of states, or to a likelihood,
        which is a dict with a number for each state. None and NaN mean that a variable was not
        observed. If that may have had a reason, pass `missing="conservative"`, and the bounds cover
        every value that it could have had.

        Members under which the evidence is impossible are ignored (the regular extension). If that
        is all of them, ImpossibleEvidenceError is raised. The other queries share these options:

        - `method` is "auto", "hull", "search", "pareto" or "enumerate". All give the same result.
        - `order` lists the variables in the order in which to eliminate them.
        - `gap` stops the work once each bound is known that closely. Each `Interval` of the answer
          is then a `Bracket`.
        - `epsilon` runs the FPTAS, which gives brackets with that relative error.
        - `timeout` is the seconds after which to raise UnfinishedError, with what is known by then.
          It replaces the default limit on work, which is five to ten seconds' worth.
        - `progress` says whether long runs show a bar, as they do on a terminal or in a notebook.

        >>> from credal_exact import example
        >>> example("slides").query("B", {"C": "c"})["b"]
        [16/193, 329/461]
        """
        return read_findings(self.nodes, evidence, missing).answer(self[target], options)

    def marginals(
        self,
        evidence: EvidenceLike = None,
        targets: VariablesLike | None = None,
        *,
        missing: str = "ignore",
        **options: Unpack[Options],
    ) -> Marginals:
        """Query each of `targets`, or each variable whose state was not observed.

        A timeout is for all of them together.

        >>> from credal_exact import example
        >>> list(example("slides").marginals({"C": "c"}))
        ['A', 'B']
        """
        findings, answers = read_findings(self.nodes, evidence, missing), Marginals()
        with time_limit(options.get("timeout")):
            if not (asked := findings.targets(targets)):  # so no query will check the evidence
                findings.problem([]).check_evidence()
            for node in asked:
                try:
                    answers[node.name] = findings.answer(node, options)
                except (UnfinishedError, Interrupted) as error:
                    if isinstance(error.partial, Answer):
                        answers[node.name] = error.partial
                    error.partial = answers
                    raise
        return answers

    def probability(
        self,
        event: EvidenceLike,
        evidence: EvidenceLike = None,
        *,
        missing: str = "ignore",
        **options: Unpack[Options],
    ) -> Bounds:
        """Return the lower and upper probability of `event`, given `evidence`.

        The event is written like evidence, and says that all its findings hold. For any other
        event, give its test to `expectation`. The keywords are those of `query`.

        >>> from credal_exact import example
        >>> example("slides").probability({"B": "b", "C": "c"})
        [47/1000, 42/125]
        """
        findings = read_findings(self.nodes, evidence, missing)
        problem, gamble = findings.event_problem(read_findings(self.nodes, event), options)
        return bound_gambles(problem, [gamble], options, lambda found: found[0])

    def expectation(
        self,
        variables: VariablesLike,
        gamble: GambleLike,
        evidence: EvidenceLike = None,
        *,
        missing: str = "ignore",
        **options: Unpack[Options],
    ) -> Bounds:
        """Return the lower and upper expectation of a gamble on one variable or a list of them.

        The gamble gives a payoff for each configuration of their states. It may be a function, a
        mapping, nested lists, a Series or a DataFrame. The keywords are those of `query`.

        >>> from credal_exact import example
        >>> example("slides").expectation("C", {"c": 100, "~c": -100})
        [-57/5, 79/5]
        """
        findings = read_findings(self.nodes, evidence, missing)
        return bound_gambles(
            *read_gambles(findings, variables, [gamble]), options, lambda found: found[0]
        )

    def decide(
        self,
        variables: VariablesLike,
        utilities: Mapping[Act, GambleLike],
        evidence: EvidenceLike = None,
        criterion: str = "maximality",
        *,
        missing: str = "ignore",
        **options: Unpack[Options],
    ) -> list[Act]:
        """Return the acts that are optimal. `utilities` maps each act to its gamble on `variables`.

        A DataFrame of utilities has a column for each act, or a row if the axis of its columns is
        named after a variable. The criteria are "interval-dominance", "maximality",
        "e-admissibility", "gamma-maximin" and "gamma-maximax". Acts that tie are all returned. The
        keywords are those of `query`.

        >>> from credal_exact import example
        >>> acts = {"bet": [10, -10], "pass": [0, 0]}
        >>> example("slides").decide("C", acts, criterion="gamma-maximin")
        ['pass']
        """
        findings = read_findings(self.nodes, evidence, missing)
        acts = read_acts(utilities, self.nodes)
        problem, gambles = read_gambles(findings, variables, acts.values())
        return decide(problem, dict(zip(acts, gambles, strict=True)), criterion, options)

    def classify(
        self,
        target: VariableLike,
        evidence: EvidenceLike = None,
        criterion: str = "maximality",
        *,
        missing: str = "ignore",
        **options: Unpack[Options],
    ) -> list[Name]:
        """Return the states of `target` that are optimal guesses, when only a right guess pays.

        This is `decide` with one act for each state.

        >>> from credal_exact import example
        >>> example("slides").classify("A")
        ['~a']
        """
        findings = read_findings(self.nodes, evidence, missing)
        return findings.classify(self[target], criterion, options)

    def robustness(
        self,
        target: VariableLike,
        evidence: EvidenceLike = None,
        *,
        variables: VariablesLike | None = None,
        tolerance: NumberLike = 1e-4,
        missing: str = "ignore",
        **options: Unpack[Options],
    ) -> Robustness:
        """Return the most probable state of `target`, and how much doubt it survives.

        The critical level is the least contamination at which that state is no longer the only
        maximal one. It is enclosed between two fractions that are at most `tolerance` apart.
        `variables` limits the doubt to some tables. The other keywords are those of `query`.

        >>> net = CredalNetwork()
        >>> net.add("Die", ["a", "b", "c"], [0.6, 0.3, 0.1])
        >>> net.robustness("Die")
        Die = a, up to a contamination between 0.2307 and 0.2308
        """
        findings = read_findings(self.nodes, evidence, missing)
        doubted = find_all(self.nodes, self.nodes if variables is None else variables)
        return robustness(findings, self[target], doubted, tolerance, options)

    def most_probable_explanation(
        self,
        evidence: EvidenceLike = None,
        targets: VariablesLike | None = None,
        *,
        criterion: str = "gamma-maximin",
        **options: Unpack[Options],
    ) -> Explanation:
        """Return the joint state of the unobserved variables that best explains `evidence`.

        "gamma-maximin" chooses the state with the greatest lower probability together with the
        evidence, and "gamma-maximax" the one with the greatest upper probability. If several tie,
        one is returned. With `targets`, the other variables are summed out. Evidence that no member
        allows raises ImpossibleEvidenceError. The other keywords are those of `query`.

        >>> from credal_exact import example
        >>> example("sprinkler").most_probable_explanation({"Wet": "yes"}, ["Rain"]).states
        {'Rain': 'yes'}
        """
        findings = read_findings(self.nodes, evidence)
        with time_limit(options.get("timeout")):
            return most_probable(findings, findings.targets(targets), criterion, options)

    def query_many(
        self,
        target: VariableLike,
        rows: RecordsLike,
        *,
        missing: str = "ignore",
        **options: Unpack[Options],
    ) -> Answers:
        """Query `target` once for each row of a table, with that row as the evidence.

        `rows` is a DataFrame, a mapping of columns or a list of dicts. A column that is no
        variable, or a value that is no state, raises QueryError. Nothing is computed until you
        index the result or ask it for all its bounds, and a timeout is for each such request.

        >>> from credal_exact import example
        >>> example("slides").query_many("B", {"C": ["c", "~c"]})[0]["b"]
        [16/193, 329/461]
        """
        return Answers(self.nodes, self[target], rows, missing, options)

    def score(
        self,
        target: VariableLike,
        rows: RecordsLike,
        criterion: str = "maximality",
        *,
        missing: str = "ignore",
        **options: Unpack[Options],
    ) -> Scores:
        """Classify each row of a table by its other columns, and compare with the `target` column.

        The arguments are those of `query_many` and `classify`. Raises QueryError if a row does not
        give its true state.

        >>> from credal_exact import example
        >>> rows = {"B": ["b", "~b"], "C": ["c", "c"]}
        >>> float(example("slides").score("B", rows).u65)
        0.65
        """
        return score(self.nodes, self[target], rows, criterion, missing, options)

    def sample(
        self, size: int, seed: int | Generator | None = None, *, timeout: float | None = None
    ) -> pandas.DataFrame:
        """Draw `size` records from a precise network, as a DataFrame of its variables.

        An imprecise network has no one distribution to draw from, so it raises QueryError. Draw
        from one of its members, such as the witness of a bound.

        >>> from credal_exact import example
        >>> example("slides").query("C")["c"].upper_witness.network().sample(5, seed=0).shape
        (5, 3)
        """
        with time_limit(timeout):
            return sample(self.nodes, size, seed)

    def credal_set(self, variable: VariableLike) -> CredalSet:
        """Return K(variable | parents) as an extensive set, which lists every table.

        >>> from credal_exact import example
        >>> len(example("slides").credal_set("B"))
        2
        """
        return CredalSet.of(self[variable])

    def strong_extension(self) -> CredalSet:
        """Return K(X), which holds the joint distribution for every choice of tables.

        >>> from credal_exact import example
        >>> len(example("slides").strong_extension())
        4
        """
        return reduce(mul, map(self.credal_set, self), CredalSet([Potential({}, 1)]))

    def marginal_set(self, variables: VariablesLike, evidence: EvidenceLike = None) -> CredalSet:
        """Return K(variables | evidence) in full, by bucket elimination with no pruning.

        >>> from credal_exact import example
        >>> sorted(float(p["c"]) for p in example("slides").marginal_set("C"))
        [0.443, 0.461, 0.513, 0.579]
        """
        nodes, observed = read_findings(self.nodes, evidence).with_sensors()
        return marginal_set(nodes, find_all(self.nodes, variables), observed)

    def plan(
        self, target: VariableLike, evidence: EvidenceLike = None, **options: Unpack[Options]
    ) -> Plan:
        """Return the plan of a query, with the predicted sizes of its sets, without running it.

        >>> from credal_exact import example
        >>> example("slides").plan("C", order=["A", "B"]).order
        ('A', 'B')
        """
        problem = read_findings(self.nodes, evidence).problem([self[target]])
        return make_job(problem, options).plan()

    def explain(
        self,
        target: VariableLike,
        state: StateLike,
        evidence: EvidenceLike = None,
        bound: str = "upper",
        **options: Unpack[Options],
    ) -> Trace:
        """Find one bound by Pareto elimination, and record each bucket and all that it pruned.

        `bound` is "lower" or "upper". The record is for small networks.

        >>> from credal_exact import example
        >>> steps = example("slides").explain("C", "c", order=["A", "B"])
        >>> steps.value, [bucket.variable for bucket in steps.buckets]
        (Fraction(579, 1000), ['A', 'B'])
        """
        problem = read_findings(self.nodes, evidence).problem([self[target]])
        return explain(problem, self[target], state, bound, options)

    def write(self, file: File, format: str | None = None, *, row_order: str | None = None) -> None:
        """Save the network, in the format that the suffix names unless `format` is given.

        The format "json" holds any network. "v-credal" and "h-credal" hold separately specified
        sets. "bif", "xmlbif", "net" and "xdsl" hold precise networks. "uai" is BAYES for a precise
        network, and otherwise V-CREDAL. `row_order` is as in `read`. A network that does not fit
        the format raises FormatError.
        """
        from credal_exact.formats.writing import write

        write(self, file, format, row_order)
