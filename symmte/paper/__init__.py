"""The algorithms of Rumí and Salmerón's paper on propagation with MTEs, in the paper's order.

- `operations`: COMBINE, SUM, MARGINALISE OUT, SUM OUT and INTEGRATE OUT (section 3.1).
- `lookahead` and `join_tree`: Proposition 6, and the join tree that it guides (4).
- `shenoy_shafer`: the exact propagation (4 and 5).
- `pruning`: PRUNE TERMS, PRUNE MERGE, PRUNE DISCRETE and PRUNE (5.1), on the integrals of `boxes`.
- `penniless`: the approximate propagation (5.2).
- `simulation`: Gibbs sampling and the MTE sampler (6).
"""
