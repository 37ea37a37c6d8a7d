"""The settings of Table 2, and the prunings of section 5.1 for a user's exact trees.

These functions check their arguments. The algorithms are in `symmte.paper.pruning`.
"""

from __future__ import annotations

import math
import numbers

from _exact_core.errors import QueryError
from symmte.approx.questions import DensityLike, numeric_tree
from symmte.engine.sampling import check_count
from symmte.model.mixed_tree import MixedTree
from symmte.paper import pruning
from symmte.paper.boxes import Geometry
from symmte.paper.pruning import Setting

SETTINGS = {  # Table 2
    "A": Setting(2, 0, 0),
    "B": Setting(2, 0.005, 0),
    "C": Setting(2, 0.005, 0.01),
    "D": Setting(2, 0.05, 0),
    "E": Setting(2, 0.05, 0.01),
}


def choose_setting(name: str | None, alpha: int | None, eps_join: float, eps_dis: float) -> Setting:
    """Return the setting of Table 2 that is called `name`, or else that of the parameters."""
    alpha = None if alpha == math.inf else alpha
    if alpha is not None:
        check_count(alpha, "alpha")
    if not (isinstance(eps_join, numbers.Real) and eps_join >= 0):
        raise QueryError(f"eps_join must be a number of at least 0, not {eps_join!r}.")
    if not (isinstance(eps_dis, numbers.Real) and 0 <= eps_dis < 0.5):
        raise QueryError(f"eps_dis must be at least 0 and below 0.5, not {eps_dis!r}.")
    given = Setting(alpha, eps_join, eps_dis)
    if name is None:
        return given
    if str(name).upper() not in SETTINGS:
        raise QueryError(f"The setting is one of {', '.join(SETTINGS)}, not {name!r}.")
    if given != Setting():
        raise QueryError("Give a setting by name or alpha, eps_join and eps_dis, not both.")
    return SETTINGS[name.upper()]


def prune(
    tree: DensityLike, alpha: int | None = 2, eps_join: float = 0, eps_dis: float = 0
) -> MixedTree:
    """Apply PRUNE (section 5.1) to a mixed tree, or to the tree of a posterior.

    The parameters are those of `penniless`. The result is exact, and has exactly the same weight.
    A tree that depends on a symbol raises `QueryError`.

    >>> import symmte
    >>> x = symmte.Continuous("x", 0, 1)
    >>> steps = MixedTree.split(x, [1.02, 0.98], cuts=[0.5])
    >>> prune(steps, eps_join=0.005)({x: 0.25})
    1
    """
    tree, setting = numeric_tree(tree, "Pruning"), choose_setting(None, alpha, eps_join, eps_dis)
    return MixedTree(pruning.prune(tree.root, tree.variables, setting, Geometry()), tree.variables)


def prune_terms(tree: DensityLike, alpha: int) -> MixedTree:
    """Apply PRUNE TERMS (5.1.1): leave each leaf a constant and at most `alpha` other terms.

    >>> import symmte
    >>> soil = symmte.example("garden").query("Soil", {"Slugs": "many"})
    >>> prune_terms(soil, alpha=0).size < soil.tree.size
    True
    """
    return prune(tree, alpha)


def prune_merge(tree: DensityLike, eps: float) -> MixedTree:
    """Apply PRUNE MERGE (5.1.2): join neighbouring pieces while each step diverges less than `eps`.

    >>> import symmte
    >>> steps = MixedTree.split(symmte.Continuous("x", 0, 1), [1.02, 0.98], cuts=[0.5])
    >>> prune_merge(steps, eps=0.005).size
    1
    """
    return prune(tree, None, eps_join=eps)


def prune_discrete(tree: DensityLike, eps: float) -> MixedTree:
    """Apply PRUNE DISCRETE (5.1.3): average the rows nearer to uniform than (½ − eps, ½ + eps).

    >>> import symmte
    >>> row = MixedTree.split(symmte.Discrete("Coin", ["heads", "tails"]), [0.49, 0.51])
    >>> prune_discrete(row, eps=0.02)({"Coin": "heads"})
    1/2
    """
    return prune(tree, None, eps_dis=eps)
