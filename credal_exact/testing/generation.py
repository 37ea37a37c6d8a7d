"""Building the credal network that a recipe describes."""

from __future__ import annotations

from _exact_core.names import Name
from _exact_core.rationals import to_fraction
from _exact_core.testing.recipes import Limits, Recipe, Sketch, sketches
from credal_exact.model.nodes import Node
from credal_exact.network import CredalNetwork

# Few enough tables that an engine can be checked against enumeration.
_MEMBERS, _LEAST_TABLES = 4096, 4


def build(
    recipe: Recipe, kind: str, limits: Limits
) -> tuple[CredalNetwork, Name, dict[Name, Name]]:
    """Return the network, the target and the evidence."""
    found, target = sketches(recipe, limits)
    most = max(_LEAST_TABLES, round(_MEMBERS ** (1 / len(found))))
    net = CredalNetwork.from_nodes(_node(sketch, most, limits) for sketch in found)
    return net, target.name, {s.name: s.states[s.state] for s in found if s.observed}


def _node(sketch: Sketch, most: int, limits: Limits) -> Node:
    """Draw a set of at most `most` tables."""
    draw = sketch.random
    # One member allows the evidence, and others may rule it out.
    shape, at = [p.size for p in sketch.parents], [p.state for p in sketch.parents]
    tables = [sketch.rows(sketch.size, sketch.state, shape, at, k == 0) for k in range(3)]
    rows = list(zip(*tables, strict=True))
    # The gene that makes a variable of a hybrid network continuous is free here.
    extensive = bool(sketch.gene.continuous and sketch.parents) and draw.random() < 0.4
    if extensive := extensive and limits.allows("extensive"):
        count = draw.choice([2, 3])
        rows = [row[:count] for row in rows]
    else:
        for number in draw.sample(range(len(rows)), len(rows)):
            count = min(draw.choice([1, 2, 2, 2, min(3, sketch.size)]), most)
            row, most = rows[number][:count], most // count
            rows[number] = tuple(vertex for k, vertex in enumerate(row) if vertex not in row[:k])
    vertices = tuple(tuple(tuple(map(to_fraction, vertex)) for vertex in row) for row in rows)
    parents, states = (tuple(getattr(p, key) for p in sketch.parents) for key in ("name", "states"))
    return Node(sketch.name, sketch.states, parents, states, vertices, extensive)
