"""The variables of a credal network and their sets: building them, and making changed copies."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Self

from _exact_core.aliases import Labelled, Name, NumberLike, StateLike, VariableLike
from _exact_core.errors import ModelError, building
from _exact_core.evidence import observed_items
from _exact_core.graphs import topological_order
from _exact_core.names import ByName, checked_name, checked_names, in_order, network_name, position
from _exact_core.rows import Adjustment, largest
from credal_exact.model.builder import TableLike, Tables, build_node
from credal_exact.model.nodes import Node, VariablesLike, find, find_all
from credal_exact.model.rows import checked_level

if TYPE_CHECKING:
    import networkx


class Structure:
    """A directed acyclic graph with a credal set at each variable. `CredalNetwork` adds queries."""

    #: What reading its file passed over, such as saved evidence, with a sentence for each.
    notes: tuple[str, ...] = ()

    def __init__(self, name: str = "") -> None:
        self.name = network_name(name)
        #: The `Node` of each variable, by name.
        self.nodes: dict[Name, Node] = {}
        #: The row that was furthest from mass 1, if any had to be rescaled.
        self.adjustment: Adjustment | None = None

    @classmethod
    @building()
    def from_nodes(
        cls, nodes: Iterable[Node], name: str = "", adjustment: Adjustment | None = None
    ) -> Self:
        """Assemble a network from the nodes of other networks, given in any order.

        Raises ModelError if a parent is absent or has other states, or if there is a cycle.
        """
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
        name: VariableLike,
        states: Iterable[StateLike] | int,
        table: TableLike | Tables,
        parents: VariablesLike = (),
        *,
        normalize: bool = False,
    ) -> None:
        """Add a variable, after its parents.

        `states` is a list of names, or a count for the states 0, 1, 2 and so on.

        `table` has a row for each configuration of the parents. It may be a mapping from their
        states, a list in which the last parent runs fastest, or a DataFrame with the parents'
        states as its index. The table of a root is its one row. A row is a distribution, or a set
        made by `vertices`, `intervals`, `constraints`, `contaminated`, `dirichlet` or `vacuous`.
        One such set alone stands for every row, and `tables` gives an extensive set.

        A distribution within 2% of mass 1 is rescaled exactly. Any other mass raises ModelError,
        unless `normalize` is true. An empty set and an unknown parent or state raise it too.

        >>> from credal_exact import CredalNetwork, intervals
        >>> net = CredalNetwork()
        >>> net.add("Flu", ["yes", "no"], intervals((0.1, 0.2), (0.8, 0.9)))
        >>> net["Flu"]
        <K(Flu): 2 states, separate>
        """
        name = checked_name(name, "a variable")
        if name in self.nodes:
            raise ModelError(f"The network already has a variable {name!r}.")
        several = isinstance(parents, Iterable) and not isinstance(parents, str)
        listed = in_order(parents, f"parents of {name}") if several else [parents]
        node, adjustment = build_node(name, states, table, [self[p] for p in listed], normalize)
        self.nodes[name] = node
        self.adjustment = largest([self.adjustment, adjustment])

    def contaminate(self, level: NumberLike, variables: VariablesLike | None = None) -> Self:
        """Return a copy in which a share `level` of each row may be any distribution.

        `variables` names the one or several variables to doubt. By default all are doubted.

        >>> from credal_exact import example
        >>> example("slides").contaminate(0.1, "A").query("A")["a"]
        [27/100, 37/100]
        """
        share = checked_level(level)
        chosen = find_all(self.nodes, self.nodes if variables is None else variables)
        return self._replacing(node.contaminate(share) for node in chosen)

    def do(self, interventions: Labelled[StateLike | None]) -> Self:
        """Return a copy in which each of some variables is forced into a state.

        Such a variable loses its parents, so it says nothing about them, as an observation would.

        >>> from credal_exact import example
        >>> example("sprinkler").do({"Sprinkler": "yes"}).query("Cloudy")["yes"]
        [2/5, 3/5]
        """
        forced = observed_items(interventions, self.nodes)
        return self._replacing(
            self[name].fixed(position(state, self[name].states, name))
            for name, state in forced.items()
        )

    def numbered(self) -> Self:
        """Return a copy in which variables and states are named by position, as UAI files need."""
        number = {name: place for place, name in enumerate(self.nodes)}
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

    def _replacing(self, nodes: Iterable[Node]) -> Self:
        changed = copy(self)
        changed.nodes.update((node.name, node) for node in nodes)
        return changed

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), nodes=dict(self.nodes))
        return twin

    @property
    def variables(self) -> tuple[Name, ...]:
        """The names of the variables."""
        return tuple(self.nodes)

    @property
    def parents(self) -> dict[Name, tuple[Name, ...]]:
        """The parents of each variable."""
        return ByName({name: node.parents for name, node in self.nodes.items()})

    @property
    def precise(self) -> bool:
        """Whether this is a single Bayesian network."""
        return all(node.precise for node in self.nodes.values())

    @property
    def graph(self) -> networkx.DiGraph:
        """A new networkx DiGraph of the names. Each node has its `variable` as an attribute."""
        import networkx

        graph = networkx.DiGraph(name=self.name)
        graph.add_nodes_from((name, {"variable": node}) for name, node in self.nodes.items())
        graph.add_edges_from((p, name) for name, parents in self.parents.items() for p in parents)
        return graph

    def __getitem__(self, variable: object) -> Node:
        return find(self.nodes, variable)

    def __iter__(self) -> Iterator[Name]:
        return iter(self.nodes)

    def __len__(self) -> int:
        return len(self.nodes)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Structure):
            return NotImplemented
        same_states = (repr(self[v].states) == repr(other[v].states) for v in self)  # True == 1
        return self.nodes == other.nodes and all(same_states)

    def __repr__(self) -> str:
        arcs = sum(map(len, self.parents.values()))
        title = f" {self.name!r}" if self.name else ""
        return f"<{type(self).__name__}{title}: {len(self)} variables, {arcs} arcs>"
