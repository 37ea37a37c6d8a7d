"""What a network holds, and how users look at it."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Self, TypeAlias

from _exact_core.aliases import Name, VariableLike
from _exact_core.errors import ModelError, Problems
from _exact_core.graphs import topological_order
from _exact_core.names import ByName, network_name
from _exact_core.rows import Adjustment, largest
from symmte.algebra.potentials import SYMBOLIC
from symmte.algebra.variables import (
    Continuous,
    Variable,
)
from symmte.model.conditionals import Conditional
from symmte.model.derived import (
    are_equal,
    as_mixed_tree,
    with_constants_put_in,
)
from symmte.model.mixed_tree import MixedTree
from symmte.model.problem import Model
from symmte.model.validation import Dip
from symmte.model.values import find, parameters_of

if TYPE_CHECKING:
    import networkx

VariablesLike: TypeAlias = VariableLike | Iterable[VariableLike]


class Variables(ByName[Variable]):
    what = "variable"


class Contents:
    """The variables of a network and their conditionals. Users meet it as part of `Network`."""

    #: What reading its file passed over, such as saved evidence, with a sentence for each.
    notes: tuple[str, ...] = ()

    def __init__(self, name: str = "network") -> None:
        self.name = network_name(name)
        self._variables = Variables()
        self._parents = ByName[tuple[Name, ...]]()
        self._conditionals: dict[Name, Conditional] = {}
        self._parameters: set[str] = set()
        self._read_adjustment: Adjustment | None = None

    @classmethod
    def _from_conditionals(
        cls,
        conditionals: Iterable[Conditional],
        name: str = "network",
        adjustment: Adjustment | None = None,
    ) -> Self:
        """Assemble conditionals in any order. `adjustment` is a repair that a reader made."""
        network = cls(name)
        network._read_adjustment = adjustment
        for conditional in conditionals:
            network._include(conditional)
        if not any(conditional.fault for conditional in network._conditionals.values()):
            _ = network._model  # finds any cycle
        return network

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
        self._variables[variable.name] = variable
        self._conditionals[variable.name] = conditional
        self._parents[variable.name] = tuple(parent.name for parent in conditional.parents)
        self.__dict__.pop("_model", None)

    @cached_property
    def _model(self) -> Model:
        """The network as the engines see it. An answer keeps it through later additions."""
        self._refuse_faults()
        ordered = [self._conditionals[name] for name in topological_order(self._parents)]
        return Model(with_constants_put_in(ordered))

    def _refuse_faults(self) -> None:
        """Raise ModelError if the network was read from a file that is no distribution."""
        problems = Problems()
        for fault in filter(None, (each.fault for each in self._conditionals.values())):
            problems.add(ModelError(f"This network is no distribution. {fault}"))
        problems.raise_if_any()

    def __getitem__(self, name: VariableLike) -> Variable:
        return find(name, self._variables)

    def __iter__(self) -> Iterator[Name]:
        return iter(self._variables)

    def __len__(self) -> int:
        return len(self._variables)

    def _find_all(self, names: VariablesLike) -> list[Variable]:
        if isinstance(names, Iterable) and not isinstance(names, str):
            return [self[name] for name in names]
        return [self[names]]

    @property
    def variables(self) -> tuple[Name, ...]:
        """The names of the variables. ``net[name]`` has the states or the range of one.

        >>> from symmte import example
        >>> example("garden").variables
        ('Rain', 'Soil', 'Slugs', 'Growth')
        """
        return tuple(self._variables)

    @property
    def parents(self) -> dict[Name, tuple[Name, ...]]:
        """A new dict that has the names of each variable's parents.

        >>> from symmte import example
        >>> example("garden").parents["Soil"]
        ('Rain',)
        """
        return ByName(self._parents)

    def conditional(self, variable: VariableLike) -> MixedTree:
        """Return a variable's conditional density or table, after any repair.

        >>> import symmte
        >>> symmte.example("garden").conditional("Rain")({"Rain": "yes"})
        3/10
        """
        return as_mixed_tree(self._conditionals[self[variable].name])

    @property
    def graph(self) -> networkx.DiGraph:
        """A new networkx DiGraph of the names. Each node has its `variable` as an attribute.

        >>> from symmte import example
        >>> example("garden").graph.has_edge("Rain", "Soil")
        True
        """
        import networkx

        graph = networkx.DiGraph(name=self.name)
        graph.add_nodes_from((name, {"variable": v}) for name, v in self._variables.items())
        graph.add_edges_from((parent, name) for name in self for parent in self._parents[name])
        return graph

    @property
    def adjustment(self) -> Adjustment | None:
        """The largest repair that gave a row mass 1, with its `size` and `row`, or else None.

        >>> import symmte
        >>> _ = (net := symmte.Network()).add_discrete("Die", [1, 2, 3], [0.33, 0.33, 0.33])
        >>> net.adjustment
        Adjustment(size=0.01, row='P(Die)')
        """
        return largest(
            [self._read_adjustment, *(c.adjustment for c in self._conditionals.values())]
        )

    @property
    def dip(self) -> Dip | None:
        """The largest negative part of a density that was set to 0, if there was one.

        >>> import sympy, symmte
        >>> net, x = symmte.Network(), sympy.Symbol("x")
        >>> _ = net.add_continuous(x, (-1, 10), x * 2 / 99)
        >>> round(net.dip.mass, 4)
        0.0101
        """
        return max(filter(None, (c.dip for c in self._conditionals.values())), default=None)

    @property
    def unnormalized(self) -> list[Name]:
        """The variables whose conditionals are kept as `weights`, and do not have mass 1.

        >>> import symmte
        >>> _ = (net := symmte.Network()).add_discrete("Coin", [0, 1], [1, 3], weights=True)
        >>> net.unnormalized
        ['Coin']
        """
        return [
            name for name, conditional in self._conditionals.items() if conditional.head is None
        ]

    def __eq__(self, other: object) -> bool:
        """Tell whether two networks have the same variables, parents and conditionals."""
        if not isinstance(other, Contents):
            return NotImplemented
        return self._variables == other._variables and all(
            are_equal(mine, other._conditionals[name]) for name, mine in self._conditionals.items()
        )

    __hash__ = None  # type: ignore[assignment]

    def __getstate__(self) -> dict[str, object]:
        """Give a copy its own containers, so that adding to it leaves the original alone."""
        return {key: copy.copy(value) for key, value in vars(self).items() if key != "_model"}

    def __repr__(self) -> str:
        continuous = sum(isinstance(v, Continuous) for v in self._variables.values())
        return (
            f"<Network {self.name!r}: {len(self) - continuous} discrete, {continuous} continuous>"
        )
