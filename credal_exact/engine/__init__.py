"""Optimising an expectation over the members of a credal network.

`problems` reduces a query to the sets that matter. `methods` then runs `enumeration`, `pareto` or
`elimination` on hulls, in the order that `plans` chooses, or the `search`, whose trees take
`turns`. All report to the `standings`, and `salvage` completes those if a query is cut short.
"""
