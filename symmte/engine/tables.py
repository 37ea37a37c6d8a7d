"""Tables over cells: the fast form of mixed trees.

An axis runs over the states of a discrete variable or the cells of a continuous one. Where only a
variable's own density mentions it, that density is integrated over each cell once, and the entries
are plain numbers. Otherwise they are leaves, until the variables in them are integrated out.
"""

from __future__ import annotations

import bisect
import math
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, cast

import numpy as np
from flint import fmpz

from _exact_core.budget import check_time
from symmte.algebra import trees
from symmte.algebra.calculus import integrate
from symmte.algebra.intervals import Cut, Span, piece_of
from symmte.algebra.leaves import UNIT, Leaf, as_leaf
from symmte.algebra.potentials import Array, Potential, clear_denominators
from symmte.algebra.trees import Point, Tree
from symmte.algebra.variables import Continuous, Discrete, Variable
from symmte.numbers.constants import ZERO, Value
from symmte.numbers.domains import EXACT, Domain
from symmte.numbers.sums import check_terms

if TYPE_CHECKING:
    from symmte.engine.float_tables import FloatTable

_CHUNK = 2**16  # the most entries that one array operation makes
_SMALL, _FEW = 800, 16  # operations, and the axes or tables that numpy's einsum surely takes
_MAX_CACHED = 100_000
_MANY_FACTORS = 16

Index: TypeAlias = tuple[slice, ...]  # a block of a table


class Table(NamedTuple):
    """The potential `values / denominator`. `axes` numbers its variables, in rising order."""

    axes: tuple[int, ...]
    values: Array
    denominator: int = 1
    has_leaves: bool = False


# A factor of 1 that makes a product flint's integers, which are the faster once they are long.
_IN_FLINT, _LONG = Table((), np.array(fmpz(1), dtype=object), fmpz(1)), 1000


