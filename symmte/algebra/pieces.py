"""Sums of pieces: the form in which potentials with sloped cuts are multiplied and integrated.

A piece is a leaf on a region. Unlike the branches of a tree, pieces may overlap, so no operation
has to keep a partition. A piece may also lie in planes, with a Dirac delta for each. That is how a
deterministic variable, or an atom, is held.
"""

from __future__ import annotations

import itertools
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple, TypeAlias

from flint import fmpq

from _exact_core.budget import check_size, check_time
from symmte.algebra import trees
from symmte.algebra.calculus import diverges
from symmte.algebra.intervals import Cut, Span
from symmte.algebra.leaves import Leaf
from symmte.algebra.packed import Packed, Substitution
from symmte.algebra.partition import partitioned
from symmte.algebra.regions import EVERYWHERE, Plane, Region, rewritten
from symmte.algebra.trees import Split, Tree
from symmte.algebra.variables import Continuous, Discrete, Form, Variable
from symmte.numbers.constants import Exact
from symmte.numbers.domains import EXACT, Domain
from symmte.numbers.signs import sign

MAX_PIECES, MAX_PAIRS = 20_000, 2_000_000
_MAX_PATTERNS = 16
ADVICE = (
    "Use fewer distinct cuts (round the ends of ranges to a common step), fewer variables that are "
    "compared with each other, or see symmte.approx."
)

# Each delta is δ(form − c), where c is the value that the region gives to the form.
Deltas: TypeAlias = frozenset[Continuous]
# A spike names an observed variable that has its value with a probability, and not with a density,
# because it is on an atom or because others determine it. That outweighs any density.
Spikes: TypeAlias = tuple[str, ...]

SEVERAL = "?"  # stands for spikes of many kinds, which are no longer told apart


class Piece(NamedTuple):
    """The product of `leaf`, the indicator of `region`, the `deltas` and the `spikes`."""

    region: Region
    leaf: Packed
    deltas: Deltas = frozenset()
    spikes: Spikes = ()

    def pivots(self, variable: Variable) -> list[Continuous]:
        """List the deltas whose form has `variable`. Any of them can be solved for it."""
        return [form for form in self.deltas if form.involves(variable)]


