"""Section 4: Shenoy-Shafer propagation over a join tree of mixed trees."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

from symmte.algebra.trees import Tree
from symmte.algebra.variables import Variable
from symmte.numbers.domains import EXACT, Domain
from symmte.paper.join_tree import JoinTree
from symmte.paper.operations import continuous_first, marginalize_out, product

Variables: TypeAlias = frozenset[Variable]
# Takes the trees of a clique, its variables and those to keep, and returns their marginal.
Projection: TypeAlias = Callable[[Sequence[Tree], Variables, Variables], Tree]


class Mailboxes:
    """A join tree with the potentials of each clique, and the `messages` sent so far.

    `potentials` pairs each tree with its variables.
    """

    def __init__(
        self, join_tree: JoinTree[Variable], potentials: Iterable[tuple[Tree, Sequence[Variable]]]
    ) -> None:
        self.join_tree = join_tree
        self.potentials: dict[int, list[Tree]] = {clique: [] for clique in join_tree.cliques}
        for tree, variables in potentials:
            self.potentials[join_tree.home(variables)].append(tree)
        self.messages: dict[tuple[int, int], Tree] = {}

    def gathered(self, clique: int, but: int | None = None) -> list[Tree]:
        """List a clique's potentials, and the messages from all its neighbours `but` one."""
        neighbours = self.join_tree.neighbours(clique)
        return self.potentials[clique] + [self.messages[k, clique] for k in neighbours if k != but]


def marginal_of_product(
    factors: Sequence[Tree], clique: Variables, kept: Variables, domain: Domain = EXACT
) -> Tree:
    """Combine the `factors` of a clique, and marginalise out all its variables but those `kept`."""
    return marginalize_out(product(factors, domain), continuous_first(clique - kept), domain)


def shenoy_shafer(
    mailboxes: Mailboxes,
    wanted: Iterable[int],
    marginal_of_product: Projection = marginal_of_product,
) -> None:
    """Shenoy-Shafer (4 and 5): send messages from the leaves to the root, and then back.

    The message from Ci to Cj is equation (2): the product of Ci's potential and of the messages
    from its other neighbours, marginalised down to Ci ∩ Cj. Afterwards, what a wanted clique has
    gathered multiplies to its marginal. The paper sends back to all cliques, and this only as far
    as the `wanted` ones. `mailboxes` has the join tree J, its cliques C and their potentials, and
    receives the messages. Penniless hands in a `marginal_of_product` that prunes.

    >>> import symmte
    >>> net = symmte.example("garden")
    >>> tree = net.join_tree()
    >>> boxes = Mailboxes(tree, [(c.root, c.variables) for c in map(net.conditional, net)])
    >>> shenoy_shafer(boxes, tree.cliques)
    >>> rain = frozenset([net["Rain"]])
    >>> home = tree.home(rain)
    >>> marginal = marginal_of_product(boxes.gathered(home), tree.cliques[home], rain)
    >>> symmte.MixedTree(marginal, rain) == net.query("Rain").tree
    True
    """
    J, C = mailboxes.join_tree, mailboxes.join_tree.cliques
    for i, j in J.towards_the_root() + J.from_the_root(wanted):
        factors = mailboxes.gathered(i, but=j)
        mailboxes.messages[i, j] = marginal_of_product(factors, C[i], C[i] & C[j])
