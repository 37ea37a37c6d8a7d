"""A posterior that may have sloped cuts and atoms, or lie within planes."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property

from _exact_core.errors import ImpossibleEvidenceError, QueryError
from symmte.algebra import trees
from symmte.algebra.expressions import Linear
from symmte.algebra.intervals import spans
from symmte.algebra.leaves import ONE_LEAF, Leaf
from symmte.algebra.pieces import SEVERAL, Piece, PieceSum, Spikes
from symmte.algebra.potentials import SYMBOLIC
from symmte.algebra.trees import Point, Tree
from symmte.algebra.variables import Variable
from symmte.engine.distribution import Component, Distribution
from symmte.numbers.constants import ONE, ZERO, Exact, Value
from symmte.numbers.domains import EXACT, Domain
from symmte.numbers.reach import Tails
from symmte.numbers.signs import is_zero


def heaviest(masses: Mapping[Spikes, Exact], tails: Tails) -> tuple[Spikes, Exact]:
    """Return the spikes that outweigh all the others, with their mass.

    Raise ImpossibleEvidenceError if there is no mass, and QueryError if no spikes are heaviest.
    """
    for length in sorted(set(map(len, masses)), reverse=True):
        found = [
            (s, mass)
            for s, mass in masses.items()
            if len(s) == length and not is_zero(tails.checked(mass))
        ]
        if len(found) > 1 or (found and SEVERAL in found[0][0]):
            ways = " and another fixes ".join(", ".join(spikes) for spikes, _ in found[:2])
            raise undefined(f": one fixes {ways}" * (len(found) > 1))
        if found:
            return found[0]
    raise ImpossibleEvidenceError("The evidence has probability zero.")


def undefined(reason: str) -> QueryError:
    """Return the error for observations whose meaning depends on how their intervals shrink."""
    return QueryError(
        "The observations have no defined conditional. They can come about in ways that cannot be "
        f"weighed against each other{reason}. Observe intervals instead of points."
    )


def _without_points(tree: Tree) -> Tree:
    """Give each piece that is a single point to a neighbour, one that is not zero if possible.

    At an atom or at the tip of a fold, the exact value of a density is an accident of its cuts.
    """
    if isinstance(tree, Leaf):
        return tree
    if not tree.cuts:
        return tree.with_children(map(_without_points, tree.children))
    cuts, children = [tree.cuts[0]], list[Tree]()
    for span, child in zip(spans(tree.cuts), tree.children, strict=True):
        if not span.is_point:
            if children and not trees.size(child):  # the piece before takes the point between
                cuts[-1] = span.low
            cuts.append(span.high)
            children.append(_without_points(child))
    return trees.split(tree.variable, children, [*cuts[:-1], tree.cuts[-1]]) if children else tree


class SlopedDistribution(Distribution):
    """A distribution of which `measure` is a positive multiple.

    Its `tree` is the part that has a density, without the atoms.
    """

    def __init__(
        self,
        variables: Sequence[Variable],
        observed: Mapping[Variable, int | Point],
        measure: PieceSum,
        tails: Tails,
        approximation: str | None = None,
    ) -> None:
        complexity = SYMBOLIC if measure.is_symbolic else 0
        super().__init__(variables, observed, self._density_in, complexity, approximation, tails)
        self.measure = measure
        _ = self._total  # which refuses evidence that is impossible

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        arguments = self.variables, self.observed, self.measure, self.tails, self.approximation
        return SlopedDistribution, arguments

    @cached_property
    def _total(self) -> tuple[Spikes, Exact]:
        """The spikes that count, and the mass that they have."""
        return heaviest(self.measure.totals(self.free), self.tails)

    def _share(self, part: PieceSum) -> Exact:
        return part.totals(self.free).get(self._total[0], ZERO) / self._total[1]

    @cached_property
    def _density(self) -> Tree:
        pieces = [p for p in self.measure.pieces if not p.deltas and p.spikes == self._total[0]]
        return _without_points(PieceSum(self.measure.names, pieces).to_tree())

    def _density_in(self, domain: Domain) -> Tree:
        return trees.convert(self._density, domain)

    def in_domain(self, domain: Domain) -> tuple[Tree, Value]:
        if domain is EXACT:
            return self._density, self._total[1]
        with domain:
            return self._density_in(domain), domain.convert(self._total[1])

    @cached_property
    def tree(self) -> Tree:
        return trees.scale(self._density, ONE / self._total[1])

    def agrees_with(self, other: SlopedDistribution) -> bool:
        """Tell whether another posterior of the same variables has the same marginals."""
        return self.measure.pieces == other.measure.pieces or all(
            self.marginalized([variable]).equals(other.marginalized([variable]))
            for variable in self.free
        )

    def marginalized(self, kept: Sequence[Variable]) -> Distribution:
        gone = [variable for variable in self.free if variable not in kept]
        measure = self.measure.without_all(gone)
        return SlopedDistribution(kept, self.observed, measure, self.tails, self.approximation)

    def _mean(self, function: Tree) -> Exact:
        return self._share(self.measure * PieceSum.of(function, self.free))

    @cached_property
    def atoms(self) -> list[tuple[Exact, Exact]]:
        if not self.free:
            return super().atoms
        pieces = [piece for piece in self.measure.pieces if piece.deltas]
        pieces.sort(key=lambda piece: piece.region.span(self.variable))
        atoms = []
        for span, group in itertools.groupby(pieces, lambda p: p.region.span(self.variable)):
            mass = self._share(PieceSum(self.measure.names, group))
            atoms += [] if is_zero(mass) else [(span.low.value, self.tails.checked(mass))]
        return atoms

    def components(self) -> list[Component]:
        groups: dict[object, list[Piece]] = {}
        for piece in self.measure.pieces:
            planes = frozenset([(form, piece.region.get(form)) for form in piece.deltas])
            groups.setdefault((planes, piece.spikes), []).append(piece)
        parts = [PieceSum(self.measure.names, group) for group in groups.values()]
        masses = [(part, self._share(part)) for part in parts]
        return [self._component(part, mass) for part, mass in masses if not is_zero(mass)]

    def _component(self, part: PieceSum, mass: Exact) -> Component:
        """Solve the equations that all the pieces of a part have, one after another."""
        free, determined = list(self.free), []
        while part.pieces[0].deltas:
            form = min(part.pieces[0].deltas, key=lambda each: each.name)
            variable = form.terms[0][0]
            slopes, offset = part.pieces[0].region.plane(form).solved(variable)
            determined.append((variable.name, Linear(slopes, offset)))
            free.remove(variable)
            part = part.without(variable)
        pieces = [piece for piece in part.pieces if piece.spikes == self._total[0]]
        return Component(mass, PieceSum(part.names, pieces).to_tree(), free, determined[::-1])

    @cached_property
    def has_density(self) -> bool:  # type: ignore[override]
        pieces = [piece for piece in self.measure.pieces if piece.deltas]
        return is_zero(self._share(PieceSum(self.measure.names, pieces)))


class Predictive(SlopedDistribution):
    """The distribution of a variable that has no evidence below it. Its density is made on demand.

    Adding fitted noise multiplies the terms of a density, but it takes a polynomial to a
    polynomial. So a moment is far cheaper as the mass of the network times a power of the variable,
    which `masses` returns.
    """

    has_density = True
    atoms = Distribution.atoms

    def __init__(
        self,
        variable: Variable,
        masses: Callable[[Tree], dict[Spikes, Exact]],
        make_measure: Callable[[], PieceSum],
        tails: Tails,
    ) -> None:
        Distribution.__init__(self, [variable], {}, self._density_in, 0, tails=tails)
        self._masses, self._make_measure = masses, make_measure
        self._means: dict[Hashable, Exact] = {}

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Predictive, (*self.variables, self._masses, self._make_measure, self.tails)

    @cached_property
    def measure(self) -> PieceSum:  # type: ignore[override]
        return self._make_measure()

    @cached_property
    def _whole(self) -> tuple[Spikes, Exact]:
        return heaviest(self._masses(ONE_LEAF), self.tails)

    def _mean(self, function: Tree) -> Exact:
        spikes, mass = self._whole
        key = frozenset(function.terms.items()) if isinstance(function, Leaf) else function
        if key not in self._means:  # a variance asks for the mean again
            self._means[key] = self._masses(function).get(spikes, ZERO) / mass
        return self._means[key]

    @cached_property
    def _first(self) -> Exact:
        return self._mean(trees.indicator(self.variables[0], 0))

    def unchecked_density(self, at: Mapping[Variable, int | Point]) -> Exact:
        if isinstance(value := at[self.variables[0]], Point):
            return super().unchecked_density(at)
        return 1 - self._first if value else self._first  # a discrete one has two states
