"""Hybrid Bayesian networks: building them and asking them questions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from _exact_core.budget import time_limit
from _exact_core.display import Drawn, Results
from _exact_core.errors import ModelError, Problems, QueryError, building
from _exact_core.graphs import topological_order
from _exact_core.names import ByName, Name
from _exact_core.rows import Adjustment, largest
from symmte.algebra.potentials import SYMBOLIC
from symmte.algebra.variables import Continuous, Discrete, Variable, is_sympy
from symmte.engine import queries
from symmte.engine.lazy import DEFAULT_BUDGET, Lazy, most_probable_states
from symmte.engine.messages import Propagation, explain
from symmte.engine.reports import PlanReport
from symmte.engine.symbolic_points import by_cases, cases, symbolic_points
from symmte.model.builder import make_conditional, tree_from_definition
from symmte.model.conditionals import Conditional
from symmte.model.evidence import jointly, read_findings
from symmte.model.mixed_tree import MixedTree
from symmte.model.problem import Findings, Model
from symmte.model.validation import Dip
from symmte.model.values import find, parameters_of
from symmte.numbers.constants import ZERO, Exact
from symmte.numbers.domains import EXACT
from symmte.numbers.signs import is_zero
from symmte.paper.join_tree import JoinTree
from symmte.paper.lookahead import lookahead_join_tree
from symmte.posteriors import posterior, present

if TYPE_CHECKING:
    from _exact_core.files import File


class Explanation(NamedTuple):
    """A most probable state for each unobserved variable, and their probability given evidence."""

    states: dict[Name, Name]
    probability: Any


class Variables(ByName[Variable]):
    what = "variable"


class Posteriors(Results[Any]):
    """The posterior of each variable, by name."""

    what = "variable with a posterior here"


class Network(Drawn):
    """A Bayesian network of discrete and continuous variables with MTE conditionals.

    Add variables with their parents first. Every query takes `evidence`, and these options:
    `method`, "lazy" or "shenoy-shafer"; `timeout`, in seconds; and `budget`, the most table
    entries that the lazy method may compute.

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

    #: What reading its file passed over, such as saved evidence, with a sentence for each.
    notes: tuple[str, ...] = ()

    def __init__(self, name: str = "network") -> None:
        self.name = name
        self.variables = Variables()
        self._conditionals: dict[Name, Conditional] = {}
        self._parameters: set[str] = set()
        self._read_adjustment: Adjustment | None = None

    @classmethod
    def _from_conditionals(
        cls,
        conditionals: Iterable[Conditional],
        name: str = "network",
        adjustment: Adjustment | None = None,
    ) -> Network:
        """Assemble conditionals in any order. `adjustment` is one made before they were."""
        network = cls(name)
        network._read_adjustment = adjustment
        for conditional in conditionals:
            network._include(conditional)
        topological_order({name: network.parents(name) for name in network})  # finds any cycle
        return network

    @building()
    def add_discrete(
        self,
        name: Any,
        states: Iterable[Name],
        probabilities: Any,
        parents: Any = (),
        normalize: bool = False,
        weights: bool = False,
    ) -> Discrete:
        """Add a discrete variable, and return it.

        A row of `probabilities` is a list, or a dict by state, of numbers or of expressions in
        the continuous parents. With discrete parents, give a dict from their states (tuples of
        states, if there are several) to rows, or nested lists of rows.
        """
        variable = Discrete(name, states)
        self._add(variable, probabilities, parents, normalize, weights)
        return variable

    @building()
    def add_continuous(
        self,
        name: Any,
        range: tuple[Any, Any],
        density: Any,
        parents: Any = (),
        normalize: bool = False,
        weights: bool = False,
    ) -> Continuous:
        """Add a continuous variable on the closed `range` (low, high), and return it.

        `density` is an expression, a Piecewise or a MixedTree in the variable and its continuous
        parents. With discrete parents, give a dict or nested lists of these, as for a table.
        """
        if not isinstance(range, tuple | list) or len(range) != 2:
            raise ModelError(f"The range of {name} is a pair (low, high), not {range!r}.")
        variable = Continuous(name, *range)
        self._add(variable, density, parents, normalize, weights)
        return variable

    def _add(
        self, variable: Variable, definition: Any, parents: Any, normalize: bool, weights: bool
    ) -> None:
        if isinstance(parents, set | frozenset) and len(parents) > 1:
            raise ModelError(f"The parents of {variable.name} need an order. Give them as a list.")
        given = self._find_all(parents)
        if len(set(given)) < len(given):
            raise ModelError(f"{variable.name} has the same parent twice.")
        self._check_new(variable)
        tree = tree_from_definition(variable, given, definition)
        self._include(make_conditional(variable, given, tree, normalize, weights=weights))

    def _check_new(self, variable: Variable) -> None:
        if variable.name in self._conditionals:
            raise ModelError(f"There are two variables called {variable.name!r}.")
        if variable.name in self._parameters:
            raise ModelError(
                f"An earlier formula mentions {variable.name} without having it as a parent."
            )

    def _include(self, conditional: Conditional) -> None:
        variable = conditional.variable
        self._check_new(variable)
        if conditional.complexity == SYMBOLIC:
            names = parameters_of(conditional.written)
            if clash := names & {*self._conditionals, variable.name}:
                raise ModelError(f"{variable.name} mentions {min(clash)}, which is not its parent.")
            self._parameters |= names
        self.variables[variable.name] = variable
        self._conditionals[variable.name] = conditional
        self.__dict__.pop("_model", None)

    @cached_property
    def _model(self) -> Model:
        """The network as the engines see it. Answers keep this, so later additions spare them."""
        self._refuse_faults()
        parents = {name: self.parents(name) for name in self.variables}
        return Model(self._conditionals[name] for name in topological_order(parents))

    def _refuse_faults(self) -> None:
        """Raise ModelError if the network was read from a file that is no distribution."""
        problems = Problems()
        for conditional in self._conditionals.values():
            if conditional.fault:
                problems.add(ModelError(f"This network is no distribution. {conditional.fault}"))
        problems.raise_if_any()

    def __getitem__(self, name: Any) -> Variable:
        return find(name, self.variables)

    def __iter__(self) -> Iterator[Name]:
        return iter(self.variables)

    def __len__(self) -> int:
        return len(self.variables)

    def _find_all(self, names: Any) -> list[Variable]:
        several = isinstance(names, Iterable) and not isinstance(names, str)
        return [self[name] for name in (names if several else [names])]

    def parents(self, variable: Any) -> tuple[Name, ...]:
        """Return the names of a variable's parents."""
        return tuple(parent.name for parent in self._conditionals[self[variable].name].parents)

    def conditional(self, variable: Any) -> MixedTree:
        """Return a variable's conditional density or table, after any rescaling."""
        conditional = self._conditionals[self[variable].name]
        return MixedTree(conditional.tree, (*conditional.parents, conditional.variable))

    @property
    def graph(self) -> Any:
        """A new networkx DiGraph of the names. Each node has its `variable` as an attribute."""
        import networkx

        graph = networkx.DiGraph(name=self.name)
        graph.add_nodes_from((name, {"variable": v}) for name, v in self.variables.items())
        graph.add_edges_from((parent, name) for name in self for parent in self.parents(name))
        return graph

    @property
    def adjustment(self) -> Adjustment | None:
        """The largest rescaling that gave a row mass 1, if any was needed."""
        return largest(
            [self._read_adjustment, *(c.adjustment for c in self._conditionals.values())]
        )

    @property
    def dip(self) -> Dip | None:
        """The largest negative part of a density that was set to 0, if there was one."""
        return max(filter(None, (c.dip for c in self._conditionals.values())), default=None)

    @property
    def unnormalized(self) -> list[Name]:
        """The variables whose conditionals are kept as `weights`, and do not have mass 1."""
        return [
            name for name, conditional in self._conditionals.items() if conditional.head is None
        ]

    def _findings(self, evidence: Any) -> Findings:
        """Check evidence and put it in the form that engines take."""
        return read_findings(evidence, self.variables)

    def query(
        self,
        target: Any,
        evidence: Any = None,
        *,
        method: str = "lazy",
        timeout: float | None = None,
        budget: int = DEFAULT_BUDGET,
    ) -> Any:
        """Return the posterior of a variable, or the joint posterior of a list of them.

        `evidence` maps each known variable to a state, a set of states, a number, an interval
        ``(low, high)``, a sympy Interval or condition, a likelihood (a dict of weights by state,
        or an MTE function of the variable), or a symbol that stands for its value.
        """
        if not (variables := list(dict.fromkeys(self._find_all(target)))):
            raise QueryError("A query needs at least one variable.")
        with time_limit(timeout):
            findings = self._findings(evidence)
            [answer] = queries.posterior_cases(self._model, findings, [variables], method, budget)
        return posterior(answer, self._model.position)

    def marginals(
        self,
        evidence: Any = None,
        *,
        targets: Any = None,
        method: str = "lazy",
        timeout: float | None = None,
        budget: int = DEFAULT_BUDGET,
    ) -> Posteriors:
        """Return the posterior of each of `targets`: by default, of each unobserved variable."""
        with time_limit(timeout):
            findings = self._findings(evidence)
            asked = self._targets(targets, findings)
            answers = queries.posterior_cases(self._model, findings, asked, method, budget)
        pairs, names = zip(asked, answers, strict=True), self._model.position
        return Posteriors({v.name: posterior(answer, names) for (v,), answer in pairs})

    def _targets(self, targets: Any, findings: Findings) -> list[tuple[Variable]]:
        """Put `targets`, or else all unobserved variables, in the form that engines take."""
        if targets is None:
            return [(v,) for v in self.variables.values() if v not in findings.observed]
        return [(variable,) for variable in dict.fromkeys(self._find_all(targets))]

    def _exact_probability(
        self, event: Any, given: Any, method: str, timeout: float | None, budget: int
    ) -> list[tuple[Any, Exact]]:
        """Do as `probability`, but return its cases in the library's own exact numbers."""
        with time_limit(timeout):
            condition = self._findings(given)
            both = jointly(self._findings(event), condition)
            return queries.probability_cases(self._model, both, condition, method, budget)

    def probability(
        self,
        evidence: Any,
        given: Any = None,
        *,
        method: str = "lazy",
        timeout: float | None = None,
        budget: int = DEFAULT_BUDGET,
    ) -> Any:
        """Return the probability of some evidence, `given` some more.

        It is a density in each variable that is observed at a point, and 0 if it is impossible.
        """
        answers = self._exact_probability(evidence, given, method, timeout, budget)
        return self._presented(answers, given, present)

    def log_probability(
        self,
        evidence: Any,
        given: Any = None,
        *,
        method: str = "lazy",
        timeout: float | None = None,
        budget: int = DEFAULT_BUDGET,
    ) -> Any:
        """Return the natural logarithm of `probability`, which is -oo for impossible evidence."""
        answers = self._exact_probability(evidence, given, method, timeout, budget)
        return self._presented(answers, given, _logarithm)

    def _presented(self, answers: Any, given: Any, form: Callable[[Exact], Any]) -> Any:
        """Out of range a symbol makes the evidence impossible, but what is `given` undefined."""
        is_total = answers[0][0] is not None and not symbolic_points(self._findings(given).observed)
        pieces = [(when, form(value)) for when, value in answers]
        return by_cases(pieces, form(ZERO) if is_total else None)

    def expectation(self, function: Any, evidence: Any = None, **options: Any) -> Any:
        """Return the posterior mean of a leaf-form expression, or of a Piecewise of them."""
        if isinstance(function, MixedTree):
            return self.query(function.variables, evidence, **options).expectation(function)
        if not is_sympy(function):
            raise QueryError(f"The function must be a sympy expression, not {function!r}.")
        from symmte.symbolic.leaves import terms_by_variables

        # The terms of a sum need only their own variables, which is far cheaper than all together.
        groups = terms_by_variables(function, self.variables)
        if not any(groups):
            raise QueryError(f"{function} mentions no variable of the network.")
        total = groups.pop((), 0)
        for names, part in groups.items():
            total += self.query(names, evidence, **options).expectation(part)
        return total

    def most_probable_explanation(
        self, evidence: Any = None, *, timeout: float | None = None, budget: int = DEFAULT_BUDGET
    ) -> Explanation:
        """Return a most probable joint state of a discrete network with rational tables."""
        with time_limit(timeout):
            findings = self._findings(evidence)
            complexities = [p.complexity for p in (*self._model.potentials, *findings.likelihoods)]
            if self._model.grids or any(complexities):
                raise QueryError("An explanation needs discrete variables and rational numbers.")
            found = most_probable_states(self._model, findings, budget)
            states = {
                name: variable.states[found[position]]
                for name, variable in self.variables.items()
                if (position := self._model.position[name]) in found
                and isinstance(variable, Discrete)
            }
            return Explanation(states, self.probability(states, evidence, budget=budget))

    def plan(self, targets: Any = None, evidence: Any = None) -> PlanReport:
        """Return the steps and the cost of `marginals`, without computing anything."""
        [(_, findings), *_] = cases(self._findings(evidence), self._model)
        asked = [t for t in self._targets(targets, findings) if t[0] not in findings.observed]
        return PlanReport.of(Lazy(self._model, findings, asked))

    def explain(
        self, targets: Any = None, evidence: Any = None, *, timeout: float | None = None
    ) -> Propagation:
        """Run the paper's Shenoy-Shafer propagation, and return each message with its size.

        >>> from symmte import example
        >>> example("garden").explain("Rain", {"Slugs": "many"}).messages[0]
        <Message from C1 to C3 over Soil: size 4>
        """
        with time_limit(timeout):
            findings = self._findings(evidence)
            return explain(self._model, findings, self._targets(targets, findings))

    def join_tree(self, evidence: Any = None) -> JoinTree[Variable]:
        """Return the join tree of section 4 of the paper, over the unobserved variables."""
        findings = self._findings(evidence)
        potentials = [*self._model.potentials, *findings.likelihoods]
        return lookahead_join_tree(potentials, findings.observed)

    def write(self, file: File, format: str | None = None) -> None:
        """Save the network, in the format that the suffix names unless `format` is given."""
        from symmte.formats.writing import write

        write(self, file, format)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in self.__dict__.items() if key != "_model"}

    def __repr__(self) -> str:
        continuous = sum(isinstance(v, Continuous) for v in self.variables.values())
        return (
            f"<Network {self.name!r}: {len(self) - continuous} discrete, {continuous} continuous>"
        )


def _logarithm(value: Exact) -> Any:
    if is_zero(value):
        import sympy

        return -sympy.oo
    return present(EXACT.log(value))
