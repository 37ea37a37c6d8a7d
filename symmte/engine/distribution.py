"""A posterior distribution in exact numbers. `posteriors` presents its answers in sympy.

The cdf, the quantiles and the mode of one continuous variable are in `univariate`.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from _exact_core.errors import QueryError
from symmte.algebra import trees
from symmte.algebra.expressions import Linear
from symmte.algebra.intervals import Span
from symmte.algebra.leaves import Leaf, Monomial
from symmte.algebra.potentials import SYMBOLIC, Array, complexity_of, tree_complexity
from symmte.algebra.trees import Point, Region, Tree
from symmte.algebra.variables import Continuous, Discrete, Variable
from symmte.model.mixed_tree import MixedTree
from symmte.numbers.constants import ONE, ZERO, Deferred, Exact, Value
from symmte.numbers.domains import BALLS, EXACT, Domain, NeedsExactError
from symmte.numbers.fingerprints import Fingerprinted
from symmte.numbers.reach import LeftOut, Tails, atoms_in
from symmte.numbers.signs import is_zero, to_float
from symmte.paper import operations

Measure = Callable[[Tree, Domain], Value]  # linear in the tree


class Component(NamedTuple):
    """A part of a distribution, with its `mass`.

    `tree` is a multiple of its density over the `free` variables. Each of the others is
    `determined`: it is a linear function of those, and of the determined ones before it.
    """

    mass: Exact
    tree: Tree
    free: Sequence[Variable]
    determined: Sequence[tuple[str, Linear]] = ()


class Distribution(Fingerprinted):
    """The joint distribution of `variables`, of which some may be fixed by `observed`.

    `marginal(domain)` computes a positive multiple of the density of the others, the `free` ones.
    `complexity` is about the size of its closed form, or 0 if that is rational. `approximation`
    names the method, if the marginal is only an approximation of the true one.
    """

    has_density = True  # whether `tree` is all there is, with no mass at a point or in a plane
    tails = Tails()  # what fits have left out, against which each answer is checked

    def __init__(
        self,
        variables: Sequence[Variable],
        observed: Mapping[Variable, int | Point],
        marginal: Callable[[Domain], Tree],
        complexity: float,
        approximation: str | None = None,
        tails: Tails = tails,
    ) -> None:
        self.tails = tails
        self.variables = tuple(variables)
        self.observed = {v: observed[v] for v in variables if v in observed}
        self.free = tuple([v for v in variables if v not in observed])
        self.marginal, self.complexity, self.approximation = marginal, complexity, approximation
        self.domain = BALLS if 0 < complexity < SYMBOLIC else EXACT
        self._computed: dict[Domain, tuple[Tree, Value]] = {}

    def __reduce__(self) -> tuple[object, ...]:
        options = self.complexity, self.approximation, self.tails
        return Distribution, (self.variables, self.observed, self.marginal, *options)

    def in_domain(self, domain: Domain) -> tuple[Tree, Value]:
        """Return the marginal in `domain`, and its mass."""
        if domain not in self._computed:
            with domain:
                try:
                    tree = self.marginal(domain)
                    mass = operations.total(tree, self.free, domain)
                except NeedsExactError:
                    tree, mass = self.in_domain(EXACT)
                    tree, mass = trees.convert(tree, domain), domain.convert(mass)
            self._computed[domain] = tree, mass
        return self._computed[domain]

    def marginalized(self, kept: Sequence[Variable]) -> Distribution:
        """Return the distribution of some of the variables."""
        marginal = partial(self._without, [v for v in self.free if v not in kept])
        return Distribution(
            kept, self.observed, marginal, self.complexity, self.approximation, self.tails
        )

    def _without(self, variables: Sequence[Variable], domain: Domain) -> Tree:
        return operations.marginalize_out(self.in_domain(domain)[0], variables, domain)

    @property
    def points(self) -> dict[Variable, Point]:
        """The continuous variables that were observed, and so have no density."""
        return {v: x for v, x in self.observed.items() if isinstance(x, Point)}

    def density_tree(self) -> MixedTree:
        """Return the density of all the variables but those in `points`."""
        root = self.tree
        for variable, value in self.observed.items():
            if not isinstance(value, Point):
                root = operations.combine(root, trees.indicator(variable, value))
        return MixedTree(root, [v for v in self.variables if v not in self.points])

    def equals(self, other: Distribution) -> bool:
        """Decide whether another distribution of the same variables is the same."""
        if not (self.has_density and other.has_density):
            return self._has_same_atoms(other)
        mine, theirs = self.points, other.points
        return (
            mine.keys() == theirs.keys()
            and all(is_zero(mine[v].value - theirs[v].value) for v in mine)
            and self.density_tree() == other.density_tree()
        )

    def _has_same_atoms(self, other: Distribution) -> bool:
        if self.has_density != other.has_density and not (self.points or other.points):
            return False
        if len(self.variables) > 1:
            self.check_density()
            other.check_density()
        pairs = zip(sum(self.atoms, ()), sum(other.atoms, ()), strict=False)
        return (
            len(self.atoms) == len(other.atoms)
            and all(is_zero(mine - theirs) for mine, theirs in pairs)
            and bool(self.points or other.points or self.density_tree() == other.density_tree())
        )

    def check_density(self) -> None:
        """Raise QueryError if some of the mass lies at a point or in a plane."""
        if not self.has_density:
            names = ", ".join(str(variable.name) for variable in self.variables)
            raise QueryError(
                f"The posterior of {names} has no density, since some of its mass lies at a point "
                "or in a plane. Ask for probabilities, expectations, or one variable's atoms."
            )

    def _evaluate(self, measure: Measure, domain: Domain) -> Value:
        tree, mass = self.in_domain(domain)
        return measure(tree, domain) / mass

    def measured(self, measure: Measure, complexity: float = 0) -> Exact:
        """Apply a linear measure to the density. `complexity` is that of its own numbers."""
        if self.domain is EXACT:
            return self._evaluate(measure, EXACT)
        if complexity == SYMBOLIC:
            return measure(self.tree, EXACT)
        return Deferred(partial(self._evaluate, measure), int(self.complexity + complexity))

    @cached_property
    def tree(self) -> Tree:
        """The density of the free variables, with one exact number for each coefficient."""

        def exact(region: Region, leaf: Leaf) -> Tree:
            return Leaf({m: self.measured(partial(_coefficient, region, m)) for m in leaf.terms})

        return trees.map_branches(self.in_domain(self.domain)[0], exact)

    def components(self) -> list[Component]:
        """Part the distribution by the planes that its mass lies in. A density is one part."""
        return [Component(ONE, self.tree, self.free)]

    def expectation(self, function: Tree) -> Exact:
        """Return the mean of a function of the variables."""
        function = trees.observe(function, self.observed, EXACT)
        values = trees.coefficients_of(function)
        tails = Tails((*self.tails.left_out, *atoms_in(values, LeftOut)))  # it may be a fit too
        return tails.checked(
            self._mean(function), lambda: self._mean(operations.combine(function, function))
        )

    def _mean(self, function: Tree) -> Exact:
        return self.measured(partial(_integral, function, self.free), tree_complexity(function) / 4)

    def moment(self, function: Tree, order: int, central: bool) -> Exact:
        """Return the mean of a power of `function`, or of its distance from its own mean."""
        function = trees.observe(function, self.observed, EXACT)
        if central:
            function = operations.add(function, Leaf.constant(-self.expectation(function)))
        return self.expectation(operations.product([function] * order, EXACT))

    def covariance(self, first: Tree, second: Tree) -> Exact:
        """Return the covariance of two functions of the variables."""
        together = self.expectation(operations.combine(first, second))
        mean = self.expectation(first)
        if second is first:
            return self.tails.checked(together - mean * mean)
        return together - mean * self.expectation(second)

    def density(self, at: Mapping[Variable, int | Point]) -> Exact:
        """Return the density, or the probability, where each variable has the value in `at`."""
        return self.tails.checked(self.unchecked_density(at))

    def unchecked_density(self, at: Mapping[Variable, int | Point]) -> Exact:
        """Return the density as the fits give it, whatever they have left out."""
        for variable, value in self.observed.items():
            if isinstance(value, Point):
                raise QueryError(f"{variable.name} is observed, so it has no density.")
            if at[variable] != value:
                return ZERO
        if len(self.variables) > 1:
            self.check_density()
        if not all(trees.in_range(variable, value) for variable, value in at.items()):
            return ZERO
        complexity = sum(complexity_of(x.value) for x in at.values() if isinstance(x, Point))
        return self.measured(partial(trees.value_at, at), complexity)

    def probabilities(self) -> list[Exact]:
        """Return the probability of each state of the one discrete variable."""
        [variable] = self.variables
        assert isinstance(variable, Discrete)
        return [self.density({variable: state}) for state in range(len(variable.states))]

    def float_probabilities(self) -> Array:
        """Return the `probabilities` as floats, each with a relative error below 1e-12."""
        return np.array([to_float(probability) for probability in self.probabilities()])

    @property
    def variable(self) -> Continuous:
        """The only variable, which must be continuous."""
        [variable] = self.variables
        assert isinstance(variable, Continuous)
        return variable

    @property
    def point_mass(self) -> Point | None:
        """The value of the variable, if it was observed."""
        point = self.observed.get(self.variable)
        return point if isinstance(point, Point) else None

    @property
    def atoms(self) -> list[tuple[Exact, Exact]]:
        """Each value that has a probability of its own, with that probability, in rising order."""
        return [(self.point_mass.value, ONE)] if self.point_mass else []

    def pieces(self) -> list[tuple[Span, Leaf]]:
        """List the pieces of the density from left to right."""
        return pieces_of(self.tree, self.variable)


def _coefficient(region: Region, monomial: Monomial, tree: Tree, domain: Domain) -> Value:
    tree = trees.restrict_to(tree, region)
    # A domain that finds fewer exact zeros may split the region further, into equal leaves.
    return trees.leaves(tree)[0].terms.get(monomial, domain.rational(ZERO))


def _integral(function: Tree, variables: Sequence[Variable], tree: Tree, domain: Domain) -> Value:
    weighted = operations.combine(tree, trees.convert(function, domain))
    return operations.total(weighted, variables, domain)


def pieces_of(tree: Tree, variable: Continuous) -> list[tuple[Span, Leaf]]:
    """List the leaves of a tree over one variable, from left to right, with their intervals."""
    return [(region.span(variable), leaf) for region, leaf in trees.branches(tree)]
