"""The engine behind `method="shenoy-shafer"`: the paper's algorithm, run in any domain."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial

from _exact_core.budget import check_size
from symmte.algebra import trees
from symmte.algebra.potentials import deferred
from symmte.algebra.trees import Tree
from symmte.algebra.variables import Discrete
from symmte.model.problem import Findings, Model, Target
from symmte.numbers.constants import Exact, Value
from symmte.numbers.domains import Domain
from symmte.numbers.fingerprints import Fingerprinted
from symmte.numbers.sums import MAX_TERMS
from symmte.paper.lookahead import lookahead_join_tree
from symmte.paper.shenoy_shafer import Mailboxes, marginal_of_product, shenoy_shafer


class ShenoyShafer(Fingerprinted):
    """The paper's exact engine. It multiplies everything out, so it suits small cliques."""

    def __init__(self, model: Model, findings: Findings, targets: Sequence[Target]) -> None:
        model.refuse_sloped(findings, "Shenoy-Shafer propagation")
        self.model, self.findings, self.targets = model, findings, targets
        self.potentials = (*model.potentials, *findings.likelihoods)
        self.join_tree = lookahead_join_tree(self.potentials, findings.observed, targets)
        for clique in self.join_tree.cliques.values():
            # A continuous variable with any cut has two pieces at least.
            pieces = [
                len(v.states)
                if isinstance(v, Discrete)
                else min(len(model.grids[str(v.name)]) - 1, 2)
                for v in clique
            ]
            check_size(math.prod(pieces), MAX_TERMS, "leaves in one clique", "Use the lazy method.")
        self._complexity = sum(map(findings.complexity, self.potentials))
        self._mailboxes: dict[Domain, Mailboxes] = {}

    def mailboxes(self, domain: Domain) -> Mailboxes:
        """Return the messages in `domain`, propagating first if need be."""
        if domain not in self._mailboxes:
            sources = [self.findings.restricted(each, domain) for each in self.potentials]
            boxes = Mailboxes(self.join_tree, sources)
            wanted = map(self.join_tree.home, self.targets)
            shenoy_shafer(boxes, wanted, partial(marginal_of_product, domain=domain))
            self._mailboxes[domain] = boxes
        return self._mailboxes[domain]

    def marginal(self, target: Target, domain: Domain) -> Tree:
        home = self.join_tree.home(target)
        factors = self.mailboxes(domain).gathered(home)
        return marginal_of_product(factors, self.join_tree.cliques[home], frozenset(target), domain)

    def complexity(self, target: Target) -> float:
        return self._complexity

    def _mass(self, domain: Domain) -> Value:
        return trees.scalar(self.marginal((), domain), domain)

    def evidence_factors(self) -> list[Exact]:
        return [deferred(self._mass, self._complexity)]

    def __reduce__(self) -> tuple[object, ...]:
        return ShenoyShafer, (self.model, self.findings, self.targets)
