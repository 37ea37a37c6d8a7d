"""What an engine is given: the potentials of a network, and the evidence in exact form."""

from __future__ import annotations

import os
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

from _exact_core.aliases import Name
from _exact_core.errors import QueryError
from _exact_core.graphs import ancestral_set
from symmte.algebra import trees
from symmte.algebra.conditions import truth_tree
from symmte.algebra.expressions import Condition, names_in
from symmte.algebra.intervals import Cut
from symmte.algebra.potentials import Potential, complexity_of
from symmte.algebra.trees import Point, Tree
from symmte.algebra.variables import Continuous, Variable
from symmte.model.conditionals import ConditionalTable
from symmte.model.deterministic import Deterministic
from symmte.numbers.constants import Exact
from symmte.numbers.domains import EXACT, Domain
from symmte.numbers.fingerprints import Fingerprinted
from symmte.numbers.reach import Tails

if TYPE_CHECKING:
    from symmte.engine.plans import Plan

Target = tuple[Variable, ...]  # the unobserved variables of one marginal


class Event(Potential):
    """The indicator of a condition that is sloped, or that joins too many variables for a table."""

    def __init__(self, condition: Condition, scope: Mapping[Name, Variable]) -> None:
        self.condition = condition
        self.variables = tuple([scope[name] for name in names_in(condition)])
        self.sloped = frozenset([variable.name for variable in self.variables])

    @cached_property
    def tree(self) -> Tree:  # type: ignore[override]
        return truth_tree(self.condition, {variable.name: variable for variable in self.variables})


@dataclass
class Findings:
    """Evidence. A state or a point is `observed`; any other kind is a potential to multiply in."""

    observed: dict[Variable, int | Point] = field(default_factory=dict)
    likelihoods: list[Potential] = field(default_factory=list)

    @property
    def conditions(self) -> list[Condition]:
        """The conditions of those likelihoods that are `Event`s."""
        return [each.condition for each in self.likelihoods if isinstance(each, Event)]

    def complexity(self, potential: Potential) -> float:
        """Return the complexity of `potential` once the observed points are put into its leaves."""
        complexity = potential.complexity
        for variable in potential.variables if potential.mentioned else ():
            point = self.observed.get(variable)
            if isinstance(point, Point) and variable.name in potential.mentioned:
                complexity += complexity_of(point.value)
        return complexity

    def restricted(
        self, potential: Potential, domain: Domain = EXACT
    ) -> tuple[Tree, list[Variable]]:
        """Put the observed values into a potential. Return its tree and its other variables."""
        seen = [variable for variable in potential.variables if variable in self.observed]
        seen.sort(key=lambda variable: variable.name in potential.mentioned)  # the quick ones first
        tree = potential.tree if domain is EXACT else trees.convert(potential.tree, domain)
        tree = trees.observe(tree, {variable: self.observed[variable] for variable in seen}, domain)
        return tree, [variable for variable in potential.variables if variable not in seen]


class Model(Fingerprinted):
    """An unchanging view of a network: `potentials[i]` is the conditional of `variables[i]`.

    Parents come before their children. `grids` has, for each continuous variable, the common
    refinement of all its cuts, whose pieces are its cells. `certain` has the state of each variable
    that plainly has only one possible state. `in_leaves` numbers the variables that occur in the
    leaves of other variables, and `tails` is what the fits in the network have left out.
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
        self.continuous = frozenset([self.position[name] for name in self.grids])
        self.in_leaves = frozenset(
            self.position[name]
            for variable, potential in zip(self.variables, self.potentials, strict=True)
            for name in potential.mentioned - {variable.name}
        )
        self.tails = Tails(tuple([each for own in self.potentials for each in own.left_out]))
        self.is_sloped = any(potential.is_sloped for potential in self.potentials)
        self.fingerprint = os.urandom(32)  # cheaper than reading every potential
        self.plans: dict[Hashable, Plan] = {}  # which the lazy engine keeps for the next query

    def positions(self, variables: Iterable[Variable]) -> tuple[int, ...]:
        return tuple([self.position[variable.name] for variable in variables])

    def with_tails_of(self, findings: Findings) -> Model:
        """Return a model that also knows what fits among the likelihoods have left out."""
        if not (more := [mark for each in findings.likelihoods for mark in each.left_out]):
            return self
        model = Model(self.potentials)
        model.tails = Tails((*self.tails.left_out, *more))
        return model

    def relevant(self, findings: Findings, targets: Iterable[Variable]) -> list[Potential]:
        """Return the conditionals that a question depends on, each after those of its parents."""
        known = [*findings.observed, *(v for each in findings.likelihoods for v in each.variables)]
        weights = [position for position, each in enumerate(self.potentials) if each.head is None]
        roots = [*self.positions([*targets, *known]), *weights]
        found = ancestral_set(dict(enumerate(self.families)), roots)
        return [self.potentials[position] for position in sorted(found)]

    def sloped_part(self, findings: Findings, targets: Iterable[Variable]) -> Potential | None:
        """Return a sloped, deterministic or `Event` potential that a question needs, if any."""
        relevant = self.relevant(findings, targets) if self.is_sloped else []
        return next((each for each in (*relevant, *findings.likelihoods) if each.is_sloped), None)

    def refuse_sloped(self, findings: Findings, method: str) -> None:
        """Raise QueryError if a question is beyond `method`, which has only parallel cuts."""
        if (part := self.sloped_part(findings, self.variables)) is not None:
            where = "The evidence" if part in findings.likelihoods else part.variables[-1].name
            cause = "has a sum, a maximum or a comparison of several variables"
            if isinstance(part, Deterministic) and not part.parents:
                cause = "is fixed at a point"
            raise QueryError(
                f"{where} {cause}, which {method} cannot hold. "
                "Use the default exact method, or importance sampling."
            )

    def __reduce__(self) -> tuple[object, ...]:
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

    def complexity(self, target: Target) -> float:
        """Estimate the size of that posterior's closed form: 0 if rational, inf if symbolic."""

    def evidence_factors(self) -> list[Exact]:
        """Return numbers whose product is the mass of the evidence."""
