"""From leaves on regions that may overlap to a mixed tree, whose branches do not."""

from __future__ import annotations

import bisect
from collections import Counter
from collections.abc import Callable, Sequence

from _exact_core.budget import check_time
from symmte.algebra import trees
from symmte.algebra.intervals import Cut, spans
from symmte.algebra.leaves import ZERO_LEAF, Leaf
from symmte.algebra.packed import Packed
from symmte.algebra.regions import Arc, Region
from symmte.algebra.trees import Tree
from symmte.algebra.variables import Continuous, Discrete, Form, Variable


def partitioned(
    pieces: Sequence[tuple[Region, Packed]], unpack: Callable[[Packed], Leaf], path: Region
) -> Tree:
    """Return the tree of a sum of pieces, all of which meet the region that `path` describes.

    It splits on states first, then on variables, and last on sloped forms.
    """
    check_time()
    uses = Counter([key for region, _ in pieces for key in region if key not in path])
    if not uses:
        return unpack(Packed.sum(leaf for _, leaf in pieces))
    key = max(uses, key=lambda key: (isinstance(key, Discrete), type(key) is not Form, uses[key]))
    cuts, arcs, covered = _arcs(key, [region for region, _ in pieces])
    paths = [path.with_arc(key, arc) for arc in arcs]
    below: list[list[tuple[Region, Packed]]] = [[] for _ in arcs]
    for (region, leaf), places in zip(pieces, covered, strict=True):
        for place in places:
            if region.intersection(paths[place]) is not None:
                below[place].append((region, leaf))
    pairs = zip(below, paths, strict=True)
    return trees.split(
        key, [partitioned(p, unpack, at) if p else ZERO_LEAF for p, at in pairs], cuts
    )


def _arcs(key: Variable, found: Sequence[Region]) -> tuple[list[Cut], Sequence[Arc], list[range]]:
    """Return the cuts and the arcs of a split, and which of the arcs each region may meet."""
    if isinstance(key, Discrete):
        states = range(len(key.states))
        return [], states, [states] * len(found)
    assert isinstance(key, Continuous)
    ends = [region.span(key) for region in found]
    cuts = sorted({*key.span, *(end for span in ends for end in span)})
    return cuts, spans(cuts), [range(*(bisect.bisect_left(cuts, end) for end in s)) for s in ends]
