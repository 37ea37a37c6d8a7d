"""The exact posterior of a continuous variable, as pieces with certified coefficients."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property

import numpy as np
from flint import arb, fmpq
from numpy.typing import ArrayLike, NDArray

from _exact_core.budget import check_size
from _exact_core.errors import QueryError
from _exact_core.formats.native import Field
from _exact_core.names import counted
from _exact_core.rationals import parse_rational, to_fraction, to_rational
from _exact_core.testing.truths import ExactCurve, Floats, Json
from symmte.algebra import trees
from symmte.algebra.calculus import integrate
from symmte.algebra.intervals import BEFORE, Span, cut
from symmte.algebra.leaves import UNIT, Leaf, Monomial
from symmte.algebra.trees import Region
from symmte.algebra.variables import Continuous
from symmte.engine.distribution import Distribution
from symmte.engine.float_trees import FloatBranches, in_balls
from symmte.engine.univariate import areas_below
from symmte.numbers.constants import ONE, ZERO, Constant, Exact
from symmte.numbers.domains import BALLS, EXACT, ball, balls
from symmte.numbers.signs import decimal, endpoints, is_zero, to_float
from symmte.testing.floats import pieces_at

X = "x"
_AXIS = Continuous(X, None, None)
_MAX_PRECISION = 2**16
_CELL_MASS, _TAIL_MASS, _MAX_EDGES = 1 / 16, 1e-17, 2000


class ExactDensity(ExactCurve):
    """The exact posterior of a continuous variable. `pdf` and `cdf` take and give floats.

    Its `pieces` pair each interval with a leaf in x, and its `atoms` map each value that has a
    probability of its own to that probability. Irrational numbers are rounded, so finely that no
    probability moves by 10^-digits.

    >>> import symmte.testing
    >>> net = symmte.Network()
    >>> _ = net.add_continuous("X", (0, 4), 0.25)
    >>> symmte.testing.exact_answer(net, "X").cdf([1, 2])
    array([0.25, 0.5 ])
    """

    def __init__(
        self, pieces: Sequence[tuple[Span, Leaf]], atoms: Sequence[tuple[fmpq, fmpq]]
    ) -> None:
        self.pieces, self._atoms = pieces, atoms
        self._ends = (pieces[0][0].low, *(span.high for span, _ in pieces))
        self.atoms = {to_float(value): to_float(mass) for value, mass in atoms}

    @classmethod
    def of(cls, distribution: Distribution, digits: int) -> ExactDensity:
        """Round the posterior of one continuous variable."""
        if distribution.point_mass:
            raise QueryError(f"{distribution.variable.name} is observed, so it has no density.")
        name, pieces = distribution.variable.name, []
        for span, leaf in distribution.pieces():
            terms = (_rounded(c, m, name, span, digits + 4) for m, c in leaf.terms.items())
            pieces.append((span, Leaf.collect(terms)))
        atoms = [
            (value, to_digits(mass, digits + 4) if isinstance(mass, Constant) else mass)
            for value, mass in distribution.atoms
        ]
        return cls(pieces, atoms)

    @classmethod
    def from_json(cls, field: Field) -> ExactDensity:
        """Read what `to_json` wrote."""
        pieces: list[tuple[Span, Leaf]] = []
        for piece in field["density"].elements():
            low, high = (
                None if f.kind == "null" else f.rational() for f in (piece["low"], piece["high"])
            )
            start, end = Span.closed(low, high)
            if high is not None and "open" in piece and piece["open"].boolean():
                end = cut(high, BEFORE)
            span = Span(pieces[-1][0].high if pieces else start, end)
            if span.is_empty or span.low[:2] != start[:2]:
                raise piece.error("must start where the piece before it ends, and end later.")
            terms = (_read_term(term, span) for term in piece["terms"].elements())
            pieces.append((span, Leaf.collect(terms)))
        listed = field["atoms"].elements() if "atoms" in field else []
        atoms = [(atom["value"].rational(), atom["probability"].rational()) for atom in listed]
        if not (pieces and (atoms or any(leaf.terms for _, leaf in pieces))):
            raise field.error("must have some mass.")
        return cls(pieces, atoms)

    def to_json(self, digits: int) -> Json:
        def piece(span: Span, leaf: Leaf) -> Json:
            low, high = span.ends
            parts = ((c, *monomial.separate(X)) for monomial, c in leaf.terms.items())
            terms = [{"coefficient": c, "power": k, "rate": b} for c, k, b, _ in parts]
            is_open = {"open": True} if high is not None and span.high.side == BEFORE else {}
            return {"low": low, "high": high, **is_open, "terms": terms}

        body: Json = {"density": [piece(*each) for each in self.pieces]}
        atoms = [{"value": value, "probability": mass} for value, mass in self._atoms]
        return {**body, "atoms": atoms} if atoms else body

    def __reduce__(self) -> tuple[object, ...]:
        return ExactDensity, (self.pieces, self._atoms)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ExactDensity) and self.to_json(0) == other.to_json(0)

    def __repr__(self) -> str:
        span = Span(self._ends[0], self._ends[-1])
        atoms = f" and {counted(len(self.atoms), 'atom')}" if self.atoms else ""
        return f"<ExactDensity on {span}, in {counted(len(self.pieces), 'piece')}{atoms}>"

    @cached_property
    def cuts(self) -> Floats:
        """The ends of the pieces, which may be infinite."""
        return np.array([end.rank for end in self._ends])

    @cached_property
    def _densities(self) -> FloatBranches:
        return FloatBranches((Region({_AXIS: span}), leaf) for span, leaf in self.pieces)

    @cached_property
    def _areas(self) -> FloatBranches:
        regions = [Region({_AXIS: span}) for span, _ in self.pieces]
        return FloatBranches(zip([*regions, Region()], areas_below(self.pieces, X), strict=True))

    def _evaluate(self, leaves: FloatBranches, count: int, x: ArrayLike, scale: float) -> Floats:
        """Evaluate `count` leaves, each on its own piece. Outside them the value is 0."""
        points, values = np.asarray(x, dtype=float), np.zeros(np.shape(x))
        numbers = np.asarray(pieces_at(_AXIS, self._ends, {X: np.asarray(x)}))
        inside = (numbers >= 0) & (numbers < count) & (points > -math.inf)
        values[inside] = leaves.values(numbers[inside], {X: points[inside]}, scale)
        return values[()]

    def pdf(self, x: ArrayLike) -> Floats:
        """Return the density at each point. The atoms are no part of it."""
        return self._evaluate(self._densities, len(self.pieces), x, 0)

    def cdf(self, x: ArrayLike) -> Floats:
        """Return P(X ≤ x) for each point."""
        steps = (mass * (np.asarray(x, dtype=float) >= at) for at, mass in self.atoms.items())
        return self._area_below(x) + sum(steps)

    def _area_below(self, x: ArrayLike) -> Floats:
        return self._evaluate(self._areas, len(self.pieces) + 1, np.minimum(x, 1e308), 1)

    def moments(self) -> tuple[Fraction, Fraction]:
        """Return the mean and the variance of these pieces and atoms, to 60 digits."""

        def integral(power: int) -> Exact:
            weight = Leaf({Monomial.of(X, power): ONE})
            areas = [_area(leaf * weight, span) for span, leaf in self.pieces]
            return sum(areas + [mass * value**power for value, mass in self._atoms], ZERO)

        mass, first, second = map(integral, range(3))
        mean, variance = first / mass, (second - first * first / mass) / mass
        return _nearby(mean), _nearby(variance)

    @property
    def blur(self) -> float:
        """How far from an atom an engine's rounding may put it."""
        return float(1e-13 * abs(self.edges).max())

    def snapped(self, x: Floats) -> Floats:
        """Move each point that only rounding parts from an atom onto that atom."""
        for atom in self.atoms:
            x = np.where(abs(x - atom) <= self.blur, atom, x)
        return x

    def supports(self, x: Floats) -> NDArray[np.bool_]:
        """Tell for each point whether it is an atom, or touches a piece with some density."""
        spans = [span for span, leaf in self.pieces if leaf.terms]
        inside = [(span.low.rank <= x) & (x <= span.high.rank) for span in spans]
        return np.asarray(np.any([np.isin(x, list(self.atoms)), *inside], axis=0))

    @cached_property
    def edges(self) -> Floats:
        """Rising points that enclose the mass. Between two lie little density and no jump."""
        edges = np.union1d(self.cuts[np.isfinite(self.cuts)], list(self.atoms))
        edges = edges if len(edges) else np.zeros(1)
        for end, outwards in ((0, -1), (-1, 1)):
            step = 1.0
            while not math.isfinite(self.cuts[end]) and step < 1e300:
                edges, step = np.union1d(edges, [edges[end] + outwards * step]), 2 * step
                tail = sorted([cut(to_rational(edges[end]), BEFORE), self._ends[end]])
                if abs(to_float(_area(self.pieces[end][1], Span(*tail)))) < _TAIL_MASS:
                    break
        while len(edges) < _MAX_EDGES:
            middles = (edges[:-1] + edges[1:]) / 2
            heavy = abs(np.diff(self._area_below(edges))) > _CELL_MASS
            if len(finer := np.union1d(edges, middles[heavy])) == len(edges):
                break
            edges = finer
        return edges


