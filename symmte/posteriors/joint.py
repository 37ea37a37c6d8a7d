"""The posterior of any variables. Every answer is exact, and is a sympy expression."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Sequence
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

import numpy as np
from flint import fmpq

from _exact_core.aliases import FindingLike, Labelled, PerState, StateLike, VariableLike
from _exact_core.display import Plotted
from _exact_core.errors import QueryError, asking
from _exact_core.labels import per_state
from _exact_core.names import Name, is_missing, is_truth_value
from symmte.algebra import trees
from symmte.algebra.intervals import Span
from symmte.algebra.leaves import ZERO_LEAF, Leaf
from symmte.algebra.potentials import SYMBOLIC, Array, Potential
from symmte.algebra.trees import Point, Tree
from symmte.algebra.variables import Continuous, Discrete, Variable, to_exact
from symmte.engine.distribution import Distribution
from symmte.engine.symbolic_points import by_cases, symbolic_cells
from symmte.model.evidence import Evidence, read_findings
from symmte.model.mixed_tree import MixedTree
from symmte.model.problem import Findings
from symmte.model.values import FunctionLike, find, is_condition, parameters_of, to_tree, to_value
from symmte.numbers.constants import Exact
from symmte.numbers.domains import EXACT
from symmte.numbers.signs import decimal, formatted, is_zero, to_float
from symmte.paper import operations

if TYPE_CHECKING:
    import pandas
    from sympy import Basic, Expr

# A distribution for each piece of the symbolic observations, with the sympy condition of the
# piece. Without such observations there is one case, and its condition is None.
Cases: TypeAlias = "Sequence[tuple[Basic | None, Distribution]]"

MAX_MOMENT = 1000


def present(number: Exact) -> Expr:
    """Return an exact number as a sympy expression."""
    return _to_sympy()(number)


@cache
def _to_sympy() -> Callable[[Exact], Expr]:
    from symmte.symbolic.numbers import to_sympy

    return to_sympy


class Posterior(Plotted):
    """The joint posterior of `variables`, as `Network.query` returns it for a list of names.

    With symbolic observations, each answer is a Piecewise function of them. The posteriors of
    `symmte.approx` have the same methods, but give floats and are not `exact`.

    >>> from symmte import example
    >>> joint = example("garden").query(["Rain", "Soil"])
    >>> joint.probability({"Rain": "yes", "Soil": (0, 2)})
    3/10
    >>> joint.exact, joint.is_symbolic, joint.tree.mass().evalf(3), joint.expr.is_Piecewise
    (True, False, 1.00, True)
    """

    # The subclass for one variable of each kind.
    _of_one: ClassVar[dict[type[Variable], type[Posterior]]] = {}

    def __init_subclass__(cls, of: type[Variable] | None = None) -> None:
        if of is not None:
            cls._of_one[of] = cls

    def __init__(self, cases: Cases, network_names: Container[Name] = ()) -> None:
        self.cases, self._network_names = cases, network_names
        self.variables = cases[0][1].variables
        self.approximation = cases[0][1].approximation
        self._present = to_float if self.approximation else present

    @property
    def exact(self) -> bool:
        """Whether this is the true posterior."""
        return self.approximation is None

    @property
    def is_symbolic(self) -> bool:
        """Whether the answers depend on symbols, in the network or in the evidence."""
        condition, distribution = self.cases[0]
        return condition is not None or distribution.complexity == SYMBOLIC

    @property
    def distribution(self) -> Distribution:
        """The same posterior in the library's own exact numbers, which need no sympy."""
        if self.is_symbolic:
            raise QueryError("This needs numbers, but the posterior depends on a symbol.")
        return self.cases[0][1]

    def _answer(self, question: Callable[[Distribution], Exact]) -> Expr:
        return by_cases([(when, self._present(question(case))) for when, case in self.cases])

    @cached_property
    def _by_name(self) -> dict[Name, Variable]:
        return {variable.name: variable for variable in self.variables}

    def _find(self, variable: object) -> Variable:
        return find(variable, self._by_name, "variable of this posterior")

    @property
    def tree(self) -> MixedTree:
        """The density as a mixed tree."""
        if self.cases[0][0] is not None:
            raise QueryError(
                "With symbolic observations the posterior is no single tree. Use expr."
            )
        if observed := list((case := self.cases[0][1]).points):
            raise QueryError(f"{observed[0].name} is observed, so it has no density.")
        case.check_density()
        return case.density_tree()

    @cached_property
    def expr(self) -> Expr:
        """The density, or the probability function, as a sympy Piecewise."""
        return by_cases([(when, self._expr(case)) for when, case in self.cases])

    def _expr(self, case: Distribution) -> Expr:
        import sympy

        spikes = [sympy.DiracDelta(v.symbol - present(x.value)) for v, x in case.points.items()]
        tree = case.density_tree()
        if self.approximation:
            root = trees.map_leaves(tree.root, lambda leaf: leaf.map(to_float))
            tree = MixedTree(root, tree.variables)
        if case.has_density:
            return sympy.Mul(*spikes, tree.expr)
        if len(self.variables) > 1:
            case.check_density()
        symbol = self.variables[0].symbol
        atoms = [present(mass) * sympy.DiracDelta(symbol - present(x)) for x, mass in case.atoms]
        return sympy.Add(tree.expr, *atoms)

    def pdf(self, point: Labelled[StateLike]) -> Expr:
        """Return the density where each variable has the value that the mapping `point` gives.

        >>> from symmte import example
        >>> example("garden").query(["Rain", "Soil"]).pdf({"Rain": "yes", "Soil": 1}).evalf(5)
        0.075000
        """
        if not hasattr(point, "items"):
            raise QueryError(f"A point here is a dict of values by variable, not {point!r:.60}.")
        at = {(v := self._find(key)): to_value(v, value) for key, value in point.items()}
        if missing := [variable.name for variable in self.variables if variable not in at]:
            raise QueryError(f"The point needs a value for {missing[0]}.")
        return self._answer(lambda case: case.density(at))

    def probability(self, event: Evidence | FindingLike) -> Expr:
        """Return the probability of an `event`, which is given in the way that evidence is.

        With one variable, its name may be left out: give just a state, several, or an interval.

        >>> from symmte import example
        >>> example("garden").query("Rain").probability(["no", "yes"])
        1
        """
        if is_missing(event):
            raise QueryError(f"{event} is no event. To name a state, write it as text.")
        if is_condition(event) and not is_truth_value(event):
            return self.expectation(event)
        if not hasattr(event, "items"):
            event = {self._only(None).name: event}
        findings = read_findings(event, self._by_name)
        return self._mean_of(partial(_indicator_of_box, findings))

    @asking()
    def _function(self, function: FunctionLike | PerState[FunctionLike]) -> Tree:
        is_table = isinstance(function, Iterable) and not isinstance(function, str)
        if is_table and isinstance(variable := self._only(None), Discrete):
            values = per_state(function, variable.name, variable.states, "The function")
            function = MixedTree.split(variable, values)
        tree = to_tree(function, self.variables)
        for name in sorted(parameters_of(tree)):
            if name in self._network_names:  # it would pass for a parameter
                raise QueryError(f"{name} is not in this posterior. Use the network's expectation.")
        return tree

    def expectation(self, function: FunctionLike | PerState[FunctionLike]) -> Expr:
        """Return the mean of a `function`, which is given as for `Network.expectation`.

        For one discrete variable it may also be a value for each state.

        >>> from symmte import example
        >>> example("garden").query("Rain").expectation({"no": 0, "yes": 10})
        3
        """
        tree = self._function(function)
        return self._mean_of(lambda case: tree)

    def _mean_of(self, function: Callable[[Distribution], Tree]) -> Expr:
        """Return a mean. If the function has cuts in a symbolic observation, it is a Piecewise."""
        answers = []
        for when, case in self.cases:
            tree = function(case)
            cuts = Potential(tree, self.variables).cuts if when is not None else {}
            grids = {name: tuple(sorted(own)) for name, own in cuts.items()}
            for condition, observed in symbolic_cells(case.observed, grids):
                mean = case.expectation(trees.observe(tree, observed, EXACT))
                answers.append((when if condition is None else when & condition, mean))
        return by_cases([(when, self._present(mean)) for when, mean in answers])

    def _only(self, variable: VariableLike | None) -> Variable:
        if variable is not None:
            return self._find(variable)
        if len(self.variables) > 1:
            raise QueryError("This posterior has several variables. Say which one.")
        return self.variables[0]

    def _identity(self, variable: VariableLike | None) -> Tree:
        """Return the function whose value is that of a variable. Its states must be numbers."""
        variable = self._only(variable)
        if isinstance(variable, Continuous):
            return Leaf.variable(variable.name)
        assert isinstance(variable, Discrete)
        try:
            return trees.split(variable, [Leaf.constant(to_exact(s)) for s in variable.states])
        except ValueError:
            message = f"The states of {variable.name} are not numbers. Use expectation with values."
            raise QueryError(message) from None

    def mean(self, variable: VariableLike | None = None) -> Expr:
        """Return the mean of `variable`, which need not be named if it is the only one.

        >>> from symmte import example
        >>> example("garden").query("Soil", {"Rain": "yes"}).mean().evalf(5)
        1.2500
        """
        return self.moment(1, variable)

    def moment(
        self, order: int, variable: VariableLike | None = None, central: bool = False
    ) -> Expr:
        """Return the mean of X^order, or of (X − mean)^order if `central`.

        >>> from symmte import example
        >>> example("garden").query("Soil").moment(1, central=True)
        0
        """
        if order not in range(MAX_MOMENT + 1):
            raise QueryError(f"The order of a moment is a whole number from 0 to {MAX_MOMENT}.")
        identity = self._identity(variable)
        return self._answer(lambda case: case.moment(identity, int(order), central))

    def variance(self, variable: VariableLike | None = None) -> Expr:
        """Return the variance of `variable`, which need not be named if it is the only one.

        >>> from symmte import example
        >>> example("garden").query("Soil").variance().evalf(5)
        0.34601
        """
        return self.covariance(variable, variable)

    def covariance(self, first: VariableLike | None, second: VariableLike | None) -> Expr:
        """Return the covariance of two of the variables.

        >>> from symmte import example
        >>> example("pump").query(["Load", "Heat"]).covariance("Load", "Heat").evalf(5)
        0.68450
        """
        one, other = self._identity(first), self._identity(second)
        return self._answer(lambda case: case.covariance(one, other))

    def marginal(self, *variables: VariableLike) -> Any:
        """Return the posterior of some of the variables.

        >>> from symmte import example
        >>> example("garden").query(["Rain", "Soil"]).marginal("Rain")["yes"]
        3/10
        """
        if not (kept := list(dict.fromkeys(map(self._find, variables)))):
            raise QueryError("A marginal needs at least one variable.")
        cases = [(when, case.marginalized(kept)) for when, case in self.cases]
        return posterior(cases, self._network_names)

    def sample(self, size: int, seed: int | np.random.Generator | None = None) -> Any:
        """Draw `size` values, as an array for each variable. The same `seed` repeats them.

        With one variable the result is that array, and otherwise a dict of arrays.

        >>> from symmte import example
        >>> example("garden").query("Soil").sample(3, seed=1).shape
        (3,)
        """
        from symmte.engine.sampling import sample, seeded  # which loads numpy.random

        columns = sample(self.distribution, size, seeded(seed))
        return columns if type(self) is Posterior else columns[self.variables[0].name]

    def equals(self, other: object) -> bool:
        """Decide exactly whether two posteriors are the same distribution.

        >>> from symmte import example
        >>> net = example("garden")
        >>> net.query("Rain").equals(net.query("Rain", {"Soil": (0, 2)}))
        True
        """
        if not isinstance(other, Posterior) or set(self.variables) != set(other.variables):
            return False
        if [when for when, _ in self.cases] != [when for when, _ in other.cases]:
            raise QueryError(
                "The posteriors part their symbolic observations differently. "
                "Compare their answers, such as probabilities or means, with symmte.equal."
            )
        pairs = zip(self.cases, other.cases, strict=True)
        return all(one.equals(another) for (_, one), (_, another) in pairs)

    def to_frame(self) -> pandas.DataFrame:
        """Return a pandas DataFrame of floats, with a row for each state and its "probability".

        Several discrete variables have a row for each joint state. One continuous variable has a
        single row, with its "mean" and its "variance". Anything else raises `QueryError`.

        >>> from symmte import example
        >>> example("garden").query("Rain").to_frame()["probability"].to_dict()
        {'no': 0.7, 'yes': 0.3}
        """
        import pandas

        return pandas.DataFrame({"probability": self.to_numpy().ravel()}, labels_of(self.variables))

    def to_numpy(self) -> Array:
        """Return the probabilities as an array of floats, with an axis for each variable.

        One continuous variable gives its mean and its variance. Each float has a proved relative
        error below 1e-12. In a large network this is much faster than the exact fractions.

        >>> from symmte import example
        >>> example("garden").query("Rain").to_numpy()
        array([0.7, 0.3])
        """
        shape = [len(v.states) for v in self.variables if isinstance(v, Discrete)]
        if len(shape) < len(self.variables):
            raise QueryError("Only a joint posterior of discrete variables is a table.")
        points = (dict(zip(self.variables, place, strict=True)) for place in np.ndindex(*shape))
        return np.reshape([to_float(self.distribution.density(point)) for point in points], shape)

    def _summary(self, write: Callable[[Exact], str]) -> str:
        return ""

    def __format__(self, specification: str) -> str:
        """Write the posterior as `repr` does, with each number in the given format."""

        def write(number: Exact) -> str:
            return formatted(number, specification) if specification else decimal(number, 6)

        names = ", ".join(str(variable.name) for variable in self.variables)
        kind = (
            f"Approximate posterior ({self.approximation})" if self.approximation else "Posterior"
        )
        summary = "symbolic" if self.is_symbolic else self._summary(write)
        return f"<{kind} of {names}{summary and ': '}{summary}>"

    def __repr__(self) -> str:
        return format(self)


