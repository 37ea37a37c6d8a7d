"""What an engine is given: the potentials of a network, and the evidence in exact form."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Protocol

from symmte.algebra.intervals import Cut
from symmte.algebra.potentials import Potential, complexity_of
from symmte.algebra.trees import Point, Tree
from symmte.algebra.variables import Continuous, Variable
from symmte.model.conditionals import ConditionalTable
from symmte.numbers.constants import Exact
from symmte.numbers.domains import Domain
from symmte.numbers.fingerprints import Fingerprinted

Target = tuple[Variable, ...]  # the unobserved variables of one marginal


@dataclass
class Findings:
    """Evidence. A state or a point is `observed`; any other kind is a potential to multiply in."""

    observed: dict[Variable, int | Point] = field(default_factory=dict)
    likelihoods: list[Potential] = field(default_factory=list)

    def complexity(self, potential: Potential) -> float:
        """Return the complexity of `potential` once the observed points are put into its leaves."""
        complexity = potential.complexity
        for variable in potential.variables if potential.mentioned else ():
            point = self.observed.get(variable)
            if isinstance(point, Point) and variable.name in potential.mentioned:
                complexity += complexity_of(point.value)
        return complexity


class Model(Fingerprinted):
    """An unchanging view of a network: `potentials[i]` is the conditional of `variables[i]`.

    Parents come before their children. `grids` has, for each continuous variable, the common
    refinement of all its cuts, whose pieces are its cells. `certain` has the state of each variable
    that plainly has only one possible state.
    """

    def __init__(self, potentials: Iterable[Potential]) -> None:
        self.potentials = tuple(potentials)
        self.variables = tuple(potential.variables[-1] for potential in self.potentials)
        self.position = {variable.name: i for i, variable in enumerate(self.variables)}
        self.families = [self.positions(potential.variables) for potential in self.potentials]
        ranges = {v.name: tuple(v.span) for v in self.variables if isinstance(v, Continuous)}
        self.grids = refined(ranges, self.potentials)
        self.certain = {
            position: table.rows[0].index(1)
            for position, table in enumerate(self.potentials)
            if isinstance(table, ConditionalTable)
            and (len(table.rows[0]) == 1 or (not table.parents and 1 in table.rows[0]))
        }
        self.fingerprint = os.urandom(32)  # cheaper than reading every potential
        self.plans: dict[Any, Any] = {}

    def positions(self, variables: Iterable[Variable]) -> tuple[int, ...]:
        return tuple([self.position[variable.name] for variable in variables])

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.potentials,)


def refined(
    grids: dict[str, tuple[Cut, ...]], potentials: Iterable[Potential]
) -> dict[str, tuple[Cut, ...]]:
    """Add the cuts of `potentials` to `grids`."""
    cuts: dict[str, set[Cut]] = {}
    for potential in potentials:
        for name, own in potential.cuts.items():
            if name not in cuts:
                cuts[name] = set(grids[name])
            cuts[name] |= own
    return grids | {name: tuple(sorted(found)) for name, found in cuts.items()}


class Engine(Protocol):
    """A propagation of some evidence, which can be repeated in any domain."""

    def marginal(self, target: Target, domain: Domain) -> Tree:
        """Return a positive multiple of the posterior of `target`."""

    def masses(self, target: Target) -> list[Any] | None:
        """Return the same as plain rationals, if the engine has it so for one discrete variable."""

    def complexity(self, target: Target) -> float:
        """Estimate the size of that posterior's closed form: 0 if rational, inf if symbolic."""

    def evidence_factors(self) -> list[Exact]:
        """Return numbers whose product is the mass of the evidence."""
