"""Mixed trees (Definitions 3 to 5 of the paper), for coefficients of any domain.

A tree is a `Leaf` or a `Split`. The arcs of a continuous split cover exactly the part of the
variable's range that the path to it leaves open. Beyond the paper, a split may be on a linear
`Form` such as x - y. Its cuts are then sloped, and some of its branches may have no point.
"""

from __future__ import annotations

import bisect
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias, cast

from flint import fmpq

from _exact_core.aliases import Name
from _exact_core.errors import QueryError
from symmte.algebra.intervals import HIGHEST, LOWEST, Cut, Span, piece_of, spans
from symmte.algebra.leaves import ONE_LEAF, UNIT, ZERO_LEAF, Leaf
from symmte.algebra.regions import EVERYWHERE
from symmte.algebra.regions import Arc as Arc
from symmte.algebra.regions import Region as Region
from symmte.algebra.variables import Continuous, Discrete, Form, Variable, linear_form
from symmte.numbers.constants import ZERO, Constant, Exact, Value
from symmte.numbers.domains import Domain
from symmte.numbers.signs import is_zero
from symmte.numbers.sums import check_terms

Tree: TypeAlias = "Leaf | Split"

_NO_FORMS: frozenset[Form] = frozenset()


class Point(NamedTuple):
    """The value of a continuous variable. `anchor` says which piece holds it.

    The two are the same number, unless `value` is a symbol that ranges over the anchor's piece.
    """

    value: Exact
    anchor: Exact


class Split:
    """An inner node: a child for each state of `variable`, or for each piece between `cuts`."""

    __slots__ = ("children", "cuts", "forms", "size", "split_names", "variable")

    def __init__(
        self, variable: Variable, children: Iterable[Tree], cuts: tuple[Cut, ...] = ()
    ) -> None:
        self.variable = variable
        self.children = tuple(children)
        self.cuts = cuts
        self.split_names: set[Name] = {variable.name}
        self.forms = frozenset([variable]) if isinstance(variable, Form) else _NO_FORMS
        self.size = 0
        for child in self.children:
            if isinstance(child, Split):
                self.split_names |= child.split_names
                self.size += child.size
                if child.forms:
                    self.forms |= child.forms
            else:
                self.size += len(child.terms)
        check_terms(self.size)

    def arcs(self) -> Iterator[tuple[Arc, Tree]]:
        """Yield the label of each outgoing arc, with the child that it leads to."""
        labels: Sequence[Arc] = spans(self.cuts) if self.cuts else range(len(self.children))
        return zip(labels, self.children, strict=True)

    def with_children(self, children: Iterable[Tree]) -> Split:
        """Return a split with the same arcs and other children."""
        return Split(self.variable, children, self.cuts)


def split(variable: Variable, children: Sequence[Tree], cuts: Sequence[Cut] = ()) -> Tree:
    """Make an inner node, unless it would have only one child."""
    return children[0] if len(children) == 1 else Split(variable, children, tuple(cuts))


def pieces(tree: Tree, variable: Variable, span: Span) -> list[tuple[Span, Tree]]:
    """List the arcs of a tree that splits on `variable` first. Any other is one piece on `span`."""
    if isinstance(tree, Split) and tree.variable.name == variable.name:
        return list(zip(spans(tree.cuts), tree.children, strict=True))
    return [(span, tree)]


def joined(variable: Variable, parts: Iterable[tuple[Span, Tree]], whole: Span) -> Tree:
    """Make a split of `whole` from trees on rising intervals. Neighbours that are the same join.

    A gap goes to the interval after it, or else to the last one.
    """
    cuts, children = [whole.low], list[Tree]()
    for span, child in parts:
        if children and is_same(child, children[-1]):
            cuts[-1] = span.high
        elif not span.is_empty:
            cuts.append(span.high)
            children.append(child)
    return split(variable, children, [*cuts[:-1], whole.high])


def padded(tree: Tree, variable: Continuous, span: Span, outside: Leaf) -> Tree:
    """Extend a tree from `span` to the whole range of a variable, with the leaf `outside`."""
    before, after = Span(variable.span.low, span.low), Span(span.high, variable.span.high)
    parts = [(before, outside), *pieces(tree, variable, span), (after, outside)]
    return joined(variable, parts, variable.span)


def is_same(first: Tree, second: Tree) -> bool:
    """Tell whether two trees have equal splits, and the very same objects as their leaves."""
    if isinstance(first, Leaf) or isinstance(second, Leaf):
        return first is second
    same_root = first.variable == second.variable and first.cuts == second.cuts
    return same_root and all(map(is_same, first.children, second.children))


def from_table(variables: Sequence[Variable], entries: Iterator[Value]) -> Tree:
    """Make the full tree over discrete `variables`, whose `entries` run with the last fastest."""
    if not variables:
        return Leaf.constant(next(entries))
    first, *rest = variables
    assert isinstance(first, Discrete)
    return split(first, [from_table(rest, entries) for _ in first.states])