class PieceSum:
    """A sum of `pieces`, whose leaves are packed over the continuous variables in `names`.

    >>> x, y = Continuous("x", 0, 1), Continuous("y", 0, 1)
    >>> below = trees.indicator(Form(((x, 1), (y, -1))), Span.closed(None, fmpq(0)))
    >>> PieceSum.of(below, [x, y]).without(x).without(y).to_tree()
    Leaf(1/2)
    """

    __slots__ = ("names", "pieces")

    def __init__(self, names: tuple[str, ...], pieces: Iterable[Piece]) -> None:
        """Pieces that differ only in their leaves are merged."""
        groups: dict[object, list[Piece]] = {}
        for piece in pieces:
            key = frozenset(piece.region.items()), piece.deltas, piece.spikes
            groups.setdefault(key, []).append(piece)
            if len(groups) > MAX_PIECES:
                check_size(len(groups), MAX_PIECES, "or more pieces in one potential", ADVICE)
        self.names, self.pieces = names, [p for p in map(_merged, groups.values()) if p.leaf.terms]

    @classmethod
    def of(cls, tree: Tree, variables: Iterable[Variable]) -> PieceSum:
        """Convert a tree over `variables`."""
        names = tuple(sorted(v.name for v in variables if isinstance(v, Continuous)))
        branches = simplified_branches(tree, with_zeros=False)
        return cls(names, [Piece(region, Packed.of(leaf, names)) for region, leaf in branches])

    def _over(self, names: tuple[str, ...]) -> list[Piece]:
        if names == self.names:
            return self.pieces
        return [
            Piece(region, leaf.renamed(self.names, names), deltas, spikes)
            for region, leaf, deltas, spikes in self.pieces
        ]

    def times(self, other: PieceSum, limit: int = sys.maxsize) -> PieceSum:
        """Multiply two sums, unless that takes more than `limit` products of terms."""
        names = tuple(sorted({*self.names, *other.names}))
        result = PieceSum(names, _products(self._over(names), other._over(names), limit))
        if len({piece.spikes for piece in result.pieces}) > _MAX_PATTERNS:
            return PieceSum(names, _with_few_patterns(result.pieces))
        return result

    __mul__ = times

    def without(self, variable: Variable, domain: Domain = EXACT) -> PieceSum:
        """Sum or integrate a variable out."""
        if isinstance(variable, Discrete):
            result = PieceSum(self.names, (_summed(piece, variable) for piece in self.pieces))
        else:
            assert isinstance(variable, Continuous)
            names = tuple([name for name in self.names if name != variable.name])
            result = PieceSum(names, self._integrals(variable))
        return result._tidied(domain)

    def without_all(
        self,
        variables: Iterable[Variable],
        prepare: Callable[[PieceSum, Variable], PieceSum] | None = None,
    ) -> PieceSum:
        """Sum or integrate variables out, taking each time the one that makes the fewest pieces.

        `prepare` may rewrite the sum before each variable goes.
        """
        result, pending = self, list(variables)
        while pending:
            variable = min(pending, key=result._cost) if len(pending) > 1 else pending[0]
            pending.remove(variable)
            result = (prepare(result, variable) if prepare else result).without(variable)
        return result

    def _cost(self, variable: Variable) -> int:
        """Estimate how many pieces are left once a variable is taken out."""
        if isinstance(variable, Discrete):
            return 0
        return sum(
            1
            if piece.pivots(variable)
            else 2 + sum(type(form) is Form and form.involves(variable) for form in piece.region)
            for piece in self.pieces
        )

    def totals(self, variables: Iterable[Variable]) -> dict[Spikes, Exact]:
        """Return the mass over all the `variables`, parted by the spikes that multiply it."""
        pieces = self.without_all(variables).pieces
        return {p.spikes: trees.scalar(p.leaf.unpacked(()), EXACT) for p in pieces}

    @property
    def is_symbolic(self) -> bool:
        """Whether a leaf has a free symbol."""
        return any(piece.leaf.is_symbolic for piece in self.pieces)

    def __reduce__(self) -> tuple[object, ...]:
        pieces = [(p.region, p.leaf.unpacked(self.names), *p[2:]) for p in self.pieces]
        return _repacked, (self.names, pieces)

    def _integrals(self, variable: Continuous) -> Iterator[Piece]:
        """Integrate each piece: by solving one of its deltas, or else as a sum over its faces."""
        substitutions: dict[object, Substitution] = {}
        jumps: dict[Substitution, list[Piece]] = {}

        def on(plane: Plane) -> Substitution:
            key = plane.form, plane.value.p, plane.value.q
            if key not in substitutions:
                slopes, offset = plane.solved(variable)
                substitutions[key] = Substitution(self.names, variable.name, slopes, offset)
            return substitutions[key]

        for piece in self.pieces:
            region, leaf, deltas, spikes = piece
            if pivots := piece.pivots(variable):
                pivot = min(pivots, key=lambda form: (len(form.terms), form.name))
                plane = region.plane(pivot)
                if (shadow := region.section(variable, plane)) is not None:
                    yield _solved(Piece(shadow, on(plane)(leaf), deltas, spikes), variable, pivot)
                continue
            is_line = len(self.names) == 1
            primitive = leaf if is_line else leaf.antiderivative(self.names, variable.name)
            for direction, face, shadow in region.faces(variable):
                if face is None:
                    if any(sign(m.rate(variable.name)) != -direction for m in leaf.terms):
                        raise diverges(variable.name)
                elif is_line:
                    jump = Piece(shadow, leaf.scaled(direction), deltas, spikes)
                    jumps.setdefault(on(face), []).append(jump)
                else:
                    yield Piece(shadow, on(face)(primitive).scaled(direction), deltas, spikes)
        # On a line, neighbouring pieces share most of their terms, and those cancel at the cut.
        for at_cut, pieces in jumps.items():
            for region, leaf, deltas, spikes in PieceSum(self.names, pieces).pieces:
                yield Piece(region, at_cut.of_antiderivative(leaf), deltas, spikes)

    def _tidied(self, domain: Domain) -> PieceSum:
        """Bring pieces that are cut along only one form to sorted cuts, with a leaf between.

        This canonical form is what keeps the work on chains and trees polynomial.
        """
        if len(self.pieces) == 1 and len(self.pieces[0].leaf.terms) == 1:
            return self
        groups: dict[object, list[Piece]] = {}
        for piece in self.pieces:
            states = [(key, arc) for key, arc in piece.region.items() if type(arc) is int]
            forms = [key.name for key, arc in piece.region.items() if type(arc) is not int]
            forms = forms or list(self.names)
            is_plain = len(forms) == 1 and not piece.deltas
            key = (forms[0], frozenset(states), piece.spikes) if is_plain else None
            groups.setdefault(key, []).append(piece)
        self.pieces = [
            Piece(region, leaf.compressed(self.names, domain), deltas, spikes)
            for key, group in groups.items()
            for region, leaf, deltas, spikes in (_swept(group) if key else group)
        ]
        return self

    def to_tree(self, domain: Domain = EXACT) -> Tree:
        """Return the sum as a mixed tree. It must have no deltas."""
        unpack = partial(Packed.unpacked, names=self.names, domain=domain)
        return partitioned(
            [(piece.region, piece.leaf) for piece in self.pieces], unpack, EVERYWHERE
        )


def _repacked(
    names: tuple[str, ...], pieces: list[tuple[Region, Leaf, Deltas, Spikes]]
) -> PieceSum:
    """Undo `PieceSum.__reduce__`. FLINT's polynomials cannot be pickled, and leaves can."""
    return PieceSum(names, [Piece(r, Packed.of(leaf, names), d, s) for r, leaf, d, s in pieces])


