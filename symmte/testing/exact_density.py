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
from _exact_core.rationals import parse_rational, to_fraction
from _exact_core.testing.truths import ExactCurve, Floats, Json
from symmte.algebra import trees
from symmte.algebra.calculus import antiderivative, integrate
from symmte.algebra.intervals import BEFORE, Span, cut
from symmte.algebra.leaves import UNIT, Leaf, Monomial
from symmte.engine.distribution import Distribution
from symmte.numbers.constants import ONE, ZERO, Constant, Exact
from symmte.numbers.domains import BALLS, EXACT, FLOATS, START_PRECISION, ball, balls
from symmte.numbers.signs import decimal, endpoints, is_zero, to_float
from symmte.testing.floats import holds

X = "x"
_MAX_PRECISION = 2**16
_FLOAT_SIZE, _FLOAT_EXPONENT = 100, 300  # past these, floats would cancel or overflow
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
                None if (f := piece[k]).kind == "null" else f.rational() for k in ("low", "high")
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
            low, high = (end.value if end.is_finite else None for end in span)
            terms = [{"coefficient": c, "power": k, "rate": b} for c, k, b in _parts(leaf)]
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
        span = Span(self.pieces[0][0].low, self.pieces[-1][0].high)
        atoms = f" and {counted(len(self.atoms), 'atom')}" if self.atoms else ""
        return f"<ExactDensity on {span}, in {counted(len(self.pieces), 'piece')}{atoms}>"

    @cached_property
    def _formulas(self) -> list[_Formula]:
        return [_Formula(*piece) for piece in self.pieces]

    @cached_property
    def cuts(self) -> Floats:
        """The ends of the pieces, which may be infinite."""
        return np.array([self.pieces[0][0].low.rank, *(span.high.rank for span, _ in self.pieces)])

    def pdf(self, x: ArrayLike) -> Floats:
        points, values = np.asarray(x, dtype=float), np.zeros(np.shape(x))
        for formula in self._formulas:
            if (inside := holds(formula.span, x)).any():
                values[inside] = formula.density(points[inside])
        return values[()]

    def cdf(self, x: ArrayLike) -> Floats:
        steps = (mass * (np.asarray(x, dtype=float) >= at) for at, mass in self.atoms.items())
        return self._area_below(x) + sum(steps)

    def _area_below(self, x: ArrayLike) -> Floats:
        points, values = np.asarray(x, dtype=float), np.zeros(np.shape(x))
        for formula in self._formulas:
            low, high = (end.rank for end in formula.span)
            values[points >= high] += formula.mass
            if (inside := (low < points) & (points < high)).any():
                values[inside] += formula.mass_below(points[inside])
        return values[()]

    def moments(self) -> tuple[Fraction, Fraction]:
        domain = balls(2 * max(formula.domain.precision for formula in self._formulas))

        def integral(power: int) -> arb:
            total = sum((arb(mass * value**power) for value, mass in self._atoms), arb(0))
            for (low, high), leaf in self.pieces:
                weighted = leaf.map(arb) * Leaf({Monomial.of(X, power): 1})
                area = integrate(weighted, X, low.limit(domain), high.limit(domain), domain)
                total += trees.scalar(area, domain)
            return total

        with domain:
            mass, first, second = map(integral, range(3))
            mean, variance = first / mass, (second - first * first / mass) / mass
        spread = ZERO if variance.contains(0) else endpoints(variance)[0]
        return to_fraction(endpoints(mean)[0]), to_fraction(spread)

    def supports(self, x: ArrayLike) -> NDArray[np.bool_]:
        x = np.asarray(x, dtype=float)
        spans = [span for span, leaf in self.pieces if leaf.terms]
        inside = [(span.low.rank <= x) & (x <= span.high.rank) for span in spans]
        return np.asarray(np.any([np.isin(x, list(self.atoms)), *inside], axis=0))

    @cached_property
    def edges(self) -> Floats:
        edges = np.union1d(self.cuts[np.isfinite(self.cuts)], list(self.atoms))
        edges = edges if len(edges) else np.zeros(1)
        for end, mass, outwards in ((0, 0, -1), (-1, 1, 1)):
            step = 1.0
            while not math.isfinite(self.cuts[end]) and step < 1e300:
                edges, step = np.union1d(edges, [edges[end] + outwards * step]), 2 * step
                if abs(self._formulas[end].mass_beyond(edges[end], mass)) < _TAIL_MASS:
                    break
        while len(edges) < _MAX_EDGES:
            middles = (edges[:-1] + edges[1:]) / 2
            heavy = abs(np.diff(self._area_below(edges))) > _CELL_MASS
            if len(finer := np.union1d(edges, middles[heavy])) == len(edges):
                break
            edges = finer
        return edges


class _Formula:
    """One piece, evaluated in floats where they are safe and otherwise in balls.

    An engine is held to the last digits of a float, so the samplers' evaluation is too rough here.
    """

    def __init__(self, span: Span, leaf: Leaf) -> None:
        self.span, self.leaf = span, leaf
        self.primitive = antiderivative(self.leaf, X, EXACT)
        reach = max(abs(end.rank) for end in span)
        with BALLS:
            parts = _parts(self.primitive) + _parts(leaf)
            size = sum((abs(c) * _size(k, arb(b), span) for c, k, b in parts), arb(0))
        tame = all(
            abs(to_float(b)) * reach + k * math.log1p(reach) < _FLOAT_EXPONENT for _, k, b in parts
        )
        self.in_floats = size < _FLOAT_SIZE and tame
        self.domain = balls(START_PRECISION + 64 * (_digits_of(size) // 16))
        self.mass = float(self._area(span.low.limit(EXACT), span.high.limit(EXACT)))

    def _area(self, low: fmpq | float | None, high: fmpq | float | None) -> arb:
        """Integrate between two numbers. At an infinite end, which is None, the primitive is 0."""
        with self.domain:
            leaf = self.primitive.map(arb)
            ends = [
                arb(0) if x is None else leaf.evaluate({X: arb(x)}, self.domain)
                for x in (low, high)
            ]
            return ends[1] - ends[0]

    def mass_beyond(self, x: float, to_the_right: int) -> float:
        return float(self._area(x, None) if to_the_right else self._area(None, x))

    def _values(self, leaf: Leaf, x: Floats) -> Floats:
        if self.in_floats:
            return np.zeros(x.shape) + leaf.map(float).evaluate({X: x}, FLOATS)  # type: ignore[no-any-return]
        with self.domain:
            leaf = leaf.map(arb)
            return np.array([float(leaf.evaluate({X: arb(at)}, self.domain)) for at in x.tolist()])

    def density(self, x: Floats) -> Floats:
        return self._values(self.leaf, x)

    def mass_below(self, x: Floats) -> Floats:
        low = self.span.low
        with self.domain:
            start = self._area(None, low.value) if low.is_finite else arb(0)
            return self._values(self.primitive.map(arb) + -start, x)


def _parts(leaf: Leaf) -> list[tuple[fmpq, int, fmpq]]:
    """List the coefficient, the power and the rate of each term."""
    return [(c, *monomial.separate(X)[:2]) for monomial, c in leaf.terms.items()]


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
