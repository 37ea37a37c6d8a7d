"""Mixed trees evaluated in floats, at many points at once.

Values are logarithms, so nothing underflows; callers silence numpy's warnings about log(0). A leaf
with powers is first rewritten around a point of its own region, where its terms cancel far less.
Where they still cancel, the value is computed in balls.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, lru_cache, partial
from typing import TypeAlias

import numpy as np
from flint import arb, fmpq

from _exact_core.aliases import Name
from _exact_core.budget import check_time
from _exact_core.errors import BudgetExceededError
from _exact_core.rationals import to_rational
from symmte.algebra import trees
from symmte.algebra.expressions import Linear
from symmte.algebra.intervals import BEFORE, Cut, Span, cut
from symmte.algebra.leaves import Leaf, Monomial
from symmte.algebra.potentials import Array
from symmte.algebra.trees import Region, Split, Tree
from symmte.algebra.variables import Continuous, Form, Variable
from symmte.numbers.constants import ONE
from symmte.numbers.domains import BALLS, FLOATS, Balls, Domain, ball, balls
from symmte.paper.simulation import log_sum

# For each variable an array of points, or of the positions of states.
Columns: TypeAlias = Mapping[Name, Array]
Recipe: TypeAlias = Callable[[Balls], Leaf]  # makes the same leaf in balls of any precision

_PRECISIONS = (128, 512, 2048, 8192, 32768)
_MOST_CANCELLATION = math.log(1e6)
_MOST_ROUNDINGS = 500  # units in the last place, for a value that is not a logarithm
_NEGLIGIBLE = fmpq(1, 2**1500)


def in_balls(recipe: Recipe, bits: int) -> Leaf:
    """Make a leaf in ever finer balls, until each coefficient has `bits` bits or is negligible."""
    for domain in map(balls, _PRECISIONS):
        with domain:
            terms: dict[Monomial, arb] = recipe(domain).terms
            if all(c.rel_accuracy_bits() >= bits or _is_negligible(c) for c in terms.values()):
                return Leaf(terms)
    raise BudgetExceededError(f"Terms cancel beyond {_PRECISIONS[-1]:,} bits of precision.")


def _is_negligible(value: arb) -> bool:
    return bool(value.contains(0) and value.rad() < _NEGLIGIBLE)


def _value_in_balls(recipe: Recipe, points: Columns, row: int) -> arb:
    """Evaluate a leaf at one row of `points`, however far its terms cancel there."""
    check_time()
    point = {str(name): arb(float(column[row])) for name, column in points.items()}
    value = in_balls(lambda domain: Leaf.constant(recipe(domain).evaluate(point, domain)), 50)
    return trees.scalar(value, BALLS)


def log_size(value: arb | float) -> float:
    """Return the logarithm of the magnitude of a number, even of one that no float can hold."""
    if 1e-300 < (size := abs(float(value))) < 1e300 or isinstance(value, float):
        return math.log(size) if size else -math.inf
    return float(abs(value.mid()).log()) if value.mid() != 0 else -math.inf


class Centred:
    """The recipe for a leaf in each variable's distance from its origin, a point of `region`.

    Between sloped sides the origin of one variable, `own` if possible, follows the others.
    """

    def __init__(self, leaf: Leaf, region: Region, own: str | None = None) -> None:
        self.leaf, self.origins, self._made = leaf, dict[str, Linear](), dict[Domain, Leaf]()
        sides = region.sides
        forms = [v for v in sides if isinstance(v, Form) and (own is None or own in v.names)]
        self._is_sloped = bool(forms)
        for form in forms[:1]:
            pivot = own or form.terms[-1][0].name
            self.origins[pivot] = solved(form, pivot, middle(sides[form]))
        if forms or any(power for monomial in leaf.terms for _, power, _ in monomial.factors):
            for variable in [v for v in sides if not isinstance(v, Form)]:
                self.origins.setdefault(variable.name, Linear.of(middle(sides[variable])))

    def __call__(self, domain: Balls) -> Leaf:
        if self._is_sloped:  # most terms will cancel, and only fine balls show them as negligible
            domain = balls(max(domain.precision, _PRECISIONS[2]))
        if domain not in self._made:
            with domain:
                leaf = self.leaf.map(partial(ball, domain=domain))
                for name, origin in self.origins.items():
                    leaf = leaf.compose(name, {name: ONE, **origin.slopes}, origin.constant, domain)
                    if self._is_sloped:
                        leaf = Leaf({m: c for m, c in leaf.terms.items() if not _is_negligible(c)})
            self._made[domain] = leaf
        return self._made[domain]


def solved(form: Continuous, name: str, value: fmpq) -> Linear:
    """Return what the variable called `name` must be for `form` to have `value`."""
    slopes = {variable.name: fmpq(coefficient) for variable, coefficient in form.terms}
    own = slopes.pop(name)
    line: Linear = (Linear.of(value) - Linear({**slopes})) * (1 / own)
    return line


def middle(span: Span) -> fmpq:
    """Return a float, as a rational, near the middle of an interval or at its only finite end."""
    ends = [end.rank for end in span if end.is_finite] or [0.0]
    return fmpq(*(ends[0] / 2 + ends[-1] / 2).as_integer_ratio())


class FloatLeaves:
    """Leaves as arrays, with a row for each term and a column for each leaf.

    The methods take the `numbers` of the leaves to evaluate, and arrays of the same length as
    `points`.
    """

    def __init__(self, recipes: Sequence[Recipe]) -> None:
        self._recipes = list(map(cache, recipes))
        leaves = [in_balls(recipe, 50).terms.items() for recipe in recipes]
        kept: list[list[tuple[Monomial, arb]]] = [
            [term for term in terms if term[1] != 0] for terms in leaves
        ]
        shape = (max(1, *map(len, kept)), len(kept))
        self.signs, self.logs = np.zeros(shape), np.full(shape, -np.inf)
        self.coefficients = np.zeros(shape)
        self.powers: dict[str, Array] = {}
        self.rates: dict[str, Array] = {}
        for column, terms in enumerate(kept):
            for row, (monomial, value) in enumerate(terms):
                self.signs[row, column] = 1 if value > 0 else -1
                self.logs[row, column] = log_size(value)
                # Beside an extreme coefficient, the rest of the term may not fit in a float.
                is_moderate = 1e-250 < abs(number := float(value)) < 1e250
                self.coefficients[row, column] = number if is_moderate else np.nan
                for name, power, rate in monomial.factors:
                    for arrays, entry in (self.powers, power), (self.rates, FLOATS.convert(rate)):
                        if entry:
                            arrays.setdefault(name, np.zeros(shape))[row, column] = entry
        self.is_plain = not self.powers and self.signs.min() >= 0

    def terms(self, numbers: Array, points: Columns) -> tuple[Array, Array]:
        """Return the sign and the logarithm of each term. A variable without points is left out."""
        signs, logs = self.signs[:, numbers], self.logs[:, numbers]
        for name in self.rates.keys() & points.keys():
            logs = logs + self.rates[name][:, numbers] * points[name]
        for name in self.powers.keys() & points.keys():
            powers = self.powers[name][:, numbers]
            signs = np.where((points[name] < 0) & (powers % 2 == 1), -signs, signs)
            logs = logs + np.where(powers > 0, powers * np.log(abs(points[name])), 0)
        return signs, logs

    def log_values(self, numbers: Array, points: Columns) -> Array:
        """Return the logarithm of each value. A negative value counts as zero."""
        signs, logs = self.terms(numbers, points)
        if len(logs) == 1:
            return np.where(signs[0] > 0, logs[0], -np.inf)
        values = log_sum(logs, signs)
        for row in np.flatnonzero(logs.max(axis=0) - values > _MOST_CANCELLATION).tolist():
            value = _value_in_balls(self._recipes[numbers[row]], points, row)
            values[row] = log_size(value) if value > 0 else -math.inf
        return values

    def values(self, numbers: Array, points: Columns, scale: float) -> Array:
        """Return each value with its sign, or NaN where floats could get it wrong."""
        terms, exponents, spread = self.coefficients[:, numbers], np.zeros(()), np.ones(())
        with np.errstate(all="ignore"):
            for name, powers in self.powers.items():
                terms = terms * points[name] ** powers[:, numbers]
            for name, rates in self.rates.items():
                exponent = rates[:, numbers] * points[name]
                exponents, spread = exponents + exponent, spread + abs(exponent)
            terms = terms * np.exp(exponents)
            values, roundings = terms.sum(axis=0), (abs(terms) * spread).sum(axis=0)
            is_sound = roundings / np.maximum(abs(values), scale or 1e-300) < _MOST_ROUNDINGS
        return np.where(is_sound, values, np.nan)


class Lines:
    """Linear functions of the variables, evaluated by their `numbers`. None stands for `absent`."""

    def __init__(self, lines: Sequence[Linear | None], absent: float = 0) -> None:
        self.constants = np.array([float(line.constant) if line else absent for line in lines])
        slopes = [line.slopes if line else {} for line in lines]
        names = dict.fromkeys(name for each in slopes for name in each)
        self.slopes = {z: np.array([float(each.get(z, 0)) for each in slopes]) for z in names}

    def at(self, numbers: Array, columns: Columns) -> Array:
        values = self.constants[numbers]
        for name, slopes in self.slopes.items():
            values = values + slopes[numbers] * columns[name]
        return np.asarray(values)


class FloatBranches:
    """Leaves with exact coefficients, each ready to evaluate within its own region.

    This is the one way from an exact leaf to floats, for samplers, plots and the oracle kit alike.
    The `leaves` are `centred`, and `origins` has each variable's origin in each of them.
    """

    def __init__(self, branches: Iterable[tuple[Region, Leaf]], own: str | None = None) -> None:
        self.centred = [Centred(leaf, region, own) for region, leaf in branches]
        self.leaves = FloatLeaves(self.centred)
        names = {name for each in self.centred for name in each.origins}
        self.origins: dict[Name, Lines] = {
            name: Lines([each.origins.get(name) for each in self.centred]) for name in names
        }

    def distances(self, numbers: Array, columns: Columns) -> dict[Name, Array]:
        """Return the points of `columns` in the coordinates of the leaves with these `numbers`."""
        return {
            z: column - self.origins[z].at(numbers, columns) if z in self.origins else column
            for z, column in columns.items()
        }

    def log_values(self, numbers: Array, columns: Columns) -> Array:
        """Return the logarithm of the leaf with each number, at the point in the same row."""
        return self.leaves.log_values(numbers, self.distances(numbers, columns))

    def values(self, numbers: Array, columns: Columns, scale: float = 0) -> Array:
        """Return each value with its sign, right to 13 digits of itself or else of `scale`."""
        values = self.leaves.values(numbers, self.distances(numbers, columns), scale)
        for row in np.flatnonzero(np.isnan(values)).tolist():
            leaf = self.centred[numbers[row]].leaf  # as it was, since a distance is rounded
            values[row] = float(_value_in_balls(partial(_converted, leaf), columns, row))
        return values


def _converted(leaf: Leaf, domain: Balls) -> Leaf:
    return leaf.map(domain.convert)


def piece_numbers(cuts: tuple[Cut, ...], points: Array) -> Array:
    """Return the position of the piece between `cuts` that holds each float, read as a decimal.

    A float below the first cut gets -1, and one above the last the number of pieces.
    """
    return np.searchsorted(_first_floats(cuts), points, side="right") - 1


@lru_cache(maxsize=4096)
def _first_floats(cuts: tuple[Cut, ...]) -> Array:
    """Return the least float beyond each cut. Only the float nearest to it needs a test."""
    ranks = np.array([each.rank for each in cuts])
    short = [each.is_finite and cut(to_rational(each.rank), BEFORE) < each for each in cuts]
    return np.where(short, np.nextafter(ranks, np.inf), ranks)


class Parts:
    """Parts a tree by its splits on everything but `own`, and finds the part of each point.

    `parts` lists the region and the subtree of each. Without `own`, these are leaves.
    """

    def __init__(
        self, tree: Tree, variables: Iterable[Variable], own: Continuous | None = None
    ) -> None:
        self.parts: list[tuple[Region, Tree]] = []
        self._top = self._part(tree, Region.of(variables), own)

    def _part(self, tree: Tree, region: Region, own: Continuous | None) -> _Node:
        for node in trees.nodes(tree):
            if isinstance(node, Split) and not (own and node.variable.involves(own)):
                by = node.variable
                return node, [
                    self._part(trees.restrict(tree, by, arc), region.with_arc(by, arc), own)
                    for arc, _ in node.arcs()
                ]
        self.parts.append((region, tree))
        return len(self.parts) - 1

    def find(self, columns: Columns, size: int) -> Array:
        """Return the number of the part that holds each of `size` points."""
        numbers = np.zeros(size, np.intp)
        pending = [(self._top, np.arange(size))]
        for top, rows in pending:
            if isinstance(top, int):
                numbers[rows] = top
            elif len(rows):
                node, below = top
                if isinstance(node.variable, Continuous):
                    points = sum(c * columns[v.name][rows] for v, c in node.variable.terms)
                    arcs = piece_numbers(node.cuts[1:-1], np.asarray(points)) + 1
                else:
                    arcs = columns[node.variable.name][rows]
                pending += [(child, rows[arcs == arc]) for arc, child in enumerate(below)]
        return numbers


_Node: TypeAlias = "int | tuple[Split, list[_Node]]"


class FloatTree:
    """A tree with exact coefficients over `variables`, ready to evaluate within their ranges.

    >>> x = Continuous("x", 1000, 1001)
    >>> shifted = Leaf.variable("x") + fmpq(-1000)
    >>> cube = FloatTree(shifted * shifted * shifted, [x])
    >>> np.exp(cube.log_values({"x": np.array([1000.25, 1000.75])}, 2))
    array([0.015625, 0.421875])
    """

    def __init__(self, tree: Tree, variables: Sequence[Variable]) -> None:
        self._parts = Parts(tree, variables)
        self._leaves = FloatBranches((at, trees.leaves(leaf)[0]) for at, leaf in self._parts.parts)
        self._names = [v.name for v in variables if isinstance(v, Continuous)]

    def log_values(self, columns: Columns, size: int) -> Array:
        """Return the logarithm of the tree at each of `size` points."""
        points: Columns = {name: columns[name] for name in self._names}
        return self._leaves.log_values(self._parts.find(columns, size), points)

    def values(self, columns: Columns, size: int) -> Array:
        """Return the value of the tree, with its sign, at each of `size` points."""
        points: Columns = {name: columns[name] for name in self._names}
        return self._leaves.values(self._parts.find(columns, size), points)

    def along(self, columns: Columns, size: int, name: Name, values: Array) -> Array:
        """Return a row of `log_values` for each of the `values` of one variable."""
        repeated = {z: np.tile(column, len(values)) for z, column in columns.items()}
        everywhere = {**repeated, name: np.repeat(values, size)}
        return self.log_values(everywhere, size * len(values)).reshape(len(values), size)