def _area(leaf: Leaf, span: Span) -> Exact:
    return trees.scalar(integrate(leaf, X, *span.ends, EXACT), EXACT)


def _nearby(number: Exact) -> Fraction:
    """Round to 60 digits. A number that is zero, as a mean may be, needs no proof of that."""
    value: arb = trees.scalar(in_balls(lambda d: Leaf.constant(d.convert(number)), 200), BALLS)
    return to_fraction(ZERO if value.contains(0) else endpoints(value)[0])


def _read_term(field: Field, span: Span) -> tuple[Monomial, fmpq]:
    power, rate = field["power"].integer(), field["rate"].rational()
    decays = (span.low.is_finite or rate > 0) and (span.high.is_finite or rate < 0)
    if not (0 <= power <= 10_000 and decays):
        raise field.error("must have a finite integral.")
    return Monomial.of(X, power, rate), field["coefficient"].rational()


def to_digits(number: Exact, digits: int) -> fmpq:
    """Round correctly to some significant digits, however large the exponent."""
    mantissa, _, exponent = decimal(number, digits).partition("e")
    return parse_rational(mantissa) * fmpq(10) ** int(exponent or 0)


def _size(power: int, rate: arb, span: Span) -> arb:
    """Bound both |x^power · exp(rate · x)| on a span and its integral."""
    ends = [arb(end.value) for end in span if end.is_finite]
    length = ends[1] - ends[0] if len(ends) == 2 else (power + 1) / abs(rate)
    reach = sum(map(abs, ends), arb(1)) + (0 if len(ends) == 2 else length)
    return reach**power * sum((rate * end).exp() for end in ends) * (1 + length)


