"""The algorithms of the slides, in their order and notation.

The slides are "Bucket Elimination in Credal Networks" by Mauá, de Campos and Zaffalon. Their
potentials, sets, Pareto sets and ε-Pareto sets are in `credal_exact.model.potentials`.

Queries run these very functions, on sets that are arrays of integers. For those they hand in their
own pruning, and their own `sum_product` as the argument `message`: what a bucket sends on. On a
first reading, skip the types and take the defaults. The examples use the slides' own network:

>>> from credal_exact import example
>>> [example("slides").credal_set(X) for X in "ABC"]  # doctest: +NORMALIZE_WHITESPACE
[<CredalSet over (A) of size 1>, <CredalSet over (B) of size 2>,
 <CredalSet over (A, B, C) of size 2>]
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from fractions import Fraction
from functools import reduce
from typing import Any, Protocol, TypeVar


class SetOfPotentials(Protocol):
    """A credal set K(U | V), in any representation."""

    @property
    def variables(self) -> Collection[Hashable]: ...


S = TypeVar("S", bound=SetOfPotentials)
V = TypeVar("V", bound=Hashable)
Prune = Callable[[S], S]
Message = Callable[[Sequence[S], V | None, Prune[S]], S]


def sum_product(bucket: Sequence[Any], X: Hashable | None, prune: Prune[Any]) -> Any:
    """Return Σ_X Π bucket, pruned after each product and after the sum. X may be None, for no sum.

    Pruning on the way is allowed because the Pareto operation is distributive (slide "Results").
    """
    product = reduce(lambda K_1, K_2: prune(K_1 * K_2), bucket)
    return product if X is None else prune(product.sum_out(X))


def bucket_elimination(
    K: Iterable[S],
    ordering: Sequence[V],
    prune: Prune[S] = lambda K_j: K_j,
    message: Message[S, V] = sum_product,
) -> S:
    """Sum the variables X_1, ..., X_n of `ordering` out of the product of the sets K.

    Bucket i holds the sets whose highest variable is X_i, and the buckets are processed from the
    last to the first. The query variables Q are left out of the ordering, so they remain, and the
    sets that have no other variable meet in bucket 0. See the first slide "Bucket Elimination".

    >>> from credal_exact import example
    >>> K = [example("slides").credal_set(X) for X in "ABC"]
    >>> sorted(float(p["c"]) for p in bucket_elimination(K, ["B", "A"]))
    [0.443, 0.461, 0.513, 0.579]
    """
    index: dict[Hashable, int] = {X: i for i, X in enumerate(ordering, 1)}
    buckets: list[list[S]] = [[] for _ in range(len(ordering) + 1)]

    def add(K_j: S) -> None:
        buckets[max((index.get(X, 0) for X in K_j.variables), default=0)].append(K_j)

    for K_j in K:
        add(prune(K_j))
    for X_i in reversed(ordering):
        bucket_i = buckets.pop()
        if bucket_i:
            add(message(bucket_i, X_i, prune))
    return message(buckets[0], None, prune)


def pareto_elimination(
    K: Iterable[S], ordering: Sequence[V], PS: Prune[S], message: Message[S, V] = sum_product
) -> S:
    """Return the Pareto set PS(q), whose greatest member is the upper probability of q.

    The sets K are instantiated at q. `PS` cuts every set down to its Pareto set: it drops each
    potential for which another is nowhere smaller, as `model.potentials.pareto_set` does. That
    loses no maximum. See the slide "Upper Probability", and the second "Bucket Elimination".

    >>> from credal_exact import example, pareto_set
    >>> K_A, K_B, K_C = (example("slides").credal_set(X) for X in "ABC")
    >>> list(pareto_elimination([K_A, K_B, K_C.restrict({"C": "c"})], ["B", "A"], pareto_set))
    [Potential(579/1000)]
    """
    return bucket_elimination(K, ordering, PS, message)


def epsilon_pareto_elimination(
    K: Iterable[S],
    ordering: Sequence[V],
    PS_epsilon: Callable[[S, Fraction], S],
    epsilon: Fraction,
    message: Message[S, V] = sum_product,
) -> S:
    """Do the same with ε-Pareto sets, whose size is polynomial in 1/ε.

    `PS_epsilon` may drop a potential if 1 + ε times a kept one is nowhere smaller, as
    `model.potentials.epsilon_pareto_set` does. So each pruning may lose a factor of 1 + ε. See the
    slide "ε-Pareto Set", and the third "Bucket Elimination".

    >>> from credal_exact import epsilon_pareto_set, example
    >>> K_A, K_B, K_C = (example("slides").credal_set(X) for X in "ABC")
    >>> K = [K_A, K_B, K_C.restrict({"C": "c"})]
    >>> list(epsilon_pareto_elimination(K, ["B", "A"], epsilon_pareto_set, Fraction(1, 100)))
    [Potential(579/1000)]
    """
    return pareto_elimination(K, ordering, lambda K_j: PS_epsilon(K_j, epsilon), message)


def fptas(
    K: Sequence[S],
    ordering: Sequence[V],
    PS_epsilon: Callable[[S, Fraction], S],
    epsilon: Fraction,
    message: Message[S, V] = sum_product,
) -> S:
    """Return a set PS_ε(q) such that max p(q) ≤ (1 + ε) max PS_ε(q). See the last slide "Results".

    The slides use the same ε in every bucket, but the losses of the prunings multiply. So each of
    the m prunings gets a share δ = ε / (m (1 + ε)), and then (1 + δ)^m ≤ exp(ε / (1 + ε)) ≤ 1 + ε.

    >>> from credal_exact import epsilon_pareto_set, example
    >>> K_A, K_B, K_C = (example("slides").credal_set(X) for X in "ABC")
    >>> K = [K_A, K_B, K_C.restrict({"C": "c"})]
    >>> list(fptas(K, ["B", "A"], epsilon_pareto_set, Fraction(1, 10)))
    [Potential(579/1000)]
    """
    m = 2 * len(K) + len(ordering)  # one for each set, each product and each sum, at most
    delta = epsilon / (m * (1 + epsilon))
    return epsilon_pareto_elimination(K, ordering, PS_epsilon, delta, message)
