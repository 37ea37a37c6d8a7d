"""Posteriors as users see them. Every number is exact, and is a sympy expression."""

from __future__ import annotations

import math
from collections.abc import (
    Callable,
    Container,
    ItemsView,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
    ValuesView,
)
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
from flint import fmpq

from _exact_core.display import Plotted
from _exact_core.errors import QueryError
from _exact_core.names import Name, resolve
from symmte.algebra import trees
from symmte.algebra.intervals import HIGHEST, LOWEST, Span
from symmte.algebra.leaves import ZERO_LEAF, Leaf
from symmte.algebra.potentials import SYMBOLIC, Potential
from symmte.algebra.trees import Point, Tree
from symmte.algebra.variables import Continuous, Discrete, Variable, is_sympy, to_exact
from symmte.engine.distribution import Distribution
from symmte.engine.symbolic_points import by_cases, point_cases, symbolic_cells
from symmte.model.evidence import read_findings
from symmte.model.mixed_tree import MixedTree
from symmte.model.problem import Findings
from symmte.model.values import find, is_event, parameters_of, to_tree, to_value
from symmte.numbers.constants import ONE, ZERO, Exact
from symmte.numbers.domains import EXACT
from symmte.numbers.signs import decimal, first_largest, is_zero, sign, to_float
from symmte.paper import operations

# A distribution for each piece of the symbolic observations, with the sympy condition of the
# piece. Without such observations there is one case, and its condition is None.
Cases = Sequence[tuple[Any, Distribution]]

MAX_MOMENT = 1000


def present(number: Exact) -> Any:
    """Return an exact number as a sympy expression."""
    return _to_sympy()(number)


@cache
def _to_sympy() -> Callable[[Exact], Any]:
    from symmte.symbolic.numbers import to_sympy

    return to_sympy