class Cells:
    """The cells of the variables of one query, and the operations on tables over them.

    The `live` variables are those that stay in the leaves until they are eliminated.
    """

    def __init__(
        self,
        variables: Sequence[Variable],
        grids: Mapping[str, tuple[Cut, ...]],
        live: frozenset[int],
    ) -> None:
        self.variables, self.live = variables, live
        self.cuts = [grids.get(v.name, ()) if isinstance(v, Continuous) else () for v in variables]
        self.sizes = [
            len(variable.states) if isinstance(variable, Discrete) else len(cuts) - 1
            for variable, cuts in zip(variables, self.cuts, strict=True)
        ]

    def span(self, axis: int, cell: int) -> Span:
        """Return the interval of one cell of a continuous variable."""
        return Span(*self.cuts[axis][cell : cell + 2])

    def tabulate(
        self,
        potential: Potential,
        axes: tuple[int, ...],
        observed: Mapping[Variable, int | Point],
        integrated: int | None,
        domain: Domain,
    ) -> Table:
        """Restrict a potential to the evidence and lay it out over `axes`.

        The variable numbered `integrated`, if any, is integrated over each of its cells.
        """
        values = np.empty([self.sizes[axis] for axis in axes], dtype=object)
        points = [
            (variable.name, domain.convert(point.value))
            for variable in potential.variables
            if variable.name in potential.mentioned
            and isinstance(point := observed.get(variable), Point)
        ]
        if len(potential.cache) > _MAX_CACHED:
            potential.cache.clear()

        def entry(leaf: Leaf, span: Span | None) -> Leaf | Value:
            result = _prepared(
                leaf, str(potential.variables[-1].name), span, potential.cache, domain
            )
            for name, at in points:
                result = result.substitute(name, at, domain)
            return simplest(result)

        for index, leaf in self.blocks(potential.tree, axes, observed):
            if integrated is None:
                values[index] = entry(leaf, None)
            else:
                for own, cell in self.by_cell(index, axes, integrated):
                    values[own] = entry(leaf, cell)
        has_leaves = bool(potential.mentioned) and _any_leaf(values)
        if domain is EXACT and all(type(value) is type(ZERO) for value in values.flat):
            return Table(axes, *clear_denominators(values))
        return Table(axes, values, 1, has_leaves)

    def blocks(
        self, tree: Tree, axes: Sequence[int], observed: Mapping[Variable, int | Point] = {}
    ) -> Iterator[tuple[Index, Leaf]]:
        """Yield each leaf that agrees with `observed`, with its block of a table over `axes`."""
        places = {self.variables[axis].name: place for place, axis in enumerate(axes)}
        pending = [(tuple([slice(0, self.sizes[axis]) for axis in axes]), tree)]
        for index, node in pending:
            if isinstance(node, Leaf):
                yield index, node
            elif (place := places.get(node.variable.name)) is None:
                value = observed[node.variable]
                branch = piece_of(node.cuts, value.anchor) if isinstance(value, Point) else value
                assert branch is not None
                pending.append((index, node.children[branch]))
            else:
                grid, before, after = self.cuts[axes[place]], index[:place], index[place + 1 :]
                edges = [bisect.bisect_left(grid, cut) for cut in node.cuts]
                for branch, child in enumerate(node.children):
                    cells = slice(*edges[branch : branch + 2] or (branch, branch + 1))
                    pending.append(((*before, cells, *after), child))

    def by_cell(self, index: Index, axes: Sequence[int], axis: int) -> Iterator[tuple[Index, Span]]:
        """Part a block by the cells of one variable, and yield each part with its cell."""
        place = axes.index(axis)
        for cell in range(index[place].start, index[place].stop):
            own = (*index[:place], slice(cell, cell + 1), *index[place + 1 :])
            yield own, self.span(axis, cell)

    def contract(
        self,
        tables: Sequence[Table],
        eliminated: frozenset[int],
        domain: Domain,
        reduce: np.ufunc = np.add,
    ) -> Table:
        """Multiply tables, and sum or integrate out the `eliminated` variables."""
        scope: set[int] = set()
        denominator, has_leaves = 1, False
        for table in tables:
            scope.update(table.axes)
            denominator *= table.denominator
            has_leaves |= table.has_leaves
        if type(denominator) is int and denominator.bit_length() > _LONG:
            return self.contract([*tables, _IN_FLINT], eliminated, domain, reduce)
        axes = sorted(scope)
        kept = tuple(sorted(scope - eliminated))
        has_leaves = has_leaves or not self.live.isdisjoint(eliminated)
        work = math.prod(map(self.sizes.__getitem__, axes), start=len(tables))
        is_small = work <= _SMALL and max(len(tables), len(axes)) < _FEW
        if is_small and reduce is np.add and not has_leaves:
            # For small tables the calls cost more than the arithmetic, so it takes only one.
            return Table(kept, np.asarray(einsum(tables, axes, kept), object), denominator)
        arrays = [
            table.values.reshape([self.sizes[a] if a in table.axes else 1 for a in axes] or 1)
            for table in sorted(tables, key=lambda table: (table.has_leaves, table.values.size))
        ]
        summed = tuple([position for position, axis in enumerate(axes) if axis in eliminated])
        if has_leaves:
            values = self._with_leaves(arrays, axes, summed, domain)
            has_leaves = _any_leaf(values)
        else:
            values = _sum_of_products(arrays, summed, reduce)
        return Table(kept, values.reshape([self.sizes[a] for a in kept]), denominator, has_leaves)

    def _with_leaves(
        self, arrays: list[Array], axes: list[int], summed: tuple[int, ...], domain: Domain
    ) -> Array:
        product = _product_of_leaves(arrays)
        for position in summed:
            if (axis := axes[position]) in self.live:
                integrals = np.empty(product.shape, dtype=object)
                for index, entry in np.ndenumerate(product):
                    integrals[index] = self.integrate(as_leaf(entry), axis, index[position], domain)
                product = integrals
        kept = [position for position in range(product.ndim) if position not in summed]
        count = math.prod(product.shape[position] for position in summed)
        groups = product.transpose([*kept, *summed]).reshape(-1, count)
        return np.fromiter((simplest(Leaf.sum(group)) for group in groups), object)

    def integrate(self, leaf: Leaf, axis: int, cell: int, domain: Domain) -> Leaf:
        """Integrate a leaf over one cell of a variable."""
        return _integral(leaf, str(self.variables[axis].name), self.span(axis, cell), domain)

    def to_tree(self, table: Table, domain: Domain) -> Tree:
        """Return `table.values` as a mixed tree."""

        def build(values: Any, depth: int) -> Tree:
            if depth == len(table.axes):
                return as_leaf(values).map(domain.convert)
            axis = table.axes[depth]
            children = [build(part, depth + 1) for part in values]
            return trees.split(self.variables[axis], children, self.cuts[axis])

        return build(table.values.tolist(), 0)


