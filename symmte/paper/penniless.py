"""Section 5.2: Penniless propagation, which is Shenoy-Shafer with pruned messages."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from symmte.algebra.trees import Tree, size
from symmte.algebra.variables import Variable
from symmte.paper.boxes import Geometry
from symmte.paper.operations import continuous_first, marginalize_out, product
from symmte.paper.pruning import Setting, prune
from symmte.paper.shenoy_shafer import Mailboxes, Variables, shenoy_shafer

LARGE_PRODUCT = 20_000  # terms


def penniless(
    mailboxes: Mailboxes, wanted: Iterable[int], setting: Setting, geometry: Geometry
) -> None:
    """Penniless (5.2): propagate as Shenoy-Shafer does, but PRUNE each product and each message.

    `mailboxes` has the join tree and its potentials, and receives the messages. `setting` says how
    hard to prune. `geometry` makes the hypercubes and multiplies the trees, in floats or exactly.
    Step 2 replaces the potentials of each clique by their product. PropagateUp and PropagateDown
    are the two halves of `shenoy_shafer`, and `message` is the body that they share. Its `factors`
    leave out the message from the recipient C. The paper leaves out that of C₁, by a misprint.

    Unlike the paper's, messages go back down only as far as the `wanted` cliques. And `combine_all`
    prunes any partial product that exceeds `LARGE_PRODUCT` terms. Like the pseudo-code, this ends
    with the messages. `symmte.approx.propagation` takes each posterior by the steps of `message`.

    >>> import symmte
    >>> net = symmte.example("garden")
    >>> tree = net.join_tree()
    >>> boxes = Mailboxes(tree, [(c.root, c.variables) for c in map(net.conditional, net)])
    >>> penniless(boxes, tree.cliques, Setting(alpha=0), Geometry())
    >>> from symmte.algebra.trees import leaves
    >>> {len(leaf.terms) for message in boxes.messages.values() for leaf in leaves(message)}
    {1}
    """
    for clique, variables in mailboxes.join_tree.cliques.items():  # step 2
        own = combine_all(mailboxes.potentials[clique], variables, setting, geometry)
        mailboxes.potentials[clique] = [own]

    def message(factors: Sequence[Tree], clique: Variables, separator: Variables) -> Tree:
        phi = combine_all(factors, clique, setting, geometry)
        phi = prune(phi, clique, setting, geometry)
        phi = marginalize_out(phi, continuous_first(clique - separator), geometry.domain)
        return prune(phi, separator, setting, geometry)

    shenoy_shafer(mailboxes, wanted, message)


def combine_all(
    factors: Sequence[Tree], variables: Collection[Variable], setting: Setting, geometry: Geometry
) -> Tree:
    """COMBINE trees over `variables`, pruning on the way only if the product grows very large."""
    phi = product(factors[:1], geometry.domain)
    for factor in factors[1:]:
        if size(phi) > LARGE_PRODUCT:
            phi = prune(phi, variables, setting, geometry)
        phi = geometry.combine(phi, factor)
    return phi
