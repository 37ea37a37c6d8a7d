"""The public mixed tree: an MTE potential with the operations of section 3 of the paper."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from _exact_core.aliases import FindingLike, Labelled, NumberLike, PerState, StateLike, VariableLike
from _exact_core.display import Drawn
from _exact_core.errors import ModelError, QueryError
from _exact_core.labels import per_state
from _exact_core.names import Name, in_order
from symmte.algebra import trees
from symmte.algebra.intervals import Cut, Span, spans
from symmte.algebra.leaves import ZERO_LEAF, Leaf
from symmte.algebra.trees import Arc, Region, Tree
from symmte.algebra.variables import Continuous, Discrete, Variable, closed_span, name_of, to_exact
from symmte.model.proved import cut_off, has_proofs, is_known_positive, marked
from symmte.model.ranges import FitRange, plain, scope_of
from symmte.model.validation import Row
from symmte.model.values import (
    FunctionLike,
    ScopedTree,
    find,
    is_event,
    to_indicator,
    to_tree,
    to_value,
)
from symmte.numbers.constants import ONE
from symmte.numbers.domains import EXACT
from symmte.numbers.signs import is_zero
from symmte.paper import operations

if TYPE_CHECKING:
    from sympy import Expr


class MixedTree(ScopedTree, Drawn):
    """An MTE potential over `variables`, stored as a mixed tree. It is immutable and exact.

    `*` is the combination, `+` the sum, and `==` decides whether two are the same function.

    >>> import sympy
    >>> x = sympy.Symbol("x")
    >>> pieces = sympy.Piecewise((sympy.exp(x), x <= 1), (2, True))
    >>> f = MixedTree.from_sympy(pieces, [Continuous(x, 0, 2)])
    >>> f.size, f({x: 0.5}), (f * f).integrate_out(x).expr
    (2, exp(1/2), 7/2 + exp(2)/2)
    """

    __slots__ = ()

    def __init__(self, root: Tree, variables: Iterable[Variable]) -> None:
        self.root = root
        self.variables = _united(variables)

    @classmethod
    def from_sympy(cls, expr: FunctionLike, variables: Iterable[Variable]) -> MixedTree:
        """Convert an expression, a Piecewise, or a condition, which gives its indicator.

        Symbols that name none of `variables` are parameters. An expression that is no MTE, or
        pieces that leave a gap, raise `ModelError`.

        >>> x, y = Continuous("x", 0, 1), Continuous("y", 0, 1)
        >>> MixedTree.from_sympy(x.symbol < 2 * y.symbol, [x, y]).mass()
        3/4
        """
        variables = _united(variables)
        return cls(to_tree(expr, variables), variables)

    @classmethod
    def split(
        cls,
        variable: Variable,
        children: PerState[FunctionLike],
        cuts: Sequence[NumberLike] = (),
        variables: Iterable[Variable] = (),
    ) -> MixedTree:
        """Make a node with a child for each state, or for each piece between the inner `cuts`.

        A cut belongs to the piece on its left. Children are trees, numbers, or expressions in
        `variable` and any further `variables`. A wrong number of children raises `ModelError`.

        >>> MixedTree.split(Continuous("x", 0, 2), [3, 5], cuts=[1])({"x": 1})
        3
        """
        if isinstance(variable, Discrete):
            parts = per_state(children, variable.name, variable.states, "The split")
        elif hasattr(children, "keys") or isinstance(children, set | frozenset):
            raise ModelError("The children of a continuous split are a list, left to right.")
        else:
            parts = in_order(children, "children of the split")
        inner = [v for child in parts if isinstance(child, MixedTree) for v in child.variables]
        scope = _united([variable, *variables, *inner])
        edges: tuple[Cut, ...] = ()
        if isinstance(variable, Continuous):
            points = [closed_span(None, at, f"a piece of {variable.name}").high for at in cuts]
            edges = (variable.span.low, *points, variable.span.high)
            if any(span.is_empty for span in spans(edges)):
                raise ModelError(f"The cuts of {variable.name} must rise within {variable.span}.")
        arcs: Sequence[Arc] = (
            range(len(variable.states)) if isinstance(variable, Discrete) else spans(edges)
        )
        if len(parts) != len(arcs):
            raise ModelError(f"{variable.name} needs {len(arcs)} children, not {len(parts)}.")
        pairs = zip(parts, arcs, strict=True)
        below = [cut_off(to_tree(child, scope), variable, arc) for child, arc in pairs]
        if edges:  # only the outer pieces say what lies beyond the range
            outer = [v for i in (0, -1) for v in getattr(parts[i], "variables", ())]
            scope = (_united([variable, *outer])[0], *scope[1:])
        return cls(trees.split(variable, below, edges), scope)

    @property
    def size(self) -> int:
        """The number of terms in all leaves, the constant ones included."""
        return trees.size(self.root)

    def branches(self) -> Iterator[tuple[dict[Name, Name | Arc], Leaf]]:
        """Yield each leaf with its path: a state or a `Span` for each variable on the way.

        A sloped cut has the text of its linear form, such as "x - y", in place of a variable.

        >>> list(MixedTree.split(Discrete("Y", ["a", "b"]), [3, 5]).branches())
        [({'Y': 'a'}, Leaf(3)), ({'Y': 'b'}, Leaf(5))]
        """
        for region, leaf in trees.branches(self.root):
            yield {v.name: _label(v, arc) for v, arc in region.items()}, leaf

    def formula(self) -> str:
        """Return the potential as LaTeX, with a case for each leaf. It shows in a notebook."""
        formula: str = self._display_module("formulas").tree_formula(self)
        return formula

    def _find(self, variable: object) -> Variable:
        return find(variable, {v.name: v for v in self.variables}, "variable of this tree")

    def _without(self, variable: Variable, root: Tree) -> MixedTree:
        return MixedTree(root, [other for other in self.variables if other is not variable])

    def restrict(self, variable: VariableLike, value: FindingLike | Expr) -> MixedTree:
        """Restrict to a state or a point, which removes the variable, or to a set of values.

        A set is an interval ``(low, high)``, a sympy Interval or condition, or several states.
        The result is then zero outside it. See Definition 5.

        >>> steps = MixedTree.split(Continuous("x", 0, 2), [3, 5], cuts=[1])
        >>> steps.restrict("x", 1.5).expr, steps.restrict("x", (0.5, 1.5)).mass()
        (5, 4)
        """
        own = self._find(variable)
        if is_event(value):
            [scoped] = scope_of(lambda variables: to_indicator(variables[0], value), [own])
            scope = [scoped if variable is own else variable for variable in self.variables]
            return MixedTree(operations.combine(self.root, to_indicator(own, value)), scope)
        fixed = to_value(own, value)
        if not trees.in_range(own, fixed):
            return self._without(own, ZERO_LEAF)
        return self._without(own, trees.observe(self.root, {own: fixed}, EXACT))

    def __call__(self, point: Labelled[StateLike]) -> Expr:
        """Evaluate where each variable has the value that `point` gives it."""
        tree = self
        for variable, value in point.items():
            tree = tree.restrict(name_of(variable), value)
        if tree.variables:
            raise QueryError(f"The point needs one value for {tree.variables[0].name}.")
        return tree.expr

    def _operand(self, other: FunctionLike) -> MixedTree:
        if isinstance(other, MixedTree):
            return other
        scope = scope_of(partial(to_tree, other), list(self.variables))
        return MixedTree.from_sympy(other, scope)

    def _joined(self, operation: Callable[[Tree, Tree], Tree], other: FunctionLike) -> MixedTree:
        other = self._operand(other)
        variables = _united(self.variables + other.variables)
        parts = to_tree(self, variables), to_tree(other, variables)
        root = operation(*parts)
        # A search would be slow to prove again what follows from the fits in the parts.
        if any(map(has_proofs, parts)) and all(map(is_known_positive, parts)):
            are_probabilities = all(is_known_positive(part, at_most_one=True) for part in parts)
            root = marked(root, are_probabilities and operation is operations.combine)
        if operation is operations.combine:  # a product is 0 wherever a factor is
            ended = [v for v in self.variables + other.variables if not isinstance(v, FitRange)]
            return MixedTree(root, [plain(v) if v in ended else v for v in variables])
        return MixedTree(root, variables)

    def combine(self, other: FunctionLike) -> MixedTree:
        """COMBINE (section 3.1): multiply by another tree, an expression or a number.

        >>> table = MixedTree.split(Discrete("Y", ["a", "b"]), [3, 5])
        >>> table.combine(table)({"Y": "b"})
        25
        """
        return self._joined(operations.combine, other)

    def __add__(self, other: FunctionLike) -> MixedTree:
        return self._joined(operations.add, other)

    __mul__ = __rmul__ = combine
    __radd__ = __add__

    def __neg__(self) -> MixedTree:
        return self * -1

    def __sub__(self, other: FunctionLike) -> MixedTree:
        return self + -self._operand(other)

    def __rsub__(self, other: FunctionLike) -> MixedTree:
        difference = -self + other
        is_complement = isinstance(other, int | float) and other == 1 and has_proofs(self.root)
        if is_complement and is_known_positive(self.root, at_most_one=True):
            return MixedTree(marked(difference.root, at_most_one=True), self.variables)
        return difference

    def __truediv__(self, number: NumberLike) -> MixedTree:
        if is_zero(divisor := to_exact(number)):
            raise ModelError("A potential cannot be divided by zero.")
        return self * MixedTree(Leaf.constant(ONE / divisor), ())

    def sum_out(self, variable: VariableLike) -> MixedTree:
        """SUM OUT (section 3.1): add over the states of a variable, which must be discrete.

        >>> MixedTree.split(Discrete("Y", ["a", "b"]), [3, 5]).sum_out("Y").expr
        8
        """
        own = self._find(variable)
        if not isinstance(own, Discrete):
            raise QueryError(f"{own.name} is continuous. Use integrate_out.")
        return self._without(own, operations.sum_out(self.root, own))

    def integrate_out(
        self, variable: VariableLike, low: NumberLike | None = None, high: NumberLike | None = None
    ) -> MixedTree:
        """INTEGRATE OUT (section 3.1): integrate over a continuous variable from `low` to `high`.

        By default these are the ends of its range. An integral that diverges raises `ModelError`.

        >>> x = Continuous("x", 0, 2)
        >>> MixedTree.from_sympy(x.symbol, [x]).integrate_out(x, low=1).expr
        3/2
        """
        own = self._find(variable)
        if not isinstance(own, Continuous):
            raise QueryError(f"{own.name} is discrete. Use sum_out.")
        span: Span = closed_span(low, high, f"the integral over {own.name}")
        if span.is_empty:
            raise QueryError(f"The ends of the integral over {own.name} are swapped.")
        root = operations.integrate_out(self.root, own, span.intersect(own.span), EXACT)
        return self._without(own, root)

    def marginalize_out(self, *variables: VariableLike) -> MixedTree:
        """MARGINALISE OUT (section 3.1): sum or integrate over each of `variables`.

        >>> x, y = Continuous("x", 0, 2), Discrete("Y", ["a", "b"])
        >>> MixedTree.split(y, [x.symbol, 1], variables=[x]).marginalize_out(x, y).expr
        4
        """
        gone = _united(map(self._find, variables))
        left = [variable for variable in self.variables if variable not in gone]
        return MixedTree(operations.marginalize_out(self.root, gone, EXACT), left)

    def mass(self) -> Expr:
        """Return the sum and integral over all the variables.

        >>> MixedTree.split(Continuous("x", 0, 2), [3, 5], cuts=[1]).mass()
        8
        """
        return self.marginalize_out(*self.variables).expr

    def as_density(self, normalize: bool = False) -> MixedTree:
        """Check that this is an MTE density (Definition 2), and give it mass exactly 1.

        A mass further than 2% from 1 is an error unless `normalize` is true. Negative parts are
        set to 0 if they hold at most 2% of the mass, and are an error otherwise.

        >>> MixedTree.from_sympy(0.495, [Continuous("x", 0, 2)]).as_density()({"x": 1})
        1/2
        """
        if not self.variables:
            raise ModelError("A density needs at least one variable.")
        row = Row(self.root, self.variables, self.variables, Region(), "The density")
        row.clip()
        row.rescale(normalize)
        return MixedTree(row.tree, map(plain, self.variables))

    def normalized(self) -> MixedTree:
        """Divide by the mass, however far from 1 it is. The other checks are those of `as_density`.

        >>> MixedTree.split(Discrete("Y", ["a", "b"]), [3, 5]).normalized()({"Y": "a"})
        3/8
        """
        return self.as_density(normalize=True)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, MixedTree):
            return NotImplemented
        same_scope = set(self.variables) == set(other.variables)
        return same_scope and trees.is_zero_everywhere((self - other).root)

    __hash__ = None  # type: ignore[assignment]

    def __repr__(self) -> str:
        names = ", ".join(str(variable.name) for variable in self.variables) or "no variables"
        leaves = "1 leaf" if (count := len(trees.leaves(self.root))) == 1 else f"{count} leaves"
        return f"<MixedTree over {names}: {leaves}, size {self.size}>"


def _label(variable: Variable, arc: Arc) -> Name | Arc:
    return variable.states[arc] if isinstance(variable, Discrete) and isinstance(arc, int) else arc


def _united(variables: Iterable[Variable]) -> tuple[Variable, ...]:
    by_name: dict[Name, Variable] = {}
    for variable in variables:
        if not isinstance(variable, Variable):
            raise ModelError(f"{variable!r} is not a Discrete or a Continuous variable.")
        if by_name.setdefault(variable.name, variable) != variable:
            raise ModelError(f"{variable!r} and {by_name[variable.name]!r} share a name.")
        if isinstance(variable, FitRange):
            by_name[variable.name] = variable
    return tuple(by_name.values())