class Posterior(Plotted):
    """The joint posterior of `variables`.

    With symbolic observations, each answer is a Piecewise function of them. The posteriors of
    `symmte.approx` have the same methods, but give floats and are not `exact`.
    """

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

    def _answer(self, question: Callable[[Distribution], Exact]) -> Any:
        return by_cases([(when, self._present(question(case))) for when, case in self.cases])

    @cached_property
    def _by_name(self) -> dict[Name, Variable]:
        return {variable.name: variable for variable in self.variables}

    def _find(self, variable: Any) -> Variable:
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
        return case.density_tree()

    @cached_property
    def expr(self) -> Any:
        """The density, or the probability function, as a sympy Piecewise."""
        return by_cases([(when, self._expr(case)) for when, case in self.cases])

    def _expr(self, case: Distribution) -> Any:
        import sympy

        spikes = [sympy.DiracDelta(v.symbol - present(x.value)) for v, x in case.points.items()]
        tree = case.density_tree()
        if self.approximation:
            root = trees.map_leaves(tree.root, lambda leaf: leaf.map(to_float))
            tree = MixedTree(root, tree.variables)
        return sympy.Mul(*spikes, tree.expr)

    def pdf(self, point: Any) -> Any:
        """Return the density where each variable has the value that the mapping `point` gives."""
        if not isinstance(point, Mapping):
            raise QueryError(f"A point here is a dict of values by variable, not {point!r:.60}.")
        at = {(v := self._find(key)): to_value(v, value) for key, value in point.items()}
        if missing := [variable.name for variable in self.variables if variable not in at]:
            raise QueryError(f"The point needs a value for {missing[0]}.")
        return self._answer(lambda case: case.density(at))

    def probability(self, event: Any) -> Any:
        """Return the probability of a sympy condition, or of a box given as evidence is."""
        if not isinstance(event, Mapping):
            if is_sympy(event) and is_event(event) and not hasattr(event, "is_FiniteSet"):
                return self.expectation(event)
            event = {self._only(None).name: event}
        findings = read_findings(event, self._by_name)
        return self._mean_of(partial(_indicator_of_box, findings))

    def _function(self, function: Any) -> Tree:
        if isinstance(function, Mapping) and isinstance(variable := self._only(None), Discrete):
            function = MixedTree.split(variable, function)
        tree = to_tree(function, self.variables)
        for name in sorted(parameters_of(tree)):
            if name in self._network_names:  # it would pass for a parameter
                raise QueryError(f"{name} is not in this posterior. Use the network's expectation.")
        return tree

    def expectation(self, function: Any) -> Any:
        """Return the mean of a leaf-form expression, a Piecewise of them, or a value by state."""
        tree = self._function(function)
        return self._mean_of(lambda case: tree)

    def _mean_of(self, function: Callable[[Distribution], Tree]) -> Any:
        """A function that has cuts in a symbolic observation parts each case further."""
        answers = []
        for when, case in self.cases:
            tree = function(case)
            cuts = Potential(tree, self.variables).cuts if when is not None else {}
            grids = {name: tuple(sorted(own)) for name, own in cuts.items()}
            for condition, observed in symbolic_cells(case.observed, grids):
                mean = case.expectation(trees.observe(tree, observed, EXACT))
                answers.append((when if condition is None else when & condition, mean))
        return by_cases([(when, self._present(mean)) for when, mean in answers])

    def _only(self, variable: Any) -> Variable:
        if variable is not None:
            return self._find(variable)
        if len(self.variables) > 1:
            raise QueryError("This posterior has several variables. Say which one.")
        return self.variables[0]

    def _identity(self, variable: Any) -> Tree:
        """Return the function whose value is that of a variable; states must then be numbers."""
        variable = self._only(variable)
        if isinstance(variable, Continuous):
            return Leaf.variable(variable.name)
        assert isinstance(variable, Discrete)
        try:
            return trees.split(variable, [Leaf.constant(to_exact(s)) for s in variable.states])
        except ValueError:
            message = f"The states of {variable.name} are not numbers. Use expectation with values."
            raise QueryError(message) from None

    def mean(self, variable: Any = None) -> Any:
        """Return the mean of `variable`, which need not be named if it is the only one."""
        return self.moment(1, variable)

    def moment(self, order: int, variable: Any = None, central: bool = False) -> Any:
        """Return the mean of X^order, or of (X − mean)^order if `central`."""
        if order not in range(MAX_MOMENT + 1):
            raise QueryError(f"The order of a moment is a whole number from 0 to {MAX_MOMENT}.")
        identity = self._identity(variable)
        return self._answer(lambda case: case.moment(identity, int(order), central))

    def variance(self, variable: Any = None) -> Any:
        """Return the variance."""
        return self.covariance(variable, variable)

    def covariance(self, first: Any, second: Any) -> Any:
        """Return the covariance of two of the variables."""
        one, other = self._identity(first), self._identity(second)
        return self._answer(lambda case: case.covariance(one, other))

    def marginal(self, *variables: Any) -> Any:
        """Return the posterior of some of the variables."""
        if not (kept := list(dict.fromkeys(map(self._find, variables)))):
            raise QueryError("A marginal needs at least one variable.")
        cases = [(when, case.marginalized(kept)) for when, case in self.cases]
        return posterior(cases, self._network_names)

    def sample(self, size: int, seed: Any = None) -> Any:
        """Draw `size` values, as an array for each variable. The same `seed` repeats them."""
        from symmte.engine.sampling import sample

        columns = sample(self.distribution, size, np.random.default_rng(seed))
        return columns if type(self) is Posterior else columns[self.variables[0].name]

    def equals(self, other: object) -> bool:
        """Decide exactly whether two posteriors are the same distribution."""
        if not isinstance(other, Posterior) or set(self.variables) != set(other.variables):
            return False
        if [when for when, _ in self.cases] != [when for when, _ in other.cases]:
            raise QueryError(
                "The posteriors part their symbolic observations differently. "
                "Compare their answers, such as probabilities or means, with symmte.equal."
            )
        pairs = zip(self.cases, other.cases, strict=True)
        return all(one.equals(another) for (_, one), (_, another) in pairs)

    def _summary(self) -> str:
        return ""

    def __repr__(self) -> str:
        names = ", ".join(str(variable.name) for variable in self.variables)
        kind = (
            f"Approximate posterior ({self.approximation})" if self.approximation else "Posterior"
        )
        summary = "symbolic" if self.is_symbolic else self._summary()
        return f"<{kind} of {names}{summary and ': '}{summary}>"


class DiscretePosterior(Posterior, Mapping[Name, Any]):
    """The posterior of one discrete variable: a mapping from each state to its probability."""

    @property
    def variable(self) -> Discrete:
        assert isinstance(self.variables[0], Discrete)
        return self.variables[0]

    @cached_property
    def _probabilities(self) -> dict[Name, Any]:
        columns = [map(self._present, case.probabilities()) for _, case in self.cases]
        conditions = [when for when, _ in self.cases]
        answers: Iterable[Any] = columns[0]
        if conditions[0] is not None:
            rows = zip(*columns, strict=True)
            answers = (by_cases(list(zip(conditions, row, strict=True))) for row in rows)
        return dict(zip(self.variable.states, answers, strict=True))

    def __getitem__(self, state: Any) -> Any:
        known = self._probabilities
        return known[resolve(state, known, f"state of {self.variables[0].name}")]

    def values(self) -> ValuesView[Any]:
        return self._probabilities.values()

    def items(self) -> ItemsView[Name, Any]:
        return self._probabilities.items()

    def __iter__(self) -> Iterator[Name]:
        return iter(self.variable.states)

    def __len__(self) -> int:
        return len(self.variable.states)

    def __eq__(self, other: object) -> bool:
        return self.equals(other) if isinstance(other, Posterior) else Mapping.__eq__(self, other)

    __hash__ = None  # type: ignore[assignment]

    def pdf(self, point: Any) -> Any:
        """Return the probability of a state."""
        return super().pdf(point) if isinstance(point, Mapping) else self[point]

    def mode(self) -> Name:
        """Return the most probable state, or the first of several."""
        return self.variable.states[first_largest(self.distribution.probabilities())]

    def _summary(self) -> str:
        pairs = zip(self.variable.states[:8], self.distribution.probabilities(), strict=False)
        return ", ".join(f"{s} {decimal(p, 6)}" for s, p in pairs) + ", ..." * (len(self) > 8)