def size(tree: Tree) -> int:
    """Count the terms of all leaves, the constant ones included (footnote 1 of the paper)."""
    return tree.size if isinstance(tree, Split) else len(tree.terms)


def branches(tree: Tree, region: Region = EVERYWHERE) -> Iterator[tuple[Region, Leaf]]:
    """Yield each leaf with the part of `region` that the path to it describes."""
    if isinstance(tree, Leaf):
        yield region, tree
    else:
        for arc, child in tree.arcs():
            yield from branches(child, region.with_arc(tree.variable, arc))


def map_branches(
    tree: Tree, function: Callable[[Region, Leaf], Tree], region: Region = EVERYWHERE
) -> Tree:
    """Replace every leaf by `function(region, leaf)`, with the regions that `branches` gives."""
    results = (function(*branch) for branch in branches(tree, region))
    return map_leaves(tree, lambda leaf: next(results))


def is_sloped(tree: Tree, variable: Variable | None = None) -> bool:
    """Tell whether a tree has a sloped cut: any at all, or one that involves `variable`."""
    forms = tree.forms if isinstance(tree, Split) else ()
    return any(variable is None or form.involves(variable) for form in forms)


def nodes(tree: Tree) -> Iterator[Tree]:
    """Yield every node, each before its children."""
    pending = [tree]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, Split):
            pending += reversed(node.children)


def leaves(tree: Tree) -> list[Leaf]:
    """List the leaves from left to right."""
    return [node for node in nodes(tree) if isinstance(node, Leaf)]


def coefficients_of(tree: Tree) -> Iterator[Value]:
    """Yield the coefficient of every term."""
    return (value for leaf in leaves(tree) for value in leaf.terms.values())


def map_leaves(tree: Tree, function: Callable[[Leaf], Tree]) -> Tree:
    """Replace every leaf by `function(leaf)`."""
    if isinstance(tree, Leaf):
        return function(tree)
    return tree.with_children([map_leaves(child, function) for child in tree.children])


def convert(tree: Tree, domain: Domain) -> Tree:
    """Move a tree with exact coefficients into `domain`."""
    return map_leaves(tree, lambda leaf: leaf.map(domain.convert))


def scale(tree: Tree, factor: Value) -> Tree:
    """Multiply by a number."""
    return map_leaves(tree, lambda leaf: leaf * factor)


def restrict(tree: Tree, variable: Variable, arc: Arc) -> Tree:
    """Restrict to a state or an interval (Definition 5). The result holds only within it."""
    if isinstance(tree, Leaf) or variable.name not in tree.split_names:
        return tree
    if tree.variable.name != variable.name:
        return tree.with_children([restrict(child, variable, arc) for child in tree.children])
    if not isinstance(arc, Span):
        return restrict(tree.children[arc], variable, arc)
    first = bisect.bisect_right(tree.cuts, arc.low) - 1
    last = bisect.bisect_left(tree.cuts, arc.high)
    if last == first + 1:
        return restrict(tree.children[first], variable, arc)
    cuts = (arc.low, *tree.cuts[first + 1 : last], arc.high)
    pieces = zip(tree.children[first:last], spans(cuts), strict=True)
    return split(variable, [restrict(child, variable, span) for child, span in pieces], cuts)


def restrict_to(tree: Tree, region: Region) -> Tree:
    """Restrict to each state and interval of a region."""
    for variable, arc in region.items():
        tree = restrict(tree, variable, arc)
    return tree


def with_cuts_moved(
    tree: Tree,
    variable: Variable,
    slopes: Mapping[Continuous, fmpq],
    offset: fmpq,
    path: Region = EVERYWHERE,
) -> Tree:
    """Put offset + Σ slope · z for `variable` in every split, and leave the leaves as they are.

    The result is zero where that sum is outside the cuts of `variable`. `path` leads to the tree.
    """
    if isinstance(tree, Leaf):
        return tree

    def below(child: Tree, path: Region) -> Tree:
        return with_cuts_moved(child, variable, slopes, offset, path)

    if not isinstance(tree.variable, Continuous):
        return tree.with_children([below(child, path) for child in tree.children])
    coefficients = {each: fmpq(c) for each, c in tree.variable.terms}
    weight = coefficients.pop(cast(Continuous, variable), ZERO)
    for each, slope in slopes.items():
        coefficients[each] = coefficients.get(each, ZERO) + weight * slope
    form, scale = linear_form(coefficients)
    if form is None:
        piece = piece_of(tree.cuts, weight * offset)
        return ZERO_LEAF if piece is None else below(tree.children[piece], path)
    whole, arcs = path.span(form), []
    children = (ZERO_LEAF, *tree.children, ZERO_LEAF)
    for span, child in zip(spans((LOWEST, *tree.cuts, HIGHEST)), children, strict=True):
        inside = whole.intersect(span.mapped(1 / scale, -weight * offset / scale))
        if not (span.is_empty or inside.is_empty):
            arcs.append((inside, below(child, path.with_arc(form, inside))))
    arcs.sort(key=lambda arc: arc[0])
    return split(form, [child for _, child in arcs], [whole.low, *(span.high for span, _ in arcs)])


