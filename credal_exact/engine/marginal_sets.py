"""The full marginal set K(Q | e), by the slides' first bucket elimination, which prunes nothing."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from _exact_core.errors import ImpossibleEvidenceError
from _exact_core.graphs import ancestral_set
from _exact_core.names import Name
from _exact_core.orders import clique_size, eliminate_greedily
from credal_exact import slides
from credal_exact.model.nodes import Node
from credal_exact.model.potentials import CredalSet, Potential


def marginal_set(
    nodes: Mapping[Name, Node], over: Sequence[Node], observed: Mapping[Name, int]
) -> CredalSet:
    """Return the posterior of `over` in every member under which the evidence is possible."""
    states = {node.name: node.states for node in over}
    needed = ancestral_set(
        {name: node.parents for name, node in nodes.items()}, [*states, *observed]
    )
    sets = [CredalSet([Potential({}, 1)])]
    sets += [CredalSet.of(node) for name, node in nodes.items() if name in needed]
    for name, seen in observed.items():
        own = nodes[name].states
        sets.append(CredalSet([Potential({name: own}, [int(s == own[seen]) for s in own])]))
    sizes = {name: len(node.states) for name, node in nodes.items()}
    others = [name for name in nodes if name in needed and name not in states]
    order = eliminate_greedily([k.variables for k in sets], others, clique_size(sizes))
    result = slides.bucket_elimination(sets, [variable for variable, _ in order][::-1])
    joints = [joint.spread(states) for joint in result]
    posteriors = [Potential(states, joint / joint.sum()) for joint in joints if joint.sum()]
    if not posteriors:
        raise ImpossibleEvidenceError("The evidence has probability zero in every member.")
    return CredalSet(posteriors)
