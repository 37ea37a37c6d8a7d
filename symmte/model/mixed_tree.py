"""The public mixed tree: an MTE potential with the operations of section 3 of the paper."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from _exact_core.display import Drawn
from _exact_core.errors import ModelError, QueryError
from _exact_core.labels import per_state
from _exact_core.names import Name
from symmte.algebra import trees
from symmte.algebra.intervals import Span, spans
from symmte.algebra.leaves import ZERO_LEAF, Leaf
from symmte.algebra.trees import Tree
from symmte.algebra.variables import Continuous, Discrete, Variable, closed_span, to_exact
from symmte.model.validation import Row
from symmte.model.values import ScopedTree, find, is_event, to_indicator, to_tree, to_value
from symmte.numbers.constants import ONE
from symmte.numbers.domains import EXACT
from symmte.numbers.signs import is_zero
from symmte.paper import operations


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
    def from_sympy(cls, expr: Any, variables: Iterable[Variable]) -> MixedTree:
        """Convert an expression or a Piecewise. Symbols that name no variable are parameters."""
        variables = _united(variables)
        return cls(to_tree(expr, variables), variables)

    @classmethod
    def split(
        cls,
        variable: Variable,
        children: Sequence[Any] | Mapping[Any, Any],
        cuts: Sequence[Any] = (),
        variables: Iterable[Variable] = (),
    ) -> MixedTree:
        """Make a node with a child for each state, or for each piece between the inner `cuts`.

        A cut belongs to the piece on its left. Children are trees, numbers, or expressions in
        `variable` and any further `variables`.
        """
        if isinstance(variable, Discrete):
            children = per_state(children, variable.name, variable.states, "The split")
        elif hasattr(children, "keys") or isinstance(children, set | frozenset):
            raise ModelError("The children of a continuous split are a list, left to right.")
        inner = [v for child in children if isinstance(child, MixedTree) for v in child.variables]
        scope = _united([variable, *variables, *inner])
        edges: tuple[Any, ...] = ()
        if isinstance(variable, Continuous):
            points = [closed_span(None, at, f"a piece of {variable.name}").high for at in cuts]
            edges = (variable.span.low, *points, variable.span.high)
            if any(span.is_empty for span in spans(edges)):
                raise ModelError(f"The cuts of {variable.name} must rise within {variable.span}.")
        arcs: Sequence[Any] = (
            range(len(variable.states)) if isinstance(variable, Discrete) else spans(edges)
        )
        if len(children) != len(arcs):
            raise ModelError(f"{variable.name} needs {len(arcs)} children, not {len(children)}.")
        pairs = zip(children, arcs, strict=True)
        below = [trees.restrict(to_tree(child, scope), variable, arc) for child, arc in pairs]
        return cls(trees.split(variable, below, edges), scope)

    @property
    def size(self) -> int:
        """The number of terms in all leaves, the constant ones included."""
        return trees.size(self.root)

    def branches(self) -> Iterator[tuple[dict[Name, Any], Leaf]]:
        """Yield each leaf with its path: a state or a `Span` for each variable on the way."""
        for region, leaf in trees.branches(self.root):
            yield (
                {
                    v.name: v.states[arc]
                    if isinstance(v, Discrete) and isinstance(arc, int)
                    else arc
                    for v, arc in region.items()
                },
                leaf,
            )

    def formula(self) -> Any:
        """Return the potential as LaTeX, with a case for each leaf. It shows in a notebook."""
        return self._display_module("formulas").tree_formula(self)

    def _find(self, variable: Any) -> Variable:
        return find(variable, {v.name: v for v in self.variables}, "variable of this tree")

    def _without(self, variable: Variable, root: Tree) -> MixedTree:
        return MixedTree(root, [other for other in self.variables if other is not variable])

    def restrict(self, variable: Any, value: Any) -> MixedTree:
        """Restrict to a state or a point, which removes the variable, or to a set of values.

        A set is an interval ``(low, high)``, a sympy Interval or condition, or several states.
        The result is then zero outside it.
        """
        variable = self._find(variable)
        if is_event(value):
            return MixedTree(
                operations.combine(self.root, to_indicator(variable, value)), self.variables
            )
        fixed = to_value(variable, value)
        if not trees.in_range(variable, fixed):
            return self._without(variable, ZERO_LEAF)
        return self._without(variable, trees.observe(self.root, {variable: fixed}, EXACT))

    def __call__(self, point: Mapping[Any, Any]) -> Any:
        """Evaluate where each variable has the value that `point` gives it."""
        tree = self
        for variable, value in point.items():
            tree = tree.restrict(variable, value)
        if tree.variables:
            raise QueryError(f"The point needs one value for {tree.variables[0].name}.")
        return tree.expr

    def _operand(self, other: Any) -> MixedTree:
        return (
            other if isinstance(other, MixedTree) else MixedTree.from_sympy(other, self.variables)
        )

    def _joined(self, operation: Callable[[Tree, Tree], Tree], other: Any) -> MixedTree:
        other = self._operand(other)
        variables = _united(self.variables + other.variables)
        return MixedTree(operation(to_tree(self, variables), to_tree(other, variables)), variables)

    def combine(self, other: Any) -> MixedTree:
        """COMBINE: multiply by another tree, an expression or a number."""
        return self._joined(operations.combine, other)

    def __add__(self, other: Any) -> MixedTree:
        return self._joined(operations.add, other)

    __mul__ = __rmul__ = combine
    __radd__ = __add__

    def __neg__(self) -> MixedTree:
        return self * -1

    def __sub__(self, other: Any) -> MixedTree:
        return self + -self._operand(other)

    def __rsub__(self, other: Any) -> MixedTree:
        return -self + other

    def __truediv__(self, number: Any) -> MixedTree:
        if is_zero(divisor := to_exact(number)):
            raise ModelError("A potential cannot be divided by zero.")
        return MixedTree(trees.scale(self.root, ONE / divisor), self.variables)

    def sum_out(self, variable: Any) -> MixedTree:
        """SUM OUT: add over the states of a discrete variable."""
        variable = self._find(variable)
        if not isinstance(variable, Discrete):
            raise QueryError(f"{variable.name} is continuous. Use integrate_out.")
        return self._without(variable, operations.sum_out(self.root, variable))

    def integrate_out(self, variable: Any, low: Any = None, high: Any = None) -> MixedTree:
        """INTEGRATE OUT: integrate over a continuous variable, by default over its whole range."""
        variable = self._find(variable)
        if not isinstance(variable, Continuous):
            raise QueryError(f"{variable.name} is discrete. Use sum_out.")
        span: Span = closed_span(low, high, f"the integral over {variable.name}")
        if span.is_empty:
            raise QueryError(f"The ends of the integral over {variable.name} are swapped.")
        root = operations.integrate_out(self.root, variable, span.intersect(variable.span), EXACT)
        return self._without(variable, root)

    def marginalize_out(self, *variables: Any) -> MixedTree:
        """MARGINALISE OUT: sum or integrate over each of `variables`."""
        gone = _united(map(self._find, variables))
        left = [variable for variable in self.variables if variable not in gone]
        return MixedTree(operations.marginalize_out(self.root, gone, EXACT), left)

    def mass(self) -> Any:
        """Return the sum and integral over all the variables."""
        return self.marginalize_out(*self.variables).expr

    def as_density(self, normalize: bool = False) -> MixedTree:
        """Check that this is an MTE density (Definition 2), and give it mass exactly 1.

        A mass further than 2% from 1 is an error unless `normalize` is true. Negative parts are
        set to 0 if they hold at most 2% of the mass, and are an error otherwise.
        """
        if not self.variables:
            raise ModelError("A density needs at least one variable.")
        row = Row(self.root, self.variables, self.variables, {}, "The density")
        row.clip()
        row.rescale(normalize)
        return MixedTree(row.tree, self.variables)

    def normalized(self) -> MixedTree:
        """Divide by the mass, whatever it is."""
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


def _united(variables: Iterable[Variable]) -> tuple[Variable, ...]:
    by_name: dict[Name, Variable] = {}
    for variable in variables:
        if not isinstance(variable, Variable):
            raise ModelError(f"{variable!r} is not a Discrete or a Continuous variable.")
        if by_name.setdefault(variable.name, variable) != variable:
            raise ModelError(f"{variable!r} and {by_name[variable.name]!r} share a name.")
    return tuple(by_name.values())
