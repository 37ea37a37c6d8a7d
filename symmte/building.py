"""What a network holds, and how it is built. `symmte.network` adds the queries."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Self, TypeAlias

from _exact_core.aliases import Labelled, Name, NumberLike, StateLike, VariableLike
from _exact_core.errors import ModelError, Problems, building
from _exact_core.evidence import observed_items
from _exact_core.graphs import topological_order
from _exact_core.names import ByName, in_order, network_name, resolve
from _exact_core.rows import Adjustment, largest
from symmte.algebra.expressions import Linear, names_in
from symmte.algebra.potentials import SYMBOLIC
from symmte.algebra.variables import (
    Continuous,
    Discrete,
    RangeLike,
    Variable,
    is_sympy,
    name_of,
    to_exact,
)
from symmte.model.builder import conditional_from_definition
from symmte.model.conditionals import Conditional
from symmte.model.derived import (
    are_equal,
    as_mixed_tree,
    forced,
    with_constants_put_in,
    with_parameters,
)
from symmte.model.deterministic import Deterministic, expression_from_definition
from symmte.model.mixed_tree import MixedTree
from symmte.model.problem import Model
from symmte.model.validation import Dip
from symmte.model.values import FunctionLike, find, parameters_of, to_value

if TYPE_CHECKING:
    import networkx

# A function, or else a list or a mapping by states whose values are tables in their turn.
TableLike: TypeAlias = "FunctionLike | Iterable[TableLike] | Labelled[TableLike]"
VariablesLike: TypeAlias = VariableLike | Iterable[VariableLike]


class Variables(ByName[Variable]):
    what = "variable"


class NetworkParts:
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

    @building()
    def add_discrete(
        self,
        name: VariableLike,
        states: Iterable[StateLike],
        probabilities: TableLike,
        parents: VariablesLike = (),
        normalize: bool = False,
        weights: bool = False,
    ) -> Discrete:
        """Add a discrete variable, and return it. Its `parents` must be in the network already.

        A row of `probabilities` is a list, or a dict or Series by state. It holds numbers, or
        expressions in the continuous parents. If there are discrete parents, give nested lists of
        rows, a DataFrame, or a dict from their states (tuples of states, for several) to rows.

        A row that is negative, or whose sum is further than 2% from 1, raises `ModelError`.
        `normalize=True` divides each row by its sum. `weights=True` keeps the rows as written, so
        that the network is a product of potentials, which is normalised as a whole.

        >>> import symmte
        >>> net = symmte.Network()
        >>> net.add_discrete("Rain", ["no", "yes"], [0.7, 0.3])
        Discrete('Rain', ['no', 'yes'])
        >>> _ = net.add_discrete("Grass", ["dry", "wet"], [[0.9, 0.1], [0, 1]], ["Rain"])
        >>> net.query("Grass")["wet"]
        37/100
        """
        variable = Discrete(name, states)
        self._add(variable, probabilities, parents, normalize, weights)
        return variable

    @building()
    def add_continuous(
        self,
        name: VariableLike,
        range: RangeLike,
        density: TableLike,
        parents: VariablesLike = (),
        normalize: bool = False,
        weights: bool = False,
    ) -> Continuous:
        """Add a continuous variable on the closed `range` (low, high), and return it.

        `density` is an expression, a Piecewise or a MixedTree in the variable and its continuous
        parents. If there are discrete parents, give a dict or nested lists of these, as for a
        table. The other arguments and the errors are those of `add_discrete`.

        >>> import sympy, symmte
        >>> net, wait = symmte.Network(), sympy.Symbol("Wait")
        >>> net.add_continuous(wait, (0, None), 2 * sympy.exp(-2 * wait))
        Continuous('Wait', 0, oo)
        >>> net.query(wait).mean()
        1/2
        """
        variable = Continuous.on(name, range)
        if is_sympy(name):
            from symmte.symbolic.assumptions import check_assumptions

            check_assumptions(name, variable)
        self._add(variable, density, parents, normalize, weights)
        return variable

    @building()
    def add_deterministic(
        self, name: VariableLike, function: TableLike | Linear, parents: VariablesLike = ()
    ) -> Continuous:
        """Add a continuous variable that is a piecewise linear `function` of others, and return it.

        The function is made of sums, rational multiples, Abs, Min, Max and Piecewise. The variables
        that it names become parents. To switch on discrete `parents`, give a dict or nested lists
        of functions, as for a table. Any other function raises `ModelError`.

        >>> import sympy, symmte
        >>> net, (a, b) = symmte.Network(), sympy.symbols("a b")
        >>> for each in (a, b):
        ...     _ = net.add_continuous(each, (0, 1), 1)
        >>> net.add_deterministic("Later", sympy.Max(a, b))
        Continuous('Later', 0, 1)
        >>> net.query("Later").mean()
        2/3
        """
        given = self._ordered_parents(name_of(name), parents)
        scope = {each: conditional.variable for each, conditional in self._conditionals.items()}
        expression = expression_from_definition(name_of(name), given, function, scope)
        named = [scope[each] for each in sorted(names_in(expression), key=list(scope).index)]
        self._include(Deterministic(name, list(dict.fromkeys(given + named)), expression))
        variable = self[name]
        assert isinstance(variable, Continuous)
        return variable

    def do(self, interventions: Labelled[StateLike | None]) -> Self:
        """Return a new network in which each of some variables is forced to a state or a point.

        Such a variable loses its parents, so unlike an observation it says nothing about them.
        A point must be a rational number in the variable's range, or `QueryError` is raised.

        >>> from symmte import example
        >>> wet = example("garden").do({"Soil": 1.5})
        >>> wet.query("Rain")["yes"], wet.query("Soil").mean()
        (3/10, 3/2)
        """
        items = observed_items(interventions, self._variables).items()
        own = {name: forced(self[name], to_value(self[name], value)) for name, value in items}
        return self._mapped(lambda conditional: own.get(conditional.variable.name, conditional))

    @building()
    def subs(
        self,
        values: Labelled[NumberLike] | Iterable[tuple[VariableLike, NumberLike]] | VariableLike,
        value: NumberLike | None = None,
    ) -> Self:
        """Return a new network in which some parameters have values.

        As in sympy, give a parameter and its `value`, a dict, or a list of pairs. A value is a
        number, or an expression in parameters. All are put in at once. The new conditionals are
        checked, so a value that makes a probability negative raises `ModelError`.

        >>> import sympy, symmte
        >>> net, p = symmte.Network(), sympy.Symbol("p")
        >>> _ = net.add_discrete("Coin", ["heads", "tails"], [p, 1 - p])
        >>> net.subs({p: 0.3}).query("Coin")["tails"]
        7/10
        """
        pairs: Iterable[tuple[object, NumberLike | None]] = [(values, value)]
        if hasattr(values, "items"):
            pairs = values.items()
        elif isinstance(values, Iterable) and not isinstance(values, str):
            pairs = values
        numbers = {}
        for key, number in pairs:
            if (name := getattr(key, "name", key)) in self._variables:
                raise ModelError(f"{name} is a variable, not a parameter. Set it with do().")
            name = resolve(name, sorted(self._parameters), "parameter of this network")
            numbers[str(name)] = to_exact(number)
        return self._mapped(lambda conditional: with_parameters(conditional, numbers))

    def _mapped(self, change: Callable[[Conditional], Conditional]) -> Self:
        conditionals = map(change, self._conditionals.values())
        return self._from_conditionals(conditionals, self.name, self._read_adjustment)

    def _ordered_parents(self, child: Name, parents: VariablesLike) -> list[Variable]:
        given = self._find_all(parents)
        if len(given) > 1:
            in_order(parents, f"parents of {child}")
        if len(set(given)) < len(given):
            raise ModelError(f"{child} has the same parent twice.")
        return given

    def _add(
        self,
        variable: Variable,
        table: TableLike,
        parents: VariablesLike,
        normalize: bool,
        weights: bool,
    ) -> None:
        given = self._ordered_parents(variable.name, parents)
        self._check_new(variable)
        self._include(conditional_from_definition(variable, given, table, normalize, weights))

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
        if not isinstance(other, NetworkParts):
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