def integrate_sloped(tree: Split, variable: Continuous, span: Span, domain: Domain) -> Tree:
    """Integrate a tree with sloped cuts over an interval of a variable."""
    parts: list[Leaf | Form] = [*trees.leaves(tree), *tree.forms]
    names = tuple(sorted({name for part in parts for name in part.names}))
    pieces = [
        Piece(inside, Packed.of(leaf, names))
        for region, leaf in trees.branches(tree)
        if leaf.terms and (inside := region.intersection(Region({variable: span}))) is not None
    ]
    return PieceSum(names, pieces).without(variable, domain).to_tree(domain)


def _merged(pieces: list[Piece]) -> Piece:
    """Add pieces that differ only in their leaves."""
    if len(pieces) == 1:
        return pieces[0]
    return Piece(pieces[0].region, Packed.sum([piece.leaf for piece in pieces]), *pieces[0][2:])


def simplified_branches(tree: Tree, with_zeros: bool) -> Iterator[tuple[Region, Leaf]]:
    """Yield the branches of a tree that have a point. Those whose leaf is zero may be left out."""
    for region, leaf in trees.branches(tree):
        if (leaf.terms or with_zeros) and (simple := region.simplified()) is not None:
            yield simple, leaf


def _products(first: list[Piece], second: list[Piece], limit: int) -> Iterator[Piece]:
    """Multiply each pair of pieces that meet. Pieces in different states are never paired."""
    shared = [
        key
        for key in (first[0].region if first else ())
        if isinstance(key, Discrete)
        and all(key in p.region for p in itertools.chain(first, second))
    ]
    by_states: dict[object, list[Piece]] = {}
    for piece in second:
        by_states.setdefault(tuple([piece.region[key] for key in shared]), []).append(piece)
    partners = [by_states.get(tuple([one.region[key] for key in shared]), ()) for one in first]
    check_size(sum(map(len, partners)), MAX_PAIRS, "products of pieces in one step", ADVICE)
    pairs, terms = [], 0
    for one, others in zip(first, partners, strict=True):
        check_time()
        length = one.leaf.size
        for other in others:
            if (region := one.region.intersection(other.region)) is not None:
                pairs.append((region, one, other))
                terms += length * other.leaf.size
    advice = (
        "Observe more continuous variables, raise budget=, or estimate the answer with "
        "symmte.approx.likelihood_weighting (--method likelihood-weighting)."
    )
    check_size(terms, limit, "products of terms in one step", advice)
    for region, one, other in pairs:
        spikes = tuple(sorted(one.spikes + other.spikes)) if other.spikes else one.spikes
        yield Piece(region, one.leaf.times(other.leaf), one.deltas | other.deltas, spikes)


def _solved(piece: Piece, variable: Continuous, pivot: Continuous) -> Piece:
    """Use up the delta `pivot` to remove a variable from the others, with the Jacobians."""
    jacobian, deltas = fmpq(pivot.coefficient(variable)), []
    for form in piece.deltas:
        moved, scale, _ = rewritten(form, pivot, variable)
        if moved is not None:
            jacobian /= scale
            deltas.append(moved)
    leaf = piece.leaf.scaled(1 / abs(jacobian))
    return Piece(piece.region, leaf, frozenset(deltas), piece.spikes)


def _summed(piece: Piece, variable: Discrete) -> Piece:
    if variable not in piece.region:
        return piece._replace(leaf=piece.leaf.scaled(len(variable.states)))
    return piece._replace(
        region=Region([item for item in piece.region.items() if item[0] != variable])
    )


def _with_few_patterns(pieces: list[Piece]) -> list[Piece]:
    """Stop telling apart the patterns of spikes of one length, once they are many.

    Only the longest pattern counts in the end, and the shorter ones would grow exponentially.
    """
    lengths = Counter(map(len, {piece.spikes for piece in pieces}))
    return [
        piece._replace(spikes=(SEVERAL,) * len(piece.spikes))
        if lengths[len(piece.spikes)] > _MAX_PATTERNS
        else piece
        for piece in pieces
    ]


def _swept(pieces: list[Piece]) -> list[Piece]:
    """Add pieces that differ only in an interval of one form, passing their ends in order."""
    form = next((k for piece in pieces for k in piece.region if isinstance(k, Continuous)), None)
    if form is None or len(pieces) < 2:
        return pieces
    changes: dict[Cut, list[Packed]] = {}
    for piece in pieces:
        low, high = piece.region.span(form)
        changes.setdefault(low, []).append(piece.leaf)
        changes.setdefault(high, []).append(piece.leaf.scaled(-1))
    result, leaf, start = [], Packed({}), form.span.low
    for end in sorted(changes):
        check_time()
        if (change := Packed.sum(changes[end])).terms:
            if leaf.terms:
                region = pieces[0].region.with_arc(form, Span(start, end))
                result.append(Piece(region, leaf, spikes=pieces[0].spikes))
            leaf, start = leaf + change, end
    return result
