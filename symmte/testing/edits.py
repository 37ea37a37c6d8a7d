"""The small changes to a conditional by which a failing case shrinks."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from _exact_core.aliases import Name, NumberLike
from _exact_core.errors import ModelError
from _exact_core.rationals import to_fraction, to_rational
from _exact_core.testing.shrinking import in_tenths
from symmte.algebra import trees
from symmte.algebra.expressions import InState, Linear, walk
from symmte.algebra.leaves import ONE_LEAF, Leaf
from symmte.algebra.potentials import tree_complexity
from symmte.algebra.trees import Split, Tree
from symmte.algebra.variables import Continuous, Discrete, Variable
from symmte.model.builder import make_conditional
from symmte.model.conditionals import Conditional
from symmte.model.deterministic import Deterministic, variable_for
from symmte.model.validation import map_rows
from symmte.model.values import to_value
from symmte.numbers.constants import ONE
from symmte.numbers.domains import EXACT
from symmte.paper import operations


def _remade(
    old: Conditional, variable: Variable, parents: Sequence[Variable], tree: Tree
) -> Conditional:
    """Make the conditional that replaces `old`. It is normalised unless that was weights."""
    weights = old.head is None
    return make_conditional(variable, parents, tree, normalize=not weights, weights=weights)


def fix_parent(node: Conditional, parent: Name, value: NumberLike) -> Conditional:
    """Remove a parent, and keep what the conditional is at one value of it."""
    [gone] = [other for other in node.parents if other.name == parent]
    rest = [other for other in node.parents if other is not gone]
    if isinstance(node, Deterministic):
        return Deterministic(node.variable, rest, _fixed(node, gone, value))
    tree = trees.observe(node.written, {gone: to_value(gone, value)}, EXACT)
    return _remade(node, node.variable, rest, tree)


def _fixed(node: Deterministic, parent: Variable, value: NumberLike) -> Linear:
    import sympy

    from symmte.symbolic.expressions import expression_from_sympy, expression_to_sympy

    scope = {variable.name: variable for variable in node.parents}
    if isinstance(parent, Discrete):
        tests = {s: expression_to_sympy(InState(parent.name, s), scope) for s in parent.states}
        known = {test: sympy.true if s == value else sympy.false for s, test in tests.items()}
    else:
        known = {parent.symbol: sympy.Rational(str(value))}
    return expression_from_sympy(expression_to_sympy(node.expression, scope).xreplace(known), scope)


def drop_state(node: Conditional, name: Name, position: int, heir: int) -> Conditional:
    """Remove a state of a parent, or give the mass of one of its own to another."""
    family = [*node.parents, node.variable]
    [old] = [member for member in family if member.name == name]
    assert isinstance(old, Discrete)
    kept = [state for state in range(len(old.states)) if state != position]
    new = Discrete(name, [old.states[state] for state in kept])
    *parents, variable = (new if member is old else member for member in family)
    if isinstance(node, Deterministic):
        return Deterministic(variable, parents, node.expression)
    parts = [trees.restrict(node.written, old, state) for state in kept]
    if old is family[-1]:
        parts[heir] = operations.add(parts[heir], trees.restrict(node.written, old, position))
    return _remade(node, variable, parents, trees.split(new, parts))


def plainer(node: Conditional) -> Iterator[Callable[[], Conditional]]:
    """Yield ways to simplify all rows at once, or one of them."""
    variable, rows = node.variable, list[Tree]()
    if isinstance(node, Deterministic):
        yield partial(_remade, node, variable, node.parents, ONE_LEAF)
        for part in walk(node.expression):
            if isinstance(part, Linear) and part.terms and part != node.expression:
                yield partial(_within_range, node, part)
        return

    def collect(row: Tree, region: object) -> Tree:
        rows.append(row)
        return row

    def rebuilt(new_rows: list[Tree]) -> Conditional:
        following = iter(new_rows).__next__
        tree = map_rows(node.written, variable, lambda row, region: following())
        return _remade(node, variable, node.parents, tree)

    map_rows(node.written, variable, collect)
    is_discrete = isinstance(variable, Discrete)
    uniform = ONE_LEAF * (ONE / len(getattr(variable, "states", [1])))
    rough = [number for number, row in enumerate(rows) if not _is_uniform(row, is_discrete)]
    if len(rough) > 1:
        yield partial(rebuilt, [uniform] * len(rows))
    for number in rough:
        simpler = (_plainer_masses if is_discrete else _plainer_densities)(rows[number])
        for row in (uniform, *simpler):
            yield partial(rebuilt, [*rows[:number], row, *rows[number + 1 :]])


def _within_range(node: Deterministic, expression: Linear) -> Conditional:
    """Give a variable another expression, if the range that its children rely on still holds it."""
    scope = {parent.name: parent for parent in node.parents}
    span = variable_for(node.variable.name, expression, scope).span
    if isinstance(node.variable, Continuous) and span.intersect(node.variable.span) != span:
        raise ModelError(f"{expression} leaves the range of {node.variable.name}.")
    return Deterministic(node.variable, node.parents, expression)


def _is_uniform(row: Tree, is_discrete: bool) -> bool:
    first, *others = trees.leaves(row)
    if is_discrete:
        return not first.names and all(leaf.terms == first.terms for leaf in others)
    return not others and first.terms == ONE_LEAF.terms


def _plainer_masses(row: Tree) -> Iterator[Tree]:
    """Yield the row in tenths, if it is one of rationals that are not so yet."""
    if isinstance(row, Split) and tree_complexity(row) == 0:
        leaves = trees.leaves(row)
        if not any(leaf.names for leaf in leaves):
            masses = tuple(to_fraction(trees.scalar(leaf, EXACT)) for leaf in leaves)
            if (rounded := in_tenths(masses)) != masses:
                yield row.with_children(Leaf.constant(to_rational(p)) for p in rounded)


def _plainer_densities(row: Tree) -> Iterator[Tree]:
    """Yield the density with one piece spread over its neighbour, or with one leaf simpler."""
    if isinstance(row, Split):
        children = row.children
        for number, child in enumerate(children):
            if isinstance(child, Leaf):
                edge = max(number, 1)
                others = children[:number] + children[number + 1 :]
                if all(isinstance(other, Leaf) for other in others):
                    yield trees.split(row.variable, others, row.cuts[:edge] + row.cuts[edge + 1 :])
            for simpler in _plainer_densities(child):
                yield row.with_children([*children[:number], simpler, *children[number + 1 :]])
    elif row.terms != ONE_LEAF.terms:
        yield ONE_LEAF
        for monomial in row.terms if len(row.terms) > 1 else ():
            yield Leaf({other: c for other, c in row.terms.items() if other != monomial})
