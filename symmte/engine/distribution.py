"""A posterior distribution in exact numbers. `posteriors` presents its answers in sympy."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq

from _exact_core.errors import QueryError
from _exact_core.rationals import to_rational
from symmte.algebra import trees
from symmte.algebra.calculus import antiderivative, derivative, integrate
from symmte.algebra.enclosures import MAX_PRECISION, Bounds
from symmte.algebra.expressions import Linear
from symmte.algebra.intervals import BEFORE, Cut, Span, cut, piece_of, spans
from symmte.algebra.leaves import Leaf, Monomial
from symmte.algebra.potentials import SYMBOLIC, Array, complexity_of, tree_complexity
from symmte.algebra.roots import roots
from symmte.algebra.trees import Point, Region, Tree
from symmte.algebra.variables import Continuous, Discrete, Variable
from symmte.model.mixed_tree import MixedTree
from symmte.numbers.constants import ONE, ZERO, Constant, Deferred, Exact, Value
from symmte.numbers.domains import BALLS, EXACT, Domain, NeedsExactError, balls
from symmte.numbers.fingerprints import Fingerprinted
from symmte.numbers.reach import LeftOut, Tails, atoms_in
from symmte.numbers.signs import first_largest, is_zero, possibly_largest, sign, to_float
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
        self.free = (
            tuple([v for v in variables if v not in observed]) if self.observed else self.variables
        )
        self.marginal, self.complexity, self.approximation = marginal, complexity, approximation
        self.domain = BALLS if 0 < complexity < SYMBOLIC else EXACT
        self._computed: dict[Domain, tuple[Tree, Value]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        arguments = (
            self.variables,
            self.observed,
            self.marginal,
            self.complexity,
            self.approximation,
            self.tails,
        )
        return Distribution, arguments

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

    def _measure(self, measure: Measure, complexity: float = 0) -> Exact:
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
            return Leaf({m: self._measure(partial(_coefficient, region, m)) for m in leaf.terms})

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
        return self._measure(partial(_integral, function, self.free), tree_complexity(function) / 4)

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
        complexity = sum(
            complexity_of(value.value) for value in at.values() if isinstance(value, Point)
        )
        return self._measure(partial(trees.value_at, at), complexity)

    def probabilities(self) -> list[Exact]:
        """Return the probability of each state of the one discrete variable."""
        [variable] = self.variables
        assert isinstance(variable, Discrete)
        return [self.density({variable: state}) for state in range(len(variable.states))]

    def float_probabilities(self) -> Array:
        """Return the `probabilities` as floats, each with a relative error below 1e-12."""
        return np.array([to_float(probability) for probability in self.probabilities()])

    # The rest is for one continuous variable.

    @property
    def variable(self) -> Continuous:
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

    def cdf(self, at: Point) -> Exact:
        """Return the probability of a value that is at most `at`."""
        if self.point_mass:
            return ONE if sign(at.anchor - self.point_mass.value) >= 0 else ZERO
        span = self.variable.span
        if span.high.is_finite and sign(at.anchor - span.high.value) >= 0:
            return ONE
        if span.low.is_finite and sign(at.anchor - span.low.value) < self.has_density:
            return ZERO
        below = self._measure(partial(_mass_below, self.variable, at), complexity_of(at.value))
        passed = [mass for value, mass in self.atoms if sign(at.anchor - value) >= 0]
        return self.tails.checked(sum(passed, below))

    def pieces(self) -> list[tuple[Span, Leaf]]:
        """List the pieces of the density from left to right."""
        return _pieces(self.tree, self.variable)

    def cuts(self) -> list[Cut]:
        """List the places where the cdf changes its formula."""
        if point := self.point_mass:
            if isinstance(point.value, Constant):
                raise QueryError(
                    f"{self.variable.name} is observed at no rational, so give a number."
                )
            return [cut(point.value, BEFORE)]
        jumps = [cut(value, BEFORE) for value, _ in self.atoms]
        return jumps + [end for span, _ in self.pieces() for end in span]

    def quantile(self, probability: Exact) -> Exact | None:
        """Return the least x with cdf(x) ≥ `probability`, or None if that is infinite.

        The quantile of 0 is where the distribution starts.
        """
        found = self._quantile(probability)
        if self.tails.left_out and found is not None:
            near = found if isinstance(found, fmpq) else to_rational(to_float(found))
            self.tails.checked(1 - self.cdf(Point(near, near)))
        return found

    def _quantile(self, probability: Exact) -> Exact | None:
        if sign(probability) < 0 or sign(probability - 1) > 0:
            raise QueryError("The probability of a quantile must be from 0 to 1.")
        if self.point_mass:
            return self.point_mass.value
        name, parts = self.variable.name, self._parts_with_mass()
        if sign(probability) == 0 or sign(probability - 1) == 0:
            end = parts[0][0].low if sign(probability) == 0 else parts[-1][0].high
            return end.value if end.is_finite else None
        below: Exact = ZERO
        for span, leaf in parts:
            if not isinstance(leaf, Leaf):
                if sign((below := below + leaf) - probability) >= 0:
                    return span.low.value
                continue
            mass = self._measure(partial(_mass_within, self.variable, span))
            if span.high.is_finite and sign(below + mass - probability) < 0:
                below += mass
                continue
            primitive = antiderivative(leaf, name, EXACT)
            if span.low.is_finite:
                below -= primitive.evaluate({name: span.low.value}, EXACT)
            return next(roots(primitive + (below - probability), name, span))
        raise AssertionError("a cdf passes every value between 0 and 1")

    def _parts_with_mass(self) -> list[tuple[Span, Leaf | Exact]]:
        """List from left to right the atoms with their masses, and the pieces between them."""
        atoms = {Span.closed(value, value): mass for value, mass in self.atoms}
        parts: list[tuple[Span, Leaf | Exact]] = list(atoms.items())
        for span, leaf in self.pieces():
            if any(map(sign, leaf.terms.values())):
                inner = [end for atom in atoms for end in atom if span.low < end < span.high]
                parts += [(s, leaf) for s in spans(sorted([*span, *inner])) if not s.is_point]
        return sorted(parts, key=lambda part: part[0])

    def mode(self) -> Exact:
        """Return the heaviest atom, or else the leftmost point where the density is highest.

        At a jump, the limits of the density on both sides count.
        """
        if self.atoms:
            return self.atoms[first_largest([mass for _, mass in self.atoms])][0]
        name = self.variable.name
        points, heights = [], []
        for span, leaf in self._highest_pieces():
            low, high = ([end.value] if end.is_finite else [] for end in span)
            if not span.is_point:
                for point in (*low, *roots(derivative(leaf, name, EXACT), name, span), *high):
                    points.append(point)
                    heights.append(leaf.evaluate({name: point}, EXACT))
        # The two limits at a cut are often equal, which need not be proved.
        candidates = possibly_largest(heights)
        if all(points[each] == points[candidates[0]] for each in candidates):
            return points[candidates[0]]
        return points[first_largest(heights)]

    def _highest_pieces(self) -> list[tuple[Span, Leaf]]:
        """List the pieces, but for those whose enclosure lies below a value that is reached."""
        if self.domain is EXACT:
            return self.pieces()
        domain, name = BALLS, self.variable.name
        while (
            self.in_domain(domain)[1].rel_accuracy_bits() < 60 and domain.precision < MAX_PRECISION
        ):
            domain = balls(4 * domain.precision)
        with domain:
            pieces = _pieces(self.in_domain(domain)[0], self.variable)
            bounds = {span: Bounds(leaf, domain) for span, leaf in pieces if not span.is_point}
            reached = max(each.at({name: s.inner_point()}).lower() for s, each in bounds.items())
            kept = [
                s for s, each in bounds.items() if not each.over({name: s}, (), reached) < reached
            ]
        return [
            (span, leaf)
            for span, leaf in self.pieces()
            if any(not span.intersect(each).is_empty for each in kept)
        ]


def _coefficient(region: Region, monomial: Monomial, tree: Tree, domain: Domain) -> Value:
    tree = trees.restrict_to(tree, region)
    # A domain that finds fewer exact zeros may split the region further, into equal leaves.
    return trees.leaves(tree)[0].terms.get(monomial, domain.rational(ZERO))


def _integral(function: Tree, variables: Sequence[Variable], tree: Tree, domain: Domain) -> Value:
    return operations.total(
        operations.combine(tree, trees.convert(function, domain)), variables, domain
    )


def _pieces(tree: Tree, variable: Continuous) -> list[tuple[Any, Leaf]]:
    return [
        (region[variable], leaf) for region, leaf in trees.branches(tree, Region.of([variable]))
    ]


def _mass_within(variable: Continuous, span: Span, tree: Tree, domain: Domain) -> Value:
    return trees.scalar(operations.integrate_out(tree, variable, span, domain), domain)


def _mass_below(variable: Continuous, at: Point, tree: Tree, domain: Domain) -> Value:
    parts = []
    for span, leaf in _pieces(tree, variable):
        last = piece_of(span, at.anchor) is not None
        if not span.is_point:
            high = domain.convert(at.value) if last else span.high.limit(domain)
            parts.append(integrate(leaf, variable.name, span.low.limit(domain), high, domain))
        if last:
            break
    return trees.scalar(Leaf.sum(parts), domain)
