"""Breaking one of the paper's functions breaks the method that is named after it."""

import sys
from functools import partial

import pytest

import symmte
from symmte import approx
from symmte.algebra import trees
from symmte.paper import operations, penniless, pruning, shenoy_shafer, simulation

NET = approx.random_network(8, 4, seed=3)
EVIDENCE = approx.random_evidence(NET, seed=3)
COIN = symmte.Network()
COIN.add_discrete("Coin", ["heads", "tails"], [0.499, 0.501])


def first_branch(function):
    """Make an operation double the first branch of its first tree."""

    def broken(tree, *rest):
        if isinstance(tree, trees.Split):
            tree = tree.with_children([trees.scale(tree.children[0], 2), *tree.children[1:]])
        return function(tree, *rest)

    return broken


def unchanged(function):
    return lambda tree, *rest: tree


def flat_messages(function):
    def broken(mailboxes, *rest):
        function(mailboxes, *rest)
        for pair, message in mailboxes.messages.items():
            mailboxes.messages[pair] = trees.map_leaves(message, lambda leaf: leaf * leaf)

    return broken


def no_steps(function):
    return lambda x, variables, *rest: function(x, [], *rest)


def left_ends(function):
    def broken(*arguments):
        piece, x = function(*arguments)
        return piece, (x + piece.alpha) / 2

    return broken


exact = partial(NET.marginals, EVIDENCE, method="shenoy-shafer")
pruned = partial(approx.penniless, NET, EVIDENCE, alpha=1, eps_join=0.05)
lazy = partial(approx.lazy_penniless, NET, EVIDENCE, eps_join=0.5)
gibbs = partial(approx.gibbs, NET, EVIDENCE, 200, burn_in=2, jump_every=None, seed=1)

CASES = [
    (operations.combine, first_branch, exact),
    (operations.sum_out, first_branch, exact),
    (operations.integrate_out, first_branch, exact),
    (operations.integrate_out, first_branch, pruned),
    (operations.sum_out, first_branch, lazy),
    (shenoy_shafer.shenoy_shafer, flat_messages, exact),
    (shenoy_shafer.shenoy_shafer, flat_messages, pruned),
    (pruning.prune_terms, unchanged, pruned),
    (pruning.prune_merge, unchanged, pruned),
    (pruning.prune_merge, unchanged, lazy),
    (pruning.prune_discrete, unchanged, partial(approx.penniless, COIN, setting="C")),
    (penniless.penniless, flat_messages, pruned),
    (simulation.gibbs, no_steps, gibbs),
    (simulation.simulate, left_ends, gibbs),
    (simulation.simulate, left_ends, partial(approx.likelihood_weighting, NET, seed=1)),
]


@pytest.mark.parametrize(("function", "breaking", "method"), CASES)
def test_breaking_a_function_changes_the_answers(function, breaking, method, monkeypatch):
    def answers():
        return [x for posterior in method().values() for x in posterior.to_numpy()]

    before = answers()
    assert answers() == before
    broken = breaking(function)
    for name, module in list(sys.modules.items()):
        if name.startswith("symmte.") and vars(module).get(function.__name__) is function:
            monkeypatch.setattr(module, function.__name__, broken)
    assert answers() != pytest.approx(before, abs=1e-6)
