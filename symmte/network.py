"""Hybrid Bayesian networks, and the questions that they answer."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, cast

from _exact_core.aliases import Name
from _exact_core.budget import time_limit
from _exact_core.display import Drawn
from _exact_core.errors import QueryError, asking
from _exact_core.extras import require
from _exact_core.records import RecordsLike, read_records
from symmte.algebra.expressions import Linear
from symmte.algebra.variables import Discrete, Variable, is_sympy
from symmte.building import NetworkParts, VariablesLike
from symmte.engine import queries
from symmte.engine.explanations import Explanation, most_probable_states
from symmte.engine.lazy import DEFAULT_BUDGET
from symmte.engine.messages import Propagation, explain
from symmte.engine.reports import PlanReport
from symmte.engine.symbolic_points import by_cases, symbolic_points
from symmte.model.deterministic import Deterministic
from symmte.model.evidence import Evidence, jointly, read_findings
from symmte.model.mixed_tree import MixedTree
from symmte.model.problem import Findings
from symmte.model.values import FunctionLike
from symmte.numbers.constants import ZERO, Exact
from symmte.numbers.domains import EXACT
from symmte.numbers.signs import is_zero
from symmte.paper.join_tree import JoinTree
from symmte.paper.lookahead import lookahead_join_tree
from symmte.posteriors import Posteriors, RowPosteriors, posterior, present

if TYPE_CHECKING:
    import pandas
    from sympy import Basic, Expr

    from _exact_core.files import File
    from symmte.engine.sampling import Seed


class Network(NetworkParts, Drawn):
    """A Bayesian network of discrete and continuous variables with MTE conditionals.

    A network starts empty. Add each variable after its parents, and then ask questions.

    Every query takes evidence, and these options. `method` is "lazy" or "shenoy-shafer".
    `timeout` is in seconds, and covers the whole call. `budget` is the most table entries that
    the lazy method may compute. Past either limit a query raises `BudgetExceededError`. Evidence
    of probability zero raises `ImpossibleEvidenceError`, and a question that does not fit the
    network raises `QueryError`.

    >>> import sympy
    >>> soil = sympy.Symbol("Soil")
    >>> net = Network()
    >>> _ = net.add_discrete("Rain", ["no", "yes"], [0.7, 0.3])
    >>> _ = net.add_continuous(soil, (0, 2), {"no": 1 - soil / 2, "yes": soil / 2}, ["Rain"])
    >>> net.query("Rain", {"Soil": 1.5})["yes"]
    9/16
    >>> net.query("Soil").mean()
    13/15
    """

    def _findings(self, evidence: Evidence) -> Findings:
        """Check evidence and put it in the form that engines take."""
        return read_findings(evidence, self._variables)

    def query(
        self,
        target: VariablesLike,
        evidence: Evidence = None,
        *,
        method: str = "lazy",
        timeout: float | None = None,
        budget: int = DEFAULT_BUDGET,
    ) -> Any:
        """Return the posterior of a variable, or the joint posterior of a list of them.

        `evidence` maps each known variable to a state, a set of states, a number, an interval
        ``(low, high)``, a sympy Interval or condition, a likelihood (a dict of weights by state,
        or an MTE function of the variable), or a symbol that stands for its value. It may also be
        one sympy condition, such as ``(x > 1) | (y < 2)``.

        One discrete variable gives a `DiscretePosterior`, one continuous variable a
        `ContinuousPosterior`, and several a `Posterior`. The target may also be a piecewise linear
        expression, such as ``Max(a, b)``.

        >>> from symmte import example
        >>> example("garden").query("Rain", {"Soil": (1, 2)})["yes"].evalf(5)
        0.50493
        """
        targets: list[Basic] = list(target) if isinstance(target, list | tuple) else [target]
        names = {each: str(each) for each in targets if is_sympy(each) and each.args}
        with time_limit(timeout):
            net = self._with_deterministic({name: function for function, name in names.items()})
            variables = net._joint([names.get(each, each) for each in targets] if names else target)
            findings = net._findings(evidence)
            [answer] = queries.posterior_cases(net._model, findings, [variables], method, budget)
        return posterior(answer, net._model.position)

    @asking()
    def _with_deterministic(self, functions: Mapping[str, FunctionLike | Linear]) -> Network:
        """Return a copy that has a deterministic variable for each function, by its name."""
        network = copy.copy(self) if functions else self
        for name, function in functions.items():
            if name not in self._variables:
                network.add_deterministic(name, function)
                cast(Deterministic, network._conditionals[name]).is_asked = True
        return network

    def _joint(self, target: VariablesLike) -> tuple[Variable, ...]:
        """Return the variables of one posterior, each once."""
        if not (variables := tuple(dict.fromkeys(self._find_all(target)))):
            raise QueryError("A query needs at least one variable.")
        return variables

    def marginals(
        self,
        evidence: Evidence = None,
        *,
        targets: VariablesLike | None = None,
        method: str = "lazy",
        timeout: float | None = None,
        budget: int = DEFAULT_BUDGET,
    ) -> Posteriors:
        """Return the posterior of each of `targets`: by default, of each unobserved variable.

        They all come from one propagation, which is much faster than a query for each.

        >>> from symmte import example
        >>> list(example("garden").marginals({"Slugs": "many"}))
        ['Rain', 'Soil', 'Growth']
        """
        with time_limit(timeout):
            findings = self._findings(evidence)
            asked = self._targets(targets, findings)
            answers = queries.posterior_cases(self._model, findings, asked, method, budget)
        pairs, names = zip(asked, answers, strict=True), self._model.position
        return Posteriors({v.name: posterior(answer, names) for (v,), answer in pairs})

    def query_many(
        self,
        target: VariablesLike,
        rows: RecordsLike,
        *,
        timeout: float | None = None,
        budget: int = DEFAULT_BUDGET,
        progress: bool | None = None,
    ) -> RowPosteriors:
        """Return the posterior of `target` given each of many `rows` of evidence.

        `rows` is a DataFrame, a mapping of columns or a list of dicts. A missing cell is not
        observed. Index the result for one exact posterior, or call its `to_frame` for floats.
        `timeout` covers each such call. `progress` says whether a long one shows a bar, which by
        default it does on a terminal or in a notebook.

        >>> from symmte import example
        >>> rows = {"Soil": [0.5, 1.5, None], "Slugs": ["many", None, None]}
        >>> example("garden").query_many("Rain", rows).to_frame()["yes"].round(3).tolist()
        [0.139, 0.512, 0.3]
        """
        with asking():
            records = read_records(rows).for_variables(self._model.position)
        return RowPosteriors(self._model, self._joint(target), records, timeout, budget, progress)

    def _targets(self, targets: VariablesLike | None, findings: Findings) -> list[tuple[Variable]]:
        """Put `targets`, or else all unobserved variables, in the form that engines take."""
        if targets is None:
            return [(v,) for v in self._variables.values() if v not in findings.observed]
        return [(variable,) for variable in dict.fromkeys(self._find_all(targets))]

    def _exact_probability(
        self, event: Evidence, given: Evidence, method: str, budget: int
    ) -> list[tuple[Basic | None, Exact]]:
        """Do as `probability`, but return its cases in the library's own exact numbers."""
        condition = self._findings(given)
        both = jointly(self._findings(event), condition)
        return queries.probability_cases(self._model, both, condition, method, budget)

    def probability(
        self,
        evidence: Evidence,
        given: Evidence = None,
        *,
        method: str = "lazy",
        timeout: float | None = None,
        budget: int = DEFAULT_BUDGET,
    ) -> Expr:
        """Return the probability of some evidence, `given` some more.

        It is a density in each variable that `evidence` observes at a point. It is 0 if the
        evidence is impossible, as an interval of no width is.

        >>> from symmte import example
        >>> example("garden").probability({"Rain": "yes"})
        3/10
        """
        with time_limit(timeout):
            return self._probability(evidence, given, method, budget, present)

    def log_probability(
        self,
        evidence: Evidence,
        given: Evidence = None,
        *,
        method: str = "lazy",
        timeout: float | None = None,
        budget: int = DEFAULT_BUDGET,
    ) -> Expr:
        """Return the natural logarithm of `probability`, which is -oo for impossible evidence.

        >>> from symmte import example
        >>> example("garden").log_probability({"Rain": "yes"})
        log(3/10)
        """
        with time_limit(timeout):
            return self._probability(evidence, given, method, budget, _logarithm)

    def _probability(
        self,
        event: Evidence,
        given: Evidence,
        method: str,
        budget: int,
        form: Callable[[Exact], Expr],
    ) -> Expr:
        """Compute a probability, and present it in the given `form`.

        With a symbolic observation the answer is a Piecewise. Outside the variable's range, an
        event has probability 0, and a condition leaves the answer undefined.
        """
        answers = self._exact_probability(event, given, method, budget)
        is_symbolic = answers[0][0] is not None
        is_total = is_symbolic and not symbolic_points(self._findings(given).observed)
        pieces = [(when, form(value)) for when, value in answers]
        return by_cases(pieces, form(ZERO) if is_total else None)

    def expectation(
        self,
        function: FunctionLike,
        evidence: Evidence = None,
        *,
        method: str = "lazy",
        timeout: float | None = None,
        budget: int = DEFAULT_BUDGET,
    ) -> Expr:
        """Return the posterior mean of a `function` of the variables.

        The function is a sum of terms ``c * x**k * exp(b*x + ...)``, a Piecewise of such sums, or
        a MixedTree. It may have Abs, Min and Max of linear expressions in place of variables.

        >>> from sympy import Symbol
        >>> from symmte import example
        >>> example("garden").expectation(Symbol("Soil") ** 2, {"Rain": "yes"}).evalf(5)
        1.8333
        """
        with time_limit(timeout):
            net, terms = self._terms(function)
            return sum(
                net.query(names, evidence, method=method, budget=budget).expectation(part)
                if names
                else part
                for names, part in terms.items()
            )

    def _terms(self, function: FunctionLike) -> tuple[Network, dict[tuple[Name, ...], Expr]]:
        """Group the terms of a sum by their variables. Small joint posteriors are far cheaper.

        For the same reason its maxima and long sums become variables, in the returned network.
        """
        if isinstance(function, MixedTree):
            return self, {tuple(variable.name for variable in function.variables): function}
        if not is_sympy(function):
            raise QueryError(f"The function must be a sympy expression, not {function!r}.")
        from symmte.symbolic.expressions import with_parts_named
        from symmte.symbolic.leaves import terms_by_variables

        function, parts = with_parts_named(function, self._variables)
        net = self._with_deterministic(parts)
        if not any(groups := terms_by_variables(function, net._variables)):
            raise QueryError(f"{function} mentions no variable of the network.")
        return net, groups

    def most_probable_explanation(
        self,
        evidence: Evidence = None,
        *,
        targets: VariablesLike | None = None,
        timeout: float | None = None,
        budget: int = DEFAULT_BUDGET,
    ) -> Explanation:
        """Return a most probable joint state of `targets`, with all other variables summed out.

        The targets must be discrete. By default they are all the unobserved discrete variables.

        >>> from symmte import example
        >>> example("garden").most_probable_explanation({"Soil": 1.5}, targets="Rain").states
        {'Rain': 'yes'}
        """
        with time_limit(timeout):
            findings = self._findings(evidence)
            asked = [variable for (variable,) in self._targets(targets, findings)]
            discrete = [variable for variable in asked if isinstance(variable, Discrete)]
            if targets is not None and (others := [v for v in asked if v not in discrete]):
                raise QueryError(
                    f"{others[0].name} is continuous, so it has no most probable state. "
                    "Ask its posterior for its mode."
                )
            found = most_probable_states(self._model, findings, discrete, budget)
            states = {v.name: v.states[state] for v, state in zip(discrete, found, strict=True)}
            return Explanation(states, self.probability(states, evidence, budget=budget))

    def sample(
        self, size: int, seed: Seed = None, *, timeout: float | None = None
    ) -> pandas.DataFrame:
        """Draw `size` independent records, as a pandas DataFrame with a column for each variable.

        The same `seed` repeats them. A network with symbols or `weights` raises `QueryError`.

        >>> from symmte import example
        >>> example("garden").sample(100, seed=1).shape
        (100, 4)
        """
        from symmte.engine.forward import sample_network  # the samplers load numpy.random
        from symmte.engine.sampling import seeded

        require("pandas", "pandas", "A table of records")
        import pandas

        with time_limit(timeout):
            columns = sample_network(self._model, size, seeded(seed))
        return pandas.DataFrame({name: columns.pop(name) for name in self}).infer_objects()

    def plan(self, targets: VariablesLike | None = None, evidence: Evidence = None) -> PlanReport:
        """Return the steps and the cost of `marginals`, without computing anything.

        >>> from symmte import example
        >>> example("pump").plan("Load").cost < example("pump").plan().cost
        True
        """
        findings = self._findings(evidence)
        return PlanReport.of(self._model, findings, self._targets(targets, findings))

    def explain(
        self,
        targets: VariablesLike | None = None,
        evidence: Evidence = None,
        *,
        timeout: float | None = None,
    ) -> Propagation:
        """Run the paper's Shenoy-Shafer propagation, and return each message with its size.

        >>> from symmte import example
        >>> example("garden").explain("Rain", {"Slugs": "many"}).messages[0]
        <Message from C1 to C3 over Soil: size 4>
        """
        with time_limit(timeout):
            findings = self._findings(evidence)
            return explain(self._model, findings, self._targets(targets, findings))

    def join_tree(self, evidence: Evidence = None) -> JoinTree[Variable]:
        """Return the join tree of section 4 of the paper, over the unobserved variables.

        >>> from symmte import example
        >>> len(example("garden").join_tree().cliques) > 1
        True
        """
        findings = self._findings(evidence)
        self._model.refuse_sloped(findings, "Shenoy-Shafer propagation")
        potentials = [*self._model.potentials, *findings.likelihoods]
        return lookahead_join_tree(potentials, findings.observed)

    def write(self, file: File, format: str | None = None) -> None:
        """Save the network, in the format that the suffix names unless `format` is given.

        JSON holds any network exactly. A format that cannot hold this one raises `FormatError`.

        >>> import io, symmte
        >>> symmte.example("garden").write(file := io.BytesIO(), "json")
        >>> symmte.read(io.BytesIO(file.getvalue())) == symmte.example("garden")
        True
        """
        from symmte.formats.writing import write

        write(self, file, format)


def _logarithm(value: Exact) -> Expr:
    if is_zero(value):
        import sympy

        return -sympy.oo
    return present(EXACT.log(value))
