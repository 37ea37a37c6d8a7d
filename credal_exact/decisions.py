"""The criteria for choosing among acts when the probabilities are imprecise."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from _exact_core.budget import time_limit
from _exact_core.errors import QueryError
from _exact_core.names import Name, resolve
from credal_exact.answers import UnfinishedError, Witness
from credal_exact.bounds import Bounds, Options, bound_gambles
from credal_exact.engine.games import solve_game
from credal_exact.engine.problems import Problem
from credal_exact.model.arrays import Array
from credal_exact.model.nodes import Node
from credal_exact.questions import Nodes, on_targets


@dataclass(frozen=True)
class Beliefs:
    """A network with its evidence, as something that bounds the expectations of gambles."""

    problem: Problem
    options: Options

    def bounds(self, gambles: Sequence[Array]) -> list[Bounds]:
        """Return the lower and upper expectation of each gamble."""
        try:
            return bound_gambles(self.problem, gambles, self.options, list)
        except UnfinishedError as error:
            error.partial = None  # these gambles are not the user's
            raise

    def under(self, witness: Witness) -> Beliefs:
        """Return the precise beliefs of one member."""
        return Beliefs(self.problem.with_nodes(witness.network().nodes), {})


def gamma_maximin(beliefs: Beliefs, acts: Sequence[Array]) -> list[int]:
    """Keep the acts with the best lower expectation."""
    lowers = [bounds.lower for bounds in beliefs.bounds(acts)]
    return [act for act, lower in enumerate(lowers) if lower == max(lowers)]


def gamma_maximax(beliefs: Beliefs, acts: Sequence[Array]) -> list[int]:
    """Keep the acts with the best upper expectation."""
    uppers = [bounds.upper for bounds in beliefs.bounds(acts)]
    return [act for act, upper in enumerate(uppers) if upper == max(uppers)]


def interval_dominance(beliefs: Beliefs, acts: Sequence[Array]) -> list[int]:
    """Drop each act whose upper expectation is below the lower expectation of another."""
    intervals = beliefs.bounds(acts)
    assured = max(bounds.lower for bounds in intervals)
    return [act for act, bounds in enumerate(intervals) if bounds.upper >= assured]


def maximality(beliefs: Beliefs, acts: Sequence[Array]) -> list[int]:
    """Drop each act that one other act beats under every member."""
    # Whatever beats an act that passes interval dominance passes it too.
    candidates = interval_dominance(beliefs, acts)
    pairs = [(a, b) for a in candidates for b in candidates if a < b]
    margins = beliefs.bounds([acts[a] - acts[b] for a, b in pairs])
    beaten = {
        b if margin.lower > 0 else a
        for (a, b), margin in zip(pairs, margins, strict=True)
        if margin.lower > 0 or margin.upper < 0
    }
    return [act for act in candidates if act not in beaten]


def e_admissibility(beliefs: Beliefs, acts: Sequence[Array]) -> list[int]:
    """Keep the acts that are best under some distribution in the convex hull of the members.

    By the minimax theorem, the others are those that a mixture of acts beats under every member.
    So solve the game against the members met so far, and seek a member that escapes the mixture.
    """
    candidates = maximality(beliefs, acts)
    if len(candidates) <= 2:
        return candidates
    rivals = [acts[act] for act in candidates]
    members: list[list[Fraction]] = []  # the expectation of each rival, under each member met

    def is_admissible(own: int) -> bool:
        mixture = [Fraction(1, len(rivals))] * len(rivals)
        while True:
            if members:
                value, mixture = solve_game(
                    [[row[own] - other for other in row] for row in members]
                )
                if value >= 0:
                    return True
            blend = sum(weight * rival for weight, rival in zip(mixture, rivals, strict=True))
            (margin,) = beliefs.bounds([rivals[own] - blend])
            if margin.upper < 0:
                return False
            members.append([e.lower for e in beliefs.under(margin.upper_witness).bounds(rivals)])

    return [act for own, act in enumerate(candidates) if is_admissible(own)]


CRITERIA: dict[Name, Callable[[Beliefs, Sequence[Array]], list[int]]] = {
    "interval-dominance": interval_dominance,
    "maximality": maximality,
    "e-admissibility": e_admissibility,
    "gamma-maximin": gamma_maximin,
    "gamma-maximax": gamma_maximax,
}


def decide(
    nodes: Nodes,
    over: Sequence[Node],
    gambles: Mapping[Any, Array],
    observed: Mapping[Name, int],
    criterion: str,
    options: Options,
) -> list[Any]:
    """Return the keys of the gambles that are optimal by `criterion`."""
    rule = CRITERIA[resolve(criterion.lower().replace("_", "-"), CRITERIA, "criterion")]
    if not gambles:
        raise QueryError("A decision needs at least one act.")
    if options.get("epsilon") is not None:
        raise QueryError("A decision compares exact values, so it takes no epsilon.")
    problem = Problem(nodes, [node.name for node in over], observed)
    acts, names = [on_targets(problem, over, gamble) for gamble in gambles.values()], list(gambles)
    with time_limit(options.get("timeout")):
        return [names[act] for act in rule(Beliefs(problem, options), acts)]
