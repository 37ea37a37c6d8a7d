"""The algorithms of the slides, in their order and notation.

The slides are "Bucket Elimination in Credal Networks" by Mauá, de Campos and Zaffalon. A credal set
K is a `CredalSet`, whose members are `Potential`s. Queries run these very functions, but on sets
that are arrays of integers, for which they hand in a faster pruning and a faster `sum_product`.
Throughout, K holds the sets K_j of a network, and `ordering` has the variables X_1, ..., X_n to sum
out. To instantiate K at q is to `restrict` its sets to the state q of the query variables Q.

The examples use the slides' own network, with its sets K(A), K(B) and K(C | A, B):

>>> from credal_exact import example
>>> [len(example("slides").credal_set(X)) for X in "ABC"]
[1, 2, 2]
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from fractions import Fraction
from functools import reduce
from typing import Any, Protocol, TypeVar

from _exact_core.aliases import NumberLike
from _exact_core.errors import ModelError
from credal_exact.model.arrays import exact
from credal_exact.model.dominance import rounded_down, significant_bits, undominated
from credal_exact.model.potentials import CredalSet, Potential, integer_rows


def sum_product(bucket: Sequence[Any], X: Hashable | None, prune: Prune[Any]) -> Any:
    """Return Σ_X Π K_j over the sets of a bucket, as on the slide "Algebra of Credal Sets".

    If X is None, nothing is summed out. The slides prune only the result. Here each partial product
    is pruned too, which their first slide "Results" allows: the Pareto operation is distributive.
    """
    product = reduce(lambda K_1, K_2: prune(K_1 * K_2), bucket)
    return product if X is None else prune(product.sum_out(X))


def bucket_elimination(
    K: Iterable[S],
    ordering: Sequence[V],
    prune: Prune[S] = lambda K_j: K_j,
    sum_product: SumProduct[S, V] = sum_product,
) -> S:
    """Return K(Q) = Σ Π K_j, summed over X_1, ..., X_n. See the first slide "Bucket Elimination".

    The slides keep the query variables Q in the ordering, and skip their sums. Here they are left
    out of `ordering`, and the sets that have no other variable meet in an extra bucket 0. By
    default nothing is pruned, so the sizes of the sets multiply. A `prune` is applied to each input
    set, each partial product and each sum.

    >>> from credal_exact import example
    >>> K = [example("slides").credal_set(X) for X in "ABC"]
    >>> sorted(float(p["c"]) for p in bucket_elimination(K, ["B", "A"]))
    [0.443, 0.461, 0.513, 0.579]
    """
    n, X = len(ordering), dict(enumerate(ordering, 1))
    index: dict[Hashable, int] = {X[i]: i for i in X}
    bucket: dict[int, list[S]] = {i: [] for i in range(n + 1)}

    def add_to_the_bucket_of_its_highest_variable(K_j: S) -> None:
        highest = max((index.get(variable, 0) for variable in K_j.variables), default=0)
        bucket[highest].append(K_j)

    for K_j in K:
        add_to_the_bucket_of_its_highest_variable(prune(K_j))
    for i in range(n, 0, -1):
        if bucket[i]:
            add_to_the_bucket_of_its_highest_variable(sum_product(bucket[i], X[i], prune))
        del bucket[i]  # which frees its memory
    return sum_product(bucket[0], None, prune)  # which only multiplies


def pareto_set(potentials: Iterable[Potential], lower: bool = False) -> CredalSet:
    """Return the potentials that no other dominates. See the slide "Pareto Set".

    P1 dominates P2 if P1(x) ≥ P2(x) for all x, and P1(x) > P2(x) for some x. Products and sums
    preserve that order, so a dominated potential is never needed to attain an upper probability.
    With `lower`, the order is reversed, as lower probabilities need.

    >>> pairs = [Potential({"X": [0, 1]}, values) for values in ([1, 1], [2, 1], [0, 3])]
    >>> list(pareto_set(pairs))
    [Potential(X: 2, 1), Potential(X: 0, 3)]
    """
    K = CredalSet(potentials)
    rows = integer_rows(K)  # the entries of each potential, over a common denominator
    return CredalSet(K.potentials[i] for i in undominated(-rows if lower else rows))


def pareto_elimination(
    K: Iterable[S],
    ordering: Sequence[V],
    PS: Prune[Any] = pareto_set,
    sum_product: SumProduct[S, V] = sum_product,
) -> S:
    """Return PS(q), whose greatest member is max p(q). See the second slide "Bucket Elimination".

    This is bucket elimination with two changes. The caller instantiates the sets K at q. And bucket
    i sends on only PS(Σ_{X_i} Π K_j), which drops a potential that is nowhere larger than another,
    and somewhere smaller. The slide prunes once in each bucket. Here each input set and each
    partial product is pruned too. No maximum is lost, since the Pareto operation is distributive
    (first slide "Results") and maxima are undominated (slide "Upper Probability"). For min p(q),
    prune by `pareto_set` with `lower=True`.

    >>> from credal_exact import example
    >>> K_A, K_B, K_C = (example("slides").credal_set(X) for X in "ABC")
    >>> list(pareto_elimination([K_A, K_B, K_C.restrict({"C": "c"})], ["B", "A"]))
    [Potential(579/1000)]
    """
    return bucket_elimination(K, ordering, PS, sum_product)


def epsilon_pareto_set(
    potentials: Iterable[Potential], epsilon: NumberLike, lower: bool = False
) -> CredalSet:
    """Return a few of the potentials, such that one of them ε-dominates each of the rest.

    P1 ε-dominates P2 if (1 + ε) P1(x) ≥ P2(x) for all x. The slide "ε-Pareto Dominance" has the
    factor on the wrong side, and the slides give no construction. This one rounds each entry down
    to a grid whose steps are ratios below 1 + ε, and takes the Pareto set on that grid, with one
    potential for each cell. Its size is therefore polynomial in 1/ε and in the length of the
    numbers, but exponential in the number of entries of a potential (the slide's `|X|`). With
    `lower`, the order is reversed, as lower probabilities need.

    >>> pairs = [Potential({"X": [0, 1]}, values) for values in ([99, 97], [97, 99], [1, 200])]
    >>> list(epsilon_pareto_set(pairs, 0.1))
    [Potential(X: 99, 97), Potential(X: 1, 200)]
    """
    if exact(epsilon) <= 0:
        raise ModelError(f"epsilon must be positive, not {epsilon}.")
    K = CredalSet(potentials)
    rows = rounded_down(integer_rows(K), significant_bits(exact(epsilon)))  # onto the grid
    return CredalSet(K.potentials[i] for i in undominated(-rows if lower else rows))


def epsilon_pareto_elimination(
    K: Iterable[S],
    ordering: Sequence[V],
    PS_epsilon: Callable[[Any, Fraction], Any] = epsilon_pareto_set,
    epsilon: Fraction = Fraction(1, 100),
    sum_product: SumProduct[S, V] = sum_product,
) -> S:
    """Return a set whose maximum is near max p(q). See the third slide "Bucket Elimination".

    This is `pareto_elimination`, on K instantiated at q, with the coarser pruning `PS_epsilon`. It
    may drop P2 if a kept P1 has (1 + ε) P1 ≥ P2 everywhere; the slides print that factor on the
    wrong side. It rounds the entries to a geometric grid and keeps at most one potential in a cell.
    So the sets stay small, but P1 may stand in for a P2 that is 1 + ε times as large.
    Each input set, partial product and sum is pruned, and after m prunings the loss is at most
    (1 + ε)^m. For min p(q), prune by `epsilon_pareto_set` with `lower=True`.

    >>> from credal_exact import example
    >>> K_A, K_B, K_C = (example("slides").credal_set(X) for X in "ABC")
    >>> K = [K_A, K_B, K_C.restrict({"C": "c"})]
    >>> list(epsilon_pareto_elimination(K, ["B", "A"], epsilon=Fraction(1, 100)))
    [Potential(579/1000)]
    """
    return pareto_elimination(K, ordering, lambda K_j: PS_epsilon(K_j, epsilon), sum_product)


def fptas(
    K: Sequence[S],
    ordering: Sequence[V],
    PS_epsilon: Callable[[Any, Fraction], Any] = epsilon_pareto_set,
    epsilon: Fraction = Fraction(1, 100),
    sum_product: SumProduct[S, V] = sum_product,
) -> S:
    """Return a set PS_ε(q) such that max p(q) ≤ (1 + ε) max PS_ε(q). See the last slide "Results".

    The slides use the same ε in every bucket, but the losses of the prunings multiply. So each of
    the m prunings gets a share δ = ε / (m (1 + ε)), and then (1 + δ)^m ≤ exp(ε / (1 + ε)) ≤ 1 + ε.
    Unlike the slides, we prune the len(K) inputs, fewer than len(K) products, and at most n sums.

    K is instantiated at q. `epsilon_pareto_set` rounds entries down to steps of ratio about 1 + δ,
    and keeps at most one of the potentials that round alike. With d entries of b bits, that leaves
    O(b / δ)^d potentials. So the time is polynomial in the input and in 1/ε only if d is bounded,
    that is, if no bucket has many joint states. The slides' theorem omits this condition.

    >>> from credal_exact import example
    >>> K_A, K_B, K_C = (example("slides").credal_set(X) for X in "ABC")
    >>> K = [K_A, K_B, K_C.restrict({"C": "c"})]
    >>> list(fptas(K, ["B", "A"], epsilon=Fraction(1, 10)))
    [Potential(579/1000)]
    """
    m = 2 * len(K) + len(ordering)
    delta = epsilon / (m * (1 + epsilon))
    return epsilon_pareto_elimination(K, ordering, PS_epsilon, delta, sum_product)


# The types of the signatures above.


class SetOfPotentials(Protocol):
    """A credal set K(U | V), in any representation."""

    @property
    def variables(self) -> Collection[Hashable]: ...


S = TypeVar("S", bound=SetOfPotentials)
V = TypeVar("V", bound=Hashable)
Prune = Callable[[S], S]
SumProduct = Callable[[Sequence[S], V | None, Prune[S]], S]
