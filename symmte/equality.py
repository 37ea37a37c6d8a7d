"""Exact equality of results."""

from __future__ import annotations

from symmte.algebra.variables import is_sympy, to_exact
from symmte.model.mixed_tree import MixedTree
from symmte.model.values import FunctionLike
from symmte.numbers.signs import is_zero
from symmte.posteriors import Posterior, present


def equal(first: Posterior | FunctionLike, second: Posterior | FunctionLike) -> bool:
    """Decide whether two numbers, formulas, mixed trees or posteriors are exactly the same.

    Unequal values are told apart by their digits, at any size. Proving equality means multiplying
    out, and raises BudgetExceededError when that is too long. Formulas in symbols are compared
    wherever both are defined.

    >>> from sympy import E
    >>> equal((E**2 - 1) / (E - 1), E + 1), equal(E, "2.718281828459045")
    (True, False)
    """
    if isinstance(first, Posterior) or isinstance(second, Posterior):
        return isinstance(first, Posterior) and first.equals(second)
    if isinstance(first, MixedTree) or isinstance(second, MixedTree):
        return bool(first == second)
    if is_sympy(first) or is_sympy(second):
        from symmte.symbolic.identities import same_formula

        return same_formula(*(n if is_sympy(n) else present(to_exact(n)) for n in (first, second)))
    return is_zero(to_exact(first) - to_exact(second))