def _digits_of(size: arb) -> int:
    """Count the digits before the point."""
    return math.ceil(float((size.abs_upper() + 1).log().mid()) / math.log(10))


def _rounded(
    coefficient: Exact, monomial: Monomial, name: str, span: Span, digits: int
) -> tuple[Monomial, fmpq]:
    """Round a term so that it, and its integral, move by less than 10^-digits."""
    power, rate, _ = monomial.separate(name)
    if not isinstance(coefficient, Constant) and not isinstance(rate, Constant):
        return Monomial.of(X, power, rate), coefficient
    domain = BALLS
    while True:
        with domain:
            value, size = domain.convert(coefficient), _size(power, domain.convert(rate), span)
            if value.rad() * size < ONE / 10**digits:
                digits += _digits_of(value * size)
                break
        # On an unbounded piece, a term that does not decay must have cancelled.
        if not size.is_finite() and is_zero(coefficient):
            return UNIT, ZERO
        check_size(domain.precision, _MAX_PRECISION, "bits", "The terms cancel too far.")
        domain = balls(2 * domain.precision)
    if value.contains(0):
        return UNIT, ZERO
    if isinstance(rate, Constant):
        reach = sum((abs(ball(rate * end.value)) for end in span), arb(power + 1))
        rate = to_digits(rate, digits + _digits_of(reach))
    return Monomial.of(X, power, rate), to_digits(sum(endpoints(value)) / 2, digits)
