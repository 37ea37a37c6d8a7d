"""What every approximate engine is asked, and the form of its answer."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

from _exact_core.errors import QueryError
from _exact_core.names import Name
from symmte.algebra import trees
from symmte.algebra.leaves import ONE_LEAF, Leaf
from symmte.algebra.potentials import SYMBOLIC, Potential, tree_complexity
from symmte.algebra.trees import Point, Tree
from symmte.algebra.variables import Continuous, Variable
from symmte.engine import queries
from symmte.engine.distribution import Distribution
from symmte.engine.lazy import DEFAULT_BUDGET
from symmte.model.problem import refined
from symmte.network import Network, Posteriors
from symmte.numbers.constants import Constant, is_symbolic
from symmte.numbers.domains import EXACT
from symmte.numbers.signs import is_zero
from symmte.posteriors import posterior


class Approximation(Posteriors):
    """Approximate posteriors by name. `method` says which engine made them."""

    method = ""


class Question:
    """A network with its evidence put in exactly, so that no zero is lost to rounding.

    `sources[i]` is the conditional of `model.variables[i]`, and the likelihoods follow. `scopes`
    has their unobserved variables. `asked` are the targets, of which `targets` are unobserved.
    """

    def __init__(self, net: Network, evidence: Any, targets: Any) -> None:
        if not isinstance(net, Network):
            raise QueryError(f"The first argument must be a Network, not {net!r:.60}.")
        self.model, self.findings = net._model, net._findings(evidence)
        self.observed = self.findings.observed
        self.potentials = (*self.model.potentials, *self.findings.likelihoods)
        self._refuse_symbols()
        queries.check_in_range(self.findings)
        self.asked = [variable for (variable,) in net._targets(targets, self.findings)]
        self.targets = [variable for variable in self.asked if variable not in self.observed]
        self.sources = [self._restricted(potential) for potential in self.potentials]
        self.scopes = [[v for v in p.variables if v not in self.observed] for p in self.potentials]
        self.grids = refined(self.model.grids, self.findings.likelihoods)

    def _refuse_symbols(self) -> None:
        points = [v for v, x in self.observed.items() if isinstance(x, Point) and is_symbolic(x[0])]
        if symbolic := points + [
            p.variables[-1] for p in self.potentials if p.complexity == SYMBOLIC
        ]:
            raise QueryError(
                f"An approximate engine needs numbers, but {symbolic[0].name} has a symbol."
            )

    def _restricted(self, potential: Potential) -> Tree:
        seen = {v: self.observed[v] for v in potential.variables if v in self.observed}
        unmentioned = {v: x for v, x in seen.items() if v.name not in potential.mentioned}
        tree = trees.observe(potential.tree, unmentioned | seen, EXACT)
        return trees.map_leaves(tree, _without_zeros) if len(unmentioned) < len(seen) else tree

    def flat_variables(self) -> list[Continuous]:
        """List the bounded variables that occur in no leaves but those of their own density.

        To the rest of the network only the cell of such a variable matters, not its value.
        """
        live = {z for p in self.potentials for z in p.mentioned if z != p.variables[-1].name}
        live.update(z for p in self.findings.likelihoods for z in p.mentioned)
        return [
            variable
            for variable in self.model.variables
            if isinstance(variable, Continuous)
            and variable.name not in live
            and variable not in self.observed
            and all(end.is_finite for end in variable.span)
        ]

    def check_possible(self) -> None:
        """Raise ImpossibleEvidenceError if the exact engine finds that the evidence is so."""
        queries.distributions(self.model, self.findings, [], "lazy", DEFAULT_BUDGET)

    def posteriors(self, marginals: Mapping[Variable, Tree], method: str) -> dict[Name, Any]:
        """Present the marginal of each target, which has exact coefficients."""
        return {
            v.name: approximate_posterior(v, marginals.get(v, ONE_LEAF), method, self.observed)
            for v in self.asked
        }


def _without_zeros(leaf: Leaf) -> Leaf:
    terms = leaf.terms.items()
    return Leaf({m: c for m, c in terms if not (isinstance(c, Constant) and is_zero(c))})


def approximate_posterior(
    variable: Variable, tree: Tree, method: str, observed: Mapping[Variable, Any]
) -> Any:
    """Return the posterior whose density is a multiple of `tree`, labelled with its `method`."""
    marginal = partial(trees.convert, tree)
    complexity = tree_complexity(tree)
    return posterior([(None, Distribution([variable], observed, marginal, complexity, method))])
