"""How a network is built, and changed into another. `symmte.network` adds the queries."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Self, TypeAlias

from _exact_core.aliases import Labelled, Name, NumberLike, StateLike, VariableLike
from _exact_core.errors import ModelError, building
from _exact_core.evidence import observed_items
from _exact_core.names import in_order, resolve
from symmte.algebra.expressions import Linear, names_in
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
from symmte.model.contents import Contents
from symmte.model.contents import VariablesLike as VariablesLike
from symmte.model.derived import (
    forced,
    with_parameters,
)
from symmte.model.deterministic import Deterministic, expression_from_definition
from symmte.model.values import FunctionLike, to_value

# A function, or else a list or a mapping by states whose values are tables in their turn.
TableLike: TypeAlias = "FunctionLike | Iterable[TableLike] | Labelled[TableLike]"


class NetworkParts(Contents):
    """The methods that build a network. Users meet them as part of `Network`."""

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
