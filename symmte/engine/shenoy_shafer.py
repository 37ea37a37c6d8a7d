"""Shenoy-Shafer propagation over mixed trees: section 4 of the paper."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from _exact_core.budget import check_size
from symmte.algebra import trees
from symmte.algebra.leaves import MAX_TERMS
from symmte.algebra.potentials import Potential, deferred
from symmte.algebra.trees import Tree
from symmte.algebra.variables import Discrete, Variable
from symmte.model.problem import Findings, Model, Target
from symmte.numbers.constants import Exact, Value
from symmte.numbers.domains import Domain
from symmte.numbers.fingerprints import Fingerprinted
from symmte.paper import operations
from symmte.paper.join_tree import JoinTree
from symmte.paper.lookahead import lookahead_join_tree


class Mailboxes:
    """The messages of one propagation in one domain.

    `simplify(tree, variables)` is applied after each combination and each marginalisation. The
    exact algorithm leaves trees as they are; Penniless prunes them.
    """

    def __init__(
        self,
        join_tree: JoinTree[Variable],
        potentials: Iterable[Potential],
        findings: Findings,
        domain: Domain,
        simplify: Callable[[Tree, frozenset[Variable]], Tree] = lambda tree, variables: tree,
    ) -> None:
        self.join_tree, self.domain, self.simplify = join_tree, domain, simplify
        self.assigned: dict[int, list[Tree]] = {node: [] for node in join_tree.cliques}
        for potential in potentials:
            seen = {v: findings.observed[v] for v in potential.variables if v in findings.observed}
            tree = trees.observe(trees.convert(potential.tree, domain), seen, domain)
            home = join_tree.home([v for v in potential.variables if v not in seen])
            self.assigned[home].append(tree)
        self.messages: dict[tuple[int, int], Tree] = {}

    def propagate(self, wanted: Iterable[int]) -> None:
        """Fill the mailboxes that the `wanted` cliques need."""
        for sender, receiver in self.join_tree.schedule(wanted):
            if (sender, receiver) not in self.messages:
                self.messages[sender, receiver] = self.message(sender, receiver)

    def gathered(self, node: int, but: int | None = None) -> list[Tree]:
        """List a clique's potentials, and the messages from all its neighbours `but` one."""
        arrived = [self.messages[n, node] for n in self.join_tree.neighbours(node) if n != but]
        return self.assigned[node] + arrived

    def combined(self, node: int, but: int | None = None) -> Tree:
        """Combine what a clique has gathered."""
        tree = operations.product(self.gathered(node, but), self.domain)
        return self.simplify(tree, self.join_tree.cliques[node])

    def marginal(self, tree: Tree, node: int, keep: frozenset[Variable]) -> Tree:
        """Marginalise a tree over the variables of a clique down to `keep`."""
        # Integration removes terms, so it goes first.
        others = self.join_tree.cliques[node] - keep
        order = sorted(others, key=lambda v: (isinstance(v, Discrete), str(v.name)))
        return self.simplify(operations.marginalize_out(tree, order, self.domain), keep)

    def message(self, sender: int, receiver: int) -> Tree:
        """Equation (2)."""
        separator = self.join_tree.separator(sender, receiver)
        return self.marginal(self.combined(sender, but=receiver), sender, separator)


class ShenoyShafer(Fingerprinted):
    """The paper's exact engine. It multiplies everything out, so it suits small cliques."""

    def __init__(self, model: Model, findings: Findings, targets: Sequence[Target]) -> None:
        self.model, self.findings, self.targets = model, findings, targets
        self.potentials = (*model.potentials, *findings.likelihoods)
        self.join_tree = lookahead_join_tree(self.potentials, findings.observed, targets)
        for clique in self.join_tree.cliques.values():
            # A continuous variable with any cut has two pieces at least.
            pieces = [
                len(v.states) if isinstance(v, Discrete) else min(len(model.grids[v.name]) - 1, 2)
                for v in clique
            ]
            check_size(math.prod(pieces), MAX_TERMS, "leaves in one clique", "Use the lazy method.")
        self._complexity = sum(map(findings.complexity, self.potentials))
        self._mailboxes: dict[Domain, Mailboxes] = {}

    def mailboxes(self, domain: Domain) -> Mailboxes:
        """Return the messages in `domain`, propagating first if need be."""
        if domain not in self._mailboxes:
            boxes = Mailboxes(self.join_tree, self.potentials, self.findings, domain)
            boxes.propagate(map(self.join_tree.home, self.targets))
            self._mailboxes[domain] = boxes
        return self._mailboxes[domain]

    def marginal(self, target: Target, domain: Domain) -> Tree:
        boxes, node = self.mailboxes(domain), self.join_tree.home(target)
        return boxes.marginal(boxes.combined(node), node, frozenset(target))

    def masses(self, target: Target) -> None:
        return None

    def complexity(self, target: Target) -> float:
        return self._complexity

    def _mass(self, domain: Domain) -> Value:
        return trees.scalar(self.marginal((), domain), domain)

    def evidence_factors(self) -> list[Exact]:
        return [deferred(self._mass, self._complexity)]

    def __reduce__(self) -> tuple[Any, ...]:
        return ShenoyShafer, (self.model, self.findings, self.targets)
