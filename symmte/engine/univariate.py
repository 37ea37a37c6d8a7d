"""The cdf, the quantiles and the mode of a posterior of one continuous variable."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import cast

from flint import arb, fmpq

from _exact_core.errors import QueryError
from _exact_core.rationals import to_rational
from symmte.algebra import trees
from symmte.algebra.calculus import antiderivative, derivative, integrate
from symmte.algebra.enclosures import MAX_PRECISION, Bounds
from symmte.algebra.intervals import BEFORE, Cut, Span, cut, piece_of, spans
from symmte.algebra.leaves import Leaf
from symmte.algebra.potentials import complexity_of
from symmte.algebra.roots import roots
from symmte.algebra.trees import Point, Tree
from symmte.algebra.variables import Continuous
from symmte.engine.distribution import Distribution, pieces_of
from symmte.numbers.constants import ONE, ZERO, Constant, Exact, Value
from symmte.numbers.domains import BALLS, EXACT, Domain, balls
from symmte.numbers.signs import first_largest, possibly_largest, sign, to_float
from symmte.paper.operations import integrate_out


def cdf(case: Distribution, at: Point) -> Exact:
    """Return the probability of a value that is at most `at`."""
    if case.point_mass:
        return ONE if sign(at.anchor - case.point_mass.value) >= 0 else ZERO
    low, high = case.variable.span
    if high.is_finite and sign(at.anchor - high.value) >= 0:
        return ONE
    if low.is_finite and sign(at.anchor - low.value) < case.has_density:
        return ZERO
    below = case.measured(partial(_mass_below, case.variable, at), complexity_of(at.value))
    passed = [mass for value, mass in case.atoms if sign(at.anchor - value) >= 0]
    return case.tails.checked(sum(passed, below))


def _mass_below(variable: Continuous, at: Point, tree: Tree, domain: Domain) -> Value:
    parts = []
    for span, leaf in pieces_of(tree, variable):
        last = piece_of(span, at.anchor) is not None
        if not span.is_point:
            high = domain.convert(at.value) if last else span.high.limit(domain)
            parts.append(integrate(leaf, variable.name, span.low.limit(domain), high, domain))
        if last:
            break
    return trees.scalar(Leaf.sum(parts), domain)


def areas_below(pieces: Iterable[tuple[Span, Leaf]], name: str) -> list[Leaf]:
    """Return for each piece of a density the area up to a point in it, and then the whole area."""
    areas, below = [], ZERO
    for span, leaf in pieces:
        primitive = antiderivative(leaf, name, EXACT)  # it vanishes at an infinite end
        low, high = (ZERO if x is None else primitive.evaluate({name: x}, EXACT) for x in span.ends)
        areas.append(primitive + (below - low))
        below += high - low
    return [*areas, Leaf.constant(below)]


def cuts_of_cdf(case: Distribution) -> list[Cut]:
    """List the places where the cdf changes its formula."""
    if case.point_mass and isinstance(case.point_mass.value, Constant):
        raise QueryError(f"{case.variable.name} is observed at no rational, so give a number.")
    jumps = [cut(value, BEFORE) for value, _ in case.atoms]
    return jumps if case.point_mass else jumps + [end for span, _ in case.pieces() for end in span]


def quantile(case: Distribution, level: Exact) -> Exact | None:
    """Return the least x with cdf(x) ≥ `level`, or None if that is infinite.

    The quantile of 0 is where the distribution starts.
    """
    if sign(level) < 0 or sign(level - 1) > 0:
        raise QueryError("The probability of a quantile must be from 0 to 1.")
    found = case.point_mass.value if case.point_mass else _solve_cdf(case, level)
    if case.tails.left_out and found is not None:
        near = found if isinstance(found, fmpq) else to_rational(to_float(found))
        case.tails.checked(1 - cdf(case, Point(near, near)))
    return found


def _solve_cdf(case: Distribution, level: Exact) -> Exact | None:
    name, parts = case.variable.name, _parts_with_mass(case)
    if sign(level) == 0 or sign(level - 1) == 0:
        return parts[0][0].ends[0] if sign(level) == 0 else parts[-1][0].ends[1]
    below: Exact = ZERO
    for span, leaf in parts:
        if not isinstance(leaf, Leaf):  # an atom
            if sign((below := below + leaf) - level) >= 0:
                return span.low.value
            continue
        mass = case.measured(partial(_mass_within, case.variable, span))
        if span.high.is_finite and sign(below + mass - level) < 0:
            below += mass
            continue
        primitive = antiderivative(leaf, name, EXACT)
        if span.low.is_finite:
            below -= primitive.evaluate({name: span.low.value}, EXACT)
        return next(roots(primitive + (below - level), name, span))
    raise AssertionError("a cdf passes every value between 0 and 1")


def _mass_within(variable: Continuous, span: Span, tree: Tree, domain: Domain) -> Value:
    return trees.scalar(integrate_out(tree, variable, span, domain), domain)


def _parts_with_mass(case: Distribution) -> list[tuple[Span, Leaf | Exact]]:
    """List from left to right the atoms with their masses, and the pieces between them."""
    atoms = {Span.closed(value, value): mass for value, mass in case.atoms}
    parts: list[tuple[Span, Leaf | Exact]] = list(atoms.items())
    for span, leaf in case.pieces():
        if any(map(sign, leaf.terms.values())):
            inner = [end for atom in atoms for end in atom if span.low < end < span.high]
            parts += [(s, leaf) for s in spans(sorted([*span, *inner])) if not s.is_point]
    return sorted(parts, key=lambda part: part[0])


def mode(case: Distribution) -> Exact:
    """Return the heaviest atom, or else the leftmost point where the density is highest.

    At a jump, the limits of the density on both sides count.
    """
    if case.atoms:
        return case.atoms[first_largest([mass for _, mass in case.atoms])][0]
    name, points, heights = case.variable.name, [], []
    for span, leaf in _highest_pieces(case):
        low, high = span.ends
        for point in (low, *roots(derivative(leaf, name, EXACT), name, span), high):
            if point is not None:
                points.append(point)
                heights.append(leaf.evaluate({name: point}, EXACT))
    # The two limits at a cut are often equal, which need not be proved.
    candidates = possibly_largest(heights)
    if all(points[each] == points[candidates[0]] for each in candidates):
        return points[candidates[0]]
    return points[first_largest(heights)]


def _highest_pieces(case: Distribution) -> list[tuple[Span, Leaf]]:
    """List the pieces, but for points and those that surely lie below a value that is reached."""
    pieces = [(span, leaf) for span, leaf in case.pieces() if not span.is_point]
    if case.domain is EXACT:
        return pieces
    domain, name = BALLS, case.variable.name
    while domain.precision < MAX_PRECISION:
        if cast(arb, case.in_domain(domain)[1]).rel_accuracy_bits() >= 60:
            break
        domain = balls(4 * domain.precision)
    with domain:
        in_balls = pieces_of(case.in_domain(domain)[0], case.variable)
        bounds = {span: Bounds(leaf, domain) for span, leaf in in_balls if not span.is_point}
        reached = max(each.at({name: s.inner_point()}).lower() for s, each in bounds.items())
        kept = [s for s, each in bounds.items() if not each.over({name: s}, (), reached) < reached]
    return [(s, leaf) for s, leaf in pieces if any(not s.intersect(k).is_empty for k in kept)]