class ContinuousPosterior(Posterior):
    """The posterior of one continuous variable."""

    @property
    def variable(self) -> Continuous:
        assert isinstance(self.variables[0], Continuous)
        return self.variables[0]

    def pdf(self, x: Any) -> Any:
        """Return the density at a number or a symbol. An array of numbers gives floats."""
        if isinstance(x, Mapping):
            return super().pdf(x)
        return self._along(x, lambda case, at: case.density({self.variable: at}), ZERO)

    def cdf(self, x: Any) -> Any:
        """Return P(X ≤ x) for a number or a symbol. An array of numbers gives floats."""
        return self._along(x, Distribution.cdf, ONE)

    def _along(self, x: Any, question: Callable[[Distribution, Point], Exact], last: Exact) -> Any:
        """Ask about a point. The answer is 0 at −∞ and `last` at +∞."""

        def ask(case: Distribution, x: Any) -> Exact:
            if x in (math.inf, -math.inf):
                return last if x > 0 else ZERO
            point = to_value(self.variable, x)
            assert isinstance(point, Point)
            return question(case, point)

        if isinstance(x, np.ndarray | list | tuple):
            case, points = self.distribution, np.asarray(x)
            return np.reshape([to_float(ask(case, each)) for each in points.flat], points.shape)
        if not getattr(x, "free_symbols", None):
            return self._answer(lambda case: ask(case, x))
        symbol = Point(to_exact(x), ZERO)

        def as_function(case: Distribution) -> Any:
            cuts = tuple(sorted({LOWEST, HIGHEST, *case.cuts()}))
            cells = point_cases(symbol, cuts)
            return by_cases([(when, present(question(case, at))) for when, at in cells])

        return by_cases([(when, as_function(case)) for when, case in self.cases])

    def quantile(self, probability: Any) -> Any:
        """Return the least x with cdf(x) ≥ `probability`, as a certified number."""
        level = to_exact(probability)
        if (value := self.distribution.quantile(level)) is not None:
            return self._present(value)
        infinity = -math.inf if is_zero(level) else math.inf
        return infinity * self._present(ONE)

    def median(self) -> Any:
        """Return the quantile of 1/2."""
        return self.quantile("1/2")

    def mode(self) -> Any:
        """Return the leftmost point where the density, or its limit at a jump, is highest."""
        return self._present(self.distribution.mode())

    def credible_interval(self, probability: Any = 0.95) -> tuple[Any, Any]:
        """Return the interval that holds `probability` and leaves equal tails."""
        level = to_exact(probability)
        if sign(level) < 0 or sign(level - 1) > 0:
            raise QueryError("The probability of a credible interval must be from 0 to 1.")
        return self.quantile((1 - level) / 2), self.quantile((1 + level) / 2)

    def _summary(self) -> str:
        case, identity = self.distribution, self._identity(None)
        mean, variance = case.expectation(identity), case.covariance(identity, identity)
        return f"mean {decimal(mean, 6)}, variance {decimal(variance, 6)}"


def posterior(cases: Cases, network_names: Container[Name] = ()) -> Any:
    """Return the kind of posterior that suits the variables of `cases`."""
    first, *others = cases[0][1].variables
    kind = DiscretePosterior if isinstance(first, Discrete) else ContinuousPosterior
    return (Posterior if others else kind)(cases, network_names)


def _indicator_of_box(findings: Findings, case: Distribution) -> Tree:
    """A point counts only if the variable was observed at that very point."""
    indicators = [potential.tree for potential in findings.likelihoods]
    for variable, value in findings.observed.items():
        if not isinstance(value, Point):
            indicators.append(trees.indicator(variable, value))
        elif isinstance(value.value, fmpq):
            indicators.append(trees.indicator(variable, Span.closed(value.value, value.value)))
        elif variable not in case.points or not is_zero(case.points[variable].value - value.value):
            return ZERO_LEAF
    return operations.product(indicators, EXACT)
