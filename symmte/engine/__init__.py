"""The fast path of a query: plans, their execution, and the distributions that result."""