def restrict_to_point(tree: Tree, variable: Variable, point: Point, domain: Domain) -> Tree:
    """Fix a continuous variable at a point of its range."""
    if isinstance(tree, Leaf):
        return tree.substitute(variable.name, domain.convert(point.value), domain)
    if is_sloped(tree, variable):
        tree = with_cuts_moved(tree, variable, {}, rational_value(variable, point))
        return restrict_to_point(tree, variable, point, domain)
    if tree.variable.name != variable.name:
        children = [restrict_to_point(child, variable, point, domain) for child in tree.children]
        return tree.with_children(children)
    piece = piece_of(tree.cuts, point.anchor)
    if piece is None:
        return ZERO_LEAF
    return restrict_to_point(tree.children[piece], variable, point, domain)


def rational_value(variable: Variable, point: Point) -> fmpq:
    """Return the value of a variable that is in a sloped cut, which must be rational."""
    if not isinstance(point.value, fmpq):
        raise QueryError(
            f"{variable.name} is in a sum or is compared with another variable, so its value must "
            "be a rational number."
        )
    return point.value


def in_range(variable: Variable, value: int | Point) -> bool:
    """Tell whether a variable can take a value."""
    if isinstance(variable, Continuous) and isinstance(value, Point):
        return piece_of(variable.span, value.anchor) is not None
    return True


def observe(tree: Tree, values: Mapping[Variable, int | Point], domain: Domain) -> Tree:
    """Fix variables at states and at points."""
    for variable, value in values.items():
        if isinstance(value, Point):
            tree = restrict_to_point(tree, variable, value, domain)
        else:
            tree = restrict(tree, variable, value)
    return tree


def value_at(at: Mapping[Variable, int | Point], tree: Tree, domain: Domain) -> Value:
    """Evaluate a tree where each of its variables has a value within its range."""
    while isinstance(tree, Split):
        value = _form_at(tree.variable, at) if type(tree.variable) is Form else at[tree.variable]
        branch = piece_of(tree.cuts, value.anchor) if isinstance(value, Point) else value
        tree = ZERO_LEAF if branch is None else tree.children[branch]
    points = {str(v.name): domain.convert(x.value) for v, x in at.items() if isinstance(x, Point)}
    return tree.evaluate(points, domain)


def _form_at(form: Form, at: Mapping[Variable, int | Point]) -> Point:
    points = [(c, point) for v, c in form.terms if isinstance(point := at[v], Point)]
    value = sum(c * point.value for c, point in points)
    return Point(value, value)


def scalar(tree: Tree, domain: Domain) -> Value:
    """Return the value of a tree that has no variables left."""
    assert isinstance(tree, Leaf)
    [(monomial, value)] = tree.terms.items() or [(UNIT, domain.rational(ZERO))]
    assert not monomial.factors
    return value


def indicator(variable: Variable, arc: Arc) -> Tree:
    """Return the tree that is 1 on a state or an interval, and 0 elsewhere."""
    if isinstance(variable, Discrete):
        return states_indicator(variable, [arc])
    assert isinstance(variable, Continuous) and isinstance(arc, Span)
    inside = arc.intersect(variable.span)
    return ZERO_LEAF if inside.is_empty else padded(ONE_LEAF, variable, inside, ZERO_LEAF)


def states_indicator(variable: Discrete, chosen: Container[Arc]) -> Tree:
    """Return the tree that is 1 on the states at the `chosen` positions, and 0 on the others."""
    positions = range(len(variable.states))
    return split(variable, [ONE_LEAF if i in chosen else ZERO_LEAF for i in positions])


def is_zero_everywhere(tree: Tree) -> bool:
    """Decide whether a tree with exact coefficients is the zero function."""
    found = (region.put_into(leaf) for region, leaf in branches(tree) if not region.is_empty)
    return all(is_zero(c) for leaf in found for c in _with_like_terms_joined(leaf).terms.values())


def _with_like_terms_joined(leaf: Leaf) -> Leaf:
    """Join terms whose irrational rates are equal, although they are written differently."""
    unusual = [m for m in leaf.terms if any(isinstance(f[2], Constant) for f in m.factors)]
    return Leaf.collect(
        (next((other for other in unusual if m * other.reciprocal() == UNIT), m), coefficient)
        for m, coefficient in leaf.terms.items()
    )
