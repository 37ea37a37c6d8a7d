"""Credal networks, and the questions that they answer."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from operator import mul
from typing import TYPE_CHECKING, Any, Unpack

from _exact_core.budget import time_limit
from _exact_core.display import Drawn
from _exact_core.errors import ModelError, building
from _exact_core.files import File
from _exact_core.graphs import topological_order
from _exact_core.names import Name, network_name, resolve
from _exact_core.rows import Adjustment, largest
from credal_exact import decisions
from credal_exact.answers import Answer, Answers, Interrupted, UnfinishedError
from credal_exact.bounds import Bounds, Options, bound_gambles, make_job
from credal_exact.engine.marginal_sets import marginal_set
from credal_exact.engine.plans import Plan
from credal_exact.engine.problems import Problem
from credal_exact.events import event_problem
from credal_exact.explanations import Explanation, explain
from credal_exact.model.nodes import Node, build_node, checked_names
from credal_exact.model.potentials import CredalSet, Potential
from credal_exact.model.rows import contamination
from credal_exact.questions import (
    Evidence,
    Gamble,
    indicator,
    on_targets,
    read_event,
    read_gamble,
    read_observed,
    read_variables,
)

if TYPE_CHECKING:
    import networkx


class CredalNetwork(Drawn):
    """A directed acyclic graph with a credal set at each variable.

    It stands for every Bayesian network that picks one table from each set: its strong extension.

    >>> from credal_exact import intervals
    >>> net = CredalNetwork()
    >>> net.add("Flu", ["yes", "no"], intervals((0.1, 0.2), (0.8, 0.9)))
    >>> net.add("Fever", ["yes", "no"], {"yes": [0.9, 0.1], "no": [0.2, 0.8]}, parents=["Flu"])
    >>> net.query("Flu", evidence={"Fever": "yes"})["yes"]
    [1/3, 9/17]
    """

    #: What reading its file passed over, such as saved evidence, with a sentence for each.
    notes: tuple[str, ...] = ()

    def __init__(self, name: str = "") -> None:
        self.name = network_name(name)
        self.nodes: dict[Name, Node] = {}
        # The row that was furthest from mass 1, if any had to be rescaled.
        self.adjustment: Adjustment | None = None

    @classmethod
    @building()
    def from_nodes(
        cls, nodes: Iterable[Node], name: str = "", adjustment: Adjustment | None = None
    ) -> CredalNetwork:
        """Assemble a network from the nodes of others, in any order."""
        net, listed = cls(name), list(nodes)
        checked_names([node.name for node in listed], "variables")
        net.nodes, net.adjustment = {node.name: node for node in listed}, adjustment
        for node in listed:
            if tuple(net[parent].states for parent in node.parents) != node.parent_states:
                raise ModelError(
                    f"The parents of {node.name} do not have the states that it expects."
                )
        topological_order(net.parents)
        return net

    @building()
    def add(
        self,
        name: Name,
        states: Iterable[Name] | int,
        table: Any,
        parents: Sequence[Name] | Name = (),
        *,
        normalize: bool = False,
    ) -> None:
        """Add a variable, after its parents.

        `states` is a list of names, or a count for the states 0, 1, ... `table` has a row for each
        configuration of the parents: as a mapping from their states, or as a list with the last
        parent fastest. A root's table is its one row. A row is a distribution, or a set made by
        `vertices`, `intervals`, `constraints`, `contaminated`, `dirichlet` or `vacuous`. One such
        set alone stands for every row, and `tables` gives an extensive set.

        A distribution within 2% of mass 1 is rescaled exactly, and with `normalize` any other is.
        """
        (name,) = checked_names([name], "names of variables")
        if name in self.nodes:
            raise ModelError(f"The network already has a variable {name!r}.")
        listed = [parents] if isinstance(parents, str | int) else parents
        node, adjustment = build_node(name, states, table, [self[p] for p in listed], normalize)
        self.nodes[name] = node
        self.adjustment = largest([self.adjustment, adjustment])

    def contaminate(self, epsilon: Any, variables: Iterable[Name] | None = None) -> CredalNetwork:
        """Return a copy in which each row of `variables`, or of all, is ε-contaminated."""
        weight = contamination(epsilon)
        chosen = self.nodes if variables is None else {self[name].name for name in variables}
        nodes = (n.contaminate(weight) if n.name in chosen else n for n in self.nodes.values())
        return self.from_nodes(nodes, self.name, self.adjustment)

    def numbered(self) -> CredalNetwork:
        """Return a copy in which variables and states are named by position, as UAI files need."""
        number = {name: position for position, name in enumerate(self.nodes)}
        nodes = (
            replace(
                node,
                name=number[node.name],
                states=tuple(range(len(node.states))),
                parents=tuple(number[parent] for parent in node.parents),
                parent_states=tuple(tuple(range(len(states))) for states in node.parent_states),
            )
            for node in self.nodes.values()
        )
        return self.from_nodes(nodes, self.name, self.adjustment)

    def write(self, file: File, format: str | None = None, *, row_order: str | None = None) -> None:
        """Save the network, in the format that the suffix names unless `format` is given.

        The formats are "json", which holds any network, "v-credal" and "h-credal", and for precise
        networks "bif", "xmlbif" and "net". "uai" is BAYES for a precise network, and otherwise
        V-CREDAL. `row_order` is as in `read`.
        """
        from credal_exact.formats.writing import write

        write(self, file, format, row_order)

    @property
    def variables(self) -> tuple[Name, ...]:
        """The names of the variables."""
        return tuple(self.nodes)

    @property
    def parents(self) -> dict[Name, tuple[Name, ...]]:
        """The parents of each variable."""
        return {name: node.parents for name, node in self.nodes.items()}

    @property
    def precise(self) -> bool:
        """Whether this is a single Bayesian network."""
        return all(node.precise for node in self.nodes.values())

    @property
    def graph(self) -> networkx.DiGraph:
        """A new networkx graph of the variables."""
        import networkx

        graph = networkx.DiGraph()
        graph.add_nodes_from(self.nodes)
        graph.add_edges_from((p, name) for name, parents in self.parents.items() for p in parents)
        return graph

    def __getitem__(self, variable: object) -> Node:
        return self.nodes[resolve(variable, self.nodes, "variable")]

    def __iter__(self) -> Iterator[Name]:
        return iter(self.nodes)

    def __len__(self) -> int:
        return len(self.nodes)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CredalNetwork) and self.nodes == other.nodes

    def __repr__(self) -> str:
        arcs = sum(map(len, self.parents.values()))
        title = f" {self.name!r}" if self.name else ""
        return f"<CredalNetwork{title}: {len(self)} variables, {arcs} arcs>"

    def credal_set(self, variable: Name) -> CredalSet:
        """Return K(variable | parents) as an extensive set, listing every table."""
        return CredalSet.of(self[variable])

    def strong_extension(self) -> CredalSet:
        """Return K(X): the joint distribution for every choice of tables."""
        return reduce(mul, map(self.credal_set, self), CredalSet([Potential({}, 1)]))

    def marginal_set(
        self, variables: Name | Sequence[Name], evidence: Evidence = None
    ) -> CredalSet:
        """Return K(variables | evidence) in full, by bucket elimination with no pruning.

        >>> from credal_exact import example
        >>> sorted(float(p["c"]) for p in example("slides").marginal_set("C"))
        [0.443, 0.461, 0.513, 0.579]
        """
        return marginal_set(
            self.nodes, read_variables(self.nodes, variables), read_observed(self.nodes, evidence)
        )

    def query(self, target: Name, evidence: Evidence = None, **options: Unpack[Options]) -> Answer:
        """Return the lower and upper probability of each state of `target`, given `evidence`.

        Members under which the evidence is impossible are ignored (the regular extension). If all
        are, this raises ImpossibleEvidenceError. The options, which the other queries share, are:

        method: "auto", "hull", "search", "pareto" or "enumerate". All give the same fractions.
        order: the variables in the order in which to eliminate them.
        epsilon: run the FPTAS, and return a `Bracket` in place of each `Interval`.
        gap: stop as soon as each bound is known to within this much, and return brackets.
        timeout: seconds after which to raise UnfinishedError, with what is known by then. It takes
            the place of the default limit on work, which is five to ten seconds' worth.
        progress: whether long runs show a bar. By default they do on a terminal or in a notebook.
        """
        node = self[target]
        problem = Problem(self.nodes, [node.name], read_observed(self.nodes, evidence))
        gambles = [
            on_targets(problem, [node], indicator(node, [s])) for s in range(len(node.states))
        ]

        def present(bounds: list[Bounds]) -> Answer:
            by_state = dict(zip(node.states, bounds, strict=True))
            return Answer(node.name, by_state, problem.named_evidence)

        return bound_gambles(problem, gambles, options, present)

    def marginals(self, evidence: Evidence = None, **options: Unpack[Options]) -> Answers:
        """Query every unobserved variable. A timeout is for all of them together."""
        observed = read_observed(self.nodes, evidence)
        answers = Answers()
        with time_limit(options.get("timeout")):
            if len(observed) == len(self):  # so no query will check the evidence
                Problem(self.nodes, [], observed).check_evidence()
            for name in (name for name in self if name not in observed):
                try:
                    answers[name] = self.query(name, evidence, **options)
                except (UnfinishedError, Interrupted) as error:
                    error.partial = Answers(
                        answers | ({name: error.partial} if error.partial else {})
                    )
                    raise
        return answers

    def probability(
        self, event: Mapping[Any, Any], evidence: Evidence = None, **options: Unpack[Options]
    ) -> Bounds:
        """Bound the probability that each variable of `event` has its state, or one of a list.

        With no `evidence`, this gives the bounds on the probability of evidence. For an event
        that is not a conjunction, pass its test to `expectation`.

        >>> from credal_exact import example
        >>> example("slides").probability({"B": "b", "C": "c"})
        [47/1000, 42/125]
        """
        allowed, observed = read_event(self.nodes, event), read_observed(self.nodes, evidence)
        problem, gamble = event_problem(self.nodes, allowed, observed)
        return bound_gambles(problem, [gamble], options, lambda bounds: bounds[0])

    def expectation(
        self,
        variables: Name | Sequence[Name],
        gamble: Gamble,
        evidence: Evidence = None,
        **options: Unpack[Options],
    ) -> Bounds:
        """Return the lower and upper expectation of a gamble on one variable or a list of them.

        The gamble is a function of their states, a mapping from states, or a nested list.

        >>> from credal_exact import example
        >>> example("slides").expectation("C", {"c": 100, "~c": -100})
        [-57/5, 79/5]
        """
        over = read_variables(self.nodes, variables)
        problem = Problem(
            self.nodes, [node.name for node in over], read_observed(self.nodes, evidence)
        )
        payoffs = on_targets(problem, over, read_gamble(over, gamble))
        return bound_gambles(problem, [payoffs], options, lambda bounds: bounds[0])

    def decide(
        self,
        variables: Name | Sequence[Name],
        utilities: Mapping[Any, Gamble],
        evidence: Evidence = None,
        criterion: str = "maximality",
        **options: Unpack[Options],
    ) -> list[Any]:
        """Return the acts that are optimal. `utilities` maps each act to its gamble on `variables`.

        The criteria are "interval-dominance", "maximality", "e-admissibility", "gamma-maximin" and
        "gamma-maximax". Acts that tie are all returned.

        >>> from credal_exact import example
        >>> acts = {"bet": [10, -10], "pass": [0, 0]}
        >>> example("slides").decide("C", acts, criterion="gamma-maximin")
        ['pass']
        """
        over, observed = read_variables(self.nodes, variables), read_observed(self.nodes, evidence)
        problem = Problem(self.nodes, [node.name for node in over], observed)
        acts = {a: on_targets(problem, over, read_gamble(over, g)) for a, g in utilities.items()}
        return decisions.decide(problem, acts, criterion, options)

    def classify(
        self,
        target: Name,
        evidence: Evidence = None,
        criterion: str = "maximality",
        **options: Unpack[Options],
    ) -> list[Name]:
        """Return the states of `target` that are optimal guesses, when only a right guess pays."""
        node = self[target]
        guesses = {state: indicator(node, [number]) for number, state in enumerate(node.states)}
        return self.decide(target, guesses, evidence, criterion, **options)

    def plan(self, target: Name, evidence: Evidence = None, **options: Unpack[Options]) -> Plan:
        """Return the plan of a query, with predicted set sizes, and do not run it."""
        problem = Problem(self.nodes, [self[target].name], read_observed(self.nodes, evidence))
        return make_job(problem, options).plan()

    def explain(
        self,
        target: Name,
        state: Name,
        evidence: Evidence = None,
        bound: str = "upper",
        **options: Unpack[Options],
    ) -> Explanation:
        """Find one bound by Pareto elimination, and record each bucket and all that it pruned.

        >>> from credal_exact import example
        >>> steps = example("slides").explain("C", "c", order=["A", "B"])
        >>> steps.value, [bucket.variable for bucket in steps.buckets]
        (Fraction(579, 1000), ['A', 'B'])
        """
        return explain(
            self.nodes, self[target], state, read_observed(self.nodes, evidence), bound, options
        )