def einsum(tables: Iterable[Table | FloatTable], axes: list[int], kept: Iterable[int]) -> Array:
    """Multiply tables over `axes`, and sum all but the `kept`. Any further axis stays last."""
    operands: list[Any] = []
    for table in tables:
        operands += table.values, [*map(axes.index, table.axes), ...]
    return np.einsum(*operands, [*map(axes.index, kept), ...])  # type: ignore[no-any-return]


def _prepared(
    leaf: Leaf, name: str, span: Span | None, cache: dict[Hashable, Leaf], domain: Domain
) -> Leaf:
    """Return a leaf in `domain`, integrated over `span` if there is one."""
    key = (leaf, span, domain)
    if (result := cache.get(key)) is None:
        if span is None:
            result = leaf.map(domain.convert)
        else:
            result = _integral(_prepared(leaf, name, None, cache, domain), name, span, domain)
        cache[key] = result
    return result


def _integral(leaf: Leaf, name: str, span: Span, domain: Domain) -> Leaf:
    check_time()
    if span.is_point:
        return Leaf({})
    return integrate(leaf, name, span.low.limit(domain), span.high.limit(domain), domain)


def simplest(leaf: Leaf) -> Leaf | Value:
    """Return a leaf that mentions no variable as a plain number."""
    if not leaf.terms:
        return cast(Value, ZERO)
    return leaf.terms.get(UNIT, leaf) if len(leaf.terms) == 1 else leaf


def _any_leaf(values: Array) -> bool:
    return Leaf in set(map(type, values.flat))


_count_terms = np.frompyfunc(lambda entry: len(entry.terms) if type(entry) is Leaf else 1, 1, 1)


def _product_of_leaves(arrays: list[Array]) -> Array:
    """Multiply in groups, so that many short factors do not each meet one long product."""
    if len(arrays) > _MANY_FACTORS:
        step = math.isqrt(len(arrays)) + 1
        arrays = [_product_of_leaves(arrays[i : i + step]) for i in range(0, len(arrays), step)]
    product = arrays[0]
    for array in arrays[1:]:
        check_terms(int((_count_terms(product) * _count_terms(array)).sum()) // 4)
        product = product * array
    return product


def _sum_of_products(arrays: list[Array], summed: tuple[int, ...], reduce: np.ufunc) -> Array:
    """Work through a large product in halves, to spare memory and to notice a timeout."""
    shape = [max(lengths) for lengths in zip(*[array.shape for array in arrays], strict=True)]
    if math.prod(shape) <= _CHUNK:
        product = arrays[0]
        for array in arrays[1:-1]:
            check_time()
            product = product * array
        if len(arrays) > 1 and summed and reduce is np.add:
            return _matrix_product(product, arrays[-1], summed)
        product = product * arrays[-1] if len(arrays) > 1 else product
        return np.asarray(reduce.reduce(product, axis=summed, keepdims=True))
    position = max(range(len(shape)), key=lambda p: (shape[p] > 1, p not in summed, -p))
    parts = []
    for half in (slice(shape[position] // 2), slice(shape[position] // 2, None)):
        check_time()
        index = (slice(None),) * position + (half,)
        part = [array[index] if array.shape[position] > 1 else array for array in arrays]
        parts.append(_sum_of_products(part, summed, reduce))
    whole = np.concatenate(parts, axis=position)
    return reduce.reduce(whole, axis=position, keepdims=True) if position in summed else whole


def _matrix_product(first: Array, second: Array, summed: tuple[int, ...]) -> Array:
    """Multiply and sum without storing the products, which is faster."""
    shared = [p for p in summed if first.shape[p] == second.shape[p]]
    alone = tuple([p for p in summed if p not in shared])
    if alone:
        first, second = (array.sum(axis=alone, keepdims=True) for array in (first, second))
    others = [p for p in range(first.ndim) if p not in shared]
    rows, columns = (
        array.transpose(others + shared).reshape([array.shape[p] for p in others] + [-1])
        for array in (first, second)
    )
    sums = rows[..., None, :] @ columns[..., :, None]
    lengths = dict(zip(others, sums.shape, strict=False))
    return np.asarray(sums).reshape([lengths.get(p, 1) for p in range(first.ndim)])