def posterior(cases: Cases, network_names: Container[Name] = ()) -> Any:
    """Return the kind of posterior that suits the variables of `cases`."""
    first, *others = cases[0][1].variables
    kind = Posterior._of_one[Discrete if isinstance(first, Discrete) else Continuous]
    return (Posterior if others else kind)(cases, network_names)


def labels_of(variables: Sequence[Variable]) -> pandas.Index:
    """Label the floats of a posterior: by joint states, or else as the mean and the variance."""
    import pandas

    levels = [v.states if isinstance(v, Discrete) else ("mean", "variance") for v in variables]
    index = pandas.MultiIndex.from_product(levels, names=[v.name for v in variables])
    return index if len(levels) > 1 else index.get_level_values(0)


def _indicator_of_box(findings: Findings, case: Distribution) -> Tree:
    """Return the function that is 1 on an event. A point counts only if it was observed."""
    indicators = [potential.tree for potential in findings.likelihoods]
    for variable, value in findings.observed.items():
        if not isinstance(value, Point):
            indicators.append(trees.indicator(variable, value))
        elif isinstance(value.value, fmpq):
            indicators.append(trees.indicator(variable, Span.closed(value.value, value.value)))
        elif variable not in case.points or not is_zero(case.points[variable].value - value.value):
            return ZERO_LEAF
    return operations.product(indicators, EXACT)
