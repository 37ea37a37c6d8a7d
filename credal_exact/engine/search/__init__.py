"""Branch and bound.

`tree` explores. Its bound is the `relaxation`, which takes the sets in by `stages`. A branch holds
the `domains` that are left, and `fixing` narrows them.
"""
