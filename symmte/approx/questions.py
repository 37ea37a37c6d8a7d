"""What every approximate engine is asked, and the form of its answer."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property, partial
from typing import TypeAlias

import numpy as np

from _exact_core.errors import BudgetExceededError, QueryError
from symmte.algebra import trees
from symmte.algebra.leaves import ONE_LEAF, Leaf
from symmte.algebra.pieces import PieceSum
from symmte.algebra.potentials import SYMBOLIC, Array, tree_complexity
from symmte.algebra.trees import Tree
from symmte.algebra.variables import Continuous, Variable
from symmte.building import VariablesLike
from symmte.engine import queries
from symmte.engine.distribution import Distribution
from symmte.engine.lazy import DEFAULT_BUDGET, Lazy
from symmte.engine.plans import NOTHING, Planner, Source
from symmte.engine.sloped.distribution import SlopedDistribution
from symmte.engine.symbolic_points import symbolic_points
from symmte.model.evidence import Evidence
from symmte.model.mixed_tree import MixedTree
from symmte.model.problem import Model, refined
from symmte.network import Network
from symmte.numbers.constants import Constant
from symmte.numbers.reach import Tails
from symmte.numbers.signs import is_zero
from symmte.posteriors import Posterior, Posteriors, posterior

Targets: TypeAlias = VariablesLike | None
DensityLike: TypeAlias = MixedTree | Posterior


class Question:
    """A network with its evidence, as put to the approximate engine called `method`.

    `potentials` are the conditionals of `model.variables`, and then the likelihoods. `scopes` has
    their unobserved variables. `asked` are the targets, of which `targets` are unobserved.
    Sloped regions and deterministic variables are refused unless the engine takes `sloped` ones.
    """

    def __init__(
        self, net: Network, evidence: Evidence, targets: Targets, method: str, sloped: bool = False
    ) -> None:
        self.method, self.model, self.findings = method, model_of(net), net._findings(evidence)
        self.observed = self.findings.observed
        self._exact = Lazy(self.model, self.findings, [])
        self.potentials = self._exact.potentials
        symbolic = [p.variables[-1] for p in self.potentials if p.complexity == SYMBOLIC]
        for variable in [*symbolic_points(self.observed), *symbolic]:
            name = variable.name
            raise QueryError(f"An approximate engine needs numbers, but {name} has a symbol.")
        if not sloped:
            self.model.refuse_sloped(self.findings, method)
        self.is_sloped = self.model.is_sloped or any(p.is_sloped for p in self.findings.likelihoods)
        queries.check_in_range(self.findings)
        self.asked = [variable for (variable,) in net._targets(targets, self.findings)]
        self.targets = [variable for variable in self.asked if variable not in self.observed]
        self.free = [i for i, v in enumerate(self.model.variables) if v not in self.observed]
        self.scopes = [[v for v in p.variables if v not in self.observed] for p in self.potentials]
        self.grids = refined(self.model.grids, self.findings.likelihoods)

    @cached_property
    def sources(self) -> list[Tree]:
        """The potentials with the evidence put in exactly, so that no zero is lost to rounding."""
        sources = []
        for potential, scope in zip(self.potentials, self.scopes, strict=True):
            tree, _ = self.findings.restricted(potential)
            evaluated = not potential.mentioned <= {variable.name for variable in scope}
            sources.append(trees.map_leaves(tree, _without_zeros) if evaluated else tree)
        return sources

    @cached_property
    def flat(self) -> dict[int, Continuous]:
        """The bounded variables that occur in no leaves but those of their own density, by number.

        To the rest of the network only the cell of such a variable matters, not its value.
        """
        return {
            number: variable
            for number in sorted(self._exact.integrated)
            if isinstance(variable := self.model.variables[number], Continuous)
            and variable.span.is_bounded
        }

    def planner(self) -> Planner:
        """Return a planner whose sources are the `sources`, and which integrates `flat` ones."""
        sources = []
        for number, (potential, scope) in enumerate(zip(self.potentials, self.scopes, strict=True)):
            heads = frozenset([number]) if potential.head in scope else NOTHING
            sources.append(Source(frozenset(self.model.positions(scope)), heads, 0))
        live = self.model.continuous.difference(self._exact.observed, self.flat)
        return Planner(sources, self._exact.cells.sizes, frozenset(self.flat), live)

    def check_possible(self) -> None:
        """Raise ImpossibleEvidenceError if the exact engine finds that the evidence is so."""
        queries.distributions(self.model, self.findings, [], "lazy", DEFAULT_BUDGET)

    def check_weights(self, log_weights: Array) -> None:
        """Find out why no sample has any weight, if that is so."""
        if log_weights.max() == -np.inf:
            self.check_possible()
            raise BudgetExceededError(
                f"The evidence is possible, but none of {len(log_weights):,} samples agrees with "
                "it. Draw more, or use importance_sampling with a larger max_cells."
            )


class Approximation(Posteriors):
    """Approximate posteriors by name. `method` says which engine made them."""

    def __init__(self, question: Question, marginals: Mapping[Variable, Tree | PieceSum]) -> None:
        """Each of `marginals` has exact coefficients, and is a multiple of a posterior."""
        self.method, observed = question.method, question.observed
        for variable in question.asked:
            found: Distribution
            if isinstance(own := marginals.get(variable, ONE_LEAF), PieceSum):
                found = SlopedDistribution([variable], observed, own, Tails(), self.method)
            else:
                marginal, complexity = partial(trees.convert, own), tree_complexity(own)
                found = Distribution([variable], observed, marginal, complexity, self.method)
            self[variable.name] = posterior([(None, found)])


def model_of(net: Network) -> Model:
    """Return what the engines see of the first argument of an approximate method."""
    if not isinstance(net, Network):
        raise QueryError(f"The first argument must be a Network, not {net!r:.60}.")
    return net._model


def numeric_tree(density: DensityLike, purpose: str) -> MixedTree:
    """Return a mixed tree, or that of a posterior, if it has only numbers and parallel cuts."""
    tree = density.tree if isinstance(density, Posterior) else density
    if not isinstance(tree, MixedTree):
        raise QueryError(f"{purpose} needs a MixedTree or a posterior, not {density!r:.60}.")
    if tree_complexity(tree.root) == SYMBOLIC:
        raise QueryError(f"{purpose} needs numbers, but the tree depends on a symbol.")
    if trees.is_sloped(tree.root):
        raise QueryError(f"{purpose} needs cuts that are parallel to the axes, not sloped ones.")
    return tree


def _without_zeros(leaf: Leaf) -> Leaf:
    terms = leaf.terms.items()
    return Leaf({m: c for m, c in terms if not (isinstance(c, Constant) and is_zero(c))})
