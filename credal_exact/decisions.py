"""The criteria for choosing among acts when the probabilities are imprecise.

A decision needs to know which of two expectations is larger, and seldom needs their values. So
each criterion stops as soon as its comparisons are certain.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeVar

import numpy as np

from _exact_core.budget import time_limit
from _exact_core.errors import QueryError
from _exact_core.names import Name, resolve
from credal_exact.answers import Bracket, Interrupted, UnfinishedError, Witness
from credal_exact.bounds import Bounds, Options, bound_gambles, counterexamples
from credal_exact.engine.games import solve_game
from credal_exact.engine.problems import Problem
from credal_exact.model.arrays import Array

Act = TypeVar("Act")
# The range in which one end of an interval is known to lie.
_End = Callable[[Bracket], tuple[Fraction, Fraction]]

# The gaps to try in turn, as shares of the range of the utilities.
_GAPS = (Fraction(1, 10), Fraction(1, 300), Fraction(1, 100_000), Fraction(0))


@dataclass(frozen=True)
class Beliefs:
    """A network with its evidence, as something that compares the expectations of gambles."""

    problem: Problem
    options: Options

    def brackets(self, gambles: Sequence[Array], gap: Fraction) -> list[Bracket]:
        """Return the lower and upper expectation of each gamble, to within `gap`."""
        found: list[Bounds] = bound_gambles(
            self.problem, gambles, self.options | {"gap": gap}, list
        )
        return [bounds for bounds in found if isinstance(bounds, Bracket)]

    def counterexamples(self, gambles: Sequence[Array]) -> list[Witness | None]:
        """For each gamble, return a member that expects no gain from it, or None if all do."""
        return counterexamples(self.problem, gambles, self.options)

    def expectations(self, gambles: Sequence[Array], member: Witness) -> list[Fraction]:
        """Return the expectation of each gamble under one member."""
        problem = self.problem.with_nodes(member._picked())
        return [bracket.lower for bracket in Beliefs(problem, {}).brackets(gambles, Fraction(0))]


def _lower(bracket: Bracket) -> tuple[Fraction, Fraction]:
    return bracket.outer_lower, bracket.lower


def _upper(bracket: Bracket) -> tuple[Fraction, Fraction]:
    return bracket.upper, bracket.outer_upper


def _unsurpassed(beliefs: Beliefs, acts: Sequence[Array], own: _End, rival: _End) -> list[int]:
    """Keep each act whose `own` end is below the `rival` end of no other act."""
    payoffs = [payoff for act in acts for payoff in np.ravel(act)]
    kept = list(range(len(acts)))
    for share in _GAPS:
        found = beliefs.brackets([acts[act] for act in kept], share * (max(payoffs) - min(payoffs)))
        brackets = dict(zip(kept, found, strict=True))
        kept = [a for a in kept if own(brackets[a])[1] >= max(rival(b)[0] for b in found)]
        pairs = itertools.permutations(kept, 2)
        if all(own(brackets[a])[0] >= rival(brackets[b])[1] for a, b in pairs):
            break
    return kept


def gamma_maximin(beliefs: Beliefs, acts: Sequence[Array]) -> list[int]:
    """Keep the acts with the best lower expectation."""
    return _unsurpassed(beliefs, acts, _lower, _lower)


def gamma_maximax(beliefs: Beliefs, acts: Sequence[Array]) -> list[int]:
    """Keep the acts with the best upper expectation."""
    return _unsurpassed(beliefs, acts, _upper, _upper)


def interval_dominance(beliefs: Beliefs, acts: Sequence[Array]) -> list[int]:
    """Drop each act whose upper expectation is below the lower expectation of another."""
    return _unsurpassed(beliefs, acts, _upper, _lower)


def maximality(beliefs: Beliefs, acts: Sequence[Array]) -> list[int]:
    """Drop each act that one other act beats under every member.

    The acts are ranked under any one member, since an act can only be beaten from above. The best
    of them often beats most others, so it is tried first.
    """
    (anyone,) = beliefs.counterexamples([acts[0] - acts[0]])
    assert anyone is not None
    means = beliefs.expectations(acts, anyone)

    def unbeaten(candidates: Sequence[int], rivals: Sequence[int]) -> list[int]:
        pairs = [(a, b) for a in candidates for b in rivals if means[b] > means[a]]
        escapes = beliefs.counterexamples([acts[b] - acts[a] for a, b in pairs])
        beaten = {a for (a, _), escape in zip(pairs, escapes, strict=True) if escape is None}
        return [act for act in candidates if act not in beaten]

    best = means.index(max(means))
    kept = unbeaten(range(len(acts)), [best])
    return unbeaten(kept, [act for act in kept if act != best])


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
        while not any(row[own] == max(row) for row in members):
            if members:
                value, mixture = solve_game(
                    [[row[own] - other for other in row] for row in members]
                )
                if value >= 0:
                    return True
            blend = sum(share * act for share, act in zip(mixture, rivals, strict=True) if share)
            (escape,) = beliefs.counterexamples([blend - rivals[own]])
            if escape is None:
                return False
            members.append(beliefs.expectations(rivals, escape))
        return True

    return [act for own, act in enumerate(candidates) if is_admissible(own)]


CRITERIA: dict[Name, Callable[[Beliefs, Sequence[Array]], list[int]]] = {
    "interval-dominance": interval_dominance,
    "maximality": maximality,
    "e-admissibility": e_admissibility,
    "gamma-maximin": gamma_maximin,
    "gamma-maximax": gamma_maximax,
}


def find_criterion(name: object, known: Collection[Name]) -> Name:
    """Return the criterion that is meant, in whatever case, and with hyphens or underscores."""
    return resolve(str(name).lower().replace("_", "-"), known, "criterion")


@contextmanager
def choosing(what: str, options: Options) -> Iterator[None]:
    """Run the many queries of one choice under one timeout, and hide their partial results."""
    if options.get("epsilon") is not None or options.get("gap") is not None:
        raise QueryError(f"{what} compares exact values, so it takes no epsilon and no gap.")
    try:
        with time_limit(options.get("timeout")):
            yield
    except (UnfinishedError, Interrupted) as error:
        error.partial = None
        raise


def decide(
    problem: Problem, acts: Mapping[Act, Array], criterion: str, options: Options
) -> list[Act]:
    """Return the acts that are optimal by `criterion`. Each has a gamble on the targets."""
    rule = CRITERIA[find_criterion(criterion, CRITERIA)]
    if not acts:
        raise QueryError("A decision needs at least one act.")
    with choosing("A decision", options):
        kept = rule(Beliefs(problem, options), list(acts.values()))
    return [act for place, act in enumerate(acts) if place in kept]
