"""Optimising an expectation over the members of a credal network.

`problems` reduces a query to the sets that matter. `methods` then runs `enumeration`, `pareto`,
`elimination` on hulls or the `search`, in the order that `plans` chooses. `brackets` bounds what
an approximate or unfinished run leaves open.
"""
